"""Finding a column that says how many cases each row stands for: a sample weight, or the count of a GROUP BY.

The values must show it. A header such as `weight` or `n` only settles values that could also be an ordinary feature's.
The thresholds are judgements.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from report.data import Table
from report.dataset.candidates import readable_columns
from report.dataset.columns import is_identifier
from report.dataset.headers import header_matches
from report.predictions.cases import factorize_keys
from report.stats.arrays import Array, Floats, evenly_spaced_indices

_WEIGHT_PATTERN = r"\b(weights?|wts?|wgts?|w|[sp]w|[psf]weight|ipw|pes|pesos?|ponder\w*|factor|multiplier|expansion)\b"
_SAMPLING_PATTERN = r"sampl|survey|design|invers|\bipw\b|[ps]weight|ponder|expansion|elevaci|mostr|muestr"
_COUNT_PATTERN = (
    r"^((n|num|number|nr|no|total|row|nombre|numero) )?(of |de )?(n|counts?|cnt|freq\w*|cases|obs\w*|rows|records"
    r"|total|size|casos|recuento|recompte|frecuencia)$|^(n|num|count) \w+s$"
)

# These limits bound the time that the search takes on a large table.
_MAX_WEIGHT_ROWS = 50_000
_MAX_ROWS_OF_COUNTS = 200_000
_MAX_COUNT_CANDIDATES = 3

# Sample weights differ between the classes. Those of a stratified sample take few values, and differ more.
_MIN_ROWS_PER_CLASS = 10
_MIN_WEIGHT_RATIO = 1.2
_MAX_STRATA = 10
_MIN_STRATIFIED_WEIGHT_RATIO = 2.5
_MIN_UNNAMED_WEIGHT = 4
# This is far above the usual 2 because many columns are tested.
_MIN_Z_SCORE = 4
# Weights whose standard deviation is a smaller share of their mean change little, and are more often those of bodies.
_MIN_WEIGHT_VARIATION = 0.3
_MAX_SCALED_MEAN_ERROR = 0.001
_MAX_OFFERED_WEIGHTS = 3

# In a table of counts, enough cells must occur with several classes.
_MIN_MIXED_CELL_SHARE = 0.25
_MIN_MIXED_CELLS = 4
# Without a telling header, the counts must be large and uneven, and the layout unlikely to be chance.
_MIN_LARGEST_COUNT = 10
_MIN_COUNT_VARIATION = 0.5
_MAX_CHANCE_OF_LAYOUT = 0.005
# In a wider table, numbers that are mostly different are more likely measurements than the totals of a GROUP BY.
_MAX_COLUMNS_WITH_TOTALS = 3
_MIN_DISTINCT_SHARE_OF_TOTAL = 0.8


def header_suggests_weight_or_count(name: str) -> bool:
    """Return whether a header suggests a sample weight or a count."""
    return header_matches(name, _WEIGHT_PATTERN) or header_matches(name, _COUNT_PATTERN)


def _amount_columns(table: Table, names: Sequence[str]) -> dict[str, Floats]:
    """Return the columns of numbers of which none is missing or negative, and that are not all equal."""
    numbers = {name: column.to_numpy() for name, column in readable_columns(table, names) if column.dtype.kind == "f"}
    return {name: values for name, values in numbers.items() if len(values) and values.min() >= 0 and np.ptp(values)}


# Sample weights


def find_weight_column(table: Table, names: Sequence[str], is_positive: Array) -> str | None:
    """Return the first of the named columns that plainly corrects a sample which kept more of one of two classes."""
    rows = evenly_spaced_indices(len(table), _MAX_WEIGHT_ROWS)
    for name, weights in _amount_columns(table.take(rows), names).items():
        if _corrects_sampling_by_class(name, weights, is_positive[rows]):
            return name
    return None


def find_possible_weights(table: Table, names: Sequence[str], is_positive: Array | None) -> list[str]:
    """Return a few of the named columns that may be sample weights or counts, the likeliest first.

    `is_positive` is None unless the target has two classes.
    """
    signs = {}
    for name, weights in _amount_columns(table, names).items():
        is_uneven = weights.std() >= _MIN_WEIGHT_VARIATION * weights.mean()
        is_named = header_suggests_weight_or_count(name) and (is_uneven or header_matches(name, _SAMPLING_PATTERN))
        is_shown = _are_scaled_to_one(weights) or (is_positive is not None and _favour_rare_class(weights, is_positive))
        if is_named or is_shown:
            signs[name] = (is_named, is_shown)
    return sorted(signs, key=signs.__getitem__, reverse=True)[:_MAX_OFFERED_WEIGHTS]


def _corrects_sampling_by_class(name: str, weights: Floats, is_positive: Array) -> bool:
    """Return whether weights differ between the classes, and look like the result of a sampling design.

    A parcel's weight may differ between the classes too, but it takes many values in each.
    """
    lighter, heavier = sorted(_by_class(weights, is_positive), key=lambda values: values.sum() / max(len(values), 1))
    if weights.min() <= 0 or not _is_clearly_lighter(lighter, heavier, _MIN_WEIGHT_RATIO):
        return False
    keeps_one_class = np.mean(lighter == weights.min()) >= 0.98
    is_stratified = (
        weights.min() == 1
        and heavier.mean() >= _MIN_STRATIFIED_WEIGHT_RATIO * lighter.mean()
        and len(np.unique(weights)) <= _MAX_STRATA
    )
    if header_matches(name, _WEIGHT_PATTERN):
        return bool(keeps_one_class or is_stratified or header_matches(name, _SAMPLING_PATTERN))
    # A code from which the target was made looks much the same, so without a header the signs must be plainer.
    has_one_weight_per_class = not np.ptp(lighter) and not np.ptp(heavier)
    is_rare_in_population = len(lighter) < heavier.sum() / _MIN_UNNAMED_WEIGHT
    return bool(
        is_stratified and has_one_weight_per_class and is_rare_in_population and heavier[0] >= _MIN_UNNAMED_WEIGHT
    )


def _by_class(weights: Floats, is_positive: Array) -> list[Floats]:
    return [weights[~is_positive], weights[is_positive]]


def _is_clearly_lighter(lighter: Floats, heavier: Floats, min_ratio: float) -> bool:
    """Return whether one mean is `min_ratio` times the other, and differs by a z-test with unequal variances."""
    if min(len(lighter), len(heavier)) < _MIN_ROWS_PER_CLASS or heavier.mean() < min_ratio * lighter.mean():
        return False
    standard_error = np.sqrt(lighter.var() / len(lighter) + heavier.var() / len(heavier))
    return bool(heavier.mean() - lighter.mean() > _MIN_Z_SCORE * standard_error)


def _are_scaled_to_one(weights: Floats) -> bool:
    """Return whether positive fractions have a mean of 1, as a survey's weights often do."""
    return bool(weights.min() > 0 and (weights % 1).any() and abs(weights.mean() - 1) < _MAX_SCALED_MEAN_ERROR)


