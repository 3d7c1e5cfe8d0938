"""Running a model's code reproducibly, and the records of what is kept of a fit."""

import random
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from report.models.constructing import as_input_error
from report.models.recipes import Recipe
from report.models.saved import describe_version_clash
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
def run_reproducibly(recipe: Recipe, *, threaded: bool = False) -> Iterator[list[warnings.WarningMessage]]:
    """Run a model's code so that it gives the same result on any worker, and yield the list of its warnings.

    The block runs with the global random generators seeded, and on one thread unless it is `threaded`. An exception in
    it becomes an `InputError` that names the model.
    """
    action = "predict" if recipe.fitted else "fit"
    remedy = "Check its params, and the features that it is given."
    if recipe.saved_under:
        remedy = describe_version_clash(recipe.saved_under)
    elif recipe.fitted:
        remedy = "Check that the table has its columns as they were in training, or list them under features."
    with (
        as_input_error(f"{recipe.key} failed to {action}", remedy),
        _thread_pool_controller().limit(limits=1, user_api="blas" if threaded else None),
        run_seeded(recipe.seed) as caught_warnings,
    ):
        yield caught_warnings


@contextmanager
def run_seeded(seed: int) -> Iterator[list[warnings.WarningMessage]]:
    """Run a block with the global random generators seeded, and yield the list of its warnings, which are not shown."""
    python_state = random.getstate()
    numpy_state = np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        with warnings.catch_warnings(record=True) as caught_warnings:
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
