"""The fits of a classification or a regression: out-of-fold predictions, and a refit that predicts the test rows.

Development rows are the training and validation rows, as against the test rows. A study has one split into the two or,
with `test = "cross"`, one for each *outer fold*, so that every row is tested once. The development rows of a split are
cut into folds, once for each *repeat*. The *tuning rows* are those on which a policy, such as a threshold, is chosen;
see `Predictions.tuning_rows`. A *case* is one or more rows that are decided together, such as the items of an order.

A job's `split_key` says which rows it trains on and which it predicts:

- `()`: a saved model trains on nothing, and predicts every row.
- `(outer,)`: the refit trains on all the development rows of a split, and predicts its test rows.
- `(outer, repeat, fold)`: it trains on the other folds, and predicts this one.
"""

import pickle
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from report.dataset.split import Split, SplitConstraints, trainable_mask
from report.models.fitting import (
    MAX_IMPORTANCE_ROWS,
    MAX_KEPT_FOLDS,
    FitResult,
    FoldFit,
    run_reproducibly,
    sample_training_rows,
    summarise_warnings,
)
from report.models.predicting import MAX_ROWS_PER_CALL, ByArm, predict
from report.models.recipes import Recipe
from report.models.refit import RefitComparison, compare_with_refit
from report.models.runner import Job, Runner
from report.models.training import SharedPreprocessing, fit_estimator
from report.predictions import Predictions, Rows, StudySpec, concatenate_rows
from report.predictions.cases import CASE_COLUMN, factorize_keys, sample_whole_cases
from report.predictions.predictions import pool_other_folds
from report.predictions.rows import POSITION_COLUMN
from report.stats.arrays import Array, sample_indices

_SplitKey = tuple[int, ...]
_FinishedJobs = list[tuple[Job, FitResult]]


@dataclass(frozen=True)
class Dataset:
    """The data that all of a study's fits share. It is sent to a worker once."""

    frame: pd.DataFrame
    truth: Array
    constraints: SplitConstraints
    """The rows' strata, groups, times and weights."""
    splits: tuple[Split, ...]
    saved_frames: dict[str, pd.DataFrame] = field(default_factory=dict)
    """What each saved model gets in place of `frame`."""
    treatments: Array | None = None
    """In an experiment, whether each row was acted on, or the code of its arm. 0 is the control."""
    shared_preprocessing: SharedPreprocessing = field(default_factory=SharedPreprocessing, init=False, compare=False)

    @property
    def has_outer_folds(self) -> bool:
        """Whether every row is tested once, as `test = "cross"` asks."""
        return len(self.splits) > 1

    def frame_for(self, job: Job) -> pd.DataFrame:
        """Return the columns that the job's model gets, for all rows."""
        return self.saved_frames[job.name] if job.name in self.saved_frames else self.frame[list(job.features)]

    def train_and_held_out(self, split_key: _SplitKey) -> tuple[Array, Array]:
        """Return the positions of the rows that a job trains on, and of those that it predicts."""
        if not split_key:
            return np.arange(0), np.arange(len(self.truth))
        outer_split = self.splits[split_key[0]]
        development = outer_split.development
        if len(split_key) == 1:
            return development, outer_split.test
        _, repeat, fold = split_key
        is_held_out = outer_split.folds[repeat] == fold
        is_training = trainable_mask(self.constraints.take(development), is_held_out)
        return development[is_training], development[is_held_out]


@dataclass(frozen=True)
class CrossValidation:
    """The results of all of a study's fits. The dictionaries are keyed by the model's id."""

    predictions: Predictions
    best_params: dict[str, dict[str, Any]]
    """The hyperparameters that each model's search chose."""
    training_rows: Rows | None
    """The models' outputs on samples of their own training rows."""
    fold_fits: dict[str, list[FoldFit]]
    refit_comparisons: dict[str, RefitComparison]
    final_estimators: dict[str, bytes]
    """The pickled estimators that predicted the test rows. With outer folds there are none."""


def list_jobs(dataset: Dataset, recipes: dict[str, Recipe], features: dict[str, tuple[str, ...]]) -> list[Job]:
    """Return every job of a study: one for each saved model, and then the fits of the other models."""
    jobs = [
        Job(name, recipe, features[name], (), keep_estimator=True) for name, recipe in recipes.items() if recipe.fitted
    ]
    for name, recipe in recipes.items():
        if not recipe.fitted:
            threaded = recipe.gains_from_threads(len(dataset.truth))
            jobs += [
                replace(job, threaded=threaded) for job in _list_fitting_jobs(dataset, name, recipe, features[name])
            ]
    # The models take each fold in turn, so that they can share its preprocessing.
    return sorted(jobs, key=lambda job: job.split_key)


