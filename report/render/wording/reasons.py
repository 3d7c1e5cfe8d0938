"""The reasons for the advice and the verdicts: in a sentence for the decision page, and in full for the chapter.

A verdict's *obstacle* is the baseline that stops its model from being adopted, which need not be the cheapest one.
"""

from datetime import date

from report.language import N_, Translator, join_sentences
from report.render.wording.findings import causes_and_remedies, finding_title
from report.render.wording.headline_saving import saving_measure
from report.render.wording.over_time import describe_unsteady_lead
from report.render.wording.running_costs import describe_cheaper_to_run, describe_payback
from report.render.wording.verdict import (
    format_estimate,
    format_gross_saving,
    has_broken_data,
    headline_on_known_outcomes,
    rejects_model,
)
from report.render.wording.waiting import describe_data_needed, describe_tendency
from report.results import Decline, Estimate, Study, Verdict, VerdictOutcome
from report.results.scale import net_saving_for_headline

# The explanations that need no amount, by `Verdict.because`.
_FIXED_EXPLANATIONS = {
    "not_comparable": N_("This experiment cannot compare {model} with a baseline."),
    "same_decisions": N_("In the test, {model} made exactly the same decisions as {baseline}."),
    "over_limit": N_("In the test, {model} went over a capacity limit by more than chance would explain."),
    "margin": N_(
        "Errors in one direction cost more than in the other, so any option gains from a safety margin. "
        "Once each has its own, {model} is not proven cheaper than {baseline}."
    ),
}
_SHORT_ANSWERS: dict[VerdictOutcome, str] = {
    "adopt": N_("Yes."),
    "not_proven": N_("Not proven."),
    "keep_baseline": N_("No."),
}


# The decision page


def advice_reason(study: Study, say: Translator) -> str:
    """Return a short reason for the advice, or an empty string where the headline and the alerts say it all."""
    advice = study.advice
    if has_broken_data(advice):
        return join_sentences(
            say("If the data turns out to be sound, the advice is:"), headline_on_known_outcomes(study, say)
        )
    if advice.action == "keep" and study.verdict.model:
        return _reason_to_keep(study, say)
    if advice.since:
        return ""  # The alert on the decline is the reason.
    if advice.action == "use_baseline":
        return _reason_to_use_baseline(study, say)
    if advice.action == "wait":
        meanwhile = say("For now, change nothing.") if advice.basis == "verdict" else None
        if advice.basis == "incumbent":
            meanwhile = say("A change is advised only once it is proven to be better.")
        return join_sentences(_reason_to_wait(study, say), meanwhile)
    return ""


def _reason_to_keep(study: Study, say: Translator) -> str:
    model = say.quoted_label(study.verdict.model or "")
    saving_from_switching = study.verdict.savings.get(study.advice.option or "")
    if saving_from_switching and saving_from_switching.negate().is_proven:
        return say("Do not switch to {model}, which did clearly worse in the test.", model=model)
    return say("There is no reason to switch to {model}, which is not proven better.", model=model)


def _reason_to_use_baseline(study: Study, say: Translator) -> str:
    advice = study.advice
    model = say.quoted_label(study.deciding_verdict.model or "")
    if study.deciding_verdict.because == "running_cost":
        return say("{model} costs more to run than it saves.", model=model)
    if study.deciding_verdict.because == "same_decisions":
        return say("In the test both made exactly the same decisions, so {model} adds nothing.", model=model)
    if rejects_model(advice):
        # The advice's saving is that of the baseline over the model.
        if advice.saving.is_proven:
            return say("In the test, {model} did worse.", model=model)
        return say("In the test, {model} did no better.", model=model)
    if offered := study.verdict.model:
        # An experiment advises a baseline, although a model was offered.
        options = study.without_unpriced_options.options
        if offered in options and options[offered].full_cost >= options[advice.option or ""].full_cost:
            return say("{model} was also tested, and is not proven better.", model=say.quoted_label(offered))
        return say("{model} was also considered, but is not proven to do better.", model=say.quoted_label(offered))
    return ""


