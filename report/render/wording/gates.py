"""The gates in a manager's words.

A gate is a condition that the config sets on the results, under a key such as `verdict` or `metrics.auc.min`. The
documents call it a "condition".
"""

from collections.abc import Sequence
from typing import Any

from report.language import N_, Translator, capitalise, decimal_places
from report.render.wording.findings import finding_title
from report.render.wording.metrics import METRICS, metric_name
from report.render.wording.verdict import ACTION_NAMES, outcome_name
from report.results import GateResult

# What a gate can test, apart from a metric.
_QUANTITY_NAMES = {
    "advice": N_("the advice"),
    "verdict": N_("the verdict"),
    "incumbent": N_("the verdict on the option in use"),
    "model": N_("the chosen model"),
    "policy": N_("the decision rule"),
    "saving": N_("the saving"),
    "saving_per_row": N_("the saving per {unit}"),
    "cost_ratio": N_("the ratio of the model’s cost to that of the option in use"),
    "findings": N_("the checks on the evaluation"),
    "unchanged": N_("changes since the last report"),
}
# The sentences for a number that is out of bounds, by the last word of the gate's key.
_BOUND_FAILURES = {
    "min": N_("{figure} is {found}, but must be at least {required}."),
    "max": N_("{figure} is {found}, but must be at most {required}."),
    "max_drop": N_("{figure} fell by {found} since the last report, but may fall by at most {required}."),
    "max_rise": N_("{figure} rose by {found} since the last report, but may rise by at most {required}."),
}
# These apply where the last build failed its gates, so that the change was measured from an earlier one.
_BOUND_FAILURES_SINCE_PASSING = {
    "max_drop": N_("{figure} fell by {found} since the conditions were last met, but may fall by at most {required}."),
    "max_rise": N_("{figure} rose by {found} since the conditions were last met, but may rise by at most {required}."),
}
# Significant digits, also by judgement: few are easier to read, but a near miss must not look like a match.
_MIN_DIGITS = 3
_MAX_DIGITS = 11
_DIGITS_IF_EQUAL = 6


def gate_outcome_sentences(gates: Sequence[GateResult], say: Translator) -> list[str]:
    """Return the sentences that say whether the conditions are met, and whether any had nothing to compare with."""
    sentences = describe_gate_failures(gates, say)
    if gates and not sentences:
        sentences.append(say("Every condition set for this report is met."))
    return sentences + describe_uncompared_gates(gates, say)


def describe_uncompared_gates(gates: Sequence[GateResult], say: Translator) -> list[str]:
    """Return a sentence if a condition on a change had no earlier report to compare with."""
    if not any(gate.compared_nothing for gate in gates):
        return []
    return [say("Some conditions compare with an earlier report. There is no suitable one, so they were not checked.")]


def describe_gate_failures(gates: Sequence[GateResult], say: Translator) -> list[str]:
    """Return a sentence that says how many gates have failed, and then one on why each has."""
    reasons = [_describe_failure(gate, say) for gate in gates if not gate.passed]
    if not reasons:
        return []
    opening = say.plural(
        "A condition set for this report is not met.", "{n} conditions set for this report are not met.", len(reasons)
    )
    return [opening, *map(capitalise, reasons)]


def _describe_failure(gate: GateResult, say: Translator) -> str:
    if gate.key == "challenger.cost_ratio.max" and (sentence := _describe_costlier_model(gate, say)):
        return sentence
    return say(
        _failure_message(gate),
        figure=describe_gate_quantity(gate, say),
        found=format_gate_value(gate.found, gate, say),
        required=format_gate_value(gate.required, gate, say),
    )


def _describe_costlier_model(gate: GateResult, say: Translator) -> str | None:
    """Return how much costlier than allowed the model is, or None where the gate does not come down to that."""
    if gate.interval or not isinstance(gate.found, float) or not isinstance(gate.required, float) or gate.required < 1:
        return None
    excess = gate.found - 1
    allowed_excess = round(gate.required - 1, _MAX_DIGITS)
    digits = _digits_to_distinguish(excess, allowed_excess)
    return say(
        "The model is {found} costlier than the option in use, and the limit is {required}.",
        found=say.share(excess, max(decimal_places(100 * excess, digits), 0)),
        required=say.share(allowed_excess),
    )


