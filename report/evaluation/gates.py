"""Gates, which are the conditions that a config sets on a study's results, such as a minimum AUC.

Some gates are on a change, such as `max_drop`. They compare with the *reference*: the last build that passed its gates.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from report.config.gates import Bounds, FindingGates, Gates, OptionGates
from report.evaluation.cost_ratio import challenger_cost_ratio
from report.results import Estimate, GateResult, Metrics, Study, VerdictOutcome
from report.results.scale import gated_saving, in_headline_unit, net_saving_for_headline

_GateValue = float | str | list[str]
_UNDEFINED = Estimate(value=None)
# A saving that a build did not claim. No later saving can have fallen from it.
_UNCLAIMED = Estimate(value=None, reason="finding_failed")


@dataclass(frozen=True)
class _Condition:
    """The result of checking one gate."""

    key: str
    """The gate's dotted key in the config, such as `metrics.auc.min`."""
    required: _GateValue
    observed: _GateValue | None
    passed: bool


@dataclass(frozen=True)
class GateInputs:
    """All that the gates can check about one option in one build."""

    outcome: VerdictOutcome | None
    """The outcome of its verdict."""
    estimates: dict[str, Estimate]
    """Its savings and metrics, by the dotted key of their gates, such as `metrics.auc`."""
    finding_codes: list[str]
    """The findings that warned or failed."""


def read_gate_inputs(study: Study, *, incumbent: bool) -> GateInputs:
    """Return what the gates can check about the incumbent or, if `incumbent` is false, about the judged model."""
    verdict = study.incumbent if incumbent else study.verdict
    estimates = {}
    if verdict and verdict.model:
        estimates = _estimates_by_gate_key("metrics", study.options[verdict.model].test, study.rows.n_test_cases)
        period = study.latest_period
        if period:
            period_metrics = (period.models | period.baselines).get(verdict.model, {})
            estimates |= _estimates_by_gate_key("latest_period", period_metrics, period.rows)

    saving = _incumbent_saving(study) if incumbent else gated_saving(study)
    estimates |= {"saving": saving, "saving_per_row": saving.times(1 / study.headline_rows)}
    outcome = verdict.effective_outcome if verdict else None
    finding_codes = study.incumbent_findings if incumbent else study.raised_codes
    return GateInputs(outcome, estimates, finding_codes)


def _incumbent_saving(study: Study) -> Estimate:
    """Return the incumbent's saving on the scale of the headline, unless a failed finding puts it in doubt."""
    verdict = study.incumbent
    if verdict is None or verdict.because == "finding_failed":
        return _UNCLAIMED
    return in_headline_unit(net_saving_for_headline(verdict, study), verdict.against, study)


def _estimates_by_gate_key(prefix: str, metrics: Metrics, n_rows: float) -> dict[str, Estimate]:
    """Return the metrics as estimates under `<prefix>.<metric>`, with the cost and the saving per row added."""
    estimates = {key: value if isinstance(value, Estimate) else Estimate(value=value) for key, value in metrics.items()}
    for key in ("cost", "saving"):
        if key in estimates and n_rows:
            estimates[f"{key}_per_row"] = estimates[key].times(1 / n_rows)
    return {f"{prefix}.{key}": estimate for key, estimate in estimates.items()}


def builds_since_last_pass(earlier: Sequence[Study]) -> int | None:
    """Return how many builds back the study last passed its gates, or None if it never has.

    A build that failed must not become the reference, or running the job again would pass.
    """
    for builds_back, study in enumerate(reversed(earlier), start=1):
        if "gate" not in study.advice.attention:
            return builds_back
    return None


@dataclass(frozen=True)
class GateRules:
    """How the gates read a study. A build of an older format is verified under the rules of its time."""

    read_inputs: Callable[..., GateInputs] = read_gate_inputs
    """The function that returns what the gates can check about one option."""
    find_reference: Callable[[Sequence[Study]], int | None] = builds_since_last_pass
    """The function that returns how many builds back the reference is."""
    needs_reference_value: bool = False
    """A gate on a change fails where the reference lacks its value."""


