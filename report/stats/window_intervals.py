"""Intervals for a forecast's saving, from the totals of its few test windows.

A window is one forecast in a backtest, and covers one horizon. docs/method/simulations.md measures the coverage.

References
----------
Kendall, M. G. (1954). Note on bias in the estimation of autocorrelation. Biometrika 41, 403-404.

Olsson, U. (2005). Confidence intervals for the mean of a log-normal distribution. Journal of Statistics Education
13(1).

Satterthwaite, F. E. (1946). An approximate distribution of estimates of variance components. Biometrics Bulletin
2(6), 110-114.
"""

import math

import numpy as np
from scipy.special import stdtr

from report.stats.arrays import Floats
from report.stats.sampling_error import Interval, t_critical_value
from report.stats.sign_flips import sign_flip_interval

# The five values below are judgements.
# Two windows leave one degree of freedom, with which a t interval proves very little.
_MIN_WINDOWS = 3
# On fewer windows, a measured autocorrelation is mostly noise.
_MIN_WINDOWS_FOR_AUTOCORRELATION = 8
# The interval grows without limit as the autocorrelation nears 1.
_MAX_AUTOCORRELATION = 0.9
# A cost is erratic from this standard deviation of its logarithm. A lower value would doubt more steady forecasts.
_MIN_ERRATIC_LOG_SD = 0.35
# In logarithms, the cheapest window counts as at most this far below the next. One lucky window would otherwise
# inflate the variance, and so pass for a sign of costly ones.
_MAX_LOG_GAP_BELOW = 1.0

# This guards against overflow: a bound is at most e¹⁰ times the costliest window.
_MAX_LOG_EXCESS = 10


def window_total_interval(totals: Floats, starts: Floats, level: float) -> Interval | None:
    """Return the interval of the sum of the windows' `totals`, or None if they amount to under three separate windows.

    It inverts the sign-flip permutation test (see `sign_flips`), in which one huge win cannot hide the other wins.
    Student's t is used where the windows overlap, or are too few for that test to reach the level. `starts` are in
    horizons, so two windows overlap if their starts are less than 1 apart.
    """
    n_windows = len(totals)
    if n_windows < _MIN_WINDOWS:
        return None
    # Two windows count as correlated by the share of their periods that they have in common.
    overlaps = np.maximum(1 - np.abs(starts[:, None] - starts), 0)
    n_separate_windows = n_windows**2 / overlaps.sum()
    if n_separate_windows < _MIN_WINDOWS - 1e-9:
        return None
    multiplier = _t_multiplier(np.maximum(overlaps, _ar1_correlations(totals)), level)

    are_disjoint = overlaps.sum() < n_windows + 1e-9
    if are_disjoint:
        # Autocorrelation makes the test stricter: it runs at the level at which a plain t interval would be as wide.
        # This adjustment is the project's own.
        tail = float(stdtr(n_windows - 1, -multiplier))
        per_window = sign_flip_interval(totals, tail)
        if per_window is not None:
            return n_windows * per_window[0], n_windows * per_window[1]

    total = float(totals.sum())
    half_width = multiplier * float(totals.std(ddof=1)) * math.sqrt(n_windows)
    return total - half_width, total + half_width


def _ar1_correlations(totals: Floats) -> Floats:
    """Return the windows' correlation matrix under an AR(1) model, or the identity if they are too few to fit one."""
    n_windows = len(totals)
    centred = totals - totals.mean()
    sum_of_squares = float(centred @ centred)
    if n_windows < _MIN_WINDOWS_FOR_AUTOCORRELATION or not sum_of_squares:
        return np.eye(n_windows)
    measured = float(centred[1:] @ centred[:-1]) / sum_of_squares
    # A short series understates its autocorrelation ρ by about (1 + 3ρ) / n (Kendall, 1954).
    corrected = measured + (1 + 3 * measured) / n_windows
    autocorrelation = min(max(corrected, 0), _MAX_AUTOCORRELATION)
    lags = np.abs(np.arange(n_windows)[:, None] - np.arange(n_windows))
    return np.asarray(autocorrelation**lags)


def _t_multiplier(correlations: Floats, level: float) -> float:
    """Return the half-width of the t interval for a mean of correlated values, in the usual standard errors.

    For uncorrelated values this is the quantile of Student's t. The degrees of freedom are Satterthwaite's (1946).
    """
    n_values = len(correlations)
    centred = correlations - correlations.mean(axis=0)
    # This is the expected sum of squares about the mean, for values of unit variance. It is n − 1 with no correlation.
    expected_squares = np.trace(centred)
    degrees_of_freedom = expected_squares**2 / float((centred * centred.T).sum())
    variance_inflation = correlations.sum() / n_values * (n_values - 1) / expected_squares
    return t_critical_value(level, degrees_of_freedom) * math.sqrt(variance_inflation)


def lognormal_saving_bound(model_costs: Floats, baseline_costs: Floats, level: float) -> float | None:
    """Return a lower bound on the total saving of a model whose cost is erratic from window to window.

    Return None if its cost is steady, or if any window costs nothing. An erratic cost has a long upper tail, which a
    few windows mostly miss. So its mean gets Cox's upper bound for a lognormal mean, with Student's t (Olsson, 2005).
    The swings that it shares with the baseline are taken out first, which is the project's own step.
    """
    if min(model_costs.min(), baseline_costs.min()) <= 0:
        return None
    n_windows = len(model_costs)
    log_costs = np.log(model_costs)
    shared_swings = _shared_swings(log_costs, np.log(baseline_costs))
    residuals = log_costs - shared_swings
    second_lowest = np.sort(residuals)[1]
    residuals = np.maximum(residuals, second_lowest - _MAX_LOG_GAP_BELOW)
    variance = float(residuals.var(ddof=1))
    if variance < _MIN_ERRATIC_LOG_SD**2:
        return None

    log_mean = residuals.mean() + variance / 2
    standard_error = math.sqrt(variance / n_windows + variance**2 / 2 / (n_windows - 1))
    log_mean_bound = log_mean + t_critical_value(level, n_windows - 1) * standard_error
    mean_bound = np.exp(min(log_mean_bound, log_costs.max() + _MAX_LOG_EXCESS))
    max_model_cost = mean_bound * np.exp(shared_swings).sum()
    return float(baseline_costs.sum() - max_model_cost)


def _shared_swings(model_log_costs: Floats, baseline_log_costs: Floats) -> Floats:
    """Return the part of the model's log costs that follows the baseline's: a regression with a slope from 0 to 1."""
    baseline_swings = baseline_log_costs - baseline_log_costs.mean()
    slope = model_log_costs @ baseline_swings / (baseline_swings @ baseline_swings or 1)
    return np.asarray(baseline_swings * np.clip(slope, 0, 1))
