"""Probability calibration: maps from an option's output to probabilities, fitted on rows with known outcomes.

References
----------
Platt, J. (1999). Probabilistic outputs for support vector machines and comparisons to regularized likelihood methods.

Alexandari, A., Kundaje, A. and Shrikumar, A. (2020). Maximum likelihood with bias-corrected calibration is
hard-to-beat at label shift adaptation. International Conference on Machine Learning.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_softmax, logit, ndtri, softmax

from report.results import Curve
from report.stats.arrays import Array, Floats, apply_weights, downsample_curve, evenly_spaced_indices

# All the values below are judgements. The limits on rows trade a little precision for time on long tables.
_MAX_ROWS_PER_CLASS = 50_000
_MAX_ROWS_FOR_QUANTILES = 1_000_000
# Temperature scaling is fitted on a sample of this many probabilities, or of `_MIN_SAMPLED_ROWS` rows if that is more.
_MAX_SAMPLED_PROBABILITIES = 200_000
_MIN_SAMPLED_ROWS = 10_000

# The curve is stored at these quantiles of the scores. They are dense in both tails, where rare, costly rows lie.
_GRID_QUANTILES = expit(np.linspace(-9, 9, 73))
# The curve may bend at these quantiles. More knots would follow the data more closely, and its noise too.
_KNOT_QUANTILES = (0.15, 0.5, 0.85, 0.97)
# A bend must be earned by several rows, so that a small table gets the plain logistic curve.
_BEND_PENALTY = 8.0
# A predicted probability of 0 or 1 is moved inwards by half of this at most.
_MAX_END_GAP = 0.02
# This is added before taking logarithms. A probability of 0 only means that it was rounded, or that no tree voted so.
_PROBABILITY_OFFSET = 1e-4


@dataclass(frozen=True)
class _CalibrationSample:
    """The rows that a calibration curve is fitted on, negatives first."""

    scores: Array
    targets: Floats
    """The labels, moved a little away from 0 and 1."""
    weights: Floats


def fit_calibration_curve(
    scores: Array, truth: Array, weights: Floats | None, *, repeats: int, are_probabilities: bool
) -> Curve:
    """Return a non-decreasing curve from a binary classifier's score to the probability of the positive class.

    The method is this project's extension of Platt (1999) scaling. The log odds are a piecewise linear function of the
    transformed score, with a penalty on each change of slope. Probabilities are transformed to their log odds, and
    other scores to the normal quantiles of their ranks.

    `repeats` is how often repeated cross-validation has put each row in the arrays. Its copies count as one row.
    """
    sorted_scores = np.sort(scores[evenly_spaced_indices(len(scores), _MAX_ROWS_FOR_QUANTILES)])
    grid = np.unique(np.quantile(sorted_scores, [0, *_GRID_QUANTILES, 1], method="nearest"))
    transformed_grid = _finite_log_odds(grid) if are_probabilities else _normal_scores(grid, sorted_scores)

    def transform(raw_scores: Array) -> Floats:
        return np.asarray(np.interp(raw_scores, grid, transformed_grid))

    knots = np.unique(transform(np.quantile(sorted_scores, [0, *_KNOT_QUANTILES, 1])))
    scale = float(transform(sorted_scores).std()) or 1.0
    training = _sample_by_class(scores, truth, weights, repeats)
    design = _piecewise_linear_basis(transform(training.scores), knots, scale)
    coefficients = _fit_monotone_logistic(design, training, n_rows=len(scores))
    log_odds = _piecewise_linear_basis(transformed_grid, knots, scale) @ coefficients
    return downsample_curve(grid, expit(log_odds))


def finite_probability_range(probabilities: Array) -> tuple[float, float]:
    """Return the values that stand in for 0 and for 1, which are halfway to the nearest other value.

    A forest's probability of 0 means "less than one tree", and not "never".
    """
    inner = probabilities[(probabilities > 0) & (probabilities < 1)]
    lowest = inner.min(initial=_MAX_END_GAP) / 2
    highest = 1 - (1 - inner).min(initial=_MAX_END_GAP) / 2
    # Half of the smallest possible gap would round back to 0 or to 1.
    return max(float(lowest), np.finfo(float).tiny), min(float(highest), np.nextafter(1, 0))


def _finite_log_odds(probabilities: Array) -> Floats:
    """Return the log odds, with 0 and 1 moved inwards."""
    return np.asarray(logit(np.clip(probabilities, *finite_probability_range(probabilities))))


def _normal_scores(values: Array, sorted_scores: Array) -> Floats:
    """Return the standard normal quantile of each value's mid-rank among the scores."""
    n_below = np.searchsorted(sorted_scores, values)
    n_at_or_below = np.searchsorted(sorted_scores, values, "right")
    return np.asarray(ndtri((n_below + n_at_or_below) / len(sorted_scores) / 2))


