"""Why the saving of the latest complete period differs from that of the earlier ones."""

from typing import Literal

from report.results.base import Figure, Record

Cause = Literal["volume", "rate", "mix", "performance"]


class GroupChange(Record):
    segment: str
    kind: Literal["value", "range", "missing", "pooled"]
    label: str | None = None
    low: float | None = None
    high: float | None = None
    change: float
    """In the saving on its rows. Groups of different segments overlap."""


class Change(Record):
    """Of `option`, against `Study.periods_against`. Each pair is the earlier periods, then the latest."""

    option: str
    """The incumbent, or else the chosen model."""
    start: str
    """The first day of the latest complete period."""
    earlier_periods: int
    """The complete ones before it or, where the option has a `decline`, before that."""
    earlier_end: str
    """Their last day."""
    saving: tuple[float, float]
    """In one period: the earlier ones are averaged."""
    rows: tuple[float, float]
    positive_rate: tuple[float, float] | None = None
    parts: dict[Cause, Figure]
    """They add up to the change in `saving`. `rate` needs classes, and `mix` needs segments or costs per row."""
    segment: str | None = None
    """The one whose mix is counted: that which moved the saving most clearly."""
    causes: list[Cause] = []
    """The parts that are beyond chance and large enough to name: those that go the way of the change, largest first,
    and then any that offset it."""
    groups: list[GroupChange] = []
    """Up to three that account for more than their share of the change, beyond chance."""
