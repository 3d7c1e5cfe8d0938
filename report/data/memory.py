"""Tables that are not files: a DataFrame, or the result of a query."""

import hashlib
import json
import os
from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from report.data.cells import Cells, Wanted, from_values, is_text, positions, sample_of
from report.data.spelling import tidy
from report.errors import InputError


def read_frame(frame: Any, wanted: Wanted) -> tuple[Cells, str]:
    """The cells, and a hash of the whole table."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"it is a {type(frame).__name__}. Pass a pandas DataFrame.")
    names = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
    values: list[pd.Series[Any] | pd.Index[Any]] = [frame.iloc[:, at] for at in range(len(names))]
    for level, name in reversed(list(enumerate(frame.index.names))):
        if name is not None and str(name) not in names:
            names.insert(0, str(name))
            values.insert(0, frame.index.get_level_values(level))
    return _assemble(names, [_from_pandas(pd.Series(column)) for column in values], len(frame), wanted)


def _from_pandas(values: "pd.Series[Any]") -> pa.ChunkedArray:
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.start_time
    if isinstance(values.dtype, pd.SparseDtype):
        values = values.sparse.to_dense()
    inner = values.cat.categories.dtype if isinstance(values.dtype, pd.CategoricalDtype) else values.dtype
    if inner.kind in "biufMm" or isinstance(inner, pd.StringDtype):
        cells = pa.array(values, from_pandas=True)
        return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])
    return from_values(values.astype(object).where(values.notna(), None).tolist())


def read_query(url_env: str, query: str, wanted: Wanted) -> tuple[Cells, str]:
    """The cells, and a hash of the whole result. The transaction is never committed."""
    try:
        import sqlalchemy
    except ImportError:
        raise InputError("it needs SQLAlchemy. Install model-report[sql].") from None
    if not os.environ.get(url_env):
        # Someone may have put the URL itself, password and all, where the variable's name belongs.
        named = url_env if url_env.isidentifier() else "that url_env names"
        raise InputError(f"the environment variable {named} is not set. Set it to an SQLAlchemy URL.")
    try:
        url = sqlalchemy.make_url(os.environ[url_env])
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    except ImportError as error:
        raise InputError(f"the database's driver is missing ({error}). Install it.") from None
    except (sqlalchemy.exc.SQLAlchemyError, ValueError, TypeError):
        raise InputError(f"{url_env} does not hold a URL such as postgresql://user:password@host/database.") from None
    try:
        with engine.connect().execution_options(no_parameters=True, postgresql_readonly=True) as connection:
            # Straight to the driver, so that : and % in the query are not taken for parameters.
            result = connection.exec_driver_sql(query)
            names, rows = list(result.keys()), result.fetchall()
    except sqlalchemy.exc.SQLAlchemyError as error:
        reason = tidy(str(getattr(error, "orig", None) or error))
        for secret in filter(None, (url.password, *url.normalized_query.get("password", ()))):
            reason = reason.replace(secret, "***")
        raise InputError(f"it failed ({reason}). Check the query and the URL in {url_env}.") from None
    columns = [from_values([row[at] for row in rows]) for at in range(len(names))]
    return _assemble(names, columns, len(rows), wanted)


def _assemble(names: Sequence[str], columns: Sequence[pa.ChunkedArray], rows: int, wanted: Wanted) -> tuple[Cells, str]:
    headers = [tidy(name) for name in names]
    chosen = {at: columns[at] for at in positions(headers, wanted)}
    digest = hashlib.sha256(json.dumps(headers).encode())
    for cells in columns:
        # Arrow's own buffers will not do: they vary with slicing and chunking, and hold rubbish under nulls.
        values = (cells.cast(pa.large_string()) if is_text(cells.type) else cells).to_pandas()
        digest.update(pd.util.hash_pandas_object(values, index=False).to_numpy().tobytes())
    return Cells(headers, chosen, range(1, rows + 1), sample=sample_of(columns)), digest.hexdigest()
