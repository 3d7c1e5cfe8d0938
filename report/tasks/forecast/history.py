"""What a fitted forecast keeps of its history for the checks and the report, beyond its predictions."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from report.planning.records import FittedStudy
from report.predictions import to_moment
from report.results import ForecastSetup, HistoryDefect, Timeline
from report.results.base import TimePoint
from report.stats.arrays import MAX_CURVE_POINTS, Array, Floats, to_stored_list
from report.tasks.forecast.calendar import Calendar
from report.tasks.forecast.config import ForecastKeys
from report.tasks.forecast.panel import Panel
from report.tasks.forecast.windows import PanelWindow, first_test_window

FlawCode = Literal["missing_periods", "short_series", "no_mase"]

# A judgement: enough to find the flaw in the table, and few enough for one sentence.
_MAX_EXAMPLES = 5


@dataclass(frozen=True)
class ShuffledErrors:
    """A model's absolute errors when the rows before the test windows are split at random, with their true lags."""

    held_out: Floats
    training: Floats


@dataclass(frozen=True, kw_only=True)
class SeriesHistory:
    """The series, their windows, and what was learnt about them while fitting."""

    panel: Panel
    times: Array
    """The time of each row of the panel."""
    calendar: Calendar
    series_names: list[str]
    """The name to print for each series. The list is empty if the config names no `series` column."""
    absent_share: float
    """The share of the periods inside the series that had no row."""
    season: int
    windows: tuple[PanelWindow, ...]
    series_without_mase: Array
    """The tested series that have no scale, because their past is flat or no longer than a season."""
    shuffled_errors: dict[str, ShuffledErrors]
    """The errors on the shuffled split, for each model that was fitted on it."""

    def find_flaws(self) -> dict[FlawCode, HistoryDefect]:
        """Return the weaknesses of the history that the report mentions, each with a count and some examples."""
        flaws: dict[FlawCode, HistoryDefect] = {
            "missing_periods": self._missing_periods(),
            "short_series": self._flaw_of_series(self._short_series()),
            "no_mase": self._flaw_of_series(self.series_without_mase),
        }
        return {code: flaw for code, flaw in flaws.items() if flaw.count}

    def _missing_periods(self) -> HistoryDefect:
        """Count the periods without a row inside the series. The example times are the last ones before a gap."""
        panel = self.panel
        n_missing_after_row = np.where(np.diff(panel.series) == 0, np.diff(panel.period) - 1, 0)
        rows_before_gap = np.flatnonzero(n_missing_after_row)
        return HistoryDefect(
            count=int(n_missing_after_row.sum()),
            series=self._example_names(np.unique(panel.series[rows_before_gap])),
            times=[to_moment(time) for time in np.unique(self.times[rows_before_gap])[:_MAX_EXAMPLES]],
        )

    def _short_series(self) -> Array:
        """Return the series that have less than a season of rows before the test."""
        panel = self.panel
        is_before_test = panel.is_before(first_test_window(self.windows).starts)
        n_rows_before_test = np.bincount(panel.series[is_before_test], minlength=panel.n_series)
        return np.flatnonzero(n_rows_before_test < self.season)

    def _flaw_of_series(self, series: Array) -> HistoryDefect:
        return HistoryDefect(count=len(series), series=self._example_names(series))

    def _example_names(self, series: Array) -> list[str]:
        if not self.series_names:
            return []
        return [self.series_names[code] for code in series[:_MAX_EXAMPLES]]


@dataclass(frozen=True, kw_only=True)
class FittedForecast(FittedStudy):
    """A fitted forecast study, with the history that its checks read."""

    history: SeriesHistory


def timeline_positions(panel: Panel, study_config: ForecastKeys) -> Array:
    """Return each row's position on the timeline chart.

    That is its period or, with `align = "series"`, its distance from its series' end: 0 for the last row, then −1.
    """
    if study_config.validation.align == "time":
        return panel.period
    return np.asarray(panel.period - panel.last_periods[panel.series])


def summarise_history(history: SeriesHistory, study_config: ForecastKeys, n_judged_series: int) -> ForecastSetup:
    """Return the facts about a forecast that the report needs and that its predictions do not hold."""
    totals = study_config.totals
    return ForecastSetup(
        frequency=history.calendar.frequency,
        every=history.calendar.every,
        season=history.season,
        horizon=study_config.horizon,
        align=study_config.validation.align,
        backtest=study_config.forecasts is not None,
        trend=study_config.derive.trend,
        fourier=study_config.derive.fourier,
        lags=list(study_config.derive.lags),
        summed_periods=totals.periods if totals else 1,
        summed_by=list(totals.by) if totals and totals.by is not None else None,
        series=max(n_judged_series, 1),  # Without a `series` column, the one series has no name and is not counted.
        series_by=[] if study_config.anonymous else list(study_config.series),
        timeline=_timeline_of_truth(history, study_config),
        gap=study_config.validation.gap,
        missing=study_config.missing,
        per_week=history.calendar.periods_per_week,
        open_days=history.calendar.open_days,
        flaws=history.find_flaws(),
    )


def _timeline_of_truth(history: SeriesHistory, study_config: ForecastKeys) -> Timeline:
    """Return the sum of all series in each period, up to the last that is forecast. Evaluation adds the forecasts."""
    panel = history.panel
    positions = timeline_positions(panel, study_config)
    is_aligned_by_series = study_config.validation.align == "series"
    # Where each series has its own dates, the sum would be of ever fewer series further back than the shortest one.
    history_start = int(positions[panel.first_rows].max() if is_aligned_by_series else positions.min())
    first_window_start = int(positions[history.windows[0].rows].min())
    last = max(int(positions[window.rows].max()) for window in history.windows)
    first = max(min(history_start, first_window_start), last - MAX_CURVE_POINTS + 1)

    n_points = last - first + 1
    is_shown = (positions >= first) & (positions <= last)
    points = positions[is_shown] - first
    has_rows = np.bincount(points, minlength=n_points) > 0
    totals = np.where(has_rows, np.bincount(points, panel.truth[is_shown], minlength=n_points), np.nan)

    labels: list[TimePoint]
    if is_aligned_by_series:
        labels = list(range(first, last + 1))
    else:
        times = history.calendar.timestamps(np.arange(first, last + 1), panel.period, history.times)
        labels = [to_moment(time) for time in times]
    return Timeline(time=labels, truth=to_stored_list(totals), forecasts={}, window=[])
