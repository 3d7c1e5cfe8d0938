"""The tasks for randomised experiments, where each row shows the outcome of one arm and the others are estimated."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from report.checks.rows import ROW_CHECKS
from report.config.model import ModelKeys
from report.data import Table
from report.evaluation.base import Evaluation
from report.predictions import RETUNED, DependenceStructure, Output, Rows, StudySpec
from report.predictions.dependence import CrossTestDependence
from report.results import Metrics, OptionDetails, Policy, StudyDetails, thresholds_are_money
from report.results.policy import ClassPolicy, GainPolicy, RandomPolicy, ThresholdPolicy
from report.stats.arrays import Array, Floats
from report.stats.decisions import Decisions
from report.tasks.base import COMMON_CHECKS, COST_METRICS, Task
from report.tasks.binary import outlook, protected
from report.tasks.binary import policies as binary_policies
from report.tasks.binary import target as binary_target
from report.tasks.binary.fairness_check import UnequalTreatment
from report.tasks.binary.presenter import BinaryPresenter
from report.tasks.experiment import metrics, policies, prices, target
from report.tasks.experiment.checks import NotRandom, OutcomesEmpty
from report.tasks.experiment.presenter import MultiArmPresenter, TwoArmPresenter
from report.tasks.experiment.prices import ArmLedger


class Experiment(Task):
    """The base of both experiment tasks. It prices decisions by doubly robust estimates, and gives their metrics."""

    checks = (*COMMON_CHECKS, OutcomesEmpty, NotRandom, *ROW_CHECKS)
    metric_names = (*COST_METRICS, "flagged")
    headline_metrics = ("flagged",)
    fold_metric = "flagged"
    burden_metrics = ()
    has_discrete_decisions = True
    is_randomised = True

    def price(self, decisions: Decisions, rows: Rows, spec: StudySpec) -> ArmLedger:
        return prices.price_decisions(decisions, rows, spec)

    def untried_actions(self, rows: Rows) -> Array:
        return prices.untried_action_mask(rows)

    def expected_gain(self, output: Array, rows: Rows, spec: StudySpec) -> Array:
        return prices.gains_from_effects(output, rows, spec)

    def treatments(self, rows: Rows) -> Array:
        return rows["acted"]

    def dependence(self, rows: Rows, spec: StudySpec) -> DependenceStructure:
        if rows.outer is None:
            return super().dependence(rows, spec)
        # With `test = "cross"` each fold's policy is chosen on the other folds, which the interval must allow for.
        return CrossTestDependence(rows.group, rows.time, rows.weight, outer=rows.outer)

    def metrics(self, ledger: ArmLedger, rows: Rows, spec: StudySpec, name: str) -> Metrics:
        return metrics.option_metrics(ledger)

    def segment_means(self, ledger: ArmLedger) -> dict[str, tuple[Floats, Array | None]]:
        return {"flagged": (ledger.action_probability(*ledger.treatment_actions), None)}

    def option_details(self, evaluation: Evaluation, name: str) -> OptionDetails:
        return metrics.option_details(evaluation, name)

    def prediction_columns(
        self, ledger: ArmLedger, output: Array | None, rows: Rows, spec: StudySpec
    ) -> dict[str, Any]:
        arms = np.array(spec.arms or ["pass", "act"], dtype=object)
        return super().prediction_columns(ledger, output, rows, spec) | {"assigned": arms[rows["acted"].astype(int)]}

    def needs_row_costs(self, policy: Policy, output: Output | None) -> bool:
        return thresholds_are_money(policy)


class TwoArmExperiment(Experiment):
    """An experiment with one action. An option ranks the rows and a threshold picks those to act on, as in `Binary`."""

    name = "experiment"
    presenter = TwoArmPresenter()
    baselines = tuple(BinaryPresenter.baseline_names)  # It shares their policies, and so reserves their ids.
    checks = (*COMMON_CHECKS, UnequalTreatment, OutcomesEmpty, NotRandom, *ROW_CHECKS)
    flags_rows = True

    def choose_policies(self, rows: Rows, spec: StudySpec, *, tune: bool) -> dict[str, Policy]:
        return binary_policies.choose_policies(rows, spec, tune)

    def decide(
        self, rows: Rows, spec: StudySpec, name: str, policy: ThresholdPolicy | GainPolicy | RandomPolicy
    ) -> Decisions:
        return binary_policies.decide(rows, spec, name, policy)

    def option_details(self, evaluation: Evaluation, name: str) -> OptionDetails:
        by_protected_group = protected.option_details(evaluation, name)
        return by_protected_group.overlaid_with(super().option_details(evaluation, name))

    def study_details(self, evaluation: Evaluation) -> StudyDetails:
        return metrics.two_arm_details(evaluation)

    def expected_before_outcomes(
        self, evaluation: Evaluation, rows: Rows, name: str, against: str | None
    ) -> tuple[Floats | None, Floats | None]:
        return outlook.expected_flags_and_savings(evaluation, rows, name, against)

    def read_output(self, table: Table, model: ModelKeys, output: Output, labels: Sequence[str]) -> Array:
        return target.read_two_arm_output(table, model, output)

    def decision_columns(self, decisions: Decisions, output: Array | None, spec: StudySpec) -> dict[str, Any]:
        return binary_target.decision_columns(decisions, output, spec)


class MultiArmExperiment(Experiment):
    """An experiment with named treatments and a control. Each row gets the arm that is expected to gain most."""

    name = "several_arms"
    presenter = MultiArmPresenter()
    baselines = (*MultiArmPresenter.baseline_names, RETUNED)

    def choose_policies(self, rows: Rows, spec: StudySpec, *, tune: bool) -> dict[str, Policy]:
        return policies.choose_arm_policies(rows, spec)

    def decide(self, rows: Rows, spec: StudySpec, name: str, policy: ClassPolicy) -> Decisions:
        return policies.decide_arms(rows, spec, name, policy)

    def study_details(self, evaluation: Evaluation) -> StudyDetails:
        return metrics.multi_arm_details(evaluation)

    def read_output(self, table: Table, model: ModelKeys, output: Output, labels: Sequence[str]) -> Array:
        return target.read_multi_arm_output(table, model, labels)

    def decision_columns(self, decisions: Decisions, output: Array | None, spec: StudySpec) -> dict[str, Any]:
        return target.multi_arm_decision_columns(decisions, output, spec)
