"""The chapter section of a forecast: its history, and its results by window, by step ahead and by series.

The charts and tables compare the study's subject, which is the option that the chapter is about, with its baseline.
"""

from dataclasses import replace

from report.language import N_, Translator, join_sentences
from report.render.charts.palette import BAND_COLOURS, SUBJECT_PEN, TEXT_COLOUR, Pen, assign_pens
from report.render.charts.plots import Plot, Series, ShadedRange
from report.render.parts import (
    Chart,
    Column,
    Paragraph,
    ReportTable,
    Row,
    Section,
    arrange_in_pairs,
    make_paragraph,
    make_section,
    numeric_value,
)
from report.render.sections.common import (
    cost_axis,
    labelled_axis,
    number_axis,
    subject_and_baseline,
    subject_and_baseline_names,
)
from report.render.wording.metrics import format_whole_percent, metric_column
from report.results import FanChartData, ForecastDetails, Study, Window

_AGGREGATION_NAMES = {
    "judged": N_("Nothing more: as it is judged"),
    "horizon": N_("The whole horizon"),
    "column": N_("Each {column}"),
    "all": N_("All series"),
    "total": N_("The bias over the whole test"),
}
# Date formats, as CLDR skeletons, for the frequencies whose periods are not named by a day.
_DATE_SKELETONS = {"year": "y", "quarter": "yQQQ", "month": "yMMM"}
_TRUTH_PEN = Pen(TEXT_COLOUR, width=0.7)
# A judgement: the losses matter more to a reader, so they get most of a table of ten.
_N_WORST_SERIES = 7
_N_BEST_SERIES = 3


def forecast_over_time_section(study: Study, say: Translator) -> Section | None:
    """Return the section that follows the forecast through its windows, steps ahead and series."""
    details = study.forecast
    if not details:
        return None
    return make_section(
        say("The forecast over time"),
        _timeline_chart(details, study, say),
        _fan_chart(details.fan, study, say) if details.fan else None,
        make_paragraph(
            *_describe_missing_periods(details, study, say), *_describe_short_histories(details, study, say)
        ),
        _errors_on_totals(details, study, say),
        _best_and_worst_series_table(details, study, say),
        *arrange_in_pairs(_saving_by_window_chart(details, study, say), _error_by_step_chart(study, say)),
        _windows_table(details, study, say),
        _all_options_by_window_table(details, study, say),
    )


# Charts


def _timeline_chart(details: ForecastDetails, study: Study, say: Translator) -> Chart | None:
    """Return the chart of the true values and the forecasts, summed over the series."""
    timeline = details.timeline
    if not timeline.time:
        return None
    x_values = range(len(timeline.time))
    option_pens = assign_pens(study)
    series = [
        Series(x_values, forecasts, option_pens[name], say.label(name))
        for name, forecasts in timeline.forecasts.items()
    ]
    series.append(Series(x_values, timeline.truth, _TRUTH_PEN, say("What happened")))
    test_points = [
        point
        for point, window_index in enumerate(timeline.window)
        if window_index is not None and details.windows[window_index].role == "test"
    ]
    shading = _shade_test_windows(test_points, say) if test_points else None

    skeleton = _DATE_SKELETONS.get(details.frequency, "yMMMd")
    x_labels = [say.moment(time, skeleton) for time in timeline.time]
    x_axis = labelled_axis(_timeline_axis_title(details, say), x_labels, max_labels=7)
    y_axis = number_axis(_target_axis_title(study, say), say)

    names = subject_and_baseline_names(study, say)
    if study.subject_verdict.saving.number > 0:
        title = say("Over the test windows, the errors of {model} cost less than those of {baseline}", **names)
    else:
        title = say("Over the test windows, the errors of {model} cost no less than those of {baseline}", **names)
    description = join_sentences(
        say("Each forecast was made before its window began."),
        say("The {n} series are added up.", n=say.count(details.series)) if details.series > 1 else None,
    )
    return Chart(title, Plot(x_axis, y_axis, series, shaded_range=shading), description)


def _timeline_axis_title(details: ForecastDetails, say: Translator) -> str:
    """Return the title of the time axis. Dates need none."""
    if details.align == "series":
        return say("Periods before the end of each series")
    has_dates = isinstance(details.timeline.time[0], str)
    return "" if has_dates else say("Period")


def _target_axis_title(study: Study, say: Translator) -> str:
    return say.user_text(study.target_unit) or study.target


def _shade_test_windows(test_points: list[int], say: Translator) -> ShadedRange:
    return ShadedRange(test_points[0] - 0.5, test_points[-1] + 0.5, say("Test windows"))


