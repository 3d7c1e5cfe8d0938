"""What a feature holds, told without any value that could point at one person."""

from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context

import numpy as np
import pandas as pd

from report.cases.columns import is_identifier, named_like_identifier
from report.measure.arrays import Array, Floats
from report.results.profile import ColumnProfile, Contents

# A value is listed only where it is a category: common, and too short to be free text.
_FEWEST_ROWS = 20
_LEAST_SHARE = 0.05
_LONGEST = 40
_MOST_LISTED = 5
# Too few for an account or a telephone number.
_DIGITS = 4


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
        return found.model_copy(update={"low": low.date().isoformat(), "high": high.date().isoformat()})
    median = contents(some.to_numpy(), None).median
    return found.model_copy(
        update={"low": _rounded(low, ROUND_FLOOR), "high": _rounded(high, ROUND_CEILING), "median": median}
    )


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
