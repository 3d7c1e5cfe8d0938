"""What could change the decision: the caveat with the most money at stake, and how wrong each guess may be."""

import numpy as np

from report.checks.base import checks_of
from report.render.wording.assumptions import COST_NAMES, finding_text, measured, noted, reservations
from report.render.wording.verdict import outcome_name
from report.results import RATES, Scenario, Study, as_written
from report.words import Voice, joined, later, places

# Of the saving.
_WORTH_TELLING = 0.2
_LITTLE = 0.02
_MOST_TOLD = 3
_GUESSES = {
    "false_positive": later("a false alarm costs {bounds}"),
    "false_negative": later("a miss costs {bounds}"),
    "true_positive": later("acting on a real case costs {bounds}"),
    "action": later("an action costs {bounds}"),
    "review": later("a review costs {bounds}"),
    "over": later("a unit too high costs {bounds}"),
    "under": later("a unit too low costs {bounds}"),
    "outcome": later("a unit of the outcome is worth {bounds}"),
    "success_rate": later("acting works {bounds} of the time"),
    "review_accuracy": later("a review is right {bounds} of the time"),
}


def main_caveat(study: Study, say: Voice, *, checks_shown: bool = True) -> str:
    """A doubt that has no price stands beside the dearest one that has. A minor one gives way to both."""
    codes, checks = noted(study, say), checks_of(say.kind)
    _, priced, covered = max(_priced_doubts(study, say), default=(0, None, None), key=lambda doubt: doubt[0])

    def to_the_point(code: str) -> bool:
        about, weight = study.findings[code].options, checks[code].weight
        if weight == "fit" and (study.deciding.model != study.subject or (about and study.subject not in about)):
            return False
        return not priced or not (weight in ("minor", "fit") or code in ("money_left", "cost_sensitive"))

    gravest = list(filter(to_the_point, codes))[:1]
    sentences = [finding_text(code, study, say).caveat for code in gravest]
    status = study.findings[gravest[0]].status if gravest else None
    if status == "accepted":
        sentences.append(
            say("The author has accepted this, and the report gives the reason.")
            if checks_shown
            else say("The author has accepted this; results.json gives the reason.")
        )
    if priced and status != "failed":
        sentences.insert(0, priced)
    told = len(gravest) + (covered in codes and status != "failed")
    sentences += reservations(study, say)
    sentences = sentences or [say("The result holds only while the future resembles the data that was tested.")]
    return joined(*sentences, _more(len(codes) - told, say, first=not told, checks_shown=checks_shown))


def _more(count: int, say: Voice, *, first: bool, checks_shown: bool) -> str | None:
    if not count:
        return None
    if not checks_shown:
        return say.plural(
            "This report leaves out {n} warning; see results.json.",
            "This report leaves out {n} warnings; see results.json.",
            count,
        )
    if first:
        return say.plural("The report has {n} warning.", "The report has {n} warnings.", count)
    return say.plural("The report has {n} more warning.", "The report has {n} more warnings.", count)


def _priced_doubts(study: Study, say: Voice) -> list[tuple[float, str | None, str | None]]:
    """Each with its amount, and the finding that it stands for."""
    verdict, doubts = study.subject_verdict, list[tuple[float, str | None, str | None]]()
    if "money_left" in noted(study, say):
        left = measured("money_left", study, say)
        doubts.append((left.shown or 0, left.tell(study, say).caveat, "money_left"))
    if verdict.standing != "adopt" or verdict.model is None:
        return doubts
    saving = (
        study.options[verdict.model].margin_savings.get(verdict.against, verdict.at_volume or verdict.saving).number
    )
    for name, scenario in study.scenarios.items():
        lost = saving - scenario.saving.number + scenario.extra_cost
        if saving > 0 and lost >= _WORTH_TELLING * saving and (scenario.costs or scenario.limits is None):
            text = (
                say(
                    "In the scenario {scenario}, {share} of the saving is lost.",
                    scenario=say.quote(name),
                    share=say.share(lost / saving, 0),
                )
                if lost < 0.995 * saving
                else say("In the scenario {scenario}, all of the saving is lost.", scenario=say.quote(name))
            )
            doubts.append((lost, text, "cost_sensitive"))
    return doubts


