"""From a config's `data` to a table: which files, how fresh, and whether they are read whole."""

import math
from collections.abc import Collection, Sequence
from itertools import chain
from pathlib import Path

from report.config.source import Source
from report.data.cells import Wanted
from report.data.files import about, files_of, name_of
from report.data.memory import read_frame
from report.data.pieces import Piece, Spread, Stream, in_turn
from report.data.readers import File
from report.data.sampling import Scheme, sampled
from report.data.spelling import header_key
from report.data.sql import cut_query
from report.data.table import Origin, Table, join

_GLANCED_ROWS = 1_000_000


def wanting(columns: Collection[str] | None, also: Wanted | None = None) -> Wanted:
    """Every column, or `columns` and those whose header `also` accepts. Unknown names are ignored."""
    keys = {header_key(name) for name in columns or ()}
    return lambda header: columns is None or header_key(header) in keys or (also is not None and also(header))


def read(source: Source, columns: Collection[str] | None = None) -> Table:
    """All of its rows, however many."""
    table = opened(source, wanting(columns), math.inf)
    assert isinstance(table, Table)
    return table


def glance(source: Source) -> Table:
    """All of its columns and, of a long table, a plain sample of the rows."""
    found = opened(source, every := wanting(None), source.max_rows)
    if isinstance(found, Table):
        return found
    return sampled(found, every, min(source.max_rows, _GLANCED_ROWS), 0, Scheme()).table


def opened(source: Source, wanted: Wanted, most: float, spread: Spread = in_turn) -> Table | Stream:
    """The table or, where it has over `most` rows, what reads it in pieces. Only files are spread."""
    if source.url_env:
        with about("query"):
            cut, digest = cut_query(source.url_env, source.query or "", source.timeout_seconds)
        stream = Stream(source, [Piece("query", *own) for own in cut], {"query": lambda: digest})
    elif source.path is None:
        with about(name := "DataFrame"):
            cells, digest = read_frame(source.frame, wanted)
        if (rows := len(cells.row_numbers)) <= most:
            return join([(Origin(name, digest, rows), cells)], source)
        stream = Stream(source, [Piece(name, rows, lambda _: [cells])], {name: lambda: digest})
    else:
        files = _files(source.path, source)
        if (table := _if_short(files, wanted, most)) is not None:
            return table
        cuts = spread(f"Reading {source.path.name}", [file.pieces for file in files])
        stream = Stream(source, list(chain(*cuts)), {file.name: file.digest for file in files}, spread)
    return stream if len(stream) > most else stream.whole(wanted)


def _files(given: Path, source: Source) -> list[File]:
    return [
        File(name_of(path, given), path.absolute(), path.stat().st_size, partitions, source)
        for path, partitions in files_of(given, source)
    ]


def _if_short(files: Sequence[File], wanted: Wanted, most: float) -> Table | None:
    expected, parts = 0.0, []
    for file in files:
        with about(file.name):
            if (expected := expected + file.expected_rows()) > most or expected == math.inf:
                return None
    for file in files:
        with about(file.name):
            cells, digest = file.whole(wanted)
        parts.append((Origin(file.name, digest, len(cells.row_numbers)), file.with_partitions(cells, wanted)))
        if (most := most - len(cells.row_numbers)) < 0:
            return None
    return join(parts, files[0].source)


def size_of(source: Source) -> int:
    """Of its files, in bytes. A query and a DataFrame hold only what was asked for, and count as 0."""
    paths = [path for path, _ in files_of(source.path, source)] if source.path else []
    return sum(file.stat().st_size for path in paths for file in (path.parent.rglob("*") if path.is_dir() else [path]))


def fingerprint(source: Source) -> tuple[Origin, ...]:
    """What would be read now. Files are hashed and not parsed, so their `rows` are None."""
    if source.url_env:
        with about("query"):
            cut, digest = cut_query(source.url_env, source.query or "", source.timeout_seconds)
        return (Origin("query", digest, sum(rows for rows, _ in cut)),)
    if source.path is None:
        return read(source, ()).inputs
    return tuple(Origin(file.name, file.digest(), None) for file in _files(source.path, source))
