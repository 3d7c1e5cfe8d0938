"""Fitting one estimator once, reproducibly, and the records of what is kept of a fit."""

import inspect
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
from report.models.predicting import adapt_frame
from report.models.recipes import Recipe, as_input_error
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
    try:
        with (
            as_input_error(f"{recipe.key} failed to {action}", "Check its params, and the features that it is given."),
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
    from report.models.preprocess import Coded  # It imports scikit-learn, which a build of scored columns is spared.

    estimator = pickle.loads(recipe.pickled)
    if recipe.fitted:
        return estimator, {}
    _refuse_too_few_rows(recipe, truth)
    weight_params = _sample_weight_params(estimator, constraints)

    param_prefix = ""  # It leads from the outermost wrapper to the parameters of the user's estimator.
    if recipe.preprocess:
        estimator = _with_preprocessing(recipe, estimator, frame)
        param_prefix = "model__"
    # `Coded` passes the arguments of `fit` straight on, so their names need no prefix for it.
    fit_params = {param_prefix + name: weights for name, weights in weight_params.items()}
    if recipe.classes:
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


def _sample_weight_params(estimator: Any, constraints: SplitConstraints) -> dict[str, Array]:
    """Return the keyword argument that gives the rows' weights to the estimator's `fit`, if it can take them."""
    if constraints.weights is None:
        return {}
    parameter = _sample_weight_parameter(estimator)
    if parameter is None:
        warnings.warn(
            "its fit method takes no sample_weight, so it is trained without the rows' weights.", stacklevel=1
        )
        return {}
    # Penalties and minimum leaf weights are set against the sum of the weights, so only their ratios may count.
    return {parameter: constraints.weights / constraints.weights.mean()}


def _sample_weight_parameter(estimator: Any) -> str | None:
    """Return the name under which the estimator's `fit` takes weights. A pipeline passes them to its last step."""
    steps = getattr(estimator, "steps", None)
    if not steps:
        return "sample_weight" if "sample_weight" in inspect.signature(estimator.fit).parameters else None
    step_name, last_step = steps[-1][:2]
    parameter = _sample_weight_parameter(last_step)
    return None if parameter is None else f"{step_name}__{parameter}"
