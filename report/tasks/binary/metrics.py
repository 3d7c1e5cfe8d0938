"""The metrics of a binary option, and their intervals.

Metrics of the decisions, such as precision, count a reviewed row as flagged. Metrics of the scores, such as the AUC,
leave out the rows on which the option gives no score.

A "variance inflation", or design effect, is the factor by which weights, clusters of related rows or the correction for
prevented outcomes raise the variance of a metric over that of independent rows.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from report.evaluation.base import Evaluation
from report.predictions import Rows, StudySpec
from report.results import Estimate, Metrics, UndefinedReason
from report.stats import confusion
from report.stats.arrays import Array, Floats, evenly_spaced_indices, is_missing, ratio_estimate, take_optional
from report.stats.calibration_line import OrderedRows, calibration_slope_and_intercept
from report.stats.decisions import ClassLedger
from report.stats.intervals import weighted_wilson_interval, wilson_interval
from report.stats.prices import ACT, PASS, REVIEW
from report.stats.ranking import (
    MAX_ROWS_FOR_VARIANCE,
    Ranking,
    auc_difference,
    auc_estimate,
    average_precision_estimate,
    ks_estimate,
    log_losses,
    mean_loss_estimate,
)
from report.stats.sampling_error import design_effect
from report.tasks.binary import policies
from report.tasks.binary.net_benefit import net_benefit
from report.tasks.classification.metrics import undefined_metrics

_RANKING_METRICS = ("auc", "gini", "ks", "average_precision")
_PROBABILITY_METRICS = ("brier", "log_loss")
_CALIBRATION_METRICS = ("calibration_slope", "calibration_intercept")
SCORE_METRICS = (*_RANKING_METRICS, *_PROBABILITY_METRICS, *_CALIBRATION_METRICS)
DECISION_METRICS = (
    "accuracy",
    "precision",
    "recall",
    "specificity",
    "f1",
    "macro_f1",
    "weighted_f1",
    "mcc",
    "net_benefit",
)
COUNT_METRICS = ("tp", "fp", "fn", "tn", "reviewed", "reviewed_positive")


def option_metrics(ledger: ClassLedger, rows: Rows, spec: StudySpec, name: str, *, calibration: bool = True) -> Metrics:
    """Return an option's cost and metrics on some rows. Those of its scores come without intervals.

    Without `calibration`, the slope and the intercept are left out, which saves two fits.
    """
    metrics = decision_metrics(ledger, rows)
    if name not in spec.scoring_options:
        return metrics | undefined_metrics(SCORE_METRICS, "no_scores")
    ranking = policies.score_ranking(spec.answered_rows(name, rows), spec, name)
    metrics |= _ranking_metrics(ranking) | _probability_metrics(ranking, spec, name)
    if not calibration:
        return metrics
    if not spec.gives_probabilities(name):
        return metrics | undefined_metrics(_CALIBRATION_METRICS, "not_probabilities")
    slope, intercept = calibration_slope_and_intercept(ranking)
    return metrics | {"calibration_slope": slope, "calibration_intercept": intercept}


def segment_means(ledger: ClassLedger) -> dict[str, tuple[Floats, Array | None]]:
    """Return the rates that segments are compared by, each as the rows' values and how much each row counts."""
    flagged = ledger.action_probability(REVIEW, ACT)
    positives = ledger.truth.astype(bool)
    negatives = ~positives
    if prevented := ledger.prices.prevented:
        positives = positives + prevented.prevented_per_row(ledger.truth)
        negatives = 1 - positives
    return {
        "flagged": (flagged, None),
        "false_alarm_rate": (flagged, negatives),
        "miss_rate": (1 - flagged, positives),
    }


# Metrics of the decisions


def merge_flagged(counts: Floats) -> Floats:
    """Return a table by class and action with its three actions merged into two: passed and flagged."""
    return np.stack([counts[:, PASS], counts[:, REVIEW] + counts[:, ACT]], axis=1)


