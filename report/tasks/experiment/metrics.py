"""The results of an experiment: each option's metrics, each arm's effect, and the best choice without a model.

An arm's *effect* is its average treatment effect: the mean change in the target against the control. It is estimated
from the outcomes in `doubly_robust`. Nothing is chosen in order to estimate it, so it uses development rows too.

The *subject* is the option that the report describes, which is usually the judged model. A saving is *proven* if its
whole interval lies above zero.
"""

from collections.abc import Sequence

import numpy as np

from report.evaluation.base import Evaluation
from report.evaluation.limits import workload_shares
from report.evaluation.sample_size import required_sample_size
from report.evaluation.verdict import judge_option
from report.predictions import Rows, StudySpec, estimate_saving
from report.results import DecisionZone, Estimate, Metrics, OptionDetails, Price, StudyDetails, Verdict
from report.results.experiment import ArmsDetails, ExperimentDetails, GainPoint, GroupChoices
from report.results.segments import SegmentGroup
from report.stats.arrays import apply_weights, indices_by_code
from report.stats.decisions import decide_by_thresholds
from report.stats.intervals import jackknife_interval
from report.stats.prices import PASS
from report.tasks.binary.policies import ranking_values
from report.tasks.experiment.doubly_robust import CONTROL, arm_propensities, doubly_robust_outcomes, eligible_mask
from report.tasks.experiment.prices import ArmLedger, price_arm_for_all, price_decisions

# The gain curve has a point for every 5% of the rows. It is a judgement: each point adds detail, and costs an interval.
_N_CURVE_POINTS = 20
# This is the conventional level.
_CONFIDENCE_LEVEL = 0.95


def option_metrics(ledger: ArmLedger) -> Metrics:
    """Return an option's total cost, and the share of the cases that it treats."""
    return {"cost": Estimate(value=ledger.total), "flagged": Estimate(value=_treated_share(ledger))}


def option_details(evaluation: Evaluation, name: str) -> OptionDetails:
    """Return an option's test metrics, and how it divides the test rows among the arms."""
    ledger: ArmLedger = evaluation.ledger(name)
    zones = {
        "pass": _zone(evaluation, ledger, (PASS,)),
        "act": _zone(evaluation, ledger, ledger.treatment_actions),
    }
    action_shares = ledger.counts.sum(axis=0) / evaluation.test.n_cases
    # The arms of a two-arm study have no names, which leaves this empty.
    arm_shares = dict(zip(evaluation.spec.arms, action_shares, strict=False))
    return OptionDetails(test=option_metrics(ledger), expected=ledger.is_random, zones=zones, arms=arm_shares)


def two_arm_details(evaluation: Evaluation) -> StudyDetails:
    """Return whether the action works, what acting on all would gain, and the gain curve of the subject."""
    rows = _eligible_rows(evaluation.predictions.select_options().distinct_rows)
    effect = _average_effect(evaluation, rows)
    gain_curve, chosen_point = _gain_curve(evaluation)
    n_eligible_test_cases = evaluation.test.mean(eligible_mask(evaluation.test)) * evaluation.test.n_cases
    # A group that lacks either arm has no effect to show.
    segment_effects = {
        segment: [group for group in groups if group.figures]
        for segment, groups in _effects_by_segment(evaluation, rows, treatment_keys=["effect"]).items()
    }
    details = ExperimentDetails(
        rows=round(rows.n_cases),
        acted_rows=round(rows.mean(rows["acted"]) * rows.n_cases),
        without=_mean_under_control(rows),
        rows_needed=_rows_to_settle(effect, rows),
        gain_of_all=_mean_gain_over_control(evaluation, rows, evaluation.spec).times(n_eligible_test_cases),
        gains=gain_curve,
        chosen=chosen_point,
        effects=segment_effects,
    )
    return StudyDetails(
        effect=effect,
        success_rate=_success_rate(evaluation, rows) if evaluation.spec.classes else None,
        experiment=details,
        blanket=_verdict_without_model(evaluation, "flag_none", ["flag_all", "blind"]),
    )


def multi_arm_details(evaluation: Evaluation) -> StudyDetails:
    """Return the size and the effect of each arm, and which arm is best to give to all."""
    rows = evaluation.predictions.select_options().distinct_rows
    arms = evaluation.spec.arms
    control, *treatments = arms
    arm_sizes = np.bincount(rows["acted"], rows.weight, len(arms)).round().astype(int)
    could_get_control = arm_propensities(rows)[:, CONTROL] > 0
    details = ArmsDetails(
        rows=dict(zip(arms, arm_sizes.tolist(), strict=True)),
        without=_mean_under_control(rows.take(could_get_control)),
        effects=_effects_by_segment(evaluation, rows, treatments),
        choices=_choices_by_segment(evaluation),
    )
    blanket = _verdict_without_model(evaluation, f"always_{control}", [f"always_{arm}" for arm in treatments])
    return StudyDetails(effects=_treatment_effects(evaluation, rows, treatments), arms=details, blanket=blanket)


