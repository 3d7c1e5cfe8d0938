"""Access to a table that need not fit in memory.

The table is split into pieces, which are runs of consecutive rows that any machine can read independently. Each piece
is read one batch at a time.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from report.config.source import Source
from report.data.cells import BatchReader, ColumnFilter, RawTable, stack_batches
from report.data.joining import LoadedFile, join_files
from report.data.paths import errors_prefixed
from report.data.table import Origin, Table
from report.errors import InputError

JobRunner = Callable[[str, Sequence[Callable[[], Any]]], list[Any]]
"""A function that takes a description and some jobs, runs the jobs anywhere, and returns their results in order."""


def run_serially(_description: str, jobs: Sequence[Callable[[], Any]]) -> list[Any]:
    """Run the jobs one after the other in this process, and return their results."""
    return [job() for job in jobs]


@dataclass(frozen=True)
class Piece:
    """A run of consecutive rows of one file or query."""

    file_name: str
    n_rows: int
    read: BatchReader

    def iter_batches(self, is_wanted: ColumnFilter) -> Iterator[RawTable]:
        """Yield the piece's batches, and raise at the end if they do not add up to the rows that were counted."""
        with errors_prefixed(self.file_name):
            n_rows_read = 0
            for batch in self.read(is_wanted):
                n_rows_read += batch.n_rows
                yield batch
            if n_rows_read != self.n_rows:
                raise InputError("the file changed while it was being read. Run again once the export has finished.")


@dataclass(frozen=True)
class TableStream:
    """A table whose rows have been counted and split into pieces, but not loaded."""

    source: Source
    pieces: Sequence[Piece]
    """The pieces in the table's order. Every file has at least one."""
    hash_jobs: dict[str, Callable[[], str]]
    """A function that returns each file's SHA-256 hash, by the file's name."""
    run_jobs: JobRunner = run_serially

    def __len__(self) -> int:
        return sum(piece.n_rows for piece in self.pieces)

    def iter_tables(self, is_wanted: ColumnFilter) -> Iterator[Table]:
        """Yield a table for each batch that has rows."""
        for piece in self.pieces:
            if not piece.n_rows:
                continue
            for batch in piece.iter_batches(is_wanted):
                if batch.n_rows:
                    yield batch_to_table(self.source, piece, batch)

    def read_all(self, is_wanted: ColumnFilter) -> Table:
        """Read all the rows into one table."""
        rows_by_piece = [stack_batches(list(piece.iter_batches(is_wanted))) for piece in self.pieces]
        digests = [hash_file() for hash_file in self.hash_jobs.values()]
        return self.assemble_table(rows_by_piece, digests)

    def assemble_table(self, rows_by_piece: list[RawTable], digests: Sequence[str]) -> Table:
        """Return one table, given some or all of the rows of each piece and the hash of each file.

        The list `rows_by_piece` is emptied on the way, so that its memory is freed.
        """
        files = []
        pieces_by_file = groupby(self.pieces, lambda piece: piece.file_name)
        for (file_name, group), digest in zip(pieces_by_file, digests, strict=True):
            pieces = list(group)
            raw = stack_batches([rows_by_piece.pop(0) for _ in pieces])
            pandas_reader = partial(_reread_as_pandas, pieces, raw.headers, raw.row_numbers)
            origin = Origin(file_name, digest, sum(piece.n_rows for piece in pieces))
            files.append(LoadedFile(origin, replace(raw, pandas_reader=pandas_reader)))
        return join_files(files, self.source)


def batch_to_table(source: Source, piece: Piece, batch: RawTable) -> Table:
    """Return one batch as a table of its own, which has no hash."""
    return join_files([LoadedFile(Origin(piece.file_name, "", piece.n_rows), batch)], source)


def _reread_as_pandas(
    pieces: Sequence[Piece], headers: Sequence[str], row_numbers: range | np.ndarray, position: int
) -> "pd.Series[Any] | None":
    """Read one column of a file again as pandas would, for the rows with these numbers. See `PandasReader`."""
    selected_numbers = np.asarray(row_numbers)
    columns = []
    for piece in pieces:
        for batch in piece.iter_batches(lambda header: header == headers[position]):
            column = batch.pandas_reader(position) if batch.pandas_reader else None
            if column is None:
                return None
            columns.append(column.iloc[_positions_in_batch(selected_numbers, np.asarray(batch.row_numbers))])
    return pd.concat(columns, ignore_index=True)


def _positions_in_batch(selected_numbers: np.ndarray, batch_numbers: np.ndarray) -> np.ndarray:
    """Return the positions in a batch of the selected rows that fall in it. Both arrays are sorted row numbers."""
    if not len(batch_numbers):
        return np.zeros(0, np.intp)
    start = np.searchsorted(selected_numbers, batch_numbers[0])
    end = np.searchsorted(selected_numbers, batch_numbers[-1], side="right")
    return np.searchsorted(batch_numbers, selected_numbers[start:end])
