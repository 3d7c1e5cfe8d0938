"""A summary of the features, for the findings: samples of their values, and what repeats across the split."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context
from functools import cached_property

import numpy as np
import pandas as pd

from report.cases.columns import Features, is_identifier, named_like_identifier
from report.cases.split import Split
from report.core import Rows
from report.data import Table
from report.errors import InputError
from report.measure.arrays import Array, Floats, lacking, sample
from report.measure.evidence import bins_of, shift
from report.results import ColumnProfile, Contents

# Enough to measure any effect that is large enough to matter.
_SAMPLE = 50_000
_ROWS_FOR_REPEATS = 2_000_000
_BINS = 10


# A value is listed only where it is a category: common, and too short to be free text.
_FEWEST_ROWS = 20
_LEAST_SHARE = 0.05
_LONGEST = 40
_MOST_LISTED = 5
# Too few for an account or a telephone number.
_DIGITS = 4


@dataclass(frozen=True)
class Feature:
    values: Floats
    """Codes for categories and days for dates; NaN where it is empty."""
    kind: str
    labels: pd.Index | None = None
    """What the codes stand for."""


@dataclass(frozen=True)
class Sample:
    rows: Rows
    """With the outputs of the columns and rules only: a refit shifts a fitted model's scores by itself."""
    features: dict[str, Feature]


@dataclass(frozen=True)
class Contrast:
    before: Sample
    after: Sample

    @cached_property
    def _inflation(self) -> float:
        # A feature may be the same throughout a group, which then counts as one row.
        groups = [np.bincount(side.rows.group) for side in (self.before, self.after) if side.rows.group is not None]
        return max((float(sizes @ sizes / sizes.sum()) for sizes in groups), default=1.0)

    def compared(self, old: Array, new: Array, *, coded: bool = False) -> tuple[float, float]:
        """A column's stability index, and the p-value that its two sides differ."""
        both = np.concatenate([old, new])
        both = np.where(lacking(both), -1, both.argmax(axis=1)) if both.ndim == 2 else both
        codes = np.nan_to_num(both + 1.0).astype(np.intp) if coded or both.dtype.kind != "f" else bins_of(both, _BINS)
        return shift(codes[: len(old)], codes[len(old) :], inflation=self._inflation)

    @cached_property
    def features(self) -> dict[str, tuple[float, float]]:
        """Each one `compared`, but for dates, which move with time by nature."""
        return {
            name: self.compared(feature.values, self.after.features[name].values, coded=feature.kind == "text")
            for name, feature in self.before.features.items()
            if feature.kind != "date"
        }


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
    contrasts: dict[str, Contrast] = field(default_factory=dict)
    """`test`: development against test rows. `period`: the earlier periods against the latest complete one."""
    repeats: Repeats | None = None
    overlaps: dict[str, float] | None = None
    """For each column like an identifier, the share of test rows whose value is among the development rows'."""
    dates: list[str] = field(default_factory=list)
    lateness: Lateness | None = None
    columns: dict[str, ColumnProfile] = field(default_factory=dict)


def _feature(column: pd.Series) -> Feature:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return Feature(np.where(column.isna(), np.nan, column.cat.codes), "text", column.cat.categories)
    if column.dtype.kind == "M":
        return Feature((column.to_numpy() - np.datetime64(0, "D")) / np.timedelta64(1, "D"), "date")
    return Feature(column.to_numpy(), "number")


def sampled(rows: Rows, frame: pd.DataFrame, seed: int, among: Array | None = None) -> Sample:
    picked = sample(len(rows) if among is None else len(among), _SAMPLE, seed)
    picked = picked if among is None else among[picked]
    return Sample(rows.take(picked), {str(name): _feature(column) for name, column in frame.iloc[picked].items()})


def columns_of(frame: pd.DataFrame, seed: int, withheld: Collection[str] = ()) -> dict[str, ColumnProfile]:
    picked = sample(len(frame), _SAMPLE, seed)
    return {
        str(name): described(str(name), column, picked, withheld=name in withheld) for name, column in frame.items()
    }


def profile(
    table: Table,
    rows: Rows,
    features: Features,
    split: Split,
    *,
    late: Lateness | None,
    latest: np.datetime64 | None,
    group: str | None,
    seed: int,
) -> Profile:
    sides, frame = {"test": (split.development, split.test)}, features.frame
    if rows.period is not None and latest is not None:
        sides["period"] = np.flatnonzero(rows.period < latest), np.flatnonzero(rows.period == latest)
    both_sides = len(split.development) > 0
    return Profile(
        sample=sampled(rows, frame, seed),
        contrasts={
            name: Contrast(*(sampled(rows, features.watched, seed, side) for side in (before, after)))
            for name, (before, after) in sides.items()
            if len(before)
        },
        columns=columns_of(features.watched, seed, [table.resolve(group)] if group else ()),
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


def described(name: str, column: pd.Series, picked: Array, *, withheld: bool) -> ColumnProfile:
    """The range and the share missing are of all rows, and the rest of those at `picked`."""
    some, missing = column.iloc[picked], float(column.isna().mean())
    withheld = withheld or named_like_identifier(name) or is_identifier(name, some)
    if isinstance(some.dtype, pd.CategoricalDtype):
        codes = np.where(some.isna(), np.nan, some.cat.codes)
        commonest = {} if withheld else contents(codes, some.cat.categories).commonest
        return ColumnProfile(type="text", missing=missing, withheld=withheld, commonest=commonest)
    found = ColumnProfile(type="date" if column.dtype.kind == "M" else "number", missing=missing, withheld=withheld)
    if withheld or missing == 1:
        return found
    low, high = column.min(), column.max()
    if found.type == "date":
        return found.but(low=low.date().isoformat(), high=high.date().isoformat())
    median = contents(some.to_numpy(), None).median
    return found.but(low=_rounded(low, ROUND_FLOOR), high=_rounded(high, ROUND_CEILING), median=median)


def contents(values: Floats, labels: pd.Index | None) -> Contents:
    """Of numbers, or of codes with their `labels`."""
    known = values[~np.isnan(values)]
    missing = 1 - len(known) / len(values)
    if labels is None:
        return Contents(missing=missing, median=_rounded(np.median(known), ROUND_HALF_EVEN) if len(known) else None)
    codes, counts = np.unique(known.astype(np.intp), return_counts=True)
    commonest = {}
    for k in np.argsort(-counts, kind="stable")[:_MOST_LISTED]:
        label, share = str(labels[codes[k]]), float(counts[k] / len(values))
        if counts[k] >= _FEWEST_ROWS and share >= _LEAST_SHARE and len(label) <= _LONGEST and "@" not in label:
            commonest[label] = share
    return Contents(missing=missing, commonest=commonest)


def _rounded(value: float, rounding: str) -> float:
    return float(Context(prec=_DIGITS, rounding=rounding).create_decimal(repr(float(value))))
