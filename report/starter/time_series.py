"""Recognising a table that holds one or more time series, and so suits a forecast.

Such a table has a time, and a key under which no series repeats a time. Its times are evenly spaced. That is enough if
they are plainly dates and the series are long. Numbered periods could also be row numbers, visits or doses, so they
need another sign: that each value of the target follows on from the one before. Headers only break ties.

The thresholds are judgements. Looser ones would find more series, and take more tables of separate cases for series.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from report.data import Table
from report.dataset.candidates import time_format
from report.dataset.headers import header_suggests_time, header_words, named_like_category, named_like_period
from report.dataset.series_keys import find_series_key, possible_key_codes
from report.errors import InputError
from report.predictions.cases import factorize_keys
from report.starter.series_patterns import find_season, lag_one_autocorrelation, may_omit_zeros
from report.starter.series_times import PossibleTime, possible_times
from report.stats.arrays import Array, Floats
from report.tasks.forecast.calendar import Calendar, infer_calendar
from report.tasks.forecast.panel import Panel, share_of_absent_periods

MIN_PERIODS_OF_PANEL = 4
"""The shortest series of a panel that leave two periods to learn from and two to test on."""
MIN_PERIODS_OF_SINGLE_SERIES = 10

# A shorter panel is plainly one only if it has few series for its length. Otherwise it may be repeated measurements.
_MIN_PERIODS_OF_LONG_PANEL = 10
_MIN_PERIODS_OF_SHORT_PANEL = 6
_MAX_SERIES_PER_PERIOD = 10
# Numbered periods are plainly a time only if there are this many, which is two years of months.
_MIN_NUMBERED_PERIODS = 24
# Series are sparse if this share of their periods is absent, unless nearly every row directly follows another.
_MAX_ABSENT_SHARE = 0.3
_MIN_CONSECUTIVE_SHARE = 0.9
# Sparse series with fewer rows than this are the few orders of each customer.
_MIN_ROWS_OF_SPARSE_SERIES = 12
# The values of a series follow on from each other if their autocorrelation at lag 1 is at least this.
_MIN_PERSISTENCE = 0.3
# Separate cases that are sorted by place or by kind reach that too.
_MIN_PERSISTENCE_ALONG_ROW_NUMBER = 0.7
# A number that ends on one of these may be the hour of a day, the day of a month or the week of a year.
_CYCLE_LENGTHS = (23, 24, 31, 52, 53)
_MIN_WORD_LENGTH = 3
_MIN_ROWS_PER_LEVEL = 3
_MIN_PERIODS_TO_TRUST_SEASON = 48


@dataclass(frozen=True)
class TimeSeriesLayout:
    """The layout of a table that has at most one row for each period of each series."""

    time_column: str
    """A header, or a `date(...)` expression."""
    time_headers: tuple[str, ...]
    """The columns that the time is read from."""
    time_note: str
    """A sentence on how numbers were read as dates, or nothing."""
    series_columns: list[str]
    """The columns that together tell the series apart. A single series has none."""
    season: int
    """The number of periods after which the pattern is likely to repeat."""
    has_calendar: bool
    """The periods are dated, so the season follows from their length. Otherwise it was looked for in the target."""
    n_periods: int
    """The median length of a series."""
    absent_share: float
    """The share of the periods inside the series that have no row."""
    may_omit_zeros: bool
    """The target comes close to zero but never reaches it, as in a list of sales."""
    is_certain: bool = True
    """The rows are plainly periods of series. If not, `init` asks, and studies the table as a regression by default."""


@dataclass(frozen=True)
class _Reading:
    """A table's rows as a panel, under one choice of its time."""

    time: PossibleTime
    key: dict[str, pd.Series]
    """The columns that tell the series apart."""
    calendar: Calendar
    panel: Panel
    absent_share: float
    other_columns: list[pd.Series]
    """The columns besides the time, the key and the target."""
    is_listed_by_series: bool
    """Most rows are of the same series as the row before them."""

    @cached_property
    def season(self) -> int:
        """The calendar's season or, where the periods are only numbered, one that the target shows."""
        return find_season(self.panel) if self.calendar.frequency == "number" else self.calendar.default_season

    @cached_property
    def n_periods(self) -> int:
        """The median length of a series."""
        return int(np.median(self.panel.last_periods - self.panel.first_periods)) + 1

    @cached_property
    def steps(self) -> Array:
        """The number of periods from each row to the next of its series."""
        return np.asarray(np.diff(self.panel.period)[np.diff(self.panel.series) == 0])

    @cached_property
    def persistence(self) -> float:
        """The autocorrelation at lag 1 within the series, corrected for the bias that short series give it."""
        return lag_one_autocorrelation(self.panel) + 1 / (self.n_periods - 1)

    @property
    def is_sparse(self) -> bool:
        return bool(self.absent_share >= _MAX_ABSENT_SHARE and np.mean(self.steps == 1) < _MIN_CONSECUTIVE_SHARE)

    @property
    def has_period_header(self) -> bool:
        return named_like_period(self.time.columns[0])


