"""The results about predicted numbers: their errors, quantiles and rates. All are measured on the test rows."""

from report.results.base import Curve, Estimate, Record, TimePoint, Total


class LargeError(Record):
    """One of the largest errors.

    `truth`, `predicted` and `time` are given only for a period of a forecast, since any other row may be a person.
    """

    truth: float | None = None
    """The true value."""
    predicted: float | None = None
    """The predicted value."""
    error: float
    """The predicted value minus the true one."""
    cost: float
    """What this error costs."""
    time: TimePoint | None = None
    """The period, in a forecast."""
    series: str | None = None
    """The name of the series, in a forecast."""


class ErrorDistribution(Record):
    """The distribution of the subject's errors."""

    scatter: Curve
    """The true (x) and predicted (y) values of rows evenly spaced in the order of the predictions, on a coarse grid."""
    edges: list[float]
    """The bin edges of the histogram of predicted minus true values."""
    counts: list[int]
    """The number of rows in each bin of that histogram."""
    largest: list[LargeError]
    """The largest errors."""


class QuantileMetrics(Record):
    """How well an option predicts one quantile."""

    level: float
    """The quantile's level, between 0 and 1."""
    pinball: Estimate
    """The pinball loss: the mean of level × the shortfall plus (1 − level) × the excess."""
    below: Estimate
    """The share of outcomes at or under the predicted quantile. Ideally it equals `level`."""


class QuantileOrdering(Record):
    """The result of ordering the quantile that the costs call for, in place of the predicted number."""

    level: float
    """That quantile's level, under / (over + under). Where it varies by row, this is its mean."""
    within: bool
    """Whether it lies between the levels that the option predicts. If not, the nearest of them is used."""
    cost: Total[Estimate]
    """The cost of ordering the quantile."""
    gain: Total[Estimate]
    """What that saves over ordering the predicted number."""
    against: str
    """The id of the baseline that is cheapest with its safety margin."""
    saving: Total[Estimate]
    """What ordering the quantile saves over that baseline."""


class RateBand(Record):
    """A band of rows that holds about a tenth of the exposure. Its rates are for one unit of exposure."""

    exposure: float
    """The total exposure in the band."""
    actual: float
    """The observed rate."""
    expected: dict[str, float]
    """The rate that each option predicts, by id."""
    actual_to_expected: Estimate
    """The observed rate over the one that the first option in `expected` predicts."""


class RateDetails(Record):
    """The calibration of rates that are judged by a loss."""

    bands: list[RateBand]
    """The rows in bands of the subject's predicted rate, the lowest first."""
    double_lift: list[RateBand]
    """The rows in bands of the ratio of the chosen model's rate to that of the incumbent, or else of the config's best
    baseline."""
