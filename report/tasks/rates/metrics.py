"""The metrics of estimated rates: actual against expected totals, and how well the estimates rank the rows.

A *band* is a group of test rows with similar estimates, such as a decile. Bands hold about equal exposure.
"""

from typing import NamedTuple

import numpy as np

from report.evaluation.base import Evaluation
from report.predictions import Rows
from report.results import Estimate, Metrics, OptionDetails, StudyDetails
from report.results.regression import RateBand, RateDetails
from report.stats.arrays import Array, Floats, apply_weights, downsample_curve, indices_by_code, take_optional
from report.stats.rounding import MIN_PUBLISHED_ROWS
from report.tasks.regression.coverage import coverage_with_confidence_interval
from report.tasks.regression.metrics import actual_to_expected
from report.tasks.regression.policies import EXPOSURE, NumberLedger

# Deciles are the convention for lift charts.
_MAX_BANDS = 10
# A judgement: enough steps for a smooth line, and few enough to keep results.json small.
_MAX_LORENZ_STEPS = 50


class LorenzCurve(NamedTuple):
    """Cumulative shares from 0 to 1, over the rows in the order of their estimates, lowest first."""

    exposure_share: Floats
    outcome_share: Floats


def rate_metrics(ledger: NumberLedger, rows: Rows) -> Metrics:
    """Return the loss, the ratio of actual to expected, and two measures of ranking.

    `gini` is twice the area between the ordered Lorenz curve and the diagonal. `top_tenth` is the share of the outcome
    in the tenth of the exposure with the highest estimates.
    """
    total_exposure = _weighted_exposure(rows).sum()
    metrics: Metrics = {
        "cost": Estimate(value=ledger.total),
        "mean_loss": Estimate(value=ledger.total / (total_exposure or 1)),
        "mae": Estimate(value=rows.mean(np.abs(ledger.errors))),
        "actual_to_expected": actual_to_expected(ledger),
    }
    lorenz = ordered_lorenz_curve(ledger, rows)
    if lorenz is None:
        undefined = Estimate(value=None, reason="no_positives")
        return metrics | {"gini": undefined, "top_tenth": undefined}
    gini = 1 - 2 * np.trapezoid(lorenz.outcome_share, lorenz.exposure_share)
    top_tenth = 1 - np.interp(0.9, lorenz.exposure_share, lorenz.outcome_share)
    return metrics | {"gini": Estimate(value=gini), "top_tenth": Estimate(value=top_tenth)}


def ordered_lorenz_curve(ledger: NumberLedger, rows: Rows) -> LorenzCurve | None:
    """Return the ordered Lorenz curve, or None if an outcome is negative or all are 0.

    Rows with the same estimate lie on one straight segment. See Frees, Meyers and Cummings (2011), Summarizing
    insurance scores using a Gini index.
    """
    if rows.truth.min() < 0 or not rows.truth.any():
        return None
    _, ranks = np.unique(_predicted_rates(ledger, rows), return_inverse=True)

    def cumulative_share(amounts: Floats) -> Floats:
        running_total = np.append(0, np.cumsum(np.bincount(ranks, amounts)))
        return np.asarray(running_total / running_total[-1])

    return LorenzCurve(
        exposure_share=cumulative_share(_weighted_exposure(rows)),
        outcome_share=cumulative_share(apply_weights(rows.truth, rows.weight)),
    )


