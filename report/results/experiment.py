"""What an experiment shows of the action itself. All of it is about the rows that could get either arm."""

from report.results.base import Figure, Record
from report.results.insight import SegmentGroup


class GainPoint(Record):
    share: float
    """Of the test rows that could get either arm, those acted on."""
    gain: Figure
    """Over acting on none of them."""


class ExperimentDetails(Record):
    rows: int
    """Development and test rows alike, since nothing is chosen for `effect`."""
    acted_rows: int
    without: float
    """The mean of the target if no row were acted on."""
    rows_needed: int | None
    """The order of magnitude of such rows that would settle an effect of the size seen, where it is open."""
    gain_of_all: Figure
    """Of acting on every one of them, scaled to as many as the test has."""
    gains: list[GainPoint]
    """Acting on those that the subject ranks first."""
    chosen: GainPoint
    effects: dict[str, list[SegmentGroup]]
    """By segment. Each group has the figure `effect`."""
