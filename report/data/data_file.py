"""One file of a source, and the choice of the reader for its format."""

import gzip
import hashlib
import io
import math
import platform
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from report import limits
from report.config.source import Source
from report.data import delimited
from report.data.cells import BatchReader, ColumnFilter, PieceReader, RawTable, no_columns, wanted_positions
from report.data.delimited import read_delimited, split_delimited
from report.data.parquet import read_parquet, split_parquet
from report.data.paths import PARQUET_MAGIC, errors_prefixed
from report.data.pieces import Piece
from report.data.workbook import read_workbook
from report.errors import InputError

_GZIP_MAGIC = b"\x1f\x8b"
_WORKBOOK_MAGICS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # A zip archive (xlsx, ods), and the older xls.
_HIVE_MISSING_VALUE = "__HIVE_DEFAULT_PARTITION__"
_READ_BUFFER_BYTES = 1 << 22


class _Format(Enum):
    """The formats that need different readers."""

    DELTA = auto()
    PARQUET = auto()
    WORKBOOK = auto()
    GZIP = auto()
    TEXT = auto()


@dataclass(frozen=True)
class DataFile:
    """A file or a Delta table, with all that a worker on another machine needs to read it."""

    name: str
    path: Path
    size: int
    """The size in bytes when the file was found, which shows whether it is still the same file."""
    partitions: dict[str, str]
    """The columns that the names of its folders hold, with their values."""
    source: Source

    def estimate_rows(self) -> float:
        """Return a cheap estimate of the number of rows, for deciding whether to read the file whole.

        It is 0 for a file that may as well be read to find out, and infinite for one that is only read in pieces.
        """
        file_format = self._detect_format()
        if file_format is _Format.DELTA:
            return math.inf
        if file_format is _Format.PARQUET:
            return sum(reader.n_rows for reader in split_parquet(self.path))
        if file_format is not _Format.TEXT or self.size <= delimited.BLOCK_BYTES:
            return 0
        n_lines = 0
        with self.path.open("rb") as file:
            while block := file.read(_READ_BUFFER_BYTES):
                n_lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))  # `count` is slower.
        return n_lines

    def compute_hash(self) -> str:
        """Return the file's SHA-256 hash."""
        with errors_prefixed(self.name):
            self._detect_format()  # This raises if the file has changed.
            return _sha256(self.path)

    def read_whole(self, is_wanted: ColumnFilter) -> tuple[RawTable, str]:
        """Return the file's cells, without its partition columns, and its SHA-256 hash."""
        file_format = self._detect_format()
        if file_format is _Format.PARQUET:
            with ThreadPoolExecutor(1) as pool:
                hashing = pool.submit(_sha256, self.path)
                return read_parquet(self.path, is_wanted), hashing.result()
        content = self.path.read_bytes()
        with ThreadPoolExecutor(1) as pool:
            hashing_content = pool.submit(hashlib.sha256, content)
            return self._parse(content, file_format, is_wanted), hashing_content.result().hexdigest()

    def _parse(self, content: bytes, file_format: _Format, is_wanted: ColumnFilter) -> RawTable:
        if file_format is _Format.WORKBOOK:
            return read_workbook(content, is_wanted, sheet=self.source.sheet)
        if file_format is _Format.GZIP:
            content = _decompress(content)
        return read_delimited(content, is_wanted, encoding=self.source.encoding, decimal=self.source.decimal)

    def split_into_pieces(self) -> list[Piece]:
        """Return the file's pieces. A file that cannot be split is a single piece."""
        with errors_prefixed(self.name):
            readers = self._split_by_format()
            if readers is None:
                raw, _ = self.read_whole(no_columns)
                readers = [PieceReader(raw.n_rows, self._read_as_one_batch)]
        return [Piece(self.name, reader.n_rows, partial(self._read_batches, reader.read)) for reader in readers]

    def with_partition_columns(self, raw: RawTable, is_wanted: ColumnFilter) -> RawTable:
        """Return the cells with a constant column for each partition that is not a column of the file already."""
        if not raw.headers:
            return raw
        headers = [*raw.headers, *(name for name in self.partitions if name not in raw.headers)]
        columns = dict(raw.columns)
        for position in set(wanted_positions(headers, is_wanted)) - set(columns):
            value = self.partitions[headers[position]].replace(_HIVE_MISSING_VALUE, "")
            constant = pa.DictionaryArray.from_arrays(np.zeros(raw.n_rows, np.int8), [value])
            columns[position] = pa.chunked_array([constant])
        return replace(raw, headers=headers, columns=columns)

    def _detect_format(self) -> _Format:
        """Return the format by the first bytes, since exports are often misnamed. Raise if the file has changed."""
        if not self.path.exists() or (self.path.is_file() and self.path.stat().st_size != self.size):
            raise InputError(
                f"{self.path} is missing on {platform.node()}, or has changed since the build started. "
                "With --dask, every worker must see the same file under the same path. "
                "Otherwise, run again once the export has finished."
            )
        if self.path.is_dir():
            return _Format.DELTA
        with self.path.open("rb") as file:
            magic = file.read(4)
        if magic == PARQUET_MAGIC:
            return _Format.PARQUET
        if magic in _WORKBOOK_MAGICS:
            return _Format.WORKBOOK
        if magic.startswith(_GZIP_MAGIC):
            return _Format.GZIP
        return _Format.TEXT

    def _split_by_format(self) -> list[PieceReader] | None:
        """Return the readers of the file's pieces, or None if it can only be read whole."""
        match self._detect_format():
            case _Format.DELTA:
                from report.data.delta import split_delta  # Few builds need Arrow's datasets, which it imports.

                return split_delta(self.path.parent)
            case _Format.PARQUET:
                return split_parquet(self.path)
            case _Format.TEXT:
                return split_delimited(self.path, encoding=self.source.encoding, decimal=self.source.decimal)
        return None

    def _read_as_one_batch(self, is_wanted: ColumnFilter) -> list[RawTable]:
        raw, _ = self.read_whole(is_wanted)
        return [raw]

    def _read_batches(self, read_piece: BatchReader, is_wanted: ColumnFilter) -> Iterator[RawTable]:
        """Return the batches of one piece, with the partition columns added."""
        self._detect_format()  # This raises if the file has changed.
        return (self.with_partition_columns(batch, is_wanted) for batch in read_piece(is_wanted))


def _sha256(path: Path) -> str:
    """Return the hash of a file, or of all that is in a folder. A Delta table's log folder settles its rows."""
    if path.is_dir():
        digests = [_sha256(child) for child in sorted(path.iterdir())]
        return hashlib.sha256("".join(digests).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _decompress(compressed: bytes) -> bytes:
    """Return the content of a gzip file, and refuse one that expands beyond the limit for its size."""
    max_bytes = min(
        max(limits.MAX_GZIP_RATIO * len(compressed), limits.GZIP_BYTES_ALWAYS_ALLOWED), limits.MAX_GZIP_UNPACKED_BYTES
    )
    with gzip.open(io.BytesIO(compressed)) as stream, io.BytesIO() as content:
        while chunk := stream.read(_READ_BUFFER_BYTES):
            content.write(chunk)
            if content.tell() > max_bytes:
                raise InputError(
                    f"it expands to over {max_bytes:,} bytes, which is the limit for a gzip file of its size. "
                    "Unpack it first, or export Parquet."
                )
        return content.getvalue()
