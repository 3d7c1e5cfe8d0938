"""The results that only randomised experiments have. An arm is one of the treatments to which rows were assigned."""

from report.results.base import Estimate, Record, Total
from report.results.segments import SegmentBin, SegmentGroup


class GainPoint(Record):
    """What acting on a share of the test rows gains."""

    share: float
    """The share acted on, among the test rows that could get either arm."""
    gain: Total[Estimate]
    """The saving over acting on none of them."""


class ExperimentDetails(Record):
    """The details of an experiment with two arms: acting and not acting."""

    rows: int
    """The number of rows behind `effect`. Development and test rows both count, since nothing is chosen for it."""
    acted_rows: int
    """How many of those rows were acted on."""
    without: float
    """The mean of the target if no row were acted on."""
    rows_needed: int | None
    """The order of magnitude of rows that would prove an effect of the size seen, where it is not yet proven."""
    gain_of_all: Total[Estimate]
    """The gain from acting on every row, scaled to the number of test rows that could get either arm."""
    gains: list[GainPoint]
    """The gain curve: acting on ever more rows, in the order in which the subject ranks them."""
    chosen: GainPoint
    """The point that the subject's policy reaches."""
    effects: dict[str, list[SegmentGroup]]
    """The groups of each segment, each with the metric `effect`."""


class GroupChoices(SegmentBin):
    """One group of a segment, with the arms that the subject chooses for its test rows."""

    rows: int
    """The number of test rows in the group."""
    shares: dict[str, float]
    """The share of those rows for which it chooses each arm."""


class ArmsDetails(Record):
    """The details of an experiment with a control and other arms."""

    rows: dict[str, int]
    """The number of rows that were assigned to each arm."""
    without: float
    """The mean of the target if all rows got the control."""
    effects: dict[str, list[SegmentGroup]]
    """The groups of each segment, each with the effect of each arm."""
    choices: dict[str, list[GroupChoices]] = {}
    """The groups of each segment that have test rows. Empty in formats 1 and 2."""
