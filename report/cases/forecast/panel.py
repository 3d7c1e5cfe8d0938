"""Many series in flat arrays, sorted by series and then by period."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from report.measure.arrays import Array, Floats


@dataclass(frozen=True)
class Panel:
    series: Array
    position: Array
    """The period's number on the calendar that all series share."""
    truth: Floats

    @property
    def count(self) -> int:
        return int(self.series[-1]) + 1

    @cached_property
    def _width(self) -> int:
        return int(self.position.max()) + 2

    @cached_property
    def _keys(self) -> Array:
        return self.series.astype(np.int64) * self._width + self.position

    @cached_property
    def firsts(self) -> Array:
        """The first row of each series."""
        return np.searchsorted(self.series, np.arange(self.count))

    @property
    def lasts(self) -> Array:
        return np.append(self.firsts[1:] - 1, len(self.series) - 1)

    def before(self, series: Array, position: Array) -> Array:
        """The last row of the series before this period. It lies before the series' first row where there is none."""
        keys = series.astype(np.int64) * self._width + np.clip(position, 0, self._width - 1)
        return np.asarray(np.searchsorted(self._keys, keys) - 1)

    def at(self, series: Array, position: Array) -> Array:
        """The row of the series at this period, or −1."""
        rows = self.before(series, position + 1)
        return np.where((self.series[rows] == series) & (self.position[rows] == position), rows, -1)

    def past(self, starts: Array) -> Array:
        """Which rows lie before their series' start."""
        return np.asarray(self.position < starts[self.series])
