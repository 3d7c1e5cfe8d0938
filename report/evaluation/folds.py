"""Results from the development rows: each option's metrics fold by fold, and what each feature is worth in money."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from report.evaluation import deciding
from report.evaluation.base import Evaluation
from report.models.permutation import PermutedOutputs
from report.predictions import Ledger, Rows, estimate_saving
from report.predictions.cases import aggregate_by_case
from report.results import Estimate, FoldMetrics
from report.results.analyses import DuplicateFeatures, Importance
from report.stats.arrays import Array

# Both caps are judgements that trade detail for results of a bounded size. Beyond the first, the folds are pooled.
_MAX_FOLDS = 100
_MAX_FEATURES = 50

_MetricValues = dict[str, float | None]


def cross_validation_metrics(evaluation: Evaluation) -> dict[str, dict[str, FoldMetrics]]:
    """Return the values of each metric over the folds, by option and then by metric.

    Validation folds are decided by the policy to deploy. With `test = "cross"` the folds are the outer ones, and
    each is decided by its own policy. Very many folds, or folds of one row, are scored together as one.
    """
    predictions = evaluation.predictions
    rows = predictions.tuning_rows
    fold_codes = rows.outer if predictions.is_cross_tested else evaluation.task.fold_numbers(rows, evaluation.spec)
    if fold_codes is None or not len(predictions.development):
        return {}
    fold_sizes = np.bincount(fold_codes)
    is_pooled = bool(np.count_nonzero(fold_sizes) > _MAX_FOLDS or fold_sizes.max() == 1)
    folds = [np.arange(len(rows))] if is_pooled else _positions_by_fold(fold_codes)

    validation: dict[str, list[_MetricValues]] = {name: [] for name in evaluation.policies}
    for positions in folds:
        fold_rows = rows.take(positions)
        for name, policy in evaluation.policies.items():
            if predictions.is_cross_tested:
                ledger = evaluation.ledger(name).take(positions)
            else:
                ledger = deciding.price_option(fold_rows, evaluation.spec, name, policy)
            validation[name].append(_metric_values(evaluation, ledger, fold_rows, name))

    training = _training_metrics(evaluation)
    return {name: _summarise(validation[name], training.get(name, []), is_pooled=is_pooled) for name in validation}


def _training_metrics(evaluation: Evaluation) -> dict[str, list[_MetricValues]]:
    """Return each fitted option's metrics on a sample of its own training rows, fold by fold."""
    rows = evaluation.context.training
    if rows is None or rows.fold is None:
        return {}
    metrics: dict[str, list[_MetricValues]] = {name: [] for name in evaluation.policies if name in rows.outputs}
    for positions in _positions_by_fold(rows.fold):
        fold_rows = rows.take(positions)
        for name in metrics:
            ledger = deciding.price_option(fold_rows, evaluation.spec, name, evaluation.policies[name])
            metrics[name].append(_metric_values(evaluation, ledger, fold_rows, name))
    return metrics


def _positions_by_fold(fold_codes: Array) -> Iterator[Array]:
    """Yield the positions of the rows of each fold that has any."""
    for code in np.flatnonzero(np.bincount(fold_codes)).tolist():
        yield np.flatnonzero(fold_codes == code)


def _metric_values(evaluation: Evaluation, ledger: Ledger, rows: Rows, name: str) -> _MetricValues:
    """Return an option's metrics on one fold, without counts or intervals. The cost is per case."""
    metrics = evaluation.task.fold_metrics(ledger, rows, evaluation.spec, name)
    values = {key: metric.value for key, metric in metrics.items() if isinstance(metric, Estimate)}
    return values | {"cost": ledger.total / rows.n_cases}


def _summarise(
    validation: list[_MetricValues], training: list[_MetricValues], *, is_pooled: bool
) -> dict[str, FoldMetrics]:
    """Return the mean and standard deviation of each metric, over the folds in which it is defined."""
    summaries = {}
    for key in validation[0]:
        validation_values = _defined_values(validation, key)
        training_values = _defined_values(training, key)
        if validation_values:
            summaries[key] = FoldMetrics(
                folds=[] if is_pooled else [fold[key] for fold in validation],
                mean=float(np.mean(validation_values)),
                std=float(np.std(validation_values)) if len(validation_values) > 1 else None,
                training=float(np.mean(training_values)) if training_values else None,
            )
    return summaries


def _defined_values(folds: list[_MetricValues], key: str) -> list[float]:
    values = [fold[key] for fold in folds]
    return [value for value in values if value is not None]


def permutation_cost_importance(evaluation: Evaluation, permuted: PermutedOutputs) -> Importance:
    """Return how much the subject's cost rises when each feature is shuffled, scaled to the size of the test set.

    This is permutation importance (Breiman, "Random forests", 2001) with cost as the score. `permuted` holds the
    subject's outputs on some of the tuning rows, with one feature or one set of duplicates shuffled at a time.
    """
    name = evaluation.subject
    spec = evaluation.spec
    policy = evaluation.policies[name]
    # Where several rows of the table make one case, they share a position, and their outputs are merged.
    positions, case_codes = np.unique(permuted.positions, return_inverse=True)
    rows = evaluation.predictions.tuning_rows.select_options(name).take(positions)

    intact_ledger = deciding.price_option(rows, spec, name, policy)
    permuted_ledgers = {}
    for features, output in permuted.outputs.items():
        permuted_rows = replace(rows, outputs={name: aggregate_by_case(output, case_codes, spec)})
        permuted_ledgers[features] = deciding.price_option(permuted_rows, spec, name, policy)

    dependence = evaluation.dependence_among(rows)
    scale = evaluation.test.n_cases / rows.n_cases

    def cost_rise(*features: str) -> Estimate:
        return estimate_saving(intact_ledger, permuted_ledgers[features], dependence).times(scale)

    costliest_first = sorted(permuted_ledgers, key=lambda features: -permuted_ledgers[features].total)
    top_features = [features[0] for features in costliest_first if len(features) == 1][:_MAX_FEATURES]
    duplicates = [features for features in costliest_first if len(features) > 1 and set(features) & set(top_features)]
    return Importance(
        rows=len(rows),
        features={feature: cost_rise(feature) for feature in top_features},
        duplicates=[DuplicateFeatures(features=list(features), rise=cost_rise(*features)) for features in duplicates],
    )