def detect_time_series(
    table: Table, columns: dict[str, pd.Series], target: str, *, forecast_requested: bool
) -> TimeSeriesLayout | None:
    """Return the likeliest layout of `columns` as series of the target, or None if the rows seem to be separate cases.

    With `forecast_requested`, any layout that can be forecast is accepted, however many gaps it has.
    """
    truth = table.numbers(target)
    key_codes = possible_key_codes(columns)
    readings = []
    for time in possible_times(table, columns):
        reading = _read_as_panel(time, truth, columns, key_codes, sparse=forecast_requested)
        if reading is None or not (forecast_requested or _may_be_series(reading)):
            continue
        if time.is_plain and _is_plainly_series(reading):
            return _describe(reading, is_certain=True)
        readings.append(reading)
    if not readings:
        return None
    best = max(readings, key=_likeliness)
    has_other_dates = not best.time.is_plain and any(column.dtype.kind == "M" for column in columns.values())
    return _describe(best, is_certain=_is_plainly_series(best) and not has_other_dates)


def _likeliness(reading: _Reading) -> tuple[bool, bool, int, float]:
    """Return a sort key. Of a firm's number and a period's, the time is the one along which the target persists.

    Beside a month the target persists in any case, so there the year is the number that gives the longer series.
    """
    n_assembled_periods = reading.n_periods if len(reading.time.columns) > 1 else 0
    return reading.time.is_plain, reading.has_period_header, n_assembled_periods, reading.persistence


def _read_as_panel(
    time: PossibleTime, truth: Floats, columns: Mapping[str, pd.Series], key_codes: Mapping[str, Array], *, sparse: bool
) -> _Reading | None:
    """Return the rows as a panel with this time, or None if they are none or are too short to forecast."""
    is_dated = ~np.isnan(time.times)
    is_usable = is_dated & ~np.isnan(truth)
    if np.count_nonzero(is_usable) < MIN_PERIODS_OF_SINGLE_SERIES:
        return None
    other_codes = {name: codes[is_usable] for name, codes in key_codes.items() if name not in time.columns}
    times = time.times[is_usable]
    key = find_series_key(times, other_codes)
    if key is None:
        return None
    series_columns, series = key

    order = np.lexsort((times, series))
    try:
        calendar = infer_calendar(times[order], series[order], sparse=sparse)
    except InputError:  # The times are not evenly spaced.
        return None
    panel = Panel(series[order], calendar.period_numbers(times[order]), truth[is_usable][order])
    if len(time.columns) > 1 and _is_yearly(panel, times[order]):
        return None  # The supposed month or quarter is some other number.

    # A period whose target is blank has a row, and so is not absent.
    label_of_row = factorize_keys(np.zeros(len(truth)), *(key_codes[name] for name in series_columns))
    series_of_label = np.full(label_of_row.max() + 1, -1)
    series_of_label[label_of_row[is_usable]] = series
    series_of_row = series_of_label[label_of_row]
    is_blank = is_dated & ~is_usable & (series_of_row >= 0)
    blanks = Panel(series_of_row[is_blank], calendar.period_numbers(time.times[is_blank]), truth=np.empty(0))

    reading = _Reading(
        time=time,
        key={name: columns[name] for name in series_columns},
        calendar=calendar,
        panel=panel,
        absent_share=share_of_absent_periods(panel, blanks),
        other_columns=[columns[name] for name in columns if name not in (*time.columns, *series_columns)],
        is_listed_by_series=bool(np.mean(np.diff(series) == 0) > 0.5),
    )
    return reading if reading.n_periods >= MIN_PERIODS_OF_PANEL else None


def _is_yearly(panel: Panel, times: Array) -> bool:
    """Return whether no series has two rows in one year. `times` are those of the panel's rows."""
    is_same_year = np.diff(times.astype("datetime64[Y]").view(np.int64)) == 0
    return not (is_same_year & (np.diff(panel.series) == 0)).any()


