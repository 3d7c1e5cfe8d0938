"""The predictions table as a Parquet file. Its columns are part of the format; see docs/reference/archive.md."""

import json
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from report.predictions.predictions import Predictions
from report.predictions.rows import Rows
from report.predictions.study_spec import StudySpec
from report.stats.arrays import Array

if TYPE_CHECKING:
    from report.tasks.base import Task

# Each of these fields of `Rows` is a dictionary of columns, which are stored as the prefix and then the key.
# The extra columns have no prefix.
_COLUMN_PREFIXES = {"outputs": "output:", "costs": "cost:", "segments": "segment:", "quantiles": "quantile:"}
# These are the values of the column `role`, in the order in which their rows are stored.
# The "waiting" rows are `Predictions.without_outcome`.
_ROLES = ("development", "test", "waiting")
_SPEC_METADATA_KEY = b"model-report"
# The keys under which the archive's format stores some of the fields of `StudySpec`.
_STORED_KEYS = {
    "task": "kind",
    "options": "entries",
    "min_published_rows": "fewest_rows",
    "quiet_case_rows": "stretch",
    "series_columns": "levels",
}


def write(predictions: Predictions, file: Path) -> None:
    """Write the rows to a Parquet file, with the study's specification as JSON in its metadata."""
    rows_by_role = (predictions.development, predictions.test, predictions.without_outcome)
    tables = [_to_arrow(rows, role_code) for role_code, rows in enumerate(rows_by_role) if rows is not None]
    schema = pa.unify_schemas([table.schema for table in tables])
    schema = schema.with_metadata({_SPEC_METADATA_KEY: _spec_to_json(predictions.spec)})
    # Scores are all different, so a dictionary or compression would cost much time and save next to nothing.
    discrete_columns = [
        column.name for column in schema if not pa.types.is_floating(column.type) and column.name != "line"
    ]
    with pq.ParquetWriter(
        file,
        schema,
        use_dictionary=discrete_columns,
        column_encoding={"line": "DELTA_BINARY_PACKED"},  # Row numbers rise in small steps, which take a few bits.
        compression="none",
        write_statistics=False,
    ) as writer:
        for table in tables:
            if len(table):
                writer.write_table(_pad_to_schema(table, schema))


def _to_arrow(rows: Rows, role_code: int) -> pa.Table:
    """Return the rows as a flat table. An array of two dimensions becomes the columns `name:0`, `name:1` and so on."""
    roles = pa.DictionaryArray.from_arrays(np.full(len(rows), role_code, np.int8), _ROLES)
    columns: dict[str, Any] = {"role": roles}
    for field in fields(Rows):
        value = getattr(rows, field.name)
        if isinstance(value, dict):
            prefix = _COLUMN_PREFIXES.get(field.name, "")
            for key, array in value.items():
                columns |= _split_columns(prefix + key, array)
        elif value is not None:
            columns[field.name] = value
    return pa.table(columns)


def _split_columns(name: str, array: Array) -> dict[str, Array]:
    if array.ndim == 1:
        return {name: array}
    return {f"{name}:{position}": column for position, column in enumerate(array.T)}


def _pad_to_schema(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Return the table with the schema's columns, of which those that it lacks are all null."""
    columns = [
        table[column.name] if column.name in table.column_names else pa.nulls(len(table), column.type)
        for column in schema
    ]
    return pa.table(columns, schema=schema)


def _spec_to_json(spec: StudySpec) -> str:
    """Return the spec as JSON, with the keys that the archive's format gives its fields."""
    values = json.loads(spec.model_dump_json())
    return json.dumps({_STORED_KEYS.get(name, name): value for name, value in values.items()})


def read(file: Path, task: "Task", upgrade_spec: Callable[[Any], Any] = lambda spec_json: spec_json) -> Predictions:
    """Return the predictions in a Parquet file. Raise `KeyError` if they are those of another task.

    `upgrade_spec` brings the parsed JSON of the specification from an older format up to date.
    """
    with pq.ParquetFile(file) as parquet_file:
        table = parquet_file.read()
    spec_json = upgrade_spec(json.loads(table.schema.metadata[_SPEC_METADATA_KEY]))
    if spec_json.pop("kind") != task.name:
        raise KeyError("kind")
    field_names = {stored_key: name for name, stored_key in _STORED_KEYS.items()}
    fields_by_name = {field_names.get(key, key): value for key, value in spec_json.items()}
    spec = StudySpec.model_validate(fields_by_name | {"task": task})

    rows_by_role = []
    start = 0
    for role in _ROLES:
        n_rows = int(np.count_nonzero(pc.equal(table["role"], role)))
        rows_by_role.append(_from_arrow(table.slice(start, n_rows), spec))
        start += n_rows
    development, test, waiting = rows_by_role
    return Predictions(spec, development, test, waiting if len(waiting) else None)


def _from_arrow(table: pa.Table, spec: StudySpec) -> Rows:
    """Return the rows of one role. A column with nulls belongs to other roles, and is left out."""
    columns: dict[str, Array] = {
        name: table[name].to_numpy() for name in table.column_names if name != "role" and not table[name].null_count
    }
    unprefixed = _unprefixed_arrays(columns)
    field_names = {field.name for field in fields(Rows)}
    standard_columns: dict[str, Any] = {name: array for name, array in unprefixed.items() if name in field_names}
    return Rows(
        outputs=_output_arrays(columns, spec),
        costs=_columns_with_prefix(_COLUMN_PREFIXES["costs"], columns),
        segments=_columns_with_prefix(_COLUMN_PREFIXES["segments"], columns),
        quantiles=_columns_with_prefix(_COLUMN_PREFIXES["quantiles"], columns),
        extra_columns={name: array for name, array in unprefixed.items() if name not in field_names},
        **standard_columns,
    )


def _array_names(columns: dict[str, Array]) -> set[str]:
    """Return the names of the columns, except that the first column of a split array gives the array's name."""
    return {name.removesuffix(":0") for name in columns}


def _output_arrays(columns: dict[str, Array], spec: StudySpec) -> dict[str, Array]:
    """Return the output of each option that has one, in the order of the specification."""
    prefix = _COLUMN_PREFIXES["outputs"]
    array_names = _array_names(columns)
    return {name: _join_columns(prefix + name, columns) for name in spec.options if prefix + name in array_names}


def _unprefixed_arrays(columns: dict[str, Array]) -> dict[str, Array]:
    """Return the arrays whose names have no prefix, in alphabetical order."""
    # A segment named "0" has the column `segment:0`, which must not pass for a split array named `segment`.
    bare_prefixes = {prefix.removesuffix(":") for prefix in _COLUMN_PREFIXES.values()}
    names = sorted(_array_names(columns) - bare_prefixes)
    return {name: _join_columns(name, columns) for name in names if ":" not in name}


def _join_columns(name: str, columns: dict[str, Array]) -> Array:
    """Return the array `name`, which is stored either as one column or as a column for each class or arm."""
    if name in columns:
        return columns[name]
    pieces: list[Array] = []
    while f"{name}:{len(pieces)}" in columns:
        pieces.append(columns[f"{name}:{len(pieces)}"])
    return np.column_stack(pieces)


def _columns_with_prefix(prefix: str, columns: dict[str, Array]) -> dict[str, Array]:
    """Return the columns whose names have the prefix, by the rest of their names."""
    return {name.removeprefix(prefix): column for name, column in columns.items() if name.startswith(prefix)}
