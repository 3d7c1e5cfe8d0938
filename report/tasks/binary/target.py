"""Reading a binary target, its costs and its options' outputs, and writing the decisions for new rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from report.config.costs import Costs
from report.config.model import ModelKeys
from report.data.table import Table
from report.dataset.classes import read_binary_classes
from report.dataset.targets import Target, required_prices
from report.errors import InputError
from report.predictions import Output, Rows, StudySpec
from report.results import Assumptions, Price
from report.stats.arrays import Array
from report.stats.decisions import Decisions
from report.tasks.binary.harm_ratio import with_harm_ratio
from report.tasks.binary.policies import DECISION_NAMES
from report.tasks.classification.config import ClassCosts, ClassKeys
from report.tasks.classification.target import cost_matrix_prices, output_column_names, read_class_output

# The cost key of each cell of the confusion matrix, with the cell's true and predicted class.
_CONFUSION_CELLS = {
    "false_positive": (0, 1),
    "false_negative": (1, 0),
    "true_positive": (1, 1),
    "true_negative": (0, 0),
}
# The first rows rule out nearly every column of scores at no cost. The number affects only the speed.
_QUICK_CHECK_ROWS = 1000


@dataclass(frozen=True, kw_only=True)
class BinaryTarget(Target):
    """A target whose negative class has the code 0, and whose positive class has the code 1."""

    study_config: ClassKeys

    def unusable_reason(self, spec: StudySpec, name: str, *, tunes: bool) -> str | None:
        option = spec.options[name]
        if option.fixed or option.output == "label":
            return None
        if name == spec.incumbent:
            return (
                "the incumbent is evaluated as it is used today, so its threshold is not tuned. "
                "Give the threshold or band in use."
            )
        if option.output == "score" and not tunes:
            return (
                "it has raw scores, and there is no training data on which to choose a threshold. "
                "Give it a threshold, or set validation.test below 1."
            )
        return None

    def built_in_baselines(self, spec: StudySpec) -> list[str]:
        baselines = ["flag_none", "flag_all"]
        if "review" in spec.costs:
            baselines.append("review_all")
        if any(limit < 1 for limit in spec.limits.values()):
            baselines.append("blind")
        if spec.expressions:
            baselines.append("by_stake")
        return baselines

    def read_option_output(self, table: Table, model: ModelKeys) -> tuple[Array, Output]:
        gives_labels = self._gives_labels(table, model)
        values = read_class_output(
            table, model, self.classes, holds_labels=gives_labels, target=self.study_config.target
        )
        if gives_labels:
            return values, "label"
        # `fmin` and `fmax` skip missing values.
        if np.fmin.reduce(values) < 0 or np.fmax.reduce(values) > 1:
            return values, "score"
        return values, "probability"

    def _gives_labels(self, table: Table, model: ModelKeys) -> bool:
        """Return whether a rule or a column gives class labels, as against scores."""
        if model.rule is not None:
            return True
        if model.fixed_thresholds:  # Only scores take a threshold.
            return False
        column = output_column_names(model, self.classes)[0]
        if table.kind(column) != "number":
            return table.kind(column) != "empty" and table.number_lists(column) is None
        numbers = table.numbers(column)
        return _holds_only(numbers, _numeric_labels(self.classes)) or _holds_only(numbers, [0, 1])

    def cost_assumptions(self, costs: Costs | None, scenario: Costs | None = None) -> Assumptions:
        costs = costs or ClassCosts(false_positive=1, false_negative=1)
        if scenario:
            costs = costs.under_scenario(scenario)
        assert isinstance(costs, ClassCosts)
        costs = _fill_error_costs(costs)
        prices = self._confusion_prices(costs)
        if costs.action and prices["false_negative"].amount and "success_rate" not in costs.model_fields_set:
            raise InputError(
                "action has a cost, but the config does not say how often an action works. "
                "Add success_rate, the share of actions that avoid the loss, between 0 and 1. "
                "Write 1 only if they all do."
            )
        if costs.review is not None:
            prices["review"] = Price.from_amount(costs.review)
        if costs.action is not None:
            prices["action"] = Price.from_amount(costs.action)
        return Assumptions(costs=prices, success_rate=costs.success_rate, review_accuracy=costs.review_accuracy)

    def with_default_costs(self, spec: StudySpec, rows: Rows) -> StudySpec:
        return with_harm_ratio(spec, self.study_config, rows)

    def _confusion_prices(self, costs: ClassCosts) -> dict[str, Price]:
        """Return the price of each cell of the confusion matrix, from the four named costs or from `matrix`."""
        if costs.matrix is None:
            return required_prices(costs, _CONFUSION_CELLS)
        if costs.model_fields_set & set(_CONFUSION_CELLS):
            raise InputError("give matrix, or false_positive and false_negative, not both.")
        matrix = cost_matrix_prices(costs, self.classes)
        return {key: matrix[cell] for key, cell in _CONFUSION_CELLS.items()}


def _numeric_labels(classes: Sequence[str]) -> list[float]:
    """Return the class labels as numbers, or an empty list if any of them is not a number."""
    try:
        return [float(label) for label in classes]
    except ValueError:
        return []


def _holds_only(numbers: Array, allowed: Sequence[float]) -> bool:
    """Return whether every number is either missing or among the allowed ones."""
    samples = (numbers[:_QUICK_CHECK_ROWS], numbers)
    return all((np.isin(sample, allowed) | np.isnan(sample)).all() for sample in samples)


def _fill_error_costs(costs: ClassCosts) -> ClassCosts:
    """Return the costs with defaults for the two errors.

    `error` prices either error that has no cost yet. Failing that, where `action` has a price, a false positive costs
    nothing besides the action.
    """
    if costs.matrix is not None:
        return costs
    if costs.error is not None:
        unpriced = [key for key in ("false_positive", "false_negative") if getattr(costs, key) is None]
        costs = costs.model_copy(update=dict.fromkeys(unpriced, costs.error))
    if costs.action is not None and costs.false_positive is None:
        costs = costs.model_copy(update={"false_positive": 0.0})
    return costs


def read_binary_target(table: Table, study_config: ClassKeys, **extra_columns: Array) -> Target:
    """Return the table's binary target. `extra_columns`, such as `acted`, become further columns of the rows."""
    classes, truth = read_binary_classes(table, study_config)
    return BinaryTarget(classes=classes, truth=truth, study_config=study_config, extra_columns=extra_columns)


def decision_columns(decisions: Decisions, output: Array | None, spec: StudySpec) -> dict[str, Any]:
    """Return the columns that `apply` writes: `score`, `gain` for a policy on the gain, and `decision`."""
    columns: dict[str, Any] = {}
    if output is None:
        columns["score"] = np.full(len(decisions.codes), np.nan)
    elif output.dtype.kind == "f":
        columns["score"] = output
    else:  # The output is class codes, among which −1 means missing.
        columns["score"] = np.where(output < 0, np.nan, output)
    if decisions.priorities and decisions.priorities.are_gains:
        gains = decisions.priorities.act
        columns["gain"] = np.where(np.isfinite(gains), gains, np.nan)
    columns["decision"] = pd.Index(DECISION_NAMES).take(decisions.likeliest_actions)
    return columns
