"""Regression discontinuity: whether the rate of positives jumps at the score from which rows were acted on.

Such a jump suggests that the action changed the recorded outcomes. The design is the standard one (Imbens and Lemieux,
2008). The binning, the two bandwidths and the choice of scale are this project's own.

References
----------
Firth, D. (1993). Bias reduction of maximum likelihood estimates. Biometrika 80(1), 27-38.

Imbens, G. W. and Lemieux, T. (2008). Regression discontinuity designs: a guide to practice. Journal of Econometrics
142(2), 615-635.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri, stdtr

from report.stats.arrays import Array, Floats, apply_weights, take_optional
from report.stats.sampling_error import design_effect

BANDWIDTHS = (0.1, 0.4)
"""The shares of all rows that are used on each side of the threshold.

They are a judgement: the narrow one follows a trend that bends, and the wide one has the power.
"""

# These are judgements too. More bins show a poor fit better, and leave fewer rows in each.
_BINS_PER_SIDE = 10
# Five bins leave two degrees of freedom by which to judge a fit of three coefficients.
_MIN_BINS = 5
# Thirty rows are the usual rule of thumb for a normal approximation.
_MIN_ROWS_PER_SIDE = 30
# The fit is cheap, so it takes a fixed, generous number of steps and tests for no convergence.
_N_NEWTON_STEPS = 40


@dataclass(frozen=True)
class Jump:
    """A fitted step in the rate of positives at a threshold."""

    rate_below: float
    """The fitted rate just below the threshold."""
    rate_above: float
    """The fitted rate just above it."""
    z: float
    """The step in log odds over its standard error."""
    dispersion: float
    """Pearson's statistic for each degree of freedom, which measures a poor fit. Above 1 it has already shrunk `z`."""
    degrees_of_freedom: int

    def p_value(self, direction: int) -> float:
        """Return the one-sided p-value of a drop (`direction` −1) or of a rise (1).

        A dispersion that has shrunk `z` was itself estimated from a few bins, which calls for Student's t.
        """
        z = -direction * self.z
        return float(stdtr(self.degrees_of_freedom, z) if self.dispersion > 1 else ndtr(z))

    @property
    def odds_ratio(self) -> float:
        """The odds of a positive just above the threshold, over those just below it."""
        return float(np.exp(logit(self.rate_above) - logit(self.rate_below)))


@dataclass(frozen=True)
class _Bins:
    """Bins of consecutive rows around the threshold. Each array has a value for each bin."""

    is_above: Array
    rates: Floats
    effective_sizes: Floats
    """The number of independent, unweighted rows that would tell as much."""


def regression_discontinuity(
    scores: Array, positives: Floats, threshold: float, groups: Array | None, weights: Floats | None
) -> Iterator[Jump]:
    """Yield the jump at `threshold` for each bandwidth that has enough rows.

    `positives` is the number of positives that each case stands for: its label, plus any that were prevented.

    The log odds are fitted as a line with a step at the threshold. The line runs along the normal quantiles of the
    scores' ranks or along the scores' own log odds, whichever fits better. Steps and bends elsewhere raise the
    dispersion, so a score that is uneven everywhere proves nothing here.
    """
    order = np.argsort(scores, kind="stable")
    sorted_scores = scores[order].astype(float)
    n_rows = len(scores)
    first_above = int(np.searchsorted(sorted_scores, threshold))
    if min(first_above, n_rows - first_above) < _MIN_ROWS_PER_SIDE:
        return

    tie_starts = np.searchsorted(sorted_scores, sorted_scores)
    tie_ends = np.searchsorted(sorted_scores, sorted_scores, "right")
    scales = [ndtri((tie_starts + tie_ends) / 2 / n_rows)]
    if sorted_scores[0] >= 0 and sorted_scores[-1] <= 1:
        scales.append(logit(np.clip(sorted_scores, 1e-4, 1 - 1e-4)))

    for bandwidth in BANDWIDTHS:
        edges = _bin_edges(tie_starts, tie_ends, first_above, rows_per_side=int(bandwidth * n_rows))
        if len(edges) - 1 < _MIN_BINS:
            continue
        nearby = order[edges[0] : edges[-1]]
        bins = _summarise_bins(
            edges, first_above, positives[nearby], take_optional(groups, nearby), take_optional(weights, nearby)
        )
        fits = [_fit_jump(_distances_from_threshold(scale, edges, first_above), bins) for scale in scales]
        yield min(fits, key=lambda jump: jump.dispersion)