def _may_be_series(reading: _Reading) -> bool:
    """Return whether the rows could be periods of series, and not just cases that are dated or numbered."""
    panel = reading.panel
    if reading.is_sparse:
        is_dated = reading.time.is_plain or reading.has_period_header
        has_many_rows = np.median(np.bincount(panel.series)) >= _MIN_ROWS_OF_SPARSE_SERIES
        return bool(is_dated and (has_many_rows or _sells_products(reading)))
    if reading.time.is_plain or header_suggests_time(reading.time.columns[0]):
        return True
    is_balanced = len(panel.truth) == panel.n_series * (panel.period.max() + 1)
    are_repeated_measurements = is_balanced and panel.n_series >= 2 * reading.n_periods
    is_row_number = panel.n_series == 1 and bool(reading.other_columns)
    if is_row_number and _names_something_else(reading.time.columns[0]):
        return False
    min_persistence = _MIN_PERSISTENCE_ALONG_ROW_NUMBER if is_row_number else _MIN_PERSISTENCE
    return are_repeated_measurements or reading.persistence >= min_persistence or reading.season > 1


def _is_plainly_series(reading: _Reading) -> bool:
    """Return whether the values leave no real doubt that the rows are periods of series."""
    n_series = reading.panel.n_series
    n_periods = reading.n_periods
    has_few_series = n_periods >= _MIN_PERIODS_OF_SHORT_PANEL and n_series <= _MAX_SERIES_PER_PERIOD * n_periods
    if (n_periods < _MIN_PERIODS_OF_LONG_PANEL and not has_few_series) or _key_may_be_part_of_time(reading):
        return False
    if reading.is_sparse:
        return n_periods >= _MIN_NUMBERED_PERIODS and (_sells_products(reading) or not reading.other_columns)
    return reading.time.is_plain or _plainly_counts_time(reading)


def _plainly_counts_time(reading: _Reading) -> bool:
    """Return whether numbered periods or two-digit years are a time, and not ages, doses or the numbers of rows."""
    n_series = reading.panel.n_series
    is_persistent = reading.persistence >= _MIN_PERSISTENCE
    has_short_years = reading.calendar.frequency in ("year", "quarter", "month")
    is_long = reading.n_periods >= _MIN_NUMBERED_PERIODS or (has_short_years and n_series > 1)
    if reading.has_period_header:
        return is_long or has_short_years or (is_persistent and n_series <= reading.n_periods)
    if not is_long:
        return False
    if len(reading.time.columns) > 1:  # A month or a quarter stands beside the year.
        return True
    if _names_something_else(reading.time.columns[0]):
        return False
    if n_series > 1:
        # In a table that is listed by person, the people's numbers would pass for periods, and their visits for series.
        return reading.season > 1 or (is_persistent and reading.is_listed_by_series)
    # The rows of any sorted table follow on from each other, and those of an experiment repeat with its factors.
    if reading.other_columns:
        # A short table can show a season by chance.
        is_seasonal = reading.season > 1 and reading.n_periods >= _MIN_PERIODS_TO_TRUST_SEASON
        return is_seasonal and not any(map(_may_be_factor, reading.other_columns))
    return is_persistent or reading.season > 1


def _may_be_factor(column: pd.Series) -> bool:
    """Return whether a column has a few levels that repeat, and is more than a flag such as a holiday."""
    return 2 < column.nunique() <= len(column) / _MIN_ROWS_PER_LEVEL


def _names_something_else(header: str) -> bool:
    """Return whether a header, such as `age`, has a word and none for a time. `t` and `c2` have no word."""
    has_word = any(word.isalpha() and len(word) >= _MIN_WORD_LENGTH for word in header_words(header))
    return has_word and not header_suggests_time(header)


def _key_may_be_part_of_time(reading: _Reading) -> bool:
    """Return whether the supposed series may be stretches of one, as the years are in a table of weeks."""
    key_numbers = [column for column in reading.key.values() if column.dtype.kind == "f"]
    if any(named_like_period(str(column.name)) for column in key_numbers):
        return True
    is_cycle = reading.calendar.frequency == "number" and np.nanmax(reading.time.times) in _CYCLE_LENGTHS
    if reading.has_period_header:
        key_numbers = [column for column in key_numbers if time_format(column) == "years"]
    return is_cycle and bool(key_numbers)


def _sells_products(reading: _Reading) -> bool:
    """Return whether the key is named like a product or a place. A few rows for each of those are slow sales."""
    return any(map(named_like_category, reading.key))


def _describe(reading: _Reading, *, is_certain: bool) -> TimeSeriesLayout:
    return TimeSeriesLayout(
        time_column=reading.time.text,
        time_headers=reading.time.columns,
        time_note=reading.time.note,
        series_columns=list(reading.key),
        season=reading.season,
        has_calendar=reading.calendar.frequency != "number",
        n_periods=reading.n_periods,
        absent_share=reading.absent_share,
        may_omit_zeros=may_omit_zeros(reading.panel),
        is_certain=is_certain,
    )
