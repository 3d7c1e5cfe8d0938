"""Gathering the cases of a study from its table: all that can be known of them before they are split."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from report.config.rows import RowStudyKeys
from report.data import Table
from report.dataset import columns, option_inputs, periods
from report.dataset.cases import RANK_COLUMN
from report.dataset.columns import Features
from report.dataset.earliest_rows import earliest_rows
from report.dataset.pricing import read_cost_quantile
from report.dataset.profile import CensoringImbalance
from report.dataset.reading import LoadedTable
from report.dataset.row_meaning import MissingRowKey, detect_missing_row_key
from report.dataset.segments import read_segments
from report.dataset.split_inference import InferredSplit
from report.dataset.targets import Target
from report.dataset.unknown_labels import replace_unknown_labels
from report.errors import InputError, Problems, prefix_errors
from report.models.matching import match_models, requested_columns, with_declared_outputs
from report.models.recipes import Recipe, make_recipes
from report.planning.draft import Draft, align_rows_within_cases, draft_rows, read_split_columns
from report.planning.incomplete_rows import CompleteRows, MissingOutcomes, drop_incomplete_rows, find_missing_outcomes
from report.planning.pricing import price_rows
from report.planning.records import Cases
from report.planning.source_rows import SourceRows, select_source_rows
from report.planning.time_to_event import Censoring, cut_at_horizon, weight_for_censoring
from report.predictions import Output, Rows, StudySpec
from report.predictions.cases import CASE_COLUMN, factorize_keys
from report.predictions.places import with_places
from report.results import RowCounts
from report.results.method import EventDefinition
from report.stats.arrays import Array
from report.stats.sampling_error import typical_size

if TYPE_CHECKING:
    from report.tasks.base import Task

TargetReader = Callable[[Table, Any], tuple["Task", Target]]
"""A function that reads the target from a table, given the study's config, and says which task it makes."""

# A judgement of how many weighted rows must fit under a batch's limit for their ranking to say who gets a place.
_MIN_ROWS_UNDER_BATCH_LIMIT = 10


@dataclass(frozen=True, kw_only=True)
class TableCases(Cases):
    """The cases of a study that is not a forecast."""

    target: Target
    table_before_dropping: Table
    """The table with its incomplete rows still in it."""
    split_rule: InferredSplit
    """Which columns give the rows' time, their group and the test rows, and whether the split goes by them."""
    is_test: Array | None
    """A mask of the test rows, if an expression names them."""
    split_times: Array | None
    """The times that a split by time goes by."""
    missing_outcomes: MissingOutcomes
    events: EventDefinition | None
    unclear_costs: dict[str, float]
    """With `case`, the cost columns that differ within only a few cases, each with the share of those cases."""
    censoring_imbalances: list[CensoringImbalance]
    """How the weighted rows differ from all rows, if some were censored."""

    @property
    def fits_models(self) -> bool:
        """Whether some model is fitted here."""
        return _any_needs_fitting(self.recipes)


@dataclass(frozen=True, kw_only=True)
class _Options:
    """What can be read of a study's models and baselines without fitting any."""

    rows: Rows
    """The outcomes, with the outputs of the options that are columns or rules."""
    recipes: dict[str, Recipe]
    """The options that are estimators or saved models."""
    output_types: dict[str, Output]
    n_unknown_labels: dict[str, int]
    """For each option that has any, the number of predicted labels that are not a class."""


