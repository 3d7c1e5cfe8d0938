"""Conditions that a build must meet to exit 0."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StrictFloat, model_validator

from report.config.base import Keys, Names, listed
from report.results import Action, Outcome

# A period has these beside the metrics.
PERIOD_FIGURES = ("saving", "saving_per_row")

Change = Literal["advice", "verdict", "incumbent", "model", "policy"]
_Distance = Annotated[float, Field(ge=0, strict=True)]


class Bounds(Keys):
    """What one figure must keep to."""

    min: StrictFloat | None = None
    max: StrictFloat | None = None
    interval: bool = False
    """Whether `min` and `max` bind the whole of the figure's interval, and not only its value."""
    max_drop: _Distance | None = None
    """How far it may fall from the last build, in its own units."""
    max_rise: _Distance | None = None

    @model_validator(mode="after")
    def _meaningful(self) -> Self:
        if self.min is None and self.max is None:
            if self.interval:
                raise ValueError("interval applies to min and max. Add one of them")
            if self.max_drop is None and self.max_rise is None:
                raise ValueError("give min, max, max_drop or max_rise")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min is {self.min:g} and max is {self.max:g}, so nothing could pass. Swap them")
        return self


_Outcomes = Annotated[
    tuple[Outcome, ...], Field(min_length=1), BeforeValidator(listed, json_schema_input_type=Outcome | list[Outcome])
]
_Actions = Annotated[
    tuple[Action, ...], Field(min_length=1), BeforeValidator(listed, json_schema_input_type=Action | list[Action])
]


class FindingGates(Keys):
    forbid: Names = ()
    """Findings that must neither warn nor fail, or "any"."""
    forbid_new: Names = ()
    """The same, but only where the last build had not raised them."""


class OptionGates(Keys):
    """Conditions on one option: the chosen model, or the incumbent."""

    verdict: _Outcomes | None = None
    """The outcomes that pass."""
    saving: Bounds | None = None
    """After running costs, in one `volume.per`: the headline or, under `incumbent`, its own saving."""
    saving_per_row: Bounds | None = None
    metrics: dict[str, Bounds] = {}
    latest_period: dict[str, Bounds] = {}
    """The metrics, `saving` and `saving_per_row`, in the study's latest period alone."""
    findings: FindingGates = FindingGates()


def _verdict_alone(value: Any) -> Any:
    return {"verdict": value} if isinstance(value, str | list | tuple) else value


class Gates(OptionGates):
    """A gate that fails still lets the build publish, and makes it exit 3."""

    incumbent: Annotated[
        OptionGates | None,
        BeforeValidator(_verdict_alone, json_schema_input_type=Outcome | list[Outcome] | OptionGates),
    ] = None
    advice: _Actions | None = None
    """The actions that pass."""
    unchanged: Annotated[tuple[Change, ...], BeforeValidator(listed, json_schema_input_type=Change | list[Change])] = ()
    """What must be as it was in the last build."""
