"""The limits of a study, and the batches in which they hold."""

from typing import Any

import numpy as np

from report.cases.periods import dates_of, first_days
from report.config.costs import Batch, Limits, Rate
from report.config.study import Decided, Period
from report.data import Table
from report.errors import InputError
from report.measure.arrays import Array
from report.predictions.table import Terms, WhatIf
from report.results.study import Batches


def with_limits(terms: Terms, study: Decided) -> Terms:
    what_ifs = dict(terms.what_ifs)
    for name in study.scenarios:
        if own := study.every_limits.get(f"scenarios.{name}.limits"):
            what_ifs[name] = what_ifs.get(name, WhatIf()).model_copy(update=_held(own, study.volume))
    return terms.model_copy(update=_held(study.limits, study.volume) | {"what_ifs": what_ifs})


def _held(limits: Limits, volume: Rate | None) -> dict[str, Any]:
    batches = None
    if batch := limits.batch:
        rates = {key: limit.rate for key, limit in limits.given.items() if limit.rate}
        counts: dict[Any, float] = {key: rate.count for key, rate in rates.items() if rate.per == batch.every}
        batches = Batches(column=batch.column, every=batch.every, counts=counts)
    return {"limits": limits.shares(volume), "batches": batches}


def batch_codes(table: Table, batch: Batch | Batches) -> Array:
    """From 0, with none unused."""
    if batch.every:
        values = first_days(dates_of(table, Period(column=batch.column)), batch.every)
        blank = np.isnat(values)
    else:
        values = table.labels(batch.column).codes
        blank = values < 0
    if blank.any():
        row = table.row_number(int(blank.argmax()))
        raise InputError(f"{batch.column!r} is blank in row {row}, which so belongs to no batch. Fill it in.")
    return np.unique(values, return_inverse=True)[1].astype(np.int32)
