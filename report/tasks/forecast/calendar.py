"""Numbering a forecast's times as consecutive periods, and inferring their frequency from the data.

The rules of inference are this project's own.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from report.errors import InputError
from report.predictions import to_moment
from report.stats.arrays import Array
from report.tasks.forecast.time_axis import SHORTEST_DAY

Frequency = Literal["number", "second", "minute", "hour", "day", "business_day", "week", "month", "quarter", "year"]

_SECONDS_IN = {"week": 604_800, "day": 86_400, "hour": 3_600, "minute": 60, "second": 1}
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_SECONDS_IN_YEAR = 365 * 86_400
_ONE_DAY = np.timedelta64(1, "D")
# NumPy counts business days backwards by another rule, so they are counted from before any date.
_BUSINESS_EPOCH = np.datetime64("0001-01-01", "D")
_EPOCH_WEEKDAY = 3  # 1 January 1970 was a Thursday, and Monday is 0.
# By convention, the season is the next larger cycle: a minute, a day, a week or a year.
_UNITS_IN_SEASON = {"second": 60, "minute": 1440, "hour": 24, "day": 7, "week": 52, "month": 12, "quarter": 4}

# The remaining constants are judgements, which trade refusing or misreading a sparse table against an irregular one.
# Times are evenly spaced if this share of the steps is one period long, within the series or else over all of them.
_MIN_SINGLE_STEPS_WITHIN_SERIES = 0.25
_MIN_SINGLE_STEPS_OVERALL = 0.9
# So much history is needed before times that never occur are taken to be closed.
_MIN_DAYS_FOR_CLOSED_HOURS = 3
_MIN_WEEKS_FOR_CLOSED_DAYS_OF_HOURLY_DATA = 2
_MIN_DAYS_FOR_BUSINESS_WEEK = 21
# An hour of one weekday is closed if it never occurs, though it occurs this often on the other weekdays. The number
# is 80% of the weeks of history, kept between these bounds.
_MIN_OCCURRENCES_TO_MISS = 3
_MAX_OCCURRENCES_TO_MISS = 5


@dataclass(frozen=True)
class Calendar:
    """Converts between times and period numbers, which run 0, 1, 2 and so on from the first time in the data.

    A *tick* is a time as a whole number of the frequency's units since 1970, or of days if the frequency is weekly.
    A *slot* is a run of ticks as long as one period. Every slot is a period, unless it lies in closed hours.
    """

    frequency: Frequency
    every: int
    """How many of the frequency's units make a period."""
    origin: int = 0
    """The tick at which period 0 starts."""
    weekdays: tuple[bool, ...] = ()
    """Which days of a business week are open, from Monday. It is empty for other frequencies."""
    day_starts_at_23: bool = False
    """Whether days start at 23:00. Lisbon's midnights, stored in UTC, are 00:00 in winter and 23:00 in summer."""
    open_slots: tuple[bool, ...] = ()
    """Which slots of a week are open, starting at the origin. It is empty unless some hours are closed."""
    periods_per_open_day: int = 0
    """The open slots in a day, if some hours are closed and all open days have as many. Otherwise 0."""
    open_days: int = 7
    """The number of open days in a week."""

    def ticks(self, times: Array) -> Array:
        """Return each time as a tick."""
        if self.frequency == "number":
            return np.floor(times).astype(np.int64)
        if self.frequency in ("hour", "minute", "second"):
            return times.astype("datetime64[s]").view(np.int64) // _SECONDS_IN[self.frequency]
        dates = _to_dates(times, self.day_starts_at_23)
        if self.frequency in _MONTHS_IN:
            return dates.astype("datetime64[M]").view(np.int64) // _MONTHS_IN[self.frequency]
        if self.frequency == "business_day":
            return np.asarray(np.busday_count(_BUSINESS_EPOCH, dates + _ONE_DAY, weekmask=self.weekdays))
        return dates.view(np.int64)

    @property
    def _ticks_per_slot(self) -> int:
        return self.every * 7 if self.frequency == "week" else self.every

    def period_numbers(self, times: Array) -> Array:
        """Return the number of the period that each time falls in. A closed time gets the last period before it."""
        slots = np.asarray((self.ticks(times) - self.origin) // self._ticks_per_slot)
        if not self.open_slots:
            return slots
        weeks, slot_in_week = np.divmod(slots, len(self.open_slots))
        period_in_week = np.cumsum(self.open_slots)[slot_in_week] - 1
        return np.asarray(weeks * sum(self.open_slots) + period_in_week)

    def _start_times(self, periods: Array) -> Array:
        """Return the time at which each period begins."""
        slots = periods
        if self.open_slots:
            weeks, period_in_week = np.divmod(periods, sum(self.open_slots))
            slots = weeks * len(self.open_slots) + np.flatnonzero(self.open_slots)[period_in_week]
        ticks = self.origin + slots * self._ticks_per_slot
        if self.frequency == "number":
            return np.asarray(ticks, dtype=float)
        if self.frequency in _MONTHS_IN:
            times = (ticks * _MONTHS_IN[self.frequency]).astype("datetime64[M]")
        elif self.frequency == "business_day":
            times = np.busday_offset(_BUSINESS_EPOCH, ticks - 1, "forward", weekmask=self.weekdays)
        else:
            tick_unit = "day" if self.frequency == "week" else self.frequency
            times = (ticks * _SECONDS_IN[tick_unit]).astype("datetime64[s]")
        return np.asarray(times, dtype="datetime64[us]")

    def timestamps(self, periods: Array, row_periods: Array, row_times: Array) -> Array:
        """Return a timestamp for each of `periods`, in the style of a table whose rows have these periods and times.

        A period that has a row keeps that row's time. Any other is counted on from the latest period that has one, so
        that it gets the same time of day, or else is the first day of its month, quarter or year.
        """
        known_periods, first_rows = np.unique(row_periods, return_index=True)
        latest_known = np.maximum(np.searchsorted(known_periods, periods, "right") - 1, 0)
        latest_times = row_times[first_rows][latest_known]
        start_times = self._start_times(periods)
        if self.frequency in _MONTHS_IN:
            inferred_times = start_times
        else:
            elapsed = start_times - self._start_times(known_periods)[latest_known]
            inferred_times = latest_times + elapsed
        return np.where(known_periods[latest_known] == periods, latest_times, inferred_times)

    @property
    def periods_per_year(self) -> float | None:
        """The number of periods in a year, or None if the times are plain numbers."""
        if self.frequency == "number":
            return None
        if self.frequency in _MONTHS_IN:
            units_per_year = 12 / _MONTHS_IN[self.frequency]
        elif self.frequency == "business_day":
            units_per_year = sum(self.weekdays) * 365 / 7
        else:
            units_per_year = _SECONDS_IN_YEAR / _SECONDS_IN[self.frequency]
        open_share = sum(self.open_slots) / len(self.open_slots) if self.open_slots else 1
        return units_per_year / self.every * open_share

    @property
    def periods_per_week(self) -> int | None:
        """The number of periods in a week, or None unless some days or hours are closed."""
        return sum(self.open_slots or self.weekdays) or None

    @property
    def default_season(self) -> int:
        """The length of a season where the config gives none, in periods. It is 1 if no whole number fits."""
        if self.open_slots:
            return self.periods_per_open_day or sum(self.open_slots)
        units_in_season = sum(self.weekdays) or _UNITS_IN_SEASON.get(self.frequency, 1)
        return 1 if units_in_season % self.every else units_in_season // self.every


def infer_calendar(times: Array, series: Array, *, sparse: bool = False) -> Calendar:
    """Return the calendar that the times follow, or raise an InputError if they are not evenly spaced.

    `series` has each row's series code. The rows are sorted by series and then by time, with no repeats.
    `sparse` allows any share of the periods to have no row.
    """
    distinct_times = np.unique(times)
    if len(distinct_times) < 2:
        raise InputError(
            f"every row has the time {to_moment(distinct_times[0])}. A forecast needs a history of several periods."
        )

    if times.dtype.kind == "M":
        calendar = _infer_unit_of_dates(distinct_times)
    else:
        _check_period_numbers(distinct_times)
        calendar = Calendar("number", every=1)
    calendar = _with_period_length(calendar, distinct_times)

    history_length = distinct_times[-1] - distinct_times[0]
    if calendar.frequency in ("hour", "minute") and history_length >= _MIN_DAYS_FOR_CLOSED_HOURS * _ONE_DAY:
        calendar = _with_opening_hours(calendar, distinct_times)

    steps_within_series = np.diff(calendar.period_numbers(times))[np.diff(series) == 0]
    steps_overall = np.diff(calendar.period_numbers(distinct_times))
    if not _is_evenly_spaced(steps_within_series, steps_overall, sparse=sparse):
        examples = ", ".join(str(to_moment(time)) for time in distinct_times[:4])
        raise InputError(
            f"its values are not evenly spaced (the first are {examples}). "
            "Sum the rows by hour, day, week or month, with the same dates for every series. "
            'If periods without a row are zeros, add missing = "zero".'
        )
    return calendar


def _is_evenly_spaced(steps_within_series: Array, steps_overall: Array, *, sparse: bool) -> bool:
    """Return whether the steps from one time to the next, counted in periods, suit a regular calendar."""
    if not len(steps_within_series):
        return True
    if steps_within_series.min() == 0:  # Two rows of one series fall in the same period.
        return False
    return bool(
        sparse
        or np.mean(steps_within_series == 1) >= _MIN_SINGLE_STEPS_WITHIN_SERIES
        or np.mean(steps_overall == 1) >= _MIN_SINGLE_STEPS_OVERALL
    )


def _check_period_numbers(distinct_numbers: Array) -> None:
    """Raise an InputError if the numbers have fractions, or look like dates that could not be read, such as 202453."""
    has_fraction = distinct_numbers % 1 != 0
    if has_fraction.any():
        raise InputError(
            f"{distinct_numbers[has_fraction][0]:g} is neither a whole number nor a date. "
            "Give dates, or number the periods 1, 2, 3 and so on."
        )
    # The year is followed by a month or a week (up to 53), or by a month and a day (up to 1231).
    for year_multiplier, max_suffix in ((100, 53), (10_000, 1231)):
        years, suffixes = np.divmod(distinct_numbers, year_multiplier)
        if 1900 <= years[0] < years[-1] <= 2200 and suffixes.min() >= 1 and suffixes.max() <= max_suffix:
            raise InputError(
                f"{distinct_numbers[0]:.0f} looks like a date without its dashes. Read as a number, "
                "it would leave a gap at the end of each year. Write it as 2024-03, 2024-W09 or 2024-03-01."
            )


def _infer_unit_of_dates(distinct_times: Array) -> Calendar:
    """Return a calendar with the unit that the sorted times are counted in. Weekly dates count as days here."""
    gaps = np.diff(distinct_times)
    if gaps.min() < SHORTEST_DAY:
        step_seconds = int(np.gcd.reduce(gaps // np.timedelta64(1, "s")))
        return Calendar(_largest_clock_unit(step_seconds), every=1)

    hours_of_day = np.unique(distinct_times - distinct_times.astype("datetime64[D]")) / np.timedelta64(1, "h")
    day_starts_at_23 = hours_of_day.tolist() == [0, 23]
    dates = _to_dates(distinct_times, day_starts_at_23)
    gaps_in_days = np.diff(dates) // _ONE_DAY
    gaps_in_months = np.diff(dates.astype("datetime64[M]").view(np.int64))

    # Dates that are four weeks apart can each fall in another month, and yet are not monthly.
    shortest_gap = gaps_in_days.min()
    is_in_whole_weeks = shortest_gap % 7 == 0 and not (gaps_in_days % shortest_gap).any()
    if shortest_gap >= 28 and gaps_in_months.all() and not is_in_whole_weeks:
        step_months = int(np.gcd.reduce(gaps_in_months))
        return Calendar(_largest_month_unit(step_months), every=1, day_starts_at_23=day_starts_at_23)

    weekday_occurs = np.bincount((dates.view(np.int64) + _EPOCH_WEEKDAY) % 7, minlength=7) > 0
    n_open_days = int(weekday_occurs.sum())
    if 1 < n_open_days < 7 and gaps_in_days.sum() >= _MIN_DAYS_FOR_BUSINESS_WEEK:
        return Calendar(
            "business_day",
            every=1,
            weekdays=tuple(weekday_occurs.tolist()),
            day_starts_at_23=day_starts_at_23,
            open_days=n_open_days,
        )
    return Calendar("day", every=1, day_starts_at_23=day_starts_at_23)


def _largest_clock_unit(step_seconds: int) -> Frequency:
    if step_seconds % _SECONDS_IN["hour"] == 0:
        return "hour"
    return "minute" if step_seconds % _SECONDS_IN["minute"] == 0 else "second"


def _largest_month_unit(step_months: int) -> Frequency:
    if step_months % _MONTHS_IN["year"] == 0:
        return "year"
    return "quarter" if step_months % _MONTHS_IN["quarter"] == 0 else "month"


def _with_period_length(calendar: Calendar, distinct_times: Array) -> Calendar:
    """Return the calendar with its origin at the first time, and the longest period that divides every gap."""
    ticks = calendar.ticks(distinct_times)
    origin = int(ticks[0])
    step = int(np.gcd.reduce(np.diff(ticks))) or 1
    if calendar.frequency == "day" and step % 7 == 0:
        return replace(calendar, frequency="week", every=step // 7, origin=origin)
    return replace(calendar, every=step, origin=origin)


def _with_opening_hours(calendar: Calendar, distinct_times: Array) -> Calendar:
    """Return the calendar without the weekdays and times of day that occur in no series."""
    slot_seconds = calendar.every * _SECONDS_IN[calendar.frequency]
    if _SECONDS_IN["day"] % slot_seconds:
        return calendar
    slots_per_day = _SECONDS_IN["day"] // slot_seconds
    slot_in_week = distinct_times.astype("datetime64[s]").view(np.int64) // slot_seconds % (7 * slots_per_day)
    occurrences = np.bincount(slot_in_week, minlength=7 * slots_per_day).reshape(7, slots_per_day)
    n_weeks = (distinct_times[-1] - distinct_times[0]) / _ONE_DAY / 7

    is_open = _find_open_slots(occurrences, n_weeks)
    if is_open.all():
        return calendar
    open_day_lengths = set(is_open.sum(axis=1).tolist()) - {0}
    is_open_from_origin = np.roll(is_open.ravel(), -int(slot_in_week[0]))
    return replace(
        calendar,
        open_slots=tuple(is_open_from_origin.tolist()),
        periods_per_open_day=open_day_lengths.pop() if len(open_day_lengths) == 1 else 0,
        open_days=int(is_open.any(axis=1).sum()),
    )


def _find_open_slots(occurrences: Array, n_weeks: float) -> Array:
    """Return which slots of the week are open, given how often each occurs. Both have the shape (7, slots per day)."""
    weekday_is_open = occurrences.any(axis=1) | (n_weeks < _MIN_WEEKS_FOR_CLOSED_DAYS_OF_HOURLY_DATA)
    time_of_day_is_open = occurrences.any(axis=0)
    # A time of day may be closed on some weekdays only, as on a Saturday afternoon.
    n_weekdays_with_time = np.maximum(np.count_nonzero(occurrences, axis=0), 1)
    usual_occurrences = occurrences.sum(axis=0) / n_weekdays_with_time
    enough_to_miss = min(_MAX_OCCURRENCES_TO_MISS, max(0.8 * n_weeks, _MIN_OCCURRENCES_TO_MISS))
    is_closed_on_that_day = (occurrences == 0) & (usual_occurrences >= enough_to_miss)
    return np.asarray(np.outer(weekday_is_open, time_of_day_is_open) & ~is_closed_on_that_day)


def _to_dates(times: Array, day_starts_at_23: bool) -> Array:
    shift = np.timedelta64(1 if day_starts_at_23 else 0, "h")
    return np.asarray((times + shift).astype("datetime64[D]"))
