"""Detection of a delimited file's layout from its first rows: the delimiter, the header and the use of quotes.

The rules are this project's own heuristics. `head` is the start of the file as text, and `body` holds the cells of the
first rows below the header.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, zip_longest

from report.data.cells import SAMPLE_ROWS
from report.data.header_row import find_header, name_columns, notes_on_index_column
from report.errors import InputError

# These sizes are judgements: more of the file gives more evidence, and Python's csv module is slow.
_HEAD_BYTES = 1 << 20
_DELIMITER_PROBE_ROWS = 200

# On a tie the earlier delimiter wins, since commas, colons and spaces also occur inside values.
_COMMON_DELIMITERS = "\t;|,"
_RARE_DELIMITERS = "\x01\x1f~^: "
# This is put into each quoted cell, since the csv module takes the quotation marks off.
_QUOTED_MARKER = "\x02"
_OTHER_FORMAT_OPENINGS = {
    "a JSON array": r'\[\s*\{\s*"[^"]*"\s*:',
    "HTML or XML": r"<(!doctype|\?xml|html|table|head|meta)\b",  # Many systems call such a file .xls.
    "a Git LFS pointer": r"version \S+/spec/v1\s+oid ",
}


@dataclass(frozen=True)
class CsvLayout:
    """The structure of a delimited file, as its first rows show it."""

    delimiter: str
    headers: list[str]
    quoted_columns: set[int]
    """The positions of the columns whose labels are all quoted, so that an NA without quotes is a missing value."""
    body: list[list[str]]
    """The cells of the first rows below the header, without blank rows."""
    notes: list[str]
    body_offset: int
    """The byte at which the first row below the header starts."""
    first_row_number: int
    """The number of that row in the file, counted from 1."""


def detect_layout(content: bytes, decimal: str | None) -> CsvLayout:
    """Return the layout of a file in UTF-8. `decimal` is the config's decimal mark, if it gives one."""
    head = content[:_HEAD_BYTES].decode(errors="ignore")
    _refuse_other_formats(head)
    delimiter = _detect_delimiter(head)
    rows = list(islice(iter_rows(head, delimiter), SAMPLE_ROWS))
    if len(content) > _HEAD_BYTES and len(rows) > 1:
        rows.pop()  # It may be cut short.
    header_position = find_header(rows)
    header_row = rows[header_position]
    body = [row for row in rows[header_position + 1 :] if not _is_blank(row)]
    body_offset = _byte_length_of_rows(head, delimiter, header_position + 1)
    quoted_columns = _find_quoted_columns(head, delimiter, header_position)

    notes = []
    header = _fit_header_to_body(header_row, body)
    if len(header) > len(header_row) and header_row[-1].strip():
        notes.append(
            "each row ends in an extra delimiter, which is ignored. "
            "If each row starts with a row name instead, add a name for that column to the header"
        )
    elif _has_unlabelled_row_names(header_row, body):
        if delimiter == "," and decimal != "." and 0 not in quoted_columns:
            _refuse_split_numbers(body)
        header = ["", *header_row]
        notes.append("the header has one cell fewer than the rows, so the first cell of each row is read as a row name")
    headers = name_columns(header, body)
    notes += notes_on_index_column(headers, body)
    return CsvLayout(delimiter, headers, quoted_columns, body, notes, body_offset, first_row_number=header_position + 2)


def iter_rows(text: str, delimiter: str) -> Iterator[list[str]]:
    """Yield the cells of each row of a sample of text, up to the first row that Python's csv module cannot read."""
    # The csv module stops at a very long cell. That does no harm to a sample, since Arrow later reads the whole.
    with suppress(csv.Error):
        yield from csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)


def _is_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip()


def _refuse_other_formats(head: str) -> None:
    for format_name, opening in _OTHER_FORMAT_OPENINGS.items():
        if re.match(opening, head.lstrip(), re.IGNORECASE):
            raise InputError(f"it holds {format_name}, not a table. Export it as CSV, JSON lines, Excel or Parquet.")


def _byte_length_of_rows(head: str, delimiter: str, n_rows: int) -> int:
    """Return the bytes that the first rows take up. A row may span several lines, so they have to be parsed."""
    stream = io.StringIO(head, newline="")
    for _ in islice(csv.reader(stream, delimiter=delimiter), n_rows):
        pass
    return len(head[: stream.tell()].encode())


