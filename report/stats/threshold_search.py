"""Choosing thresholds: the cost at every candidate threshold, and the cheapest of them.

A policy has two thresholds. Rows pass below the low one, go to review from there, and are acted on from the high one.
The cheapest candidate follows the noise in the data, so the policy comes from a smoothed cost curve. The smoothing is
this project's own, and docs/method/simulations.md measures how much it gains. It is held in check by the
one-standard-error rule of Breiman et al. (1984).

References
----------
Breiman, L., Friedman, J., Olshen, R. and Stone, C. (1984). Classification and Regression Trees.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from report.stats.arrays import Array, Floats
from report.stats.prices import ACT, PASS, REVIEW, Prices
from report.stats.ranking import Ranking

# There are up to three times this many candidates: every distinct score of a small table, and steps of under 0.1% of
# the rows in a large one. What follows the sweep then costs the same for any number of rows.
_N_SCORE_QUANTILES = 1500
# The cost curve is smoothed on a grid of this many steps. A judgement: it is about as fine as the candidates.
_N_GRID_STEPS = 1024
# This is a share of all that is at stake, and a judgement. A weak model gets nearly half of that wrong, and so wide a
# kernel would flatten its curve.
_MAX_BANDWIDTH = 0.12
# The Gaussian kernel is cut off at this many standard deviations, as is the default in `scipy.ndimage`.
_KERNEL_RADIUS = 4
# Powers of ten are exact as floats up to 1e22.
_MAX_DECIMALS = 22
# Shares that differ by less than this are equal but for rounding error.
_TOLERANCE = 1e-12


@dataclass(frozen=True)
class CostChange:
    """What it adds to the cost to switch the rows at or above each threshold from one action to another.

    Each array has a value for each threshold, which is a sum over those rows.
    """

    total: Floats
    """The sum of the rows' changes in cost. It is negative where the switch saves money."""
    stakes: Floats
    """The sum of their absolute changes, which is the money at stake."""
    squares: Floats
    """The sum of their squared changes."""

    def within_one_standard_error(self, reference: int, n_rows: float) -> Array:
        """Return a mask of the thresholds that cost at most one paired standard error more than that at `reference`."""
        extra_cost = self.total - self.total[reference]
        # Only the rows between two thresholds are decided differently, so only they add to the variance.
        variance = np.abs(self.squares - self.squares[reference]) - extra_cost**2 / n_rows
        standard_error = np.sqrt(np.maximum(variance, 0))
        return np.asarray(extra_cost <= standard_error * (1 + 1e-9))


@dataclass(frozen=True)
class ThresholdSweep:
    """The costs at all the candidate thresholds."""

    thresholds: Floats
    """The thresholds. They descend, so each flags more rows than the one before."""
    flagged_shares: Floats
    """The share of the cases that score at or above each threshold."""
    n_rows: float
    """The number of distinct rows."""
    pass_all_cost: float
    """The cost of passing every row."""
    pass_to_act: CostChange
    """The change in cost from passing the rows at or above each threshold to acting on them."""
    pass_to_review: CostChange
    """The change from passing them to reviewing them."""
    review_to_act: CostChange
    """The change from reviewing them to acting on them."""


@dataclass(frozen=True)
class CapacityLimits:
    """The largest shares of the cases that may be flagged, and reviewed. Where review has no price, none may be."""

    flagged: float = 1.0
    reviewed: float = 0.0


class Band(NamedTuple):
    """A policy's two thresholds, as indices into a sweep. If they are equal, no row is reviewed."""

    low: int
    """The index of the threshold from which rows are flagged."""
    high: int
    """The index of the threshold from which rows are acted on. It is at most `low`, since the thresholds descend."""


