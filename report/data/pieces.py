"""A table that need not fit in memory: pieces that any machine can read, a batch at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from report.config.source import Source
from report.data.cells import Cells, Wanted, stacked
from report.data.files import about
from report.data.table import Origin, Table, join
from report.errors import InputError

Spread = Callable[[str, Sequence[Callable[[], Any]]], list[Any]]
"""Runs the tasks anywhere, and returns their results in order. The text says what they do."""


def in_turn(_: str, tasks: Sequence[Callable[[], Any]]) -> list[Any]:
    return [task() for task in tasks]


@dataclass(frozen=True)
class Piece:
    name: str
    """Of its file."""
    rows: int
    read: Callable[[Wanted], Iterable[Cells]]

    def batches(self, wanted: Wanted) -> Iterator[Cells]:
        with about(self.name):
            rows = 0
            for cells in self.read(wanted):
                rows += len(cells.row_numbers)
                yield cells
            if rows != self.rows:
                raise InputError("it changed while it was read. Run again once its export has ended.")


@dataclass(frozen=True)
class Stream:
    source: Source
    pieces: Sequence[Piece]
    """In the table's order. Every file has one at least."""
    digests: dict[str, Callable[[], str]]
    spread: Spread = in_turn

    def __len__(self) -> int:
        return sum(piece.rows for piece in self.pieces)

    def tables(self, wanted: Wanted) -> Iterator[Table]:
        """One for each batch."""
        for piece in (piece for piece in self.pieces if piece.rows):
            yield from (as_table(self.source, piece, own) for own in piece.batches(wanted) if len(own.row_numbers))

    def whole(self, wanted: Wanted) -> Table:
        read = [stacked(list(piece.batches(wanted))) for piece in self.pieces]
        return self.joined(read, [digest() for digest in self.digests.values()])

    def joined(self, read: list[Cells], digests: Sequence[str]) -> Table:
        """`read` holds some rows of each piece. It is emptied on the way, to free them."""
        parts = []
        for (name, group), digest in zip(groupby(self.pieces, lambda piece: piece.name), digests, strict=True):
            pieces = list(group)
            cells = stacked([read.pop(0) for _ in pieces])
            native = partial(_native, pieces, cells.headers, cells.row_numbers)
            parts.append((Origin(name, digest, sum(piece.rows for piece in pieces)), replace(cells, native=native)))
        return join(parts, self.source)


def as_table(source: Source, piece: Piece, cells: Cells) -> Table:
    return join([(Origin(piece.name, "", piece.rows), cells)], source)


def _native(
    pieces: Sequence[Piece], headers: Sequence[str], numbers: range | np.ndarray, at: int
) -> "pd.Series[Any] | None":
    found, kept = [], np.asarray(numbers)
    for cells in (cells for piece in pieces for cells in piece.batches(headers[at].__eq__)):
        if (values := cells.native(at) if cells.native else None) is None:
            return None
        own = np.asarray(cells.row_numbers)
        among = kept[np.searchsorted(kept, own[0]) : np.searchsorted(kept, own[-1], "right")] if len(own) else own
        found.append(values.iloc[np.searchsorted(own, among)])
    return pd.concat(found, ignore_index=True)
