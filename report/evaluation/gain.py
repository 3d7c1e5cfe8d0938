"""Decisions by expected gain, which is what a review or an action is expected to save over letting a row pass.

Without limits, each row gets the action with the lowest expected cost (Elkan, "The foundations of cost-sensitive
learning", 2001). A limit puts a price on each place, which a row's gain must exceed. That price is a Lagrange
multiplier (Everett, "Generalized Lagrange multiplier method for solving problems of optimum allocation of resources",
1963).
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from report.results import GainPolicy
from report.stats.arrays import Array, Floats, evenly_spaced_indices
from report.stats.decisions import Decisions, Priorities
from report.stats.prices import ACT, PASS, REVIEW, Prices
from report.stats.threshold_search import CapacityLimits

# Thresholds are fitted on at most this many rows. It is a judgement that trades their precision for time.
_MAX_FITTING_ROWS = 200_000
# Gains that differ by less are tied, so that rounding on another machine changes no decision.
_GAIN_TOLERANCE = 1e-9
# A share that passes its limit by less than this does so by floating-point rounding alone.
_SHARE_TOLERANCE = 1e-12
# So many halvings narrow a range to about 3e-14 of its width, which is well within the tolerance for gains.
_N_BISECTIONS = 45
# Rounded thresholds may leave this share of a limit unused. It is a judgement that trades capacity for short numbers.
_MAX_UNUSED_CAPACITY = 0.01

# What happens to a row whose gain is tied with a threshold.
_EXCLUDE_TIES = -1
_EXACT = 0
_INCLUDE_TIES = 1


class _GainThresholds(NamedTuple):
    """The gain that a review must exceed, and the gain that an action must exceed."""

    review: float
    act: float


def calibrated_probabilities(scores: Array, policy: GainPolicy) -> Floats:
    """Return the probability of a positive that the policy takes each score to mean."""
    if policy.constant is not None:
        return np.broadcast_to(policy.constant, len(scores))
    if policy.calibration is None:
        return scores
    return np.interp(scores, policy.calibration.x, policy.calibration.y)


def expected_gains(scores: Array, prices: Prices, policy: GainPolicy) -> Priorities:
    """Return each row's expected gain from acting and from a review. The latter is −∞ if the policy never reviews."""
    probability = calibrated_probabilities(scores, policy)
    never_reviews = policy.low is None
    review_gain = np.broadcast_to(-np.inf, len(scores)) if never_reviews else prices.expected_gain(REVIEW, probability)
    return Priorities(prices.expected_gain(ACT, probability), review_gain, are_gains=True)


def decide_by_gain(row_gains: Priorities, policy: GainPolicy) -> Decisions:
    """Return the decisions that the policy makes for rows with these gains."""
    thresholds = _GainThresholds(review=np.inf if policy.low is None else policy.low, act=policy.high)
    codes = _best_actions(row_gains, thresholds, _EXCLUDE_TIES)
    mixes = np.eye(3)
    if policy.ties:
        # Each of the nine codes is a pair of actions: that if the row loses its tie, and that if it wins.
        codes = 3 * codes + _best_actions(row_gains, thresholds, _INCLUDE_TIES)
        mixes = (1 - policy.ties) * np.repeat(mixes, 3, axis=0) + policy.ties * np.tile(mixes, (3, 1))

    # Only the mixes that can happen are kept, since each one adds pseudo-rows to an interval.
    occurs = np.bincount(codes, minlength=len(mixes)) > 0
    is_single_action = mixes.max(axis=1) == 1
    is_allowed = (mixes[:, REVIEW] == 0) | (policy.low is not None)
    can_happen = occurs | (is_single_action & is_allowed)
    distinct_mixes, distinct_codes = np.unique(mixes[can_happen], axis=0, return_inverse=True)
    new_code = np.zeros(len(mixes), dtype=np.int8)
    new_code[can_happen] = distinct_codes.ravel()  # NumPy 2.0.0 returns a column.
    return Decisions(new_code[codes], distinct_mixes, row_gains)


def _best_actions(row_gains: Priorities, thresholds: _GainThresholds, tie_rule: int) -> Array:
    """Return for each row the action whose gain exceeds its threshold by most, or `PASS` if neither does."""
    nudge = tie_rule * _GAIN_TOLERANCE * max(thresholds.act, 1.0)
    act_surplus = row_gains.act - (thresholds.act - nudge)
    # A review counts against both limits. The double nudge lets `tie_rule` settle a tie with acting too.
    review_surplus = row_gains.review - (thresholds.review - 2 * nudge)
    without_review = np.where(act_surplus > 0, np.int8(ACT), np.int8(PASS))
    return np.where(review_surplus > np.maximum(act_surplus, 0), np.int8(REVIEW), without_review)


