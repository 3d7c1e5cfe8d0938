"""Subgroup discovery: finding the rows, described by one column or two, on which an amount is clearly positive.

This is a beam search of depth two (Atzmueller, "Subgroup discovery", 2015). Every value and range of every column is
scored, and the most promising are then combined with a second column. Running it again without the rows that it found
gives the next subgroup, which is known as sequential covering.

The best of thousands of subgroups looks good by chance alone. So a result is only a candidate, to be tested on other
rows. For the same reason, the constants below affect what is found, but not how often a false claim is made.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from report.results.weak_spots import Operator
from report.stats.arrays import Array, Floats, apply_weights, take_optional
from report.stats.rounding import MIN_PUBLISHED_ROWS, round_number_between
from report.stats.sampling_error import typical_size

MAX_SHARE = 2 / 3
"""The largest share of the rows that a subgroup may have. It is a judgement: more would be the rule, and no spot."""

# Numbers are cut near these quantiles, at the roundest number that lies within the given distance.
_CUT_QUANTILES = np.array([0.02, *np.arange(0.05, 0.96, 0.05), 0.98])
_CUT_TOLERANCE = 0.014
# These bound the time. Only the commonest labels are tried, and only so many conditions are given a second column.
_MAX_LABELS = 60
_N_BEST_SCORES = 6
_N_BEST_HINTS = 18
_N_DESCRIPTIONS = 4
# A further bound must add this much to the z-score, since some bound nearly always adds a little by chance.
_PENALTY_PER_BOUND = 0.5
# A subgroup with a lower score would hardly ever be confirmed.
_MIN_SCORE = 2
# Another description of a subgroup must keep this share of its sum and of its score.
_MIN_SHARE_KEPT = 0.6


class Bound(NamedTuple):
    """A test of one column. For a category, the value is a label's code."""

    column: str
    operator: Operator
    value: float = math.nan

    def holds(self, values: Floats) -> Array:
        """Return a mask of the column's values that pass the test."""
        if self.operator == "missing":
            return np.isnan(values)
        compare = {"==": np.equal, ">": np.greater, "<=": np.less_equal}[self.operator]
        return np.asarray(compare(values, self.value))


@dataclass(frozen=True)
class BinnedColumn:
    """A column cut into bins. A condition on it is a run of adjacent bins. Empty cells have the last bin."""

    name: str
    values: Floats
    codes: Array
    """Each row's bin."""
    keys: Floats
    """The code of each label, or the upper edge of each range but the last. The bin after these holds the rest."""
    is_category: bool

    @property
    def n_bins(self) -> int:
        return len(self.keys) + 2

    @cached_property
    def runs(self) -> tuple[Array, Array]:
        """The first and the last bin of each condition: a label or any range of numbers, or else being empty."""
        if self.is_category:
            first = last = np.arange(len(self.keys))
        else:
            first, last = np.triu_indices(len(self.keys) + 1)
            has_an_end = last - first < len(self.keys)
            first = first[has_an_end]
            last = last[has_an_end]
        return np.append(first, self.n_bins - 1), np.append(last, self.n_bins - 1)

    def count_bounds(self, first: Array, last: Array) -> Array:
        """Return the number of bounds that each run of bins takes, which is two for a range with two ends."""
        has_two_ends = (first > 0) & (last < len(self.keys)) & (not self.is_category)
        return np.asarray(1 + has_two_ends)

    def to_bounds(self, first: int, last: int) -> list[Bound]:
        """Return the tests that pick a run of bins."""
        if first == self.n_bins - 1:
            return [Bound(self.name, "missing")]
        inside = self.values[(self.codes >= first) & (self.codes <= last)]
        if inside.min() == inside.max():
            return [Bound(self.name, "==", float(inside[0]))]
        bounds = []
        if first > 0:
            bounds.append(Bound(self.name, ">", float(self.keys[first - 1])))
        if last < len(self.keys):
            bounds.append(Bound(self.name, "<=", float(self.keys[last])))
        return bounds


