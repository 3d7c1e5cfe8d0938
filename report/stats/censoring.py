"""Inverse-probability-of-censoring weights (IPCW), for the outcome "the event happened within a horizon".

A case is *censored* if its follow-up ended before the horizon without the event, so that its outcome is unknown. It
gets no weight. Every other case is weighted by the inverse of the probability of being followed for as long as it took
to learn its outcome. That probability is the Kaplan-Meier estimate with the roles of event and censoring reversed.

At equal durations the event is taken to come first. The weights then add up to the number of cases, and the weighted
share of events is exactly the Kaplan-Meier estimate of the risk.

References
----------
Kaplan, E. L. and Meier, P. (1958). Nonparametric estimation from incomplete observations. Journal of the American
Statistical Association 53.

Graf, E., Schmoor, C., Sauerbrei, W. and Schumacher, M. (1999). Assessment and comparison of prognostic classification
schemes for survival data. Statistics in Medicine 18.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from report.stats.arrays import Array, Floats, Index, take_optional


@dataclass(frozen=True)
class FollowUp:
    """How long each case was followed, and whether that time ended with the event."""

    durations: Floats
    has_event: Array
    weights: Floats | None = None
    """The sample weights."""

    def take(self, index: Index) -> "FollowUp":
        """Return the follow-up of the selected cases."""
        return FollowUp(self.durations[index], self.has_event[index], take_optional(self.weights, index))

    def is_censored(self, horizon: float) -> Array:
        """Return a mask of the cases whose follow-up ended before the horizon without the event."""
        return np.asarray(~self.has_event & (self.durations < horizon))

    def share_followed(self, times: Floats | float) -> Floats:
        """Return the probability of not being censored before each of the `times`.

        >>> FollowUp(np.array([1.0, 2, 3, 4]), np.array([True, False, True, False])).share_followed(3).round(3).item()
        0.667
        """
        distinct_durations, shares = self._censoring_curve
        return np.asarray(shares[np.searchsorted(distinct_durations, times)])

    def censoring_weights(self, horizon: float) -> Floats:
        """Return the factor on each case's weight, which is 0 if it is censored. Some case must reach the horizon.

        >>> FollowUp(np.array([1.0, 2, 3, 4]), np.array([True, False, True, False])).censoring_weights(4).round(3)
        array([1. , 0. , 1.5, 1.5])
        """
        shares = self.share_followed(np.minimum(self.durations, horizon))
        return np.where(self.is_censored(horizon), 0.0, 1 / shares)

    @cached_property
    def _censoring_curve(self) -> tuple[Floats, Floats]:
        """The distinct durations, and the probability of being followed up to each of them and then beyond the last."""
        distinct_durations, codes = np.unique(self.durations, return_inverse=True)
        weights = np.ones(len(codes)) if self.weights is None else self.weights
        n_ending = np.bincount(codes, weights)
        n_censored = np.bincount(codes, weights * ~self.has_event)
        n_ending_later = np.append(np.cumsum(n_ending[:0:-1])[::-1], 0)
        n_at_risk = n_ending_later + n_censored
        share_staying = np.divide(n_ending_later, n_at_risk, out=np.ones(len(n_at_risk)), where=n_at_risk > 0)
        return distinct_durations, np.append(1, np.cumprod(share_staying))


def weighting_imbalance(values: Floats, censoring_weights: Floats, weights: Floats | None) -> tuple[float, float]:
    """Return how far the censoring weights move the mean of `values`, in standard deviations, and its z-score.

    If censoring has nothing to do with the values, the weighted cases resemble all cases and the mean stays. The
    standard error treats the weights as known, which makes it slightly too large.
    """
    shares = np.full(len(values), 1 / len(values)) if weights is None else weights / weights.sum()
    deviations = values - shares @ values
    terms = shares * (censoring_weights / (shares @ censoring_weights) - 1) * deviations
    standard_error = np.sqrt(terms @ terms)
    if not np.ptp(values) or not standard_error:
        return 0.0, 0.0
    shift = terms.sum()
    return float(shift / np.sqrt(shares @ deviations**2)), float(shift / standard_error)
