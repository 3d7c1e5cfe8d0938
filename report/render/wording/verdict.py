"""The verdict in plain words. Only `adopt` is ever worded as a saving."""

from datetime import date

from report.render.formats import places, rounded, supported_places
from report.render.voice import Voice, later
from report.results.base import Figure
from report.results.codes import Outcome
from report.results.study import Study
from report.results.verdict import Verdict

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


def outcome_name(outcome: Outcome, say: Voice, *, incumbent: bool = False) -> str:
    return say((_INCUMBENT_OUTCOMES if incumbent else _OUTCOMES)[outcome])


def deciding(study: Study) -> Verdict:
    """The verdict that says what to do: adopt a challenger, or else retune the incumbent, or else the incumbent's."""
    if not study.incumbent or study.verdict.standing == "adopt":
        return study.verdict
    return paying_retuning(study) or study.incumbent


def paying_retuning(study: Study) -> Verdict | None:
    """Where it is proven to pay, and has not fallen off since."""
    retuned = study.retuned
    return retuned if retuned and retuned.outcome == "adopt" and not retuned.decline else None


def badge(study: Study, say: Voice) -> str:
    verdict = deciding(study)
    if verdict is study.retuned:
        return say("Keep and retune")
    return outcome_name(verdict.standing, say, incumbent=verdict is study.incumbent)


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


def net_in_words(verdict: Verdict, study: Study, say: Voice) -> str:
    if not verdict.payback:
        return saving_in_words(verdict, study, say)
    return say.at_scale(roughly(verdict.payback.net, say)[0])


def headline(study: Study, say: Voice) -> str:
    """The decision in a sentence."""
    verdict = deciding(study)
    if verdict.model is None:
        return say("There is no model to judge.")
    names = {"model": say.name(verdict.model), "baseline": say.name(verdict.obstacle or verdict.against)}
    if verdict is study.retuned and study.incumbent and study.incumbent.model:
        advice = (
            later("Keep {model} and decide by expected gain: that saves about {saving}.")
            if study.options[verdict.model].policy.on == "gain"
            else later("Keep {model} and move its threshold: that saves about {saving}.")
        )
        return say(advice, model=say.name(study.incumbent.model), saving=net_in_words(verdict, study, say))
    if verdict.decline and not verdict.decline.pays:
        lapsed = (
            later("Look again at {model}: it used to pay, but has shown no clear gain since {date}.")
            if verdict is study.incumbent
            else later("Do not adopt {model} yet: it has shown no clear gain since {date}.")
        )
        return say(lapsed, date=say.day(date.fromisoformat(verdict.decline.since)), **names)
    if verdict.decline and verdict.outcome == "adopt":
        shrunk = (
            later("Keep {model}: it still pays, but much less than it did.")
            if verdict is study.incumbent
            else later("Adopt {model}, but expect much less than its average saving.")
        )
        return say(shrunk, **names)
    if verdict is study.incumbent:
        return _incumbent_headline(verdict, study, names, say)
    if verdict.outcome == "adopt":
        if verdict.payback:
            net = net_in_words(verdict, study, say)
            return say("Adopt {model}: it saves about {saving} after its running costs.", saving=net, **names)
        if not say.priced:
            return say("Adopt {model}: it avoids about {saving}.", saving=saving_in_words(verdict, study, say), **names)
        return say("Adopt {model}: it saves about {saving}.", saving=saving_in_words(verdict, study, say), **names)
    if verdict.outcome == "keep_baseline":
        if verdict.because == "running_cost":
            return say("Do not adopt {model}: it does not cover its running costs.", **names)
        return say("Do not adopt {model}: it does no better than {baseline}.", **names)
    reasons = {
        "finding_failed": later("Do not adopt {model} yet: its figures cannot be trusted."),
        "over_limit": later("Do not adopt {model} yet: it needs more capacity than there is."),
        "running_cost": later("Do not adopt {model} yet: it may not cover its running costs."),
        "not_comparable": later("Do not adopt {model} yet: this experiment cannot judge it."),
        "no_interval": later("Do not adopt {model} yet: the test is too short to tell."),
    }
    return say(
        reasons.get(verdict.because, later("Do not adopt {model} yet: it is not proven better than {baseline}.")),
        **names,
    )


def _incumbent_headline(verdict: Verdict, study: Study, names: dict[str, str], say: Voice) -> str:
    if verdict.outcome == "adopt":
        if study.verdict.model is None:
            return say("Keep {model}: it still pays.", **names)
        return say("Keep {model}: it still pays, and no challenger is proven better.", **names)
    if verdict.outcome == "not_proven":
        return say("Look again at {model}: it is not proven that it still pays.", **names)
    if verdict.because == "running_cost":
        return say("Reconsider {model}: it does not cover its running costs.", **names)
    return say("Reconsider {model}: it does no better than {baseline}.", **names)
