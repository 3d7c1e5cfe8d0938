"""The calendar of a study's rows: their periods and batches, and which rows are pending.

A *period* is a day, week, month, quarter or year, and is identified by its first day. A row is *pending* if it is too
recent for its outcome to be known. A *batch* is a set of rows that compete for the same limited capacity.
"""

from collections.abc import Collection, Iterator
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from report.config.costs import BatchKeys
from report.config.study import PeriodKeys
from report.data import Table
from report.errors import InputError
from report.results import Batches
from report.runtime import now
from report.stats.arrays import Array, Floats

_DAY = np.timedelta64(1, "D")
_MONTHS_PER_PERIOD = {"month": 1, "quarter": 3, "year": 12}
_MAX_DAYS_PER_PERIOD = {"day": 1, "week": 7, "month": 31, "quarter": 92, "year": 366}

# Up to this many dates, or 0.1% of a long table, can be mistakes. It is a judgement: more would hide real late rows.
_MAX_FAR_DATES = 3
# The gaps between dates count as usual up to this quantile. It is a judgement that overlooks the odd holiday.
_USUAL_GAP_QUANTILE = 0.95
# The last day is cut short if it ends this much earlier than all the recent days, of which there must be a few. These
# are judgements that allow for the ordinary variation in closing times.
_EARLY_END_MARGIN = np.timedelta64(2, "h")
_N_RECENT_DAYS = 14
_MIN_RECENT_DAYS = 4


