"""Predicted quantiles: how well each one held, and what ordering stock by them would cost."""

import numpy as np
from scipy.special import ndtri

from report.evaluation.base import Evaluation
from report.predictions import estimate_saving, quantile_key
from report.results import Estimate
from report.results.regression import QuantileMetrics, QuantileOrdering
from report.stats.arrays import Floats, apply_weights, take_optional, weighted_mean
from report.stats.intervals import wilson_interval
from report.stats.losses import pinball_losses
from report.stats.sampling_error import design_effect
from report.tasks.regression.policies import price_decisions, unit_costs


def predicted_quantiles(evaluation: Evaluation, name: str) -> dict[float, Floats]:
    """Return an option's predicted quantiles on the test rows, by level. NaN marks a row that has none."""
    option_spec = evaluation.spec.options.get(name)
    if option_spec is None:
        return {}
    return {level: evaluation.test.quantiles[quantile_key(name, level)] for level in option_spec.levels}


def quantile_metrics(evaluation: Evaluation, name: str) -> list[QuantileMetrics]:
    """Return the pinball loss and the coverage of each quantile that an option predicts."""
    quantiles = predicted_quantiles(evaluation, name)
    return [_score_quantile(evaluation, level, predicted) for level, predicted in quantiles.items()]


def _score_quantile(evaluation: Evaluation, level: float, predicted: Floats) -> QuantileMetrics:
    """Return one quantile's metrics, on the test rows that have it.

    The pinball loss is that of `sklearn.metrics.mean_pinball_loss`. The coverage is the share of the true values at or
    under the quantile, with a Wilson interval that allows for weights and for rows that vary together.
    """
    rows = evaluation.test
    has_quantile = ~np.isnan(predicted)
    weights = take_optional(rows.weight, has_quantile)
    shortfalls = (rows.truth - predicted)[has_quantile]

    if len(shortfalls):
        pinball = Estimate(value=weighted_mean(pinball_losses(shortfalls, level), weights))
    else:
        pinball = Estimate(value=None, reason="no_rows")

    is_covered = (shortfalls <= 0).astype(float)
    n_covered = apply_weights(is_covered, weights).sum()
    n_cases = apply_weights(has_quantile, rows.weight).sum()
    variance_inflation = design_effect(is_covered, take_optional(evaluation.dependence.clusters, has_quantile), weights)
    coverage = wilson_interval(n_covered, n_cases, "no_rows", design_effect=variance_inflation)
    return QuantileMetrics(level=level, pinball=pinball, below=coverage)


def price_quantile_ordering(evaluation: Evaluation, name: str) -> QuantileOrdering | None:
    """Return what it would cost to order, on each row, the option's quantile at the level that the costs call for.

    That level is the newsvendor's critical ratio, under / (over + under); see Snyder and Shen (2019), Fundamentals of
    Supply Chain Theory. A row without quantiles keeps its predicted number. Return None if the option predicts no
    quantiles, or the study has no unit costs.
    """
    rows = evaluation.test
    spec = evaluation.spec
    quantiles = predicted_quantiles(evaluation, name)
    if not quantiles or not spec.priced or spec.formula:
        return None

    over, under = unit_costs(rows, spec)
    critical_ratios = np.divide(under, over + under, out=np.full(len(rows), 0.5), where=over + under > 0)
    orders = _interpolate_quantiles(quantiles, critical_ratios)
    point_ledger = price_decisions(evaluation.ledger(name).predicted, rows, spec)
    order_ledger = price_decisions(np.where(np.isnan(orders), point_ledger.decisions, orders), rows, spec)

    levels = list(quantiles)
    within_levels = levels[0] - 1e-9 <= critical_ratios.min() and critical_ratios.max() <= levels[-1] + 1e-9
    baseline = evaluation.cheapest(evaluation.rivals(name), with_margin=True)
    return QuantileOrdering(
        level=rows.mean(critical_ratios),
        within=within_levels,
        cost=Estimate(value=order_ledger.total),
        gain=estimate_saving(order_ledger, point_ledger, evaluation.dependence),
        against=baseline,
        saving=estimate_saving(order_ledger, evaluation.ledger(baseline, with_margin=True), evaluation.dependence),
    )


def _interpolate_quantiles(quantiles: dict[float, Floats], wanted_levels: Floats) -> Floats:
    """Return each row's quantile at its wanted level, from the predicted `quantiles`, whose levels ascend.

    The interpolation is linear in the levels' normal scores, which is exact if the errors are normal. A wanted level
    outside the predicted ones gets the nearest of them.
    """
    levels = np.array(list(quantiles))
    normal_scores = ndtri(wanted_levels.clip(levels[0], levels[-1]))
    # A fractional index of 1.25 takes three quarters of the second quantile and a quarter of the third.
    fractional_index = np.interp(normal_scores, ndtri(levels), np.arange(len(levels)))
    contributions = []
    for index, predicted in enumerate(quantiles.values()):
        share = np.maximum(1 - np.abs(fractional_index - index), 0)
        # A missing quantile must not spoil the rows that do not use it.
        contributions.append(np.where(share > 0, share * predicted, 0))
    return np.asarray(np.sum(contributions, axis=0))
