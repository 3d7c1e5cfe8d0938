"""The periods of a study that is tested by time, and how a saving varied between them.

The interval from the test rows says what was saved in their own stretch of time. The reader wants to know about the
next one, and only a longer past shows how much one stretch differs from another. So the development rows and the test
rows are cut into consecutive periods. They have nothing to do with the calendar periods of the config's `period`.

The development rows are no fair test: the policies were chosen on them, which flatters a model, and the early folds
were fitted on few rows, which wrongs it. So they may widen an interval, but never narrow it or move its value.
"""

from dataclasses import dataclass

import numpy as np

from report.predictions.ledger import Ledger
from report.predictions.predictions import Predictions
from report.predictions.rows import Rows
from report.results import Estimate
from report.stats.arrays import Array, Floats, amounts_per_case, take_optional, weighted_mean
from report.stats.random_effects import MIN_PERIODS, NextPeriod, limit_to_observed, predict_next_period
from report.stats.sampling_error import design_effect
from report.stats.time_blocks import cut_into_periods

PERIOD_LEVEL = 0.95
"""The level of every interval here. On a few periods, a stricter one would doubt a saving that is plain in them all."""

# With the default split, these make periods of equal size: the five validation folds, and two halves of the test.
_N_EARLIER_PERIODS = 5
_N_TEST_PERIODS = 2


@dataclass(frozen=True)
class PeriodSavings:
    """One option's saving per case over another in each period, oldest first, before running costs."""

    means: Floats
    variances: Floats
    """The variance of each mean's sampling error."""
    next_period: NextPeriod | None
    """The prediction for the next period, or None if the periods differ by no more than chance would explain."""

    def widen(self, total: Estimate, n_cases: float, *, upwards: bool) -> Estimate:
        """Return a saving on `n_cases`, with an interval that also holds what the next period may save on as many.

        Without `upwards`, only the lower end moves.
        """
        if self.next_period is None or total.low is None or total.high is None:
            return total
        low, high = self.next_period.interval
        return total.replace(
            low=min(total.low, low * n_cases), high=max(total.high, high * n_cases) if upwards else total.high
        )


@dataclass(frozen=True)
class PastPeriods:
    """A study's development rows and its later test rows, cut into periods."""

    earlier_rows: Rows
    """The development rows, each once, with their out-of-fold predictions."""
    test_rows: Rows
    earlier_periods: list[Array]
    """The positions in `earlier_rows` of each period's rows."""
    test_periods: list[Array]
    """The positions in `test_rows` of each period's rows."""

    @property
    def sizes(self) -> Floats:
        """The number of cases in each period."""
        sides = ((self.earlier_rows, self.earlier_periods), (self.test_rows, self.test_periods))
        return np.array([_n_cases(rows, positions) for rows, periods in sides for positions in periods])

    def savings(self, *, earlier: tuple[Ledger, Ledger], test: tuple[Ledger, Ledger]) -> PeriodSavings:
        """Return an option's savings over a baseline. Each pair holds the option's ledger, and then the baseline's."""
        estimates = _mean_savings(*earlier, self.earlier_rows, self.earlier_periods)
        estimates += _mean_savings(*test, self.test_rows, self.test_periods)
        means, variances = np.array(estimates).T
        next_period = predict_next_period(means, variances, self.sizes, PERIOD_LEVEL)
        if next_period is not None:
            next_period = limit_to_observed(next_period, means, variances, PERIOD_LEVEL)
        return PeriodSavings(means, variances, next_period)


def find_past_periods(predictions: Predictions) -> PastPeriods | None:
    """Return the periods of a study whose test rows come after its development rows, if there are enough of them."""
    development = predictions.development
    test = predictions.test
    if predictions.is_cross_tested or not len(development) or development.time is None or test.time is None:
        return None
    if development.time.max() > test.time.min():
        return None
    earlier_rows = development.first_repeat if predictions.spec.repeats > 1 else development
    assert earlier_rows.time is not None
    earlier_periods = cut_into_periods(earlier_rows.time, _N_EARLIER_PERIODS)
    test_periods = cut_into_periods(test.time, _N_TEST_PERIODS)
    if not earlier_periods or not test_periods or len(earlier_periods) + len(test_periods) < MIN_PERIODS:
        return None
    return PastPeriods(earlier_rows, test, earlier_periods, test_periods)


def _n_cases(rows: Rows, positions: Array) -> float:
    return len(positions) if rows.weight is None else float(rows.weight[positions].sum())


def _mean_savings(option: Ledger, baseline: Ledger, rows: Rows, periods: list[Array]) -> list[tuple[float, float]]:
    """Return each period's mean saving per case, with the variance of its sampling error."""
    row_savings = amounts_per_case(baseline.row_costs() - option.row_costs(), rows.weight)
    estimates = []
    for positions in periods:
        savings = row_savings[positions]
        weights = take_optional(rows.weight, positions)
        mean = weighted_mean(savings, weights)
        variance_if_independent = weighted_mean((savings - mean) ** 2, weights) / _n_cases(rows, positions)
        inflation = design_effect(savings, take_optional(rows.group, positions), weights)
        estimates.append((mean, variance_if_independent * inflation))
    return estimates
