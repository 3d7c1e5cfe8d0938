"""Preparing the input of a saved model: the table's columns as its training script most likely read them.

A model that is fitted here gets the table's cleaned values. A saved model gets the values that pandas reads. What else
its script did to them is not on record, so the usual conversions are tried, but only if the model raises an error.
"""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from report.data import Table
from report.errors import InputError, quote_names
from report.models.encoders import EncoderMonitor
from report.models.fitting import run_reproducibly
from report.models.predicting import match_feature_names, predict
from report.models.recipes import Recipe
from report.results import UnknownValues
from report.stats.arrays import Array, sample_indices

# A judgement: enough rows to estimate the share of unknown values, and few enough to try many conversions quickly.
_MAX_TRIAL_ROWS = 2000
# The options of `pandas.read_csv` for numbers such as 1234,5 or 1.234,5 or 1,234.5.
_SEPARATOR_OPTIONS = ({"decimal": ","}, {"decimal": ",", "thousands": "."}, {"thousands": ","})
_NUMERIC_KINDS = "iuf"

_Columns = dict[str, "pd.Series[Any]"]
_Conversions = dict[str, _Columns]
"""The converted columns, under the words that describe each conversion to the user."""


@dataclass(frozen=True)
class ModelInput:
    """The features that a saved model gets, and what was learnt while preparing them."""

    frame: pd.DataFrame
    """The columns under the table's headers. `predict` gives them the model's own names and order."""
    notes: list[str] = field(default_factory=list)
    """What was decided on the way, as phrases that follow the model's id."""
    unknown_values: list[UnknownValues] | None = None
    """The columns whose values its encoders do not know, or None if it has no encoder to ask."""


def prepare_saved_inputs(
    table: Table, recipes: dict[str, Recipe], features: dict[str, tuple[str, ...]], derived: Sequence[str] = ()
) -> dict[str, ModelInput]:
    """Return the input of each saved model among `recipes`. `derived` names the columns that a forecast adds later."""
    return {
        name: _prepare_input(table, recipe, features[name], derived)
        for name, recipe in recipes.items()
        if recipe.fitted
    }


def describe_models(recipes: dict[str, Recipe], saved_inputs: dict[str, ModelInput]) -> tuple[str, ...]:
    """Return the lines in which the `check` command says how each model is understood, and what it gets."""
    lines = []
    for name, recipe in recipes.items():
        notes = list(recipe.notes)
        if name in saved_inputs:
            notes += saved_inputs[name].notes
        lines += [f"{name} {note}" for note in notes]
    return tuple(lines)


def unknown_values_by_model(saved_inputs: dict[str, ModelInput]) -> dict[str, list[UnknownValues]]:
    """Return the columns with unknown values, for each saved model that has an encoder."""
    return {
        name: model_input.unknown_values
        for name, model_input in saved_inputs.items()
        if model_input.unknown_values is not None
    }


def _prepare_input(table: Table, recipe: Recipe, features: Sequence[str], derived: Sequence[str]) -> ModelInput:
    """Return a saved model's input, with the fewest conversions under which it predicts some trial rows."""
    plain_columns = {name: table.as_pandas(name) for name in features}
    reread_columns = _reread_numbers(table, plain_columns)
    columns = plain_columns | reread_columns
    estimator = pickle.loads(recipe.pickled)
    monitor = EncoderMonitor(estimator)
    trial_rows = _pick_trial_rows(table, columns)
    name_by_header = match_feature_names(recipe, [*features, *derived])
    before_rereading = {name: plain_columns[name] for name in reread_columns}
    index = pd.RangeIndex(len(table))

    errors = []
    for conversions in _conversions_to_try(table, columns, before_rereading, monitor.known_texts):
        converted = {name: values for conversion in conversions.values() for name, values in conversion.items()}
        frame = pd.DataFrame(columns | converted, index=index, copy=False)
        trial_frame = frame.iloc[trial_rows].assign(**dict.fromkeys(derived, 1.0))
        monitor.calls.clear()
        try:
            with run_reproducibly(recipe):
                predict(recipe, estimator, trial_frame)
        except InputError as error:
            errors.append(error)
            continue
        unknown_values = _find_unknown_values(monitor, trial_frame[list(features)], name_by_header, derived)
        still_reread = {name: values for name, values in reread_columns.items() if name not in converted}
        applied = {"with the file's decimal and thousands marks": still_reread} | conversions
        notes = _describe_input(name_by_header, applied, unknown_values)
        has_encoder = bool(monitor.calls or monitor.known_texts)
        return ModelInput(frame, notes, unknown_values if has_encoder else None)

    # The error is not raised: a forecast's trial rows have made-up lags, so only the real run can tell.
    notes = [
        *_describe_input(name_by_header, {}, []),
        f"failed on a few trial rows, which may stop the build: {errors[0]}",
    ]
    return ModelInput(pd.DataFrame(columns, index=index, copy=False), notes)


