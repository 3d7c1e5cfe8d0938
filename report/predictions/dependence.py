"""The saving of one option over another, with an interval that allows for rows that vary together."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from report.predictions.ledger import Ledger
from report.results import Estimate
from report.stats.arrays import Array, Floats, Index
from report.stats.bayesian_bootstrap import bayesian_bootstrap_interval
from report.stats.intervals import jackknife_interval
from report.stats.sampling_error import Interval, linearize_ratio
from report.stats.time_blocks import N_TIME_BLOCKS, assign_time_blocks

# On few dates, a t interval at a stricter level would doubt a saving that is plain on every one of them.
_MAX_LEVEL_ON_FEW_DATES = 0.95
# A few folds say little about their own spread: with two, Student's t is 12.7. So the allowance for them stretches the
# upper margin by at most this factor. It is a judgement, which keeps the coverage in docs/method/simulations.md.
_MAX_STRETCH_FOR_FOLDS = 2


@dataclass(frozen=True)
class DependenceStructure:
    """Which rows vary together by chance: those of a group, and those that are close in time.

    With neither groups nor times, the rows are independent. A task may subclass this to get another interval.
    """

    groups: Array | None = None
    times: Array | None = None
    weights: Floats | None = None

    def take(self, index: Index) -> Self:
        """Return the structure of the selected rows. Every array field is indexed, those of a subclass included."""
        selected: dict[str, Any] = {}
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, np.ndarray):
                selected[field.name] = value[index]
        return replace(self, **selected)

    @cached_property
    def time_blocks(self) -> Array | None:
        """Each row's block of time, or None if the rows have no dates or too few."""
        return None if self.times is None else assign_time_blocks(self.times)

    @property
    def has_few_dates(self) -> bool:
        """Whether the rows are dated, but on too few dates to make the full number of blocks."""
        if self.times is None:
            return False
        return self.time_blocks is None or self.time_blocks.max() + 1 < N_TIME_BLOCKS

    @property
    def clusters(self) -> Array | None:
        """Each row's group or else its block of time, for metrics that allow for only one kind of dependence."""
        return self.time_blocks if self.groups is None else self.groups

    @property
    def comparison_clusters(self) -> Array | None:
        """The clusters to use when some of the rows are compared with the rest. A subclass may make them finer."""
        return self.clusters

    @property
    def n_sampling_units(self) -> int | None:
        """The number of windows behind a forecast's interval, for working out how long a test must be. Else None."""
        return None

    def is_proven_only_when_capped(self, model: Ledger, baseline: Ledger, level: float) -> bool:
        """Return whether the interval is above zero only once the saving of a forecast's best window is capped.

        Only `report.archive.format2.intervals`, which verifies older archives, caps a window and overrides this.
        """
        return False

    def saving_interval(self, model: Ledger, baseline: Ledger, level: float) -> Interval | None:
        """Return the interval of the model's total saving over the baseline, or None if there is too little for one.

        It spans up to three intervals, so that it holds whichever kind of dependence matters most. Taking their union
        is this project's own rule, and docs/method/simulations.md measures its coverage.

        1. The Bayesian bootstrap over rows (Rubin, 1981) always applies.
        2. A jackknife t over groups applies if there are any. Without groups, continuous costs get one over rows.
        3. A jackknife t over blocks of time (Ibragimov and Müller, 2010) applies if the rows are dated.
        """
        bootstrap_interval = bayesian_bootstrap_interval(model.saving_strata(baseline), level)
        needs_group_interval = self.groups is not None or model.has_continuous_costs
        if not needs_group_interval and self.time_blocks is None:
            return bootstrap_interval

        intervals = [bootstrap_interval]
        row_savings = self._row_savings(model, baseline)
        if needs_group_interval:
            group_interval = jackknife_interval(row_savings, self.groups, level)
            if group_interval is None:
                return None
            intervals.append(group_interval)
        if self.time_blocks is not None:
            time_level = min(level, _MAX_LEVEL_ON_FEW_DATES) if self.has_few_dates else level
            time_interval = jackknife_interval(row_savings, self.time_blocks, time_level)
            if time_interval is not None:
                intervals.append(time_interval)
        return min(low for low, _ in intervals), max(high for _, high in intervals)

    def _row_savings(self, model: Ledger, baseline: Ledger) -> Floats:
        """Return each row's saving, less the variation that is only due to unequal weights."""
        return linearize_ratio(baseline.row_costs() - model.row_costs(), self.weights)


