"""Assembling the test results of a binary option and of its study: metrics, curves and tables."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import betainc

from report.evaluation.base import Evaluation
from report.evaluation.limits import workload_shares
from report.predictions import Rows, estimate_saving
from report.results import Curve, Estimate, Grade, Metrics, StudyDetails, ThresholdPolicy, Volume
from report.results.classification import DecisionZone, OperatingPoint, Profit
from report.results.option import OptionDetails
from report.stats.arrays import Floats, downsample_curve
from report.stats.decisions import ClassLedger
from report.stats.prices import build_prices, two_class_shares
from report.stats.ranking import Ranking
from report.stats.sampling_error import design_effect, rate_design_effect
from report.stats.threshold_search import candidate_thresholds
from report.tasks.binary import metrics, policies
from report.tasks.binary.capacity import capacity_curves
from report.tasks.binary.curves import ThresholdAnalysis, analyse_thresholds
from report.tasks.binary.examples import worked_examples
from report.tasks.binary.net_benefit import decision_curve, net_benefit_with_interval
from report.tasks.classification.metrics import reliability_bins, summarise_confusion

# `Ranking.representative_scores` gives up to three times this many scores. With the two ends, that fits a curve's
# 200 points.
_CURVE_LANDMARKS = 65


def option_details(evaluation: Evaluation, name: str) -> OptionDetails:
    """Return all of an option's results but those by protected group."""
    spec = evaluation.spec
    ledger = evaluation.ledger(name)
    if name in spec.scoring_options:
        basics = _scored_option_details(evaluation, name, ledger)
        analysis = analyse_thresholds(evaluation, name)
        examples = worked_examples(evaluation, name)
    else:
        basics = OptionDetails(test=metrics.option_metrics(ledger, evaluation.test, spec, name))
        if name in spec.options:  # The curves of the built-in baselines follow from the share of positives.
            basics = basics.replace(decision_curve=decision_curve(evaluation, name, None))
        analysis = ThresholdAnalysis()
        examples = []
    test_metrics = basics.test | metrics.precision_recall_intervals(evaluation, ledger, basics.test)
    test_metrics["net_benefit"] = net_benefit_with_interval(evaluation, name)
    return OptionDetails(
        test=test_metrics,
        expected=ledger.is_random,
        confusion=summarise_confusion(ledger, metrics.merge_flagged(ledger.weighted_counts)),
        zones=_zones(ledger, evaluation.test, spec.volume),
        point=_operating_point(ledger, basics.test),
        profit=_profit(evaluation, name) if evaluation.context.present == "profit" else None,
        roc=basics.roc,
        precision_recall=basics.precision_recall,
        at_default=basics.at_default,
        reliability=basics.reliability,
        decision_curve=basics.decision_curve,
        cost_by_share=analysis.cost_by_share,
        cost_by_threshold=analysis.cost_by_threshold,
        thresholds=analysis.table,
        lean=analysis.leaner_policy,
        examples=examples,
    )


def _scored_option_details(evaluation: Evaluation, name: str, ledger: ClassLedger) -> OptionDetails:
    """Return the test metrics and curves of an option with scores.

    One with probabilities also gets its calibration bins, and its metrics at the default threshold of 0.5.
    """
    spec = evaluation.spec
    scored = metrics.scored_test_rows(evaluation, name)
    decision_metrics = metrics.decision_metrics(ledger, scored.rows)
    score_metrics = metrics.score_metrics_with_intervals(scored, spec, name)
    roc, precision_recall = _roc_and_precision_recall(scored.ranking)

    at_default = None
    calibration_bins = []
    if spec.gives_probabilities(name):
        default_policy = ThresholdPolicy(low=0.5, high=0.5, fallback=evaluation.policies[name].fallback)
        default_ledger = policies.policy_ledger(evaluation.test, spec, name, default_policy)
        at_default = metrics.decision_metrics(default_ledger, scored.rows) | score_metrics
        at_default["gain"] = estimate_saving(ledger, default_ledger, evaluation.dependence)
        calibration_bins = reliability_bins(scored.ranking, scored.prevention_inflation * _cluster_inflation(scored))
    return OptionDetails(
        test=decision_metrics | score_metrics | metrics.auc_against_incumbent(evaluation, name),
        roc=roc,
        precision_recall=precision_recall,
        at_default=at_default,
        reliability=calibration_bins,
        decision_curve=decision_curve(evaluation, name, scored.ranking),
    )


def _roc_and_precision_recall(ranking: Ranking) -> tuple[Curve | None, Curve | None]:
    """Return the ROC curve and the precision-recall curve, which exist only where both classes occur."""
    if not ranking.has_both_classes:
        return None, None
    cuts = np.append(np.inf, ranking.representative_scores(_CURVE_LANDMARKS)[::-1])
    fp, tp = ranking.count_flagged(cuts)
    n_negative, n_positive = ranking.class_sizes
    recall = tp / n_positive
    # The first cut flags nothing, so it has no precision.
    precision = tp[1:] / (tp[1:] + fp[1:])
    return downsample_curve(fp / n_negative, recall), downsample_curve(recall[1:], precision)


def _cluster_inflation(scored: metrics.ScoredRows) -> float:
    """Return the factor by which clusters alone, apart from any weights, raise the variance of the mean residual."""
    if scored.clusters is None:
        return 1.0
    residuals = scored.rows.truth - scored.scores
    weights = scored.rows.weight
    return design_effect(residuals, scored.clusters, weights) / design_effect(residuals, None, weights)