def _reason_to_wait(study: Study, say: Translator) -> str:
    verdict = study.deciding_verdict
    if verdict.unproven_change:
        baseline = say.quoted_label(verdict.obstacle or "")
        return say("It does no better than {baseline}, which is not proven to pay either.", baseline=baseline)
    if verdict.because == "over_limit":
        return say(
            "In the test it made more work than your capacity allows. Have it fitted to the limit, and tested again."
        )
    if verdict.because == "not_comparable":
        return say("This experiment cannot judge it, because it makes decisions that were never tried.")
    if verdict.unsteady:
        return describe_unsteady_lead(verdict, say)
    return describe_tendency(study, say)


# The chapter: one verdict


def saving_is_income(study: Study, say: Translator) -> bool:
    """Return whether the chapter speaks of earning more, and not of saving, as the decision page does."""
    return saving_measure(study, say) == "income" and not study.advice.idle


def explain_verdict(verdict: Verdict, study: Study, say: Translator) -> str:
    """Return a verdict's reasons in full: what the model was compared with, by how much it differs, and how surely."""
    if verdict.model is None:
        return say("No new model was evaluated.")
    because = verdict.because
    if verdict.decline and because in ("proven", "uncertain"):
        return _explain_decline(verdict, verdict.decline, study, say)
    if because == "proven":
        return _explain_proven_saving(verdict, study, say)
    if because == "finding_failed":
        return say("The figures of {model} cannot be trusted.", model=say.quoted_label(study.doubted_option))
    if because == "running_cost":
        return _explain_running_cost(verdict, verdict.model, study, say)
    if because == "no_interval":
        return join_sentences(_describe_observed_gap(verdict, study, say), say.presenter.why_no_interval(study, say))
    if because in _FIXED_EXPLANATIONS:
        baseline = say.quoted_label(verdict.obstacle or verdict.against)
        return say(_FIXED_EXPLANATIONS[because], model=say.quoted_label(verdict.model), baseline=baseline)
    return _explain_unproven_saving(verdict, verdict.model, study, say)


def _explain_proven_saving(verdict: Verdict, study: Study, say: Translator) -> str:
    if verdict.payback and verdict.payback.running_cost < 0:
        return describe_cheaper_to_run(verdict, verdict.payback, study, say)
    saving_text = format_estimate(verdict.at_volume or verdict.saving, say)
    if saving_is_income(study, say):
        message = N_(
            "Against {baseline}, the baseline that is hardest to beat, {model} earns an extra {saving}. "
            "The true figure is very likely between {low} and {high}."
        )
    else:
        message = N_(
            "Against {baseline}, the baseline that is hardest to beat, {model} saves about {saving}. "
            "The true figure is very likely between {low} and {high}."
        )
    sentence = say(
        message,
        model=say.quoted_label(verdict.model or study.subject),
        baseline=say.quoted_label(verdict.against),
        saving=format_gross_saving(verdict, say),
        low=saving_text.low,
        high=saving_text.high,
    )
    return join_sentences(sentence, describe_payback(verdict, study, say), _describe_headline(verdict, study, say))


def _describe_headline(verdict: Verdict, study: Study, say: Translator) -> str | None:
    """Return the headline saving over the incumbent, where the verdict's own is against another baseline."""
    advice = study.advice
    if advice.action != "adopt" or verdict is not study.verdict or advice.against == verdict.against:
        return None
    if saving_is_income(study, say):
        message = N_("Against {baseline}, which is in use today, it earns an extra {saving}.")
    else:
        message = N_("Against {baseline}, which is in use today, it saves about {saving}.")
    return say(
        message,
        baseline=say.quoted_label(advice.against or ""),
        saving=say.with_headline_unit(format_estimate(verdict.savings[advice.against or ""], say).value),
    )