def bin_labels(name: str, label_codes: Floats, is_allowed: Callable[[int], bool]) -> BinnedColumn:
    """Return a category with a bin for each of its commonest labels. `is_allowed` says if a code may be named."""
    is_empty = np.isnan(label_codes)
    codes = np.where(is_empty, 0, label_codes).astype(np.intp)
    sizes = np.bincount(codes, ~is_empty)
    commonest = np.argsort(-sizes, kind="stable")[:_MAX_LABELS].tolist()
    keys = [code for code in commonest if sizes[code] >= MIN_PUBLISHED_ROWS and is_allowed(code)]
    bin_of_code = np.full(len(sizes), len(keys))
    bin_of_code[keys] = np.arange(len(keys))
    bins = np.where(is_empty, len(keys) + 1, bin_of_code[codes]).astype(np.uint8)
    return BinnedColumn(name, label_codes, bins, np.array(keys, dtype=float), is_category=True)


def bin_numbers(name: str, values: Floats) -> BinnedColumn:
    """Return a column of numbers cut into about twenty ranges, at round numbers or those that many rows share.

    >>> bin_numbers("children", np.repeat([0.0, 1.0, 2.0], 100)).keys.tolist()
    [0.0, 1.0]
    """
    is_empty = np.isnan(values)
    edges = _round_edges(np.sort(values[~is_empty]))
    # With so few edges, counting those below each value is several times quicker than `searchsorted`.
    bins = (values > edges[:, None]).sum(axis=0, dtype=np.uint8)
    bins[is_empty] = len(edges) + 1
    return BinnedColumn(name, values, bins, edges, is_category=False)


def _round_edges(ordered: Floats) -> Floats:
    """Return the upper edges of the ranges of some sorted numbers. A common value gets a range to itself."""
    if not len(ordered):
        return ordered
    lows = ordered[((_CUT_QUANTILES - _CUT_TOLERANCE) * len(ordered)).astype(np.intp)]
    highs = ordered[((_CUT_QUANTILES + _CUT_TOLERANCE) * len(ordered)).astype(np.intp)]
    edges = []
    for low, high in set(zip(lows.tolist(), highs.tolist(), strict=True)):
        if low < high:
            edges.append(round_number_between(low, high))
            continue
        start = np.searchsorted(ordered, low)
        if np.searchsorted(ordered, low, side="right") - start >= MIN_PUBLISHED_ROWS:
            edges.append(low)
            if start:
                edges.append(round_number_between(float(ordered[start - 1]), low))
    cuts = np.array(edges, dtype=float)
    if np.array_equal(ordered, np.floor(ordered)):
        cuts = np.floor(cuts)
    # Edges that divide the rows alike count once, and one above every row divides nothing.
    cuts = np.unique(cuts[cuts < ordered[-1]])
    _, distinct = np.unique(np.searchsorted(ordered, cuts, side="right"), return_index=True)
    return np.asarray(cuts[distinct])


class _Run(NamedTuple):
    """One condition: a run of a column's bins."""

    column: BinnedColumn
    first: int
    last: int
    n_bounds: int

    @property
    def mask(self) -> Array:
        return (self.column.codes >= self.first) & (self.column.codes <= self.last)


_Runs = tuple[_Run, ...]


