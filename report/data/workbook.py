"""The reader of Excel and OpenDocument workbooks. Cells keep the types that the spreadsheet gave them.

The library returns only the rectangle around a sheet's cells. A position counts from that rectangle's corner, and the
margins are the empty rows above it and the empty columns to its left.
"""

import io
import zipfile
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from report.data.as_pandas import make_workbook_reader
from report.data.cells import (
    SAMPLE_ROWS,
    ColumnFilter,
    RawTable,
    column_from_values,
    format_cell,
    sample_text_columns,
    wanted_positions,
)
from report.data.header_row import find_header, name_columns, notes_on_index_column, refuse_totals_row
from report.data.spelling import header_key
from report.data.xlsx_checks import find_uncalculated_columns, refuse_oversized_workbook
from report.errors import InputError, quote_names, suggest_name

_Rows = list[list[Any]]

_UNCALCULATED_REASON = "holds formulas that were never calculated. Open the workbook in a spreadsheet, and save it."


def read_workbook(content: bytes, is_wanted: ColumnFilter, *, sheet: str | None) -> RawTable:
    """Read the table on the named sheet or, if `sheet` is None, on the only visible sheet that has one."""
    try:
        refuse_oversized_workbook(content, sheet)
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as workbook:
            worksheet = _only_table_sheet(workbook) if sheet is None else _sheet_by_name(workbook, sheet)
            rows: _Rows = worksheet.to_python()
        uncalculated_columns = find_uncalculated_columns(content, worksheet.name)
    except (CalamineError, zipfile.BadZipFile) as error:
        remedy = "Save the table alone in a new workbook, without a password. If it is a zip archive, unpack it first."
        raise InputError(f"it cannot be read as a workbook ({error}). {remedy}") from None
    top_margin, left_margin = worksheet.start or (0, 0)

    head = [list(map(format_cell, row)) for row in rows[:SAMPLE_ROWS]]
    header_position = find_header(head)
    header_row_number = top_margin + header_position + 1
    body_start = header_position + 1
    headers = name_columns(head[header_position], head[body_start:])

    filled_positions = [position for position in range(body_start, len(rows)) if not _is_blank(rows[position])]
    filled_rows = [rows[position] for position in filled_positions]
    row_numbers = np.array(filled_positions, int) + top_margin + 1
    if len(filled_rows) > 1:
        tail = [list(map(str, row)) for row in filled_rows[-SAMPLE_ROWS:]]
        refuse_totals_row(tail[-1], tail[:-1], row_numbers[-1])
    _fill_merged_cells(rows, worksheet, header_position, len(headers))

    return RawTable(
        headers=headers,
        columns={position: _read_column(filled_rows, position) for position in wanted_positions(headers, is_wanted)},
        row_numbers=row_numbers,
        n_blank_rows=len(rows) - body_start - len(filled_rows),
        text_sample=_sample_text_cells(rows[body_start:SAMPLE_ROWS]),
        notes=notes_on_index_column(headers, head[body_start:]),
        pandas_reader=make_workbook_reader(content, worksheet.name, header_row_number, row_numbers, left_margin),
        unusable_reasons={
            column - left_margin: _UNCALCULATED_REASON
            for column, last_row_number in uncalculated_columns.items()
            if last_row_number > header_row_number
        },
    )


def _is_blank(row: list[Any]) -> bool:
    return not any(str(cell).strip() for cell in row)


def _fill_merged_cells(rows: _Rows, worksheet: CalamineSheet, header_position: int, n_columns: int) -> None:
    """Copy the value of each cell that is merged downwards, below the header, into the rows that it covers."""
    top_margin, left_margin = worksheet.start or (0, 0)
    for (first_row, first_column), (last_row, _) in worksheet.merged_cell_ranges or ():
        first_position = first_row - top_margin
        last_position = last_row - top_margin
        column = first_column - left_margin
        if first_position > header_position and 0 <= column < n_columns:
            for row in rows[first_position + 1 : last_position + 1]:
                row[column] = rows[first_position][column]


def _read_column(rows: _Rows, position: int) -> pa.ChunkedArray:
    # Empty cells and the error values of formulas both arrive as "".
    return column_from_values([None if row[position] == "" else row[position] for row in rows])


def _sample_text_cells(rows: _Rows) -> list[pa.Array]:
    """Return each column's text cells. A number cell says nothing about how its author types numbers as text."""
    columns = zip(*rows, strict=True)
    text_columns = [column_from_values([cell for cell in cells if isinstance(cell, str)]) for cells in columns]
    return sample_text_columns(text_columns)


def _sheet_by_name(workbook: CalamineWorkbook, name: str) -> CalamineSheet:
    """Return the sheet with exactly this name, or else the first whose name differs only in case or spacing."""
    if name in workbook.sheet_names:
        return workbook.get_sheet_by_name(name)
    for sheet_name in workbook.sheet_names:
        if header_key(sheet_name) == header_key(name):
            return workbook.get_sheet_by_name(sheet_name)
    raise InputError(f"it has no sheet {name!r}. {suggest_name(name, workbook.sheet_names)}")


def _only_table_sheet(workbook: CalamineWorkbook) -> CalamineSheet:
    """Return the only visible sheet that holds a table. A single row or column counts only if no sheet has more."""
    visible_sheets = [
        workbook.get_sheet_by_name(metadata.name)
        for metadata in workbook.sheets_metadata
        if metadata.typ == SheetTypeEnum.WorkSheet and metadata.visible == SheetVisibleEnum.Visible
    ]
    table_sheets = [sheet for sheet in visible_sheets if min(sheet.height, sheet.width) > 1]
    if not table_sheets:
        table_sheets = [sheet for sheet in visible_sheets if sheet.height]
    if not table_sheets:
        raise InputError("it is empty. Export the table again.")
    if len(table_sheets) > 1:
        raise InputError(
            f"it has tables on the sheets {quote_names(sheet.name for sheet in table_sheets)}. "
            'Name one, as in data = { path = "...", sheet = "<sheet>" }.'
        )
    return table_sheets[0]
