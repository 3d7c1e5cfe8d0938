"""Assembling all that a forecast reads from its tables: the panel, costs, given forecasts, features and segments."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from report.data import Table, label_key
from report.data.expression import parse_expression, referenced_columns
from report.dataset import columns, option_inputs
from report.dataset.pricing import read_cost_quantile, read_study_costs
from report.dataset.row_numbers import with_origins
from report.dataset.segments import read_segments
from report.errors import Problems, prefix_errors, quote_names
from report.models.matching import match_models
from report.models.recipes import Recipe, make_recipes
from report.planning.records import Cases
from report.predictions import Rows
from report.tasks.base import Task
from report.tasks.forecast.anonymous import SeriesMasker
from report.tasks.forecast.config import ForecastKeys
from report.tasks.forecast.fitting import derived_feature_names
from report.tasks.forecast.reading import PanelTable, add_zero_rows, plan_zero_fill, read_inputs, sort_into_panel
from report.tasks.forecast.zero_fill import ZeroFill
from report.tasks.regression.target import NumericTarget, check_targets_suit_loss


@dataclass(frozen=True, kw_only=True)
class ForecastDataset(Cases):
    """A forecast's rows, in the order of its panel. Forecasts and costs may be missing outside the windows."""

    history: PanelTable
    printable_config: ForecastKeys
    """The config, with the names of the series masked if the study is anonymous."""
    backtest: Table | None
    """The table of forecasts that were made elsewhere, if there is one."""
    backtest_outputs: Rows | None
    """The forecasts and quantiles that are read from the backtest, in the order of its rows."""


def read_dataset(task: Task, study_config: ForecastKeys, folder: Path, seed: int) -> ForecastDataset:
    """Read and check a forecast's data. An error's message starts with its config key, relative to the study."""
    inputs = read_inputs(study_config)
    problems = Problems()
    masker = SeriesMasker(inputs.whole_table, study_config)
    for problem in masker.cost_problems(study_config):
        problems.add(problem)
    printable_config = masker.mask_config(study_config)

    history_as_exported = sort_into_panel(inputs, study_config, problems)
    zero_fill = plan_zero_fill(history_as_exported, study_config)
    history = history_as_exported if zero_fill is None else add_zero_rows(history_as_exported, zero_fill)
    table = history.table
    target = NumericTarget(truth=history.panel.truth, loss=study_config.scoring_loss)
    with prefix_errors("target"):
        check_targets_suit_loss(study_config.scoring_loss, history.panel.truth, table)
    pricing = read_study_costs(table, study_config, task, target, problems)

    backtest = inputs.backtest
    backtest_options = _options_in_backtest(study_config, backtest, table) if backtest else []
    other_options = [name for name in study_config.options if name not in backtest_options]
    outputs = _read_outputs(table, study_config, target, other_options, problems)
    backtest_outputs = _read_outputs(backtest, study_config, target, backtest_options, problems) if backtest else None

    level = read_cost_quantile(table, study_config, task, target)
    model_recipes = make_recipes(study_config, (), folder, seed, problems, quantile=level)
    features = _select_features(table, study_config, model_recipes, problems)
    segments = read_segments(table, study_config, problems)
    spec = option_inputs.with_option_specs(pricing.spec, study_config, dict.fromkeys(study_config.options, "number"))
    option_inputs.note_unknown_fallbacks(study_config, target, spec, problems)
    problems.raise_if_any()

    model_recipes, saved_inputs = match_models(
        table, study_config, model_recipes, features, derived=derived_feature_names(study_config.derive)
    )
    if zero_fill is not None:
        outputs = _blank_outputs_of_added_rows(outputs, study_config, history_as_exported.table, zero_fill)
        features = replace(features, frame=zero_fill.correct_date_columns(features.frame))
        saved_inputs = {
            name: replace(model_input, frame=zero_fill.correct_date_columns(model_input.frame))
            for name, model_input in saved_inputs.items()
        }

    rows = with_origins(replace(outputs, costs=pricing.costs, time=history.times), table.origins)
    if history.is_added is not None:
        rows = rows.with_columns(added=history.is_added)
    return ForecastDataset(
        table=table,
        source_table=inputs.whole_table if study_config.extensions_read_rows else None,
        rows=rows.with_columns(series=history.panel.series),
        spec=spec.replace(cost_sources=printable_config.cost_sources),
        counts=history.counts,
        features=features,
        recipes=model_recipes,
        saved_inputs=saved_inputs,
        segments=masker.mask_segments(segments, study_config),
        history=history,
        printable_config=printable_config,
        backtest=backtest,
        backtest_outputs=backtest_outputs,
    )