def what_if(study: Study, say: Voice) -> str:
    """For page one."""
    verdict = study.subject_verdict
    if study.advice.action == "mend" or study.deciding is not verdict:
        return ""
    pays = verdict.standing == "adopt"
    scenarios = [_scenario(name, own, study, say) for name, own in list(study.scenarios.items())[: 2 * _MOST_TOLD]]
    return joined(tolerances(study, say) if pays else None, capacity(study, say) if pays else None, *scenarios)


def assumed_value(key: str, study: Study) -> float:
    given = study.assumptions
    if key in RATES:
        return float(getattr(given, key))
    return next(price.mean for own, price in given.prices.items() if as_written(own, study.classes) == key)


def tolerances(study: Study, say: Voice) -> str | None:
    """The guesses that may be least wrong."""
    room = {}
    for key, ends in study.break_even.items():
        value = abs(assumed_value(key, study))
        known = [abs(end) for end in (ends.low, ends.high) if end]
        if value and known:
            room[key] = min(max(end / value, value / end) for end in known)
    told = [_within(key, study, say) for key in sorted(room, key=room.__getitem__)[:_MOST_TOLD]]
    if not told:
        return say("No single cost, however wrong, would make a baseline cheaper.") if study.break_even else None
    return say(
        "One guess at a time, it stays cheaper than every baseline as long as {conditions}.",
        conditions=say.listing(told),
    )


def _within(key: str, study: Study, say: Voice) -> str:
    ends, value = study.break_even[key], assumed_value(key, study)
    low, high = (ends.low, ends.high) if value > 0 else (ends.high and -ends.high, ends.low and -ends.low)

    def shown(end: float, inwards: np.ufunc) -> str:
        digits = max(places(end, 2), places(abs(abs(value) - end) / 2, 1))
        short = float(inwards(round(end * 10.0**digits, 6)) / 10.0**digits)
        return say.share(short) if key in RATES else say.cost(short)

    if low and high:
        bounds = say("between {low} and {high}", low=shown(low, np.ceil), high=shown(high, np.floor))
    else:
        bounds = (
            say("over {low}", low=shown(low, np.ceil)) if low else say("under {high}", high=shown(high or 0, np.floor))
        )
    if key in study.assumptions.costs and study.assumptions.costs[key].expression:
        bounds = say("{amount} on average", amount=bounds)
    if key in _GUESSES and (value > 0 or key == "outcome"):
        return say(_GUESSES[key], bounds=bounds)
    return say("{name} is worth {bounds}", name=say.quote(cost_name(key, say)), bounds=bounds)


def cost_name(key: str, say: Voice) -> str:
    return say(COST_NAMES[key]) if key in COST_NAMES else key.removeprefix("matrix.").replace(".", " → ", 1)


def capacity(study: Study, say: Voice) -> str | None:
    """Read off the curves, for the limit that is worth most."""
    curves = {"flagged": study.capacity.flagged, "reviewed": study.capacity.reviewed} if study.capacity else {}
    gains = {}
    for key, limit in study.assumptions.limits.items():
        if (curve := curves.get(key)) and curve.x and 0 < limit < 1:
            now, doubled = np.interp([limit, min(2 * limit, 1)], curve.x, curve.y)
            gains[key] = float(now - doubled)
    if not gains:
        return None
    key = max(gains, key=gains.__getitem__)
    if gains[key] <= _LITTLE * abs(study.subject_verdict.net.number):
        return say("More capacity would add little.")
    amount = say.total(gains[key], significant=2)
    if key == "flagged":
        return say("Twice the capacity to flag would save about {amount} more, before what it costs.", amount=amount)
    return say("Twice the capacity to review would save about {amount} more, before what it costs.", amount=amount)


def _scenario(name: str, scenario: Scenario, study: Study, say: Voice) -> str:
    verdict = outcome_name(scenario.outcome, say, incumbent=study.subject_verdict is study.incumbent)
    told = say("Scenario {scenario}: {verdict}.", scenario=say.quote(name), verdict=verdict[:1].lower() + verdict[1:])
    if not (gain := scenario.gain):
        return told
    amount = say.total(abs(gain.number), significant=2)
    return joined(
        told,
        say("Its limits gain about {amount}, after any extra cost.", amount=amount)
        if gain.number >= 0
        else say("Its limits lose about {amount}, after any extra cost.", amount=amount),
        say("That may be chance.") if (gain.low or 0) <= 0 <= (gain.high or 0) else None,
    )
