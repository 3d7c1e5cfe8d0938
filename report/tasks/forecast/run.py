"""Carrying out a forecast's plan: fitting the models on each window, and collecting their predictions."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from report.data.spelling import header_key
from report.dataset.profile import Profile, profile_columns, sample_rows_with_features
from report.models.fitting import MAX_IMPORTANCE_ROWS, MAX_KEPT_FOLDS, FitResult, FoldFit, sample_training_rows
from report.models.runner import Job, Runner
from report.models.withholding import hold_constant
from report.planning.output_sample import sample_outputs
from report.planning.own_columns import read_own_columns
from report.planning.records import FittedStudy, hash_arrays, list_inputs
from report.predictions import Predictions, Rows, StudySpec, concatenate_rows
from report.predictions.cases import CASE_COLUMN, combine_cases, sample_whole_cases
from report.results import ValidationMethod, Volume
from report.tasks.forecast.anonymous import printed_series_names
from report.tasks.forecast.config import ForecastKeys
from report.tasks.forecast.dataset import ForecastDataset
from report.tasks.forecast.fitting import SHUFFLED_SPLIT, FittingData, run_job
from report.tasks.forecast.history import FittedForecast, SeriesHistory, ShuffledErrors, summarise_history
from report.tasks.forecast.preparation import PreparedWindow

# A judgement: the mean error of fewer held-out rows says too little to be worth a fit.
_MIN_SHUFFLED_HELD_OUT_ROWS = 10
# By default there are up to four development windows, which share the rows that feature importance may use.
_IMPORTANCE_ROWS_PER_WINDOW = MAX_IMPORTANCE_ROWS // 4

_Fits = dict[tuple[str, int], FitResult]
"""The result for each window, by its option's name and its window's index (or `SHUFFLED_SPLIT`)."""


def windows_by_fit(fitting_data: FittingData, windows_per_fit: int) -> list[tuple[int, ...]]:
    """Return the indices of the windows that each fit forecasts: one development window, or a run of test windows."""
    indices = tuple(range(len(fitting_data.windows)))
    n_development = sum(not window.is_test for window in fitting_data.windows)
    test_runs = [indices[first : first + windows_per_fit] for first in indices[n_development::windows_per_fit]]
    return [*((index,) for index in indices[:n_development]), *test_runs]


def plan_jobs(dataset: ForecastDataset, fitting_data: FittingData, windows_per_fit: int) -> list[Job]:
    """Return each model's jobs: one for each run of windows and, if it is trained here, one on the shuffled split."""
    # Importance is measured on the development windows or, if there are none, on the test windows.
    has_development_windows = not fitting_data.windows[0].is_test
    jobs = []
    for name, recipe in dataset.recipes.items():
        features = dataset.features.by_model[name]
        threaded = recipe.gains_from_threads(len(fitting_data.panel.truth))
        for indices in windows_by_fit(fitting_data, windows_per_fit):
            is_test = fitting_data.windows[indices[0]].is_test
            keep_for_importance = indices[0] < MAX_KEPT_FOLDS and not (is_test and has_development_windows)
            jobs.append(Job(name, recipe, features, indices, keep_for_importance, threaded=threaded))
        if not recipe.fitted and len(fitting_data.shuffled_split().held_out_rows) >= _MIN_SHUFFLED_HELD_OUT_ROWS:
            jobs.append(Job(name, recipe, features, (SHUFFLED_SPLIT,), threaded=threaded))
    return jobs


def _run_jobs(runner: Runner, fitting_data: FittingData, jobs: list[Job]) -> _Fits:
    """Run the jobs, and divide the result of each among the windows that it forecast."""
    fits = {}
    for job, fit in zip(jobs, runner.run(run_job, fitting_data, jobs), strict=True):
        if job.split_key == (SHUFFLED_SPLIT,):
            fits[job.name, SHUFFLED_SPLIT] = fit
            continue
        start = 0
        for index in job.split_key:
            in_window = slice(start, start + len(fitting_data.windows[index].rows))
            frame = None if fit.frame is None else fit.frame.iloc[in_window]
            fits[job.name, index] = replace(fit, held_out_output=fit.held_out_output[in_window], frame=frame)
            start = in_window.stop
    return fits


