"""Columns with several numbers in each cell, which is how a model's probabilities are often exported.

The readers return an array of shape (rows, numbers in a cell), with a row of NaN for an empty cell. They return None
for a column that holds no lists, and an `InvalidCell` for one whose lists cannot be used.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from report.data.dates import PROBE_TEXTS
from report.data.numerals import matches
from report.data.typed_column import InvalidCell, TypedColumn, first_invalid_cell

_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_LIST = rf"^[\[{{(]+\s*{_NUMBER}((\s*[,;]\s*|\s+){_NUMBER})*\s*[\]}})]+$"
_MISSING_LIST = r"^(\[\]|NA|None)$"
_SPARK_VECTOR_FIELDS = {"type", "indices", "values"}
_SPARK_SPARSE_TYPE = 0


def read_text_lists(column: TypedColumn) -> np.ndarray | InvalidCell | None:
    """Return the numbers in a column of texts such as `[0.2, 0.8]`."""
    if column.texts is None:
        return None
    if not matches(_unwrap_numpy_floats(column.texts[:PROBE_TEXTS]), _LIST).any():
        return None
    texts = _unwrap_numpy_floats(column.texts)
    codes = column.values
    is_list = matches(texts, _LIST)
    is_invalid = ~is_list & ~matches(texts, _MISSING_LIST)
    if is_invalid.any():
        reason = "is not a list of numbers, although other cells are. Write it as [0.2, 0.8], or leave it empty."
        return first_invalid_cell(is_invalid, codes, reason)
    without_brackets = pc.if_else(is_list, pc.utf8_trim(texts, "[]{}() \t\r\n"), None)
    distinct_lists = pc.split_pattern_regex(without_brackets, r"[\s,;]+").cast(pa.list_(pa.float64()))
    row_lists = distinct_lists.take(pa.array(codes, mask=codes < 0))
    return read_nested_lists(pa.chunked_array([row_lists]))


def _unwrap_numpy_floats(texts: pa.Array) -> pa.Array:
    """Replace `np.float64(0.2)`, which is how NumPy prints a number inside a list, with `0.2`."""
    return pc.replace_substring_regex(texts, r"np\.float\d+\(([^)]*)\)", r"\1")


def read_nested_lists(cells: pa.ChunkedArray) -> np.ndarray | InvalidCell | None:
    """Return the numbers in a column of Arrow lists, or of Spark's dense vectors."""
    if pa.types.is_struct(cells.type) and set(cells.type.names) >= _SPARK_VECTOR_FIELDS:
        is_sparse = np.asarray(pc.equal(pc.struct_field(cells, "type"), _SPARK_SPARSE_TYPE).fill_null(False))
        if is_sparse.any():
            return InvalidCell(int(is_sparse.argmax()), "is a sparse vector. Export it as an array.")
        cells = pc.struct_field(cells, "values")
    element_type = getattr(cells.type, "value_type", pa.null())
    if not _is_numeric(element_type):
        return None

    lengths = np.asarray(pc.list_value_length(cells).fill_null(0))
    is_filled = lengths > 0
    if not is_filled.any():
        return None
    usual_length = int(np.bincount(lengths[is_filled]).argmax())
    has_other_length = is_filled & (lengths != usual_length)
    if has_other_length.any():
        reason = f"does not hold {usual_length} numbers, although the other cells do. Correct the cell."
        return InvalidCell(int(has_other_length.argmax()), reason)

    elements = pc.list_flatten(cells)
    if element_type != pa.float64():
        # By way of text, a number in single precision stays the one that it is printed as.
        elements = elements.cast(pa.string()).cast(pa.float64())
    values = np.full((len(cells), usual_length), np.nan)
    values[is_filled] = np.asarray(elements).reshape(-1, usual_length)
    has_infinity = np.isinf(values).any(axis=1)
    if has_infinity.any():
        return InvalidCell(int(has_infinity.argmax()), "holds an infinite number. Correct the cell, or leave it empty.")
    return values


def _is_numeric(arrow_type: pa.DataType) -> bool:
    return bool(pa.types.is_floating(arrow_type) or pa.types.is_integer(arrow_type) or pa.types.is_decimal(arrow_type))
