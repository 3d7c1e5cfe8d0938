"""What capacity is worth: the lowest cost that each limit on flags, or on reviews, would allow.

A build chooses a policy for each limit, and archives it in `evaluation.side_choices` under the limit's `repr`.
`verify` reads those policies back, and only prices them.
"""

import numpy as np

from report.evaluation.base import Evaluation
from report.evaluation.limits import capacity_shares
from report.predictions import StudySpec
from report.predictions.places import with_limit
from report.results import Curve, GainPolicy, LimitName, Policy, ThresholdPolicy
from report.results.analyses import CapacityCurves
from report.stats import threshold_search
from report.stats.arrays import downsample_curve, evenly_spaced_indices
from report.stats.threshold_search import CapacityLimits, ThresholdSweep
from report.tasks.binary import policies
from report.tasks.binary.curves import locate_band

# Every whole percent, for policies that one sweep prices.
_FINE_LIMITS = np.linspace(0, 1, 101)
# These are for policies that cost a pass over the rows at each limit. A judgement between time and a smooth curve.
_COARSE_LIMITS = np.array([0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1])
# Thresholds on the gain are fitted on a sample of a large table. A judgement between time and their precision.
_MAX_ROWS_FOR_THRESHOLDS = 50_000


def capacity_curves(evaluation: Evaluation) -> CapacityCurves:
    """Return the subject's lowest cost on the tuning rows as each limit varies, while the other stays as it is."""
    spec = evaluation.spec
    predictions = evaluation.predictions
    subject = evaluation.subject
    # One sweep prices every pair of thresholds on the score. Any other policy has to be applied at each limit in turn.
    cost_sweep = None
    grid = _COARSE_LIMITS
    if isinstance(evaluation.policies[subject], ThresholdPolicy) and not spec.batches:
        cost_sweep = policies.sweep_option(predictions.tuning_rows, spec, subject, repeats=predictions.tuning_repeats)
        grid = _FINE_LIMITS
    limit_values = np.union1d(grid.round(6), list(spec.limits.values())).tolist()

    def cost_curve(limit_key: LimitName) -> Curve:
        if cost_sweep is None:
            return _curve_by_applying(evaluation, limit_key, limit_values)
        return _curve_from_sweep(evaluation, cost_sweep, limit_key, limit_values)

    return CapacityCurves(
        flagged=cost_curve("flagged"), reviewed=cost_curve("reviewed") if "review" in spec.costs else None
    )


def _curve_from_sweep(
    evaluation: Evaluation, cost_sweep: ThresholdSweep, limit_key: LimitName, limit_values: list[float]
) -> Curve:
    """Return the cost of the cheapest thresholds at each value of one limit, which is "flagged" or "reviewed"."""

    def choose_policies() -> dict[str, Policy]:
        chosen: dict[str, Policy] = {}
        for limit in limit_values:
            band = threshold_search.raw_minimum(cost_sweep, _search_limits(evaluation.spec, limit_key, limit))
            chosen[repr(limit)] = policies.thresholds_at_band(cost_sweep, band)
        return chosen

    policy_by_limit = evaluation.side_choices.get_or_make_policies(f"capacity.{limit_key}", choose_policies)
    costs = [
        threshold_search.band_cost(cost_sweep, locate_band(policy, cost_sweep)) for policy in policy_by_limit.values()
    ]
    return downsample_curve(np.array(list(policy_by_limit), dtype=float), np.array(costs))


def _search_limits(spec: StudySpec, limit_key: LimitName, limit: float) -> CapacityLimits:
    """Return the study's two limits for a search of the thresholds, with one of them set to `limit`."""
    if limit_key == "reviewed":
        return CapacityLimits(flagged=capacity_shares(spec).flagged, reviewed=limit)
    max_reviewed = spec.limits.get("reviewed", 1.0) if "review" in spec.costs else 0
    return CapacityLimits(flagged=limit, reviewed=max_reviewed)


def _curve_by_applying(evaluation: Evaluation, limit_key: LimitName, limit_values: list[float]) -> Curve:
    """Return the cost of applying the subject's policy at each value of one limit, which is "flagged" or "reviewed"."""
    name = evaluation.subject
    rows = evaluation.predictions.tuning_rows
    chosen_policy = evaluation.policies[name]

    def spec_with_limit(limit: float) -> StudySpec:
        return with_limit(evaluation.spec, limit_key, limit, rows)

    def choose_policies() -> dict[str, Policy]:
        if not isinstance(chosen_policy, GainPolicy):  # The batches keep the limit, so the thresholds stay as they are.
            return {repr(limit): chosen_policy for limit in limit_values}
        sample = rows.take(evenly_spaced_indices(len(rows), _MAX_ROWS_FOR_THRESHOLDS))
        refitted: dict[str, Policy] = {}
        for limit in limit_values:
            policy = policies.fit_gain_thresholds(sample, spec_with_limit(limit), name, chosen_policy)
            # The calibration is the same at every limit, so it is left out of the archive and put back below.
            refitted[repr(limit)] = policy.replace(calibration=None)
        return refitted

    policy_by_limit = evaluation.side_choices.get_or_make_policies(f"capacity.{limit_key}", choose_policies)
    costs = []
    for limit_text, policy in policy_by_limit.items():
        if isinstance(chosen_policy, GainPolicy):
            policy = policy.replace(calibration=chosen_policy.calibration)
        costs.append(policies.policy_ledger(rows, spec_with_limit(float(limit_text)), name, policy).total)
    return downsample_curve(
        np.array(list(policy_by_limit), dtype=float), np.array(costs) / evaluation.predictions.tuning_repeats
    )
