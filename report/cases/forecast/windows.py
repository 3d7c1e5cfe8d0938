"""Rolling windows of one horizon, the test ones last."""

from dataclasses import dataclass

import numpy as np

from report.cases.forecast.panel import Panel
from report.config.forecast import Forecast
from report.errors import InputError
from report.measure.arrays import Array

_FEWEST_TEST_WINDOWS = 3
_MOST_TEST_WINDOWS = 8
_MOST_FOLDS = 4
_FEWEST_TRAINING_PERIODS = 8


@dataclass(frozen=True)
class WindowRows:
    starts: Array
    """For each series, the first period after the cutoff. Everything before it may be learnt from."""
    rows: Array
    """The panel's rows that are forecast, in order."""
    is_test: bool


def shared_out(available: int, study: Forecast) -> tuple[int, int]:
    """The numbers of development and test windows. By default the test comes first: under three it has no interval."""
    folds, tests = study.validation.folds, study.validation.test_windows
    if tests is None:
        wanted = (available + 1) // 2 if folds is None else available - folds
        tests = max(min(max(wanted, _FEWEST_TEST_WINDOWS), _MOST_TEST_WINDOWS, available - (folds or 0)), 1)
    return min(max(available - tests, 0), _MOST_FOLDS) if folds is None else folds, tests


def rolling(panel: Panel, study: Forecast, season: int) -> list[WindowRows]:
    horizon, ends = study.horizon, panel.position[panel.lasts] + 1
    if study.validation.align == "time":
        ends = np.full(panel.count, ends.max())
    gap = study.validation.gap
    lengths = ends - gap - panel.position[panel.firsts]
    # The first window should have a season behind it, for the baselines' sake, and about half of the history.
    length, longest_lag = int(np.median(lengths)), max(study.derive.lags, default=0)
    learnt_from = max(season, longest_lag + _FEWEST_TRAINING_PERIODS)
    available = min((length - learnt_from) // horizon, max(length // 2 // horizon, _FEWEST_TEST_WINDOWS + 1))
    folds, tests = shared_out(available, study)
    count = folds + tests
    if lengths.max() - count * horizon < 2:
        raise InputError(
            f"{count} windows of {horizon} periods leave too little of the {lengths.max() + gap:,} periods of history "
            f"to learn from. Shorten the horizon{' or the gap' * bool(gap)}, or lower folds and test_windows."
        )
    windows = []
    for k in range(count):
        starts = ends - (count - k) * horizon - gap
        step = panel.position - (starts + gap)[panel.series]
        windows.append(WindowRows(starts, np.flatnonzero((step >= 0) & (step < horizon)), k >= folds))
    return windows
