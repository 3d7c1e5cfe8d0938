"""CSV and its kin, read as text: no reader's own guess at the types is safe."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from report import limits
from report.data.cells import (
    SAMPLE_ROWS,
    Cells,
    Cut,
    Wanted,
    find_header,
    name_columns,
    positions,
    refuse_totals,
    row_numbers_in,
)
from report.data.json_lines import read_json_lines
from report.errors import InputError
from report.text import decoded

# On a tie the earlier wins: commas, colons and spaces also occur inside values.
_DELIMITERS = "\t;|,"
_RARE_DELIMITERS = "\x01\x1f~^: "
_HEAD_BYTES = 1 << 20
_TAIL_BYTES = 10_000
BLOCK_BYTES = 32 << 20
_JSON = re.compile(rb'\s*\{\s*"[^"]*"\s*:')
# Stands for the quotation marks that the csv module takes off.
_QUOTED = "\x02"
_NOT_TABLES = {
    "a JSON array": r'\[\s*\{\s*"[^"]*"\s*:',
    "HTML or XML": r"<(!doctype|\?xml|html|table|head|meta)\b",  # Many systems call such a file .xls.
    "a Git LFS pointer": r"version \S+/spec/v1\s+oid ",
}
_FORMATS = 'Give a CSV, Excel or Parquet file, or name the text\'s encoding = "..." beside the path.'


@dataclass(frozen=True)
class _Layout:
    """What the first rows say of the file."""

    delimiter: str
    headers: list[str]
    quoted: set[int]
    body: list[list[str]]
    notes: list[str]
    start: int
    first: int
    """The first row under the header: the byte at which it starts, and its number."""


def read_delimited(data: bytes, wanted: Wanted, *, encoding: str | None, decimal: str | None = None) -> Cells:
    data = _as_utf8(data, encoding)
    if re.fullmatch(rb'\s*+(""\s*+)?', data):
        return Cells([], {}, range(0))
    if _JSON.match(data):
        return read_json_lines(data, wanted)
    return _cells(_layout(data, decimal), data, wanted)


def cut_delimited(path: Path, *, encoding: str | None, decimal: str | None) -> Cut | None:
    """Into blocks of rows. None for a short file, and where a byte cannot be told for the end of a line."""
    with path.open("rb") as file:
        block, size = file.read(BLOCK_BYTES), path.stat().st_size
        if size <= BLOCK_BYTES or b"\0" in block or b"\n" not in block:
            return None
        if _JSON.match(head := _as_utf8(block[: block.rindex(b"\n") + 1], encoding)):
            return None
        layout, start, cut = _layout(head, decimal), 0, Cut()
        while True:
            last = start + len(block) >= size
            length = len(block) if last else _whole_rows(block, layout.delimiter)
            read = partial(_block, path, start, length, layout, encoding, last)
            (cells,) = read(lambda _: False)
            cut.append((len(cells.row_numbers), read))
            if last:
                return cut
            # Each block starts on the end of the line before it.
            layout = replace(layout, start=1, first=layout.first + len(cells.row_numbers) + cells.skipped)
            file.seek(start := start + length - 1)
            block = file.read(BLOCK_BYTES)


def _whole_rows(block: bytes, delimiter: str) -> int:
    """Their length. Where there is none, reading the block names the fault."""
    closed = re.compile(rf'(?:[^"]++|(?<=[^{re.escape(delimiter)}\r\n])"|"(?:[^"]++|"")*+")*+'.encode())
    end = len(block)
    while (end := block.rfind(b"\n", 0, end) + 1) > 1:
        if (sound := closed.match(block, 0, end)) is None or sound.end() == end:
            return end
        end = sound.end()
    return len(block)


def _block(
    path: Path, start: int, length: int, layout: _Layout, encoding: str | None, last: bool, wanted: Wanted
) -> list[Cells]:
    above = layout.first - 2 if start else 0
    with path.open("rb") as file:
        file.seek(start)
        return [_cells(layout, _as_utf8(file.read(length), encoding, above), wanted, above, last=last)]


def _layout(data: bytes, decimal: str | None) -> _Layout:
    head = data[:_HEAD_BYTES].decode(errors="ignore")
    for name, opening in _NOT_TABLES.items():
        if re.match(opening, head.lstrip(), re.IGNORECASE):
            raise InputError(f"it holds {name}, not a table. Export it as CSV, JSON lines, Excel or Parquet.")
    delimiter = _delimiter(head)
    rows = list(islice(_records(head, delimiter), SAMPLE_ROWS))
    if len(data) > _HEAD_BYTES and len(rows) > 1:
        rows.pop()  # It may be cut short.
    top = find_header(rows)
    body = [row for row in rows[top + 1 :] if "".join(row).strip()]
    reader = csv.reader(lines := io.StringIO(head, newline=""), delimiter=delimiter)
    list(islice(reader, top + 1))
    start = len(head[: lines.tell()].encode())
    quoted = _quoted_columns(head, delimiter, top)
    header, notes = _fit(rows[top], body), []
    if len(header) > len(rows[top]) and rows[top][-1].strip():
        notes = ["each row ends in a spare delimiter. If it starts with a row name instead, add that to the header"]
    elif _lacks_first_cell(rows[top], body):
        if delimiter == "," and decimal != "." and 0 not in quoted:
            _refuse_cut_numbers(body)
        header, notes = ["", *rows[top]], ["the header is one cell short, so each row starts with its name"]
    headers = name_columns(header, body)
    return _Layout(delimiter, headers, quoted, body, notes + row_numbers_in(headers, body), start, top + 2)


def _cells(layout: _Layout, data: bytes, wanted: Wanted, above: int = 0, *, last: bool = True) -> Cells:
    """`above` counts the file's lines before `data`."""
    delimiter, headers, body, start = layout.delimiter, layout.headers, layout.body, layout.start
    chosen = positions(headers, wanted)
    _check_quotes(data, start, delimiter, above)
    table, numbers, total, bare = _parse(
        pa.py_buffer(data)[start:], delimiter, len(headers), chosen or [0], layout.quoted, first=layout.first
    )
    notes = layout.notes + [
        f"{headers[at]!r} quotes its labels, so a bare NA is missing ({bare[at]:,})" for at in bare if headers[at]
    ]
    if last and len(numbers) > 1:
        tail = data[-_TAIL_BYTES:].decode(errors="ignore").rstrip(f"{delimiter} \r\n").splitlines()
        *before, closing = (next(_records(line, delimiter), []) for line in tail or [""])
        refuse_totals(closing, body[: len(numbers) - 1] + before, int(numbers[-1]))
    return Cells(
        headers,
        {at: table[str(at)] for at in chosen},
        numbers,
        skipped=total - len(numbers),
        empty_rows=total > len(numbers)
        and bool(re.compile(rf"[\r\n][{re.escape(delimiter)}]+(?![^\r\n])".encode()).search(data, start - 1)),
        sample=[pa.array(cells, pa.string()) for cells in zip(*body, strict=False)],
        notes=notes,
    )