def read_column_as(table: Table, name: str, dtype: Any, *, infinite_as_missing: bool) -> "pd.Series[Any]":
    """Return a column of new rows for a saved model that got this column as `dtype` during the build."""
    if isinstance(dtype, pd.CategoricalDtype):
        labels = read_column_as(table, name, dtype.categories.dtype, infinite_as_missing=infinite_as_missing)
        new_categories = pd.Index(labels.dropna().unique()).difference(dtype.categories)
        if new_categories.empty:
            return labels.astype(dtype)
        return labels.astype(pd.CategoricalDtype(dtype.categories.append(new_categories), dtype.ordered))
    if isinstance(dtype, pd.StringDtype):
        return table.as_pandas(name, dtype="str").astype(dtype)

    values = table.as_pandas(name)
    if dtype.kind == "M":  # Dates
        return values if values.dtype.kind == "M" else table.feature(name)
    if dtype.kind not in _NUMERIC_KINDS:
        return values
    reread = _reread_with_separators(table, name, values)
    if reread is not None:
        values = reread
    if infinite_as_missing or values.dtype.kind not in _NUMERIC_KINDS:
        values = table.feature(name)
    return values.astype(dtype) if dtype.kind == "f" else values


def _reread_numbers(table: Table, plain_columns: _Columns) -> _Columns:
    """Return the columns of numbers that pandas reads rightly only when it is told their separators."""
    reread_columns = {}
    for name, plain_values in plain_columns.items():
        values = _reread_with_separators(table, name, plain_values)
        if values is not None:
            reread_columns[name] = values
    return reread_columns


def _reread_with_separators(table: Table, name: str, plain_values: "pd.Series[Any]") -> "pd.Series[Any] | None":
    """Return a column as pandas reads it with the file's decimal and thousands separators.

    If the file writes 1.234,5, the training script must have said so. The separators are those under which pandas
    agrees with the table's own numbers. The result is None if `plain_values` agree already, or no separators do.
    """
    if table.kind(name) != "number":
        return None
    numbers = table.numbers(name, allow_infinite=True)
    is_finite = np.isfinite(numbers)

    def agrees(values: "pd.Series[Any]") -> bool:
        if values.dtype.kind not in _NUMERIC_KINDS:
            return False
        return np.allclose(values[is_finite].to_numpy(float), numbers[is_finite], rtol=1e-3)

    if agrees(plain_values):
        return None
    for separators in _SEPARATOR_OPTIONS:
        values = table.as_pandas(name, **separators)
        if agrees(values):
            return values
    return None


def _pick_trial_rows(table: Table, columns: _Columns) -> Array:
    """Return the positions of a sample of rows, and of the first word or infinite value in each column of numbers."""
    positions = [sample_indices(len(table), _MAX_TRIAL_ROWS, 0)]
    for name, values in columns.items():
        if table.kind(name) == "number":
            is_finite_number = np.isfinite(pd.to_numeric(values, errors="coerce").astype(float))
            positions.append(np.flatnonzero(values.notna() & ~is_finite_number)[:1])
    return np.unique(np.concatenate(positions))


