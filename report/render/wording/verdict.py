"""The advice and the verdicts in plain words. Only what is proven is worded as a saving."""

from datetime import date
from typing import Literal

from report.core import RETUNED
from report.results import Advice, Figure, Outcome, Study, Verdict, on_gain
from report.words import Voice, later, places, rounded, supported_places

_OUTCOMES: dict[Outcome, str] = {
    "adopt": later("Adopt"),
    "not_proven": later("Not proven"),
    "keep_baseline": later("Do not adopt"),
}
_INCUMBENT_OUTCOMES: dict[Outcome, str] = {
    "adopt": later("Still pays"),
    "not_proven": later("Not proven to pay"),
    "keep_baseline": later("Does not pay"),
}


ACTIONS: dict[str, str] = {
    "mend": later("Mend first"),
    "adopt": later("Adopt"),
    "retune": later("Keep and retune"),
    "use_baseline": later("Use the baseline"),
    "keep": later("Still pays"),
    "wait": later("Not proven"),
}
_OPEN = {
    "over_limit": later("Do not adopt {model} yet: it needs more capacity than there is."),
    "running_cost": later("Do not adopt {model} yet: it may not cover its running costs."),
    "not_comparable": later("Do not adopt {model} yet: this experiment cannot judge it."),
    "no_interval": later("Do not adopt {model} yet: the test is too short to tell."),
}


def outcome_name(outcome: Outcome, say: Voice, *, incumbent: bool = False) -> str:
    return say((_INCUMBENT_OUTCOMES if incumbent else _OUTCOMES)[outcome])


def badge(advice: Advice, say: Voice) -> str:
    return say(ACTIONS[advice.action])


def tone(advice: Advice) -> Literal["good", "open", "bad"]:
    """Its colour. What needs attention is never green."""
    if advice.action == "mend" or (advice.action == "use_baseline" and advice.basis != "blanket"):
        return "bad"
    return "open" if advice.action == "wait" or advice.attention else "good"


def roughly(figure: Figure, say: Voice) -> tuple[str, str, str]:
    """The sizes of a figure and of its bounds, rounded to what its interval supports. A bound that it lacks is ""."""
    short = rounded(figure)

    def size(value: float | None) -> str:
        if value is None:
            return ""
        digits = max(0, supported_places(figure), places(value, 1))
        return say.amount(abs(value), 2 if digits == 1 and say.priced else digits)

    return size(short.value), size(short.low), size(short.high)


def saving_in_words(verdict: Verdict, study: Study, say: Voice) -> str:
    return say.at_scale(roughly(verdict.at_volume or verdict.saving, say)[0])


def headline(study: Study, say: Voice) -> str:
    """The advice in a sentence."""
    advice, verdict = study.advice, study.deciding
    values = {
        "model": say.name(verdict.model or study.subject),
        "baseline": say.name(verdict.obstacle or verdict.against),
        "option": say.name(advice.option or ""),
        "against": say.name(advice.against or ""),
        "saving": say.at_scale(roughly(advice.saving, say)[0]) if advice.saving.value is not None else "",
        "date": say.day(date.fromisoformat(advice.since)) if advice.since else "",
    }
    return say(_headline(advice, verdict, study), **values)


def _headline(advice: Advice, verdict: Verdict, study: Study) -> str:
    match advice.action, advice.basis:
        case "mend", "incumbent":
            return later("Look again at {model}: its figures cannot be trusted.")
        case "mend", _ if advice.option:
            return later("Keep {option} for now: the figures of {model} cannot be trusted.")
        case "mend", _:
            return later("Do not adopt {model} yet: its figures cannot be trusted.")
        case "adopt", _ if advice.since:
            return later("Adopt {model}: it saves about {saving}, much less than it did before {date}.")
        case "adopt", _ if verdict.payback:
            return later("Adopt {model}: it saves about {saving} after its running costs.")
        case "adopt", _ if not study.assumptions.priced:
            return later("Adopt {model}: it avoids about {saving}.")
        case "adopt", _:
            return later("Adopt {model}: it saves about {saving}.")
        case "retune", _ if on_gain(study.options[RETUNED].policy):
            return later("Keep {against} and decide by expected gain: that saves about {saving}.")
        case "retune", _:
            return later("Keep {against} and move its threshold: that saves about {saving}.")
        case "use_baseline", "blanket":
            return later("Choose {option}: it gains about {saving} over {against}.")
        case "use_baseline", "incumbent" if advice.since:
            return later("Replace {model} with {option}: since {date}, that would have saved about {saving}.")
        case "use_baseline", "incumbent" if advice.saving.proven:
            return later("Replace {model} with {option}: that saves about {saving}.")
        case "use_baseline", "incumbent":
            return later("Replace {model} with {option}: it does no better than {baseline}.")
        case "keep", _ if advice.since:
            return later("Keep {model}: it still pays, but much less than it did.")
        case "keep", _ if study.verdict.model:
            return later("Keep {model}: it still pays, and no challenger is proven better.")
        case "keep", _:
            return later("Keep {model}: it still pays.")
        case "wait", "incumbent" if advice.since:
            return later("Look again at {model}: it used to pay, but has shown no clear gain since {date}.")
        case "wait", "incumbent":
            return later("Look again at {model}: it is not proven that it still pays.")
        case "wait", "blanket":
            return later("Wait: {model} is not proven better than {baseline}, and choosing whom adds nothing.")
        case "wait", _ if advice.since:
            return later("Do not adopt {model} yet: it has shown no clear gain since {date}.")
    if verdict.outcome != "keep_baseline":
        return _OPEN.get(verdict.because, later("Do not adopt {model} yet: it is not proven better than {baseline}."))
    if verdict.because == "running_cost":
        return later("Do not adopt {model}: it does not cover its running costs.")
    return later("Do not adopt {model}: it does no better than {baseline}.")
