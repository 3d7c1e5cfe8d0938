"""The verdict in plain words. Only `adopt` is ever worded as a saving."""

from datetime import date

from report.render.formats import places, rounded, supported_places
from report.render.parts import joined
from report.render.voice import Voice, kind_of, later
from report.render.wording.findings import causes_and_remedies, finding_title
from report.results.base import Figure
from report.results.codes import Outcome
from report.results.study import Study
from report.results.verdict import Decline, Verdict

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
    """The verdict that says what to do: the incumbent's, unless a challenger is to be adopted."""
    return study.incumbent if study.incumbent and study.verdict.standing != "adopt" else study.verdict


def badge(study: Study, say: Voice) -> str:
    verdict = deciding(study)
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


def at_scale(amount: str, study: Study, say: Voice, *, at_volume: bool) -> str:
    """`€1,200 a day`, or `€300 on the 750 orders tested`."""
    if at_volume and study.assumptions.volume:
        return say.rate(amount, study.assumptions.volume.per)
    return say("{amount} on the {cases} tested", amount=amount, cases=say.cases(study.rows.test))


def saving_in_words(verdict: Verdict, study: Study, say: Voice) -> str:
    value, _, _ = roughly(verdict.at_volume or verdict.saving, say)
    return at_scale(value, study, say, at_volume=verdict.at_volume is not None)


def headline(study: Study, say: Voice) -> str:
    """The decision in a sentence."""
    verdict = deciding(study)
    if verdict.model is None:
        return say("There is no model to judge.")
    names = {"model": say.name(verdict.model), "baseline": say.name(verdict.obstacle or verdict.against)}
    if verdict.decline and not verdict.decline.pays:
        lapsed = (
            later("Look again at {model}: it used to pay, but has shown no clear gain since {date}.")
            if verdict is study.incumbent
            else later("Do not adopt {model} yet: it has shown no clear gain since {date}.")
        )
        return say(lapsed, date=say.day(date.fromisoformat(verdict.decline.since)), **names)
    if verdict.decline:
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
            net = at_scale(roughly(verdict.payback.net, say)[0], study, say, at_volume=True)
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


def explanation(verdict: Verdict, study: Study, say: Voice) -> str:
    """Why the verdict is what it is: against what, by how much and how surely."""
    if verdict.model is None:
        return say("No other model was put forward.")
    names = {"model": say.name(verdict.model), "baseline": say.name(verdict.obstacle or verdict.against)}
    match verdict.because:
        case "proven" if verdict.decline:
            return _declined(verdict, verdict.decline, study, say)
        case "proven":
            return joined(_proven(verdict, study, say), payback(verdict, study, say))
        case "same_decisions":
            return say("In the test, {model} made exactly the same decisions as {baseline}.", **names)
        case "finding_failed":
            failed = [say.quote(finding_title(code, say)) for code, f in study.findings.items() if f.status == "failed"]
            held = say.plural(
                "The check {checks} failed. No saving is claimed until its cause is put right or explained.",
                "The checks {checks} failed. No saving is claimed until their causes are put right or explained.",
                len(failed),
                checks=say.listing(failed),
            )
            return joined(held, causes_and_remedies(study, say) if verdict is study.subject_verdict else None)
        case "over_limit":
            return say("In the test, {model} went over a capacity limit by more than chance would explain.", **names)
        case "margin":
            return say(
                "Errors in one direction cost more than in the other, so any option gains from a safety margin. "
                "Once each has its own, {model} is not proven cheaper than {baseline}.",
                **names,
            )
        case "running_cost":
            return payback(verdict, study, say)
        case "no_interval":
            return joined(_observed(verdict, study, say), kind_of(study).telling.too_short(study, say))
    return joined(_observed(verdict, study, say), _doubt(verdict, study, say), _needed(verdict, say))


def _proven(verdict: Verdict, study: Study, say: Voice) -> str:
    value, low, high = roughly(verdict.at_volume or verdict.saving, say)
    challenger = later(
        "Against {baseline}, the cheapest option without a new model, {model} saves about {saving}, "
        "and very probably between {low} and {high}."
    )
    incumbent = later(
        "Against {baseline}, the cheapest fallback, {model} saves about {saving}, "
        "and very probably between {low} and {high}."
    )
    return say(
        incumbent if verdict is study.incumbent else challenger,
        baseline=say.name(verdict.against),
        model=say.name(verdict.model or study.subject),
        saving=at_scale(value, study, say, at_volume=verdict.at_volume is not None),
        low=low,
        high=high,
    )