def _as_utf8(data: bytes, encoding: str | None, above: int = 0) -> bytes:
    if encoding:
        try:
            data = data.decode(encoding).encode()
        except (LookupError, ValueError) as error:
            raise InputError(f"it cannot be read with encoding = {encoding!r} ({error}). Correct that key.") from None
    elif not data.isascii():
        if (text := decoded(data)) is None:
            raise InputError(f"it is not text in UTF-8, UTF-16 or Windows-1252. {_FORMATS}")
        data = text.encode()
    if (at := data.find(b"\0")) >= 0:
        raise InputError(f"line {above + _line(data, at)} holds a NUL byte, which text does not. {_FORMATS}")
    return data.removeprefix(b"\xef\xbb\xbf").removesuffix(b"\x1a")


def _line(data: bytes, position: int) -> int:
    return len(data[: position + 1].splitlines())


def _check_quotes(data: bytes, start: int, delimiter: str, above: int) -> None:
    """Arrow would silently take the rows after an unclosed quotation mark for part of its cell."""
    if b'"' not in data:
        return
    end = re.escape(delimiter) + r"\r\n"
    quoted, inside_a_cell, on_one_line = rf'"(?:[^"]++|"")*+" *(?![^{end}])', rf'(?<![{end}])"', r'"[^"\r\n]*+"'
    sound = re.compile(rf'(?:[^"]++|{inside_a_cell}|{quoted}|{on_one_line})*+'.encode()).match(data, start)
    if sound and (at := sound.end()) < len(data):
        cell = data[at : at + 40].splitlines()[0].decode(errors="ignore")
        raise InputError(
            f"line {above + _line(data, at)} opens a quotation mark that is not closed: {cell!r}. "
            "Close it or delete it."
        )


