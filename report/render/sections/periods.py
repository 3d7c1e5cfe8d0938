"""The section that shows the cost and the saving in each period of the test, such as each week or month.

A period is *pending* while the outcomes of its rows are not yet known, and *merged* if it takes in neighbouring
periods that had too few rows to show.
"""

import numpy as np

from report.dataset.periods import to_period_starts
from report.language import N_, Translator, join_sentences
from report.render.charts.palette import BASELINE_COLOUR, Pen, assign_pens
from report.render.charts.plots import Axis, Plot, Series
from report.render.parts import (
    Chart,
    Column,
    ReportTable,
    Row,
    Section,
    arrange_in_pairs,
    make_paragraph,
    make_section,
    numeric_value,
)
from report.render.sections.common import all_metric_keys, cost_axis, labelled_axis
from report.render.wording.metrics import metric_column
from report.render.wording.verdict import format_estimate
from report.results import Estimate, Metrics, Study
from report.results.periods import PendingPeriod, PeriodMetrics

# These limits are judgements of what fits on a page. Thirteen periods are a quarter of weeks, or a year and a month.
MAX_PRINTED_PERIODS = 13
_MAX_AXIS_LABELS = 4
_MAX_TABLE_METRICS = 3
_MIN_TOTAL_WITHOUT_DECIMALS = 100

# Babel's date skeletons, by the length of a period. Days and weeks are named by a full date.
_DATE_SKELETONS = {"month": "yMMM", "quarter": "yQQQ", "year": "y"}
# `_describe_marks` explains these to the reader.
_INCOMPLETE_MARK = "*"
_PENDING_MARK = "†"
_MERGED_MARK = "‡"


def periods_section(study: Study, say: Translator) -> Section | None:
    """Return the section that follows the saving from period to period."""
    if not study.periods or not study.periods_against:
        return None
    charts = _saving_charts(study, say) if len(study.periods) > 1 else []
    return make_section(
        say("Results by period"),
        make_paragraph(_describe_omitted_periods(study, say)),
        make_paragraph(_describe_latest_period(study, say)),
        *arrange_in_pairs(*charts),
        _periods_table(study, say),
        _all_options_table(study, say),
    )


def period_name(start: str, study: Study, say: Translator) -> str:
    """Return the name of the period that begins on the ISO date `start`, such as "Mar 2025"."""
    return say.moment(start, _DATE_SKELETONS.get(study.every or "", "yMMMd"))


def tested_period_name(start: str, study: Study, say: Translator) -> str:
    """Return the name of the test period that begins on `start`, as a range if it is merged from several."""
    first_name = period_name(start, study, say)
    merged_period = next((period for period in study.periods if period.start == start and period.merged), None)
    if merged_period is None:
        return first_name
    last_day = np.array([merged_period.end], dtype="datetime64[D]")
    last_start = str(to_period_starts(last_day, study.every or "day")[0])
    last_name = period_name(last_start, study, say)
    return first_name if last_name == first_name else f"{first_name} – {last_name}"


def _tracked_option(study: Study) -> str:
    """Return the option that the section follows. Over time, the one in use matters more than a challenger."""
    return study.incumbent_id or study.subject


def _compared_names(study: Study, say: Translator) -> dict[str, str]:
    """Return the names of the tracked option and its baseline, to fill `{model}` and `{baseline}` in a message."""
    return {
        "model": say.quoted_label(_tracked_option(study)),
        "baseline": say.quoted_label(study.periods_against or ""),
    }


def _option_metrics(option: str, period: PeriodMetrics) -> Metrics:
    return period.models.get(option) or period.baselines.get(option) or {}


def _pending_periods(study: Study) -> list[PendingPeriod]:
    """Return the periods after the last tested one, which have nothing but pending rows."""
    return [period for period in study.pending if period.start > study.periods[-1].end]


def _period_label(period: PeriodMetrics, study: Study, say: Translator) -> str:
    """Return a tested period's name, with marks if it is incomplete or merged."""
    label = tested_period_name(period.start, study, say)
    if not period.complete:
        label += _INCOMPLETE_MARK
    if period.merged:
        label += _MERGED_MARK
    return label