def check_gates(
    name: str, gates: Gates, study: Study, earlier: Sequence[Study] = (), rules: GateRules | None = None
) -> list[GateResult]:
    """Return the result of each gate on the study `name`. `earlier` has its results in earlier builds, oldest first.

    A value that is undefined fails its gate. A gate on a change passes where there is nothing to compare with.
    """
    rules = rules or GateRules()
    builds_back = rules.find_reference(earlier)
    reference = earlier[-builds_back] if builds_back else None

    conditions = []
    if gates.advice:
        conditions.append(_check_membership("advice", gates.advice, study.advice.action))
    conditions += _check_model(gates, study, reference, rules)
    conditions += _check_incumbent(gates.incumbent or OptionGates(), study, reference, rules)
    if gates.challenger:
        conditions += _check_cost_ratio(gates.challenger.cost_ratio, study, reference, gates.advice or ())
    if gates.unchanged:
        conditions.append(_check_unchanged(gates.unchanged, study, reference))

    results = []
    for condition in conditions:
        used_reference = condition.key.endswith(GateResult.CHANGE_KEY_SUFFIXES) and condition.observed is not None
        results.append(
            GateResult(
                study=name,
                key=condition.key,
                required=condition.required,
                found=condition.observed,
                passed=condition.passed,
                interval=_applies_to_interval(gates, condition.key),
                builds_back=builds_back if used_reference else None,
            )
        )
    return results


def _check_model(gates: Gates, study: Study, reference: Study | None, rules: GateRules) -> Iterator[_Condition]:
    """Check the gates on the judged model. Those on `saving` read the headline, which is not always a model's."""
    action = study.advice.action
    current = rules.read_inputs(study, incumbent=False)
    previous = None
    if reference:
        previous = rules.read_inputs(reference, incumbent=False)
        if (reference.advice.action == "use_baseline") != (action == "use_baseline"):
            # One headline is a baseline's saving and the other is not, so they cannot be compared.
            unclaimed = {"saving": _UNCLAIMED, "saving_per_row": _UNCLAIMED}
            previous = replace(previous, estimates=previous.estimates | unclaimed)

    for condition in _check_option(gates, current, previous, rules):
        if condition.key.startswith("saving") and action in ("mend", "use_baseline"):
            yield _without_model_saving(condition, action, allowed_actions=gates.advice or ())
        else:
            yield condition


def _without_model_saving(condition: _Condition, action: str, allowed_actions: Sequence[str]) -> _Condition:
    """Return the result of a gate on the saving, where the advice is `mend` or `use_baseline`.

    The gate fails unless the config allows that advice. An allowed `mend` has no saving to check, so it passes.
    """
    if action not in allowed_actions:
        return replace(condition, observed=action, passed=False)
    if action == "mend":
        return replace(condition, passed=True)
    return condition


def _check_incumbent(
    gates: OptionGates, study: Study, reference: Study | None, rules: GateRules
) -> Iterator[_Condition]:
    current = rules.read_inputs(study, incumbent=True)
    previous = rules.read_inputs(reference, incumbent=True) if reference else None
    for condition in _check_option(gates, current, previous, rules):
        yield replace(condition, key=f"incumbent.{condition.key}")


def _check_cost_ratio(
    bounds: Bounds, study: Study, reference: Study | None, allowed_actions: Sequence[str]
) -> Iterator[_Condition]:
    """Check the gate on the model's cost over the incumbent's. Under `mend` it fails as a gate on the saving does."""
    key = "challenger.cost_ratio"
    ratio = challenger_cost_ratio(study)
    previous = None
    if reference and reference.advice.action != "mend":
        previous = challenger_cost_ratio(reference)
    if previous and previous.value is None:
        previous = None

    for condition in (*_check_range(key, bounds, ratio), *_check_change(key, bounds, ratio, previous)):
        if study.advice.action == "mend":
            yield _without_model_saving(condition, "mend", allowed_actions)
        else:
            yield condition


def _check_option(
    gates: OptionGates, current: GateInputs, previous: GateInputs | None, rules: GateRules
) -> Iterator[_Condition]:
    """Check the gates on one option's verdict, savings, metrics and findings. `previous` is from the reference."""
    if gates.verdict:
        yield _check_membership("verdict", gates.verdict, current.outcome)

    bounds_by_key = {"saving": gates.saving, "saving_per_row": gates.saving_per_row}
    bounds_by_key |= {f"metrics.{metric}": bounds for metric, bounds in gates.metrics.items()}
    bounds_by_key |= {f"latest_period.{metric}": bounds for metric, bounds in gates.latest_period.items()}
    for key, bounds in bounds_by_key.items():
        if bounds is None:
            continue
        estimate = current.estimates.get(key, _UNDEFINED)
        yield from _check_range(key, bounds, estimate)
        yield from _check_change(key, bounds, estimate, _reference_estimate(key, previous, rules))

    yield from _check_findings(gates.findings, current, previous)


def _reference_estimate(key: str, previous: GateInputs | None, rules: GateRules) -> Estimate | None:
    """Return the estimate that a gate on a change compares with, or None if there is nothing to compare with."""
    if previous is None:
        return None
    estimate = previous.estimates.get(key, _UNDEFINED)
    if estimate.value is None and not rules.needs_reference_value:
        return None
    return estimate


