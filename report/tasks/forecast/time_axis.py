"""The clock that a forecast counts its periods on.

The *wall clock* is local time, which skips an hour in spring and repeats one in autumn. Days and longer periods are
counted on it. Hours are counted in real time (UTC), so that a season of 24 is always 24 hours long.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from report.data import Table
from report.data.zones import ZonedTimes
from report.errors import InputError
from report.predictions import to_moment
from report.stats.arrays import Array
from report.tasks.forecast.time_notation import TimeNotation, expected_notation, read_times

SHORTEST_DAY = np.timedelta64(23, "h")
"""The length of the day on which the clocks go forward. Any shorter step is a part of a day."""

# The hours of the night in which European and American clocks change.
_CLOCK_CHANGE_HOURS = (1, 2)


@dataclass(frozen=True)
class TimeAxis:
    """The times of a history's rows, and the clock that they are counted on."""

    times: ZonedTimes
    """The times as the table gives them, with any offsets and zone."""
    values: Array
    """The same times on the clock that counts."""
    is_utc: bool
    """Whether that clock is UTC. Otherwise it is the wall clock."""
    notation: TimeNotation | None
    """How the table writes the dates as numbers, if it does."""

    def take(self, rows: Array) -> "TimeAxis":
        """Return the axis of the selected rows."""
        return TimeAxis(self.times.take(rows), self.values[rows], self.is_utc, self.notation)


def read_time_axis(table: Table, column: str, notation: TimeNotation | None, series: Array) -> TimeAxis:
    """Return the time axis of a history. `series` has each row's series code.

    The rows must be in the order of the file, which tells the two passes of a repeated hour apart.
    """
    times = read_times(table, column, notation)
    wall_clock_axis = TimeAxis(times, times.local, is_utc=False, notation=notation)
    if times.offsets is None and not times.zone:
        return wall_clock_axis
    if not has_steps_under_a_day(times.local):
        return wall_clock_axis
    instants = times.instants(_is_second_pass(times, series))
    # Shifts that start at 6, 14 and 22 all year are evenly spaced on the wall clock only.
    if _common_step(times.local) > _common_step(instants):
        return wall_clock_axis
    # So are opening hours, where they leave out the night in which the clocks change.
    if _is_closed_at_night(times.local):
        return wall_clock_axis
    _check_no_skipped_times(table, times)
    return TimeAxis(times, instants, is_utc=True, notation=notation)


def read_backtest_times(table: Table, column: str, axis: TimeAxis, forecast_ids: Array | None) -> Array:
    """Return a backtest's times or cutoffs on the clock of the history's `axis`.

    Rows share a value of `forecast_ids` if they have the same series and cutoff. Their order then tells the two passes
    of a repeated hour apart. Pass None for the cutoffs themselves, which have no such order.
    """
    has_dates = axis.values.dtype.kind == "M"
    notation = expected_notation(table.times(column), axis.notation) if has_dates else None
    times = read_times(table, column, notation)
    _check_comparable(times, column, axis)
    if not axis.is_utc:
        if _has_zone_or_offsets(axis.times) and times.offsets is not None:
            return _to_wall_clock_of(axis.times, times)
        return times.local
    _check_no_skipped_times(table, times)
    if forecast_ids is not None:
        return times.instants(_is_second_pass(times, forecast_ids))
    is_ambiguous = times.instants() < times.instants(second_pass=True)
    if is_ambiguous.any():
        example = _describe_first(table, times, is_ambiguous)
        raise InputError(
            f"{example} occurred twice in {times.zone}, because the clocks went back. "
            "Write the cutoffs with their offsets from UTC."
        )
    return times.instants()


def has_steps_under_a_day(times: Array) -> bool:
    """Return whether the times are dates of which any two are less than a day apart."""
    return times.dtype.kind == "M" and bool((np.diff(np.unique(times)) < SHORTEST_DAY).any())


def _has_zone_or_offsets(times: ZonedTimes) -> bool:
    return times.offsets is not None or times.zone is not None


def _check_comparable(backtest_times: ZonedTimes, column: str, axis: TimeAxis) -> None:
    """Raise an InputError unless a backtest's times can be matched with the history's."""
    if backtest_times.local.dtype != axis.values.dtype:
        raise InputError(
            "its times and cutoffs must be of the same type as the study's time column: "
            "either all dates or all numbers."
        )
    backtest_is_zoned = _has_zone_or_offsets(backtest_times)
    if backtest_is_zoned == _has_zone_or_offsets(axis.times) or not has_steps_under_a_day(axis.values):
        return
    zoned_times = backtest_times if backtest_is_zoned else axis.times
    has_nonzero_offset = zoned_times.distinct_offsets.astype(bool).any()
    if has_nonzero_offset:
        key_without_zone = "data" if backtest_is_zoned else "forecasts"
        raise InputError(
            f"only one of {column!r} and the history's times has offsets from UTC, so their hours cannot be matched. "
            f'Add timezone = "..." under {key_without_zone}, with the zone of the times that have none.'
        )


def _to_wall_clock_of(history_times: ZonedTimes, backtest_times: ZonedTimes) -> Array:
    """Return the backtest's times on the history's wall clock, leaving alone those that the history has as written.

    A backtest may write in UTC the midnights that the history writes in local time.
    """
    history_instants, first_rows = np.unique(history_times.instants(), return_index=True)
    history_offsets = history_times.local[first_rows] - history_instants
    instants = backtest_times.instants()
    latest_in_history = np.maximum(np.searchsorted(history_instants, instants, "right") - 1, 0)
    converted = instants + history_offsets[latest_in_history]
    return np.where(np.isin(backtest_times.local, history_times.local), backtest_times.local, converted)


def _common_step(times: Array) -> int:
    """Return the greatest common divisor of the gaps between the distinct times."""
    return int(np.gcd.reduce(np.diff(np.unique(times)).astype(np.int64)))


def _is_closed_at_night(wall_times: Array) -> bool:
    """Return whether the times span three days or more, and none is in the hours when the clocks change."""
    if wall_times.max() - wall_times.min() < 3 * SHORTEST_DAY:
        return False
    hours = np.unique(wall_times.astype("datetime64[h]").view(np.int64) % 24)
    return not np.isin(hours, _CLOCK_CHANGE_HOURS).any()


def _is_second_pass(times: ZonedTimes, series: Array) -> Array:
    """Return which rows are the later of two with one wall time, in a series listed oldest first or newest first."""
    rows = pd.DataFrame({"series": series, "time": times.local})
    steps = rows.groupby("series")["time"].diff()
    n_forward_steps = (steps > pd.Timedelta(0)).groupby(series).transform("sum").to_numpy()
    n_backward_steps = (steps < pd.Timedelta(0)).groupby(series).transform("sum").to_numpy()
    is_oldest_first = n_forward_steps >= n_backward_steps
    return np.where(is_oldest_first, rows.duplicated(), rows.duplicated(keep="last"))


def _check_no_skipped_times(table: Table, times: ZonedTimes) -> None:
    """Raise an InputError if a time lies in the hour that the zone's clocks skip in spring."""
    if not times.zone:
        return
    is_skipped = times.is_nonexistent
    if is_skipped.any():
        raise InputError(
            f"{_describe_first(table, times, is_skipped)} does not exist in {times.zone}, because the clocks went "
            "forward. Correct timezone, or remove it if these times ignore summer time."
        )


def _describe_first(table: Table, times: ZonedTimes, is_flagged: Array) -> str:
    """Return the first flagged time and its row, as the subject of an error message."""
    first = int(is_flagged.argmax())
    return f"{to_moment(times.local[first])}, in row {table.row_number(first)},"