class _Conditions:
    """All the conditions on some columns, laid out so that one pass over the rows sums an amount for each."""

    def __init__(self, columns: Sequence[BinnedColumn]) -> None:
        self.columns = columns
        runs = [column.runs for column in columns]
        self.column_of = np.repeat(np.arange(len(columns)), [len(first) for first, _ in runs])
        self.first = np.concatenate([first for first, _ in runs])
        self.last = np.concatenate([last for _, last in runs])
        self.n_bounds = np.concatenate([column.count_bounds(*column.runs) for column in columns])
        # The bins of all the columns are numbered on from one column to the next.
        self._offsets = np.cumsum([0, *(column.n_bins for column in columns)])
        self._starts = self._offsets[self.column_of] + self.first
        self._ends = self._offsets[self.column_of] + self.last + 1

    def __getitem__(self, position: int) -> _Run:
        column = self.columns[self.column_of[position]]
        return _Run(column, int(self.first[position]), int(self.last[position]), int(self.n_bounds[position]))

    def sums(self, rows: Array, *amounts: Floats | None) -> list[Floats]:
        """Return each array's sum under every condition, over the positions `rows`. None counts the rows."""
        selected = [take_optional(values, rows) for values in amounts]
        running_sums = np.zeros((len(amounts), self._offsets[-1] + 1))
        for column, start in zip(self.columns, self._offsets + 1, strict=False):
            codes = column.codes.take(rows).astype(np.intp)
            for running_sum, values in zip(running_sums, selected, strict=True):
                running_sum[start : start + column.n_bins] = np.bincount(codes, values, column.n_bins)
        np.cumsum(running_sums, axis=1, out=running_sums)
        return [running_sum[self._ends] - running_sum[self._starts] for running_sum in running_sums]

    def leaders(self, scores: Floats, count: int) -> Iterator[int]:
        """Yield the positions with the highest scores. The ranges of a column overlap, so only its best counts."""
        scores = scores.copy()
        for _ in range(count):
            best = int(scores.argmax())
            if scores[best] == -np.inf:
                return
            yield best
            scores[best] = -np.inf
            column = self.column_of[best]
            if not self.columns[column].is_category:
                scores[slice(*np.searchsorted(self.column_of, [column, column + 1]))] = -np.inf

    def are_on(self, runs: _Runs) -> Array:
        """Return a mask of the conditions whose column is that of one of the runs."""
        names = {run.column.name for run in runs}
        return np.array([column.name in names for column in self.columns])[self.column_of]


class _Amount:
    """An amount for each row, whose sum over some rows is scored by how clearly it is above zero."""

    def __init__(self, values: Floats) -> None:
        self.values = values
        self.squares = values**2
        # With one more row of typical size in the variance, a few rows that all happen to gain a little score low.
        self._pseudo_square = typical_size(values) ** 2 or 1.0

    def score(self, sums: Any, sums_of_squares: Any, n_bounds: Any) -> Any:
        """Return the z-scores of some sums, less the penalty for their bounds."""
        return sums / np.sqrt(np.maximum(sums_of_squares, 0) + self._pseudo_square) - _PENALTY_PER_BOUND * n_bounds


class _Candidate(NamedTuple):
    """One or two conditions, with the key of the amount that they were scored on."""

    score: float
    key: str
    runs: _Runs

    @property
    def n_bounds(self) -> int:
        return sum(run.n_bounds for run in self.runs)

    @property
    def mask(self) -> Array:
        return np.asarray(np.logical_and.reduce([run.mask for run in self.runs]))


@dataclass(frozen=True)
class Subgroup:
    """The rows that pass some bounds, on which the amount under `key` seems positive."""

    key: str
    bounds: list[Bound]
    mask: Array


