"""The top of an experiment's decision page: the headline for each advice, and the effect in plain words.

`study.blanket` is the verdict on what to do with no model, which is usually to give one arm to all.
"""

from report.language import N_, Translator, decimal_places, join_sentences, one_line
from report.predictions import DO_NOTHING
from report.results import Study
from report.tasks.experiment.wording import (
    ARM_BASELINE_PREFIX,
    arm_of_baseline,
    arms_with_proven_effect,
    covers_every_row,
    excludes_zero,
    tied_arms_sentence,
    verbs,
)

# This keeps the lead to one readable sentence. The chapter has every arm.
_MAX_ARMS_IN_LEAD = 3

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
    if study.assumptions.limits.get("flagged", 1) < 1:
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


def idle_option(study: Study) -> str:
    """Return the id of the baseline that gives the control to every row."""
    arms = study.assumptions.arms
    return ARM_BASELINE_PREFIX + arms[0] if arms else DO_NOTHING


# The lead


def two_arm_lead(study: Study, say: Translator) -> str | None:
    """Return what the action does to the target, and what that means for the advice."""
    if not study.effect or not study.experiment:
        return None
    advice = study.advice
    advises_choosing = advice.action in ("adopt", "keep") and advice.option == study.subject
    choosing_pays = advises_choosing and study.experiment.chosen.gain.is_proven

    if not excludes_zero(study.effect):
        sentences = [_no_proven_effect_sentence(study, say)]
        if choosing_pays:
            model = say.quoted_label(study.subject)
            sentences.append(say("It does pay for the {units} that {model} picks.", model=model))
        return join_sentences(*sentences)

    sentences = [_effect_sentence(study.effect.number, study, say)]
    if _is_wanted(study.effect.number, study) and study.experiment.gain_of_all.is_refuted:
        if choosing_pays:
            sentences.append(say("That is too little to cover the cost, so it matters which {units} you choose."))
        else:
            sentences.append(say("That is too little to cover the cost."))
    return join_sentences(*sentences)


def _is_wanted(change: float, study: Study) -> bool:
    """Return whether a change in the target lowers its cost, or raises what it earns."""
    return change * study.assumptions.costs["outcome"].mean < 0


def _no_proven_effect_sentence(study: Study, say: Translator) -> str:
    if study.classes:
        message = N_("Overall, the rate of {positives} is not proven to change when you {verb} {units}.")
    else:
        message = N_("Overall, {target} is not proven to change when you {verb} {units}.")
    return say(message, target=say.quote(study.target), **verbs(study, say))


def _effect_sentence(effect: float, study: Study, say: Translator) -> str:
    if study.classes and covers_every_row(say):
        message = N_("If you {verb} every {unit}, the rate of {positives} goes from {without} to {treated}.")
    elif study.classes:
        message = N_(
            "If you {verb} {units} like those in the experiment, "
            "their rate of {positives} goes from {without} to {treated}."
        )
    elif covers_every_row(say):
        message = N_("If you {verb} every {unit}, the average {target} goes from {without} to {treated}.")
    else:
        message = N_(
            "If you {verb} {units} like those in the experiment, "
            "their average {target} goes from {without} to {treated}."
        )
    without, treated = _format_means(study, [effect], say)
    return say(message, target=say.quote(study.target), without=without, treated=treated, **verbs(study, say))


def multi_arm_lead(study: Study, say: Translator) -> str | None:
    """Return the mean of the target in each arm that has a proven effect, and what that means for the advice."""
    if not study.arms:
        return None
    arms = arms_with_proven_effect(study)[:_MAX_ARMS_IN_LEAD]
    if not arms and study.classes:
        return say("Overall, none of the actions is proven to change the rate of {positives}.")
    if not arms:
        return say("Overall, none of the actions is proven to change {target}.", target=say.quote(study.target))

    # Where arms were tried on different rows, their means cannot be compared.
    sentences = [_means_by_arm_sentence(arms, study, say) if covers_every_row(say) else None]
    advice = study.advice
    if advice.action == "use_baseline" and advice.basis == "blanket":
        if not advice.idle:
            sentences.append(tied_arms_sentence(study, say))
        elif any(_is_wanted(study.effects[arm].number, study) for arm in arms):
            sentences.append(say("Each action costs more than it gains."))
    return join_sentences(*sentences)


def _means_by_arm_sentence(arms: list[str], study: Study, say: Translator) -> str:
    control = study.assumptions.arms[0]
    means = _format_means(study, [study.effects[arm].number for arm in arms], say)
    phrases = [
        say("{mean} with {arm}", mean=mean, arm=say.quote(arm))
        for arm, mean in zip([control, *arms], means, strict=True)
    ]
    if study.classes:
        message = N_("If every {unit} gets the same, the rate of {positives} is {means}.")
    else:
        message = N_("If every {unit} gets the same, the average {target} is {means}.")
    return say(message, target=say.quote(study.target), means=say.join_list(phrases))


def _format_means(study: Study, effects: list[float], say: Translator) -> list[str]:
    """Return the mean of the target under the control, and then under treatments with these effects, which are not 0.

    They have enough decimal places to tell each treatment from the control.
    """
    details = study.experiment or study.arms
    assert details
    means = [details.without, *(details.without + effect for effect in effects)]
    smallest_effect = min(map(abs, effects))
    if study.classes:
        digits = max(1, decimal_places(100 * smallest_effect, 2))
        return [say.share(mean, digits) for mean in means]
    digits = max(0, decimal_places(smallest_effect, 2))
    unit = one_line(say.user_text(study.target_unit))
    return [join_sentences(say.number(mean, digits), unit) for mean in means]