@dataclass(frozen=True, kw_only=True)
class ForecastRun:
    """A planned forecast, ready to be fitted."""

    study_config: ForecastKeys
    dataset: ForecastDataset
    method: ValidationMethod
    windows: list[PreparedWindow]
    """The development windows and then the test windows, oldest first."""
    fitting_data: FittingData
    jobs: list[Job]
    judged_series_names: list[str]
    """The names of the series or, with `totals.by`, of their sums."""
    has_ragged_backtest: bool
    """Whether no series has all of the backtest's cutoffs, as when some were discontinued."""
    seed: int

    def run(self, runner: Runner) -> FittedStudy:
        """Run the jobs, and return the predictions with all else that evaluation needs."""
        dataset = self.dataset
        fits = _run_jobs(runner, self.fitting_data, self.jobs)
        predictions = self._collect_predictions(dataset.recipes, fits)
        test = predictions.test

        n_development = self.method.folds
        history = self._series_history(test, fits)
        tables = [dataset.table, dataset.backtest] if dataset.backtest else [dataset.table]
        headers = [header for table in tables for header in table.names]
        last_window = len(self.windows) - 1
        n_without_last_season = sum(prepared.n_without_last_season for prepared in self.windows[n_development:])
        return FittedForecast(
            predictions=predictions,
            **dataset.fitted_study_fields(),
            method=self.method,
            inputs=list_inputs(self.study_config, self.dataset.recipes, *tables),
            test_rows_hash=hash_arrays(test["series"], test.time, test.truth),
            profile=Profile(
                sample_rows_with_features(dataset.rows, dataset.features.frame, self.seed),
                columns=profile_columns(dataset.features.monitored_frame, self.seed, self.study_config.series),
            ),
            output_sample=sample_outputs(
                predictions, dataset.printable_config or self.study_config, dataset.recipes, headers
            ),
            best_params={name: fits[name, last_window].best_params for name in dataset.recipes},
            fold_fits={name: self._fits_for_importance(name, fits) for name in dataset.recipes},
            predict_without=partial(self._predict_without, runner),
            own_columns=self._own_columns(test),
            history=history,
            printable_config=dataset.printable_config,
            forecast=summarise_history(history, self.study_config, len(self.judged_series_names)),
            series_names=self.judged_series_names,
            fallback_rows=dict.fromkeys(("seasonal", "seasonal_trend"), n_without_last_season),
        )

    def _own_columns(self, test: Rows) -> pd.DataFrame | None:
        """Return the table's columns for the extensions. Of a zero that was added, only the series is known."""
        if self.dataset.source_table is None:
            return None
        own_columns = read_own_columns(test, self.dataset.source_table, self.study_config)
        if "added" not in test.extra_columns:
            return own_columns
        series_keys = {header_key(column) for column in self.study_config.series}
        is_other_column = np.array([header_key(str(name)) not in series_keys for name in own_columns.columns])
        return own_columns.mask(np.outer(test["added"], is_other_column))

    def _predict_without(self, runner: Runner, name: str, columns: Sequence[str]) -> Predictions:
        """Fit one model again on every window without these columns, and return its predictions."""
        data = replace(self.fitting_data, known_features=hold_constant(self.fitting_data.known_features, columns))
        jobs = [
            replace(job, keep_estimator=False)
            for job in self.jobs
            if job.name == name and job.split_key != (SHUFFLED_SPLIT,)
        ]
        return self._collect_predictions([name], _run_jobs(runner, data, jobs))

    def _collect_predictions(self, names: Collection[str], fits: _Fits) -> Predictions:
        """Return the rows of the development and the test windows, with the forecasts of the named models."""
        n_development = self.method.folds
        rows_by_window = [self._scored_rows(index, names, fits) for index in range(len(self.windows))]
        test = concatenate_rows(rows_by_window[n_development:])
        development = concatenate_rows(rows_by_window[:n_development]) if n_development else test.take(slice(0))
        return Predictions(self._spec_with_volume(), development, test)

    def _scored_rows(self, window_index: int, names: Collection[str], fits: _Fits) -> Rows:
        """Return a window's rows with the fitted models' forecasts, summed into cases if the study has `totals`."""
        rows = self.windows[window_index].rows
        model_forecasts = {name: fits[name, window_index].held_out_output for name in names}
        return combine_cases(replace(rows, outputs=rows.outputs | model_forecasts), self.dataset.spec)

    def _series_history(self, test: Rows, fits: _Fits) -> SeriesHistory:
        history = self.dataset.history
        if self.study_config.totals:  # Sums have no MASE, and their errors cannot be compared with those of rows.
            series_without_mase = np.empty(0, dtype=int)
            shuffled_errors = {}
        else:
            has_scale = test["scale"] > 0
            series_without_mase = np.unique(test["series"][~has_scale])
            shuffled_errors = self._shuffled_errors(fits)
        return SeriesHistory(
            panel=history.panel,
            times=history.times,
            calendar=history.calendar,
            series_names=printed_series_names(history.series_labels, anonymous=self.study_config.anonymous),
            absent_share=history.absent_share,
            season=self.fitting_data.season,
            windows=self.fitting_data.windows,
            series_without_mase=series_without_mase,
            shuffled_errors=shuffled_errors,
        )

    def _shuffled_errors(self, fits: _Fits) -> dict[str, ShuffledErrors]:
        truth = self.fitting_data.panel.truth
        split = self.fitting_data.shuffled_split()
        errors = {}
        for (name, window_index), fit in fits.items():
            if window_index == SHUFFLED_SPLIT and fit.training_output is not None:
                errors[name] = ShuffledErrors(
                    held_out=np.abs(fit.held_out_output - truth[split.held_out_rows]),
                    training=np.abs(fit.training_output - truth[sample_training_rows(split.training_rows)]),
                )
        return errors

    def _spec_with_volume(self) -> StudySpec:
        """Return the spec with the number of cases in a year, if the dates tell it and the config gives no volume."""
        spec = self.dataset.spec
        periods_per_year = self.dataset.history.calendar.periods_per_year
        if spec.volume or spec.loss or periods_per_year is None:
            return spec
        rows_per_year = periods_per_year * self._count_active_series()
        return spec.replace(volume=Volume(count=rows_per_year / spec.rows_per_case, per="year", stated=False))

    def _count_active_series(self) -> int:
        """Return the number of series that will still be forecast next year: those of the last window, unless ended."""
        panel = self.dataset.history.panel
        last_window = self.windows[-1]
        tested_series = np.unique(panel.series[last_window.window.rows])
        if not self.has_ragged_backtest:
            return len(tested_series)
        # A series that has ended is tested, but saves nothing next year.
        last_periods = panel.last_periods[tested_series]
        latest_cutoff = last_periods.max() - last_window.rows["step"].max()
        return int(np.count_nonzero(last_periods > latest_cutoff))

    def _fits_for_importance(self, name: str, fits: _Fits) -> list[FoldFit]:
        """Return a model's kept estimators, each with a sample of the tuning rows that it forecast."""
        fold_fits = []
        n_earlier_cases = 0
        for index, prepared in enumerate(self.windows):
            fit = fits[name, index]
            if fit.pickled is not None and fit.frame is not None:
                cases = prepared.rows.extra_columns.get(CASE_COLUMN)
                sample_rows = sample_whole_cases(np.arange(len(prepared.rows)), cases, _IMPORTANCE_ROWS_PER_WINDOW)
                sample_cases = sample_rows if cases is None else cases[sample_rows]
                features = fit.frame.iloc[sample_rows]
                fold_fits.append(
                    FoldFit(self.dataset.recipes[name], fit.pickled, features, n_earlier_cases + sample_cases)
                )
            n_earlier_cases += prepared.n_cases
        return fold_fits