def _operating_point(ledger: ClassLedger, test_metrics: Metrics) -> OperatingPoint:
    """Return where the policy lies on the ROC and precision-recall curves."""
    flagged, _ = workload_shares(ledger)
    specificity = _value_of(test_metrics["specificity"])
    return OperatingPoint(
        flagged=flagged,
        false_alarm_rate=None if specificity is None else 1 - specificity,
        recall=_value_of(test_metrics["recall"]),
        precision=_value_of(test_metrics["precision"]),
    )


def _value_of(metric: int | Estimate) -> float | None:
    return metric.value if isinstance(metric, Estimate) else metric


def _zones(ledger: ClassLedger, rows: Rows, volume: Volume | None) -> dict[Any, DecisionZone]:
    """Return a summary of the rows that get each decision, by the decision's name."""
    weighted_counts = ledger.weighted_counts
    zones = {}
    for action, decision in enumerate(policies.DECISION_NAMES):
        share = weighted_counts[:, action].sum() / weighted_counts.sum()
        negatives, positives = ledger.weight_sums[:, action]
        zones[decision] = DecisionZone(
            rows=round(ledger.counts[:, action].sum()),
            share=share,
            positive_rate=metrics.estimate_share(ledger, rows, positives, negatives, "no_rows"),
            cost=ledger.costs[:, action].sum(),
            at_volume=share * volume.count if volume else None,
        )
    return zones


def _profit(evaluation: Evaluation, name: str) -> Profit:
    """Return an option's saving over doing nothing, split into what it spends and what that returns.

    The return is the losses that reviews and actions avoid, together with any income that they bring.
    """
    volume = evaluation.spec.volume
    spend = _spend(evaluation, name)
    profit = evaluation.saving(name, "flag_none")
    at_volume = profit.number / evaluation.test.n_cases * volume.count if volume else None
    return Profit(spend=spend, returned=profit.number + spend, gain=profit, gain_at_volume=at_volume)


def _spend(evaluation: Evaluation, name: str) -> float:
    """Return what an option's reviews and actions cost on the test rows. A negative cost is income, and is left out."""
    spec = evaluation.spec
    ledger: ClassLedger = evaluation.ledger(name)
    amounts = {key: evaluation.test.resolve_cost(cost) for key, cost in spec.costs.items()}
    net_outlays = {
        "review": amounts.get("review", 0.0),
        "action": amounts.get("action", 0.0),
        "false_positive": amounts["false_positive"] - amounts["true_negative"],
        "true_positive": amounts["true_positive"],
    }
    outlays = {key: np.maximum(amount, 0) for key, amount in net_outlays.items()}
    cost_shares = two_class_shares(success_rate=spec.success_rate, review_accuracy=spec.review_accuracy)
    prices = build_prices(cost_shares, outlays, ledger.prices.weights)
    prices = replace(prices, prevented=ledger.prices.prevented)
    return replace(ledger, prices=prices).total


def study_details(evaluation: Evaluation) -> StudyDetails:
    """Return the share of positives and, if the study's subject has scores, its capacity curves and grades."""
    spec = evaluation.spec
    subject = evaluation.subject
    has_scores = subject in spec.scoring_options
    always_answers = spec.fallback_mask(subject, evaluation.predictions.tuning_rows) is None
    return StudyDetails(
        positive_rate=policies.positive_rate(evaluation.test, spec),
        capacity=capacity_curves(evaluation) if has_scores and always_answers else None,
        grades=_grades(evaluation, subject) if has_scores else [],
    )


def _grades(evaluation: Evaluation, name: str) -> list[Grade]:
    """Return the expected and observed positives in each band of an option's scores, the safest band first.

    The bands are the config's `grades`, or else tenths of the test rows. Each includes its safer edge, which is the
    upper one for a score on which low means positive.
    """
    spec = evaluation.spec
    sign = spec.sign(name)
    ranking = policies.score_ranking(spec.answered_rows(name, evaluation.test), spec, name)
    if spec.prevalence:  # The counts are then those of the table, and not reweighted.
        ranking = replace(ranking, weights=None)
    if spec.grades is None:
        cuts = ranking.decile_thresholds(candidate_thresholds(ranking))[::-1].tolist()
    else:
        cuts = sorted(sign * cut for cut in spec.grades)
    has_expectation = spec.gives_probabilities(name) and not spec.prevalence

    grades = []
    band_edges = pairwise([-np.inf, *cuts, np.inf])
    for edges, (negatives, positives, n_expected) in zip(band_edges, ranking.score_bands(cuts), strict=True):
        low, high = sorted(sign * edge for edge in edges)
        n_rows = negatives[0] + positives[0]
        grades.append(
            Grade(
                low=None if low == -np.inf else low,
                high=None if high == np.inf else high,
                rows=round(n_rows),
                expected=n_expected if has_expectation else None,
                observed=round(positives[0]),
                p_value=_jeffreys_p_value(positives, negatives, n_expected) if has_expectation else None,
            )
        )
    return grades


def _jeffreys_p_value(positives: Floats, negatives: Floats, n_expected: float) -> float | None:
    """Return the p-value of Jeffreys's test, which is small if there are too many positives. None without rows.

    `positives` and `negatives` each hold the sum of their rows' weights, and the sum of their squares. See European
    Central Bank (2019), Instructions for reporting the validation results of internal models.
    """
    n_rows = negatives[0] + positives[0]
    if not n_rows:
        return None
    cases_per_row = rate_design_effect(positives, negatives)
    expected_rate = np.clip(n_expected / n_rows, 0, 1)  # `betainc` gives NaN for any other rate.
    return float(betainc(positives[0] / cases_per_row + 0.5, negatives[0] / cases_per_row + 0.5, expected_rate))
