"""From a config's `data` to a table: which files, how fresh, and which reader."""

import glob
import gzip
import hashlib
import io
import re
import zlib
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from report import limits
from report.config.source import Source
from report.data.cells import Cells, Wanted, positions
from report.data.delimited import read_delimited
from report.data.memory import read_frame
from report.data.parquet import read_parquet
from report.data.spelling import header_key
from report.data.sql import read_query
from report.data.table import Origin, Table, join
from report.data.workbook import read_workbook
from report.errors import InputError, suggestion
from report.runtime import now

_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# What is left beside the parts of a table by the job that wrote them, and Excel's lock files.
_MARKER = re.compile(
    r"_(SUCCESS|DONE|temporary|(common_)?metadata|(committed|started)_\w+)|.*\.(crc|done)|.*_\$folder\$|~\$.*",
    re.IGNORECASE,
)


def read(source: Source, columns: Collection[str] | None = None, *, also: Wanted | None = None) -> Table:
    """Load the table: every column, or `columns` and those whose header `also` accepts. Unknown names are ignored."""
    keys = {header_key(name) for name in columns or ()}

    def wanted(header: str) -> bool:
        return columns is None or header_key(header) in keys or (also is not None and also(header))

    if source.path is None:
        name = "query" if source.url_env else "DataFrame"
        with _about(name):
            if source.url_env:
                cells, digest = read_query(source.url_env, source.query or "", wanted, source.timeout_seconds)
            else:
                cells, digest = read_frame(source.frame, wanted)
        return join([(Origin(name, digest, len(cells.row_numbers)), cells)], source)
    parts = []
    for path, partitions in _files(source.path, source):
        with _about(name := _name(path, source.path)):
            cells, digest = _read_file(path, source, wanted)
            parts.append((Origin(name, digest, len(cells.row_numbers)), _with(partitions, cells, wanted)))
    return join(parts, source)


def size_of(source: Source) -> int:
    """Of its files, in bytes. A query and a DataFrame hold only what was asked for, and count as 0."""
    return sum(path.stat().st_size for path, _ in _files(source.path, source)) if source.path else 0


def fingerprint(source: Source) -> tuple[Origin, ...]:
    """What would be read now. Files are hashed and not parsed, so their `rows` are None."""
    if source.path is None:
        return read(source, ()).inputs
    inputs = []
    for path, _ in _files(source.path, source):
        with _about(name := _name(path, source.path)):
            inputs.append(Origin(name, _sha256(path), None))
    return tuple(inputs)


@contextmanager
def _about(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(*(f"{name}: {problem}" for problem in error.problems)) from None
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{name}: it cannot be read ({reason}). Check that it is whole and readable.") from None


def _name(file: Path, given: Path) -> str:
    """The file's name, with the folders that tell it from the others that were read."""
    return file.relative_to(next(folder for folder in (*given.parents, given) if "*" not in str(folder))).as_posix()


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_file(path: Path, source: Source, wanted: Wanted) -> tuple[Cells, str]:
    """The first bytes choose the reader, since exports are often misnamed."""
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


def _files(path: Path, source: Source) -> list[tuple[Path, dict[str, str]]]:
    """The files to read, each with the columns that its folders' names hold (`year=2026`)."""
    with _about(path.name):
        found = _matches(path, source.pick) if "*" in str(path) else [path]
        files = [file for match in found for file in _expand(match)]
        newest = max((file for file, _ in files), key=lambda file: file.stat().st_mtime)
        changed = datetime.fromtimestamp(newest.stat().st_mtime, UTC)
    if source.max_age is not None and (age := now() - changed) > source.max_age:
        unit, seconds = ("days", 86_400) if source.max_age.days > 2 else ("hours", 3_600)
        raise InputError(
            f"{newest.name}: it was last changed on {changed:%Y-%m-%d}, {age.total_seconds() / seconds:,.1f} {unit} "
            f"ago, and max_age allows {source.max_age.total_seconds() / seconds:g}. Export it again, or raise max_age."
        )
    return files


def _matches(pattern: Path, pick: str | None) -> list[Path]:
    if pick is None:
        raise InputError('a path with * needs pick = "latest" or pick = "all" beside it.')
    # Only * is special: brackets are common in the names of folders.
    names = glob.glob("*".join(map(glob.escape, str(pattern).split("*"))))  # noqa: PTH207
    found = sorted((path for path in map(Path, names) if not _MARKER.fullmatch(path.name)), key=_natural)
    if not found:
        raise InputError(f"no file matches it in {pattern.parent}. Correct the path.")
    return found[-1:] if pick == "latest" else found


def _natural(path: Path) -> tuple[list[str | int], str]:
    """Orders export_9 before export_10."""
    pieces = re.split(r"([0-9]+)", str(path.with_suffix("")).casefold())
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], str(path)


def _expand(path: Path) -> list[tuple[Path, dict[str, str]]]:
    if path.is_file():
        return [(path, {})]
    if not path.is_dir():
        beside = sorted(other.name for other in path.parent.glob("*"))
        remedy = suggestion(path.name, beside) if beside else "Paths are relative to the config file."
        raise InputError(f"there is no such file in {path.parent.absolute()}. {remedy}")
    files = []
    for file in sorted(path.rglob("*"), key=_natural):
        steps = file.relative_to(path).parts
        if file.suffix.lower() in (".parquet", ".pq") and file.is_file() and not any(s[0] in "._" for s in steps):
            pairs = (step.split("=", 1) for step in steps[:-1] if "=" in step)
            files.append((file, {unquote(name): unquote(value) for name, value in pairs}))
    if not files:
        raise InputError('this folder holds no Parquet file. Name a file, or use * with pick = "all".')
    return files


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
