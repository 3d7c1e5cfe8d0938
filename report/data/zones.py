"""Two readings of a moment: its wall clock, for calendars, and its instant, for order and spacing."""

from dataclasses import dataclass, replace
from datetime import datetime, timezone, tzinfo

import numpy as np
import pandas as pd

MOMENT, OFFSET = "datetime64[us]", "timedelta64[us]"
# Databases write 9999-12-31 for "never", and a zone's rules cannot be applied at the ends of the calendar.
_RULED = np.datetime64("1700-01-01", "us"), np.datetime64("9999-01-01", "us")


@dataclass(frozen=True)
class Times:
    local: np.ndarray
    """The wall clock, or the numbers of periods."""
    offsets: np.ndarray | None = None
    """From UTC: NaT for a cell that states none, and None where no cell does."""
    zone: str | None = None
    """The source's `timezone`."""

    def take(self, rows: np.ndarray) -> "Times":
        return Times(self.local[rows], None if self.offsets is None else self.offsets[rows], self.zone)

    @property
    def unstated(self) -> np.ndarray:
        """Which cells have a time and no offset."""
        return ~pd.isna(self.local) & (True if self.offsets is None else np.isnat(self.offsets))

    @property
    def stated(self) -> np.ndarray:
        """The distinct offsets, in order."""
        return np.array([], OFFSET) if self.offsets is None else np.unique(self.offsets[~np.isnat(self.offsets)])

    def instants(self, later: np.ndarray | bool = False) -> np.ndarray:
        """In UTC, where offsets or the zone tell. `later` marks the second pass of an hour that the clocks repeat."""
        if self.offsets is not None and not self.unstated.any():
            return np.asarray(self.local - self.offsets)
        if self.zone:
            first = ~np.broadcast_to(later, len(self.local))
            ruled = np.clip(self.local, *_RULED)
            placed = pd.DatetimeIndex(ruled).tz_localize(self.zone, first, "shift_forward")
            assumed = placed.tz_convert(None).to_numpy(MOMENT) + (self.local - ruled)
        else:
            assumed = self.local - self.stated[0] if len(self.stated) else self.local
        return np.where(self.unstated, assumed, self.local if self.offsets is None else self.local - self.offsets)

    @property
    def skipped(self) -> np.ndarray:
        """Which cells name a time that the zone's clocks jumped over."""
        return np.asarray(self.unstated & (wall_clock(self.instants(), self.zone or "UTC") != self.local))

    @property
    def note(self) -> str | None:
        """Whose clock the times are on, for `check`."""
        if self.zone:
            return f"{'taken as local time in' if self.offsets is None else 'converted to'} {self.zone}"
        names = ", ".join(str(timezone(offset)) for offset in self.stated.tolist())
        return f"days are those of its own clock ({names}), unless timezone names another" if names else None


def wall_clock(instants: np.ndarray, zone: str | tzinfo) -> np.ndarray:
    ruled = np.clip(instants, *_RULED)
    local = pd.DatetimeIndex(ruled, tz="UTC").tz_convert(zone).tz_localize(None).to_numpy(MOMENT)
    return np.asarray(np.clip(local + (instants - ruled), np.datetime64(datetime.min), np.datetime64(datetime.max)))


def of_stamps(stamps: "pd.Series[pd.Timestamp]") -> Times:
    """From pandas' own dates, with or without a zone."""
    if stamps.dt.tz is None:
        return Times(stamps.to_numpy(MOMENT))
    instants = stamps.dt.tz_convert(None).to_numpy(MOMENT)
    local = wall_clock(instants, stamps.dt.tz)
    return Times(local, local - instants)


def in_zone(times: Times, zone: str | None) -> Times:
    """Times with an offset are converted. Those without one are taken to be in the zone already."""
    if zone is None or times.offsets is None:
        return replace(times, zone=zone)
    instants = times.local - times.offsets
    local = np.where(np.isnat(instants), times.local, wall_clock(instants, zone))
    return Times(local, local - instants, zone)


def comparable(one: Times, other: Times) -> tuple[np.ndarray, np.ndarray]:
    """Instants where both sides state offsets, so that a plain date means that day on the other's own clock."""
    if one.offsets is None or other.offsets is None:
        return one.local, other.local
    return one.instants(), other.instants()
