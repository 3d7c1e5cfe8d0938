"""Parquet, read a column at a time so that the peak is little more than the result."""

from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from report.data.as_pandas import from_parquet
from report.data.cells import SAMPLE_ROWS, Cells, Wanted, is_text, positions, sample_of
from report.data.numerals import widened
from report.data.spelling import tidy
from report.errors import InputError

_BATCH_ROWS = 1 << 18
# What pandas and Dask call an index that has no name.
_INDEX = ("__index_level_", "__null_dask_index__")


def read_parquet(path: Path, wanted: Wanted) -> Cells:
    try:
        # In nanoseconds, Spark's timestamps would overflow past the year 2262.
        with pq.ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
            fields = list(file.schema_arrow)
        texts = [field.name for field in fields if is_text(field.type)]
        headers = ["" if field.name.startswith(_INDEX) else tidy(field.name) for field in fields]
        with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="us") as file:
            columns = {at: _column(file, fields[at]) for at in positions(headers, wanted)}
            needs_sample = any(is_text(cells.type) for cells in columns.values())
            head = next(file.iter_batches(SAMPLE_ROWS, columns=texts), None) if needs_sample else None
            sample = sample_of(pa.table(head).columns) if head else []
            notes = [f"{f.name!r} holds old row names, so it is left out" for f in fields if f.name.startswith(_INDEX)]
            native = partial(from_parquet, path, [field.name for field in fields])
            return Cells(headers, columns, range(1, file.metadata.num_rows + 1), 0, sample, notes, native)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"it cannot be read as Parquet ({str(error).strip()}). Export it again.") from None


def read_delta(folder: Path, wanted: Wanted) -> Cells:
    """Its current version."""
    try:
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError
    except ImportError:
        raise InputError("a Delta table needs deltalake. Install model-report with its extra `delta`.") from None
    try:
        dataset = DeltaTable(folder).to_pyarrow_dataset()
        headers = list(map(tidy, dataset.schema.names))
        places = positions(headers, wanted)
        names = [dataset.schema.names[at] for at in places]
        parts = sorted(dataset.get_fragments(), key=lambda part: part.path)  # The log lists them in any order.
        tables = [part.to_table(schema=dataset.schema, columns=names) for part in parts]
    except (DeltaError, pa.ArrowException) as error:
        raise InputError(f"it cannot be read as a Delta table ({str(error).strip()}). Export it as Parquet.") from None
    table = pa.concat_tables(tables) if tables else dataset.schema.empty_table().select(names)
    columns = dict(zip(places, table.columns, strict=True))
    rows = range(1, sum(map(len, tables)) + 1)
    return Cells(headers, columns, rows, sample=sample_of(table.columns), native=lambda at: columns[at].to_pandas())


def _column(file: pq.ParquetFile, field: pa.Field) -> pa.ChunkedArray:
    if file.schema_arrow.names.count(field.name) > 1:
        raise InputError(f"it has several columns called {field.name!r}. Rename all but one.")
    batches = file.iter_batches(_BATCH_ROWS, columns=[field.name], use_threads=False)
    chunks = (batch.column(field.name) for batch in batches)
    if pa.types.is_floating(field.type):
        # One block, which numpy later views without a copy.
        values, start = np.empty(file.metadata.num_rows), 0
        for chunk in chunks:
            values[start : start + len(chunk)] = widened(chunk.to_numpy(zero_copy_only=False))
            start += len(chunk)
        return pa.chunked_array([values[:start]])
    if pa.types.is_integer(field.type):
        return _joined([_narrowed(chunk) for chunk in chunks], pa.int8(), field.type)
    if is_text(field.type):
        few, many = (pa.dictionary(index, pa.large_string()) for index in (pa.int8(), pa.int32()))
        encoded = (chunk.cast(pa.large_string()).dictionary_encode() for chunk in chunks)
        return _joined([chunk.cast(few) if len(chunk.dictionary) < 128 else chunk for chunk in encoded], few, many)
    return pa.chunked_array(list(chunks), field.type)


def _joined(chunks: list[pa.Array], narrow: pa.DataType, wide: pa.DataType) -> pa.ChunkedArray:
    kind = narrow if all(chunk.type == narrow for chunk in chunks) else wide
    return pa.chunked_array([chunk.cast(kind) for chunk in chunks], kind)


def _narrowed(chunk: pa.Array) -> pa.Array:
    """Targets and flags are stored in eight bytes and need one."""
    low, high = pc.min_max(chunk).as_py().values()
    return chunk.cast(pa.int8()) if low is None or -128 <= low <= high <= 127 else chunk
