"""The table's own columns for the test rows, which the user's checks and exhibits get beside the predictions."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from report.config.study import StudyKeys
from report.data import Table
from report.data.numerals import MAX_EXACT_INTEGER
from report.errors import InputError
from report.predictions import Rows


def read_own_columns(rows: Rows, source_table: Table, study_config: StudyKeys) -> pd.DataFrame:
    """Return every column of the source for these rows, which have their row numbers.

    A frame's columns and index are as the user passed them. A file's columns are as the study read them.
    """
    assert rows.line is not None
    frame = study_config.data.frame
    if frame is not None:
        own_columns: pd.DataFrame = frame.take(rows.line - 1)
        return own_columns

    table = source_table.all_rows().take(source_table.origins.locate(rows.line, rows.file))
    columns = {}
    for header in table.loaded_names:
        with suppress(InputError):  # A column that only some of the files have cannot be read.
            columns[header] = _read_column(table, header)
    return pd.DataFrame(columns, pd.RangeIndex(len(rows)))


def _read_column(table: Table, header: str) -> "pd.Series[Any]":
    """Return a column as numbers, dates, booleans or text. One that mixes them is read as pandas would read it."""
    table.raw_cells(header)  # This raises if the column cannot be read at all.
    try:
        kind = table.kind(header)
        values = table.column(header)
    except InputError:
        return table.as_pandas(header)
    if kind == "text":
        return pd.Series(values.to_numpy())
    if kind == "date" or values.hasnans:
        return values
    if kind == "boolean":
        return values.astype(bool)
    is_whole = (values % 1 == 0) & (values.abs() < MAX_EXACT_INTEGER)
    return values.astype(np.int64) if is_whole.all() else values
