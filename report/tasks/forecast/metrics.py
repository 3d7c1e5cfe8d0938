"""The metrics that a forecast adds to a regression's: MASE, and results by window, by step ahead and by series."""

from typing import Any

import numpy as np

from report.evaluation import deciding
from report.evaluation.base import Evaluation
from report.predictions import Rows, to_moment
from report.results import Estimate, ForecastDetails, Metrics, OptionDetails, SeriesRow, StudyDetails, Window
from report.stats.arrays import Array, Floats, downsample_curve, indices_by_code, ratio_estimate
from report.tasks.forecast.timeline import (
    PricedWindow,
    add_forecasts_to_timeline,
    chart_of_series,
    fan_of_largest_series,
    series_name,
)
from report.tasks.forecast.totals import errors_by_aggregation_level
from report.tasks.regression.metrics import regression_metrics
from report.tasks.regression.policies import LACKS_HISTORY_PREFIX, NumberLedger

# A judgement: the best and the worst series that fit in a printed table. The results must not grow with the data.
_MAX_LISTED_SERIES = 10
# A judgement: two lines of two charts, which take half a page.
_MAX_CHARTED_SERIES = 4


def forecast_metrics(ledger: NumberLedger, rows: Rows) -> Metrics:
    """Return a regression's metrics and MASE, which is undefined where the rows are sums under `totals`."""
    if "periods" in rows.extra_columns:
        mase = Estimate(value=None, reason="summed")
    else:
        mase = mean_absolute_scaled_error(ledger.errors, rows["scale"], rows["series"])
    return regression_metrics(ledger) | {"mase": mase}


def mean_absolute_scaled_error(errors: Floats, scales: Floats, series: Array) -> Estimate:
    """Return the MASE of each series, averaged over the series. Rows whose scale is zero or NaN are left out.

    A row's scale is its series' mean absolute change over a season, before the window. See Hyndman and Koehler (2006),
    Another look at measures of forecast accuracy.

    >>> mean_absolute_scaled_error(np.array([2.0, -4.0]), np.array([6.0, 6.0]), np.array([0, 0])).value
    0.5
    """
    has_scale = scales > 0
    counts = np.bincount(series[has_scale])
    sums = np.bincount(series[has_scale], np.abs(errors[has_scale]) / scales[has_scale])
    mase_by_series = sums[counts > 0] / counts[counts > 0]
    return ratio_estimate(float(mase_by_series.sum()), len(mase_by_series), "flat_history")


def option_details(evaluation: Evaluation, name: str) -> OptionDetails:
    """Return an option's test MAE at each step ahead, and its metrics in each window."""
    test = evaluation.test
    absolute_errors = np.abs(_price_rows(evaluation, test, name).errors)
    counts = np.bincount(test["step"])
    error_sums = np.bincount(test["step"], absolute_errors)
    steps = np.flatnonzero(counts)
    window_metrics = [
        forecast_metrics(window.ledgers[name], window.rows) for window in _price_windows(evaluation, [name])
    ]
    return OptionDetails(steps=downsample_curve(steps, error_sums[steps] / counts[steps]), windows=window_metrics)


def study_details(evaluation: Evaluation) -> StudyDetails:
    """Return how the subject compares with its baseline over time, in each window and in each series."""
    setup = evaluation.context.forecast
    assert setup is not None
    subject = evaluation.subject
    baseline = evaluation.subject_baseline
    windows = _price_windows(evaluation, [subject, baseline])
    timeline = add_forecasts_to_timeline(setup.timeline, windows)
    details = ForecastDetails(
        **dict(setup.replace(timeline=timeline)),
        far=evaluation.spec.task.beaten_at_cost_ratio,
        overlapping=bool((np.diff(evaluation.spec.window_starts) < 1).any()),
        windows=[_describe_window(window, shares_dates=setup.align == "time") for window in windows],
        windows_won=sum(window.ledgers[subject].total < window.ledgers[baseline].total for window in windows),
        **_compare_by_series(evaluation, setup.series),
        fan=fan_of_largest_series(evaluation),
        levels=errors_by_aggregation_level(evaluation),
    )
    return StudyDetails(forecast=details)


def _price_windows(evaluation: Evaluation, names: list[str]) -> list[PricedWindow]:
    """Return the development windows and then the test windows, each priced for the named options."""
    # Pricing an option needs the outputs of its fallbacks too. Leaving out all others makes the split cheaper.
    needed_options = [option for name in names for option in evaluation.spec.fallback_chain(name)]
    windows = []
    for rows, is_test in ((evaluation.predictions.development, False), (evaluation.test, True)):
        for window_rows in _split_by_window(rows.select_options(*needed_options)):
            ledgers = {name: _price_rows(evaluation, window_rows, name) for name in names}
            windows.append(PricedWindow(window_rows, ledgers, is_test))
    return windows


