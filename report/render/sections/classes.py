"""Confusion matrices and the per-class table."""

from typing import Literal

from report.render.charts.plots import Grid
from report.render.parts import Chart, Column, Part, ReportTable, Row, Section, Tally, joined, paired, section
from report.render.sections.common import rivals
from report.render.sections.policy import ZONES
from report.render.voice import Voice
from report.render.wording.metrics import metric_column
from report.results.option import ClassRow, Confusion
from report.results.study import Study

# Beyond so many classes a matrix of numbers is unreadable, and is drawn in shades.
_MOST_IN_FIGURES = 8


def errors(study: Study, say: Voice) -> Section | None:
    confusions = {name: option.confusion for name, option in study.options.items() if option.confusion}
    if study.subject not in confusions:
        return None
    ours, few = confusions[study.subject], len(study.classes) <= _MOST_IN_FIGURES
    shown = [name for name in (rivals(study) if study.kind == "two_classes" else [study.subject]) if name in confusions]
    matrices: list[Part] = paired(*(_matrix(name, confusions[name], study, say, printed=few) for name in shown))
    return section(
        say("Where the errors fall"),
        *matrices,
        *([] if few else [_shaded(ours, study, say), _costliest(ours, study, say)]),
        _per_class(ours, study, say),
        *(_matrix(name, found, study, say, printed=False) for name, found in confusions.items() if name not in shown),
    )


def _matrix(name: str, confusion: Confusion, study: Study, say: Voice, *, printed: bool) -> ReportTable:
    two = study.kind == "two_classes"
    titles = [say(title) for title in ZONES.values()] if two else study.classes
    kept = [j for j in range(len(titles)) if not (two and j == 1) or any(row[1] for row in confusion.counts)]

    def tone(truth: int, decision: int) -> Literal["right", "wrong", "review"]:
        if two and decision == 1:
            return "review"
        return "right" if decision == truth * (2 if two else 1) else "wrong"

    rows = [
        Row([label, *(Tally(confusion.counts[i][j], confusion.costs[i][j], tone(i, j)) for j in kept)])
        for i, label in enumerate(study.classes)
    ]
    columns = [Column(say("True {target}", target=say.quote(study.target))), *(Column(titles[j], "cost") for j in kept)]
    note = joined(
        say("{Units} tested and their cost; errors are shaded.")
        if say.priced
        else say("{Units} tested; errors are shaded."),
        None if two else say("Columns are the predicted classes."),
        say("Counts are rounded expectations.") if study.options[name].expected else None,
    )
    return ReportTable(say("Decisions of {model}", model=say.name(name)), columns, rows, note, most=len(rows) * printed)


def _confusions(confusion: Confusion) -> list[tuple[float, int, int, int]]:
    """The cost, count, true class and predicted class of each kind of error, the costliest first."""
    cells = [
        (confusion.costs[i][j], count, i, j)
        for i, row in enumerate(confusion.counts)
        for j, count in enumerate(row)
        if i != j and count
    ]
    return sorted(cells, key=lambda cell: (-cell[0], -cell[1]))


def _shaded(confusion: Confusion, study: Study, say: Voice) -> Chart:
    shares = [[count / (sum(row) or 1) for count in row] for row in confusion.counts]
    title = say("{model} makes no errors in the test", model=say.name(study.subject))
    if worst := _confusions(confusion)[:1]:
        truth, predicted = (say.quote(study.classes[index]) for index in worst[0][2:])
        title = say("The costliest error is taking {truth} for {predicted}", truth=truth, predicted=predicted)
    return Chart(
        title,
        Grid(study.classes, shares, say("True class"), say("Predicted class")),
        say("The darker a cell, the larger its share of its row. Right decisions lie on the diagonal."),
    )


def _costliest(confusion: Confusion, study: Study, say: Voice) -> ReportTable | None:
    rows = [Row([study.classes[i], study.classes[j], count, cost]) for cost, count, i, j in _confusions(confusion)]
    columns = [Column(say("True class")), Column(say("Predicted class")), Column(say("{Units}"), "count")]
    return (
        ReportTable(say("The costliest errors"), [*columns, metric_column("cost", say)], rows, most=10)
        if rows
        else None
    )


def _per_class(confusion: Confusion, study: Study, say: Voice) -> ReportTable:
    def row(label: str, line: ClassRow, *, strong: bool = False) -> Row:
        return Row([label, line.precision, line.recall, line.f1, line.support], strong=strong)

    means = [
        row(say("Macro mean"), confusion.macro, strong=True),
        row(say("Weighted mean"), confusion.weighted, strong=True),
    ]
    rows = [row(label, line) for label, line in zip(study.classes, confusion.classes, strict=True)]
    columns = [Column(say("Class")), *(metric_column(key, say) for key in ("precision", "recall", "f1"))]
    return ReportTable(
        say("{model}, class by class", model=say.name(study.subject)),
        [*columns, Column(say("{Units}"), "count")],
        # The means lead a table that is too long to print whole.
        rows + means if len(rows) <= 30 else means + rows,
        say("Precision: how often a predicted class is right. Recall: how much of a true class is found."),
        most=32,
    )
