"""The coverage of an option's predicted quantiles, and their pinball loss, as metrics that a gate can name.

An option's *prediction interval* runs from its lowest quantile to its highest. With a single quantile it has no lower
end. Its *coverage* is the share of the true values that it holds.
"""

from dataclasses import dataclass

import numpy as np

from report.evaluation.base import Evaluation
from report.predictions import Rows, StudySpec, quantile_key
from report.results import Estimate, Metrics
from report.stats.arrays import Array, Floats, take_optional, weighted_mean
from report.stats.coverage import effective_sample_size
from report.stats.intervals import wilson_interval
from report.stats.losses import pinball_losses
from report.stats.time_blocks import assign_time_blocks


@dataclass(frozen=True)
class PredictionInterval:
    """The range between two predicted quantiles, or up to one, on the rows that have them."""

    lower_level: float | None
    upper_level: float
    has_ends: Array
    """A mask of those rows among all the rows."""
    truth: Floats
    lower: Floats
    upper: Floats
    weights: Floats | None

    @classmethod
    def between(cls, lower_level: float | None, upper_level: float, rows: Rows, name: str) -> "PredictionInterval":
        """Return the interval between two of an option's quantiles. A `lower_level` of None leaves it open below."""
        upper = rows.quantiles[quantile_key(name, upper_level)]
        lower = np.full(len(rows), -np.inf) if lower_level is None else rows.quantiles[quantile_key(name, lower_level)]
        has_ends = ~np.isnan(lower) & ~np.isnan(upper)
        weights = take_optional(rows.weight, has_ends)
        return cls(lower_level, upper_level, has_ends, rows.truth[has_ends], lower[has_ends], upper[has_ends], weights)

    @property
    def nominal_coverage(self) -> float:
        """The share of the true values that it should hold."""
        return self.upper_level - (self.lower_level or 0)

    @property
    def is_empty(self) -> bool:
        """Whether no row has both ends."""
        return not len(self.truth) or (self.weights is not None and not self.weights.any())

    def covers(self, slack: float = 0) -> Array:
        """Return whether it holds each true value, once each end is moved outwards by `slack`."""
        return (self.lower - slack <= self.truth) & (self.truth <= self.upper + slack)

    def coverage(self, slack: float = 0) -> float:
        """Return the share of the true values that it holds, once each end is moved outwards by `slack`."""
        return min(weighted_mean(self.covers(slack), self.weights), 1.0)


def predicted_levels(spec: StudySpec, name: str) -> list[float]:
    """Return the levels of an option's quantiles, in ascending order.

    With an exposure there are none, since the true values are then amounts and the predictions are rates.
    """
    return spec.options[name].levels if name in spec.options and not spec.exposure else []


def widest_interval(rows: Rows, spec: StudySpec, name: str) -> PredictionInterval | None:
    """Return an option's prediction interval, or None if it predicts no quantiles."""
    levels = predicted_levels(spec, name)
    if not levels:
        return None
    lower_level = levels[0] if len(levels) > 1 else None
    return PredictionInterval.between(lower_level, levels[-1], rows, name)


def interval_metrics(rows: Rows, spec: StudySpec, name: str) -> Metrics:
    """Return an option's `coverage`, and under `pinball` its mean pinball loss over its quantiles, if it has any."""
    interval = widest_interval(rows, spec, name)
    if interval is None:
        return {}
    undefined = Estimate(value=None, reason="no_rows")
    coverage = undefined if interval.is_empty else Estimate(value=interval.coverage())

    losses = []
    for level in predicted_levels(spec, name):
        quantile = PredictionInterval.between(None, level, rows, name)
        if quantile.is_empty:  # A mean over the other quantiles would not be comparable.
            return {"coverage": coverage, "pinball": undefined}
        losses.append(weighted_mean(pinball_losses(quantile.truth - quantile.upper, level), quantile.weights))
    return {"coverage": coverage, "pinball": Estimate(value=np.mean(losses))}


def coverage_with_confidence_interval(evaluation: Evaluation, name: str) -> Metrics:
    """Return an option's `coverage` on the test rows with its 95% Wilson interval, or nothing if it has none."""
    interval = widest_interval(evaluation.test, evaluation.spec, name)
    if interval is None or interval.is_empty:
        return {}
    n_rows = effective_test_rows(interval, evaluation, name, level=0.95)
    coverage = interval.coverage()
    return {"coverage": wilson_interval(coverage * n_rows, n_rows, "no_rows")}


def effective_test_rows(interval: PredictionInterval, evaluation: Evaluation, name: str, *, level: float) -> float:
    """Return how many independent rows an interval's test rows are worth, given their groups, windows and dates."""
    times = evaluation.test.time
    # The blocks of time matter to a forecast too, since windows that overlap share their outcomes.
    clusterings = [evaluation.dependence.clusters, None if times is None else assign_time_blocks(times)]
    return effective_sample_size(
        interval.covers(),
        evaluation.ledger(name).errors[interval.has_ends],
        interval.weights,
        [clusters[interval.has_ends] for clusters in clusterings if clusters is not None],
        level,
    )
