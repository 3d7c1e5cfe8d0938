"""Comparing one option with its baselines on a part of the rows, and whether a baseline could take that part over."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

from report.dataset.column_sample import SampledRows
from report.evaluation.base import Evaluation
from report.evaluation.deciding import price_option
from report.evaluation.limits import workload_shares
from report.predictions import Ledger, Rows, estimate_saving
from report.results import Estimate
from report.stats.arrays import Floats, Index, apply_weights
from report.stats.decisions import ClassLedger
from report.stats.rounding import MIN_PUBLISHED_ROWS

# With many classes there is a baseline for each. This is a judgement, which bounds the time.
_MAX_BASELINES = 8
_REPORTED_LEVEL = 0.95
# A workload that passes its limit by less than this share does so by floating-point rounding alone.
_SHARE_TOLERANCE = 1e-9


@dataclass(frozen=True)
class PricedRows:
    """Some rows, with the ledgers of an option and of its baselines."""

    rows: Rows
    option: Ledger
    baselines: dict[str, Ledger]
    n_cases_in_whole: float
    """The number of cases in the set that the rows were selected from, which stands for all the study's rows."""

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def share(self) -> float:
        """The share of the whole that these rows make up."""
        return self.rows.n_cases / self.n_cases_in_whole

    def as_whole(self) -> "PricedRows":
        """Return the same rows as a sample that stands for all the study's rows, and not as a segment of them."""
        return replace(self, n_cases_in_whole=self.rows.n_cases)

    def take(self, index: Index) -> "PricedRows":
        """Return the selected rows, as a part of the same whole."""
        baselines = {name: ledger.take(index) for name, ledger in self.baselines.items()}
        return PricedRows(self.rows.take(index), self.option.take(index), baselines, self.n_cases_in_whole)


