"""The design, put together."""

from dataclasses import dataclass

import numpy as np

from report.core import Chance, Design, Ledger, Metrics
from report.designs.windows import checks, figures, telling
from report.judge.trial import Scoring
from report.measure.arrays import Array, Floats
from report.measure.intervals import Interval, over_windows, with_bad_windows


@dataclass(frozen=True, kw_only=True)
class ByWindow(Chance):
    """The rows of a window share their luck."""

    windows: Array
    series: Array
    starts: tuple[float, ...]
    """Of each window, in horizons."""

    @property
    def clusters(self) -> Array:
        return self.windows

    @property
    def cells(self) -> Array:
        return self.series.astype(np.int64) * len(self.starts) + self.windows

    def _totals(self, ledger: Ledger) -> Floats:
        return np.bincount(self.windows, ledger.row_costs())[np.bincount(self.windows) > 0].astype(float)

    def _over(self, totals: Floats, level: float) -> Interval | None:
        return over_windows(totals, np.array(self.starts)[np.flatnonzero(np.bincount(self.windows))], level)

    def plain(self, model: Ledger, baseline: Ledger, level: float) -> Interval | None:
        return self._over(self._totals(baseline) - self._totals(model), level)

    def bounds(self, model: Ledger, baseline: Ledger, level: float) -> Interval | None:
        if (found := self.plain(model, baseline, level)) is None:
            return None
        low, high = self._least(model, baseline, level, found[0]), -self._least(baseline, model, level, -found[1])
        least = with_bad_windows(self._totals(model), self._totals(baseline), level)
        # With few windows that bound runs away, so it is held to what withholds proof.
        return low if least is None else min(low, max(least, min(low, 0) - (found[1] - found[0]) / 4)), high

    def _least(self, model: Ledger, baseline: Ledger, level: float, low: float) -> float:
        """One great win widens the interval until it hides all the others. So it may count as the second best."""
        totals = self._totals(baseline) - self._totals(model)
        capped = self._over(np.minimum(totals, np.sort(totals)[-2]), level)
        return capped[0] if capped and low <= 0 < capped[0] else low

    def caps(self, model: Ledger, baseline: Ledger, level: float) -> bool:
        plain, found = self.plain(model, baseline, level), self.bounds(model, baseline, level)
        return bool(plain and found and plain[0] <= 0 < found[0])

    @property
    def units(self) -> int | None:
        return int(np.count_nonzero(np.bincount(self.windows)))


_METRICS = Metrics(names=("mase",), headline=["mae", "rmse", "bias", "mase"])
_SCORING = Scoring(
    figures=figures.figures,
    of_option=(figures.option_details,),
    of_study=(figures.study_details,),
    series=figures.every_series,
)

WINDOWS = Design(
    chance=lambda rows, terms: ByWindow(windows=rows["window"], series=rows["series"], starts=(*terms.window_starts,)),
    folds=lambda rows, terms: rows["window"],
    separate=False,
    # Such a baseline's cost swings with the season, which would hide any lead.
    far=1.5,
    baselines=tuple(telling.NAMES.baselines),
    offers=(_METRICS, _SCORING, checks.CHECKS, telling.NAMES, telling.TELLING),
)
