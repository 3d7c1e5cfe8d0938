"""Format a table for the HTML and the PDF: write its values as text, cap its rows and fit its columns to the page.

The widths are worked out here, because WeasyPrint is slow to measure a table and silently cuts one that is too wide.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median

from report.language import NBSP, Notation, Translator, decimal_places, join_sentences
from report.render.fonts import width_in_ems
from report.render.parts import (
    MONEY_NOTATIONS,
    Column,
    ConfusionCell,
    ReportTable,
    Row,
    Value,
    ValueWithNotation,
    numeric_value,
)
from report.render.wording.confidence import stricter_levels
from report.render.wording.metrics import why_undefined
from report.results import Estimate

# Lengths are in points. The font size and the paddings follow base.css.
_FONT_SIZE = 8
_NUMBER_PADDING = 9
_TEXT_PADDING = 15
# These two are judgements: the narrowest column in which wrapped words still read well, and the room on a phone.
_MIN_WRAPPED_WIDTH = 84
_MAX_PHONE_WIDTH = 200
# A judgement: keeping a longer table on one page could leave much of the page before it empty.
_MAX_UNBROKEN_ROWS = 14
_NO_INTERVAL = "–"

# These are judgements too, between detail and clutter.
_MAX_DECIMAL_PLACES = 8
_MAX_PERCENT_DECIMAL_PLACES = 4
_MIN_AMOUNT_WITHOUT_CENTS = 300


@dataclass(frozen=True)
class Cell:
    """The text of a printed cell."""

    text: str
    second_line: str = ""
    css_class: str = ""

    @property
    def has_words(self) -> bool:
        """Whether the text has letters, unlike a bare number, which means nothing without its column's title."""
        return any(character.isalpha() for character in self.text)


@dataclass(frozen=True)
class PrintedColumn:
    """A column whose values have been written as text."""

    title: str
    is_numeric: bool
    cells: list[Cell]

    @property
    def min_width(self) -> float:
        """The least width that the column needs. Words may wrap, and numbers may not."""
        title_width = min(_MIN_WRAPPED_WIDTH, self.width_for(self.title.split(" ")))
        if self.is_numeric:
            return max(title_width, self.unwrapped_width)
        return max(title_width, min(self.unwrapped_width, _MIN_WRAPPED_WIDTH))

    @property
    def holds_long_text(self) -> bool:
        """Whether its cells are phrases, which get a line of their own where a phone shows each row as a card."""
        return not self.is_numeric and self.unwrapped_width > _MIN_WRAPPED_WIDTH

    @cached_property
    def unwrapped_width(self) -> float:
        """The width at which no cell wraps."""
        return self.width_for(text for cell in self.cells for text in (cell.text, cell.second_line))

    def width_for(self, texts: Iterable[str]) -> float:
        """Return the width, with padding, that holds the widest of the texts in bold."""
        widest = max((width_in_ems(text, bold=True) for text in texts), default=0)
        padding = _NUMBER_PADDING if self.is_numeric else _TEXT_PADDING
        return widest * _FONT_SIZE + padding


@dataclass(frozen=True)
class Panel:
    """As many of a table's columns as fit side by side. Every panel repeats the table's first column."""

    columns: list[PrintedColumn]
    widths: list[float]
    """The width of each column, in percent."""

    @property
    def is_too_wide_for_phone(self) -> bool:
        """Whether a phone should show each row as a card instead."""
        return sum(column.min_width for column in self.columns) > _MAX_PHONE_WIDTH


@dataclass(frozen=True)
class PrintedTable:
    """A table that is ready for the templates. One that is too wide has several panels, one under another."""

    rows: Sequence[Row]
    panels: list[Panel]
    note: str

    @property
    def may_span_pages(self) -> bool:
        """Whether it is too long to be kept on one page."""
        return len(self.rows) * len(self.panels) > _MAX_UNBROKEN_ROWS


@dataclass(frozen=True)
class _ColumnValues:
    """A column with its values in the rows that are printed."""

    column: Column
    values: list[Value]