def gather_cases(
    read_target: TargetReader, study_config: RowStudyKeys, folder: Path, seed: int, loaded: LoadedTable
) -> TableCases:
    """Return the complete rows of the `loaded` table, with their outcomes, outputs, costs and features.

    `folder` is that of the config. Faults are collected for as long as the steps can go on, and raised together.
    """
    problems = Problems()

    # Read the rows, their outcomes and the options.
    source = select_source_rows(loaded, study_config)
    task, target, segments = _read_target_and_segments(read_target, source.table, study_config, problems)
    options = _read_options(source.table, study_config, task, target, folder, seed, problems)

    # Give each row its case, time, group and costs.
    fits_models = _any_needs_fitting(options.recipes)
    draft = draft_rows(
        source.table, options.rows, segments, study_config, task, target, problems, fits_models=fits_models
    )
    draft = cut_at_horizon(draft, study_config, fits_models=fits_models)
    pricing = price_rows(draft, study_config, task, target, options.output_types, problems)
    draft = align_rows_within_cases(replace(draft, rows=pricing.rows), study_config)

    # Keep the rows that can be evaluated, and choose their features.
    missing_outcomes = find_missing_outcomes(source, draft, study_config)
    complete = drop_incomplete_rows(source, draft, missing_outcomes.is_due, pricing.spec, study_config, problems)
    censoring = None
    if not problems.messages:  # Otherwise the rows may not be complete.
        with problems.collect():
            censoring = weight_for_censoring(source, complete.draft, missing_outcomes, study_config)
    kept = censoring.weighted_draft() if censoring else complete.draft
    features = _select_features(kept, study_config, options.recipes, problems)
    problems.raise_if_any()

    recipes, saved_inputs = match_models(kept.table, study_config, options.recipes, features)
    spec = with_declared_outputs(pricing.spec, recipes, target)

    rows = _with_periods(kept, study_config)
    spec = _with_pending_counts(spec, source, missing_outcomes.pending_table, study_config)
    rows = _with_consecutive_case_codes(rows)
    rows, spec = with_places(_with_batches(rows, kept.table, study_config), spec)
    _refuse_thin_batches(rows, spec)
    return TableCases(
        table=kept.table,
        table_before_dropping=draft.table,
        source_table=loaded.table if study_config.extensions_read_rows else None,
        target=target,
        rows=rows,
        spec=spec,
        counts=_count_rows(source, complete, missing_outcomes, censoring, options, study_config),
        features=features,
        recipes=recipes,
        saved_inputs=saved_inputs,
        segments=kept.segments,
        split_rule=draft.split_rule,
        is_test=kept.split_columns.is_test,
        split_times=kept.split_columns.instant,
        missing_outcomes=missing_outcomes,
        events=draft.events,
        unclear_costs=pricing.unclear_costs,
        censoring_imbalances=censoring.measure_imbalances(list(features.frame.columns), seed) if censoring else [],
        missing_row_key=_detect_rows_that_are_not_cases(complete.draft, spec, study_config),
    )


def target_and_prediction_headers(table: Table, study_config: RowStudyKeys) -> set[str]:
    """Return the headers of the target, and of the columns that hold an option's predictions."""
    roles = columns.column_roles(study_config)
    return table.resolve_existing(name for name, role in roles if role.endswith(("target", "prediction")))


def _any_needs_fitting(recipe_by_name: dict[str, Recipe]) -> bool:
    return any(not recipe.fitted for recipe in recipe_by_name.values())


def _read_target_and_segments(
    read_target: TargetReader, table: Table, study_config: RowStudyKeys, problems: Problems
) -> tuple["Task", Target, dict[str, pd.Series]]:
    """Return the task, the target and the segment columns.

    No later step can do without the target. If it cannot be read, this raises with the other faults that can be found.
    """
    task_and_target = None
    with problems.collect():
        task_and_target = read_target(table, study_config)
    segments = read_segments(table, study_config, problems)
    if task_and_target is None:
        read_split_columns(table, study_config, InferredSplit(), problems)
        option_inputs.note_unknown_columns(table, study_config, problems)
        problems.raise_if_any()
    assert task_and_target is not None
    task, target = task_and_target
    return task, target, segments


def _read_options(
    table: Table, study_config: RowStudyKeys, task: "Task", target: Target, folder: Path, seed: int, problems: Problems
) -> _Options:
    """Return the outputs of the options that are columns or rules, and the recipes of the others."""
    raw_outputs = option_inputs.read_option_outputs(table, study_config, target, study_config.options, problems)
    typed_outputs, n_unknown_labels = replace_unknown_labels(raw_outputs, study_config, target)
    outputs = {name: values for name, (values, _) in typed_outputs.items()}
    rows = Rows(target.truth, outputs, extra_columns=target.extra_columns)

    by_arm = task.treatments(rows) is not None
    level = read_cost_quantile(table, study_config, task, target)
    recipe_by_name = make_recipes(study_config, target.classes, folder, seed, problems, by_arm=by_arm, quantile=level)

    output_types = {name: output_type for name, (_, output_type) in typed_outputs.items()}
    for name, recipe in recipe_by_name.items():
        output_types[name] = target.estimator_output_type(recipe.final_output, saved=recipe.fitted)
    return _Options(rows=rows, recipes=recipe_by_name, output_types=output_types, n_unknown_labels=n_unknown_labels)


def _select_features(
    draft: Draft, study_config: RowStudyKeys, recipe_by_name: dict[str, Recipe], problems: Problems
) -> Features:
    """Return the features of each option that has a recipe. One that is left with none is added to `problems`."""
    training_features = {
        name: requested_columns(draft.table, study_config, recipe) for name, recipe in recipe_by_name.items()
    }
    features = columns.select_features(
        draft.table, study_config, training_features, problems, split_columns=draft.split_rule.non_features
    )
    if not problems.messages:  # Otherwise the lack of features may only be the result of another fault.
        for name, feature_names in features.by_model.items():
            if not feature_names and not recipe_by_name[name].takes_whole_rows:
                problems.add(
                    f"{study_config.option_key(name)}: no column is left as a feature. List some under features."
                )
    return features


