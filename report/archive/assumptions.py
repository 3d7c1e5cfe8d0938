"""Verifying that a study assumed the costs, limits and options that the archived config states.

The config is read as plain data, key by key, since the current `Config` would add defaults that the build never had.

Costs are compared as *cost sheets*: flat dictionaries from the key of a cost, or of a rate such as `success_rate`, to
its value. A cell of a cost matrix has the key `"<true>,<predicted>"`, made of two class indices, or with two classes
the name of its outcome. The fee of an experiment's arm has the key `"action.<arm>"`.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, get_args

from report.archive import layout
from report.config.costs import NON_COST_KEYS
from report.config.secrets import MASK
from report.data.spelling import label_key
from report.dataset.classes import class_codes
from report.errors import InputError
from report.predictions import OptionSpec, StudySpec
from report.results import ASSUMED_RATE_KEYS, DAYS_PER_UNIT, Assumptions, LimitName, Results, Study, price_key_in_config

_RawConfig = Mapping[str, Any]
_CostSheet = Mapping[str, Any]

_BINARY_OUTCOMES = {"0,0": "true_negative", "0,1": "false_positive", "1,0": "false_negative", "1,1": "true_positive"}
# The keys under `costs` that are not amounts, each with the value that it has when left out.
_NON_AMOUNT_DEFAULTS = {key: Assumptions.model_fields[key].default for key in (*ASSUMED_RATE_KEYS, "formula")}


class _Comparison(NamedTuple):
    """Two values that must agree. None stands for a value that is not stated, or not used."""

    key: str
    """The config key, or a phrase for it, as the fault will name it."""
    stated: Any
    used: Any


def assumption_faults(config: _RawConfig, results: Results, name: str, spec: StudySpec | None) -> list[str]:
    """Return a fault for each value that the config states and the study `name` did not use, or the reverse.

    `spec` comes from the study's predictions file, and is None if that was pruned.
    """
    study = results.studies[name]
    try:
        study_config = _with_volume_in_cases(config["studies"][name], study.assumptions)
        currency = config.get("currency", Results.model_fields["currency"].default).upper()
        comparisons_by_file = {
            layout.RESULTS: [
                _Comparison("currency", currency, results.currency),
                *_compare_with_results(study_config, study),
            ]
        }
        if spec is not None:
            comparisons_by_file[layout.predictions_file(name)] = list(_compare_with_spec(study_config, spec))
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, InputError):
        return [
            f"study {name}: it is missing from the archived config, or its costs and assumptions cannot be read there."
        ]
    return [
        f"study {name}: {key} is {_format_value(stated)} in the archived config, and {_format_value(used)} in {file}."
        for file, comparisons in comparisons_by_file.items()
        for key, stated, used in comparisons
        if not _values_agree(stated, used)
    ]


def _with_volume_in_cases(study_config: _RawConfig, assumptions: Assumptions) -> _RawConfig:
    """Return the config with its volume counted as the study counts it: in cases that have a prediction, not rows."""
    volume = study_config.get("volume")
    if not volume:
        return study_config
    cases_per_row = assumptions.share_answered / assumptions.rows_per_case
    return {**study_config, "volume": {**volume, "count": volume["count"] * cases_per_row}}


# The config against results.json


def _compare_with_results(study_config: _RawConfig, study: Study) -> Iterator[_Comparison]:
    """Yield the comparisons with results.json. Recomputing the study shows that its predictions assume the same."""
    assumptions = study.assumptions
    yield from _compare_costs_with_results(study_config, study)
    yield from _compare_limits(study_config, assumptions)
    yield from _compare_section("limits.batch", _section(study_config, "limits").get("batch"), assumptions.batches)
    for key in ("prevalence", "acted", "probability", "exposure"):
        yield _Comparison(key, study_config.get(key), getattr(assumptions, key))

    loss = study_config.get("loss")
    yield _Comparison("loss", loss["tweedie"] if isinstance(loss, dict) else loss, assumptions.loss)
    yield _compare_control(study_config.get("control"), assumptions.arms)
    yield _Comparison("weight", study_config.get("weight"), study.method.weight)
    yield from _compare_section("target", _time_to_event_config(study_config), study.method.time_to_event)
    yield from _compare_share_answered(study)
    yield _Comparison("incumbent", study_config.get("incumbent"), study.incumbent_id)

    volume = assumptions.volume
    yield from _compare_section("volume", study_config.get("volume"), volume if volume and volume.stated else None)
    yield from _compare_options_with_results(study_config, study)


def _compare_costs_with_results(study_config: _RawConfig, study: Study) -> Iterator[_Comparison]:
    """Yield the comparisons of the study's costs, and of those of its scenarios."""
    assumptions = study.assumptions
    labels = assumptions.arms or study.classes
    costs_config = study_config.get("costs")
    study_sheet = _used_sheet(assumptions)
    yield _compare_presence("costs", is_stated=costs_config is not None, is_used=assumptions.priced)
    if costs_config is not None and assumptions.priced:
        yield from _compare_sheets("costs", _stated_sheet(costs_config, study_sheet, labels), study_sheet, inherited={})
    yield from _compare_harm_ratio(study_config.get("harm_ratio"), assumptions)

    scenario_configs = _section(study_config, "scenarios")
    yield _Comparison("scenarios", sorted(scenario_configs), sorted(study.scenarios))
    # The results name a scenario's cells by their labels, and a sheet by their class indices.
    sheet_keys = {price_key_in_config(key, study.classes): key for key in study_sheet}
    for name, scenario in study.scenarios.items():
        stated = _stated_sheet(scenario_configs.get(name, {}), study_sheet, labels, inherited_config=costs_config)
        # The results list what a scenario changes, but not a cost that it takes away.
        stated_changes = {key: value for key, value in stated.items() if value is not None}
        used_changes = {sheet_keys.get(key, key): price.amount for key, price in scenario.costs.items()}
        yield from _compare_sheets(f"scenarios.{name}", stated_changes, study_sheet | used_changes, study_sheet)


