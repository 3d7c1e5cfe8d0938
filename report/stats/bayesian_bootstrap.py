"""The Bayesian-bootstrap interval of a total, which is the headline interval of a saving.

The Bayesian bootstrap (Rubin, 1981) gives the observed values random shares from a Dirichlet distribution, and takes
quantiles of the total under those shares. Two things are done differently here:

- The caller adds pseudo-rows. These are fractions of a row at values that are possible, whether or not they were
  seen. They are the Dirichlet prior, and stand for rare, costly outcomes that the test rows happened to miss.
- The quantiles come from a saddlepoint approximation and not from random draws, so `verify` repeats them exactly.
  Unlike a normal approximation, it keeps the skew that rare, costly rows cause.

The combination, and the values that pseudo-rows are given, are this project's own. docs/method/simulations.md measures
the coverage of the result.

References
----------
Rubin, D. B. (1981). The Bayesian bootstrap. The Annals of Statistics 9(1), 130-134.

Lugannani, R. and Rice, S. (1980). Saddle point approximation for the distribution of the sum of independent random
variables. Advances in Applied Probability 12(2), 475-490.

Barndorff-Nielsen, O. E. (1986). Inference on full or partial parameters based on the standardized signed log
likelihood ratio. Biometrika 73(2), 307-322.

Kuonen, D. (1999). Saddlepoint approximations for distributions of quadratic forms in normal variables. Biometrika
86(4), 929-935.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from report.stats.arrays import Floats
from report.stats.sampling_error import Interval, typical_size, z_critical_value

PSEUDO_COUNT = 0.5
"""The rows that a pseudo-row counts as. A half for each outcome is the convention of the Jeffreys prior."""

# A judgement: more bins keep the shape of the values better, and make every step of the bisection slower.
_N_BINS = 512
# Each step halves a bracket that starts as (0, 1), so these find the saddlepoint to about 12 decimals.
_N_BISECTIONS = 42


@dataclass(frozen=True)
class Stratum:
    """A set of rows whose number was fixed in advance, with the distribution of their values."""

    values: Floats
    """The values that a row can have, those of the pseudo-rows included."""
    counts: Floats
    """How often each value was seen, plus its pseudo-count. These are the parameters of the Dirichlet distribution."""
    n_rows: int
    """The number of real rows."""


def bayesian_bootstrap_interval(strata: Sequence[Stratum], level: float) -> Interval:
    """Return the Bayesian-bootstrap interval (Rubin, 1981) of the total over all rows of all strata.

    A stratum's total is n_rows · Σ share · value, where the shares are Dirichlet(counts). Such shares are independent
    Gamma(count) variables, divided by their sum. Replacing that sum by its mean, Σ counts, leaves

        total − expected total ≈ Σ scale · Gamma(count), where scale = (value − mean) · n_rows / Σ counts.

    The quantiles of this sum of gammas come from the saddlepoint approximation.
    """
    means = [float(np.average(stratum.values, weights=stratum.counts)) for stratum in strata]
    expected_total = sum(stratum.n_rows * mean for stratum, mean in zip(strata, means, strict=True))
    scales_by_stratum = [
        (stratum.values - mean) * stratum.n_rows / stratum.counts.sum()
        for stratum, mean in zip(strata, means, strict=True)
    ]
    scales = np.concatenate(scales_by_stratum)
    shapes = np.concatenate([stratum.counts for stratum in strata])

    z = z_critical_value(level)
    low = expected_total - _saddlepoint_quantile(-scales, shapes, z)
    high = expected_total + _saddlepoint_quantile(scales, shapes, z)

    # A gamma variable is unbounded, but no total can pass that in which every row has the most extreme value.
    min_total = sum(stratum.n_rows * stratum.values.min() for stratum in strata)
    max_total = sum(stratum.n_rows * stratum.values.max() for stratum in strata)
    return float(max(low, min_total)), float(min(high, max_total))


def _saddlepoint_quantile(scales: Floats, shapes: Floats, z: float) -> float:
    """Return the quantile of X = Σ scale · Gamma(shape) at the probability Φ(z). X has a mean of 0, and z is above 0.

    X has the cumulant generating function K(s) = −Σ shape · log(1 − s · scale). Each saddlepoint s belongs to the
    value x = K'(s), and P(X ≤ x) is close to Φ(r*), where

        r* = w + log(u / w) / w,    w = √(2 · (s · x − K(s))),    u = s · √K''(s).

    This is Barndorff-Nielsen's (1986) form of the approximation of Lugannani and Rice (1980). Kuonen (1999) applies
    it to weighted sums of chi-squared variables, which are gammas too. Bisection finds the s at which r* equals z.
    """
    largest_scale = float(scales.max())
    if largest_scale <= 1e-12 * float(np.abs(scales).max()):  # X has no upper tail, but for rounding error.
        return 0.0
    # In units of the largest scale, K(s) is finite for s below 1. The saddlepoint therefore lies between 0 and 1.
    unit_scales = scales / largest_scale
    lower, upper = 0.0, 1.0
    quantile = 0.0
    for _ in range(_N_BISECTIONS):
        saddlepoint = (lower + upper) / 2
        tilted_scales = unit_scales / (1 - saddlepoint * unit_scales)
        cumulant = -float(shapes @ np.log1p(-saddlepoint * unit_scales))  # K(s)
        quantile = float(shapes @ tilted_scales)  # K'(s)
        curvature = float(shapes @ tilted_scales**2)  # K''(s)
        w = math.sqrt(max(2 * (saddlepoint * quantile - cumulant), 1e-300))
        u = saddlepoint * math.sqrt(curvature)
        r_star = w + math.log(u / w) / w
        if r_star > z:
            upper = saddlepoint
        else:
            lower = saddlepoint
    return quantile * largest_scale


def compress_values(values: Floats) -> tuple[Floats, Floats]:
    """Return about a thousand values at most, and their counts, with the same mean and variance as `values`.

    The range is cut into narrow bins. Each bin becomes two values, its mean ± its standard deviation, which share its
    rows equally. This shortcut is the project's own, and keeps the bisection as fast on a long table as on a short one.
    """
    if len(values) <= 2 * _N_BINS:
        return values, np.ones(len(values))
    minimum = values.min()
    bin_width = np.ptp(values) / _N_BINS or 1.0
    # Positions are in bin widths. The whole part is the bin, and the rest is the offset within it.
    offsets = (values - minimum) / bin_width
    bins = offsets.astype(np.intp)
    offsets -= bins

    bin_counts = np.bincount(bins)
    occupied_bins = np.flatnonzero(bin_counts)
    counts = bin_counts[occupied_bins]
    mean_offsets = np.bincount(bins, offsets)[occupied_bins] / counts
    mean_squares = np.bincount(bins, offsets**2)[occupied_bins] / counts
    deviations = np.sqrt(np.maximum(mean_squares - mean_offsets**2, 0))

    centres = occupied_bins + mean_offsets
    positions = np.concatenate([centres - deviations, centres + deviations])
    return minimum + bin_width * positions, np.tile(counts / 2, 2)


def continuous_saving_strata(row_savings: Floats) -> list[Stratum]:
    """Return the savings as one stratum, with a pseudo-row of their typical size on each side of zero.

    This suits continuous costs, whose possible outcomes cannot be listed.
    """
    values, counts = compress_values(row_savings)
    size = typical_size(row_savings)
    stratum = Stratum(
        values=np.append(values, [size, -size]),
        counts=np.append(counts, [PSEUDO_COUNT, PSEUDO_COUNT]),
        n_rows=len(row_savings),
    )
    return [stratum]