def _records(text: str, delimiter: str) -> Iterator[list[str]]:
    # The csv module stops at a very long cell. These rows are only a sample, and Arrow judges the whole.
    with suppress(csv.Error):
        yield from csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)


def _delimiter(head: str) -> str:
    """The character that cuts the most rows into the same number of cells."""

    def agreement(delimiter: str) -> float:
        sizes = [len(row) for row in islice(_records(head, delimiter), 200) if "".join(row).strip()]
        # The header has no cell for row names.
        widths = Counter(sizes[1:] if len(sizes) > 2 and 1 < sizes[0] == sizes[1] - 1 else sizes)
        return max((count for width, count in widths.items() if width > 1), default=0) / max(widths.total(), 1)

    best = max(_DELIMITERS, key=agreement)
    if agreement(best) < 1:
        best = next((rare for rare in _RARE_DELIMITERS if agreement(rare) == 1 and best not in head[:40]), best)
    return best if agreement(best) else ","


def _fit(header: list[str], body: list[list[str]]) -> list[str]:
    """Allow for a delimiter that closes the header and not the rows, or the rows and not the header."""
    width = Counter(map(len, body)).most_common(1)[0][0] if body else len(header)
    if any("".join(row[min(width, len(header)) :]).strip() for row in [header, *body]):
        return header
    return (header + [""] * width)[:width]


def _lacks_first_cell(header: list[str], body: list[list[str]]) -> bool:
    """Whether every row starts with a name of its own, for which the header has no cell."""
    if len(body) < 2 or any(len(row) != len(header) + 1 for row in body) or len({row[0] for row in body}) < len(body):
        return False
    # A space after one delimiter alone tells of a value cut in two, as in `Smith, Ann`.
    spaced = [all(cell.startswith(" ") for cell in cells) for cells in zip(*body, strict=True)][1:]
    return all(spaced) or not any(spaced)


def _refuse_cut_numbers(body: list[list[str]]) -> None:
    """An unquoted decimal comma in every row makes the header one cell short too."""
    if any(re.fullmatch(r"-?\d*\.\d+", cell) for row in body for cell in row):
        return
    for at in range(len(body[0]) - 1):
        if all(re.fullmatch(r"-?[\d.]+,\d+", f"{row[at]},{row[at + 1]}") for row in body):
            raise InputError(
                f"the header is one cell shorter than the rows, as in {','.join(body[0])[:80]!r}. If each row starts "
                'with its name, add decimal = "." beside the path. If a number holds a comma, quote it.'
            )


def _quoted_columns(head: str, delimiter: str, top: int) -> set[int]:
    """The columns in which every value but NA is quoted, in a file that quotes even where it need not."""
    if '"' not in head:
        return set()
    marked = re.sub(r'"((?:[^"]++|"")*+)"', f'"{_QUOTED}\\1"', head)
    rows = list(islice(_records(marked, delimiter), top, SAMPLE_ROWS))
    needless = re.compile(rf"{_QUOTED}[^{re.escape(delimiter)}\"\r\n]+")
    if not any(needless.fullmatch(cell) for row in rows for cell in row):
        return set()
    body = rows[1:-1] or rows[1:]  # The last may be cut short.
    return {
        at
        for at, cells in enumerate(zip_longest(*body, fillvalue=""))
        if all(cell.startswith(_QUOTED) or cell.strip() in ("", "NA") for cell in cells)
    }


