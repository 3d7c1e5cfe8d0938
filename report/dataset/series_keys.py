"""Finding the columns that tell a panel's series apart, by their values alone.

A *panel* has at most one row for each period of each series. The *key* is the columns that name a row's series.
"""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from report.predictions.cases import factorize_keys
from report.stats.arrays import Array, sample_indices

# The limits are judgements. With fewer rows to a series, any measurement would pass for a key.
_MIN_MEAN_ROWS_PER_SERIES = 3
# A key of several columns is looked for among the first few only, which keeps the search linear in the columns.
_MAX_KEY_COLUMNS = 4
_MAX_COMBINED_COLUMNS = 9
# A key is tried first on about this many rows of the fullest periods, where nearly every wrong one fails.
_MAX_SCREENED_ROWS = 2000


def possible_key_codes(columns: Mapping[str, pd.Series]) -> dict[str, Array]:
    """Return the codes of each column that may be part of a key: the texts that repeat, and then such whole numbers."""
    codes_by_name = {}
    for name, column in sorted(columns.items(), key=lambda item: item[1].dtype.kind != "O"):
        if column.dtype.kind == "M" or (column.dtype.kind == "f" and (column > np.floor(column)).any()):
            continue
        codes, values = pd.factorize(column, use_na_sentinel=False)
        if 1 < len(values) <= len(codes) / _MIN_MEAN_ROWS_PER_SERIES:
            codes_by_name[name] = codes
    return codes_by_name


def find_series_key(
    times: Array, key_codes: Mapping[str, Array], *, max_series: float = np.inf
) -> tuple[list[str], Array] | None:
    """Return the key under which no series repeats a time, with each row's series, or None if there is no such key.

    The key that makes the fewest series is taken, and then the shortest. A single series has an empty key.
    """
    period_of_row = pd.factorize(times)[0]
    period_sizes = np.bincount(period_of_row)
    if period_sizes.max() == 1:
        return [], np.zeros(len(times), dtype=np.int64)

    max_series = min(max_series, len(times) / _MIN_MEAN_ROWS_PER_SERIES)
    if period_sizes.max() > max_series:
        return None

    fullest_periods = np.argsort(-period_sizes, kind="stable")
    n_screened_periods = np.searchsorted(np.cumsum(period_sizes[fullest_periods]), _MAX_SCREENED_ROWS) + 1
    screened_rows = np.flatnonzero(np.isin(period_of_row, fullest_periods[:n_screened_periods]))
    screened_rows = screened_rows[: 2 * _MAX_SCREENED_ROWS]
    # Most other wrong keys make too many series, which shows on a sample that is a few times as large as the limit.
    spread_rows = sample_indices(len(times), int(_MIN_MEAN_ROWS_PER_SERIES * max_series), seed=0)
    usable_names = [name for name, codes in key_codes.items() if np.count_nonzero(np.bincount(codes)) <= max_series]
    keys: list[tuple[list[str], Array]] = []
    for names in _possible_keys(usable_names):
        if any(set(shorter_key) <= set(names) for shorter_key, _ in keys):
            continue
        if not _are_distinct(period_of_row[screened_rows], *(key_codes[name][screened_rows] for name in names)):
            continue
        if factorize_keys(*(key_codes[name][spread_rows] for name in names)).max() >= max_series:
            continue
        series = factorize_keys(*(key_codes[name] for name in names))
        n_series = series.max() + 1
        if n_series <= max_series and _are_distinct(series, period_of_row):
            keys.append((names, series))
            max_series = n_series - 1
            if n_series == period_sizes.max():  # No key can make fewer.
                break
    return keys[-1] if keys else None


def _possible_keys(names: list[str]) -> Iterator[list[str]]:
    yield from ([name] for name in names)
    for size in range(2, _MAX_KEY_COLUMNS + 1):
        yield from map(list, combinations(names[:_MAX_COMBINED_COLUMNS], size))


def _are_distinct(*columns: Array) -> bool:
    """Return whether no two rows agree in all the columns."""
    return bool(factorize_keys(*columns).max() + 1 == len(columns[0]))
