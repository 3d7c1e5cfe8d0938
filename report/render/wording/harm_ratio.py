"""Sentences on the harm ratio, by which a study with two classes and no costs weighs a miss against a false alarm."""

from report.language import Translator, join_sentences
from report.results import Assumptions


def describe_harm_ratio(assumptions: Assumptions, say: Translator) -> str:
    """Return the harm ratio. If it was assumed, also return on what grounds, and how to state another."""
    ratio = assumptions.harm_ratio
    assert ratio is not None
    weighing = say.plural(
        "One missed {positive} counts as much as {ratio} false alarm.",
        "One missed {positive} counts as much as {ratio} false alarms.",
        1 if ratio == 1 else 2,  # `plural` rounds its count, but 1.2 false alarms are plural.
        ratio=say.number(ratio),
    )
    if assumptions.harm_basis == "stated":
        return weighing
    if assumptions.harm_basis == "threshold":
        grounds = say(
            "No costs were given, so we assumed what the threshold of {threshold} implies.",
            threshold=say.number(1 / (1 + ratio)),
        )
    else:
        grounds = say(
            "No costs were given, so we assumed that missing all the {positives} is as bad as flagging all the others."
        )
    remedy = say("To state your own figure, have the analyst set harm_ratio, or give costs.")
    return join_sentences(grounds, weighing, remedy)


def explain_weighted_errors(assumptions: Assumptions, say: Translator) -> str | None:
    """Return what a weighted error is, if the study's amounts are counted in those."""
    if not assumptions.weighs_errors:
        return None
    return say("A false alarm counts as 1, and a miss as {ratio}.", ratio=say.number(assumptions.harm_ratio or 1))