def _parse(
    data: pa.Buffer, delimiter: str, width: int, chosen: list[int], quoted: set[int], *, first: int
) -> tuple[pa.Table, range | np.ndarray, int, dict[int, int]]:
    """The chosen columns without blank rows, each kept row's number, the rows in all, and the bare NAs by column."""
    names = [str(at) for at in range(width)]
    ragged: list[Any] = []

    def note(row: Any) -> str:
        ragged.append(row)
        return "error" if row.text.replace(delimiter, "").strip() else "skip"

    def options(columns: list[str], *, careful: bool, null: str = "") -> dict[str, Any]:
        return {
            # Arrow numbers the faulty rows only when it runs on one thread.
            "read_options": pa.csv.ReadOptions(
                column_names=names, block_size=limits.ROW_BYTES, use_threads=not careful
            ),
            "parse_options": pa.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=note if careful else None,
            ),
            "convert_options": pa.csv.ConvertOptions(
                include_columns=columns,
                column_types=dict.fromkeys(columns, pa.string()),
                null_values=[null],
                quoted_strings_can_be_null=not null,
                strings_can_be_null=True,
            ),
        }

    columns = [names[at] for at in chosen]
    if not data.size:
        return pa.table({name: pa.array([], pa.string()) for name in columns}), range(0), 0, {}
    try:
        table = pa.csv.read_csv(data, **options(columns, careful=False))
    except pa.ArrowInvalid:
        try:
            table = pa.csv.read_csv(data, **options(columns, careful=True))
        except pa.ArrowInvalid:
            raise InputError(_describe(ragged, delimiter, first)) from None
    total = len(table) + len(ragged)
    numbers: range | np.ndarray = range(first, first + total)
    if ragged:
        numbers = np.delete(np.arange(first, first + total), [row.number - 1 for row in ragged])
    blank = _blank(table)
    if blank.any() and len(columns) < width:
        # Whether a row is blank must not depend on which columns were asked for.
        blank = np.concatenate([_blank(batch) for batch in pa.csv.open_csv(data, **options(names, careful=True))])
    bare = {}
    if doubtful := [names[at] for at in chosen if at in quoted and pc.any(pc.equal(table[names[at]], "NA")).as_py()]:
        again = pa.csv.read_csv(data, **options(doubtful, careful=bool(ragged), null="NA"))
        for name in (name for name in doubtful if again[name].null_count):
            cells = pc.if_else(again[name].is_null(), None, table[name])
            table, bare[int(name)] = table.set_column(columns.index(name), name, cells), again[name].null_count
    if blank.any():
        table, numbers = table.filter(~blank), np.asarray(numbers)[~blank]
    return table, numbers, total, bare


def _blank(table: pa.Table | pa.RecordBatch) -> np.ndarray:
    blank = np.ones(len(table), bool)
    for cells in table.columns:
        if blank.any():
            blank &= np.asarray(pc.utf8_is_space(cells).fill_null(True))
    return blank


def _describe(ragged: list[Any], delimiter: str, first: int) -> str:
    if not ragged or not ragged[-1].text.replace(delimiter, "").strip():
        return f"a row is longer than the limit of {limits.ROW_BYTES:,} bytes. Export it without its long texts."
    row = ragged[-1]
    remedy = (
        f"Put quotation marks around values that hold {delimiter!r}."
        if row.actual_columns > row.expected_columns
        else "Complete the row or delete it."
    )
    return (
        f"row {first + row.number - 1} has {row.actual_columns} cells where the header has {row.expected_columns}: "
        f"{row.text[:80]!r}. {remedy}"
    )