def _fan_chart(fan: FanChartData, study: Study, say: Translator) -> Chart:
    """Return the chart of one series' true values and forecasts, inside the bands of the predicted quantiles."""
    x_values = range(len(fan.time))
    levels = [quantile.level for quantile in study.options[study.subject].quantiles]
    series = [
        Series(x_values, fan.truth, _TRUTH_PEN, say("What happened")),
        Series(x_values, fan.predicted, SUBJECT_PEN, say.label(study.subject)),
        *_quantile_bands(fan, levels, say),
    ]
    x_axis = labelled_axis("", [say.moment(time) for time in fan.time], max_labels=7)
    y_axis = number_axis(_target_axis_title(study, say), say)
    if fan.series:
        description = say("The test periods of the largest series, {series}.", series=say.quote(fan.series))
    else:
        description = say("The test periods.")
    title = say("The range that {model} forecast, and what happened", model=say.quoted_label(study.subject))
    return Chart(title, Plot(x_axis, y_axis, series), description)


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
            bands.append(Series(x_values, fan.quantiles[lower], Pen(SUBJECT_PEN.colour, "dotted"), lower_label))
        else:
            label = say("{low} to {high}", low=lower_label, high=upper_label)
            ranges = list(zip(fan.quantiles[lower], fan.quantiles[upper], strict=True))
            bands.append(Series(x_values, [], Pen(BAND_COLOURS[min(lower, 2)], width=5), label, "band", ranges))
    return bands


def _saving_by_window_chart(details: ForecastDetails, study: Study, say: Translator) -> Chart | None:
    if len(details.windows) < 2:
        return None
    subject, baseline = subject_and_baseline(study)
    costs = zip(_window_costs(study, subject), _window_costs(study, baseline), strict=True)
    savings = [baseline_cost - subject_cost for subject_cost, baseline_cost in costs]
    test_indices = [index for index, window in enumerate(details.windows) if window.role == "test"]

    x_values = range(len(details.windows))
    plot = Plot(
        labelled_axis(say("Window"), [str(index + 1) for index in x_values], max_labels=12),
        cost_axis(say("Saving"), say, unit=_per_window_unit(say)),
        [Series(x_values, savings, SUBJECT_PEN, shape="columns")],
        shaded_range=_shade_test_windows(test_indices, say),
    )
    title = say(
        "{model} is the cheaper in {won} of the {total} test windows",
        model=say.quoted_label(study.subject),
        won=sum(savings[index] > 0 for index in test_indices),
        total=len(test_indices),
    )
    description = say(
        "The saving against {baseline} in each window, oldest first.", **subject_and_baseline_names(study, say)
    )
    return Chart(title, plot, description)


def _window_costs(study: Study, name: str) -> list[float]:
    return [numeric_value(metrics.get("cost")) or 0 for metrics in study.options[name].windows]


def _per_window_unit(say: Translator) -> str:
    return say.period_money_unit(N_("{amount} in each window"))


def _error_by_step_chart(study: Study, say: Translator) -> Chart | None:
    """Return the chart of the MAE by the number of periods ahead."""
    subject_curve = study.options[study.subject].steps
    if not subject_curve or len(subject_curve.x) < 2:
        return None
    option_pens = assign_pens(study)
    curves = {name: study.options[name].steps for name in subject_and_baseline(study)}
    series = [Series(curve.x, curve.y, option_pens[name], say.label(name)) for name, curve in curves.items() if curve]
    title = say(
        "{model} is off by {first} at the first step ahead and by {last} at the last",
        model=say.quoted_label(study.subject),
        first=say.number(subject_curve.y[0]),
        last=say.number(subject_curve.y[-1]),
    )
    x_axis = replace(number_axis(say("Periods ahead"), say), integer_ticks=True)
    y_axis = number_axis(say("MAE"), say, zero=True)
    description = say("The average error in the test, by how far ahead the forecast looks.")
    return Chart(title, Plot(x_axis, y_axis, series), description)


# Sentences on the flaws of the history


def _describe_missing_periods(details: ForecastDetails, study: Study, say: Translator) -> list[str]:
    """Return the sentences on the periods without a row, whether they count as zeros or stay unknown."""
    sentences = []
    if study.rows.zeros:
        sentences.append(say("Periods without a row count as zero: {n}.", n=say.count(study.rows.zeros)))
    if flaw := details.flaws.get("missing_periods"):
        sentences.append(
            say.plural(
                "{n} period is missing from the history, and was not filled in.",
                "{n} periods are missing from the history, and were not filled in.",
                flaw.count,
            )
        )
        examples = [say.moment(time) for time in flaw.times] + [say.quote(name) for name in dict.fromkeys(flaw.series)]
        if examples:
            sentences.append(say("For example: {examples}.", examples=", ".join(examples)))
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
            sentences.append(say("For example: {examples}.", examples=", ".join(map(say.quote, flaw.series))))
    if flaw := details.flaws.get("no_mase"):
        sentences.append(
            say.plural(
                "MASE leaves out {n} series, whose history is flat or no longer than a season.",
                "MASE leaves out {n} series, whose histories are flat or no longer than a season.",
                flaw.count,
            )
        )
    for name, baseline in study.baselines.items():
        if baseline.fallback_rows:
            sentences.append(
                say(
                    "For {cases}, {baseline} lacked last season’s value and used the last one instead.",
                    cases=say.row_count(baseline.fallback_rows),
                    baseline=say.quoted_label(name),
                )
            )
    return sentences


