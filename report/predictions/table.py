"""The predictions table: all that choosing, judging and verifying need. It holds no features."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

import numpy as np

from report.measure.arrays import Array, Floats, Index, lacking
from report.results.base import Record
from report.results.study import Batches

Output = Literal["probability", "score", "label", "number"]
RETUNED = "incumbent_retuned"


def quantile_key(name: str, level: float) -> str:
    return f"{name}:{level!r}"


class CostSheet(Record):
    amounts: dict[str, float | str]
    """A number, or the expression under which `Rows.costs` holds one for each row. The cells of a matrix are
    keyed `<true>,<predicted>`, by class index."""
    success_rate: float = 1
    review_accuracy: float = 1
    formula: str | None = None
    """Numbers: in place of the amounts."""


class Entry(Record):
    """An option that has a column in the table."""

    role: Literal["model", "baseline"]
    output: Output
    fixed: tuple[float, float] | None = None
    overhead: float = 0
    """Its fixed running cost per row, at the stated volume."""
    per_row: float | str = 0.0
    """Its running cost for each row: a number, or an expression under `Rows.costs`."""
    fallback: str | None = None
    """The baseline that decides the rows on which its output is lacking."""
    levels: list[float] = []
    """Of its quantiles, lowest first."""


class Bin(Record):
    """One group of a segment."""

    kind: Literal["value", "range", "missing", "pooled"]
    label: str | None = None
    low: float | None = None
    high: float | None = None


class WhatIf(Record):
    """What a scenario changes beside the costs."""

    limits: dict[Literal["flagged", "reviewed"], float] | None = None
    batches: Batches | None = None
    extra: float = 0
    """Its own cost for each row, at the stated volume."""


class Terms(Record):
    """What is the same for all rows. It is archived with them."""

    kind: str
    classes: list[str] = []
    priced: bool
    costs: CostSheet
    scenarios: dict[str, CostSheet] = {}
    what_ifs: dict[str, WhatIf] = {}
    limits: dict[Literal["flagged", "reviewed"], float] = {}
    batches: Batches | None = None
    decide: Literal["score", "gain"] = "score"
    prevalence: float | None = None
    acted: str | None = None
    """The column or condition behind `Rows.acted`."""
    probability: float | str | None = None
    """As the config gives `Rows.chance`."""
    grades: tuple[float, ...] | None = None
    repeats: int = 1
    entries: dict[str, Entry] = {}
    incumbent: str | None = None
    segments: dict[str, list[Bin]] = {}
    centres: dict[str, float] = {}
    """A regression's mean and median, where the oldest development rows only train and so are not in the table."""
    incomplete: list[str] = []
    """The first days of the periods that are cut short."""
    pending: dict[str, int] = {}
    """By the first day of their period, the rows that were left out since their outcome is not yet known."""
    window_starts: list[float] = []
    """Of a forecast's windows, in horizons."""

    @property
    def models(self) -> list[str]:
        return [name for name, entry in self.entries.items() if entry.role == "model"]

    @property
    def scored(self) -> list[str]:
        """The options that rank the rows of a classification."""
        return [name for name, entry in self.entries.items() if entry.output in ("probability", "score")]

    def gives_probabilities(self, name: str) -> bool:
        return name in self.entries and self.entries[name].output == "probability"

    def source(self, name: str) -> str:
        """The option whose output `name` decides by."""
        return self.incumbent if name == RETUNED and name not in self.entries and self.incumbent else name

    def fallback(self, name: str) -> str | None:
        entry = self.entries.get(self.source(name))
        return entry.fallback if entry else None

    def chain(self, name: str) -> list[str]:
        """The options whose outputs `name` needs: its source, and each fallback in turn."""
        fallback = self.fallback(name)
        return [self.source(name), *(self.chain(fallback) if fallback else ())]

    def gaps(self, name: str, rows: "Rows") -> Array | None:
        """Which rows an option leaves to its fallback. None if there are none."""
        if self.fallback(name) is None:
            return None
        gaps = lacking(rows.outputs[self.source(name)])
        return gaps if gaps.any() else None

    def answered(self, name: str, rows: "Rows") -> "Rows":
        gaps = self.gaps(name, rows)
        return rows if gaps is None else rows.take(~gaps)

    def running(self, name: str, rows: "Rows") -> tuple[float, float | Floats]:
        """An option's running costs for each row: its part of the fixed ones, and the row's own.

        A fallback has to be kept running too, and is paid for the rows that it decides.
        """
        entry = self.entries.get(self.source(name))
        if entry is None:
            return 0.0, 0.0
        fixed, theirs = self.running(entry.fallback, rows) if entry.fallback else (0.0, 0.0)
        own, gaps = rows.amount(entry.per_row), self.gaps(name, rows) if np.any(theirs) else None
        return entry.overhead + fixed, own if gaps is None else own + gaps * theirs

    def mean_running(self, name: str, rows: "Rows") -> float:
        fixed, own = self.running(name, rows)
        return fixed + float(np.mean(own))

    @property
    def varying(self) -> bool:
        """Whether a cost differs from row to row."""
        return any(isinstance(amount, str) for amount in self.costs.amounts.values())

    def under(self, costs: CostSheet) -> "Terms":
        return self.model_copy(update={"costs": costs})

    def in_scenario(self, name: str, payers: Collection[str] = ()) -> "Terms":
        """`payers` are the options that bear its extra cost."""
        change = self.what_ifs.get(name, WhatIf())
        entries = {
            key: entry.model_copy(update={"overhead": entry.overhead + change.extra * (key in payers)})
            for key, entry in self.entries.items()
        }
        limited = {} if change.limits is None else {"limits": change.limits, "batches": change.batches}
        return self.model_copy(update={"costs": self.scenarios[name], "entries": entries, **limited})