def _with_periods(draft: Draft, study_config: RowStudyKeys) -> Rows:
    """Return the draft's rows with the first day of each one's period, if the study has periods."""
    if not study_config.period:
        return draft.rows
    dates = draft.split_columns.period_date
    assert dates is not None
    return replace(draft.rows, period=periods.to_period_starts(dates, study_config.period.every))


def _with_pending_counts(
    spec: StudySpec, source: SourceRows, pending_table: Table, study_config: RowStudyKeys
) -> StudySpec:
    """Return the spec with the number of pending rows in each period, if the study has periods."""
    period = study_config.period
    if not period:
        return spec
    dates = pending_table.dates(period.column)
    return spec.replace(pending=periods.count_by_period(dates, period.every, source.sampling_weights(pending_table)))


def _with_consecutive_case_codes(rows: Rows) -> Rows:
    """Return the rows with their cases numbered afresh, since dropping rows leaves gaps in the codes."""
    if CASE_COLUMN not in rows.extra_columns:
        return rows
    return rows.with_columns(**{CASE_COLUMN: factorize_keys(rows[CASE_COLUMN])})


def _with_batches(rows: Rows, table: Table, study_config: RowStudyKeys) -> Rows:
    """Return the rows with the code of each one's batch, if the study's limits hold for each batch, such as a day."""
    if not study_config.batch_keys:
        return rows
    if CASE_COLUMN in rows.extra_columns:  # A case belongs to the batch of its earliest row.
        earliest_of_case = earliest_rows(rows[RANK_COLUMN], rows[CASE_COLUMN])
        table = table.take(earliest_of_case[rows[CASE_COLUMN]])
    with prefix_errors("limits.batch"):
        return replace(rows, batch=periods.batch_codes(table, study_config.batch_keys))


def _refuse_thin_batches(rows: Rows, spec: StudySpec) -> None:
    """Raise `InputError` if the rows are a sample, and the limit of a typical batch has room for only a few of them.

    A batch's *places* are the number of cases that its tightest limit allows. A sample lacks most of the rows that
    would compete for a few places, and so flatters any ranking.
    """
    if rows.weight is None or rows.batch is None or rows.weight.max() <= 1:
        return
    median_batch_size = np.median(np.bincount(rows.batch, rows.weight))
    n_places = min(spec.limits.values()) * median_batch_size
    cases_per_row = typical_size(rows.weight)
    if 0 < n_places < _MIN_ROWS_UNDER_BATCH_LIMIT * cases_per_row:
        raise InputError(
            f"limits.batch: a batch has room for about {n_places:,.0f} cases, but each sampled row stands for "
            f"{cases_per_row:,.3g} cases, so the sample cannot show which cases would be chosen. "
            "Remove batch, or avoid sampling: export a shorter period, or raise data.max_rows."
        )


def _count_rows(
    source: SourceRows,
    complete: CompleteRows,
    missing_outcomes: MissingOutcomes,
    censoring: Censoring | None,
    options: _Options,
    study_config: RowStudyKeys,
) -> RowCounts:
    """Return what became of the source's rows. The development and test rows are counted after the split."""
    rows = complete.draft.rows
    n_evaluated = int(np.count_nonzero(censoring.factors)) if censoring else len(rows)
    is_sample = source.unfiltered.weights is not None
    return RowCounts(
        total=source.count_source_rows(complete.draft.table),
        sampled=n_evaluated if is_sample else None,
        development=0,
        test=0,
        dropped=sum(complete.n_dropped_by_reason.values()),
        dropped_for=complete.n_dropped_by_reason,
        harder=complete.dropped_error_ratio,
        pending=source.count_source_rows(missing_outcomes.pending_table),
        censored=censoring.n_censored if censoring else 0,
        filtered=source.n_filtered_out,
        blank=source.unfiltered.n_blank_rows,
        strays=options.n_unknown_labels,
        counted=study_config.count is not None,
        combined=len(rows) if CASE_COLUMN in rows.extra_columns else None,
    )


def _detect_rows_that_are_not_cases(draft: Draft, spec: StudySpec, study_config: RowStudyKeys) -> MissingRowKey | None:
    """Return the key, such as `weight` or `case`, that the table seems to need although the config has none of them."""
    if study_config.states_row_meaning or spec.task.is_randomised:
        return None
    scores = [output for name, output in draft.rows.outputs.items() if spec.options[name].output != "label"]
    return detect_missing_row_key(
        draft.table,
        draft.rows.truth,
        scores,
        n_classes=len(spec.classes),
        reserved=target_and_prediction_headers(draft.table, study_config),
        time=draft.split_rule.time,
        makes_decisions=not spec.loss,
    )
