"""Columns as pandas itself would read them, without this package's cleaning.

A saved model was most likely trained on a table that pandas read, so it expects pandas' types and spellings.
"""

import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

PandasReader = Callable[[int], "pd.Series[Any] | None"]
"""A function that returns the column at a position as pandas reads it, with one value for each row of the raw table.

It returns None where the cells are plain text, which then goes through pandas' CSV parser.
"""


@dataclass(frozen=True)
class PandasSource:
    """All that is needed to read one file's columns again, as pandas would."""

    column_positions: dict[str, int]
    n_rows: int
    reader: PandasReader | None
    has_delimiter_only_rows: bool

    def read_column(self, position: int) -> "pd.Series[Any] | None":
        """Return the column at a position, or None if its cells are plain text."""
        return self.reader(position) if self.reader else None

    def with_rows_doubled(self) -> "PandasSource":
        """Return a source in which each row occurs twice in succession."""

        def read_doubled(position: int) -> "pd.Series[Any] | None":
            column = self.read_column(position)
            return None if column is None else column.repeat(2)

        return replace(self, n_rows=2 * self.n_rows, reader=read_doubled)


def read_as_pandas(
    sources: Sequence[PandasSource], name: str, cells: pa.ChunkedArray, csv_options: dict[str, Any]
) -> "pd.Series[Any]":
    """Return a column as it would be if pandas read each file separately and then concatenated them.

    `cells` are the column's raw cells from all the files. `csv_options` go to `read_csv`, and apply to text files only.
    """
    columns = []
    start = 0
    for source in sources:
        column = source.read_column(source.column_positions[name])
        if column is None:
            column = _parse_as_csv(cells[start : start + source.n_rows], source.has_delimiter_only_rows, csv_options)
        columns.append(column)
        start += source.n_rows
    return pd.concat(columns, ignore_index=True).rename(name)


def _parse_as_csv(
    cells: pa.ChunkedArray, has_delimiter_only_rows: bool, csv_options: dict[str, Any]
) -> "pd.Series[Any]":
    """Write the cells as a one-column CSV file in memory, and have pandas parse that.

    Unlike reading the original again, this keeps the rows aligned, whatever titles and blank lines the file has.
    """
    csv_file = io.BytesIO()
    pa.csv.write_csv(pa.table({"cells": cells.cast(pa.large_string())}), csv_file)
    if has_delimiter_only_rows:
        csv_file.write(b"\n")  # pandas would have seen a missing value, which changes the type that it infers.
    csv_file.seek(0)
    column: pd.Series[Any] = pd.read_csv(csv_file, skip_blank_lines=False, low_memory=False, **csv_options)["cells"]
    return column.iloc[: len(cells)]


def read_parquet_column(path: Path, names: Sequence[str], position: int) -> "pd.Series[Any] | None":
    """Return a column of a Parquet file whose fields are `names`, or None if it comes from a folder's name."""
    if position >= len(names):
        return None
    name = names[position]
    frame = pd.read_parquet(path, columns=[name], partitioning=None, coerce_int96_timestamp_unit="us")
    return _only_column(frame, name)


def read_arrow_column(table: pa.Table, names: dict[int, str], position: int) -> "pd.Series[Any] | None":
    """Return a column of an Arrow table, or None if `names` has no field for its position."""
    if position not in names:
        return None
    name = names[position]
    return _only_column(table.select([name]).to_pandas(), name)


def _only_column(frame: pd.DataFrame, name: str) -> "pd.Series[Any]":
    """Return the single column that was read, which pandas may have restored as the index."""
    if frame.shape[1]:
        return frame.iloc[:, 0]
    if name in frame.index.names:
        return pd.Series(frame.index.get_level_values(name))
    level = re.fullmatch(r"__index_level_(\d+)__", name)  # An index without a name is stored under its position.
    return pd.Series(frame.index.get_level_values(int(level[1]) if level and frame.index.nlevels > 1 else 0))


def make_workbook_reader(
    content: bytes, sheet: str, header_row: int, row_numbers: np.ndarray, n_margin_columns: int
) -> PandasReader:
    """Return a reader of a sheet's columns, which parses the workbook on first use.

    `header_row` and `row_numbers` count from 1, as the spreadsheet does. `n_margin_columns` is the number of empty
    columns to the left of the table.
    """
    frames: list[pd.DataFrame] = []  # Holds the sheet once it has been read.

    def read_column(position: int) -> "pd.Series[Any]":
        if not frames:
            frames.append(
                pd.read_excel(io.BytesIO(content), sheet, header=None, skiprows=header_row, engine="calamine")
            )
        return frames[0].iloc[:, n_margin_columns + position].take(row_numbers - header_row - 1)

    return read_column


def read_query_column(rows: Sequence[Sequence[Any]], position: int) -> "pd.Series[Any]":
    """Return a column of a query's result, converted as `pandas.read_sql` does it."""
    return pd.DataFrame.from_records([(row[position],) for row in rows], coerce_float=True).iloc[:, 0]
