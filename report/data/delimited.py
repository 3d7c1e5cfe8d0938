"""The reader of CSV and other delimited files, whole or in blocks.

Every cell is read as text, because no CSV library's own guess at the types is safe.
"""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from report.data.cells import ColumnFilter, PieceReader, RawTable, no_columns, wanted_positions
from report.data.csv_layout import CsvLayout, detect_layout, iter_rows
from report.data.csv_parser import parse_rows
from report.data.header_row import refuse_totals_row
from report.data.json_lines import read_json_lines
from report.errors import InputError
from report.text import decode_text

BLOCK_BYTES = 32 << 20
"""The size of the blocks of a long file. A judgement: larger blocks have less overhead, and need more memory."""
# The end of a file that is searched for a row of totals. A judgement: it holds the last few rows of most tables.
_TAIL_BYTES = 10_000

_EMPTY_FILE = re.compile(rb'\s*+(""\s*+)?')
_JSON_OBJECT_OPENING = re.compile(rb'\s*\{\s*"[^"]*"\s*:')
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_DOS_END_OF_FILE = b"\x1a"
_FORMAT_REMEDY = (
    "Give a CSV, Excel or Parquet file. "
    'If it is text in another encoding, add encoding = "..." next to path in the config.'
)


def read_delimited(
    content: bytes, is_wanted: ColumnFilter, *, encoding: str | None, decimal: str | None = None
) -> RawTable:
    """Read the whole of a text file, which may also turn out to hold JSON lines."""
    content = _to_utf8(content, encoding)
    if _EMPTY_FILE.fullmatch(content):
        return RawTable(headers=[], columns={}, row_numbers=range(0))
    if _JSON_OBJECT_OPENING.match(content):
        return read_json_lines(content, is_wanted)
    return _read_rows(content, detect_layout(content, decimal), is_wanted)


def split_delimited(path: Path, *, encoding: str | None, decimal: str | None) -> list[PieceReader] | None:
    """Return a reader for each block of whole rows, or None if the file has to be read whole.

    That is so for a short file, for JSON lines, and where a byte cannot be recognised as a line's end, as in UTF-16.
    """
    with path.open("rb") as file:
        block = file.read(BLOCK_BYTES)
        file_size = path.stat().st_size
        if file_size <= BLOCK_BYTES or b"\0" in block or b"\n" not in block:
            return None
        head = _to_utf8(block[: block.rindex(b"\n") + 1], encoding)
        if _JSON_OBJECT_OPENING.match(head):
            return None

        layout = detect_layout(head, decimal)
        readers = []
        offset = 0
        while True:
            is_last = offset + len(block) >= file_size
            length = len(block) if is_last else _length_of_whole_rows(block, layout.delimiter)
            read_block = partial(_read_block, path, offset, length, layout, encoding, is_last)
            (raw,) = read_block(no_columns)
            readers.append(PieceReader(raw.n_rows, read_block))
            if is_last:
                return readers
            # The next block starts on this one's final line break, which takes the place of a header.
            next_row_number = layout.first_row_number + raw.n_rows + raw.n_blank_rows
            layout = replace(layout, body_offset=1, first_row_number=next_row_number)
            offset += length - 1
            file.seek(offset)
            block = file.read(BLOCK_BYTES)


def _length_of_whole_rows(block: bytes, delimiter: str) -> int:
    """Return the length of a block up to its last line break that is not inside a quoted cell.

    If there is none, it is the whole block's length, and reading that block reports what is wrong.
    """
    mark_inside_cell = rf'(?<=[^{re.escape(delimiter)}\r\n])"'
    quoted_cell = r'"(?:[^"]++|"")*+"'
    balanced_text = re.compile(rf'(?:[^"]++|{mark_inside_cell}|{quoted_cell})*+'.encode())
    end = block.rfind(b"\n") + 1
    while end > 1:
        balanced = balanced_text.match(block, 0, end)
        if balanced is None or balanced.end() == end:
            return end
        # The match stopped at a quoted cell that is still open, so try the line break before that cell.
        end = block.rfind(b"\n", 0, balanced.end()) + 1
    return len(block)


def _read_block(
    path: Path,
    offset: int,
    length: int,
    layout: CsvLayout,
    encoding: str | None,
    is_last: bool,
    is_wanted: ColumnFilter,
) -> list[RawTable]:
    """Read `length` bytes from `offset` as a single batch."""
    # A later block's own first line is the end of the row before its first row.
    n_lines_before = layout.first_row_number - 2 if offset else 0
    with path.open("rb") as file:
        file.seek(offset)
        content = _to_utf8(file.read(length), encoding, n_lines_before)
    return [_read_rows(content, layout, is_wanted, n_lines_before, is_last=is_last)]


