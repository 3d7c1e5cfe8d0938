"""Reading as dates the numbers of a forecast's time column, such as 1949, 1949.083, 202403 or a Unix timestamp.

A *notation* is a way to write a date as a number. It is inferred once, from all the values of the history's column, and
then also reads the times and cutoffs of a backtest. The column itself stays a number for expressions and features.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import pandas as pd

from report.data import Table
from report.data.inference import SERIAL_DATE_RANGE
from report.data.timestamps import TIMESTAMP_UNITS, TimestampUnit, detect_timestamp_unit, expected_timestamp_unit
from report.data.zones import DATETIME_DTYPE, NAT, ZonedTimes
from report.dataset.candidates import time_format
from report.errors import InputError
from report.runtime import now
from report.stats.arrays import Array, Floats

_SECONDS_PER_DAY = 86_400
_SPREADSHEET_EPOCH = np.datetime64("1899-12-30", "us")
# A fractional year may be rounded down, as 1949.08 is for February, so this part of a month is added to it.
_ROUNDING_ALLOWANCE = 0.25
# A year and its month or quarter are written in one number only from this year on. It is a judgement.
_FIRST_PACKED_YEAR = 1800
# So many numbers do not all fall on the first or the last day of a month by chance.
_MIN_MONTH_ENDS = 4


class TimeNotation(ABC):
    """A way to write dates as numbers."""

    description: str
    """What the numbers are, in the plural."""

    @abstractmethod
    def to_dates(self, numbers: Floats) -> Array:
        """Return the dates that some numbers stand for. None may be missing."""

    def to_times(self, numbers: Floats, zone: str | None) -> ZonedTimes:
        """Return the times that some numbers stand for, in the source's time zone. NaN becomes NaT."""
        is_missing = np.isnan(numbers)
        return ZonedTimes(np.where(is_missing, NAT, self.to_dates(np.where(is_missing, 0, numbers))), zone=zone)


@dataclass(frozen=True)
class Years(TimeNotation):
    """A year, with any fraction standing for the month: 1949.25 is April 1949."""

    description: str

    def to_dates(self, numbers: Floats) -> Array:
        return _month_starts(np.floor(12 * numbers + _ROUNDING_ALLOWANCE))


@dataclass(frozen=True)
class YearAndPart(TimeNotation):
    """A year that is followed by the number of its month or quarter, as in 202403, 20241 or 2024.03."""

    description: str
    n_decimals: int
    """The number of digits after the decimal point."""
    n_part_digits: int
    months_per_part: int

    def to_dates(self, numbers: Floats) -> Array:
        years, parts = np.divmod(np.rint(numbers * 10**self.n_decimals), 10**self.n_part_digits)
        return _month_starts(12 * years + self.months_per_part * (parts - 1))


@dataclass(frozen=True)
class PackedDays(TimeNotation):
    """A date without its dashes, such as 20240331."""

    description: str = "dates without their dashes"

    def to_dates(self, numbers: Floats) -> Array:
        year_months, days = np.divmod(numbers.astype(np.int64), 100)
        years, months = np.divmod(year_months, 100)
        return np.asarray(_month_starts(12 * years + months - 1) + (days - 1).astype("timedelta64[D]"))


@dataclass(frozen=True)
class SerialDates(TimeNotation):
    """A spreadsheet's count of days, with any fraction standing for the time of day."""

    description: str = "a spreadsheet's serial dates"

    def to_dates(self, numbers: Floats) -> Array:
        return np.asarray(_SPREADSHEET_EPOCH + np.rint(numbers * _SECONDS_PER_DAY).astype("timedelta64[s]"))

    def to_years(self, numbers: Floats) -> Floats:
        """Return the numbers as years with a fraction."""
        return 1900 + numbers / 365.25


@dataclass(frozen=True)
class Timestamps(TimeNotation):
    """Unix timestamps. They are rounded to the second, so that a clock's jitter does not make the periods uneven."""

    description: str
    unit: TimestampUnit

    def to_dates(self, numbers: Floats) -> Array:
        return self.to_times(numbers, None).local

    def to_times(self, numbers: Floats, zone: str | None) -> ZonedTimes:
        return self.unit.to_times(np.rint(numbers / self.unit.per_second) * self.unit.per_second, zone)

    def to_years(self, numbers: Floats) -> Floats:
        """Return the numbers as years with a fraction."""
        return self.unit.to_years(numbers)


WHOLE_YEARS = Years("years")
SERIAL_DATES = SerialDates()
_FRACTIONAL_YEARS = Years("years with a fraction")
_TIMESTAMPS = {unit: Timestamps(unit.description, unit) for unit in TIMESTAMP_UNITS}


