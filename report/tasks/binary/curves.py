"""What other thresholds would cost: the cost curves, the table of thresholds, and a policy that flags fewer rows.

The curves and the table come from the "tuning rows", on which the policy was chosen. Those are the development rows,
or the test rows in a study that has none or that tests by cross-validation.
"""

from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from report.evaluation import gain
from report.evaluation.base import Evaluation
from report.evaluation.deciding import unconstrained_decisions
from report.evaluation.limits import workload_shares
from report.evaluation.selection import Choices, apply_choices
from report.predictions import StudySpec, estimate_saving
from report.results import Choice, Curve, Estimate, GainPolicy, Policy, ThresholdPolicy, thresholds_are_money
from report.results.classification import LeanAlternative, ThresholdRow
from report.stats import threshold_search
from report.stats.arrays import MAX_CURVE_POINTS, Array, Floats, downsample_curve, ratio_estimate
from report.stats.decisions import ClassLedger
from report.stats.ranking import Ranking
from report.stats.threshold_search import Band, ThresholdSweep, sweep_thresholds
from report.tasks.binary import policies

# 0.9, 0.8 … 0.1, which readers expect in a table of thresholds on a probability.
_ROUND_THRESHOLDS = np.arange(9, 0, -1) / 10
# A judgement: round thresholds are easier to read, but say little if they give fewer different rows than this.
_MIN_DISTINCT_TABLE_ROWS = 3
# A leaner policy is shown if it flags at most this fraction of what the chosen one does. A judgement: a smaller drop
# in the workload is not worth a table.
_MAX_LEANER_FRACTION = 0.9


@dataclass(frozen=True)
class ThresholdAnalysis:
    """What other thresholds would do. The curves and the table are for a single threshold, without review."""

    cost_by_share: Curve | None = None
    """The total cost against the share of the rows that is flagged."""
    cost_by_threshold: Curve | None = None
    table: list[ThresholdRow] = field(default_factory=list)
    leaner_policy: LeanAlternative | None = None


@dataclass(frozen=True)
class _FallbackTotals:
    """The totals of the rows that an option leaves to its fallback baseline, and that no threshold affects."""

    cost: float = 0
    share: float = 0
    """These rows, as a share of all rows."""
    flagged: float = 0
    """The flagged ones among them, also as a share of all rows."""


def analyse_thresholds(evaluation: Evaluation, name: str) -> ThresholdAnalysis:
    """Return what an option with scores would cost at other thresholds."""
    spec = evaluation.spec
    policy = evaluation.policies[name]
    rows = spec.answered_rows(name, evaluation.predictions.tuning_rows)
    if isinstance(policy, GainPolicy):  # Such a policy ranks the rows by the gain of acting, and not by their score.
        expected_gains = gain.expected_gains(rows.outputs[name], policies.stated_prices(rows, spec), policy)
        rows = replace(rows, outputs={name: expected_gains.act})
    ranking = policies.score_ranking(rows, spec, name)
    cost_sweep = policies.sweep_option(rows, spec, name, repeats=evaluation.predictions.tuning_repeats, ranking=ranking)

    fallback = _fallback_totals(evaluation, name, spec)
    costs = cost_sweep.pass_all_cost + cost_sweep.pass_to_act.total + fallback.cost
    flagged = fallback.flagged + (1 - fallback.share) * cost_sweep.flagged_shares
    band = locate_band(policy, cost_sweep)
    points = _curve_points(cost_sweep, costs, band)
    cost_by_share = downsample_curve(flagged[points], costs[points])
    if thresholds_are_money(policy):  # No threshold on the score stands for such a policy.
        return ThresholdAnalysis(cost_by_share=cost_by_share)

    sign = spec.sign(name)
    finite_points = points[np.isfinite(cost_sweep.thresholds[points])]
    # The cuts descend, so they ascend already where the sign turns them back to the score's original scale.
    ascending_points = finite_points[::-1] if sign > 0 else finite_points
    return ThresholdAnalysis(
        cost_by_share=cost_by_share,
        cost_by_threshold=downsample_curve(sign * cost_sweep.thresholds[ascending_points], costs[ascending_points]),
        table=_threshold_table(evaluation, name, ranking, cost_sweep.thresholds),
        leaner_policy=_leaner_policy(evaluation, name, cost_sweep, band),
    )


