"""How well scores order two classes. One sort of each class serves every curve and figure.

In the intervals, `inflation` is the design effect of rows that vary together.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from report.measure.arrays import Array, Floats, evenly
from report.measure.intervals import design_effect, z_of
from report.results import Figure

# A spread needs no more.
MOST_ROWS = 500_000


@dataclass(frozen=True)
class Ranking:
    """The scores of each class, ascending."""

    negatives: Floats
    positives: Floats

    @classmethod
    def of(cls, scores: Array, positive: Array) -> "Ranking":
        positive = positive.astype(bool, copy=False)
        classes = [np.compress(members, scores).astype(float, copy=False) for members in (~positive, positive)]
        for own in classes:
            own.sort()
        return cls(*classes)

    @property
    def has_both(self) -> bool:
        return bool(len(self.negatives) and len(self.positives))

    def flagged(self, cuts: Floats) -> tuple[Array, Array]:
        """How many negatives and positives have `score >= cut`."""
        return (
            len(self.negatives) - np.searchsorted(self.negatives, cuts),
            len(self.positives) - np.searchsorted(self.positives, cuts),
        )

    def landmarks(self, each: int) -> Floats:
        """Distinct scores, ascending: all if they are few, else quantiles of each class and more in the top tail."""
        negatives, positives = self.negatives, self.positives
        if len(negatives) + len(positives) > 3 * each and len(negatives):
            top = np.geomspace(1, len(negatives), each).round().astype(np.int64)
            negatives = np.concatenate([negatives[evenly(len(negatives), each)], negatives[-top]])
            positives = positives[evenly(len(positives), each)]
        elif len(positives) > 3 * each:
            positives = positives[evenly(len(positives), 3 * each)]
        return np.unique(np.concatenate([negatives, positives]))

    def tenths(self, cuts: Floats, weights: Floats) -> Floats:
        """Those of the descending `cuts` that come nearest to flagging 10%, 20% … 90%, without repeats."""
        flagged = weights @ np.array(self.flagged(cuts)) / (weights @ [len(self.negatives), len(self.positives)])
        nearest = np.unique(np.abs(flagged - np.arange(1, 10)[:, None] / 10).argmin(axis=1))
        return np.asarray(cuts[nearest][np.isfinite(cuts[nearest])])

    @cached_property
    def _negatives_below(self) -> tuple[Array, Array]:
        """For each positive, the negatives below it: strictly, and with the ties."""
        below = np.searchsorted(self.negatives, self.positives, "left")
        tied = self.negatives[np.minimum(below, len(self.negatives) - 1)] == self.positives
        with_ties = below.copy()
        with_ties[tied] = np.searchsorted(self.negatives, self.positives[tied], "right")
        return below, with_ties

    @cached_property
    def auc(self) -> float:
        """The chance that a positive outscores a negative; a tie counts half.

        AUC = (pairs in order + tied pairs / 2) / (negatives · positives).

        >>> Ranking(negatives=np.array([1, 3]), positives=np.array([2, 4])).auc
        0.75
        """
        below, with_ties = self._negatives_below
        return (int(below.sum()) + int(with_ties.sum())) / (2 * len(self.negatives) * len(self.positives))

    @property
    def auc_error(self) -> float | None:
        """DeLong's standard error; None with a single row in a class.

        √(var(u) / negatives + var(v) / positives), where `u` is the share of positives above each negative and `v`
        the share of negatives below each positive.

        >>> round(Ranking(negatives=np.array([1, 3]), positives=np.array([2, 4])).auc_error**2, 3)
        0.125
        """
        negatives, positives = len(self.negatives), len(self.positives)
        if min(negatives, positives) < 2:
            return None
        below, with_ties = self._negatives_below
        # Twice the positives below a negative rises by one at each of these ranks, and is flat between them.
        steps = np.concatenate([[0], below, with_ties, [negatives]])
        steps.sort(kind="stable")
        beaten = 1 - np.arange(2 * positives + 1) / (2 * positives)
        among_negatives = np.diff(steps) @ (beaten - self.auc) ** 2 / (negatives - 1)
        among_positives = ((below + with_ties) / (2 * negatives)).var(ddof=1)
        return float(np.sqrt(among_negatives / negatives + among_positives / positives))

    def grouped_auc_error(self, scores: Array, positive: Array, groups: Array) -> float:
        """The same, with each group's rows moving together (Obuchowski, 1997).

        √(g / (g − 1) · Σ s²) over the `g` groups, where `s` sums what each of a group's rows adds to the AUC.

        >>> scores, positive = np.array([1, 3, 2, 4]), np.array([False, False, True, True])
        >>> Ranking.of(scores, positive).grouped_auc_error(scores, positive, groups=np.array([0, 1, 1, 0]))
        0.5
        """
        influence, count = self.influence(scores, positive), max(int(np.count_nonzero(np.bincount(groups))), 2)
        return float(np.sqrt((np.bincount(groups, influence) ** 2).sum() * count / (count - 1)))

    def influence(self, scores: Array, positive: Array) -> Floats:
        """What each of these rows adds to the AUC."""
        influence = np.empty(len(scores))
        for members, others, sign in ((positive, self.negatives, 1), (~positive, self.positives, -1)):
            own = scores[members]
            placed = (np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")) / (2 * len(others))
            influence[members] = sign * (placed - placed.mean()) / len(own)
        return influence

    def average_precision(self, negative_weight: float = 1) -> float:
        """The mean, over the positives, of the precision at that positive's score.

        Precision = found / (found + negative_weight · false alarms). Here it is 2/3 at 2, and 1 at 4:

        >>> round(Ranking(negatives=np.array([1, 3]), positives=np.array([2, 4])).average_precision(), 3)
        0.833
        """
        found = len(self.positives) - np.searchsorted(self.positives, self.positives, "left")
        alarms = len(self.negatives) - self._negatives_below[0]
        return float(np.mean(found / (found + negative_weight * alarms)))

    @property
    def ks(self) -> float:
        """The greatest distance between the two classes' distributions: max |recall − false-alarm rate| over cuts.

        >>> Ranking(negatives=np.array([1, 3]), positives=np.array([2, 4])).ks
        0.5
        """
        below, with_ties = self._negatives_below
        steps = np.arange(len(self.positives) + 1) / len(self.positives)
        ahead, behind = below / len(self.negatives) - steps[:-1], steps[1:] - with_ties / len(self.negatives)
        return float(max(ahead.max(), behind.max()))


def auc_figure(auc: float, error: float | None) -> Figure:
    """With its 95% interval: AUC ± 1.96 · error, kept within 0 and 1."""
    if error is None:
        return Figure(value=auc)
    half = z_of(0.95) * error
    return Figure(value=auc, low=max(auc - half, 0), high=min(auc + half, 1))


def log_loss(probability_of_truth: Floats, rows: int | None = None) -> float:
    """−Σ ln(p) / rows. Clipped as in scikit-learn, so that one certain, wrong prediction leaves it finite.

    >>> round(log_loss(np.array([0.5, 0.25])), 2)
    1.04
    """
    tiny = np.finfo(float).eps
    logs = np.clip(probability_of_truth, tiny, 1 - tiny)
    return float(-np.log(logs, out=logs).sum() / (rows or len(logs)))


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
