"""The choice of the test rows and of the cross-validation folds.

The *development rows* are those used for training and validation. No group and no timestamp is ever on both sides of
a cut. The schemes follow scikit-learn's `StratifiedKFold`, `StratifiedGroupKFold` and `TimeSeriesSplit`, but the
algorithms are this project's own, so the same seed gives other folds.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from report.errors import InputError
from report.stats.arrays import Array, Floats, Index, take_optional


@dataclass(frozen=True)
class SplitConstraints:
    """What a split must respect. Each array has an entry for every row."""

    strata: Array
    """The class codes, or all zeros where the target is a number."""
    groups: Array | None = None
    """The group codes, if each group must stay on one side."""
    times: Array | None = None
    """The times as numbers, if training must come before testing."""
    gap: float = 0
    """The time to leave out between training and testing, in the units of `times`."""
    weights: Floats | None = None
    """The sample weights for fitting. They do not affect the split."""

    def __len__(self) -> int:
        return len(self.strata)

    def take(self, index: Index) -> "SplitConstraints":
        """Return the constraints for a subset of the rows."""
        return SplitConstraints(
            strata=self.strata[index],
            groups=take_optional(self.groups, index),
            times=take_optional(self.times, index),
            gap=self.gap,
            weights=take_optional(self.weights, index),
        )


@dataclass(frozen=True)
class Split:
    """The positions of the development rows and of the test rows, with the folds of the former."""

    development: Array
    test: Array
    folds: tuple[Array, ...]
    """Each repeat's array gives the fold of every development row. The oldest rows, which only train, have −1.
    There is no array if the choices are made on the other outer folds, or if there are no development rows."""


class _ShuffledGroups(NamedTuple):
    """The groups, sorted by stratum and in random order within each. Each array has an entry for every group."""

    codes: Array
    strata: Array
    sizes: Array


def choose_test_rows(constraints: SplitConstraints, test_share: float, rng: np.random.Generator) -> Array:
    """Return a mask of the test rows: the newest if there are times, or else a stratified sample of groups or rows."""
    if test_share == 1:
        return np.ones(len(constraints), dtype=bool)
    if constraints.times is not None:
        return _cut_by_time(constraints.times, np.array([1 - test_share])) > 0
    if constraints.groups is not None:
        return _hold_out_groups(constraints.groups, constraints.strata, test_share, rng)
    return _hold_out_rows(constraints.strata, test_share, rng)


def _hold_out_groups(groups: Array, strata: Array, test_share: float, rng: np.random.Generator) -> Array:
    shuffled = _shuffle_groups(groups, strata, rng)
    is_test_group = np.zeros(groups.max() + 1, dtype=bool)
    for stratum in np.unique(shuffled.strata):
        in_stratum = shuffled.strata == stratum
        sizes = shuffled.sizes[in_stratum]
        # A group is held out if at least half of it fits within the stratum's share.
        midpoints = np.cumsum(sizes) - sizes / 2
        is_test_group[shuffled.codes[in_stratum]] = midpoints <= test_share * sizes.sum()
    if not is_test_group.any():
        is_test_group[shuffled.codes[0]] = True
    return np.asarray(is_test_group[groups])


def _hold_out_rows(strata: Array, test_share: float, rng: np.random.Generator) -> Array:
    is_test = np.zeros(len(strata), dtype=bool)
    sizes = np.bincount(strata)
    # Rounding the running total keeps the strata's rounding errors from adding up.
    cumulative_quotas = np.floor(np.cumsum(sizes) * test_share + 0.5)
    quotas = np.diff(cumulative_quotas, prepend=0).astype(int)
    for stratum in np.flatnonzero(sizes):
        stratum_mask = np.zeros(sizes[stratum], dtype=bool)
        stratum_mask[: quotas[stratum]] = True
        is_test[strata == stratum] = rng.permuted(stratum_mask, out=stratum_mask)
    return is_test


def assign_folds(
    constraints: SplitConstraints, n_folds: int | None, rng: np.random.Generator, *, fits_models: bool = True
) -> Array:
    """Return the validation fold of each row. With `n_folds=None`, each row or each group is a fold of its own.

    With times, the folds follow one another. If the study `fits_models`, they come after a first block of rows that
    only trains, whose fold is −1.
    """
    if constraints.times is not None:
        assert n_folds is not None
        n_training_blocks = 1 if fits_models else 0
        n_blocks = n_folds + n_training_blocks
        return _cut_by_time(constraints.times, np.arange(1, n_blocks) / n_blocks) - n_training_blocks
    if constraints.groups is not None:
        shuffled_codes = _shuffle_groups(constraints.groups, constraints.strata, rng).codes
        n_groups = len(shuffled_codes)
        fold_of_group = np.zeros(constraints.groups.max() + 1, dtype=np.int32)
        fold_of_group[shuffled_codes] = np.arange(n_groups) % (n_folds or n_groups)
        return np.asarray(fold_of_group[constraints.groups])
    if n_folds is None:
        return np.arange(len(constraints), dtype=np.int32)
    return _stratified_folds(constraints.strata, n_folds, rng)


def _stratified_folds(strata: Array, n_folds: int, rng: np.random.Generator) -> Array:
    folds = np.zeros(len(strata), dtype=np.min_scalar_type(-n_folds))
    fold_cycle = np.arange(n_folds, dtype=folds.dtype)
    for stratum, size in enumerate(np.bincount(strata)):
        stratum_folds = np.tile(fold_cycle, size // n_folds + 1)[:size]
        folds[strata == stratum] = rng.permuted(stratum_folds, out=stratum_folds)
        # The next class starts where this one stopped, which evens out the sizes of the folds.
        fold_cycle = np.roll(fold_cycle, -size)
    return folds


def trainable_mask(constraints: SplitConstraints, is_held_out: Array) -> Array:
    """Return a mask of the rows that a model may train on, if it is to be scored on the held-out rows.

    It leaves out those rows, the rest of their groups, and every row from `gap` before the first of them onwards.
    """
    may_train = ~is_held_out
    if constraints.groups is not None:
        may_train &= ~np.isin(constraints.groups, constraints.groups[is_held_out])
    if constraints.times is not None:
        may_train &= constraints.times < constraints.times[is_held_out].min() - constraints.gap
    return np.asarray(may_train)


def make_split(
    constraints: SplitConstraints,
    is_test: Array,
    rng: np.random.Generator,
    *,
    n_folds: int | None,
    n_repeats: int,
    fits_models: bool,
) -> Split:
    """Return the split that has these test rows, with the development rows that they allow and the folds of those."""
    if not is_test.any():
        raise InputError(
            "no row is a test row. Raise the share of test rows, or correct the condition that selects them."
        )
    development = _positions(trainable_mask(constraints, is_test))
    test = _positions(is_test)
    if not len(development):
        return Split(development, test, ())
    development_constraints = constraints.take(development)
    folds_by_repeat = tuple(
        assign_folds(development_constraints, n_folds, rng, fits_models=fits_models) for _ in range(n_repeats)
    )
    return Split(development, test, folds_by_repeat)


def _positions(mask: Array) -> Array:
    """Return the positions where a mask is true, in 32 bits where they fit, to save memory."""
    return np.flatnonzero(mask).astype(np.int32 if len(mask) < 2**31 else np.int64)


def _cut_by_time(times: Array, cumulative_shares: Array) -> Array:
    """Return each row's block number, for consecutive blocks that end as near to these shares as tied times allow."""
    distinct_times, sizes = np.unique(times, return_counts=True)
    if len(distinct_times) < 2:
        raise InputError(
            "all the rows have the same time, so they cannot be split into earlier and later ones. Remove the key time."
        )
    possible_cuts = distinct_times[1:]
    share_before_cut = np.cumsum(sizes)[:-1] / len(times)
    cuts = np.unique([possible_cuts[np.abs(share_before_cut - share).argmin()] for share in cumulative_shares])
    return np.searchsorted(cuts, times, "right").astype(np.int32)


def _shuffle_groups(groups: Array, strata: Array, rng: np.random.Generator) -> _ShuffledGroups:
    """Shuffle the groups within strata. A group's stratum is its rarest class, so that rare classes reach all sides."""
    group_sizes = np.bincount(groups)
    classes_from_rarest = np.argsort(np.bincount(strata), kind="stable")
    rank_of_class = np.argsort(classes_from_rarest)
    group_strata = np.full(len(group_sizes), len(rank_of_class))
    np.minimum.at(group_strata, groups, rank_of_class[strata])
    codes = rng.permutation(np.flatnonzero(group_sizes))
    codes = codes[np.argsort(group_strata[codes], kind="stable")]
    return _ShuffledGroups(codes, group_strata[codes], group_sizes[codes])
