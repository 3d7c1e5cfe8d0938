"""A policy that decides by expected gain, restated as thresholds that a person can apply.

A decision's expected gain is linear in the probability of a positive, and also in each cost. So if only one of these
varies, the decision changes at two values at most, which are where the lines cross. A *zone* is a range of values that
get one decision.
"""

import math
from collections.abc import Callable, Mapping
from itertools import groupby, pairwise, zip_longest
from typing import Literal, NamedTuple

import numpy as np

from report.evaluation import gain
from report.language import decimal_places
from report.results import Assumptions, GainPolicy, Study
from report.stats.arrays import Floats
from report.stats.decisions import Priorities
from report.stats.prices import build_prices, two_class_shares
from report.tasks.binary.instructions import flagged_share
from report.tasks.binary.policies import DECISION_NAMES
from report.tasks.binary.stakes import example_stakes, find_stake

Decision = Literal["pass", "review", "act"]

# A threshold on the score is rounded up, as far as that raises its probability by at most this share of the way to the
# nearer of 0 and 1. It is a judgement: a probability then keeps about two significant digits.
_MAX_ROUNDING_EFFECT = 0.1
_MAX_DIGITS = 15
# The boxes that fit in a row of the page.
_MAX_EXAMPLES = 4


class Zone(NamedTuple):
    """The values from `start` to the start of the next zone."""

    start: float
    """It is −∞ for the first zone."""
    decision: Decision


class ExampleCase(NamedTuple):
    """A made-up row, and the decision that it gets at each score."""

    stake: float
    costs: dict[str, float]
    """Its values of the costs that vary by row, by their config keys."""
    zones: list[Zone]
    """The zones of the score. A reversed score is negated here, as it is in the policy."""


def example_cases(policy: GainPolicy, study: Study) -> list[ExampleCase]:
    """Return up to four cases that get different thresholds, by rising stake. They show no real row."""
    stake = find_stake(study.assumptions)
    cases = []
    for value in example_stakes(stake, study):
        costs = {key: float(cost) for key, cost in stake.costs_at(value).items()}
        zones = _score_zones(costs, policy, study.assumptions)
        actions = [DECISION_NAMES.index(zone.decision) for zone in zones]
        if actions == sorted(actions):  # Odd costs can make a higher score get a milder decision.
            cases.append(ExampleCase(value, costs, zones))
    runs = [list(run) for _, run in groupby(cases, key=lambda case: case.zones)]
    # Of the smallest stakes, which may all be passed whatever their score, the last one tells most.
    return [run[-1] if run is runs[0] else run[0] for run in runs[:_MAX_EXAMPLES]]


def stake_zones(policy: GainPolicy, assumptions: Assumptions) -> list[Zone]:
    """Return the zones of the stake by which the baseline `by_stake` decides. If no one stake settles it, none."""
    stake = find_stake(assumptions)
    if not stake.is_complete or policy.constant is None:
        return []

    def gains_at(values: Floats) -> Priorities:
        return _expected_gains(np.zeros(len(values)), stake.costs_at(values), policy, assumptions)

    return _find_zones(gains_at, policy, (0, math.inf))


def flagged_stakes(study: Study) -> Literal["largest", "smallest"] | None:
    """Return which end of the stakes a study's baseline `by_stake` flags, or None if it is not as simple as that.

    Where a false alarm is what costs more on a large order, it flags the small ones.
    """
    option = study.options.get("by_stake")
    if not option or not isinstance(option.policy, GainPolicy) or not 0 < flagged_share(option) < 1:
        return None
    zones = stake_zones(option.policy, study.assumptions)
    if len(zones) < 2:
        return None
    if zones[0].decision == "pass":
        return "largest"
    return "smallest" if zones[-1].decision == "pass" else None


def _expected_gains(
    probabilities: Floats, varying_costs: Mapping[str, float | Floats], policy: GainPolicy, assumptions: Assumptions
) -> Priorities:
    """Return the gains of rows with these costs, and these probabilities, which are calibrated already."""
    shares = two_class_shares(success_rate=assumptions.success_rate, review_accuracy=assumptions.review_accuracy)
    amounts = {key: varying_costs.get(key, price.mean) for key, price in assumptions.costs.items()}
    return gain.expected_gains(probabilities, build_prices(shares, amounts, None), policy.replace(calibration=None))


def _find_zones(
    gains_at: Callable[[Floats], Priorities], policy: GainPolicy, domain: tuple[float, float]
) -> list[Zone]:
    """Return the zones, within `domain`, of a value in which the gains are linear."""
    gains = gains_at(np.array([0.0, 1.0]))
    # A decision can change only where one of these lines is zero. Each is given by its values at 0 and at 1.
    lines = [gains.act - policy.high]
    if policy.low is not None:
        lines += [gains.review - policy.low, gains.review - policy.low - lines[0]]
    roots = {float(f"{at_0 / (at_0 - at_1):.10g}") for at_0, at_1 in lines if not math.isclose(at_0, at_1)}
    low, high = domain
    cuts = sorted(root for root in roots if low < root < high)

    # Any point within a zone shows its decision, so an infinite end is replaced by one beyond all the cuts.
    far = 2 * max(map(abs, cuts), default=0) + 1
    edges = [max(low, -far), *cuts, min(high, far)]
    middles = np.array([(start + end) / 2 for start, end in pairwise(edges)])
    actions = gain.decide_by_gain(gains_at(middles), policy.replace(ties=None)).likeliest_actions
    zones: list[Zone] = []
    for start, action in zip([-math.inf, *cuts], actions, strict=True):
        if not zones or zones[-1].decision != DECISION_NAMES[action]:
            zones.append(Zone(start, DECISION_NAMES[action]))
    return zones


def _score_zones(costs: dict[str, float], policy: GainPolicy, assumptions: Assumptions) -> list[Zone]:
    """Return the zones of the score for a row with these costs. Each starts at a round score that lies within it."""
    curve = policy.calibration
    scores, probabilities = (curve.x, curve.y) if curve else ([0.0, 1.0], [0.0, 1.0])
    first_zone, *later_zones = _find_zones(
        lambda risks: _expected_gains(risks, costs, policy, assumptions), policy, (probabilities[0], probabilities[-1])
    )
    zones = [first_zone]
    for zone, next_zone in zip_longest(later_zones, later_zones[1:]):
        tolerance = _MAX_ROUNDING_EFFECT * min(zone.start, 1 - zone.start)
        max_probability = min(zone.start + tolerance, next_zone.start if next_zone else math.inf)
        exact_score, max_score = np.interp([zone.start, max_probability], probabilities, scores).tolist()
        zones.append(Zone(_round_number_between(exact_score, max_score), zone.decision))
    return zones


def _round_number_between(low: float, high: float) -> float:
    """Return the first number above `low`, and below `high`, that has two significant digits or as few more as needed.

    >>> _round_number_between(0.1111, 0.125), _round_number_between(612.3, 614), _round_number_between(0.1, 0.11)
    (0.12, 613.0, 0.101)
    """
    for digits in range(2, _MAX_DIGITS):
        places = decimal_places(low or high, digits)
        # The inner rounding stops floating-point noise from making a round `low` seem to lie just under itself.
        candidate = round((math.floor(round(low * 10.0**places, 6)) + 1) / 10.0**places, places)
        if candidate < high:
            return candidate
    return low
