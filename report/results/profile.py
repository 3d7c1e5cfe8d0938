"""What the columns hold, how far each has moved, and how they were read."""

from typing import Literal

from report.results.base import Record


class Contents(Record):
    """Of a column, on some rows."""

    missing: float
    median: float | None = None
    commonest: dict[str, float] = {}
    """Up to five values, each with its share of the rows. Rare and long ones are never listed."""


class ColumnProfile(Contents):
    type: Literal["number", "text", "date"]
    withheld: bool = False
    """It looks like an identifier, so none of its values is given."""
    low: float | str | None = None
    """With `high`, its range: whole years, or numbers that are rounded outwards unless many rows share them."""
    high: float | str | None = None
    psi: float | None = None
    """The population stability index between the two sides that `Study.profile_between` names. Dates have none."""
    moved: bool = False
    """By enough to matter, and beyond chance."""
    before: Contents | None = None
    """With `after`, the two sides of a column that moved."""
    after: Contents | None = None


ColumnType = Literal["number", "text", "date", "boolean", "empty"]


class Usual(Record):
    """What a column held."""

    missing: float
    low: float | None = None
    high: float | None = None
    labels: list[str] = []
    """The common ones, where they cover nearly all rows."""


class Reading(Record):
    kinds: dict[str, ColumnType] = {}
    decimal: str | None = None
    date_format: str | None = None
    missing: list[str] = []
    timezone: str | None = None
    marks: list[str] = []
    """The decimal marks that the table showed."""
    orders: list[str] = []
    """Whether its dates showed the `day` or the `month` first."""
    stand_ins: bool = False
    """Whether a feature's dates that stand for none were taken as missing."""
    usual: dict[str, Usual] = {}
    """Of the columns that decisions rest on."""


class UnknownValues(Record):
    column: str
    share: float
    handed: str | float | None
    """A value that the encoder does not know. None is a missing one."""
    known: str | float
