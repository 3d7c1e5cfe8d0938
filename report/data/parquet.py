"""The readers of Parquet files, whole or in batches."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from report.data.as_pandas import read_arrow_column, read_parquet_column
from report.data.cells import (
    BATCH_ROWS,
    SAMPLE_ROWS,
    ColumnFilter,
    PieceReader,
    RawTable,
    is_text_type,
    narrow_integers,
    sample_text_columns,
    wanted_positions,
)
from report.data.dataframes import DATE_INDEX_NAME
from report.data.numerals import widen_floats
from report.data.spelling import tidy_text
from report.errors import InputError

# The rough size of a piece. A judgement: smaller pieces spread better over workers, and each has to open the file.
_PIECE_ROWS = 4_000_000
# pandas and Dask store an index that has no name under these names.
_UNNAMED_INDEX_PREFIXES = ("__index_level_", "__null_dask_index__")


def read_parquet(path: Path, is_wanted: ColumnFilter) -> RawTable:
    """Read a whole file, one column at a time, so that the peak memory is little more than the result."""
    with _open_parquet(path) as file:
        outline, wanted_fields = _read_outline(file, is_wanted)
        columns = {position: _read_column(file, field) for position, field in wanted_fields.items()}
        pandas_reader = partial(read_parquet_column, path, file.schema_arrow.names)
        return replace(outline, columns=columns, pandas_reader=pandas_reader)


def split_parquet(path: Path) -> list[PieceReader]:
    """Return a reader for each run of consecutive row groups. There is at least one."""
    with _open_parquet(path) as file:
        group_sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
    n_rows_before = np.cumsum([0, *group_sizes])
    # A row group belongs to the piece in which its first row falls.
    piece_of_group = n_rows_before[:-1] // _PIECE_ROWS
    groups_starting_a_piece = np.flatnonzero(np.diff(piece_of_group)) + 1
    readers = []
    for start, end in pairwise([0, *groups_starting_a_piece.tolist(), len(group_sizes)]):
        read_groups = partial(_read_row_groups, path, range(start, end), int(n_rows_before[start]))
        readers.append(PieceReader(sum(group_sizes[start:end]), read_groups))
    return readers


@contextmanager
def _open_parquet(path: Path) -> Iterator[pq.ParquetFile]:
    """Open a file, and turn any failure to read it into an input error."""
    try:
        # In nanoseconds, Spark's timestamps would overflow past the year 2262.
        with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="us") as file:
            yield file
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"it cannot be read as Parquet ({str(error).strip()}). Export it again.") from None


def _read_outline(file: pq.ParquetFile, is_wanted: ColumnFilter) -> tuple[RawTable, dict[int, pa.Field]]:
    """Return the file's outline, which is its raw table without any columns, and the wanted fields by position."""
    fields = list(file.schema_arrow)
    headers = []
    notes = []
    for field in fields:
        holds_dates = pa.types.is_timestamp(field.type) or pa.types.is_date(field.type)
        if not field.name.startswith(_UNNAMED_INDEX_PREFIXES):
            headers.append(tidy_text(field.name))
        elif holds_dates and DATE_INDEX_NAME not in headers:
            headers.append(DATE_INDEX_NAME)
        else:
            headers.append("")
            notes.append(f"column {field.name!r} is a saved DataFrame index, so it is left out")

    wanted_fields = {position: fields[position] for position in wanted_positions(headers, is_wanted)}
    for field in wanted_fields.values():
        if file.schema_arrow.names.count(field.name) > 1:
            raise InputError(f"it has several columns called {field.name!r}. Rename all but one.")

    text_sample = []
    if any(is_text_type(field.type) for field in wanted_fields.values()):
        text_names = [field.name for field in fields if is_text_type(field.type)]
        text_sample = sample_first_batch(file.iter_batches(SAMPLE_ROWS, columns=text_names))
    row_numbers = range(1, file.metadata.num_rows + 1)
    return RawTable(headers, {}, row_numbers, text_sample=text_sample, notes=notes), wanted_fields


