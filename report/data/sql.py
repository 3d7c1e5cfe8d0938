"""The reader of SQL queries. A database's URL may hold a password, so no message repeats any of it."""

import hashlib
import heapq
import math
import multiprocessing
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from multiprocessing.pool import ThreadPool
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any

from report.data.as_pandas import read_query_column
from report.data.cells import (
    BATCH_ROWS,
    SAMPLE_ROWS,
    ColumnFilter,
    PieceReader,
    RawTable,
    column_from_values,
    sample_text_columns,
    wanted_positions,
)
from report.data.spelling import tidy_text
from report.data.spool import Spool
from report.errors import InputError, ReportError

if TYPE_CHECKING:
    from sqlalchemy import URL

_Row = tuple[Any, ...]
_RowLoader = Callable[[], list[_Row]]

# The rows that are fetched from the database, or loaded from a sorted run, at a time. A judgement: a merge holds one
# page of every run in memory, and smaller pages mean more reads.
_PAGE_ROWS = 2_000
_SECRET_OPTION = re.compile("pass|pwd|secret|token|key|credential|odbc_connect", re.IGNORECASE)
# A cursor on the server, which streams its rows, takes nothing but a single statement that selects.
_SINGLE_SELECT = re.compile(r"(?is)(\s|--[^\n]*+|/\*.*?\*/)*+(select|with)\b[^;]*+;?\s*")
# An ORDER BY inside a window or a subquery does not count.
_FINAL_ORDER_BY = re.compile(r"\border\s+by\b(?:[^()]|\([^()]*\))*$", re.IGNORECASE)


@dataclass(frozen=True)
class QueryResult:
    """The rows of a query, which have been fetched once and can be read any number of times."""

    readers: list[PieceReader]
    """A reader for each batch. There is at least one."""
    sha256: str


def run_query(url_env: str, query: str, timeout_seconds: float) -> QueryResult:
    """Run a query on the database whose URL is in the environment variable `url_env`, and never commit."""
    try:
        import sqlalchemy
    except ImportError:
        raise InputError(
            "reading from a database needs SQLAlchemy. Install model-report with its extra `sql`."
        ) from None
    url = _read_url(url_env)
    driver_connections: list[Any] = []

    # Drivers have no time-out in common. This pool's thread is a daemon, so one that hangs cannot hold up the exit.
    pool = ThreadPool(1)
    try:
        return pool.apply_async(_fetch, (url, query, driver_connections.append)).get(timeout_seconds)
    except multiprocessing.TimeoutError:
        for connection in driver_connections:
            _cancel_query(connection)
        raise InputError(
            f"the query had no answer after {timeout_seconds:,g} s. Check the database, or raise timeout_seconds."
        ) from None
    except (ImportError, sqlalchemy.exc.NoSuchModuleError) as error:
        remedy = f"Install it, or name another driver in {url_env}, as in postgresql+psycopg://..."
        raise InputError(f"the database's driver is missing ({_redact(error, url)}). {remedy}") from None
    except (MemoryError, ReportError):
        raise
    except Exception as error:  # Drivers raise errors of their own for options that they do not know.
        raise InputError(
            f"the query failed ({_redact(error, url)}). Check the query and the URL in {url_env}."
        ) from None
    finally:
        pool.close()


def _fetch(url: "URL", query: str, on_connect: Callable[[Any], None]) -> QueryResult:
    """Fetch all the rows. `on_connect` gets the driver's connection, so that another thread can cancel the query."""
    import sqlalchemy

    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    with engine.connect().execution_options(no_parameters=True, postgresql_readonly=True) as connection:
        on_connect(connection.connection.driver_connection)
        if engine.name == "sqlite":  # Its driver commits a change of schema by itself.
            connection.exec_driver_sql("pragma query_only = on")
        can_stream = bool(_SINGLE_SELECT.fullmatch(query))
        # The query goes straight to the driver, so that : and % in it are not taken for parameters.
        result = connection.exec_driver_sql(query, execution_options={"stream_results": can_stream})
        rows: Iterator[_Row] = (tuple(row) for page in result.partitions(_PAGE_ROWS) for row in page)
        names = list(result.keys())
        if not _FINAL_ORDER_BY.search(query):
            # A database may give the rows in any order, and neither the split nor a sample must depend on that.
            rows = _sort_rows(rows)
        return _store_rows(names, rows)


