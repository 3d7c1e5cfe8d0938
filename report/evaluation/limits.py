"""Capacity limits that a policy has to keep on average.

A limit caps the share of the cases that are *flagged* (reviewed or acted on), or the share that are *reviewed*. Limits
that hold in every batch are enforced in `batch_limits` instead.
"""

from typing import NamedTuple

import numpy as np

from report.predictions import Ledger, Predictions, Rows, StudySpec
from report.results import LimitName, Policy
from report.results.policy import is_rationed
from report.stats.decisions import ClassLedger
from report.stats.hypothesis_tests import SIGNIFICANCE_LEVEL, normal_sf
from report.stats.sampling_error import design_effect
from report.stats.threshold_search import CapacityLimits

# A share that passes its limit by less than this does so by floating-point rounding alone.
_SHARE_TOLERANCE = 1e-12
_LIMIT_KEYS: tuple[LimitName, LimitName] = ("flagged", "reviewed")


class Workload(NamedTuple):
    """The shares of the cases that are flagged and that are reviewed."""

    flagged: float
    reviewed: float


def capacity_shares(spec: StudySpec) -> CapacityLimits:
    """Return the shares of the cases that may be flagged and reviewed. None may be reviewed if review has no price."""
    max_flagged = spec.limits.get("flagged", 1.0)
    if "review" not in spec.costs:
        return CapacityLimits(max_flagged, 0.0)
    return CapacityLimits(max_flagged, min(spec.limits.get("reviewed", 1.0), max_flagged))


def rations_predicted_effects(spec: StudySpec) -> bool:
    """Return whether an option that predicts effects has to keep the limit by rationing. Batches keep it themselves.

    A threshold cannot keep it. A tree gives whole leaves the same gain, and each refit moves them. So a threshold that
    was tuned on one fit takes all of a leaf of the next, or none of it.
    """
    return capacity_shares(spec).flagged < 1 and not spec.batches


def workload_shares(ledger: ClassLedger) -> Workload:
    """Return the shares of the cases that a ledger's decisions flag and review."""
    cases_by_action = ledger.weighted_counts.sum(axis=0)
    n_cases = cases_by_action.sum()
    flagging_actions, reviewing_actions = ledger.limited_actions
    n_unflagged = np.delete(cases_by_action, flagging_actions).sum()
    n_reviewed = cases_by_action[list(reviewing_actions)].sum()
    return Workload(flagged=float(1 - n_unflagged / n_cases), reviewed=float(n_reviewed / n_cases))


def n_tuning_cases(policy: Policy, predictions: Predictions) -> float:
    """Return the number of cases on which a policy was fitted to the limits, or 0 if it was not."""
    if policy.origin == "tuned" or policy.thinning is not None:
        return predictions.tuning_rows.n_cases / predictions.tuning_repeats
    return 0


def exceeds_limits(ledger: Ledger, rows: Rows, spec: StudySpec, *, n_tuning: float = 0) -> bool:
    """Return whether the decisions exceed a limit by more than sampling error explains.

    This is a one-sided z-test of a proportion, with the design effect for groups and weights (Kish, "Survey Sampling",
    1965). A policy that was tuned up to the limit on `n_tuning` cases also carries the sampling error of those.
    """
    if not spec.limits or spec.batches:
        return False
    assert isinstance(ledger, ClassLedger)
    for key, share, actions in zip(_LIMIT_KEYS, workload_shares(ledger), ledger.limited_actions, strict=True):
        limit = spec.limits.get(key, 1.0)
        if share <= limit + _SHARE_TOLERANCE:
            continue
        inflation = design_effect(ledger.action_probability(*actions), rows.group, rows.weight)
        inverse_size = 1 / rows.n_cases
        if n_tuning:
            inverse_size += 1 / n_tuning
        variance = limit * (1 - limit) * inflation * inverse_size
        if not variance or normal_sf((share - limit) / variance**0.5) < SIGNIFICANCE_LEVEL:
            return True
    return False


def thin_to_limits(policy: Policy, ledger: Ledger, spec: StudySpec) -> Policy:
    """Return the policy, changed to carry out only the random share of its reviews and actions that fits the limits.

    `ledger` holds the decisions that the policy makes as it is. The reviews are cut to their limit first, and then
    reviews and actions alike are cut to the limit on flagging.
    """
    if not spec.limits or spec.batches or is_rationed(policy):
        return policy
    assert isinstance(ledger, ClassLedger)
    capacity = capacity_shares(spec)
    demand = workload_shares(ledger)
    review_fraction = _fraction_that_fits(demand.reviewed, capacity.reviewed)
    still_flagged = demand.flagged - demand.reviewed * (1 - review_fraction)
    flag_fraction = _fraction_that_fits(still_flagged, capacity.flagged)
    if review_fraction == flag_fraction == 1:
        return policy
    return _thin(policy, review_fraction * flag_fraction, flag_fraction)


def _fraction_that_fits(share: float, limit: float) -> float:
    return limit / share if share > limit + _SHARE_TOLERANCE else 1.0


def _thin(policy: Policy, review_fraction: float, action_fraction: float) -> Policy:
    """Return the policy with its reviews and actions, and its fallback's, cut to these fractions of what they are."""
    reviews, actions = policy.thinning or (1, 1)
    fallback = _thin(policy.fallback, review_fraction, action_fraction) if policy.fallback else None
    return policy.replace(thinning=(reviews * review_fraction, actions * action_fraction), fallback=fallback)
