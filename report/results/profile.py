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
    """With `high`, its range: ISO dates, or numbers rounded outwards to four digits."""
    high: float | str | None = None
    psi: float | None = None
    """The population stability index between the two sides that `Study.profile_between` names. Dates have none."""
    moved: bool = False
    """By enough to matter, and beyond chance."""
    before: Contents | None = None
    """With `after`, the two sides of a column that moved."""
    after: Contents | None = None


ColumnType = Literal["number", "text", "date", "boolean", "empty"]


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


class UnknownValues(Record):
    column: str
    share: float
    handed: str | float | None
    """A value that the encoder does not know. None is a missing one."""
    known: str | float
