"""A comparison of the latest period with the earlier ones, with the sampling error of each difference.

It is not known which rows vary together. So each difference gets a variance under each of several assumptions, and the
widest interval counts. That combination is this project's own; docs/method/simulations.md measures its false alarms.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from report.results import Estimate
from report.stats.arrays import Array, Floats, weighted_mean
from report.stats.sampling_error import typical_size

# With fewer earlier periods, the ordinary variation from one to the next cannot be told from a step. This and the next
# minimum are judgements: a variance from fewer terms gives so wide an interval that it would hide every change.
_MIN_EARLIER_PERIODS = 8
_MIN_DEGREES_OF_FREEDOM = 4


class Variance(NamedTuple):
    """An estimated variance, with the degrees of freedom for its t interval."""

    value: float
    degrees_of_freedom: float


@dataclass(frozen=True)
class Difference:
    """The amount by which the latest period differs from what the earlier ones predict."""

    value: float
    variances: list[Variance]
    """Its variance under each assumption about which rows vary together."""

    def half_width(self, alpha: float) -> float:
        """Return half the width of the widest two-sided t interval at the significance level `alpha`."""
        return max(
            float(-stdtrit(variance.degrees_of_freedom, alpha / 2) * variance.value**0.5) for variance in self.variances
        )

    def is_significant(self, alpha: float) -> bool:
        """Return whether the difference is distinguishable from zero under every assumption."""
        return abs(self.value) > self.half_width(alpha)

    def times(self, factor: float) -> "Difference":
        """Return the difference multiplied by a constant."""
        variances = [Variance(variance.value * factor**2, variance.degrees_of_freedom) for variance in self.variances]
        return Difference(self.value * factor, variances)

    def to_estimate(self) -> Estimate:
        """Return the difference with its 95% interval."""
        half_width = self.half_width(0.05)
        return Estimate(value=self.value, low=self.value - half_width, high=self.value + half_width)


@dataclass(frozen=True)
class PeriodComparison:
    """The layout of the rows that are compared: those of the earlier periods first, and then those of the latest.

    The `values` and `cells` that the methods take have one entry for each of these rows. A *cell* is a code for rows
    that are alike, such as those of one segment.
    """

    period_codes: Array
    """Each row's period, numbered from 0 in order of time."""
    n_latest_rows: int
    clusterings: list[Array]
    """Each array gives one code to rows that may share a shock: a day, a week within a period, or a group."""
    weights: Floats
    """The number of cases that each row stands for."""

    @property
    def earlier(self) -> slice:
        """The rows of the earlier periods."""
        return slice(-self.n_latest_rows)

    @property
    def latest(self) -> slice:
        """The rows of the latest period."""
        return slice(-self.n_latest_rows, None)

    @cached_property
    def period_sizes(self) -> Array:
        """The number of cases in each period."""
        return np.bincount(self.period_codes, self.weights)

    def mean_over(self, values: Array, side: slice) -> float:
        """Return the weighted mean of the values on one side, which is `earlier` or `latest`."""
        return weighted_mean(values[side], self.weights[side])

    def sum_by_cell(self, values: Floats | float, cells: Array, side: slice, n_cells: int) -> Floats:
        """Return the weighted sum of the values in each cell, on one side. A value of 1 counts the cases."""
        return np.bincount(cells[side], (values * self.weights)[side], n_cells).astype(float)

    def earlier_cell_means(self, values: Floats, cells: Array) -> Floats:
        """Return for each row the mean of its cell in the earlier periods, or NaN where the cell is new."""
        n_cells = int(cells.max()) + 1
        sizes = self.sum_by_cell(1, cells, self.earlier, n_cells)
        sums = self.sum_by_cell(values, cells, self.earlier, n_cells)
        means: Floats = np.divide(sums, sizes, out=np.full(n_cells, np.nan), where=sizes > 0)
        return means[cells]

    def matching_weights(self, cells: Array) -> Floats:
        """Return weights for the earlier rows that give each cell as many cases as it has in the latest period."""
        n_cells = cells.max() + 1
        earlier_sizes = self.sum_by_cell(1, cells, self.earlier, n_cells)
        latest_sizes = self.sum_by_cell(1, cells, self.latest, n_cells)
        earlier_cells = cells[self.earlier]
        weights: Floats = latest_sizes[earlier_cells] / earlier_sizes[earlier_cells] * self.weights[self.earlier]
        return weights

    def excess_total(self, values: Floats, reference_weights: Floats | None = None) -> Difference:
        """Return the latest period's total of `values`, minus the total that it would have at the earlier mean.

        For example, 100 latest rows with a mean of 5, after an earlier mean of 3, have an excess of 200.

        `reference_weights` affect only the variance. They say how much each earlier row counts in the total that was
        expected of the latest period. By default all earlier cases count alike. Pass `matching_weights(cells)` where
        the values are residuals from the earlier mean of each cell.
        """
        deviations = values - self.mean_over(values, self.earlier)
        excess = float(deviations[self.latest] @ self.weights[self.latest])

        independent = self._variance_if_independent(deviations, reference_weights)
        period_means = np.bincount(self.period_codes, deviations * self.weights) / self.period_sizes
        variances = [independent, *self._variances_if_clustered(deviations, period_means, independent.value)]
        earlier_means = period_means[:-1]
        if len(earlier_means) >= _MIN_EARLIER_PERIODS:
            variances.append(self._variance_between_periods(earlier_means))
        return Difference(excess, variances)

    def _variance_if_independent(self, deviations: Floats, reference_weights: Floats | None) -> Variance:
        """Return the variance of the excess if all rows are independent. `deviations` are from the earlier mean.

        It is the variance of the latest period's total plus that of the expected total, as in a two-sample t-test.
        """
        earlier_weights = self.weights[self.earlier]
        if reference_weights is None:
            reference_weights = earlier_weights * self.period_sizes[-1] / self.period_sizes[:-1].sum()
        earlier_squares = deviations[self.earlier] ** 2
        latest_squares = (deviations[self.latest] - self.mean_over(deviations, self.latest)) ** 2

        # The variance of the latest total can be estimated from either side. With the greater of the two, a few costly
        # rows widen the interval instead of passing for a change.
        from_latest_rows = float(self.weights[self.latest] ** 2 @ latest_squares)
        from_earlier_rows = float((reference_weights * earlier_weights) @ earlier_squares)
        latest_total_variance = max(from_latest_rows, from_earlier_rows)
        expected_total_variance = float(reference_weights**2 @ earlier_squares)
        return Variance(latest_total_variance + expected_total_variance, max(len(deviations) - 2.0, 1))

    def _variances_if_clustered(
        self, deviations: Floats, period_means: Floats, independent_variance: float
    ) -> list[Variance]:
        """Return the variance of the excess under each clustering that has enough clusters.

        The variance for independent rows is scaled by the ratio of the cluster-robust variance to the ordinary one
        (Cameron and Miller, "A practitioner's guide to cluster-robust inference", 2015).
        """
        # Residuals are taken around each period's own mean, so that a real change is not mistaken for noise.
        residuals = (deviations - period_means[self.period_codes]) * self.weights
        row_squares = float(residuals @ residuals)
        if not row_squares:
            return []
        variances = []
        for clusters, degrees_of_freedom in zip(self.clusterings, self._cluster_degrees_of_freedom, strict=True):
            if degrees_of_freedom < _MIN_DEGREES_OF_FREEDOM:
                continue
            cluster_sums = np.bincount(clusters, residuals)
            cluster_squares = float(cluster_sums @ cluster_sums)
            small_sample_correction = 1 + len(period_means) / degrees_of_freedom
            variance = independent_variance * cluster_squares / row_squares * small_sample_correction
            variances.append(Variance(variance, degrees_of_freedom))
        return variances

    @cached_property
    def _cluster_degrees_of_freedom(self) -> list[int]:
        """The number of clusters in each clustering, less one for each period's mean."""
        n_periods = len(self.period_sizes)
        return [int(np.count_nonzero(np.bincount(clusters))) - n_periods for clusters in self.clusterings]

    def _variance_between_periods(self, earlier_means: Floats) -> Variance:
        """Return the variance of the excess that the steps between the earlier periods' means imply.

        This is the mean square successive difference, which a slow trend hardly inflates (von Neumann, "Distribution
        of the ratio of the mean square successive difference to the variance", 1941).
        """
        earlier_sizes = self.period_sizes[:-1]
        latest_size = self.period_sizes[-1]
        # Each step gives one estimate of the variance of a single case.
        case_variances = np.diff(earlier_means) ** 2 / (1 / earlier_sizes[:-1] + 1 / earlier_sizes[1:])
        variance = float(case_variances.mean()) * latest_size * (1 + latest_size / earlier_sizes.sum())
        # Neighbouring steps share a period, so each is worth about two thirds of a degree of freedom.
        return Variance(variance, 2 * len(case_variances) / 3)

    def excess_cases(self, period_lengths: Floats) -> Difference:
        """Return the latest period's number of cases, minus what the earlier pace would give in a period of its length.

        `period_lengths` has the length of every period, in any one unit.
        """
        earlier_sizes = self.period_sizes[:-1]
        latest_size = self.period_sizes[-1]
        earlier_lengths = period_lengths[:-1]
        latest_length = period_lengths[-1]
        expected_size = float(earlier_sizes.sum() / earlier_lengths.sum() * latest_length)

        # A count is observed and not estimated, so its t is practically normal. It only has to stand out from a Poisson
        # count, and from the steps between the earlier periods.
        degrees_of_freedom = float(len(self.period_codes))
        prediction_factor = 1 + 1 / len(earlier_sizes)  # The expected size has an error too.
        poisson_variance = max(expected_size, latest_size) * typical_size(self.weights)
        variances = [Variance(poisson_variance * prediction_factor, degrees_of_freedom)]
        n_steps = len(earlier_sizes) - 1
        if n_steps >= _MIN_DEGREES_OF_FREEDOM:
            step_variances = np.diff(earlier_sizes / earlier_lengths * latest_length) ** 2 / 2
            variances.append(Variance(float(step_variances.mean()) * prediction_factor, degrees_of_freedom))
        return Difference(latest_size - expected_size, variances)