def candidate_thresholds(ranking: Ranking) -> Floats:
    """Return the thresholds to try, descending: ∞, a short decimal between each two neighbouring scores, and −∞.

    Short decimals are used so that a printed threshold reproduces the printed counts.
    """
    scores = ranking.representative_scores(_N_SCORE_QUANTILES)
    lower_scores, upper_scores = scores[:-1], scores[1:]
    midpoints = lower_scores / 2 + upper_scores / 2
    thresholds = upper_scores.copy()
    is_unsettled = np.ones(len(thresholds), dtype=bool)
    min_decimals = -int(np.log10(max(np.abs(scores).max(), 1)))
    for decimals in range(min_decimals, _MAX_DECIMALS + 1):
        rounded_midpoints = _round_half_up(midpoints, decimals)
        fits_gap = is_unsettled & (lower_scores < rounded_midpoints) & (rounded_midpoints <= upper_scores)
        thresholds[fits_gap] = rounded_midpoints[fits_gap]
        is_unsettled &= ~fits_gap
        if not is_unsettled.any():
            break
    return np.concatenate([[np.inf], thresholds[::-1], [-np.inf]])


def _round_half_up(values: Floats, decimals: int) -> Floats:
    """Round to `decimals` places, which may be negative. It uses no negative power of ten, since none is exact."""
    power = 10.0 ** abs(decimals)
    if decimals >= 0:
        return np.asarray(np.floor(values * power + 0.5) / power)
    return np.asarray(np.floor(values / power + 0.5) * power)


def sweep_thresholds(
    ranking: Ranking, thresholds: Floats, *, scores: Array, truth: Array, prices: Prices, repeats: int = 1
) -> ThresholdSweep:
    """Return the costs at each of the descending `thresholds`.

    `scores`, `truth` and `prices` are those of the ranking's rows, in their original order. `repeats` is how often
    repeated cross-validation has put each row among them. Its copies count as one row.
    """
    action_prices = prices.for_mixes(np.eye(3))
    weighted_alike = (prices.weights is None) == (ranking.weights is None)
    if prices.varying or prices.prevented or not weighted_alike:
        return _sweep_by_row(ranking, thresholds, scores, truth, action_prices, repeats)
    return _sweep_by_class(ranking, thresholds, action_prices.constant, len(scores), repeats)


def _sweep_by_class(
    ranking: Ranking, thresholds: Floats, cost_matrix: Floats, n_rows: int, repeats: int
) -> ThresholdSweep:
    """Return the sweep for constant costs, which needs only the flagged cases of each class."""
    n_flagged = _count_flagged(ranking, thresholds, repeats)
    squared_weights = n_flagged
    if ranking.weights:
        negative_weights, positive_weights = ranking.weights
        squared_ranking = replace(ranking, weights=(negative_weights**2, positive_weights**2))
        squared_weights = _count_flagged(squared_ranking, thresholds, repeats)

    def cost_change(old_action: int, new_action: int) -> CostChange:
        by_class = cost_matrix[:, new_action] - cost_matrix[:, old_action]
        return CostChange(by_class @ n_flagged, np.abs(by_class) @ n_flagged, by_class**2 @ squared_weights)

    flagged_shares = n_flagged.sum(axis=0) / ranking.class_sizes.sum()
    return ThresholdSweep(
        thresholds=thresholds,
        flagged_shares=np.minimum(flagged_shares * repeats, 1),
        n_rows=n_rows / repeats,
        pass_all_cost=float(cost_matrix[:, PASS] @ ranking.class_sizes / repeats),
        pass_to_act=cost_change(PASS, ACT),
        pass_to_review=cost_change(PASS, REVIEW),
        review_to_act=cost_change(REVIEW, ACT),
    )


