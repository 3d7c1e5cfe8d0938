"""The subject's metrics by segment, and which groups bear more than their share of the errors.

A *segment* is a column that divides the rows into *groups*, such as a region. A *burden* is a metric, such as the miss
rate, that is significantly and substantially higher in one group than in the other rows.
"""

from dataclasses import dataclass

import numpy as np

from report.evaluation.base import Evaluation
from report.predictions import Ledger, estimate_saving
from report.results import Estimate, SegmentGroup, UndefinedReason
from report.stats.arrays import (
    Array,
    Floats,
    amounts_per_case,
    apply_weights,
    indices_by_code,
    ratio_estimate,
    take_optional,
)
from report.stats.hypothesis_tests import SIGNIFICANCE_LEVEL, higher_rate_p_value, normal_sf
from report.stats.intervals import wilson_interval
from report.stats.sampling_error import design_effect

# The metrics that are proportions, each with the reason why it is undefined where its denominator is zero.
_PROPORTIONS: dict[str, UndefinedReason] = {
    "flagged": "no_rows",
    "false_alarm_rate": "no_negatives",
    "miss_rate": "no_positives",
    "error_rate": "no_rows",
}
# A burden is more than this many times the other rows' value. It is a judgement: on many rows, differences that are
# too small to matter are significant.
_MIN_BURDEN_RATIO = 1.25


@dataclass(frozen=True)
class _GroupSums:
    """The weighted sums behind one metric that is a mean. Each array has an entry for each group of a segment."""

    sizes: Floats
    sums: Floats
    sums_of_squares: Floats
    inflation: float
    """The design effect: the factor by which clusters and weights raise the variance of a mean."""

    def estimate(self, metric: str, group: int) -> Estimate:
        """Return the metric in one group, with Wilson's interval if it is a proportion."""
        if metric in _PROPORTIONS:
            return wilson_interval(
                self.sums[group], self.sizes[group], _PROPORTIONS[metric], design_effect=self.inflation
            )
        return ratio_estimate(self.sums[group], self.sizes[group], "no_rows")

    def burden_p_value(self, metric: str, group: int) -> float:
        """Return the one-sided p-value that the metric is higher in the group than in the rest, or 1 if barely higher.

        Proportions get a likelihood-ratio test, and other means a two-sample z-test. Both allow for the design effect
        (Kish, "Survey Sampling", 1965).
        """
        sizes = _group_and_rest(self.sizes, group)
        sums = _group_and_rest(self.sums, group)
        if not sizes.all():
            return 1.0
        means = sums / sizes
        group_mean, rest_mean = means
        difference = group_mean - rest_mean
        if difference <= (_MIN_BURDEN_RATIO - 1) * abs(rest_mean):
            return 1.0
        if metric in _PROPORTIONS:
            return higher_rate_p_value(sums[0], sizes[0], sums[1], sizes[1], design_effect=self.inflation)
        # With the greater of the two variances, a few costly rows widen the test instead of passing it.
        case_variances = _group_and_rest(self.sums_of_squares, group) / sizes - means**2
        variance = case_variances.max() * (1 / sizes).sum() * self.inflation
        return normal_sf(difference / variance**0.5) if variance > 0 else 0.0


def _group_and_rest(totals: Floats, group: int) -> Floats:
    """Return one group's total and the total of all other groups."""
    return np.array([totals[group], totals.sum() - totals[group]])


