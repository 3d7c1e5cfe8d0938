"""The config keys of a study that predicts a number."""

from collections.abc import Iterator
from typing import Annotated, Literal

from report.config.base import Id, with_one_error
from report.config.costs import Amount, Costs, ScenarioKeys, Tweedie
from report.config.study import StudyKeys
from report.results.base import Text


class ErrorCosts(Costs):
    """The cost of each unit by which a prediction is too high or too low."""

    over: Amount | None = None
    under: Amount | None = None
    formula: str | None = None
    """A row's cost, as an expression of `actual`, `predicted` and any column. It replaces `over` and `under`."""

    @property
    def is_asymmetric(self) -> bool:
        return self.formula is not None or self.over != self.under


class ErrorScenario(ErrorCosts, ScenarioKeys):
    """A what-if scenario with other costs of error."""


_LOSS_ERROR = with_one_error('write "squared", "poisson", "gamma", or { tweedie = 1.5 } with a power from 1 to 4')


class RegressionKeys(StudyKeys):
    """The keys that regressions and forecasts share."""

    costs: ErrorCosts | None = None
    scenarios: dict[Id, ErrorScenario] = {}
    target_unit: Text | None = None
    """What the target counts, such as "kWh"."""
    loss: Annotated[Literal["squared", "poisson", "gamma"] | Tweedie | None, _LOSS_ERROR] = None
    """The loss that replaces `costs` where the number is used as it is, as a price or a provision."""

    def find_faults(self) -> Iterator[str]:
        yield from super().find_faults()
        if self.positive_unit:
            yield (
                "positive_unit: it names the positive class, and this study predicts a number. "
                "Remove it, or use target_unit to say what the number counts."
            )
        for name, model in self.options.items():
            if model.fixed_thresholds or isinstance(model.column, dict):
                yield (
                    f"{self.option_key(name)}: a model that predicts a number takes one column, "
                    "and no threshold or band. Give a single column, and remove any threshold or band."
                )
