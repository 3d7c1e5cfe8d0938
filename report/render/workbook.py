"""Write tables.xlsx: a summary sheet, a list of contents, and a sheet for every table in full."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.utility import quote_sheetname
from xlsxwriter.worksheet import Worksheet

from report.language import Notation, Translator, join_sentences, one_line, replace_control_characters
from report.render.charts.palette import MUTED_COLOUR, SHADING_COLOUR
from report.render.outline import Chapter, Outline, build_chapter
from report.render.parts import (
    MONEY_NOTATIONS,
    Column,
    ConfusionCell,
    ReportTable,
    Row,
    Value,
    ValueWithNotation,
    iter_exhibits,
    numeric_value,
)
from report.render.summary_sheet import CellFormats, write_summary_sheet
from report.render.tables import column_decimal_places, show_earnings_as_positive
from report.render.titles import join_with_dots
from report.render.wording.metrics import metric_column, why_undefined
from report.results import Estimate, Results
from report.results.report import read_series, series_file

# Rows are counted from 0. The title and its context come above the header.
_HEADER_ROW = 3
_FIRST_DATA_ROW = _HEADER_ROW + 1

# Excel limits a sheet's name, and forbids some characters in it. Quotation marks are dropped as well.
_MAX_SHEET_NAME_LENGTH = 31
_UNWANTED_IN_SHEET_NAMES = re.compile(r"[\[\]:*?/\\'\"“”«»]")
_FIRST_EXCEL_YEAR = 1900

# Column widths in characters, chosen by eye.
_MIN_COLUMN_WIDTH = 10
_MAX_HEADING_WIDTH = 22
_MAX_TEXT_WIDTH = 60
_DATE_WIDTH = 16


@dataclass(frozen=True)
class _SheetCell:
    value: str | float | datetime | None
    number_format: str = ""


@dataclass(frozen=True)
class _SheetColumn:
    title: str
    cells: list[_SheetCell]


def write_workbook(outline: Outline, path: Path, build_folder: Path) -> None:
    """Write the workbook to `path`. `build_folder` may hold a forecast's table of every series, which is added."""
    say = outline.say
    workbook = Workbook(path, {"in_memory": True, "remove_timezone": True})
    workbook.set_properties({"title": outline.title, "company": outline.organisation, "created": outline.results.built})
    cell_format = cache(lambda **properties: workbook.add_format(properties))
    write_summary_sheet(workbook.add_worksheet(say("Summary")), outline, cell_format)
    contents = workbook.add_worksheet(say("Contents"))
    _write_contents_heading(contents, outline, cell_format)

    contents_row = _FIRST_DATA_ROW
    for chapter_number, chapter in enumerate(outline.chapters, 1):
        chapter_label = str(chapter_number) if chapter.study_id else "A"
        context = join_with_dots(chapter.title, chapter.coverage, outline.confidentiality)
        # The unscaled tables are built afresh, so they are matched with the report's by their position.
        numbers_in_report = dict(enumerate(map(outline.exhibit_numbers.get, _tables_in(chapter))))
        for index, table in enumerate(_unscaled_tables(chapter, outline.results, build_folder)):
            sheet_name = _sheet_name(f"{chapter_label}.{index + 1}", table)
            _write_table(workbook.add_worksheet(sheet_name), table, context, chapter.say, cell_format)
            number = numbers_in_report.get(index)
            caption = say("Table {n}", n=number) if number else None
            contents.write_url(contents_row, 0, f"internal:{quote_sheetname(sheet_name)}!A1", string=sheet_name)
            contents.write_string(contents_row, 1, join_with_dots(caption, one_line(table.title)))
            contents.write_string(contents_row, 2, context)
            contents_row += 1
    try:
        workbook.close()
    except FileCreateError as error:
        # Callers expect a full disk to be an OSError, as it is from every other file.
        raise error.args[0] from None


def _write_contents_heading(sheet: Worksheet, outline: Outline, cell_format: CellFormats) -> None:
    sheet.write_string(0, 0, outline.title, cell_format(bold=True, font_size=14))
    sheet.write_string(1, 0, outline.stamp)
    sheet.write_string(2, 0, outline.confidentiality)
    sheet.set_column(0, 0, 40)
    sheet.set_column(1, 2, 70)


