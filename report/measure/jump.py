"""Does the rate of positives jump at a threshold, beyond its trend along the score?"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtri

from report.measure.arrays import Array, Floats
from report.measure.intervals import design_effect

# On each side, as shares of all rows. The narrow one follows a trend that bends, and the wide one has the power.
REACHES = (0.1, 0.4)
_BINS = 10
_FEWEST_BINS = 5
_FEWEST_ROWS = 30


@dataclass(frozen=True)
class Jump:
    below: float
    above: float
    z: float
    misfit: float
    """Pearson's statistic for each degree of freedom. Above 1 it has already shrunk `z`."""

    @property
    def odds_ratio(self) -> float:
        return float(np.exp(logit(self.above) - logit(self.below)))


def jumps(scores: Array, positives: Floats, cut: float, groups: Array | None) -> Iterator[Jump]:
    """One for each reach that has the rows. `positives` is how many each row stands for.

    The log odds are a line with a step at `cut`, along the score's normal ranks or its own log odds, whichever fits
    better. Steps and bends elsewhere show as misfit, so a score that is uneven everywhere proves nothing here.
    """
    order = np.argsort(scores, kind="stable")
    scores, positives = scores[order].astype(float), positives[order]
    first, count = int(np.searchsorted(scores, cut)), len(scores)
    if min(first, count - first) < _FEWEST_ROWS:
        return
    starts, ends = np.searchsorted(scores, scores), np.searchsorted(scores, scores, "right")
    scales = [ndtri((starts + ends) / 2 / count)]
    if scores[0] >= 0 and scores[-1] <= 1:
        scales.append(logit(np.clip(scores, 1e-4, 1 - 1e-4)))
    for reach in REACHES:
        low, high = max(first - int(reach * count), 0), min(first + int(reach * count), count - 1)
        # Tied rows stay together.
        wanted = np.append(np.linspace(low, first, _BINS + 1), np.linspace(first, high, _BINS + 1)[:-1]).astype(int)
        edges = np.unique([*starts[wanted], ends[high]])
        if len(edges) <= _FEWEST_BINS:
            continue
        near, sizes = slice(edges[0], edges[-1]), np.diff(edges)
        bins, own = np.repeat(np.arange(len(sizes)), sizes), positives[near]
        rates = np.minimum(np.bincount(bins, own) / sizes, 1)
        inflation = design_effect(own - rates[bins], None if groups is None else groups[order[near]])
        beyond = edges[:-1] >= first
        weights = sizes / inflation
        for side in (beyond, ~beyond):  # Rows that stand for several positives tell less than their number.
            held = own[side[bins]]
            if held.max() > 1:
                weights[side] /= max(held.var() / max(held.mean() * (1 - held.mean()), 1e-3), 1)
        places = (np.bincount(bins, x[near]) / sizes - (x[first - 1] + x[first]) / 2 for x in scales)
        yield min((_fitted(x, beyond, rates, weights) for x in places), key=lambda jump: jump.misfit)


def _fitted(places: Floats, beyond: Array, rates: Floats, rows: Floats) -> Jump:
    """By Firth's logistic regression, which stays finite where a side has no positive."""
    design = np.column_stack([np.ones(len(places)), beyond, places / (places.std() or 1)])
    line = np.array([logit((rates @ rows + 0.5) / (rows.sum() + 1)), 0, 0])
    for _ in range(40):
        fitted = np.clip(expit(design @ line), 1e-9, 1 - 1e-9)
        weights = rows * fitted * (1 - fitted)
        covariance = np.linalg.pinv(design.T * weights @ design)
        leverage = weights * (design @ covariance * design).sum(axis=1)
        step = covariance @ design.T @ (rows * (rates - fitted) + leverage * (0.5 - fitted))
        line += step / max(np.abs(step).max(), 1)
    misfit = float(((rows * (rates - fitted)) ** 2 / weights).sum() / (len(rates) - 3))
    below, above = np.clip(expit([line[0], line[0] + line[1]]), 1e-9, 1 - 1e-9).tolist()
    return Jump(below, above, float(line[1] / np.sqrt(covariance[1, 1] * max(misfit, 1))), misfit)
