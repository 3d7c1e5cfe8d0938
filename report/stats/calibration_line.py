"""The calibration slope and intercept of probabilities, with their 95% intervals.

Both come from a logistic regression of the outcome on the log odds of the probability (Cox, 1958). The slope is fitted
with a free intercept. The intercept, which is also called calibration-in-the-large, is fitted with the slope held at 1.

References
----------
Cox, D. R. (1958). Two further applications of a model for binary regression. Biometrika 45.

Van Calster, B. et al. (2019). Calibration: the Achilles heel of predictive analytics. BMC Medicine 17.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from report.results import Estimate
from report.stats.arrays import Array, Floats, apply_weights
from report.stats.calibration import finite_probability_range
from report.stats.intervals import jackknife_interval
from report.stats.ranking import Ranking
from report.stats.sampling_error import z_critical_value

# A class with more rows than this is pooled into bins that are 0.01 wide in log odds, which barely moves the fit.
_MAX_UNPOOLED_ROWS = 3000
# Probabilities of exactly 0 and of exactly 1 have bins of their own.
_BIN_EDGES = np.concatenate([[0, np.finfo(float).tiny], expit(np.arange(-3600, 3601) / 100), [1]])
_MAX_ITERATIONS = 100
_STEP_TOLERANCE = 1e-9
# One step of the fit moves no row's log odds further than this, or than they are from 0 already.
_MAX_STEP_IN_LOG_ODDS = 5.0


class OrderedRows(NamedTuple):
    """A ranking's rows in their original order, for intervals that allow for clusters of rows that vary together."""

    probabilities: Array
    outcomes: Array
    weights: Floats | None
    clusters: Array


@dataclass(frozen=True)
class _Points:
    """The rows of both classes, each on its own or pooled with those of its class that have nearly its probability."""

    log_odds: Floats
    outcomes: Floats
    weights: Floats
    """The sum of the weights of each point's rows."""
    squared_weights: Floats | None
    """The sum of their squares, or None if the rows are not weighted."""
    probability_range: tuple[float, float]
    """The probabilities that stand in for 0 and for 1."""


def calibration_slope_and_intercept(
    ranking: Ranking, *, with_intervals: bool = False, clustered: OrderedRows | None = None
) -> tuple[Estimate, Estimate]:
    """Return the calibration slope and the calibration intercept of a ranking of probabilities.

    The intervals are Wald's. Their variance is multiplied by the design effect of any weights, and `clustered` rows get
    the jackknife interval over their clusters where that is wider.

    >>> probabilities = np.repeat([0.1, 0.9], 5)
    >>> outcomes = np.array([1, 0, 0, 0, 0, 1, 1, 1, 1, 0])
    >>> slope, intercept = calibration_slope_and_intercept(Ranking.from_scores(probabilities, outcomes))
    >>> round(slope.value, 2), round(abs(intercept.value), 2)
    (0.63, 0.0)
    """
    if not ranking.has_both_classes:
        return Estimate(value=None, reason="one_class"), Estimate(value=None, reason="one_class")
    points = _pool_rows(ranking)

    def estimate(*, free_slope: bool) -> Estimate:
        regression = _Regression(points, free_slope)
        try:
            coefficients = regression.fit()
            half_width = regression.half_width(coefficients, clustered) if with_intervals else None
        except np.linalg.LinAlgError:  # The classes overlap by no more than a rounding error.
            return Estimate(value=None, reason="no_overlap")
        value = float(coefficients[-1])
        if half_width is None:
            return Estimate(value=value)
        return Estimate(value=value, low=value - half_width, high=value + half_width)

    intercept = estimate(free_slope=False)
    if not _classes_overlap(points):
        return Estimate(value=None, reason="no_overlap"), intercept
    return estimate(free_slope=True), intercept


def _classes_overlap(points: _Points) -> bool:
    """Return whether each class has a probability above one of the other's. Without that, no finite slope fits best."""
    negatives = points.log_odds[points.outcomes == 0]
    positives = points.log_odds[points.outcomes == 1]
    return bool(negatives.max() > positives.min() and positives.max() > negatives.min())


def _pool_rows(ranking: Ranking) -> _Points:
    """Return the points to fit, whose number does not grow with the rows."""
    negative_weights, positive_weights = ranking.weights or (None, None)
    negatives = _pool_class(ranking.negatives, negative_weights)
    positives = _pool_class(ranking.positives, positive_weights)
    probabilities, weights, squared_weights = np.concatenate([negatives, positives], axis=1)
    outcomes = np.repeat([0.0, 1.0], [negatives.shape[1], positives.shape[1]])
    probability_range = finite_probability_range(probabilities)
    return _Points(
        log_odds=logit(np.clip(probabilities, *probability_range)),
        outcomes=outcomes,
        weights=weights,
        squared_weights=squared_weights if ranking.weights else None,
        probability_range=probability_range,
    )


