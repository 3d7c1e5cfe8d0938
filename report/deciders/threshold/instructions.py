"""A policy in words. Thresholds on the gain are money, and are never set as if they were scores."""

from report.render.parts import Value
from report.render.wording.assumptions import COST_NAMES, each_batch
from report.render.wording.reasons import takes_up
from report.results import ByGain, Cut, Example, Option, Policy, Study, Thresholds, Verdict, Zone, on_gain
from report.words import Voice, joined, later, places

_CONCLUSIONS = {
    "act": later("{row}: acting gains {gain}, so act."),
    "review": later("{row}: a review gains {gain}, so review."),
    "pass": later("{row}: the gain is {gain}, so let pass."),
}


def bar(gain: float, say: Voice) -> str:
    """What a gain must exceed, with the four digits that it is chosen to."""
    shown = round(gain, places(gain, 4))
    digits = len(f"{shown:.12f}".rstrip("0").partition(".")[2])
    return say.cost(shown, 2 if digits == 1 else digits)


def _on_the_gain(policy: ByGain, say: Voice) -> str:
    high = bar(policy.high, say)
    if not isinstance(policy.low, float):
        step = say("Act where it is above {high}.", high=high)
    elif policy.low == policy.high:
        step = say("Act or review, whichever gains more, where it is above {high}.", high=high)
    else:
        step = say(
            "Act where it is above {high}, or review where it is above {low}, whichever clears its bar by more.",
            high=high,
            low=bar(policy.low, say),
        )
    return joined(
        say(
            "Work out each {unit}’s expected gain: the loss avoided, times its risk, "
            "less the expected cost of the step."
        ),
        step,
        say("Of those exactly at the bar, take {share} at random.", share=say.share(policy.ties))
        if policy.ties
        else None,
    )


def _worked(example: Example, say: Voice) -> str:
    facts = [say("Risk {share}", share=say.share(example.probability))]
    facts += [f"{say(COST_NAMES[key]).lower()} {say.cost(cost)}" for key, cost in example.costs.items() if cost]
    gain = example.gain
    if example.review_gain is not None and example.decision != "act":
        gain = example.review_gain if example.decision == "review" else max(gain, example.review_gain)
    return say(_CONCLUSIONS[example.decision], row=", ".join(facts), gain=say.cost(gain))


def workload(model: str, verdict: Verdict, study: Study, say: Voice) -> str | None:
    """How many rows a policy passes, sends to review and acts on."""
    zones, volume, adopted = study.options[model].zones, study.assumptions.volume, takes_up(study)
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
    policy = option.policy
    if isinstance(policy, ByGain):
        first = _on_the_gain(policy, say)
    elif not isinstance(policy, Thresholds):
        return ""
    elif policy.on == "gain" and isinstance(policy.high, float):
        first = say("Act where the predicted gain is {amount} or more.", amount=bar(policy.high, say))
    else:
        first = _on_the_score(policy, option, say)
    return joined(first, _in_each_batch(policy, option, say))


def _in_each_batch(policy: Thresholds | ByGain, option: Option, say: Voice) -> str | None:
    batches = say.study and say.study.assumptions.batches
    if not batches or (policy.on == "score" and policy.low is None):
        return None
    if policy.on == "gain":
        order = later("Take the largest gains first, up to the limit {in_each_batch}.")
    elif option.output == "label":
        order = later("Pick among them at random, up to the limit {in_each_batch}.")
    elif option.reversed:
        order = later("Take the lowest scores first, up to the limit {in_each_batch}.")
    else:
        order = later("Take the highest scores first, up to the limit {in_each_batch}.")
    return say(order, in_each_batch=each_batch(batches, say))


def _on_the_score(policy: Thresholds, option: Option, say: Voice) -> str:
    low, high = policy.low, policy.high
    if low is None:
        return say("Let every {unit} pass.")
    if high == "always":
        return say("Act on every {unit}.")
    if option.output == "label" and low == high:
        return say("Act on the {units} that it flags.")

    def from_on(cut: float) -> str:
        return say(later("{score} or less") if policy.reversed else later("{score} or more"), score=say.exact(cut))

    if low == "always":
        if high is None:
            return say("Review every {unit}.")
        return say("Act at a score of {high}, and review the rest.", high=from_on(high))
    if high is None:
        return say("Review at a score of {low}.", low=from_on(low))
    if low == high:
        return say("Act at a score of {high}.", high=from_on(high))
    if policy.reversed:
        return say("Review at a score of {low}, and act at {high}.", low=from_on(low), high=from_on(high))
    return say("Review from a score of {low}, and act from {high}.", low=say.exact(low), high=say.exact(high))


def _cut(value: Cut, policy: Policy, say: Voice) -> Value:
    """One of a policy's thresholds, for a table."""
    if on_gain(policy) and isinstance(value, float):
        return say("gain above {amount}", amount=bar(value, say))
    if isinstance(policy, Thresholds) and policy.reversed and isinstance(value, float):
        return say("{score} or less", score=say.exact(value))
    return say("never") if value is None else say("always") if value == "always" else value


def examples(option: Option, say: Voice) -> str:
    return joined(*(_worked(row, say) for row in option.examples))


def by_stake(name: str, study: Study, say: Voice) -> str | None:
    policy = study.options[name].policy
    if not isinstance(policy, ByGain) or policy.constant is None:
        return None
    same = say(
        "{baseline} takes the risk to be {share} for all.", baseline=say.name(name), share=say.share(policy.constant)
    )
    return joined(same, rule(study.options[name], say))


def policy_cells(policy: Policy, study: Study, say: Voice) -> dict[str, Value]:
    low, high = (policy.low, policy.high) if isinstance(policy, Thresholds | ByGain) else (None, None)
    low = low if isinstance(policy, ByGain) or low != high else None
    review = {say("Review from"): _cut(low, policy, say)} if "review" in study.assumptions.costs else {}
    return review | {say("Act from"): _cut(high, policy, say)}