def _options_in_backtest(study_config: ForecastKeys, backtest: Table, history_table: Table) -> list[str]:
    """Return the options whose `column` is read from the backtest: all but those that only the history can supply."""
    backtest_headers = {label_key(header) for header in backtest.names}
    history_headers = {label_key(header) for header in history_table.names}
    names = []
    for name, option in study_config.options.items():
        if not isinstance(option.column, str):
            continue
        # The text is a header of either table, or else an expression.
        likely_table = backtest if backtest.resolve_existing([option.column]) else history_table
        needed_headers = {label_key(header) for header in referenced_columns(likely_table, option.column)}
        if needed_headers <= backtest_headers or not needed_headers <= history_headers:
            names.append(name)
    return names


def _read_outputs(
    table: Table, study_config: ForecastKeys, target: NumericTarget, names: list[str], problems: Problems
) -> Rows:
    """Return the forecasts and quantiles of those of the named options that are columns or rules."""
    typed_outputs = option_inputs.read_option_outputs(table, study_config, target, names, problems)
    outputs = {name: values for name, (values, _) in typed_outputs.items()}
    return Rows(
        target.truth, outputs, quantiles=option_inputs.read_quantile_columns(table, study_config, names, problems)
    )


def _blank_outputs_of_added_rows(
    rows: Rows, study_config: ForecastKeys, exported_table: Table, zero_fill: ZeroFill
) -> Rows:
    """Return the rows with NaN for the forecasts of added zeros, which are mere copies from an earlier row.

    A forecast stays if it reads only columns that never change within a series.
    """
    outputs = {}
    for name, values in rows.outputs.items():
        option = study_config.options[name]
        columns_read = (
            parse_expression(option.rule).columns
            if option.rule
            else referenced_columns(exported_table, str(option.column))
        )
        is_constant = all(zero_fill.is_constant_within_series(exported_table.column(column)) for column in columns_read)
        outputs[name] = values if is_constant else np.where(zero_fill.is_added, np.nan, values)
    quantiles = {key: np.where(zero_fill.is_added, np.nan, values) for key, values in rows.quantiles.items()}
    return replace(rows, outputs=outputs, quantiles=quantiles)


def _select_features(
    table: Table, study_config: ForecastKeys, model_recipes: dict[str, Recipe], problems: Problems
) -> columns.Features:
    """Return the features that come from the table. Derived features are added later, window by window."""
    derived_names = derived_feature_names(study_config.derive)
    n_earlier_problems = len(problems.messages)
    required_columns = {name: _required_columns(recipe, derived_names) for name, recipe in model_recipes.items()}
    features = columns.select_features(table, study_config, required_columns, problems)

    if clashing_names := [name for name in derived_names if name in features.frame]:
        problems.add(
            f"derive: it would create {quote_names(clashing_names)}, and a feature has the same name. "
            "Remove one of the two."
        )
    for name, feature_names in features.by_model.items():
        # Any other problem with the features may be why this model has none.
        if not feature_names and not derived_names and len(problems.messages) == n_earlier_problems:
            problems.add(
                f"{study_config.option_key(name)}: it has no features to learn from. "
                "Add features, or derive = { trend = true, fourier = 1, lags = [1] }."
            )
    return features


def _required_columns(recipe: Recipe, derived_names: list[str]) -> tuple[str, ...] | None:
    """Return the table's columns that a saved model was trained on, or None if the model does not say."""
    if recipe.asks_for is None:
        return None
    return tuple(column for column in recipe.asks_for if column not in derived_names)
