"""The records that planning hands on: a study's cases, the plan of its fits, and the fitted study."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from report.config.study import StudyKeys
from report.data import Table
from report.data.row_origins import RowOrigins
from report.dataset.column_sample import ColumnSample
from report.dataset.columns import Features
from report.dataset.profile import Profile
from report.dataset.row_meaning import MissingRowKey
from report.dataset.row_numbers import number_predictions
from report.dataset.small_periods import published_span
from report.dataset.targets import Target
from report.models.fitting import FoldFit
from report.models.matching import unknown_values_by_model
from report.models.recipes import Recipe
from report.models.refit import RefitComparison
from report.models.runner import Runner
from report.models.trial import ModelInput
from report.planning.learning_curve import SampleFit
from report.planning.output_sample import OutputSample
from report.predictions import Predictions, Rows, StudySpec, span_of_times
from report.results import (
    ForecastSetup,
    InputFingerprint,
    ParseSettings,
    RowCounts,
    TimeSpan,
    UnknownValues,
    ValidationMethod,
)
from report.stats.arrays import Array


@dataclass(frozen=True, kw_only=True)
class Cases:
    """The rows that a study evaluates, and its models, before any fit. Tables and forecasts each have a subclass."""

    table: Table
    rows: Rows
    spec: StudySpec
    counts: RowCounts
    features: Features
    recipes: dict[str, Recipe]
    """The options that are estimators or saved models, and not columns or rules."""
    saved_inputs: dict[str, ModelInput]
    """The input of each saved model."""
    segments: dict[str, pd.Series]
    """The columns by which the results are broken down, before they are binned."""
    missing_row_key: MissingRowKey | None = None
    """The config key that seems to be missing, if a row does not seem to be one case."""
    source_table: Table | None = None
    """The table as it was read. It is kept only if an extension gets its columns."""

    def fitted_study_fields(self) -> dict[str, Any]:
        """Return the keyword arguments of `FittedStudy` that no fit changes."""
        # A forecast's rows are periods, whose exact dates are private to nobody.
        time_span = (
            published_span(self.rows.time) if self.spec.task.has_independent_rows else span_of_times(self.rows.time)
        )
        return {
            "counts": self.counts,
            "time_span": time_span,
            "recipes": self.recipes,
            "unknown_values": unknown_values_by_model(self.saved_inputs),
            "features": self.features.by_model,
            "features_listed": self.features.are_listed,
            "missing_row_key": self.missing_row_key,
        }


@dataclass(frozen=True, kw_only=True)
class FittedStudy:
    """A study after its fits: the predictions, and all else that the evaluation and the checks need of the data."""

    predictions: Predictions
    counts: RowCounts
    method: ValidationMethod
    time_span: TimeSpan | None
    """The first and last time of the evaluated rows."""
    inputs: list[InputFingerprint]
    test_rows_hash: str
    """A hash that tells whether another build was tested on the same rows."""
    data_hash: str | None = None
    """A hash of all the rows, for a study whose test rows may be drawn from them by a seed."""
    target: Target | None = None
    printable_config: StudyKeys | None = None
    """The study's config as it may be printed, if that is not as it is written."""
    profile: Profile
    output_sample: OutputSample
    column_sample: ColumnSample | None = None
    """The columns that are searched for weak spots. A forecast and an experiment have none."""
    recipes: dict[str, Recipe]
    features: dict[str, tuple[str, ...]]
    """The features of each option that has a recipe."""
    features_listed: bool = False
    """Whether the config names the features, so that `exclude` cannot remove one."""
    best_params: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The hyperparameters that each model's search chose."""
    training_samples: dict[str, int] = field(default_factory=dict)
    """The number of rows that each model was fitted on, if screening showed that it need not get them all."""
    training_rows: Rows | None = None
    """The fitted options' outputs on samples of their own training rows, by fold."""
    fold_fits: dict[str, list[FoldFit]] = field(default_factory=dict)
    """Each model's estimators and held-out rows, on which feature importance is measured."""
    predict_without: Callable[[str, Sequence[str]], Predictions] | None = None
    """A function that fits a model again without some columns, and returns its outputs on the rows of `predictions`."""
    fit_on_samples: Callable[[str], list[SampleFit]] | None = None
    """With `learning_curve`, a function that fits a model on samples of several sizes, the smallest first."""
    fallback_rows: dict[str, int] = field(default_factory=dict)
    """For a forecast's seasonal baselines, the number of test rows that lacked last season's value."""
    forecast: ForecastSetup | None = None
    series_names: Sequence[str] = ()
    unknown_values: dict[str, list[UnknownValues]] = field(default_factory=dict)
    """The columns with values that its encoders do not know, for each saved model that has an encoder."""
    reading: ParseSettings | None = None
    """How the table was read, so that new rows can be read in the same way."""
    load_whole_model: Callable[[str], Any] | None = None
    """With `keep_model`, a function that returns the `WholeModel` of an option that has a recipe."""
    rows_with_unlabelled: Rows | None = None
    """If some rows lack an outcome that is due, all rows but the pending, with the outputs of columns and rules."""
    reruns_by_time_column: Mapping[str, Callable[[], Predictions]] = field(default_factory=dict)
    """For each other column that may be the rows' time, a function that runs the study again, split by that column."""
    compute_reference_auc: Callable[[], float | None] = lambda: None
    """A function that returns the out-of-fold AUC of a stock model on the columns that hold no prediction."""
    refit_comparisons: dict[str, RefitComparison] = field(default_factory=dict)
    """The comparison with a copy that is fitted here, for each saved model that can be copied."""
    table_origins: RowOrigins | None = None
    """Where the table's rows came from, if the predictions do not have their row numbers yet."""
    own_columns: pd.DataFrame | None = None
    """Every column of the table for the test rows, if an extension gets them."""
    event_rows: Rows | None = None
    """With `events`, the test rows before they were combined into events."""
    missing_row_key: MissingRowKey | None = None
    """The config key that seems to be missing, if a row does not seem to be one case."""

    def with_row_numbers(self) -> Self:
        """Return the study with the row numbers of its predictions. Call this once the table has been freed."""
        if self.table_origins is None:
            return self
        return replace(self, predictions=number_predictions(self.predictions, self.table_origins), table_origins=None)


