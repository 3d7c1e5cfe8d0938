"""Finding weak spots: the segments in which a baseline is cheaper than a model that holds its own elsewhere.

Candidates are searched for on some rows and confirmed on others, since the worst of thousands of segments always looks
bad on the rows that picked it. The config's own segments were picked by nobody's search, and get all the test rows.
docs/method/diagnosis.md describes the method.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from report.dataset.column_sample import ColumnSample
from report.dataset.conditions import Condition, write_condition
from report.dataset.headers import names_a_protected_trait
from report.dataset.profile import FeatureValues, RowSample, may_be_personal
from report.evaluation.base import Evaluation
from report.evaluation.segment_costs import PricedRows, Rivalry
from report.predictions import Rows
from report.results.weak_spots import Comparison, WeakSpot
from report.stats.arrays import Array, evenly_spaced_indices, weighted_mean
from report.stats.hypothesis_tests import SIGNIFICANCE_LEVEL, quantile_bins
from report.stats.rounding import MIN_PUBLISHED_ROWS
from report.stats.subgroups import (
    MAX_SHARE,
    BinnedColumn,
    Bound,
    SubgroupSearch,
    bin_labels,
    bin_numbers,
    less_stratum_means,
    variance_explained,
)
from report.stats.time_blocks import N_TIME_BLOCKS, cut_into_periods

MIN_SHARE_OF_SAVING = 0.02
"""A weak spot is material if its extra cost is this share of the model's saving. It is a judgement."""

# A column is taken for a leak if it explains this many times as much of the outcome's variance as the model does, and
# at least this share of it. Both are judgements: the model's own inputs, or a cause of its fault, stay well below.
_MAX_LEAD_OF_COLUMN = 2
_MIN_VARIANCE_OF_LEAK = 0.1
# These are judgements, which bound the time and keep the list short.
_MAX_CANDIDATES = 6
_MAX_WEAK_SPOTS = 10
_MAX_LEAK_TEST_ROWS = 10_000
_N_OUTPUT_BINS = 10
_MIN_SHARE_INSIDE = 0.9


class _Sample(NamedTuple):
    """Some priced rows, with their values in the table's columns."""

    priced: PricedRows
    columns: dict[str, FeatureValues]

    def take(self, mask: Array) -> "_Sample":
        columns = {name: replace(column, values=column.values[mask]) for name, column in self.columns.items()}
        return _Sample(self.priced.take(mask).as_whole(), columns)

    def select(self, bounds: Sequence[Bound]) -> Array:
        """Return a mask of the rows that pass all the bounds."""
        return np.asarray(np.logical_and.reduce([bound.holds(self.columns[bound.column].values) for bound in bounds]))


class _Confirmed(NamedTuple):
    """A weak spot, with a mask of its rows among the sampled test rows."""

    spot: WeakSpot
    mask: Array

    def is_part_of(self, other: "_Confirmed") -> bool:
        """Return whether nearly all its rows lie in another weak spot, which is at least half as bad row for row."""
        is_inside = (self.mask & other.mask).sum() >= _MIN_SHARE_INSIDE * self.mask.sum()
        return bool(is_inside and 2 * other.spot.extra_cost_per_row >= self.spot.extra_cost_per_row)


def find_weak_spots(
    evaluation: Evaluation, sample: ColumnSample, names: Sequence[str | None], has_leak: Callable[[RowSample], bool]
) -> list[WeakSpot]:
    """Return the weak spots of the named options, the costliest first. None stands for the judged model.

    `has_leak` tells whether a sample's features give its target away. No weak spot is defined by such a column.
    """

    @cache
    def is_leaky(column: str) -> bool:
        if column not in sample.test.columns:
            return False
        inspected = evenly_spaced_indices(len(sample.test.positions), _MAX_LEAK_TEST_ROWS)
        rows = evaluation.test.take(sample.test.positions[inspected])
        values = sample.test.columns[column]
        return has_leak(RowSample(rows, {column: replace(values, values=values.values[inspected])}))

    rivalries = [Rivalry(evaluation, name) for name in names]
    spots = [spot for rivalry in rivalries if rivalry.baselines for spot in _Diagnosis(rivalry, sample, is_leaky).run()]
    return sorted(spots, key=lambda spot: -spot.extra_cost.number)


