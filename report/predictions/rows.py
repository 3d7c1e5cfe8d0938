"""The rows of the predictions table: all that choosing, judging and verifying need. They hold no features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from report.results import Price, TimeSpan
from report.results.base import TimePoint
from report.stats.arrays import Array, Floats, Index, apply_weights, weighted_mean

POSITION_COLUMN = "position"
"""The extra column of `Rows` that holds each row's position in the study's table, until the rows are numbered."""


def quantile_key(name: str, level: float) -> str:
    """Return the key in `Rows.quantiles` of an option's predictions of the quantile at `level`."""
    return f"{name}:{level!r}"


@dataclass(frozen=True)
class Rows:
    """The evaluated rows, as one array for each column. A column that the study does not have is None.

    Class labels, groups, batches, series and segments are integer codes. An option is a model or a baseline.
    """

    truth: Array
    """The target."""
    outputs: dict[str, Array] = field(default_factory=dict)
    """Each option's output, by its id: one value for each row, or one for each row and class."""
    costs: dict[str, Floats] = field(default_factory=dict)
    """The costs that vary by row, by the text of their expression."""
    segments: dict[str, Array] = field(default_factory=dict)
    """Each row's group in each segment, as an index into `StudySpec.segments[name]`."""
    quantiles: dict[str, Floats] = field(default_factory=dict)
    """The predicted quantiles, by `quantile_key`."""
    weight: Floats | None = None
    """The cases that each row stands for. Totals, counts and metrics are weighted; sampling error goes by the rows."""
    line: Array | None = None
    """The row's number in its file. A case of several rows has that of its first."""
    file: Array | None = None
    """The file that the row came from, as a position among the study's inputs, where the table has several."""
    outer: Array | None = None
    """The outer fold, with `test = "cross"`."""
    repeat: Array | None = None
    """The repeat of cross-validation that predicted a development row."""
    fold: Array | None = None
    """The validation fold of a development row, within its repeat."""
    group: Array | None = None
    """The customer, account or the like that the row belongs to. Its rows are not independent."""
    batch: Array | None = None
    """The batch within which the limits must hold."""
    time: Array | None = None
    """The row's date and time, or the number of its period."""
    period: Array | None = None
    """The first day of the row's period."""

    extra_columns: dict[str, Array] = field(default_factory=dict)
    """The columns that only some studies have, such as `acted`, `exposure` or `window`. `rows[name]` reads them."""

    def __getitem__(self, name: str) -> Array:
        return self.extra_columns[name]

    def __len__(self) -> int:
        return len(self.truth)

    def with_columns(self, **columns: Array) -> "Rows":
        """Return the rows with these extra columns added or replaced."""
        return replace(self, extra_columns=self.extra_columns | columns)

    @property
    def n_cases(self) -> float:
        """The number of cases that the rows stand for."""
        return len(self) if self.weight is None else float(self.weight.sum())

    def mean(self, values: Any) -> float:
        """Return the weighted mean of `values`, which has one value for each row or is one value for all."""
        return weighted_mean(values, self.weight)

    def take(self, index: Index) -> "Rows":
        """Return the selected rows."""
        return _map_columns([self], lambda columns: columns[0][index])

    def select_options(self, *names: str) -> "Rows":
        """Return the rows with the outputs of only the named options, which makes `take` cheaper."""
        return replace(self, outputs={name: self.outputs[name] for name in names if name in self.outputs})

    @property
    def first_repeat(self) -> "Rows":
        """The rows of the first repeat of cross-validation, in which each development row appears once."""
        return self if self.repeat is None else self.take(self.repeat == 0)

    def resolve_cost(self, price: Price | float | str) -> float | Floats:
        """Return the value of a cost: the number itself or, for an expression, its value on each row."""
        amount = price.amount if isinstance(price, Price) else price
        return self.costs[amount] if isinstance(amount, str) else amount


def concatenate_rows(row_sets: Sequence[Rows]) -> Rows:
    """Return several sets of rows end to end. The result has the columns of the first."""
    if len(row_sets) == 1:
        return row_sets[0]
    return _map_columns(row_sets, np.concatenate)


def _map_columns(row_sets: Sequence[Rows], function: Callable[[list[Array]], Array]) -> Rows:
    """Return rows in which each column is `function` of the list of that column's arrays, one from each set."""
    new_fields: dict[str, Any] = {}
    for rows_field in fields(Rows):
        values = [getattr(rows, rows_field.name) for rows in row_sets]
        if isinstance(values[0], dict):
            new_fields[rows_field.name] = {key: function([columns[key] for columns in values]) for key in values[0]}
        elif values[0] is not None:
            new_fields[rows_field.name] = function(values)
    return Rows(**new_fields)


def to_moment(time: Any) -> TimePoint:
    """Return a time as the results store it: an ISO date, with its time of day unless midnight, or a number."""
    if isinstance(time, np.datetime64):
        return str(np.datetime_as_string(time, unit="s")).removesuffix("T00:00:00")
    return int(time) if float(time).is_integer() else float(time)


def span_of_times(times: Array | None) -> TimeSpan | None:
    """Return the first and the last of the times, or None if there are none."""
    if times is None or not len(times):
        return None
    return TimeSpan(first=to_moment(times.min()), last=to_moment(times.max()))


def reweight_to_prevalence(rows: Rows, prevalence: float | None) -> Rows:
    """Return the rows weighted so that the positives have the share `prevalence`, among as many cases as before."""
    if prevalence is None or not len(rows):
        return rows
    observed_share = rows.mean(rows.truth)
    if 0 < observed_share < 1:
        class_weights = np.array([(1 - prevalence) / (1 - observed_share), prevalence / observed_share])
    else:  # No weights can change the share of a single class.
        class_weights = np.ones(2)
    return replace(rows, weight=apply_weights(class_weights[rows.truth], rows.weight))
