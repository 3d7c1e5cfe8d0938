"""What the predict stage hands on: first a plan, made without fitting, and then its outcome."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from report.config.study import AnyStudy
from report.data import Table
from report.measure.arrays import Array, sample
from report.predict.columns import Features
from report.predict.forecast.history import History
from report.predict.profile import Profile
from report.predict.recipes import Recipe
from report.predict.runner import Runner
from report.predict.table import Predictions, Rows, Terms
from report.results.report import Input
from report.results.study import Method, RowCounts, Span

# Training figures and importance come from the first folds and a sample of their rows: more would only cost time.
KEPT_FOLDS = 10
IMPORTANCE_ROWS = 2000
_TRAINING_ROWS = 1000


@dataclass(frozen=True)
class FoldFit:
    """A fitted estimator, with rows that it did not see."""

    recipe: Recipe
    pickled: bytes
    frame: pd.DataFrame
    positions: Array
    """Of those rows, in `Predictions.tuning`."""


@dataclass(frozen=True)
class Evaluation:
    predictions: Predictions
    counts: RowCounts
    method: Method
    covers: Span | None
    inputs: list[Input]
    test_rows_hash: str
    profile: Profile
    recipes: dict[str, Recipe]
    features: dict[str, tuple[str, ...]]
    """Of each option that has a recipe."""
    params: dict[str, dict[str, Any]] = field(default_factory=dict)
    """What each search picked."""
    training: Rows | None = None
    """The fitted options' output on samples of their own training rows, by fold."""
    fold_fits: dict[str, list[FoldFit]] = field(default_factory=dict)
    history: History | None = None


@dataclass(frozen=True)
class Plan:
    table: Table
    features: Features
    terms: Terms
    counts: RowCounts
    method: Method
    fits: int
    run: Callable[[Runner], Evaluation]


def training_sample(train: Array) -> Array:
    return np.asarray(train[sample(len(train), _TRAINING_ROWS, 0)])


def inputs_of(study: AnyStudy, *tables: Table) -> list[Input]:
    read = [Input(name=item.name, sha256=item.sha256, rows=item.rows) for table in tables for item in table.inputs]
    files = dict.fromkeys(model.file for model in study.options.values() if model.file)
    return read + [Input(name=file.name, sha256=hashlib.sha256(file.read_bytes()).hexdigest()) for file in files]


def hash_of(*columns: Array | None) -> str:
    digest = hashlib.sha256()
    for column in columns:
        if column is not None:
            digest.update(np.ascontiguousarray(column).view(np.uint8).data)
    return digest.hexdigest()