def _check_membership(key: str, allowed: Sequence[str], observed: str | None) -> _Condition:
    required = list(allowed) if len(allowed) > 1 else allowed[0]
    return _Condition(key, required, observed, passed=observed in allowed)


def _check_range(key: str, bounds: Bounds, estimate: Estimate) -> Iterator[_Condition]:
    """Check `min` and `max`, against the estimate's value or the ends of its interval."""
    low = estimate.low if bounds.interval else estimate.value
    high = estimate.high if bounds.interval else estimate.value
    if bounds.min is not None:
        yield _Condition(f"{key}.min", bounds.min, low, passed=low is not None and low >= bounds.min)
    if bounds.max is not None:
        yield _Condition(f"{key}.max", bounds.max, high, passed=high is not None and high <= bounds.max)


def _check_change(key: str, bounds: Bounds, estimate: Estimate, previous: Estimate | None) -> Iterator[_Condition]:
    """Check `max_drop` and `max_rise`, against the change from the `previous` estimate."""
    for bound_name, max_change, sign in (("max_drop", bounds.max_drop, -1), ("max_rise", bounds.max_rise, 1)):
        if max_change is None:
            continue
        gate_key = f"{key}.{bound_name}"
        if estimate.value is None:
            yield _Condition(gate_key, max_change, None, passed=False)
        elif previous is None or previous.value is None:
            yield _Condition(gate_key, max_change, None, passed=previous in (None, _UNCLAIMED))
        else:
            # Without rounding, a fall from 0.80 to 0.78 would be more than 0.02. Adding 0.0 turns −0.0 into 0.0.
            change = float(f"{sign * (estimate.value - previous.value):.12g}") + 0.0
            yield _Condition(gate_key, max_change, change, passed=change <= max_change)


def _check_findings(gates: FindingGates, current: GateInputs, previous: GateInputs | None) -> Iterator[_Condition]:
    if gates.forbid:
        yield _check_forbidden("findings.forbid", gates.forbid, current.finding_codes)
    if gates.forbid_new:
        if previous is None:
            yield _Condition("findings.forbid_new", list(gates.forbid_new), None, passed=True)
        else:
            new_codes = [code for code in current.finding_codes if code not in previous.finding_codes]
            yield _check_forbidden("findings.forbid_new", gates.forbid_new, new_codes)


def _check_forbidden(key: str, forbidden: Sequence[str], codes: list[str]) -> _Condition:
    offending = [code for code in codes if code in forbidden or "any" in forbidden]
    return _Condition(key, list(forbidden), offending, passed=not offending)


def _check_unchanged(watched: Sequence[str], study: Study, reference: Study | None) -> _Condition:
    """Check that the `watched` aspects of the study, such as its advice, are as they were in the reference."""
    changed = None
    if reference:
        changed = [aspect for aspect in study.changes_since(reference) if aspect in watched]
    return _Condition("unchanged", list(watched), changed, passed=not changed)


def _applies_to_interval(gates: Gates, key: str) -> bool:
    """Return whether the gate with this dotted key is a `min` or `max` that binds a whole interval."""
    *parent_keys, last_key = key.split(".")
    node: Any = gates
    for parent_key in parent_keys:
        node = node[parent_key] if isinstance(node, dict) else getattr(node, parent_key)
    return isinstance(node, Bounds) and node.interval and last_key in ("min", "max")


def gate_log_lines(gates: Sequence[GateResult]) -> Iterator[str]:
    """Yield a line for each gate that failed or compared nothing. If there are gates and none failed, say so too."""
    for gate in gates:
        if gate.compared_nothing:
            yield f"Gate {gate.key} in {gate.study} compared nothing: no earlier build can serve as its reference."
        elif not gate.passed:
            yield f"Gate failed in {gate.study}: {gate.key} = {_format_value(gate.required)}, {_describe_found(gate)}."
    if gates and all(gate.passed for gate in gates):
        yield "Every gate passed."


def _describe_found(gate: GateResult) -> str:
    is_advice_in_place_of_number = isinstance(gate.found, str) and not isinstance(gate.required, str | list)
    if is_advice_in_place_of_number:
        return f'but no model is credited with a saving while the advice is "{gate.found}"'
    return f"found {_format_value(gate.found)}"


def _format_value(value: _GateValue | None) -> str:
    if value is None:
        return "no value, since the figure or its interval is undefined"
    if isinstance(value, list):
        return ", ".join(value)
    if isinstance(value, str):
        return value
    return f"{value:.6g}"