def far_future_mask(dates: Array) -> Array:
    """Return a mask of the few dates that lie far past all the others, as a mistyped year does.

    They must follow a gap that is longer than both a year and the span of the earlier dates. For dates after today, a
    gap that is longer than both a month and a quarter of that span is enough.
    """
    days = dates.astype("datetime64[D]")
    n_suspects = min(max(_MAX_FAR_DATES, len(days) // 1000), len(days) // 20)
    if not n_suspects:
        return np.zeros(len(dates), dtype=bool)
    earliest = np.fmin.reduce(days)
    if np.isnat(earliest):
        return np.zeros(len(dates), dtype=bool)

    # Take the suspects and the date before them, in order. A missing date counts as the earliest.
    day_numbers = np.fmax(days, earliest).view(np.int64)
    n_newest = n_suspects + 1
    newest = np.sort(np.partition(day_numbers, -n_newest)[-n_newest:]).view(days.dtype)
    gaps = np.diff(newest)
    spans = newest[:-1] - earliest
    is_future = newest[1:] > np.datetime64(now().date())
    is_huge_gap = gaps > np.maximum(spans, 365 * _DAY)
    is_large_gap = gaps > np.maximum(spans // 4, 31 * _DAY)
    is_break = is_huge_gap | (is_large_gap & is_future)
    last_plausible = newest[is_break.argmax()] if is_break.any() else newest[-1]
    return np.asarray(days > last_plausible)


def refuse_far_future_dates(table: Table, column: str) -> None:
    """Raise an `InputError` if a column has a date that lies far past all the others."""
    dates = table.times(column)
    if dates.dtype.kind != "M":
        return
    is_far = far_future_mask(dates)
    if is_far.any():
        position = int(is_far.argmax())
        far_date = dates[position].astype("datetime64[D]")
        last_plausible = np.fmax.reduce(dates[~is_far]).astype("datetime64[D]")
        raise InputError(
            f"{column!r} is {far_date} in row {table.row_number(position)}, long after the other dates, "
            f"which end on {last_plausible}. Correct it, or leave that row out with the key where."
        )


def pending_mask(unfiltered_table: Table, table: Table, period: PeriodKeys | None) -> Array:
    """Return a mask of the rows of `table` that are within `label_delay` of the newest date.

    The newest date is that of the unfiltered table, so it does not depend on which rows `where` keeps.
    """
    if period is None or period.label_delay is None:
        return np.zeros(len(table), dtype=bool)
    dates = table.dates(period.column)
    all_dates = unfiltered_table.dates(period.column)
    # Whole days are those of the wall clock, however many hours they have. Any other delay is in elapsed time.
    if period.label_delay % timedelta(days=1):
        dates = table.instants(period.column)
        all_dates = unfiltered_table.instants(period.column)
    newest_date = np.fmax.reduce(all_dates[~far_future_mask(all_dates)])
    is_pending: Array = dates > newest_date - np.timedelta64(period.label_delay)
    if is_pending.all():
        raise InputError(
            "every row is within label_delay of the newest date, so no outcome counts as known yet. "
            "Shorten label_delay, or export older rows too."
        )
    return is_pending


def after_last_label_mask(times: Array | None, is_unlabelled: Array) -> Array:
    """Return a mask of the rows that are later than every labelled row. They are pending too, and bias nothing."""
    if times is None or is_unlabelled.all() or not is_unlabelled.any():
        return np.zeros(len(is_unlabelled), dtype=bool)
    return np.asarray(times > np.fmax.reduce(times[~is_unlabelled]))


def to_period_starts(dates: Array, every: str) -> Array:
    """Return the first day of each date's period, whose length `every` names. Weeks start on Monday."""
    days = dates.astype("datetime64[D]")
    if every == "week":
        return np.asarray(days - _weekday_numbers(days))
    if every not in _MONTHS_PER_PERIOD:
        return days
    months = dates.astype("datetime64[M]")
    months_into_period = months.view(np.int64) % _MONTHS_PER_PERIOD[every]
    return np.asarray((months - months_into_period).astype("datetime64[D]"))


def last_day_of_period(start: np.datetime64, every: str) -> np.datetime64:
    """Return the last day of the period that begins on `start`."""
    day_in_next_period = start + np.timedelta64(_MAX_DAYS_PER_PERIOD[every], "D")
    next_start = to_period_starts(np.array([day_in_next_period]), every)[0]
    return np.datetime64(next_start - _DAY)


def count_by_period(dates: Array, every: str, weights: Floats | None = None) -> dict[str, int]:
    """Return the weighted number of dates in each period, keyed by the period's first day."""
    starts, codes = np.unique(to_period_starts(dates, every), return_inverse=True)
    counts = np.bincount(codes, weights)
    return {str(start): round(count) for start, count in zip(starts, counts, strict=True)}


def find_incomplete_periods(times: Array, every: str, pending_periods: Collection[str]) -> list[str]:
    """Return the first days of the periods that have pending rows, or that the rows start late in or end early in.

    A shortfall counts only on weekdays that have rows, and only if it is at least the usual gap between dates. So
    a month of working days may end on Friday the 29th, and a table with one date a month has whole months.
    """
    day_numbers = times.astype("datetime64[D]").view(np.int64)
    earliest = day_numbers.min()
    distinct_days = (np.flatnonzero(np.bincount(day_numbers - earliest)) + earliest).astype("datetime64[D]")
    starts = np.unique(to_period_starts(distinct_days, every))
    last_period_end = last_day_of_period(starts[-1], every)

    incomplete_starts = {str(start) for start in starts} & set(pending_periods)
    if len(distinct_days) > len(starts):  # With one date in each period, that date stands for all of it.
        weekmask = _active_weekdays(distinct_days).tolist()  # NumPy 2.0 warns of its own booleans here.
        gaps = np.busday_count(distinct_days[:-1], distinct_days[1:], weekmask)
        usual_gap = np.quantile(gaps, _USUAL_GAP_QUANTILE, method="higher")
        if np.busday_count(starts[0], distinct_days[0], weekmask) >= usual_gap:
            incomplete_starts.add(str(starts[0]))
        if np.busday_count(distinct_days[-1] + _DAY, last_period_end + _DAY, weekmask) >= usual_gap:
            incomplete_starts.add(str(starts[-1]))
    if distinct_days[-1] == last_period_end and _last_day_ends_early(times, day_numbers):
        incomplete_starts.add(str(starts[-1]))
    return sorted(incomplete_starts)


def _weekday_numbers(days: Array) -> Array:
    """Return each day's number from 0 for Monday. NumPy counts days from 1 January 1970, which was a Thursday."""
    return (days.view(np.int64) + 3) % 7


def _active_weekdays(sorted_days: Array) -> Array:
    """Return whether each weekday, from Monday, has rows. Under two weeks is too short to tell, so all seven count."""
    if sorted_days[-1] - sorted_days[0] < 2 * 7 * _DAY:
        return np.ones(7, dtype=bool)
    return np.isin(np.arange(7), _weekday_numbers(sorted_days))


def _last_day_ends_early(times: Array, day_numbers: Array) -> bool:
    """Return whether the rows of the last day stop hours earlier than those of every other recent day."""
    is_recent = day_numbers > day_numbers.max() - _N_RECENT_DAYS
    last_times = pd.Series(times[is_recent]).groupby(day_numbers[is_recent]).max()
    closing_times = (last_times - last_times.dt.normalize()).to_numpy()
    if len(closing_times) < _MIN_RECENT_DAYS:
        return False
    return bool(closing_times[-1] + _EARLY_END_MARGIN < closing_times[:-1].min())


def latest_complete_period(starts: Array, incomplete_starts: Collection[str]) -> np.datetime64:
    """Return the first day of the latest complete period or, if none is complete, of the latest period."""
    if incomplete_starts:
        is_incomplete = np.isin(starts, np.array(list(incomplete_starts), dtype=starts.dtype))
        if not is_incomplete.all():
            return np.datetime64(starts[~is_incomplete].max())
    return np.datetime64(starts.max())


def batch_codes(table: Table, batch: BatchKeys | Batches) -> Array:
    """Return the code of each row's batch."""
    _, codes = read_batches(table, batch)
    return codes


def read_batches(table: Table, batch: BatchKeys | Batches) -> tuple[Iterator[str], Array]:
    """Return the sorted names of the batches, and each row's position among those names."""
    values: Any = (
        to_period_starts(table.dates(batch.column), batch.every) if batch.every else table.labels(batch.column)
    )
    codes, names = pd.factorize(values, sort=True)
    is_blank = codes < 0
    if is_blank.any():
        row = table.row_number(int(is_blank.argmax()))
        raise InputError(f"{batch.column!r} is blank in row {row}, so that row belongs to no batch. Fill it in.")
    return map(str, names), codes.astype(np.int32)


def to_days(times: Array) -> Floats:
    """Return dates as fractional days since 1970. Times that are already numbers are returned as they are."""
    if times.dtype.kind != "M":
        return np.asarray(times)
    return np.asarray((times - np.datetime64(0, "D")) / _DAY)