def _failure_message(gate: GateResult) -> str:
    """Return the untranslated message that suits a failed gate."""
    rule = gate.key.rpartition(".")[2]
    if gate.found is None:
        return N_("{figure} could not be measured.")
    if rule in _BOUND_FAILURES and isinstance(gate.found, str):
        return N_("{figure} does not count, since the advice is {found}.")
    if rule in _BOUND_FAILURES_SINCE_PASSING and (gate.builds_back or 1) > 1:
        return _BOUND_FAILURES_SINCE_PASSING[rule]
    if rule in _BOUND_FAILURES:
        return _BOUND_FAILURES[rule]
    if rule in ("verdict", "advice"):
        return N_("{figure} is {found}, but must be {required}.")
    if rule == "unchanged":
        return N_("This has changed: {found}.")
    return N_("These checks found a problem: {found}.")


def _quantity_key(gate: GateResult) -> str:
    """Return the word of a gate's key that names what it tests: `auc` in `incumbent.metrics.auc.min`."""
    words = gate.key.removeprefix("incumbent.").split(".")
    return words[1] if words[0] in ("metrics", "latest_period", "challenger") else words[0]


def describe_gate_quantity(gate: GateResult, say: Translator) -> str:
    """Return a phrase for what a gate tests, such as "the saving in the latest period"."""
    key = _quantity_key(gate)
    phrase = say(_QUANTITY_NAMES[key]) if key in _QUANTITY_NAMES else say.quote(metric_name(key, say))
    if "latest_period." in gate.key:
        phrase = say("{figure} in the latest period", figure=phrase)
    elif key == "cost":
        phrase = say("{figure} on the test rows", figure=phrase)
    if gate.key.startswith("incumbent."):
        phrase = say("{figure} (of the option in use)", figure=phrase)
    if not gate.interval:
        return phrase
    if gate.key.endswith(".min"):
        return say("the low end of the likely range of {figure}", figure=phrase)
    return say("the high end of the likely range of {figure}", figure=phrase)


def format_gate_value(value: Any, gate: GateResult, say: Translator) -> str:
    """Return `gate.found` or `gate.required` as text. Either is a number, a code, a list of codes or None."""
    if isinstance(value, list):
        return ", ".join(format_gate_value(code, gate, say) for code in value) or say("none")
    if value is None:
        return say("no value")
    if _quantity_key(gate) == "verdict":
        return say.quote(outcome_name(value, say, incumbent=gate.key.startswith("incumbent")))
    if isinstance(value, str):
        return _format_code(value, say)
    return _format_number(value, gate, say)


def _format_code(code: str, say: Translator) -> str:
    """Return the name of an action, of something that has changed, or of a check."""
    if code in ACTION_NAMES:
        return say.quote(say(ACTION_NAMES[code]))
    if code in _QUANTITY_NAMES:
        return say(_QUANTITY_NAMES[code])
    return say.quote(finding_title(code, say))


def _format_number(value: float, gate: GateResult, say: Translator) -> str:
    """Return one of a gate's two numbers, with enough digits to tell it from the other."""
    other_value = gate.found if value is gate.required else gate.required
    digits = _digits_to_distinguish(value, other_value) if isinstance(other_value, float) else _MIN_DIGITS
    key = _quantity_key(gate)
    is_money = key not in METRICS or METRICS[key].style in ("cost", "price")
    is_own_metric = say.study is not None and key in say.study.own_metrics
    if is_money and not is_own_metric and say.has_prices and digits == _MIN_DIGITS:
        return say.money(value)
    if key in METRICS and METRICS[key].style == "share" and not is_own_metric:
        return say.share(value, max(digits - 2, 1))
    return say.exact(float(f"{value:.{digits}g}"))


def _digits_to_distinguish(first: float, second: float) -> int:
    """Return the fewest significant digits at which two numbers are printed differently."""
    for digits in range(_MIN_DIGITS, _MAX_DIGITS + 1):
        if f"{first:.{digits}g}" != f"{second:.{digits}g}":
            return digits
    return _DIGITS_IF_EQUAL
