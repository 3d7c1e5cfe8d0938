"""The multiclass classification task: each row gets the class with the lowest expected cost."""

from collections.abc import Sequence
from typing import Any

from report.checks.rows import ROW_CHECKS
from report.config.model import ModelKeys
from report.data import Table
from report.evaluation.base import Evaluation
from report.predictions import Ledger, Output, Rows, StudySpec
from report.results import ClassPolicy, Metrics, OptionDetails, Policy
from report.stats.arrays import Array, Floats
from report.stats.decisions import ClassLedger, Decisions
from report.tasks.base import COMMON_CHECKS, COST_METRICS, Task
from report.tasks.checks import SegmentBurden
from report.tasks.classification.checks import CLASSIFICATION_CHECKS
from report.tasks.classification.target import read_new_class_output
from report.tasks.multiclass import metrics, policies, target
from report.tasks.multiclass.checks import SeveralTags
from report.tasks.multiclass.presenter import MulticlassPresenter


class Multiclass(Task):
    """Each row gets one of three or more classes, or goes to review, and a cost matrix prices the errors."""

    name = "several_classes"
    presenter = MulticlassPresenter()
    baselines = tuple(MulticlassPresenter.baseline_names)
    checks = (*COMMON_CHECKS, *CLASSIFICATION_CHECKS, SeveralTags, SegmentBurden, *ROW_CHECKS)
    metric_names = (*COST_METRICS, "accuracy", "macro_f1", "weighted_f1", "mcc", "auc", "log_loss", "reviewed")
    headline_metrics = ("accuracy", "macro_f1", "mcc", "auc")
    fold_metric = "accuracy"
    predicts_classes = True
    has_discrete_decisions = True

    def choose_policies(self, rows: Rows, spec: StudySpec, *, tune: bool) -> dict[str, Policy]:
        return policies.choose_policies(rows, spec, tune=tune)

    def decide(self, rows: Rows, spec: StudySpec, name: str, policy: ClassPolicy) -> Decisions:
        return policies.decide(rows, spec, name, policy)

    def price(self, decisions: Decisions, rows: Rows, spec: StudySpec) -> Ledger:
        return policies.price(decisions, rows, spec)

    def metrics(self, ledger: ClassLedger, rows: Rows, spec: StudySpec, name: str) -> Metrics:
        return metrics.option_metrics(ledger, rows, spec, name)

    def segment_means(self, ledger: ClassLedger) -> dict[str, tuple[Floats, Array | None]]:
        return metrics.segment_means(ledger)

    def option_details(self, evaluation: Evaluation, name: str) -> OptionDetails:
        return metrics.option_details(evaluation, name)

    def prediction_columns(
        self, ledger: ClassLedger, output: Array | None, rows: Rows, spec: StudySpec
    ) -> dict[str, Any]:
        return target.prediction_columns(ledger.decisions, output, spec)

    def read_output(self, table: Table, model: ModelKeys, output: Output, labels: Sequence[str]) -> Array:
        return read_new_class_output(table, model, output, labels)

    def needs_row_costs(self, policy: ClassPolicy, output: Output | None) -> bool:
        if policy.constant is not None:
            return False
        # Labels are used as they are, unless the policy has learnt how often each is right.
        return output != "label" or policy.recalibration is not None

    def decision_columns(self, decisions: Decisions, output: Array | None, spec: StudySpec) -> dict[str, Any]:
        return target.decision_columns(decisions, output, spec)
