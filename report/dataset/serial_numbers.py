"""Telling serial numbers from quantities, when both are whole numbers that hardly repeat.

Nothing here reads a header. The rules are this project's own heuristics, and their thresholds are judgements. Where the
values could be either, the outcome settles it: a column that it goes with is kept. Dropping any other costs little.
"""

from collections.abc import Callable

import numpy as np

from report.dataset.quick_model import encode_outcome
from report.stats.arrays import Array, Floats, evenly_spaced_indices, is_missing

OutcomeReader = Callable[[], Array]
"""A function that returns each row's target, as a number or a class code. It is seldom called."""

# An export may hold a few rows twice.
_MIN_DISTINCT_SHARE = 0.9
# A quantity with so many neighbouring values has no tie in fewer than one table in 100,000.
_MIN_NEIGHBOURS = 30
_MIN_NEIGHBOUR_SHARE_IN_SHORT_TABLE = 0.9
# Chance gives a quantity one tie for every two pairs of neighbours. Serial numbers may have a quarter of that.
_MAX_TIES_PER_NEIGHBOUR = 1 / 8
# Where this share of the values have a neighbour, they were handed out in turn, though perhaps in several series.
_MIN_DENSE_SHARE = 0.15
# Evenly spread values need fewer neighbours to show that.
_MIN_DENSE_SHARE_IF_UNIFORM = 0.05
# Values are evenly spread within this Kolmogorov distance of a uniform distribution. A bell curve is well beyond it.
_MAX_DISTANCE_FROM_UNIFORM = 0.1
# Fewer values can be evenly spread, or all have one length, by chance.
_MIN_VALUES_TO_SHOW_SHAPE = 50
# Few quantities are measured to eight digits. Those of six digits are common, but are seldom evenly spread.
_MIN_LONG_NUMBER = 10**7
_MIN_RANDOM_CODE = 10**5
# Amounts are often rounded, whereas one code in ten ends in 0.
_MAX_ROUND_SHARE = 0.3
# Above this, a float does not hold a number's last digit.
_MAX_EXACT_NUMBER = 2**53
_MIN_Z_SCORE = 3
_MAX_COMPARED_ROWS = 50_000


def are_serial_numbers(numbers: Floats, read_outcome: OutcomeReader | None = None) -> bool:
    """Return whether whole numbers, given in the order of their rows, are labels and not amounts. NaN is ignored.

    >>> are_serial_numbers(np.random.default_rng(0).permutation(3000)[:1000].astype(float))
    True
    >>> are_serial_numbers(np.random.default_rng(0).lognormal(12, 0.5, 1000).round())
    False
    """
    filled = numbers[~np.isnan(numbers)]
    values = np.unique(filled)
    if len(values) < max(_MIN_DISTINCT_SHARE * len(filled), 2):
        return False
    gaps = np.diff(values)
    n_neighbours = int(np.count_nonzero(gaps == gaps.min()))
    neighbour_share = n_neighbours / len(gaps)
    avoids_ties = _avoids_ties(len(filled), len(values), n_neighbours)
    if avoids_ties and neighbour_share >= _MIN_DENSE_SHARE:
        return True
    if len(values) < _MIN_VALUES_TO_SHOW_SHAPE:
        return False
    if _are_long_codes(values):
        return True

    steps = np.diff(filled)
    is_sorted = (steps > 0).all() or (steps < 0).all()
    if _is_uniform(values):
        unrounded_size = 0 if _are_rounded(values) else np.median(np.abs(values))
        is_dense = avoids_ties and neighbour_share >= _MIN_DENSE_SHARE_IF_UNIFORM
        if is_sorted or is_dense or unrounded_size >= _MIN_LONG_NUMBER:
            return True
        could_be_either = avoids_ties or unrounded_size >= _MIN_RANDOM_CODE
    else:
        could_be_either = avoids_ties and is_sorted
    return bool(could_be_either and read_outcome and not _goes_with_outcome(numbers, read_outcome()))


def _avoids_ties(n_rows: int, n_values: int, n_neighbours: int) -> bool:
    """Return whether far fewer rows share a value than would by chance.

    Two rows of a quantity are half as likely to be equal as to be one step apart, whatever its distribution. So many
    neighbours and no ties show that no number could be given twice.
    """
    has_enough_neighbours = n_neighbours >= min(_MIN_NEIGHBOURS, _MIN_NEIGHBOUR_SHARE_IN_SHORT_TABLE * n_rows)
    return has_enough_neighbours and n_rows - n_values <= _MAX_TIES_PER_NEIGHBOUR * n_neighbours


def _are_long_codes(values: Floats) -> bool:
    """Return whether the sorted values all have the same large number of digits, as phone and card numbers do."""
    if values[0] < _MIN_LONG_NUMBER or _are_rounded(values):
        return False
    return len(f"{values[0]:.0f}") == len(f"{values[-1]:.0f}")


def _are_rounded(values: Floats) -> bool:
    return bool(np.mean((values % 10 == 0) & (np.abs(values) < _MAX_EXACT_NUMBER)) > _MAX_ROUND_SHARE)


def _is_uniform(values: Floats) -> bool:
    """Return whether the sorted values cover their range evenly. A quantity thins out towards its ends."""
    share_of_range = (values - values[0]) / np.ptp(values)
    return bool(np.abs(share_of_range - np.linspace(0, 1, len(values))).max() <= _MAX_DISTANCE_FROM_UNIFORM)


def _goes_with_outcome(numbers: Floats, truth: Array) -> bool:
    """Return whether the outcome clearly rises or falls with the numbers, or does so towards both of their ends."""
    rows = np.flatnonzero(~np.isnan(numbers) & ~is_missing(truth))
    rows = rows[evenly_spaced_indices(len(rows), _MAX_COMPARED_ROWS)]
    if len(rows) < _MIN_VALUES_TO_SHOW_SHAPE:
        return True  # Too few outcomes are known to show that it does not.
    outcome = encode_outcome(truth[rows])
    centred = numbers[rows] - numbers[rows].mean()
    for trend in (centred, np.abs(centred) - np.abs(centred).mean()):
        standard_errors = np.linalg.norm(trend) * outcome.std(axis=0)
        if (np.abs(trend @ outcome) > _MIN_Z_SCORE * standard_errors).any():
            return True
    return False
