"""The binary classification task: a threshold, or a review band, turns each score into an action."""

from collections.abc import Sequence
from typing import Any

from report.checks.rows import ROW_CHECKS
from report.config.model import ModelKeys
from report.data import Table
from report.evaluation.base import Evaluation
from report.predictions import Ledger, Output, Rows, StudySpec
from report.results import Estimate, Metrics, OptionDetails, Policy, StudyDetails, thresholds_are_money
from report.results.study import StudyMetrics
from report.stats.arrays import Array, Floats
from report.stats.decisions import ClassLedger, Decisions
from report.stats.prices import PreventedOutcomes
from report.tasks.base import COMMON_CHECKS, COST_METRICS, Task
from report.tasks.binary import details, examples, metrics, outlook, policies, protected, target
from report.tasks.binary.checks import MoneyLeft
from report.tasks.binary.fairness_check import UnequalTreatment
from report.tasks.binary.outcome_checks import OutcomesChanged, SuccessRateMismatch
from report.tasks.binary.policies import BinaryPolicy
from report.tasks.binary.presenter import BinaryPresenter, PreventionPresenter
from report.tasks.binary.unseen_outcome_checks import OutcomesUnseen
from report.tasks.checks import SegmentBurden
from report.tasks.classification.checks import CLASSIFICATION_CHECKS
from report.tasks.classification.target import read_new_class_output


class Binary(Task):
    """Each row is passed, sent to review or acted on, and its recorded class says what that cost."""

    name = "two_classes"
    presenter = BinaryPresenter()
    baselines = tuple(BinaryPresenter.baseline_names)
    checks = (
        *COMMON_CHECKS,
        UnequalTreatment,
        *CLASSIFICATION_CHECKS,
        MoneyLeft,
        OutcomesChanged,
        OutcomesUnseen,
        SegmentBurden,
        *ROW_CHECKS,
    )
    metric_names = (*COST_METRICS, *metrics.DECISION_METRICS, *metrics.SCORE_METRICS, *metrics.COUNT_METRICS)
    headline_metrics = ("accuracy", "f1", "precision", "recall", "auc")
    fold_metric = "auc"
    assumed_rates = ("success_rate",)
    predicts_classes = True
    flags_rows = True
    has_discrete_decisions = True

    def choose_policies(self, rows: Rows, spec: StudySpec, *, tune: bool) -> dict[str, Policy]:
        return policies.choose_policies(rows, spec, tune)

    def decide(self, rows: Rows, spec: StudySpec, name: str, policy: BinaryPolicy) -> Decisions:
        return policies.decide(rows, spec, name, policy)

    def price(self, decisions: Decisions, rows: Rows, spec: StudySpec) -> Ledger:
        return policies.price(decisions, rows, spec)

    def metrics(self, ledger: ClassLedger, rows: Rows, spec: StudySpec, name: str) -> Metrics:
        return metrics.option_metrics(ledger, rows, spec, name)

    def fold_metrics(self, ledger: ClassLedger, rows: Rows, spec: StudySpec, name: str) -> Metrics:
        return metrics.option_metrics(ledger, rows, spec, name, calibration=False)

    def segment_means(self, ledger: ClassLedger) -> dict[str, tuple[Floats, Array | None]]:
        return metrics.segment_means(ledger)

    def segment_metrics(self, ledger: ClassLedger, evaluation: Evaluation, positions: Array) -> dict[str, Estimate]:
        return metrics.segment_auc(evaluation, positions)

    def option_details(self, evaluation: Evaluation, name: str) -> OptionDetails:
        by_protected_group = protected.option_details(evaluation, name)
        return by_protected_group.overlaid_with(details.option_details(evaluation, name))

    def study_details(self, evaluation: Evaluation) -> StudyDetails:
        return details.study_details(evaluation)

    def redact(self, evaluation: Evaluation, results: StudyMetrics) -> StudyMetrics:
        return examples.round_examples(evaluation.spec, results)

    def expected_before_outcomes(
        self, evaluation: Evaluation, rows: Rows, name: str, against: str | None
    ) -> tuple[Floats | None, Floats | None]:
        return outlook.expected_flags_and_savings(evaluation, rows, name, against)

    def read_output(self, table: Table, model: ModelKeys, output: Output, labels: Sequence[str]) -> Array:
        return read_new_class_output(table, model, output, labels)

    def needs_row_costs(self, policy: Policy, output: Output | None) -> bool:
        return thresholds_are_money(policy)

    def decision_columns(self, decisions: Decisions, output: Array | None, spec: StudySpec) -> dict[str, Any]:
        return target.decision_columns(decisions, output, spec)


class BinaryWithPrevention(Binary):
    """Binary classification on rows of which some were acted on before their outcome was recorded.

    Where the action worked, a positive was recorded as a negative. The assumed success rate corrects for that.
    """

    presenter = PreventionPresenter()
    checks = (*Binary.checks, SuccessRateMismatch)

    def prevented_outcomes(self, rows: Rows, spec: StudySpec) -> PreventedOutcomes:
        # The success rate comes from the spec at hand, so a scenario that changes it also changes the correction.
        return PreventedOutcomes(rows["acted"], spec.success_rate, rows.weight)
