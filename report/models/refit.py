"""Reference fits that show whether a model from elsewhere was trained on the rows that test it.

A model that has seen the rows does as well as a copy does on its own training rows, and better than the copy does on
held-out rows. The comparison is this project's own, and the check `seen_in_training` judges it. Here the *refit* is
that copy, and not the fit on all development rows that `cross_validation.py` calls so.

An honest but underconfident model gives probabilities that look like those of training rows. The check clears it if a
stock model comes near its AUC, which `defer_reference_auc` measures.
"""

import pickle
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from report.data.table import Table
from report.dataset.split import SplitConstraints, assign_folds
from report.errors import InputError
from report.models.adapters import adapter_for
from report.models.fitting import FitResult, run_reproducibly
from report.models.predicting import adapt_frame, apply_transform, encode_classes, predict
from report.models.recipes import Recipe
from report.models.runner import Job, Runner
from report.stats.arrays import Array, Floats, sample_indices, take_optional

# Five folds are the convention, and scikit-learn's default.
_N_FOLDS = 5
# Both are judgements: more rows would slow the build for the sake of one check, and fewer could show nothing.
_MAX_ROWS = 20_000
_MIN_ROWS = 100
# The job with this in place of a fold trains on all rows, and predicts them all.
_NO_FOLD = -1
_SOLUTION_TOLERANCE = 1e-6


@dataclass(frozen=True)
class RefitComparison:
    """The outputs of a saved model, and of a copy that was fitted here, on the same rows."""

    truth: Array
    """The target as an estimator is fitted on it. With an exposure, that is each row's rate."""
    weights: Floats | None
    """The weights of a regression's rows, which include their exposure."""
    saved_output: Array
    """The output of the saved model."""
    out_of_fold_output: Array
    """The output of the copy when it was fitted on the other folds."""
    in_sample_output: Array
    """The output of the copy when it was fitted on all the rows."""


@dataclass(frozen=True)
class _RefitData:
    """The rows that the fits of the copy share."""

    frame: pd.DataFrame
    truth: Array
    weights: Floats | None
    fold_of_row: Array


def compare_with_refit(
    job: Job, frame: pd.DataFrame, truth: Array, weights: Floats | None, saved_output: Array, runner: Runner
) -> RefitComparison | None:
    """Return a saved model's output beside that of a copy that is fitted here, on a sample of the rows.

    The result is None if there are too few rows, or if the model cannot be copied and fitted on `frame`.
    """
    recipe = job.recipe
    positions = sample_indices(len(truth), _MAX_ROWS, recipe.seed)
    if len(positions) < _MIN_ROWS:
        return None
    sample_truth = truth[positions]
    strata = sample_truth if recipe.classes else np.zeros(len(positions), dtype=np.int8)
    fold_of_row = assign_folds(SplitConstraints(strata), _N_FOLDS, np.random.default_rng(recipe.seed))

    # The rate of a row with little exposure is mostly noise, so a copy that ignored the weights would be handicapped.
    sample_weights = None if recipe.classes else take_optional(weights, positions)
    data = _RefitData(frame.iloc[positions], sample_truth, sample_weights, fold_of_row)
    jobs = [Job(job.name, recipe, job.features, (fold,)) for fold in (_NO_FOLD, *range(_N_FOLDS))]
    label = f"Checking whether {job.name} was trained on these rows"
    outputs = [result.held_out_output for result in runner.run(_run_job, data, jobs, label)]
    if any(len(output) == 0 for output in outputs):
        return None
    in_sample_output, *fold_outputs = outputs
    out_of_fold_output = np.empty_like(in_sample_output)
    out_of_fold_output[np.argsort(fold_of_row, kind="stable")] = np.concatenate(fold_outputs)
    return RefitComparison(sample_truth, sample_weights, saved_output[positions], out_of_fold_output, in_sample_output)