def _read_rows(
    content: bytes, layout: CsvLayout, is_wanted: ColumnFilter, n_lines_before: int = 0, *, is_last: bool = True
) -> RawTable:
    """Read a file or one block of it. `n_lines_before` counts the file's lines before `content`, for messages."""
    headers = layout.headers
    positions = wanted_positions(headers, is_wanted)
    _refuse_unclosed_quote(content, layout, n_lines_before)
    # Even if no column is wanted, one is needed to count the rows.
    parsed = parse_rows(pa.py_buffer(content)[layout.body_offset :], layout, positions or [0])
    if is_last and len(parsed.row_numbers) > 1:
        _check_last_row(content, layout, parsed.row_numbers)
    na_notes = [
        f"column {headers[position]!r} has its labels in quotes, so an NA without quotes is read as missing "
        f"({count:,} in all)"
        for position, count in parsed.unquoted_na_counts.items()
        if headers[position]
    ]
    return RawTable(
        headers=headers,
        columns={position: parsed.columns[position] for position in positions},
        row_numbers=parsed.row_numbers,
        n_blank_rows=parsed.n_blank_rows,
        text_sample=[pa.array(cells, pa.string()) for cells in zip(*layout.body, strict=False)],
        notes=layout.notes + na_notes,
        has_delimiter_only_rows=parsed.n_blank_rows > 0 and _has_delimiter_only_row(content, layout),
    )


def _check_last_row(content: bytes, layout: CsvLayout, row_numbers: range | np.ndarray) -> None:
    """Raise if the file ends in a row of totals, judging by its first and last rows."""
    tail = content[-_TAIL_BYTES:].decode(errors="ignore").rstrip(f"{layout.delimiter} \r\n")
    lines = tail.splitlines() or [""]
    tail_rows = [next(iter_rows(line, layout.delimiter), []) for line in lines]
    earlier_rows = layout.body[: len(row_numbers) - 1] + tail_rows[:-1]
    refuse_totals_row(tail_rows[-1], earlier_rows, int(row_numbers[-1]))


def _has_delimiter_only_row(content: bytes, layout: CsvLayout) -> bool:
    pattern = re.compile(rf"[\r\n][{re.escape(layout.delimiter)}]+(?![^\r\n])".encode())
    return pattern.search(content, layout.body_offset - 1) is not None


def _to_utf8(content: bytes, encoding: str | None, n_lines_before: int = 0) -> bytes:
    """Return text as UTF-8 without a byte-order mark. Its encoding is detected unless the config names one."""
    if encoding:
        try:
            content = content.decode(encoding).encode()
        except (LookupError, ValueError) as error:
            raise InputError(f"it cannot be read with encoding = {encoding!r} ({error}). Correct that key.") from None
    elif not content.isascii():
        text = decode_text(content)
        if text is None:
            raise InputError(f"it is not text in UTF-8, UTF-16 or Windows-1252. {_FORMAT_REMEDY}")
        content = text.encode()
    nul_offset = content.find(b"\0")
    if nul_offset >= 0:
        line = n_lines_before + _line_number(content, nul_offset)
        raise InputError(f"line {line} holds a NUL byte, so the file is not plain text. {_FORMAT_REMEDY}")
    return content.removeprefix(_BYTE_ORDER_MARK).removesuffix(_DOS_END_OF_FILE)


def _refuse_unclosed_quote(content: bytes, layout: CsvLayout, n_lines_before: int) -> None:
    """Raise at an unclosed quotation mark, since Arrow would silently take the rows after it for part of its cell."""
    if b'"' not in content:
        return
    cell_boundary = re.escape(layout.delimiter) + r"\r\n"
    mark_inside_cell = rf'(?<![{cell_boundary}])"'
    quoted_cell = rf'"(?:[^"]++|"")*+" *(?![^{cell_boundary}])'
    closed_on_same_line = r'"[^"\r\n]*+"'
    valid_text = re.compile(rf'(?:[^"]++|{mark_inside_cell}|{quoted_cell}|{closed_on_same_line})*+'.encode())
    valid = valid_text.match(content, layout.body_offset)
    if valid is None or valid.end() >= len(content):
        return
    offset = valid.end()
    line = n_lines_before + _line_number(content, offset)
    excerpt = content[offset : offset + 40].splitlines()[0].decode(errors="ignore")
    raise InputError(f"line {line} opens a quotation mark that is not closed: {excerpt!r}. Close it or delete it.")


def _line_number(content: bytes, offset: int) -> int:
    """Return the number of the line that holds the byte at an offset, counted from 1."""
    return len(content[: offset + 1].splitlines())
