"""Planning a forecast: everything short of fitting its models."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from report.data.pieces import JobRunner
from report.dataset.segments import bin_segment
from report.errors import InputError, prefix_errors
from report.models.runner import count_fits
from report.planning.records import Plan
from report.predictions import OptionSpec, span_of_times
from report.results import ValidationMethod
from report.stats.arrays import Array
from report.tasks.base import Task
from report.tasks.forecast.backtest import JoinedBacktest, join_backtest
from report.tasks.forecast.baselines import is_often_zero
from report.tasks.forecast.config import ForecastKeys
from report.tasks.forecast.dataset import ForecastDataset, read_dataset
from report.tasks.forecast.fitting import FittingData, derived_feature_names
from report.tasks.forecast.preparation import PreparedWindow, add_grouping_columns, prepare_windows
from report.tasks.forecast.reading import PanelTable
from report.tasks.forecast.run import ForecastRun, plan_jobs, windows_by_fit
from report.tasks.forecast.totals import find_judged_series, restate_per_case
from report.tasks.forecast.windows import first_test_window, windows_per_fit


def plan_forecast(task: Task, study_config: ForecastKeys, folder: Path, seed: int, _spread: JobRunner) -> Plan:
    """Read the data, prepare the windows and list the fits, which the plan's `run` then carries out.

    An error's message starts with its config key, relative to the study. `_spread` serves to sample long tables, which
    a forecast never does.
    """
    dataset = read_dataset(task, study_config, folder, seed)
    history = dataset.history
    season = _choose_season(study_config, history)
    baseline_names = _choose_baselines(task, study_config, history)
    joined = None
    if dataset.backtest is not None:
        with prefix_errors("forecasts"):
            joined = join_backtest(dataset.backtest, study_config, history)
        study_config = _with_backtest_settings(study_config, joined)

    windows, counts = prepare_windows(dataset, study_config, season, baseline_names, joined)
    test_rows = np.concatenate([prepared.window.rows for prepared in windows if prepared.window.is_test])
    segment_codes = {}
    segment_bins = {}
    for name, values in dataset.segments.items():
        segment_codes[name], segment_bins[name] = bin_segment(values, test_rows)
    judged = find_judged_series(study_config, history)
    windows = add_grouping_columns(windows, history.panel, study_config, segment_codes, judged)

    n_test_cases = sum(prepared.n_cases for prepared in windows if prepared.window.is_test)
    spec = dataset.spec
    if n_test_cases != len(test_rows):
        spec = restate_per_case(spec, rows_per_case=len(test_rows) / n_test_cases)
    spec = spec.replace(
        segments=segment_bins,
        options=spec.options | dict.fromkeys(baseline_names, OptionSpec(role="baseline", output="number")),
        series_columns=list(judged.levels),
        window_starts=_window_starts_in_horizons(windows, history, study_config.horizon),
    )

    fitting_data = _collect_fitting_data(dataset, study_config, season, windows)
    is_development = history.panel.is_before(first_test_window(fitting_data.windows).starts)
    counts = counts.replace(
        development=int(is_development.sum()),
        test=n_test_cases,
        combined=len(test_rows) if study_config.totals else None,
    )
    dataset = replace(dataset, spec=spec, counts=counts)
    method = _describe_method(dataset, study_config, windows, is_development, test_rows)
    jobs = plan_jobs(dataset, fitting_data, method.windows_per_fit)
    forecast_run = ForecastRun(
        study_config=study_config,
        dataset=dataset,
        method=method,
        windows=windows,
        fitting_data=fitting_data,
        jobs=jobs,
        judged_series_names=judged.names,
        has_ragged_backtest=joined is not None and joined.is_ragged,
        seed=seed,
    )
    # Each model is fitted once for each run of windows, and once on the shuffled split.
    n_fits = count_fits(dataset.recipes.values(), len(windows_by_fit(fitting_data, method.windows_per_fit)) + 1)
    all_baselines = [*study_config.baselines, *baseline_names]
    return Plan(dataset, method, n_fits, forecast_run.run, all_baselines, _describe_calendar(history, season))


def _choose_season(study_config: ForecastKeys, history: PanelTable) -> int:
    """Return the length of a season. Raise an InputError if it is too short for the Fourier terms."""
    season = study_config.season or history.calendar.default_season
    if study_config.derive.fourier > season // 2:
        raise InputError(
            f"derive.fourier: a season of {season} periods allows at most {season // 2} terms. "
            "Lower fourier, or set a longer season."
        )
    return season


def _choose_baselines(task: Task, study_config: ForecastKeys, history: PanelTable) -> list[str]:
    """Return the built-in baselines. `zero` is among them only if it is a fallback, or many values are 0."""
    is_zero_a_fallback = any(option.fallback == "zero" for option in study_config.options.values())
    if is_zero_a_fallback or is_often_zero(history.panel):
        return list(task.baselines)
    return [name for name in task.baselines if name != "zero"]


def _with_backtest_settings(study_config: ForecastKeys, joined: JoinedBacktest) -> ForecastKeys:
    """Return the config with the lead time and the alignment that the backtest turned out to have."""
    align = "series" if joined.is_ragged else study_config.validation.align
    validation = study_config.validation.model_copy(update={"gap": joined.gap, "align": align})
    return study_config.model_copy(update={"validation": validation})


def _window_starts_in_horizons(windows: list[PreparedWindow], history: PanelTable, horizon: int) -> list[float]:
    """Return when each window starts relative to the last one, in horizons. Windows less than 1 apart overlap.

    Series may have their own cutoffs, so this is the median over the window's rows.
    """
    last_starts = windows[-1].window.starts
    starts = []
    for prepared in windows:
        offset_by_series = prepared.window.starts - last_starts
        series = history.panel.series[prepared.window.rows]
        starts.append(float(np.median(offset_by_series[series]) / horizon))
    return starts


def _collect_fitting_data(
    dataset: ForecastDataset, study_config: ForecastKeys, season: int, windows: list[PreparedWindow]
) -> FittingData:
    derive = study_config.derive
    return FittingData(
        panel=dataset.history.panel,
        known_features=dataset.features.frame,
        trend=derive.trend,
        fourier=derive.fourier,
        lags=tuple(dict.fromkeys(derive.lags)),
        season=season,
        windows=tuple(prepared.window for prepared in windows),
        saved_model_features={name: model_input.frame for name, model_input in dataset.saved_inputs.items()},
    )


def _describe_method(
    dataset: ForecastDataset,
    study_config: ForecastKeys,
    windows: list[PreparedWindow],
    is_development: Array,
    test_rows: Array,
) -> ValidationMethod:
    """Return the record of how the study was split. `is_development` and `test_rows` select rows of the panel."""
    feature_names = [*dataset.features.frame.columns, *derived_feature_names(study_config.derive)]
    n_test_windows = sum(prepared.window.is_test for prepared in windows)
    fits_models = any(not recipe.fitted for recipe in dataset.recipes.values())
    return ValidationMethod(
        split="windows",
        where=dataset.printable_config.where,
        folds=len(windows) - n_test_windows,
        windows_per_fit=windows_per_fit(n_test_windows, study_config) if fits_models else 1,
        time=study_config.time,
        features=feature_names if dataset.recipes else [],
        infinite=dataset.features.infinite_counts,
        interval="windows",
        development_span=span_of_times(dataset.history.times[is_development]),
        test_span=span_of_times(dataset.history.times[test_rows]),
    )


def _describe_calendar(history: PanelTable, season: int) -> str:
    """Return the line in which `check` says how the periods are counted, such as "steps of 1 day, 7 to a season"."""
    calendar = history.calendar
    step = str(calendar.every)
    if calendar.frequency != "number":
        plural_ending = "s" if calendar.every > 1 else ""
        step += " " + calendar.frequency.replace("_", " ") + plural_ending
    if history.axis.is_utc:
        step += " of elapsed time"
    elif calendar.frequency in ("hour", "minute"):
        step += " of local time"

    clauses = [f"steps of {step}, {season} to a season"]
    if history.axis.notation:
        clauses.append(f"the times are read as {history.axis.notation.description}")
    if calendar.periods_per_week:
        days_in_season = season * calendar.open_days / calendar.periods_per_week
        clauses.append(f"closed times do not count as periods, so a season spans {days_in_season:.3g} open days")
    if history.absent_share > 0:
        clauses.append(f"{history.absent_share:.1%} of the periods have no row")
    return "; ".join(clauses)
