"""An experiment's target, its costs, and the outputs of the options that are given as columns or rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from report.config.costs import Costs
from report.config.model import ModelKeys
from report.data import Table
from report.data.expression import parse_expression
from report.dataset.classes import read_binary_classes
from report.dataset.split import Split
from report.dataset.targets import Target, required_prices
from report.errors import InputError, prefix_errors
from report.predictions import Output, Rows, StudySpec
from report.results import Assumptions, Price
from report.stats.arrays import Array
from report.stats.decisions import Decisions
from report.tasks.experiment.assignment import (
    encode_arms,
    find_pooled_arms,
    read_multi_arm_assignment,
    read_two_arm_assignment,
    values_by_arm_code,
)
from report.tasks.experiment.config import ActionCosts, ExperimentKeys
from report.tasks.experiment.doubly_robust import CONTROL, arm_propensities, predict_outcomes


@dataclass(frozen=True, kw_only=True)
class ExperimentTarget(Target):
    """The target of any experiment. It adds to the rows the outcomes that their features predict in each arm."""

    pooled_arms: tuple[str, ...] = ()
    """The result of `find_pooled_arms`, which is empty unless the control seems to mix several arms."""

    def with_covariate_adjustment(self, rows: Rows, features: pd.DataFrame, splits: Sequence[Split], seed: int) -> Rows:
        partitions = _partitions(splits, len(rows))
        _require_every_arm(rows, partitions)
        predicted = predict_outcomes(rows, features, partitions, seed)
        if_acted = predicted[1:].T.reshape(rows["chance"].shape)
        return rows.with_columns(if_passed=predicted[CONTROL], if_acted=if_acted)


@dataclass(frozen=True, kw_only=True)
class TwoArmTarget(ExperimentTarget):
    """The target of a two-arm study.

    An option's output is a label, a score, or a number, which is the predicted effect of acting on the target.
    """

    def estimator_output_type(self, output: Output, *, saved: bool) -> Output:
        if not saved:
            # The estimator is fitted on each arm, and the difference of its predictions is the effect.
            return "number"
        return "label" if output == "label" else "score"

    def built_in_baselines(self, spec: StudySpec) -> list[str]:
        baselines = ["flag_none", "flag_all"]
        if spec.limits.get("flagged", 1) < 1:
            baselines.append("blind")
        return baselines

    def unusable_reason(self, spec: StudySpec, name: str, *, tunes: bool) -> str | None:
        option = spec.options[name]
        if option.fixed or option.output == "label":
            return None
        if name == spec.incumbent:
            return (
                "the incumbent is evaluated as it is used today, so its threshold is not tuned. "
                "Give the threshold in use."
            )
        if not tunes:
            return (
                "there is no training data on which to choose its threshold. "
                "Give it a threshold, or set validation.test below 1."
            )
        return None

    def read_option_output(self, table: Table, model: ModelKeys) -> tuple[Array, Output]:
        scores = read_two_arm_output(table, model, "score")
        if model.fixed_thresholds:
            return scores, "score"
        is_zero_or_one = np.isin(scores, (0, 1)) | np.isnan(scores)
        if is_zero_or_one.all():
            return read_two_arm_output(table, model, "label"), "label"
        return scores, "score"

    def cost_assumptions(self, costs: Costs | None, scenario: Costs | None = None) -> Assumptions:
        return Assumptions(costs=required_prices(_effective_costs(costs, scenario), ("action", "outcome")))


@dataclass(frozen=True, kw_only=True)
class MultiArmTarget(ExperimentTarget):
    """The target of a multi-arm study. An option's output is an arm, or the predicted effect of each treatment."""

    arms: tuple[str, ...]
    """The names of the arms, the control first."""
    default_test_share: float = 1.0
    """No policy is tuned on outcomes, so every row can be a test row."""

    def estimator_output_type(self, output: Output, *, saved: bool) -> Output:
        return "score" if saved else "number"

    def built_in_baselines(self, spec: StudySpec) -> list[str]:
        return [f"always_{arm}" for arm in self.arms]

    def unusable_reason(self, spec: StudySpec, name: str, *, tunes: bool) -> str | None:
        if spec.options[name].output != "score":  # Here only a saved model gives a score.
            return None
        return (
            "a saved model gives one output, and each arm needs its own. "
            'Export the predicted effect of each arm, as in column = { <arm> = "<column>" }.'
        )

    def read_option_output(self, table: Table, model: ModelKeys) -> tuple[Array, Output]:
        output: Output = "number" if isinstance(model.column, dict) else "label"
        return read_multi_arm_output(table, model, self.arms), output

    def cost_assumptions(self, costs: Costs | None, scenario: Costs | None = None) -> Assumptions:
        effective_costs = _effective_costs(costs, scenario)
        with prefix_errors("action"):
            amounts = values_by_arm_code(effective_costs.action, self.arms)
            action_prices = {f"action.{self.arms[code]}": Price.from_amount(amount) for code, amount in amounts.items()}
        return Assumptions(costs=action_prices | required_prices(effective_costs, ["outcome"]), arms=list(self.arms))


