"""Carrying out a study's plan: fitting its models, and recording what the checks need to know of its data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from report.config.rows import RowStudyKeys
from report.data import Table
from report.dataset.cases import combine_predictions_by_case
from report.dataset.columns import column_roles
from report.dataset.pending_rows import UnlabelledRows, pending_contrasts, prepare_for_outlook, score_unlabelled_rows
from report.dataset.periods import latest_complete_period
from report.dataset.profile import Contrast, Profile, build_profile
from report.dataset.reference_profile import build_reference_profile
from report.dataset.row_numbers import number_rows
from report.dataset.time_bound_columns import find_time_bound_columns
from report.errors import quote_names
from report.models.cross_validation import Dataset, cross_validate, fit_final_estimator
from report.models.inputs import Feature
from report.models.refit import defer_reference_auc
from report.models.runner import Job, Runner
from report.models.withholding import plan_fits_without
from report.planning.column_sampling import sample_columns
from report.planning.gather import TableCases, target_and_prediction_headers
from report.planning.learning_curve import SampleFitter
from report.planning.output_sample import OutputSample, sample_outputs, with_multipliers
from report.planning.own_columns import read_own_columns
from report.planning.records import FittedStudy, hash_arrays, list_inputs
from report.planning.screening import screen_models, screening_sample_size
from report.predictions import Rows
from report.predictions.cases import CASE_COLUMN
from report.predictions.predictions import Predictions
from report.predictions.rows import concatenate_rows, reweight_to_prevalence
from report.results import ParseSettings, ValidationMethod
from report.stats.arrays import Array

# At most this many unused columns are searched for the cause of a change in the pending rows. It is a judgement, which
# bounds the time that a wide table takes.
_MAX_UNUSED_COLUMNS = 200
# On a large table, a model is fitted without its main column on this many times the screening sample. It is a
# judgement: that saving is only a rough guide, and a sample tends to understate it.
_SAMPLES_WITHOUT_COLUMN = 2


def fit_study(
    study_config: RowStudyKeys,
    cases: TableCases,
    method: ValidationMethod,
    dataset: Dataset,
    jobs: list[Job],
    seed: int,
    runner: Runner,
    reruns: Mapping[str, Callable[[], Predictions]],
) -> FittedStudy:
    """Run a study's jobs, and return its predictions with all else that the evaluation and the checks need.

    `reruns` has a function for each other column that may be the rows' time, which repeats the study split by that.
    """
    reading = _record_reading(cases, study_config)
    finish = partial(_finish_predictions, seed=seed)
    sample_size = None
    if study_config.validation.screen and jobs:
        sample_size = screening_sample_size(dataset, cases.spec)
    if sample_size:
        jobs = screen_models(dataset, jobs, cases.rows, cases.spec, runner, finish, sample_size)
    label = "Fitting" if cases.fits_models else "Predicting"
    fit_results = cross_validate(dataset, jobs, cases.rows, cases.spec, runner, label)
    load_whole_model = _defer_whole_models(cases, dataset, jobs, fit_results.final_estimators, runner)
    test_rows = fit_results.predictions.test  # Several of these rows may still make one case.
    if method.entity:  # Last values only repeat the target, so they are not watched for drift or given to new rows.
        test_rows = test_rows.select_options(*study_config.options)
        cases = replace(cases, rows=cases.rows.select_options(*study_config.options))
    predictions = finish(fit_results.predictions)
    data_profile = _profile_data(cases, predictions, dataset, method, seed)

    # Rows without an outcome can still be scored, and be compared with the rows that have one.
    without_outcome = cases.missing_outcomes.rows_without_outcome
    if without_outcome is not None:
        scored_rows = score_unlabelled_rows(without_outcome, study_config, test_rows, cases.spec, load_whole_model)
        predictions = replace(predictions, without_outcome=prepare_for_outlook(scored_rows, cases.spec))
        new_contrasts = _contrast_pending_rows(
            without_outcome, scored_rows, test_rows, cases, dataset, method, study_config, seed
        )
        data_profile = replace(data_profile, contrasts=data_profile.contrasts | new_contrasts)

    test = predictions.test
    own_columns = None
    if cases.source_table is not None:
        own_columns = read_own_columns(number_rows(test, cases.table.origins), cases.source_table, study_config)
    counts = cases.counts.with_test_size(len(test), test.n_cases)
    sample_fitter = SampleFitter(dataset, jobs, cases.rows.select_options(), cases.spec, counts.counted, seed, runner)
    return FittedStudy(
        **replace(cases, counts=counts).fitted_study_fields(),
        predictions=predictions,
        method=method,
        inputs=list_inputs(study_config, cases.recipes, cases.table),
        test_rows_hash=hash_arrays(*(outer_split.test for outer_split in dataset.splits), test.truth, test.time),
        data_hash=hash_arrays(cases.rows.truth, cases.rows.time),
        target=cases.target,
        refit_comparisons=fit_results.refit_comparisons,
        compute_reference_auc=_defer_auc_of_other_columns(cases, study_config, seed),
        reruns_by_time_column=reruns,
        profile=data_profile,
        output_sample=_sample_outputs(cases, fit_results.predictions, dataset, study_config),
        column_sample=sample_columns(cases, predictions, dataset.splits, study_config, seed),
        rows_with_unlabelled=cases.missing_outcomes.rows_with_unlabelled,
        best_params=fit_results.best_params,
        training_samples={job.name: job.max_training_rows for job in jobs if job.max_training_rows},
        training_rows=_comparable_training_rows(fit_results.training_rows, cases.spec.prevalence),
        table_origins=cases.table.origins,
        own_columns=own_columns,
        event_rows=test_rows if cases.events else None,
        fold_fits=fit_results.fold_fits,
        predict_without=_defer_fits_without(cases, dataset, jobs, sample_size, seed, runner)
        if cases.fits_models
        else None,
        fit_on_samples=sample_fitter.fit if study_config.learning_curve else None,
        reading=reading,
        load_whole_model=load_whole_model if study_config.keep_model else None,
    )


def _defer_whole_models(
    cases: TableCases, dataset: Dataset, jobs: list[Job], final_estimators: dict[str, bytes], runner: Runner
) -> Callable[[str], Any]:
    """Return a function that gives an option's `WholeModel`. One that is not yet fitted is, on the first call only.

    A `WholeModel` is the final estimator, wrapped so that it takes the raw columns of the study's table.
    """

    @cache
    def load_whole_model(name: str) -> Any:
        from report.models.deployable import make_whole_model

        job = next(job for job in jobs if job.name == name)
        pickled = final_estimators.get(name) or fit_final_estimator(dataset, job, runner)
        if name in cases.saved_inputs:
            features = cases.saved_inputs[name].features
        else:
            features = {header: Feature(dataset.frame[header].dtype, finite=True) for header in job.features}
        return make_whole_model(job.recipe, pickled, features, cases.table)

    return load_whole_model


def _defer_fits_without(
    cases: TableCases, dataset: Dataset, jobs: list[Job], sample_size: int | None, seed: int, runner: Runner
) -> Callable[[str, Sequence[str]], Predictions]:
    """Return a function that fits a model again without some columns, and gives predictions that hold it alone.

    On a table that is screened on `sample_size` rows, these fits get a sample too.
    """
    # The function must not hold on to `cases`, which would keep the whole table in memory.
    rows = cases.rows.select_options()
    spec = cases.spec

    def predict_without(name: str, columns: Sequence[str]) -> Predictions:
        job = next(job for job in jobs if job.name == name)
        max_rows = job.max_training_rows or (sample_size and _SAMPLES_WITHOUT_COLUMN * sample_size)
        reduced_dataset, reduced_jobs = plan_fits_without(dataset, job, columns, max_rows)
        label = f"Fitting {name} without {quote_names(columns)}"
        lone_spec = spec.replace(options={name: spec.options[name]}, incumbent=None)
        predictions = cross_validate(reduced_dataset, reduced_jobs, rows, lone_spec, runner, label).predictions
        return _finish_predictions(predictions, seed)

    return predict_without


def _record_reading(cases: TableCases, study_config: RowStudyKeys) -> ParseSettings:
    """Return how the table was read, with the usual values of every column that a decision depends on."""
    deciding_columns = [
        name for name, role in column_roles(study_config) if role.endswith(("prediction", "rule", "cost"))
    ]
    names = [*deciding_columns, *cases.features.frame.columns]
    time_bound = find_time_bound_columns(cases.table, names, cases.rows.time)
    usual_values = build_reference_profile(cases.table_before_dropping, names, time_bound=time_bound)
    return cases.table.describe_reading().replace(usual=usual_values)


def _finish_predictions(predictions: Predictions, seed: int) -> Predictions:
    """Return the fits' predictions as they are priced: with one row for each case, and weighted to any prevalence."""
    return _reweight_to_prevalence(combine_predictions_by_case(predictions, seed))


