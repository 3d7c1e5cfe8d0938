"""Records about the table's columns: what they hold, how far each has drifted, and how they were parsed."""

from typing import Literal

from report.results.base import Record


class ColumnContents(Record):
    """A summary of one column on some rows."""

    missing: float
    """The share of the rows that have no value."""
    median: float | None = None
    """The median of a column of numbers."""
    commonest: dict[str, float] = {}
    """Up to five common values, each with its share of the rows. Rare and long values are never listed."""


class ColumnProfile(ColumnContents):
    """A summary of one feature, and its drift between the two sets of rows that the study's `profile_between` names."""

    type: Literal["number", "text", "date"]
    """The type that the column was read as."""
    withheld: bool = False
    """Whether it looks like an identifier, so that none of its values is given."""
    low: float | str | None = None
    """The lower end of its range: a whole year, or a number that is rounded outwards unless many rows share it."""
    high: float | str | None = None
    """The upper end of its range, given in the same way."""
    psi: float | None = None
    """The population stability index between the two sets of rows. Dates have none."""
    moved: bool = False
    """Whether it has drifted significantly, and by enough to matter."""
    before: ColumnContents | None = None
    """The summary of a drifted column on the earlier periods, or on the development rows."""
    after: ColumnContents | None = None
    """The summary of a drifted column on the latest period, or on the test rows."""


ColumnType = Literal["number", "text", "date", "boolean", "empty"]


class ColumnReference(Record):
    """What one column held in a build. `apply` compares new rows with it."""

    missing: float
    """The share of the rows that had no value."""
    low: float | None = None
    """The lower end of the range of a numeric column."""
    high: float | None = None
    """The upper end of the range of a numeric column."""
    labels: list[str] = []
    """The common values of a text column, where they cover nearly all rows."""
    time_bound: bool = False
    """Whether a numeric column goes with the rows' time, so that later rows may well leave its range."""


# Archived models hold pickled instances of this class, so its fields must keep their names.
class ParseSettings(Record):
    """How a build parsed its table, so that new rows can be parsed in the same way."""

    kinds: dict[str, ColumnType] = {}
    """The type of each column that was used."""
    decimal: str | None = None
    """The decimal mark that the config gives."""
    date_format: str | None = None
    """The `strptime` format that the config gives."""
    missing: list[str] = []
    """The config's additional words for a missing value."""
    timezone: str | None = None
    """The time zone that the config gives."""
    marks: list[str] = []
    """The decimal marks that were seen in the table."""
    orders: list[str] = []
    """Which came first in the table's dates: `day` or `month`."""
    stand_ins: bool = False
    """Whether placeholder dates in a feature, which stand for no date, were taken as missing."""
    usual: dict[str, ColumnReference] = {}
    """The reference profile of each column on which decisions depend."""


class UnknownValues(Record):
    """A column with many values that a saved model's encoder does not know."""

    column: str
    """The column's header."""
    share: float
    """The share of the rows that have such a value."""
    handed: str | float | None
    """An example of a value that the encoder was given and does not know. Null stands for a missing value."""
    known: str | float
    """An example of a value that the encoder knows."""