# Tables


def _errors_on_totals(details: ForecastDetails, study: Study, say: Translator) -> ReportTable | Paragraph | None:
    """Return the error at each level of summing: as a table, or as a paragraph for one series, which has few levels."""
    names = [say(_AGGREGATION_NAMES[level.over], column=say.quote(level.column or "")) for level in details.levels]
    named_levels = list(zip(names, details.levels, strict=True))
    title = say("The error on totals")
    note = say("Each error is a share of the true total. A negative bias is a forecast that runs low.")
    if details.series < 2:
        # The first level is the forecast as it is judged, which is no total.
        sentences = [
            f"{name}: {format_whole_percent(numeric_value(level.error), say)}." for name, level in named_levels[1:]
        ]
        return make_paragraph(*sentences, note, lead=title + ".") if sentences else None
    if not named_levels:
        return None
    columns = [Column(say("Summed over")), *(Column(say.label(name), "share") for name in subject_and_baseline(study))]
    rows = [Row([name, level.error, level.baseline_error]) for name, level in named_levels]
    return ReportTable(title, columns, rows, note)


def _best_and_worst_series_table(details: ForecastDetails, study: Study, say: Translator) -> ReportTable | None:
    if details.series_won is None or not details.worst_series:
        return None
    title = say(
        "{model} beats {baseline} in {share} of the {total} series; the worst come first",
        share=say.share(details.series_won),
        total=say.count(details.series),
        **subject_and_baseline_names(study, say),
    )
    columns = [
        Column(say("Series")),
        Column(say("Cost of the model"), "cost"),
        Column(say("Cost of the baseline"), "cost"),
        metric_column("saving", say),
    ]
    listed_series = details.worst_series
    note = say("A negative saving is a loss.")
    if details.best_series:
        listed_series = [*details.worst_series[:_N_WORST_SERIES], *details.best_series[:_N_BEST_SERIES]]
        note = join_sentences(note, say("The build’s tables folder lists every series."))
    # Among a few series, one can be both among the worst and among the best.
    distinct_series = {result.series: result for result in listed_series}.values()
    rows = [
        Row([result.series, result.cost, result.baseline_cost, result.saving])
        for result in sorted(distinct_series, key=lambda result: result.saving)
    ]
    return ReportTable(title, columns, rows, note, max_rows=10, sheet_name=say("Best and worst series"))


def _windows_table(details: ForecastDetails, study: Study, say: Translator) -> ReportTable | None:
    """Return the table of each window's dates, with the MAE and the cost of the subject and of its baseline."""
    subject, baseline = subject_and_baseline(study)
    windows = zip(details.windows, study.options[subject].windows, study.options[baseline].windows, strict=False)
    rows = []
    for number, (window, subject_metrics, baseline_metrics) in enumerate(windows, 1):
        maes = [subject_metrics.get("mae"), baseline_metrics.get("mae")]
        costs = [subject_metrics.get("cost"), baseline_metrics.get("cost")]
        rows.append(Row([number, _role_name(window, say), window.start, window.end, *maes, *costs]))
    if not rows:
        return None
    columns = [
        Column(say("Window"), "count"),
        Column(say("Use")),
        Column(say("From"), "moment"),
        Column(say("To"), "moment"),
        Column(say("MAE of the model"), "number"),
        Column(say("MAE of the baseline"), "number"),
        Column(say("Cost of the model"), "cost"),
        Column(say("Cost of the baseline"), "cost"),
    ]
    note = say("The model is {model} and the baseline is {baseline}.", **subject_and_baseline_names(study, say))
    return ReportTable(say("Window by window"), columns, rows, note, max_rows=0, unit=_per_window_unit(say))


def _all_options_by_window_table(details: ForecastDetails, study: Study, say: Translator) -> ReportTable:
    metric_names = (*say.task.headline_metrics, "cost")
    rows = []
    for name, option in study.options.items():
        for number, (window, metrics) in enumerate(zip(details.windows, option.windows, strict=False), 1):
            values = [metrics.get(metric) for metric in metric_names]
            rows.append(Row([say.label(name), number, _role_name(window, say), *values]))
    columns = [
        Column(say("Option")),
        Column(say("Window"), "count"),
        Column(say("Use")),
        *(metric_column(metric, say) for metric in metric_names),
    ]
    return ReportTable(say("Every option in every window"), columns, rows, max_rows=0)


def _role_name(window: Window, say: Translator) -> str:
    return say("Test") if window.role == "test" else say("Development")
