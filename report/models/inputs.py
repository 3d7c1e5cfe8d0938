"""Reading the table's columns for a saved model: as pandas reads them, in the types that the model declares.

A model that is fitted here gets the table's cleaned values. A saved model was trained on what its author's script read,
so cleaning its columns could only make them differ from what it knows.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from report.data import Table, label_key
from report.models.adapters.base import ColumnType

# The options of `pandas.read_csv` for numbers such as 1234,5 or 1.234,5 or 1,234.5.
_SEPARATOR_OPTIONS = ({"decimal": ","}, {"decimal": ",", "thousands": "."}, {"thousands": ","})
_NUMERIC_KINDS = "iuf"
# By default, pandas reads these words as missing values.
WORDS_READ_AS_MISSING = ("", "NA", "N/A", "n/a", "None", "NULL", "null")


@dataclass(frozen=True)
class Feature:
    """The form in which a model got one column during the build, and so gets it from new rows.

    Archived pickles hold this class; see `report.kept`.
    """

    dtype: Any
    finite: bool
    """Whether the model gets infinite values as missing."""
    as_written: bool = False
    """Whether the model gets the text of the cells, even where that looks like a number."""
    known_values: tuple[Any, ...] | None = None
    """The values that the model knows, which are therefore not missing, whatever pandas or `data.missing` say. None
    means that `data.missing` does not apply at all."""
    optional: bool = False
    """Whether new rows may lack the column, because the model may not need it."""


def read_declared_column(table: Table, name: str, declared: ColumnType) -> tuple["pd.Series[Any]", Feature]:
    """Return a column in the type that a saved model declares for it, and the record of that form."""
    known = tuple(value for value in declared.known_values if not pd.isna(value))
    knows_texts = declared.kind != "number" and bool(known) and all(isinstance(value, str) for value in known)
    wants_numbers = declared.kind == "number" or (bool(known) and not any(isinstance(value, str) for value in known))
    feature = Feature(
        dtype=None,
        finite=declared.refuses_infinite and not knows_texts and bool(table.count_infinite(name)),
        as_written=knows_texts,
        known_values=_words_to_keep(table, declared.known_values),
    )
    wants_numbers &= declared.kind == "number" or table.kind(name) == "number"
    values = _read_values(table, name, feature, as_numbers=wants_numbers and table.kind(name) not in ("text", "date"))
    if _holds_text(values):  # Before pandas 3, the type alone does not say so.
        feature = replace(feature, as_written=True)
    if declared.kind == "category":
        values = values.astype("category")
    return values, replace(feature, dtype=values.dtype)


def _holds_text(values: "pd.Series[Any]") -> bool:
    is_categorical = isinstance(values.dtype, pd.CategoricalDtype)
    return pd.api.types.infer_dtype(values.cat.categories if is_categorical else values, skipna=True) == "string"


def _words_to_keep(table: Table, known_values: tuple[Any, ...]) -> tuple[Any, ...]:
    """Return those of a model's known values that would otherwise be read as missing."""
    missing_keys = {label_key(word) for word in table.describe_reading().missing}
    knows_missing = any(pd.isna(value) for value in known_values)
    return tuple(
        value
        for value in known_values
        if not pd.isna(value)
        and (label_key(str(value)) in missing_keys or (value in WORDS_READ_AS_MISSING and not knows_missing))
    )


def read_column_otherwise(
    table: Table, name: str, feature: Feature, *, text_as_category: bool
) -> tuple["pd.Series[Any]", Feature] | None:
    """Return a column in the other form that a script may have given it, or None if there is no other.

    Dates and numbers that pandas leaves as text are parsed, and numbers with a decimal comma are left as text.
    """
    kind = table.kind(name)
    if kind == "number" and _reread_with_separators(table, name, table.as_pandas(name)) is not None:
        feature = replace(feature, as_written=True)
    elif table.count_infinite(name):
        feature = replace(feature, finite=True, as_written=False)
    elif not pd.api.types.is_string_dtype(feature.dtype):
        return None
    elif kind != "text":
        feature = replace(feature, dtype=table.feature(name).dtype, as_written=False)
    elif text_as_category:
        feature = replace(feature, dtype=table.as_pandas(name).astype("category").dtype)
    else:
        return None
    values = read_column_as(table, name, feature)
    return values, replace(feature, dtype=values.dtype)


def read_column_as(table: Table, name: str, feature: Feature) -> "pd.Series[Any]":
    """Return a column of any rows in the form in which a saved model got it during the build."""
    dtype = feature.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        labels = read_column_as(table, name, replace(feature, dtype=dtype.categories.dtype))
        new_categories = pd.Index(labels.dropna().unique()).difference(dtype.categories)
        if new_categories.empty:
            return labels.astype(dtype)
        return labels.astype(pd.CategoricalDtype(dtype.categories.append(new_categories), dtype.ordered))
    if feature.as_written:
        return _read_values(table, name, feature, as_numbers=False)
    if isinstance(dtype, pd.StringDtype):
        return _read_values(table, name, replace(feature, as_written=True), as_numbers=False).astype(dtype)
    if dtype.kind == "M":  # Dates
        values = table.as_pandas(name)
        return values if values.dtype.kind == "M" else table.feature(name)
    values = _read_values(table, name, feature, as_numbers=dtype.kind in _NUMERIC_KINDS)
    return values.astype(dtype) if dtype.kind == "f" else values


def _read_values(table: Table, name: str, feature: Feature, *, as_numbers: bool) -> "pd.Series[Any]":
    """Return a column as pandas reads it, or `as_numbers` even if pandas would not, with its missing values blank."""
    if feature.as_written:
        values = _read_as_written(table, name, feature.known_values or ())
    else:
        values = table.as_pandas(name)
        reread = _reread_with_separators(table, name, values)
        if reread is not None:
            values = reread
        if feature.finite or (as_numbers and values.dtype.kind not in f"b{_NUMERIC_KINDS}"):
            values = table.feature(name)
    if feature.known_values is None:
        return values
    return _blank_out_missing(table, name, values, feature)


def _read_as_written(table: Table, name: str, known_values: tuple[Any, ...]) -> "pd.Series[Any]":
    """Return a column as texts. A word such as "NA" stays a word if the model knows it."""
    options: dict[str, Any] = {}
    if set(known_values) & set(WORDS_READ_AS_MISSING):
        missing_words = [word for word in WORDS_READ_AS_MISSING if word not in known_values]
        options = {"keep_default_na": False, "na_values": missing_words}
    values = table.as_pandas(name, dtype="str", **options)
    if values.dtype.kind in _NUMERIC_KINDS and values.notna().any():  # Only a text file has cells that were written.
        return pd.Series(table.labels(name), name=values.name).astype(object)
    return values


def _blank_out_missing(table: Table, name: str, values: "pd.Series[Any]", feature: Feature) -> "pd.Series[Any]":
    """Return the column without the values that `data.missing` lists, apart from those that the model knows."""
    missing_words = table.describe_reading().missing
    if not missing_words:
        return values
    known_keys = {label_key(str(value)) for value in feature.known_values or ()}
    missing_keys = {label_key(word) for word in missing_words} - known_keys
    cleaned = table.feature(name)
    candidates = values[cleaned.isna()].dropna().unique()
    marked = [value for value in candidates if label_key(str(value)) in missing_keys]
    if not marked:
        return values
    # A word among numbers made pandas read them all as text, which it would not have done if told of the word.
    if table.kind(name) == "number" and values.dtype.kind not in _NUMERIC_KINDS and not feature.as_written:
        return cleaned
    return values.mask(values.isin(marked))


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