def _list_fitting_jobs(dataset: Dataset, name: str, recipe: Recipe, features: tuple[str, ...]) -> list[Job]:
    """Return the refit and the folds of each split, for one model.

    Estimators are kept from the fits that predict `Predictions.tuning_rows`: the refits if there are outer folds, and
    otherwise the folds of the first repeat.
    """
    jobs = []
    for outer, outer_split in enumerate(dataset.splits):
        keeps_refit = dataset.has_outer_folds and outer < MAX_KEPT_FOLDS
        is_final = not dataset.has_outer_folds
        jobs.append(Job(name, recipe, features, (outer,), keep_estimator=keeps_refit, is_final=is_final))
        for repeat, fold_of_row in enumerate(outer_split.folds):
            for fold in _validation_folds(fold_of_row):
                keeps_fold = not dataset.has_outer_folds and repeat == 0 and fold < MAX_KEPT_FOLDS
                jobs.append(Job(name, recipe, features, (outer, repeat, fold), keep_estimator=keeps_fold))
    return jobs


def _validation_folds(fold_of_row: Array) -> list[int]:
    """Return the numbers of the folds, in order. The rows marked −1 only ever train, and are in no fold."""
    folds: list[int] = np.unique(fold_of_row[fold_of_row >= 0]).tolist()
    return folds


def cross_validate(
    dataset: Dataset, jobs: list[Job], rows: Rows, spec: StudySpec, runner: Runner, label: str = "Fitting"
) -> CrossValidation:
    """Run the jobs, and return their outputs as a table of predictions, with what else is kept of the fits.

    `label` is shown with the progress.
    """
    finished = list(zip(jobs, runner.run(_run_job, dataset, jobs, label), strict=True))
    saved_outputs = {job.name: result.held_out_output for job, result in finished if job.recipe.fitted}
    rows = replace(rows, outputs=rows.outputs | saved_outputs)
    predictions = _collect_predictions(dataset, rows, spec, finished)
    refit_comparisons = _compare_saved_models_with_refits(dataset, finished, runner)
    return CrossValidation(
        predictions=predictions,
        best_params=_collect_best_params(finished),
        training_rows=_collect_training_rows(dataset, rows, finished),
        fold_fits=_collect_fold_fits(dataset, predictions, finished),
        refit_comparisons=refit_comparisons,
        final_estimators={job.name: result.pickled for job, result in finished if job.is_final and result.pickled},
    )


def predict_held_out(dataset: Dataset, jobs: list[Job], runner: Runner, label: str) -> list[Array]:
    """Run the jobs, and return nothing but the output of each for its held-out rows."""
    return [result.held_out_output for result in runner.run(_run_job, dataset, jobs, label)]


def fit_final_estimator(dataset: Dataset, job: Job, runner: Runner) -> bytes:
    """Return the pickled estimator that predicted the test rows or, with outer folds, one fitted on all rows."""
    if job.recipe.fitted:
        return job.recipe.pickled
    first_split = dataset.splits[0]
    train = np.arange(len(dataset.truth)) if dataset.has_outer_folds else first_split.development
    # A job always predicts something, so it gets a single test row.
    final_split = replace(first_split, development=train, test=first_split.test[:1], folds=())
    final_job = replace(job, split_key=(0,), keep_estimator=False, is_final=True)
    (result,) = runner.run(_run_job, replace(dataset, splits=(final_split,)), [final_job])
    assert result.pickled is not None
    return result.pickled


def _run_job(dataset: Dataset, job: Job) -> FitResult:
    """Fit the job's model on its training rows, and predict its held-out rows. This is what a worker runs."""
    recipe = job.recipe
    frame = dataset.frame_for(job)
    train, held_out = dataset.train_and_held_out(job.split_key)
    training_output = None
    pickled = None
    with run_reproducibly(recipe, threaded=job.threaded) as caught_warnings:
        estimator, best_params = _fit_on_rows(dataset, job, frame, _limit_training_rows(job, train))
        held_out_output = _predict_rows(recipe, estimator, frame, held_out)
        if job.keep_estimator and not recipe.fitted:
            training_output = predict(recipe, estimator, frame.iloc[sample_training_rows(train)])
        if (job.keep_estimator or job.is_final) and not recipe.fitted:
            pickled = cloudpickle.dumps(estimator)
    return FitResult(
        held_out_output, training_output, best_params, pickled, warnings=summarise_warnings(caught_warnings)
    )


