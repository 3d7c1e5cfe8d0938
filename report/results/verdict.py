"""The answer, and the checks on it."""

from typing import Any

from pydantic import model_validator

from report.results.base import Figure, Record
from report.results.codes import Because, Outcome, Status


class Payback(Record):
    """A saving set against the running costs, in one `volume.per` or, with no volume, on the test rows."""

    running_cost: float
    """The model's, less the baseline's: negative where the model is cheaper to run."""
    net: Figure
    break_even: float | None
    """The volume at which the saving just covers it; None where there is no saving."""


class Decline(Record):
    """The latest periods, where their saving per row is at most half that of the earlier ones, beyond chance."""

    since: str
    """The first day of the first of them."""
    rows: int
    saving: Figure
    at_volume: Figure | None
    pays: bool
    """What is left of the saving is still proven, and covers any running cost."""


class Verdict(Record):
    outcome: Outcome
    because: Because
    model: str | None
    """None where the study has no challenger."""
    against: str
    """The baseline that is cheapest on the test rows, running costs included."""
    saving: Figure
    """Its interval is at `level`."""
    obstacle: str | None = None
    """The baseline that stands in the way of `adopt`. It need not be `against`."""
    level: float = 0.95
    """Above 0.95 where the model was picked with hindsight, or the study has `repeated_looks`."""
    approximate: bool = False
    """There are too few groups or dates for the interval to be exact."""
    relative: float | None = None
    """The saving as a share of the baseline's cost, where that is positive."""
    per_row: Figure | None = None
    at_volume: Figure | None = None
    """In one `volume.per`."""
    per_year: Figure | None = None
    payback: Payback | None = None
    rows_needed: int | None = None
    """The order of magnitude of test rows that would settle a positive saving."""
    periods_needed: int | None = None
    """Roughly how many more periods like the complete ones would settle it."""
    tied: list[str] = []
    """Models that cannot be told apart from `model`."""
    outer_models: list[str] = []
    """With `test = "cross"`: the model that each outer fold chose. `saving` is that of these choices together."""
    decline: Decline | None = None
    """With `period`: beside `adopt`, or beside an uncertain total whose earlier periods had a proven saving."""

    @property
    def standing(self) -> Outcome:
        """What the reader is told: the outcome, unless the saving that it rests on has ceased."""
        return "not_proven" if self.decline and not self.decline.pays else self.outcome


class Finding(Record):
    status: Status
    measured: dict[str, Any] = {}
    """What the check measured. The keys are those of its record in `findings.py`."""
    value: float | None = None
    """The figure that it holds against its limit, where `measured` lacks that."""
    options: list[str] = []
    """Those whose figures a failed finding puts in doubt."""
    accepted: str | None = None
    """The reason that the config gives."""

    @model_validator(mode="before")
    @classmethod
    def _options_of_older_builds(cls, fields: Any) -> Any:
        measured = fields.get("measured") if isinstance(fields, dict) else None
        return {"options": measured.get("options", [])} | fields if isinstance(measured, dict) else fields