def _time_to_event_config(study_config: _RawConfig) -> Any:
    """Return the target's table if it is an event within some time. config.json has it under a key of its own."""
    target = study_config.get("target")
    if isinstance(target, dict) and "within" in target:
        return target
    return study_config.get("time_to_event")


def _compare_harm_ratio(stated_ratio: Any, assumptions: Assumptions) -> Iterator[_Comparison]:
    """Yield the comparisons of the harm ratio with the config's, and of the costs with those that the ratio gives."""
    ratio = assumptions.harm_ratio
    yield _Comparison("harm_ratio", stated_ratio, ratio if assumptions.harm_basis == "stated" else None)
    if ratio is not None:
        implied_sheet = {"false_positive": 1, "false_negative": ratio}
        yield from _compare_sheets("by harm_ratio, costs", implied_sheet, _used_sheet(assumptions), inherited={})


def _compare_control(stated_control: Any, arms: Sequence[str]) -> _Comparison:
    """Compare the config's control arm with the study's first arm, by their normalised labels."""
    stated_label = None if stated_control is None else label_key(str(stated_control))
    return _Comparison("control", stated_label, label_key(arms[0]) if arms else None)


def _compare_share_answered(study: Study) -> Iterator[_Comparison]:
    """Yield a comparison of the share of rows that have a prediction, where the row counts determine it."""
    counts = study.rows
    if study.assumptions.share_answered == 1 or counts.cases or counts.sampled or counts.combined or counts.counted:
        return
    n_labelled = counts.total + counts.dropped - counts.dropped_for.get("target", 0)
    share_from_counts = 1 - counts.dropped_for["prediction"] / n_labelled
    yield _Comparison("the share of rows with a prediction", share_from_counts, study.assumptions.share_answered)


