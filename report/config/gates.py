"""The keys of gates: the conditions that a build must meet to exit with code 0.

A gate on a change compares the build with the *reference build*, the last in which the study passed its gates.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StrictFloat, model_validator

from report.config.base import Keys, Names, wrap_in_list
from report.results import AdviceAction, VerdictOutcome

PERIOD_SAVING_METRICS = ("saving", "saving_per_row")
"""The names that a `latest_period` gate may use besides the task's metrics."""
QUANTILE_METRICS = ("coverage", "pinball")
"""The metrics that only an option with `quantiles` has."""

_Aspect = Literal["advice", "verdict", "incumbent", "model", "policy"]
_Distance = Annotated[float, Field(ge=0, strict=True)]

# The config may give each of these as one value or as a list.
_Aspects = Annotated[tuple[_Aspect, ...], BeforeValidator(wrap_in_list, json_schema_input_type=_Aspect | list[_Aspect])]
_Outcomes = Annotated[
    tuple[VerdictOutcome, ...],
    Field(min_length=1),
    BeforeValidator(wrap_in_list, json_schema_input_type=VerdictOutcome | list[VerdictOutcome]),
]
_Actions = Annotated[
    tuple[AdviceAction, ...],
    Field(min_length=1),
    BeforeValidator(wrap_in_list, json_schema_input_type=AdviceAction | list[AdviceAction]),
]


class Bounds(Keys):
    """The bounds within which one figure must stay, as in `{ min = 0.75, max_drop = 0.03 }`. Give at least one."""

    min: StrictFloat | None = None
    """The lowest value that passes."""
    max: StrictFloat | None = None
    """The highest value that passes."""
    interval: bool = False
    """Whether `min` and `max` apply to the figure's whole confidence interval, and not only to its value."""
    max_drop: _Distance | None = None
    """How far the figure may fall, in its own units, from the last build that passed its gates."""
    max_rise: _Distance | None = None
    """How far the figure may rise, in its own units, from the last build that passed its gates."""

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if self.min is None and self.max is None:
            if self.interval:
                raise ValueError("interval only has an effect together with min or max. Add one of them")
            if self.max_drop is None and self.max_rise is None:
                raise ValueError("the gate has no condition. Give min, max, max_drop or max_rise")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min is {self.min:g} and max is {self.max:g}, so nothing could pass. Swap them")
        return self


class FindingGates(Keys):
    """The gates on the findings of the checks."""

    forbid: Names = ()
    """The codes of the findings that must neither warn nor fail, or "any"."""
    forbid_new: Names = ()
    """The codes of the findings that must not have appeared since the last build that passed its gates, or "any"."""


class OptionGates(Keys):
    """The gates on one option. Under `gates.incumbent`, that is the option in use today."""

    verdict: _Outcomes | None = None
    """The outcomes of the option's verdict that pass."""
    saving: Bounds | None = None
    """Bounds on the saving after running costs, for one `volume.per` or else for the test rows. That is the headline
    saving or, under `incumbent`, the incumbent's own."""
    saving_per_row: Bounds | None = None
    """Bounds on that saving for one row."""
    metrics: dict[str, Bounds] = {}
    """Bounds on the option's metrics on the test rows, by name, as in `metrics.auc = { min = 0.75 }`."""
    latest_period: dict[str, Bounds] = {}
    """Bounds on a metric, `saving` or `saving_per_row` in the latest complete period, by name. The study needs
    `period`."""
    findings: FindingGates = FindingGates()
    """The findings that must not be raised."""


class ChallengerGates(Keys):
    """The gates that compare the chosen model with the incumbent, as for a pull request."""

    cost_ratio: Bounds
    """Bounds on the model's cost over the incumbent's, on the test rows and with running costs. `max = 1.02` lets it
    cost 2% more."""


def _expand_verdict(value: Any) -> Any:
    """Return `incumbent = "adopt"`, or a list of outcomes, as the table that it is short for."""
    return {"verdict": value} if isinstance(value, str | list | tuple) else value


class Gates(OptionGates):
    """The conditions that a build must meet. If one fails, the build is still published, and exits with code 3.

    `verdict`, `metrics` and `latest_period` are about the chosen model.
    """

    incumbent: Annotated[
        OptionGates | None,
        BeforeValidator(_expand_verdict, json_schema_input_type=VerdictOutcome | list[VerdictOutcome] | OptionGates),
    ] = None
    """The gates on the incumbent, or just the outcomes of its verdict that pass."""
    challenger: ChallengerGates | None = None
    """The gates that compare the chosen model with the incumbent."""
    advice: _Actions | None = None
    """The actions of the advice that pass."""
    unchanged: _Aspects = ()
    """What must be the same as in the last build that passed its gates."""
