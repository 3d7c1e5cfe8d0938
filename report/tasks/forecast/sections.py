"""The chapter section of a forecast: its history, and its results by window, by step ahead and by series.

The charts and tables compare the study's subject, which is the option that the chapter is about, with its baseline.
"""

from report.language import N_, Translator, join_sentences
from report.render.charts.palette import BAND_COLOURS, SUBJECT_PEN, TEXT_COLOUR, Pen
from report.render.charts.plots import Axis, Plot, ReferenceLine, Series, ShadedRange
from report.render.parts import Chart, Column, ReportTable, Row, Section, make_paragraph, make_section
from report.render.sections.common import labelled_axis, number_axis, subject_and_baseline, subject_and_baseline_names
from report.results import FanChartData, ForecastDetails, Study
from report.tasks.forecast.series_exhibits import series_exhibits
from report.tasks.forecast.window_exhibits import window_exhibits
from report.tasks.forecast.wording import (
    ACTUAL_PEN,
    forecast_lines,
    period_labels,
    shade_test_windows,
    target_axis,
    time_axis_title,
)
from report.tasks.regression.wording import title_with_target_unit

_AGGREGATION_NAMES = {
    "judged": N_("Each {unit}, as in the other tables"),
    "horizon": N_("The total of each window"),
    "column": N_("The total for each {column}, in each period"),
    "all": N_("The total of all series, in each period"),
    "total": N_("The total of the whole test (the bias)"),
}


def forecast_over_time_section(study: Study, say: Translator) -> Section | None:
    """Return the section that follows the forecast through its windows, steps ahead and series."""
    details = study.forecast
    if not details:
        return None
    return make_section(
        say("The forecast over time and by series") if details.series > 1 else say("The forecast over time"),
        _timeline_chart(details, study, say),
        _residuals_chart(details, study, say),
        _fan_chart(details.fan, details, study, say) if details.fan else None,
        make_paragraph(
            *_describe_missing_periods(details, study, say), *_describe_short_histories(details, study, say)
        ),
        *window_exhibits(details, study, say),
        _errors_of_totals_table(details, study, say),
        *series_exhibits(details, study, say),
    )


# Charts


def _timeline_chart(details: ForecastDetails, study: Study, say: Translator) -> Chart | None:
    """Return the chart of the actual values and the forecasts, summed over the series."""
    timeline = details.timeline
    if not timeline.time:
        return None
    points = range(len(timeline.time))
    plot = Plot(
        _timeline_axis(points, details, say),
        target_axis(study, say),
        forecast_lines(timeline.truth, timeline.forecasts, study, say),
        shaded_range=_test_shading(points, details, say),
    )

    names = subject_and_baseline_names(study, say)
    if study.subject_verdict.saving.number > 0:
        title = say("Forecast against actual: in the test, {model} did better than {baseline}", **names)
    else:
        title = say("Forecast against actual: in the test, {model} did no better than {baseline}", **names)
    description = join_sentences(
        say("The forecasts are made in rounds, called windows. Each is forecast from what was known before it."),
        say("The lines are the totals of the {n} series.", n=say.count(details.series)) if details.series > 1 else None,
    )
    return Chart(title, plot, description)


def _residuals_chart(details: ForecastDetails, study: Study, say: Translator) -> Chart | None:
    """Return the chart of the subject's forecast minus the actual value in each period, summed over the series."""
    timeline = details.timeline
    pairs = zip(timeline.forecasts.get(study.subject, []), timeline.truth, strict=False)
    residuals = {
        point: forecast - actual
        for point, (forecast, actual) in enumerate(pairs)
        if forecast is not None and actual is not None
    }
    if len(residuals) < 2:
        return None
    points = range(min(residuals), max(residuals) + 1)
    plot = Plot(
        _timeline_axis(points, details, say),
        number_axis(title_with_target_unit(say("Predicted minus actual"), study, say), say, zero=True),
        [Series(range(len(points)), [residuals.get(point) for point in points], Pen(SUBJECT_PEN.colour))],
        [ReferenceLine("y", 0, Pen(TEXT_COLOUR, "dotted"))],
        shaded_range=_test_shading(points, details, say),
    )
    description = join_sentences(
        say("Above zero, the forecast was too high. A long run on one side shows a pattern that the forecast misses."),
        say("The line is the total of the {n} series.", n=say.count(details.series)) if details.series > 1 else None,
    )
    return Chart(say("Residuals of {model} over time", model=say.quoted_label(study.subject)), plot, description)


def _timeline_axis(points: range, details: ForecastDetails, say: Translator) -> Axis:
    """Return the axis of the given points of the timeline."""
    times = [details.timeline.time[point] for point in points]
    title = say("Periods before the end of each series") if details.align == "series" else time_axis_title(times, say)
    return labelled_axis(title, period_labels(times, details, say), max_labels=7)


def _test_shading(points: range, details: ForecastDetails, say: Translator) -> ShadedRange | None:
    """Return the shading of the test windows, on an axis of the given points of the timeline."""
    window_indices = [details.timeline.window[point] for point in points]
    test_positions = [
        position
        for position, window_index in enumerate(window_indices)
        if window_index is not None and details.windows[window_index].role == "test"
    ]
    return shade_test_windows(test_positions, say) if test_positions else None