def _conversions_to_try(
    table: Table, columns: _Columns, before_rereading: _Columns, known_texts: set[str]
) -> Iterator[_Conversions]:
    """Yield no conversion at all, then each one that would change a column, then each pair of those, and so on.

    `before_rereading` holds the columns that `_reread_numbers` replaced, as pandas reads them by default.
    """
    yield {}
    to_text = _numbers_known_as_text(table, columns, known_texts)
    text_columns = {name: values for name, values in columns.items() if _is_text(values)}
    # A column whose words the model knows is meant to be text, whatever the table takes it for.
    unrecognised = {name for name, values in text_columns.items() if not _is_known_text(values, known_texts)}
    kinds = {name: table.kind(name) if name in unrecognised else "text" for name in text_columns}

    def cleaned_columns(*wanted_kinds: str) -> _Columns:
        return {name: table.feature(name) for name, kind in kinds.items() if kind in wanted_kinds}

    conversions = {
        "as text, since it refuses numbers": to_text,
        "without decimal or thousands marks, since it refuses numbers": before_rereading,
        "as numbers, since it refuses text": cleaned_columns("number", "boolean", "empty"),
        "with infinite values as missing, since it refuses them": {
            name: table.feature(name) for name in columns if table.count_infinite(name)
        },
        "as dates, since it refuses text": cleaned_columns("date"),
        "as categories, since it refuses text": {
            name: values.astype("category") for name, values in text_columns.items() if kinds[name] == "text"
        },
    }
    yield from _nonempty_subsets(conversions)


def _nonempty_subsets(conversions: _Conversions) -> Iterator[_Conversions]:
    """Yield every combination of the conversions that change some column, the smallest first."""
    applicable = [(description, columns) for description, columns in conversions.items() if columns]
    for size in range(1, len(applicable) + 1):
        for combination in combinations(applicable, size):
            yield dict(combination)


def _numbers_known_as_text(table: Table, columns: _Columns, known_texts: set[str]) -> _Columns:
    """Return, as they are written, the columns that pandas reads as numbers but the model knows as text, like "007"."""
    if not known_texts:
        return {}
    as_written = {name: table.as_pandas(name, dtype="str") for name, values in columns.items() if not _is_text(values)}
    return {name: values for name, values in as_written.items() if _is_known_text(values, known_texts)}


def _is_text(values: "pd.Series[Any]") -> bool:
    return bool(pd.api.types.is_string_dtype(values.dtype))


def _is_known_text(values: "pd.Series[Any]", known_texts: set[str]) -> bool:
    """Return whether a column is text, and over half of its values are among the model's categories."""
    return _is_text(values) and 2 * values.isin(known_texts).sum() > values.count()


def _find_unknown_values(
    monitor: EncoderMonitor, trial_frame: pd.DataFrame, name_by_header: dict[str, str], derived: Sequence[str]
) -> list[UnknownValues]:
    """Return the columns whose values the model's encoders do not know, under the table's headers."""
    header_by_name = {name: header for header, name in name_by_header.items()}
    return [
        unknown.replace(column=header_by_name.get(unknown.column, unknown.column))
        for unknown in monitor.find_unknown_values(trial_frame.rename(columns=name_by_header))
        if unknown.column not in derived
    ]


def _describe_input(
    name_by_header: dict[str, str], conversions: _Conversions, unknown_values: list[UnknownValues]
) -> list[str]:
    """Return the notes on which columns a saved model gets, under what names and in what form."""
    notes = [f"gets {quote_names(name_by_header)} as pandas reads them"]
    for header, name in name_by_header.items():
        if header != name:
            notes.append(f"gets {header!r} under the name {name!r}")
    for description, columns in conversions.items():
        if columns:
            notes.append(f"gets {quote_names(list(columns))} {description}")
    for unknown in unknown_values:
        notes.append(
            f"was not trained on {unknown.share:.0%} of the values of {unknown.column!r}: it gets {unknown.handed!r}, "
            f"for example, but knows {unknown.known!r}. The check unknown_to_model will fail"
        )
    return notes