def read_two_arm_target(table: Table, study_config: ExperimentKeys) -> Target:
    """Return the target of a two-arm study. An error's message starts with the config key at fault."""
    assignment = read_two_arm_assignment(table, study_config)
    classes, truth = _read_outcomes(table, study_config)
    pooled_arms = find_pooled_arms(table, study_config.acted, assignment.arm_codes)
    return TwoArmTarget(truth=truth, classes=classes, extra_columns=assignment.as_columns(), pooled_arms=pooled_arms)


def read_multi_arm_target(table: Table, study_config: ExperimentKeys) -> Target:
    """Return the target of a multi-arm study. An error's message starts with the config key at fault."""
    assignment = read_multi_arm_assignment(table, study_config)
    classes, truth = _read_outcomes(table, study_config)
    return MultiArmTarget(truth=truth, classes=classes, extra_columns=assignment.as_columns(), arms=assignment.arms)


def read_two_arm_output(table: Table, model: ModelKeys, output: Output) -> Array:
    """Return the values of an option's column or rule. Labels are 0 and 1, with -1 where they are missing."""
    values = table.numbers(str(model.column)) if model.rule is None else parse_expression(model.rule).mask(table)
    return np.nan_to_num(values, nan=-1).astype(np.int8) if output == "label" else values


def read_multi_arm_output(table: Table, model: ModelKeys, arms: Sequence[str]) -> Array:
    """Return the codes of an option's column of arms, or its effects in the shape (n_rows, n_arms - 1).

    If the option has a column for the control too, its columns are predicted outcomes, and the control's is subtracted.
    """
    if not isinstance(model.column, dict):
        return encode_arms(table.labels(str(model.column)), arms)
    predictions = {code: table.numbers(column) for code, column in values_by_arm_code(model.column, arms).items()}
    under_control = predictions.pop(CONTROL, 0)
    return np.column_stack([under_treatment - under_control for under_treatment in predictions.values()])


def multi_arm_decision_columns(decisions: Decisions, output: Array | None, spec: StudySpec) -> dict[str, Any]:
    """Return the columns that `apply` writes. The `score` is the predicted effect of the arm that was chosen."""
    chosen_arms = decisions.likeliest_actions
    columns: dict[str, Any] = {"score": np.full(len(decisions.codes), np.nan)}
    if output is not None and output.ndim > 1:
        control_effect = 0 * output[:, 0]  # A missing prediction stays missing.
        effects = np.column_stack([control_effect, output])
        columns["score"] = effects[np.arange(len(chosen_arms)), chosen_arms]
    if decisions.priorities and decisions.priorities.are_gains:
        columns["gain"] = decisions.priorities.act
    columns["decision"] = pd.Index(spec.arms).take(chosen_arms)
    return columns


def _read_outcomes(table: Table, study_config: ExperimentKeys) -> tuple[tuple[str, ...], Array]:
    """Return the target's two classes and each row's class code, or else no classes and each row's number."""
    target = study_config.target
    with prefix_errors("target"):
        numbers = None if table.kind(target) == "text" else table.numbers(target)
    if numbers is None or study_config.positive is not None:
        if study_config.empty is not None:
            raise InputError(
                "empty: it only applies to a target of numbers, without the key positive. "
                f"Fill in the blank cells of {target!r} instead."
            )
        return read_binary_classes(table, study_config)

    if study_config.empty is not None:
        numbers = np.where(np.isnan(numbers), study_config.empty, numbers)
    is_binary = set(pd.unique(numbers[~np.isnan(numbers)])) == {0, 1}
    if not is_binary:
        if study_config.positive_unit:
            raise InputError(
                f"positive_unit: it names the positive class, and {target!r} holds numbers other than 0 and 1. "
                "Remove it, or use target_unit to say what the numbers count."
            )
        return (), numbers
    if study_config.empty is None:
        return read_binary_classes(table, study_config)
    return ("0", "1"), np.asarray(numbers, np.int8)


def _effective_costs(costs: Costs | None, scenario: Costs | None) -> ActionCosts:
    """Return the study's costs with the scenario's laid over them.

    `costs` is None only after a fault in them. Any price then stands in, so that further faults can be found.
    """
    study_costs = costs or ActionCosts(outcome=1)
    effective_costs = study_costs.under_scenario(scenario) if scenario else study_costs
    assert isinstance(effective_costs, ActionCosts)
    return effective_costs


def _partitions(splits: Sequence[Split], n_rows: int) -> list[Array]:
    """Return the positions of the development rows and of the test rows, or of all rows if there are several splits."""
    partitions = []
    if len(splits) == 1:
        partitions = [positions for positions in (splits[0].development, splits[0].test) if len(positions)]
    return partitions or [np.arange(n_rows)]


def _require_every_arm(rows: Rows, partitions: Sequence[Array]) -> None:
    """Raise an error unless every arm occurs among the randomly assigned rows of each partition."""
    propensities = arm_propensities(rows)
    n_arms = propensities.shape[1]
    for partition in partitions:
        is_random = propensities[partition].max(axis=1) < 1
        arms_present = np.unique(rows["acted"][partition][is_random])
        if len(arms_present) < n_arms:
            raise InputError(
                "acted: an arm is missing from the training data or the test data, so the arms cannot be compared. "
                "Pick other test rows, or use more rows."
            )
