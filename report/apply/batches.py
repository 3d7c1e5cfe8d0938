"""The batches of new rows, within each of which the limits hold."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from report.cases.periods import batch_codes
from report.config.costs import Rate
from report.core import Terms
from report.data import Table
from report.data.expression import with_dates
from report.errors import InputError
from report.measure.arrays import Array
from report.results import Batches


@dataclass(frozen=True)
class Batched:
    terms: Terms
    codes: Array | None = None
    assumed: str | None = None
    """For the user, where the config does not settle it."""


def batched(table: Table, terms: Terms, stated: dict[str, Any], time: str | None) -> Batched:
    """`stated` is the config's `limits`, and `time` the column that dated the build's rows."""
    if not terms.limits:
        return Batched(terms)
    given = {key: own.get("rate", own) for key in terms.limits if isinstance(own := stated.get(key), dict)}
    rates: dict[Any, Rate] = {key: Rate(**own) for key, own in given.items() if own and "count" in own}
    per = next((rate.per for rate in rates.values()), None)

    def by(batches: Batches) -> Terms:
        period = batches.every or per
        return terms.but(batches=batches.but(counts={key: own.within(period) for key, own in rates.items() if period}))

    if terms.batches and (terms.batches.every or not per):
        return Batched(by(terms.batches), batch_codes(table, terms.batches))
    one_period = f"These rows are taken as those of one {per}, and the limits hold among them."
    if terms.batches and per:  # The batches share the count by their sizes.
        shares = {key: min(rate.within(per) / len(table), 1) for key, rate in rates.items()}
        return Batched(terms.but(limits=terms.limits | shares), batch_codes(table, terms.batches), one_period)
    with suppress(InputError):  # The new rows need no date.
        if time and per:
            dated = Batches(column=time, every=per)
            told = f"The limits hold in each {per} of {time!r}."
            return Batched(by(dated), batch_codes(with_dates(table, [time]), dated), told)
    told = one_period if per else "These rows are taken as one batch, and the limits hold among them."
    return Batched(by(Batches(column="")), np.zeros(len(table), dtype=np.int32), f"{told} limits.batch names others.")
