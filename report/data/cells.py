"""The `RawTable` that every reader returns, and helpers for its columns of uninterpreted cells."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from report import limits
from report.data.as_pandas import PandasReader
from report.errors import InputError

SAMPLE_ROWS = 2_000
"""The first rows that show a file's layout and conventions. A judgement: more give more evidence, and take longer."""
BATCH_ROWS = 1 << 18
"""The rows that are read at a time. A judgement: larger batches have less overhead, and need more memory."""

ColumnFilter = Callable[[str], bool]
"""A function that says whether the column with a given header is to be loaded."""


@dataclass(frozen=True)
class RawTable:
    """The headers and cells of one file, query or DataFrame, or of one batch of its rows, before types are inferred."""

    headers: Sequence[str]
    """The header of each column. An empty one marks a column that is not part of the table."""
    columns: dict[int, pa.ChunkedArray]
    """The cells of the wanted columns, by their position in `headers`."""
    row_numbers: range | np.ndarray
    """The number of each row in its file, counted from 1, for error messages."""
    n_blank_rows: int = 0
    """The number of blank rows that were skipped."""
    text_sample: Sequence[pa.Array] = ()
    """The first cells of every text column, wanted or not, since one column can settle how another is to be read."""
    notes: Sequence[str] = ()
    """The reader's decisions that the user may not expect, as sentences for the `check` command."""
    pandas_reader: PandasReader | None = None
    has_delimiter_only_rows: bool = False
    """Whether rows such as `,,,` were skipped. pandas keeps them, which turns its integers into floats."""
    unusable_reasons: dict[int, str] = field(default_factory=dict)
    """The reason why a column cannot be used, by position, as the end of a sentence. Only using it is an error."""

    @property
    def n_rows(self) -> int:
        """The number of rows, not counting blank ones."""
        return len(self.row_numbers)


BatchReader = Callable[[ColumnFilter], Iterable[RawTable]]
"""A function that reads the wanted columns of some rows, in batches."""


@dataclass(frozen=True)
class PieceReader:
    """A run of consecutive rows that can be read independently of the rest of its file or query."""

    n_rows: int
    read: BatchReader


def no_columns(_header: str) -> bool:
    """Reject every column. This is the filter for a read that only counts rows."""
    return False


def wanted_positions(headers: Sequence[str], is_wanted: ColumnFilter) -> list[int]:
    """Return the positions of the wanted columns, and refuse a table that has too many columns."""
    if len(headers) > limits.MAX_COLUMNS:
        raise InputError(
            f"it has {len(headers):,} columns, and the limit is {limits.MAX_COLUMNS:,}. Export fewer columns."
        )
    return [position for position, header in enumerate(headers) if header and is_wanted(header)]


def format_cell(value: Any) -> str:
    """Return a Python value as text that this package reads back as the same value."""
    if value is None:
        return ""
    if isinstance(value, float | np.floating | Decimal):
        text = format(Decimal(str(value)), "f").removesuffix(".0")
        # The point in 1.234 could be taken for a thousands separator. The one in 1.2340 cannot.
        has_three_decimals = text[-4:-3] == "."
        return text + "0" if has_three_decimals else text
    if isinstance(value, list | tuple | np.ndarray):
        return f"[{', '.join(map(str, value))}]"
    if isinstance(value, bytes):
        return value.hex()
    return str(value)


def column_from_values(values: Sequence[Any]) -> pa.ChunkedArray:
    """Return a column of Python objects. Mixed types become text, since Arrow would coerce or truncate them."""
    types = set(map(type, values)) - {type(None)}
    if _arrow_preserves(values, types):
        with suppress(OverflowError, pa.ArrowInvalid):  # An integer is too long for Arrow's types.
            return pa.chunked_array([pa.array(values)])
    if types == {str}:
        return pa.chunked_array([pa.array(values, pa.large_string())])
    return pa.chunked_array([pa.array([format_cell(value) or None for value in values], pa.string())])


