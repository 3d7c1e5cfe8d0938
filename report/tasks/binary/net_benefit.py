"""Net benefit, and the decision curve that traces it over the threshold probabilities.

Net benefit = (true positives − false positives / r) / cases, where a miss is as bad as r false alarms. Someone who
holds that ratio acts from the *threshold probability* 1 / (1 + r).

References
----------
Vickers, A. J. and Elkin, E. B. (2006). Decision curve analysis: a novel method for evaluating prediction models.
Medical Decision Making 26(6).
"""

from typing import Any

import numpy as np

from report.evaluation.base import Evaluation
from report.predictions import DO_NOTHING
from report.results import Assumptions, Curve, Estimate
from report.stats.arrays import Floats, downsample_curve, ratio_estimate
from report.stats.decisions import ClassLedger
from report.stats.prices import ACT, PASS, Prices, build_prices, two_class_shares
from report.stats.ranking import Ranking
from report.stats.rounding import round_significant

# The curve runs to this many times the odds of the study's threshold probability, or of the share of positives if that
# is higher. It is a judgement: a longer range would squeeze all that matters for a rare class against the axis.
_CURVE_RANGE_IN_ODDS = 5
_MAX_CURVE_THRESHOLD = 0.99
_N_CURVE_POINTS = 51

_UNDEFINED = Estimate(value=None, reason="no_harm_ratio")


def _benefit_and_harm(prices: Prices) -> tuple[float, float] | None:
    """Return what acting gains on a positive and wastes on a negative, or None if the costs imply no one ratio."""
    if prices.varying:
        return None
    benefit = float(prices.expected_gain(ACT, 1))
    harm = -float(prices.expected_gain(ACT, 0))
    return (benefit, harm) if benefit > 0 and harm >= 0 else None


def threshold_probability(assumptions: Assumptions) -> float | None:
    """Return the probability at which acting breaks even, or None if the costs imply no one ratio."""
    if assumptions.expressions:
        return None
    shares = two_class_shares(success_rate=assumptions.success_rate, review_accuracy=assumptions.review_accuracy)
    amounts = {key: price.mean for key, price in assumptions.costs.items()}
    stakes = _benefit_and_harm(build_prices(shares, amounts, None))
    if stakes is None:
        return None
    benefit, harm = stakes
    return harm / (harm + benefit)


def net_benefit(ledger: ClassLedger) -> Estimate:
    """Return the net benefit of some decisions, without an interval.

    It is their saving over doing nothing for each case, in units of what catching one positive gains. That is the usual
    formula, and extends it to reviews.
    """
    stakes = _benefit_and_harm(ledger.prices)
    if stakes is None:
        return _UNDEFINED
    benefit, _ = stakes
    costs = ledger.prices.constant
    saving = (ledger.weighted_counts * (costs[:, [PASS]] - costs)).sum()
    return ratio_estimate(saving / benefit, ledger.weighted_counts.sum(), "no_rows")


def net_benefit_with_interval(evaluation: Evaluation, name: str) -> Estimate:
    """Return an option's net benefit on the test rows, with the 95% interval of its saving over doing nothing."""
    stakes = _benefit_and_harm(evaluation.ledger(name).prices)
    if stakes is None:
        return _UNDEFINED
    if name == DO_NOTHING:
        return Estimate(value=0, low=0, high=0)
    benefit, _ = stakes
    return evaluation.saving_in_test(name, DO_NOTHING, level=0.95).times(1 / (benefit * evaluation.test.n_cases))


def net_benefit_at(thresholds: Any, *, true_positives: Any, false_positives: Any) -> Floats:
    """Return the net benefit at each threshold probability. The true and false positives are shares of all cases.

    >>> net_benefit_at([0.2, 0.5], true_positives=0.1, false_positives=0.2).round(2).tolist()
    [0.05, -0.1]
    """
    thresholds = np.asarray(thresholds)
    return np.asarray(true_positives - false_positives * thresholds / (1 - thresholds))


def decision_curve(evaluation: Evaluation, name: str, ranking: Ranking | None) -> Curve:
    """Return an option's net benefit on the test rows against the threshold probability.

    An option with probabilities flags the rows at or above each threshold, and `ranking` has its sorted scores. Any
    other option, and a fallback, keeps the decisions that it made.
    """
    spec = evaluation.spec
    ledger: ClassLedger = evaluation.ledger(name)
    n_negatives, n_positives = ledger.weighted_counts.sum(axis=1)
    n_cases = n_negatives + n_positives
    thresholds = _curve_thresholds(max(n_positives / n_cases, threshold_probability(spec) or 0))

    if ranking is None or not spec.gives_probabilities(name):
        n_flagged = _count_flagged(ledger)
    else:
        n_flagged = np.array(ranking.count_flagged(thresholds))
        unanswered = spec.fallback_mask(name, evaluation.test)
        if unanswered is not None:
            n_flagged = n_flagged + _count_flagged(ledger.take(unanswered))
    false_positives, true_positives = n_flagged / n_cases
    return downsample_curve(
        thresholds, net_benefit_at(thresholds, true_positives=true_positives, false_positives=false_positives)
    )


def _count_flagged(ledger: ClassLedger) -> Floats:
    """Return the negatives and the positives that are reviewed or acted on, as a column."""
    counts = ledger.weighted_counts
    return np.asarray(counts.sum(axis=1, keepdims=True) - counts[:, [PASS]])


def _curve_thresholds(probability: float) -> Floats:
    """Return evenly spaced threshold probabilities from 0 to a round number well above `probability`."""
    scaled = _CURVE_RANGE_IN_ODDS * probability
    highest = round_significant(scaled / (scaled + 1 - probability), 1)
    if not 0 < highest < _MAX_CURVE_THRESHOLD or highest <= probability:
        highest = _MAX_CURVE_THRESHOLD
    # Rounding makes a threshold such as 0.3 equal to a score that was written so.
    return np.linspace(0, highest, _N_CURVE_POINTS).round(12)
