"""Assigning new rows to batches.

A *limit* caps how many rows may be flagged or reviewed. A *batch* is a set of rows within which the limits must hold,
such as one day's orders. A limit is a share of the rows, a count in each batch, or a *rate*, which is a count
per period.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from report.config.costs import RowRate
from report.data import Table, label_key
from report.data.expression import with_computed_dates
from report.dataset.periods import read_batches
from report.errors import InputError
from report.predictions import StudySpec
from report.results import Batches, LimitName
from report.results.base import DAYS_PER_UNIT, TimeUnit
from report.stats.arrays import Array


@dataclass(frozen=True)
class BatchAssigner:
    """Assigns rows to batches, one chunk of the table at a time, and counts the rows of each batch."""

    spec: StudySpec
    """The study's spec, with its limits restated for these batches."""
    batch_by: Batches | None = None
    """The column, and perhaps the period, that defines the batches. None makes all the rows one batch."""
    note: str | None = None
    """A sentence for the user on what was assumed, where the config does not settle the batches."""
    _size_by_label: Counter[str] = field(default_factory=Counter)
    _code_by_label: dict[str, int] = field(default_factory=dict)

    def assign(self, table: Table) -> Array:
        """Return the code of each row's batch, and add the rows to `sizes`. A batch has one code in all chunks."""
        if self.batch_by is None:
            names = iter([""])  # There is one batch, which needs no name.
            chunk_codes = np.zeros(len(table), np.int32)
        else:
            names, chunk_codes = read_batches(with_computed_dates(table, [self.batch_by.column]), self.batch_by)
        labels = [label_key(name) for name in names]
        for label, size in zip(labels, np.bincount(chunk_codes).tolist(), strict=True):
            self._size_by_label[label] += size
            self._code_by_label.setdefault(label, len(self._code_by_label))
        shared_codes = np.array([self._code_by_label[label] for label in labels], np.int32)
        return np.asarray(shared_codes[chunk_codes])

    @property
    def sizes(self) -> Array:
        """The number of rows that each batch has been assigned so far, indexed by its code."""
        return np.array(list(self._size_by_label.values()))


def plan_batches(
    first_chunk: Table, n_cases: int, spec: StudySpec, limits_config: dict[str, Any], time_column: str | None
) -> BatchAssigner:
    """Decide what the batches of the new rows are.

    They are those of the config's `limits.batch` if it has one. Otherwise, where a limit is a count per period and the
    new rows have the study's `time_column`, each period is a batch. Failing that, all the rows are one batch.

    Where the batches are not periods, all the rows together count as one period: that of the first limit that is a
    count. `n_cases` counts the cases of all chunks, and `limits_config` is the `limits` of the archived config.
    """
    if not spec.limits:
        return BatchAssigner(spec)
    rates = _limits_stated_as_rates(limits_config, spec)
    period = next((rate.per for rate in rates.values()), None)
    one_period_note = f"All the rows are treated as one {period}, so the capacity limits apply to them together."

    if spec.batches:
        if spec.batches.every or period is None:
            return BatchAssigner(_with_batch_counts(spec, spec.batches, rates, period), spec.batches)
        # These batches are not periods, so they share one period's count in proportion to their sizes.
        shares = {limit: min(rate.rows_per(period) / n_cases, 1) for limit, rate in rates.items()}
        return BatchAssigner(spec.replace(limits=spec.limits | shares), spec.batches, one_period_note)

    if time_column and period:
        by_period = Batches(column=time_column, every=period)
        if _can_be_batched(first_chunk, by_period):
            note = f"The capacity limits apply to each {period} of the column {time_column!r}."
            return BatchAssigner(_with_batch_counts(spec, by_period, rates, period), by_period, note)

    note = (
        one_period_note
        if period
        else "All the rows are treated as one batch, so the capacity limits apply to them together."
    )
    whole_table = Batches(column="")  # This only carries the counts. Its column is never read.
    one_batch_spec = _with_batch_counts(spec, whole_table, rates, period)
    return BatchAssigner(one_batch_spec, None, f"{note} To split them into batches, set limits.batch and build again.")


def _limits_stated_as_rates(limits_config: dict[str, Any], spec: StudySpec) -> dict[LimitName, RowRate]:
    """Return the limits that the config gives as a count per period, and not as a share of the rows."""
    rates = {}
    for limit in spec.limits:
        limit_config = limits_config.get(limit)
        if isinstance(limit_config, dict):
            rate_config = limit_config.get("rate", limit_config)  # config.json wraps the rate in a table.
            if rate_config and rate_config.get("per") in DAYS_PER_UNIT:
                rates[limit] = RowRate(**rate_config)
    return rates


def _with_batch_counts(
    spec: StudySpec, batch_by: Batches, rates: Mapping[LimitName, RowRate], default_period: TimeUnit | None
) -> StudySpec:
    """Return the spec with these batches, and with each rate as a count of rows per batch.

    A batch that has no period of its own is taken to last `default_period`.
    """
    period = batch_by.every or default_period
    counts = {limit: rate.rows_per(period) for limit, rate in rates.items()} if period else {}
    return spec.replace(batches=batch_by.replace(counts=counts))


def _can_be_batched(table: Table, by_period: Batches) -> bool:
    """Return whether every row has a date in the batches' column. New rows are not required to have one."""
    try:
        read_batches(with_computed_dates(table, [by_period.column]), by_period)
    except InputError:
        return False
    return True
