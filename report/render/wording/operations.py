"""What an option does to the day's work."""

from report.render.formats import places
from report.render.parts import joined, number_of
from report.render.voice import Voice
from report.render.wording.verdict import at_scale, deciding
from report.results.option import Cut, Option, Zone
from report.results.study import Study


def operations(study: Study, say: Voice) -> str:
    """For page one."""
    verdict = deciding(study)
    if verdict.model is None:
        return ""
    option, adopted = study.options[verdict.model], verdict.standing == "adopt" and verdict is study.verdict
    if study.kind == "two_classes":
        work = joined(_workload(verdict.model, study, say, adopted=adopted), rule(option, say) if adopted else None)
    else:
        work = joined(
            _typical_error(verdict.model, verdict.against, study, say), _margin(option, say) if adopted else None
        )
    fallback = say("The cheapest option without a new model is {baseline}.", baseline=say.name(verdict.against))
    return joined(
        None if adopted or study.incumbent else fallback,
        work,
        _profit(option, study, say) if verdict.standing == "adopt" else None,
    )


def _workload(model: str, study: Study, say: Voice, *, adopted: bool) -> str | None:
    zones, volume = study.options[model].zones, study.assumptions.volume
    if not zones:
        return None

    def size(zone: Zone | None) -> str:
        if volume is None:
            return say.share(zone.share if zone else 0)
        rows = (zone and zone.at_volume) or 0
        return say.count(rows) if rows >= 10 else say.number(round(rows, places(rows, 2)))

    total = say.rate(say.cases(volume.count), volume.per) if volume else say("all {units}")
    values = {"total": total, "act": size(zones.get("act")), "passed": size(zones.get("pass"))}
    if (review := zones.get("review")) and review.rows:
        values["review"] = size(review)
        if adopted:
            return say("Of {total}, act on {act}, send {review} to review and let {passed} pass.", **values)
        return say(
            "Of {total}, {model} acts on {act}, sends {review} to review and lets {passed} pass.",
            model=say.name(model),
            **values,
        )
    if adopted:
        return say("Of {total}, act on {act} and let {passed} pass.", **values)
    return say("Of {total}, {model} acts on {act} and lets {passed} pass.", model=say.name(model), **values)


def rule(option: Option, say: Voice) -> str:
    """A two-class policy as an instruction."""
    low, high = option.policy.low, option.policy.high
    if low is None:
        return say("Let every {unit} pass.")
    if high == "always":
        return say("Act on every {unit}.")
    if option.output == "label" and low == high:
        return say("Act on the {units} that it flags.")
    if low == "always":
        if high is None:
            return say("Review every {unit}.")
        return say("Act at a score of {high} or more, and review the rest.", high=say.exact(high))
    if high is None:
        return say("Review at a score of {low} or more.", low=say.exact(low))
    if low == high:
        return say("Act at a score of {high} or more.", high=say.exact(high))
    return say("Review from a score of {low}, and act from {high}.", low=say.exact(low), high=say.exact(high))


def cut(value: Cut, say: Voice) -> str | float:
    """A threshold, for a table."""
    return say("never") if value is None else say("always") if value == "always" else value


def in_units(value: float, study: Study, say: Voice) -> str:
    """A number in the units of the target, where they have a name."""
    return joined(say.number(value), say.text(study.target_unit))


def _typical_error(model: str, against: str, study: Study, say: Voice) -> str | None:
    key = "accuracy" if study.classes else "mae"
    ours, theirs = (number_of(study.options[option].test.get(key)) for option in (model, against))
    if ours is None or theirs is None:
        return None
    names = {"model": say.name(model), "baseline": say.name(against)}
    if study.classes:
        return say(
            "{model} picks the right class for {ours} of the {units}, and {baseline} for {theirs}.",
            ours=say.share(ours),
            theirs=say.share(theirs),
            **names,
        )
    return say(
        "{model} is off by {ours} on average, and {baseline} by {theirs}.",
        ours=in_units(ours, study, say),
        theirs=in_units(theirs, study, say),
        **names,
    )


def _margin(option: Option, say: Voice) -> str | None:
    if not option.policy.margin or not option.margin or (number_of(option.margin.get("gain")) or 0) <= 0:
        return None
    margin = say.number(abs(option.policy.margin))
    if option.policy.margin > 0:
        return say("Adding a safety margin of {margin} to each prediction cost less still in the test.", margin=margin)
    return say("Taking a safety margin of {margin} off each prediction cost less still in the test.", margin=margin)


def _profit(option: Option, study: Study, say: Voice) -> str | None:
    if study.present != "profit" or not option.profit:
        return None
    spend, returned, gain = (
        say.amount(round(value, places(value, 3)))
        for value in (option.profit.spend, option.profit.returned, option.profit.gain.number)
    )
    return say(
        "It spends {spend} and brings back {returned}: a net gain over doing nothing of {gain}.",
        spend=spend,
        returned=returned,
        gain=at_scale(gain, study, say, at_volume=False),
    )
