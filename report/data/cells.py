"""What every reader hands over: headers, and columns whose text is not yet interpreted."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from report import limits
from report.data.as_pandas import Native
from report.data.spelling import tidy
from report.errors import InputError

SAMPLE_ROWS = 2_000
BATCH_ROWS = 1 << 18
_TITLE_ROWS = 30
_TOTAL = re.compile(r"(grand |gran )?(total(s|es)?|sum|suma)( general)?:?", re.IGNORECASE)

Wanted = Callable[[str], bool]
"""Whether the column with this header is to be loaded."""
Cut = list[tuple[int, Callable[[Wanted], Iterable["Cells"]]]]
"""A file in pieces: the rows of each, and what reads it in batches."""


@dataclass(frozen=True)
class Cells:
    """One file, query or DataFrame."""

    headers: Sequence[str]
    """By position. An empty one marks a column that is not part of the table."""
    columns: dict[int, pa.ChunkedArray]
    """The wanted ones, by position."""
    row_numbers: range | np.ndarray
    skipped: int = 0
    sample: Sequence[pa.Array] = ()
    """The first cells of every text column, wanted or not: one column can settle how another is to be read."""
    notes: Sequence[str] = ()
    """What the reader decided that the user may not expect, as sentences for `check`."""
    native: Native | None = None
    empty_rows: bool = False
    """Whether rows of bare delimiters were skipped. pandas keeps them, which turns its whole numbers into floats."""
    unusable: dict[int, str] = field(default_factory=dict)
    """By position, the end of a sentence on why. It stops only a study that uses the column."""


def positions(headers: Sequence[str], wanted: Wanted) -> list[int]:
    """Where the wanted columns stand."""
    if len(headers) > limits.COLUMNS:
        raise InputError(f"it has {len(headers):,} columns, and the limit is {limits.COLUMNS:,}. Export fewer.")
    return [at for at, header in enumerate(headers) if header and wanted(header)]


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """The position of the header among the first rows, below any title, notes and blank rows."""
    filled = [[cell for cell in map(str.strip, row) if cell] for row in rows]
    widths = sorted(len(cells) for cells in filled if cells)
    if not widths:
        raise InputError("it is empty. Export the table again.")
    usual = widths[len(widths) * 3 // 4]
    first = next(at for at, cells in enumerate(filled) if 2 * len(cells) > usual)
    # A header with many blank cells is narrow too, and then the first wide row holds values.
    above = filled[first - 1] if first else []
    if len(above) > 1 and not any(map(_is_figure, above)) and 2 * sum(map(_is_figure, filled[first])) > usual:
        return first - 1
    # Notes such as `Exported:, 2026-01-31` can be nearly as wide as a narrow table, whose header is wider still.
    for at in range(first + 1, min(first + _TITLE_ROWS, len(filled))):
        if len(filled[at]) > len(filled[first]):
            return first if any(map(_is_figure, filled[at])) else at
    return first


def name_columns(header: Sequence[str], body: Sequence[Sequence[str]]) -> list[str]:
    """Tidy headers. A column without one is `column 3`, unless it is empty or only numbers the rows."""
    names = [tidy(cell) for cell in header]
    if all(_is_figure(name) for name in names if name):
        raise InputError(f"its first row starts with {max(names[:2])!r}, not with names. Add a row of column names.")
    for at in (at for at, name in enumerate(names) if not name):
        cells = [cell for row in body if at < len(row) and (cell := row[at].strip())]
        if cells and not (at == 0 and all(map(str.isdigit, cells))):
            names[at] = f"column {at + 1}"
    return names


def row_numbers_in(headers: Sequence[str], body: Sequence[Sequence[str]]) -> list[str]:
    """A note where `name_columns` has left out the first column."""
    dropped = not headers[0] and any(row[0].strip() for row in body)
    return ["the first column has no name and only numbers the rows, so it is left out"] * dropped


def refuse_totals(last: Sequence[str], above: Sequence[Sequence[str]], number: int) -> None:
    """A closing row of sums would pass for one enormous case."""
    at, word = next(((at, cell.strip()) for at, cell in enumerate(last) if cell.strip()), (0, ""))
    if _TOTAL.fullmatch(word) and sum(row[at].strip() == word for row in above if at < len(row)) == 0:
        raise InputError(f"row {number} starts with {word!r}, so it seems to add up the others. Delete that row.")


def _is_figure(cell: str) -> bool:
    return re.fullmatch(r"[-+]?\d[\d.,:/ -]*", cell) is not None


def as_text(value: Any) -> str:
    """Spell a typed value so that it reads back as itself."""
    if value is None:
        return ""
    if isinstance(value, float | np.floating | Decimal):
        text = format(Decimal(str(value)), "f").removesuffix(".0")
        # 1.234 could be taken for a thousand and more; 1.2340 cannot.
        return text + "0" if text[-4:-3] == "." else text
    if isinstance(value, list | tuple | np.ndarray):
        return f"[{', '.join(map(str, value))}]"
    return value.hex() if isinstance(value, bytes) else str(value)


def from_values(values: Sequence[Any]) -> pa.ChunkedArray:
    """A column from Python objects. Mixed types go through text, where Arrow would coerce or truncate them."""
    types = set(map(type, values)) - {type(None)}
    if types == {datetime} and len({value.tzinfo for value in values if value is not None}) > 1:
        types = set()  # Arrow would put them all on the clock of the first.
    if types == {int, float} or (len(types) == 1 and types <= {int, float, bool, date, datetime}):
        with suppress(OverflowError, pa.ArrowInvalid):  # A whole number too long for its type.
            return pa.chunked_array([pa.array(values)])
    if types == {str}:
        return pa.chunked_array([pa.array(values, pa.large_string())])
    return pa.chunked_array([pa.array([as_text(value) or None for value in values], pa.string())])


def is_text(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        return is_text(kind.value_type)
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind))


def sample_of(columns: Collection[pa.ChunkedArray]) -> list[pa.Array]:
    return [cells[:SAMPLE_ROWS].cast(pa.string()).combine_chunks() for cells in columns if is_text(cells.type)]


def concatenate(parts: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    """One column from several files, which need not agree on its type."""
    if len(parts) == 1:
        return parts[0]
    try:
        typed = (pa.nulls(len(part)) if part.null_count == len(part) else part for part in parts)
        whole = pa.concat_tables([pa.table({"": part}) for part in typed], promote_options="permissive")[0]
        # In one block, so that the parts can be freed and numpy needs no second copy.
        return pa.chunked_array([whole.combine_chunks()]) if pa.types.is_floating(whole.type) else whole
    except pa.ArrowException:
        texts = [part.cast(pa.string()) if is_text(part.type) else _spelled(part) for part in parts]
        return pa.chunked_array([chunk for text in texts for chunk in text.chunks], pa.string())


def narrowed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Targets and flags are stored in eight bytes and need one."""
    if not pa.types.is_integer(cells.type):
        return cells
    low, high = pc.min_max(cells).as_py().values()
    return cells.cast(pa.int8()) if low is None or -128 <= low <= high <= 127 else cells


