"""Reading a multiclass target, its costs and its options' outputs, and writing the decisions for new rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from report.config.costs import Costs
from report.config.model import ModelKeys
from report.data.table import Table
from report.dataset.classes import classes_as_values, encode_labels
from report.dataset.targets import Target
from report.errors import InputError, quote_names
from report.predictions import Output, StudySpec
from report.results import Assumptions, Price
from report.stats.arrays import Array, is_missing
from report.stats.decisions import Decisions
from report.tasks.classification.config import ClassCosts, ClassKeys
from report.tasks.classification.target import cost_matrix_prices, read_class_output

# Probabilities that were rounded on export sum to 1 only roughly. The value is a judgement: a larger one allows for
# coarser rounding, and risks taking raw scores for probabilities.
_SUM_TOLERANCE = 0.03
_MULTICLASS_COST_KEYS = {"matrix", "error", "review", "review_accuracy"}
_BINARY_STUDY_KEYS = ("positive", "positive_unit", "harm_ratio", "prevalence", "acted", "grades", "actions")


@dataclass(frozen=True, kw_only=True)
class MulticlassTarget(Target):
    """A target with three or more classes, each coded by its index in `classes`."""

    study_config: ClassKeys
    default_test_share: float = 1.0
    """There is no threshold to tune, so all rows are tested where no model is fitted."""

    def unusable_reason(self, spec: StudySpec, name: str, *, tunes: bool) -> str | None:
        if spec.priced and spec.options[name].output == "score":
            return (
                "it has raw scores, but choosing the class with the lowest expected cost needs probabilities that sum "
                "to 1. Give probabilities, or predicted labels."
            )
        return None

    def built_in_baselines(self, spec: StudySpec) -> list[str]:
        baselines = [f"always_{label}" for label in self.classes]
        if "review" in spec.costs:
            baselines.append("review_all")
        return baselines

    def read_option_output(self, table: Table, model: ModelKeys) -> tuple[Array, Output]:
        if model.column is None:
            raise InputError(
                "a rule only says yes or no, and the target has more than two classes. "
                "Give a column of predicted labels."
            )
        # Scores come as one column for each class, or as one column of lists.
        gives_labels = isinstance(model.column, str) and table.number_lists(model.column) is None
        values = read_class_output(
            table, model, self.classes, holds_labels=gives_labels, target=self.study_config.target
        )
        if gives_labels:
            return values, "label"
        return values, "probability" if _are_probabilities(values) else "score"

    def cost_assumptions(self, costs: Costs | None, scenario: Costs | None = None) -> Assumptions:
        costs = costs or ClassCosts(error=1)
        if scenario:
            costs = costs.under_scenario(scenario)
        assert isinstance(costs, ClassCosts)
        if binary_keys := sorted(costs.model_fields_set - _MULTICLASS_COST_KEYS):
            raise InputError(
                f"{quote_names(binary_keys)} are for two classes, and the target has {quote_names(self.classes)}. "
                "Give error or matrix.<true>.<predicted>, or keep two classes with the key where."
            )
        price_by_cell = cost_matrix_prices(costs, self.classes)
        codes = range(len(self.classes))
        return Assumptions(
            costs={} if costs.review is None else {"review": Price.from_amount(costs.review)},
            matrix=[[price_by_cell[true, predicted] for predicted in codes] for true in codes],
            review_accuracy=costs.review_accuracy,
        )


def _are_probabilities(scores: Array) -> bool:
    """Return whether every row that has scores has them between 0 and 1, with a sum of about 1."""
    present = scores[~is_missing(scores)]
    in_range = ((present >= 0) & (present <= 1)).all()
    return bool(in_range and (np.abs(present.sum(axis=1) - 1) <= _SUM_TOLERANCE).all())


def read_multiclass_target(table: Table, study_config: ClassKeys, classes: tuple[str, ...]) -> Target:
    """Return the table's multiclass target, whose labels are `classes`."""
    _reject_binary_keys(study_config, classes)
    truth = encode_labels(table.labels(study_config.target), classes)
    return MulticlassTarget(classes=classes, truth=truth, study_config=study_config)


def _reject_binary_keys(study_config: ClassKeys, classes: tuple[str, ...]) -> None:
    """Raise an `InputError` if the config sets anything that only makes sense for two classes."""
    binary_keys = [key for key in _BINARY_STUDY_KEYS if key in study_config.model_fields_set]
    if any(limits.flagged for limits in study_config.all_limits.values()):
        binary_keys.append("limits.flagged")
    binary_keys += [
        f"scenarios.{name}.harm_ratio" for name, scenario in study_config.scenarios.items() if scenario.harm_ratio
    ]
    if study_config.present == "profit":
        binary_keys.append("present")
    binary_keys += [
        f"the threshold of {name}" for name, model in study_config.options.items() if model.fixed_thresholds
    ]
    if binary_keys:
        raise InputError(
            f"target: {study_config.target!r} has {len(classes)} classes ({quote_names(classes)}), but "
            f"{binary_keys[0]} only applies to two. Remove it, correct any mistyped labels, "
            "or keep two classes with the key where."
        )


def prediction_columns(decisions: Decisions, output: Array | None, spec: StudySpec) -> dict[str, Any]:
    """Return the columns of `apply`, with decisions of the same type as the target, and each class's score."""
    columns = decision_columns(decisions, output, spec)
    actions = decisions.likeliest_actions
    is_reviewed = actions == len(spec.classes)
    predicted_classes = classes_as_values(spec.classes)[np.where(is_reviewed, 0, actions)]
    if is_reviewed.any():
        columns["decision"] = np.where(is_reviewed, columns["decision"], predicted_classes.astype(object))
    else:
        columns["decision"] = predicted_classes
    if output is not None and output.ndim > 1:
        columns |= {f"score_{label}": scores for label, scores in zip(spec.classes, output.T, strict=True)}
    return columns


def decision_columns(decisions: Decisions, output: Array | None, spec: StudySpec) -> dict[str, Any]:
    """Return the columns that `apply` writes: `score` and `decision`.

    The score is that of the chosen class, or the highest one for a row that goes to review.
    """
    actions = decisions.likeliest_actions
    if output is not None and output.ndim > 1:
        score_by_action = np.column_stack([output, output.max(axis=1)])
        score = score_by_action[np.arange(len(actions)), actions]
    else:
        score = np.full(len(actions), np.nan)
    review_label = "(review)" if "review" in spec.classes else "review"  # A class may be called that too.
    return {"score": score, "decision": pd.Index([*spec.classes, review_label]).take(actions)}
