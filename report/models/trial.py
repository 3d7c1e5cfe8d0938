"""Preparing the input of a saved model from what it declares, and trying the model on a few rows."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from report.data import Table
from report.errors import InputError, quote_names
from report.models.adapters import adapter_for
from report.models.adapters.base import NUMBER, UNDECLARED, ColumnType
from report.models.encoders import EncoderMonitor
from report.models.fitting import run_reproducibly
from report.models.inputs import Feature, read_column_otherwise, read_declared_column, read_other_spellings
from report.models.predicting import as_output_array, call_model, match_feature_names
from report.models.recipes import Recipe
from report.results import UnknownValues
from report.stats.arrays import Array, sample_indices

# A judgement: enough rows to estimate the share of unknown values, and few enough to take no noticeable time.
_MAX_TRIAL_ROWS = 2000
_MAX_LISTED_COLUMNS = 50
_UNKNOWN_CATEGORY = "a category that no model knows"
_KINDS_OF_WORDS = ("text", "label", "category")
_FRAME_NAMES = {"pandas": "", "polars": ", in a Polars frame", "numpy": ", in a NumPy array"}

_Columns = dict[str, tuple["pd.Series[Any]", Feature]]
"""The values and the form of each column, by its header."""


@dataclass(frozen=True)
class ModelInput:
    """The columns that a saved model gets, and what was learnt while preparing them."""

    frame: pd.DataFrame
    """The columns under the table's headers. `predict` gives them the model's own names and order."""
    features: dict[str, Feature]
    """The form of each column."""
    notes: list[str]
    """How the columns were matched, as phrases that follow the model's id."""
    unknown_values: list[UnknownValues] | None = None
    """The columns whose values it does not know, or None if it lists no categories."""


@dataclass(frozen=True)
class _Trial:
    """A copy of a saved model, to be run on a few rows while its encoders are watched."""

    recipe: Recipe
    model: Any
    monitor: EncoderMonitor
    rows: Array
    derived: Sequence[str]

    def frame(self, columns: _Columns) -> pd.DataFrame:
        """Return the trial rows, with a made-up value for each feature that a forecast derives."""
        frame = pd.DataFrame({header: values.iloc[self.rows] for header, (values, _) in columns.items()})
        return frame.assign(**dict.fromkeys(self.derived, 1.0))

    def error_on(self, columns: _Columns) -> InputError | None:
        """Run the model, and return what it raises, if anything."""
        self.monitor.calls.clear()
        try:
            with run_reproducibly(self.recipe):
                call_model(self.recipe, self.model, self.frame(columns))
        except InputError as error:
            return error
        return None

    def output_on(self, columns: _Columns) -> Array | None:
        """Return the model's output with a row for each trial row, or None if it raises."""
        with suppress(InputError), run_reproducibly(self.recipe):
            output = call_model(self.recipe, self.model, self.frame(columns))
            return as_output_array(output).reshape(len(self.rows), -1)
        return None


def prepare_saved_input(
    table: Table, recipe: Recipe, headers: Sequence[str], extra_columns: Sequence[str], derived: Sequence[str]
) -> ModelInput:
    """Return a saved model's input. Raise `InputError` if the model fails on a few rows of it.

    `headers` are the model's features. It gets `extra_columns` as well, but may not need them. `derived` names the
    columns that a forecast adds later.
    """
    model = pickle.loads(recipe.pickled)
    given = [*(header for header in headers if header not in recipe.hidden_columns), *derived]
    name_by_header = match_feature_names(recipe, given)
    _refuse_wrong_columns(recipe, given, name_by_header)

    trial_rows = _pick_trial_rows(table, headers)
    declared = _declared_types(table, recipe, model, name_by_header, trial_rows)
    columns = {header: read_declared_column(table, header, declared.get(header, NUMBER)) for header in headers}
    columns = _with_extra_columns(table, columns, extra_columns)
    notes = list(_describe_matching(recipe, name_by_header, declared, gets_whole_rows=bool(extra_columns)))

    trial = _Trial(recipe, model, EncoderMonitor(model), trial_rows, derived)
    for header in [header for header in columns if declared.get(header) == ColumnType("label")]:
        if spelling := _find_better_spelling(table, trial, columns, header):
            columns[header] = spelling
            notes.append(f"gets {header!r} as text, since it knows more of that column's values in that form")
    error = trial.error_on(columns)
    if error and (other_forms := _find_other_forms(table, trial, columns, declared)):
        error = None
        columns |= other_forms
        notes += [f"gets {header!r} as {_name_form(values)}" for header, (values, _) in other_forms.items()]
    if error and not derived:
        raise error

    unknown_values = None
    if error:  # A forecast's trial rows have made-up lags, so only the real run can tell.
        notes.append(f"failed on a few trial rows, which may stop the build: {error}")
    else:
        unknown_values = _find_unknown_values(trial, columns, name_by_header, declared)
        notes += map(_describe_unknown_values, unknown_values or ())
    return ModelInput(
        frame=pd.DataFrame({header: values for header, (values, _) in columns.items()}, copy=False),
        features={header: feature for header, (_, feature) in columns.items()},
        notes=notes,
        unknown_values=unknown_values,
    )