def _treated_share(ledger: ArmLedger) -> float:
    flagged_share, _ = workload_shares(ledger)
    return flagged_share


def _zone(evaluation: Evaluation, ledger: ArmLedger, actions: tuple[int, ...]) -> DecisionZone:
    """Return the number and the cost of the test cases that get one of `actions`."""
    n_cases = ledger.counts[:, actions].sum()
    share = n_cases / evaluation.test.n_cases
    volume = evaluation.spec.volume
    return DecisionZone(
        rows=round(n_cases),
        share=share,
        positive_rate=Estimate(value=None, reason="no_scores"),
        cost=ledger.costs[:, actions].sum(),
        at_volume=share * volume.count if volume else None,
    )


def _eligible_rows(rows: Rows, arm: int = 1) -> Rows:
    """Return the rows that could have got both `arm` and the control."""
    is_eligible = eligible_mask(rows, arm)
    return rows if is_eligible.all() else rows.take(is_eligible)


def _mean_under_control(rows: Rows) -> float:
    """Return the estimated mean of the target if every row got the control."""
    return rows.mean(doubly_robust_outcomes(rows)[CONTROL])


def _mean_gain_over_control(evaluation: Evaluation, rows: Rows, spec: StudySpec, arm: int = 1) -> Estimate:
    """Return what giving `arm` to every row saves over the control, per case, at the costs of `spec`."""
    treated = price_arm_for_all(arm, rows, spec)
    untreated = price_arm_for_all(CONTROL, rows, spec)
    total_gain = estimate_saving(
        treated, untreated, evaluation.dependence_among(rows), level=evaluation.confidence_level()
    )
    return total_gain.times(1 / rows.n_cases)


def _average_effect(evaluation: Evaluation, rows: Rows, arm: int = 1) -> Estimate:
    """Return an arm's effect, which equals its gain per case when it is free and a unit of the target earns 1."""
    unit_spec = evaluation.spec.replace(costs={"outcome": Price(mean=-1)})
    return _mean_gain_over_control(evaluation, rows, unit_spec, arm)


def _treatment_effects(evaluation: Evaluation, rows: Rows, treatment_keys: Sequence[str]) -> dict[str, Estimate]:
    """Return the effect of each treatment whose eligible rows include both it and the control.

    `treatment_keys` holds the result's key for each arm but the control, in the order of their codes.
    """
    effects = {}
    for arm, key in enumerate(treatment_keys, start=1):
        eligible = _eligible_rows(rows, arm)
        if np.isin((CONTROL, arm), eligible["acted"]).all():
            effects[key] = _average_effect(evaluation, eligible, arm)
    return effects


def _effects_by_segment(
    evaluation: Evaluation, rows: Rows, treatment_keys: Sequence[str]
) -> dict[str, list[SegmentGroup]]:
    """Return, for each segment, the treatments' effects in each of its groups that has any rows."""
    groups_by_segment = {}
    for segment, bins in evaluation.spec.segments.items():
        groups = []
        for group_bin, positions in zip(bins, indices_by_code(rows.segments[segment], len(bins)), strict=True):
            if not len(positions):
                continue
            group_rows = rows.take(positions)
            effects = _treatment_effects(evaluation, group_rows, treatment_keys)
            groups.append(SegmentGroup(**dict(group_bin), rows=round(group_rows.n_cases), figures=effects))
        groups_by_segment[segment] = groups
    return groups_by_segment


def _choices_by_segment(evaluation: Evaluation) -> dict[str, list[GroupChoices]]:
    """Return, for each segment, how the subject divides the test rows of each group among the arms."""
    ledger: ArmLedger = evaluation.ledger(evaluation.subject)
    groups_by_segment = {}
    for segment, bins in evaluation.spec.segments.items():
        positions_by_group = indices_by_code(evaluation.test.segments[segment], len(bins))
        groups = []
        for group_bin, positions in zip(bins, positions_by_group, strict=True):
            if not len(positions):
                continue
            cases_by_arm = ledger.take(positions).counts.sum(axis=0)
            n_cases = cases_by_arm.sum()
            shares = dict(zip(evaluation.spec.arms, cases_by_arm / n_cases, strict=True))
            groups.append(GroupChoices(**dict(group_bin), rows=round(n_cases), shares=shares))
        groups_by_segment[segment] = groups
    return groups_by_segment


def _rows_to_settle(effect: Estimate, rows: Rows) -> int | None:
    """Return, to two significant digits, how many rows would prove an effect whose interval includes 0."""
    if effect.low is None or effect.high is None or not effect.low <= 0 <= effect.high:
        return None
    n_rows = required_sample_size([effect], rows.n_cases, _CONFIDENCE_LEVEL, sign=np.sign(effect.number))
    if n_rows is None:
        return None
    return int(float(f"{n_rows:.1e}"))