def decision_metrics(ledger: ClassLedger, rows: Rows) -> Metrics:
    """Return the cost of the decisions, the counts of their confusion matrix, and the rates that follow from it."""
    counts = ledger.counts
    # Each of these four cells holds the sum of its rows' weights, and the sum of their squares.
    (tn, fp), (fn, tp) = merge_flagged(ledger.weight_sums)
    return {
        "cost": Estimate(value=ledger.total),
        "tn": round(counts[0, PASS]),
        "fp": round(counts[0, ACT]),
        "fn": round(counts[1, PASS]),
        "tp": round(counts[1, ACT]),
        "reviewed": round(counts[:, REVIEW].sum()),
        "reviewed_positive": round(counts[1, REVIEW]),
        **confusion.overall_metrics(merge_flagged(ledger.weighted_counts)),
        "accuracy": estimate_share(ledger, rows, tn + tp, fp + fn, "no_rows"),
        "precision": estimate_share(ledger, rows, tp, fp, "nothing_flagged"),
        "recall": estimate_share(ledger, rows, tp, fn, "no_positives"),
        "specificity": estimate_share(ledger, rows, tn, fp, "no_negatives"),
        "f1": ratio_estimate(2 * tp[0], 2 * tp[0] + fp[0] + fn[0], "no_positives"),
        "net_benefit": net_benefit(ledger),
    }


def estimate_share(ledger: ClassLedger, rows: Rows, hits: Floats, others: Floats, reason: UndefinedReason) -> Estimate:
    """Return hits / (hits + others), with Wilson's interval if the counts are plain counts of independent rows.

    `hits` and `others` are cells of `ledger.weight_sums`. `reason` says why there is no value, should both be empty.
    """
    counts_are_estimated = ledger.prices.stratified or ledger.is_random or ledger.prices.prevented
    if rows.group is None and not counts_are_estimated:
        return weighted_wilson_interval(hits, others, reason)
    return ratio_estimate(hits[0], hits[0] + others[0], reason)


def precision_recall_intervals(evaluation: Evaluation, ledger: ClassLedger, metrics: Metrics) -> Metrics:
    """Return those of the test precision and recall that need a better interval than `estimate_share` gave them.

    They are the ones that have no interval, and both of them where the rows come in clusters.
    """
    if ledger.is_random and not evaluation.spec.batches:
        return {}
    clusters = evaluation.dependence.clusters
    improved: Metrics = {}
    for key in ("precision", "recall"):
        estimate = metrics[key]
        if not isinstance(estimate, Estimate) or estimate.value is None:
            continue
        if estimate.low is not None and clusters is None:
            continue
        if with_interval := _adjusted_wilson_interval(key, estimate.value, ledger, clusters):
            improved[key] = with_interval
    return improved


def _adjusted_wilson_interval(key: str, value: float, ledger: ClassLedger, clusters: Array | None) -> Estimate | None:
    """Return a precision or a recall with a Wilson interval that allows for weights, clusters and prevented outcomes.

    Weighting the classes differently, as `prevalence` does, multiplies the odds of the precision by a known factor. So
    the interval is found without that factor, and its ends are then multiplied by it. That step is this project's own.
    For the interval see Wilson (1927), Probable inference, the law of succession, and statistical inference.
    """
    flagged = ledger.action_probability(REVIEW, ACT)
    positive = ledger.truth == 1
    if key == "precision":
        in_denominator = flagged > 0.5
        hits = positive[in_denominator]
    else:
        in_denominator = positive
        hits = flagged[in_denominator]
    class_weights, relative_weights = _split_weights(ledger, in_denominator)
    odds_factor = class_weights[1] / class_weights[0] if key == "precision" else 1.0

    variance_inflation = design_effect(hits.astype(float), take_optional(clusters, in_denominator), relative_weights)
    if prevented := ledger.prices.prevented:
        variance_inflation *= prevented.variance_inflation(ledger.truth)
    n_rows = float(np.count_nonzero(in_denominator))
    n_hits = n_rows * value / (value + odds_factor * (1 - value))
    unweighted = wilson_interval(n_hits, n_rows, "no_rows", design_effect=variance_inflation)
    if unweighted.low is None or unweighted.high is None:
        return None
    low = _multiply_odds(unweighted.low, odds_factor)
    high = _multiply_odds(unweighted.high, odds_factor)
    return Estimate(value=value, low=min(low, value), high=max(high, value))


def _multiply_odds(probability: float, factor: float) -> float:
    """Return the probability whose odds are `factor` times those of the given one."""
    return factor * probability / (factor * probability + 1 - probability)