@dataclass(frozen=True, kw_only=True)
class CrossTestDependence(DependenceStructure):
    """The dependence in an experiment whose rows are each tested under a policy chosen on the other folds.

    Such a policy leans against the noise in its own fold. Where effects are faint that understates the saving, so the
    upper end also allows for the variation between the folds, up to a bound. This adjustment is the project's own.
    """

    outer: Array
    """Each row's outer fold."""

    def saving_interval(self, model: Ledger, baseline: Ledger, level: float) -> Interval | None:
        interval = super().saving_interval(model, baseline, level)
        if not np.ptp(model.decisions.codes):  # Acting on all, or on none, is no choice.
            return interval
        fold_interval = jackknife_interval(self._row_savings(model, baseline), self.outer, level)
        if interval is None or fold_interval is None:
            return interval
        low, high = interval
        saving = baseline.total - model.total
        highest = saving + _MAX_STRETCH_FOR_FOLDS * (high - saving)
        return low, max(high, min(fold_interval[1], highest))


@dataclass(frozen=True, kw_only=True)
class EventDependence(DependenceStructure):
    """The dependence in a study of `events`, where the time between events is cut into stretches of fixed length.

    Each stretch with an alarm counts as one false alarm. In use, each alarm silences the next ones for the length of a
    stretch. The count is thus too high, most of all for an option that alarms often. So the interval is widened to hold
    the saving with that pause too, assuming that rows alarm independently. This adjustment is the project's own.
    """

    mean_stretch_rows: float
    """The mean number of rows in a stretch."""
    full_stretch_rows: float
    """The number of rows in a stretch that is not cut short."""

    def saving_interval(self, model: Ledger, baseline: Ledger, level: float) -> Interval | None:
        interval = super().saving_interval(model, baseline, level)
        if interval is None:
            return None
        low, high = interval
        extra_saving = self._overcounted_cost(model) - self._overcounted_cost(baseline)
        return low + min(extra_saving, 0), high + max(extra_saving, 0)

    def _overcounted_cost(self, ledger: Any) -> float:
        """Return the cost of the false alarms in a `ClassLedger` that a pause after each alarm would spare."""
        # Class 0 is the stretches with no event, and every action but the first is an alarm.
        quiet_by_action = ledger.weighted_counts[0]
        alarm_share = min(quiet_by_action[1:].sum() / (quiet_by_action.sum() or 1), 1)
        if not alarm_share:
            return 0.0
        row_alarm_rate = 1 - (1 - alarm_share) ** (1 / self.mean_stretch_rows)
        # With the pause, an alarm comes once in every 1 / rate + (the rows of a full stretch − 1) rows.
        paused_alarms_per_stretch = (
            self.mean_stretch_rows * row_alarm_rate / (1 + (self.full_stretch_rows - 1) * row_alarm_rate)
        )
        spared_share = max(1 - paused_alarms_per_stretch / alarm_share, 0)
        false_alarm_cost = ledger.costs[0, 1:].sum()
        return float(spared_share * false_alarm_cost)


def estimate_saving(
    model: Ledger, baseline: Ledger, dependence: DependenceStructure, *, level: float = 0.95
) -> Estimate:
    """Return the baseline's total cost less the model's on the same rows, with an interval that holds that value."""
    value = baseline.total - model.total
    interval = dependence.saving_interval(model, baseline, level)
    if interval is None:
        return Estimate(value=value)
    low, high = interval
    return Estimate(value=value, low=min(low, value), high=max(high, value))
