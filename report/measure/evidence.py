"""P-values and effect sizes for the findings."""

import math

import numpy as np
from scipy.special import chdtrc, ndtr, xlogy

from report.measure.arrays import Array, Floats

# Every statistical check holds its chance of a false warning to this, over all of its comparisons together.
LEVEL = 0.01


def above(z: float) -> float:
    """The one-sided p-value of a standard score."""
    return float(ndtr(-z))


def auc_above_chance(auc: float, positives: int, negatives: int) -> float:
    """The p-value of so high an AUC from scores that know nothing (Mann and Whitney)."""
    return above((auc - 0.5) * math.sqrt(12 * positives * negatives / (positives + negatives + 1)))


def _likelihood_ratio(counts: Floats, expected: Floats) -> float:
    return max(2 * float((xlogy(counts, counts) - xlogy(counts, expected)).sum()), 0.0)


def _independence(table: Floats) -> float:
    return _likelihood_ratio(table, np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum())


def higher_rate(hits: float, rows: float, other_hits: float, other_rows: float, *, inflation: float = 1) -> float:
    """The p-value that the first rate is above the second, by the likelihood ratio, which suits small counts."""
    if not rows or not other_rows or hits / rows <= other_hits / other_rows:
        return 1.0
    table = np.maximum([[hits, rows - hits], [other_hits, other_rows - other_hits]], 0.0)
    return above(math.sqrt(_independence(table) / inflation))


def off_expectation(hits: float, rows: float, expected: float, *, inflation: float = 1) -> float:
    """The two-sided p-value of `hits` where `expected` were due."""
    return float(chdtrc(1, surprise(hits, rows, expected) / inflation))


def surprise(hits: float, rows: float, expected: float) -> float:
    """The statistic behind that, which still tells cases apart where the p-value rounds to 0."""
    expected = min(max(expected, 1e-9), rows - 1e-9)
    return _likelihood_ratio(np.array([hits, max(rows - hits, 0)]), np.array([expected, rows - expected]))


def bins_of(values: Floats, count: int) -> Array:
    """Codes of about `count` bins of equal size, with ties together and a bin of its own for NaN."""
    known = values[~np.isnan(values)]
    if not len(known):
        return np.zeros(len(values), dtype=np.intp)
    edges = np.unique(np.quantile(known, np.arange(1, count) / count, method="lower"))
    # A value that spans bins gets one to itself, so that a rare 1 among zeros, or the reverse, stands apart.
    heavy = edges[[np.count_nonzero(known == edge) * count > len(known) for edge in edges]]
    edges = np.union1d(edges, np.nextafter(heavy, -np.inf))
    return np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))


def shift(before: Array, after: Array, *, inflation: float = 1) -> tuple[float, float]:
    """The population stability index between two samples of codes, and the p-value that they differ."""
    size = int(max(before.max(), after.max())) + 1
    table = np.array([np.bincount(codes, minlength=size) for codes in (before, after)], dtype=float)
    rare = table.sum(axis=0) * min(len(before), len(after)) / table.sum() < 5
    table = np.column_stack([table[:, ~rare], table[:, rare].sum(axis=1)])
    table = table[:, table.sum(axis=0) > 0]
    if table.shape[1] < 2:
        return 0.0, 1.0
    old, new = np.maximum(table, 0.5) / table.sum(axis=1, keepdims=True)
    return float((new - old) @ np.log(new / old)), float(chdtrc(table.shape[1] - 1, _independence(table) / inflation))
