"""Limits that give every batch the same number of places, such as the five best leads of each seller's list."""

from bisect import bisect_right
from typing import TypeVar

import numpy as np

from report.predictions.cases import CASE_COLUMN, first_row_indices
from report.predictions.rows import Rows
from report.predictions.study_spec import StudySpec
from report.results import Assumptions, LimitName
from report.stats.arrays import Array, Floats, take_optional

BATCH_SIZE_COLUMN = "batch_size"
"""The extra column of `Rows` that holds the number of cases in each row's whole batch, before any split."""

_AssumptionsT = TypeVar("_AssumptionsT", bound=Assumptions)


def with_places(rows: Rows, spec: StudySpec) -> tuple[Rows, StudySpec]:
    """Return the rows with the sizes of their batches, and the spec with the share that each count amounts to.

    Both are returned as they are unless the study, or one of its scenarios, has a limit with `per = "batch"`.
    """
    if not any(sheet.batches and sheet.batches.places for sheet in (spec, *spec.scenarios.values())):
        return rows, spec
    assert rows.batch is not None
    one_per_case = first_row_indices(rows[CASE_COLUMN]) if CASE_COLUMN in rows.extra_columns else slice(None)
    sizes = np.bincount(rows.batch[one_per_case], take_optional(rows.weight, one_per_case)).astype(float)
    scenarios = {name: _with_shares(scenario, sizes) for name, scenario in spec.scenarios.items()}
    sized_rows = rows.with_columns(**{BATCH_SIZE_COLUMN: sizes[rows.batch]})
    return sized_rows, _with_shares(spec, sizes).replace(scenarios=scenarios)


def _with_shares(assumptions: _AssumptionsT, batch_sizes: Floats) -> _AssumptionsT:
    assert assumptions.batches is not None
    shares = {key: _share_of_rows(count, batch_sizes) for key, count in assumptions.batches.places.items()}
    return assumptions.replace(limits=assumptions.limits | shares)


def _share_of_rows(count: int, batch_sizes: Floats) -> float:
    """Return the share of all rows that get a place, if each batch has `count` places."""
    return float(np.minimum(batch_sizes, count).sum() / batch_sizes.sum())


def places_by_batch(count: int, rows: Rows, batch_codes: Array) -> Floats:
    """Return each batch's places among these rows. Where they hold part of a batch, it gets that part of `count`."""
    if BATCH_SIZE_COLUMN not in rows.extra_columns:  # Pending rows are whole batches.
        return np.full(batch_codes.max(initial=-1) + 1, float(count))
    weights = 1 if rows.weight is None else rows.weight
    part_of_batch = np.bincount(batch_codes, weights / rows[BATCH_SIZE_COLUMN])
    return np.asarray((count * part_of_batch).round(9), dtype=float)


def with_limit(spec: StudySpec, key: LimitName, share: float, rows: Rows) -> StudySpec:
    """Return the spec with one limit at another share. A count becomes the largest that keeps to it on these rows."""
    changed = spec.replace(limits=spec.limits | {key: share})
    if spec.batches is None or key not in spec.batches.places or share == spec.limits[key]:
        return changed
    whole_sizes = rows[BATCH_SIZE_COLUMN]
    counts = range(1, int(np.ceil(whole_sizes.max())) + 1)
    count = bisect_right(counts, share + 1e-9, key=lambda count: rows.mean(np.minimum(count / whole_sizes, 1)))
    return changed.replace(batches=spec.batches.replace(places=spec.batches.places | {key: count}))
