"""The results that only forecasts have.

A forecast is tested on rolling windows. Each window covers one horizon, and is predicted from the history up to its
cutoff.
"""

from typing import Literal

from report.results.base import Estimate, Record, TimePoint, Total


class Window(Record):
    """One rolling window."""

    role: Literal["development", "test"]
    """Whether the window served to make choices or to test them."""
    start: TimePoint | None
    """The first period. Null where each series has its own dates."""
    end: TimePoint | None
    """The last period. Null where each series has its own dates."""
    rows: int
    """The number of rows that are scored in the window."""
    lacks_trend: bool = False
    """Whether the baseline `seasonal_trend` had too little history to measure a trend, in any series."""


class Timeline(Record):
    """The latest periods, summed over the series. Every list has one entry for each period."""

    time: list[TimePoint]
    """The periods. With `align = "series"` they count back from each series' end, which is 0."""
    truth: list[float | None]
    """The true values. Null at a period that is missing."""
    forecasts: dict[str, list[float | None]]
    """The forecasts of the subject and of the baseline that it is compared with, by id. Null outside the windows."""
    window: list[int | None]
    """The index of the window that gave each period's forecasts: the latest, where windows overlap."""


class SeriesRow(Record):
    """The costs of one series in the test windows."""

    series: str
    """The name of the series."""
    cost: Total[float]
    """The subject's cost."""
    baseline_cost: Total[float]
    """The cost of the baseline that the subject is compared with."""
    saving: Total[float]
    """The baseline's cost minus the subject's."""


class SeriesChartData(Record):
    """The latest test periods of one series. Every list has one entry for each period."""

    series: str
    """The name of the series."""
    time: list[TimePoint]
    """The periods, in order."""
    truth: list[float | None]
    """The true values."""
    forecasts: dict[str, list[float | None]]
    """The forecasts of the subject and of the baseline that it is compared with, by id."""


class FanChartData(Record):
    """A fan chart of the largest series over its latest test periods.

    It shows one series, because the quantiles of a sum of series are not known.
    """

    series: str
    """The name of the series."""
    time: list[TimePoint]
    """The periods, in order."""
    truth: list[float | None]
    """The true values."""
    predicted: list[float | None]
    """The subject's point forecasts."""
    quantiles: list[list[float | None]]
    """The subject's quantile forecasts, in one list for each level."""


class HistoryDefect(Record):
    """One kind of defect in the history, with its first few examples."""

    count: int
    """The number of periods or series that have the defect."""
    series: list[str] = []
    """The names of the first few series that have it."""
    times: list[TimePoint] = []
    """The first few times after which periods are missing."""


class AggregateError(Record):
    """The error of forecasts that are summed to one level of aggregation, as a share of the true values."""

    over: Literal["judged", "horizon", "column", "all", "total"]
    """How they are summed. `judged`: as for the verdict. `horizon`: over each window. `column`: by one column in each
    period. `all`: over all series in each period. `total`: over the whole test, which gives the bias and has a sign."""
    column: str | None = None
    """The column by which they are summed, where `over` is `column`."""
    error: Estimate
    """The subject's error."""
    baseline_error: Estimate
    """The error of the baseline that the subject is compared with."""


class ForecastSetup(Record):
    """The facts about a forecast that cannot be recomputed from its predictions."""

    frequency: Literal["number", "second", "minute", "hour", "day", "business_day", "week", "month", "quarter", "year"]
    """The unit of the time column."""
    every: int
    """How many of those units make one period."""
    season: int
    """The length of a season, in periods."""
    horizon: int
    """The length of a window, in periods."""
    align: Literal["time", "series"]
    """Whether all series share the windows' dates (`time`), or each counts back from its own end (`series`)."""
    backtest: bool
    """Whether the forecasts were made elsewhere."""
    trend: bool
    """Whether a trend was derived as a feature."""
    fourier: int
    """The number of pairs of seasonal waves that were derived as features."""
    lags: list[int]
    """The lags of the target that were derived as features, in periods."""
    gap: int = 0
    """The lead time: the periods between a cutoff and the first one that is forecast."""
    missing: Literal["zero", "zero_between", "skip"] | None = None
    """What a period without a row counts as: 0 up to the table's end, 0 up to the series' last row, or unknown."""
    per_week: int | None = None
    """The number of periods in a week, where some days or hours are closed."""
    open_days: int = 7
    """The number of days in a week that are not closed."""
    summed_periods: int = 1
    """The config's `totals.periods`: forecasts are judged on their sums over so many periods."""
    summed_by: list[str] | None = None
    """The config's `totals.by`: series that agree in these columns are summed. Null where each stays apart."""
    series: int
    """The number of series. Formats 1 and 2 have 0 where the config names no `series` column."""
    series_by: list[str] = []
    """The columns that tell the series apart. Empty if the study is anonymous."""
    timeline: Timeline
    flaws: dict[Literal["missing_periods", "short_series", "no_mase"], HistoryDefect]
    """The defects in the history. `missing_periods`: periods absent inside a series. `short_series`: series with less
    than a season of history before the first test window. `no_mase`: tested series that MASE leaves out."""


class ForecastDetails(ForecastSetup):
    """The set-up of a forecast, and how the subject compares with its baseline by window and by series."""

    far: float | None = None
    """A built-in baseline that is not the cheapest, and costs this many times the model, counts as beaten."""
    overlapping: bool
    """Whether the windows overlap."""
    windows: list[Window]
    windows_won: int
    """The number of windows, of either role, in which the subject was cheaper than the baseline."""
    series_won: float | None
    """The share of series in which the subject was cheaper. Null where there is one series."""
    worst_series: list[SeriesRow]
    """The series in which the subject does worst."""
    worst_series_charts: list[SeriesChartData] = []
    """The first four of those series over time."""
    best_series: list[SeriesRow] = []
    """The series in which the subject does best."""
    series_lost: float | None = None
    """The share of series in which the baseline was cheaper."""
    volume_lost: float | None = None
    """The share of the sum of absolute true values that lies in those series."""
    fan: FanChartData | None = None
    levels: list[AggregateError] = []
    """The error at each level of aggregation."""

    @property
    def test_windows(self) -> int:
        """The number of test windows."""
        return sum(window.role == "test" for window in self.windows)
