"""The rule that decides a verdict's outcome. docs/method/advice.md describes it under "The verdict".

- `keep_baseline`: a baseline that can be deployed is proven at least as good as the option.
- `adopt`: the option's saving is proven against every baseline.
- `not_proven`: neither holds.

As in `Evaluation`, a `name` of None means the judged model.
"""

from collections.abc import Iterator

from report.evaluation.base import Evaluation, Ruling
from report.evaluation.decline import detect_decline
from report.evaluation.sample_size import required_sample_size
from report.predictions import DO_NOTHING
from report.results import Estimate, VerdictReason


def apply_verdict_rule(evaluation: Evaluation, name: str | None, rivals: list[str]) -> Ruling:
    """Return the ruling on an option against its rivals, of which the first is the cheapest."""
    contenders = rivals_to_test(evaluation, name, rivals)
    rejection = _find_rejection(evaluation, name, contenders)
    if rejection:
        return rejection
    because, obstacle = next(reasons_not_proven(evaluation, name, contenders), ("proven", None))
    return ruling_if_unbeaten(evaluation, name, contenders, against=rivals[0], because=because, obstacle=obstacle)


def rivals_to_test(
    evaluation: Evaluation, name: str | None, rivals: list[str], *, with_margin: bool = False
) -> list[str]:
    """Return the rivals against which the option's saving has to be proven.

    That is all of them, unless the task counts a built-in baseline that costs far more as beaten without a test. The
    cheapest rival is always tested.
    """
    cost_ratio = evaluation.task.beaten_at_cost_ratio
    if cost_ratio is None:
        return rivals
    cheapest = evaluation.cheapest(rivals, with_margin=with_margin)
    descriptions = evaluation.context.descriptions
    beaten_above = cost_ratio * (evaluation.ledger(name, with_margin=with_margin).total + evaluation.running_cost(name))

    def needs_test(rival: str) -> bool:
        is_from_config = rival in descriptions and descriptions[rival].source != "builtin"
        if rival == cheapest or is_from_config:
            return True
        costs_far_more = 0 <= beaten_above < evaluation.ledger(rival, with_margin=with_margin).total
        return not costs_far_more

    return [rival for rival in rivals if needs_test(rival)]


def _find_rejection(evaluation: Evaluation, name: str | None, rivals: list[str]) -> Ruling | None:
    """Return `keep_baseline` if a baseline that can be deployed is proven at least as good as the option.

    The obstacle is the baseline to use instead: the cheapest of those that are proven. It need not be the cheapest of
    all, since that one may lead by chance.
    """
    reasons = {}
    for rival in rivals:
        if evaluation.spec.is_control(rival):
            continue
        reason = rejection_reason(evaluation, name, rival)
        if reason:
            reasons[rival] = reason
    if not reasons:
        return None

    obstacle = evaluation.cheapest(list(reasons))
    is_unproven = _is_unproven_action(evaluation, obstacle)
    if is_unproven and DO_NOTHING in reasons:
        obstacle = DO_NOTHING
        is_unproven = False
    return Ruling(
        outcome="keep_baseline",
        because=reasons[obstacle],
        obstacle=obstacle,
        level=evaluation.confidence_level(name),
        rows_needed=None,
        decline=None,
        unproven_change=is_unproven,
    )


def _is_unproven_action(evaluation: Evaluation, baseline: str) -> bool:
    """Return whether a built-in baseline would start work that nobody does today, without proof that it pays."""
    if evaluation.spec.incumbent or baseline in evaluation.spec.options:
        return False
    if baseline == DO_NOTHING or DO_NOTHING not in evaluation.policies:
        return False
    return not evaluation.net_saving(baseline, DO_NOTHING).is_proven


def rejection_reason(evaluation: Evaluation, name: str | None, rival: str) -> VerdictReason | None:
    """Return why `rival` is proven at least as good as the option, or None if it is not."""
    if not _is_cheaper_to_run(evaluation, name, rival) and evaluation.ledger(name).has_same_decisions(
        evaluation.ledger(rival)
    ):
        return "same_decisions"
    if _saving_with_running_credit(evaluation, name, rival).is_refuted:
        return "no_better"
    if evaluation.net_saving(name, rival).is_refuted:
        return "running_cost"
    return None


def _is_cheaper_to_run(evaluation: Evaluation, name: str | None, rival: str) -> bool:
    return evaluation.net_saving(name, rival).number > evaluation.saving(name, rival).number


def _saving_with_running_credit(evaluation: Evaluation, name: str | None, rival: str) -> Estimate:
    """Return the saving from better decisions alone, plus the saving in running costs if the option has one."""
    if _is_cheaper_to_run(evaluation, name, rival):
        return evaluation.net_saving(name, rival)
    return evaluation.saving(name, rival)


def reasons_not_proven(
    evaluation: Evaluation, name: str | None, rivals: list[str]
) -> Iterator[tuple[VerdictReason, str | None]]:
    """Yield each reason why the option is not proven, the most serious first, with the baseline that it is about."""
    # A lead that was won by doing more than the limits allow is not worth testing.
    if not evaluation.is_within_limits(name):
        yield "over_limit", None

    for rival in rivals:
        saving = _saving_with_running_credit(evaluation, name, rival)
        if saving.low is None:
            yield "no_interval", rival
        elif not saving.is_proven:
            yield "uncertain", rival

    # Where safety margins are not deployed, the option must also win when every option is given its margin.
    if evaluation.has_margins and not evaluation.spec.margins_applied:
        all_rivals = list(dict.fromkeys([*rivals, *evaluation.rivals(name)]))
        for rival in rivals_to_test(evaluation, name, all_rivals, with_margin=True):
            if not evaluation.net_saving(name, rival, with_margin=True).is_proven:
                yield "margin", rival

    for rival in rivals:
        if not evaluation.net_saving(name, rival).is_proven:
            yield "running_cost", rival


def ruling_if_unbeaten(
    evaluation: Evaluation,
    name: str | None,
    rivals: list[str],
    *,
    against: str,
    because: VerdictReason,
    obstacle: str | None,
) -> Ruling:
    """Return the ruling on an option that no rival has beaten, with the rows that would settle it and any decline.

    `against` is the cheapest rival. `because` and `obstacle` are the first doubt, or "proven" and None.
    """
    level = evaluation.confidence_level(name)
    is_proven = because == "proven"

    n_rows_needed = None
    if because in ("uncertain", "margin", "running_cost"):
        savings = [evaluation.net_saving(name, rival, with_margin=because == "margin") for rival in rivals]
        n_rows_needed = _rows_to_settle(evaluation, savings, level)

    recent_decline = None
    if because in ("proven", "uncertain"):
        extra_running_cost = evaluation.running_cost(name) - evaluation.running_cost(against)
        recent_decline = detect_decline(evaluation, name, against, extra_running_cost, proven=is_proven)

    return Ruling("adopt" if is_proven else "not_proven", because, obstacle, level, n_rows_needed, recent_decline)


def _rows_to_settle(evaluation: Evaluation, savings: list[Estimate], level: float) -> int | None:
    """Return the test rows that would prove all the savings or, in an experiment, else disprove the smallest."""
    n_cases = evaluation.test.n_cases
    to_prove = required_sample_size(savings, n_cases, level, sign=1, n_units=evaluation.dependence.n_sampling_units)
    if to_prove or not evaluation.task.is_randomised:
        return to_prove
    # An experiment is run to find out, so its size is worth knowing for a negative answer as well.
    smallest = min(savings, key=lambda saving: saving.number)
    return required_sample_size([smallest], n_cases, level, sign=-1)
