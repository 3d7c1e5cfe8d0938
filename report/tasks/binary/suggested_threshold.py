"""The threshold that the costs suggest, for a model that a fixed threshold keeps from paying.

The test rows never choose it. It is the cheapest threshold on the training data or, if there is none, the probability
at which acting breaks even (Elkan, 2001, The foundations of cost-sensitive learning). The cost curve then only tells
whether that one threshold is worth mentioning. What it would save is not proven, and is never stated.
"""

import math
from bisect import bisect_left

from report.results import Option, Study, ThresholdPolicy
from report.stats.prices import ACT, build_prices, two_class_shares
from report.stats.rounding import round_significant

# A threshold is suggested only if it beats every baseline by this share of the cost, and leads them by this many times
# as much as the fixed one does. Both are judgements, which keep a gain that is small or due to chance off the page.
_MIN_LEAD = 0.1
_MIN_GROWTH_OF_LEAD = 2
# The sampling error of a cost, as a share of it, is about one over the root of the number of rows in the rarer class.
# On a small table the lead must also be this many such errors, or a useless model would often seem to have one.
_MIN_LEAD_IN_ERRORS = 1.5


def suggest_threshold(name: str, study: Study) -> float | None:
    """Return a threshold at which an option would do much better than at its fixed one, or None if there is none."""
    option = study.options[name]
    policy = option.policy
    if not isinstance(policy, ThresholdPolicy) or policy.origin != "fixed":
        return None
    # An old build may lack the curve and the costs, and the curve of a constant score has no points.
    if not option.cost_by_threshold or not option.cost_by_threshold.x or not study.tuned_costs:
        return None
    if study.tuned_on == "development":
        threshold = _cheapest_threshold(option, study)
    else:
        threshold = _break_even_threshold(option, study)
    if threshold is None or threshold == policy.low == policy.high:
        return None

    rivals = [rival for rival, baseline in study.baselines.items() if rival != name and not baseline.control]
    baseline_cost = min(study.tuned_costs[rival] + study.options[rival].running_cost for rival in rivals)
    present_lead = baseline_cost - study.tuned_costs[name] - option.running_cost
    new_cost = _cost_at(threshold, option) + option.running_cost
    new_lead = baseline_cost - new_cost
    is_clear_lead = new_lead > _min_lead(study) * max(abs(baseline_cost), abs(new_cost))
    return threshold if is_clear_lead and new_lead > _MIN_GROWTH_OF_LEAD * present_lead else None


def _min_lead(study: Study) -> float:
    """Return the share of the cost by which a threshold must beat the baselines on the rows of the cost curve."""
    positive_rate = study.positive_rate or 0
    n_rarer_class = max(study.tuned_rows * min(positive_rate, 1 - positive_rate), 1)
    return max(_MIN_LEAD, _MIN_LEAD_IN_ERRORS / math.sqrt(n_rarer_class))


def _cheapest_threshold(option: Option, study: Study) -> float | None:
    """Return the lowest point of the cost curve, or else the best row of the table of thresholds within the limit."""
    candidates = [row.threshold for row in option.thresholds]
    if option.cheapest_threshold is not None:
        candidates.append(round_significant(option.cheapest_threshold, 2 if option.output == "probability" else 3))
    allowed = [threshold for threshold in candidates if _keeps_limit(threshold, option, study)]
    return min(allowed, key=lambda threshold: _cost_at(threshold, option), default=None)


def _break_even_threshold(option: Option, study: Study) -> float | None:
    """Return the probability from which acting is cheaper than passing at the mean costs, if it keeps the limit."""
    if option.output != "probability" or option.reversed:
        return None
    assumptions = study.assumptions
    shares = two_class_shares(success_rate=assumptions.success_rate, review_accuracy=assumptions.review_accuracy)
    prices = build_prices(shares, {key: price.mean for key, price in assumptions.costs.items()}, None)
    waste_on_negative = -float(prices.expected_gain(ACT, 0))
    gain_on_positive = float(prices.expected_gain(ACT, 1))
    if waste_on_negative <= 0 or gain_on_positive <= 0:
        return None
    threshold = round_significant(waste_on_negative / (waste_on_negative + gain_on_positive))
    return threshold if _keeps_limit(threshold, option, study) else None


def _keeps_limit(threshold: float, option: Option, study: Study) -> bool:
    """Return whether the table of thresholds shows that this one, or one that flags more, is within the limit."""
    limit = study.assumptions.limits.get("flagged", 1)
    sign = -1 if option.reversed else 1
    shares = [row.flagged.number for row in option.thresholds if sign * row.threshold <= sign * threshold]
    return min(shares, default=1) <= limit


def _cost_at(threshold: float, option: Option) -> float:
    """Return the cost at the first point of the option's cost curve that flags no more rows than `threshold` does."""
    curve = option.cost_by_threshold
    assert curve
    sign = -1 if option.reversed else 1
    points = sorted(zip((sign * cut for cut in curve.x), curve.y, strict=True))
    position = bisect_left(points, sign * threshold, key=lambda point: point[0])
    _, cost = points[min(position, len(points) - 1)]
    return cost
