"""Rates, prices and probabilities that are used as they are, and so are judged by a loss instead of costs."""

from collections.abc import Sequence
from typing import Any

from report.checks.rows import ROW_CHECKS
from report.config.model import ModelKeys
from report.data import Table
from report.evaluation.base import Evaluation
from report.predictions import Output, Rows, StudySpec
from report.results import Estimate, Metrics, NumberPolicy, OptionDetails, Policy, StudyDetails
from report.stats.arrays import Array, Floats
from report.tasks.base import COMMON_CHECKS, COST_METRICS, Task
from report.tasks.checks import SegmentBurden
from report.tasks.classification.blanks import OutcomesBlank
from report.tasks.rates import metrics
from report.tasks.rates.presenter import RatesPresenter
from report.tasks.rates.target import read_estimates
from report.tasks.regression import policies
from report.tasks.regression.checks import TotalOff
from report.tasks.regression.coverage import interval_metrics
from report.tasks.regression.coverage_check import QuantileCoverage
from report.tasks.regression.metrics import actual_to_expected
from report.tasks.regression.policies import NumberLedger
from report.tasks.regression.scale_check import WrongScale


class Rates(Task):
    """Each row gets an estimate of its mean outcome. It decides and prices as a regression does."""

    name = "estimate"
    presenter = RatesPresenter()
    baselines = tuple(RatesPresenter.baseline_names)
    checks = (*COMMON_CHECKS, OutcomesBlank, TotalOff, SegmentBurden, *ROW_CHECKS, WrongScale, QuantileCoverage)
    metric_names = (*COST_METRICS, "mean_loss", "actual_to_expected", "gini", "top_tenth", "mae")
    headline_metrics = ("actual_to_expected", "gini")
    fold_metric = "mean_loss"

    def choose_policies(self, rows: Rows, spec: StudySpec, *, tune: bool) -> dict[str, Policy]:
        without_margins = policies.policies_without_margins(rows, spec)
        return policies.add_safety_margins(without_margins, rows, spec, tune=tune)

    def decide(self, rows: Rows, spec: StudySpec, name: str, policy: NumberPolicy) -> Floats:
        return policies.apply_policy(rows, spec, name, policy)

    def price(self, decisions: Floats, rows: Rows, spec: StudySpec) -> NumberLedger:
        return policies.price_decisions(decisions, rows, spec)

    def metrics(self, ledger: NumberLedger, rows: Rows, spec: StudySpec, name: str) -> Metrics:
        return metrics.rate_metrics(ledger, rows) | interval_metrics(rows, spec, name)

    def segment_metrics(self, ledger: NumberLedger, evaluation: Evaluation, positions: Array) -> dict[str, Estimate]:
        return {"actual_to_expected": actual_to_expected(ledger, evaluation.dependence.take(positions).clusters)}

    def option_details(self, evaluation: Evaluation, name: str) -> OptionDetails:
        return metrics.option_details(evaluation, name)

    def study_details(self, evaluation: Evaluation) -> StudyDetails:
        return metrics.study_details(evaluation)

    def read_output(self, table: Table, model: ModelKeys, output: Output, labels: Sequence[str]) -> Array:
        return read_estimates(table, model, labels)

    def decision_columns(self, decisions: Floats, output: Array | None, spec: StudySpec) -> dict[str, Any]:
        return policies.decision_columns(decisions, output)
