"""The advice and the verdicts in plain words: their labels, their colour, the headline and rounded amounts.

`Advice.basis` names the verdict that the advice follows from: that on the chosen model (`verdict`), on the option in
use (`incumbent`), on that option with a new threshold (`retuned`), or on treating everyone alike in an experiment
(`blanket`). The action `mend` means that a check has failed, and that its cause must be fixed first.
"""

from typing import Literal, NamedTuple

from report.language import N_, Translator, decimal_places, round_estimate, supported_decimal_places
from report.predictions import RETUNED
from report.render.wording.waiting import more_data_may_help
from report.results import Advice, Estimate, Study, Verdict, VerdictOutcome, thresholds_are_money

_OUTCOME_NAMES: dict[VerdictOutcome, str] = {
    "adopt": N_("Adopt"),
    "not_proven": N_("Not proven"),
    "keep_baseline": N_("Do not adopt"),
}
_INCUMBENT_OUTCOME_NAMES: dict[VerdictOutcome, str] = {
    "adopt": N_("Still pays"),
    "not_proven": N_("Not proven to pay"),
    "keep_baseline": N_("Does not pay"),
}
ACTION_NAMES: dict[str, str] = {
    "mend": N_("Fix first"),
    "adopt": N_("Adopt"),
    "retune": N_("Adjust"),
    "use_baseline": N_("Use the baseline"),
    "keep": N_("Keep"),
    "wait": N_("Wait"),
}

Tone = Literal["good", "plain", "open", "bad"]
"""The colour in which advice is shown. `open` marks advice that is unsettled or needs attention."""


class EstimateText(NamedTuple):
    """An estimate and the bounds of its interval, as text without signs. A missing bound is an empty string."""

    value: str
    low: str
    high: str


def outcome_name(outcome: VerdictOutcome, say: Translator, *, incumbent: bool = False) -> str:
    """Return the label of a verdict's outcome. With `incumbent`, it is worded for the option that is already in use."""
    names = _INCUMBENT_OUTCOME_NAMES if incumbent else _OUTCOME_NAMES
    return say(names[outcome])


def advice_label(advice: Advice, say: Translator) -> str:
    """Return the advice as a short label, such as "Adopt" or "Stop"."""
    if has_broken_data(advice):
        return say("Check the data")
    if advice.action in ("adopt", "retune") and "gate" in advice.attention:
        return say("On hold")
    if advice.action == "wait" and (advice.saving.value or 0) <= 0:
        return say("Not proven")  # With no lead, there is nothing to wait for.
    if advice.action != "use_baseline":
        return say(ACTION_NAMES[advice.action])
    if advice.basis == "blanket":
        return say("Do not act") if advice.idle else say("Go ahead")
    return say("Stop") if advice.basis == "incumbent" else say("Do not adopt")


def has_broken_data(advice: Advice) -> bool:
    """Return whether the newest rows look broken. The outcomes cannot show that yet, so it comes before the advice."""
    return "broken_data" in advice.attention and advice.action != "mend"


def stops_incumbent(advice: Advice) -> bool:
    """Return whether the advice is to give up the option in use for a baseline."""
    return advice.action == "use_baseline" and advice.basis == "incumbent"


def rejects_model(advice: Advice) -> bool:
    """Return whether a baseline is advised because a model, new or in use, is no better."""
    return advice.action == "use_baseline" and advice.basis != "blanket"


def advises_subject(study: Study) -> bool:
    """Return whether the advice is to adopt or keep the subject, which scenarios and break-even values are about."""
    return study.advice.action in ("adopt", "keep") and study.advice.option == study.subject


def advice_tone(advice: Advice) -> Tone:
    """Return the colour of the advice. Advice that needs attention is never `good`."""
    if advice.action == "mend" or stops_incumbent(advice) or has_broken_data(advice):
        return "bad"
    if advice.action == "wait" or advice.attention:
        return "open"
    if rejects_model(advice) or advice.idle:
        return "plain"
    return "good"


