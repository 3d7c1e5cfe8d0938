"""Laying out the rolling windows over a panel.

This is evaluation on a rolling forecasting origin, also called time series cross-validation. See Hyndman and
Athanasopoulos (2018), Forecasting: Principles and Practice.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from report.errors import InputError
from report.stats.arrays import Array
from report.tasks.forecast.config import ForecastKeys
from report.tasks.forecast.panel import Panel

# A saving over fewer windows has no interval.
MIN_TEST_WINDOWS = 3
# The other defaults are judgements. More windows give a narrower interval and a safer choice of model, but each takes
# a fit and leaves less history to learn from. docs/simulations.md has the error rates for short and long tests.
_MAX_TEST_WINDOWS = 8
_MAX_TEST_WINDOWS_WITHOUT_FITTING = 60
_MAX_DEVELOPMENT_WINDOWS = 4
_MIN_TRAINING_PERIODS = 8


@dataclass(frozen=True)
class PanelWindow:
    """The rows of a panel that are forecast from one cutoff."""

    starts: Array
    """The first period after the cutoff, for each series. Everything before it may be learnt from."""
    rows: Array
    """The panel's rows that are forecast, in order."""
    is_test: bool


class WindowCounts(NamedTuple):
    """The numbers of development windows and of test windows."""

    development: int
    test: int


def split_windows(n_available: int, study_config: ForecastKeys) -> WindowCounts:
    """Divide the available windows between development and test, keeping any number that the config gives.

    By default the test is served first, since it needs three windows for an interval. It gets about half of them.
    """
    n_development = study_config.validation.folds
    n_test = study_config.validation.test_windows
    if n_test is None:
        if n_development is None:
            half = (n_available + 1) // 2
            n_test = min(max(half, MIN_TEST_WINDOWS), _MAX_TEST_WINDOWS, n_available)
        else:
            n_test = min(n_available - n_development, _MAX_TEST_WINDOWS)
        n_test = max(n_test, 1)
    if n_development is None:
        n_development = min(max(n_available - n_test, 0), _MAX_DEVELOPMENT_WINDOWS)
    return WindowCounts(n_development, n_test)


def rolling_windows(
    panel: Panel, study_config: ForecastKeys, season: int, has_forecasts: Array | None
) -> list[PanelWindow]:
    """Return consecutive windows of one horizon each, oldest first, that end where the history ends.

    `has_forecasts` marks the rows for which the table has every option's forecast. It is None if any model is fitted.
    """
    horizon = study_config.horizon
    gap = study_config.validation.gap
    ends = panel.last_periods + 1
    if study_config.validation.align == "time":
        ends = np.full(panel.n_series, ends.max())
    usable_lengths = ends - gap - panel.first_periods

    periods_with_forecasts = None
    if has_forecasts is not None and has_forecasts.any():
        periods_with_forecasts = int((ends[panel.series] - panel.period)[has_forecasts].max())
    counts = _count_windows(int(np.median(usable_lengths)), study_config, season, periods_with_forecasts)

    n_windows = counts.development + counts.test
    if usable_lengths.max() - n_windows * horizon < 2:
        or_the_gap = " or the gap" if gap else ""
        raise InputError(
            f"{n_windows} windows of {horizon} periods leave too little to train on, since the history has only "
            f"{usable_lengths.max() + gap:,} periods. Shorten the horizon{or_the_gap}, or lower folds and "
            "test_windows."
        )

    windows = []
    for index in range(n_windows):
        first_scored_periods = ends - (n_windows - index) * horizon
        period_in_window = panel.period - first_scored_periods[panel.series]
        rows = np.flatnonzero((period_in_window >= 0) & (period_in_window < horizon))
        windows.append(PanelWindow(starts=first_scored_periods - gap, rows=rows, is_test=index >= counts.development))
    return windows


def _count_windows(
    history_length: int, study_config: ForecastKeys, season: int, periods_with_forecasts: int | None
) -> WindowCounts:
    """Return how many windows to cut from a history of so many periods.

    `periods_with_forecasts` is how far back from the end the table's own forecasts reach, if no model is fitted.
    """
    horizon = study_config.horizon
    # The first window should have a season behind it, for the baselines' sake, and about half of the history.
    longest_lag = max(study_config.derive.lags, default=0)
    spare_periods = history_length - max(season, longest_lag + _MIN_TRAINING_PERIODS)
    n_in_later_half = history_length // 2 // horizon
    n_available = min(spare_periods // horizon, max(n_in_later_half, MIN_TEST_WINDOWS + 1))
    counts = split_windows(n_available, study_config)
    if periods_with_forecasts is None or study_config.validation.test_windows is not None:
        return counts

    # No model needs the history to learn from, so all of it that the baselines can spare is tested.
    n_with_forecasts = min(spare_periods, periods_with_forecasts) // horizon
    n_testable = min(n_with_forecasts - counts.development, _MAX_TEST_WINDOWS_WITHOUT_FITTING)
    return WindowCounts(counts.development, max(counts.test, n_testable))


def first_test_window(windows: Iterable[PanelWindow]) -> PanelWindow:
    """Return the oldest test window. No choice may use any period from its start on."""
    return next(window for window in windows if window.is_test)