def sample_first_batch(batches: Iterable[pa.RecordBatch]) -> list[pa.Array]:
    """Return the first cells of each column of text in the first batch, if there is one."""
    first_batch = next(iter(batches), None)
    return sample_text_columns(pa.table(first_batch).columns) if first_batch else []


def _read_column(file: pq.ParquetFile, field: pa.Field) -> pa.ChunkedArray:
    """Read one whole column into a compact form, converting it batch by batch."""
    batches = file.iter_batches(BATCH_ROWS, columns=[field.name], use_threads=False)
    chunks = (batch.column(field.name) for batch in batches)
    if pa.types.is_floating(field.type):
        return _collect_floats(chunks, file.metadata.num_rows)
    if pa.types.is_integer(field.type):
        return _in_common_type([narrow_integers(chunk) for chunk in chunks], narrow=pa.int8(), wide=field.type)
    if is_text_type(field.type):
        return _collect_texts(chunks)
    return pa.chunked_array(list(chunks), field.type)


def _collect_floats(chunks: Iterable[pa.Array], n_rows: int) -> pa.ChunkedArray:
    """Return the chunks as one block of float64, which NumPy can later view without a copy."""
    values = np.empty(n_rows)
    n_filled = 0
    for chunk in chunks:
        values[n_filled : n_filled + len(chunk)] = widen_floats(chunk.to_numpy(zero_copy_only=False))
        n_filled += len(chunk)
    return pa.chunked_array([values[:n_filled]])


def _collect_texts(chunks: Iterable[pa.Array]) -> pa.ChunkedArray:
    """Return the chunks dictionary-encoded, with codes of one byte if every chunk has few enough distinct texts."""
    narrow_type = pa.dictionary(pa.int8(), pa.large_string())
    wide_type = pa.dictionary(pa.int32(), pa.large_string())
    encoded_chunks = []
    for chunk in chunks:
        encoded = chunk.cast(pa.large_string()).dictionary_encode()
        encoded_chunks.append(encoded.cast(narrow_type) if len(encoded.dictionary) < 128 else encoded)
    return _in_common_type(encoded_chunks, narrow=narrow_type, wide=wide_type)


def _in_common_type(chunks: list[pa.Array], *, narrow: pa.DataType, wide: pa.DataType) -> pa.ChunkedArray:
    """Return the chunks as a column of the narrow type if they all have it, and otherwise of the wide type."""
    common_type = narrow if all(chunk.type == narrow for chunk in chunks) else wide
    return pa.chunked_array([chunk.cast(common_type) for chunk in chunks], common_type)


def _read_row_groups(path: Path, groups: range, n_rows_before: int, is_wanted: ColumnFilter) -> Iterator[RawTable]:
    with _open_parquet(path) as file:
        outline, wanted_fields = _read_outline(file, is_wanted)
        names = {position: field.name for position, field in wanted_fields.items()}
        batches = ()
        if groups:
            names_to_read = at_least_one_column(names, file.schema_arrow)
            batches = file.iter_batches(BATCH_ROWS, list(groups), names_to_read, use_threads=False)
        yield from to_raw_tables(batches, outline, names, file.schema_arrow, n_rows_before)


def at_least_one_column(names: dict[int, str], schema: pa.Schema) -> list[str]:
    """Return the wanted names, or else the first column's, since with no column Arrow would give no rows."""
    return list(names.values()) or schema.names[:1]


def to_raw_tables(
    batches: Iterable[pa.RecordBatch], outline: RawTable, names: dict[int, str], schema: pa.Schema, n_rows_before: int
) -> Iterator[RawTable]:
    """Yield a raw table for each batch, or a single empty one. `names` are the wanted fields by position."""
    tables = map(pa.table, batches)
    for table in chain([next(tables, schema.empty_table())], tables):
        yield replace(
            outline,
            columns={position: narrow_integers(table[name]) for position, name in names.items()},
            row_numbers=range(n_rows_before + 1, n_rows_before + len(table) + 1),
            pandas_reader=partial(read_arrow_column, table, names),
        )
        n_rows_before += len(table)
