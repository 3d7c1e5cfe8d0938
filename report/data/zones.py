"""Times and their zones.

A time has two readings. Its wall clock is the local date and time, which calendars go by. Its instant is the same
moment in UTC, which order and spacing go by.
"""

from dataclasses import dataclass, replace
from datetime import datetime, timezone, tzinfo

import numpy as np
import pandas as pd

DATETIME_DTYPE = "datetime64[us]"
TIMEDELTA_DTYPE = "timedelta64[us]"
NAT = np.datetime64("NaT", "us")

# Databases write 9999-12-31 for "never", and a zone's rules cannot be applied at the ends of the calendar. A time
# outside this range gets the offset that holds at the nearer end.
_ZONE_RULES_RANGE = (np.datetime64("1700-01-01", "us"), np.datetime64("9999-01-01", "us"))


@dataclass(frozen=True)
class ZonedTimes:
    """A column of wall-clock times, with what is known of their zone."""

    local: np.ndarray
    """The wall-clock times, or plain numbers if the column counts periods."""
    offsets: np.ndarray | None = None
    """Each time's offset from UTC. It is NaT for a cell that states none, and the array is None if no cell does."""
    zone: str | None = None
    """The `timezone` that the config gives for the source."""

    def take(self, rows: np.ndarray) -> "ZonedTimes":
        """Return the times that a mask or an array of positions selects."""
        offsets = None if self.offsets is None else self.offsets[rows]
        return ZonedTimes(self.local[rows], offsets, self.zone)

    @property
    def lacks_offset(self) -> np.ndarray:
        """A mask of the cells that have a time but no offset."""
        has_time = ~pd.isna(self.local)
        if self.offsets is None:
            return has_time
        return np.asarray(has_time & np.isnat(self.offsets))

    @property
    def distinct_offsets(self) -> np.ndarray:
        """The distinct offsets that the cells state, sorted."""
        if self.offsets is None:
            return np.array([], TIMEDELTA_DTYPE)
        return np.unique(self.offsets[~np.isnat(self.offsets)])

    def instants(self, second_pass: np.ndarray | bool = False) -> np.ndarray:
        """Return the times in UTC, or unchanged if neither offsets nor a zone are known.

        An hour occurs twice when the clocks go back. `second_pass` marks the times that mean its second occurrence.
        """
        if self.offsets is not None and not self.lacks_offset.any():
            return np.asarray(self.local - self.offsets)
        assumed = self._assumed_instants(second_pass)
        from_offsets = self.local if self.offsets is None else self.local - self.offsets
        return np.where(self.lacks_offset, assumed, from_offsets)

    def _assumed_instants(self, is_second_occurrence: np.ndarray | bool) -> np.ndarray:
        """Return the instants that follow from the zone or, without one, from the lowest offset that a cell states."""
        if self.zone:
            is_first_occurrence = ~np.broadcast_to(is_second_occurrence, len(self.local))
            clipped = np.clip(self.local, *_ZONE_RULES_RANGE)
            localized = pd.DatetimeIndex(clipped).tz_localize(
                self.zone, ambiguous=is_first_occurrence, nonexistent="shift_forward"
            )
            return np.asarray(localized.tz_convert(None).to_numpy(DATETIME_DTYPE) + (self.local - clipped))
        if len(self.distinct_offsets):
            return np.asarray(self.local - self.distinct_offsets[0])
        return self.local

    @property
    def is_nonexistent(self) -> np.ndarray:
        """A mask of the times that never occurred, because the zone's clocks jumped forward over them."""
        round_trip = _to_wall_clock(self.instants(), self.zone or "UTC")
        return np.asarray(self.lacks_offset & (round_trip != self.local))

    @property
    def note(self) -> str | None:
        """A note for the `check` command on which clock the times follow, or None if nothing is known of it."""
        if self.zone:
            treatment = "its times are read as local time in" if self.offsets is None else "its times are converted to"
            return f"{treatment} {self.zone}"
        offset_names = ", ".join(str(timezone(offset)) for offset in self.distinct_offsets.tolist())
        if not offset_names:
            return None
        return f"days follow the UTC offsets in its cells ({offset_names}). Set timezone to use another zone"


def _to_wall_clock(instants: np.ndarray, zone: str | tzinfo) -> np.ndarray:
    """Return the local times in a zone, kept within the years that Python's `datetime` can hold."""
    clipped = np.clip(instants, *_ZONE_RULES_RANGE)
    local = pd.DatetimeIndex(clipped, tz="UTC").tz_convert(zone).tz_localize(None).to_numpy(DATETIME_DTYPE)
    return np.asarray(np.clip(local + (instants - clipped), np.datetime64(datetime.min), np.datetime64(datetime.max)))


def times_from_pandas(timestamps: "pd.Series[pd.Timestamp]") -> ZonedTimes:
    """Return the times of a pandas column of dates, which may have a zone."""
    if timestamps.dt.tz is None:
        return ZonedTimes(timestamps.to_numpy(DATETIME_DTYPE))
    instants = timestamps.dt.tz_convert(None).to_numpy(DATETIME_DTYPE)
    local = _to_wall_clock(instants, timestamps.dt.tz)
    return ZonedTimes(local, local - instants)


def convert_to_zone(times: ZonedTimes, zone: str | None) -> ZonedTimes:
    """Return the times on a zone's wall clock. A time without an offset is taken to be in that zone already."""
    if zone is None or times.offsets is None:
        return replace(times, zone=zone)
    instants = times.local - times.offsets
    local = np.where(np.isnat(instants), times.local, _to_wall_clock(instants, zone))
    return ZonedTimes(local, local - instants, zone)


def comparable_times(left: ZonedTimes, right: ZonedTimes) -> tuple[np.ndarray, np.ndarray]:
    """Return two arrays that can be compared: instants if both sides state offsets, and otherwise wall-clock times.

    A plain date thus means that day on the other side's own clock.
    """
    if left.offsets is None or right.offsets is None:
        return left.local, right.local
    return left.instants(), right.instants()
