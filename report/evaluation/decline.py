"""The detection of a decline: a saving that has fallen in the latest periods, which the total over all rows can hide.

This is a search for one change point. Every boundary between two periods gets a one-sided two-sample z-test, with the
Bonferroni correction for their number (Dunn, "Multiple comparisons among means", 1961). The required size of the fall
and the allowance for shocks in time are this project's own; docs/method/simulations.md measures the false alarms.

A *shock* is a passing change that all the rows of a week or a period share, so that they are not independent.
"""

import numpy as np

from report.dataset.periods import latest_complete_period
from report.evaluation.base import Evaluation
from report.predictions import DependenceStructure, estimate_saving
from report.results import Decline, Estimate
from report.stats.arrays import Array, Floats, amounts_per_case, apply_weights, round_if_whole, weighted_mean
from report.stats.hypothesis_tests import SIGNIFICANCE_LEVEL, normal_sf
from report.stats.sampling_error import design_effect

# A fall counts only if at most this share of the earlier saving per case is left. A decline takes over the headline,
# so this is a judgement that trades noticing small falls against raising alarms that nobody would act on.
_MAX_SHARE_LEFT = 0.5
# The variance of shocks in time is not estimated from fewer. It is a judgement: such an estimate is mostly noise.
_MIN_DEGREES_OF_FREEDOM = 3


def detect_decline(
    evaluation: Evaluation, name: str | None, against: str, extra_running_cost: float, *, proven: bool
) -> Decline | None:
    """Return the run of latest periods in which an option's saving over `against` has at least halved, if there is one.

    `extra_running_cost` is how much more the option costs to run than the baseline, on all test rows. `proven` says
    whether the saving over all test rows is proven. If it is not, the saving before the fall must be. A `name` of None
    means whichever model was chosen.
    """
    row_periods = evaluation.test.period
    option_ledger = evaluation.ledger(name)
    baseline_ledger = evaluation.ledger(against)
    dependence = evaluation.dependence
    if row_periods is None:
        return None
    included = _up_to_latest_complete_period(row_periods, evaluation.spec.incomplete)
    if included is not None:
        row_periods = row_periods[included]
        option_ledger = option_ledger.take(included)
        baseline_ledger = baseline_ledger.take(included)
        dependence = dependence.take(included)
    starts, period_codes = np.unique(row_periods, return_inverse=True)
    if len(starts) < 2:
        return None

    # What an option saves by being cheaper to run is a part of its saving.
    extra_cost_per_case = extra_running_cost / evaluation.test.n_cases
    running_credit = max(-extra_cost_per_case, 0)
    savings = (
        amounts_per_case(baseline_ledger.row_costs() - option_ledger.row_costs(), dependence.weights) + running_credit
    )
    last_good_period = _find_change_point(savings, period_codes, dependence)
    if last_good_period is None:
        return None

    def saving_on(mask: Array) -> Estimate:
        return estimate_saving(option_ledger.take(mask), baseline_ledger.take(mask), dependence.take(mask))

    is_recent = period_codes > last_good_period
    period_sizes = np.bincount(period_codes, dependence.weights)
    n_recent = round_if_whole(_sums_after_each_boundary(period_sizes)[last_good_period])
    n_earlier = period_sizes.sum() - n_recent
    if not proven and not _is_proven_above(saving_on(~is_recent), extra_cost_per_case * n_earlier):
        return None

    recent_saving = _allow_for_next_period(saving_on(is_recent), n_recent, evaluation, name, against)
    volume = evaluation.spec.volume
    return Decline(
        since=str(starts[last_good_period + 1].astype("datetime64[D]")),
        rows=n_recent,
        saving=recent_saving,
        at_volume=recent_saving.times(volume.count / n_recent) if volume else None,
        pays=_is_proven_above(recent_saving, extra_cost_per_case * n_recent),
    )


def savings_since_decline(
    evaluation: Evaluation, name: str | None, rivals: list[str], decline: Decline
) -> dict[str, Estimate]:
    """Return what an option saves per case over each rival in the periods of a decline, after running costs."""
    row_periods = evaluation.test.period
    assert row_periods is not None, "a decline needs periods"
    is_recent = row_periods >= np.datetime64(decline.since)
    included = _up_to_latest_complete_period(row_periods, evaluation.spec.incomplete)
    if included is not None:
        is_recent &= included
    option_ledger = evaluation.ledger(name).take(is_recent)
    dependence = evaluation.dependence.take(is_recent)

    savings = {}
    for rival in rivals:
        gross = estimate_saving(option_ledger, evaluation.ledger(rival).take(is_recent), dependence)
        gross = _allow_for_next_period(gross, decline.rows, evaluation, name, rival)
        extra_running_cost = evaluation.running_cost(name) - evaluation.running_cost(rival)
        savings[rival] = gross.times(1 / decline.rows).plus(-extra_running_cost / evaluation.test.n_cases)
    return savings


def _allow_for_next_period(
    recent_saving: Estimate, n_recent: float, evaluation: Evaluation, name: str | None, rival: str
) -> Estimate:
    """Return the saving since a decline, with its lower end no higher than what the next period may save.

    It becomes the headline, which must not look proven where the verdict doubts the next period. The upper end stays,
    since the periods before the fall say nothing in its favour.
    """
    by_period = evaluation.period_savings(name, rival)
    return by_period.widen(recent_saving, n_recent, upwards=False) if by_period else recent_saving


