"""The confidence intervals of a saving as format 2 computed them. Their arithmetic must never change.

They differ from the current ones in three ways. Dependence in time was allowed for only from four distinct dates up. A
cross-tested experiment's allowance for its folds had no bound. And a forecast had Student's t over its test windows,
with the best window capped where that proved a saving.
"""

import math
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from report.predictions import DependenceStructure, Ledger
from report.predictions.dependence import CrossTestDependence, EventDependence
from report.stats.arrays import Array, Floats
from report.stats.bayesian_bootstrap import bayesian_bootstrap_interval
from report.stats.intervals import jackknife_interval
from report.stats.sampling_error import Interval, linearize_ratio
from report.stats.time_blocks import N_TIME_BLOCKS
from report.stats.window_intervals import lognormal_saving_bound
from report.tasks.forecast.dependence import WindowDependence

# Format 2 was released with these values. They were judgements: with fewer runs or windows a t interval is too wide to
# be of use, a short series says little about its autocorrelation, and one near 1 would leave no degrees of freedom.
_MIN_RUNS = 4
_MIN_WINDOWS = 3
_MIN_WINDOWS_FOR_AUTOCORRELATION = 8
_MAX_AUTOCORRELATION = 0.9


def _assign_runs(times: Array) -> Array | None:
    """Return the index of each row's *run*, or None if there are too few distinct times.

    Runs are consecutive blocks of time with about equally many rows, which the jackknife treats as independent.
    """
    if not len(times):
        return None
    time_codes = _time_codes(times)
    rows_per_time = np.bincount(time_codes)
    n_times = int(np.count_nonzero(rows_per_time))
    if n_times < _MIN_RUNS:
        return None
    middle_row = np.cumsum(rows_per_time) - rows_per_time / 2
    run_of_time = middle_row * N_TIME_BLOCKS // len(times)
    if len(np.unique(run_of_time[rows_per_time > 0])) < N_TIME_BLOCKS:
        # A few times hold most of the rows, so share out the times equally instead.
        time_rank = np.cumsum(rows_per_time > 0) - 1
        run_of_time = time_rank * min(N_TIME_BLOCKS, n_times) // n_times
    return run_of_time.astype(np.int8)[time_codes]


def _time_codes(times: Array) -> Array:
    """Return integers from 0 that order the rows: by day if there is a day for every run, or else by exact time."""
    if times.dtype.kind == "M":
        days = times.astype("datetime64[D]").view(np.int64)
        days = days - days.min()
        if np.count_nonzero(np.bincount(days)) >= N_TIME_BLOCKS:
            return np.asarray(days)
    return np.unique(times, return_inverse=True)[1]


def _correlated_t_interval(totals: Floats, starts: Floats, level: float) -> Interval | None:
    """Return Student's t interval for the sum of the windows' totals, or None if too few windows are independent.

    `starts` says where each test window begins, in units of the forecast horizon. Two windows count as correlated by
    the share of periods that they have in common, or by the totals' AR(1) autocorrelation if that can be measured and
    is greater. That rule is this project's own. With no correlation, this is the plain t interval.

    The degrees of freedom follow Satterthwaite (1946), "An approximate distribution of estimates of variance
    components".
    """
    n_windows = len(totals)
    if n_windows < _MIN_WINDOWS:
        return None
    correlation = np.maximum(1 - np.abs(starts[:, None] - starts), 0)
    n_effective = n_windows**2 / correlation.sum()
    if n_effective < _MIN_WINDOWS - 1e-9:
        return None

    deviations = totals - totals.mean()
    sum_of_squares = float(deviations @ deviations)
    if n_windows >= _MIN_WINDOWS_FOR_AUTOCORRELATION and sum_of_squares:
        lags = np.abs(np.arange(n_windows)[:, None] - np.arange(n_windows))
        correlation = np.maximum(correlation, _lag1_autocorrelation(deviations, sum_of_squares) ** lags)

    # The expected sum of squares is one window's variance times the trace of the centred correlation matrix.
    centred = correlation - correlation.mean(axis=0)
    degrees_of_freedom = np.trace(centred) ** 2 / float((centred * centred.T).sum())
    standard_error = math.sqrt(sum_of_squares / np.trace(centred) * correlation.sum())
    half_width = float(stdtrit(degrees_of_freedom, (1 + level) / 2)) * standard_error
    total = float(totals.sum())
    return total - half_width, total + half_width


def _lag1_autocorrelation(deviations: Floats, sum_of_squares: float) -> float:
    """Return the lag-1 autocorrelation of a centred series, clipped to lie between 0 and `_MAX_AUTOCORRELATION`.

    Its downward bias in a short series is corrected as in Kendall (1954), "Note on bias in the estimation of
    autocorrelation".
    """
    estimate = float(deviations[1:] @ deviations[:-1]) / sum_of_squares
    corrected = estimate + (1 + 3 * estimate) / len(deviations)
    return min(max(corrected, 0), _MAX_AUTOCORRELATION)


