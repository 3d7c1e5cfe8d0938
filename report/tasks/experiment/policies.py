"""Choosing among the arms of a multi-arm study. A two-arm study uses the thresholds of binary classification.

Each decision is made in two steps: which treatment suits the row best, and whether to give it that or the control. The
second step is expressed as act or pass, so that a limit on the share of rows treated works as it does for two classes.
"""

from dataclasses import replace

import numpy as np

from report.evaluation import gain
from report.evaluation.deciding import price_option
from report.evaluation.limits import rations_predicted_effects, thin_to_limits
from report.predictions import Rows, StudySpec
from report.results.policy import ClassPolicy, GainPolicy, Policy
from report.stats.arrays import Array
from report.stats.decisions import (
    ActionMap,
    Decisions,
    Priorities,
    constant_decisions,
    decide_by_thresholds,
    thin_decisions,
)
from report.stats.prices import ACT, PASS
from report.tasks.experiment.doubly_robust import CONTROL

# Gains whose relative difference is below this are tied, so that rounding does not settle which arm is best.
_TIE_TOLERANCE = 1e-12


def choose_arm_policies(rows: Rows, spec: StudySpec) -> dict[str, Policy]:
    """Return the policy of each option and of each `always_<arm>` baseline.

    Predicted effects are taken at face value, so no policy is chosen by the outcomes.
    """
    policies: dict[str, Policy] = {name: _option_policy(spec, name) for name in spec.options}
    for code, arm in enumerate(spec.arms):
        policies[f"always_{arm}"] = ClassPolicy(constant=code)
    if spec.limits:
        # A baseline that would exceed the limit treats only a random share of its rows.
        for name in policies.keys() - spec.models:
            unlimited_ledger = price_option(rows, spec, name, policies[name])
            policies[name] = thin_to_limits(policies[name], unlimited_ledger, spec)
    return policies


def decide_arms(rows: Rows, spec: StudySpec, name: str, policy: ClassPolicy) -> Decisions:
    """Return whether each row is treated, together with the treatment that it gets if it is.

    Every row needs a treatment's code, so a row that is meant to get the control carries that of the first treatment.
    """
    possible_treatments = np.arange(1, len(spec.arms))
    if policy.constant is not None:
        # A baseline gives one arm to all.
        possible_treatments = np.array([max(policy.constant, 1)])
        treatments = np.broadcast_to(possible_treatments[0], len(rows))
        action = PASS if policy.constant == CONTROL else ACT
        decisions = constant_decisions(np.eye(3)[action], len(rows))  # One-hot over pass, review and act.
    elif isinstance(policy.low, float):
        # The option predicts effects, and treats the rows whose best gain passes the threshold. A `ClassPolicy` calls
        # its one threshold `low`, and a `GainPolicy` acts from `high`.
        treatments, best_gains = _best_treatments(rows, spec, name)
        decisions = gain.decide_by_gain(best_gains, GainPolicy(high=policy.low, ties=policy.ties))
    else:
        # The option names an arm for each row.
        arm_codes = rows.outputs[name]
        treatments = np.maximum(arm_codes, 1)
        is_treated = np.minimum(arm_codes, 1)
        decisions = decide_by_thresholds(is_treated, low=1, high=1)
    if policy.thinning:
        decisions = thin_decisions(decisions, *policy.thinning)
    arm_choices = ActionMap(
        treatments, possible_treatments, n_actions=len(spec.arms), common_action=CONTROL, common_when=PASS
    )
    return replace(decisions, action_map=arm_choices)


def _option_policy(spec: StudySpec, name: str) -> ClassPolicy:
    """Return the policy of an option from the config: follow its labels, or treat the rows that gain enough."""
    if spec.options[name].output == "label":
        return ClassPolicy()
    return ClassPolicy(on="gain", low=0.0, origin="implied", rationed=rations_predicted_effects(spec) or None)


def _best_treatments(rows: Rows, spec: StudySpec, name: str) -> tuple[Array, Priorities]:
    """Return the code of each row's best treatment, and what that is expected to gain over the control.

    A tie goes to the first of the tied treatments.
    """
    gains = spec.task.expected_gain(rows.outputs[name], rows, spec)
    best_gain = gains.max(axis=1)
    tolerance = _TIE_TOLERANCE * np.abs(gains).max(axis=1)
    is_best = gains >= (best_gain - tolerance)[:, None]
    arm_codes = is_best.argmax(axis=1) + 1  # `gains` has no column for the control.
    review_gain = np.broadcast_to(-np.inf, len(rows))  # An experiment has no review.
    return arm_codes, Priorities(best_gain, review_gain, are_gains=True)