def _run_job(data: _RefitData, job: Job) -> FitResult:
    """Fit a copy of the saved model without the job's fold, and predict that fold. A failure gives an empty output."""
    (fold,) = job.split_key
    is_held_out = data.fold_of_row == fold
    with suppress(Exception), run_reproducibly(job.recipe):  # The user's code may raise anything.
        training_weights = take_optional(data.weights, ~is_held_out)
        estimator = _fit_copy(job.recipe, data.frame[~is_held_out], data.truth[~is_held_out], training_weights)
        frame_to_predict = data.frame[is_held_out] if is_held_out.any() else data.frame
        # A classifier's copy learns the study's own classes, so its scores need no repair.
        recipe = replace(job.recipe, transform=None, reversed=False) if job.recipe.classes else job.recipe
        return FitResult(predict(recipe, estimator, frame_to_predict))
    return FitResult(np.empty(0))


def _fit_copy(recipe: Recipe, frame: pd.DataFrame, truth: Array, weights: Floats | None) -> object:
    """Return a clone of a saved model, fitted on these rows with the model's own column names and class labels."""
    from sklearn.base import clone
    from sklearn.frozen import FrozenEstimator

    from report.models.weights import with_weight_parameter

    saved_model = pickle.loads(recipe.pickled)
    target = truth
    if recipe.classes:
        labels = np.asarray(saved_model.classes_)
        label_by_code = dict(zip(encode_classes(recipe, saved_model, labels).tolist(), labels, strict=True))
        target = np.array([label_by_code[code] for code in truth.tolist()])
    elif recipe.transform:
        target = _undo_transform(recipe, saved_model, frame, truth)
    template = saved_model.estimator if isinstance(saved_model, FrozenEstimator) else saved_model
    # Repeating a search would be slow, and the estimator that it chose tells as much.
    copy = clone(getattr(template, "best_estimator_", template))
    adapter_for(copy).prepare_for_fitting()
    weight_params = {}
    if weights is not None:
        copy, parameter = with_weight_parameter(copy)
        weight_params = {parameter: weights / weights.mean()} if parameter else {}
    return copy.fit(adapt_frame(recipe, saved_model, frame), target, **weight_params)


def _undo_transform(recipe: Recipe, saved_model: object, frame: pd.DataFrame, truth: Array) -> Array:
    """Return the target on the scale that the model learnt, by solving its `transform` for each row.

    This raises if some row has no solution, as a target of 0 has none under `exp(prediction)`.
    """
    from scipy.optimize import newton

    def miss(output: Array) -> Array:
        # On this scale a logarithm's inverse is nearly a straight line, which the secant method needs.
        return np.asarray(np.arcsinh(apply_transform(recipe, output, frame)) - np.arcsinh(truth))

    own_output = predict(replace(recipe, transform=None), saved_model, frame)
    solution = newton(miss, own_output, full_output=True)
    if not solution.converged.all() or not np.allclose(miss(solution.root), 0, atol=_SOLUTION_TOLERANCE):
        raise ArithmeticError("the transform cannot be undone")
    return np.asarray(solution.root)


def defer_reference_auc(table: Table, excluded: Collection[str], truth: Array, seed: int) -> Callable[[], float | None]:
    """Return a function that tells how well the table's columns, apart from `excluded`, can predict the target.

    It gives the cross-validated AUC of a stock gradient-boosting model, or None if fewer than two columns are usable.
    Few builds need it, so the fit waits until it is called. The function holds a sample, and not the table.
    """
    positions = sample_indices(len(truth), _MAX_ROWS, seed)
    sample_table = table.take(positions)
    sample_truth = truth[positions]
    rank_columns = []
    for name in sample_table.loaded_names:
        if name not in excluded:
            with suppress(InputError):
                # Trees need only the order of the values, and ranks take little memory.
                ranks, _ = pd.factorize(sample_table.feature(name), sort=True)
                rank_columns.append(ranks.astype(np.int16))
    if len(rank_columns) < 2:
        return lambda: None

    def cross_validated_auc() -> float:
        from sklearn.ensemble import HistGradientBoostingClassifier
        from sklearn.model_selection import cross_val_score

        model = HistGradientBoostingClassifier(max_depth=3, early_stopping=False, random_state=seed)
        return float(cross_val_score(model, np.column_stack(rank_columns), sample_truth, scoring="roc_auc").mean())

    return cross_validated_auc
