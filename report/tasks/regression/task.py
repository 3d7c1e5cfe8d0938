"""Regression: the decision is the predicted number, and each unit of error has a cost."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from report.checks.rows import ROW_CHECKS
from report.config.gates import QUANTILE_METRICS
from report.config.model import ModelKeys
from report.data import Table
from report.evaluation.base import Evaluation
from report.predictions import Output, Rows, StudySpec
from report.results import Metrics, NumberPolicy, OptionDetails, Policy, StudyDetails
from report.results.study import StudyMetrics
from report.stats.arrays import Array, Floats
from report.tasks.base import COMMON_CHECKS, COST_METRICS, Task
from report.tasks.checks import SegmentBurden
from report.tasks.regression import metrics, policies
from report.tasks.regression.checks import TotalOff
from report.tasks.regression.coverage import interval_metrics
from report.tasks.regression.coverage_check import QuantileCoverage
from report.tasks.regression.policies import NumberLedger
from report.tasks.regression.presenter import RegressionPresenter
from report.tasks.regression.redaction import redact_single_rows
from report.tasks.regression.scale_check import WrongScale
from report.tasks.regression.target import read_predicted_numbers


class Regression(Task):
    """Each row gets a number, with a safety margin where an error one way costs more than the other."""

    name = "regression"
    presenter = RegressionPresenter()
    baselines: ClassVar[tuple[str, ...]] = ("mean", "median")
    has_last_value_baseline = True
    checks = (*COMMON_CHECKS, TotalOff, SegmentBurden, *ROW_CHECKS, WrongScale, QuantileCoverage)
    metric_names: ClassVar[tuple[str, ...]] = (
        *COST_METRICS,
        "mae",
        "rmse",
        "r2",
        "bias",
        "max_error",
        "wape",
        "mape",
        "actual_to_expected",
        *QUANTILE_METRICS,
    )
    headline_metrics = ("mae", "rmse", "bias", "r2")
    fold_metric = "mae"

    def choose_policies(self, rows: Rows, spec: StudySpec, *, tune: bool) -> dict[str, Policy]:
        without_margins = policies.policies_without_margins(rows, spec)
        return policies.add_safety_margins(without_margins, rows, spec, tune=tune)

    def decide(self, rows: Rows, spec: StudySpec, name: str, policy: NumberPolicy) -> Floats:
        return policies.apply_policy(rows, spec, name, policy)

    def price(self, decisions: Floats, rows: Rows, spec: StudySpec) -> NumberLedger:
        return policies.price_decisions(decisions, rows, spec)

    def metrics(self, ledger: NumberLedger, rows: Rows, spec: StudySpec, name: str) -> Metrics:
        return metrics.regression_metrics(ledger) | interval_metrics(rows, spec, name)

    def segment_means(self, ledger: NumberLedger) -> dict[str, tuple[Floats, Array | None]]:
        return {"mae": (np.abs(ledger.errors), None), "bias": (ledger.errors, None)}

    def option_details(self, evaluation: Evaluation, name: str) -> OptionDetails:
        return metrics.option_details(evaluation, name)

    def study_details(self, evaluation: Evaluation) -> StudyDetails:
        return StudyDetails(errors=metrics.error_distribution(evaluation))

    def redact(self, evaluation: Evaluation, results: StudyMetrics) -> StudyMetrics:
        return redact_single_rows(evaluation, results)

    def read_output(self, table: Table, model: ModelKeys, output: Output, labels: Sequence[str]) -> Array:
        return read_predicted_numbers(table, model)

    def decision_columns(self, decisions: Floats, output: Array | None, spec: StudySpec) -> dict[str, Any]:
        return policies.decision_columns(decisions, output)