class RowDependence2(DependenceStructure):
    """Format 2's dependence among separate rows, which ignores time where there are fewer than four dates."""

    @cached_property
    def time_blocks(self) -> Array | None:
        return None if self.times is None else _assign_runs(self.times)

    @property
    def has_few_dates(self) -> bool:
        return self.times is not None and (self.time_blocks is None or self.time_blocks.max() + 1 < N_TIME_BLOCKS)

    def saving_interval(self, model: Ledger, baseline: Ledger, level: float) -> Interval | None:
        """Return the union of the saving's intervals by rows, by groups and by runs of time.

        The first is from Rubin (1981), "The Bayesian bootstrap", and the others are jackknife t intervals. Taking their
        union is this project's own rule.
        """
        by_row = bayesian_bootstrap_interval(model.saving_strata(baseline), level)
        intervals = [by_row]
        row_savings = linearize_ratio(baseline.row_costs() - model.row_costs(), self.weights)
        if self.groups is not None or model.has_continuous_costs:
            by_group = jackknife_interval(row_savings, self.groups, level)
            if by_group is None:
                return None
            intervals.append(by_group)
        if self.time_blocks is not None:
            # A stricter t on few dates would doubt a saving that is plain on every one of them.
            level_for_runs = min(level, 0.95) if self.has_few_dates else level
            intervals.append(jackknife_interval(row_savings, self.time_blocks, level_for_runs) or by_row)
        return min(low for low, _ in intervals), max(high for _, high in intervals)


@dataclass(frozen=True, kw_only=True)
class _Crossed2(RowDependence2):
    """Format 2's interval for a cross-tested experiment, whose upper end reaches that of Student's t over the folds."""

    outer: Array
    """Each row's outer fold."""

    def saving_interval(self, model: Ledger, baseline: Ledger, level: float) -> Interval | None:
        interval = super().saving_interval(model, baseline, level)
        if not np.ptp(model.decisions.codes):  # Acting on all, or on none, is no choice.
            return interval
        row_savings = linearize_ratio(baseline.row_costs() - model.row_costs(), self.weights)
        by_fold = jackknife_interval(row_savings, self.outer, level)
        if interval is None or by_fold is None:
            return interval
        low, high = interval
        return low, max(high, by_fold[1])


class _Stretches2(EventDependence, RowDependence2):
    """The current allowance for overcounted false alarms, on top of format 2's interval."""


@dataclass(frozen=True, kw_only=True)
class WindowDependence2(WindowDependence):
    """Format 2's interval for a forecast: Student's t over the test windows, with two adjustments."""

    def t_interval(self, model: Ledger, baseline: Ledger, level: float) -> Interval | None:
        """Return the t interval of the saving, without the adjustments."""
        return self._t_interval_of(self._cost_per_window(baseline) - self._cost_per_window(model), level)

    def saving_interval(self, model: Ledger, baseline: Ledger, level: float) -> Interval | None:
        """Return the t interval, adjusted for one outlying window and for costs with a long upper tail.

        Both adjustments are this project's own.
        """
        interval = self.t_interval(model, baseline, level)
        if interval is None:
            return None
        t_low, t_high = interval
        model_costs = self._cost_per_window(model)
        baseline_costs = self._cost_per_window(baseline)
        low = self._low_with_best_window_capped(baseline_costs - model_costs, level, t_low)
        high = -self._low_with_best_window_capped(model_costs - baseline_costs, level, -t_high)

        lognormal_low = lognormal_saving_bound(model_costs, baseline_costs, level)
        if lognormal_low is not None:
            # With few windows that bound runs away, so it is held to what withholds proof.
            floor = min(low, 0) - (t_high - t_low) / 4
            low = min(low, max(lognormal_low, floor))
        return low, high

    def is_proven_only_when_capped(self, model: Ledger, baseline: Ledger, level: float) -> bool:
        """Return whether the saving is proven only with the best window capped."""
        uncapped = self.t_interval(model, baseline, level)
        capped = self.saving_interval(model, baseline, level)
        return bool(uncapped and capped and uncapped[0] <= 0 < capped[0])

    def _cost_per_window(self, ledger: Ledger) -> Floats:
        """Return the total cost of each window that has rows."""
        has_rows = np.bincount(self.windows) > 0
        return np.bincount(self.windows, ledger.row_costs())[has_rows].astype(float)

    def _t_interval_of(self, window_savings: Floats, level: float) -> Interval | None:
        windows_with_rows = np.flatnonzero(np.bincount(self.windows))
        return _correlated_t_interval(window_savings, np.array(self.window_starts)[windows_with_rows], level)

    def _low_with_best_window_capped(self, window_savings: Floats, level: float, uncapped_low: float) -> float:
        """Return the lower bound with the best window cut to the second best, if only that lifts it above zero.

        One very large win inflates the variance, and could otherwise leave a model that wins every window unproven.
        """
        second_best = np.sort(window_savings)[-2]
        capped = self._t_interval_of(np.minimum(window_savings, second_best), level)
        if capped and uncapped_low <= 0 < capped[0]:
            return capped[0]
        return uncapped_low


_FORMAT2_TYPES: dict[type[DependenceStructure], type[DependenceStructure]] = {
    DependenceStructure: RowDependence2,
    CrossTestDependence: _Crossed2,
    EventDependence: _Stretches2,
    WindowDependence: WindowDependence2,
}


def with_format2_intervals(dependence: DependenceStructure) -> DependenceStructure:
    """Return the same dependence structure, as the subclass that computes the intervals of format 2."""
    values = {field.name: getattr(dependence, field.name) for field in fields(dependence)}
    return _FORMAT2_TYPES[type(dependence)](**values)