def _is_proven_above(estimate: Estimate, amount: float) -> bool:
    return estimate.low is not None and estimate.low > amount


def _up_to_latest_complete_period(row_periods: Array, incomplete: list[str]) -> Array | None:
    """Return a mask of the rows up to the end of the latest complete period, or None if that is all of them."""
    if not incomplete:
        return None
    mask: Array = row_periods <= latest_complete_period(row_periods, incomplete)
    return None if mask.all() else mask


def _find_change_point(savings: Floats, period_codes: Array, dependence: DependenceStructure) -> int | None:
    """Return the last period before the clearest fall in the savings per case, or None if no fall is significant."""
    weights = dependence.weights
    overall_variance = weighted_mean((savings - weighted_mean(savings, weights)) ** 2, weights)
    z_scores = _fall_z_scores(savings, weights, period_codes, overall_variance)
    last_good_period = int(z_scores.argmax())

    inflation = design_effect(savings, dependence.groups, weights)
    if dependence.times is not None:
        shock_variance = max(
            _variance_between_weeks(savings, weights, period_codes, dependence.times),
            _variance_between_periods(savings, weights, period_codes, last_good_period),
        )
        inflation = max(inflation, shock_variance / (overall_variance or 1))
    p_value = normal_sf(z_scores[last_good_period] / inflation**0.5)
    if p_value >= SIGNIFICANCE_LEVEL / len(z_scores):
        return None
    return last_good_period


def _fall_z_scores(savings: Floats, weights: Floats | None, period_codes: Array, overall_variance: float) -> Floats:
    """Return the z-score of the fall in the mean saving at each boundary between periods, for independent cases.

    Entry `k` compares the periods up to `k` with those after it. It is 0 where the fall is too small to count.
    """
    period_sizes = np.bincount(period_codes, weights)
    period_sums = np.bincount(period_codes, apply_weights(savings, weights))
    period_squares = np.bincount(period_codes, apply_weights(savings**2, weights))

    n_after = _sums_after_each_boundary(period_sizes)
    n_before = period_sizes.sum() - n_after
    sum_after = _sums_after_each_boundary(period_sums)
    mean_after = sum_after / n_after
    mean_before = (period_sums.sum() - sum_after) / n_before
    variance_after = _sums_after_each_boundary(period_squares) / n_after - mean_after**2

    # With the greater of the two variances, a few costly rows widen the test instead of passing it.
    standard_error = np.sqrt(np.maximum(variance_after, overall_variance) / n_after + overall_variance / n_before)
    counts_as_fall = (standard_error > 0) & (mean_after <= _MAX_SHARE_LEFT * mean_before)
    z_scores: Floats = np.divide(
        mean_before - mean_after, standard_error, out=np.zeros(len(n_after)), where=counts_as_fall
    )
    return z_scores


def _sums_after_each_boundary(period_totals: Array) -> Array:
    """Return, for each period but the last, the sum over all later periods.

    >>> _sums_after_each_boundary(np.array([1, 2, 4])).tolist()
    [6, 4]
    """
    sums_from_each_period = np.cumsum(period_totals[::-1])[::-1]
    return sums_from_each_period[1:]


def _variance_between_weeks(savings: Floats, weights: Floats | None, period_codes: Array, times: Array) -> float:
    """Return the variance of one case that the differences between weeks imply, or 0 if there are too few weeks.

    This is the mean square between weeks of an analysis of variance. Each week is compared with its own period, so
    that a real fall does not pass for a shock.
    """
    period_sizes = np.bincount(period_codes, weights)
    period_means = np.bincount(period_codes, apply_weights(savings, weights)) / period_sizes
    # Day 0 is a Thursday, so adding 3 makes the weeks start on Monday.
    weeks = (times.astype("datetime64[D]").view(np.int64) + 3) // 7
    # Both codes rise with time, so their sum tells each week of each period apart.
    week_codes = weeks - weeks.min() + period_codes
    week_sizes = np.bincount(week_codes, weights)
    degrees_of_freedom = np.count_nonzero(week_sizes) - len(period_sizes)
    if degrees_of_freedom < _MIN_DEGREES_OF_FREEDOM:
        return 0
    has_rows = week_sizes > 0
    residual_sums = np.bincount(week_codes, apply_weights(savings - period_means[period_codes], weights))[has_rows]
    return float(residual_sums @ (residual_sums / week_sizes[has_rows]) / degrees_of_freedom)


def _variance_between_periods(
    savings: Floats, weights: Floats | None, period_codes: Array, last_good_period: int
) -> float:
    """Return the variance of one case that the differences between periods imply, or 0 if there are too few.

    This is the mean square between periods. Only those before the fall count, so that it does not pass for a shock.
    """
    n_periods = last_good_period + 1
    degrees_of_freedom = n_periods - 1
    if degrees_of_freedom < _MIN_DEGREES_OF_FREEDOM:
        return 0
    sizes = np.bincount(period_codes, weights)[:n_periods]
    means = np.bincount(period_codes, apply_weights(savings, weights))[:n_periods] / sizes
    return float(sizes @ (means - np.average(means, weights=sizes)) ** 2) / degrees_of_freedom