def option_details(evaluation: Evaluation, name: str) -> OptionDetails:
    """Return an option's test metrics and, unless it is the built-in baseline, its Lorenz curve for the chart."""
    ledger = evaluation.ledger(name)
    rows = evaluation.test
    test_metrics = evaluation.task.metrics(ledger, rows, evaluation.spec, name)
    # On the whole test, the interval also allows for rows that vary together.
    test_metrics["actual_to_expected"] = actual_to_expected(ledger, evaluation.dependence.clusters)
    test_metrics |= coverage_with_confidence_interval(evaluation, name)

    lorenz = ordered_lorenz_curve(ledger, rows)
    if lorenz is None or name not in evaluation.spec.options:
        return OptionDetails(test=test_metrics, lorenz=None)
    # Each step spans many rows, so that the curve gives away no single row's outcome.
    n_steps = min(_MAX_LORENZ_STEPS, len(rows) // MIN_PUBLISHED_ROWS + 1)
    grid = np.linspace(0, 1, n_steps + 1)
    outcome_share = np.interp(grid, lorenz.exposure_share, lorenz.outcome_share)
    return OptionDetails(test=test_metrics, lorenz=downsample_curve(grid, outcome_share))


def study_details(evaluation: Evaluation) -> StudyDetails:
    """Return the bands of `evaluation.subject` by its own estimates, and those of the double lift chart."""
    subject_rates = _predicted_rates(evaluation.ledger(evaluation.subject), evaluation.test)
    bands = _split_into_bands(evaluation, subject_rates, [evaluation.subject])
    return StudyDetails(estimate=RateDetails(bands=bands, double_lift=_double_lift_bands(evaluation)))


def _double_lift_bands(evaluation: Evaluation) -> list[RateBand]:
    """Return bands by the ratio of the model's estimate to a rival's, or none if either is missing.

    The rival is the incumbent, or else the cheapest of the config's own baselines. See Goldburd, Khare and Tevet,
    Generalized Linear Models for Insurance Rating (CAS Monograph 5), on the double lift chart.
    """
    model = evaluation.judged_model
    rival = evaluation.incumbent
    configured_baselines = [name for name in evaluation.baselines if name in evaluation.spec.options]
    if not rival and configured_baselines:
        rival = evaluation.cheapest(configured_baselines)
    if not model or not rival:
        return []
    model_rates = _predicted_rates(evaluation.ledger(model), evaluation.test)
    rival_rates = _predicted_rates(evaluation.ledger(rival), evaluation.test)
    if rival_rates.min() >= 0:
        disagreement = model_rates / np.maximum(rival_rates, 1e-300)
    else:  # A ratio to a negative estimate would reverse the order.
        disagreement = model_rates - rival_rates
    return _split_into_bands(evaluation, disagreement, [model, rival])


def _split_into_bands(evaluation: Evaluation, sort_values: Array, names: list[str]) -> list[RateBand]:
    """Return bands of the test rows in the order of `sort_values`, with the expected rate of each option in `names`.

    Ties stay together, and a band with too few rows to publish is left out. `actual_to_expected` is the first option's.
    """
    rows = evaluation.test
    exposure = _weighted_exposure(rows)
    n_bands = min(_MAX_BANDS, max(len(rows) // MIN_PUBLISHED_ROWS, 1))
    levels = np.arange(1, n_bands) / n_bands
    edges = np.unique(np.quantile(sort_values, levels, weights=exposure, method="inverted_cdf"))
    bands = []
    for band_rows in indices_by_code(np.searchsorted(edges, sort_values), len(edges) + 1):
        band_exposure = exposure[band_rows].sum()
        if len(band_rows) < min(MIN_PUBLISHED_ROWS, len(rows)) or not band_exposure:
            continue
        weights = take_optional(rows.weight, band_rows)
        clusters = take_optional(evaluation.dependence.clusters, band_rows)
        ledgers = {name: evaluation.ledger(name).take(band_rows) for name in names}
        expected_totals = {name: apply_weights(ledger.predicted, weights).sum() for name, ledger in ledgers.items()}
        bands.append(
            RateBand(
                exposure=band_exposure,
                actual=apply_weights(rows.truth[band_rows], weights).sum() / band_exposure,
                expected={name: total / band_exposure for name, total in expected_totals.items()},
                actual_to_expected=actual_to_expected(ledgers[names[0]], clusters),
            )
        )
    return bands


def _exposure(rows: Rows) -> Floats:
    """Return each row's exposure, which is 1 where the study has none."""
    return rows.extra_columns.get(EXPOSURE, np.ones(len(rows)))


def _weighted_exposure(rows: Rows) -> Floats:
    return np.asarray(apply_weights(_exposure(rows), rows.weight))


def _predicted_rates(ledger: NumberLedger, rows: Rows) -> Floats:
    """Return the estimates per unit of exposure, and 0 for a row without exposure."""
    exposure = _exposure(rows)
    rates = np.divide(ledger.predicted, exposure, out=np.zeros(len(rows)), where=exposure > 0)
    # Rounding to single precision keeps equal rates equal after they were multiplied and divided by the exposure.
    return np.asarray(rates.astype(np.float32), dtype=float)
