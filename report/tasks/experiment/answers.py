"""The questions that open an experiment's chapter, and their answers: whether acting works, and whether it pays.

Every figure in them is also in a table of `sections.py`, or in the table of options.
"""

from report.language import N_, Translator, join_sentences
from report.render.tables import column_decimal_places
from report.render.wording.reasons import explain_verdict
from report.render.wording.verdict import format_estimate
from report.results import Estimate, Study
from report.tasks.experiment.wording import (
    action_name,
    arms_with_proven_effect,
    effect_as_printed,
    excludes_zero,
    tests_on_a_part,
    tied_arms_sentence,
    verbs,
)
from report.tasks.regression.wording import with_target_unit

# This keeps the answer to a short paragraph. The table has every arm.
_MAX_EFFECTS_DESCRIBED = 3


def two_arm_questions(study: Study, say: Translator) -> list[tuple[str, str]]:
    """Return whether the action works and whether it pays, each as a question and its answer."""
    return [
        (say("Does the action work?"), _answer_whether_action_works(study, say)),
        (say("Does it pay?"), _answer_whether_action_pays(study, say)),
    ]


def multi_arm_questions(study: Study, say: Translator) -> list[tuple[str, str]]:
    """Return which actions have an effect, and which arm is best to give to all, each as a question and its answer."""
    proven_arms = arms_with_proven_effect(study)[:_MAX_EFFECTS_DESCRIBED]
    if proven_arms:
        answer = join_sentences(say("Yes."), *(_describe_effect(study, say, arm) for arm in proven_arms))
    else:
        answer = join_sentences(say("Not proven."), say("The confidence interval of every effect includes zero."))
    questions = [(say("Does any action have an effect?"), answer)]

    if blanket := study.blanket:
        if blanket.effective_outcome == "adopt":
            short_answer = say("{option} is the best choice.", option=say.quoted_label(blanket.model or ""))
        else:
            short_answer = say("Not proven.")
        answer = join_sentences(short_answer, explain_verdict(blanket, study, say), tied_arms_sentence(study, say))
        questions.append((say("What is best without a model?"), answer))
    return questions


def _describe_effect(study: Study, say: Translator, arm: str | None = None) -> str:
    """Return the sentences on how much a treatment changes the target. `arm` names it in a multi-arm study."""
    effects: dict[str | None, Estimate] = {None: study.effect} if study.effect else dict(study.effects.items())
    effect = effect_as_printed(effects[arm], study)
    # The sentence has the same digits as the table.
    decimals = column_decimal_places("number", [effect_as_printed(other, study) for other in effects.values()])

    def signed(value: float | None) -> str:
        number = value or 0
        plus = "+" if number > 0 else ""
        return plus + say.number(number, decimals)

    if study.classes:
        message = N_("The effect of {action} on the rate of {positives} is {value} percentage points.")
    else:
        message = N_("The effect of {action} on {target} is {value} per {unit}.")
    action = say.quote(action_name(study) if arm is None else arm)
    size = signed(effect.value) if study.classes else with_target_unit(signed(effect.value), study, say)
    sentence = say(message, action=action, target=say.quote(study.target), value=size)
    if effect.low is None:
        return sentence
    # With several treatments each interval has a higher level, so that all hold together at 95%.
    if len(study.assumptions.arms) > 2:
        message = N_("Its confidence interval is {low} to {high}.")
    else:
        message = N_("Its 95% confidence interval is {low} to {high}.")
    return join_sentences(sentence, say(message, low=signed(effect.low), high=signed(effect.high)))


def _yes_or_no(estimate: Estimate, say: Translator, *, wanted_sign: float) -> str:
    """Return whether an estimate has the sign of `wanted_sign`, or "Not proven." unless its interval excludes 0."""
    if not excludes_zero(estimate):
        return say("Not proven.")
    return say("Yes.") if wanted_sign * estimate.number > 0 else say("No.")


def _answer_whether_action_works(study: Study, say: Translator) -> str:
    assert study.effect
    assert study.experiment
    sentences = []
    if say.has_prices:  # Only the costs tell which way the target should move, and an old build may have none.
        outcome_cost = study.assumptions.costs["outcome"].mean
        sentences.append(_yes_or_no(study.effect, say, wanted_sign=-outcome_cost))
    sentences.append(_describe_effect(study, say))
    if n_rows := study.experiment.rows_needed:
        sentences.append(
            say(
                "To prove an effect of this size, the experiment would need about {cases}.", cases=say.row_count(n_rows)
            )
        )
    return join_sentences(*sentences)


def _answer_whether_action_pays(study: Study, say: Translator) -> str:
    assert study.experiment
    if study.advice.action == "use_baseline" and study.blanket:
        answer = say("No.") if study.advice.idle else say("Yes.")
        best = say("{option} is the best choice.", option=say.quoted_label(study.blanket.model or ""))
        return join_sentences(answer, best, explain_verdict(study.blanket, study, say))

    gain_of_all = study.experiment.gain_of_all
    if study.experiment.chosen.gain.is_proven and not gain_of_all.is_proven:
        answer = say("Yes, for the {units} that {model} picks.", model=say.quoted_label(study.subject))
    else:
        answer = _yes_or_no(gain_of_all, say, wanted_sign=1)
    return join_sentences(answer, _describe_gain_of_all(gain_of_all, study, say))


def _describe_gain_of_all(gain: Estimate, study: Study, say: Translator) -> str:
    """Return the sentences on what treating every row gains or loses, and on whether that may be chance."""
    if gain.number >= 0:
        message = N_("If you {verb} all the {units} that the experiment covers, you gain about {amount}.")
    else:
        message = N_("If you {verb} all the {units} that the experiment covers, you lose about {amount}.")
    sentence = say(message, amount=say.with_equivalent_unit(format_estimate(gain, say).value), **verbs(study, say))
    return join_sentences(
        sentence,
        None if excludes_zero(gain) else say("That may be chance."),
        say("This estimate uses the training data as well as the test data.") if tests_on_a_part(study) else None,
    )