def _tables_in(chapter: Chapter) -> list[ReportTable]:
    return [exhibit for exhibit, _ in iter_exhibits(chapter.parts) if isinstance(exhibit, ReportTable)]


def _unscaled_tables(chapter: Chapter, results: Results, build_folder: Path) -> list[ReportTable]:
    """Return a chapter's tables with their totals as they were measured, and not on the headline's scale."""
    study_id = chapter.study_id
    if not study_id:
        return _tables_in(chapter)
    unscaled_say = replace(chapter.say, is_scaled=False)
    tables = _tables_in(
        build_chapter(study_id, results.studies[study_id].without_unpriced_options, results, unscaled_say)
    )
    series_path = build_folder / series_file(study_id)
    if series_path.is_file():
        tables.append(_series_table(read_series(series_path), chapter.say))
    return tables


def _series_table(records: list[dict[str, Any]], say: Translator) -> ReportTable:
    """Return the table of every series of a forecast, which is too long for results.json and has its own file."""
    metric_names = ("cost", "saving", "bias", "wape")
    columns = [
        Column(say("Series")),
        Column(say("Volume"), "number"),
        *(metric_column(name, say) for name in metric_names),
        Column(say("Cheapest option")),
    ]
    rows = []
    for record in records:
        metrics = [record.get(name) for name in metric_names]
        rows.append(Row([record["name"], record["volume"], *metrics, say.label(record["cheapest"])]))
    note = say("The cheapest option of each series was picked after seeing the test, so it may have won by chance.")
    return ReportTable(say("Every series"), columns, rows, note, max_rows=0)


def _sheet_name(number: str, table: ReportTable) -> str:
    """Return a name that Excel accepts. A long one is cut between words, unless that would lose half of it."""
    title = f"{number} {table.sheet_name or table.title}"
    name = one_line(_UNWANTED_IN_SHEET_NAMES.sub(" ", title)).replace(" ,", ",")
    if len(name) <= _MAX_SHEET_NAME_LENGTH:
        return name
    short_name = name[:_MAX_SHEET_NAME_LENGTH].rpartition(" ")[0]
    if len(short_name) <= _MAX_SHEET_NAME_LENGTH / 2:
        short_name = name[: _MAX_SHEET_NAME_LENGTH - 1]
    return short_name.rstrip(", ") + "…"


def _write_table(sheet: Worksheet, table: ReportTable, context: str, say: Translator, cell_format: CellFormats) -> None:
    """Fill a sheet with a table, under its title and the line `context`.

    Texts go through `write_string`, which never makes a formula or a link of one.
    """
    sheet.write_string(0, 0, one_line(table.title), cell_format(bold=True, font_size=12))
    scale_note = None
    if any(column.notation == "cost" for column in table.columns):
        scale_note = "· " + say("Totals are as measured. The report may show them scaled, for example to a month.")
    sheet.write_string(1, 0, join_sentences(context, scale_note), cell_format(font_color=MUTED_COLOUR))
    for column_index, column in enumerate(_sheet_columns(show_earnings_as_positive(table, say), say)):
        _write_column(sheet, column_index, column, say, cell_format)
    sheet.freeze_panes(_FIRST_DATA_ROW, 1)
    note_row = _FIRST_DATA_ROW + len(table.rows) + 1
    sheet.write_string(note_row, 0, replace_control_characters(table.note), cell_format(font_color=MUTED_COLOUR))