def _explain_decline(verdict: Verdict, decline: Decline, study: Study, say: Translator) -> str:
    """Return how the model did at first, and how it has done since its saving fell."""
    model = say.quoted_label(verdict.model or study.subject)
    baseline = say.quoted_label(verdict.against)
    if verdict.outcome == "adopt":
        earlier = say(
            "Over the whole test, {model} beat {baseline} by about {gap}.",
            model=model,
            baseline=baseline,
            gap=format_gross_saving(verdict, say),
        )
    else:
        earlier = say("In the earlier periods, {model} beat {baseline}.", model=model, baseline=baseline)

    recent_saving = net_saving_for_headline(verdict, study)
    since = say.long_date(date.fromisoformat(decline.since))
    gap = say.with_headline_unit(format_estimate(recent_saving, say).value)
    if recent_saving.number < 0:
        recent = say("Since {date} it has done worse, by about {gap}.", date=since, gap=gap)
    else:
        recent = say("Since {date} its lead has shrunk to about {gap}.", date=since, gap=gap)
    return join_sentences(earlier, recent, say("The fall is more than chance would explain."))


def _explain_running_cost(verdict: Verdict, model: str, study: Study, say: Translator) -> str:
    """Return why running costs stop the model from being adopted."""
    # The payback is measured against the cheapest baseline, so it explains nothing about another obstacle.
    if verdict.obstacle in (None, verdict.against):
        payback_text = describe_payback(verdict, study, say)
        if payback_text:
            return payback_text
    return say(
        "Once running costs are counted, {model} is not proven cheaper than {baseline}.",
        model=say.quoted_label(model),
        baseline=say.quoted_label(verdict.obstacle or verdict.against),
    )


def _explain_unproven_saving(verdict: Verdict, model: str, study: Study, say: Translator) -> str:
    """Return the gap that the test showed, how uncertain it is, and how much more data would settle it."""
    baseline = verdict.obstacle or verdict.against
    gap = describe_unsteady_lead(verdict, say) if verdict.unsteady else _describe_observed_gap(verdict, study, say)
    sentences: list[str | None] = [gap]
    if study.options[model].running_cost != study.options[baseline].running_cost:
        sentences.append(say("That counts the running costs."))
    sentences.append(_describe_uncertainty(verdict, say))
    if verdict.rows_needed:
        sentences.append(describe_data_needed(verdict, study, say))
    return join_sentences(*sentences)


def _decisive_comparison(verdict: Verdict) -> tuple[str, Estimate]:
    """Return the baseline that decided a verdict, and the model's saving against it after running costs."""
    if verdict.obstacle and verdict.open:
        return verdict.obstacle, verdict.open
    return verdict.against, verdict.net_saving


def _describe_observed_gap(verdict: Verdict, study: Study, say: Translator) -> str:
    baseline, saving = _decisive_comparison(verdict)
    names = {"model": say.quoted_label(verdict.model or study.subject), "baseline": say.quoted_label(baseline)}
    if not saving.value:
        return say("In the test, {model} and {baseline} cost the same.", **names)
    gap = say.with_headline_unit(format_estimate(saving, say).value)
    if saving.value < 0:
        return say("In the test, {model} did worse than {baseline}, by about {gap}.", gap=gap, **names)
    return say(
        "In the test, {model} did better than {baseline}, by about {gap}, but that may be due to chance.",
        gap=gap,
        **names,
    )


def _describe_uncertainty(verdict: Verdict, say: Translator) -> str | None:
    """Return what the interval of the saving shows: a proven loss, or a range that includes zero."""
    _, saving = _decisive_comparison(verdict)
    if saving.low is None or saving.high is None:
        return None
    if saving.high < 0:
        return say("That is more than chance would explain.")
    if saving.low <= 0 < saving.high:
        bounds = format_estimate(saving, say)
        return say(
            "In practice it could be anything from {low} worse to {high} better.", low=bounds.low, high=bounds.high
        )
    return None


# The chapter: the whole study


