"""The entry points for reading a config's `data`, be it files, a query or a DataFrame."""

import math
from collections.abc import Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain
from pathlib import Path

from report.config.source import Source
from report.data.cells import ColumnFilter
from report.data.data_file import DataFile
from report.data.dataframes import read_frame
from report.data.joining import LoadedFile, join_files
from report.data.paths import errors_prefixed, locate_files
from report.data.pieces import JobRunner, Piece, TableStream, run_serially
from report.data.sampling import SamplingDesign, draw_weighted_sample
from report.data.spelling import header_key
from report.data.sql import QueryResult, run_query
from report.data.table import Origin, Table

# A judgement: this is plenty to show what the columns hold, and keeps the commands that only look at them quick.
_MAX_PREVIEW_ROWS = 1_000_000
# These stand where messages and results would give a file's name.
_QUERY_NAME = "query"
_FRAME_NAME = "DataFrame"

_tables_read: ContextVar[dict[Hashable, Table] | None] = ContextVar("tables_read", default=None)
"""Within `reusing_tables`, the tables that have been read whole, by their files and the keys of their source."""


def make_column_filter(columns: Collection[str] | None, also: ColumnFilter | None = None) -> ColumnFilter:
    """Return a filter that accepts `columns` in any spelling, and any header that `also` accepts.

    If `columns` is None, it accepts every column. Names that the table lacks are ignored.
    """
    if columns is None:
        return lambda _header: True
    keys = {header_key(name) for name in columns}

    def is_wanted(header: str) -> bool:
        return header_key(header) in keys or (also is not None and also(header))

    return is_wanted


def read_source(source: Source, columns: Collection[str] | None = None) -> Table:
    """Return all the rows of a source, however many. Only `columns` are loaded, or all of them if that is None."""
    table = open_source(source, make_column_filter(columns), math.inf)
    assert isinstance(table, Table)
    return table


def read_preview(source: Source) -> Table:
    """Return all the columns of a source. A long table is reduced to a sample in which all rows are equally likely."""
    every_column = make_column_filter(None)
    table_or_stream = open_source(source, every_column, source.max_rows)
    if isinstance(table_or_stream, Table):
        return table_or_stream
    size = min(source.max_rows, _MAX_PREVIEW_ROWS)
    return draw_weighted_sample(table_or_stream, every_column, size, seed=0, design=SamplingDesign()).table


@contextmanager
def reusing_tables() -> Iterator[None]:
    """Within the block, read and type the same files only once, if all their columns and rows are wanted.

    `init` surveys a table, and then plans a study of it after each answer.
    """
    token = _tables_read.set({})
    try:
        yield
    finally:
        _tables_read.reset(token)


def open_source(
    source: Source, is_wanted: ColumnFilter, max_rows: float, run_jobs: JobRunner = run_serially
) -> Table | TableStream:
    """Return a source's table or, if it has more than `max_rows` rows, a stream that reads it in pieces.

    `run_jobs` is used only for files, since the rows of a query or a DataFrame are on this machine alone.
    """
    if source.url_env:
        result = _run_source_query(source)
        pieces = [Piece(_QUERY_NAME, reader.n_rows, reader.read) for reader in result.readers]
        stream = TableStream(source, pieces, {_QUERY_NAME: lambda: result.sha256})
    elif source.path is None:
        return _open_frame(source, is_wanted, max_rows)
    else:
        files = _find_data_files(source.path, source)
        table = _reuse_or_read_files(files, is_wanted, max_rows)
        if table is not None:
            return table
        pieces_by_file = run_jobs(f"Reading {source.path.name}", [file.split_into_pieces for file in files])
        pieces = list(chain(*pieces_by_file))
        stream = TableStream(source, pieces, {file.name: file.compute_hash for file in files}, run_jobs)
    return stream if len(stream) > max_rows else stream.read_all(is_wanted)


def _run_source_query(source: Source) -> QueryResult:
    assert source.url_env is not None
    with errors_prefixed(_QUERY_NAME):
        return run_query(source.url_env, source.query or "", source.timeout_seconds)


def _open_frame(source: Source, is_wanted: ColumnFilter, max_rows: float) -> Table | TableStream:
    with errors_prefixed(_FRAME_NAME):
        raw, digest = read_frame(source.frame, is_wanted)
    if raw.n_rows <= max_rows:
        return join_files([LoadedFile(Origin(_FRAME_NAME, digest, raw.n_rows), raw)], source)
    return TableStream(source, [Piece(_FRAME_NAME, raw.n_rows, lambda _: [raw])], {_FRAME_NAME: lambda: digest})


def _find_data_files(path: Path, source: Source) -> list[DataFile]:
    return [
        DataFile(file.name, file.path.absolute(), file.path.stat().st_size, file.partitions, source)
        for file in locate_files(path, source)
    ]


def _reuse_or_read_files(files: Sequence[DataFile], is_wanted: ColumnFilter, max_rows: float) -> Table | None:
    """Return what `_read_files_if_short` would, from an earlier reading if `reusing_tables` has kept one."""
    tables_read = _tables_read.get()
    if tables_read is None:
        return _read_files_if_short(files, is_wanted, max_rows)
    paths = tuple(file.path.resolve() for file in files)
    key = (paths, files[0].source.model_dump_json(exclude={"path"}), max_rows)
    if key in tables_read and all(map(is_wanted, tables_read[key].names)):
        return tables_read[key]
    table = _read_files_if_short(files, is_wanted, max_rows)
    if table is not None and table.loaded_names == table.names:
        tables_read[key] = table
    return table


def _read_files_if_short(files: Sequence[DataFile], is_wanted: ColumnFilter, max_rows: float) -> Table | None:
    """Return the files as one table, or None as soon as they prove too long, or readable only in pieces."""
    n_rows_estimated = 0.0
    for file in files:
        with errors_prefixed(file.name):
            n_rows_estimated += file.estimate_rows()
        if n_rows_estimated > max_rows or n_rows_estimated == math.inf:
            return None

    loaded_files = []
    n_rows_read = 0
    for file in files:
        with errors_prefixed(file.name):
            raw, digest = file.read_whole(is_wanted)
        origin = Origin(file.name, digest, raw.n_rows)
        loaded_files.append(LoadedFile(origin, file.with_partition_columns(raw, is_wanted)))
        n_rows_read += raw.n_rows
        if n_rows_read > max_rows:
            return None
    return join_files(loaded_files, files[0].source)


def source_size_bytes(source: Source) -> int:
    """Return the size of a source's files in bytes. A query or a DataFrame holds only what was asked for, and is 0."""
    if not source.path:
        return 0
    n_bytes = 0
    for file in locate_files(source.path, source):
        if file.path.is_dir():  # This is a Delta table's log, and the table is the folder around it.
            n_bytes += sum(path.stat().st_size for path in file.path.parent.rglob("*"))
        else:
            n_bytes += file.path.stat().st_size
    return n_bytes


def fingerprint_source(source: Source) -> tuple[Origin, ...]:
    """Return the names and current hashes of a source's inputs. Files are not parsed, so their `rows` are None."""
    if source.url_env:
        result = _run_source_query(source)
        return (Origin(_QUERY_NAME, result.sha256, sum(reader.n_rows for reader in result.readers)),)
    if source.path is None:
        return read_source(source, ()).inputs
    return tuple(Origin(file.name, file.compute_hash(), None) for file in _find_data_files(source.path, source))
