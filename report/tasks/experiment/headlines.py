"""The headline of an experiment's decision page, for each advice.

`study.blanket` is the verdict on what to do with no model, which is usually to give one arm to all.
"""

from report.language import N_, Translator, join_sentences
from report.results import Study
from report.tasks.experiment.wording import arm_of_baseline, has_limit, idle_option, verbs

# The headlines about an option that chooses for each row, by what is to be done with it.
_TWO_ARM_HEADLINES = {
    "start": N_("Use {option} to choose which {units} to {verb}."),
    "replace": N_("Use {option} instead of {in_use} to choose which {units} to {verb}."),
    "retune": N_("Keep using {in_use} to choose which {units} to {verb}, but move its threshold."),
    "keep": N_("Keep using {in_use} to choose which {units} to {verb}."),
    "keep_for_now": N_("For now, keep using {in_use} to choose which {units} to {verb}."),
    "not_yet": N_("Do not rely on {option} yet to choose which {units} to {verb}."),
}
_MULTI_ARM_HEADLINES = {
    "start": N_("Use {option} to choose what each {unit} gets."),
    "replace": N_("Use {option} instead of {in_use} to choose what each {unit} gets."),
    "keep": N_("Keep using {in_use} to choose what each {unit} gets."),
    "keep_for_now": N_("For now, keep using {in_use} to choose what each {unit} gets."),
    "not_yet": N_("Do not rely on {option} yet to choose what each {unit} gets."),
}


def headline(study: Study, say: Translator) -> str | None:
    """Return the sentence that says what to do, or None if the advice is about no option."""
    advice = study.advice
    if advice.action == "wait" and advice.basis == "blanket":
        return _undecided_headline(study, say)
    if advice.action == "use_baseline" and (same_for_all := _same_for_all_headline(study, say)):
        if not study.incumbent_id:
            return same_for_all
        return join_sentences(say("Stop using {in_use}.", in_use=say.quoted_label(study.incumbent_id)), same_for_all)

    option = advice.option or study.deciding_verdict.model
    if not option:
        return None
    messages = _MULTI_ARM_HEADLINES if study.assumptions.arms else _TWO_ARM_HEADLINES
    return say(
        messages[_step_to_take(study)],
        option=say.quoted_label(option),
        in_use=say.quoted_label(study.incumbent_id or ""),
        **verbs(study, say),
    )


def _step_to_take(study: Study) -> str:
    """Return the key of the headline for advice about an option that chooses for each row."""
    action = study.advice.action
    if action == "wait":
        return "keep_for_now" if study.incumbent_id else "not_yet"
    if action in ("retune", "keep"):
        return action
    return "replace" if study.incumbent_id else "start"


def _same_for_all_headline(study: Study, say: Translator) -> str | None:
    """Return the headline for an advised baseline that makes no choice among the rows, or None if it makes one."""
    name = study.advice.option or ""
    arm = arm_of_baseline(name, study)
    if study.advice.idle and arm is not None:
        return say("Take none of the actions that were tested: leave every {unit} with {arm}.", arm=say.quote(arm))
    if study.advice.idle:
        return say("Do not {verb} any {unit}.", **verbs(study, say))
    if arm is None and name not in ("flag_all", "blind"):
        return None
    if has_limit(study):
        return say("{Verb} as many {units} as your limit allows, picked at random.", **verbs(study, say, arm))
    return say("{Verb} every {unit}.", **verbs(study, say, arm))


def _undecided_headline(study: Study, say: Translator) -> str:
    """Return the headline where neither acting on all nor acting on none is proven better."""
    verdict = study.deciding_verdict
    if verdict.model == idle_option(study):
        arm = arm_of_baseline(verdict.against, study)
        return say("Do not {verb} {units} for now. Taking no action may be best.", **verbs(study, say, arm))
    arm = arm_of_baseline(verdict.model, study)
    return say("Test further before you {verb} {units}: it is not yet proven to pay.", **verbs(study, say, arm))