def _sweep_by_row(
    ranking: Ranking, thresholds: Floats, scores: Array, truth: Array, prices: Prices, repeats: int
) -> ThresholdSweep:
    """Return the sweep for costs that differ within a class, by pricing each row."""
    first_flagged_at = np.searchsorted(-thresholds, -scores.astype(float))

    def sum_over_flagged(row_values: Floats) -> Floats:
        # The last bin holds the rows that no threshold flags.
        newly_flagged = np.bincount(first_flagged_at, row_values, minlength=len(thresholds) + 1)[:-1]
        return np.cumsum(newly_flagged) / repeats

    def cost_change(old_action: int, new_action: int) -> CostChange:
        by_row = prices.row_costs(truth, new_action) - prices.row_costs(truth, old_action)
        return CostChange(
            sum_over_flagged(by_row), sum_over_flagged(np.abs(by_row)), sum_over_flagged(np.square(by_row))
        )

    if prices.weights is None:
        flagged_shares = _count_flagged(ranking, thresholds, repeats).sum(axis=0) / ranking.class_sizes.sum()
    else:
        flagged_shares = sum_over_flagged(prices.weights / prices.weights.sum())
    return ThresholdSweep(
        thresholds=thresholds,
        flagged_shares=np.minimum(flagged_shares * repeats, 1),
        n_rows=len(scores) / repeats,
        pass_all_cost=float(prices.row_costs(truth, PASS).sum() / repeats),
        pass_to_act=cost_change(PASS, ACT),
        pass_to_review=cost_change(PASS, REVIEW),
        review_to_act=cost_change(REVIEW, ACT),
    )


def _count_flagged(ranking: Ranking, thresholds: Floats, repeats: int) -> Floats:
    """Return the flagged cases in one repeat, with shape (classes, thresholds)."""
    n_flagged: Floats = np.array(ranking.count_flagged(thresholds), dtype=float)
    return n_flagged / repeats


def band_cost(sweep: ThresholdSweep, band: Band) -> float:
    """Return the total cost of the policy with these two thresholds."""
    return float(sweep.pass_all_cost + sweep.pass_to_review.total[band.low] + sweep.review_to_act.total[band.high])


def raw_minimum(sweep: ThresholdSweep, capacity: CapacityLimits) -> Band:
    """Return the cheapest band that fits the capacity, with no smoothing."""
    return _cheapest_band(sweep.flagged_shares, sweep.pass_to_review.total, sweep.review_to_act.total, capacity)


def smoothed_minimum(sweep: ThresholdSweep, capacity: CapacityLimits) -> Band:
    """Return the band with the least smoothed cost, among those within one paired standard error of the raw minimum.

    The raw minimum follows the noise. The limit of one standard error keeps smoothing from blurring a sharp optimum.
    """
    raw_band = raw_minimum(sweep, capacity)

    def smooth_near(change: CostChange, raw_index: int) -> Floats:
        return np.where(change.within_one_standard_error(raw_index, sweep.n_rows), _smooth_costs(change), np.inf)

    if raw_band.low == raw_band.high:  # No row is reviewed, so there is one threshold to choose.
        low_costs = smooth_near(sweep.pass_to_act, raw_band.low)
        return _cheapest_band(
            sweep.flagged_shares,
            low_costs,
            np.zeros(len(sweep.thresholds)),
            CapacityLimits(capacity.flagged, reviewed=0.0),
        )
    low_costs = smooth_near(sweep.pass_to_review, raw_band.low)
    high_costs = smooth_near(sweep.review_to_act, raw_band.high)
    return _cheapest_band(sweep.flagged_shares, low_costs, high_costs, capacity)


def leanest_band(sweep: ThresholdSweep, band: Band) -> Band:
    """Return the band with its low threshold raised for as long as the cost stays within one paired standard error."""
    has_review = band.low != band.high
    change = sweep.pass_to_review if has_review else sweep.pass_to_act
    is_close = change.within_one_standard_error(band.low, sweep.n_rows)
    too_costly = np.flatnonzero(~is_close[: band.low])
    low = int(too_costly[-1]) + 1 if len(too_costly) else 0
    if has_review:
        return Band(max(low, band.high), band.high)
    return Band(low, low)


