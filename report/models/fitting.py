"""Fitting one estimator once, reproducibly, and the records of what is kept of a fit."""

import pickle
import random
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from report.dataset.split import SplitConstraints
from report.errors import InputError
from report.models.constructing import as_input_error
from report.models.predicting import adapt_frame
from report.models.recipes import Recipe
from report.models.saved import describe_version_clash
from report.models.search import make_grid_search
from report.stats.arrays import Array, sample_indices

# Training metrics and feature importance come from the first folds, and from a sample of their rows. The sizes are
# judgements: these figures only describe a model, and more folds or rows would mostly cost time.
MAX_KEPT_FOLDS = 10
MAX_IMPORTANCE_ROWS = 2000
_MAX_TRAINING_SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class FitResult:
    """What a worker sends back after fitting an estimator and predicting with it."""

    held_out_output: Array
    """The output for the rows that were held out."""
    training_output: Array | None = None
    """The output for a sample of the training rows."""
    best_params: dict[str, Any] = field(default_factory=dict)
    """The hyperparameters that the search chose."""
    pickled: bytes | None = None
    """The fitted estimator, if the job asked for it."""
    frame: pd.DataFrame | None = None
    """A forecast's features for the held-out rows, which include its own earlier forecasts."""
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class FoldFit:
    """A fitted estimator and some rows that it did not see, on which feature importance is measured."""

    recipe: Recipe
    pickled: bytes
    frame: pd.DataFrame
    positions: Array
    """For each row of `frame`, the position of its case in `Predictions.tuning_rows`, after `combine_cases`."""


def sample_training_rows(train: Array) -> Array:
    """Return the positions among `train` on which training metrics are measured. They are the same on every call."""
    return np.asarray(train[sample_indices(len(train), _MAX_TRAINING_SAMPLE_ROWS, 0)])


@contextmanager
def run_reproducibly(recipe: Recipe) -> Iterator[list[warnings.WarningMessage]]:
    """Run a model's code so that it gives the same result on any worker, and yield the list of its warnings.

    The block runs on one thread, with the global random generators seeded and afterwards restored. An exception in it
    becomes an `InputError` that names the model.
    """
    python_state = random.getstate()
    numpy_state = np.random.get_state()  # noqa: NPY002
    random.seed(recipe.seed)
    np.random.seed(recipe.seed)  # noqa: NPY002
    action = "predict" if recipe.fitted else "fit"
    remedy = "Check its params, and the features that it is given."
    if recipe.saved_under:
        remedy = describe_version_clash(recipe.saved_under)
    elif recipe.fitted:
        remedy = "Check that the table has its columns as they were in training, or list them under features."
    try:
        with (
            as_input_error(f"{recipe.key} failed to {action}", remedy),
            _thread_pool_controller().limit(limits=1),
            warnings.catch_warnings(record=True) as caught_warnings,
        ):
            warnings.simplefilter("always")
            yield caught_warnings
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


@cache
def _thread_pool_controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def summarise_warnings(caught_warnings: list[warnings.WarningMessage]) -> tuple[str, ...]:
    """Return the category and the first line of each warning, without repeats."""
    lines = []
    for warning in caught_warnings:
        first_line = str(warning.message).strip().partition("\n")[0]
        lines.append(f"{warning.category.__name__}: {first_line}")
    return tuple(dict.fromkeys(lines))


def fit_estimator(
    recipe: Recipe, frame: pd.DataFrame, truth: Array, constraints: SplitConstraints
) -> tuple[Any, dict[str, Any]]:
    """Return the recipe's estimator fitted on these rows, and the hyperparameters that its search chose.

    The estimator includes its preprocessing. A saved model is returned as it is. `constraints` holds the rows' weights,
    and the groups and times that the folds of a search must respect.
    """
    from sklearn import config_context  # A build of scored columns is spared this import.

    estimator = pickle.loads(recipe.pickled)
    if recipe.fitted:
        return estimator, {}
    _refuse_too_few_rows(recipe, truth)
    with config_context(enable_metadata_routing=False):  # The user's setting would not reach a worker.
        return _fit_untrained(recipe, estimator, frame, truth, constraints)


def _fit_untrained(
    recipe: Recipe, estimator: Any, frame: pd.DataFrame, truth: Array, constraints: SplitConstraints
) -> tuple[Any, dict[str, Any]]:
    from report.models.preprocess import Coded
    from report.models.weights import WeightRouter, with_weight_parameter

    param_prefix = ""  # It leads from the outermost wrapper to the parameters of the user's estimator.
    fit_params = {}
    if constraints.weights is not None:
        estimator, weight_parameter = with_weight_parameter(estimator)
        if isinstance(estimator, WeightRouter):
            param_prefix = "estimator__"
        if weight_parameter:
            # Penalties and minimum leaf weights are set against the sum of the weights, so only their ratios may count.
            fit_params[weight_parameter] = constraints.weights / constraints.weights.mean()
    if recipe.preprocess:
        estimator = _with_preprocessing(recipe, estimator, frame.drop(columns=list(recipe.hidden_columns)))
        param_prefix = f"model__{param_prefix}"
        fit_params = {f"model__{name}": weights for name, weights in fit_params.items()}
    if recipe.classes:  # `Coded` passes the arguments of `fit` straight on, so their names need no prefix for it.
        estimator = Coded(estimator, recipe.classes)
        param_prefix = f"estimator__{param_prefix}"

    frame = adapt_frame(recipe, estimator, frame)
    target = truth.astype(np.int64 if recipe.classes else float)
    if not recipe.search:
        estimator.fit(frame, target, **fit_params)
        return estimator, {}
    search = make_grid_search(recipe, estimator, param_prefix, frame, truth, constraints)
    search.fit(frame, target, **fit_params)
    best_params = {name.removeprefix(param_prefix): value for name, value in search.best_params_.items()}
    return search.best_estimator_, best_params


def _refuse_too_few_rows(recipe: Recipe, truth: Array) -> None:
    if len(truth) < 2 or (recipe.classes and truth.min() == truth.max()):
        class_remark = ", all of one class" if recipe.classes else ""
        raise InputError(
            f"{recipe.key}: one fold has only {len(truth):,} training rows{class_remark}. "
            "Use fewer folds, a smaller gap or more rows."
        )


def _with_preprocessing(recipe: Recipe, estimator: Any, frame: pd.DataFrame) -> Any:
    """Return a pipeline of the default preprocessing and the estimator."""
    from sklearn.pipeline import Pipeline

    from report.models.preprocess import make_preprocessor

    preprocessor = make_preprocessor(frame, estimator, n_classes=len(recipe.classes), seed=recipe.seed)
    return Pipeline([("prepare", preprocessor), ("model", estimator)])
