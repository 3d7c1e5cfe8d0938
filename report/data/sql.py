"""The result of a query. The URL may hold a password, so no message repeats any of it."""

import hashlib
import heapq
import math
import multiprocessing
import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from multiprocessing.pool import ThreadPool
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any

from report.data.as_pandas import from_records
from report.data.cells import BATCH_ROWS, SAMPLE_ROWS, Cells, Cut, Wanted, from_values, positions, sample_of
from report.data.spelling import tidy
from report.data.spool import Spool
from report.errors import InputError, ReportError

if TYPE_CHECKING:
    from sqlalchemy import URL

_SECRET_KEY = re.compile("pass|pwd|secret|token|key|credential|odbc_connect", re.IGNORECASE)
_MERGED_ROWS = 2_000
_Row = tuple[Any, ...]
# All that a cursor on the server takes: one statement that selects.
_PLAIN = re.compile(r"(?is)(\s|--[^\n]*+|/\*.*?\*/)*+(select|with)\b[^;]*+;?\s*")
# At its end, and not inside a window or a subquery.
_ORDERED = re.compile(r"\border\s+by\b(?:[^()]|\([^()]*\))*$", re.IGNORECASE)


def cut_query(url_env: str, query: str, seconds: float) -> tuple[Cut, str]:
    """The result, fetched once, and its hash. The transaction is never committed."""
    try:
        import sqlalchemy
    except ImportError:
        raise InputError("it needs SQLAlchemy. Install the extra sql.") from None
    url = _url(url_env)
    opened: list[Any] = []

    def fetched() -> tuple[Cut, str]:
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
        with engine.connect().execution_options(no_parameters=True, postgresql_readonly=True) as connection:
            opened.append(connection.connection.driver_connection)
            if engine.name == "sqlite":  # Its driver commits a change of schema by itself.
                connection.exec_driver_sql("pragma query_only = on")
            # Straight to the driver, so that : and % in the query are not taken for parameters.
            streams = bool(_PLAIN.fullmatch(query))
            result = connection.exec_driver_sql(query, execution_options={"stream_results": streams})
            rows = (tuple(row) for batch in result.partitions(_MERGED_ROWS) for row in batch)
            # A database may give them in any order, and neither the split nor a sample must depend on that.
            return _spooled(list(result.keys()), rows if _ORDERED.search(query) else _in_order(rows))

    # Drivers have no time-out in common. This pool's thread is a daemon, so one that hangs cannot hold up the exit.
    pool = ThreadPool(1)
    try:
        return pool.apply_async(fetched).get(seconds)
    except multiprocessing.TimeoutError:
        for stop in (getattr(own, name, None) for own in opened for name in ("interrupt", "cancel")):
            Thread(target=stop, daemon=True).start()
        raise InputError(
            f"it had no answer after {seconds:,g} s. Check the database, or raise timeout_seconds."
        ) from None
    except (ImportError, sqlalchemy.exc.NoSuchModuleError) as error:
        remedy = f"Install it, or name another in {url_env}, as in postgresql+psycopg://..."
        raise InputError(f"the database's driver is missing ({_masked(error, url)}). {remedy}") from None
    except (MemoryError, ReportError):
        raise
    except Exception as error:  # Drivers raise errors of their own for options that they do not know.
        raise InputError(f"it failed ({_masked(error, url)}). Check the query and the URL in {url_env}.") from None
    finally:
        pool.close()


def _runs(rows: Iterator[_Row], length: int) -> Iterator[list[_Row]]:
    while run := list(islice(rows, length)):
        yield run


def _in_order(rows: Iterator[_Row]) -> Iterator[_Row]:
    """Sorted by their content, in runs that wait on disk."""
    spool = Spool(held=math.ceil(BATCH_ROWS / _MERGED_ROWS))
    runs = [list(map(spool.put, _runs(iter(sorted(run, key=repr)), _MERGED_ROWS))) for run in _runs(rows, BATCH_ROWS)]
    return heapq.merge(*((row for fetch in run for row in fetch()) for run in runs), key=repr)


def _spooled(names: list[str], rows: Iterator[_Row]) -> tuple[Cut, str]:
    spool, cut, above, digest = Spool(), Cut(), 0, hashlib.sha256(repr(names).encode())
    for batch in _runs(rows, BATCH_ROWS):
        digest.update(repr(batch).encode())
        cut.append((len(batch), partial(_batch, names, spool.put(batch), above)))
        above += len(batch)
    return cut or [(0, partial(_batch, names, list, 0))], digest.hexdigest()


def _batch(names: list[str], fetch: Callable[[], list[_Row]], above: int, wanted: Wanted) -> list[Cells]:
    rows, headers = fetch(), list(map(tidy, names))
    columns = {at: from_values([row[at] for row in rows]) for at in positions(headers, wanted)}
    sample = sample_of([from_values(own) for own in zip(*rows[:SAMPLE_ROWS], strict=True)])
    numbers = range(above + 1, above + len(rows) + 1)
    return [Cells(headers, columns, numbers, sample=sample, native=partial(from_records, rows))]


def _url(url_env: str) -> "URL":
    import sqlalchemy

    if not (text := os.environ.get(url_env, "").strip()):
        raise InputError(f"the environment variable {url_env} is not set. Set it to an SQLAlchemy URL.")
    try:
        url = sqlalchemy.make_url(text)
    except (sqlalchemy.exc.ArgumentError, ValueError):
        raise InputError(f"{url_env} does not hold a URL such as postgresql://user:password@host/database.") from None
    # The rest of such a password would pass for the host's name, and come back in the driver's error.
    if url.password is not None and "@" in text.partition("://")[2].partition(":")[2].partition("@")[2]:
        raise InputError(f"the URL in {url_env} has more than one @. Write the one in the password as %40.")
    # SQLite would create an empty database in its place.
    is_file = (
        url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:") and "uri" not in url.query
    )
    if is_file and not url.host and url.password is None and not Path(url.database or "").is_file():
        raise InputError(f"the SQLite file that {url_env} names does not exist. Write sqlite:////absolute/path.db.")
    return url


def _masked(error: Exception, url: "URL") -> str:
    reason = str(getattr(error, "orig", None) or error)
    options = [value for key, values in url.normalized_query.items() if _SECRET_KEY.search(key) for value in values]
    for secret in filter(None, (url.password, *options)):
        reason = reason.replace(secret, "***")
    return tidy(reason)[:500]
