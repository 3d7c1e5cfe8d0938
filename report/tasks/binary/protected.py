"""Fairness metrics: how often each group of a protected column gets the favourable decision.

The favourable decision is the one that people would rather get. Unless the config names it, both are measured.
"""

import math
from typing import Literal, NamedTuple

from report.evaluation.base import Evaluation
from report.results import Estimate, OptionDetails, SegmentBin
from report.results.classification import ProtectedGroup
from report.results.method import Favourable
from report.stats.arrays import Array, Floats, indices_by_code, take_optional
from report.stats.hypothesis_tests import higher_rate_p_value
from report.stats.intervals import ratio_of_totals, wilson_interval
from report.stats.prices import ACT, PASS
from report.stats.sampling_error import design_effect, z_critical_value
from report.tasks.binary.policies import corrected_labels

Decision = Literal["pass", "act"]
Treatment = dict[str, list[ProtectedGroup]]
"""How often the groups of each protected column get one decision."""


class _SelectionRate(NamedTuple):
    """The share of a group that gets the favourable decision."""

    share: float
    n_effective: float
    """The number of independent, unweighted rows that would measure the share as precisely."""

    @property
    def n_favoured(self) -> float:
        """The favourable decisions among `n_effective` rows."""
        return self.share * self.n_effective


def option_details(evaluation: Evaluation, name: str) -> OptionDetails:
    """Return how an option treats the groups of each protected column on the test rows."""
    spec = evaluation.spec

    def measure(action: int) -> Treatment:
        return {column: _compare_groups(evaluation, name, column, action) for column in spec.protected}

    if spec.favourable == "either":
        return OptionDetails(treatment=measure(PASS), treatment_if_act=measure(ACT))
    return OptionDetails(treatment=measure(ACT if spec.favourable == "act" else PASS))


def treatment_by_decision(option: OptionDetails, favourable: Favourable) -> dict[Decision, Treatment]:
    """Return what `option_details` measured, by the decision that it takes to be the favourable one."""
    if favourable == "either":
        return {"pass": option.treatment, "act": option.treatment_if_act}
    return {favourable: option.treatment}


def _compare_groups(evaluation: Evaluation, name: str, column: str, action: int) -> list[ProtectedGroup]:
    """Return the metrics of each group of a column that has test rows, taking `action` as the favourable decision."""
    spec = evaluation.spec
    rows = evaluation.test
    favoured = evaluation.ledger(name).action_probability(action)
    all_groups = spec.segments[column]
    row_indices = indices_by_code(rows.segments[column], len(all_groups))
    groups = [
        (group, indices, _selection_rate(evaluation, favoured, indices))
        for group, indices in zip(all_groups, row_indices, strict=True)
        if len(indices)
    ]
    comparable_rates = [selection for group, _, selection in groups if _is_comparable(group)]
    best = max(comparable_rates, default=_SelectionRate(0, 0))
    return [
        ProtectedGroup(
            **dict(group),
            rows=round(rows.select_options().take(indices).n_cases),
            favourable=wilson_interval(selection.n_favoured, selection.n_effective, "no_rows"),
            ratio=_selection_ratio(selection, best) if _is_comparable(group) and best.share else None,
            chance=higher_rate_p_value(best.n_favoured, best.n_effective, selection.n_favoured, selection.n_effective),
            actual_to_expected=_actual_to_expected(evaluation, name, indices),
        )
        for group, indices, selection in groups
    ]


def _is_comparable(group: SegmentBin) -> bool:
    """Return whether a group is one value or range of its column, and not the pooled rare values or the empty cells."""
    return group.kind in ("value", "range")


def _selection_rate(evaluation: Evaluation, favoured: Floats, indices: Array) -> _SelectionRate:
    """Return the selection rate of the test rows at `indices`. `favoured` holds a probability for every test row."""
    group_rows = evaluation.test.select_options().take(indices)
    clusters = take_optional(evaluation.dependence.clusters, indices)
    variance_inflation = design_effect(favoured[indices], clusters, group_rows.weight)
    return _SelectionRate(share=group_rows.mean(favoured[indices]), n_effective=group_rows.n_cases / variance_inflation)


def _selection_ratio(selection: _SelectionRate, best: _SelectionRate) -> Estimate:
    """Return a group's selection rate over the best group's, with Katz's 95% interval on the log scale.

    Half a case is added to each count, so that a count of 0 has an interval too. See Katz, Baptista, Azen and Pike
    (1978), Obtaining confidence intervals for the risk ratio in cohort studies.
    """
    value = selection.share / best.share
    if selection == best:
        return Estimate(value=value)
    n_favoured = selection.n_favoured + 0.5
    n_rows = selection.n_effective + 0.5
    n_best_favoured = best.n_favoured + 0.5
    n_best_rows = best.n_effective + 0.5
    log_variance = 1 / n_favoured + 1 / n_best_favoured - (1 / n_rows + 1 / n_best_rows)
    error_factor = math.exp(z_critical_value(0.95) * math.sqrt(log_variance))
    centre = n_favoured / n_best_favoured * n_best_rows / n_rows
    return Estimate(value=value, low=min(centre / error_factor, value), high=max(centre * error_factor, value))


def _actual_to_expected(evaluation: Evaluation, name: str, indices: Array) -> Estimate | None:
    """Return the positives among the test rows at `indices` over the sum of their probabilities, if they have any."""
    spec = evaluation.spec
    scorer = spec.output_source(name)
    if not spec.gives_probabilities(scorer) or not spec.task.predicts_classes:
        return None
    rows = spec.answered_rows(name, evaluation.test.take(indices))
    if not len(rows):
        return None
    labels = corrected_labels(rows, spec, scorer)
    return ratio_of_totals(labels, rows.outputs[scorer], rows.weight, rows.group, 0.95)