def _compare_options_with_results(study_config: _RawConfig, study: Study) -> Iterator[_Comparison]:
    """Yield the comparisons of the list of models, and of each option's fallback and running cost."""
    yield _Comparison("models", sorted(study_config.get("models", {})), sorted(study.models))
    for key, name, option_config in _option_configs(study_config):
        option = study.options[name]
        fallback_name = option.fallback.baseline if option.fallback else None
        yield _Comparison(f"{key}.fallback", option_config.get("fallback"), fallback_name)
        running_cost = option.running
        if running_cost and running_cost.expression:  # The config has the expression under `amount`.
            running_cost = running_cost.replace(amount=running_cost.expression)
        yield from _compare_section(f"{key}.running_cost", option_config.get("running_cost"), running_cost)


# The config against the predictions file


def _compare_with_spec(study_config: _RawConfig, spec: StudySpec) -> Iterator[_Comparison]:
    """Yield the comparisons of the values that only the predictions file holds."""
    scenario_configs = _section(study_config, "scenarios")
    yield _Comparison("scenarios", sorted(scenario_configs), sorted(spec.scenarios))
    for name in spec.scenarios:
        yield from _compare_scenario_with_spec(name, scenario_configs.get(name, {}), study_config, spec)
    yield _Comparison("decide", study_config.get("decide") or spec.decide, spec.decide)
    for key, name, option_config in _option_configs(study_config):
        yield from _compare_option_with_spec(key, option_config, study_config, spec.options[name])


def _compare_scenario_with_spec(
    name: str, scenario_config: _RawConfig, study_config: _RawConfig, spec: StudySpec
) -> Iterator[_Comparison]:
    """Yield the comparisons of a scenario's costs, limits and extra cost."""
    scenario = spec.scenarios[name]
    prefix = f"scenarios.{name}"
    study_sheet = _used_sheet(spec)
    labels = spec.arms or spec.classes
    stated = _stated_sheet(scenario_config, study_sheet, labels, inherited_config=study_config.get("costs"))
    yield from _compare_sheets(prefix, stated, _used_sheet(scenario), inherited=study_sheet)

    limits_config = _section(study_config, "limits") | _section(scenario_config, "limits")
    for comparison in _compare_limits({**study_config, "limits": limits_config}, scenario):
        yield comparison._replace(key=f"{prefix}.{comparison.key}")

    extra_cost = _cost_per_row(scenario_config.get("extra_cost"), study_config)
    yield _Comparison(f"{prefix}.extra_cost, per row,", extra_cost, scenario.extra_cost)


def _compare_option_with_spec(
    key: str, option_config: _RawConfig, study_config: _RawConfig, option_spec: OptionSpec
) -> Iterator[_Comparison]:
    """Yield the comparisons of an option's direction, fixed thresholds and running cost."""
    stated_direction = option_config.get("reversed", "reversed" in option_spec.declared)
    yield _Comparison(f"{key}.reversed", stated_direction, option_spec.reversed)

    threshold = option_config.get("threshold")
    stated_band = option_config.get("band") if threshold is None else [threshold, threshold]
    used_band = sorted(option_spec.sign * end for end in option_spec.fixed) if option_spec.fixed else None
    if "fixed" in option_spec.declared:
        used_band = None  # The threshold is the model's own, so the config must state none.
    yield _Comparison(f"the fixed policy of {key}", stated_band, used_band)

    used_cost: float | str
    if isinstance(option_spec.per_row, str) and not option_spec.overhead:
        used_cost = option_spec.per_row  # It is an expression.
    else:
        used_cost = float(option_spec.per_row) + option_spec.overhead
    stated_cost = _cost_per_row(option_config.get("running_cost"), study_config)
    yield _Comparison(f"{key}.running_cost, per row,", stated_cost, used_cost)


