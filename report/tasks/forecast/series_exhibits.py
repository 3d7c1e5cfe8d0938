"""The paragraph, table and charts that show in which series of a panel the forecast does worst and best."""

from report.language import Translator, join_sentences
from report.render.charts.plots import Plot
from report.render.parts import Chart, Column, Paragraph, Part, ReportTable, Row, arrange_in_pairs, make_paragraph
from report.render.sections.common import labelled_axis, subject_and_baseline_names
from report.render.wording.metrics import format_whole_percent
from report.results import ForecastDetails, SeriesChartData, SeriesRow, Study
from report.tasks.forecast.window_exhibits import cost_comparison_columns, name_model_and_baseline
from report.tasks.forecast.wording import forecast_lines, period_labels, target_axis, time_axis_title

# A judgement: the losses matter more to a reader, so they get most of a table of ten.
_N_WORST_SERIES = 7
_N_BEST_SERIES = 3


def series_exhibits(details: ForecastDetails, study: Study, say: Translator) -> list[Part | None]:
    """Return the parts that compare the subject with its baseline series by series. One series has none."""
    if details.series_won is None or not details.worst_series:
        return []
    # Both lists start with the worst series. Builds of formats 1 and 2 have no charts.
    charted = zip(details.worst_series_charts, details.worst_series, strict=False)
    charts = [_series_chart(chart, costs, details, study, say) for chart, costs in charted]
    return [
        _describe_wins(details, details.series_won, study, say),
        _series_table(details, study, say),
        *arrange_in_pairs(*charts),
    ]


def _describe_wins(details: ForecastDetails, share_won: float, study: Study, say: Translator) -> Paragraph | None:
    sentences = [
        say(
            "{model} beats {baseline} in {share} of the series tested.",
            share=format_whole_percent(share_won, say),
            **subject_and_baseline_names(study, say),
        )
    ]
    if details.series_lost and details.volume_lost is not None:
        sentences.append(
            say(
                "It loses in {share} of them, and those make up {volume} of the total quantity.",
                share=format_whole_percent(details.series_lost, say),
                volume=format_whole_percent(details.volume_lost, say),
            )
        )
    sentences.append(say("The worst series are those in which it saves least, or loses most."))
    return make_paragraph(*sentences, lead=say("Series by series."))


def _series_table(details: ForecastDetails, study: Study, say: Translator) -> ReportTable:
    listed_series = details.worst_series
    if details.best_series:
        listed_series = [*details.worst_series[:_N_WORST_SERIES], *details.best_series[:_N_BEST_SERIES]]
    # Among a few series, one can be both among the worst and among the best.
    distinct_series = {result.series: result for result in listed_series}.values()
    rows = [
        Row([result.series, result.cost, result.baseline_cost, result.saving])
        for result in sorted(distinct_series, key=lambda result: result.saving)
    ]

    notes = [name_model_and_baseline(study, say), say("A negative saving means that the baseline costs less.")]
    if len(rows) < _N_WORST_SERIES + _N_BEST_SERIES or len(rows) == details.series:
        title = say("Every series tested, from the worst to the best")
    elif details.best_series:
        title = say("The {worst} worst series, and then the {best} best", worst=_N_WORST_SERIES, best=_N_BEST_SERIES)
        notes.append(say("A file in the build’s folder “tables” lists every series."))
    else:
        title = say("The {n} worst series", n=len(rows))
    columns = [Column(say("Series")), *cost_comparison_columns(study, say)]
    return ReportTable(title, columns, rows, join_sentences(*notes), sheet_name=say("Best and worst series"))


def _series_chart(
    chart: SeriesChartData, costs: SeriesRow, details: ForecastDetails, study: Study, say: Translator
) -> Chart:
    values = {"series": say.quote(chart.series), "model": say.quoted_label(study.subject)}
    if costs.saving < 0:
        title = say("Series {series}: {model} costs more than the baseline", **values)
    elif costs.saving > 0:
        title = say("Series {series}: {model} still costs less than the baseline", **values)
    else:
        title = say("Series {series}: {model} and the baseline cost the same", **values)
    x_axis = labelled_axis(time_axis_title(chart.time, say), period_labels(chart.time, details, say), max_labels=3)
    plot = Plot(x_axis, target_axis(study, say), forecast_lines(chart.truth, chart.forecasts, study, say))
    description = say.plural(
        "One of the worst series, in its last {n} test period.",
        "One of the worst series, in its last {n} test periods.",
        len(chart.time),
    )
    return Chart(title, plot, description)