def _split_weights(ledger: ClassLedger, mask: Array) -> tuple[Floats, Floats | None]:
    """Return the mean weight of each class among the masked rows, and each such row's weight over its class's mean."""
    weights = ledger.weights
    if weights is None:
        return np.ones(2), None
    class_weights = np.empty(2)
    for label in (0, 1):
        in_class = ledger.truth == label
        if (mask & in_class).any():
            class_weights[label] = weights[mask & in_class].mean()
        elif in_class.any():
            class_weights[label] = weights[in_class].mean()
        else:
            class_weights[label] = weights.mean()
    return class_weights, weights[mask] / class_weights[ledger.truth[mask]]


# Metrics of the scores


def _ranking_metrics(ranking: Ranking, auc_error: float | None = None) -> Metrics:
    """Return the metrics that depend only on the order of the scores. A standard error gives the AUC an interval."""
    if not ranking.has_both_classes:
        return undefined_metrics(_RANKING_METRICS, "one_class")
    auc = auc_estimate(ranking.auc, auc_error)
    return {
        "auc": auc,
        "gini": auc.times(2).plus(-1),
        "ks": Estimate(value=ranking.ks),
        "average_precision": Estimate(value=ranking.average_precision()),
    }


def _probability_metrics(ranking: Ranking, spec: StudySpec, name: str) -> Metrics:
    """Return the Brier score and the log loss."""
    if not spec.gives_probabilities(name):
        return undefined_metrics(_PROBABILITY_METRICS, "not_probabilities")
    negatives = ranking.negatives
    positives = ranking.positives
    if len(negatives) + len(positives) == 0:
        return undefined_metrics(_PROBABILITY_METRICS, "no_rows")
    return {
        "brier": Estimate(value=ranking.mean(negatives**2, (1 - positives) ** 2)),
        "log_loss": Estimate(value=ranking.mean(log_losses(1 - negatives), log_losses(positives))),
    }


class ScoredRows(NamedTuple):
    """The test rows on which an option gives a score, with what the intervals of its metrics need."""

    rows: Rows
    """The rows, whose `truth` is corrected for prevented outcomes."""
    scores: Array
    ranking: Ranking
    clusters: Array | None
    """A code for each row. Rows with the same code vary together."""
    prevention_inflation: float
    """The variance inflation that the correction for prevented outcomes causes."""


def scored_test_rows(evaluation: Evaluation, name: str) -> ScoredRows:
    """Return the test rows on which an option gives a score."""
    spec = evaluation.spec
    rows = spec.answered_rows(name, evaluation.test)
    dependence = evaluation.dependence if rows is evaluation.test else evaluation.dependence_among(rows)
    return _scored_rows(rows, spec, name, dependence.clusters)


def _scored_rows(rows: Rows, spec: StudySpec, name: str, clusters: Array | None) -> ScoredRows:
    labels = policies.corrected_labels(rows, spec, name)
    prevented = spec.task.prevented_outcomes(rows, spec)
    return ScoredRows(
        rows=replace(rows, truth=labels),
        scores=rows.outputs[name],
        ranking=Ranking.from_scores(rows.outputs[name], labels, rows.weight),
        clusters=clusters,
        prevention_inflation=prevented.variance_inflation(rows.truth) if prevented else 1.0,
    )


def score_metrics_with_intervals(scored: ScoredRows, spec: StudySpec, name: str) -> Metrics:
    """Return the metrics of an option's scores, each with its interval where it can have one."""
    ranking = scored.ranking
    auc_error, auc_inflation = _auc_error_and_inflation(scored)
    metrics = _ranking_metrics(ranking, auc_error) | _probability_metrics(ranking, spec, name)
    values = {
        key: estimate.value
        for key, estimate in metrics.items()
        if isinstance(estimate, Estimate) and estimate.value is not None
    }
    if ranking.has_both_classes:
        # The other two metrics of the ranking borrow the variance inflation of the AUC.
        metrics["ks"] = ks_estimate(ranking, auc_inflation)
        n_positive = ranking.effective_sizes[1]
        metrics["average_precision"] = average_precision_estimate(
            values["average_precision"], n_positive, auc_inflation
        )
    if "brier" in values:
        metrics |= _loss_intervals(scored, values)
    if not spec.gives_probabilities(name):
        return metrics | undefined_metrics(_CALIBRATION_METRICS, "not_probabilities")
    return metrics | _calibration_with_intervals(scored)