def _bin_edges(tie_starts: Array, tie_ends: Array, first_above: int, rows_per_side: int) -> Array:
    """Return the positions among the sorted rows at which the bins start, and the end of the last. No tie is cut."""
    first_row = max(first_above - rows_per_side, 0)
    last_row = min(first_above + rows_per_side, len(tie_starts) - 1)
    starts_below = np.linspace(first_row, first_above, _BINS_PER_SIDE + 1)
    starts_above = np.linspace(first_above, last_row, _BINS_PER_SIDE + 1)[:-1]
    even_starts = np.append(starts_below, starts_above).astype(int)
    return np.unique([*tie_starts[even_starts], tie_ends[last_row]])


def _bin_codes(edges: Array) -> Array:
    """Return the bin of each row from the first edge up to the last."""
    return np.repeat(np.arange(len(edges) - 1), np.diff(edges))


def _summarise_bins(
    edges: Array, first_above: int, positives: Floats, groups: Array | None, weights: Floats | None
) -> _Bins:
    """Return each bin's rate and size. The last three arguments hold only the rows within the edges, sorted."""
    codes = _bin_codes(edges)
    n_cases = np.bincount(codes, weights)
    rates = np.minimum(np.bincount(codes, apply_weights(positives, weights)) / n_cases, 1)
    effective_sizes = n_cases / design_effect(positives - rates[codes], groups, weights)
    is_above = edges[:-1] >= first_above
    for is_on_side in (is_above, ~is_above):
        side_positives = positives[is_on_side[codes]]
        if side_positives.max() > 1:  # Rows that stand for several positives tell less than their number.
            binomial_variance = max(side_positives.mean() * (1 - side_positives.mean()), 1e-3)
            effective_sizes[is_on_side] /= max(side_positives.var() / binomial_variance, 1)
    return _Bins(is_above, rates, effective_sizes)


def _distances_from_threshold(scale: Floats, edges: Array, first_above: int) -> Floats:
    """Return each bin's mean on `scale`, which has a value for each sorted row, less the threshold's place on it."""
    bin_means = np.bincount(_bin_codes(edges), scale[edges[0] : edges[-1]]) / np.diff(edges)
    at_threshold = (scale[first_above - 1] + scale[first_above]) / 2
    return np.asarray(bin_means - at_threshold)


def _fit_jump(distances: Floats, bins: _Bins) -> Jump:
    """Fit an intercept, a step and a slope by Firth's (1993) logistic regression.

    Unlike plain maximum likelihood, it stays finite where one side has no positive.
    """
    rates, sizes = bins.rates, bins.effective_sizes
    design = np.column_stack([np.ones(len(distances)), bins.is_above, distances / (distances.std() or 1)])
    overall_rate = (rates @ sizes + 0.5) / (sizes.sum() + 1)
    coefficients = np.array([logit(overall_rate), 0, 0])
    for _ in range(_N_NEWTON_STEPS):
        fitted_rates = np.clip(expit(design @ coefficients), 1e-9, 1 - 1e-9)
        variances = sizes * fitted_rates * (1 - fitted_rates)
        residuals = sizes * (rates - fitted_rates)
        covariance = np.linalg.pinv(design.T * variances @ design)
        leverages = variances * (design @ covariance * design).sum(axis=1)
        firth_correction = leverages * (0.5 - fitted_rates)
        update = covariance @ design.T @ (residuals + firth_correction)
        coefficients += update / max(np.abs(update).max(), 1)  # No coefficient moves by more than 1 at a time.

    intercept, step, _slope = coefficients
    degrees_of_freedom = len(rates) - len(coefficients)
    dispersion = float((residuals**2 / variances).sum() / degrees_of_freedom)
    standard_error = np.sqrt(covariance[1, 1] * max(dispersion, 1))
    rate_below, rate_above = np.clip(expit([intercept, intercept + step]), 1e-9, 1 - 1e-9).tolist()
    return Jump(rate_below, rate_above, float(step / standard_error), dispersion, degrees_of_freedom)
