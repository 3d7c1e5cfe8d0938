"""Parquet and Delta: whole, a column at a time so that the peak is little more than the result, or in batches."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import accumulate, chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from report.data.as_pandas import from_arrow, from_parquet
from report.data.cells import BATCH_ROWS, SAMPLE_ROWS, Cells, Cut, Wanted, is_text, narrowed, positions, sample_of
from report.data.numerals import widened
from report.data.spelling import tidy
from report.errors import InputError

_PIECE_ROWS = 4_000_000
# What pandas and Dask call an index that has no name.
_INDEX = ("__index_level_", "__null_dask_index__")


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        # In nanoseconds, Spark's timestamps would overflow past the year 2262.
        with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="us") as file:
            yield file
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"it cannot be read as Parquet ({str(error).strip()}). Export it again.") from None


def _outline(file: pq.ParquetFile, wanted: Wanted) -> tuple[Cells, dict[int, pa.Field]]:
    """The cells without their columns, and the fields of the wanted ones."""
    fields = list(file.schema_arrow)
    headers = ["" if field.name.startswith(_INDEX) else tidy(field.name) for field in fields]
    chosen = {at: fields[at] for at in positions(headers, wanted)}
    for field in chosen.values():
        if file.schema_arrow.names.count(field.name) > 1:
            raise InputError(f"it has several columns called {field.name!r}. Rename all but one.")
    texts = [field.name for field in fields if is_text(field.type)]
    needs_sample = any(is_text(field.type) for field in chosen.values())
    head = next(file.iter_batches(SAMPLE_ROWS, columns=texts), None) if needs_sample else None
    notes = [f"{f.name!r} holds old row names, so it is left out" for f in fields if f.name.startswith(_INDEX)]
    sample = sample_of(pa.table(head).columns) if head else []
    return Cells(headers, {}, range(1, file.metadata.num_rows + 1), 0, sample, notes), chosen


def read_parquet(path: Path, wanted: Wanted) -> Cells:
    with _opened(path) as file:
        outline, chosen = _outline(file, wanted)
        columns = {at: _column(file, field) for at, field in chosen.items()}
        return replace(outline, columns=columns, native=partial(from_parquet, path, file.schema_arrow.names))


def cut_parquet(path: Path) -> Cut:
    """Into runs of row groups."""
    with _opened(path) as file:
        sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
    starts = np.cumsum([0, *sizes])
    edges = [0, *(np.flatnonzero(np.diff(starts[:-1] // _PIECE_ROWS)) + 1).tolist(), len(sizes)]
    return [
        (sum(sizes[first:end]), partial(_row_groups, path, range(first, end), int(starts[first])))
        for first, end in pairwise(edges)
    ]


def _row_groups(path: Path, groups: range, above: int, wanted: Wanted) -> Iterator[Cells]:
    with _opened(path) as file:
        outline, chosen = _outline(file, wanted)
        names = {at: field.name for at, field in chosen.items()}
        # With no column, Arrow would give no rows.
        read = list(names.values()) or file.schema_arrow.names[:1]
        batches = file.iter_batches(BATCH_ROWS, list(groups), read, use_threads=False) if groups else ()
        yield from _batches(outline, names, file.schema_arrow, batches, above)


def _batches(
    outline: Cells, names: dict[int, str], schema: pa.Schema, batches: Iterable[pa.RecordBatch], above: int
) -> Iterator[Cells]:
    """One at least."""
    tables = map(pa.table, batches)
    for table in chain([next(tables, schema.empty_table())], tables):
        columns = {at: narrowed(table[name]) for at, name in names.items()}
        numbers = range(above + 1, above + len(table) + 1)
        yield replace(outline, columns=columns, row_numbers=numbers, native=partial(from_arrow, table, names))
        above += len(table)


@contextmanager
def _as_delta() -> Iterator[None]:
    try:
        from deltalake.exceptions import DeltaError
    except ImportError:
        raise InputError("a Delta table needs deltalake. Install model-report with its extra `delta`.") from None
    try:
        yield
    except (DeltaError, pa.ArrowException) as error:
        raise InputError(f"it cannot be read as a Delta table ({str(error).strip()}). Export it as Parquet.") from None


def cut_delta(folder: Path) -> Cut:
    """Into the files of its current version."""
    with _as_delta():
        from deltalake import DeltaTable

        dataset = DeltaTable(folder).to_pyarrow_dataset()
        parts = sorted(dataset.get_fragments(), key=lambda part: part.path)  # The log lists them in any order.
        sizes = [part.count_rows() for part in parts]
        head = next(iter(parts[0].to_batches(schema=dataset.schema, batch_size=SAMPLE_ROWS)), None) if parts else None
    outline = Cells(
        list(map(tidy, dataset.schema.names)), {}, range(0), sample=sample_of(pa.table(head).columns if head else [])
    )
    read = partial(_fragment, outline, dataset.schema)
    found = zip(parts, sizes, accumulate(sizes, initial=0), strict=False)
    return [(rows, partial(read, part, above)) for part, rows, above in found] or [(0, lambda _: [outline])]


def _fragment(outline: Cells, schema: pa.Schema, part: Any, above: int, wanted: Wanted) -> Iterator[Cells]:
    names = {at: schema.names[at] for at in positions(outline.headers, wanted)}
    with _as_delta():
        read = list(names.values()) or schema.names[:1]
        batches = part.to_batches(schema=schema, columns=read, batch_size=BATCH_ROWS, batch_readahead=1)
        yield from _batches(outline, names, schema, batches, above)


def _column(file: pq.ParquetFile, field: pa.Field) -> pa.ChunkedArray:
    batches = file.iter_batches(BATCH_ROWS, columns=[field.name], use_threads=False)
    chunks = (batch.column(field.name) for batch in batches)
    if pa.types.is_floating(field.type):
        # One block, which numpy later views without a copy.
        values, start = np.empty(file.metadata.num_rows), 0
        for chunk in chunks:
            values[start : start + len(chunk)] = widened(chunk.to_numpy(zero_copy_only=False))
            start += len(chunk)
        return pa.chunked_array([values[:start]])
    if pa.types.is_integer(field.type):
        return _joined([narrowed(chunk) for chunk in chunks], pa.int8(), field.type)
    if is_text(field.type):
        few, many = (pa.dictionary(index, pa.large_string()) for index in (pa.int8(), pa.int32()))
        encoded = (chunk.cast(pa.large_string()).dictionary_encode() for chunk in chunks)
        return _joined([chunk.cast(few) if len(chunk.dictionary) < 128 else chunk for chunk in encoded], few, many)
    return pa.chunked_array(list(chunks), field.type)


def _joined(chunks: list[pa.Array], narrow: pa.DataType, wide: pa.DataType) -> pa.ChunkedArray:
    kind = narrow if all(chunk.type == narrow for chunk in chunks) else wide
    return pa.chunked_array([chunk.cast(kind) for chunk in chunks], kind)