@dataclass(frozen=True)
class _Diagnosis:
    """The search for the weak spots of one option."""

    rivalry: Rivalry
    sample: ColumnSample
    is_leaky: Callable[[str], bool]

    @cached_property
    def test(self) -> _Sample:
        """The sampled test rows."""
        return _Sample(self.rivalry.price_test_rows(self.sample.test), self.sample.test.columns)

    def run(self) -> list[WeakSpot]:
        """Return the confirmed weak spots, or none if the option fails as a whole and not in places."""
        named = list(self._test_named_segments())
        found = [spot for sides in self._divide_rows() for spot in self._search_and_confirm(*sides)]
        listed = self._without_repeats(named, found)
        if not listed:
            return []
        is_covered = np.logical_or.reduce([mask for _, mask in listed])
        if not self.rivalry.holds_its_own(self.test.priced.take(~is_covered)):
            return []
        return sorted((spot for spot, _ in listed), key=lambda spot: -spot.extra_cost.number)[:_MAX_WEAK_SPOTS]

    def _without_repeats(self, named: list[_Confirmed], found: list[_Confirmed]) -> list[_Confirmed]:
        """Return the config's weak spots, and those from the search that say something new."""
        unnamed = [entry for entry in found if not any(map(entry.is_part_of, named))]
        listed: list[_Confirmed] = []
        # Of two that overlap, the narrower says better where the fault is, unless it misses much of the cost.
        for entry in sorted(named + unnamed, key=_concentration, reverse=True):
            if entry.spot.segment is not None or self._adds_to(listed, entry):
                listed = [other for other in listed if other.spot.segment is not None or not other.is_part_of(entry)]
                listed.append(entry)
        return listed

    def _adds_to(self, listed: list[_Confirmed], entry: _Confirmed) -> bool:
        """Return whether a segment is still weak without the rows of the weak spots that are already listed."""
        is_new = np.logical_and.reduce([entry.mask, *(~other.mask for other in listed)])
        if np.array_equal(is_new, entry.mask):
            return True
        return self.rivalry.is_proven_cheaper(entry.spot.baseline, self.test.priced.take(is_new), SIGNIFICANCE_LEVEL)

    # The config's segments

    def _test_named_segments(self) -> Iterator[_Confirmed]:
        """Yield the groups of the config's segments that are weak spots, with the Bonferroni correction."""
        if not self.sample.segments:
            return
        priced = self.rivalry.price_test_rows()
        n_groups = sum(len(segment.conditions) - 1 for segment in self.sample.segments.values())
        alpha = SIGNIFICANCE_LEVEL / max(n_groups * len(self.rivalry.baselines), 1)
        sums_by_segment: dict[str, dict[str, Array]] = {name: {} for name in self.sample.segments}
        for baseline, extra_costs in self.rivalry.row_extra_costs(priced):
            for name, sums in sums_by_segment.items():
                sums[baseline] = np.bincount(priced.rows.segments[name], extra_costs)

        for name, sums in sums_by_segment.items():
            segment = self.sample.segments[name]
            codes = priced.rows.segments[name]
            for code in np.flatnonzero(np.max(list(sums.values()), axis=0) > 0).tolist():
                condition = segment.conditions[code]
                in_group = codes == code
                if condition is None or in_group.mean() > MAX_SHARE:
                    continue
                group = priced.take(in_group)
                cheaper = [baseline for baseline in sums if sums[baseline][code] > 0]
                if not any(self.rivalry.is_proven_cheaper(baseline, group, alpha) for baseline in cheaper):
                    continue
                if not any(map(self.is_leaky, segment.columns)):
                    spot = self._measure(condition, group, group.share, float(in_group.mean()))
                    spot = spot.replace(segment=name, protected=segment.is_protected)
                    yield _Confirmed(spot, in_group[self.sample.test.positions])

    # The search

    def _divide_rows(self) -> Iterator[tuple[_Sample, _Sample]]:
        """Yield the rows to search together with the rows that confirm, once or twice.

        The development rows are searched if there are any. If not, or if they are older and so cannot show a recent
        fault, one half of the test rows is.
        """
        if not self.sample.searched:
            return
        development = self.sample.development
        if len(development.positions):
            yield _Sample(self.rivalry.price_development_rows(development), development.columns), self.test
        if not len(development.positions) or self.rivalry.evaluation.past_periods is not None:
            is_searched = _halve(self.test.priced.rows, self.sample.seed)
            if is_searched.any() and not is_searched.all():
                yield self.test.take(is_searched), self.test.take(~is_searched)

    def _search_and_confirm(self, search_rows: _Sample, confirming_rows: _Sample) -> Iterator[_Confirmed]:
        """Yield the likeliest candidate if it is confirmed, then the likeliest among the other rows, and so on.

        Stopping at the first that is not confirmed keeps the family-wise error rate with no further correction. This is
        known as fixed-sequence testing.
        """
        priced = search_rows.priced
        answers = _bin_alike(priced.rows.outputs[self.rivalry.output_source])
        search = self._prepare_search(priced, answers, len(confirming_rows.priced))
        columns = {name: _bin_column(name, search_rows.columns[name]) for name in self.sample.searched}
        is_unsearched = np.ones(len(priced), dtype=bool)
        is_unclaimed = np.ones(len(confirming_rows.priced), dtype=bool)

        for _ in range(_MAX_CANDIDATES):
            candidate = search.find_best(list(columns.values()), is_unsearched)
            if candidate is None:
                return
            inside = confirming_rows.select(candidate.bounds)
            if not self._is_confirmed(candidate.key, confirming_rows.priced, inside, is_unclaimed):
                return
            names = {bound.column for bound in candidate.bounds}
            leaky = [name for name in names if self._seems_known_late(columns[name], priced, answers, ~candidate.mask)]
            if leaky:
                columns = {name: column for name, column in columns.items() if name not in leaky}
                continue
            is_unsearched &= ~candidate.mask
            is_unclaimed &= ~inside
            yield self._record(candidate.bounds, confirming_rows.priced.take(inside))

    def _prepare_search(self, priced: PricedRows, answers: Array, n_confirming_rows: int) -> SubgroupSearch:
        """Return the search for rows on which the option costs more than a baseline. `answers` bins its output."""
        rows = priced.rows
        extra_costs = dict(self.rivalry.row_extra_costs(priced))
        return SubgroupSearch(
            extra_costs,
            # Where the model is sound, no column tells more about a row's extra cost than the model's own answer does.
            hints={key: less_stratum_means(costs, answers, rows.weight) for key, costs in extra_costs.items()},
            # The model is at fault where it costs more than it does on other rows with the same outcome.
            faults=less_stratum_means(priced.option.row_costs(), _bin_alike(rows.truth), rows.weight),
            groups=rows.group,
            min_rows=math.ceil(MIN_PUBLISHED_ROWS * max(len(priced) / n_confirming_rows, 1)),
            is_allowed=lambda baseline, mask: self.rivalry.has_room(baseline, priced.take(mask)),
        )

    def _is_confirmed(self, baseline: str, priced: PricedRows, inside: Array, is_unclaimed: Array) -> bool:
        """Return whether a baseline is proven cheaper on a segment, even without the rows of earlier weak spots."""
        parts = [inside] if is_unclaimed[inside].all() else [inside & is_unclaimed, inside]
        return all(self.rivalry.is_proven_cheaper(baseline, priced.take(part), SIGNIFICANCE_LEVEL) for part in parts)

    def _seems_known_late(self, column: BinnedColumn, priced: PricedRows, answers: Array, is_outside: Array) -> bool:
        """Return whether a column seems to be filled in after the outcome, so that no decision could go by it.

        That is so if it leaks the target. It is also so if no model is known to read it, and yet on its own it predicts
        the outcome far better than the option does, even outside the segment in which the option fails.
        """
        if self.is_leaky(column.name):
            return True
        if column.name in self.sample.features:
            return False
        truth = priced.rows.truth[is_outside]
        has_classes = bool(self.rivalry.evaluation.spec.classes)
        by_column = variance_explained(column.codes[is_outside], truth, has_classes=has_classes)
        by_option = variance_explained(answers[is_outside], truth, has_classes=has_classes)
        return by_column > max(_MAX_LEAD_OF_COLUMN * by_option, _MIN_VARIANCE_OF_LEAK)

    # The records

    def _record(self, bounds: Sequence[Bound], confirming: PricedRows) -> _Confirmed:
        """Return the record of a segment that the search found, and that its `confirming` rows have confirmed."""
        in_test = self.test.select(bounds)
        condition = write_condition(_to_comparison(bound, self.test.columns) for bound in bounds)
        share_of_rows = weighted_mean(in_test, self.sample.test.weights)
        spot = self._measure(condition, confirming, self.test.priced.rows.mean(in_test), share_of_rows)
        is_protected = any(names_a_protected_trait(bound.column) for bound in bounds)
        return _Confirmed(spot.replace(protected=is_protected), in_test)

    def _measure(self, condition: Condition, confirming: PricedRows, share: float, share_of_rows: float) -> WeakSpot:
        """Return the record of a segment that has these shares of the test's cases and of its rows.

        Its extra cost is that of its `confirming` rows, scaled to all its test rows.
        """
        evaluation = self.rivalry.evaluation
        baseline, extra_cost = self.rivalry.best_substitute(confirming)
        n_cases = share * evaluation.test.n_cases
        extra_cost = extra_cost.times(n_cases / confirming.rows.n_cases)
        # The weights of an assumed prevalence are not counts of cases, so the rows are counted instead.
        n_rows = share_of_rows * len(evaluation.test) if evaluation.spec.prevalence else n_cases
        return WeakSpot(
            condition=condition.text,
            comparisons=condition.comparisons,
            model=self.rivalry.option,
            baseline=baseline,
            rows=round(n_rows),
            share=share,
            confirmed_on=len(confirming),
            extra_cost=extra_cost,
            extra_cost_per_row=extra_cost.number / n_cases,
            material=extra_cost.number >= MIN_SHARE_OF_SAVING * abs(self.rivalry.saving),
        )


