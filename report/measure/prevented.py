"""Outcomes that an action prevented, and that were then recorded as negatives.

An action that works with chance s leaves 1 − s of the positives that it meets. So each one that is left stands for
1 / (1 − s) positives, and the extra ones come out of the negatives. No row is guessed at, and every sum is unbiased.
"""

from dataclasses import dataclass, replace

import numpy as np

from report.measure.arrays import Array, Floats, Index


@dataclass(frozen=True)
class Prevented:
    acted: Array
    success_rate: float

    @property
    def odds(self) -> float:
        """The positives that were prevented for each one that was acted on in vain."""
        return self.success_rate / (1 - self.success_rate)

    def take(self, index: Index) -> "Prevented":
        return replace(self, acted=self.acted[index])

    def behind(self, truth: Array) -> Floats:
        """For each row, the prevented positives that it stands for besides itself.

        >>> Prevented(np.array([True, True, False]), 0.75).behind(np.array([1, 0, 1]))
        array([3., 0., 0.])
        """
        return np.asarray(self.odds * (self.acted & (truth == 1)))

    def inflation(self, truth: Array) -> float:
        """By how much the variance of the corrected rate among the rows acted on exceeds that of a seen one."""
        rate = min((1 + self.odds) * float(truth[self.acted].sum()) / max(int(self.acted.sum()), 1), 0.9)
        return float(1 + self.odds / (1 - rate))

    def relabelled(self, truth: Array, scores: Array) -> Array:
        """For figures that need whole rows: the prevented positives are the next negatives acted on, down the scores.

        >>> Prevented(np.array([False, True, True, True]), 0.5).relabelled(np.array([0, 0, 0, 1]), np.arange(4))
        array([0, 0, 1, 1])
        """
        own = np.flatnonzero(self.acted)
        own = own[np.lexsort((truth[own], scores[own]))[::-1]]
        due, negatives = np.floor(self.odds * np.cumsum(truth[own]) + 0.5 + 1e-9), np.cumsum(truth[own] == 0)
        turned = negatives + np.minimum.accumulate(np.minimum(due - negatives, 0))
        labels = truth.copy()
        labels[own[np.diff(turned, prepend=0) > 0]] = 1
        return labels
