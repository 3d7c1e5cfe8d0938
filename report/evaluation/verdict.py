"""The verdict on an option: the outcome that `verdict_rule` gives, with the savings that the report shows for it."""

from dataclasses import replace

import numpy as np

from report.evaluation import sample_size, verdict_rule
from report.evaluation.base import Evaluation, Ruling
from report.evaluation.decline import savings_since_decline
from report.evaluation.saving_over_time import is_unsteady, savings_over_time
from report.results import DAYS_PER_UNIT, Estimate, Payback, Verdict

# With fewer groups, an interval is called approximate. Thirty is the usual rule of thumb for a mean to be near normal.
# Skewed costs need more, and a hundred is a judgement. Neither number changes an outcome.
_MIN_GROUPS = 30
_MIN_GROUPS_IF_SKEWED = 100


def settle_subject(evaluation: Evaluation) -> Evaluation:
    """Return the evaluation with its judged model and its subject decided.

    A model that the test rows prove cheaper is judged in place of the chosen one. The subject is the incumbent, if
    there is one and the judged model is not adopted.
    """
    cheaper_models = _models_proven_cheaper(evaluation)
    while cheaper_models:
        evaluation = replace(evaluation, replacement_model=evaluation.cheapest(cheaper_models))
        cheaper_models = _models_proven_cheaper(evaluation)
    incumbent_stays = bool(evaluation.incumbent) and judge_option(evaluation, None).effective_outcome != "adopt"
    return replace(evaluation, about_incumbent=incumbent_stays)


def _models_proven_cheaper(evaluation: Evaluation) -> list[str]:
    """Return the models that keep to the limits and are proven cheaper than the judged one."""
    judged = evaluation.judged_model
    if not judged:
        return []
    return [
        name
        for name in evaluation.models
        if name != judged
        and evaluation.net_saving(judged, name).negate().is_proven
        and evaluation.is_within_limits(name)
    ]


def judge_option(evaluation: Evaluation, name: str | None, rivals: list[str] | None = None) -> Verdict:
    """Return the verdict on the baseline `name`, or on the judged model if `name` is None.

    By default the rivals are all other baselines. Findings play no part here; see `withhold_verdict`.
    """
    if rivals is None:
        rivals = evaluation.rivals(name)
    against = evaluation.cheapest(rivals or [evaluation.subject])
    # The two differ where the test rows prove another model cheaper than the one that the development rows chose.
    chosen = name or evaluation.choices.final.model
    judged = name or evaluation.judged_model

    if chosen is None:
        return Verdict(
            outcome="keep_baseline", because="no_challenger", model=None, against=against, saving=Estimate(value=0)
        )
    if judged is None or judged not in evaluation.policies or not rivals:
        unknown = Estimate(value=None, reason="arm_missing")
        return Verdict(outcome="not_proven", because="not_comparable", model=chosen, against=against, saving=unknown)
    return _full_verdict(evaluation, name, rivals, against=against, judged=judged, chosen=chosen)


def _full_verdict(
    evaluation: Evaluation, name: str | None, rivals: list[str], *, against: str, judged: str, chosen: str
) -> Verdict:
    """Return the verdict on an option that can be compared with its rivals, of which `against` is the cheapest."""
    cheapest_first = sorted(rivals, key=lambda rival: rival != against)
    ruling = evaluation.context.rule(evaluation, name, cheapest_first)
    contenders = verdict_rule.rivals_to_test(evaluation, name, rivals)

    n_cases = evaluation.test.n_cases
    saving = evaluation.saving(name, against, level=ruling.level)
    baseline_cost = evaluation.ledger(against).total
    volume = evaluation.spec.volume
    at_volume = None
    per_year = None
    if volume:
        at_volume = saving.times(volume.count / n_cases)
        per_year = at_volume.times(DAYS_PER_UNIT["year"] / DAYS_PER_UNIT[volume.per])

    shown_rivals = [rival for rival in rivals if rival in (against, ruling.obstacle, evaluation.incumbent)]
    unsteady = is_unsteady(evaluation, name, ruling)
    # More rows narrow the sampling error, but not the differences between periods.
    n_rows_needed = None if unsteady else ruling.rows_needed
    n_periods_needed = None
    if n_rows_needed is not None:
        n_periods_needed = sample_size.periods_needed(evaluation, n_rows_needed) if n_rows_needed else 0
        # Only the order of magnitude is reliable, but a number of rows that stands for whole windows is kept exact.
        if not evaluation.dependence.n_sampling_units:
            n_rows_needed = sample_size.round_to_digits(n_rows_needed, 1)

    outer_choices = evaluation.choices.outer if name is None else ()
    return Verdict(
        outcome=ruling.outcome,
        because=ruling.because,
        model=judged,
        against=against,
        saving=saving,
        savings=_net_savings(evaluation, name, rivals, ruling),
        obstacle=ruling.obstacle,
        open=_saving_against_obstacle(evaluation, name, against, ruling),
        replaces=None if judged == chosen else chosen,
        level=ruling.level,
        beaten_by_cost=[rival for rival in rivals if rival not in contenders],
        approximate=_is_interval_approximate(evaluation),
        relative=saving.number / baseline_cost if baseline_cost > 0 else None,
        per_row=saving.times(1 / n_cases),
        at_volume=at_volume,
        per_year=per_year,
        payback=_payback(evaluation, judged, against, evaluation.net_saving(name, against, level=ruling.level)),
        rows_needed=n_rows_needed,
        capped=evaluation.dependence.is_proven_only_when_capped(
            evaluation.ledger(name), evaluation.ledger(against), ruling.level
        ),
        periods_needed=n_periods_needed,
        outer_models=[str(choice.model) for choice in outer_choices],
        decline=ruling.decline,
        unproven_change=ruling.unproven_change,
        over_time=savings_over_time(evaluation, name, shown_rivals, with_margin=ruling.because == "margin"),
        unsteady=unsteady,
    )


