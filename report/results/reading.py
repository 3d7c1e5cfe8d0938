"""How a study's columns were read, so that new rows are read alike however few they are."""

from typing import Literal

from report.results.base import Record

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