def _pending_period_label(period: PendingPeriod, study: Study, say: Translator) -> str:
    return period_name(period.start, study, say) + _PENDING_MARK


def _describe_marks(study: Study, say: Translator) -> str:
    """Return the footnotes for the marks that the periods' labels carry."""
    footnotes = []
    if not all(period.complete for period in study.periods):
        footnotes.append(say("* The data covers only part of this period."))
    if _pending_periods(study):
        footnotes.append(say("† The outcomes of this period are not known yet."))
    if any(period.merged for period in study.periods):
        footnotes.append(say("‡ This includes neighbouring periods with too few {units} to show on their own."))
    return join_sentences(*footnotes)


def _period_amount_unit(say: Translator) -> str:
    return say.period_money_unit(N_("{amount} in each period"))


def _describe_omitted_periods(study: Study, say: Translator) -> str | None:
    if not study.periods_omitted:
        return None
    return say(
        "Only the latest {shown} of the {total} periods are listed. The totals and the verdict cover them all.",
        shown=say.count(len(study.periods)),
        total=say.count(len(study.periods) + study.periods_omitted),
    )


def _describe_latest_period(study: Study, say: Translator) -> str | None:
    """Return the size and the saving of the latest period.

    Return None if it is the only period, if a failed check puts it in doubt, or if the section on the change covers it.
    """
    period = study.latest_period
    verdict = study.incumbent or study.verdict
    if not period or len(study.periods) < 2 or verdict.because == "finding_failed" or study.change:
        return None
    saving = _option_metrics(_tracked_option(study), period).get("saving")
    if not isinstance(saving, Estimate):
        return None
    name = tested_period_name(period.start, study, say)
    cases = say.row_count(period.rows)
    if period.complete:
        introduction = say("{period} is the latest complete period, with {cases}.", period=name, cases=cases)
    else:
        introduction = say("No period is complete yet. {period} has {cases} so far.", period=name, cases=cases)
    return join_sentences(introduction, _describe_period_saving(saving, study, say))


def _describe_period_saving(saving: Estimate, study: Study, say: Translator) -> str:
    gap = format_estimate(saving, say).value
    if study.assumptions.volume:
        gap = say.with_headline_unit(gap)
    if saving.number >= 0:
        message = N_("In that period, compared with {baseline}, {model} saved about {gap}.")
    else:
        message = N_("In that period, compared with {baseline}, {model} lost about {gap}.")
    sentences = [say(message, gap=gap, **_compared_names(study, say))]
    # A saving with no interval may be chance too.
    if (saving.low or 0) <= 0 <= (saving.high or 0):
        sentences.append(say("Over a single period, a difference of that size could be due to chance."))
    return join_sentences(*sentences)


def _saving_charts(study: Study, say: Translator) -> list[Chart]:
    """Return a chart of the saving in each period and, where the savings add up, one of their running total."""
    labels = [_period_label(period, study, say) for period in study.periods]
    labels += [_pending_period_label(period, study, say) for period in _pending_periods(study)]
    x_axis = labelled_axis("", labels, max_labels=_MAX_AXIS_LABELS)
    charts = [_saving_per_period_chart(x_axis, study, say)]
    # Savings at a volume are rates, which do not add up.
    if not study.assumptions.volume:
        charts.append(_cumulative_saving_chart(x_axis, study, say))
    return charts


def _saving_per_period_chart(x_axis: Axis, study: Study, say: Translator) -> Chart:
    """Return each period's saving as a dot with its interval. Incomplete periods are grey."""
    option = _tracked_option(study)
    savings = [_option_metrics(option, period).get("saving") for period in study.periods]
    values = [numeric_value(saving) for saving in savings]
    intervals = [(saving.low, saving.high) if isinstance(saving, Estimate) else (None, None) for saving in savings]

    def dot_series(pen: Pen, label: str, *, complete: bool) -> Series:
        positions = [position for position, period in enumerate(study.periods) if period.complete == complete]
        heights = [values[position] for position in positions]
        return Series(positions, heights, pen, label, "dots", [intervals[position] for position in positions])

    complete_dots = dot_series(assign_pens(study)[option], say.label(option), complete=True)
    incomplete_dots = dot_series(Pen(BASELINE_COLOUR), say("Incomplete period"), complete=False)
    series = [dots for dots in (complete_dots, incomplete_dots) if dots.x]

    n_won = sum(value is not None and value > 0 for value in values)
    names = _compared_names(study, say)
    title = say("{model} beat {baseline} in {won} of {total} periods", won=n_won, total=len(values), **names)
    y_axis = cost_axis(say("Saving"), say, unit=_period_amount_unit(say))
    description = join_sentences(
        say("Each dot is the saving in one period."),
        say("Vertical lines show confidence intervals, and a saving below zero is a loss."),
        _describe_marks(study, say),
    )
    return Chart(title, Plot(x_axis, y_axis, series), description)


