"""From a config's `data` to a table: which files, how fresh, and which reader."""

import gzip
import hashlib
import io
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from report import limits
from report.config.source import Source
from report.data.cells import Cells, Wanted, positions
from report.data.delimited import read_delimited
from report.data.files import about, files_of, name_of
from report.data.memory import read_frame
from report.data.parquet import read_delta, read_parquet
from report.data.spelling import header_key
from report.data.sql import read_query
from report.data.table import Origin, Table, join
from report.data.workbook import read_workbook
from report.errors import InputError

_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read(source: Source, columns: Collection[str] | None = None, *, also: Wanted | None = None) -> Table:
    """Load the table: every column, or `columns` and those whose header `also` accepts. Unknown names are ignored."""
    keys = {header_key(name) for name in columns or ()}

    def wanted(header: str) -> bool:
        return columns is None or header_key(header) in keys or (also is not None and also(header))

    if source.path is None:
        name = "query" if source.url_env else "DataFrame"
        with about(name):
            if source.url_env:
                cells, digest = read_query(source.url_env, source.query or "", wanted, source.timeout_seconds)
            else:
                cells, digest = read_frame(source.frame, wanted)
        return join([(Origin(name, digest, len(cells.row_numbers)), cells)], source)
    parts = []
    for path, partitions in files_of(source.path, source):
        with about(name := name_of(path, source.path)):
            cells, digest = _read_file(path, source, wanted)
            parts.append((Origin(name, digest, len(cells.row_numbers)), _with(partitions, cells, wanted)))
    return join(parts, source)


def size_of(source: Source) -> int:
    """Of its files, in bytes. A query and a DataFrame hold only what was asked for, and count as 0."""
    paths = [path for path, _ in files_of(source.path, source)] if source.path else []
    return sum(file.stat().st_size for path in paths for file in (path.parent.rglob("*") if path.is_dir() else [path]))


def fingerprint(source: Source) -> tuple[Origin, ...]:
    """What would be read now. Files are hashed and not parsed, so their `rows` are None."""
    if source.path is None:
        return read(source, ()).inputs
    inputs = []
    for path, _ in files_of(source.path, source):
        with about(name := name_of(path, source.path)):
            inputs.append(Origin(name, _sha256(path), None))
    return tuple(inputs)


def _sha256(path: Path) -> str:
    if path.is_dir():  # A Delta table's log settles its rows.
        return hashlib.sha256("".join(map(_sha256, sorted(path.iterdir()))).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_file(path: Path, source: Source, wanted: Wanted) -> tuple[Cells, str]:
    """The first bytes choose the reader, since exports are often misnamed."""
    if path.is_dir():
        return read_delta(path.parent, wanted), _sha256(path)
    with path.open("rb") as file:
        magic = file.read(4)
    if magic == b"PAR1":
        with ThreadPoolExecutor(1) as pool:
            hashing = pool.submit(_sha256, path)
            return read_parquet(path, wanted), hashing.result()
    data = path.read_bytes()
    digest = hashlib.sha256(data).hexdigest()
    if magic in _WORKBOOK_MAGIC:
        return read_workbook(data, wanted, sheet=source.sheet), digest
    if magic.startswith(b"\x1f\x8b"):
        data = _expanded(data)
    return read_delimited(data, wanted, encoding=source.encoding, decimal=source.decimal), digest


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


def _with(partitions: dict[str, str], cells: Cells, wanted: Wanted) -> Cells:
    if not cells.headers:
        return cells
    headers = [*cells.headers, *(name for name in partitions if name not in cells.headers)]
    columns = dict(cells.columns)
    for at in set(positions(headers, wanted)) - set(columns):
        value = partitions[headers[at]].replace("__HIVE_DEFAULT_PARTITION__", "")
        columns[at] = pa.chunked_array(
            [pa.DictionaryArray.from_arrays(np.zeros(len(cells.row_numbers), np.int8), [value])]
        )
    return replace(cells, headers=headers, columns=columns)