class SubgroupSearch:
    """A search of some rows for subgroups on which one of several amounts has a positive sum.

    - `amounts` are the alternatives, by any key. Each has a weighted amount for every row.
    - `hints` have the same keys. A pair may be strongly positive although neither of its halves is, and a hint is an
      amount that is positive for such a half.
    - `faults` is an amount that is positive where the cause lies. It decides between descriptions of the same sum.
    - `groups` are the codes of the rows that vary together, or None.
    - `is_allowed` takes an amount's key and a mask of the rows, and can rule a subgroup out.
    """

    def __init__(
        self,
        amounts: Mapping[str, Floats],
        *,
        hints: Mapping[str, Floats],
        faults: Floats,
        groups: Array | None,
        min_rows: int,
        is_allowed: Callable[[str, Array], bool],
    ) -> None:
        self._amounts = {key: _Amount(values) for key, values in amounts.items()}
        self._hints = {key: _Amount(values) for key, values in hints.items()}
        self._faults = _Amount(faults)
        self._groups = groups
        self._min_rows = min_rows
        self._max_rows = MAX_SHARE * len(faults)
        self._is_allowed = is_allowed

    def find_best(self, columns: Sequence[BinnedColumn], among: Array) -> Subgroup | None:
        """Return the subgroup with the clearest positive sum on the rows in the mask `among`, if any has one."""
        beam = self._promising_conditions(_Conditions(columns), among) if columns else []
        if not beam:
            return None
        beam_columns = {candidate.runs[0].column.name: candidate.runs[0].column for candidate in beam}
        # A narrow table has room for all its columns.
        partners = _Conditions(columns if len(columns) <= len(beam) else list(beam_columns.values()))

        pairs = [self._with_best_partner(candidate, partners, among) for candidate in beam]
        # The first condition was cut on all the rows, so it is chosen again within the second.
        best_pair = max(pairs, key=lambda pair: pair.score)
        pairs.append(self._with_best_partner(best_pair._replace(runs=best_pair.runs[1:]), partners, among))

        clear = [candidate for candidate in beam + pairs if candidate.score >= _MIN_SCORE]
        rescored = [self._allowing_for_groups(candidate, among) for candidate in clear]
        for candidate in sorted(rescored, key=lambda candidate: -candidate.score):
            if candidate.score >= _MIN_SCORE and self._is_allowed(candidate.key, candidate.mask):
                described = self._best_description(candidate, partners, among)
                return Subgroup(described.key, _to_bounds(described.runs), described.mask)
        return None

    def _promising_conditions(self, conditions: _Conditions, among: Array) -> list[_Candidate]:
        """Return the single conditions with the highest scores, and those with the highest hints."""
        has_allowed_size = self._has_allowed_size(*conditions.sums(np.flatnonzero(among), None))

        def score_all(amount: _Amount) -> Floats:
            return np.where(has_allowed_size, _score_further(amount, (), conditions, among), -np.inf)

        def lead(scores_by_key: Mapping[str, Floats], count: int) -> list[tuple[str, int]]:
            leaders = [
                (scores[position], key, position)
                for key, scores in scores_by_key.items()
                for position in conditions.leaders(scores, count)
            ]
            return [(key, position) for _, key, position in sorted(leaders)[-count:]]

        scores = {key: score_all(amount) for key, amount in self._amounts.items()}
        hint_scores = {key: score_all(hint) for key, hint in self._hints.items()}
        beam = dict.fromkeys(lead(scores, _N_BEST_SCORES) + lead(hint_scores, _N_BEST_HINTS))
        return [_Candidate(scores[key][position], key, (conditions[position],)) for key, position in beam]

    def _with_best_partner(self, single: _Candidate, partners: _Conditions, among: Array) -> _Candidate:
        """Return a single condition together with the condition on another column that suits it best."""
        (sizes,) = partners.sums(_positions(single.runs, among), None)
        scores = _score_further(self._amounts[single.key], single.runs, partners, among)
        scores[~self._has_allowed_size(sizes)] = -np.inf
        best = int(scores.argmax())
        return _Candidate(scores[best], single.key, (*single.runs, partners[best]))

    def _has_allowed_size(self, sizes: Floats) -> Array:
        return (sizes >= self._min_rows) & (sizes <= self._max_rows)

    def _allowing_for_groups(self, candidate: _Candidate, among: Array) -> _Candidate:
        """Return the candidate with the score that its groups' sums give, if that is lower than its rows' score."""
        if self._groups is None:
            return candidate
        amount = self._amounts[candidate.key]
        inside = among & candidate.mask
        group_sums = np.bincount(self._groups[inside], amount.values[inside])
        score = amount.score(group_sums.sum(), group_sums @ group_sums, candidate.n_bounds)
        return candidate._replace(score=min(score, candidate.score))

    def _best_description(self, found: _Candidate, conditions: _Conditions, among: Array) -> _Candidate:
        """Return the conditions that best locate the fault, among those that hold much the same sum as `found`.

        Suppose that a model misses the risky orders of one shop. Flagging every order then wins on the risky orders of
        all shops just as clearly as on that shop, but only the shop tells the reader where to look.
        """
        inside = among & found.mask
        sum_to_keep = self._amounts[found.key].values * inside
        fault_scores = self._score_faults((), sum_to_keep, conditions, among)
        starts = [(), *((conditions[position],) for position in conditions.leaders(fault_scores, _N_DESCRIPTIONS))]

        best = found
        best_merit = found.score + self._faults.score(
            self._faults.values @ inside, self._faults.squares @ inside, found.n_bounds
        )
        for start in starts:
            faults = self._score_faults(start, sum_to_keep, conditions, among) if start else fault_scores
            for key, amount in self._amounts.items():
                scores = _score_further(amount, start, conditions, among)
                merits = np.where(scores >= _MIN_SHARE_KEPT * found.score, scores + faults, -np.inf)
                position = int(merits.argmax())
                candidate = _Candidate(scores[position], key, (*start, conditions[position]))
                if merits[position] > best_merit and self._is_allowed(key, candidate.mask):
                    best = candidate
                    best_merit = merits[position]
        return best

    def _score_faults(self, start: _Runs, sum_to_keep: Floats, conditions: _Conditions, among: Array) -> Floats:
        """Return the faults' score under `start` and each further condition, or −∞ if that loses much of a sum."""
        sizes, kept = conditions.sums(_positions(start, among), None, sum_to_keep)
        is_eligible = (kept >= _MIN_SHARE_KEPT * sum_to_keep.sum()) & self._has_allowed_size(sizes)
        return np.where(is_eligible, _score_further(self._faults, start, conditions, among), -np.inf)


