"""What planning hands on: first a plan, made without fitting, and then its outcome."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from report.cases.columns import Features
from report.cases.forecast.history import SeriesHistory
from report.cases.profile import Profile
from report.config.study import StudyKeys
from report.data import Table
from report.fit.kept import FoldFit
from report.fit.recipes import Recipe
from report.fit.runner import Runner
from report.measure.arrays import Array
from report.predictions.table import Predictions, Rows, Terms
from report.results.findings import UnknownValues
from report.results.numbers import ForecastFrame
from report.results.reading import Reading
from report.results.report import Input
from report.results.study import Method, RowCounts, Span, Volume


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
    volume: Volume | None = None
    """Where the data tells it."""
    fallback_rows: dict[str, int] = field(default_factory=dict)
    history: SeriesHistory | None = None
    forecast: ForecastFrame | None = None
    series_names: Sequence[str] = ()
    unknown: dict[str, list[UnknownValues]] = field(default_factory=dict)
    """For each saved model that has an encoder."""
    reading: Reading | None = None
    whole_model: Callable[[str], bytes] | None = None
    """With `keep_model`: the file of an option that has a recipe."""
    with_unseen: Rows | None = None
    """Where some rows lack their outcome: all rows, before any was dropped, with the columns' and rules' outputs."""


@dataclass(frozen=True)
class Plan:
    table: Table
    features: Features
    terms: Terms
    counts: RowCounts
    method: Method
    fits: int
    run: Callable[[Runner], Evaluation]
    baselines: list[str]
    calendar: str = ""
    """How a forecast counts its periods, for `check`."""
    decisions: tuple[str, ...] = ()
    """How each model is fed and understood."""


class Planner(Protocol):
    """A kind's first stage."""

    def __call__(self, study: Any, folder: Path, seed: int, /) -> Plan:
        """Everything short of fitting, from the kind's own keys. Errors start with their key, relative to the study."""


def inputs_of(study: StudyKeys, *tables: Table) -> list[Input]:
    read = [Input(name=item.name, sha256=item.sha256, rows=item.rows) for table in tables for item in table.inputs]
    files = dict.fromkeys(model.file for model in study.options.values() if model.file)
    return read + [Input(name=file.name, sha256=hashlib.sha256(file.read_bytes()).hexdigest()) for file in files]


def hash_of(*columns: Array | None) -> str:
    digest = hashlib.sha256()
    for column in columns:
        if column is not None:
            digest.update(np.ascontiguousarray(column).view(np.uint8).data)
    return digest.hexdigest()
