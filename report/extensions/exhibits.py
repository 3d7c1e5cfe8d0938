"""Running the user's own exhibits, and turning what they return into records for the results."""

import inspect
from collections.abc import Sequence
from datetime import datetime
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from report import limits
from report.config.extensions import unwrap_partial
from report.extensions.functions import OwnFunction
from report.extensions.rows import RowsCaller
from report.language import capitalise
from report.results.extensions import OwnColumn, OwnExhibit, OwnPicture, picture_file
from report.text import one_line, replace_control_characters, shorten

# A judgement: the longest title or cell that still leaves a table readable.
_MAX_LABEL_LENGTH = 200


def run_own_exhibits(
    functions: Sequence[OwnFunction], rows_caller: RowsCaller, study_name: str
) -> tuple[list[OwnExhibit], dict[str, bytes]]:
    """Return the exhibits, and the content of their pictures by path in the build."""
    if not functions:
        return [], {}
    from report.extensions import figures  # It imports matplotlib, which other builds are spared.

    exhibits = []
    pictures = {}
    for number, function in enumerate(functions, 1):
        with figures.plain_text_settings():
            result = rows_caller.call(function, then=figures.draw_if_figure)
        title = _title(function, number)
        if isinstance(result, figures.DrawnFigure):
            file = picture_file(study_name, number)
            pictures[file] = result.png
            labels = [_label(text) for text in result.labels]
            picture = OwnPicture(file=file, width=result.width, height=result.height, labels=labels)
            exhibits.append(OwnExhibit(title=title, picture=picture))
        elif isinstance(result, str):
            exhibits.append(OwnExhibit(title=title, text=_checked_text(result, function)))
        else:
            exhibits.append(OwnExhibit(title=title, table=_to_table(result, function)))
    return exhibits, pictures


def _title(function: OwnFunction, number: int) -> str:
    """Return the first line of the function's docstring or, if it has none, its name in words."""
    docstring = inspect.cleandoc(unwrap_partial(function.call).__doc__ or "").strip()
    if docstring:
        return _label(docstring.splitlines()[0]).removesuffix(".")
    if function.name == "lambda":
        return f"#{number}"
    return capitalise(_label(function.name.replace("_", " ")))


def _checked_text(text: str, function: OwnFunction) -> str:
    if len(text) > limits.MAX_EXHIBIT_CHARACTERS:
        raise function.error(
            f"returned {len(text):,} characters, and at most {limits.MAX_EXHIBIT_CHARACTERS:,} are allowed. "
            "Return a shorter text."
        )
    return replace_control_characters(text).strip()


def _to_table(result: Any, function: OwnFunction) -> list[OwnColumn]:
    """Return the columns of a frame or a Series. Its index comes first, unless that only numbers the rows."""
    if hasattr(result, "to_pandas"):  # Polars and Arrow have this method.
        result = result.to_pandas()
    if isinstance(result, pd.Series):
        result = result.to_frame("" if result.name is None else result.name)
    if not isinstance(result, pd.DataFrame):
        raise function.wrong_result(result, "Return a matplotlib figure, a pandas frame or text.")
    n_rows, n_columns = result.shape
    if n_rows > limits.MAX_EXHIBIT_ROWS or n_columns > limits.MAX_EXHIBIT_COLUMNS:
        raise function.error(
            f"returned {n_rows:,} rows and {n_columns:,} columns, and a table may have at most "
            f"{limits.MAX_EXHIBIT_ROWS:,} and {limits.MAX_EXHIBIT_COLUMNS}. Return a summary, such as groupby gives."
        )

    columns = []
    index = result.index
    is_numbering = index.name is None and index.equals(pd.RangeIndex(n_rows))
    if not is_numbering:
        for level, level_name in enumerate(index.names):
            labels = [_label(value) for value in index.get_level_values(level)]
            columns.append(OwnColumn(title=_label(level_name), values=labels))
    for position, column_name in enumerate(result.columns):
        columns.append(OwnColumn(title=_label(column_name), values=_cells(result.iloc[:, position].tolist())))
    return columns


def _cells(values: list[Any]) -> list[str] | list[int | float | None]:
    """Return a column as numbers, if all its values are finite numbers or missing, and otherwise as text."""
    present = [value for value in values if not _is_missing(value)]
    if not present or not all(map(_is_finite_number, present)):
        return [_label(value) for value in values]
    number_type = int if all(isinstance(value, Integral) for value in present) else float
    return [None if _is_missing(value) else number_type(value) for value in values]


def _is_missing(value: Any) -> bool:
    return pd.isna(value) is True


def _is_finite_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and abs(float(value)) < limits.MAX_MAGNITUDE


def _label(value: Any) -> str:
    """Return any value as a short text on one line. A missing one is empty."""
    if isinstance(value, tuple):  # The levels of a MultiIndex.
        text = " ".join(map(_label, value))
    elif _is_missing(value):
        text = ""
    elif isinstance(value, datetime):
        text = str(value).removesuffix(" 00:00:00")
    elif isinstance(value, float | np.floating):
        text = f"{value:.10g}"
    else:
        text = str(value)
    return shorten(one_line(text), _MAX_LABEL_LENGTH)