def segment_auc(evaluation: Evaluation, positions: Array) -> dict[str, Estimate]:
    """Return the subject's AUC on the test rows at `positions`, with its interval. It is empty without scores."""
    spec = evaluation.spec
    name = evaluation.subject
    if name not in spec.scoring_options:
        return {}
    unanswered = spec.fallback_mask(name, evaluation.test)
    if unanswered is not None:
        positions = positions[~unanswered[positions]]
    rows = evaluation.test.select_options(name).take(positions)
    scored = _scored_rows(rows, spec, name, take_optional(evaluation.dependence.clusters, positions))
    if not scored.ranking.has_both_classes:
        return {"auc": Estimate(value=None, reason="one_class")}
    auc_error, _ = _auc_error_and_inflation(scored)
    return {"auc": auc_estimate(scored.ranking.auc, auc_error)}


def _calibration_with_intervals(scored: ScoredRows) -> Metrics:
    """Return the calibration slope and intercept, with intervals that allow for clusters and prevented outcomes."""
    clustered = None
    if scored.clusters is not None:
        clustered = OrderedRows(scored.scores, scored.rows.truth, scored.rows.weight, scored.clusters)
    slope, intercept = calibration_slope_and_intercept(scored.ranking, with_intervals=True, clustered=clustered)
    stretch = scored.prevention_inflation**0.5
    return {"calibration_slope": slope.stretch(stretch), "calibration_intercept": intercept.stretch(stretch)}


def _auc_error_and_inflation(scored: ScoredRows) -> tuple[float | None, float]:
    """Return the standard error of the AUC, and its variance inflation over DeLong's error for independent rows.

    Clusters may widen the error, and never narrow it.
    """
    independent_error = scored.ranking.auc_standard_error
    if independent_error is None:
        return None, scored.prevention_inflation
    error = independent_error
    if scored.clusters is not None:
        positive = scored.rows.truth.astype(bool)
        clustered_error = scored.ranking.grouped_auc_standard_error(
            scored.scores, positive, scored.clusters, scored.rows.weight
        )
        error = max(independent_error, clustered_error)
    cluster_inflation = (error / independent_error) ** 2 if independent_error else 1.0
    return error * scored.prevention_inflation**0.5, scored.prevention_inflation * cluster_inflation


def _loss_intervals(scored: ScoredRows, values: dict[str, float]) -> Metrics:
    """Return the Brier score and the log loss in `values` with intervals, from the spread of a sample of the rows."""
    rows = scored.rows
    sample = evenly_spaced_indices(len(rows), MAX_ROWS_FOR_VARIANCE)
    errors = np.abs(scored.scores[sample] - rows.truth[sample].astype(float))
    row_losses = {
        "brier": errors**2,
        "log_loss": -np.log(np.maximum(1 - errors, np.finfo(float).eps)),
    }
    clusters = take_optional(scored.clusters, sample)
    weights = take_optional(rows.weight, sample)
    return {
        key: mean_loss_estimate(values[key], losses, clusters, weights, len(rows)) for key, losses in row_losses.items()
    }


def auc_against_incumbent(evaluation: Evaluation, name: str) -> Metrics:
    """Return a model's `auc_difference` from the incumbent, on the test rows that both score. Empty if it has none."""
    spec = evaluation.spec
    incumbent = spec.incumbent
    if incumbent is None or incumbent not in spec.scoring_options or name not in spec.models:
        return {}
    outputs = evaluation.test.outputs
    scored_by_both = ~is_missing(outputs[name]) & ~is_missing(outputs[incumbent])
    rows = evaluation.test.select_options(name, incumbent).take(scored_by_both)
    positive = policies.corrected_labels(rows, spec, incumbent).astype(bool)
    if positive.all() or not positive.any():
        return {}
    clusters = evaluation.dependence_among(rows).clusters
    difference = auc_difference(rows.outputs[name], rows.outputs[incumbent], positive, clusters, rows.weight)
    return {"auc_difference": difference}
