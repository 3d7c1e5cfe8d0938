"""Columns as pandas reads them, which is how a saved model met them in training."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

Native = Callable[[int], "pd.Series[Any] | None"]
"""The column at a position, with one value for each row that the reader kept. None where its cells are just text."""


@dataclass(frozen=True)
class Part:
    """What it takes to read one file's columns again."""

    places: dict[str, int]
    rows: int
    native: Native | None
    empty_rows: bool

    def doubled(self) -> "Part":
        def native(at: int) -> "pd.Series[Any] | None":
            own = self.native(at) if self.native else None
            return None if own is None else own.repeat(2)

        return replace(self, rows=2 * self.rows, native=native)


def read_again(parts: Sequence[Part], name: str, cells: pa.ChunkedArray, options: dict[str, Any]) -> "pd.Series[Any]":
    """Each file on its own, and then joined. `options` are those of `read_csv`, and apply to text files."""
    pieces, start = [], 0
    for part in parts:
        own = part.native(part.places[name]) if part.native else None
        pieces.append(_parsed(cells[start : start + part.rows], part.empty_rows, options) if own is None else own)
        start += part.rows
    return pd.concat(pieces, ignore_index=True).rename(name)


def _parsed(cells: pa.ChunkedArray, empty_rows: bool, options: dict[str, Any]) -> "pd.Series[Any]":
    """Our own cells go through pandas' parser, so the rows cannot slip whatever titles and blank lines there are."""
    text = io.BytesIO()
    pa.csv.write_csv(pa.table({"cells": cells.cast(pa.large_string())}), text)
    text.write(b"\n" * empty_rows)
    text.seek(0)
    values: pd.Series[Any] = pd.read_csv(text, skip_blank_lines=False, low_memory=False, **options)["cells"]
    return values.iloc[: len(cells)]


def from_parquet(path: Path, names: Sequence[str], at: int) -> "pd.Series[Any] | None":
    if at >= len(names):  # The folder's name holds it.
        return None
    frame = pd.read_parquet(path, columns=[names[at]], partitioning=None, coerce_int96_timestamp_unit="us")
    return _only(frame, names[at])


def from_arrow(table: pa.Table, names: dict[int, str], at: int) -> "pd.Series[Any] | None":
    return _only(table.select([names[at]]).to_pandas(), names[at]) if at in names else None


def _only(frame: pd.DataFrame, name: str) -> "pd.Series[Any]":
    return frame.iloc[:, 0] if frame.shape[1] else pd.Series(frame.index.get_level_values(name))


def from_workbook(data: bytes, sheet: str, header: int, numbers: np.ndarray, left: int) -> Native:
    """`header` and `numbers` are rows as the spreadsheet numbers them, and `left` counts empty columns before them."""
    read: list[pd.DataFrame] = []

    def native(at: int) -> "pd.Series[Any]":
        if not read:
            read.append(pd.read_excel(io.BytesIO(data), sheet, header=None, skiprows=header, engine="calamine"))
        return read[0].iloc[:, left + at].take(numbers - header - 1)

    return native


def from_records(rows: Sequence[Sequence[Any]], at: int) -> "pd.Series[Any]":
    """As `read_sql` does it."""
    return pd.DataFrame.from_records([(row[at],) for row in rows], coerce_float=True).iloc[:, 0]