def _smooth_costs(change: CostChange) -> Floats:
    """Return `change.total`, with the rows' changes smoothed by a Gaussian kernel along the money at stake.

    The rows are in order of score, and each takes up as much of the axis as it has at stake. If each took up the same,
    a few costly misses would be smeared over many cheap alarms, and a strong model would flag too much.
    """
    total_stake = change.stakes[-1]
    # A perfect policy would switch exactly the rows on which that saves money.
    perfect_saving = (total_stake - change.total[-1]) / 2
    best_saving = -change.total.min()
    wrong_stake = perfect_saving - best_saving
    if wrong_stake <= _TOLERANCE * total_stake:
        return change.total

    # The bandwidth is the share of the stake that the best threshold still gets wrong. It narrows with the number of
    # those rows to the power −1/5, which is the usual rate for a kernel smoother.
    n_wrong_rows = max(wrong_stake * total_stake / change.squares[-1], 1)
    bandwidth = min(wrong_stake / total_stake * n_wrong_rows**-0.2, _MAX_BANDWIDTH)

    grid = np.linspace(0, total_stake, _N_GRID_STEPS + 1)
    increments = np.diff(np.interp(grid, change.stakes, change.total))
    smoothed_increments = _gaussian_filter(increments, sigma=bandwidth * _N_GRID_STEPS)
    smoothed_totals = np.concatenate([[0], np.cumsum(smoothed_increments)])
    return np.asarray(np.interp(change.stakes, grid, smoothed_totals))


def _gaussian_filter(values: Floats, sigma: float) -> Floats:
    """Return the values convolved with a Gaussian kernel, and mirrored at both ends to that purpose."""
    radius = int(_KERNEL_RADIUS * sigma)
    kernel = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    padded = np.pad(values, radius, mode="symmetric")
    return np.convolve(padded, kernel / kernel.sum(), mode="valid")


def _cheapest_band(flagged_shares: Floats, low_costs: Floats, high_costs: Floats, capacity: CapacityLimits) -> Band:
    """Return the band that minimises `low_costs[low] + high_costs[high]` within the capacity.

    Among equal costs, it is the band that flags the fewest rows, and then the one that reviews the fewest.
    """
    # Given `low`, `high` may be any index from `first_high[low]` to `low`. An earlier one would review too many rows.
    if capacity.reviewed:
        first_high = np.searchsorted(flagged_shares, flagged_shares - capacity.reviewed - _TOLERANCE)
        totals = low_costs + _trailing_minima(high_costs, first_high)
    else:
        first_high = np.arange(len(flagged_shares))
        totals = low_costs + high_costs
    totals[flagged_shares > capacity.flagged + _TOLERANCE] = np.inf

    tie_margin = 1e-10 * float(np.abs(totals[np.isfinite(totals)]).max())
    low = int(np.argmax(totals <= totals.min() + tie_margin))
    costs_back_from_low = high_costs[first_high[low] : low + 1][::-1]
    steps_back = int(np.argmax(costs_back_from_low <= costs_back_from_low.min() + tie_margin))
    return Band(low, low - steps_back)


def _trailing_minima(values: Floats, starts: Array) -> Floats:
    """Return `min(values[starts[end] : end + 1])` for every index `end`, in O(n log n) time.

    This is the sparse-table method: any range is covered by two windows whose width is a power of two.
    """
    ends = np.arange(len(values))
    lengths = ends - starts + 1
    minima = values.copy()
    width = 1
    window_minima = values  # Element i is the minimum of values[i : i + width].
    while (lengths >= width).any():
        holds_window = lengths >= width
        first_window = window_minima[starts[holds_window]]
        last_window = window_minima[ends[holds_window] - width + 1]
        minima[holds_window] = np.minimum(first_window, last_window)
        window_minima = np.minimum(window_minima[:-width], window_minima[width:])
        width *= 2
    return minima
