"""Fitting one estimator on the past of all series together, and forecasting one or more windows with it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
import pandas as pd

from report.dataset.split import SplitConstraints
from report.errors import InputError
from report.models.fitting import FitResult, run_reproducibly, sample_training_rows, summarise_warnings
from report.models.predicting import predict
from report.models.runner import Job
from report.models.training import fit_estimator
from report.stats.arrays import Array, Floats
from report.tasks.forecast.config import Derive
from report.tasks.forecast.panel import Panel
from report.tasks.forecast.windows import PanelWindow, first_test_window

SHUFFLED_SPLIT = -1
"""In place of a window's index, this marks the job that splits the rows before the test windows at random.

No forecast may be judged that way. The job only serves the checks for overfitting and for order in time.
"""


class ShuffledSplit(NamedTuple):
    """A random split of the panel's rows before the test windows."""

    training_rows: Array
    held_out_rows: Array


@dataclass(frozen=True, kw_only=True)
class FittingData:
    """The data that every fit needs. It is sent to each worker once."""

    panel: Panel
    known_features: pd.DataFrame
    """The table's features, which are known in advance, with a row for each row of the panel."""
    trend: bool
    fourier: int
    lags: tuple[int, ...]
    season: int
    windows: tuple[PanelWindow, ...]
    saved_model_features: dict[str, pd.DataFrame] = field(default_factory=dict)
    """What each saved model gets in place of `known_features`."""

    def feature_frame(self, job: Job, rows: Array, read_target: Callable[[Array], Floats]) -> pd.DataFrame:
        """Return a job's features for some of the panel's rows: the table's, and then the derived ones.

        `read_target` gets one earlier row for each of `rows`, and returns its true value or its forecast.
        """
        all_features = self.saved_model_features.get(job.name, self.known_features)
        table_features = all_features[list(job.features)].iloc[rows].reset_index(drop=True)
        periods = self.panel.period[rows]

        derived: dict[str, Array] = {}
        if self.trend:
            derived["trend"] = periods.astype(float)
        for harmonic in range(1, self.fourier + 1):
            angle = 2 * np.pi * harmonic * (periods % self.season) / self.season
            # Without rounding, scaling would blow up the noise of a sine that is zero throughout.
            derived[f"sin_{harmonic}"] = np.sin(angle).round(12)
            derived[f"cos_{harmonic}"] = np.cos(angle).round(12)
        for lag in self.lags:
            derived[f"lag_{lag}"] = read_target(self._lagged_rows(rows, lag))
        return pd.concat([table_features, pd.DataFrame(derived, index=table_features.index)], axis="columns")

    def _lagged_rows(self, rows: Array, lag: int) -> Array:
        """Return the row `lag` periods before each row, or the latest before that, or else the previous row."""
        panel = self.panel
        series = panel.series[rows]
        lagged_rows = panel.last_row_before(series, panel.period[rows] - lag + 1)
        return np.where(lagged_rows >= panel.first_rows[series], lagged_rows, rows - 1)

    def training_rows(self, window: PanelWindow) -> Array:
        """Return the rows before the window's start that have all their lags."""
        panel = self.panel
        is_usable = panel.is_before(window.starts)
        for lag in self.lags:
            is_usable &= panel.row_at(panel.series, panel.period - lag) >= 0
        return np.flatnonzero(is_usable)

    def shuffled_split(self) -> ShuffledSplit:
        """Hold out a fifth of the first test window's training rows, at random but the same on every call."""
        rows = self.training_rows(first_test_window(self.windows))
        is_held_out = np.random.default_rng(0).permutation(len(rows)) < len(rows) // 5
        return ShuffledSplit(rows[~is_held_out], rows[is_held_out])


def derived_feature_names(derive: Derive) -> list[str]:
    """Return the names of the derived features, in the order in which the models get them."""
    names = ["trend"] if derive.trend else []
    for harmonic in range(1, derive.fourier + 1):
        names += [f"sin_{harmonic}", f"cos_{harmonic}"]
    return names + [f"lag_{lag}" for lag in dict.fromkeys(derive.lags)]


def run_job(data: FittingData, job: Job) -> FitResult:
    """Fit a job's estimator, and predict the rows that it did not see: those of its windows or the shuffled split."""
    if job.split_key == (SHUFFLED_SPLIT,):
        return _fit_shuffled_split(data, job)
    return _fit_windows(data, job)


def _fit_windows(data: FittingData, job: Job) -> FitResult:
    """Fit on the past of the job's first window, and forecast the rows of all its windows, one window after another."""
    recipe = job.recipe
    windows = [data.windows[index] for index in job.split_key]
    training_rows = data.training_rows(windows[0])
    if len(training_rows) < 2 and not recipe.fitted:
        raise InputError(
            f"{recipe.key}: the history before window {job.split_key[0] + 1} has only {len(training_rows)} rows with "
            "all their lags, which is too few to fit on. Use shorter lags or fewer windows."
        )
    with run_reproducibly(recipe, threaded=job.threaded) as caught_warnings:
        estimator, params = _fit_estimator(data, job, training_rows)
        forecasts = _forecast_recursively(data, job, estimator, windows)
    window_of_row, rows = _join_windows([window.rows for window in windows])
    read_target = partial(forecasts.read, window_of_row)
    result = FitResult(read_target(rows), best_params=params, warnings=summarise_warnings(caught_warnings))
    if not job.keep_estimator:
        return result
    return replace(result, pickled=cloudpickle.dumps(estimator), frame=data.feature_frame(job, rows, read_target))


