"""Tables that are already in memory."""

import hashlib
import json
from typing import Any

import pandas as pd
import pyarrow as pa

from report.data.cells import Cells, Wanted, from_values, is_text, positions, sample_of
from report.data.spelling import tidy
from report.errors import InputError


def read_frame(frame: Any, wanted: Wanted) -> tuple[Cells, str]:
    """The cells, and a hash of the whole table."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"it is a {type(frame).__name__}. Pass a pandas, Polars or Arrow frame.")
    names = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
    values: list[pd.Series[Any] | pd.Index[Any]] = [frame.iloc[:, at] for at in range(len(names))]
    for level, name in reversed(list(enumerate(frame.index.names))):
        if name is not None and str(name) not in names:
            names.insert(0, str(name))
            values.insert(0, frame.index.get_level_values(level))
    headers, columns = list(map(tidy, names)), [_from_pandas(pd.Series(column)) for column in values]
    chosen = {at: columns[at] for at in positions(headers, wanted)}
    digest = hashlib.sha256(json.dumps(headers).encode())
    for cells in columns:
        # Arrow's own buffers will not do: they vary with slicing and chunking, and hold rubbish under nulls.
        plain = (cells.cast(pa.large_string()) if is_text(cells.type) else cells).to_pandas()
        digest.update(pd.util.hash_pandas_object(plain, index=False).to_numpy().tobytes())
    numbers, sample = range(1, len(frame) + 1), sample_of(columns)
    return Cells(headers, chosen, numbers, sample=sample, native=lambda at: pd.Series(values[at])), digest.hexdigest()


def _from_pandas(values: "pd.Series[Any]") -> pa.ChunkedArray:
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.start_time
    if isinstance(values.dtype, pd.SparseDtype):
        values = pd.Series(values.to_numpy())
    inner = values.cat.categories.dtype if isinstance(values.dtype, pd.CategoricalDtype) else values.dtype
    if inner.kind in "biufMm" or isinstance(inner, pd.StringDtype):
        cells = pa.array(values, from_pandas=True)
        return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])
    return from_values(values.astype(object).where(values.notna(), None).tolist())
