"""The one path from rows to decisions, and from decisions to costs.

An option may have a *fallback*: a baseline that decides the rows for which the option gives no output.
"""

from typing import Any, cast

from report.evaluation.batch_limits import ration_as_one_batch, ration_batches
from report.predictions import Ledger, Rows, StudySpec
from report.results import NumberPolicy, Policy
from report.results.policy import is_rationed
from report.stats.arrays import interleave
from report.stats.decisions import Decisions, expand_actions, merge_with_fallback


def unconstrained_decisions(rows: Rows, spec: StudySpec, name: str, policy: Policy) -> Any:
    """Return an option's decisions before any limit per batch applies. Its fallback decides where it has no output.

    The result is a `Decisions` where the task chooses among actions, and an array where it predicts a number.
    """
    unanswered = spec.fallback_mask(name, rows)
    fallback = spec.fallback(name)
    if unanswered is None or fallback is None:
        return spec.task.decide(rows, spec, spec.output_source(name), policy)

    assert policy.fallback is not None
    by_fallback = unconstrained_decisions(rows.take(unanswered), spec, fallback, policy.fallback)
    if unanswered.all():
        return by_fallback
    by_option = spec.task.decide(rows.take(~unanswered), spec, spec.output_source(name), policy)
    if isinstance(by_option, Decisions):
        return merge_with_fallback(by_option, by_fallback, unanswered)
    return interleave(by_option, by_fallback, unanswered)


def final_decisions(rows: Rows, spec: StudySpec, name: str, policy: Policy) -> Any:
    """Return an option's final decisions, after each batch, or a rationed policy, has been held to the limits."""
    unconstrained = unconstrained_decisions(rows, spec, name, policy)
    if not isinstance(unconstrained, Decisions):
        return unconstrained
    if is_rationed(policy):
        rationed = ration_as_one_batch(unconstrained, rows, spec)
    else:
        rationed = ration_batches(unconstrained, rows, spec)
    if unconstrained.action_map:
        # Limits work on pass, review and act. With several classes or arms, those map back to the real actions.
        return expand_actions(rationed, unconstrained.action_map)
    return rationed


def price_option(rows: Rows, spec: StudySpec, name: str, policy: Policy, *, with_margin: bool = False) -> Ledger:
    """Return an option's decisions, priced as they would be deployed.

    With `with_margin`, a number's safety margin counts as part of the prediction, whether or not it is deployed.
    """

    def price_under(variant: Policy) -> Any:
        return spec.task.price(final_decisions(rows, spec, name, variant), rows, spec)

    bare_policy = without_margin(policy)
    if with_margin or bare_policy == policy:
        return cast(Ledger, price_under(policy))
    if spec.margins_applied:
        # The errors are those of the bare predictions, and the costs include the margin.
        return cast(Ledger, price_under(bare_policy).with_margin_costs(price_under(policy)))
    return cast(Ledger, price_under(bare_policy))


def without_margin(policy: Policy) -> Policy:
    """Return the policy without its safety margin or that of any fallback."""
    if not isinstance(policy, NumberPolicy):
        return policy
    fallback = without_margin(policy.fallback) if policy.fallback else None
    return policy.replace(margin=None, fallback=fallback)


def has_known_cost(option_ledger: Ledger, rows: Rows, spec: StudySpec) -> bool:
    """Return whether the cost of every decision can be known.

    In an experiment it cannot, if the option gives a row a treatment that the row could never have been assigned.
    """
    untried = spec.task.untried_actions(rows)
    if untried is None:
        return True
    decided = option_ledger.decisions
    may_be_taken = decided.mixes[decided.codes] > 0
    return not (untried & may_be_taken).any()