def _declared_types(
    table: Table, recipe: Recipe, model: Any, name_by_header: dict[str, str], trial_rows: Array
) -> dict[str, ColumnType]:
    """Return what the model declares of each column that it gets, by the column's header."""
    header_by_name = {name: header for header, name in name_by_header.items()}
    with run_reproducibly(recipe):
        adapter = adapter_for(model)
        # The model's inputs include any that it drops, and any that a forecast derives. The table may have neither.
        headers = [header_by_name.get(name) for name in adapter.column_names or header_by_name]
        samples = [
            table.feature(header).iloc[trial_rows] if header and header in table.names else None for header in headers
        ]
        types = adapter.column_types(samples)
    return {header: column_type for header, column_type in zip(headers, types, strict=True) if header is not None}


def _refuse_wrong_columns(recipe: Recipe, given: Sequence[str], name_by_header: dict[str, str]) -> None:
    """Raise `InputError` if the model would lack a column that it names, or get another number than it takes."""
    lacking = [name for name in recipe.asks_for or () if name not in name_by_header.values()]
    if lacking:
        raise InputError(
            f"{recipe.key}: it was trained on {quote_names(lacking)}, which it would not get. "
            f"It takes {len(recipe.asks_for or ())} columns, and would get {quote_names(given)}. Correct its features."
        )
    if recipe.takes_columns_by_position and len(given) != recipe.n_columns:
        raise InputError(
            f"{recipe.key}: it was trained on {recipe.n_columns} columns without names, and would get {len(given)}: "
            f"{quote_names(given)}. List its columns under features, in the order of training."
        )


def _pick_trial_rows(table: Table, headers: Sequence[str]) -> Array:
    """Return the positions of a sample of rows, and of the first gap or infinite value in each column of numbers."""
    positions = [sample_indices(len(table), _MAX_TRIAL_ROWS, 0)]
    for header in headers:
        if table.kind(header) == "number":
            numbers = table.numbers(header, allow_infinite=True)
            positions += [np.flatnonzero(np.isnan(numbers))[:1], np.flatnonzero(np.isinf(numbers))[:1]]
    return np.unique(np.concatenate(positions))


def _with_extra_columns(table: Table, columns: _Columns, extra_columns: Sequence[str]) -> _Columns:
    """Return the columns together with the extra ones that can be read, in the order of the table."""
    all_columns = {}
    for header in extra_columns:
        if header in columns:
            all_columns[header] = columns[header]
            continue
        with suppress(InputError):
            values, feature = read_declared_column(table, header, UNDECLARED)
            all_columns[header] = (values, replace(feature, optional=True))
    return all_columns | columns


