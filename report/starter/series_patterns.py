"""What a panel's target shows: whether it persists, which season it has, and whether zeros are omitted.

The thresholds are judgements. What they give is a guess, which the drafted config asks the user to correct.
"""

import numpy as np
import pandas as pd

from report.stats.arrays import Floats
from report.tasks.forecast.panel import Panel

# These are the usual seasons: quarters, days of the week, months, hours and weeks.
_USUAL_SEASONS = (4, 7, 12, 24, 52)
# The autocorrelation over a season must exceed that over half of one by this much, and by so many standard errors.
_MIN_SEASONAL_CONTRAST = 0.2
_MIN_SEASONAL_Z_SCORE = 3
# A multiple of a season repeats as well, so the shortest is taken that has this share of the best contrast.
_NEARLY_BEST_SHARE = 0.7


def may_omit_zeros(panel: Panel) -> bool:
    """Return whether no value is 0, though the usual series comes within one usual change of it."""
    by_series = pd.Series(panel.truth).groupby(panel.series)
    lowest = by_series.min()
    usual_changes = by_series.diff().abs().groupby(panel.series).mean()
    comes_close = (lowest == 1) | (lowest <= usual_changes)
    return bool(lowest.min() > 0 and comes_close.mean() >= 0.5)


def find_season(panel: Panel) -> int:
    """Return the usual season after which the target's departures from its trend repeat, or 1 if there is none."""
    deviations = _standardise_by_series(panel, panel.truth)
    periods = _standardise_by_series(panel, panel.period.astype(float))
    slopes = pd.Series(deviations * periods).groupby(panel.series).transform("mean").to_numpy()
    residuals = _standardise_by_series(panel, deviations - slopes * periods)

    contrasts = {}
    for season in _USUAL_SEASONS:
        correlation, n_pairs = _autocorrelation(panel, residuals, lag=season)
        if n_pairs < season * panel.n_series:  # It takes two whole seasons to see one repeat.
            continue
        contrast = correlation - _autocorrelation(panel, residuals, lag=season // 2)[0]
        min_contrast = max(_MIN_SEASONAL_CONTRAST, _MIN_SEASONAL_Z_SCORE * (2 / n_pairs) ** 0.5)
        if contrast >= min_contrast and correlation >= min_contrast / 2:
            contrasts[season] = contrast
    good_enough = _NEARLY_BEST_SHARE * max(contrasts.values(), default=0)
    return min((season for season in contrasts if contrasts[season] >= good_enough), default=1)


def lag_one_autocorrelation(panel: Panel) -> float:
    """Return how closely each value of a series follows on from the one before, from −1 to 1."""
    correlation, _ = _autocorrelation(panel, _standardise_by_series(panel, panel.truth), lag=1)
    return correlation


def _standardise_by_series(panel: Panel, values: Floats) -> Floats:
    """Return the values with a mean of 0 and a variance of 1 in each series, or as zeros where it is flat."""
    by_series = pd.Series(values).groupby(panel.series)
    spreads = by_series.transform("std", ddof=0).to_numpy()
    deviations = values - by_series.transform("mean").to_numpy()
    return np.asarray(np.divide(deviations, spreads, out=np.zeros(len(values)), where=spreads > 1e-9))


def _autocorrelation(panel: Panel, standardised: Floats, *, lag: int) -> tuple[float, int]:
    """Return the mean product of the values that are `lag` periods apart in a series, and the number of such pairs."""
    earlier_rows = panel.row_at(panel.series, panel.period - lag)
    products = (standardised * standardised[earlier_rows])[earlier_rows >= 0]
    return float(products.sum() / max(len(products), 1)), len(products)