def infer_notation(times: Array) -> TimeNotation | None:
    """Return how a column's numbers write dates, or None if they are dates already or only number the periods.

    >>> infer_notation(np.array([1949.0, 1949.083, 1949.167])).description
    'years with a fraction'
    >>> infer_notation(np.array([1.0, 2.0, 3.0])) is None
    True
    """
    if times.dtype.kind != "f":
        return None
    numbers = np.unique(times[np.isfinite(times)])
    if len(numbers) < 2:
        return None
    return _year_and_part(numbers) or _years(numbers) or _packed_days(numbers) or _elapsed(numbers)


def read_times(table: Table, column: str, notation: TimeNotation | None) -> ZonedTimes:
    """Return a column's times, with its numbers read as dates if there is a `notation`."""
    times = table.zoned_times(column)
    if notation is None or times.local.dtype.kind == "M":
        return times
    return notation.to_times(times.local, table.describe_reading().timezone)


def expected_notation(times: Array, history_notation: TimeNotation | None) -> TimeNotation | None:
    """Return the notation of a backtest's column where the history has dates: its own timestamps, or the history's."""
    unit = expected_timestamp_unit(times) if times.dtype.kind == "f" else None
    return _TIMESTAMPS[unit] if unit else history_notation


def _year_and_part(numbers: Floats) -> YearAndPart | None:
    """Return the notation of sorted numbers that go from one year's last month or quarter to the next year's first."""
    for n_decimals, n_part_digits in ((0, 1), (0, 2), (1, 1), (2, 2)):
        digits = numbers * 10**n_decimals
        years, parts = np.divmod(np.rint(digits), 10**n_part_digits)
        is_exact = np.abs(digits - np.rint(digits)).max() < 0.1
        has_years = _FIRST_PACKED_YEAR <= years[0] < years[-1] <= now().year + 1
        if not (is_exact and has_years and parts.min() == 1):
            continue
        if parts.max() == 4:
            return YearAndPart("years with their quarter", n_decimals, n_part_digits, months_per_part=3)
        if parts.max() == 12:
            return YearAndPart("years with their month", n_decimals, n_part_digits, months_per_part=1)
    return None


def _years(numbers: Floats) -> Years | None:
    if _format_of(numbers) != "years":
        return None
    if not (numbers % 1).any():
        return WHOLE_YEARS
    # Shorter periods would fall in the same month.
    return _FRACTIONAL_YEARS if np.diff(_FRACTIONAL_YEARS.to_dates(numbers)).all() else None


def _packed_days(numbers: Floats) -> PackedDays | None:
    if numbers[0] < 1900_01_01 or _format_of(numbers) != "dates":
        return None
    notation = PackedDays()
    months = notation.to_dates(numbers).astype("datetime64[M]").view(np.int64) % 12 + 1
    is_outside_month = months != numbers // 100 % 100
    if is_outside_month.any():
        raise InputError(f"{numbers[is_outside_month][0]:.0f} is not a date, though the other values are. Correct it.")
    return notation


def _elapsed(numbers: Floats) -> TimeNotation | None:
    """Return the count of days or seconds by which sorted numbers are recent dates, or else all ends of months."""
    if SERIAL_DATE_RANGE[0] <= numbers[0] and numbers[-1] <= SERIAL_DATE_RANGE[1] and _is_past(numbers, SERIAL_DATES):
        return SERIAL_DATES
    if unit := detect_timestamp_unit(numbers):
        return _TIMESTAMPS[unit]
    counts_from_an_epoch: list[SerialDates | Timestamps] = [SERIAL_DATES, *_TIMESTAMPS.values()]
    for notation in counts_from_an_epoch:
        if _is_past(numbers, notation) and _are_month_ends(notation.to_dates(numbers)):
            return notation
    return None


def _is_past(numbers: Floats, notation: SerialDates | Timestamps) -> bool:
    """Return whether sorted numbers stand for dates between a few centuries ago and the end of next year."""
    first_year, last_year = notation.to_years(numbers[[0, -1]])
    return bool(first_year >= 1600 and last_year <= now().year + 2)


def _are_month_ends(times: Array) -> bool:
    """Return whether sorted times fall on different days that each begin or end a month."""
    days = times.astype("datetime64[D]")
    months_around = [(days + np.timedelta64(offset, "D")).astype("datetime64[M]") for offset in (-1, 1)]
    are_far_apart = np.diff(days).min() >= np.timedelta64(27, "D")
    return bool(len(days) >= _MIN_MONTH_ENDS and are_far_apart and (months_around[0] != months_around[1]).all())


def _format_of(numbers: Floats) -> str | None:
    return time_format(pd.Series(numbers))


def _month_starts(months_since_year_0: Array) -> Array:
    return (months_since_year_0.astype(np.int64) - 12 * 1970).astype("datetime64[M]").astype(DATETIME_DTYPE)
