"""Detecting a table whose rows are plainly not one case each, and the config key that would say so.

A row may stand for many cases (`weight`, `count`), or many rows may make one case (`case`, `events`). Both `init` and
`build` ask here. The rules are this project's own heuristics. Their thresholds are judgements on the strict side,
because a detection fails a check. docs/method/simulations.md measures the checks on planted faults and on sound tables.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from report.data import Table
from report.dataset.cases_and_events import EventRuns, TwoClassTable, find_case_column, find_event_runs
from report.dataset.weights_and_counts import find_count_column, find_weight_column
from report.stats.arrays import Array


@dataclass(frozen=True)
class MissingRowKey:
    """A config key that the table seems to need, because its rows are not one case each."""

    key: Literal["weight", "count", "case", "events"]
    column: str
    """The column that shows it."""
    value: Any
    """The value to write for the key."""
    max_rows: int | None = None
    """The value that `data.max_rows` must be raised to, where the key cannot be used on a sample."""


def detect_missing_row_key(
    table: Table,
    truth: Array,
    scores: Sequence[Array],
    *,
    n_classes: int,
    reserved: Collection[str],
    time: str | None,
    makes_decisions: bool = True,
) -> MissingRowKey | None:
    """Return the first of `weight`, `count`, `events` and `case` that the table seems to need, or None.

    `scores` are the outputs of models from elsewhere, and `reserved` holds their headers and the target's. `n_classes`
    is 0 for a numeric target, which shows none of the signs. `makes_decisions` is false for a study that is judged by a
    loss, which raises no alarms and so has no events.
    """
    if not n_classes or not len(table):
        return None
    names = [name for name in table.loaded_names if name not in reserved]
    # A sample hides which rows follow or repeat one another, so counts and events cannot be seen in it.
    is_unsampled = table.weights is None
    if n_classes == 2 and (weight := find_weight_column(table, names, truth == 1)):
        return MissingRowKey("weight", weight, weight)
    if is_unsampled and (count := find_count_column(table, names, truth, scores)):
        return MissingRowKey("count", count, count)
    if n_classes != 2:
        return None

    data = TwoClassTable(table, names, truth == 1)
    if is_unsampled and makes_decisions and (runs := find_event_runs(data, time)):
        return _events_key(table, runs)
    if case := find_case_column(data, scores):
        return MissingRowKey("case", case, [case])
    return None


def _events_key(table: Table, runs: EventRuns) -> MissingRowKey:
    every = _as_config_duration(runs.duration) if table.kind(runs.time) == "date" else runs.duration
    return MissingRowKey("events", runs.by, {"by": runs.by, "time": runs.time, "every": every})


def _as_config_duration(days: float) -> str | float:
    """Return a duration as the config writes it, such as `7d` or `36h`. One that rounds to 0 hours stays in days."""
    hours = round(24 * days)
    if not hours:
        return days
    if hours % 24:
        return f"{hours}h"
    return f"{hours // 24}d"