def _reweight_to_prevalence(predictions: Predictions) -> Predictions:
    """Return the predictions weighted to the config's `prevalence`, if it has one.

    The test rows, and the development rows of each outer fold, are each reweighted on their own.
    """
    prevalence = predictions.spec.prevalence
    if prevalence is None:
        return predictions
    development = predictions.development
    test = reweight_to_prevalence(predictions.test, prevalence)
    if not len(development):
        return replace(predictions, development=test.take(slice(0)), test=test)
    return replace(predictions, development=_reweight_each_fold(development, development.outer, prevalence), test=test)


def _comparable_training_rows(training_rows: Rows | None, prevalence: float | None) -> Rows | None:
    """Return the fits' samples of their own training rows, weighted as the held-out rows are.

    A sample holds only parts of cases, so it cannot be compared with whole held-out cases. The result is then None.
    """
    if training_rows is None or CASE_COLUMN in training_rows.extra_columns:
        return None
    if prevalence is None:
        return training_rows
    return _reweight_each_fold(training_rows, training_rows.fold, prevalence)


def _reweight_each_fold(rows: Rows, fold_of_row: Array | None, prevalence: float) -> Rows:
    """Return the rows in the order of their folds, each of which is weighted to the prevalence on its own."""
    if fold_of_row is None:
        return reweight_to_prevalence(rows, prevalence)
    folds = [rows.take(fold_of_row == fold) for fold in np.unique(fold_of_row)]
    return concatenate_rows([reweight_to_prevalence(fold_rows, prevalence) for fold_rows in folds])


