"""The forecasts that need no model. Each reads only the rows before the window's start."""

import numpy as np

from report.cases.forecast.panel import Panel
from report.measure.arrays import Array, Floats

_RECENT = 4
_SEASONS = 8
_MANY_ZEROS = 0.2
# They came after the first release, so a config's own ids win over them.
UNRESERVED = ("seasonal_mean", "zero")


def often_zero(panel: Panel) -> bool:
    return bool(np.count_nonzero(panel.truth == 0) >= _MANY_ZEROS * len(panel.truth))


class Baselines:
    def __init__(self, panel: Panel, season: int) -> None:
        self.panel, self.season = panel, season
        earlier = panel.at(panel.series, panel.position - season)
        self._paired = earlier >= 0
        self._changes = panel.truth - panel.truth[earlier]

    def _mean(self, values: Floats, among: Array) -> Floats:
        """For each series; NaN for one with no such rows."""
        series, count = self.panel.series[among], self.panel.count
        rows = np.bincount(series, minlength=count)
        return np.where(rows > 0, np.bincount(series, values[among], count) / np.maximum(rows, 1), np.nan)

    def scales(self, starts: Array) -> Floats:
        """For each series, the mean absolute change over one season: the denominator of MASE."""
        return self._mean(np.abs(self._changes), self.panel.past(starts) & self._paired)

    def forecasts(self, starts: Array, rows: Array) -> tuple[dict[str, Floats], Array]:
        """For rows whose series has a past, and which of them lacked last season's value and got the last one."""
        panel, past = self.panel, self.panel.past(starts)
        truth, series, position = panel.truth, panel.series[rows], panel.position[rows]
        newest = panel.before(np.arange(panel.count), starts)
        recent = past & (np.arange(len(truth)) > newest[panel.series] - _RECENT)
        last, first = newest[series], panel.firsts[series]
        slope = (truth[last] - truth[first]) / np.maximum(panel.position[last] - panel.position[first], 1)
        seasons = (position - starts[series]) // self.season + 1
        same_period = panel.at(series, position - seasons * self.season)
        lacks = same_period < 0
        growth = np.nan_to_num(self._mean(self._changes, past & self._paired))[series]
        mean, sums, counts = self._mean(truth, past)[series], np.zeros(len(rows)), np.zeros(len(rows))
        for back in range(_SEASONS):
            found = panel.at(series, position - (seasons + back) * self.season)
            sums, counts = sums + np.where(found >= 0, truth[found], 0), counts + (found >= 0)
        return {
            "last": truth[last],
            "mean": mean,
            "recent_mean": self._mean(truth, recent)[series],
            "drift": truth[last] + slope * (position - panel.position[last]),
            "seasonal": np.where(lacks, truth[last], truth[same_period]),
            "seasonal_trend": np.where(lacks, truth[last], truth[same_period] + seasons * growth),
            "seasonal_mean": np.where(counts > 0, sums / np.maximum(counts, 1), mean),
            "zero": np.zeros(len(rows)),
        }, lacks
