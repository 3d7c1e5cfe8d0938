"""The cost of every threshold at once."""

from dataclasses import dataclass

import numpy as np

from report.measure.arrays import Array, Floats
from report.measure.prices import ACT, PASS, REVIEW, Prices
from report.measure.ranking import Ranking

# Three times this many candidate thresholds: every distinct score of a small table, and steps of under 0.1% of
# the rows in a large one. What follows the sweep then costs the same for any number of rows.
_LANDMARKS = 1500


@dataclass(frozen=True)
class Change:
    """What moving the rows above each cut from one action to another adds to the cost."""

    total: Floats
    stakes: Floats
    """The same sum, of the rows' absolute amounts."""
    squares: Floats

    def within_one_error(self, of: int, rows: float) -> Array:
        """Which cuts cost no more than cut `of` does plus one paired standard error."""
        extra = self.total - self.total[of]
        variance = np.abs(self.squares - self.squares[of]) - extra**2 / rows
        close: Array = extra <= np.sqrt(np.maximum(variance, 0)) * (1 + 1e-9)
        return close


@dataclass(frozen=True)
class Sweep:
    """Cuts descend, so each flags more than the one before."""

    cuts: Floats
    flagged: Floats
    """As a share of the rows, at the real prevalence."""
    rows: float
    passing: float
    """The cost of passing every row."""
    act: Change
    review: Change
    escalate: Change
    """From review to action."""


def candidates(ranking: Ranking) -> Floats:
    """Never, the shortest decimal in each gap between neighbouring landmarks, and always."""
    scores = ranking.landmarks(_LANDMARKS)
    below, above = scores[:-1], scores[1:]
    cuts, middle, unsettled = above.copy(), below / 2 + above / 2, np.ones(len(above), dtype=bool)
    coarsest = -int(np.log10(max(np.abs(scores).max(), 1)))
    for digits in range(coarsest, 23):  # Powers of ten are exact up to 1e22.
        power = 10.0 ** abs(digits)
        rounded = np.floor(middle * power + 0.5) / power if digits >= 0 else np.floor(middle / power + 0.5) * power
        fits = unsettled & (below < rounded) & (rounded <= above)
        cuts[fits] = rounded[fits]
        unsettled &= ~fits
        if not unsettled.any():
            break
    return np.concatenate([[np.inf], cuts[::-1], [-np.inf]])


def sweep(ranking: Ranking, cuts: Floats, *, scores: Array, truth: Array, prices: Prices, repeats: int = 1) -> Sweep:
    """Price each of the descending `cuts`. A row that stands `repeats` times in the table counts once."""
    counts = np.array(ranking.flagged(cuts), dtype=float) / repeats
    sizes = np.array([len(ranking.negatives), len(ranking.positives)]) / repeats
    priced = prices.through(np.eye(3))
    first_cut = np.searchsorted(-cuts, -scores.astype(float)) if priced.varying or priced.prevented else None

    def change(before: int, after: int) -> Change:
        if first_cut is None:
            step = priced.constant[:, after] - priced.constant[:, before]
            return Change(step @ counts, np.abs(step) @ counts, step**2 @ counts)
        step = priced.paid(truth, after) - priced.paid(truth, before)
        sums = (np.bincount(first_cut, of(step), len(cuts) + 1)[:-1] for of in (np.asarray, np.abs, np.square))
        return Change(*(np.cumsum(part) / repeats for part in sums))

    passing = priced.constant[:, PASS] @ sizes if first_cut is None else priced.paid(truth, PASS).sum() / repeats
    flagged = prices.class_weights @ counts / (prices.class_weights @ sizes)
    changes = change(PASS, ACT), change(PASS, REVIEW), change(REVIEW, ACT)
    return Sweep(cuts, flagged, float(sizes.sum()), float(passing), *changes)