def locate_band(policy: Policy, cost_sweep: ThresholdSweep) -> Band:
    """Return the positions of a policy's two thresholds among the descending cuts of a sweep."""
    if isinstance(policy, GainPolicy):
        policy = ThresholdPolicy(low=policy.low, high=policy.high)
    assert isinstance(policy, ThresholdPolicy)
    low, high = policy.bounds
    ascending_cuts = -cost_sweep.thresholds
    return Band(int(np.searchsorted(ascending_cuts, -low)), int(np.searchsorted(ascending_cuts, -high)))


def _fallback_totals(evaluation: Evaluation, name: str, spec: StudySpec) -> _FallbackTotals:
    """Return the totals of the tuning rows on which an option gives no answer, at the costs of `spec`."""
    rows = evaluation.predictions.tuning_rows
    unanswered = spec.fallback_mask(name, rows)
    if unanswered is None:
        return _FallbackTotals()
    decisions = unconstrained_decisions(rows, spec, name, evaluation.policies[name])
    fallback_ledger = cast(ClassLedger, spec.task.price(decisions, rows, spec)).take(unanswered)
    share = fallback_ledger.weighted_counts.sum() / rows.n_cases
    flagged, _ = workload_shares(fallback_ledger)
    cost = fallback_ledger.total / evaluation.predictions.tuning_repeats
    return _FallbackTotals(cost=cost, share=share, flagged=share * flagged)


def _curve_points(cost_sweep: ThresholdSweep, costs: Floats, band: Band) -> Array:
    """Return the positions in a sweep to plot, in order. They include the policy's thresholds and the cheapest cut.

    Half are evenly spaced in the share flagged, and half in the sweep, which is denser among the highest scores.
    """
    n_per_half = MAX_CURVE_POINTS // 2 - 2
    last = len(costs) - 1
    even_in_share = np.searchsorted(cost_sweep.flagged_shares, np.linspace(0, 1, n_per_half))
    even_in_sweep = np.linspace(0, last, n_per_half).astype(int)
    points = np.concatenate([even_in_share, even_in_sweep, band, [costs.argmin()]])
    return np.unique(points.clip(0, last))


def _threshold_table(evaluation: Evaluation, name: str, ranking: Ranking, all_cuts: Floats) -> list[ThresholdRow]:
    """Return the counts, rates and costs at up to nine thresholds, starting with the one that flags most."""
    spec = evaluation.spec
    repeats = evaluation.predictions.tuning_repeats
    cuts = _table_cuts(ranking, all_cuts, are_probabilities=spec.gives_probabilities(name))
    costs = _costs_at_cuts(evaluation, name, spec, ranking, cuts)
    scenario_costs = {
        scenario: _costs_at_cuts(evaluation, name, spec.with_assumptions(assumptions), ranking, cuts)
        for scenario, assumptions in spec.scenarios.items()
    }

    # A `prevalence` reweights the rates, and leaves the printed counts as they are in the data.
    counted_ranking = replace(ranking, weights=None) if spec.prevalence else ranking
    n_negative, n_positive = np.round(counted_ranking.class_sizes / repeats, 6).astype(int)
    counts = (np.transpose(counted_ranking.count_flagged(cuts)) / repeats).round().astype(int)
    weighted_fp, weighted_tp = ranking.count_flagged(cuts)
    weighted_flags = weighted_fp + weighted_tp

    table = []
    for index, cut in enumerate(cuts):
        fp, tp = counts[index].tolist()
        table.append(
            ThresholdRow(
                threshold=spec.sign(name) * cut,
                tp=tp,
                fp=fp,
                fn=max(n_positive - tp, 0),
                tn=max(n_negative - fp, 0),
                flagged=Estimate(value=weighted_flags[index] / ranking.class_sizes.sum()),
                precision=ratio_estimate(weighted_tp[index], weighted_flags[index], "nothing_flagged"),
                recall=ratio_estimate(weighted_tp[index], ranking.class_sizes[1], "no_positives"),
                cost=costs[index],
                scenarios={scenario: estimates[index] for scenario, estimates in scenario_costs.items()},
            )
        )
    return table[::-1]


