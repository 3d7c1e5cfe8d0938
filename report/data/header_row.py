"""Finding the header and spotting a row of totals, in CSV files and workbooks that people laid out by hand.

The rules are this project's own heuristics. A row's width is the number of its cells that are not blank.
"""

import re
from collections.abc import Sequence

from report.data.spelling import tidy_text
from report.errors import InputError

# The rows of notes that may precede a header. A judgement: looking further risks taking a data row for the header.
_MAX_TITLE_ROWS = 30
_TOTAL_LABEL = re.compile(r"(grand |gran )?(total(s|es)?|sum|suma)( general)?:?", re.IGNORECASE)


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """Return the position of the header among a file's first rows, below any title, notes and blank rows.

    It is normally the first row that is more than half as wide as the table.
    """
    filled_cells = [[cell for cell in map(str.strip, row) if cell] for row in rows]
    widths = sorted(len(cells) for cells in filled_cells if cells)
    if not widths:
        raise InputError("it is empty. Export the table again.")
    table_width = widths[len(widths) * 3 // 4]  # The upper quartile, since titles and gaps make rows narrower.
    first_wide = next(position for position, cells in enumerate(filled_cells) if 2 * len(cells) > table_width)

    # A header with many blank cells is narrow too, and then the first wide row holds values.
    if first_wide > 0:
        previous_row = filled_cells[first_wide - 1]
        follows_names = len(previous_row) > 1 and _count_numeric(previous_row) == 0
        holds_values = 2 * _count_numeric(filled_cells[first_wide]) > table_width
        if follows_names and holds_values:
            return first_wide - 1
    return _skip_wide_notes(filled_cells, first_wide)


def _skip_wide_notes(filled_cells: Sequence[Sequence[str]], candidate: int) -> int:
    """Return the position of the next wider row if it holds only names, and otherwise `candidate`.

    A note such as `Exported:, 2026-01-31` can be nearly as wide as a narrow table, whose header is wider still.
    """
    for position in range(candidate + 1, min(candidate + _MAX_TITLE_ROWS, len(filled_cells))):
        if len(filled_cells[position]) > len(filled_cells[candidate]):
            return candidate if _count_numeric(filled_cells[position]) else position
    return candidate


def name_columns(header: Sequence[str], body: Sequence[Sequence[str]]) -> list[str]:
    """Return a tidy name for each column, given the header row and the first rows below it.

    A column without a header gets a name such as `column 3`. If it is empty or only numbers the rows, its name stays
    empty, which leaves it out of the table.
    """
    names = [tidy_text(cell) for cell in header]
    if all(_looks_numeric(name) for name in names if name):
        raise InputError(
            f"its first row starts with {max(names[:2])!r}, which looks like data and not like a header. "
            "Add a row of column names."
        )
    for position, name in enumerate(names):
        if not name and _holds_data(body, position):
            names[position] = f"column {position + 1}"
    return names


def _holds_data(body: Sequence[Sequence[str]], position: int) -> bool:
    cells = [row[position].strip() for row in body if position < len(row)]
    filled_cells = [cell for cell in cells if cell]
    is_index_column = position == 0 and all(cell.isdigit() for cell in filled_cells)
    return bool(filled_cells) and not is_index_column


def notes_on_index_column(headers: Sequence[str], body: Sequence[Sequence[str]]) -> list[str]:
    """Return a note if `name_columns` left out a first column that numbers the rows, and otherwise no notes."""
    if not headers[0] and any(row[0].strip() for row in body):
        return ["the first column has no name and only numbers the rows, so it is left out"]
    return []


def refuse_totals_row(last_row: Sequence[str], earlier_rows: Sequence[Sequence[str]], row_number: int) -> None:
    """Raise if the last row seems to add up the others, since it would pass for one enormous case.

    A word such as `Total` is an ordinary value if an earlier row has it in the same column.
    """
    position = next((position for position, cell in enumerate(last_row) if cell.strip()), None)
    if position is None:
        return
    word = last_row[position].strip()
    if not _TOTAL_LABEL.fullmatch(word):
        return
    if not any(row[position].strip() == word for row in earlier_rows if position < len(row)):
        raise InputError(
            f"row {row_number} starts with {word!r}, so it seems to be a total of the other rows. Delete that row."
        )


def _count_numeric(cells: Sequence[str]) -> int:
    return sum(_looks_numeric(cell) for cell in cells)


def _looks_numeric(cell: str) -> bool:
    """Return whether a cell looks like a number, a date or a time."""
    return re.fullmatch(r"[-+]?\d[\d.,:/ -]*", cell) is not None
