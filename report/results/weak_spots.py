"""Weak spots: the segments of the rows in which a baseline is cheaper than the model."""

from typing import Literal

from report.results.base import Estimate, Record, Total

Operator = Literal["==", ">", ">=", "<=", "missing"]
"""How a column is compared with a value. `missing` takes no value, and holds where the cell is empty."""


class Comparison(Record):
    """One part of a weak spot's condition, for the documents to put into words."""

    column: str
    """The column's header, or the name of a segment of the config."""
    operator: Operator
    """How the column is compared with `value`. `missing` takes no value."""
    value: str | float | None = None
    """A label or a number."""


class WeakSpot(Record):
    """A segment in which a baseline is proven cheaper than a model, on rows that did not suggest it."""

    condition: str
    """The expression that picks its rows, as `where` and `segments` take it."""
    comparisons: list[Comparison]
    """The parts of the condition, all of which hold."""
    segment: str | None = None
    """The name of the config's segment that it is a group of. Null if the search found it."""
    protected: bool = False
    """Whether the condition reads a protected trait, so that deciding its rows in another way may be unlawful."""
    model: str
    """The id of the option that fails there: the judged model, the incumbent, or the retuned incumbent."""
    baseline: str
    """The id of the baseline that is cheaper there."""
    rows: int
    """The number of test rows that meet the condition. The search estimates it from a sample of a long test."""
    share: float
    """Their share of the test rows."""
    confirmed_on: int
    """The number of those rows on which the extra cost was measured."""
    extra_cost: Total[Estimate]
    """The model's cost less the baseline's, scaled to all of `rows`, with its 95% interval. What it would cost to run
    the baseline as well has been subtracted."""
    extra_cost_per_row: float
    """The same for one of those rows."""
    material: bool
    """Whether the extra cost is a large enough share of the model's saving to raise the finding `weak_spot`."""
