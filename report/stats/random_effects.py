"""The prediction interval of a mean in the next period, from its estimates in a few past periods.

The periods are treated as the studies of a random-effects meta-analysis. Each has a true mean of its own, which is
drawn around a common level or a linear trend, and is measured with a sampling error of known variance. The periods are
weighted by their sizes and not by their precision, since a period with no costly row would pass for a precise one.

The interval has the form of Higgins et al. (2009). Their t has k − 2 degrees of freedom for k studies, which with three
periods would prove nothing. Here it has the residual degrees of freedom, as in a regression. docs/method/simulations.md
measures the coverage.

References
----------
Higgins, J. P. T., Thompson, S. G. and Spiegelhalter, D. J. (2009). A re-evaluation of random-effects meta-analysis.
Journal of the Royal Statistical Society A 172(1), 137-159.

DerSimonian, R. and Laird, N. (1986). Meta-analysis in clinical trials. Controlled Clinical Trials 7(3), 177-188.
"""

import math
from dataclasses import dataclass

import numpy as np

from report.stats.arrays import Floats
from report.stats.sampling_error import Interval, t_critical_value, z_critical_value

MIN_PERIODS = 3
"""The fewest periods for an interval. Two leave one degree of freedom, with which a t interval proves very little."""

# A trend is fitted if its slope differs from zero at this confidence level. Without one, a saving that grows from each
# period to the next would pass for an erratic one. Both values are judgements.
_TREND_LEVEL = 0.9
_MIN_PERIODS_FOR_TREND = 4

# Means that differ by less than this share of their size differ only by rounding error.
_ROUNDING_TOLERANCE = 1e-9


@dataclass(frozen=True)
class NextPeriod:
    """What the past periods say of the true mean in the next one."""

    mean: float
    interval: Interval
    slope: float
    """The change from one period to the next, or 0 if there is no clear trend."""
    is_limited: bool = False
    """Whether `limit_to_observed` has moved an end of the interval."""


def predict_next_period(means: Floats, variances: Floats, sizes: Floats, level: float) -> NextPeriod | None:
    """Return the prediction for the next period, or None if the periods differ no more than sampling error predicts.

    The arrays have an entry for each of at least `MIN_PERIODS` periods, oldest first. `variances` are those of the
    means' sampling errors.

    >>> variances, sizes = np.full(5, 0.25), np.ones(5)
    >>> predict_next_period(np.array([10.0, 10.5, 9.5, 10.0, 10.0]), variances, sizes, 0.95) is None
    True
    >>> erratic = predict_next_period(np.array([10.0, 14.0, 6.0, 8.0, 12.0]), variances, sizes, 0.95)
    >>> [round(end, 1) for end in erratic.interval]
    [0.5, 19.5]
    """
    if np.ptp(means) <= _ROUNDING_TOLERANCE * np.abs(means).max():
        return None
    fit = _fit_periods(means, variances, sizes, with_trend=False)
    if not fit.between_variance:
        return None

    slope = 0.0
    if len(means) >= _MIN_PERIODS_FOR_TREND:
        trend_fit = _fit_periods(means, variances, sizes, with_trend=True)
        slope_weights = trend_fit.coefficient_weights[1]
        slope_margin = trend_fit.t_value(_TREND_LEVEL) * math.sqrt(trend_fit.variance_of(slope_weights))
        if abs(slope_weights @ means) > slope_margin:
            fit = trend_fit
            slope = float(slope_weights @ means)

    next_weights = fit.coefficient_weights[0]
    next_mean = float(next_weights @ means)
    half_width = fit.t_value(level) * math.sqrt(fit.between_variance + fit.variance_of(next_weights))
    return NextPeriod(next_mean, (next_mean - half_width, next_mean + half_width), slope)


def limit_to_observed(prediction: NextPeriod, means: Floats, variances: Floats, level: float) -> NextPeriod:
    """Return the prediction, kept on one side of zero if every one of enough periods is proven to be on that side.

    A normal tail that is fitted to a few periods can reach far beyond any of them. Where it crosses zero against a
    unanimous sign test, it is cut at the outermost bound of the periods' own intervals. This rule is the project's own.

    >>> means, variances = np.array([9.0, 9.0, 9.0, 9.0, 5.0, 3.0]), np.ones(6)
    >>> round(limit_to_observed(NextPeriod(7, (-1, 15), 0), means, variances, 0.95).interval[0], 2)
    1.04
    """
    is_sign_test_significant = 0.5 ** len(means) <= (1 - level) / 2
    low, high = prediction.interval
    if not is_sign_test_significant:
        return prediction
    margins = z_critical_value(level) * np.sqrt(variances)
    lowest = float((means - margins).min())
    highest = float((means + margins).max())
    if low <= 0 < lowest:
        low = lowest
        high = max(high, lowest)
    elif highest < 0 <= high:
        low = min(low, highest)
        high = highest
    else:
        return prediction
    return NextPeriod(float(np.clip(prediction.mean, low, high)), (low, high), prediction.slope, is_limited=True)


@dataclass(frozen=True)
class _Fit:
    """A weighted least-squares fit to the periods' means, whose intercept is the mean of the next period."""

    coefficient_weights: Floats
    """A row for the intercept and one for any slope. Each coefficient is the product of its row with the means."""
    sampling_variances: Floats
    between_variance: float
    """The variance of the periods' true means about the fit, known as τ²."""
    degrees_of_freedom: int

    def variance_of(self, weights: Floats) -> float:
        """Return the variance of a weighted sum of the periods' means."""
        return float(weights**2 @ (self.sampling_variances + self.between_variance))

    def t_value(self, level: float) -> float:
        return t_critical_value(level, self.degrees_of_freedom)


def _fit_periods(means: Floats, variances: Floats, sizes: Floats, *, with_trend: bool) -> _Fit:
    """Fit a level or a line, and estimate τ² by the method of moments (DerSimonian and Laird, 1986)."""
    n_periods = len(means)
    n_coefficients = 2 if with_trend else 1
    # The next period is at position 0.
    design = np.vander(np.arange(-n_periods, 0), n_coefficients, increasing=True)
    shares = sizes / sizes.sum()
    weighted_design = design.T * shares
    coefficient_weights = np.linalg.solve(weighted_design @ design, weighted_design)

    residual_maker = np.eye(n_periods) - design @ coefficient_weights
    sum_of_squares = float(shares @ (residual_maker @ means) ** 2)
    # The expected sum of squares is the product of these with the periods' total variances.
    variance_weights = shares @ residual_maker**2
    expected_by_chance = float(variance_weights @ variances)
    return _Fit(
        coefficient_weights=np.asarray(coefficient_weights, dtype=float),
        sampling_variances=variances,
        between_variance=max(sum_of_squares - expected_by_chance, 0) / float(variance_weights.sum()),
        degrees_of_freedom=n_periods - n_coefficients,
    )
