"""The options (models and baselines) of a study: the outputs that its table holds for them, and their specs.

This also reads `acted`, which records the decisions that were really taken. A function that takes `problems` notes its
faults there instead of raising them, so that the user hears of all of them at once.
"""

from collections.abc import Collection

import numpy as np

from report.config.model import ModelKeys
from report.config.study import StudyKeys
from report.data import Table, parse_expression
from report.data.expression import referenced_columns, with_computed_columns
from report.dataset.columns import column_roles, mentioned_columns, refuse_duration
from report.dataset.targets import Target
from report.errors import InputError, Problems, suggest_name
from report.predictions import OptionSpec, Output, StudySpec, quantile_key
from report.stats.arrays import Array, Floats


def note_unknown_columns(table: Table, study_config: StudyKeys, problems: Problems) -> None:
    """Note the predictions and features that the table lacks. This can be checked even if the target is unusable."""
    prefixes = {"prediction": "models: ", "feature": "features: "}
    for text, role in column_roles(study_config):
        if role in prefixes:
            with problems.collect(prefixes[role]):
                for name in referenced_columns(table, text):
                    table.resolve(name)


def read_option_outputs(
    table: Table, study_config: StudyKeys, target: Target, names: Collection[str], problems: Problems
) -> dict[str, tuple[Array, Output]]:
    """Return the output and its type for each of the named options that is a column or a rule.

    The scores of a `reversed` option are negated, so that a higher score always means a likelier positive.
    """
    outputs = {}
    for name in names:
        option = study_config.options[name]
        if option.column is None and option.rule is None:
            continue
        with problems.collect(f"{study_config.option_key(name)}: "):
            _refuse_target_as_prediction(table, option, study_config.target)
            for text in (option.rule, *option.columns):
                refuse_duration(table, study_config, [column for column, _ in mentioned_columns("", text)])
            values, output_type = target.read_option_output(with_computed_columns(table, option.columns), option)
            outputs[name] = (values, output_type)
            if option.reversed:
                if output_type not in ("probability", "score") or values.ndim > 1:
                    raise InputError("reversed only applies to a single column of scores. Remove it.")
                outputs[name] = (-values, "score")
    return outputs


def _refuse_target_as_prediction(table: Table, option: ModelKeys, target_name: str) -> None:
    headers = table.resolve_existing(name for text in option.columns for name in referenced_columns(table, text))
    if headers & table.resolve_existing([target_name]):
        raise InputError(f"column is the target {target_name!r} itself. Name the column of predictions.")


def read_quantile_columns(
    table: Table, study_config: StudyKeys, names: Collection[str], problems: Problems
) -> dict[str, Floats]:
    """Return the named options' columns of predicted quantiles, keyed by option and level."""
    columns = {}
    for name in names:
        for level, header in study_config.options[name].quantiles.items():
            with problems.collect(f"{study_config.option_key(name)}.quantiles: "):
                columns[quantile_key(name, float(level))] = table.numbers(header)
    return columns


def with_option_specs(spec: StudySpec, study_config: StudyKeys, output_types: dict[str, Output]) -> StudySpec:
    """Return the spec with an entry for each option in `output_types`, in the order of the config."""
    options = {
        name: _option_spec(study_config, name, output_types[name])
        for name in study_config.options
        if name in output_types
    }
    return spec.replace(options=options)


def _option_spec(study_config: StudyKeys, name: str, output_type: Output) -> OptionSpec:
    option = study_config.options[name]
    running_cost = option.running_cost
    cost_per_row: float | str = 0.0
    overhead = 0.0
    if running_cost and running_cost.per == "row":
        cost_per_row = running_cost.amount
    elif running_cost:
        overhead = study_config.amount_per_row(float(running_cost.amount), running_cost.per)
    option_spec = OptionSpec(
        role="model" if name in study_config.models else "baseline",
        output=output_type,
        fixed=option.fixed_thresholds,
        overhead=overhead,
        per_row=cost_per_row,
        fallback=option.fallback,
        levels=[float(level) for level in option.quantiles],
    )
    return option_spec.as_reversed() if option.reversed else option_spec


def note_unknown_fallbacks(study_config: StudyKeys, target: Target, spec: StudySpec, problems: Problems) -> None:
    """Note each `fallback` that is neither a baseline of the config nor one that is built in under every scenario."""
    built_in_names = target.built_in_baselines(spec)
    always_built_in = built_in_names
    for scenario in spec.scenarios:
        in_scenario = target.built_in_baselines(spec.in_scenario(scenario))
        always_built_in = [name for name in always_built_in if name in in_scenario]
    allowed = [name for name in (*study_config.baselines, *always_built_in) if name not in study_config.models]

    for name, option in study_config.options.items():
        if option.fallback is None or option.fallback in allowed:
            continue
        qualifier = " in every scenario" if option.fallback in built_in_names else ""
        remedy = suggest_name(option.fallback, [baseline for baseline in allowed if baseline != name])
        problems.add(
            f"{study_config.option_key(name)}.fallback: {option.fallback!r} is not among this study's "
            f"baselines{qualifier}. {remedy}"
        )


def note_unusable_options(
    study_config: StudyKeys, target: Target, spec: StudySpec, problems: Problems, *, tunes: bool
) -> None:
    """Note each option that cannot be evaluated. `tunes` is false once it is known that no rows are for development."""
    for name in spec.options:
        reason = target.unusable_reason(spec, name, tunes=tunes)
        if reason:
            problems.add(f"{study_config.option_key(name)}: {reason}")


def read_acted(table: Table, acted: str, target_name: str, *, require_known: bool = False) -> Array:
    """Return a mask of the rows that were acted on. `acted` is a column of yes and no, or a condition.

    A row for which it is unknown counts as not acted on or, with `require_known`, raises an `InputError`.
    """
    condition = parse_expression(f"`{acted}`" if acted in table.names else acted)
    if table.resolve(target_name) in map(table.resolve, condition.columns):
        raise InputError(
            f"{acted!r} uses the target, which is only known after the action. Name the column that records the action."
        )
    was_acted_on = condition.mask(table)
    if require_known:
        was_left_alone = parse_expression(f"not ({condition.text})").mask(table)
        is_unknown = ~(was_acted_on | was_left_alone)
        if is_unknown.any():
            row = table.row_number(int(is_unknown.argmax()))
            raise InputError(f"{acted!r} is empty in row {row}. Fill it in, or leave such rows out with the key where.")
    return np.asarray(was_acted_on, dtype=bool)
