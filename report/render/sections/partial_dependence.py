"""The chart and the workbook's table of how the main features act on the subject's predictions."""

from dataclasses import replace
from datetime import date

from report.language import N_, Translator, join_sentences
from report.render.charts.palette import CLASS_PENS, SUBJECT_PEN
from report.render.charts.plots import Axis, Panels, Plot, Series
from report.render.parts import Chart, Column, ReportTable, Row
from report.render.sections.common import labelled_axis, number_axis, share_axis
from report.results import Study
from report.results.curves import PartialDependence

# A judgement: a numeric feature with this few values, such as 0 and 1, has a tick at each and none between.
_MAX_POINTS_AS_TICKS = 3
# From this span on, a date's label gives the month and the year, and not the day.
_MIN_DAYS_FOR_MONTHS = 90


def partial_dependence_chart(study: Study, say: Translator) -> Chart | None:
    """Return one chart with a panel for each feature that has a curve."""
    if not study.partial_dependence:
        return None
    y_axis = _prediction_axis(study, say)
    plots = [_panel(feature, curve, y_axis, say) for feature, curve in study.partial_dependence.items()]
    description = join_sentences(
        say(
            "Each panel is a partial dependence plot: the average prediction if every {unit} had that value, and all "
            "else stayed the same."
        ),
        say("Extreme values and the less common categories are left out."),
        _describe_omitted_classes(study, say),
    )
    title = say("How the main features act on the predictions of {model}", model=say.quoted_label(study.subject))
    return Chart(title, Panels(plots), description)


def _prediction_axis(study: Study, say: Translator) -> Axis:
    """Return the y axis, which says what the subject's output is."""
    output = study.options[study.subject].output
    if output == "score":
        return number_axis(say("Average score"), say)
    if output == "number" and say.task.is_randomised:
        return number_axis(say("Average predicted effect"), say, zero=True)
    if output == "number":
        title = say("Average prediction of {target}", target=say.quote(study.target))
        if study.assumptions.exposure:
            title = say("Average predicted rate of {target}", target=say.quote(study.target))
        return number_axis(title, say)

    if len(study.classes) != 2:
        message = N_("Share of the predictions") if output == "label" else N_("Average predicted probability")
        return share_axis(say(message), say, whole_range=False)
    message = N_("Share predicted as {label}") if output == "label" else N_("Average predicted probability of {label}")
    return share_axis(say(message, label=say.positive_class), say, whole_range=False)


def _panel(feature: str, curve: PartialDependence, y_axis: Axis, say: Translator) -> Plot:
    """Return the plot of one feature: a line over numbers or dates, or a dot for each category."""
    x_axis, positions = _feature_axis(say.display_name(feature), curve, say)
    series = [Series(positions, curve.y, SUBJECT_PEN)]
    if curve.by_class:
        series = [
            Series(positions, y, pen, say.display_name(label))
            for (label, y), pen in zip(curve.by_class.items(), CLASS_PENS, strict=False)
        ]
    if curve.type == "text":
        series = [replace(line, shape="dots") for line in series]
    return Plot(x_axis, y_axis, series)


def _feature_axis(title: str, curve: PartialDependence, say: Translator) -> tuple[Axis, list[float]]:
    """Return a panel's x axis, and the position on it of each point of the curve."""
    if curve.type == "text":
        labels = [say.display_name(str(value)) for value in curve.x]
        return labelled_axis(title, labels, max_labels=len(labels), inset=0.5), list(range(len(labels)))
    if curve.type == "date":
        days = [float(date.fromisoformat(str(value)).toordinal()) for value in curve.x]
        skeleton = "yMMM" if days[-1] - days[0] >= _MIN_DAYS_FOR_MONTHS else "yMMMd"

        def format_day(day: float) -> str:
            return say.moment(date.fromordinal(round(day)).isoformat(), skeleton)

        return Axis(title, format_day, ticks=[days[0], days[-1]]), days
    numbers = [float(value) for value in curve.x]
    ticks = numbers if len(numbers) <= _MAX_POINTS_AS_TICKS else None
    is_whole = all(number.is_integer() for number in numbers)
    return replace(number_axis(title, say), ticks=ticks, integer_ticks=is_whole), numbers


def _describe_omitted_classes(study: Study, say: Translator) -> str | None:
    n_shown = len(next(iter(study.partial_dependence.values())).by_class)
    n_outputs = len(study.assumptions.arms) - 1 if study.assumptions.arms else len(study.classes)
    if 0 < n_shown < n_outputs:
        return say("Only the {n} lines that move most are shown.", n=n_shown)
    return None


def partial_dependence_table(study: Study, say: Translator) -> ReportTable | None:
    """Return the workbook's table of the points of every curve."""
    if not study.partial_dependence:
        return None
    rows = []
    for feature, curve in study.partial_dependence.items():
        curves = curve.by_class.values() or [curve.y]
        rows += [Row([feature, *cells]) for cells in zip(curve.x, *curves, strict=True)]
    classes = next(iter(study.partial_dependence.values())).by_class
    prediction_title = _prediction_axis(study, say).title
    titles = [f"{prediction_title}: {say.display_name(label)}" for label in classes] or [prediction_title]
    columns = [Column(say("Feature")), Column(say("Value"), "exact"), *(Column(title, "number") for title in titles)]
    return ReportTable(say("Partial dependence"), columns, rows, max_rows=0)