def _find_better_spelling(
    table: Table, trial: _Trial, columns: _Columns, header: str
) -> tuple["pd.Series[Any]", Feature] | None:
    """Return a column of codes as the texts that the model knows best, or None if it knows them as they are.

    This is for a model that does not list its categories, and silently takes 7, "7.0" and "007" for three. It knows a
    row's value if it predicts otherwise for that than for a made-up one.
    """
    values, feature = columns[header]
    if pd.api.types.infer_dtype(values) not in ("integer", "floating", "boolean"):
        return None
    made_up = pd.Series(_UNKNOWN_CATEGORY, index=values.index, dtype=object)
    output_if_unknown = trial.output_on(columns | {header: (made_up, feature)})

    def count_known_rows(spelling: tuple["pd.Series[Any]", Feature]) -> int:
        output = trial.output_on(columns | {header: spelling})
        return 0 if output is None else int((output != output_if_unknown).any(axis=1).sum())

    best = max([columns[header], *read_other_spellings(table, header, feature)], key=count_known_rows)
    return None if best is columns[header] else best


def _find_other_forms(table: Table, trial: _Trial, columns: _Columns, declared: dict[str, ColumnType]) -> _Columns:
    """Return the columns to replace so that a model that raises no longer does, or none if that does not help.

    A model's own code declares nothing, and may need a column in another form than pandas gives by default.
    """
    undeclared = [header for header in columns if declared.get(header, UNDECLARED).kind == "undeclared"]
    known_texts = trial.monitor.known_texts
    for text_as_category in (False, True):
        other_forms = {}
        for header in undeclared:
            _, feature = columns[header]
            if form := read_column_otherwise(table, header, feature, known_texts, text_as_category=text_as_category):
                other_forms[header] = form
        if other_forms and not trial.error_on(columns | other_forms):
            return other_forms
    return {}


def _find_unknown_values(
    trial: _Trial, columns: _Columns, name_by_header: dict[str, str], declared: dict[str, ColumnType]
) -> list[UnknownValues] | None:
    """Return the columns whose values the model does not know, or None if it lists no categories."""
    listed_categories = {
        name_by_header[header]: column_type.known_values
        for header, column_type in declared.items()
        if column_type.kind == "category" and column_type.known_values
    }
    if not listed_categories and not trial.monitor.calls:
        return None
    frame = trial.frame(columns)[list(name_by_header)].rename(columns=name_by_header)
    header_by_name = {name: header for header, name in name_by_header.items()}
    return [
        unknown.replace(column=header_by_name.get(unknown.column, unknown.column))
        for unknown in trial.monitor.find_unknown_values(frame, listed_categories)
        if unknown.column not in trial.derived
    ]


def _describe_matching(
    recipe: Recipe, name_by_header: dict[str, str], declared: dict[str, ColumnType], *, gets_whole_rows: bool
) -> Iterator[str]:
    """Yield the notes on which columns a saved model gets, under what names and in what form."""
    headers = quote_names(name_by_header, max_names=_MAX_LISTED_COLUMNS)
    frame_name = _FRAME_NAMES[recipe.frame_library]
    if gets_whole_rows:
        yield f"gets every column but the target and any that are excluded{frame_name}"
    elif recipe.asks_for is not None:
        yield f"gets {headers} by name{frame_name}"
    elif recipe.takes_columns_by_position or recipe.frame_library == "numpy":
        yield f"does not know the names of its columns, so it gets {headers} by position, in that order{frame_name}"
    else:
        yield f"does not say which columns it needs, so it gets {headers} under those names, in that order{frame_name}"
    for header, name in name_by_header.items():
        if header != name:
            yield f"gets {header!r} under the name {name!r}"
    categorical = [header for header, column_type in declared.items() if column_type.kind in _KINDS_OF_WORDS]
    if categorical:
        yield f"takes {quote_names(categorical, max_names=_MAX_LISTED_COLUMNS)} as categories or text"


def _name_form(values: "pd.Series[Any]") -> str:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return "categories, since its own code refuses text"
    forms = {"M": "dates, since its own code refuses text", "f": "finite numbers, since its own code refuses others"}
    return forms.get(values.dtype.kind, "text, since its own code refuses numbers")


def _describe_unknown_values(unknown: UnknownValues) -> str:
    return (
        f"was not trained on {unknown.share:.0%} of the values of {unknown.column!r}: it gets {unknown.handed!r}, "
        f"for example, but knows {unknown.known!r}. The check unknown_to_model will fail"
    )
