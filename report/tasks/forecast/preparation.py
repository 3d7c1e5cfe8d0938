"""Preparing each window's rows for evaluation, with all that is known of them before any model is fitted.

A forecast's `Rows` have these extra columns, besides those that `totals.py` adds:

    series   the series' code
    step     how many periods after the cutoff the row lies, from 1
    scale    the denominator of MASE
    window   the window's index, oldest first
    place    the row's position on the timeline chart
    added    whether the row is a zero that `missing` added, if the config has that key
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from report.dataset.row_filter import RowFilter
from report.errors import InputError, prefix_errors
from report.predictions import Rows
from report.predictions.cases import CASE_COLUMN
from report.results import RowCounts
from report.stats.arrays import Array, Floats, is_missing
from report.tasks.forecast.backtest import JoinedBacktest
from report.tasks.forecast.baselines import BaselineForecaster
from report.tasks.forecast.config import ForecastKeys
from report.tasks.forecast.dataset import ForecastDataset
from report.tasks.forecast.history import timeline_positions
from report.tasks.forecast.panel import Panel
from report.tasks.forecast.totals import JudgedSeries, add_aggregation_columns
from report.tasks.forecast.windows import PanelWindow, first_test_window, rolling_windows
from report.tasks.regression.policies import LACKS_HISTORY_PREFIX


@dataclass(frozen=True)
class PreparedWindow:
    """A window with the rows that are scored in it, which have every forecast but those of the fitted models."""

    window: PanelWindow
    rows: Rows
    n_without_last_season: int
    """The number of rows for which the seasonal baselines lacked last season's value."""

    @property
    def n_cases(self) -> int:
        """The number of things that are scored: sums under `totals`, and otherwise rows."""
        return int(self.rows[CASE_COLUMN].max()) + 1 if CASE_COLUMN in self.rows.extra_columns else len(self.rows)


def prepare_windows(
    dataset: ForecastDataset,
    study_config: ForecastKeys,
    season: int,
    baseline_names: list[str],
    joined: JoinedBacktest | None,
) -> tuple[list[PreparedWindow], RowCounts]:
    """Return the windows that have any row to score, and the row counts with what was dropped or set aside.

    The windows are those of the `joined` backtest, if there is one. `baseline_names` are the built-in ones to add.
    """
    panel = dataset.history.panel
    windows = _lay_out_windows(dataset, study_config, season) if joined is None else joined.windows
    counts = dataset.counts if joined is None else _count_unscored_forecasts(dataset.counts, joined)
    dropped_for = dict(counts.dropped_for)
    forecaster = BaselineForecaster(panel, season)
    mase_scales = forecaster.mase_scales_by_window(windows)
    test_starts = first_test_window(windows).starts
    n_set_aside = _count_rows_outside_windows(panel, windows)

    prepared_windows = []
    for index, window in enumerate(windows):
        backtest_rows = None if joined is None else joined.backtest_rows[index]
        rows = _rows_with_given_forecasts(dataset, study_config, window, backtest_rows)
        # Where windows overlap, a development window must not be scored on the test windows' periods.
        is_before_test = panel.period[window.rows] < test_starts[panel.series[window.rows]]
        may_be_scored = window.is_test | is_before_test
        n_set_aside += int((~may_be_scored).sum())
        is_scored = _drop_incomplete_rows(rows, window, may_be_scored, panel, study_config, dropped_for)
        if is_scored.any():
            scored_window = replace(window, rows=window.rows[is_scored])
            prepared_windows.append(
                _add_baselines(
                    scored_window, rows.take(is_scored), panel, forecaster, baseline_names, mase_scales[index]
                )
            )

    dropped_for = {reason: count for reason, count in dropped_for.items() if count}
    if not any(prepared.window.is_test for prepared in prepared_windows):
        reasons = ", ".join(f"{count:,} lack a {reason}" for reason, count in dropped_for.items())
        raise InputError(f"data: no row of the test windows can be evaluated: {reasons}. Fill in the missing values.")
    counts = counts.replace(dropped=sum(dropped_for.values()), dropped_for=dropped_for, set_aside=n_set_aside)
    return prepared_windows, counts


def _lay_out_windows(dataset: ForecastDataset, study_config: ForecastKeys, season: int) -> list[PanelWindow]:
    """Return the rolling windows, which go back only as far as every option can be tested."""
    # A saved model may have been trained on all but the latest periods, so its test is not extended.
    has_saved_model = any(recipe.fitted for recipe in dataset.recipes.values())
    may_extend_to = np.full(len(dataset.rows), not has_saved_model)
    for output in dataset.rows.outputs.values():
        may_extend_to &= ~is_missing(output)
    fits_models = bool(dataset.recipes)
    with prefix_errors("validation"):
        return rolling_windows(dataset.history.panel, study_config, season, may_extend_to, fits_models=fits_models)