def _arrow_preserves(values: Sequence[Any], types: set[type]) -> bool:
    """Return whether the values, which have these types, are numbers, booleans or dates that Arrow keeps intact."""
    if types == {datetime}:
        # Arrow would convert them all to the time zone of the first.
        zones = {value.tzinfo for value in values if value is not None}
        return len(zones) == 1
    return types in ({int, float}, {int}, {float}, {bool}, {date})


def is_text_type(arrow_type: pa.DataType) -> bool:
    """Return whether an Arrow type holds text, plain or dictionary-encoded."""
    if pa.types.is_dictionary(arrow_type):
        return is_text_type(arrow_type.value_type)
    return bool(
        pa.types.is_string(arrow_type) or pa.types.is_large_string(arrow_type) or pa.types.is_string_view(arrow_type)
    )


def sample_text_columns(columns: Collection[pa.ChunkedArray]) -> list[pa.Array]:
    """Return the first cells of each column that holds text."""
    return [cells[:SAMPLE_ROWS].cast(pa.string()).combine_chunks() for cells in columns if is_text_type(cells.type)]


def concatenate_columns(columns: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    """Return the columns of several files or batches end to end, as text if they have no type in common."""
    if len(columns) == 1:
        return columns[0]
    try:
        return _concatenate_in_common_type(columns)
    except pa.ArrowException:
        chunks = [chunk for cells in columns for chunk in _cast_to_text(cells).chunks]
        return pa.chunked_array(chunks, pa.string())


def _concatenate_in_common_type(columns: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    tables = []
    for cells in columns:
        is_empty = cells.null_count == len(cells)  # Its type then means nothing, and must not cause a conflict.
        tables.append(pa.table({"": pa.nulls(len(cells)) if is_empty else cells}))
    combined = pa.concat_tables(tables, promote_options="permissive")[0]
    if pa.types.is_floating(combined.type):
        # In one block, so that the inputs can be freed and NumPy needs no second copy.
        return pa.chunked_array([combined.combine_chunks()])
    return combined


def _cast_to_text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if is_text_type(cells.type):
        return cells.cast(pa.string())
    return pa.chunked_array([pa.array([format_cell(value) for value in cells.to_pylist()], pa.string())])


def narrow_integers(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return integers as int8 where they fit. Targets and flags are often stored in eight bytes, and need one."""
    if not pa.types.is_integer(cells.type):
        return cells
    lowest, highest = pc.min_max(cells).as_py().values()
    if lowest is None or -128 <= lowest <= highest <= 127:
        return cells.cast(pa.int8())
    return cells


def take_rows(raw: RawTable, positions: np.ndarray) -> RawTable:
    """Return a compact copy of some rows, which keeps no memory of the other rows alive."""
    if isinstance(raw.row_numbers, range):
        row_numbers = positions + raw.row_numbers.start
    else:
        row_numbers = raw.row_numbers[positions]
    row_numbers = row_numbers.astype(np.min_scalar_type(row_numbers.max(initial=0)))
    columns = {position: _take_cells(cells, positions) for position, cells in raw.columns.items()}
    return replace(raw, columns=columns, row_numbers=row_numbers, pandas_reader=None)


def _take_cells(cells: pa.ChunkedArray, positions: np.ndarray) -> pa.ChunkedArray:
    """Return the cells at some positions, without the views or dictionaries that refer to the other cells."""
    if pa.types.is_string_view(cells.type):
        cells = cells.cast(pa.large_string())
    selected = cells.take(positions)
    if pa.types.is_dictionary(selected.type):
        selected = selected.cast(selected.type.value_type)
    return narrow_integers(selected)


def stack_batches(batches: Sequence[RawTable]) -> RawTable:
    """Return consecutive batches of one file as a single raw table."""
    first = batches[0]
    if len(batches) == 1:
        return first
    columns = {
        position: concatenate_columns([batch.columns[position] for batch in batches]) for position in first.columns
    }
    row_numbers = [batch.row_numbers for batch in batches if batch.n_rows]
    return replace(
        first,
        columns=columns,
        row_numbers=np.concatenate(row_numbers) if row_numbers else np.arange(0),
        n_blank_rows=sum(batch.n_blank_rows for batch in batches),
        has_delimiter_only_rows=any(batch.has_delimiter_only_rows for batch in batches),
    )
