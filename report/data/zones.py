"""Two readings of a moment: its wall clock, for calendars, and its instant, for order and spacing."""

from dataclasses import dataclass, replace
from datetime import timezone

import numpy as np
import pandas as pd

MOMENT, OFFSET = "datetime64[us]", "timedelta64[us]"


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
            placed = pd.DatetimeIndex(self.local).tz_localize(self.zone, first, "shift_forward")
            assumed = placed.tz_convert(None).to_numpy(MOMENT)
        else:
            assumed = self.local - self.stated[0] if len(self.stated) else self.local
        return assumed if self.offsets is None else np.where(self.unstated, assumed, self.local - self.offsets)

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


def wall_clock(instants: np.ndarray, zone: str) -> np.ndarray:
    return pd.DatetimeIndex(instants, tz="UTC").tz_convert(zone).tz_localize(None).to_numpy(MOMENT)


def of_stamps(stamps: "pd.Series[pd.Timestamp]") -> Times:
    """From pandas' own dates, with or without a zone."""
    local = stamps.dt.tz_localize(None).to_numpy(MOMENT)
    return Times(local, None if stamps.dt.tz is None else local - stamps.dt.tz_convert(None).to_numpy(MOMENT))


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
