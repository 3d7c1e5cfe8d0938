"""Giving the rows of the predictions their numbers in the source, so that each can be traced back to it.

Memory peaks while the table and the predictions both exist. So the predictions of a table first only point to their
rows, through arrays that the split holds anyway, and get their numbers once the table is freed.
"""

from dataclasses import replace

from report.data.row_origins import RowOrigins
from report.predictions import Predictions, Rows
from report.predictions.rows import POSITION_COLUMN


def with_origins(rows: Rows, origins: RowOrigins) -> Rows:
    """Return the rows with their `line` and `file`. `origins` are those of the same rows, in the same order."""
    return replace(rows, line=origins.row_numbers(), file=origins.file_codes())


def number_rows(rows: Rows, table_origins: RowOrigins) -> Rows:
    """Return the rows with their `line` and `file` in place of their positions in the table."""
    other_columns = dict(rows.extra_columns)
    positions = other_columns.pop(POSITION_COLUMN)
    return with_origins(replace(rows, extra_columns=other_columns), table_origins.take(positions))


def number_predictions(predictions: Predictions, table_origins: RowOrigins) -> Predictions:
    """Return the predictions with the row numbers of their development and test rows."""
    development = number_rows(predictions.development, table_origins)
    return replace(predictions, development=development, test=number_rows(predictions.test, table_origins))