def _fan_chart(fan: FanChartData, details: ForecastDetails, study: Study, say: Translator) -> Chart:
    """Return the chart of one series' actual values and forecasts, inside the bands of the predicted quantiles."""
    x_values = range(len(fan.time))
    levels = [quantile.level for quantile in study.options[study.subject].quantiles]
    series = [
        Series(x_values, fan.truth, ACTUAL_PEN, say("Actual")),
        Series(x_values, fan.predicted, SUBJECT_PEN, say.label(study.subject)),
        *_quantile_bands(fan, levels, say),
    ]
    x_axis = labelled_axis(time_axis_title(fan.time, say), period_labels(fan.time, details, say), max_labels=7)
    description = join_sentences(
        say("The chart shows the largest series, {series}.", series=say.quote(fan.series)) if fan.series else None,
        say("The actual value should fall below the 90% quantile, for example, in 90% of the periods."),
    )
    title = say(
        "Prediction intervals: the quantiles that {model} forecast in the test", model=say.quoted_label(study.subject)
    )
    return Chart(title, Plot(x_axis, target_axis(study, say), series), description)


def _quantile_bands(fan: FanChartData, levels: list[float], say: Translator) -> list[Series]:
    """Pair the lowest quantile with the highest and so on, and return a band for each pair, the innermost first.

    A middle quantile that has no partner is drawn as a dotted line.
    """
    x_values = range(len(fan.time))
    n_pairs = (len(levels) + 1) // 2
    bands = []
    for lower in reversed(range(n_pairs)):
        upper = len(levels) - 1 - lower
        lower_label = say.share(levels[lower])
        upper_label = say.share(levels[upper])
        if lower_label == upper_label:
            label = say("{level} quantile", level=lower_label)
            bands.append(Series(x_values, fan.quantiles[lower], Pen(SUBJECT_PEN.colour, "dotted"), label))
        else:
            label = say("From the {low} to the {high} quantile", low=lower_label, high=upper_label)
            ranges = list(zip(fan.quantiles[lower], fan.quantiles[upper], strict=True))
            bands.append(Series(x_values, [], Pen(BAND_COLOURS[min(lower, 2)], width=5), label, "band", ranges))
    return bands


# Sentences on the flaws of the history


def _describe_missing_periods(details: ForecastDetails, study: Study, say: Translator) -> list[str]:
    """Return the sentences on the periods without a row, whether they count as zeros or stay unknown."""
    sentences = []
    if study.rows.zeros:
        sentences.append(
            say.plural(
                "{n} period has no row in the data, and counts as zero.",
                "{n} periods have no row in the data, and count as zero.",
                study.rows.zeros,
            )
        )
    if flaw := details.flaws.get("missing_periods"):
        sentences.append(
            say.plural(
                "{n} period is missing from the history, and was not filled in.",
                "{n} periods are missing from the history, and were not filled in.",
                flaw.count,
            )
        )
        if flaw.times:
            times = say.join_list(say.moment(time) for time in flaw.times)
            sentences.append(say("For example, periods are missing right after {times}.", times=times))
        if flaw.series:
            sentences.append(_name_examples(flaw.series, say))
    return sentences


def _describe_short_histories(details: ForecastDetails, study: Study, say: Translator) -> list[str]:
    """Return the sentences on the series whose past is too short or flat for MASE or for the seasonal baselines."""
    sentences = []
    if flaw := details.flaws.get("short_series"):
        sentences.append(
            say.plural(
                "{n} series has less than a season of history before the test.",
                "{n} series have less than a season of history before the test.",
                flaw.count,
            )
        )
        if flaw.series:
            sentences.append(_name_examples(flaw.series, say))
    if flaw := details.flaws.get("no_mase"):
        sentences.append(
            say.plural(
                "The mean absolute scaled error (MASE) leaves out {n} series, "
                "because its history never changes or is no longer than a season.",
                "The mean absolute scaled error (MASE) leaves out {n} series, "
                "because their histories never change or are no longer than a season.",
                flaw.count,
            )
        )
    for name, baseline in study.baselines.items():
        if baseline.fallback_rows:
            sentences.append(
                say(
                    "For {cases}, {baseline} had no value from a season earlier, and used the last known value.",
                    cases=say.row_count(baseline.fallback_rows),
                    baseline=say.quoted_label(name),
                )
            )
    return sentences


def _name_examples(series_names: list[str], say: Translator) -> str:
    examples = say.join_list(map(say.quote, dict.fromkeys(series_names)))
    return say("The series concerned include {examples}.", examples=examples)


# Tables


def _errors_of_totals_table(details: ForecastDetails, study: Study, say: Translator) -> ReportTable | None:
    """Return the error of the forecasts at each level of summing."""
    if not details.levels:
        return None
    columns = [
        Column(say("What is forecast")),
        *(Column(say.label(name), "share") for name in subject_and_baseline(study)),
    ]
    rows = []
    for level in details.levels:
        name = say(_AGGREGATION_NAMES[level.over], column=say.quote(level.column or ""))
        if level.over == "horizon" and details.series > 1:
            name = say("The total of each series, in each window")
        rows.append(Row([name, level.error, level.baseline_error]))
    note = say(
        "Errors in opposite directions cancel out when forecasts are added up. Each figure is the sum of the absolute "
        "errors that remain, as a share of the actual total (WAPE). The last keeps its sign, and is negative if the "
        "forecasts run low."
    )
    return ReportTable(say("Error when the forecasts are added up"), columns, rows, note)
