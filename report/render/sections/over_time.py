"""The section that shows how the saving varied between periods, in a study that is tested by time."""

from report.language import Translator, join_sentences
from report.render.charts.palette import BASELINE_COLOUR, Pen, assign_pens
from report.render.charts.plots import Plot, Series
from report.render.parts import Chart, Column, ReportTable, Row, Section, make_paragraph, make_section
from report.render.sections.common import cost_axis, labelled_axis
from report.render.wording.metrics import metric_column
from report.render.wording.over_time import describe_periods_won, headline_over_time
from report.results import Study
from report.results.periods import SavingOverTime

# A judgement of how many dates fit under a chart.
_MAX_AXIS_LABELS = 4


def over_time_section(study: Study, say: Translator) -> Section | None:
    """Return the section with the headline saving in each period of the training and the test data."""
    shown = headline_over_time(study)
    if shown is None:
        return None
    baseline, over_time = shown
    return make_section(
        say("How steady is the saving?"),
        make_paragraph(*_describe_periods(over_time, study, say)),
        make_paragraph(*_describe_effect_on_interval(over_time, study, say)),
        _chart(over_time, baseline, study, say),
        _table(over_time, baseline, study, say),
    )


def _describe_periods(over_time: SavingOverTime, study: Study, say: Translator) -> list[str]:
    """Return what the periods are, and why the earlier ones are no fair test."""
    sentences = [
        say(
            "The test shows what was saved in one stretch of time, and the next may differ. To see by how much, the "
            "training and the test data were cut into {n} consecutive periods.",
            n=len(over_time.periods),
        )
    ]
    if study.options[study.deciding_verdict.model or study.subject].source == "estimator":
        sentences.append(
            say(
                "The earlier periods use the predictions of the validation folds, whose models were fitted on less "
                "data than the final one."
            )
        )
    sentences.append(
        say(
            "Any tuning was done on the earlier periods, so they are no fair test. They can widen the interval of a "
            "saving, but they never narrow it or change the saving itself."
        )
    )
    return sentences


def _describe_effect_on_interval(over_time: SavingOverTime, study: Study, say: Translator) -> list[str]:
    if over_time.next_period is None:
        return [say("The periods differ no more than chance would explain, so the interval is that of the test alone.")]
    sentences = [
        say(
            "The periods differ more than is expected from chance alone. So the interval of the saving also covers "
            "what the next period may bring (a 95% random-effects prediction interval), and the verdict goes by it."
        )
    ]
    if over_time.trend == "rising":
        sentences.append(say("The saving has been rising, and the prediction follows that trend."))
    if over_time.trend == "falling":
        sentences.append(say("The saving has been falling, and the prediction follows that trend."))
    if over_time.unanimous:
        sentences.append(
            say(
                "That interval would cross zero, but every period is clearly on the same side of it. "
                "So the interval was cut at the outer bound of the period that is nearest to zero."
            )
        )
    if study.advice.basis == "incumbent" or study.advice.since:
        sentences.append(say("Only its lower end is moved, so that a good past cannot hide a recent loss."))
    return sentences


def _unit(say: Translator) -> str:
    # A period has its own number of rows, so its saving is not "on the rows tested".
    return say.development_money_unit


def _chart(over_time: SavingOverTime, baseline: str, study: Study, say: Translator) -> Chart:
    """Return each period's saving as a dot with its interval, followed by any prediction for the next period."""
    periods = over_time.periods
    labels = [say.moment(period.span.first) for period in periods]
    option_pen = assign_pens(study)[study.deciding_verdict.model or study.subject]

    def dot_series(pen: Pen, label: str, *, in_test: bool) -> Series:
        savings = {position: period.saving for position, period in enumerate(periods) if period.in_test == in_test}
        heights = [saving.value for saving in savings.values()]
        intervals = [(saving.low, saving.high) for saving in savings.values()]
        return Series(list(savings), heights, pen, label, "dots", intervals)

    series = [
        dot_series(Pen(BASELINE_COLOUR), say("Training data"), in_test=False),
        dot_series(option_pen, say("Test data"), in_test=True),
    ]
    if predicted := over_time.next_period:
        labels.append(say("Next period"))
        series.append(
            Series([len(periods)], [predicted.value], option_pen, "", "dots", [(predicted.low, predicted.high)])
        )

    x_axis = labelled_axis(say("Start of the period"), labels, max_labels=_MAX_AXIS_LABELS)
    y_axis = cost_axis(say("Saving"), say, unit=_unit(say))
    description = join_sentences(
        say("Each dot is the saving in one period."),
        say("Vertical lines show confidence intervals, and a saving below zero is a loss."),
    )
    return Chart(describe_periods_won(over_time, baseline, study, say), Plot(x_axis, y_axis, series), description)


def _table(over_time: SavingOverTime, baseline: str, study: Study, say: Translator) -> ReportTable:
    columns = [
        Column(say("Period")),
        Column(say("Part of the data")),
        Column(say("{Units}"), "count"),
        metric_column("saving", say, interval=True),
    ]
    rows = []
    for period in over_time.periods:
        part = say("Test data") if period.in_test else say("Training data")
        rows.append(Row([say.span(period.span), part, period.rows, period.saving]))
    if over_time.next_period:
        rows.append(Row([say("Next period"), say("Predicted"), None, over_time.next_period], strong=True))

    model = study.deciding_verdict.model or study.subject
    notes = [say("Every period is scaled to the same number of {units}."), say("A negative saving is a loss.")]
    if study.options[model].running_cost or study.options[baseline].running_cost:
        notes.append(say("Running costs are included."))
    title = say(
        "What {model} saved against {baseline} over time",
        model=say.quoted_label(model),
        baseline=say.quoted_label(baseline),
    )
    return ReportTable(
        title, columns, rows, join_sentences(*notes), sheet_name=say("Saving over time"), unit=_unit(say)
    )