def _split_by_window(rows: Rows) -> list[Rows]:
    if not len(rows):
        return []
    n_windows = int(rows["window"].max()) + 1
    return [rows.take(positions) for positions in indices_by_code(rows["window"], n_windows) if len(positions)]


def _price_rows(evaluation: Evaluation, rows: Rows, name: str) -> NumberLedger:
    ledger = deciding.price_option(rows, evaluation.spec, name, evaluation.policies[name])
    assert isinstance(ledger, NumberLedger)
    return ledger


def _describe_window(window: PricedWindow, *, shares_dates: bool) -> Window:
    """Return a window's role and size, with its first and last time if all series share their dates."""
    times = window.rows.time if shares_dates else None
    lacks_trend = window.rows.extra_columns.get(LACKS_HISTORY_PREFIX + "seasonal_trend")
    return Window(
        role="test" if window.is_test else "development",
        start=None if times is None else to_moment(times.min()),
        end=None if times is None else to_moment(times.max()),
        rows=len(window.rows),
        lacks_trend=lacks_trend is not None and bool(lacks_trend.any()),
    )


def _compare_by_series(evaluation: Evaluation, n_series: int) -> dict[str, Any]:
    """Return the fields of `ForecastDetails` that compare the subject with its baseline in each tested series."""
    if n_series <= 1:
        return {"series_won": None, "worst_series": [], "best_series": [], "series_lost": None, "volume_lost": None}
    test = evaluation.test
    costs = _costs_by_series(evaluation, evaluation.subject)
    baseline_costs = _costs_by_series(evaluation, evaluation.subject_baseline)
    savings = baseline_costs - costs
    worst_first = _tested_series_by_saving(test, savings)
    is_won = costs < baseline_costs
    is_lost = baseline_costs < costs
    volumes = np.bincount(test["series"], np.abs(test.truth))

    def list_first(ranked_series: Array) -> list[SeriesRow]:
        return [
            SeriesRow(
                series=series_name(evaluation, code),
                cost=costs[code],
                baseline_cost=baseline_costs[code],
                saving=savings[code],
            )
            for code in ranked_series[:_MAX_LISTED_SERIES]
        ]

    return {
        "series_won": float(is_won[worst_first].mean()),
        "worst_series": list_first(worst_first),
        "worst_series_charts": [chart_of_series(evaluation, code) for code in worst_first[:_MAX_CHARTED_SERIES]],
        "best_series": list_first(worst_first[::-1]),
        "series_lost": float(is_lost[worst_first].mean()),
        "volume_lost": float(volumes[is_lost].sum() / volumes.sum()) if volumes.any() else None,
    }


def series_table(evaluation: Evaluation) -> dict[str, list[Any]]:
    """Return the subject's results in every tested series, by column, with the lowest saving first."""
    test = evaluation.test
    series = test["series"]
    options = list(evaluation.policies)
    costs_by_option = np.array([_costs_by_series(evaluation, name) for name in options])
    costs = costs_by_option[options.index(evaluation.subject)]
    savings = costs_by_option[options.index(evaluation.subject_baseline)] - costs
    order = _tested_series_by_saving(test, savings)

    def sum_by_series(values: Floats) -> Floats:
        return np.asarray(np.bincount(series, values)[order], dtype=float)

    errors = evaluation.ledger(evaluation.subject).decisions - test.truth
    absolute_errors = sum_by_series(np.abs(errors))
    absolute_truth = sum_by_series(np.abs(test.truth))
    return {
        "name": [series_name(evaluation, code) for code in order],
        "volume": sum_by_series(test.truth).tolist(),
        "cost": costs[order].tolist(),
        "saving": savings[order].tolist(),
        "bias": (sum_by_series(errors) / np.bincount(series)[order]).tolist(),
        "wape": [
            float(error / truth) if truth else None
            for error, truth in zip(absolute_errors, absolute_truth, strict=True)
        ],
        "cheapest": [options[index] for index in costs_by_option.argmin(axis=0)[order]],
    }


def _costs_by_series(evaluation: Evaluation, name: str) -> Array:
    """Return an option's test cost in each series, indexed by the series' code."""
    return np.bincount(evaluation.test["series"], evaluation.ledger(name).row_costs())


def _tested_series_by_saving(test: Rows, savings: Array) -> Array:
    """Return the codes of the series that have test rows, from the lowest saving to the highest."""
    tested_series = np.flatnonzero(np.bincount(test["series"]))
    return tested_series[np.argsort(savings[tested_series], kind="stable")]