def _cost_per_row(cost_config: _RawConfig | None, study_config: _RawConfig) -> Any:
    """Return a running cost for one row: a number or an expression. A cost per period is spread over the volume."""
    if not cost_config:
        return 0
    if cost_config["per"] == "row":
        return cost_config["amount"]
    return _per_day(cost_config, "amount") / _per_day(study_config["volume"], "count")


# Cost sheets


def _used_sheet(assumptions: Assumptions) -> dict[str, Any]:
    """Return the cost sheet that a study or a scenario used."""
    amounts = {key: price.amount for key, price in assumptions.prices.items()}
    return amounts | {key: getattr(assumptions, key) for key in _NON_AMOUNT_DEFAULTS}


def _stated_sheet(
    costs_config: _RawConfig, used_sheet: _CostSheet, labels: Sequence[str], inherited_config: _RawConfig | None = None
) -> dict[str, Any]:
    """Return the cost sheet that a config's `costs`, or one of its scenarios, states.

    Only the keys of `used_sheet` are read, to learn whether it has arms' fees, and whether it calls a cell "0,1" or
    "false_positive". `labels` are the study's classes or arms. For a scenario, `inherited_config` is the study's
    `costs`.
    """
    stated = {key: value for key, value in costs_config.items() if key not in ("matrix", "error", *NON_COST_KEYS)}
    if any(key.startswith("action.") for key in used_sheet):
        action_config = stated.pop("action", {})
        stated |= _arm_fees(action_config, labels)
    if costs_config.get("harm_ratio") is not None:  # A scenario's harm ratio is its cost of a miss.
        stated["false_negative"] = costs_config["harm_ratio"]
    stated |= _matrix_cells(costs_config.get("matrix") or {}, used_sheet, labels)

    # `error` is the cost of every misclassification that has no cost of its own, here or in the inherited costs.
    if costs_config.get("error") is not None:
        inherited = _stated_sheet({**(inherited_config or {}), "error": None}, used_sheet, labels)
        explicit = inherited | stated
        for key in _misclassification_keys(len(labels), used_sheet):
            if explicit.get(key) is None:
                stated[key] = costs_config["error"]
    return stated


def _arm_fees(action_config: Any, arms: Sequence[str]) -> dict[str, Any]:
    """Return the sheet's entries for `costs.action`, which is a fee by arm, or one fee for all but the control."""
    if isinstance(action_config, dict):
        fees = action_config
    else:
        fees = {arms[0]: None} | dict.fromkeys(arms[1:], action_config)
    return {f"action.{arms[index]}": fee for index, fee in zip(class_codes(fees, arms), fees.values(), strict=True)}


def _matrix_cells(matrix_config: _RawConfig, used_sheet: _CostSheet, classes: Sequence[str]) -> dict[str, Any]:
    """Return the sheet's entries for `costs.matrix`, which gives amounts by true and then by predicted label."""
    cells = {}
    for true, row in zip(class_codes(matrix_config, classes), matrix_config.values(), strict=True):
        for predicted, amount in zip(class_codes(row, classes), row.values(), strict=True):
            cells[_cell_key(true, predicted, used_sheet)] = amount
    return cells


def _misclassification_keys(n_classes: int, used_sheet: _CostSheet) -> list[str]:
    """Return the keys of the cost matrix's cells off the diagonal."""
    indices = range(n_classes)
    return [_cell_key(true, predicted, used_sheet) for true in indices for predicted in indices if true != predicted]


def _cell_key(true: int, predicted: int, used_sheet: _CostSheet) -> str:
    """Return the key under which `used_sheet` holds a cell of the cost matrix."""
    key = f"{true},{predicted}"
    return key if key in used_sheet else _BINARY_OUTCOMES[key]