def _concentration(confirmed: _Confirmed) -> float:
    """Return a weak spot's extra cost over the root of its size, which ranks them much as their z-scores would."""
    return confirmed.spot.extra_cost.number / math.sqrt(confirmed.spot.share)


def _halve(rows: Rows, seed: int) -> Array:
    """Return a mask of half of the rows, which share neither groups nor, failing those, dates with the others.

    Dated rows are cut into runs of days that take turns, so that each half covers the whole time.
    """
    rng = np.random.default_rng([seed, 4])  # The 4 keeps these draws apart from those of the split.
    if rows.group is not None:
        groups, codes = np.unique(rows.group, return_inverse=True)
        return np.asarray(rng.permutation(len(groups))[codes] % 2 == 0)
    periods = [] if rows.time is None else cut_into_periods(rows.time, 2 * N_TIME_BLOCKS)
    if len(periods) < N_TIME_BLOCKS:
        return np.asarray(rng.permutation(len(rows)) % 2 == 0)
    is_searched = np.zeros(len(rows), dtype=bool)
    is_searched[np.concatenate(periods[-2::-2])] = True
    return is_searched


def _bin_alike(values: Array) -> Array:
    """Return a code that the rows share whose outcome, or whose answer from an option, is much the same."""
    if values.ndim == 2:
        is_confident = quantile_bins(values.max(axis=1), 2) > 0
        return np.asarray(2 * values.argmax(axis=1) + is_confident)
    if values.dtype.kind == "f":
        return quantile_bins(values, _N_OUTPUT_BINS)
    return values.astype(np.intp) + 1  # A missing label has the code −1.


def _bin_column(name: str, column: FeatureValues) -> BinnedColumn:
    labels = column.labels
    if labels is None:
        return bin_numbers(name, column.values)
    return bin_labels(name, column.values, lambda code: not may_be_personal(str(labels[code])))


def _to_comparison(bound: Bound, columns: dict[str, FeatureValues]) -> Comparison:
    if bound.operator == "missing":
        return Comparison(column=bound.column, operator="missing")
    labels = columns[bound.column].labels
    value = bound.value if labels is None else str(labels[int(bound.value)])
    return Comparison(column=bound.column, operator=bound.operator, value=value)