def metrics_by_segment(evaluation: Evaluation) -> dict[str, list[SegmentGroup]]:
    """Return, for each segment, the subject's metrics, saving and burdens in each group that has test rows."""
    rows = evaluation.test
    groups_by_segment = evaluation.spec.segments
    if not groups_by_segment:
        return {}
    ledger = evaluation.ledger(evaluation.subject_key)
    baseline_ledger = evaluation.ledger(evaluation.subject_baseline)
    cost_per_case = amounts_per_case(ledger.row_costs(), rows.weight)
    row_values = evaluation.task.segment_means(ledger) | {"cost_per_row": (cost_per_case, None)}
    burden_metrics = [metric for metric in evaluation.task.burden_metrics if metric in row_values]
    # The level of the tests for burdens gets the Bonferroni correction for their number.
    n_tests = len(burden_metrics) * sum(max(len(groups) - 1, 1) for groups in groups_by_segment.values())
    clusters = evaluation.dependence.comparison_clusters

    def describe_groups(segment: str) -> list[SegmentGroup]:
        groups = groups_by_segment[segment]
        codes = rows.segments[segment]
        sums = {
            metric: _sum_by_group(values, counted, codes, len(groups), clusters, rows.weight)
            for metric, (values, counted) in row_values.items()
        }
        described = []
        for code, positions in enumerate(indices_by_code(codes, len(groups))):
            if not len(positions):
                continue
            metrics = {metric: sums[metric].estimate(metric, code) for metric in sums}
            metrics |= _ledger_metrics(evaluation, ledger, baseline_ledger, positions)
            burdens = [
                metric
                for metric in burden_metrics
                if sums[metric].burden_p_value(metric, code) < SIGNIFICANCE_LEVEL / n_tests
            ]
            # The weights of an assumed prevalence are not counts of cases, so the rows are counted instead.
            size = len(positions) if evaluation.spec.prevalence else round(sums["cost_per_row"].sizes[code])
            described.append(SegmentGroup(**dict(groups[code]), rows=size, figures=metrics, burdens=burdens))
        return described

    return {segment: describe_groups(segment) for segment in groups_by_segment}


def _ledger_metrics(
    evaluation: Evaluation, ledger: Ledger, baseline_ledger: Ledger, positions: Array
) -> dict[str, Estimate]:
    """Return the metrics of the rows at `positions` that are not means: the task's own, the cost and the saving."""
    group_ledger = ledger.take(positions)
    dependence = evaluation.dependence.take(positions)
    level = evaluation.confidence_level(evaluation.subject)
    return evaluation.task.segment_metrics(group_ledger, evaluation, positions) | {
        "cost": Estimate(value=group_ledger.total),
        "saving": estimate_saving(group_ledger, baseline_ledger.take(positions), dependence, level=level),
    }


def _sum_by_group(
    values: Floats, counted: Array | None, codes: Array, n_groups: int, clusters: Array | None, weights: Floats | None
) -> _GroupSums:
    """Return the sums behind the mean of `values` in each group.

    `counted` says which rows are in the mean's denominator, such as the positives for a miss rate. It is None for all
    rows, a mask, or how many times each row counts.
    """
    if counted is not None:
        if counted.dtype != bool:
            return _sum_reweighted_proportion(values, apply_weights(counted, weights), codes, n_groups, clusters)
        values = values[counted]
        codes = codes[counted]
        clusters = take_optional(clusters, counted)
        weights = take_optional(weights, counted)

    sizes = np.bincount(codes, weights, n_groups).astype(float)
    sums = np.bincount(codes, apply_weights(values, weights), n_groups).astype(float)
    sums_of_squares = np.bincount(codes, apply_weights(values**2, weights), n_groups).astype(float)
    inflation = 1.0
    if clusters is not None or weights is not None:
        group_means = sums / np.maximum(sizes, 1e-300)
        inflation = design_effect(values - group_means[codes], clusters, weights)
    return _GroupSums(sizes, sums, sums_of_squares, inflation)


def _sum_reweighted_proportion(
    values: Floats, weights: Floats, codes: Array, n_groups: int, clusters: Array | None
) -> _GroupSums:
    """Return the sums behind a proportion whose weights may be negative.

    Where actions prevent outcomes, a row stands for several cases of one class and takes them from the other. The sums
    are clipped so that each proportion stays between 0 and 1.
    """
    sizes = np.maximum(np.bincount(codes, weights, n_groups), 0).astype(float)
    sums = np.clip(np.bincount(codes, weights * values, n_groups), 0, sizes).astype(float)
    proportions = sums / np.maximum(sizes, 1e-9)
    residuals = weights * (values - proportions[codes])
    binomial_variance = float(sums @ (1 - proportions))
    weight_inflation = max(float(residuals @ residuals) / binomial_variance, 1.0) if binomial_variance else 1.0
    inflation = weight_inflation * design_effect(residuals, clusters)
    return _GroupSums(sizes, sums, sums_of_squares=sums, inflation=inflation)
