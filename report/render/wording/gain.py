"""A policy on the expected gain, in words. Its thresholds are money, and are never set as if they were scores."""

from report.render.formats import places
from report.render.parts import joined
from report.render.voice import Voice, later
from report.render.wording.assumptions import COST_NAMES
from report.results.option import Example, Policy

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


def instruction(policy: Policy, say: Voice) -> str:
    assert isinstance(policy.high, float)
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


def worked(example: Example, say: Voice) -> str:
    facts = [say("Risk {share}", share=say.share(example.probability))]
    facts += [f"{say(COST_NAMES[key]).lower()} {say.cost(cost)}" for key, cost in example.costs.items() if cost]
    gain = example.gain
    if example.review_gain is not None and example.decision != "act":
        gain = example.review_gain if example.decision == "review" else max(gain, example.review_gain)
    return say(_CONCLUSIONS[example.decision], row=", ".join(facts), gain=say.cost(gain))
