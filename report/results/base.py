"""The building blocks of the results: `Record`, `Estimate`, `Curve`, and the codes that stand in for sentences."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from report.runtime import READ_FIELD_DOCSTRINGS

_RecordT = TypeVar("_RecordT", bound="Record")
_T = TypeVar("_T")

Language = str
"""A language tag, such as "en" or "pt-BR"."""
TimeUnit = Literal["hour", "day", "week", "month", "quarter", "year"]
"""The unit of time in which a volume or a running cost is stated."""
CalendarUnit = Literal["day", "week", "month", "quarter", "year"]
"""A calendar period by which rows are grouped."""
Text = str | dict[Language, str]
"""The user's own words: one text for all languages, or one for each."""
TimePoint = str | int | float
"""An ISO date, an ISO date and time, or a period's number."""
CaseCount = int | float
"""A number of cases. It is whole unless the rows are weighted."""

DAYS_PER_UNIT: dict[TimeUnit, float] = {
    "hour": 1 / 24,
    "day": 1,
    "week": 7,
    "month": 365 / 12,
    "quarter": 365 / 4,
    "year": 365,
}
"""The days in each unit of time, by the convention of a 365-day year with equal months."""

absent_if_none = Field(exclude_if=lambda value: value is None)
"""An annotation that leaves a field out of the JSON where its value is None."""

Total = Annotated[_T, "test"]
"""Marks money that is summed over the test rows, so that scale.py can rescale it."""
TunedTotal = Annotated[_T, "tuned"]
"""Marks money that is summed over the rows on which the policies were tuned, so that scale.py can rescale it."""

VerdictOutcome = Literal["adopt", "not_proven", "keep_baseline"]
"""What a verdict concludes about a model."""
AdviceAction = Literal["mend", "adopt", "retune", "use_baseline", "keep", "wait"]
"""What the advice tells the reader to do."""
FindingStatus = Literal["passed", "warning", "failed", "not_applicable", "accepted"]
"""How a check came out."""

UndefinedReason = Literal[
    "nothing_flagged",  # precision
    "no_positives",  # recall and related metrics; for one class of several, the class never occurs
    "no_negatives",
    "one_class",  # AUC and MCC
    "no_scores",  # the option gives decisions only
    "not_probabilities",
    "no_harm_ratio",  # net benefit, where costs vary by row or acting on a positive gains nothing
    "no_overlap",  # the calibration slope, where the probabilities are constant or separate the classes
    "constant_target",  # R²
    "zero_in_target",  # MAPE, and WAPE where all targets are zero
    "flat_history",  # MASE of flat or short series
    "summed",  # MASE of totals
    "nothing_expected",  # the ratio of actual to expected
    "no_rows",
    "no_value",  # a metric of the user's own gave no finite number
    "arm_missing",  # the option needs an arm of the experiment that some rows could not get
    "finding_failed",  # the advice's saving, where a check has failed and the results cannot be trusted
]
"""Why an estimate has no value."""

VerdictReason = Literal[
    "proven",  # adopt: the saving's lower bound is above zero against every baseline
    "no_better",  # keep_baseline: the saving's upper bound is at or below zero against `obstacle`
    "same_decisions",  # keep_baseline: the model decides just as `obstacle` does
    "no_challenger",  # keep_baseline: the study has an incumbent and no model
    "running_cost",  # keep_baseline or not_proven: the saving does not, or may not, cover the running cost
    "uncertain",  # not_proven: the interval against `obstacle` includes zero
    "no_interval",  # not_proven: there are too few test windows, groups or rows for an interval
    "not_comparable",  # not_proven: the model, or every baseline, has no cost in this experiment
    "margin",  # not_proven: the saving is not proven once every option has its safety margin
    "over_limit",  # not_proven: the policy significantly exceeds a capacity limit on the test rows
    "finding_failed",  # not_proven: a failed check says that the results cannot be trusted
]
"""Why a verdict has its outcome."""


