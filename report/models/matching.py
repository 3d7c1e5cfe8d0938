"""Matching a study's models to its table: which columns each gets, in what form, and what its output means."""

from collections.abc import Sequence
from dataclasses import replace

from report.config.study import StudyKeys
from report.data import Table
from report.dataset.columns import Features, column_roles, transform_columns
from report.dataset.targets import Target
from report.errors import InputError, Problems
from report.models.outputs import interpret_output
from report.models.recipes import Recipe
from report.models.trial import ModelInput, prepare_saved_input
from report.predictions import StudySpec
from report.results import UnknownValues


def requested_columns(table: Table, study_config: StudyKeys, recipe: Recipe) -> tuple[str, ...] | None:
    """Return the columns that a model asks for, or None if it takes the study's features.

    A saved model that does not know its columns' names asks for all but the target, if those are as many as it takes
    or if the user passed an array.
    """
    if not recipe.fitted:
        return None
    is_array = study_config.data.frame_type.library == "numpy"
    if recipe.asks_for is not None and not is_array:
        return recipe.asks_for
    if study_config.features is not None:
        return None
    offered = _offered_columns(table, study_config)
    return offered if is_array or len(offered) == recipe.n_columns else None


def _offered_columns(table: Table, study_config: StudyKeys) -> tuple[str, ...]:
    """Return the headers that a saved model may see: all but those of the target and those that are excluded."""
    targets = [name for name, role in column_roles(study_config) if role.endswith("target")]
    withheld = table.resolve_existing([*targets, *(study_config.excluded_features or ())])
    return tuple(header for header in table.loaded_names if header not in withheld)


def match_models(
    table: Table,
    study_config: StudyKeys,
    recipes: dict[str, Recipe],
    features: Features,
    *,
    derived: Sequence[str] | None = None,
) -> tuple[dict[str, Recipe], dict[str, ModelInput]]:
    """Return the recipes completed with what depends on the table, and the input of each saved model.

    A forecast passes `derived`, which names the columns that it adds to the features later.
    """
    problems = Problems()
    matched_recipes = {}
    saved_inputs = {}
    for name, recipe in recipes.items():
        keys = study_config.options[name]
        recipe = replace(
            recipe,
            transform_columns=tuple((column, table.resolve(column)) for column in transform_columns(keys)),
            hidden_columns=features.transform_only[name],
        )
        with problems.collect():
            _refuse_text_in_transform(table, recipe)
            frame = None
            if recipe.fitted:
                lists_features = keys.features is not None or study_config.features is not None
                gets_whole_rows = recipe.takes_whole_rows and not lists_features and derived is None
                extra_columns = _offered_columns(table, study_config) if gets_whole_rows else ()
                if gets_whole_rows:
                    recipe = replace(recipe, hidden_columns=())
                saved_inputs[name] = prepare_saved_input(
                    table, recipe, features.by_model[name], extra_columns, derived or ()
                )
                recipe = replace(recipe, notes=(*saved_inputs[name].notes, *recipe.notes))
                frame = saved_inputs[name].frame
            matched_recipes[name] = interpret_output(recipe, keys, frame, table, study_config)
    problems.raise_if_any()
    return matched_recipes, saved_inputs


def with_declared_outputs(spec: StudySpec, recipes: dict[str, Recipe], target: Target) -> StudySpec:
    """Return the spec with each model's type of output, and with the direction and the threshold that it declares."""
    options = dict(spec.options)
    for name, recipe in recipes.items():
        option = options[name].replace(output=target.estimator_output_type(recipe.final_output, saved=recipe.fitted))
        if recipe.reversed and not option.reversed:
            option = option.as_reversed().replace(declared=["reversed"])
        if recipe.threshold is not None:
            option = option.replace(fixed=(recipe.threshold, recipe.threshold), declared=["fixed"])
        options[name] = option
    return spec.replace(options=options)


def describe_models(recipes: dict[str, Recipe]) -> list[str]:
    """Return the lines in which the `check` command says how each model's inputs and output were matched."""
    return [f"{name} {note}" for name, recipe in recipes.items() for note in recipe.notes]


def unknown_values_by_model(saved_inputs: dict[str, ModelInput]) -> dict[str, list[UnknownValues]]:
    """Return the columns with unknown values, for each saved model that lists its categories."""
    return {
        name: model_input.unknown_values
        for name, model_input in saved_inputs.items()
        if model_input.unknown_values is not None
    }


def _refuse_text_in_transform(table: Table, recipe: Recipe) -> None:
    for _, header in recipe.transform_columns:
        if table.kind(header) in ("text", "date"):
            raise InputError(f"{recipe.key}.transform: {header!r} does not hold numbers. Use only columns that do.")