def _favour_rare_class(weights: Floats, is_positive: Array) -> bool:
    """Return whether the numbers could be inverse probabilities, and are far lower in the rarer class."""
    if not (weights % 1).any() or np.mean(weights >= 1) < 0.98:
        return False
    rarer, commoner = sorted(_by_class(weights, is_positive), key=len)
    return _is_clearly_lighter(rarer, commoner, _MIN_STRATIFIED_WEIGHT_RATIO)


# Counts


def find_count_column(table: Table, names: Sequence[str], classes: Array, scores: Sequence[Array]) -> str | None:
    """Return the count of a GROUP BY: whole numbers, beside columns whose values come once with each class."""
    if len(table) > _MAX_ROWS_OF_COUNTS:
        return None
    columns = dict(readable_columns(table, names))
    # A total for each group would tell the rows apart just as the count does.
    totals = {name for name, column in columns.items() if _looks_like_total(column)}
    score_keys = [score if score.ndim == 1 else score[:, 0] for score in scores]
    for name in _count_candidates(table, names):
        is_named = header_matches(name, _COUNT_PATTERN)
        if not is_named and totals - {name} and len(names) > _MAX_COLUMNS_WITH_TOTALS:
            continue
        keys: list[Array | pd.Series] = [*score_keys]
        keys += [column for other, column in columns.items() if other != name and other not in totals]
        cell_sizes = _rows_per_cell(keys, classes)
        if cell_sizes is not None and (is_named or _chance_of_layout(cell_sizes, classes) < _MAX_CHANCE_OF_LAYOUT):
            return name
    return None


def _count_candidates(table: Table, names: Sequence[str]) -> list[str]:
    """Return a few columns of whole numbers that could be counts. A count has more values than the keys beside it."""
    ranks = {}
    for name, counts in _amount_columns(table, names).items():
        if (counts % 1).any() or _are_levels_of_design(counts):
            continue
        is_named = header_matches(name, _COUNT_PATTERN)
        is_uneven = counts.max() >= _MIN_LARGEST_COUNT and counts.std() >= _MIN_COUNT_VARIATION * counts.mean()
        if is_named or (is_uneven and not is_identifier(name, pd.Series(counts))):
            ranks[name] = (is_named, len(pd.unique(counts)))
    return sorted(ranks, key=ranks.__getitem__, reverse=True)[:_MAX_COUNT_CANDIDATES]


def _are_levels_of_design(numbers: Floats) -> bool:
    """Return whether every value has the same number of rows, and more than one."""
    sizes = np.unique(numbers, return_counts=True)[1]
    return bool(sizes.min() == sizes.max() > 1)


def _looks_like_total(column: pd.Series) -> bool:
    """Return whether a column holds numbers that are mostly different."""
    return column.dtype.kind == "f" and column.nunique() > _MIN_DISTINCT_SHARE_OF_TOTAL * len(column)


def _rows_per_cell(keys: Sequence[Array | pd.Series], classes: Array) -> Array | None:
    """Return the size of each cell (combination of the keys), if many have several classes and none has one twice."""
    cells = np.zeros(len(classes), dtype=np.int64)
    for key in keys:
        cells = factorize_keys(cells, pd.factorize(key)[0])
        if cells.max() + 1 > len(cells) / (1 + _MIN_MIXED_CELL_SHARE):  # Further keys only make more cells.
            return None
    sizes = np.bincount(cells)
    is_mixed = sizes > 1
    if is_mixed.mean() < _MIN_MIXED_CELL_SHARE or is_mixed.sum() < _MIN_MIXED_CELLS:
        return None
    return sizes if factorize_keys(cells, classes).max() + 1 == len(cells) else None


def _chance_of_layout(cell_sizes: Array, classes: Array) -> float:
    """Return roughly the probability that no cell would have a class twice, if its rows were separate cases."""
    class_shares = np.bincount(classes) / len(classes)
    n_pairs = (cell_sizes * (cell_sizes - 1) // 2).sum()
    return float((1 - class_shares @ class_shares) ** n_pairs)
