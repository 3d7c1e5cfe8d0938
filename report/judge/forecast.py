"""A forecast's windows, series and timeline."""

from collections.abc import Mapping

import numpy as np

from report.cases.forecast.history import SeriesHistory
from report.config.study import Forecast
from report.judge.trial import Trial
from report.measure.arrays import CURVE_POINTS, Array
from report.predictions.moments import moment
from report.predictions.table import concatenate
from report.results.base import Figure
from report.results.numbers import ForecastDetails, SeriesRow, Timeline, Window
from report.results.option import Option
from report.results.study import Volume

_WORST_SERIES = 10


def yearly_volume(trial: Trial, history: SeriesHistory) -> Volume | None:
    """The rows in a year, where the dates tell."""
    rows, per_year = trial.test, history.calendar.per_year
    assert rows.window is not None
    assert rows.series is not None
    if per_year is None:
        return None
    series = len(np.unique(rows.series[rows.window == rows.window.max()]))
    return Volume(count=per_year * series, per="year", stated=False)


def details(trial: Trial, study: Forecast, history: SeriesHistory, options: Mapping[str, Option]) -> ForecastDetails:
    rows, own_dates = trial.test, study.validation.align == "series"
    assert rows.series is not None
    own, theirs = (np.bincount(rows.series, trial.ledger(name).row_costs()) for name in (trial.subject, trial.against))
    tested = np.flatnonzero(np.bincount(rows.series))
    worst = tested[np.argsort((theirs - own)[tested], kind="stable")[:_WORST_SERIES]]
    by_window = (
        [cost.number for figures in options[name].windows if isinstance(cost := figures["cost"], Figure)]
        for name in (trial.subject, trial.against)
    )
    several = history.panel.count > 1
    return ForecastDetails(
        frequency=history.calendar.frequency,
        every=history.calendar.every,
        season=history.season,
        horizon=study.horizon,
        align=study.validation.align,
        backtest=study.forecasts is not None,
        overlapping=bool((np.diff(trial.terms.window_starts) < 1).any()),
        trend=study.derive.trend,
        fourier=study.derive.fourier,
        lags=list(study.derive.lags),
        windows=[
            Window(
                role="test" if window.is_test else "development",
                start=None if own_dates else moment(history.times[window.rows].min()),
                end=None if own_dates else moment(history.times[window.rows].max()),
                rows=len(window.rows),
            )
            for window in history.windows
        ],
        windows_won=sum(ours < baseline for ours, baseline in zip(*by_window, strict=True)),
        series=history.panel.count,
        series_won=float(np.mean(own[tested] < theirs[tested])) if several else None,
        worst_series=[
            SeriesRow(series=history.names[k], cost=own[k], baseline_cost=theirs[k], saving=theirs[k] - own[k])
            for k in (worst if several else ())
        ],
        timeline=_timeline(trial, history, own_dates=own_dates),
        flaws=history.flaws(),
    )


def _timeline(trial: Trial, history: SeriesHistory, *, own_dates: bool) -> Timeline:
    panel, names = history.panel, (trial.subject, trial.against)
    position = panel.position - panel.position[panel.lasts][panel.series] if own_dates else panel.position
    last = max(int(position[window.rows].max()) for window in history.windows)
    # With their own dates, further back than the shortest series the sum would be of ever fewer series.
    first = max(int(position[panel.firsts].max() if own_dates else position.min()), last - CURVE_POINTS + 1)
    first = min(first, max(int(position[history.windows[0].rows].min()), last - CURVE_POINTS + 1))
    count = last - first + 1

    def summed(rows: Array, values: Array) -> Array:
        slots = position[rows] - first
        shown = (slots >= 0) & (slots < count)
        return np.where(
            np.bincount(slots[shown], minlength=count), np.bincount(slots[shown], values[shown], count), np.nan
        )

    truth, windows = summed(np.arange(len(position)), panel.truth), np.full(count, -1)
    forecasts = {name: np.full(count, np.nan) for name in names}
    evaluated, start = concatenate([part.of(*names) for part in (trial.predictions.development, trial.test)]), 0
    for k, window in enumerate(history.windows):
        own, start = evaluated.take(slice(start, start + len(window.rows))), start + len(window.rows)
        # The truth of the very rows that were forecast, so that a series without a forecast looks like no error.
        seen = summed(window.rows, own.truth)
        covered = ~np.isnan(seen)
        truth[covered], windows[covered] = seen[covered], k
        for name in names:
            forecasts[name][covered] = summed(window.rows, own.outputs[name])[covered]

    def listed(values: Array) -> list[float | None]:
        return [None if np.isnan(value) else float(f"{value:.7g}") for value in values]

    return Timeline(
        time=list(range(first, last + 1)) if own_dates else [moment(time) for time in _times(history, first, last)],
        truth=listed(truth),
        forecasts={name: listed(values) for name, values in forecasts.items()},
        window=[None if k < 0 else k for k in windows.tolist()],
    )


def _times(history: SeriesHistory, first: int, last: int) -> Array:
    """The time of each period; that of a missing one lies evenly between its neighbours'."""
    known, rows = np.unique(history.panel.position, return_index=True)
    times = history.times[rows]
    if times.dtype.kind != "M":
        return np.asarray(np.interp(np.arange(first, last + 1), known, times))
    seconds = np.interp(np.arange(first, last + 1), known, times.astype("datetime64[s]").view(np.int64))
    return np.asarray(seconds.round().astype(np.int64).view("datetime64[s]"))
