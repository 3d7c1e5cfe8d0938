"""A weak spot in words: which rows it holds, and what it costs."""

from report.language import N_, Translator
from report.results import Study
from report.results.weak_spots import Comparison, Operator, WeakSpot

_COMPARISON_MESSAGES: dict[Operator, str] = {
    "==": N_("{column} is {value}"),
    ">": N_("{column} is over {value}"),
    ">=": N_("{column} is at least {value}"),
    "<=": N_("{column} is at most {value}"),
    "missing": N_("{column} is empty"),
}


def describe_condition(spot: WeakSpot, say: Translator) -> str:
    """Return a clause that can follow "where", such as: “device” is “android” and “amount” is over 300."""
    return say.join_list(_describe_comparison(comparison, say) for comparison in spot.comparisons)


def _describe_comparison(comparison: Comparison, say: Translator) -> str:
    value = comparison.value
    text = say.exact(value) if isinstance(value, float) else say.quote(value or "")
    return say(_COMPARISON_MESSAGES[comparison.operator], column=say.quote(comparison.column), value=text)


def describe_weak_spot(spot: WeakSpot, study: Study, say: Translator) -> str:
    """Return the sentences that say where a model fails and what that costs. `study` may be on either scale."""
    names = {"model": say.quoted_label(spot.model), "baseline": say.quoted_label(spot.baseline)}
    place = say(
        "{model} does worse than {baseline} where {condition}, which is {share} of the {units}.",
        condition=describe_condition(spot, say),
        share=say.share(spot.share),
        **names,
    )
    extra_cost_per_case = spot.extra_cost_per_row * spot.share
    loss_per_case = study.options[spot.model].cost_per_row
    if study.assumptions.loss and loss_per_case:
        share = say.share(extra_cost_per_case / loss_per_case)
        return f"{place} " + say("That accounts for about {share} of its error score.", share=share)
    n_cases = study.headline_rows if say.is_scaled else study.rows.n_test_cases
    return f"{place} " + say(
        "That costs about {amount}.", amount=say.total(extra_cost_per_case * n_cases, significant=2)
    )
