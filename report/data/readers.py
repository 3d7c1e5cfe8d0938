"""One file of a table, and the reader that it calls for."""

import gzip
import hashlib
import io
import math
import platform
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from report import limits
from report.config.source import Source
from report.data import delimited
from report.data.cells import Cells, Cut, Wanted, positions
from report.data.delimited import cut_delimited, read_delimited
from report.data.files import about
from report.data.parquet import cut_delta, cut_parquet, read_parquet
from report.data.pieces import Piece
from report.data.workbook import read_workbook
from report.errors import InputError

_PARQUET, _GZIP, _WORKBOOK, _DELTA = b"PAR1", b"\x1f\x8b", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), b"Delta"
_PACKED = (_GZIP, *_WORKBOOK)


@dataclass(frozen=True)
class File:
    name: str
    path: Path
    size: int
    partitions: dict[str, str]
    source: Source

    def _magic(self) -> bytes:
        """The first bytes choose the reader, since exports are often misnamed. A Delta table has none."""
        if not self.path.exists() or (self.path.is_file() and self.path.stat().st_size != self.size):
            raise InputError(
                f"{self.path} is missing on {platform.node()}, or is another file there. With --dask, every worker "
                "must see the data under the same path. Without, run again once its export has ended."
            )
        if self.path.is_dir():
            return _DELTA
        with self.path.open("rb") as file:
            return file.read(4)

    def expected_rows(self) -> float:
        """Without parsing it. 0 where it may as well be read, and infinite where it is only read in pieces."""
        magic = self._magic()
        if magic in (_DELTA, _PARQUET):
            return math.inf if magic == _DELTA else sum(rows for rows, _ in cut_parquet(self.path))
        if self.size <= delimited.BLOCK_BYTES or magic.startswith(_PACKED):
            return 0
        with self.path.open("rb") as file:
            return sum(block.count(b"\n") for block in iter(partial(file.read, 1 << 22), b""))

    def digest(self) -> str:
        with about(self.name):
            self._magic()
            return _sha256(self.path)

    def whole(self, wanted: Wanted) -> tuple[Cells, str]:
        if (magic := self._magic()) == _PARQUET:
            with ThreadPoolExecutor(1) as pool:
                hashing = pool.submit(_sha256, self.path)
                return read_parquet(self.path, wanted), hashing.result()
        data, source = self.path.read_bytes(), self.source
        digest = hashlib.sha256(data).hexdigest()
        if magic in _WORKBOOK:
            return read_workbook(data, wanted, sheet=source.sheet), digest
        if magic.startswith(_GZIP):
            data = _expanded(data)
        return read_delimited(data, wanted, encoding=source.encoding, decimal=source.decimal), digest

    def pieces(self) -> list[Piece]:
        with about(self.name):
            cut: Cut | None = None
            if (magic := self._magic()) in (_DELTA, _PARQUET):
                cut = cut_delta(self.path.parent) if magic == _DELTA else cut_parquet(self.path)
            elif not magic.startswith(_PACKED):
                cut = cut_delimited(self.path, encoding=self.source.encoding, decimal=self.source.decimal)
            cut = cut or [(len(self.whole(lambda _: False)[0].row_numbers), lambda wanted: [self.whole(wanted)[0]])]
        return [Piece(self.name, rows, partial(self._batches, read)) for rows, read in cut]

    def _batches(self, read: Callable[[Wanted], Iterable[Cells]], wanted: Wanted) -> Iterator[Cells]:
        self._magic()
        return (self.with_partitions(cells, wanted) for cells in read(wanted))

    def with_partitions(self, cells: Cells, wanted: Wanted) -> Cells:
        if not cells.headers:
            return cells
        headers = [*cells.headers, *(name for name in self.partitions if name not in cells.headers)]
        columns = dict(cells.columns)
        for at in set(positions(headers, wanted)) - set(columns):
            value = self.partitions[headers[at]].replace("__HIVE_DEFAULT_PARTITION__", "")
            columns[at] = pa.chunked_array(
                [pa.DictionaryArray.from_arrays(np.zeros(len(cells.row_numbers), np.int8), [value])]
            )
        return replace(cells, headers=headers, columns=columns)


def _sha256(path: Path) -> str:
    if path.is_dir():  # A Delta table's log settles its rows.
        return hashlib.sha256("".join(map(_sha256, sorted(path.iterdir()))).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _expanded(packed: bytes) -> bytes:
    most = min(max(limits.GZIP_TIMES * len(packed), limits.GZIP_ANY_BYTES), limits.GZIP_BYTES)
    with gzip.open(io.BytesIO(packed)) as stream, io.BytesIO() as content:
        while content.tell() <= most and (chunk := stream.read(1 << 22)):
            content.write(chunk)
        if content.tell() > most:
            raise InputError(
                f"it expands to over {most:,} bytes, which is the limit for a gzip file of its size. "
                "Unpack it first, or export Parquet."
            )
        return content.getvalue()
