"""The sentences under an experiment's headline: what the advised option achieves, or else what the action does."""

from report.language import N_, Translator, decimal_places, join_sentences
from report.results import Estimate, Study
from report.tasks.experiment.outcomes import improvement, improvement_sentence, knows_improvements
from report.tasks.experiment.wording import (
    arms_with_proven_effect,
    covers_every_row,
    excludes_zero,
    limit_sentence,
    tests_on_a_part,
    tied_arms_sentence,
)
from report.tasks.regression.wording import with_target_unit

# This keeps the lead to one readable sentence. The chapter has every arm.
_MAX_ARMS_IN_LEAD = 3


def lead(study: Study, say: Translator) -> str | None:
    """Return the advised option's result or, where no action is advised, what the experiment showed."""
    advice = study.advice
    if advice.since:  # Figures for the whole experiment would hide the decline.
        return None
    if advice.action == "wait" and study.deciding_verdict.because == "over_limit":
        return _over_limit_sentences(study, say)
    if advice.action == "wait":
        return _mean_outcomes_sentence(study, say)
    if advice.idle:
        return join_sentences(_mean_outcomes_sentence(study, say), _why_not_to_act(study, say))

    name = advice.option or ""
    tied_arms = tied_arms_sentence(study, say) if advice.basis == "blanket" else None
    if name in study.options and knows_improvements(study) and improvement(study.options[name], study) > 0:
        return join_sentences(improvement_sentence(name, study, say), _why_not_to_treat_all(study, say), tied_arms)
    return join_sentences(_mean_outcomes_sentence(study, say), tied_arms)


def _over_limit_sentences(study: Study, say: Translator) -> str:
    name = study.deciding_verdict.model or ""
    share = say.share(study.options[name].zones["act"].share)
    workload = say("{model} picked {share} of the {units}.", model=say.quoted_label(name), share=share)
    return join_sentences(workload, limit_sentence(study, say))


def _why_not_to_treat_all(study: Study, say: Translator) -> str | None:
    """Return what became of the rows that the advised option leaves out, where treating them too did not pay."""
    advised = study.options[study.advice.option or ""]
    treat_all = study.options.get("flag_all")
    if not treat_all or treat_all.full_cost <= advised.full_cost:
        return None
    if improvement(treat_all, study) >= improvement(advised, study):
        return say("In the test, including the other {units} too cost more than it brought.")
    # The table then shows a smaller improvement for more actions, which looks like a misprint.
    return say("In the test the action did not help the other {units}, so including them gives a worse result.")


def _why_not_to_act(study: Study, say: Translator) -> str | None:
    effects = [study.effect] if study.effect else list(study.effects.values())
    proven_effects = [effect for effect in effects if excludes_zero(effect)]
    helps = any(_is_wanted(effect, study) for effect in proven_effects)
    if study.arms and not helps:
        return say("Overall, no action clearly helped in the experiment.")
    if study.arms:
        return say("Each action costs more than it gains.") if study.advice.basis == "blanket" else None
    if not proven_effects:
        return say("Overall, the action had no clear effect in the experiment.")
    if not helps:
        return say("Overall, the action made the outcome worse.")
    if study.experiment and study.experiment.gain_of_all.is_refuted:
        return say("The action helps, but too little to cover its cost.")
    return None


def _is_wanted(effect: Estimate, study: Study) -> bool:
    """Return whether an effect lowers what the target costs, or raises what it earns."""
    return effect.number * study.assumptions.costs["outcome"].mean < 0


def _mean_outcomes_sentence(study: Study, say: Translator) -> str | None:
    """Return the mean of the target under the control and under each treatment whose effect is proven, if any is."""
    if tests_on_a_part(study) and knows_improvements(study):
        return None  # The table's outcomes are from the test rows alone, and would not agree with these.
    if study.arms:
        return _multi_arm_means_sentence(study, say)
    if not study.effect or not excludes_zero(study.effect):
        return None
    if study.classes:
        message = N_(
            "In the experiment, the rate of {positives} was {without} without the action and {treated} with it."
        )
    else:
        message = N_("In the experiment, the average {target} was {without} without the action and {treated} with it.")
    without, treated = _format_means(study, [study.effect.number], say)
    return say(message, target=say.quote(study.target), without=without, treated=treated)


def _multi_arm_means_sentence(study: Study, say: Translator) -> str | None:
    arms = arms_with_proven_effect(study)[:_MAX_ARMS_IN_LEAD]
    # Where arms were tried on different rows, their means cannot be compared.
    if not arms or not covers_every_row(say):
        return None
    control = study.assumptions.arms[0]
    means = _format_means(study, [study.effects[arm].number for arm in arms], say)
    phrases = [
        say("{mean} with {arm}", mean=mean, arm=say.quote(arm))
        for arm, mean in zip([control, *arms], means, strict=True)
    ]
    if study.classes:
        message = N_("In the experiment, the rate of {positives} was {means}.")
    else:
        message = N_("In the experiment, the average {target} was {means}.")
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
    return [with_target_unit(say.number(mean, digits), study, say) for mean in means]
