"""What the config says about a study and about each of its options, in the form that the results record."""

import hashlib
import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from report.config.model import ModelKeys
from report.config.report import ReportKeys, user_code_folder
from report.config.study import StudyKeys
from report.data.expression import parse_expression
from report.data.spelling import header_key
from report.dataset.headers import names_a_protected_trait
from report.errors import InputError
from report.evaluation.base import EvaluationContext
from report.evaluation.parameters import display_name, explicit_params, public_params, to_strict_json
from report.evaluation.verdict_rule import apply_verdict_rule
from report.models.dependencies import hash_local_modules
from report.planning.records import FittedStudy
from report.predictions import RETUNED
from report.results import Study
from report.results.option import OptionDescription, OptionRunningCost

# The config keys that say where an option's output comes from. Each option sets one of them.
_SOURCE_KEYS = ("estimator", "column", "file", "rule")


def build_context(study_config: StudyKeys, fitted_study: FittedStudy, past: Sequence[Study] = ()) -> EvaluationContext:
    """Return the context for evaluating a study in a new build. `past` holds its results in earlier builds."""
    return EvaluationContext(
        rule=apply_verdict_rule,
        descriptions=_describe_options(study_config, fitted_study),
        **study_config.select_keys("present"),
        every=study_config.period_keys.every if study_config.period_keys else None,
        repeated_looks=_has_repeated_looks(study_config, fitted_study, past),
        cross_fit_stretch=fitted_study.method.cross_fit_stretch,
        forecast=fitted_study.forecast,
        series_names=fitted_study.series_names,
        training=fitted_study.training_rows,
    )


def _has_repeated_looks(study_config: StudyKeys, fitted_study: FittedStudy, past: Sequence[Study]) -> bool:
    """Return whether the study looks like one that a schedule runs again and again, on more rows each time."""
    predictions = fitted_study.predictions
    if not predictions.spec.task.has_independent_rows:
        return False
    monitors_incumbent = bool(study_config.incumbent) and predictions.test.time is not None
    if study_config.period_keys or monitors_incumbent:
        return True
    return any(_has_grown_since(earlier, fitted_study) for earlier in past)


def _has_grown_since(earlier: Study, fitted_study: FittedStudy) -> bool:
    """Return whether the study has more rows than in an earlier build with the same kind of split."""
    if earlier.method.split != fitted_study.method.split:
        return False
    counts = fitted_study.counts
    if counts.sampled:
        # A sample keeps its size while the table grows.
        return earlier.rows.total < counts.total
    return earlier.rows.test < counts.test


def _describe_options(study_config: StudyKeys, fitted_study: FittedStudy) -> dict[str, OptionDescription]:
    """Return the description of each option in the config, and of each built-in one that has something to describe."""
    descriptions = {
        name: OptionDescription(source="builtin", fallback_rows=n_rows)
        for name, n_rows in fitted_study.fallback_rows.items()
    }
    for name, entry in fitted_study.predictions.spec.options.items():
        if name not in descriptions:
            descriptions[name] = OptionDescription(source="builtin", reversed=entry.reversed)
    if study_config.incumbent:
        incumbent = study_config.options[study_config.incumbent]
        running = _describe_running_cost(study_config.incumbent, incumbent, fitted_study)
        descriptions[RETUNED] = OptionDescription(source="builtin", running=running, reversed=incumbent.reversed)
    segment_keys = {header_key(column) for column in study_config.all_segments.values()}
    for name, model in study_config.options.items():
        descriptions[name] = _describe_option(name, model, fitted_study, segment_keys)
    return descriptions


def _describe_option(
    name: str, model: ModelKeys, fitted_study: FittedStudy, segment_keys: Collection[str]
) -> OptionDescription:
    """Return the description of one option. `segment_keys` are the normalised headers of the segment columns."""
    input_columns = fitted_study.features.get(name, ())
    if model.rule:
        with suppress(InputError):  # A rule whose names are masked cannot be parsed.
            input_columns = parse_expression(model.rule).columns

    recipe = fitted_study.recipes.get(name)
    source: Any = next(key for key in _SOURCE_KEYS if getattr(model, key) is not None)
    if recipe is not None and recipe.fitted:
        source = "file"
    description = OptionDescription(
        label=model.label,
        source=source,
        definition=_definition_text(model),
        params=public_params(model, fitted_study.best_params.get(name, {})),
        searched=list(model.search),
        reads=[
            column for column in input_columns if names_a_protected_trait(column) or header_key(column) in segment_keys
        ],
        reversed=fitted_study.predictions.spec.options[name].reversed,
        running=_describe_running_cost(name, model, fitted_study),
    )
    if recipe is None:
        return description
    goes_by_position = recipe.takes_columns_by_position and recipe.frame_library != "numpy"
    return description.replace(
        cost_quantile=recipe.quantile,
        saved_under=recipe.saved_under,
        training_sample=fitted_study.training_samples.get(name),
        transform=recipe.transform,
        own_threshold=recipe.threshold is not None,
        assumed_classes=list(recipe.output_classes or ()) if recipe.assumes_class_order else [],
        columns_by_position=[name for name in input_columns if name not in recipe.hidden_columns]
        if goes_by_position
        else [],
    )


def _describe_running_cost(name: str, model: ModelKeys, fitted_study: FittedStudy) -> OptionRunningCost | None:
    """Return an option's running cost as the config states it and as a total on the test rows, if it has one."""
    if model.running_cost is None:
        return None
    spec = fitted_study.predictions.spec
    test = fitted_study.predictions.test
    entry = spec.options[name]
    cost_per_case = entry.overhead + spec.rows_per_case * test.mean(test.resolve_cost(entry.per_row))

    stated = model.running_cost.amount
    if isinstance(stated, str):
        expression = stated
        amount = cost_per_case / spec.rows_per_case
    else:
        expression = None
        amount = stated
    return OptionRunningCost(
        amount=amount, per=model.running_cost.per, expression=expression, on_test_rows=cost_per_case * test.n_cases
    )


def _definition_text(model: ModelKeys) -> str:
    """Return the text that identifies an option: its file's name, its rule, its columns or its estimator's name."""
    if model.file:
        return model.file_name
    definition = model.rule or model.column or model.estimator
    if isinstance(definition, dict):
        return ", ".join(definition.values())
    return display_name(definition)


def hash_modelling_choices(config: ReportKeys, study_config: StudyKeys) -> str:
    """Return a hash of the author's modelling choices: the options, their local code and the features.

    Costs and labels are left out, since they are facts and wording.
    """
    choices_by_option = {}
    for name, model in study_config.options.items():
        definition = _definition_text(model)
        choices = [
            definition,
            explicit_params(model),
            model.search,
            model.features,
            _thresholds_as_stored(model),
            model.preprocess is not False,
        ]
        if model.fallback:
            choices.append(model.fallback)
        if model.reversed:
            choices.append("reversed")
        choices += [choice for choice in (model.classes, model.transform) if choice]
        choices_by_option[name] = choices

    import_paths = [model.estimator for model in study_config.options.values() if isinstance(model.estimator, str)]
    code_digests = hash_local_modules(import_paths, user_code_folder(config))
    hashed = to_strict_json([choices_by_option, code_digests, study_config.feature_choices()])
    return hashlib.sha256(json.dumps(hashed, sort_keys=True).encode()).hexdigest()


def _thresholds_as_stored(model: ModelKeys) -> tuple[float, float] | None:
    """Return the config's thresholds on the scale of the predictions table, as earlier builds hashed them."""
    thresholds = model.fixed_thresholds
    return (-thresholds[1], -thresholds[0]) if thresholds and model.reversed else thresholds
