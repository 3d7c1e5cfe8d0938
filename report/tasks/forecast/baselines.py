"""The forecasts that need no model, and the scale by which MASE divides the errors.

`last`, `mean`, `drift` and `seasonal` are the naïve, average, drift and seasonal naïve methods of Hyndman and
Athanasopoulos (2018), Forecasting: Principles and Practice. The others are this project's variations on them.
"""

from typing import NamedTuple

import numpy as np

from report.stats.arrays import Array, Floats
from report.tasks.forecast.panel import Panel
from report.tasks.forecast.windows import PanelWindow

# Both are judgements: a longer average is steadier, and slower to follow a change. Both are also in the texts of
# baseline_wording.py.
N_RECENT_PERIODS = 4
MAX_SEASONS_AVERAGED = 8
# A judgement: with fewer zeros, "always zero" is no serious rival and only lengthens the tables.
_MIN_SHARE_OF_ZEROS = 0.2


def is_often_zero(panel: Panel) -> bool:
    """Return whether so many values are 0 that forecasting 0 is a baseline worth beating."""
    return bool(np.count_nonzero(panel.truth == 0) >= _MIN_SHARE_OF_ZEROS * len(panel.truth))


class BaselineForecasts(NamedTuple):
    """The built-in baselines' forecasts for the rows of one window."""

    by_name: dict[str, Floats]
    n_without_last_season: int
    """The number of rows on which `seasonal` and `seasonal_trend` lacked last season's value and used the last one."""


class BaselineForecaster:
    """Makes the built-in baselines' forecasts for a panel, each from the rows before the window's start alone."""

    def __init__(self, panel: Panel, season: int) -> None:
        self._panel = panel
        self._season = season
        rows_a_season_earlier = panel.row_at(panel.series, panel.period - season)
        self._has_seasonal_change = rows_a_season_earlier >= 0
        self._seasonal_changes = panel.truth - panel.truth[rows_a_season_earlier]

    def forecast(self, window: PanelWindow) -> BaselineForecasts:
        """Return every baseline's forecasts for the window's rows, whose series must all have some past."""
        panel = self._panel
        truth = panel.truth
        series = panel.series[window.rows]
        periods = panel.period[window.rows]
        is_past = panel.is_before(window.starts)

        last_past_rows = panel.last_row_before(np.arange(panel.n_series), window.starts)
        is_recent = is_past & (np.arange(len(truth)) > last_past_rows[panel.series] - N_RECENT_PERIODS)
        last_rows = last_past_rows[series]
        last_values = truth[last_rows]
        means = self._mean_by_series(truth, is_past)[series]

        # The matching period is the latest one before the cutoff that lies a whole number of seasons back.
        seasons_back = (periods - window.starts[series]) // self._season + 1
        matching_periods = periods - seasons_back * self._season
        matching_rows = panel.row_at(series, matching_periods)
        has_match = matching_rows >= 0
        growth_per_season = np.nan_to_num(self._past_mean_of_changes(self._seasonal_changes, is_past))[series]

        forecasts = {
            "last": last_values,
            "mean": means,
            "recent_mean": self._mean_by_series(truth, is_recent)[series],
            "drift": self._drift(series, periods, last_rows),
            "seasonal": np.where(has_match, truth[matching_rows], last_values),
            "seasonal_trend": np.where(has_match, truth[matching_rows] + seasons_back * growth_per_season, last_values),
            "seasonal_mean": self._seasonal_mean(series, matching_periods, defaults=means),
            "zero": np.zeros(len(window.rows)),
        }
        return BaselineForecasts(forecasts, n_without_last_season=int((~has_match).sum()))

    def _drift(self, series: Array, periods: Array, last_rows: Array) -> Floats:
        """Extend the line from each series' first value through its last known one to the given periods."""
        panel = self._panel
        first_rows = panel.first_rows[series]
        periods_elapsed = np.maximum(panel.period[last_rows] - panel.period[first_rows], 1)
        slopes = (panel.truth[last_rows] - panel.truth[first_rows]) / periods_elapsed
        return np.asarray(panel.truth[last_rows] + slopes * (periods - panel.period[last_rows]))

    def _seasonal_mean(self, series: Array, matching_periods: Array, defaults: Floats) -> Floats:
        """Average each matching period with the same period of earlier seasons. Use `defaults` where none has a row."""
        sums = np.zeros(len(series))
        counts = np.zeros(len(series))
        for seasons_earlier in range(MAX_SEASONS_AVERAGED):
            rows = self._panel.row_at(series, matching_periods - seasons_earlier * self._season)
            sums += np.where(rows >= 0, self._panel.truth[rows], 0)
            counts += rows >= 0
        return np.where(counts > 0, sums / np.maximum(counts, 1), defaults)

    def lacks_growth(self, window: PanelWindow) -> Array:
        """Return which series have no two past values a season apart, so that `seasonal_trend` knows no growth."""
        return np.asarray(np.isnan(self._mase_scales(window)))

    def mase_scales_by_window(self, windows: list[PanelWindow]) -> list[Floats]:
        """Return each series' MASE scale in each window, such that MASE covers either all of its windows or none.

        A window whose past is flat, or no longer than a season, borrows the scale of the next window that has one.
        The scale is only a unit that all the options share, so no forecast learns from it.
        """
        scales = [self._mase_scales(window) for window in windows]
        for index in reversed(range(len(scales) - 1)):
            scales[index] = np.where(scales[index] > 0, scales[index], scales[index + 1])
        return scales

    def _mase_scales(self, window: PanelWindow) -> Floats:
        """Return each series' mean absolute change over one season before the window, or NaN if it has none."""
        return self._past_mean_of_changes(np.abs(self._seasonal_changes), self._panel.is_before(window.starts))

    def _past_mean_of_changes(self, changes: Floats, is_past: Array) -> Floats:
        """Return each series' mean of `changes`, over the past rows that have a row a season before them."""
        return self._mean_by_series(changes, is_past & self._has_seasonal_change)

    def _mean_by_series(self, values: Floats, is_included: Array) -> Floats:
        """Return each series' mean of `values` over the included rows, or NaN if it has no such row."""
        series = self._panel.series[is_included]
        counts = np.bincount(series, minlength=self._panel.n_series)
        sums = np.bincount(series, values[is_included], minlength=self._panel.n_series)
        return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)