@dataclass(frozen=True)
class Rows:
    """Evaluated cases, column by column. Class labels, groups, series and segments are codes."""

    truth: Array
    outputs: dict[str, Array] = field(default_factory=dict)
    """One value for each row, or one for each row and class."""
    costs: dict[str, Floats] = field(default_factory=dict)
    segments: dict[str, Array] = field(default_factory=dict)
    quantiles: dict[str, Floats] = field(default_factory=dict)
    """By `quantile_key`."""
    line: Array | None = None
    """With a cost formula: the row's number in its file, for the message where that is not finite."""
    outer: Array | None = None
    repeat: Array | None = None
    fold: Array | None = None
    window: Array | None = None
    step: Array | None = None
    place: Array | None = None
    """Of a forecast row's period on the timeline, counted in periods."""
    scale: Floats | None = None
    """The denominator of MASE."""
    group: Array | None = None
    batch: Array | None = None
    acted: Array | None = None
    """Whether the row was acted on before its outcome was recorded."""
    chance: Floats | None = None
    """An experiment's probability of that."""
    if_passed: Floats | None = None
    """With `if_acted`: the outcome that is expected in each arm, by a model that has not seen the row."""
    if_acted: Floats | None = None
    series: Array | None = None
    time: Array | None = None
    period: Array | None = None
    """The first day of the row's period."""

    def __len__(self) -> int:
        return len(self.truth)

    def take(self, index: Index) -> "Rows":
        return _combined([self], lambda columns: columns[0][index])

    def of(self, *names: str) -> "Rows":
        """Without the other options' outputs, which makes `take` cheaper."""
        return replace(self, outputs={name: self.outputs[name] for name in names if name in self.outputs})

    def amount(self, amount: float | str) -> float | Floats:
        return self.costs[amount] if isinstance(amount, str) else amount


def concatenate(parts: Sequence[Rows]) -> Rows:
    return parts[0] if len(parts) == 1 else _combined(parts, np.concatenate)


def _combined(parts: Sequence[Rows], merge: Callable[[list[Array]], Array]) -> Rows:
    merged: dict[str, Any] = {}
    for column in fields(Rows):
        values = [getattr(part, column.name) for part in parts]
        if isinstance(values[0], dict):
            merged[column.name] = {key: merge([value[key] for value in values]) for key in values[0]}
        elif values[0] is not None:
            merged[column.name] = merge(values)
    return Rows(**merged)


@dataclass(frozen=True)
class Predictions:
    """Development rows hold out-of-fold predictions, once for each repeat.

    With `test = "cross"` both parts are ordered by `outer`, and each outer fold has development rows of its own.
    """

    terms: Terms
    development: Rows
    test: Rows

    @property
    def crossed(self) -> bool:
        return self.test.outer is not None

    @property
    def tuning(self) -> Rows:
        """The rows on which the policy to apply is chosen, or described where nothing can be chosen."""
        return self.development if len(self.development) and not self.crossed else self.test

    @property
    def tuning_repeats(self) -> int:
        return self.terms.repeats if self.tuning is self.development else 1
