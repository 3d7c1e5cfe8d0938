"""Forecasts: a regression on time series, tested on rolling windows."""

from typing import Any

from report.evaluation.base import Evaluation
from report.predictions import DependenceStructure, Rows, StudySpec
from report.results import Metrics, OptionDetails, Policy, StudyDetails
from report.results.study import StudyMetrics
from report.stats.arrays import Array
from report.tasks.base import COMMON_CHECKS
from report.tasks.checks import SegmentBurden
from report.tasks.forecast import metrics
from report.tasks.forecast.checks import FewWindows, ForecastOverfit, ForecastTargetLeak, PeriodsMissing, ShuffledTime
from report.tasks.forecast.dependence import WindowDependence
from report.tasks.forecast.policies import policies_without_margins
from report.tasks.forecast.presenter import ForecastPresenter
from report.tasks.regression.checks import TotalOff
from report.tasks.regression.coverage import interval_metrics
from report.tasks.regression.coverage_check import QuantileCoverage
from report.tasks.regression.policies import NumberLedger, add_safety_margins
from report.tasks.regression.scale_check import WrongScale
from report.tasks.regression.task import Regression


class Forecast(Regression):
    """Each row is one period of one series, forecast from a cutoff before it."""

    name = "forecast"
    presenter = ForecastPresenter()
    baselines = tuple(ForecastPresenter.baseline_names)
    checks = (
        *COMMON_CHECKS,
        TotalOff,
        SegmentBurden,
        FewWindows,
        ShuffledTime,
        ForecastOverfit,
        PeriodsMissing,
        ForecastTargetLeak,
        WrongScale,
        QuantileCoverage,
    )
    metric_names = (*Regression.metric_names, "mase")
    headline_metrics = ("mae", "rmse", "bias", "mase")
    has_independent_rows = False
    # The cost of so poor a baseline swings with the season, and a few windows could never prove any lead over it.
    # The ratio is a judgement: a lower one would let more leads count without proof.
    beaten_at_cost_ratio = 1.5

    def choose_policies(self, rows: Rows, spec: StudySpec, *, tune: bool) -> dict[str, Policy]:
        without_margins = policies_without_margins(rows, spec, self.baselines)
        return add_safety_margins(without_margins, rows, spec, tune=tune)

    def dependence(self, rows: Rows, spec: StudySpec) -> DependenceStructure:
        return WindowDependence(windows=rows["window"], series=rows["series"], window_starts=tuple(spec.window_starts))

    def fold_numbers(self, rows: Rows, spec: StudySpec) -> Array:
        return rows["window"]

    def metrics(self, ledger: NumberLedger, rows: Rows, spec: StudySpec, name: str) -> Metrics:
        return metrics.forecast_metrics(ledger, rows) | interval_metrics(rows, spec, name)

    def option_details(self, evaluation: Evaluation, name: str) -> OptionDetails:
        return super().option_details(evaluation, name).overlaid_with(metrics.option_details(evaluation, name))

    def study_details(self, evaluation: Evaluation) -> StudyDetails:
        return super().study_details(evaluation).overlaid_with(metrics.study_details(evaluation))

    def redact(self, evaluation: Evaluation, results: StudyMetrics) -> StudyMetrics:
        """Return the results as they are: a row is a period of a series, and is nobody's private value."""
        return results

    def prediction_columns(
        self, ledger: NumberLedger, output: Array | None, rows: Rows, spec: StudySpec
    ) -> dict[str, Any]:
        columns = super().prediction_columns(ledger, output, rows, spec)
        columns |= {"time": rows.time, "window": rows["window"], "step": rows["step"]}
        if "added" in rows.extra_columns:
            columns["added"] = rows["added"]
        return columns

    def series_table(self, evaluation: Evaluation) -> dict[str, list[Any]] | None:
        return metrics.series_table(evaluation)