def _write_column(
    sheet: Worksheet, column_index: int, column: _SheetColumn, say: Translator, cell_format: CellFormats
) -> None:
    """Write a column's heading and cells, and make it wide enough for them."""
    is_text = not any(isinstance(cell.value, int | float) for cell in column.cells)
    alignment = "left" if is_text else "right"
    heading_format = cell_format(bold=True, bottom=1, text_wrap=True, bg_color=SHADING_COLOUR, align=alignment)
    sheet.write_string(_HEADER_ROW, column_index, one_line(say.display_name(column.title)), heading_format)

    max_text_width = _MAX_TEXT_WIDTH if is_text else _MAX_HEADING_WIDTH
    width = min(_MAX_HEADING_WIDTH, len(column.title))
    for row_index, cell in enumerate(column.cells, _FIRST_DATA_ROW):
        if isinstance(cell.value, str):
            text = replace_control_characters(say.display_name(cell.value))
            sheet.write_string(row_index, column_index, text, cell_format(text_wrap=is_text, valign="top"))
            width = max(width, min(max_text_width, len(cell.value)))
        elif cell.value is not None:
            sheet.write(row_index, column_index, cell.value, cell_format(num_format=cell.number_format, valign="top"))
            value_width = _DATE_WIDTH if isinstance(cell.value, datetime) else len(f"{cell.value:,.2f}") + 3
            width = max(width, value_width)
    sheet.set_column(column_index, column_index, max(_MIN_COLUMN_WIDTH, width + 2))


def _sheet_columns(table: ReportTable, say: Translator) -> Iterator[_SheetColumn]:
    """Yield the table's columns with one value in each cell, leaving out those that are empty."""
    for index, column in enumerate(table.columns):
        values = [row.values[index] for row in table.rows]
        for sheet_column in _expand_column(column, values, say):
            if any(cell.value is not None for cell in sheet_column.cells):
                yield sheet_column


def _expand_column(column: Column, values: list[Value], say: Translator) -> list[_SheetColumn]:
    """Return a column, and then columns for what else its cells hold: a cost, or the two ends of an interval."""
    column_format = _number_format(column.notation, values, say)
    confusion_cells = [value for value in values if isinstance(value, ConfusionCell)]
    if confusion_cells:
        counts = [_SheetCell(cell.count, "#,##0") for cell in confusion_cells]
        costs = [_SheetCell(cell.cost, column_format) for cell in confusion_cells]
        return [_SheetColumn(column.title, counts), _SheetColumn(say("{column}: cost", column=column.title), costs)]

    cells = []
    lows = []
    highs = []
    for value in values:
        if isinstance(value, ValueWithNotation):
            content: Value = value.value
            number_format = _number_format(value.notation, [value], say)
        else:
            content = value
            number_format = column_format
        cells.append(_sheet_cell(content, number_format, column.notation, say))
        lows.append(_SheetCell(content.low if isinstance(content, Estimate) else None, number_format))
        highs.append(_SheetCell(content.high if isinstance(content, Estimate) else None, number_format))
    return [
        _SheetColumn(column.title, cells),
        _SheetColumn(say("{column}: lower bound", column=column.title), lows),
        _SheetColumn(say("{column}: upper bound", column=column.title), highs),
    ]


def _sheet_cell(value: Value, number_format: str, notation: Notation, say: Translator) -> _SheetCell:
    if isinstance(value, Estimate) and value.reason:
        return _SheetCell(why_undefined(value.reason, say))
    if not isinstance(value, str):
        return _SheetCell(numeric_value(value), number_format)
    if notation != "moment":
        return _SheetCell(value)
    timestamp = datetime.fromisoformat(value)
    if timestamp.year < _FIRST_EXCEL_YEAR:
        return _SheetCell(value)
    has_time_of_day = timestamp.hour or timestamp.minute
    return _SheetCell(timestamp, "yyyy-mm-dd hh:mm" if has_time_of_day else "yyyy-mm-dd")


def _number_format(notation: Notation, values: list[Value], say: Translator) -> str:
    """Return the Excel number format that shows the values as the report does."""
    if notation in ("text", "exact", "moment"):
        return "General"
    pattern = f"#,##0.{'0' * column_decimal_places(notation, values, say)}".rstrip(".")
    if notation == "share":
        return f"{pattern}%"
    if notation in MONEY_NOTATIONS and say.has_prices:
        symbol = f'"{say.currency_symbol}"'
        return f"{symbol}{pattern}" if say.symbol_comes_first else f"{pattern} {symbol}"
    return pattern