def _cumulative_saving_chart(x_axis: Axis, study: Study, say: Translator) -> Chart:
    """Return the running total of the saving, for the tracked option and for the subject if that is another."""
    tracked_option = _tracked_option(study)
    running_totals = {
        option: [numeric_value(_option_metrics(option, period).get("cumulative_saving")) for period in study.periods]
        for option in dict.fromkeys([tracked_option, study.subject])
    }
    final_total = running_totals[tracked_option][-1] or 0
    decimals = 0 if abs(final_total) >= _MIN_TOTAL_WITHOUT_DECIMALS else None
    if final_total >= 0:
        message = N_("Compared with {baseline}, {model} has saved {amount} in total")
    else:
        message = N_("Compared with {baseline}, {model} has lost {amount} in total")
    title = say(message, amount=say.amount(abs(final_total), decimals), **_compared_names(study, say))

    option_pens = assign_pens(study)
    positions = range(len(study.periods))
    series = [
        Series(positions, totals, option_pens[option], say.label(option)) for option, totals in running_totals.items()
    ]
    y_axis = cost_axis(say("Cumulative saving"), say, unit=say.period_money_unit(N_("{amount} so far")))
    return Chart(
        title, Plot(x_axis, y_axis, series), say("The line shows the running total of the savings in the periods.")
    )


def _periods_table(study: Study, say: Translator) -> ReportTable:
    """Return the tracked option's metrics, cost and saving in each period, followed by the pending periods."""
    metric_keys = (*say.task.headline_metrics[-_MAX_TABLE_METRICS:], "cost", "saving", "cumulative_saving")
    columns = [Column(say("Period")), Column(say("{Units} tested"), "count")]
    for key in metric_keys:
        # Savings at a volume are rates, which do not add up.
        printed = key != "cumulative_saving" or not study.assumptions.volume
        columns.append(metric_column(key, say, interval=key == "saving", printed=printed))

    rows = []
    for period in study.periods:
        metrics = _option_metrics(_tracked_option(study), period)
        cells = [metrics.get(key) for key in metric_keys]
        rows.append(Row([_period_label(period, study, say), period.rows, *cells]))
    blank_cells = [None] * len(metric_keys)
    for pending_period in _pending_periods(study):
        rows.append(Row([_pending_period_label(pending_period, study, say), pending_period.rows, *blank_cells]))

    return ReportTable(
        say("{model} compared with {baseline} in each period", **_compared_names(study, say)),
        columns,
        rows,
        join_sentences(say("A negative saving is a loss."), _describe_marks(study, say)),
        max_rows=MAX_PRINTED_PERIODS,
        keep_last_rows=True,
        sheet_name=say("Results by period"),
        unit=_period_amount_unit(say),
    )


def _all_options_table(study: Study, say: Translator) -> ReportTable:
    """Return the workbook's table of all the metrics of every option in every period."""
    options = list(study.options)
    metric_keys = all_metric_keys(_option_metrics(option, period) for period in study.periods for option in options)
    columns = [Column(say("From"), "moment"), Column(say("To"), "moment"), Column(say("Option"))]
    columns += [metric_column(key, say) for key in metric_keys]
    rows = []
    for period in study.periods:
        for option in options:
            metrics = _option_metrics(option, period)
            cells = [metrics.get(key) for key in metric_keys]
            rows.append(Row([period.start, period.end, say.label(option), *cells]))
    return ReportTable(say("Every option in every period"), columns, rows, max_rows=0)
