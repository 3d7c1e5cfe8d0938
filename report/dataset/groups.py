"""Group codes for the split, and the groups that keep the duplicates of a row on one side of it.

The two tests for duplicates are this project's own. Their thresholds are judgements, which weigh a leak that is missed
against treating rows as duplicates when they agree only by chance.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from report.stats.arrays import Array, sample_indices

MIN_EXCESS_DUPLICATE_SHARE = 0.02
"""The share of the rows that must repeat, beyond those that do by chance, for duplicates to matter."""
# Correlated features repeat more often than shuffled ones do even with no row copied, so this margin is needed too.
_MIN_RATIO_TO_CHANCE = 3

# These limits bound the time and the memory on a long table.
_MAX_ROWS_PER_SIDE = 2_000_000
_MAX_ROWS_FOR_OUTCOME_TEST = 50_000

# The outcome test needs a number that is fine enough to tell rows apart, and enough differing outcomes to count.
_MIN_DISTINCT_NUMBERS = 100
_MIN_OUTCOME_CHANGES = 20

# Duplicates are counted across a trial split, which holds out the same share as the default test split.
_TRIAL_TEST_SHARE = 0.25
# More identical rows than this, and than 1% of the table, are a common profile and not copies of one row.
_MAX_COPIES = 20
# This is a prime that mixes the columns' hashes into one hash for the row.
_HASH_MULTIPLIER = np.uint64(1_000_003)
# Rows are compared after so many columns, in the hope of stopping early. A comparison costs as much as a few columns.
_COLUMN_COUNTS_TO_TRY = (5, 15, 45)

# In a group column that was inferred, a value is taken for a placeholder, such as "guest", if it has both over a tenth
# of the rows and over 20 times those of the median value. These are judgements, high enough to spare a large customer.
_PLACEHOLDER_ROWS_DIVISOR = 10
_PLACEHOLDER_TIMES_MEDIAN = 20


def to_group_codes(codes: Array, *, max_group_size: float = np.inf) -> Array:
    """Return group codes from 0 in order of appearance, so that an archived code says nothing of the identifier.

    A row with a negative code, such as a guest's order, becomes a group of its own. So does each row of a group that is
    larger than `max_group_size`, since such a value is a placeholder or a common profile.
    """
    codes = codes.astype(np.int64)
    group_sizes = np.bincount(codes + 1)[codes + 1]
    is_alone = (codes < 0) | (group_sizes > max_group_size)
    codes[is_alone] = codes.max() + 1 + np.arange(np.count_nonzero(is_alone))
    return np.asarray(pd.factorize(codes)[0], dtype=np.int32)


def inferred_group_codes(column: pd.Series) -> Array:
    """Return each row's group code. The rows that share a placeholder value are each a group of their own."""
    codes, _ = pd.factorize(column)
    present_codes = codes[codes >= 0]
    median_size = np.median(np.bincount(present_codes)) if len(present_codes) else 0
    max_group_size = max(len(codes) / _PLACEHOLDER_ROWS_DIVISOR, _PLACEHOLDER_TIMES_MEDIAN * median_size)
    return to_group_codes(codes, max_group_size=max_group_size)


@dataclass(frozen=True)
class DuplicateCounts:
    """How many test rows have exactly the features of some development (training or validation) row."""

    n_test_rows: int
    """The number of test rows that were examined."""
    n_duplicates: int
    """The number of those that duplicate a development row."""
    n_by_chance: int
    """The same count after each column is shuffled independently."""

    @property
    def is_beyond_chance(self) -> bool:
        """Return whether there are clearly more duplicates than chance explains."""
        excess_share = (self.n_duplicates - self.n_by_chance) / self.n_test_rows
        return excess_share >= MIN_EXCESS_DUPLICATE_SHARE and self.n_duplicates > _MIN_RATIO_TO_CHANCE * (
            self.n_by_chance + 1
        )


def count_duplicates(frame: pd.DataFrame, development: Array, test: Array, seed: int) -> DuplicateCounts:
    """Count the rows at the positions `test` that duplicate a row at the positions `development`."""
    development = development[sample_indices(len(development), _MAX_ROWS_PER_SIDE, seed)]
    test = test[sample_indices(len(test), _MAX_ROWS_PER_SIDE, seed)]
    n_duplicates = _count_matches(frame, development, test)
    n_by_chance = _count_matches(frame, development, test, shuffler=np.random.default_rng(seed))
    return DuplicateCounts(len(test), n_duplicates, n_by_chance)


