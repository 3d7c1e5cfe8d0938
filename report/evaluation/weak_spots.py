"""Finding weak spots: the segments in which a baseline is cheaper than a model that holds its own elsewhere.

Candidates are searched for on some rows and confirmed on others, since the worst of thousands of segments always looks
bad on the rows that picked it. The config's own segments were picked by nobody's search, and get all the test rows.
docs/method.md describes the method under "Weak spots".
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from report.dataset.conditions import Condition, write_condition
from report.dataset.headers import names_a_protected_trait
from report.dataset.profile import FeatureValues, RowSample, may_be_personal
from report.evaluation.base import Evaluation
from report.evaluation.segment_costs import PricedRows, Rivalry
from report.planning.column_sample import ColumnSample
from report.predictions import Rows
from report.results.weak_spots import Comparison, WeakSpot
from report.stats.arrays import Array, evenly_spaced_indices, weighted_mean
from report.stats.hypothesis_tests import SIGNIFICANCE_LEVEL, quantile_bins
from report.stats.rounding import MIN_PUBLISHED_ROWS
from report.stats.subgroups import (
    MAX_SHARE,
    BinnedColumn,
    Bound,
    Subgroup,
    SubgroupSearch,
    bin_labels,
    bin_numbers,
    less_stratum_means,
)
from report.stats.time_blocks import N_TIME_BLOCKS, cut_into_periods

MIN_SHARE_OF_SAVING = 0.02
"""A weak spot is material if its extra cost is this share of the model's saving. It is a judgement."""

# The candidates of a search share the significance level like this, the likeliest first. One that is confirmed hands
# its share on to the next. This is the fallback procedure (Wiens, 2003), which keeps the family-wise error rate.
_SHARES_OF_LEVEL = (0.8, 0.1, 0.05, 0.05)
# These are judgements. A reader acts on a few weak spots, and a leak is gross enough to show on few rows.
_MAX_WEAK_SPOTS = 10
_MAX_LEAK_TEST_ROWS = 10_000
_N_OUTPUT_BINS = 10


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
        confirmed = list(self._test_named_segments())
        for search_rows, confirming_rows in self._divide_rows():
            confirmed += self._confirm(self._search(search_rows, len(confirming_rows.priced)), confirming_rows)

        spots: list[WeakSpot] = []
        is_covered = np.zeros(len(self.test.priced), dtype=bool)
        # Of two that overlap, the narrower says better where the fault is, unless it misses much of the cost.
        for spot, mask in sorted(confirmed, key=_concentration, reverse=True):
            if spot.segment is not None or self._adds_to(spot.baseline, mask, is_covered):
                spots.append(spot)
                is_covered |= mask
        if not spots or not self.rivalry.holds_its_own(self.test.priced.take(~is_covered)):
            return []
        return spots[:_MAX_WEAK_SPOTS]

    def _adds_to(self, baseline: str, mask: Array, is_covered: Array) -> bool:
        """Return whether a segment of the sampled test rows is still weak without those of the spots already listed."""
        if not (mask & is_covered).any():
            return True
        return self.rivalry.is_proven_cheaper(baseline, self.test.priced.take(mask & ~is_covered), SIGNIFICANCE_LEVEL)

    # The config's segments

    def _test_named_segments(self) -> Iterator[_Confirmed]:
        """Yield the groups of the config's segments that are weak spots, with the Bonferroni correction."""
        if not self.sample.segments:
            return
        priced = self.rivalry.price_test_rows()
        n_groups = sum(len(segment.conditions) - 1 for segment in self.sample.segments.values())
        alpha = SIGNIFICANCE_LEVEL / max(n_groups * len(self.rivalry.baselines), 1)
        extra_costs = self.rivalry.row_extra_costs(priced)
        for name, segment in self.sample.segments.items():
            codes = priced.rows.segments[name]
            sums = {baseline: np.bincount(codes, amounts) for baseline, amounts in extra_costs.items()}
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

    def _search(self, search_rows: _Sample, n_confirming_rows: int) -> Iterator[Subgroup]:
        """Yield the candidates, the likeliest first. Each is searched for among the rows that the earlier ones left."""
        priced = search_rows.priced
        rows = priced.rows
        extra_costs = self.rivalry.row_extra_costs(priced)
        answers = _bin_alike(rows.outputs[self.rivalry.output_source])
        search = SubgroupSearch(
            extra_costs,
            # Where the model is sound, no column tells more about a row's extra cost than the model's own answer does.
            hints={key: less_stratum_means(costs, answers, rows.weight) for key, costs in extra_costs.items()},
            # The model is at fault where it costs more than it does on other rows with the same outcome.
            faults=less_stratum_means(priced.option.row_costs(), _bin_alike(rows.truth), rows.weight),
            groups=rows.group,
            min_rows=math.ceil(MIN_PUBLISHED_ROWS * max(len(priced) / n_confirming_rows, 1)),
            is_allowed=lambda baseline, mask: self.rivalry.has_room(baseline, priced.take(mask)),
        )
        columns = [_bin_column(name, search_rows.columns[name]) for name in self.sample.searched]
        is_left = np.ones(len(priced), dtype=bool)
        while subgroup := search.find_best(columns, is_left):
            leaky_columns = {bound.column for bound in subgroup.bounds if self.is_leaky(bound.column)}
            if leaky_columns:
                columns = [column for column in columns if column.name not in leaky_columns]
            else:
                is_left &= ~subgroup.mask
                yield subgroup

    def _confirm(self, candidates: Iterator[Subgroup], confirming_rows: _Sample) -> Iterator[_Confirmed]:
        """Yield the candidates whose baseline is proven cheaper on the confirming rows."""
        alpha = 0.0
        is_left = np.ones(len(confirming_rows.priced), dtype=bool)
        for share, candidate in zip(_SHARES_OF_LEVEL, candidates, strict=False):
            alpha += share * SIGNIFICANCE_LEVEL
            inside = confirming_rows.select(candidate.bounds)
            # A candidate must not be proven by the rows that it shares with an earlier weak spot.
            parts = [inside] if is_left[inside].all() else [inside & is_left, inside]
            priced = confirming_rows.priced
            if not all(self.rivalry.is_proven_cheaper(candidate.key, priced.take(part), alpha) for part in parts):
                alpha = 0.0
                continue
            is_left &= ~inside
            in_test = self.test.select(candidate.bounds)
            condition = write_condition(_to_comparison(bound, self.test.columns) for bound in candidate.bounds)
            share_of_rows = weighted_mean(in_test, self.sample.test.weights)
            spot = self._measure(condition, priced.take(inside), self.test.priced.rows.mean(in_test), share_of_rows)
            is_protected = any(names_a_protected_trait(bound.column) for bound in candidate.bounds)
            yield _Confirmed(spot.replace(protected=is_protected), in_test)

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
