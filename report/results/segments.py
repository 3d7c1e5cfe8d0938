"""The groups of a segment. A segment is a column or an expression by which the test rows are broken down."""

from typing import Literal

from report.results.base import Estimate, Record, Total


class SegmentBin(Record):
    """The definition of one group of a segment."""

    kind: Literal["value", "range", "missing", "pooled"]
    """What its rows share: one value, a range of numbers, a missing value, or being in groups too small to show."""
    label: str | None = None
    """The value that its rows share."""
    low: float | None = None
    """The least value in a range."""
    high: float | None = None
    """The greatest value in a range."""
    with_small_groups: bool = False
    """Whether it also holds the rows of groups that are too small to show, even when pooled."""


class SegmentGroup(SegmentBin):
    """One group of a segment, with the subject's metrics on its rows."""

    rows: int
    """The number of test rows in the group."""
    figures: Total[dict[str, Estimate]]
    """The metrics `cost`, `cost_per_row` and `saving`. Two classes add `flagged`, `false_alarm_rate`, `miss_rate`
    and, for scores, `auc`. Several classes add `error_rate`, and predicted numbers add `mae` and `bias`."""
    burdens: list[str] = []
    """The names of the metrics in which the group does much worse than the other rows."""