def _cancel_query(driver_connection: Any) -> None:
    """Ask a driver to stop, by whichever method it has, without waiting for it."""
    for method_name in ("interrupt", "cancel"):
        method = getattr(driver_connection, method_name, None)
        if method is not None:
            Thread(target=method, daemon=True).start()


def _iter_chunks(rows: Iterator[_Row], size: int) -> Iterator[list[_Row]]:
    while chunk := list(islice(rows, size)):
        yield chunk


def _sort_rows(rows: Iterator[_Row]) -> Iterator[_Row]:
    """Return the rows sorted by their `repr`, by an external merge sort. All but the first sorted run wait on disk."""
    spool = Spool(n_in_memory=math.ceil(BATCH_ROWS / _PAGE_ROWS))
    runs = []
    for batch in _iter_chunks(rows, BATCH_ROWS):
        batch.sort(key=repr)
        page_loaders = [spool.put(page) for page in _iter_chunks(iter(batch), _PAGE_ROWS)]
        runs.append(_load_pages(page_loaders))
    return heapq.merge(*runs, key=repr)


def _load_pages(page_loaders: list[_RowLoader]) -> Iterator[_Row]:
    for load_page in page_loaders:
        yield from load_page()


def _store_rows(names: list[str], rows: Iterator[_Row]) -> QueryResult:
    """Put the rows into temporary storage in batches, and hash them on the way."""
    spool = Spool()
    digest = hashlib.sha256(repr(names).encode())
    readers = []
    n_rows_before = 0
    for batch in _iter_chunks(rows, BATCH_ROWS):
        digest.update(repr(batch).encode())
        readers.append(PieceReader(len(batch), partial(_read_batch, names, spool.put(batch), n_rows_before)))
        n_rows_before += len(batch)
    if not readers:  # An empty result still has its headers. Calling `list` gives it an empty batch.
        readers.append(PieceReader(0, partial(_read_batch, names, list, 0)))
    return QueryResult(readers, digest.hexdigest())


def _read_batch(names: list[str], load_rows: _RowLoader, n_rows_before: int, is_wanted: ColumnFilter) -> list[RawTable]:
    rows = load_rows()
    headers = [tidy_text(name) for name in names]
    columns = {
        position: column_from_values([row[position] for row in rows])
        for position in wanted_positions(headers, is_wanted)
    }
    head_columns = [column_from_values(values) for values in zip(*rows[:SAMPLE_ROWS], strict=True)]
    raw = RawTable(
        headers=headers,
        columns=columns,
        row_numbers=range(n_rows_before + 1, n_rows_before + len(rows) + 1),
        text_sample=sample_text_columns(head_columns),
        pandas_reader=partial(read_query_column, rows),
    )
    return [raw]


def _read_url(url_env: str) -> "URL":
    """Return the database URL that an environment variable holds, and refuse the common mistakes in one."""
    import sqlalchemy

    text = os.environ.get(url_env, "").strip()
    if not text:
        raise InputError(f"the environment variable {url_env} is not set. Set it to an SQLAlchemy URL.")
    try:
        url = sqlalchemy.make_url(text)
    except (sqlalchemy.exc.ArgumentError, ValueError):
        raise InputError(f"{url_env} does not hold a URL such as postgresql://user:password@host/database.") from None
    # The rest of a password with an @ would pass for the host's name, and come back in the driver's error.
    if url.password is not None and _has_second_at_sign(text):
        raise InputError(f"the URL in {url_env} has more than one @. Write the one in the password as %40.")
    # SQLite would create an empty database in place of a missing one.
    if _names_sqlite_file(url) and not Path(url.database or "").is_file():
        raise InputError(f"the SQLite file that {url_env} names does not exist. Write sqlite:////absolute/path.db.")
    return url


def _has_second_at_sign(url_text: str) -> bool:
    """Return whether more than one @ follows the user's name."""
    _, _, after_scheme = url_text.partition("://")
    _, _, after_user = after_scheme.partition(":")
    return after_user.count("@") > 1


def _names_sqlite_file(url: "URL") -> bool:
    """Return whether a URL is that of an SQLite database, given by a plain path."""
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        return False
    return "uri" not in url.query and not url.host and url.password is None


def _redact(error: Exception, url: "URL") -> str:
    """Return an error's message on one line, shortened, with the URL's password and secret options masked."""
    message = str(getattr(error, "orig", None) or error)
    secrets = [url.password]
    for option, values in url.normalized_query.items():
        if _SECRET_OPTION.search(option):
            secrets.extend(values)
    for secret in secrets:
        if secret:
            message = message.replace(secret, "***")
    return tidy_text(message)[:500]