@dataclass(frozen=True)
class _GainSample:
    """The gains of the rows on which thresholds are fitted."""

    row_gains: Priorities
    weights: Floats
    """Each row's share of the cases. They add up to 1."""

    def load(self, thresholds: _GainThresholds, tie_rule: int = _EXCLUDE_TIES) -> Floats:
        """Return the shares of the cases that are flagged and reviewed at these thresholds, in that order."""
        share_by_action = np.bincount(_best_actions(self.row_gains, thresholds, tie_rule), self.weights, 3)
        return np.array([1 - share_by_action[PASS], share_by_action[REVIEW]])

    def thresholds_at(self, review_price: float, max_flagged: float) -> _GainThresholds:
        """Return the lowest thresholds that flag at most `max_flagged`, when a review must gain `review_price` more."""
        flag_price = 0.0
        if max_flagged < 1:
            best_gain = np.maximum(self.row_gains.act, self.row_gains.review - review_price)
            quantile = min(max_flagged + 1e-9, 1)
            first_excluded_gain = -float(np.quantile(-best_gain, quantile, weights=self.weights, method="inverted_cdf"))
            flag_price = max(first_excluded_gain, 0.0)
        return _GainThresholds(review=flag_price + review_price, act=flag_price)


def fit_gain_thresholds(capacity: CapacityLimits, row_gains: Priorities, weights: Floats | None) -> GainPolicy:
    """Return the policy with the lowest gain thresholds that keep these rows within the capacity.

    No outcome is read. Where many rows tie at a threshold, the policy takes a random share of them.
    """
    positions = evenly_spaced_indices(len(row_gains.act), _MAX_FITTING_ROWS)
    sample_weights = np.ones(len(positions)) if weights is None else weights[positions]
    sample = _GainSample(
        replace(row_gains, act=row_gains.act[positions], review=row_gains.review[positions]),
        sample_weights / sample_weights.sum(),
    )
    limits = np.array([capacity.flagged, capacity.reviewed]) + _SHARE_TOLERANCE

    exact = _lowest_thresholds(sample, capacity)
    rounded = _GainThresholds(_round_up(exact.review), _round_up(exact.act))
    if _rounding_is_harmless(sample, exact, rounded, limits):
        thresholds = rounded
        tie_share = None
    else:
        thresholds = exact
        tie_share = _share_of_ties_that_fits(sample, exact, limits)
    return GainPolicy(low=thresholds.review if capacity.reviewed else None, high=thresholds.act, ties=tie_share)


def _lowest_thresholds(sample: _GainSample, capacity: CapacityLimits) -> _GainThresholds:
    """Return the lowest thresholds that keep both limits. The price of a review is found by bisection."""

    def has_too_many_reviews(thresholds: _GainThresholds, tie_rule: int) -> bool:
        _, reviewed = sample.load(thresholds, tie_rule)
        return bool(reviewed > capacity.reviewed + _SHARE_TOLERANCE)

    starting_price = 0 if capacity.reviewed else np.inf
    thresholds = sample.thresholds_at(starting_price, capacity.flagged)
    if not has_too_many_reviews(thresholds, _EXCLUDE_TIES):
        return thresholds

    low_price = 0.0
    high_price = float(sample.row_gains.review.max())
    for _ in range(_N_BISECTIONS):
        price = (low_price + high_price) / 2
        if has_too_many_reviews(sample.thresholds_at(price, capacity.flagged), _EXACT):
            low_price = price
        else:
            high_price = price
    return sample.thresholds_at(high_price, capacity.flagged)


def _rounding_is_harmless(
    sample: _GainSample, exact: _GainThresholds, rounded: _GainThresholds, limits: Floats
) -> bool:
    """Return whether the rounded thresholds keep the limits and leave next to no capacity unused.

    Much is left unused where many rows share the last gain, as they do where there are few distinct prices.
    """
    rounded_load = sample.load(rounded)
    if not (rounded_load <= limits).all():
        return False
    is_any_limit_binding = any(threshold != 0 for threshold in exact if threshold < np.inf)
    if not is_any_limit_binding:
        return True
    unused = np.minimum(sample.load(exact, _INCLUDE_TIES), limits) - rounded_load
    two_rows = 2 * sample.weights.max()
    return bool((unused <= np.maximum(_MAX_UNUSED_CAPACITY * limits, two_rows)).all())


def _share_of_ties_that_fits(sample: _GainSample, thresholds: _GainThresholds, limits: Floats) -> float | None:
    """Return the share of the rows just at a threshold that both limits have room for, or None if it is zero."""
    without_ties = sample.load(thresholds)
    with_ties = sample.load(thresholds, _INCLUDE_TIES)
    has_ties = with_ties > without_ties
    if not has_ties.any():
        return None
    spare = limits - _SHARE_TOLERANCE - without_ties
    share_by_limit = spare[has_ties] / (with_ties - without_ties)[has_ties]
    return float(np.clip(share_by_limit.min(), 0, 1)) or None


def _round_up(threshold: float) -> float:
    """Return the threshold rounded up to four significant digits, which is how it is printed."""
    if not 0 < threshold < np.inf:
        return threshold
    decimals = 3 - int(np.floor(np.log10(threshold)))
    return float(round(np.ceil(threshold * 10.0**decimals) / 10.0**decimals, decimals))