def _count_matches(
    frame: pd.DataFrame, development: Array, test: Array, shuffler: np.random.Generator | None = None
) -> int:
    """Count the test rows that equal a development row. With a `shuffler`, each column is shuffled first."""
    positions = np.concatenate([development, test])
    row_hashes = np.zeros(len(positions), dtype=np.uint64)
    n_matches = len(test)
    for n_columns, (_, column) in enumerate(frame.items(), 1):
        cell_hashes = pd.util.hash_pandas_object(column.iloc[positions], index=False).to_numpy()
        row_hashes = row_hashes * _HASH_MULTIPLIER + (shuffler.permutation(cell_hashes) if shuffler else cell_hashes)
        # A few columns of measurements tell all rows apart, and no further column can then make two of them equal.
        if n_columns in _COLUMN_COUNTS_TO_TRY or n_columns == frame.shape[1]:
            test_hashes = pd.Series(row_hashes[len(development) :])
            n_matches = int(test_hashes.isin(row_hashes[: len(development)]).sum())
            if not n_matches:
                break
    return n_matches


def group_duplicates(frame: pd.DataFrame, truth: Array, groups: Array | None, seed: int) -> Array | None:
    """Return group codes that keep both the existing `groups` and the duplicates of each row together.

    Return None if rows repeat across groups only by chance, or if joining the groups would put over a quarter of the
    rows into one, which could not be split.
    """
    if not _has_duplicates_across_groups(frame, truth, groups, seed):
        return None
    row_hashes = pd.util.hash_pandas_object(frame, index=False)
    duplicate_groups = to_group_codes(pd.factorize(row_hashes)[0], max_group_size=max(_MAX_COPIES, len(frame) / 100))
    if groups is None:
        return duplicate_groups
    joined_groups = _join_groupings(groups, duplicate_groups)
    if np.bincount(joined_groups).max() > len(frame) / 4:
        return None
    return joined_groups


def _has_duplicates_across_groups(frame: pd.DataFrame, truth: Array, groups: Array | None, seed: int) -> bool:
    """Return whether duplicates would leak across a random split of the groups, or of the rows if there are none."""
    unit_codes = np.arange(len(frame)) if groups is None else groups
    rng = np.random.default_rng([seed, 2])  # The 2 keeps these draws apart from those of the real split.
    is_test_unit = rng.random(unit_codes.max() + 1) < _TRIAL_TEST_SHARE
    is_test = is_test_unit[unit_codes]
    if not is_test.any():
        return False
    counts = count_duplicates(frame, np.flatnonzero(~is_test), np.flatnonzero(is_test), seed)
    return counts.is_beyond_chance or _duplicates_share_outcome(frame, truth)


def _duplicates_share_outcome(frame: pd.DataFrame, truth: Array) -> bool:
    """Return whether rows with the same features share their outcome although rows with nearby features do not.

    Shuffling the columns cannot reveal copies when one column alone tells the rows apart, since that column repeats
    just as often after the shuffle.
    """
    first_rows = frame.iloc[:_MAX_ROWS_FOR_OUTCOME_TEST]
    n_distinct = first_rows.select_dtypes("number").nunique()
    if n_distinct.empty or n_distinct.max() < _MIN_DISTINCT_NUMBERS:
        return False
    finest_column = first_rows[n_distinct.idxmax()].to_numpy()
    row_hashes = pd.util.hash_pandas_object(first_rows, index=False).to_numpy()
    # Ties go at random, because an export that is sorted by outcome would put equal outcomes side by side.
    tie_breakers = np.random.default_rng(0).permutation(len(first_rows))
    order = np.lexsort((tie_breakers, row_hashes, finest_column))
    same_features = row_hashes[order][1:] == row_hashes[order][:-1]
    outcome_changes = np.diff(truth[order]) != 0

    # The last row of each run of duplicates is compared with the duplicate before it and with the different row after
    # it. So a run counts once, however long it is.
    last_pairs = np.flatnonzero(same_features[:-1] & ~same_features[1:])
    if len(last_pairs) < MIN_EXCESS_DUPLICATE_SHARE * len(first_rows):
        return False
    n_unlike_duplicate = outcome_changes[last_pairs].sum()
    n_unlike_neighbour = outcome_changes[last_pairs + 1].sum()
    if n_unlike_neighbour < _MIN_OUTCOME_CHANGES:
        return False
    return bool(n_unlike_duplicate < n_unlike_neighbour / _MIN_RATIO_TO_CHANCE)


def _join_groupings(first_codes: Array, second_codes: Array) -> Array:
    """Return the finest grouping that keeps together all rows that share a code in either array.

    The groups are the connected components of a graph with a node for each code and an edge for each row.
    """
    from scipy.sparse import coo_array, csgraph

    second_nodes = first_codes.max() + 1 + second_codes
    n_nodes = first_codes.max() + second_codes.max() + 2
    edges = coo_array((np.ones(len(first_codes)), (first_codes, second_nodes)), shape=(n_nodes, n_nodes))
    _, component_of_node = csgraph.connected_components(edges, directed=False)
    return to_group_codes(component_of_node[first_codes])