def _limit_training_rows(job: Job, train: Array) -> Array:
    """Return a job's training rows or, if it has a limit, a random sample with those that give training metrics."""
    if job.max_training_rows is None or len(train) <= job.max_training_rows:
        return train
    measured = sample_training_rows(train)
    others = train[~np.isin(train, measured)]
    n_others = max(job.max_training_rows - len(measured), 0)
    return np.sort(np.concatenate([measured, others[sample_indices(len(others), n_others, job.recipe.seed)]]))


def _predict_rows(recipe: Recipe, estimator: Any, frame: pd.DataFrame, positions: Array) -> Array:
    """Return the output for the rows at `positions`, in blocks, which bounds the memory that preprocessing takes."""
    if not recipe.preprocess:  # The user's own code may expect all the rows at once.
        return predict(recipe, estimator, frame.iloc[positions])
    blocks = np.split(positions, range(MAX_ROWS_PER_CALL, len(positions), MAX_ROWS_PER_CALL))
    return np.concatenate([predict(recipe, estimator, frame.iloc[block]) for block in blocks])


def _fit_on_rows(dataset: Dataset, job: Job, frame: pd.DataFrame, train: Array) -> tuple[Any, dict[str, Any]]:
    """Return the estimator fitted on the rows at `train`, and the hyperparameters that its search chose.

    In an experiment, each arm gets a fit of its own, and the hyperparameters are those of the last arm.
    """

    def fit_at(positions: Array) -> tuple[Any, dict[str, Any]]:
        constraints = dataset.constraints.take(positions)
        truth = dataset.truth[positions]
        shared = dataset.shared_preprocessing
        return fit_estimator(job.recipe, frame.iloc[positions], truth, constraints, shared, threaded=job.threaded)

    treatments = dataset.treatments
    if treatments is None or job.recipe.fitted:
        return fit_at(train)
    estimators = []
    for arm in range(int(treatments.max()) + 1):
        estimator, best_params = fit_at(train[treatments[train] == arm])
        estimators.append(estimator)
    control, *treated = estimators
    return ByArm(control, treated[0] if treatments.dtype == bool else tuple(treated)), best_params


def _collect_predictions(dataset: Dataset, rows: Rows, spec: StudySpec, finished: _FinishedJobs) -> Predictions:
    """Return the test rows with the refits' outputs, and the development rows with their out-of-fold outputs."""
    outputs_by_model: dict[str, dict[_SplitKey, Array]] = {}
    for job, result in finished:
        if not job.recipe.fitted:
            outputs_by_model.setdefault(job.name, {})[job.split_key] = result.held_out_output

    test_blocks = []
    development_blocks = []
    for outer, outer_split in enumerate(dataset.splits):
        outer_label = outer if dataset.has_outer_folds else None
        test_outputs = {name: outputs[(outer,)] for name, outputs in outputs_by_model.items()}
        test_blocks.append(_take_with_outputs(rows, outer_split.test, test_outputs, outer_label))
        for repeat, fold_of_row in enumerate(outer_split.folds):
            is_validated = fold_of_row >= 0
            folds = fold_of_row[is_validated]
            out_of_fold = {
                name: _join_folds(folds, [outputs[outer, repeat, fold] for fold in _validation_folds(folds)])
                for name, outputs in outputs_by_model.items()
            }
            block = _take_with_outputs(rows, outer_split.development[is_validated], out_of_fold, outer_label)
            development_blocks.append(replace(block, repeat=np.full(len(folds), repeat, dtype=np.int8), fold=folds))

    test = concatenate_rows(test_blocks)
    if dataset.has_outer_folds and not development_blocks:  # The splits are cross-fitted, with no inner folds.
        return Predictions(spec, pool_other_folds(test), test)
    development = concatenate_rows(development_blocks) if development_blocks else test.take(slice(0))
    return Predictions(spec, development, test)


def _take_with_outputs(rows: Rows, positions: Array, outputs: dict[str, Array], outer: int | None) -> Rows:
    """Return the rows at `positions`, with further outputs and the number of their outer fold, if there is one."""
    selected = rows if len(positions) == len(rows) else rows.take(positions)
    selected = selected.with_columns(**{POSITION_COLUMN: positions})
    outer_column = None if outer is None else np.full(len(positions), outer, dtype=np.int32)
    return replace(selected, outputs=selected.outputs | outputs, outer=outer_column)


def _join_folds(fold_of_row: Array, fold_outputs: list[Array]) -> Array:
    """Return the outputs of the folds as one array, in the order of the rows."""
    in_fold_order = np.concatenate(fold_outputs)
    in_row_order = np.empty_like(in_fold_order)
    in_row_order[np.argsort(fold_of_row, kind="stable")] = in_fold_order
    return in_row_order


