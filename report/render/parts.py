"""The parts that a section is made of: paragraphs, lists of facts, tables and charts.

They describe content, not appearance, so one description feeds the HTML, the PDF and the workbook. Tables and charts
are together called *exhibits*. The templates tell parts apart by their `kind`.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from report.language import Notation, join_sentences
from report.render.charts.plots import Drawing, Picture
from report.results import Estimate

MONEY_NOTATIONS: tuple[Notation, ...] = ("cost", "price")


@dataclass(frozen=True)
class ValueWithNotation:
    """A cell's value with its own notation, for a column that mixes money, shares and counts."""

    value: float | Estimate | None
    notation: Notation


@dataclass(frozen=True)
class ConfusionCell:
    """A cell of a confusion matrix: its number of rows, and what they cost."""

    count: int
    cost: float
    tone: Literal["right", "wrong", "review"]


Value = str | float | Estimate | ValueWithNotation | ConfusionCell | None
"""The content of a table's cell."""


def numeric_value(value: Value) -> float | None:
    """Return the number in a cell, or None if it has none. That of a confusion matrix's cell is its cost."""
    if isinstance(value, ValueWithNotation):
        return numeric_value(value.value)
    if isinstance(value, Estimate):
        return value.value
    if isinstance(value, ConfusionCell):
        return value.cost
    if isinstance(value, str):
        return None
    return value


@dataclass(frozen=True)
class Column:
    """The heading of a table's column, and how its values are written."""

    title: str
    notation: Notation = "text"
    show_interval: bool = False
    """Whether the intervals of its estimates are printed in a further column. The workbook always has them."""
    is_printed: bool = True
    """Whether the HTML and the PDF show it. The workbook always does."""
    income_title: str = ""
    """The title under which it is printed, with its signs reversed, in a study whose costs are earnings."""


@dataclass(frozen=True)
class Row:
    """A table's row, with one value for each column."""

    values: Sequence[Value]
    colour: str | None = None
    """The colour of the option that the row is about, shown as a mark at its start."""
    strong: bool = False
    """Whether it is set in bold."""
    subtitle: str = ""
    """A few words that are printed under its first cell."""


@dataclass(frozen=True, eq=False)
class ReportTable:
    """A table of the report. It is compared and hashed by identity, so it can be a key."""

    kind: ClassVar[str] = "table"
    title: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    note: str = ""
    max_rows: int = 24
    """The most rows that are printed; with 0, only the workbook has the table. The default is about half a page."""
    keep_last_rows: bool = False
    """Whether a table that is cut keeps its last rows, and not its first."""
    sheet_name: str = ""
    """The name of its sheet in the workbook, where the title is a whole sentence."""
    unit: str = ""
    """The unit of its totals, where they are not on the headline's scale."""

    @property
    def is_printed(self) -> bool:
        """Whether the HTML and the PDF show it. The workbook has every table."""
        return bool(self.max_rows and self.rows)


@dataclass(frozen=True, eq=False)
class Chart:
    """A chart of the report. It is compared and hashed by identity, so it can be a key."""

    kind: ClassVar[str] = "chart"
    title: str
    """The finding that the chart shows."""
    drawing: Drawing | Picture
    description: str
    """What is plotted. It is printed under the chart, and screen readers read it out."""


Exhibit = ReportTable | Chart


@dataclass(frozen=True)
class Paragraph:
    """A paragraph of running text."""

    kind: ClassVar[str] = "paragraph"
    text: str
    lead: str = ""
    """A few words in bold before the text."""
    tone: Literal["", "warning", "failed", "quote"] = ""


@dataclass(frozen=True)
class Facts:
    """A list of terms, each with its text."""

    kind: ClassVar[str] = "facts"
    items: Sequence[tuple[str, str]]
    title: str = ""
    tone: Literal["", "warning", "failed"] = ""


@dataclass(frozen=True)
class Pair:
    """Two exhibits that stand side by side where there is room."""

    kind: ClassVar[str] = "pair"
    left: Exhibit
    right: Exhibit


Part = ReportTable | Chart | Paragraph | Facts | Pair


@dataclass(frozen=True)
class Section:
    """A titled part of a chapter."""

    title: str
    parts: Sequence[Part]
    key: str = ""
    """Its name in `style.sections` and in house templates. The sections of the appendix have none."""

    @property
    def printed_parts(self) -> list[Part]:
        """The parts without the tables that are empty, or that only the workbook has."""
        printed: list[Part] = []
        for part in self.parts:
            if isinstance(part, Pair):
                printed += arrange_in_pairs(*filter(_is_printed, (part.left, part.right)))
            elif _is_printed(part):
                printed.append(part)
        return printed


def _is_printed(part: Part) -> bool:
    return not isinstance(part, ReportTable) or part.is_printed


@dataclass(frozen=True)
class CostLine:
    """A line of an option's total cost on the workbook's first sheet, which shows it as a count times a unit cost."""

    title: str
    count: float
    cost: float
    """The total for all of `count`."""
    unit_cost_formula: str = ""
    """The unit cost as a spreadsheet formula, in which `{key}` is the cell of an assumed cost or rate.

    Without a formula, the unit cost is the mean."""


def make_section(title: str, *parts: Part | None) -> Section | None:
    """Return a section of the parts that are not None, or None if there are no such parts."""
    present_parts = [part for part in parts if part]
    return Section(title, present_parts) if present_parts else None


def make_paragraph(*sentences: str | None, lead: str = "") -> Paragraph | None:
    """Return a paragraph of the sentences that are not empty, or None if there are no such sentences."""
    text = join_sentences(*sentences)
    return Paragraph(text, lead) if text else None


def arrange_in_pairs(*exhibits: Exhibit | None) -> list[Part]:
    """Return the exhibits that are not None, two to a line. An odd one at the end has a line to itself."""
    present = [exhibit for exhibit in exhibits if exhibit]
    parts: list[Part] = [Pair(left, right) for left, right in zip(present[::2], present[1::2], strict=False)]
    if len(present) % 2:
        parts.append(present[-1])
    return parts


def iter_exhibits(parts: Iterable[Part]) -> Iterator[tuple[Exhibit, bool]]:
    """Yield the tables and charts in reading order, each with whether it is one of a pair."""
    for part in parts:
        if isinstance(part, Pair):
            yield part.left, True
            yield part.right, True
        elif isinstance(part, Exhibit):
            yield part, False
