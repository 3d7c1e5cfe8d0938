"""The keys of a study whose rows are separate cases, which is every kind of study but a forecast."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import combinations
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    PlainValidator,
    model_validator,
)

from report import limits
from report.config.base import Keys, Names, is_number, parse_duration, with_one_error
from report.config.study import PeriodKeys, PositiveCount, StudyKeys
from report.results.assumptions import CaseAggregation

SHUFFLED_PREFIX = "shuffled_"
"""The prefix that turns an option's id into that of its control: a baseline with the same outputs in random order.

Only a study with `case` or `events` has such controls.
"""

_ROW_MEANING_KEYS = ("weight", "count", "prevalence", "case", "events")
"""The keys that say what a row stands for. They exclude each other, but for `_COMPATIBLE_PAIRS`."""
_COMPATIBLE_PAIRS = ({"weight", "case"}, {"prevalence", "case"}, {"prevalence", "count"})


def _parse_test(value: Any) -> float | str:
    if isinstance(value, str):
        return value
    if is_number(value) and 0 < value <= 1:
        return float(value)
    raise ValueError(
        'write the share of rows to test on (above 0 and up to 1.0), "cross" to test every row once, '
        "or a condition such as \"part == 'test'\""
    )


_COUNT_ERROR = with_one_error('write a column or an expression, in quotation marks, as in count = "n"')


def _check_folds(value: Any) -> Any:
    if value == "leave_one_out" or (type(value) is int and 2 <= value <= limits.MAX_FOLDS):
        return value
    raise ValueError(f'write a whole number from 2 to {limits.MAX_FOLDS:,}, or "leave_one_out"')


def _parse_time_length(value: Any) -> float | timedelta:
    """Return a length of time: a number in the units of the time column, or a duration such as "7d"."""
    if is_number(value) and value >= 0:
        if value >= limits.MAX_GAP:
            raise ValueError(f"it must be under {limits.MAX_GAP:g}")
        return float(value)
    return parse_duration(value)


_TIME_LENGTH = PlainValidator(_parse_time_length, json_schema_input_type=float | str)


def _check_column_or_false(value: Any) -> Any:
    if value is None or value is False or isinstance(value, str):
        return value
    raise ValueError(
        "write a column's name, or false for none. If you leave the key out, the column is detected automatically"
    )


_InferableColumn = Annotated[
    str | Literal[False] | None, PlainValidator(_check_column_or_false, json_schema_input_type=str | Literal[False])
]
"""A column's name, False for no column, or None to have one inferred from the table."""


class ValidationKeys(Keys):
    """How the rows are split into test rows and cross-validation folds. See docs/method/splitting.md.

    A split by time cannot go with `test = "cross"`, `repeats` or "leave_one_out".
    """

    test: Annotated[float | str | None, PlainValidator(_parse_test, json_schema_input_type=float | str)] = None
    """The test rows: a share, an expression such as `part == 'test'`, or "cross" to test every row once. If nothing is
    fitted or tuned, the default is 1.0. Otherwise it is usually "cross" for an experiment that is not split by time,
    and for up to 20,000 undated rows (100,000 if no model is fitted). In other studies it is 0.25 if a model is fitted,
    and 0.5 if not."""
    folds: Annotated[
        int | Literal["leave_one_out"],
        PlainValidator(_check_folds, json_schema_input_type=int | Literal["leave_one_out"]),
    ] = 5  # As in scikit-learn.
    """The number of cross-validation folds, or "leave_one_out". Unless you set it, a table that is not split by time
    gets three folds from 50,000 rows, and two from 200,000."""
    screen: bool = True
    """Whether to compare the models of a large table on a sample first, and fit only the contenders on all rows. If
    false, every model is fitted on all rows, and the default stays at five folds."""
    repeats: Annotated[PositiveCount, Field(le=100)] = 1
    """How many times the folds are drawn. The test rows are drawn only once."""
    group: _InferableColumn = None
    """A column whose values stay on one side of every split, such as a customer's id, or false for none. By default the
    table is searched for one."""
    time: _InferableColumn = None
    """A column of times, so that the earlier rows train and the later ones test, or false for none. By default the
    table is searched for one."""
    gap: Annotated[float | timedelta | None, _TIME_LENGTH] = None
    """The time that is left out before each split. It is a duration, or a number in the time column's units, which are
    days for dates. It needs `time`. By default there is no gap."""

    @property
    def rules_out_time_split(self) -> bool:
        """Whether the keys ask for a kind of split that cannot go by time."""
        return self.repeats > 1 or self.folds == "leave_one_out" or self.test == "cross"

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.gap is not None and not self.time:
            raise ValueError(
                "gap needs the key time, which names the column that orders the rows. Add time, or remove gap"
            )
        if self.time and self.rules_out_time_split:
            raise ValueError(
                'a split by time keeps the rows in order, so it cannot go with repeats, "leave_one_out" or "cross". '
                "Remove those, or remove time"
            )
        if self.folds == "leave_one_out" and (self.repeats > 1 or self.test == "cross"):
            raise ValueError(
                '"leave_one_out" cannot go with repeats or with test = "cross". Give a number of folds instead'
            )
        return self


class ClassCountKeys(Keys):
    """The two columns of a table in which each row counts its positive and its negative cases.

    Write them as the `target`, as in `{ positive = "bads", negative = "goods" }`.
    """

    positive: str
    """The column with the number of positive cases."""
    negative: str
    """The column with the number of negative cases."""