def format_estimate(estimate: Estimate, say: Translator) -> EstimateText:
    """Return an amount and its bounds as text without signs, rounded to the precision that its interval supports.

    The amount keeps two significant digits in any case, so that a reader can find it in a table.
    """

    def format_magnitude(amount: float | None, significant: int = 1) -> str:
        if amount is None:
            return ""
        # The first significant digit is always shown, so that a small amount does not read as zero.
        decimals = max(0, supported_decimal_places(estimate), decimal_places(amount, significant))
        if decimals == 1 and say.has_prices:
            decimals = 2  # Money is written as €1.50, and not as €1.5.
        return say.amount(abs(amount), decimals)

    rounded_estimate = round_estimate(estimate)
    value = estimate.value
    if value:
        value = round(value, max(supported_decimal_places(estimate), decimal_places(value, 2)))
    return EstimateText(
        value=format_magnitude(value, significant=2),
        low=format_magnitude(rounded_estimate.low),
        high=format_magnitude(rounded_estimate.high),
    )


def format_gross_saving(verdict: Verdict, say: Translator) -> str:
    """Return a verdict's saving before running costs, rounded and with its scale, such as "€1,200 a day"."""
    saving = verdict.at_volume or verdict.saving
    return say.with_headline_unit(format_estimate(saving, say).value)


def advice_headline(study: Study, say: Translator) -> str:
    """Return the sentence that tells the reader what to do."""
    if has_broken_data(study.advice):
        return say("Check the newest data before you rely on {model}.", model=say.quoted_label(study.subject))
    return headline_on_known_outcomes(study, say)


def headline_on_known_outcomes(study: Study, say: Translator) -> str:
    """Return the sentence that says what to do, as far as the rows with an outcome tell."""
    advice = study.advice
    verdict = study.deciding_verdict
    if advice.action == "wait" and advice.basis == "verdict" and not more_data_may_help(verdict, study):
        return say("Do not adopt {model} as it stands.", model=say.quoted_label(verdict.model or ""))
    if advice.action != "mend" and (task_headline := say.presenter.headline(study, say)):
        return task_headline
    return say(
        _headline_message(study, say),
        # This is the option that was judged, unless a failed check casts doubt on another one only.
        model=say.quoted_label(study.doubted_option),
        baseline=say.quoted_label(verdict.obstacle or verdict.against),
        option=say.quoted_label(advice.option or ""),
        against=say.quoted_label(advice.against or ""),
        in_use=say.quoted_label(study.incumbent_id or ""),
    )


def _headline_message(study: Study, say: Translator) -> str:
    """Return the untranslated headline for the advice's action."""
    advice = study.advice
    match advice.action:
        case "mend":
            return _failed_check_headline(study)
        case "adopt":
            return N_("Replace {in_use} with {model}.") if study.incumbent_id else N_("Start using {model}.")
        case "retune":
            if thresholds_are_money(study.options[RETUNED].policy):
                return N_("Keep {against}, but take into account how much is at stake in each {unit}.")
            return N_("Keep {against}, but change its threshold.")
        case "use_baseline":
            return _use_baseline_headline(advice)
        case "keep":
            return N_("Keep using {model}. It still pays.")
        case _:
            return _wait_headline(advice)


def _failed_check_headline(study: Study) -> str:
    advice = study.advice
    doubts_a_baseline = study.doubted_option not in (study.incumbent_id, *study.models)
    if doubts_a_baseline and not advice.option:
        return N_("Do not choose {model} yet: its figures cannot be trusted.")
    if advice.basis == "incumbent" and study.doubted_option == study.incumbent_id:
        return N_("Have the evaluation of {model} corrected: its figures cannot be trusted.")
    if advice.option:
        return N_("Keep {option} for now: the figures of {model} cannot be trusted.")
    return N_("Do not adopt {model} yet: its figures cannot be trusted.")


def _use_baseline_headline(advice: Advice) -> str:
    if advice.basis == "blanket":
        return N_("Choose {option}, which does better than {against}.")
    if advice.basis == "incumbent":
        return N_("Stop using {model}, and switch to {option}.")
    return N_("Do not use {model}. Choose {option} instead.")


def _wait_headline(advice: Advice) -> str:
    if advice.basis == "incumbent":
        return N_("Keep {model} for now, though it is not proven better than {baseline}.")
    if advice.basis == "blanket":
        return N_("Change nothing yet: {model} is not proven better than {baseline}.")
    return N_("Do not adopt {model} yet.")
