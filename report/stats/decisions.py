"""Decisions among a few actions, and the ledger of what they cost.

A policy may decide at random, as when only half of the flagged rows can be reviewed. So a decision is a mix: a
probability for each action. A policy has few mixes, and each row holds the code of one. Random decisions count at
their expected cost.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from report.stats.arrays import Array, Floats, Index, apply_weights, evenly_spaced_indices, interleave
from report.stats.bayesian_bootstrap import Stratum
from report.stats.prices import ACT, PASS, REVIEW, Prices
from report.stats.sampling_error import typical_size
from report.stats.saving_strata import make_pseudo_rows, strata_from_rows

# A judgement that saves time on long tables: a pseudo-row needs only the rough size of a cost.
_MAX_ROWS_FOR_CELL_SAVINGS = 100_000
# `bincount` first widens every code to eight bytes, so up to this many cells it is cheaper to count each in turn.
_MAX_CELLS_COUNTED_SINGLY = 8


@dataclass(frozen=True)
class Priorities:
    """Each row's priority for action and for review. The highest go first where a limit leaves no room for all."""

    act: Array
    review: Array
    are_gains: bool = False
    """Whether the priorities are expected gains in money. Otherwise they are scores."""


@dataclass(frozen=True)
class ActionMap:
    """How decisions to pass, review or act map to the many actions of a study with several classes or arms.

    A row gets either the action that was chosen for it, which is a class or an arm, or one common action. The common
    action is the review among classes, and the control among arms.
    """

    row_actions: Array
    """The action that each row gets unless it gets the common one."""
    possible_actions: Array
    """The values that `row_actions` can take, ascending."""
    n_actions: int
    common_action: int
    common_when: int
    """The decision that gives a row the common action: `REVIEW` among classes, and `PASS` among arms."""


@dataclass(frozen=True)
class Decisions:
    """A policy's decisions on some rows: row `i` gets action `a` with probability `mixes[codes[i], a]`."""

    codes: Array
    mixes: Floats
    """The decisions that the policy can take, with shape (mixes, actions). Each is one action or a random mix."""
    priorities: Priorities | None = None
    basic_mixes: Floats | None = None
    """The few mixes to make pseudo-rows for, where limits by batch have made `mixes` too many. Otherwise None."""
    action_map: ActionMap | None = None
    """The map to many actions. Until `expand_actions` applies it, limits work on three actions as for two classes."""

    @property
    def likeliest_actions(self) -> Array:
        """Each row's most probable action."""
        return np.asarray(self.mixes.argmax(axis=1)[self.codes])

    def to_ledger(self, truth: Array, prices: Prices) -> "ClassLedger":
        """Return the ledger of these decisions on rows whose true classes are `truth`."""
        return ClassLedger(truth, self.codes, self.mixes, prices, self.basic_mixes)


