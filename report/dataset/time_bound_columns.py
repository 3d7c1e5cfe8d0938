"""Finding the columns whose values go with the rows' time, such as a year, a price index or the name of a quarter.

Later rows are bound to hold values in such a column that the build never saw, so `apply` must not take those for a
broken export. The columns are found by their values, whatever their headers.
"""

from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pandas as pd

from report.data import Table
from report.errors import InputError
from report.stats.arrays import Array, evenly_spaced_indices
from report.stats.time_blocks import cut_into_periods

# This bounds the time that a long table takes.
_MAX_ROWS = 5000
# As many periods as `reference_profile` records labels, so that each label can have a period of its own.
_MAX_PERIODS = 30
# A column goes with the time if the period explains this share of its variation. It is a judgement: with a lower one,
# `apply` would check fewer columns in full.
_MIN_SHARE_EXPLAINED = 0.5


def find_time_bound_columns(table: Table, names: Collection[str], times: Array | None) -> set[str]:
    """Return those of the named columns whose values mostly follow from the `times` of the table's rows."""
    if times is None:
        return set()
    sample = evenly_spaced_indices(len(table), _MAX_ROWS)
    sampled_table = table.take(sample)
    sampled_times = times[sample]
    period_codes = np.zeros(len(sampled_times), dtype=int)
    for code, positions in enumerate(cut_into_periods(sampled_times, _MAX_PERIODS)):
        period_codes[positions] = code

    time_bound = set()
    for name in names:
        with suppress(InputError):  # The name may be an expression's text, or that of a column of lists.
            if _goes_with_time(sampled_table, name, sampled_times, period_codes):
                time_bound.add(name)
    return time_bound


def _goes_with_time(table: Table, name: str, times: Array, period_codes: Array) -> bool:
    if table.kind(name) not in ("number", "text"):
        return False
    column = table.feature(name)
    is_present = column.notna().to_numpy()
    values = column[is_present]
    n_distinct = values.nunique()

    if table.kind(name) == "text":
        if not 1 < n_distinct <= _MAX_PERIODS:
            return False
        indicators = pd.get_dummies(values, dtype=float).to_numpy()
        return _share_explained(indicators, period_codes[is_present]) >= _MIN_SHARE_EXPLAINED
    if n_distinct > 1:
        ranks = values.rank().to_numpy()
        return _share_explained(ranks[:, None], period_codes[is_present]) >= _MIN_SHARE_EXPLAINED
    # In a table of a single year, the year has no variation to explain.
    return n_distinct == 1 and times.dtype.kind == "M" and values.iloc[0] == pd.Timestamp(times.max()).year


def _share_explained(values: Array, period_codes: Array) -> float:
    """Return the share of the variance in the columns of `values` that lies between the periods, beyond chance.

    This is the adjusted R² of a one-way analysis of variance.
    """
    n_rows = len(values)
    n_periods = len(np.unique(period_codes))
    if n_rows <= n_periods:
        return 0.0
    period_means = pd.DataFrame(values).groupby(period_codes).transform("mean").to_numpy()
    within_variance = ((values - period_means) ** 2).sum() / (n_rows - n_periods)
    total_variance = values.var(axis=0, ddof=1).sum()
    return float(1 - within_variance / total_variance)