@dataclass(frozen=True)
class Rivalry:
    """An option and the baselines that could decide some of its rows. A `name` of None means the judged model."""

    evaluation: Evaluation
    name: str | None

    @property
    def option(self) -> str:
        """The option's id."""
        return self.name or str(self.evaluation.judged_model)

    @property
    def output_source(self) -> str:
        """The id of the option whose output it decides by."""
        return self.evaluation.spec.output_source(self.option)

    @cached_property
    def baselines(self) -> list[str]:
        """The ids of the cheapest baselines that can be deployed. Its own output under another policy is none."""
        evaluation = self.evaluation
        spec = evaluation.spec
        rivals = [
            rival
            for rival in evaluation.rivals(self.name)
            if not spec.is_control(rival) and spec.output_source(rival) != self.output_source
        ]
        return sorted(rivals, key=lambda rival: evaluation.ledger(rival).total)[:_MAX_BASELINES]

    @property
    def saving(self) -> float:
        """What the option saves over the cheapest of them on all the test rows."""
        return float(self.evaluation.ledger(self.baselines[0]).total - self.evaluation.ledger(self.name).total)

    # Pricing

    def price_test_rows(self, sample: SampledRows | None = None) -> PricedRows:
        """Return the test rows, or a sample of them, with the decisions that the evaluation has made."""
        evaluation = self.evaluation
        rows = evaluation.test
        baselines = {baseline: evaluation.ledger(baseline) for baseline in self.baselines}
        priced = PricedRows(rows, evaluation.ledger(self.name), baselines, rows.n_cases)
        if sample is None:
            return self._reweight(priced, None)
        return self._reweight(priced.take(sample.positions), sample.weights)

    def price_development_rows(self, sample: SampledRows) -> PricedRows:
        """Return a sample of the development rows, decided by the policies that would be deployed."""
        evaluation = self.evaluation
        rows = _with_sampling_weights(evaluation.predictions.development.take(sample.positions), sample.weights)

        def price(name: str) -> Ledger:
            return price_option(rows, evaluation.spec, name, evaluation.policies[name])

        baselines = {baseline: price(baseline) for baseline in self.baselines}
        return PricedRows(rows, price(self.option), baselines, rows.n_cases)

    def _reweight(self, priced: PricedRows, sampling_weights: Floats | None) -> PricedRows:
        """Return the rows as a whole of their own, with their decisions priced under any sampling weights.

        A stated prevalence fixes the classes' shares in the whole and not in a segment, whose interval must ignore it.
        """
        spec = self.evaluation.spec
        if not spec.task.flags_rows or (sampling_weights is None and not spec.prevalence):
            return priced.as_whole()
        rows = _with_sampling_weights(priced.rows, sampling_weights)

        def reprice(ledger: Ledger) -> Ledger:
            return spec.task.price(ledger.decisions, rows, spec.replace(prevalence=None))

        baselines = {baseline: reprice(ledger) for baseline, ledger in priced.baselines.items()}
        return PricedRows(rows, reprice(priced.option), baselines, rows.n_cases)

    # Costs

    def row_extra_costs(self, priced: PricedRows) -> Iterator[tuple[str, Floats]]:
        """Yield each baseline with each row's cost under the option less its cost under that, with the row's weight."""
        option_costs = priced.option.row_costs()
        for baseline, ledger in priced.baselines.items():
            surcharge = apply_weights(self._surcharge_per_case(baseline, priced.rows), priced.rows.weight)
            yield baseline, option_costs - ledger.row_costs() - surcharge

    def _surcharge_per_case(self, baseline: str, rows: Rows) -> float:
        """Return how much more a baseline charges for a case. One that charges less gets no credit for that.

        A segment in which the option decides well is no weak spot, even if a free baseline decides it alike.
        """
        spec = self.evaluation.spec
        baseline_price = rows.mean(spec.running_costs(baseline, rows).variable)
        option_price = rows.mean(spec.running_costs(self.option, rows).variable)
        return max(baseline_price - option_price, 0)

    def _cost_difference(self, baseline: str, part: PricedRows, level: float) -> Estimate:
        """Return the cost of the option's decisions on these rows less that of a baseline's, with its interval."""
        dependence = self.evaluation.dependence_among(part.rows)
        difference = estimate_saving(part.baselines[baseline], part.option, dependence, level=level)
        return difference.stretch(self.evaluation.cross_fit_stretch(self.name, baseline))

    def _extra_cost(self, baseline: str, part: PricedRows, level: float) -> Estimate:
        """Return what handing these rows to a baseline would save, after its full fixed cost and any surcharge."""
        fixed_cost = self.evaluation.spec.running_costs(baseline, part.rows).fixed * part.n_cases_in_whole
        surcharge = self._surcharge_per_case(baseline, part.rows) * part.rows.n_cases
        return self._cost_difference(baseline, part, level).plus(-fixed_cost - surcharge)

    # Conclusions

    def has_room(self, baseline: str, part: PricedRows) -> bool:
        """Return whether the limits leave room for the further work that a baseline would do on these rows.

        Under a limit, a good model passes over rows that would be worth acting on. They are no weak spot.
        """
        limits = self.evaluation.spec.limits
        if not limits:
            return True
        overall, by_option, by_baseline = (
            workload_shares(cast(ClassLedger, ledger))
            for ledger in (self.evaluation.ledger(self.name), part.option, part.baselines[baseline])
        )
        for key, limit in limits.items():
            added = (getattr(by_baseline, key) - getattr(by_option, key)) * part.share
            if added > max(limit - getattr(overall, key), 0) + _SHARE_TOLERANCE:
                return False
        return True

    def is_proven_cheaper(self, baseline: str, part: PricedRows, alpha: float) -> bool:
        """Return whether a baseline should take over these test rows, by a one-sided test at the level `alpha`."""
        if len(part) < MIN_PUBLISHED_ROWS or part.baselines[baseline].total >= part.option.total:
            return False
        return self.has_room(baseline, part) and self._extra_cost(baseline, part, 1 - 2 * alpha).is_proven

    def best_substitute(self, part: PricedRows) -> tuple[str, Estimate]:
        """Return the cheapest of the baselines that are proven cheaper on these rows, and what it would save."""
        savings = {
            baseline: self._extra_cost(baseline, part, _REPORTED_LEVEL)
            for baseline in self.baselines
            if self.is_proven_cheaper(baseline, part, (1 - _REPORTED_LEVEL) / 2)
        }
        return max(savings.items(), key=lambda item: item[1].number)

    def holds_its_own(self, part: PricedRows) -> bool:
        """Return whether the option is proven cheaper than each trivial baseline here, and no other beats it."""
        if len(part) < MIN_PUBLISHED_ROWS:
            return False
        spec = self.evaluation.spec
        for baseline in self.baselines:
            difference = self._cost_difference(baseline, part, _REPORTED_LEVEL)
            is_trivial = spec.output_source(baseline) not in spec.options
            if difference.is_proven or (is_trivial and not difference.negate().is_proven):
                return False
        return True


def _with_sampling_weights(rows: Rows, sampling_weights: Floats | None) -> Rows:
    if sampling_weights is None:
        return rows
    return replace(rows, weight=apply_weights(sampling_weights, rows.weight))