@dataclass(frozen=True)
class Plan:
    """A study whose data has been read, checked and split, and whose models are ready to be fitted."""

    cases: Cases
    method: ValidationMethod
    n_fits: int
    """An upper bound on the number of fits."""
    run: Callable[[Runner], FittedStudy]
    """The function that carries out the fits."""
    baselines: list[str]
    """The ids of the baselines that the models will be compared with."""
    calendar: str = ""
    """How a forecast counts its periods, in words for the `check` command."""
    screening_rows: int | None = None
    """The size of the sample on which the models will be compared first, if they will."""


def list_inputs(study_config: StudyKeys, recipes: dict[str, Recipe], *tables: Table) -> list[InputFingerprint]:
    """Return the name and hash of everything that a study read: the tables' sources, then the saved models' files."""
    inputs = [
        InputFingerprint(name=study_config.public_file_name(source.name), sha256=source.sha256, rows=source.n_rows)
        for table in tables
        for source in table.inputs
    ]
    for name in study_config.options_from_files:
        keys = study_config.options[name]
        sha256 = recipes[name].file_hash
        assert sha256 is not None
        inputs.append(InputFingerprint(name=study_config.public_file_name(keys.file_name), sha256=sha256))
    return inputs


def hash_arrays(*columns: Array | None) -> str:
    """Return the SHA-256 of the arrays' bytes, skipping any that is None."""
    digest = hashlib.sha256()
    for column in columns:
        if column is not None:
            digest.update(np.ascontiguousarray(column).view(np.uint8).data)
    return digest.hexdigest()