def questions_and_answers(study: Study, say: Translator) -> list[tuple[str, str]]:
    """Return the study's verdicts as pairs of a question and its answer.

    A study with an incumbent asks whether that still beats the other baselines and whether a challenger is better, and
    has a third pair if moving the incumbent's threshold pays. Any other study has one pair, whose question may be
    empty.
    """
    incumbent = study.incumbent
    if not incumbent or not incumbent.model:
        question = say.presenter.verdict_question
        answer = explain_verdict(study.verdict, study, say)
        if not question:
            return [("", answer)]
        return [(say(question), join_sentences(say(_SHORT_ANSWERS[study.verdict.effective_outcome]), answer))]

    incumbent_question = say(
        "Is {model}, in use today, still better than the other baselines?", model=say.quoted_label(incumbent.model)
    )
    pairs = [
        (incumbent_question, _answer_from_verdict(incumbent, study, say)),
        (say("Is a new model better?"), _answer_from_verdict(study.verdict, study, say)),
    ]
    if study.retuned and study.retuned.effective_outcome == "adopt":
        answer = join_sentences(say(_SHORT_ANSWERS["adopt"]), _explain_retuning(study.retuned, study, say))
        pairs.append((say("Does it pay to choose a new threshold for the model in use?"), answer))
    return pairs


def _answer_from_verdict(verdict: Verdict, study: Study, say: Translator) -> str:
    """Return "Yes.", "No." or "Not proven." and the reasons. A verdict with no model gets the reasons alone."""
    short_answer = say(_SHORT_ANSWERS[verdict.effective_outcome]) if verdict.model else None
    return join_sentences(short_answer, explain_verdict(verdict, study, say))


def _explain_retuning(retuned: Verdict, study: Study, say: Translator) -> str:
    """Return what retuning the incumbent saves, and what a challenger that beats the retuned model adds to that."""
    saving = retuned.savings.get(study.incumbent_id or "")
    if saving is None or retuned.decline:
        return explain_verdict(retuned, study, say)
    saving_text = format_estimate(saving, say)
    if saving_is_income(study, say):
        retuning_message = N_(
            "Against {baseline}, a new threshold earns an extra {saving}. "
            "The true figure is very likely between {low} and {high}."
        )
        on_top_message = N_("On top of that, {model} earns about {saving}.")
    else:
        retuning_message = N_(
            "Against {baseline}, a new threshold saves about {saving}. "
            "The true figure is very likely between {low} and {high}."
        )
        on_top_message = N_("On top of that, {model} saves about {saving}.")
    retuning = say(
        retuning_message,
        baseline=say.quoted_label(study.incumbent_id or ""),
        saving=say.with_headline_unit(saving_text.value),
        low=saving_text.low,
        high=saving_text.high,
    )
    challenger = study.verdict
    if challenger.effective_outcome != "adopt" or challenger.against != retuned.model:
        return retuning
    on_top = say(
        on_top_message,
        model=say.quoted_label(challenger.model or ""),
        saving=say.with_headline_unit(format_estimate(challenger.net_saving, say).value),
    )
    return join_sentences(retuning, on_top)


def describe_failed_checks(study: Study, say: Translator) -> str:
    """Return the names of the checks that failed, followed by the cause and the remedy of each."""
    titles = [
        say.quote(finding_title(code, say)) for code, finding in study.findings.items() if finding.status == "failed"
    ]
    opening = say.plural(
        "The check {checks} failed. No saving is claimed until its cause is put right or explained.",
        "The checks {checks} failed. No saving is claimed until their causes are put right or explained.",
        len(titles),
        checks=say.join_list(titles),
    )
    details = [join_sentences(cause, remedy) for cause, remedy in causes_and_remedies(study, say)]
    return join_sentences(opening, *details)


def describe_unpriced_options(say: Translator) -> str:
    """Return a sentence on the options whose cost an experiment cannot tell, or an empty string if there are none.

    They are read from `say.study`, because the study that the sections are given has had them removed.
    """
    if not say.study:
        return ""
    unpriced = [name for name, option in say.study.options.items() if option.cost_per_row is None]
    if not unpriced:
        return ""
    return say(
        "The cost of {options} is unknown, because some {units} would get a decision "
        "that the experiment never tried on similar ones.",
        options=say.quoted_labels(unpriced),
    )
