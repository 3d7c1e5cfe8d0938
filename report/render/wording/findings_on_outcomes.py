"""The sentences of the findings about outcomes that the decisions in use changed or hid."""

import json

from report.render.parts import joined
from report.render.voice import Voice, later
from report.render.wording.findings_text import FindingText, worded
from report.results.findings import NotRandom, OutcomesChanged, OutcomesUnseen
from report.results.study import Study

_EXPERIMENT = later(
    'To measure what the action achieves, withhold it at random and study those rows with kind = "experiment".'
)


def _acted_line(study: Study, incumbent: str, threshold: float) -> str:
    option = study.options[incumbent]
    if option.source != "column" or not option.definition or "," in option.definition:
        return 'acted = "<column>"'
    column = option.definition if option.definition.isidentifier() else f"`{option.definition}`"
    return "acted = " + json.dumps(f"{column} >= {threshold:.15g}", ensure_ascii=False)


@worded("outcomes_changed", OutcomesChanged, later("Outcomes changed by the action"))
def outcomes_changed(found: OutcomesChanged, study: Study, say: Voice) -> FindingText:
    if study.assumptions.acted:
        return _against_the_success_rate(found, study, say)
    assert study.in_use
    assert found.threshold is not None
    return FindingText(
        measured=say(
            "The rate of positives drops from {below} to {above} just where {model} starts to act.",
            below=say.share(found.below),
            above=say.share(found.above),
            model=say.name(study.in_use),
        ),
        consequence=say(
            "The action seems to prevent outcomes, which are then recorded as negatives. Its successes count as "
            "false alarms, so the better it works, the worse it looks."
        ),
        remedy=joined(
            say(
                "Name the rows that were acted on, as in {line}, and give costs.success_rate a value under 1.",
                line=_acted_line(study, study.in_use, found.threshold),
            ),
            say(_EXPERIMENT),
        ),
        caveat=say("Acting seems to have changed the outcomes on record, so these figures cannot be trusted."),
    )


def _against_the_success_rate(found: OutcomesChanged, study: Study, say: Voice) -> FindingText:
    assumed = say.share(study.assumptions.success_rate)
    if found.among_acted is not None:
        measured = say(
            "Of the rows acted on, {share} were positives all the same, so acting cannot work {assumed} of the time.",
            share=say.share(found.among_acted),
            assumed=assumed,
        )
    else:
        measured = say(
            "Corrected for a success rate of {assumed}, the rate of positives still jumps from {below} to {above} "
            "where the action starts.",
            assumed=assumed,
            below=say.share(found.below),
            above=say.share(found.above),
        )
    too_low = found.among_acted is None and found.above < found.below
    return FindingText(
        measured=measured,
        consequence=say("Too few prevented outcomes are counted, which understates what acting saves.")
        if too_low
        else say("Outcomes are counted as prevented that never would have happened, which overstates the saving."),
        remedy=joined(
            say("Check acted, and raise costs.success_rate.")
            if too_low
            else say("Check acted, and lower costs.success_rate."),
            say(_EXPERIMENT),
        ),
        caveat=say("The data suggests that acting works more often than assumed, so the saving may be larger.")
        if too_low
        else say("The data suggests that acting works less often than assumed, so the saving may be much smaller."),
    )


@worded("outcomes_unseen", OutcomesUnseen, later("Outcomes hidden by the decision"))
def outcomes_unseen(found: OutcomesUnseen, study: Study, say: Voice) -> FindingText:
    return FindingText(
        measured=say(
            "The outcome is missing in {flagged} of the rows that {model} flags, and in {passed} of the others.",
            flagged=say.share(found.flagged),
            passed=say.share(found.passed),
            model=say.name(found.option),
        ),
        consequence=say(
            "The decision seems to settle whose outcome is ever seen. The rows that are left cannot show what the "
            "others would have cost, under any option."
        ),
        remedy=say(
            'Decide a small share of the rows at random, and study those with kind = "experiment". If some rows '
            "were let through regardless, keep only those with where."
        ),
        caveat=say("The outcome is mostly unknown on one side of the decision, so these figures cannot be trusted."),
    )


@worded("not_random", NotRandom, later("Arms dealt at random"))
def not_random(found: NotRandom, study: Study, say: Voice) -> FindingText:
    columns = [say.quote(column.name) for column in found.columns if column.off]
    shares = {"observed": say.share(found.observed), "expected": say.share(found.expected)}
    return FindingText(
        measured=joined(
            say("{observed} were acted on, where the design says {expected}.", **shares) if found.share_off else None,
            say("The arms differ in {columns} by more than chance.", columns=say.some(columns)) if columns else None,
        ),
        consequence=say("What looks like an effect of the action may be a difference between those who got it."),
        remedy=joined(
            say("Correct probability, and look for rows that were lost from one arm."),
            say("If a column was measured after the action, list it under exclude.") if columns else None,
        ),
        caveat=say("The action does not seem to have been dealt at random, so these figures cannot be trusted."),
    )