def _sample_by_class(scores: Array, truth: Array, weights: Floats | None, repeats: int) -> _CalibrationSample:
    """Return a limited number of rows of each class, weighted to stand for the whole class."""

    def thin(values: Array) -> Array:
        return np.asarray(values[evenly_spaced_indices(len(values), _MAX_ROWS_PER_CLASS)])

    negatives = scores[truth == 0]
    positives = scores[truth == 1]
    class_sizes = np.array([len(negatives), len(positives)])
    sample_sizes = np.minimum(class_sizes, _MAX_ROWS_PER_CLASS)

    row_weights = np.repeat(class_sizes / repeats / np.maximum(sample_sizes, 1), sample_sizes)
    if weights is not None:
        row_weights *= np.concatenate([thin(weights[truth == label]) for label in (0, 1)]) / weights.mean()
    # These are Platt's targets, which keep a score that separates the classes from claiming certainty.
    class_targets = [1 / (len(negatives) + 2), 1 - 1 / (len(positives) + 2)]
    return _CalibrationSample(
        scores=np.concatenate([thin(negatives), thin(positives)]),
        targets=np.repeat(class_targets, sample_sizes),
        weights=row_weights,
    )


def _piecewise_linear_basis(values: Floats, knots: Floats, scale: float) -> Floats:
    """Return a design matrix whose coefficients are an intercept, and then the slope between each two knots."""
    starts, ends = knots[:-1], knots[1:]
    # Each column is how far a value has come along one segment, measured from the median knot.
    distances = np.clip(values[:, None], starts, ends) - np.clip(np.median(knots), starts, ends)
    return np.column_stack([np.ones(len(values)), distances / scale])


def _fit_monotone_logistic(design: Floats, training: _CalibrationSample, n_rows: int) -> Floats:
    """Return the intercept and the non-negative slopes that minimise the log loss plus a penalty on bends."""
    from scipy.optimize import minimize

    def loss_and_gradient(coefficients: Floats) -> tuple[float, Floats]:
        log_odds = design @ coefficients
        bends = np.diff(coefficients[1:])
        log_loss = training.weights @ (np.logaddexp(0, log_odds) - training.targets * log_odds)
        penalty = _BEND_PENALTY / 2 * bends @ bends
        gradient = design.T @ (training.weights * (expit(log_odds) - training.targets))
        gradient[2:] += _BEND_PENALTY * bends
        gradient[1:-1] -= _BEND_PENALTY * bends
        return float(log_loss + penalty) / n_rows, gradient / n_rows

    n_slopes = design.shape[1] - 1
    bounds = [(None, None)] + [(0, None)] * n_slopes
    result = minimize(loss_and_gradient, np.zeros(1 + n_slopes), jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12)
    return np.asarray(result.x)


def apply_temperature_scaling(probabilities: Array, power: float, shifts: Sequence[float]) -> Floats:
    """Return softmax(power · log(probabilities) + shifts), with a row for each row and a column for each class."""
    log_probabilities = np.log(probabilities + _PROBABILITY_OFFSET)
    return np.asarray(softmax(power * log_probabilities + np.array(shifts), axis=1))


def fit_temperature_scaling(probabilities: Array, truth: Array, weights: Floats | None) -> tuple[float, list[float]]:
    """Return the power, and the shift of each class, with which `apply_temperature_scaling` fits the truth best.

    This is bias-corrected temperature scaling (Alexandari et al., 2020), with a ridge penalty that draws it a little
    towards no change. The power, which is 1 / temperature, corrects overconfidence. The shifts undo class weights.
    """
    from scipy.optimize import minimize

    n_classes = probabilities.shape[1]
    max_rows = max(_MAX_SAMPLED_PROBABILITIES // n_classes, _MIN_SAMPLED_ROWS)
    sampled = np.random.default_rng(0).permutation(len(truth))[:max_rows]
    log_probabilities = np.log(probabilities[sampled] + _PROBABILITY_OFFSET)
    one_hot_truth = np.eye(n_classes)[truth[sampled]]
    row_weights = None if weights is None else weights[sampled, None] / weights.mean()
    # The parameters are the power and then the shifts.
    no_change = np.append(1.0, np.zeros(n_classes))

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        log_calibrated = log_softmax(parameters[0] * log_probabilities + parameters[1:], axis=1)
        change = parameters - no_change
        log_likelihood = apply_weights(log_calibrated * one_hot_truth, row_weights).sum()
        penalty = change @ change / 2
        residuals = apply_weights(np.exp(log_calibrated) - one_hot_truth, row_weights)
        gradient = np.append((residuals * log_probabilities).sum(), residuals.sum(axis=0)) + change
        return (penalty - log_likelihood) / len(sampled), gradient / len(sampled)

    bounds = [(0, None)] + [(None, None)] * n_classes
    result = minimize(loss_and_gradient, no_change, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-10)
    fitted = result.x.round(6)
    return float(fitted[0]), fitted[1:].tolist()


def class_probabilities_by_label(predicted: Array, truth: Array, n_classes: int, weights: Floats | None) -> Floats:
    """Return the probability of each true class (in columns) given each predicted label (in rows).

    One correct prediction is added to the counts of each label, so a label that was never predicted is trusted.
    """
    row_weights = None if weights is None else weights / weights.mean()
    cells = predicted.astype(np.int64) * n_classes + truth
    observed_counts = np.bincount(cells, row_weights, minlength=n_classes**2).reshape(n_classes, n_classes)
    counts = observed_counts + np.eye(n_classes)
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))