class EventKeys(Keys):
    """How rows are combined into events.

    Each run of positive rows is one event, and the negative rows between events are cut into stretches of `every`.
    """

    by: str | None = None
    """The column that says whose rows they are, such as a machine's id."""
    time: str
    """The column that orders the rows."""
    every: Annotated[float | timedelta, _TIME_LENGTH]
    """The length of time that one alarm covers: a duration, or a number in the time column's units."""

    @model_validator(mode="after")
    def _check_every(self) -> Self:
        if not self.every:
            raise ValueError("every is 0. Give the length of time that one alarm covers")
        return self


class RowStudyKeys(StudyKeys):
    """A study whose rows are separate cases."""

    exclude: Names = ()
    """The columns to leave out of the default features, such as those that are known only after the decision. It cannot
    go with `features`."""
    validation: ValidationKeys = ValidationKeys()
    """How the rows are split into test rows and cross-validation folds."""
    period: PeriodKeys | None = None
    """The date column and the length of period, for results by month or by another period."""
    weight: str | None = None
    """A column or an expression with sample weights: the number of real cases that a sampled row stands for. See
    docs/guides/rows.md."""
    count: Annotated[str | ClassCountKeys | None, _COUNT_ERROR] = None
    """A column or an expression with the number of identical cases that a row stands for, as after a `GROUP BY`."""
    case: Names = ()
    """The columns that identify a case, such as an order with a row for each item. Rows that agree in all of them are
    judged as one."""
    case_costs: dict[str, CaseAggregation] = {}
    """How the rows of a case combine, for each cost column. By default a column that differs within cases is added up,
    and one that is repeated counts once."""
    events: EventKeys | None = None
    """How to judge runs of positive rows as single events, as where a machine has a row for each day before it
    fails."""
    protected: Names = ()
    """Columns such as sex, on which no model is fitted, and whose groups are compared. See docs/guides/diagnosis.md."""
    keep_model: bool = False
    """Whether to archive the chosen model and the incumbent, where they are fitted or loaded, so that `apply` can score
    new rows. See docs/guides/apply.md."""
    learning_curve: bool = False
    """Whether to fit the chosen model on fewer and fewer rows too, to show whether more data would help. The study
    needs an untrained estimator."""

    @property
    def role_columns(self) -> dict[str, Names]:
        single_columns = {"group": self.validation.group, "time": self.validation.time}
        if self.period:
            single_columns["period"] = self.period.column
        # Without `every`, the batch column need not hold dates, and may be a feature.
        if self.batch_keys and self.batch_keys.every:
            single_columns["batch"] = self.batch_keys.column
        if self.events:
            single_columns["event's time"] = self.events.time
            single_columns["event's owner"] = self.events.by
        if isinstance(self.count, ClassCountKeys):
            single_columns["negatives"] = self.count.negative  # The column of positives is the target.

        columns_by_role: dict[str, Names] = {role: (column,) for role, column in single_columns.items() if column}
        if self.case:
            columns_by_role["case"] = self.case
        if self.protected:
            columns_by_role["protected"] = self.protected
        return columns_by_role

    @property
    def date_columns(self) -> list[str]:
        """The columns that must hold dates, because their keys speak of the calendar or of a duration."""
        columns = [*self.role_columns.get("period", ()), *self.role_columns.get("batch", ())]
        if isinstance(self.validation.gap, timedelta):
            columns += self.role_columns["time"]
        if self.events and isinstance(self.events.every, timedelta):
            columns.append(self.events.time)
        return columns

    @property
    def role_expressions(self) -> dict[str, str]:
        expressions = {}
        if isinstance(self.validation.test, str) and self.validation.test != "cross":
            expressions["test"] = self.validation.test
        if self.weight is not None:
            expressions["weight"] = self.weight
        if isinstance(self.count, str):
            expressions["count"] = self.count
        return expressions

    @property
    def excluded_features(self) -> Names | None:
        return self.exclude

    @property
    def period_keys(self) -> PeriodKeys | None:
        return self.period

    @property
    def all_segments(self) -> dict[str, str]:
        return self.segments | {column: column for column in self.protected}

    @property
    def states_row_meaning(self) -> bool:
        """Whether any key says that a row is something other than one case."""
        return bool(self._row_meaning_keys())

    def feature_choices(self) -> list[object]:
        return [self.features, self.exclude]

    def find_faults(self) -> Iterator[str]:
        yield from super().find_faults()
        if self.features is not None and self.exclude:
            yield "exclude: give features or exclude, not both."
        for first, second in combinations(self._row_meaning_keys(), 2):
            if {first, second} not in _COMPATIBLE_PAIRS:
                yield (
                    f"{second}: it cannot go with {first}, because each of the two says what one row stands for. "
                    "Keep only one."
                )
        if self.case_costs and not self.case:
            yield (
                "case_costs: it says how to combine the rows of a case, so it needs the key case. "
                "Add case, or remove case_costs."
            )
        if self.events and self.scoring_loss:
            yield (
                "events: it counts alarms, but a study with loss only scores predictions and raises no alarm. "
                "Remove events or loss."
            )
        if self.case or self.events:
            yield from self._combined_row_faults()

    def _row_meaning_keys(self) -> list[str]:
        """Return those of `_ROW_MEANING_KEYS` that the study sets, in that order."""
        values = self.select_keys(*_ROW_MEANING_KEYS)
        return [key for key in _ROW_MEANING_KEYS if values.get(key)]

    def _combined_row_faults(self) -> Iterator[str]:
        """Yield the faults that the options have in a study which combines rows into cases or events."""
        for name, model in self.options.items():
            if name.startswith(SHUFFLED_PREFIX):
                yield f"{self.option_key(name)}: this id belongs to a built-in baseline. Rename it."
            if model.quantiles:
                yield (
                    f"{self.option_key(name)}.quantiles: case adds up several rows, and the quantiles of a sum cannot "
                    "be derived from those of its rows. Remove quantiles or case."
                )