def _success_rate(evaluation: Evaluation, rows: Rows) -> Estimate:
    """Return the share of the costly outcomes that acting prevents: 1 minus the risk ratio of the two arms.

    The interval is the jackknife of the ratio's linear approximation. That approximation is the delta method (Deng,
    Knoblich and Lu, "Applying the Delta Method in Metric Analytics", 2018).
    """
    costly_if_passed, costly_if_acted = doubly_robust_outcomes(rows)
    mean_outcome_cost = rows.mean(rows.resolve_cost(evaluation.spec.costs["outcome"]))
    if mean_outcome_cost < 0:
        # A positive is a gain, so the costly outcome is a negative.
        costly_if_passed = 1 - costly_if_passed
        costly_if_acted = 1 - costly_if_acted
    control_risk = rows.mean(costly_if_passed)
    if control_risk <= 0:
        return Estimate(value=None, reason="no_positives")
    risk_ratio = rows.mean(costly_if_acted) / control_risk
    success_rate = 1 - risk_ratio

    influences = apply_weights(costly_if_acted - risk_ratio * costly_if_passed, rows.weight) / (
        control_risk * rows.n_cases
    )
    # The influences sum to 0, so their interval is that of the ratio's error.
    ratio_error = jackknife_interval(influences, evaluation.dependence_among(rows).clusters, _CONFIDENCE_LEVEL)
    if ratio_error is None:
        return Estimate(value=success_rate)
    lowest_error, highest_error = ratio_error
    return Estimate(value=success_rate, low=success_rate - highest_error, high=success_rate - lowest_error)


def _gain_curve(evaluation: Evaluation) -> tuple[list[GainPoint], GainPoint]:
    """Return the subject's gain curve on the eligible test rows, and the point that its policy reaches.

    The curve shows the gain over doing nothing from acting on a growing share of the rows, the highest ranked first.
    """
    spec = evaluation.spec
    subject = evaluation.subject
    is_eligible = eligible_mask(evaluation.test)
    rows = evaluation.test.take(is_eligible)
    dependence = evaluation.dependence_among(rows)
    untreated = price_arm_for_all(CONTROL, rows, spec)

    def gain_point(ledger: ArmLedger) -> GainPoint:
        gain = estimate_saving(ledger, untreated, dependence, level=evaluation.confidence_level(subject))
        return GainPoint(share=_treated_share(ledger), gain=gain)

    scores = np.nan_to_num(ranking_values(rows, spec, spec.output_source(subject)), nan=-np.inf)
    quantiles = np.quantile(scores, np.arange(_N_CURVE_POINTS) / _N_CURVE_POINTS, method="lower")
    curve = [gain_point(untreated)]
    for threshold in np.unique(quantiles)[::-1]:
        decisions = decide_by_thresholds(scores, threshold, threshold)
        curve.append(gain_point(price_decisions(decisions, rows, spec)))
    return curve, gain_point(evaluation.ledger(subject).take(is_eligible))


def _verdict_without_model(evaluation: Evaluation, control: str, treatments: list[str]) -> Verdict | None:
    """Return the verdict on what to do with no model, or None if there is an incumbent or nothing to compare.

    `control` and `treatments` are the ids of built-in baselines. Each gives one arm to all or, under a limit, to a
    random share of the rows, as `blind` does. The verdict is about:

    1. a baseline from the config, if it is the cheapest baseline and is proven;
    2. otherwise the control, if no treatment is cheaper;
    3. otherwise the cheapest treatment that is proven against the control, or the cheapest if none is.
    """
    priced_treatments = [name for name in treatments if name in evaluation.policies]
    priced_treatments.sort(key=lambda name: evaluation.ledger(name).total)
    if not priced_treatments or control not in evaluation.policies or evaluation.spec.incumbent:
        return None
    cheapest_baseline = evaluation.cheapest(evaluation.baselines)
    if cheapest_baseline in evaluation.spec.options:
        baseline_verdict = judge_option(evaluation, cheapest_baseline)
        if baseline_verdict.effective_outcome == "adopt":
            return baseline_verdict
    if evaluation.cheapest([control, *priced_treatments]) == control:
        return judge_option(evaluation, control, priced_treatments)
    return _best_treatment_verdict(evaluation, control, priced_treatments)


def _best_treatment_verdict(evaluation: Evaluation, control: str, cheapest_first: list[str]) -> Verdict:
    """Return the verdict on the first proven treatment, or else on the first, with those it is not proven to beat."""
    verdicts = [judge_option(evaluation, name, [control]) for name in cheapest_first]
    proven = [candidate for candidate in verdicts if candidate.effective_outcome == "adopt"]
    best = proven[0] if proven else verdicts[0]
    tied = [
        name for name in cheapest_first if name != best.model and not evaluation.net_saving(best.model, name).is_proven
    ]
    return best.replace(tied=tied)