def _table_cuts(ranking: Ranking, all_cuts: Floats, *, are_probabilities: bool) -> Floats:
    """Return the descending thresholds of the table: round ones if they tell the rows apart, and else the deciles."""
    deciles = ranking.decile_thresholds(all_cuts)
    flagged_at_round_thresholds = np.sum(ranking.count_flagged(_ROUND_THRESHOLDS), axis=0)
    n_distinct = len(np.unique(flagged_at_round_thresholds))
    if are_probabilities and n_distinct >= min(_MIN_DISTINCT_TABLE_ROWS, len(deciles)):
        return _ROUND_THRESHOLDS
    return deciles


def _costs_at_cuts(
    evaluation: Evaluation, name: str, spec: StudySpec, ranking: Ranking, cuts: Floats
) -> list[Estimate]:
    """Return the total cost of acting from each cut, at the costs of `spec`, which may be a scenario's."""
    rows = spec.answered_rows(name, evaluation.predictions.tuning_rows)
    cost_sweep = sweep_thresholds(
        ranking,
        cuts,
        scores=rows.outputs[name],
        truth=rows.truth,
        prices=policies.pass_all_ledger(rows, spec).prices,
        repeats=evaluation.predictions.tuning_repeats,
    )
    fallback = _fallback_totals(evaluation, name, spec)
    return [Estimate(value=cost + fallback.cost) for cost in cost_sweep.pass_all_cost + cost_sweep.pass_to_act.total]


def _leaner_policy(evaluation: Evaluation, name: str, cost_sweep: ThresholdSweep, band: Band) -> LeanAlternative | None:
    """Return a policy that flags clearly fewer rows than a model's tuned one at about its cost, with its test results.

    Returns None if there is no such policy.
    """
    spec = evaluation.spec
    chosen_policy = evaluation.policies[name]
    if spec.batches or chosen_policy.origin != "tuned" or name not in spec.models:
        return None
    key = f"models.{name}.lean"
    side_choices = evaluation.side_choices
    if evaluation.predictions.is_cross_tested:
        is_in_older_archive = side_choices.is_archived and key not in side_choices.by_key
        if is_in_older_archive or spec.task.is_randomised:
            return None

    def choose_leaner() -> list[Choice]:
        """Return the leaner choice to deploy and then that of each outer fold, or one empty choice if there is none."""
        leaner_band = threshold_search.leanest_band(cost_sweep, band)
        max_flagged = _MAX_LEANER_FRACTION * cost_sweep.flagged_shares[band.low]
        if not 0 < cost_sweep.flagged_shares[leaner_band.low] <= max_flagged:
            return [Choice(policies={})]
        choices = [_leanest_choice(cost_sweep, chosen_policy, spec, name)]
        development = evaluation.predictions.development
        for fold, choice in enumerate(evaluation.choices.outer):
            assert development.outer is not None
            rows = spec.answered_rows(name, development.take(development.outer == fold))
            fold_sweep = policies.sweep_option(rows, spec, name, repeats=spec.repeats)
            choices.append(_leanest_choice(fold_sweep, choice.policies[name], spec, name))
        return choices

    # A build makes the choices and archives them under this key, and `verify` reads them back.
    stored = side_choices.get_or_make(key, choose_leaner)
    if not stored or name not in stored[0].policies:
        return None
    final, *outer = (
        Choice(policies={name: leaner.policies[name].replace(fallback=chosen.policies[name].fallback)})
        for leaner, chosen in zip(stored, (evaluation.choices.final, *evaluation.choices.outer), strict=True)
    )
    leaner_ledger = cast(ClassLedger, apply_choices(evaluation.predictions, Choices(final, tuple(outer)), name))
    flagged, _ = workload_shares(leaner_ledger)
    return LeanAlternative(
        policy=final.policies[name],
        flagged=flagged,
        cost=Estimate(value=leaner_ledger.total),
        extra_cost=estimate_saving(evaluation.ledger(name), leaner_ledger, evaluation.dependence),
    )


def _leanest_choice(cost_sweep: ThresholdSweep, policy: Policy, spec: StudySpec, name: str) -> Choice:
    """Return the choice of the thresholds that flag the fewest rows at about the cost of `policy`."""
    band = threshold_search.leanest_band(cost_sweep, locate_band(policy, cost_sweep))
    return Choice(policies={name: policies.thresholds_at_band(cost_sweep, band).in_score_units(spec.sign(name))})