@dataclass(frozen=True)
class ClassLedger:
    """`Decisions` together with the rows' true classes and prices. It implements `predictions.Ledger`."""

    truth: Array
    codes: Array
    mixes: Floats
    prices: Prices
    basic_mixes: Floats | None = None

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def decisions(self) -> Decisions:
        """The decisions without their costs."""
        return Decisions(self.codes, self.mixes, basic_mixes=self.basic_mixes)

    @property
    def has_continuous_costs(self) -> bool:
        """False, since a row's outcome is one of a few cells."""
        return False

    @property
    def is_random(self) -> bool:
        """Whether any of the mixes leaves the action to a random draw."""
        return bool((self.mixes.max(axis=1) < 1).any())

    @property
    def limited_actions(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The actions that count towards the limit on flagged rows, and those that count towards that on reviews."""
        if self._n_classes == 2:
            return (REVIEW, ACT), (REVIEW,)
        review = self._n_classes  # There is an action for each class, and review comes last.
        return (review,), (review,)

    @property
    def weights(self) -> Floats | None:
        """The number of cases that each row stands for."""
        return self.prices.weights

    @property
    def _n_classes(self) -> int:
        return len(self.prices.constant)

    def action_probability(self, *actions: int) -> Floats:
        """Return the probability that each row gets one of the actions."""
        return np.asarray(self.mixes[:, actions].sum(axis=1)[self.codes])

    # Tables by true class and action

    def _sum_by_class_and_action(self, amounts: Floats | None) -> Floats:
        """Return the expected sums of `amounts`, or numbers of rows if None, with shape (classes, actions)."""
        n_mixes = len(self.mixes)
        by_class_and_mix = _crosstab((self.truth, self.codes), (self._n_classes, n_mixes), amounts)
        if self.prices.prevented:
            # The prevented positives move from the negatives, where they are on record, to the positives.
            prevented_amounts = apply_weights(self.prices.prevented.prevented_per_row(self.truth), amounts)
            by_class_and_mix += np.outer([-1, 1], np.bincount(self.codes, prevented_amounts, minlength=n_mixes))
        return by_class_and_mix @ self.mixes

    @cached_property
    def _unclipped_counts(self) -> Floats:
        return self._sum_by_class_and_action(self.weights)

    def _clip_counts(self, counts: Floats) -> Floats:
        # By chance, a few rows can seem to hide more prevented positives than they have negatives.
        return np.clip(counts, 0, counts.sum(axis=0)) if self.prices.prevented else counts

    @cached_property
    def weighted_counts(self) -> Floats:
        """The cases by true class and action. They are expected numbers where the policy is random."""
        return self._clip_counts(self._unclipped_counts)

    @property
    def counts(self) -> Floats:
        """The counts to print: `weighted_counts`, except that weights from a stated prevalence are ignored."""
        if self.prices.stratified:
            return self._clip_counts(self._sum_by_class_and_action(None))
        return self.weighted_counts

    @cached_property
    def weight_sums(self) -> Floats:
        """The sums of the weights and of the squared weights, with shape (classes, actions, 2)."""
        squares = self.weighted_counts if self.weights is None else self._sum_by_class_and_action(self.weights**2)
        return np.stack([self.weighted_counts, squares], axis=-1)

    @cached_property
    def costs(self) -> Floats:
        """The total costs by true class and action."""
        costs = self._unclipped_counts * self.prices.constant
        for shares, amounts in self.prices.varying:
            costs += shares * self._sum_by_class_and_action(apply_weights(amounts, self.weights))
        return costs

    @property
    def total(self) -> float:
        """The cost of all the rows."""
        return float(self.costs.sum())

    # Rows

    @cached_property
    def _mix_prices(self) -> Prices:
        return self.prices.for_mixes(self.mixes)

    def row_costs(self) -> Floats:
        """Return each row's expected cost, with its weight."""
        return self._mix_prices.row_costs(self.truth, self.codes)

    def take(self, index: Index) -> Self:
        """Return the ledger of the selected rows."""
        return replace(self, truth=self.truth[index], codes=self.codes[index], prices=self.prices.take(index))

    def concatenate(self, others: Sequence[Self]) -> Self:
        """Return one ledger of these rows and then the others'. Their policies may differ, but not their cost rules."""
        ledgers = [self, *others]
        mixes, codes_by_ledger = _unify_mixes([ledger.decisions for ledger in ledgers])
        return replace(
            self,
            truth=np.concatenate([ledger.truth for ledger in ledgers]),
            codes=np.concatenate(codes_by_ledger),
            mixes=mixes,
            prices=_concatenate_prices([ledger.prices for ledger in ledgers]),
        )

    # Comparison with another ledger of the same rows

    def has_same_decisions(self, other: "ClassLedger") -> bool:
        """Return whether both ledgers give every row the same probability of each action."""
        if self.basic_mixes is not None or other.basic_mixes is not None:
            # There are too many mixes to tabulate in pairs.
            actions = range(self.mixes.shape[1])
            return all(
                np.array_equal(self.action_probability(action), other.action_probability(action)) for action in actions
            )
        mixes_differ = (self.mixes[:, None] != other.mixes).any(axis=2)
        return not self._cell_counts(other)[:, mixes_differ].any()

    def saving_strata(self, baseline: "ClassLedger") -> list[Stratum]:
        """Return the distribution of a row's saving over `baseline`, as input for the Bayesian bootstrap.

        A row's saving is the baseline's cost less this ledger's. A cell is one kind of row: a true class, a mix of this
        ledger and a mix of the baseline. Besides the real rows, the result holds a pseudo-row for every possible cell,
        so that the interval allows for outcomes that the rows happened to miss. See `report.stats.saving_strata`.
        """
        pseudo_rows = make_pseudo_rows(self._cell_savings(baseline), self.prices.prevented)
        if not len(self):
            return []
        if self._cells_determine_savings(baseline):
            # Counting the rows in each cell is enough, and much faster than pricing each row.
            counts = self._cell_counts(baseline) + pseudo_rows.counts
            return [Stratum(pseudo_rows.savings.ravel(), counts.ravel(), n_rows=len(self))]
        row_savings = baseline.row_costs() - self.row_costs()
        return strata_from_rows(row_savings, self.truth, self.prices, pseudo_rows)

    def _cells_determine_savings(self, baseline: "ClassLedger") -> bool:
        """Return whether every row saves exactly what the pseudo-row of its cell does."""
        if self.prices.varying or self.prices.prevented or self.weights is not None:
            return False
        return self.basic_mixes is None and baseline.basic_mixes is None

    def _cell_counts(self, other: "ClassLedger") -> Floats:
        """Return the numbers of rows, with shape (classes, this ledger's mixes, the other's mixes)."""
        shape = (self._n_classes, len(self.mixes), len(other.mixes))
        return _crosstab((self.truth, self.codes, other.codes), shape)

    @property
    def _pseudo_row_mixes(self) -> Floats:
        return self.mixes if self.basic_mixes is None else self.basic_mixes

    def _cell_savings(self, baseline: "ClassLedger") -> Floats:
        """Return the typical saving of one case, with shape (classes, this ledger's mixes, the baseline's mixes).

        With constant costs it is exact. Where costs vary, an option may pick out the costly rows. So a cell's saving is
        then sized on the rows that both options decided in that way, whatever their class turned out to be.
        """
        model_prices = self.prices.for_mixes(self._pseudo_row_mixes)
        baseline_prices = baseline.prices.for_mixes(baseline._pseudo_row_mixes)
        cell_savings: Floats = baseline_prices.constant[:, None, :] - model_prices.constant[:, :, None]
        if not model_prices.varying:
            return cell_savings

        sampled: Index = slice(None)
        if len(self) > _MAX_ROWS_FOR_CELL_SAVINGS:
            sampled = evenly_spaced_indices(len(self), _MAX_ROWS_FOR_CELL_SAVINGS)
        model_prices = model_prices.take(sampled)
        baseline_prices = baseline_prices.take(sampled)
        # These say, for each mix, which of the sampled rows were decided in that way.
        model_matches = self.overlapping_mixes(self._pseudo_row_mixes)[:, self.codes[sampled]]
        baseline_matches = baseline.overlapping_mixes(baseline._pseudo_row_mixes)[:, baseline.codes[sampled]]

        for label, model_mix, baseline_mix in np.ndindex(cell_savings.shape):
            # This is what each row would save if it fell in this cell.
            savings = baseline_prices.case_costs(label, baseline_mix) - model_prices.case_costs(label, model_mix)
            is_match = model_matches[model_mix] & baseline_matches[baseline_mix]
            # One row of the overall size is added, for cells that match few rows or none.
            matching_savings = np.append(savings[is_match], typical_size(savings))
            cell_savings[label, model_mix, baseline_mix] = typical_size(matching_savings)
        return cell_savings

    def overlapping_mixes(self, mixes: Floats) -> Array:
        """Return whether each of `mixes` (in rows) can give the same action as each of this ledger's (in columns)."""
        return np.asarray(mixes @ self.mixes.T > 0)


def concatenate_weights(weighted: Sequence[Any]) -> Floats | None:
    """Return the `weights` of some ledgers or prices end to end, or None if they have none."""
    if weighted[0].weights is None:
        return None
    return np.concatenate([source.weights for source in weighted])


def _concatenate_prices(all_prices: Sequence[Prices]) -> Prices:
    """Return the prices of several sets of rows end to end. All follow the cost rules of the first."""
    first = all_prices[0]
    varying = []
    for position, (shares, _) in enumerate(first.varying):
        amounts = np.concatenate([prices.varying[position][1] for prices in all_prices])
        varying.append((shares, amounts))
    weights = concatenate_weights(all_prices)
    prevented = None
    if first.prevented:
        acted = np.concatenate([prices.prevented.acted for prices in all_prices if prices.prevented])
        prevented = replace(first.prevented, acted=acted, weights=weights)
    return replace(first, varying=tuple(varying), weights=weights, prevented=prevented)


def _unify_mixes(all_decisions: Sequence[Decisions]) -> tuple[Floats, list[Array]]:
    """Return the distinct mixes of several sets of decisions, and the codes of each set among those."""
    stacked_mixes = np.concatenate([decisions.mixes for decisions in all_decisions])
    mixes, new_codes = np.unique(stacked_mixes, axis=0, return_inverse=True)
    new_codes = new_codes.ravel()  # NumPy 2.0.0 returns a column.
    codes_by_set = []
    start = 0
    for decisions in all_decisions:
        codes_by_set.append(new_codes[start:][decisions.codes])
        start += len(decisions.mixes)
    return mixes, codes_by_set


def _crosstab(columns: tuple[Array, ...], shape: tuple[int, ...], amounts: Floats | None = None) -> Floats:
    """Return the number of rows, or the sum of `amounts`, for each combination of the codes in `columns`."""
    n_cells = int(np.prod(shape))
    # Each row's flat index is built in place and in the smallest type, to save memory on long tables.
    cells = columns[0].astype(np.min_scalar_type(n_cells))
    for column, n_codes in zip(columns[1:], shape[1:], strict=True):
        if n_codes > 1:
            cells *= n_codes
            np.add(cells, column, out=cells, casting="unsafe")
    if amounts is None and n_cells <= _MAX_CELLS_COUNTED_SINGLY:
        counts = [np.count_nonzero(cells == cell) for cell in range(n_cells)]
        return np.array(counts, dtype=float).reshape(shape)
    return np.bincount(cells, amounts, minlength=n_cells).astype(float).reshape(shape)


def constant_decisions(mix: Sequence[float] | Floats, n_rows: int) -> Decisions:
    """Return decisions that give every row the same action, or the same random mix of actions."""
    return Decisions(np.broadcast_to(np.int8(0), n_rows), np.array([mix], dtype=float))


def decide_by_thresholds(scores: Array, low: float, high: float) -> Decisions:
    """Return decisions to pass where `score < low`, review where `low <= score < high`, and act from `high` up."""
    can_happen = {PASS: low > -np.inf, REVIEW: low < high, ACT: high < np.inf}
    actions = [action for action in can_happen if can_happen[action]]
    # A row's code is the number of thresholds that its score reaches.
    codes = np.zeros(len(scores), dtype=np.int8)
    for action in actions[1:]:
        threshold = low if action == REVIEW else high
        codes += scores >= threshold
    return Decisions(codes, np.eye(3)[actions], Priorities(scores, scores))


def thin_decisions(decisions: Decisions, review_share: float, act_share: float) -> Decisions:
    """Return decisions in which only these shares of the reviews and actions are carried out. The other rows pass."""
    # The rows are the intended actions, and the columns those that are carried out.
    transitions = np.array([[1, 0, 0], [1 - review_share, review_share, 0], [1 - act_share, 0, act_share]])
    return replace(decisions, mixes=decisions.mixes @ transitions)


def expand_actions(decisions: Decisions, action_map: ActionMap) -> Decisions:
    """Return decisions to pass, review or act as decisions among the many actions of `action_map`."""
    common_probabilities, probability_codes = np.unique(decisions.mixes[:, action_map.common_when], return_inverse=True)
    mixes = _expanded_mixes(common_probabilities, action_map)

    n_possible = len(action_map.possible_actions)
    action_positions = np.searchsorted(action_map.possible_actions, np.arange(action_map.n_actions))
    codes = probability_codes[decisions.codes] * n_possible + action_positions[action_map.row_actions]
    # Rows that are certain to get the common action all share the last mix.
    np.minimum(codes, len(mixes) - 1, out=codes)

    basic_mixes = None
    if decisions.basic_mixes is not None:
        basic_mixes = _expanded_mixes(np.unique(decisions.basic_mixes[:, action_map.common_when]), action_map)
    smallest_signed_type = np.min_scalar_type(-len(mixes))
    return Decisions(codes.astype(smallest_signed_type), mixes, decisions.priorities, basic_mixes)


def _expanded_mixes(common_probabilities: Floats, action_map: ActionMap) -> Floats:
    """Return a mix for each pair of a probability of the common action, which ascend, and a possible other action.

    A probability of 1 gives a single mix, which comes last.
    """
    one_hot = np.eye(action_map.n_actions)
    common = one_hot[action_map.common_action]
    probabilities = common_probabilities[common_probabilities < 1, None, None]
    mixes_by_pair = (1 - probabilities) * one_hot[action_map.possible_actions] + probabilities * common
    mixes: Floats = mixes_by_pair.reshape(-1, action_map.n_actions)
    if common_probabilities.max() == 1:
        return np.vstack([mixes, common])
    return mixes


def merge_with_fallback(primary: Decisions, fallback: Decisions, uses_fallback: Array) -> Decisions:
    """Return decisions for all rows, from `fallback` for those in the mask and from `primary` for the others."""
    mixes, (primary_codes, fallback_codes) = _unify_mixes([primary, fallback])
    codes = interleave(primary_codes, fallback_codes, uses_fallback)
    priorities = _merge_priorities(_priorities_or_ties(primary), _priorities_or_ties(fallback), uses_fallback)
    action_map = None
    if primary.action_map and fallback.action_map:
        action_map = replace(
            primary.action_map,
            row_actions=interleave(primary.action_map.row_actions, fallback.action_map.row_actions, uses_fallback),
            possible_actions=np.union1d(primary.action_map.possible_actions, fallback.action_map.possible_actions),
        )
    return Decisions(codes, mixes, priorities, action_map=action_map)


def _priorities_or_ties(decisions: Decisions) -> Priorities:
    """Return the decisions' priorities or, if they have none, the same priority for every row."""
    if decisions.priorities is not None:
        return decisions.priorities
    zeros = np.zeros(len(decisions.codes))
    return Priorities(zeros, zeros)


def _merge_priorities(primary: Priorities, fallback: Priorities, uses_fallback: Array) -> Priorities:
    """Return priorities for all rows. The fallback's rows come last, unless both are gains and so can be compared."""
    demotion = 0.0
    if not (primary.are_gains and fallback.are_gains):
        primary_values = np.concatenate([primary.act, primary.review], dtype=float)
        fallback_values = np.concatenate([fallback.act, fallback.review], dtype=float)
        lowest_primary = primary_values[np.isfinite(primary_values)].min(initial=0)
        highest_fallback = fallback_values[np.isfinite(fallback_values)].max(initial=0)
        demotion = 1 + highest_fallback - lowest_primary
    act = interleave(primary.act, fallback.act - demotion, uses_fallback)
    review = interleave(primary.review, fallback.review - demotion, uses_fallback)
    return Priorities(act, review, primary.are_gains)


def draw_actions(decisions: Decisions, lots: Array) -> Decisions:
    """Return decisions with one definite action for each row. `lots` holds a random number for each row.

    Among the rows that share a random mix, each action gets its share, rounded down, in the order of the lots. The rows
    that are left over pass if the mix allows that, and otherwise get its last action.
    """
    actions = decisions.mixes.argmax(axis=1).astype(np.int8)[decisions.codes]
    for code in np.flatnonzero(decisions.mixes.max(axis=1) < 1):
        mix = decisions.mixes[code]
        row_indices = np.flatnonzero(decisions.codes == code)
        counts = np.floor(mix * len(row_indices) + 1e-9).astype(np.int64)
        leftover_action = PASS if mix[PASS] else int(np.flatnonzero(mix)[-1])
        counts[leftover_action] += len(row_indices) - counts.sum()
        in_order_of_lots = row_indices[np.argsort(lots[row_indices])]
        actions[in_order_of_lots] = np.repeat(np.arange(len(mix)), counts)
    return Decisions(actions, np.eye(decisions.mixes.shape[1]), decisions.priorities)
