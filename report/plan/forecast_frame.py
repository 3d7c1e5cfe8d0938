"""What a forecast's results say of its history and its calendar."""

import numpy as np

from report.cases.forecast.history import SeriesHistory
from report.cases.forecast.panel import Panel
from report.config.forecast import Forecast
from report.measure.arrays import CURVE_POINTS, Array, listed
from report.predictions.moments import moment
from report.predictions.table import Rows
from report.results.numbers import ForecastFrame, Timeline
from report.results.study import Volume


def places(study: Forecast, panel: Panel) -> Array:
    """Of the panel's rows on the timeline. Series with their own dates count back from their end."""
    if study.validation.align == "time":
        return panel.position
    return np.asarray(panel.position - panel.position[panel.lasts][panel.series])


def yearly_volume(test: Rows, history: SeriesHistory, *, ended_early: bool) -> Volume | None:
    """The rows in a year, where the dates tell."""
    assert test.window is not None
    if history.calendar.per_year is None:
        return None
    last = test.take(test.window == test.window.max())
    assert last.series is not None
    assert last.step is not None
    tested, ends = np.unique(last.series), history.panel.position[history.panel.lasts]
    # A series that has ended is tested, but saves nothing next year.
    series = int(np.count_nonzero(ends[tested] > ends[tested].max() - last.step.max())) if ended_early else len(tested)
    return Volume(count=history.calendar.per_year * series, per="year", stated=False)


def frame_of(study: Forecast, history: SeriesHistory) -> ForecastFrame:
    return ForecastFrame(
        frequency=history.calendar.frequency,
        every=history.calendar.every,
        season=history.season,
        horizon=study.horizon,
        align=study.validation.align,
        backtest=study.forecasts is not None,
        trend=study.derive.trend,
        fourier=study.derive.fourier,
        lags=list(study.derive.lags),
        series=history.panel.count,
        timeline=_timeline(study, history),
        gap=study.validation.gap,
        missing=study.missing,
        per_week=history.calendar.per_week,
        open_days=history.calendar.open_days,
        flaws=history.flaws(),
    )


def _timeline(study: Forecast, history: SeriesHistory) -> Timeline:
    """As yet without the forecasts."""
    panel, place, own_dates = history.panel, places(study, history.panel), study.validation.align == "series"
    last = max(int(place[window.rows].max()) for window in history.windows)
    # With their own dates, further back than the shortest series the sum would be of ever fewer series.
    first = min(int(place[panel.firsts].max() if own_dates else place.min()), int(place[history.windows[0].rows].min()))
    first = max(first, last - CURVE_POINTS + 1)
    shown, count = (place >= first) & (place <= last), last - first + 1
    slots = place[shown] - first
    truth = np.where(np.bincount(slots, minlength=count), np.bincount(slots, panel.truth[shown], count), np.nan)
    return Timeline(
        time=list(range(first, last + 1)) if own_dates else [moment(time) for time in _times(history, first, last)],
        truth=listed(truth),
        forecasts={},
        window=[],
    )


def _times(history: SeriesHistory, first: int, last: int) -> Array:
    known, rows = np.unique(history.panel.position, return_index=True)
    return history.calendar.times(np.arange(first, last + 1), known, history.times[rows])
