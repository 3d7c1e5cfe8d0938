"""Several numbers in each cell, as a model's probabilities are often exported."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from report.data.inference import Fault, Typed
from report.data.numerals import matches

_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_LIST = rf"^[\[{{(]+\s*{_NUMBER}((\s*[,;]\s*|\s+){_NUMBER})*\s*[\]}})]+$"


def from_text(column: Typed) -> np.ndarray | Fault | None:
    if column.texts is None:
        return None
    # NumPy spells its numbers np.float64(0.2) inside a list.
    wrapped = r"np\.float\d+\(([^)]*)\)"
    if not matches(pc.replace_substring_regex(column.texts[:200], wrapped, r"\1"), _LIST).any():
        return None
    texts = pc.replace_substring_regex(column.texts, wrapped, r"\1")
    if (bad := ~matches(texts, _LIST) & ~matches(texts, r"^(\[\]|NA|None)$")).any():
        position = int(np.append(bad, False)[column.values].argmax())
        return Fault(
            position, "is not a list of numbers, as other cells are. Write it as [0.2, 0.8], or leave it empty."
        )
    bare = pc.if_else(matches(texts, _LIST), pc.utf8_trim(texts, "[]{}() \t\r\n"), None)
    split = pc.split_pattern_regex(bare, r"[\s,;]+").cast(pa.list_(pa.float64()))
    return from_nested(pa.chunked_array([split.take(pa.array(column.values, mask=column.values < 0))]))


def from_nested(cells: pa.ChunkedArray) -> np.ndarray | Fault | None:
    if pa.types.is_struct(cells.type) and {"type", "indices", "values"} <= set(cells.type.names):
        # Spark's vector, in which type 0 lists only some of the entries.
        if (sparse := np.asarray(pc.equal(pc.struct_field(cells, "type"), 0).fill_null(False))).any():
            return Fault(int(sparse.argmax()), "is a sparse vector. Export it as an array.")
        cells = pc.struct_field(cells, "values")
    inner = getattr(cells.type, "value_type", pa.null())
    if not (pa.types.is_floating(inner) or pa.types.is_integer(inner) or pa.types.is_decimal(inner)):
        return None
    sizes = np.asarray(pc.list_value_length(cells).fill_null(0))
    if not sizes.any():
        return None
    usual = int(np.bincount(sizes[sizes > 0]).argmax())
    if (odd := (sizes > 0) & (sizes != usual)).any():
        return Fault(int(odd.argmax()), f"does not hold {usual} numbers, as the other cells do. Correct the cell.")
    flat = pc.list_flatten(cells)
    # Through text, a number in single precision stays the one that it is printed as.
    flat = flat if inner == pa.float64() else flat.cast(pa.string()).cast(pa.float64())
    values = np.full((len(cells), usual), np.nan)
    values[sizes > 0] = np.asarray(flat).reshape(-1, usual)
    if (infinite := np.isinf(values).any(axis=1)).any():
        return Fault(int(infinite.argmax()), "holds an infinite number. Correct the cell, or leave it empty.")
    return values
