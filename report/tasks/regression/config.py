"""The config keys of a study that predicts a number."""

from collections.abc import Iterator
from typing import Annotated, Literal

from report.config.base import Id, with_one_error
from report.config.costs import Amount, Costs, ScenarioKeys, Tweedie
from report.config.study import StudyKeys
from report.results.base import Text


class ErrorCosts(Costs):
    """What it costs when a prediction is too high or too low. Each cost is a number or an expression."""

    over: Amount | None = None
    """The cost of each unit by which a prediction is too high."""
    under: Amount | None = None
    """The cost of each unit by which a prediction is too low."""
    formula: str | None = None
    """A row's cost, as an expression of `actual`, `predicted` and any column, such as `5 * (actual - predicted > 10)`.
    It replaces `over` and `under`, in the scenarios too. It must be finite on every row, also for the baselines'
    predictions."""

    @property
    def is_asymmetric(self) -> bool:
        return self.formula is not None or self.over != self.under


class ErrorScenario(ErrorCosts, ScenarioKeys):
    """Other costs under which the study is evaluated as well. A key that is left out keeps the study's value."""


_LOSS_ERROR = with_one_error('write "squared", "poisson", "gamma", or { tweedie = 1.5 } with a power from 1 to 4')


class RegressionKeys(StudyKeys):
    """The keys that regressions and forecasts share."""

    costs: ErrorCosts | None = None
    """What the errors cost. Without costs, the report shows no money."""
    scenarios: dict[Id, ErrorScenario] = {}
    """Other costs to try, by id."""
    target_unit: Text | None = None
    """What the target counts, such as "kWh"."""
    loss: Annotated[Literal["squared", "poisson", "gamma"] | Tweedie | None, _LOSS_ERROR] = None
    """The loss that replaces `costs` if the number is used as it is, as a price or a provision is."""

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
