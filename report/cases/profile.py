"""A summary of the features, for the findings: samples of their values, and what repeats across the split."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from report.cases.columns import named_like_identifier
from report.cases.split import Split
from report.data import Table
from report.errors import InputError
from report.measure.arrays import Array, Floats, sample
from report.predictions.table import Rows

# Enough to measure any effect that is large enough to matter.
_SAMPLE = 50_000
_ROWS_FOR_REPEATS = 2_000_000


@dataclass(frozen=True)
class Feature:
    values: Floats
    """Codes for categories and days for dates; NaN where it is empty."""
    kind: str


@dataclass(frozen=True)
class Sample:
    rows: Rows
    """With the outputs of the columns and rules only: a refit shifts a fitted model's scores by itself."""
    features: dict[str, Feature]


@dataclass(frozen=True)
class Repeats:
    """Test rows whose features all equal a development row's."""

    rows: int
    repeated: int
    by_chance: int
    """The same count once each column is shuffled on its own."""


@dataclass(frozen=True)
class Lateness:
    """Where in time the rows without a target lie."""

    column: str
    rows: int
    missing: int
    newest: int
    newest_missing: int


@dataclass(frozen=True)
class Profile:
    sample: Sample
    contrasts: dict[str, tuple[Sample, Sample]] = field(default_factory=dict)
    """`test`: development against test rows. `period`: the earlier periods against the latest."""
    repeats: Repeats | None = None
    overlaps: dict[str, float] | None = None
    """For each column like an identifier, the share of test rows whose value is among the development rows'."""
    dates: list[str] = field(default_factory=list)
    lateness: Lateness | None = None


def _feature(column: pd.Series) -> Feature:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return Feature(np.where(column.isna(), np.nan, column.cat.codes), "text")
    if column.dtype.kind == "M":
        return Feature((column.to_numpy() - np.datetime64(0, "D")) / np.timedelta64(1, "D"), "date")
    return Feature(column.to_numpy(), "number")


def sampled(rows: Rows, frame: pd.DataFrame, seed: int, among: Array | None = None) -> Sample:
    picked = sample(len(rows) if among is None else len(among), _SAMPLE, seed)
    picked = picked if among is None else among[picked]
    return Sample(rows.take(picked), {str(name): _feature(column) for name, column in frame.iloc[picked].items()})


def profile(table: Table, rows: Rows, frame: pd.DataFrame, split: Split, late: Lateness | None, seed: int) -> Profile:
    sides = {"test": (split.development, split.test)}
    if rows.period is not None:
        latest = rows.period == rows.period.max()
        sides["period"] = np.flatnonzero(~latest), np.flatnonzero(latest)
    both_sides = len(split.development) > 0
    return Profile(
        sample=sampled(rows, frame, seed),
        contrasts={
            name: (sampled(rows, frame, seed, before), sampled(rows, frame, seed, after))
            for name, (before, after) in sides.items()
            if len(before)
        },
        repeats=_repeats(frame, split, seed) if both_sides and frame.shape[1] else None,
        overlaps=dict(_overlaps(table, split)) if both_sides and frame.shape[1] else None,
        dates=date_columns(table),
        lateness=late,
    )


def date_columns(table: Table) -> list[str]:
    dates = []
    for name in table.loaded:
        with suppress(InputError):  # A column that the study does not use may be as untidy as it likes.
            dates += [name] * (table.kind(name) == "date")
    return dates


def _repeats(frame: pd.DataFrame, split: Split, seed: int) -> Repeats:
    development, test = (side[sample(len(side), _ROWS_FOR_REPEATS, seed)] for side in (split.development, split.test))
    both = frame.iloc[np.concatenate([development, test])]
    rng = np.random.default_rng(seed)
    real, shuffled = np.zeros((2, len(both)), dtype=np.uint64)
    for _, column in both.items():
        hashes = pd.util.hash_pandas_object(column, index=False).to_numpy()
        real, shuffled = real * np.uint64(1_000_003) + hashes, shuffled * np.uint64(1_000_003) + rng.permutation(hashes)
    counts = (pd.Series(rows[len(development) :]).isin(rows[: len(development)]).sum() for rows in (real, shuffled))
    return Repeats(len(test), *map(int, counts))


def _overlaps(table: Table, split: Split) -> Iterator[tuple[str, float]]:
    for name in table.loaded:
        with suppress(InputError):
            by_name = named_like_identifier(name)
            if not by_name and table.kind(name) != "text":
                continue
            column = table.column(name)
            # Text with a new value every twenty rows names people or things, whatever the column is called.
            if column.nunique() >= (20 if by_name else max(100, column.count() / 20)):
                test = column.iloc[split.test]
                yield name, float((test.isin(column.iloc[split.development]) & test.notna()).mean())


def lateness(column: str, times: Array, missing: Array) -> Lateness | None:
    """The newest rows are twice as many as those without a target, and at most half of all."""
    known = ~pd.isna(times)
    times, missing = times[known], missing[known]
    if not len(times):
        return None
    count = min(max(2 * int(missing.sum()), 1), (len(times) + 1) // 2)
    newest = times >= np.partition(times, -count)[-count]
    return Lateness(column, len(times), int(missing.sum()), int(newest.sum()), int(missing[newest].sum()))
