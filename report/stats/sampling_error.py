"""What the intervals and tests share: critical values, and corrections for weighted or grouped rows.

A design effect is the factor by which weights or groups multiply the variance of an estimate. A number of cases
divided by it is the effective sample size.

References
----------
Kish, L. (1965). Survey Sampling.

Woodruff, R. S. (1971). A simple method for approximating the variance of a complicated estimate. Journal of the
American Statistical Association 66.
"""

import numpy as np
from scipy.special import ndtri, stdtrit

from report.stats.arrays import Array, Floats, apply_weights, weighted_mean

Interval = tuple[float, float]
"""The lower and the upper end of an interval."""


def z_critical_value(level: float) -> float:
    """Return the two-sided critical value of the standard normal distribution, which is 1.96 for a level of 0.95."""
    return float(ndtri((1 + level) / 2))


def t_critical_value(level: float, degrees_of_freedom: float) -> float:
    """Return the two-sided critical value of Student's t distribution."""
    return float(stdtrit(degrees_of_freedom, (1 + level) / 2))


def typical_size(values: Floats) -> float:
    """Return Σv² / Σ|v| with the sign of the sum, or 0 if all the values are zero.

    This is the mean magnitude, with each value weighted by its own magnitude. It is therefore the size of the rows
    that carry most of a skewed total. A sum of sample weights divided by it is Kish's (1965) effective sample size.
    """
    total_magnitude = float(np.abs(values).sum())
    if not total_magnitude:
        return 0.0
    return float(np.copysign(values @ values / total_magnitude, values.sum()))


def variance_of_mean(values: Array, weights: Floats | None, groups: Array | None = None) -> float:
    """Return the sampling variance of a weighted mean, by linearisation (Woodruff, 1971).

    With `groups`, it is the larger of the variances by row and by group, so that groups never lower it.

    >>> variance_of_mean(np.array([1.0, 3.0]), None)
    0.5
    """
    total_weight = len(values) if weights is None else weights.sum()
    residuals = apply_weights(values - weighted_mean(values, weights), weights) / total_weight
    variance = float(residuals @ residuals)
    if groups is None:
        return variance
    group_sums = np.bincount(groups, residuals)
    return max(variance, float(group_sums @ group_sums))


def design_effect(values: Array, groups: Array | None, weights: Floats | None = None) -> float:
    """Return the variance of the mean of `values`, over what it would be with an independent row for each case.

    This is Kish's (1965) design effect, estimated as a factor for the weights times a factor for the groups. The
    factor for the groups is at least 1, so that groups never narrow an interval.
    """
    if (groups is None and weights is None) or not len(values):
        return 1.0
    residuals = values - weighted_mean(values, weights)
    weighted_residuals = apply_weights(residuals, weights)
    sum_of_squares = float(weighted_residuals @ weighted_residuals)

    if weights is None:
        weight_effect = 1.0
    elif np.ptp(values.astype(float)):
        weight_effect = sum_of_squares / float(weighted_residuals @ residuals)
    else:  # Constant values have no variance to compare, so the weights alone decide.
        weight_effect = typical_size(weights)

    if groups is None or not sum_of_squares:
        return weight_effect
    group_sums = np.bincount(groups, weighted_residuals)
    group_effect = max(float(group_sums @ group_sums) / sum_of_squares, 1.0)
    return weight_effect * group_effect


def rate_design_effect(hits: Floats, misses: Floats) -> float:
    """Return the design effect of sample weights on the rate hits / (hits + misses).

    Each argument is a pair: the sum of the weights of those rows, and the sum of their squared weights. The result is
    the weights' factor in `design_effect` for values of 0 and 1, worked out from these sums alone.
    """
    n_cases, sum_of_squares = hits + misses
    overall_weight = sum_of_squares / (n_cases or 1)
    hit_weight = hits[1] / hits[0] if hits[0] else overall_weight
    miss_weight = misses[1] / misses[0] if misses[0] else overall_weight
    return float((hit_weight * misses[0] + miss_weight * hits[0]) / (n_cases or 1))


def linearize_ratio(amounts: Floats, weights: Floats | None) -> Floats:
    """Return weighted `amounts` with the same total, less the variation that is only due to unequal weights.

    A saving is wanted for a given number of cases, so a sample that happens to stand for more has not saved more.
    What matters is thus the ratio Σ amounts / Σ weights. This is its Taylor linearisation (Woodruff, 1971): an
    ordinary interval for the total of the result has the ratio's sampling error.
    """
    if weights is None or not len(weights):
        return amounts
    amount_per_case = amounts.sum() / weights.sum()
    return np.asarray(amounts - (weights - weights.mean()) * amount_per_case)
