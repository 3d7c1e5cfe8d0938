"""The frozen record and the figure, of which all results are made."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from report.results.codes import Undefined

Language = Literal["en", "ca", "es"]
Per = Literal["hour", "day", "week", "month", "quarter", "year"]
Every = Literal["day", "week", "month", "quarter", "year"]
# The user's own words: one text for all languages, or one for each.
Text = str | dict[Language, str]
# An ISO date, an ISO date and time, or a period's number.
Moment = str | int | float

_absent_if_none = Field(exclude_if=lambda value: value is None)


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )


class Figure(Record):
    """A value, with its 95% interval where it has one, or no value and the reason."""

    value: float | None
    low: Annotated[float | None, _absent_if_none] = None
    high: Annotated[float | None, _absent_if_none] = None
    reason: Annotated[Undefined | None, _absent_if_none] = None

    @property
    def number(self) -> float:
        """The value of a figure that always has one, such as a cost."""
        assert self.value is not None, self.reason
        return self.value

    def times(self, factor: float) -> "Figure":
        """The figure scaled by a positive factor."""
        value, low, high = (None if x is None else x * factor for x in (self.value, self.low, self.high))
        return Figure(value=value, low=low, high=high, reason=self.reason)

    def plus(self, amount: float) -> "Figure":
        value, low, high = (None if x is None else x + amount for x in (self.value, self.low, self.high))
        return Figure(value=value, low=low, high=high, reason=self.reason)


# Counts are integers; all else is a figure.
Figures = dict[str, int | Figure]


class Curve(Record):
    """At most 200 points."""

    x: list[float]
    y: list[float]

    def lowest(self, within: float = 0) -> float | None:
        """The first `x` at which `y` is at its least, or within that share of its range from it."""
        least, most = min(self.y, default=0), max(self.y, default=0)
        near = (x for x, y in zip(self.x, self.y, strict=True) if y <= least + within * (most - least))
        return min(near, default=None)


def lowest_of(curve: str, within: float = 0) -> Any:
    """A field that is read off the curve in an earlier field, so that a build which lacks it has it too."""
    return Field(default_factory=lambda fields: fields[curve].lowest(within) if fields.get(curve) else None)
