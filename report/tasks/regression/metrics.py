"""The metrics of predicted numbers, and the distribution of their errors."""

import numpy as np

from report.evaluation.base import Evaluation
from report.predictions import estimate_saving, to_moment
from report.results import ErrorDistribution, Estimate, LargeError, Metrics
from report.results.option import OptionDetails
from report.stats.arrays import Array, Floats, downsample_curve, evenly_spaced_indices, ratio_estimate, weighted_mean
from report.stats.intervals import ratio_of_totals
from report.tasks.regression.coverage import coverage_with_confidence_interval
from report.tasks.regression.policies import NumberLedger, price_decisions
from report.tasks.regression.quantiles import price_quantile_ordering, quantile_metrics

# These are judgements of what a reader can take in from a table or a chart.
_N_LARGEST_ERRORS = 10
_MIN_HISTOGRAM_BINS = 5
_MAX_HISTOGRAM_BINS = 40


def regression_metrics(ledger: NumberLedger) -> Metrics:
    """Return the total cost and the usual error metrics, weighted by the rows' weights.

    MAE, RMSE, R², the maximum error and MAPE are those of `sklearn.metrics`. If e is predicted − truth, and a truth of
    10 and 20 is predicted as 12 and 16:

        mae = mean |e| = 3                       rmse = √mean e² = 3.16
        bias = mean e = −1                       max_error = max |e| = 4
        r2 = 1 − mean e² / var(truth) = 0.6      wape = Σ|e| / Σ|truth| = 0.2
        mape = mean |e / truth| = 0.2
    """
    truth = ledger.truth
    weights = ledger.weights
    errors = ledger.errors
    absolute_errors = np.abs(errors)
    mae = weighted_mean(absolute_errors, weights)
    mse = weighted_mean(errors**2, weights)

    if np.ptp(truth):
        variance = weighted_mean((truth - weighted_mean(truth, weights)) ** 2, weights)
        r2 = Estimate(value=1 - mse / variance)
    else:
        r2 = Estimate(value=None, reason="constant_target")

    if truth.all():
        mape = Estimate(value=weighted_mean(absolute_errors / np.abs(truth), weights))
    else:
        mape = Estimate(value=None, reason="zero_in_target")

    return {
        "cost": Estimate(value=ledger.total),
        "mae": Estimate(value=mae),
        "rmse": Estimate(value=mse**0.5),
        "r2": r2,
        "bias": Estimate(value=weighted_mean(errors, weights)),
        "max_error": Estimate(value=absolute_errors.max()),
        "wape": ratio_estimate(mae, weighted_mean(np.abs(truth), weights), "zero_in_target"),
        "mape": mape,
    }


def actual_to_expected(ledger: NumberLedger, clusters: Array | None = None) -> Estimate:
    """Return the true total over the predicted total, with its 95% interval.

    Rows with the same code in `clusters` may vary together, and the interval allows for that.
    """
    return ratio_of_totals(ledger.truth, ledger.predicted, ledger.weights, clusters, 0.95)


def option_details(evaluation: Evaluation, name: str) -> OptionDetails:
    """Return an option's test metrics, with and without its safety margin, and those of its predicted quantiles."""
    ledger = evaluation.ledger(name)
    margin_metrics = _metrics_with_margin(evaluation, name) if evaluation.has_margins else None
    test_metrics = evaluation.task.metrics(ledger, evaluation.test, evaluation.spec, name)
    test_metrics |= coverage_with_confidence_interval(evaluation, name)
    return OptionDetails(
        test=test_metrics | {"actual_to_expected": actual_to_expected(ledger, evaluation.dependence.clusters)},
        margin=margin_metrics,
        quantiles=quantile_metrics(evaluation, name),
        ordering=price_quantile_ordering(evaluation, name),
    )


def _metrics_with_margin(evaluation: Evaluation, name: str) -> Metrics:
    """Return an option's test metrics with its safety margin added, and under `gain` what the margin saves."""
    with_margin = evaluation.ledger(name, with_margin=True)
    without_margin = price_decisions(evaluation.ledger(name).predicted, evaluation.test, evaluation.spec)
    gain = estimate_saving(with_margin, without_margin, evaluation.dependence)
    return evaluation.task.metrics(with_margin, evaluation.test, evaluation.spec, name) | {"gain": gain}


def error_distribution(evaluation: Evaluation) -> ErrorDistribution:
    """Return a scatter plot, a histogram and the largest of the test errors of `evaluation.subject`."""
    ledger: NumberLedger = evaluation.ledger(evaluation.subject)
    plotted_rows = np.argsort(ledger.predicted, kind="stable")[evenly_spaced_indices(len(ledger))]
    counts, edges = _error_histogram(ledger)
    return ErrorDistribution(
        scatter=downsample_curve(ledger.truth[plotted_rows], ledger.predicted[plotted_rows]),
        edges=edges.tolist(),
        counts=counts.round().astype(int).tolist(),
        largest=_largest_errors(evaluation, ledger),
    )


def _error_histogram(ledger: NumberLedger) -> tuple[Floats, Floats]:
    """Return the weighted counts and the edges of a histogram of the errors, with about √n bins for n rows."""
    errors = ledger.errors
    lowest = errors.min()
    highest = errors.max()
    magnitude = max(1, abs(highest))
    # Errors that differ by rounding alone would give bins too narrow to exist.
    padding = 0.5 * magnitude if highest - lowest <= 1e-9 * magnitude else 0
    n_bins = int(np.clip(len(ledger) ** 0.5, _MIN_HISTOGRAM_BINS, _MAX_HISTOGRAM_BINS))
    return np.histogram(errors, n_bins, (lowest - padding, highest + padding), weights=ledger.weights)


def _largest_errors(evaluation: Evaluation, ledger: NumberLedger) -> list[LargeError]:
    """Return the test rows with the largest absolute errors, the largest first."""
    rows = evaluation.test
    series_names = evaluation.context.series_names
    absolute_errors = np.abs(ledger.errors)
    n_listed = min(_N_LARGEST_ERRORS, len(ledger))
    # Partitioning first spares a sort of all the rows.
    smallest_listed = np.partition(absolute_errors, -n_listed)[-n_listed]
    candidates = np.flatnonzero(absolute_errors >= smallest_listed)
    worst_rows = candidates[np.argsort(-absolute_errors[candidates], kind="stable")[:n_listed]]
    return [
        LargeError(
            truth=ledger.truth[row],
            predicted=ledger.predicted[row],
            error=ledger.predicted[row] - ledger.truth[row],
            cost=ledger.costs[row],
            time=None if rows.time is None else to_moment(rows.time[row]),
            series=series_names[rows["series"][row]] if series_names else None,
        )
        for row in worst_rows
    ]
