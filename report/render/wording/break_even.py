"""Sentences on how far an assumed cost or rate may be wrong before the advice changes.

The break-even values of an assumption are the two ends of the range in which the subject still beats every baseline.
"""

import numpy as np

from report.language import N_, Translator, decimal_places
from report.render.wording.assumptions import cost_name
from report.render.wording.verdict import advises_subject
from report.results import ASSUMED_RATE_KEYS, BreakEven, Price, Study, price_key_in_config

# A judgement: further assumptions would lengthen the text, and are less likely to matter.
_MAX_CONDITIONS = 3
# Each is a clause that completes "The advice holds as long as".
_CLAUSES = {
    "false_positive": N_("a false alarm costs {bounds} (we assumed {value})"),
    "false_negative": N_("each missed {positive} costs {bounds} (we assumed {value})"),
    "true_positive": N_("each {positive} that is caught costs {bounds} (we assumed {value})"),
    "action": N_("it costs {bounds} to {verb} one {unit} (we assumed {value})"),
    "harm_ratio": N_("one missed {positive} is as bad as {bounds} false alarms (we assumed {value})"),
    "review": N_("a review costs {bounds} (we assumed {value})"),
    "over": N_("predicting one unit too much costs {bounds} (we assumed {value})"),
    "under": N_("predicting one unit too little costs {bounds} (we assumed {value})"),
    "success_rate": N_("acting prevents the loss {bounds} of the time (we assumed {value})"),
    "review_accuracy": N_("a review is right {bounds} of the time (we assumed {value})"),
}
_GAIN_CLAUSES = {
    "true_positive": N_("each {positive} that is caught earns {bounds} (we assumed {value})"),
}


def assumed_value(key: str, study: Study) -> float:
    """Return the value of a rate, or the average of a cost, by its config key. A gain is a negative cost."""
    return _assumption_as_price(key, study).average


def stated_break_even(key: str, study: Study) -> BreakEven:
    """Return an assumption's break-even values on the scale of `assumed_value`.

    The results give those of a varying cost as its mean over all test rows, and not over the rows that can incur it.
    """
    price = _assumption_as_price(key, study)
    break_even = study.break_even[key]
    if price.mean_in_class is None:
        return break_even
    factor = price.mean_in_class / price.mean
    return BreakEven(low=break_even.low and break_even.low * factor, high=break_even.high and break_even.high * factor)


def _assumption_as_price(key: str, study: Study) -> Price:
    assumptions = study.assumptions
    if key in (*ASSUMED_RATE_KEYS, "harm_ratio"):
        return Price(mean=getattr(assumptions, key))
    return next(
        price for price_key, price in assumptions.prices.items() if price_key_in_config(price_key, study.classes) == key
    )


def break_even_conditions(study: Study, say: Translator) -> list[str]:
    """Return one sentence with all the `break_even_clauses`, or no sentence if there are none."""
    clauses = break_even_clauses(study, say)
    return [say("The advice holds as long as {clause}.", clause="; ".join(clauses))] if clauses else []


def break_even_clauses(study: Study, say: Translator) -> list[str]:
    """Return a clause such as "a review costs less than €12" for the assumptions with the least room for error.

    The room is the factor between the assumed value and the nearer of its break-even values.
    """
    if not advises_subject(study) or not (say.has_prices or study.assumptions.harm_ratio):
        return []
    error_factors = {}
    for key in study.break_even:
        break_even = stated_break_even(key, study)
        assumed = abs(assumed_value(key, study))
        bounds = [abs(bound) for bound in (break_even.low, break_even.high) if bound]
        if assumed and bounds:
            error_factors[key] = min(max(bound / assumed, assumed / bound) for bound in bounds)
    tightest_first = sorted(error_factors, key=lambda key: error_factors[key])
    keys = tightest_first[:_MAX_CONDITIONS]
    # By default acting is taken to work every time, which is too bold an assumption to leave unsaid.
    if "success_rate" in tightest_first[_MAX_CONDITIONS:]:
        keys.append("success_rate")
    return [_describe_condition(key, study, say) for key in keys]


def _describe_condition(key: str, study: Study, say: Translator) -> str:
    """Return the range in which one assumption must lie, followed by the value that was assumed."""
    assumed = assumed_value(key, study)
    assumed_text = say.share(assumed) if key in ASSUMED_RATE_KEYS else say.cost(abs(assumed))
    costs = study.assumptions.costs
    if key in costs and costs[key].expression:
        assumed_text = say("{amount} on average", amount=assumed_text)
    true_label, predicted_label = _classes_of_cell(key, study)
    return say(
        _clause_message(key, study, is_cost=assumed > 0),
        bounds=_describe_bounds(key, study, say),
        value=assumed_text,
        target=say.quote(study.target),
        name=say.quote(cost_name(key, say)),
        true=say.quote(true_label),
        predicted=say.quote(predicted_label),
    )


def _classes_of_cell(key: str, study: Study) -> tuple[str, str]:
    """Return the true and the predicted class of a key such as `matrix.low.high`. They are empty for any other key."""
    cells = {f"matrix.{true}.{predicted}": (true, predicted) for true in study.classes for predicted in study.classes}
    return cells.get(key, ("", ""))


def _clause_message(key: str, study: Study, *, is_cost: bool) -> str:
    """Return the untranslated clause for one assumption, which is a cost or else a gain."""
    if key == "outcome" and study.classes:
        if is_cost:
            return N_("each {positive} costs {bounds} (we assumed {value})")
        return N_("each {positive} earns {bounds} (we assumed {value})")
    if key == "outcome":
        if is_cost:
            return N_("each unit of {target} costs {bounds} (we assumed {value})")
        return N_("each unit of {target} earns {bounds} (we assumed {value})")
    if is_cost and len(set(_classes_of_cell(key, study))) == 2:
        return N_("mistaking {true} for {predicted} costs {bounds} (we assumed {value})")
    if is_cost:
        return _CLAUSES.get(key, N_("{name} costs {bounds} (we assumed {value})"))
    return _GAIN_CLAUSES.get(key, N_("{name} earns {bounds} (we assumed {value})"))


def _describe_bounds(key: str, study: Study, say: Translator) -> str:
    """Return an assumption's break-even values as "between … and …", "more than …" or "less than …"."""
    assumed = assumed_value(key, study)
    break_even = stated_break_even(key, study)
    # A bound of 0 is not worth stating, so 0 stands for a missing bound too.
    if assumed > 0:
        low = break_even.low or 0
        high = break_even.high or 0
    else:
        # A gain is stated as a positive amount, which swaps the bounds.
        low = -(break_even.high or 0)
        high = -(break_even.low or 0)

    format_value = say.share if key in ASSUMED_RATE_KEYS else say.cost
    low_text = format_value(_round_bound(low, assumed, np.ceil))
    high_text = format_value(_round_bound(high, assumed, np.floor))
    if low and high:
        return say("between {low} and {high}", low=low_text, high=high_text)
    if low:
        return say("more than {low}", low=low_text)
    return say("less than {high}", high=high_text)


def _round_bound(bound: float, assumed: float, round_inwards: np.ufunc) -> float:
    """Round a break-even value towards the assumed value, so that the stated range lies inside the true one.

    It keeps two significant digits, or more where rounding could move it over half-way to the assumed value.
    """
    half_gap = abs(abs(assumed) - bound) / 2
    decimals = max(decimal_places(bound, 2), decimal_places(half_gap, 1))
    factor = 10.0**decimals
    # The inner rounding removes floating-point noise, which would move a round number by a whole step.
    return float(round_inwards(round(bound * factor, 6)) / factor)