class _Footnotes:
    """The footnotes of one table, which say why some of its estimates have no value, and how intervals are shown."""

    def __init__(self) -> None:
        self._mark_by_text: dict[str, str] = {}
        self._unmarked: list[str] = []

    def add_unmarked(self, text: str) -> None:
        """Add a footnote that no cell points to."""
        self._unmarked.append(text)

    def add(self, text: str) -> str:
        """Add a footnote unless it is there already, and return its mark: "(a)", "(b)" and so on."""
        next_letter = chr(ord("a") + len(self._mark_by_text))
        return self._mark_by_text.setdefault(text, f"({next_letter})")

    def sentences(self) -> list[str]:
        """Return the unmarked footnotes, and then each of the others after its mark."""
        return self._unmarked + [f"{mark}{NBSP}{text}" for text, mark in self._mark_by_text.items()]


def column_decimal_places(notation: Notation, values: Sequence[Value], say: Translator | None = None) -> int:
    """Return one number of decimal places that suits all of a column's values, so that their digits line up.

    Money with a fraction gets at least the places of the currency of `say`, or else two.
    """
    if notation == "count":
        return 0
    if notation == "ratio":
        return 3
    magnitudes = [abs(number) for number in map(numeric_value, values) if number]
    if notation == "share":
        if not magnitudes:
            return 1
        return min(_MAX_PERCENT_DECIMAL_PLACES, max(1, decimal_places(100 * median(magnitudes), 2)))
    if all(round(magnitude, 9) == round(magnitude) for magnitude in magnitudes):
        return 0
    # The median value gets three significant digits.
    digits = min(_MAX_DECIMAL_PLACES, max(0, decimal_places(median(magnitudes))))
    if notation not in MONEY_NOTATIONS:
        return digits
    if max(magnitudes) >= _MIN_AMOUNT_WITHOUT_CENTS or digits == 0:
        return 0
    # Money has cents, or two significant digits if it is smaller than that.
    return max(say.fraction_places if say and say.has_prices else 2, digits - 1)


def format_value(value: float, notation: Notation, digits: int, say: Translator) -> str:
    """Return a number as text, with `digits` decimal places unless its notation shows every digit."""
    if notation in ("exact", "moment"):
        return say.exact(value)
    if notation == "share":
        return say.share(value, digits)
    if notation in MONEY_NOTATIONS:
        return say.cost(value, digits)
    return say.number(value, digits)


def format_table(table: ReportTable, say: Translator, *, width: float) -> PrintedTable:
    """Return a table as it is printed in a space `width` points wide."""
    table = show_earnings_as_positive(table, say)
    rows = table.rows[-table.max_rows :] if table.keep_last_rows else table.rows[: table.max_rows]
    columns = [_ColumnValues(column, [row.values[index] for row in rows]) for index, column in enumerate(table.columns)]
    footnotes = _Footnotes()
    printed_columns = _format_columns(columns, footnotes, say)
    printed_columns[:1] = [_with_subtitles(column, rows) for column in printed_columns[:1]]
    panels = [_fit_widths(group, width) for group in _split_into_panels(printed_columns, width)]
    note = join_sentences(
        _unit_note(table, columns, say), table.note, *footnotes.sentences(), _row_limit_note(table, len(rows), say)
    )
    return PrintedTable(rows, panels, note)


def _with_subtitles(column: PrintedColumn, rows: Sequence[Row]) -> PrintedColumn:
    """Return a table's first column with each row's subtitle as the second line of its cell."""
    cells = [replace(cell, second_line=row.subtitle) for cell, row in zip(column.cells, rows, strict=True)]
    return replace(column, cells=cells)


def show_earnings_as_positive(table: ReportTable, say: Translator) -> ReportTable:
    """Return the table with its columns of costs turned into income, if the study's options earn money."""
    if not (say.study and say.study.has_negative_cost):
        return table
    columns = [replace(column, title=column.income_title or column.title, income_title="") for column in table.columns]
    rows = []
    for row in table.rows:
        cells = zip(table.columns, row.values, strict=False)
        rows.append(replace(row, values=[_negate(value) if column.income_title else value for column, value in cells]))
    return replace(table, columns=columns, rows=rows)


