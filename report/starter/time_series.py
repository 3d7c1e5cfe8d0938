"""Recognising a table that holds one or more time series, and so suits a forecast."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from report.data import Table
from report.dataset.headers import header_words, named_like_identifier
from report.errors import InputError
from report.stats.arrays import Array
from report.tasks.forecast.calendar import infer_calendar
from report.tasks.forecast.panel import Panel, share_of_absent_periods

# The usual length of a season where periods are numbered, by a word in the name of their column.
_SEASON_BY_PERIOD_WORD = {
    "day": 7,
    "week": 52,
    "month": 12,
    "quarter": 4,
    "year": 1,
    "period": 1,
    "setmana": 52,
    "semana": 52,
    "mes": 12,
    "trimestre": 4,
}
_SERIES_WORDS = {"series", "store", "shop", "item", "sku", "product", "site", "dept"}

# The thresholds are judgements. Looser ones would find more series, and take more tables of separate cases for series.
# This is two years of monthly data.
_MIN_PERIODS = 24
# A table with this share of its periods absent, or more, needs another sign of being a series.
_MAX_ABSENT_SHARE = 0.3
# One such sign is that this share of the rows follow the row before without a gap.
_MIN_CONSECUTIVE_SHARE = 0.9


@dataclass(frozen=True)
class TimeSeriesLayout:
    """The layout of a table that has at most one row for each period of each series."""

    time_column: str
    series_columns: list[str]
    """The columns that together tell the series apart. A single series has none."""
    season: int
    """The number of periods after which the pattern is likely to repeat."""
    n_periods: int
    """The median length of a series."""
    absent_share: float
    """The share of the periods inside the series that have no row."""
    is_always_positive: bool
    """Every value of the target is above zero, as in a list of sales."""
    is_certain: bool = True
    """The rows are plainly periods of series. If not, `init` asks, and studies the table as a regression by default."""


def detect_time_series(
    table: Table, columns: dict[str, pd.Series], target: str, *, forecast_requested: bool
) -> TimeSeriesLayout | None:
    """Return the layout given by the first of `columns` that can serve as the time, or None if none can.

    With `forecast_requested`, series with many gaps are accepted too.
    """
    key_columns = [name for name in columns if _may_identify_series(table, name)]
    frame = pd.DataFrame(columns, copy=False)
    for time_column in _time_candidates(table, list(columns)):
        dated_rows = frame[frame[time_column].notna()]
        series_columns = _minimal_series_key(dated_rows, time_column, key_columns)
        if series_columns is None:
            continue
        times, series_codes = _sort_by_series_and_time(dated_rows, time_column, series_columns)
        with suppress(InputError):  # The times are not evenly spaced.
            calendar = infer_calendar(times, series_codes, sparse=forecast_requested)
            panel = Panel(series_codes, calendar.period_numbers(times), truth=np.zeros(len(series_codes)))
            n_periods = int(np.median(panel.period[panel.last_rows] - panel.period[panel.first_rows])) + 1
            absent_share = share_of_absent_periods(panel, None)
            if n_periods < _MIN_PERIODS:
                continue
            if forecast_requested or _looks_like_series(panel, series_codes, series_columns, absent_share):
                periods_are_numbered = times.dtype.kind == "f"
                return TimeSeriesLayout(
                    time_column=time_column,
                    series_columns=series_columns,
                    season=_season_from_name(time_column) if periods_are_numbered else calendar.default_season,
                    n_periods=n_periods,
                    absent_share=absent_share,
                    is_always_positive=bool(table.column(target).min() > 0),
                )
    return None


def _time_candidates(table: Table, names: list[str]) -> list[str]:
    """Return the columns of dates, and then the columns of numbers that are named after a period, as `week` is."""
    date_columns = [name for name in names if table.kind(name) == "date"]
    number_columns = [name for name in names if table.kind(name) == "number"]
    period_columns = [
        name for name in number_columns if any(word in _SEASON_BY_PERIOD_WORD for word in header_words(name))
    ]
    return date_columns + period_columns


def _may_identify_series(table: Table, name: str) -> bool:
    return table.kind(name) == "text" or named_like_identifier(name) or name.lower() in _SERIES_WORDS


def _minimal_series_key(dated_rows: pd.DataFrame, time_column: str, key_columns: list[str]) -> list[str] | None:
    """Return the key columns that are needed, beside the time, to make each row unique, or None if they cannot.

    Columns are dropped greedily, starting with the one that has the most distinct values.
    """
    candidates = [name for name in key_columns if name != time_column]
    if dated_rows.duplicated([time_column, *candidates]).any():
        return None
    needed = candidates
    for candidate in sorted(candidates, key=lambda name: -dated_rows[name].nunique()):
        without_candidate = [name for name in needed if name != candidate]
        if not dated_rows.duplicated([time_column, *without_candidate]).any():
            needed = without_candidate
    return needed


def _sort_by_series_and_time(
    dated_rows: pd.DataFrame, time_column: str, series_columns: list[str]
) -> tuple[Array, Array]:
    """Return the rows' times and the codes of their series, ordered by series and then by time."""
    if series_columns:
        series_codes = dated_rows.groupby(series_columns, dropna=False).ngroup().to_numpy()
    else:
        series_codes = np.zeros(len(dated_rows), dtype=int)
    times = dated_rows[time_column].to_numpy()
    order = np.lexsort((times, series_codes))
    return times[order], series_codes[order]


def _looks_like_series(panel: Panel, series_codes: Array, series_columns: list[str], absent_share: float) -> bool:
    """Return whether the rows are periods of series, and not separate cases that happen to be dated."""
    # A few rows for each customer are separate cases, but a few for each product are slow sales.
    if any(_SERIES_WORDS.intersection(header_words(name)) for name in series_columns):
        return True
    if absent_share < _MAX_ABSENT_SHARE:
        return True
    continues_series = np.diff(series_codes) == 0
    steps = np.diff(panel.period)[continues_series]
    return bool(np.mean(steps == 1) >= _MIN_CONSECUTIVE_SHARE)


def _season_from_name(time_column: str) -> int:
    return max((_SEASON_BY_PERIOD_WORD.get(word, 1) for word in header_words(time_column)), default=1)