def _score_further(amount: _Amount, start: _Runs, conditions: _Conditions, among: Array) -> Floats:
    """Return an amount's score under the conditions `start` and each further one, or −∞ if that repeats a column."""
    sums, squares = conditions.sums(_positions(start, among), amount.values, amount.squares)
    scores = amount.score(sums, squares, sum(run.n_bounds for run in start) + conditions.n_bounds)
    return np.where(conditions.are_on(start), -np.inf, scores)


def _positions(runs: _Runs, among: Array) -> Array:
    """Return the positions of the rows in the mask `among` that meet all the conditions."""
    return np.flatnonzero(np.logical_and.reduce([among, *(run.mask for run in runs)]))


def less_stratum_means(amounts: Floats, strata: Array, weights: Floats | None) -> Floats:
    """Return weighted amounts less what a row of that weight has on average in its stratum.

    >>> less_stratum_means(np.array([1.0, 3.0, 10.0]), np.array([0, 0, 1]), None).tolist()
    [-1.0, 1.0, 0.0]
    """
    means = np.bincount(strata, amounts) / np.maximum(np.bincount(strata, weights), 1e-300)
    return np.asarray(amounts - apply_weights(means[strata], weights))


def variance_explained(codes: Array, truth: Array, *, has_classes: bool) -> float:
    """Return the share of the outcome's variance that the mean for each code explains, adjusted for their number.

    This is the adjusted R² of a one-way analysis of variance: of the classes' indicators, or of a number's ranks.

    >>> variance_explained(np.array([0, 0, 1, 1]), np.array([2, 2, 0, 0]), has_classes=True)
    1.0
    """
    if has_classes:
        targets = [(truth == label).astype(float) for label in np.unique(truth)]
    else:
        targets = [np.searchsorted(np.sort(truth), truth).astype(float)]
    total = sum(float(target.var()) for target in targets)
    n_spare_rows = len(codes) - len(np.unique(codes))
    if not total or not n_spare_rows:
        return 0.0
    unexplained = sum(float(less_stratum_means(target, codes, None).var()) for target in targets)
    return 1 - unexplained / total * (len(codes) - 1) / n_spare_rows


def _to_bounds(runs: _Runs) -> list[Bound]:
    """Return the tests that pick the rows of all the runs, in the alphabetical order of their columns."""
    ordered = sorted(runs, key=lambda run: run.column.name)
    return [bound for run in ordered for bound in run.column.to_bounds(run.first, run.last)]
