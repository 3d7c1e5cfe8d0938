"""The reader of pandas DataFrames."""

import hashlib
import json
from typing import Any

import pandas as pd
import pyarrow as pa

from report.data.cells import (
    ColumnFilter,
    RawTable,
    column_from_values,
    is_text_type,
    sample_text_columns,
    wanted_positions,
)
from report.data.spelling import tidy_text
from report.errors import InputError

DATE_INDEX_NAME = "date index"
"""The header of a frame's index of dates, if the index has no name."""

# These are pandas' words for an index of timestamps, periods, or Python's dates, as `groupby(time.dt.date)` leaves.
_DATE_INDEX_TYPES = ("datetime64", "period", "date", "datetime")
# NumPy's codes for booleans, signed and unsigned integers, floats, dates and durations.
_ARROW_COMPATIBLE_KINDS = "biufMm"


def read_frame(frame: Any, is_wanted: ColumnFilter) -> tuple[RawTable, str]:
    """Return a DataFrame's cells, and a SHA-256 hash of all its columns.

    An index level counts as a column if it has a name, or is the first without one that holds dates.
    """
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"it is a {type(frame).__name__}. Pass a pandas, Polars or Arrow frame.")
    names = [_column_name(label) for label in frame.columns]
    pandas_columns: list[pd.Series[Any] | pd.Index[Any]] = [frame.iloc[:, position] for position in range(len(names))]
    n_index_columns = 0
    for level, level_name in enumerate(frame.index.names):
        level_values = frame.index.get_level_values(level)
        holds_dates = level_values.inferred_type in _DATE_INDEX_TYPES
        name = DATE_INDEX_NAME if level_name is None and holds_dates else level_name
        if name is not None and str(name) not in names:
            names.insert(n_index_columns, str(name))
            pandas_columns.insert(n_index_columns, level_values)
            n_index_columns += 1

    headers = [tidy_text(name) for name in names]
    columns = [_to_arrow(pd.Series(column)) for column in pandas_columns]
    raw = RawTable(
        headers=headers,
        columns={position: columns[position] for position in wanted_positions(headers, is_wanted)},
        row_numbers=range(1, len(frame) + 1),
        text_sample=sample_text_columns(columns),
        pandas_reader=lambda position: pd.Series(pandas_columns[position]),
    )
    return raw, _hash_columns(headers, columns)


def _column_name(label: object) -> str:
    """Return a column's label as text. The levels of a MultiIndex are joined with spaces."""
    return " ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def _to_arrow(column: "pd.Series[Any]") -> pa.ChunkedArray:
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    if isinstance(column.dtype, pd.SparseDtype):
        column = pd.Series(column.to_numpy())
    value_dtype = column.cat.categories.dtype if isinstance(column.dtype, pd.CategoricalDtype) else column.dtype
    if value_dtype.kind in _ARROW_COMPATIBLE_KINDS or isinstance(value_dtype, pd.StringDtype):
        cells = pa.array(column, from_pandas=True)
        return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])
    return column_from_values(column.astype(object).where(column.notna(), None).tolist())


def _hash_columns(headers: list[str], columns: list[pa.ChunkedArray]) -> str:
    digest = hashlib.sha256(json.dumps(headers).encode())
    for cells in columns:
        # Arrow's own buffers will not do: they vary with slicing and chunking, and hold rubbish under nulls.
        plain_cells = cells.cast(pa.large_string()) if is_text_type(cells.type) else cells
        row_hashes = pd.util.hash_pandas_object(plain_cells.to_pandas(), index=False)
        digest.update(row_hashes.to_numpy().tobytes())
    return digest.hexdigest()
