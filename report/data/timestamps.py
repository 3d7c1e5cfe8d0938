"""Unix timestamps: telling them from other numbers, finding their unit, and reading them as dates.

A Unix timestamp counts the time since the start of 1970 in UTC. Its units are a thousand times apart, so at most one of
them makes a recent date of a number. Years, row numbers and dates such as 20240131 are too small in any of them.
"""

from dataclasses import dataclass

import numpy as np

from report.data.zones import DATETIME_DTYPE, TIMEDELTA_DTYPE, ZonedTimes, convert_to_zone
from report.runtime import now

FIRST_CONVINCING_YEAR = 2002
"""Telephone numbers of nine digits, and counters that start at a billion, pass for timestamps from before this year."""

# These are judgements. Earlier years would take in more other numbers: 202401311230 is in 1976, in milliseconds.
_FIRST_RECENT_YEAR = 1989
# A column that is known to hold timestamps may have some from these years. One outside them is a fault or a stand-in.
_POSSIBLE_YEARS = (1974, 2200)
_SECONDS_PER_DAY = 86_400
_SECONDS_PER_YEAR = 365.2425 * _SECONDS_PER_DAY


@dataclass(frozen=True)
class TimestampUnit:
    """The unit in which a column of timestamps counts."""

    name: str
    per_second: int

    @property
    def description(self) -> str:
        """What the numbers are, for the `check` command and for errors."""
        return f"Unix timestamps in {self.name}"

    def to_years(self, numbers: np.ndarray | float) -> np.ndarray:
        """Return the timestamps as years with a fraction, which is quicker than dates and cannot overflow."""
        return np.asarray(1970 + numbers / self.per_second / _SECONDS_PER_YEAR)

    def to_times(self, numbers: np.ndarray, zone: str | None = None) -> ZonedTimes:
        """Return the timestamps as times on the wall clock of `zone`, or else of UTC. NaN becomes NaT."""
        microseconds = np.rint(numbers * (1e6 / self.per_second)).astype(TIMEDELTA_DTYPE)
        instants = (np.datetime64(0, "us") + microseconds).astype(DATETIME_DTYPE, copy=False)
        return convert_to_zone(ZonedTimes(instants, offsets=instants - instants), zone)

    def is_out_of_range(self, numbers: np.ndarray) -> np.ndarray:
        """Return a mask of the numbers that can be no timestamps in this unit, such as 0 or one in another unit."""
        years = self.to_years(numbers)
        first_year, last_year = _POSSIBLE_YEARS
        return np.asarray((years < first_year) | (years >= last_year))


TIMESTAMP_UNITS = (
    TimestampUnit("seconds", 1),
    TimestampUnit("milliseconds", 10**3),
    TimestampUnit("microseconds", 10**6),
    TimestampUnit("nanoseconds", 10**9),
)


def detect_timestamp_unit(numbers: np.ndarray) -> TimestampUnit | None:
    """Return the unit in which all the numbers are recent dates that span a day or more, or None if there is none.

    This is the test for a column that may as well hold other numbers.

    >>> detect_timestamp_unit(np.array([1.7e12, 1.71e12, np.nan])).name
    'milliseconds'
    >>> detect_timestamp_unit(np.array([20240131.0, 20240229.0])) is None
    True
    """
    lowest = np.fmin.reduce(numbers, initial=np.nan, dtype=float)
    highest = np.fmax.reduce(numbers, initial=np.nan, dtype=float)
    unit = _unit_of_recent_date(lowest)
    if unit is None or unit != _unit_of_recent_date(highest):
        return None
    return unit if highest - lowest >= _SECONDS_PER_DAY * unit.per_second else None


def expected_timestamp_unit(numbers: np.ndarray) -> TimestampUnit | None:
    """Return the unit of numbers that are meant to be dates, or None if they are no timestamps.

    The middle value decides, so a single row will do, and a few faulty cells can be named as such.

    >>> expected_timestamp_unit(np.array([0, 1.7e9, 1.7e9])).name
    'seconds'
    """
    finite_numbers = numbers[np.isfinite(numbers)]
    if not len(finite_numbers):
        return None
    middle = float(np.quantile(finite_numbers, 0.5, method="higher"))
    unit = _unit_of_recent_date(middle)
    if unit is None:
        return None
    spans_a_day = np.ptp(finite_numbers) >= _SECONDS_PER_DAY * unit.per_second
    return unit if spans_a_day or unit.to_years(middle) >= FIRST_CONVINCING_YEAR else None


def _unit_of_recent_date(number: float) -> TimestampUnit | None:
    """Return the unit in which a number is a date between `_FIRST_RECENT_YEAR` and the end of next year, if any."""
    year_after_next = now().year + 2
    for unit in TIMESTAMP_UNITS:
        if _FIRST_RECENT_YEAR <= unit.to_years(number) < year_after_next:
            return unit
    return None
