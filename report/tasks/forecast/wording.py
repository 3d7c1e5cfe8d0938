"""Words and axes that a forecast's pages share: lengths of time, dates and the lines of a chart."""

from collections.abc import Mapping, Sequence

from report.language import Translator
from report.render.charts.palette import TEXT_COLOUR, Pen, assign_pens
from report.render.charts.plots import Axis, Series, ShadedRange
from report.render.sections.common import number_axis
from report.results import ForecastSetup, Study, TimeSpan
from report.results.base import TimePoint

ACTUAL_PEN = Pen(TEXT_COLOUR, width=0.8)
"""The pen of the actual values."""
# A good forecast lies right under the actual values, whose line would vanish on the subject's usual dark blue.
_FORECAST_PEN = Pen("#6ea3e0", width=2)

# Date formats, as CLDR skeletons, for the frequencies whose periods are not named by a day.
_DATE_SKELETONS = {"year": "y", "quarter": "yQQQ", "month": "yMMM"}


def describe_length(n_periods: int, setup: ForecastSetup, say: Translator) -> str:
    """Return a number of periods as a length of time, such as "4 weeks", or as "4 periods" if it is none."""
    if setup.frequency == "business_day":
        return say.plural("{n} working day", "{n} working days", n_periods * setup.every)
    # Where some hours are closed, 8 hourly periods are not 8 hours.
    if setup.frequency == "number" or setup.per_week:
        return say.plural("{n} period", "{n} periods", n_periods)
    return say.duration(n_periods * setup.every, setup.frequency)


def period_labels(times: Sequence[TimePoint], setup: ForecastSetup, say: Translator) -> list[str]:
    """Return the name of each period, such as "Q1 2026" for a quarter."""
    skeleton = _DATE_SKELETONS.get(setup.frequency, "yMMMd")
    return [say.moment(time, skeleton) for time in times]


def describe_span(span: TimeSpan, setup: ForecastSetup, say: Translator) -> str:
    """Return a range of periods, such as "Jan 1958 – Dec 1960" for months."""
    skeleton = _DATE_SKELETONS.get(setup.frequency)
    return say.span(span, skeleton) if skeleton else say.span(span)


def time_axis_title(times: Sequence[TimePoint], say: Translator) -> str:
    """Return the title of an axis of numbered periods. Dates need none."""
    return "" if isinstance(times[0], str) else say("Period")


def target_axis(study: Study, say: Translator) -> Axis:
    """Return the axis of the values that are forecast."""
    return number_axis(say.user_text(study.target_unit) or say.display_name(study.target), say)


def forecast_lines(
    truth: Sequence[float | None], forecasts: Mapping[str, Sequence[float | None]], study: Study, say: Translator
) -> list[Series]:
    """Return a line for each option's forecasts, under one for the actual values."""
    x_values = range(len(truth))
    option_pens = assign_pens(study) | {study.subject: _FORECAST_PEN}
    lines = [Series(x_values, values, option_pens[name], say.label(name)) for name, values in forecasts.items()]
    return [Series(x_values, truth, ACTUAL_PEN, say("Actual")), *lines]


def shade_test_windows(test_points: Sequence[int], say: Translator) -> ShadedRange:
    """Return the shading from the first of the test's points on an axis to the last."""
    return ShadedRange(test_points[0] - 0.5, test_points[-1] + 0.5, say("Test windows"))
