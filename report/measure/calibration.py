"""From scores to probabilities, learnt on rows whose outcome is known."""

import numpy as np
from scipy.special import expit, logit, ndtri

from report.measure.arrays import Array, Floats, curve, evenly
from report.results.base import Curve

_MOST_OF_A_CLASS = 50_000
# As shares of the rows. The map's points are dense in both tails, where rare and dear rows are decided.
_POINTS = expit(np.linspace(-9, 9, 73))
_BENDS = (0.15, 0.5, 0.85, 0.97)
# A bend must be earned by several rows, so that a small table gets the plain logistic curve.
_STIFFNESS = 8.0


def recalibration(scores: Array, truth: Array, weights: Floats, *, are_probabilities: bool) -> Curve:
    """A rising map whose log odds are a stiff broken line in the scores' own log odds, or in their normal ranks."""
    from scipy.optimize import minimize

    ordered = np.sort(scores[evenly(len(scores), 20 * _MOST_OF_A_CLASS)])
    points = np.unique(np.quantile(ordered, [0, *_POINTS, 1], method="nearest"))
    if are_probabilities:  # A forest's 0 and 1 mean "less than one tree", and not "never".
        inner = points[(points > 0) & (points < 1)]
        scale = logit(np.clip(points, inner.min(initial=0.02) / 2, 1 - (1 - inner).min(initial=0.02) / 2))
    else:
        scale = ndtri((np.searchsorted(ordered, points) + np.searchsorted(ordered, points, "right")) / len(ordered) / 2)
    classes = [scores[truth == label] for label in (0, 1)]
    taken = [own[evenly(len(own), _MOST_OF_A_CLASS)] for own in classes]
    sizes = [len(own) for own in taken]
    weight = np.repeat(weights * [len(own) for own in classes] / np.maximum(sizes, 1), sizes)
    # Platt's targets, which keep a score that separates the classes from claiming certainty.
    target = np.repeat([1 / (len(classes[0]) + 2), 1 - 1 / (len(classes[1]) + 2)], sizes)
    edges = np.unique(np.interp(np.quantile(ordered, [0, *_BENDS, 1]), points, scale))
    spread = float(np.interp(ordered, points, scale).std()) or 1.0

    def basis(values: Floats) -> Floats:
        rises = np.clip(values[:, None], edges[:-1], edges[1:]) - np.clip(np.median(edges), edges[:-1], edges[1:])
        return np.column_stack([np.ones(len(values)), rises / spread])

    design = basis(np.interp(np.concatenate(taken), points, scale))

    def loss(line: Floats) -> tuple[float, Floats]:
        odds, bends = design @ line, np.diff(line[1:])
        slope = design.T @ (weight * (expit(odds) - target))
        slope[2:] += _STIFFNESS * bends
        slope[1:-1] -= _STIFFNESS * bends
        value = weight @ (np.logaddexp(0, odds) - target * odds) + _STIFFNESS / 2 * bends @ bends
        return value / len(scores), slope / len(scores)

    bounds = [(None, None)] + [(0, None)] * (len(edges) - 1)
    line = minimize(loss, np.zeros(len(edges)), jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12).x
    return curve(points, expit(basis(scale) @ line))