def taken(cells: Cells, rows: np.ndarray) -> Cells:
    """They hold on to nothing of the other rows."""

    def own(column: pa.ChunkedArray) -> pa.ChunkedArray:
        column = (column.cast(pa.large_string()) if pa.types.is_string_view(column.type) else column).take(rows)
        return narrowed(column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column)

    numbers = cells.row_numbers
    numbers = rows + numbers.start if isinstance(numbers, range) else numbers[rows]
    numbers = numbers.astype(np.min_scalar_type(numbers.max(initial=0)))
    columns = {at: own(column) for at, column in cells.columns.items()}
    return replace(cells, columns=columns, row_numbers=numbers, native=None)


def stacked(batches: Sequence[Cells]) -> Cells:
    """Of one file, in order."""
    if len(batches) == 1:
        return batches[0]
    return replace(
        batches[0],
        columns={at: concatenate([own.columns[at] for own in batches]) for at in batches[0].columns},
        row_numbers=np.concatenate([own.row_numbers for own in batches if len(own.row_numbers)] or [np.arange(0)]),
        skipped=sum(own.skipped for own in batches),
        empty_rows=any(own.empty_rows for own in batches),
    )


def _spelled(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pa.chunked_array([pa.array([as_text(value) for value in cells.to_pylist()], pa.string())])
