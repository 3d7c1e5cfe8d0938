"""Reading a numeric target, its costs, and the columns that hold predictions of it."""

from dataclasses import dataclass

from report.config.costs import Costs, Tweedie, as_loss
from report.config.model import ModelKeys
from report.config.study import StudyKeys
from report.data.expression import parse_expression
from report.data.table import Table
from report.dataset.targets import Target, required_prices
from report.errors import InputError, prefix_errors
from report.predictions import Output, StudySpec
from report.predictions.rows import Rows
from report.results import Assumptions, Loss
from report.stats.arrays import Array, Floats
from report.stats.losses import find_invalid_predictions, tweedie_power
from report.tasks.regression.config import ErrorCosts
from report.tasks.regression.cost_quantile import cost_quantile
from report.tasks.regression.policies import baseline_constants


@dataclass(frozen=True, kw_only=True)
class NumericTarget(Target):
    """The target of a regression or a forecast."""

    allows_negative_costs: bool = False
    loss: Loss | Tweedie | None = None
    """The loss that predictions are judged by, or None if they are judged by costs."""

    def fit_baselines(self, spec: StudySpec, rows: Rows) -> StudySpec:
        return spec.replace(centres=baseline_constants(rows, spec))

    def cost_quantile(self, spec: StudySpec, row_costs: dict[str, Floats]) -> float | None:
        if self.classes:  # Probabilities that are judged by a loss.
            return None
        return cost_quantile(Rows(self.truth, costs=row_costs), spec)

    def read_option_output(self, table: Table, model: ModelKeys) -> tuple[Array, Output]:
        predicted = read_predicted_numbers(table, model)
        check_predictions_suit_loss(self.loss, predicted, table)
        return predicted, "number"

    def cost_assumptions(self, costs: Costs | None, scenario: Costs | None = None) -> Assumptions:
        costs = costs or ErrorCosts(over=1, under=1)
        if scenario:
            costs = costs.under_scenario(scenario)
        assert isinstance(costs, ErrorCosts)
        if costs.formula is not None:
            if costs.over is not None or costs.under is not None:
                raise InputError(
                    "formula cannot go with over and under, either in costs or in a scenario. Give one or the other."
                )
            return Assumptions(formula=costs.formula)
        prices = required_prices(costs, ("over", "under"))
        for key, price in prices.items():
            if price.mean < 0:
                raise InputError(
                    f"{key} is {price.mean:g}, and a negative cost would reward larger errors. Give 0 or more."
                )
        return Assumptions(costs=prices)


def read_numeric_target(table: Table, study_config: StudyKeys) -> Target:
    """Return the study's target column as numbers. An error's message starts with its config key."""
    with prefix_errors("target"):
        return NumericTarget(truth=table.numbers(study_config.target))


def read_predicted_numbers(table: Table, model: ModelKeys) -> Array:
    """Return the predictions of an option that is given as a column or as a rule."""
    if model.rule is None:
        return table.numbers(str(model.column))
    return parse_expression(model.rule).numbers(table)


def check_predictions_suit_loss(loss: Loss | Tweedie | None, predicted: Array, table: Table) -> None:
    """Raise an InputError if the loss is undefined for a prediction, as the Poisson deviance is for 0."""
    is_invalid, requirement = find_invalid_predictions(as_loss(loss) or "squared", predicted)
    if is_invalid.any():
        first = int(is_invalid.argmax())
        raise InputError(
            f"it is {predicted[first]:g} in row {table.row_number(first)}, and under this loss a prediction must be "
            f"{requirement}. Correct it, bound it as in max(column, 0.001), or choose another loss. "
            "If it is a logarithm, undo that as in exp(column)."
        )


def check_targets_suit_loss(loss: Loss | Tweedie | None, truth: Array, table: Table) -> None:
    """Raise an InputError if the loss is undefined for a true value.

    A Tweedie deviance with a power above 0 allows no negative value. From a power of 2 (gamma) it allows no 0 either.
    """
    power = tweedie_power(as_loss(loss) or "squared") or 0
    if power <= 0:
        return
    if power >= 2:
        is_invalid = truth <= 0
        requirement = "above 0"
    else:
        is_invalid = truth < 0
        requirement = "0 or more"
    if is_invalid.any():
        first = int(is_invalid.argmax())
        raise InputError(
            f"it is {truth[first]:g} in row {table.row_number(first)}, and under this loss it must be {requirement}. "
            "Choose another loss, or leave such rows out with the key where."
        )
