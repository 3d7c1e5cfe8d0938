"""Reading the target of a study that is judged by a loss, with its exposure.

A row's *exposure* is how much of it was at risk, such as the years for which a policy ran. The target is the row's
total, and each prediction is a rate for one unit of exposure.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from report.config.model import ModelKeys
from report.data import Table
from report.data.expression import evaluate_column_or_expression
from report.dataset.classes import read_binary_classes
from report.dataset.targets import Target
from report.errors import InputError, prefix_errors
from report.predictions import Output, Rows, StudySpec
from report.stats.arrays import Array, Floats, apply_weights
from report.tasks.classification.target import read_class_output
from report.tasks.regression.policies import EXPOSURE
from report.tasks.regression.target import (
    NumericTarget,
    check_predictions_suit_loss,
    check_targets_suit_loss,
    read_predicted_numbers,
)


@dataclass(frozen=True, kw_only=True)
class RateTarget(NumericTarget):
    """A target whose mean is estimated: an amount, a count, or two classes coded as 0 and 1."""

    # Every row is a test row: nothing is tuned, and the baseline of one overall rate only gains by knowing them.
    default_test_share: float = 1.0

    def read_option_output(self, table: Table, model: ModelKeys) -> tuple[Array, Output]:
        estimates = read_estimates(table, model, self.classes)
        check_predictions_suit_loss(self.loss, estimates, table)
        return estimates, "number"

    def estimator_output_type(self, output: Output, *, saved: bool) -> Output:
        return "number" if output == "probability" else output

    def unusable_reason(self, spec: StudySpec, name: str, *, tunes: bool) -> str | None:
        option_spec = spec.options[name]
        if option_spec.fixed:
            return (
                "a study with loss scores the predictions themselves, and uses no threshold or band. "
                "Remove the threshold or band, or remove loss."
            )
        if option_spec.output != "number":
            return (
                "a study with loss needs predicted probabilities, and this gives none. "
                "Name a model or a column that does."
            )
        return None

    def training_target(self, rows: Rows) -> tuple[Array, Floats | None]:
        """Return the rates that an estimator is fitted on, and the exposures as their weights."""
        if EXPOSURE not in rows.extra_columns:
            return super().training_target(rows)
        exposure = rows[EXPOSURE]
        # A row without exposure has no rate and no weight. It gets the overall rate, which any estimator accepts.
        overall_rate = np.full(len(rows), rows.truth.sum() / exposure.sum())
        rates = np.divide(rows.truth, exposure, out=overall_rate, where=exposure > 0)
        return rates, apply_weights(exposure, rows.weight)


def read_estimates(table: Table, model: ModelKeys, classes: Sequence[str]) -> Array:
    """Return the estimates in a column or of a rule. With `classes`, they are probabilities of the positive class."""
    if classes and model.rule is None:
        return read_class_output(table, model, classes, holds_labels=False)
    return read_predicted_numbers(table, model)


def read_probability_target(table: Table, study_config: Any) -> Target:
    """Return the two-class target of a classification study that has a `loss`."""
    classes, truth = read_binary_classes(table, study_config)
    return RateTarget(truth=truth, classes=classes, loss=study_config.loss)


def read_rate_target(table: Table, study_config: Any) -> Target:
    """Return the target of a regression study that has a `loss`. An error's message starts with its config key."""
    with prefix_errors("target"):
        truth = table.numbers(study_config.target)
    extra_columns = {}
    values_to_check = truth
    if study_config.exposure:
        with prefix_errors("exposure"):
            exposure = _read_exposure(table, study_config.exposure, truth)
        extra_columns[EXPOSURE] = exposure
        # A row without exposure adds nothing to the loss, so its target of 0 is allowed under any loss.
        values_to_check = np.where(exposure > 0, truth, 1)
    with prefix_errors("target"):
        check_targets_suit_loss(study_config.loss, values_to_check, table)
    return RateTarget(truth=truth, loss=study_config.loss, extra_columns=extra_columns)


def _read_exposure(table: Table, expression: str, truth: Array) -> Floats:
    """Return each row's exposure. Raise an InputError if it is empty, negative, or 0 where the target is not."""
    exposure = evaluate_column_or_expression(table, expression)
    is_empty_or_negative = ~(exposure >= 0)
    is_invalid = is_empty_or_negative | ((exposure == 0) & (np.abs(truth) > 0))
    if is_invalid.any():
        first = int(is_invalid.argmax())
        value = "empty" if np.isnan(exposure[first]) else f"{exposure[first]:g}"
        raise InputError(
            f"{expression!r} is {value} in row {table.row_number(first)}, where the target is {truth[first]:g}. "
            "It must be above 0, or 0 with a target of 0. Correct it, or leave such rows out with the key where."
        )
    return exposure