def _count_unscored_forecasts(counts: RowCounts, joined: JoinedBacktest) -> RowCounts:
    """Return the counts with the backtest's forecasts that are in no window."""
    dropped_for = dict(counts.dropped_for)
    dropped_for["target"] = dropped_for.get("target", 0) + joined.n_unmatched
    return counts.replace(
        dropped_for=dropped_for,
        outside_horizon=joined.n_outside_horizon,
        unused_cutoffs=joined.n_before_first_window,
    )


def _count_rows_outside_windows(panel: Panel, windows: list[PanelWindow]) -> int:
    """Return how many rows are neither learnt from nor scored: those in a lead time or between two windows."""
    is_used = panel.is_before(first_test_window(windows).starts)
    for window in windows:
        is_used[window.rows] = True
    return int((~is_used).sum())


def _rows_with_given_forecasts(
    dataset: ForecastDataset, study_config: ForecastKeys, window: PanelWindow, backtest_rows: Array | None
) -> Rows:
    """Return the window's rows, with the forecasts from the history's own columns and from any backtest."""
    rows = dataset.rows.take(window.rows)
    if dataset.history.is_added is not None:
        _check_added_zeros_have_forecasts(rows, dataset.history.is_added[window.rows], study_config)
    if dataset.backtest_outputs is None or backtest_rows is None:
        return rows
    outputs = {name: values[backtest_rows] for name, values in dataset.backtest_outputs.outputs.items()}
    quantiles = {key: values[backtest_rows] for key, values in dataset.backtest_outputs.quantiles.items()}
    return replace(rows, outputs=rows.outputs | outputs, quantiles=rows.quantiles | quantiles)


def _check_added_zeros_have_forecasts(rows: Rows, is_added: Array, study_config: ForecastKeys) -> None:
    """Raise an InputError if an option has neither a forecast nor a fallback for a row that was added as a zero.

    Dropping those rows would leave just the periods with sales, which is what `missing` is there to prevent.
    """
    for name, output in rows.outputs.items():
        if not study_config.options[name].fallback and (is_missing(output) & is_added).any():
            raise InputError(
                f"{study_config.option_key(name)}: it takes its forecasts from the table, so it has none for the "
                "periods without a row. Export those rows too, import the forecasts under forecasts, "
                "or give it a fallback."
            )


def _drop_incomplete_rows(
    rows: Rows,
    window: PanelWindow,
    may_be_scored: Array,
    panel: Panel,
    study_config: ForecastKeys,
    dropped_for: dict[Any, int],
) -> Array:
    """Return which of a window's rows may be scored and have a past, every forecast and every cost.

    The rows that lack one of those are added to the counts in `dropped_for`.
    """
    series = panel.series[window.rows]
    sieve = RowFilter(may_be_scored, dropped_for)
    sieve.drop("history", panel.first_periods[series] >= window.starts[series])
    sieve.drop_unanswered(rows, study_config)
    for amounts in rows.costs.values():
        sieve.drop("cost", is_missing(amounts))
    return sieve.is_kept


def _add_baselines(
    window: PanelWindow,
    rows: Rows,
    panel: Panel,
    forecaster: BaselineForecaster,
    baseline_names: list[str],
    mase_scales: Floats,
) -> PreparedWindow:
    """Return the window with the built-in baselines' forecasts, and the `step` and `scale` columns."""
    series = panel.series[window.rows]
    baselines = forecaster.forecast(window)
    outputs = rows.outputs | {name: baselines.by_name[name] for name in baseline_names}
    extra_columns = {
        "step": (panel.period[window.rows] - window.starts[series] + 1).astype(np.int32),
        "scale": mase_scales[series],
        LACKS_HISTORY_PREFIX + "seasonal_trend": forecaster.lacks_growth(window)[series],
    }
    prepared_rows = replace(rows, outputs=outputs).with_columns(**extra_columns)
    return PreparedWindow(window, prepared_rows, baselines.n_without_last_season)


def add_grouping_columns(
    prepared_windows: list[PreparedWindow],
    panel: Panel,
    study_config: ForecastKeys,
    segment_codes: dict[str, Array],
    judged: JudgedSeries,
) -> list[PreparedWindow]:
    """Return the windows with each row's segments, window, place on the timeline, and the sums that it is part of."""
    places = timeline_positions(panel, study_config).astype(np.int32)
    labelled_windows = []
    for index, prepared in enumerate(prepared_windows):
        panel_rows = prepared.window.rows
        rows = replace(prepared.rows, segments={name: codes[panel_rows] for name, codes in segment_codes.items()})
        rows = rows.with_columns(window=np.full(len(rows), index, dtype=np.int32), place=places[panel_rows])
        rows = add_aggregation_columns(rows, panel_rows, judged, study_config)
        labelled_windows.append(replace(prepared, rows=rows))
    return labelled_windows
