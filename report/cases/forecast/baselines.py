"""The six forecasts that need no model. Each reads only the rows before the window's start."""

import numpy as np

from report.cases.forecast.panel import Panel
from report.measure.arrays import Array, Floats

_RECENT = 4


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
        return {
            "last": truth[last],
            "mean": self._mean(truth, past)[series],
            "recent_mean": self._mean(truth, recent)[series],
            "drift": truth[last] + slope * (position - panel.position[last]),
            "seasonal": np.where(lacks, truth[last], truth[same_period]),
            "seasonal_trend": np.where(lacks, truth[last], truth[same_period] + seasons * growth),
        }, lacks
