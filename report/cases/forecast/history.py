"""What stands beside a forecast's predictions: the series themselves, and what is amiss in them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from report.cases.forecast.calendar import Calendar
from report.cases.forecast.panel import Panel
from report.cases.forecast.windows import WindowRows
from report.measure.arrays import Array, Floats
from report.predictions.moments import moment
from report.results.numbers import Flaw

_EXAMPLES = 5


@dataclass(frozen=True)
class ShuffledErrors:
    """A model's absolute errors when the rows before the test windows are split at random, with their true lags."""

    held: Floats
    training: Floats


@dataclass(frozen=True)
class SeriesHistory:
    panel: Panel
    times: Array
    calendar: Calendar
    names: list[str]
    """Of the series; empty where there is one."""
    absent: float
    """The share of the periods inside the series that had no row."""
    season: int
    windows: tuple[WindowRows, ...]
    fallback_rows: int
    """Test rows that lacked last season's value."""
    shuffled: dict[str, ShuffledErrors]

    def flaws(self) -> dict[Any, Flaw]:
        panel = self.panel
        missing = np.where(np.diff(panel.series) == 0, np.diff(panel.position) - 1, 0)
        gaps = np.flatnonzero(missing)
        first_test = next(window for window in self.windows if window.is_test)
        behind = np.bincount(panel.series[panel.past(first_test.starts)], minlength=panel.count)
        short = np.flatnonzero(behind < self.season)
        flaws = {
            "missing_periods": Flaw(
                count=int(missing.sum()),
                series=self._named(np.unique(panel.series[gaps])),
                times=[moment(time) for time in np.unique(self.times[gaps])[:_EXAMPLES]],
            ),
            "short_series": Flaw(count=len(short), series=self._named(short)),
        }
        return {code: flaw for code, flaw in flaws.items() if flaw.count}

    def _named(self, series: Array) -> list[str]:
        return [self.names[k] for k in series[:_EXAMPLES]] if self.names else []
