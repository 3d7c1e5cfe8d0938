"""Finding the features that nearly duplicate each other, such as an amount with and without tax.

Shuffling one of them understates what the model draws from them, since the other still tells the same. So they are
also shuffled together, as in Gregorutti, Michel and Saint-Pierre, "Grouped variable importance with random forests and
application to multiple functional data analysis" (2015).
"""

from collections.abc import Collection, Iterator
from itertools import product

import numpy as np
import pandas as pd

from report.stats.arrays import Array

# A judgement: at this association, one feature can stand in for the other.
_MIN_ASSOCIATION = 0.9
# A judgement: with fewer rows to a value, as in free text, a column would seem to determine any other.
_MIN_ROWS_PER_VALUE = 10

_Pair = tuple[str, str]


def find_duplicate_features(frame: pd.DataFrame, among: Collection[str]) -> list[tuple[str, ...]]:
    """Return each set of two or more columns that are linked by near duplication, in the order of the frame.

    Only pairs with a column in `among` are compared, so that the work on a wide table is linear in its columns.
    """
    linked: dict[str, frozenset[str]] = {}
    for one, other in (*_correlated_pairs(frame, among), *_relabelled_pairs(frame, among)):
        members = frozenset({one, other, *linked.get(one, ()), *linked.get(other, ())})
        linked.update(dict.fromkeys(members, members))
    distinct_sets = dict.fromkeys(linked[name] for name in frame.columns if name in linked)
    return [tuple(name for name in frame.columns if name in members) for members in distinct_sets]


def _is_ordered(column: "pd.Series[float]") -> bool:
    """Return whether a column holds booleans, numbers, durations or dates."""
    return column.dtype.kind in "biufmM"


def _correlated_pairs(frame: pd.DataFrame, among: Collection[str]) -> Iterator[_Pair]:
    """Yield the pairs of ordered columns with a high Spearman correlation. A missing value gets the middle rank."""
    ranks = frame[[name for name in frame.columns if _is_ordered(frame[name])]].rank().astype(float)
    varying = ranks.loc[:, ranks.std() > 0]
    centred = (varying - varying.mean()).fillna(0)
    unit_vectors = centred / np.linalg.norm(centred, axis=0)
    compared = [name for name in unit_vectors.columns if name in among]
    correlations = unit_vectors[compared].to_numpy().T @ unit_vectors.to_numpy()
    for row, column in np.argwhere(np.abs(correlations) >= _MIN_ASSOCIATION):
        if compared[row] != unit_vectors.columns[column]:
            yield compared[row], unit_vectors.columns[column]


def _relabelled_pairs(frame: pd.DataFrame, among: Collection[str]) -> Iterator[_Pair]:
    """Yield the pairs of columns that predict each other, as a code and its name do. One must hold categories."""
    codes = {}
    for name in frame.columns:
        # A saved model may get cells that cannot be hashed, such as lists.
        column = frame[name].astype(str) if frame[name].dtype == object else frame[name]
        value_codes, values = pd.factorize(column, use_na_sentinel=False)
        if 1 < len(values) <= len(frame) / _MIN_ROWS_PER_VALUE:
            codes[name] = value_codes
    categorical = {name for name in codes if not _is_ordered(frame[name])}
    for one, other in product([name for name in codes if name in among], codes):
        is_comparable = one != other and (one in categorical or other in categorical)
        if is_comparable and _mutual_predictability(codes[one], codes[other]) >= _MIN_ASSOCIATION:
            yield one, other


def _mutual_predictability(one: Array, other: Array) -> float:
    """Return the lower of Goodman and Kruskal's two lambdas for two columns of codes.

    Lambda is the share of the errors in guessing one column that are avoided by knowing the other.
    """
    shape = (one.max() + 1, other.max() + 1)
    counts = np.bincount(one * shape[1] + other, minlength=shape[0] * shape[1]).reshape(shape)
    lambdas = []
    for table in (counts, counts.T):
        errors_without = len(one) - table.sum(axis=0).max()
        errors_with = len(one) - table.max(axis=1).sum()
        lambdas.append(1 - errors_with / errors_without)
    return float(min(lambdas))