def _compare_sheets(prefix: str, stated: _CostSheet, used: _CostSheet, inherited: _CostSheet) -> Iterator[_Comparison]:
    """Yield a comparison for every key of either sheet, since a cost can be removed from the config too.

    A key that `stated` lacks takes its value from `inherited`.
    """
    expected = {**inherited, **stated}
    for key in {**expected, **used}:
        config_key = f"matrix[{key}]" if "," in key else key
        yield _Comparison(f"{prefix}.{config_key}", _value_or_default(expected, key), _value_or_default(used, key))


def _value_or_default(sheet: _CostSheet, key: str) -> Any:
    """Return a sheet's value. An amount that nobody states is 0, and a rate has its default."""
    value = sheet.get(key)
    return _NON_AMOUNT_DEFAULTS.get(key, 0) if value is None else value


# Reading and comparing the other keys


def _section(config: _RawConfig, key: str) -> Any:
    """Return an optional table of the config, which is empty if it was left out."""
    return config.get(key) or {}


def _option_configs(study_config: _RawConfig) -> Iterator[tuple[str, str, _RawConfig]]:
    """Yield the dotted key, the name and the config of each model and baseline."""
    for group in ("models", "baselines"):
        for name, option_config in study_config.get(group, {}).items():
            yield f"{group}.{name}", name, option_config


def _per_day(rate_config: _RawConfig, key: str) -> float:
    """Return the daily value of a rate such as `{ count = 700, per = "week" }`, whose number is under `key`."""
    return float(rate_config[key] / DAYS_PER_UNIT[rate_config["per"]])


def _compare_limits(study_config: _RawConfig, used: Assumptions) -> Iterator[_Comparison]:
    """Yield the comparisons of the limits: as shares of the volume or, if the config gives that, as rows in a batch."""
    used_places = used.batches.places if used.batches else {}
    for key in get_args(LimitName):
        limit = _section(study_config, "limits").get(key)
        if isinstance(limit, dict) and "count" not in limit:  # config.json wraps the limit in a table.
            limit = limit.get("rate") or limit.get("in_batch") or limit.get("share")
        stated_places = limit["count"] if isinstance(limit, dict) and limit.get("per") == "batch" else None
        yield _Comparison(f"limits.{key}, in each batch,", stated_places, used_places.get(key))
        if stated_places:
            continue
        if isinstance(limit, dict):
            stated_share = min(_per_day(limit, "count") / _per_day(study_config["volume"], "count"), 1.0)
        else:
            stated_share = limit
        yield _Comparison(f"limits.{key}, as a share,", stated_share, used.limits.get(key))


def _compare_section(prefix: str, section_config: _RawConfig | None, used_record: object) -> Iterator[_Comparison]:
    """Yield a comparison of each key in a table of the config with the record's attribute of that name."""
    if section_config is None or used_record is None:
        yield _compare_presence(prefix, is_stated=section_config is not None, is_used=used_record is not None)
        return
    for key, value in section_config.items():
        yield _Comparison(f"{prefix}.{key}", value, getattr(used_record, key, None))


def _compare_presence(key: str, *, is_stated: bool, is_used: bool) -> _Comparison:
    return _Comparison(key, "given" if is_stated else None, "given" if is_used else None)


def _values_agree(stated: Any, used: Any) -> bool:
    """Return whether two values are equal, apart from rounding and from the masked middle of a text."""
    if isinstance(stated, int | float) and isinstance(used, int | float):
        fits_in_float = abs(stated) < 1e308  # A larger integer would make `isclose` overflow.
        return fits_in_float and math.isclose(stated, used, rel_tol=1e-12)
    if isinstance(stated, str) and isinstance(used, str) and MASK in stated:
        unmasked_pieces = stated.split(MASK)
        return used.startswith(unmasked_pieces[0]) and used.endswith(unmasked_pieces[-1])
    return bool(stated == used)


def _format_value(value: Any) -> str:
    """Return a value as text that is short enough for a message."""
    if value is None:
        return "absent"
    if isinstance(value, float):
        return f"{value:.12g}"
    return str(value)[:80]