def _compare_saved_models_with_refits(
    dataset: Dataset, finished: _FinishedJobs, runner: Runner
) -> dict[str, RefitComparison]:
    """Return a comparison for each saved model that can be copied and fitted here. An experiment has none."""
    if dataset.treatments is not None:
        return {}
    comparisons = {}
    for job, result in finished:
        if job.recipe.fitted:
            comparison = compare_with_refit(
                job, dataset.frame_for(job), dataset.truth, dataset.constraints.weights, result.held_out_output, runner
            )
            if comparison is not None:
                comparisons[job.name] = comparison
    return comparisons


def _collect_best_params(finished: _FinishedJobs) -> dict[str, dict[str, Any]]:
    """Return the hyperparameters of each model's refit or, with outer folds, those that were chosen most often."""
    votes: dict[str, Counter[bytes]] = {}
    for job, result in finished:
        is_refit = len(job.split_key) == 1
        if is_refit:
            # The parameters are pickled so that they can be counted, since a dictionary cannot be hashed.
            votes.setdefault(job.name, Counter())[cloudpickle.dumps(result.best_params)] += 1
    return {name: pickle.loads(counts.most_common(1)[0][0]) for name, counts in votes.items()}


def _collect_training_rows(dataset: Dataset, rows: Rows, finished: _FinishedJobs) -> Rows | None:
    """Return a sample of the training rows of each kept fit, with the models' outputs. `fold` tells the fits apart."""
    outputs_by_split: dict[_SplitKey, dict[str, Array]] = {}
    for job, result in finished:
        if result.training_output is not None:
            outputs_by_split.setdefault(job.split_key, {})[job.name] = result.training_output
    blocks = []
    for fold, (split_key, outputs) in enumerate(outputs_by_split.items()):
        train, _ = dataset.train_and_held_out(split_key)
        block = rows.select_options().take(sample_training_rows(train))
        blocks.append(replace(block, outputs=outputs, fold=np.full(len(block), fold)))
    return concatenate_rows(blocks) if blocks else None


def _collect_fold_fits(dataset: Dataset, predictions: Predictions, finished: _FinishedJobs) -> dict[str, list[FoldFit]]:
    """Return each model's kept estimators, each with a sample of the tuning rows that it did not see."""
    kept_jobs = [(job, result) for job, result in finished if job.keep_estimator]
    if not kept_jobs:
        return {}
    tuning = predictions.tuning_rows
    dataset_positions, fold_of_row = _locate_tuning_rows(dataset, predictions)
    # The slice keeps the first repeat, which is all that `dataset_positions` covers.
    case_of_row = (
        factorize_keys(tuning[CASE_COLUMN][: len(dataset_positions)]) if CASE_COLUMN in tuning.extra_columns else None
    )
    sampled_rows = sample_whole_cases(np.flatnonzero(fold_of_row < MAX_KEPT_FOLDS), case_of_row, MAX_IMPORTANCE_ROWS)

    fold_fits: dict[str, list[FoldFit]] = {}
    for job, result in kept_jobs:
        unseen_rows = sampled_rows
        if not job.recipe.fitted:
            held_out_fold = job.split_key[-1]  # It is the outer fold if there are any, as in `fold_of_row`.
            unseen_rows = sampled_rows[fold_of_row[sampled_rows] == held_out_fold]
        if not len(unseen_rows):
            continue
        frame = dataset.frame_for(job).iloc[dataset_positions[unseen_rows]]
        case_positions = unseen_rows if case_of_row is None else case_of_row[unseen_rows]
        pickled = result.pickled or job.recipe.pickled
        fold_fits.setdefault(job.name, []).append(FoldFit(job.recipe, pickled, frame, case_positions))
    return fold_fits


def _locate_tuning_rows(dataset: Dataset, predictions: Predictions) -> tuple[Array, Array]:
    """Return, for each tuning row of the first repeat, its position in the dataset and the fold that held it out."""
    if predictions.is_cross_tested:
        positions = np.concatenate([outer_split.test for outer_split in dataset.splits])
        fold_of_row = predictions.tuning_rows.outer
    elif not dataset.splits[0].folds:  # Every row is a test row, so the models are saved ones.
        positions = dataset.splits[0].test
        fold_of_row = np.zeros(len(positions), dtype=np.int8)
    else:
        only_split = dataset.splits[0]
        positions = only_split.development[only_split.folds[0] >= 0]
        fold_of_row = predictions.tuning_rows.fold
    assert fold_of_row is not None
    return positions, fold_of_row[: len(positions)]