def _fit_shuffled_split(data: FittingData, job: Job) -> FitResult:
    """Fit on the shuffled split. Predict its held-out rows and a sample of its training rows, from their true lags."""
    split = data.shuffled_split()
    with run_reproducibly(job.recipe, threaded=job.threaded):
        estimator, _ = _fit_estimator(data, job, split.training_rows)
        held_out_features = data.feature_frame(job, split.held_out_rows, data.panel.truth.take)
        training_features = data.feature_frame(job, sample_training_rows(split.training_rows), data.panel.truth.take)
        return FitResult(
            predict(job.recipe, estimator, held_out_features), predict(job.recipe, estimator, training_features)
        )


def _fit_estimator(data: FittingData, job: Job, rows: Array) -> tuple[Any, dict[str, Any]]:
    """Return the estimator fitted on these rows, and the parameters that any search picked."""
    panel = data.panel
    # The layout makes a search split the rows by time.
    layout = SplitConstraints(np.zeros(len(rows), dtype=np.int8), times=panel.period[rows])
    features = data.feature_frame(job, rows, panel.truth.take)
    return fit_estimator(job.recipe, features, panel.truth[rows], layout, threaded=job.threaded)


class _WindowForecasts:
    """The forecasts of the rows that follow each of several cutoffs, up to the end of its window.

    Windows may overlap, so a forecast belongs to a pair of a window and a row. It is NaN until it is made.
    """

    def __init__(self, panel: Panel, windows: list[PanelWindow]) -> None:
        self._panel = panel
        self._starts = np.array([window.starts for window in windows])
        self.window_of_row, self.rows = _join_windows([_future_rows(panel, window) for window in windows])
        self._sorted_keys = self._keys(self.window_of_row, self.rows)
        self.values = np.full(len(self.rows), np.nan)

    def steps(self, window_of_row: Array, rows: Array) -> Array:
        """Return how many periods each row lies after its window's cutoff, from 0. It is negative for the past."""
        return np.asarray(self._panel.period[rows] - self._starts[window_of_row, self._panel.series[rows]])

    def read(self, window_of_row: Array, rows: Array) -> Floats:
        """Return what each row's window knows of its target: the true value before the cutoff, or else the forecast."""
        values = self._panel.truth[rows].astype(float)
        is_future = self.steps(window_of_row, rows) >= 0
        future_keys = self._keys(window_of_row[is_future], rows[is_future])
        values[is_future] = self.values[np.searchsorted(self._sorted_keys, future_keys)]
        return values

    def _keys(self, window_of_row: Array, rows: Array) -> Array:
        return np.asarray(window_of_row * len(self._panel.truth) + rows)


def _join_windows(rows_by_window: list[Array]) -> tuple[Array, Array]:
    """Return the position of each row's window in the list, and the rows of all the windows."""
    sizes = [len(rows) for rows in rows_by_window]
    return np.repeat(np.arange(len(sizes), dtype=np.int64), sizes), np.concatenate(rows_by_window)


def _future_rows(panel: Panel, window: PanelWindow) -> Array:
    """Return the rows of the window's series from its cutoff to its end, which include those of a lead time."""
    steps = panel.period - window.starts[panel.series]
    is_up_to_window_end = (steps >= 0) & (steps <= steps[window.rows].max())
    return np.flatnonzero(is_up_to_window_end & np.isin(panel.series, panel.series[window.rows]))


def _forecast_recursively(data: FittingData, job: Job, estimator: Any, windows: list[PanelWindow]) -> _WindowForecasts:
    """Return the forecasts from each window's cutoff. The windows advance together, to save calls of the estimator.

    This is the recursive strategy: a lag that falls after the cutoff takes the model's own earlier forecast. So the
    periods of a lead time are forecast too, although they are not scored.
    """
    forecasts = _WindowForecasts(data.panel, windows)
    batch_numbers = _batch_numbers(data, forecasts.rows, forecasts.steps(forecasts.window_of_row, forecasts.rows))
    for batch_number in np.unique(batch_numbers):
        in_batch = batch_numbers == batch_number
        read_target = partial(forecasts.read, forecasts.window_of_row[in_batch])
        features = data.feature_frame(job, forecasts.rows[in_batch], read_target)
        forecasts.values[in_batch] = predict(job.recipe, estimator, features)
    return forecasts


def _batch_numbers(data: FittingData, rows: Array, steps: Array) -> Array:
    """Return the batch in which each row is predicted, given its steps after the cutoff. Lower numbers go first.

    Rows within the shortest lag of each other need none of each other's forecasts, and so can share a batch.
    """
    if not data.lags:
        return np.zeros(len(rows), dtype=int)
    panel = data.panel
    # A lag that reaches back before its series began reads the previous row, so then each step waits for the last.
    reaches_before_series = panel.period[rows] - max(data.lags) < panel.first_periods[panel.series[rows]]
    steps_per_batch = 1 if reaches_before_series.any() else min(data.lags)
    return np.asarray(steps // steps_per_batch)
