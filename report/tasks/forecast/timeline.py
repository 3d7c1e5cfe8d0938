"""The data of the charts that show forecasts over time: all series together, a fan of quantiles, and one series."""

from typing import NamedTuple

import numpy as np

from report.evaluation.base import Evaluation
from report.predictions import Rows, to_moment
from report.results import FanChartData, SeriesChartData, Timeline
from report.stats.arrays import MAX_CURVE_POINTS, Array, Floats, to_stored_list
from report.tasks.regression.policies import NumberLedger
from report.tasks.regression.quantiles import predicted_quantiles

# A judgement: more periods than this blur into each other in a chart that is half a page wide.
_MAX_SERIES_CHART_POINTS = 60


class PricedWindow(NamedTuple):
    """One window's rows, with some options' ledgers for them."""

    rows: Rows
    ledgers: dict[str, NumberLedger]
    is_test: bool


def add_forecasts_to_timeline(timeline: Timeline, windows: list[PricedWindow]) -> Timeline:
    """Return the timeline with the priced options' forecasts, summed over the series.

    The timeline ends with the last period that was forecast. Where windows overlap, the later one is shown.
    """
    n_points = len(timeline.time)
    last_place = max(int(_period_places(window.rows).max()) for window in windows)
    first_place = last_place - n_points + 1

    truth = np.array(timeline.truth, dtype=float)
    forecasts = {name: np.full(n_points, np.nan) for name in windows[0].ledgers}
    window_indices = np.full(n_points, -1)
    for index, window in enumerate(windows):
        rows = window.rows
        points = _period_places(rows) - first_place
        is_covered = np.bincount(points[points >= 0], minlength=n_points) > 0
        window_indices[is_covered] = index
        # The truth is that of the very rows that were forecast, so that a series without a forecast adds no error.
        truth[is_covered] = _sum_by_point(rows.truth, rows, points, n_points)[is_covered]
        for name, ledger in window.ledgers.items():
            forecasts[name][is_covered] = _sum_by_point(ledger.predicted, rows, points, n_points)[is_covered]
    return Timeline(
        time=timeline.time,
        truth=to_stored_list(truth),
        forecasts={name: to_stored_list(values) for name, values in forecasts.items()},
        window=[None if index < 0 else index for index in window_indices.tolist()],
    )


def _periods_per_row(rows: Rows) -> Array:
    """Return how many periods each row covers, which is 1 unless the rows are sums under `totals`."""
    return rows.extra_columns.get("periods", np.ones(len(rows), dtype=np.int32))


def _period_places(rows: Rows) -> Array:
    """Return the place on the timeline of every period that the rows cover: 5, 6 and 7 for a sum of 3 from place 5."""
    n_periods = _periods_per_row(rows)
    periods_in_earlier_rows = np.cumsum(n_periods) - n_periods
    period_in_row = np.arange(n_periods.sum()) - periods_in_earlier_rows.repeat(n_periods)
    return np.asarray(rows["place"].repeat(n_periods) + period_in_row)


def _sum_by_point(values: Floats, rows: Rows, points: Array, n_points: int) -> Array:
    """Spread each row's value evenly over its periods, and sum the shares at each point of the timeline.

    `points` has an entry for every period of every row. It is negative for a period before the timeline begins.
    """
    n_periods = _periods_per_row(rows)
    values_by_period = (values / n_periods).repeat(n_periods)
    is_shown = points >= 0
    return np.bincount(points[is_shown], values_by_period[is_shown], minlength=n_points)


def fan_of_largest_series(evaluation: Evaluation) -> FanChartData | None:
    """Return the subject's quantiles over the test periods of the largest series, or None if it predicts none."""
    test = evaluation.test
    quantiles = predicted_quantiles(evaluation, evaluation.subject)
    if not quantiles or test.time is None:
        return None
    # The tiny amount makes a tested series win even if all its values are 0.
    volumes = np.bincount(test["series"], np.abs(test.truth) + 1e-300)
    largest_series = int(volumes.argmax())
    shown_rows = _one_row_per_period(test, largest_series)[-MAX_CURVE_POINTS:]
    return FanChartData(
        series=series_name(evaluation, largest_series),
        time=[to_moment(time) for time in test.time[shown_rows]],
        truth=to_stored_list(test.truth[shown_rows]),
        predicted=to_stored_list(evaluation.ledger(evaluation.subject).decisions[shown_rows]),
        quantiles=[to_stored_list(values[shown_rows]) for values in quantiles.values()],
    )


def chart_of_series(evaluation: Evaluation, code: int) -> SeriesChartData:
    """Return one series' latest test periods, with the forecasts of the subject and of its baseline."""
    test = evaluation.test
    assert test.time is not None
    shown_rows = _one_row_per_period(test, code)[-_MAX_SERIES_CHART_POINTS:]
    names = (evaluation.subject, evaluation.subject_baseline)
    return SeriesChartData(
        series=series_name(evaluation, code),
        time=[to_moment(time) for time in test.time[shown_rows]],
        truth=to_stored_list(test.truth[shown_rows]),
        forecasts={name: to_stored_list(evaluation.ledger(name).predicted[shown_rows]) for name in names},
    )


def series_name(evaluation: Evaluation, code: int) -> str:
    """Return the name to print for a series, which is its number if the study is anonymous."""
    names = evaluation.context.series_names
    return names[code] if names else ""


def _one_row_per_period(rows: Rows, code: int) -> Array:
    """Return the positions of one series' rows, in the order of their periods."""
    # Where windows overlap, `unique` keeps the first row that it meets for a period, which is the latest forecast.
    rows_newest_first = np.flatnonzero(rows["series"] == code)[::-1]
    _, one_per_period = np.unique(rows["place"][rows_newest_first], return_index=True)
    return np.asarray(rows_newest_first[one_per_period])