class Record(BaseModel):
    """A frozen record that allows no unknown key, no infinity and no NaN."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=READ_FIELD_DOCSTRINGS,
        defer_build=True,
    )

    def replace(self, **changes: Any) -> Self:
        """Return a copy with these fields changed. The new values are not validated."""
        return self.model_copy(update=changes)

    def explicit_fields(self) -> dict[str, Any]:
        """Return the fields that this record was given, without those that were left at their defaults."""
        return {key: getattr(self, key) for key in self.model_fields_set}

    def overlaid_with(self, other: Self) -> Self:
        """Return this record with the fields that were set in `other`."""
        return self.replace(**other.explicit_fields())

    def narrow_to(self, base: type[_RecordT]) -> _RecordT:
        """Return an instance of the base class `base`, with the fields that this record inherits from it."""
        return base(**{key: getattr(self, key) for key in base.model_fields})


class Estimate(Record):
    """A value, with its interval where it has one, or no value and the reason."""

    value: float | None
    """The point estimate. Null where it is undefined."""
    low: Annotated[float | None, absent_if_none] = None
    """The lower end of the interval."""
    high: Annotated[float | None, absent_if_none] = None
    """The upper end of the interval."""
    reason: Annotated[UndefinedReason | None, absent_if_none] = None
    """Why there is no value."""

    @property
    def number(self) -> float:
        """The value of an estimate that always has one, such as a cost."""
        assert self.value is not None, self.reason
        return self.value

    @property
    def is_proven(self) -> bool:
        """Whether the whole interval lies above zero."""
        return self.low is not None and self.low > 0

    @property
    def is_refuted(self) -> bool:
        """Whether the whole interval lies at or below zero."""
        return self.high is not None and self.high <= 0

    def times(self, factor: float) -> "Estimate":
        """Return the estimate and its interval multiplied by `factor`, which must not be negative."""
        return self._map(lambda number: number * factor)

    def plus(self, amount: float) -> "Estimate":
        """Return the estimate and its interval shifted by `amount`."""
        return self._map(lambda number: number + amount)

    def stretch(self, factor: float) -> "Estimate":
        """Return the estimate with each end of its interval `factor` times as far from the value."""
        if factor == 1 or self.value is None or self.low is None or self.high is None:
            return self
        low = self.value - factor * (self.value - self.low)
        high = self.value + factor * (self.high - self.value)
        return self.replace(low=low, high=high)

    def negate(self) -> "Estimate":
        """Return the negative of the estimate: A's saving over B becomes B's saving over A."""
        swapped = self.replace(low=self.high, high=self.low)
        return swapped._map(lambda number: 0 - number)  # A unary minus would turn 0.0 into -0.0.

    def _map(self, function: Callable[[float], float]) -> "Estimate":
        """Return the estimate with `function` applied to its value and to each end, where they exist."""
        return Estimate(
            value=None if self.value is None else function(self.value),
            low=None if self.low is None else function(self.low),
            high=None if self.high is None else function(self.high),
            reason=self.reason,
        )


Metrics = dict[str, int | Estimate]
"""Metrics by name. Counts are integers, and everything else is an estimate."""


class Curve(Record):
    """A line through at most 200 points. The field that holds it says what `x` and `y` are."""

    x: list[float]
    """The horizontal position of each point."""
    y: list[float]
    """The vertical position of each point."""

    def x_at_minimum(self, tolerance: float = 0) -> float | None:
        """Return the smallest `x` at which `y` is at its minimum, or None if the curve has no points.

        A `y` counts as the minimum if it exceeds it by at most `tolerance`, as a share of the range of `y`.

        >>> curve = Curve(x=[1, 2, 3], y=[100, 1, 0])
        >>> curve.x_at_minimum(), curve.x_at_minimum(tolerance=0.05)
        (3.0, 2.0)
        """
        min_y = min(self.y, default=0)
        max_y = max(self.y, default=0)
        cutoff = min_y + tolerance * (max_y - min_y)
        return min((x for x, y in zip(self.x, self.y, strict=True) if y <= cutoff), default=None)


def curve_minimum_field(curve_key: str, tolerance: float = 0) -> Any:
    """Return a field whose default is `Curve.x_at_minimum` of the curve in the earlier field `curve_key`.

    The default is computed when a record is read, so archived results that lack the field get it too.
    """

    def x_at_minimum(earlier_fields: dict[str, Any]) -> float | None:
        curve: Curve | None = earlier_fields.get(curve_key)
        return curve.x_at_minimum(tolerance) if curve else None

    return Field(default_factory=x_at_minimum)