def _declined(verdict: Verdict, decline: Decline, study: Study, say: Voice) -> str:
    figure, volume = decline.at_volume or decline.saving, study.assumptions.volume
    gap = roughly(figure, say)[0]
    if decline.at_volume and volume:
        gap = say.rate(gap, volume.per)
    else:
        gap = say("{amount} on the {cases} tested", amount=gap, cases=say.cases(decline.rows))
    values = {"model": say.name(verdict.model or study.subject), "baseline": say.name(verdict.against)}
    lately = (
        later("Since {date} it has done worse, by about {gap}.")
        if figure.number < 0
        else later("Since {date} its lead has shrunk to about {gap}.")
    )
    return joined(
        say(
            "Over the whole test, {model} beat {baseline} by about {gap}.",
            gap=saving_in_words(verdict, study, say),
            **values,
        ),
        say(lately, date=say.day(date.fromisoformat(decline.since)), gap=gap),
        say("The fall is more than chance would explain."),
    )


def _against_obstacle(verdict: Verdict, study: Study) -> tuple[str, Figure, bool]:
    """The baseline in the way, the saving against it, and whether that is at the stated volume."""
    savings = study.options[verdict.model or study.subject].savings
    if verdict.obstacle and verdict.obstacle != verdict.against and verdict.obstacle in savings:
        return verdict.obstacle, savings[verdict.obstacle], False
    return verdict.against, verdict.at_volume or verdict.saving, verdict.at_volume is not None


def _observed(verdict: Verdict, study: Study, say: Voice) -> str:
    baseline, figure, at_volume = _against_obstacle(verdict, study)
    names = {"model": say.name(verdict.model or study.subject), "baseline": say.name(baseline)}
    if not figure.value:
        return say("In the test, {model} and {baseline} cost the same.", **names)
    gap = at_scale(roughly(figure, say)[0], study, say, at_volume=at_volume)
    if figure.value < 0:
        return say("In the test, {model} did worse than {baseline}, by about {gap}.", gap=gap, **names)
    return say(
        "In the test, {model} did better than {baseline}, by about {gap}, but that may be luck.", gap=gap, **names
    )


def _doubt(verdict: Verdict, study: Study, say: Voice) -> str | None:
    _, figure, _ = _against_obstacle(verdict, study)
    if figure.low is None or figure.high is None:
        return None
    _, low, high = roughly(figure, say)
    if figure.high < 0:
        return say("That is more than chance would explain.")
    if figure.low <= 0 < figure.high:
        return say("In practice it could be anything from {low} worse to {high} better.", low=low, high=high)
    return None


def _needed(verdict: Verdict, say: Voice) -> str | None:
    if not verdict.rows_needed:
        return None
    return say("A test on the order of {cases} would settle it.", cases=say.cases(verdict.rows_needed))


def payback(verdict: Verdict, study: Study, say: Voice) -> str:
    """The saving set against the running costs."""
    back, volume = verdict.payback, study.assumptions.volume
    if not back or not volume:
        return ""
    net, low, high = roughly(back.net, say)
    running, net = say.rate(say.amount(back.running_cost), volume.per), say.rate(net, volume.per)
    if back.net.number <= 0:
        result = say("After extra running costs of {running}, it loses about {net}.", running=running, net=net)
    elif back.net.low is not None and back.net.low > 0:
        result = say(
            "After extra running costs of {running}, about {net} is left, and very probably between {low} and {high}.",
            running=running,
            net=net,
            low=low,
            high=high,
        )
    else:
        result = say("After extra running costs of {running}, it is not proven that anything is left.", running=running)
    if not back.break_even or back.break_even < 0:
        return result
    cases = say.rate(say.cases(round(back.break_even, places(back.break_even, 2))), volume.per)
    return joined(result, say("It breaks even at about {cases}.", cases=cases))


def questions(study: Study, say: Voice) -> list[tuple[str, str]]:
    """With an incumbent there are two, each with its answer."""
    if not study.incumbent or not study.incumbent.model:
        return []
    answers = {"adopt": say("Yes."), "not_proven": say("Not proven."), "keep_baseline": say("No.")}
    asked = (
        (say("Does {model}, in use today, still pay?", model=say.name(study.incumbent.model)), study.incumbent),
        (say("Is a challenger better?"), study.verdict),
    )
    return [
        (question, joined(answers[verdict.standing] if verdict.model else None, explanation(verdict, study, say)))
        for question, verdict in asked
    ]