def _pool_class(probabilities: Floats, weights: Floats | None) -> Floats:
    """Return the mean probability, the sum of the weights and the sum of their squares, with a column for each bin.

    `probabilities` are ascending. Bins without any weight are left out.
    """
    n_rows = len(probabilities)
    if n_rows <= _MAX_UNPOOLED_ROWS:
        starts = np.arange(n_rows)
    else:
        starts = np.unique(np.searchsorted(probabilities, _BIN_EDGES))
        starts = starts[starts < n_rows]
    ends = np.append(starts[1:], n_rows)

    def sum_by_bin(values: Floats) -> Floats:
        return np.asarray(np.add.reduceat(values, starts, dtype=float))

    weight_sums = (ends - starts).astype(float) if weights is None else sum_by_bin(weights)
    squared_sums = weight_sums if weights is None else sum_by_bin(weights**2)
    has_weight = weight_sums > 0
    means = sum_by_bin(apply_weights(probabilities, weights)) / np.where(has_weight, weight_sums, 1)
    # Rounding must not carry a mean out of its bin, such as onto 1.
    means = np.clip(means, probabilities[starts], probabilities[ends - 1])
    return np.array([means, weight_sums, squared_sums])[:, has_weight]


@dataclass(frozen=True)
class _Regression:
    """A logistic regression on the log odds. Its last coefficient is the slope if that is free, else the intercept."""

    points: _Points
    free_slope: bool

    def _design(self, log_odds: Floats) -> Floats:
        """Return the design matrix, with a row for each coefficient."""
        ones = np.ones(len(log_odds))
        if not self.free_slope:
            return ones[None, :]
        # Centring leaves the slope as it is, and keeps the fit precise where the probabilities barely differ.
        return np.array([ones, log_odds - self.points.log_odds.mean()])

    def _predict(self, coefficients: Floats, design: Floats, log_odds: Floats) -> Floats:
        """Return the fitted log odds."""
        fitted = coefficients @ design
        return np.asarray(fitted if self.free_slope else fitted + log_odds)

    def _information(self, design: Floats, fitted: Floats) -> Floats:
        """Return the Fisher information of the coefficients that give the points these fitted log odds."""
        variances = np.maximum(expit(fitted) * expit(-fitted), 1e-100)
        return np.asarray((design * (self.points.weights * variances)) @ design.T)

    def fit(self) -> Floats:
        """Return the coefficients of greatest likelihood by Newton's method. Raise `LinAlgError` if there are none."""
        points = self.points
        design = self._design(points.log_odds)
        signs = 1 - 2 * points.outcomes

        def log_loss(fitted: Floats) -> float:
            return float(points.weights @ np.logaddexp(0, signs * fitted))

        coefficients = np.zeros(len(design))
        fitted = self._predict(coefficients, design, points.log_odds)
        loss = log_loss(fitted)
        for _ in range(_MAX_ITERATIONS):
            gradient = design @ (points.weights * (points.outcomes - expit(fitted)))
            step = np.linalg.solve(self._information(design, fitted), gradient)
            change = step @ design
            largest_change = np.abs(change).max()
            if largest_change < _STEP_TOLERANCE * max(np.abs(fitted).max(), 1):
                return np.asarray(coefficients + step)
            # Far from the best fit a whole step overshoots, so it is shortened until the loss does not rise.
            share = min(1.0, max(_MAX_STEP_IN_LOG_ODDS, np.abs(fitted).max()) / largest_change)
            while (new_loss := log_loss(fitted + share * change)) > loss * (1 + 1e-12):
                share /= 2
            coefficients = coefficients + share * step
            fitted = fitted + share * change
            loss = new_loss
        raise np.linalg.LinAlgError("the fit does not settle")

    def half_width(self, coefficients: Floats, clustered: OrderedRows | None) -> float:
        """Return half the width of the 95% interval of the last coefficient."""
        points = self.points
        design = self._design(points.log_odds)
        fitted = self._predict(coefficients, design, points.log_odds)
        covariances = np.linalg.inv(self._information(design, fitted))[-1]

        def influence(log_odds: Floats, outcomes: Array) -> Floats:
            """Return how far one case with each of these values moves the coefficient."""
            case_design = self._design(log_odds)
            residuals = outcomes - expit(self._predict(coefficients, case_design, log_odds))
            return np.asarray((covariances @ case_design) * residuals)

        variance = covariances[-1]
        if points.squared_weights is not None:
            # This is the sandwich variance over what it would be with an independent row for each case.
            squared_influence = influence(points.log_odds, points.outcomes) ** 2
            variance *= (points.squared_weights @ squared_influence) / (points.weights @ squared_influence or 1)
        half_width = z_critical_value(0.95) * float(np.sqrt(abs(variance)))
        if clustered is None:
            return half_width

        row_log_odds = logit(np.clip(clustered.probabilities.astype(float), *points.probability_range))
        row_influence = apply_weights(influence(row_log_odds, clustered.outcomes), clustered.weights)
        interval = jackknife_interval(row_influence, clustered.clusters, 0.95)
        if interval is None:
            return half_width
        low, high = interval
        return max(half_width, (high - low) / 2)
