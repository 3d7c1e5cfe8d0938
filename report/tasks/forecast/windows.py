"""Laying out the rolling windows over a panel.

This is evaluation on a rolling forecasting origin, also called time series cross-validation. See Hyndman and
Athanasopoulos (2018), Forecasting: Principles and Practice.
"""

import math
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
# time and leaves less history to learn from. docs/method/simulations.md has the error rates for short and long tests.
_USUAL_TEST_WINDOWS = 8
_MAX_TEST_WINDOWS = 60
# A longer test covers this share of the history where models are fitted, as does the test of a table of rows.
_TEST_SHARE_OF_HISTORY = 0.25
# Each window takes a pass over the panel, so a longer test stops where windows times rows reach this number.
_MAX_ROWS_OVER_WINDOWS = 10_000_000
_MAX_FITS_IN_TEST = 8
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
            n_test = min(max(half, MIN_TEST_WINDOWS), _USUAL_TEST_WINDOWS, n_available)
        else:
            n_test = min(n_available - n_development, _USUAL_TEST_WINDOWS)
        n_test = max(n_test, 1)
    if n_development is None:
        n_development = min(max(n_available - n_test, 0), _MAX_DEVELOPMENT_WINDOWS)
    return WindowCounts(n_development, n_test)


def rolling_windows(
    panel: Panel, study_config: ForecastKeys, season: int, may_extend_to: Array, *, fits_models: bool
) -> list[PanelWindow]:
    """Return consecutive windows of one horizon each, oldest first, that end where the history ends.

    By default, a long history gets more than the usual number of test windows. They reach back no further than the
    rows that `may_extend_to` marks.
    """
    horizon = study_config.horizon
    gap = study_config.validation.gap
    ends = panel.last_periods + 1
    if study_config.validation.align == "time":
        ends = np.full(panel.n_series, ends.max())
    usable_lengths = ends - gap - panel.first_periods

    history_length = int(np.median(usable_lengths))
    reach = int((ends[panel.series] - panel.period)[may_extend_to].max(initial=0))
    # Where no model needs the history to learn from, all of it that the baselines can spare is tested.
    max_test_windows = _MAX_TEST_WINDOWS
    if fits_models:
        n_in_share = int(history_length * _TEST_SHARE_OF_HISTORY) // horizon
        max_test_windows = min(max_test_windows, n_in_share, _MAX_ROWS_OVER_WINDOWS // len(panel.truth))
    counts = _count_windows(history_length, study_config, season, reach, max_test_windows)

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
    history_length: int, study_config: ForecastKeys, season: int, reach: int, max_test_windows: int
) -> WindowCounts:
    """Return how many windows to cut from a history of so many periods.

    The usual test is extended up to `max_test_windows`, as far as all the windows fit in the last `reach` periods.
    """
    horizon = study_config.horizon
    # The first window should have a season behind it, for the baselines' sake, and about half of the history.
    longest_lag = max(study_config.derive.lags, default=0)
    spare_periods = history_length - max(season, longest_lag + _MIN_TRAINING_PERIODS)
    n_in_later_half = history_length // 2 // horizon
    n_available = min(spare_periods // horizon, max(n_in_later_half, MIN_TEST_WINDOWS + 1))
    counts = split_windows(n_available, study_config)
    if study_config.validation.test_windows is not None:
        return counts

    n_within_reach = min(spare_periods, reach) // horizon
    n_testable = min(n_within_reach - counts.development, max_test_windows)
    return WindowCounts(counts.development, max(counts.test, n_testable))


def windows_per_fit(n_test_windows: int, study_config: ForecastKeys) -> int:
    """Return how many test windows in a row one fit forecasts, so that a long test takes no more fits than a short one.

    If the config gives the number of windows, or has them from a backtest, each gets a fit of its own.
    """
    if study_config.validation.test_windows is not None or study_config.forecasts is not None:
        return 1
    return math.ceil(n_test_windows / _MAX_FITS_IN_TEST)


def first_test_window(windows: Iterable[PanelWindow]) -> PanelWindow:
    """Return the oldest test window. No choice may use any period from its start on."""
    return next(window for window in windows if window.is_test)
