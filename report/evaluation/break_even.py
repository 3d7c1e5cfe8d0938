"""Break-even values, which say how wrong each assumed cost or rate may be before a baseline becomes cheaper.

One assumption varies at a time while all decisions stay fixed, and point estimates are compared. The subject's *leads*
are its savings over each of its rivals, after running costs.
"""

from typing import NamedTuple

import numpy as np

from report.evaluation.base import Evaluation
from report.predictions import StudySpec
from report.results import BreakEven, Price, price_key_in_config
from report.stats.arrays import Floats

# Many classes have hundreds of costs, and each needs a repricing. The cap is a judgement that trades detail for time.
_MAX_COSTS = 30
# A relative difference below this is floating-point rounding.
_RELATIVE_TOLERANCE = 1e-9
# Any three distinct rates below 1 determine the curve in `_success_rate_break_even`.
_ANCHOR_RATES = np.array([0, 0.5, 0.75])
# The rates at which that curve is searched. Their step is finer than any rate is printed.
_RATE_GRID = np.linspace(0, 1, 100_001)[:-1]


class _Point(NamedTuple):
    """A value of one assumption, and the leads at that value."""

    value: float
    leads: Floats


def break_even_ranges(evaluation: Evaluation) -> dict[str, BreakEven]:
    """Return, for each assumed cost and rate, the range in which the subject beats every baseline.

    The result is empty if the study has neither prices nor a harm ratio, or if the subject does not beat them all.
    """
    spec = evaluation.spec
    leads = _leads(evaluation)
    if not len(leads) or (leads <= 0).any():
        return {}
    if spec.harm_ratio is not None:  # The ratio is the cost of a miss, where a false alarm costs 1.
        return {"harm_ratio": _cost_break_even(evaluation, "false_negative", _Point(spec.harm_ratio, leads))}
    if not spec.priced:
        return {}

    ranges = {}
    for key, mean_cost in _costs_to_vary(evaluation).items():
        ranges[price_key_in_config(key, spec.classes)] = _cost_break_even(evaluation, key, _Point(mean_cost, leads))
    rate_keys = list(evaluation.task.assumed_rates)
    if "review" in spec.prices:
        rate_keys.append("review_accuracy")
    for key in rate_keys:
        if key == "success_rate" and spec.task.prevented_outcomes(evaluation.test, spec):
            ranges[key] = _success_rate_break_even(evaluation)
        else:
            ranges[key] = _rate_break_even(evaluation, key, _Point(getattr(spec, key), leads))
    return ranges


def _leads(evaluation: Evaluation, other_spec: StudySpec | None = None) -> Floats:
    """Return the subject's lead over each rival, at the study's own prices or at those of `other_spec`."""
    options = [evaluation.subject_key, *evaluation.rivals(evaluation.subject_key)]
    costs = []
    for option in options:
        ledger = evaluation.ledger(option)
        if other_spec is not None:
            ledger = evaluation.reprice(ledger, other_spec)
        costs.append(evaluation.running_cost(option) + ledger.total)
    subject_cost, *rival_costs = costs
    return np.asarray(np.array(rival_costs) - subject_cost)


def _costs_to_vary(evaluation: Evaluation) -> dict[str, float]:
    """Return the mean of each cost that is not zero or that is stated as a constant. Of too many, keep the largest."""
    spec = evaluation.spec
    means = {}
    for key, price in spec.prices.items():
        mean_cost = evaluation.with_test_mean(key, price).mean
        is_stated_constant = key in spec.costs and not spec.costs[key].expression
        if mean_cost or is_stated_constant:
            means[key] = mean_cost
    if len(means) <= _MAX_COSTS:
        return means
    largest_first = sorted(means, key=lambda key: -abs(means[key]))
    return {key: means[key] for key in largest_first[:_MAX_COSTS]}


def _cost_break_even(evaluation: Evaluation, key: str, assumed: _Point) -> BreakEven:
    probe_cost = 0.0 if assumed.value else 1.0
    probe = _Point(probe_cost, _leads(evaluation, evaluation.spec.with_prices({key: Price(mean=probe_cost)})))
    # A cost does not turn into a gain, nor a gain into a cost.
    lowest = 0 if assumed.value > 0 else -np.inf
    highest = 0 if assumed.value < 0 else np.inf
    return _linear_break_even(assumed, probe, lowest, highest)


def _rate_break_even(evaluation: Evaluation, key: str, assumed: _Point) -> BreakEven:
    probe_rate = 0.0 if assumed.value else 0.5
    probe = _Point(probe_rate, _leads(evaluation, evaluation.spec.replace(**{key: probe_rate})))
    return _linear_break_even(assumed, probe, lowest=0, highest=1)


def _linear_break_even(assumed: _Point, probe: _Point, lowest: float, highest: float) -> BreakEven:
    """Return the range around the assumed value in which every lead is positive.

    With the decisions fixed, each lead is a straight line in the assumption, so two points determine it. An end of the
    range is None unless it lies strictly between `lowest` and `highest`, the values that are possible.
    """
    changes = probe.leads - assumed.leads
    is_real_change = np.abs(changes) > _RELATIVE_TOLERANCE * assumed.leads
    slopes = np.where(is_real_change, changes, 0) / (probe.value - assumed.value)
    zero_crossings = assumed.value - assumed.leads / np.where(slopes != 0, slopes, np.nan)
    low = zero_crossings[slopes > 0].max(initial=-np.inf)
    high = zero_crossings[slopes < 0].min(initial=np.inf)
    tolerance = _RELATIVE_TOLERANCE * abs(assumed.value - probe.value)
    return BreakEven(low=low if low > lowest + tolerance else None, high=high if high < highest - tolerance else None)


def _success_rate_break_even(evaluation: Evaluation) -> BreakEven:
    """Return the range of the success rate in which every lead is positive, where actions have prevented outcomes.

    At a success rate of s, each positive that was acted on in vain stands for 1 / (1 − s) positives (see
    `PreventedOutcomes`). So a lead is not a straight line, but the curve a + b·s + c / (1 − s).
    """
    spec = evaluation.spec

    def basis(rates: Floats) -> Floats:
        return np.column_stack([np.ones(len(rates)), rates, 1 / (1 - rates)])

    anchor_leads = np.array([_leads(evaluation, spec.replace(success_rate=rate)) for rate in _ANCHOR_RATES])
    coefficients = np.linalg.solve(basis(_ANCHOR_RATES), anchor_leads)
    smallest_leads = (basis(_RATE_GRID) @ coefficients).min(axis=1)
    losing_rates = _RATE_GRID[smallest_leads < -1e-6]  # A lead of zero may be rounded to just below it.
    lower = losing_rates[losing_rates < spec.success_rate]
    higher = losing_rates[losing_rates > spec.success_rate]
    return BreakEven(low=lower[-1] if len(lower) else None, high=higher[0] if len(higher) else None)