def _negate(value: Value) -> Value:
    if isinstance(value, Estimate):
        return value.negate()
    if isinstance(value, float):
        return -value
    return value


def _unit_note(table: ReportTable, columns: list[_ColumnValues], say: Translator) -> str | None:
    """Return the sentence that gives the unit of the table's totals, if it prints any."""
    cost_columns = [entry for entry in columns if entry.column.is_printed and entry.column.notation == "cost"]
    has_totals = any(_is_total(value) for entry in cost_columns for value in entry.values)
    if has_totals and say.study:
        return say("Amounts are in {scale}.", scale=table.unit or say.money_unit)
    return None


def _is_total(value: Value) -> bool:
    """Return whether a cell of a cost column prints a total. A confusion matrix's cell is mainly a count."""
    return numeric_value(value) is not None and not isinstance(value, ConfusionCell)


def _row_limit_note(table: ReportTable, n_shown: int, say: Translator) -> str | None:
    """Return the sentence that says where to find the rows that are not printed, if there are any."""
    if n_shown >= len(table.rows):
        return None
    placeholders = {"shown": say.count(n_shown), "total": say.count(len(table.rows)), "file": say.full_tables_file}
    if table.keep_last_rows:
        return say("The last {shown} of {total} rows are shown. The whole table is in {file}.", **placeholders)
    return say("The first {shown} of {total} rows are shown. The whole table is in {file}.", **placeholders)


# Values to text


def _format_columns(columns: list[_ColumnValues], footnotes: _Footnotes, say: Translator) -> list[PrintedColumn]:
    """Return the columns that are printed and not empty, with the intervals of those that ask for them.

    One column's intervals get a column beside it. Those of several would crowd the table, so they go under the values.
    """
    # Totals are compared across columns, so they share their decimal places.
    totals = [value for entry in columns if entry.column.notation == "cost" for value in entry.values]
    formatted = []
    for entry in columns:
        if entry.column.is_printed and any(value is not None for value in entry.values):
            notation = entry.column.notation
            digits = column_decimal_places(notation, totals if notation == "cost" else entry.values, say)
            formatted.append(_format_column(entry.column, entry.values, digits, footnotes, say))

    stacks_intervals = sum(bool(intervals) for _, intervals in formatted) > 1
    if stacks_intervals:
        footnotes.add_unmarked(_stacked_intervals_note(say))
    if any(_NO_INTERVAL in intervals for _, intervals in formatted):
        footnotes.add_unmarked(say("A dash means that no interval was computed for that figure."))

    printed_columns = []
    for column, intervals in formatted:
        if not intervals:
            printed_columns.append(column)
        elif stacks_intervals:
            cells = [replace(cell, second_line=text) for cell, text in zip(column.cells, intervals, strict=True)]
            printed_columns.append(replace(column, cells=cells))
        else:
            cells = [Cell(text, css_class="range") for text in intervals]
            printed_columns += [column, PrintedColumn(_interval_heading(say), is_numeric=True, cells=cells)]
    return printed_columns


def _format_column(
    column: Column, values: list[Value], column_digits: int, footnotes: _Footnotes, say: Translator
) -> tuple[PrintedColumn, list[str]]:
    """Return a column as text, and the interval in each of its rows. That list is empty if none is to be printed."""
    value_cells = []
    intervals = []
    for value in values:
        if isinstance(value, ValueWithNotation):
            content: Value = value.value
            notation = value.notation
            digits = column_decimal_places(notation, [content], say)
        else:
            content = value
            notation = column.notation
            digits = column_digits
        value_cells.append(_value_cell(content, notation, digits, footnotes, say))
        intervals.append(_format_interval(content, notation, digits, say))

    is_numeric = column.notation not in ("text", "moment")
    printed_column = PrintedColumn(say.display_name(column.title), is_numeric, value_cells)
    has_intervals = column.show_interval and any(text not in ("", _NO_INTERVAL) for text in intervals)
    return printed_column, intervals if has_intervals else []