def _detect_delimiter(head: str) -> str:
    """Return the character that splits the most rows into the same number of cells, or a comma if none splits any."""
    consistency = {delimiter: _width_consistency(head, delimiter) for delimiter in _COMMON_DELIMITERS}
    best = max(consistency, key=consistency.__getitem__)
    # A rare delimiter must fit every row, and is not considered if the best common one occurs near the start.
    if consistency[best] < 1 and best not in head[:40]:
        for delimiter in _RARE_DELIMITERS:
            if _width_consistency(head, delimiter) == 1:
                return delimiter
    return best if consistency[best] > 0 else ","


def _width_consistency(head: str, delimiter: str) -> float:
    """Return the largest share of the first rows that a delimiter splits into the same number of cells, above one."""
    widths = [len(row) for row in islice(iter_rows(head, delimiter), _DELIMITER_PROBE_ROWS) if not _is_blank(row)]
    if len(widths) > 2 and 1 < widths[0] == widths[1] - 1:
        widths = widths[1:]  # The header has no cell for the row names.
    n_rows_by_width = Counter(width for width in widths if width > 1)
    return max(n_rows_by_width.values(), default=0) / max(len(widths), 1)


def _fit_header_to_body(header: list[str], body: list[list[str]]) -> list[str]:
    """Return the header padded or cut to the rows' usual width, provided that only empty cells make the difference.

    This allows for a delimiter that closes the header and not the rows, or the rows and not the header.
    """
    if not body:
        return header
    usual_width, _ = Counter(map(len, body)).most_common(1)[0]
    shared_width = min(usual_width, len(header))
    if not all(_is_blank(row[shared_width:]) for row in [header, *body]):
        return header
    padding = [""] * (usual_width - shared_width)
    return header[:shared_width] + padding


def _has_unlabelled_row_names(header: list[str], body: list[list[str]]) -> bool:
    """Return whether every row starts with a unique name for which the header has no cell, as R writes tables."""
    if len(body) < 2 or any(len(row) != len(header) + 1 for row in body):
        return False
    if len({row[0] for row in body}) < len(body):
        return False
    # A space after only some of the delimiters is the sign of a value that was split in two, as in `Smith, Ann`.
    later_columns = list(zip(*body, strict=True))[1:]
    starts_with_space = [all(cell.startswith(" ") for cell in cells) for cells in later_columns]
    return all(starts_with_space) or not any(starts_with_space)


def _refuse_split_numbers(body: list[list[str]]) -> None:
    """Raise if the extra cell in each row may come from an unquoted decimal comma, and not from a row name."""
    has_decimal_points = any(re.fullmatch(r"-?\d*\.\d+", cell) for row in body for cell in row)
    if has_decimal_points:
        return
    for position in range(len(body[0]) - 1):
        if all(re.fullmatch(r"-?[\d.]+,\d+", f"{row[position]},{row[position + 1]}") for row in body):
            raise InputError(
                f"the header has one cell fewer than the rows, such as {','.join(body[0])[:80]!r}. "
                "If a number has a decimal comma, put it in quotes. "
                'If each row starts with a row name, add decimal = "." next to path in the config.'
            )


def _find_quoted_columns(head: str, delimiter: str, header_position: int) -> set[int]:
    """Return the columns in which every value but NA is quoted, if the file quotes even where it need not.

    Only such a file, as R writes it, tells the label `"NA"` from the missing value `NA`.
    """
    if '"' not in head:
        return set()
    # The pattern is a quoted cell, in which "" stands for one quotation mark.
    marked_head = re.sub(r'"((?:[^"]++|"")*+)"', f'"{_QUOTED_MARKER}\\1"', head)
    rows = list(islice(iter_rows(marked_head, delimiter), header_position, SAMPLE_ROWS))
    needlessly_quoted = re.compile(rf"{_QUOTED_MARKER}[^{re.escape(delimiter)}\"\r\n]+")
    if not any(needlessly_quoted.fullmatch(cell) for row in rows for cell in row):
        return set()
    body = rows[1:-1] or rows[1:]  # The last row may be cut short, so it counts only if there is no other.
    return {
        position
        for position, cells in enumerate(zip_longest(*body, fillvalue=""))
        if all(cell.startswith(_QUOTED_MARKER) or cell.strip() in ("", "NA") for cell in cells)
    }
