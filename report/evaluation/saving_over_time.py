"""The record of how a verdict's saving varied between periods, in a study that is tested by time."""

import math

import numpy as np

from report.dataset.small_periods import published_span
from report.evaluation.base import Evaluation, Ruling
from report.predictions.past_periods import PERIOD_LEVEL, PastPeriods
from report.results import Estimate, TimeSpan
from report.results.periods import SavingInPeriod, SavingOverTime
from report.stats.arrays import round_if_whole
from report.stats.sampling_error import z_critical_value


def savings_over_time(
    evaluation: Evaluation, name: str | None, rivals: list[str], *, with_margin: bool
) -> dict[str, SavingOverTime]:
    """Return an option's net saving over each of `rivals` period by period. It is empty unless the test is by time."""
    past_periods = evaluation.past_periods
    if past_periods is None:
        return {}
    spans = _published_spans(past_periods)
    return {rival: _saving_over_time(evaluation, name, rival, spans, with_margin=with_margin) for rival in rivals}


def is_unsteady(evaluation: Evaluation, name: str | None, ruling: Ruling) -> bool:
    """Return whether the test rows alone prove the saving that `ruling` doubts, so that the periods are the reason."""
    if evaluation.past_periods is None or ruling.outcome != "not_proven" or ruling.obstacle is None:
        return False
    with_margin = ruling.because == "margin"
    gross = evaluation.saving_in_test(name, ruling.obstacle, with_margin=with_margin)
    widened = evaluation.saving(name, ruling.obstacle, with_margin=with_margin)
    net = evaluation.net_saving(name, ruling.obstacle, with_margin=with_margin)
    if gross.low is None or widened.low is None or net.low is None:
        return False
    lost_to_periods = gross.low - widened.low
    return net.low <= 0 < net.low + lost_to_periods


def _published_spans(past_periods: PastPeriods) -> list[TimeSpan | None]:
    """Return the dates of each period, all in one unit."""
    earlier_times = past_periods.earlier_rows.time
    test_times = past_periods.test_rows.time
    assert earlier_times is not None
    assert test_times is not None
    times = np.concatenate([earlier_times, test_times])
    test_periods = [len(earlier_times) + positions for positions in past_periods.test_periods]
    return [published_span(times, positions) for positions in past_periods.earlier_periods + test_periods]


def _saving_over_time(
    evaluation: Evaluation, name: str | None, rival: str, spans: list[TimeSpan | None], *, with_margin: bool
) -> SavingOverTime:
    past_periods = evaluation.past_periods
    savings = evaluation.period_savings(name, rival, with_margin=with_margin)
    assert past_periods is not None
    assert savings is not None
    extra_running_cost = evaluation.running_cost(name) - evaluation.running_cost(rival)

    def net_total(per_case: float, low: float, high: float) -> Estimate:
        return Estimate(value=per_case, low=low, high=high).times(evaluation.test.n_cases).plus(-extra_running_cost)

    periods = []
    for number, (span, size) in enumerate(zip(spans, past_periods.sizes, strict=True)):
        assert span is not None
        mean = savings.means[number]
        half_width = z_critical_value(PERIOD_LEVEL) * math.sqrt(savings.variances[number])
        periods.append(
            SavingInPeriod(
                span=span,
                rows=round_if_whole(float(size)),
                in_test=number >= len(past_periods.earlier_periods),
                saving=net_total(mean, mean - half_width, mean + half_width),
            )
        )

    prediction = savings.next_period
    if prediction is None:
        return SavingOverTime(periods=periods)
    record = SavingOverTime(
        periods=periods, next_period=net_total(prediction.mean, *prediction.interval), unanimous=prediction.is_limited
    )
    if not prediction.slope:
        return record
    return record.replace(trend="rising" if prediction.slope > 0 else "falling")
