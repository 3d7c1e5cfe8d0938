"""What an option does to the day's work."""

from report.render.formats import places
from report.render.parts import joined
from report.render.voice import Voice, kind_of, later
from report.render.wording import gain
from report.render.wording.assumptions import each_batch
from report.render.wording.verdict import deciding
from report.results.option import Cut, Option, Policy, Zone
from report.results.study import Study
from report.results.verdict import Verdict


def operations(study: Study, say: Voice) -> str:
    """For page one."""
    verdict = deciding(study)
    if verdict.model not in study.options or verdict.model is None:
        return ""
    option, adopted, telling = study.options[verdict.model], _adopts(verdict, study), kind_of(study).telling
    fallback = say("The cheapest option without a new model is {baseline}.", baseline=say.name(verdict.against))
    return joined(
        None if adopted or study.incumbent else fallback,
        _by_stake(study.options[verdict.against], say) if verdict.standing == "keep_baseline" else None,
        telling.work(verdict.model, verdict, study, say),
        telling.rule(option, say) if adopted else None,
        _unanswered(verdict.model, option, say),
        _profit(option, study, say) if verdict.standing == "adopt" else None,
    )


def examples(study: Study, say: Voice) -> str:
    """For page one: rows worked out, where the advice is to decide by gain."""
    verdict = deciding(study)
    rows = study.options[verdict.model].examples if verdict.model and _adopts(verdict, study) else []
    return joined(*(gain.worked(row, say) for row in rows))


def _unanswered(name: str, option: Option, say: Voice) -> str | None:
    if not option.fallback or not option.fallback.rows:
        return None
    return say(
        "{model} gave no answer for {share} of the {units}. Those go to {baseline}, and their cost is included.",
        model=say.name(name),
        share=say.share(option.fallback.share),
        baseline=say.name(option.fallback.baseline),
    )


def _by_stake(baseline: Option, say: Voice) -> str | None:
    """Where it is the advice, since its name does not say what to do."""
    risk = baseline.policy.constant
    if baseline.policy.on != "gain" or risk is None:
        return None
    same = say("{baseline} takes the risk to be {share} for all.", baseline=say.name("by_stake"), share=say.share(risk))
    return joined(same, rule(baseline, say))


def _adopts(verdict: Verdict, study: Study) -> bool:
    return verdict.standing == "adopt" and verdict is not study.incumbent


def workload(model: str, verdict: Verdict, study: Study, say: Voice) -> str | None:
    """How many rows a policy passes, sends to review and acts on."""
    zones, volume, adopted = study.options[model].zones, study.assumptions.volume, _adopts(verdict, study)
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
    """A policy as an instruction."""
    first = gain.instruction(option.policy, say) if option.policy.on == "gain" else _on_the_score(option, say)
    return joined(first, in_each_batch(option, say))


def in_each_batch(option: Option, say: Voice) -> str | None:
    policy, batches = option.policy, say.study and say.study.assumptions.batches
    if not batches or (policy.on == "score" and policy.low is None):
        return None
    if policy.on == "gain":
        order = later("Take the largest gains first, up to the limit {in_each_batch}.")
    elif option.output == "label":
        order = later("Pick among them at random, up to the limit {in_each_batch}.")
    else:
        order = later("Take the highest scores first, up to the limit {in_each_batch}.")
    return say(order, in_each_batch=each_batch(batches, say))


def _on_the_score(option: Option, say: Voice) -> str:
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


def cut(value: Cut, policy: Policy, say: Voice) -> str | float:
    """One of a policy's thresholds, for a table."""
    if policy.on == "gain" and isinstance(value, float):
        return say("gain above {amount}", amount=gain.bar(value, say))
    return say("never") if value is None else say("always") if value == "always" else value


def in_units(value: float, study: Study, say: Voice) -> str:
    """A number in the units of the target, where they have a name."""
    return joined(say.number(value), say.text(study.target_unit))


def _profit(option: Option, study: Study, say: Voice) -> str | None:
    if study.present != "profit" or not option.profit:
        return None
    spend, returned, net = (
        say.amount(round(value * say.scale(), places(value * say.scale(), 3)))
        for value in (option.profit.spend, option.profit.returned, option.profit.gain.number)
    )
    return say(
        "It spends {spend} and brings back {returned}: a net gain over doing nothing of {gain}.",
        spend=spend,
        returned=returned,
        gain=say.at_scale(net),
    )
