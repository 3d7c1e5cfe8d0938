"""What one option cost, row by row, and the paired saving of one option over another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from report.measure.arrays import Array, Floats, Index
from report.measure.intervals import RUNS, Interval, Stratum, atoms, dirichlet, jackknife, over_windows, runs_of
from report.results.base import Figure

_TIMELESS = "dirichlet_jackknife"


class Ledger(Protocol):
    """An option's priced decisions on some rows. Totals, savings, segments and intervals all derive from it."""

    def __len__(self) -> int: ...

    @property
    def decided(self) -> Any:
        """The decisions alone, as the kind's rules make and price them."""

    @property
    def total(self) -> float: ...

    def row_costs(self) -> Floats: ...

    def take(self, index: Index) -> Self: ...

    def followed_by(self, others: Sequence[Self]) -> Self: ...

    def same_as(self, other: Self) -> bool:
        """Whether both decide alike on every row."""

    def saved_over(self, baseline: Self) -> list[Stratum]:
        """The savings of single rows, with pseudo-rows for outcomes that are possible however seldom they were seen."""

    @property
    def continuous(self) -> bool:
        """Whether its rows' costs take too many values for pseudo-rows to guard a small sample."""


@dataclass(frozen=True)
class Chance:
    """What varies together by chance: single rows, unless there are groups, dates or windows."""

    method: str
    """A name in `INTERVALS`."""
    groups: Array | None = None
    windows: Array | None = None
    starts: Floats | None = None
    """Where each window starts, in horizons."""
    times: Array | None = None

    def take(self, index: Index) -> "Chance":
        groups, windows, times = (None if c is None else c[index] for c in (self.groups, self.windows, self.times))
        return replace(self, groups=groups, windows=windows, times=times)

    @property
    def dated(self) -> bool:
        """Whether the method allows for dependence in time, and these rows are open to it."""
        return self.method != _TIMELESS and self.times is not None and self.windows is None

    @cached_property
    def runs(self) -> Array | None:
        """Each row's run of time, where there are enough dates."""
        return runs_of(self.times) if self.dated and self.times is not None else None

    @property
    def few_dates(self) -> bool:
        return self.dated and (self.runs is None or self.runs.max() + 1 < RUNS)

    @property
    def clusters(self) -> Array | None:
        """For the figures beside the saving, which allow for one kind of dependence: groups, or else runs of time."""
        return self.runs if self.groups is None else self.groups


def saving(model: Ledger, baseline: Ledger, chance: Chance, *, level: float = 0.95) -> Figure:
    """What the baseline costs less what the model costs, on the same rows."""
    value = baseline.total - model.total
    bounds = INTERVALS[chance.method](model, baseline, chance, level)
    if bounds is None:
        return Figure(value=value)
    return Figure(value=value, low=min(bounds[0], value), high=max(bounds[1], value))


def _dirichlet_jackknife(model: Ledger, baseline: Ledger, chance: Chance, level: float) -> Interval | None:
    if chance.windows is not None and chance.starts is not None:
        used = np.flatnonzero(np.bincount(chance.windows))
        totals = np.bincount(chance.windows, baseline.row_costs() - model.row_costs())[used]
        return over_windows(totals.astype(float), chance.starts[used], level)
    low, high = dirichlet(model.saved_over(baseline), level)
    if chance.groups is None and not model.continuous:
        return low, high
    other = jackknife(baseline.row_costs() - model.row_costs(), chance.groups, level)
    return None if other is None else (min(low, other[0]), max(high, other[1]))


def _runs_of_time(model: Ledger, baseline: Ledger, chance: Chance, level: float) -> Interval | None:
    bounds = _dirichlet_jackknife(model, baseline, chance, level)
    if bounds is None or chance.runs is None:
        return bounds
    if chance.few_dates:  # A stricter t on so few would doubt a saving that is plain on every one of them.
        level = min(level, 0.95)
    low, high = jackknife(baseline.row_costs() - model.row_costs(), chance.runs, level) or bounds
    return min(low, bounds[0]), max(high, bounds[1])


# Archived builds name these. A name keeps its arithmetic for good, and a better method gets a new one.
INTERVALS: dict[str, Callable[[Ledger, Ledger, Chance, float], Interval | None]] = {
    _TIMELESS: _dirichlet_jackknife,
    "runs_of_time": _runs_of_time,
}


def typical_size(values: Floats) -> float:
    """Σv²/Σ|v|, with the sign of the sum: the size of the rows that carry most of a skewed total."""
    mass = float(np.abs(values).sum())
    return float(np.copysign(values @ values / mass, values.sum())) if mass else 0.0


def either_way(saved: Floats) -> list[Stratum]:
    """The savings of single rows, with half a pseudo-row of their typical size on each side of zero."""
    (values, counts), size = atoms(saved), typical_size(saved)
    return [Stratum(np.append(values, [size, -size]), np.append(counts, [0.5, 0.5]), len(saved))]