def _interval_heading(say: Translator) -> str:
    """Return the heading of a column of intervals. It gives no level where the study's savings have a stricter one."""
    if say.study and stricter_levels(say.study):
        return say("Confidence interval")
    return say("95% confidence interval")


def _stacked_intervals_note(say: Translator) -> str:
    """Return the sentence that takes the place of `_interval_heading` where the intervals are under their values."""
    if say.study and stricter_levels(say.study):
        return say("The range under a figure is its confidence interval.")
    return say("The range under a figure is its 95% confidence interval.")


def _value_cell(value: Value, notation: Notation, digits: int, footnotes: _Footnotes, say: Translator) -> Cell:
    if isinstance(value, ConfusionCell):
        cost = say.cost(value.cost, digits) if say.has_prices else ""
        return Cell(say.count(value.count), second_line=cost, css_class=value.tone)
    if isinstance(value, Estimate) and value.reason:
        return Cell(footnotes.add(why_undefined(value.reason, say)), css_class="range")
    if isinstance(value, str):
        return Cell(say.moment(value) if notation == "moment" else say.display_name(value))
    number = numeric_value(value)
    return Cell("" if number is None else format_value(number, notation, digits, say))


def _format_interval(value: Value, notation: Notation, digits: int, say: Translator) -> str:
    """Return an estimate's interval as "low to high" without a currency, or a dash for a number that has none."""
    if not isinstance(value, Estimate) or value.low is None or value.high is None:
        return "" if numeric_value(value) is None else _NO_INTERVAL
    interval_width = value.high - value.low
    if interval_width > 1e-9 * abs(value.high):
        # Rounding moves an end by half of the last place, and that may be a tenth of the width at most. So the last
        # place may be a fifth of the width. A share is printed in percent, hence 100 / 5.
        max_last_place = interval_width * (20 if notation == "share" else 0.2)
        digits = max(digits, min(decimal_places(max_last_place, 1), _MAX_DECIMAL_PLACES))
    end_notation: Notation = "number" if notation in MONEY_NOTATIONS else notation
    low = format_value(value.low, end_notation, digits, say)
    high = format_value(value.high, end_notation, digits, say)
    return say("{low} to {high}", low=low, high=high)


# Column widths


def _split_into_panels(columns: list[PrintedColumn], width: float) -> list[list[PrintedColumn]]:
    """Return groups of columns that fit in `width`. Each starts with the first column, and takes at least one more."""
    groups = [columns[:1]]
    for column in columns[1:]:
        used_width = sum(placed.min_width for placed in groups[-1])
        if len(groups[-1]) > 1 and used_width + column.min_width > width:
            groups.append(columns[:1])
        groups[-1].append(column)
    return groups


def _fit_widths(columns: list[PrintedColumn], width: float) -> Panel:
    """Share out `width`. Spare room goes first to cells that would wrap, then to titles that would, then to all."""
    widths = [column.min_width for column in columns]
    cell_widths = [column.min_width if column.is_numeric else column.unwrapped_width for column in columns]
    widths = _widen_towards(widths, cell_widths, width)
    title_widths = [column.width_for([column.title]) for column in columns]
    widths = _widen_towards(widths, title_widths, width)
    spare_per_column = max(0.0, width - sum(widths)) / len(widths)
    total_width = max(width, sum(widths))
    return Panel(columns, [round(100 * (column_width + spare_per_column) / total_width, 2) for column_width in widths])


def _widen_towards(widths: list[float], targets: list[float], max_total: float) -> list[float]:
    """Return the widths, each moved the same share of the way up to its target, as far as `max_total` allows."""
    shortfalls = [max(0.0, target - width) for target, width in zip(targets, widths, strict=True)]
    spare_width = max(0.0, max_total - sum(widths))
    share_granted = min(1.0, spare_width / (sum(shortfalls) or 1))
    return [width + share_granted * shortfall for width, shortfall in zip(widths, shortfalls, strict=True)]
