"""95% intervals of the metrics that rest on scores. `inflation` is the design effect of rows that vary together."""

import math

import numpy as np
from scipy.special import expit, logit

from report.measure.arrays import Array, Floats, evenly
from report.measure.intervals import design_effect, z_of
from report.measure.ranking import Ranking
from report.results.base import Figure

# A spread needs no more.
MOST_ROWS = 500_000


def mean_loss(value: float, losses: Floats, groups: Array | None, rows: int) -> Figure:
    """On the scale of logarithms, since a few rows carry most of it. `losses` may be a sample of the rows."""
    if value <= 0 or len(losses) < 2:
        return Figure(value=value)
    error = float(losses.std(ddof=1)) * math.sqrt(_inflation(losses, groups, rows) / rows)
    reach = math.exp(min(z_of(0.95) * error / value, 5))
    return Figure(value=value, low=value / reach, high=value * reach)


def _inflation(values: Floats, groups: Array | None, rows: int) -> float:
    return 1 + (design_effect(values, groups) - 1) * rows / len(values)


def ks(ranking: Ranking, inflation: float) -> Figure:
    """As the difference of two rates, at the cut where they are furthest apart."""
    sizes = np.array([[len(ranking.negatives)], [len(ranking.positives)]])
    flagged = np.array(ranking.flagged(ranking.positives[evenly(len(ranking.positives), 1000)]))
    rates = ((flagged + 1) / (sizes + 2))[:, [np.abs(np.diff(flagged / sizes, axis=0)).argmax()]]
    half = z_of(0.95) * math.sqrt(inflation * float((rates * (1 - rates) / sizes).sum()))
    return Figure(value=ranking.ks, low=max(ranking.ks - half, 0), high=min(ranking.ks + half, 1))


def average_precision(value: float, positives: int, inflation: float) -> Figure:
    """Boyd, Eng and Page's (2013), on the scale of log odds."""
    if not 0 < value < 1:
        return Figure(value=value)
    half = z_of(0.95) * math.sqrt(inflation / (positives * value * (1 - value)))
    return Figure(value=value, low=expit(logit(value) - half), high=expit(logit(value) + half))


def auc_difference(own: Array, theirs: Array, positive: Array, groups: Array | None) -> Figure:
    """DeLong's, paired."""
    first, second = (Ranking.of(scores, positive) for scores in (own, theirs))
    some = evenly(len(own), MOST_ROWS)
    if min(np.count_nonzero(positive[some]), np.count_nonzero(~positive[some])) < 2:
        return Figure(value=first.auc - second.auc)
    influence = first.influence(own[some], positive[some]) - second.influence(theirs[some], positive[some])
    inflation = _inflation(influence, None if groups is None else groups[some], len(own))
    half = z_of(0.95) * math.sqrt(float(influence @ influence) * len(influence) / len(own) * inflation)
    return Figure(value=(value := first.auc - second.auc), low=value - half, high=value + half)