def _profile_data(
    cases: TableCases, predictions: Predictions, dataset: Dataset, method: ValidationMethod, seed: int
) -> Profile:
    """Return the summaries and samples of the data that the checks for drift, leaks and duplicates read."""
    test_periods = predictions.test.period
    data_profile = build_profile(
        cases.table,
        reweight_to_prevalence(cases.rows, cases.spec.prevalence),
        cases.features,
        dataset.splits[0],
        missing_target_timing=cases.missing_outcomes.late_outcomes,
        latest_period=None if test_periods is None else latest_complete_period(test_periods, cases.spec.incomplete),
        group=method.group,
        fits_models=cases.fits_models,
        splits_by_time=method.split in ("time", "group_and_time"),
        seed=seed,
    )
    data_profile = replace(
        data_profile, unclear_costs=cases.unclear_costs, censoring_imbalances=cases.censoring_imbalances
    )
    if dataset.has_outer_folds:  # Every row is a test row, so there are no others to contrast them with.
        other_contrasts = {key: contrast for key, contrast in data_profile.contrasts.items() if key != "test"}
        data_profile = replace(data_profile, contrasts=other_contrasts)
    return data_profile


def _sample_outputs(
    cases: TableCases, predictions: Predictions, dataset: Dataset, study_config: RowStudyKeys
) -> OutputSample:
    """Return a sample of the outputs that were made elsewhere. `predictions` has the table's rows, not their cases."""
    table = cases.table
    sample = sample_outputs(predictions, study_config, cases.recipes, table.names)
    if not sample.sources or cases.spec.classes or cases.spec.exposure:
        return sample
    positions = [outer_split.test for outer_split in dataset.splits]
    first_split = dataset.splits[0]
    if first_split.folds:
        positions.append(first_split.development[first_split.folds[0] >= 0])
    excluded = target_and_prediction_headers(table, study_config)
    return with_multipliers(sample, predictions, table, np.concatenate(positions), excluded)


def _contrast_pending_rows(
    without_outcome: UnlabelledRows,
    scored_rows: Rows,
    test_rows: Rows,
    cases: TableCases,
    dataset: Dataset,
    method: ValidationMethod,
    study_config: RowStudyKeys,
    seed: int,
) -> dict[str, Contrast]:
    """Return samples of the pending rows beside samples of rows with an outcome, in which a check looks for drift.

    `scored_rows` are the rows of `without_outcome`, with the options' outputs.
    """
    reference_rows = cases.rows
    reference_table = cases.table
    if cases.recipes:  # A fitted model's scores are set against those of the same fit, which only the test rows have.
        reference_rows = test_rows
        reference_table = cases.table.take(np.concatenate([outer_split.test for outer_split in dataset.splits]))
    reference_rows = reweight_to_prevalence(reference_rows, cases.spec.prevalence)
    feature_names = list(cases.features.monitored_frame.columns)
    unused_columns = _list_unused_columns(reference_table, feature_names, method, study_config)
    return pending_contrasts(
        without_outcome, scored_rows, reference_rows, reference_table, feature_names, unused_columns, seed
    )


def _list_unused_columns(
    table: Table, feature_names: list[str], method: ValidationMethod, study_config: RowStudyKeys
) -> list[str]:
    """Return the columns that are no feature, target or prediction, and give no row its time, group or case."""
    placing_columns = [name for name, role in column_roles(study_config) if role in study_config.role_columns]
    predicting_columns = target_and_prediction_headers(table, study_config)
    used = table.resolve_existing([*feature_names, *predicting_columns, *placing_columns, method.group or ""])
    return [name for name in table.loaded_names if name not in used][:_MAX_UNUSED_COLUMNS]


def _defer_auc_of_other_columns(cases: TableCases, study_config: RowStudyKeys, seed: int) -> Callable[[], float | None]:
    """Return a function that gives the AUC that a stock model reaches on the columns that hold no prediction.

    It is only compared with options that are columns or rules. Without any, no column is sampled and it gives None.
    """
    table = cases.table
    excluded = target_and_prediction_headers(table, study_config) if cases.rows.outputs else table.loaded_names
    return defer_reference_auc(table, excluded, cases.rows.truth, seed)
