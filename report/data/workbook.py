"""Excel and OpenDocument workbooks. Cells keep the types that the spreadsheet gave them."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from typing import Any
from xml.etree import ElementTree

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from report import limits
from report.data import cells
from report.data.as_pandas import from_workbook
from report.data.spelling import header_key
from report.errors import InputError, listing, suggestion

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>\s*<(?!/)')
_FORMULA = re.compile(rb'<c r="([A-Z]{1,3})(\d+)"([^>]*)>\s*<f(?:[^>]*/>|[^>]*>[^<]*</f>)\s*(?:<v>([^<]*))?')
_UNCALCULATED = "holds formulas that were never calculated. Open the workbook in a spreadsheet, and save it."


def read_workbook(data: bytes, wanted: cells.Wanted, *, sheet: str | None) -> cells.Cells:
    try:
        _check_size(data, sheet)
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
            found = _sheet(workbook, sheet)
            rows: list[list[Any]] = found.to_python()
        blank = _uncalculated(data, found.name)
    except (CalamineError, zipfile.BadZipFile) as error:
        remedy = "Save the table alone in a new workbook, without a password. Unpack a zip archive first."
        raise InputError(f"it cannot be read as a workbook ({error}). {remedy}") from None

    head = [[cells.as_text(cell) for cell in row] for row in rows[: cells.SAMPLE_ROWS]]
    top = cells.find_header(head)
    headers = cells.name_columns(head[top], head[top + 1 :])
    kept = [at for at in range(top + 1, len(rows)) if any(str(cell).strip() for cell in rows[at])]
    numbers = np.array(kept, int) + 1 + (found.start or (0, 0))[0]
    if len(kept) > 1:
        *above, last = ([str(cell) for cell in rows[at]] for at in kept[-cells.SAMPLE_ROWS :])
        cells.refuse_totals(last, above, numbers[-1])
    first, left = found.start or (0, 0)
    for (start, column), (end, _) in found.merged_cell_ranges or ():  # One that is merged down stands for each row.
        if start - first > top and 0 <= column - left < len(headers):
            for row in rows[start - first + 1 : end - first + 1]:
                row[column - left] = rows[start - first][column - left]
    # Empty cells and formulas' error values both arrive as "".
    columns = {
        at: cells.from_values([None if rows[row][at] == "" else rows[row][at] for row in kept])
        for at in cells.positions(headers, wanted)
    }
    # A number cell says nothing about how its author types numbers into text cells.
    typed = zip(*rows[top + 1 : cells.SAMPLE_ROWS], strict=True)
    texts = [cells.from_values([cell for cell in column if isinstance(cell, str)]) for column in typed]
    return cells.Cells(
        headers,
        columns,
        numbers,
        len(rows) - top - 1 - len(kept),
        cells.sample_of(texts),
        cells.row_numbers_in(headers, head[top + 1 :]),
        from_workbook(data, found.name, first + top + 1, numbers, left),
        unusable={column - left: _UNCALCULATED for column, row in blank.items() if row > first + top + 1},
    )


def _uncalculated(data: bytes, sheet: str) -> dict[int, int]:
    """The columns, each with its last such row. A program that writes a formula stores no result, or 0."""
    results: dict[bytes, dict[int, bytes]] = {}
    stale = False
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(io.BytesIO(data)) as archive:
        stale = bool(re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml")))
        for _, member in _members(archive, sheet):
            for letters, row, rest, value in _FORMULA.findall(archive.read(member)):
                if value or b't="str"' not in rest:  # An empty text is a result.
                    results.setdefault(letters, {})[int(row)] = value
    return {
        _column_number(letters) - 1: max(own)
        for letters, own in results.items()
        if not all(own.values()) or (stale and set(own.values()) == {b"0"})
    }


def _column_number(letters: bytes) -> int:
    return reduce(lambda so_far, letter: 26 * so_far + letter - 64, letters, 0)


def _check_size(data: bytes, sheet: str | None) -> None:
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > limits.WORKBOOK_UNPACKED_BYTES:
            raise InputError(
                f"it unpacks to {size:,} bytes, and the limit is {limits.WORKBOOK_UNPACKED_BYTES:,}. "
                "Export the table as CSV or Parquet."
            )
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for name, member in _members(archive, sheet):
                _refuse_stray_cell(name, archive.read(member))


def _members(archive: zipfile.ZipFile, sheet: str | None) -> Iterator[tuple[str, str]]:
    """The sheets of an xlsx file that will be opened, each with its file."""
    with suppress(KeyError, ElementTree.ParseError):  # Another format, or a fault that the reader names.
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        files = {link.get("Id"): posixpath.join("xl", link.get("Target", "")).lstrip("/") for link in links}
        for own in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
            name, link = own.get("name", ""), next(value for key, value in own.items() if key.endswith("}id"))
            opened = (
                own.get("state", "visible") == "visible" if sheet is None else header_key(name) == header_key(sheet)
            )
            if opened and files[link] in archive.namelist():
                yield name, files[link]


def _refuse_stray_cell(sheet: str, xml: bytes) -> None:
    """The reader allocates the whole rectangle around the cells, and ends the process if it cannot."""
    columns, count, last = dict[bytes, bytes](), 0, None
    for count, last in enumerate(_FILLED_CELL.finditer(xml), 1):  # noqa: B007
        columns[last[1]] = last[2]
    if last is None:
        return
    letters = max(columns, key=lambda own: (len(own), own))
    width, height = _column_number(letters), int(last[2])
    if width * height > max(limits.SPARSE_SHEET_CELLS, 10 * count):
        cells = dict.fromkeys([(last[1] + last[2]).decode(), (letters + columns[letters]).decode()])
        raise InputError(
            f"sheet {sheet!r} reaches to cell {' and to '.join(cells)}, far outside its table. "
            "Delete the stray cell, and save it again."
        )


def _sheet(workbook: CalamineWorkbook, name: str | None) -> CalamineSheet:
    """The named sheet, else the only visible one that holds a table."""
    if name is not None:
        for known in sorted(workbook.sheet_names, key=lambda known: known != name):
            if header_key(known) == header_key(name):
                return workbook.get_sheet_by_name(known)
        raise InputError(f"it has no sheet {name!r}. {suggestion(name, workbook.sheet_names)}")
    sheets = [
        workbook.get_sheet_by_name(sheet.name)
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    tables = [sheet for sheet in sheets if min(sheet.height, sheet.width) > 1] or [s for s in sheets if s.height]
    if not tables:
        raise InputError("it is empty. Export the table again.")
    if len(tables) > 1:
        raise InputError(
            f"it has tables on the sheets {listing(sheet.name for sheet in tables)}. "
            f'Name one, as in data = {{ path = "...", sheet = "{tables[0].name}" }}.'
        )
    return tables[0]