def _net_savings(evaluation: Evaluation, name: str | None, rivals: list[str], ruling: Ruling) -> dict[str, Estimate]:
    """Return the saving over each rival after running costs, at the study's volume or else on the test rows."""
    n_cases = evaluation.test.n_cases
    n_reported = evaluation.spec.volume.count if evaluation.spec.volume else n_cases
    if ruling.decline:
        per_case = savings_since_decline(evaluation, name, rivals, ruling.decline)
        return {rival: saving.times(n_reported) for rival, saving in per_case.items()}
    with_margin = ruling.because == "margin"
    return {
        rival: evaluation.net_saving(name, rival, level=ruling.level, with_margin=with_margin).times(
            n_reported / n_cases
        )
        for rival in rivals
    }


def _saving_against_obstacle(evaluation: Evaluation, name: str | None, against: str, ruling: Ruling) -> Estimate | None:
    """Return the net saving that stands in the way of `adopt`, at the study's volume.

    Returns None if there is no obstacle, or if this is just the verdict's main saving, that over `against`.
    """
    with_margin = ruling.because == "margin"
    if not ruling.obstacle or (ruling.obstacle == against and not with_margin):
        return None
    net_saving = evaluation.net_saving(name, ruling.obstacle, level=ruling.level, with_margin=with_margin)
    volume = evaluation.spec.volume
    return net_saving.times(volume.count / evaluation.test.n_cases if volume else 1)


def _is_interval_approximate(evaluation: Evaluation) -> bool:
    """Return whether the test rows have too few dates or groups for a saving's interval to be exact."""
    if evaluation.dependence.has_few_dates:
        return True
    if evaluation.test.group is None:
        return False
    may_be_skewed = evaluation.spec.expressions or evaluation.ledger(evaluation.subject_key).has_continuous_costs
    n_groups = int(np.count_nonzero(np.bincount(evaluation.test.group)))
    return n_groups < (_MIN_GROUPS_IF_SKEWED if may_be_skewed else _MIN_GROUPS)


def _payback(evaluation: Evaluation, option: str, against: str, net_saving: Estimate) -> Payback | None:
    """Return how the saving compares with the running costs, or None if neither side has any.

    `net_saving` is on the test rows. The result is at the study's volume, if it has one.
    """
    option_running_cost = evaluation.running_cost(option)
    baseline_running_cost = evaluation.running_cost(against)
    if not option_running_cost and not baseline_running_cost:
        return None
    spec = evaluation.spec
    n_cases = evaluation.test.n_cases
    n_reported = spec.volume.count if spec.volume else n_cases

    # The break-even volume is the extra fixed cost, divided by what each case earns before fixed costs.
    option_fixed_per_case, _ = spec.running_costs(option, evaluation.test)
    baseline_fixed_per_case, _ = spec.running_costs(against, evaluation.test)
    extra_fixed_per_case = option_fixed_per_case - baseline_fixed_per_case
    earned_per_case = net_saving.number / n_cases + extra_fixed_per_case
    break_even_volume = None
    if earned_per_case > 0 and spec.volume:
        break_even_volume = max(extra_fixed_per_case * n_reported, 0) / earned_per_case

    price, rival = evaluation.break_even_price(option, against, net_saving) or (None, None)
    return Payback(
        break_even_price=price,
        break_even_rival=rival,
        running_cost=(option_running_cost - baseline_running_cost) / n_cases * n_reported,
        net=net_saving.times(n_reported / n_cases),
        break_even=break_even_volume,
    )


def withhold_verdict(original: Verdict) -> Verdict:
    """Return the verdict as `not_proven` because a finding has failed. One that judged no option stays as it is."""
    if original.model is None:
        return original
    return original.replace(
        outcome="not_proven",
        because="finding_failed",
        obstacle=None,
        open=None,
        rows_needed=None,
        periods_needed=None,
        decline=None,
        savings={},
        unproven_change=False,
        over_time={},
        unsteady=False,
    )
