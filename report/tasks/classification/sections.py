"""The section on a classifier's errors: its confusion matrices, and the precision and recall of each class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from report.language import N_, Translator, join_sentences
from report.render.charts.palette import line_chart_options
from report.render.charts.plots import Heatmap
from report.render.parts import (
    Chart,
    Column,
    ConfusionCell,
    CostLine,
    Part,
    ReportTable,
    Row,
    Section,
    Value,
    arrange_in_pairs,
    make_paragraph,
    make_section,
)
from report.render.wording.metrics import plain_metric_column
from report.results import ClassMetrics, Confusion, Option, Study

# These limits are judgements of what a printed page can hold.
_MAX_CLASSES_IN_PRINTED_MATRIX = 8
"""With more classes a matrix of numbers is unreadable, and a heat map is printed instead."""
_MAX_COLUMNS_IN_HALF_WIDTH = 4
_MAX_PRINTED_CLASSES = 30
_MAX_PRINTED_ERRORS = 10

_WORKBOOK_ONLY = 0
"""The number of printed rows that keeps a table out of the PDF."""

ZONE_TITLES = {"pass": N_("Let pass"), "review": N_("Send to review"), "act": N_("Act")}
"""The titles of what a policy can do with a row, from the zone of the lowest scores to that of the highest."""


@dataclass(frozen=True)
class DecisionColumn:
    """A column of the confusion matrices, which stands for one decision."""

    title: str
    right_for: int | None
    """The code of the class for which the decision is right. None for a review whose rows the rates leave out."""
    omit_if_empty: bool = False
    """Whether the column is left out when it is empty."""

    def tone(self, true_class: int) -> Literal["right", "wrong", "review"]:
        """Return how to shade this column's cell in the row of a true class."""
        if self.right_for is None:
            return "review"
        return "right" if self.right_for == true_class else "wrong"


def options_to_print(study: Study) -> list[str]:
    """Return the options that get their own tables in the PDF: those of the charts, and the one that is judged."""
    return list(dict.fromkeys([*line_chart_options(study), study.deciding_verdict.model or study.subject]))


def build_confusion_section(
    study: Study,
    say: Translator,
    *,
    decisions: Sequence[DecisionColumn],
    printed_options: Sequence[str],
    review_note: str | None,
) -> Section | None:
    """Return the section with every option's confusion matrix and the subject's rates, or None if it has no matrix.

    The PDF has the matrices of the `printed_options`, and the others are in the workbook only. `review_note` says how
    the rates count the rows that are sent to review.
    """
    # A cell's cost must go with its count, so these are the totals as they were measured, whatever the volume.
    assert say.study
    measured = say.study.options
    confusions = {name: confusion for name in study.options if (confusion := measured[name].confusion)}
    if study.subject not in confusions:
        return None
    subject_confusion = confusions[study.subject]
    matrices = {
        name: _confusion_table(name, confusion, decisions, study, say) for name, confusion in confusions.items()
    }

    leading_matrices = [matrices[name] for name in printed_options if name in matrices]
    other_matrices = [matrix for name, matrix in matrices.items() if name not in printed_options]
    exhibits: list[Part | None]
    if len(study.classes) > _MAX_CLASSES_IN_PRINTED_MATRIX:
        exhibits = [
            *leading_matrices,
            _confusion_heat_map(subject_confusion, study, say),
            _costliest_errors_table(subject_confusion, study, say),
        ]
    else:
        printed = [replace(matrix, max_rows=len(study.classes)) for matrix in leading_matrices]
        fit_in_pairs = len(decisions) <= _MAX_COLUMNS_IN_HALF_WIDTH
        exhibits = [make_paragraph(*_how_to_read_matrices(study, say))]
        exhibits += arrange_in_pairs(*printed) if fit_in_pairs else printed
    return make_section(
        say("Confusion matrix"),
        *exhibits,
        _classification_report(subject_confusion, review_note, study, say),
        *other_matrices,
    )


def _how_to_read_matrices(study: Study, say: Translator) -> list[str]:
    cases = say.row_count(study.rows.n_test_cases)
    sentences = [
        say(
            "Each matrix counts the {cases} tested, with the true classes in its rows and the decisions in its "
            "columns. Errors are shaded.",
            cases=cases,
        )
    ]
    if study.rows.censored:
        sentences.append(say("The counts are estimates of what would be seen if no case had been censored."))
    if len(study.classes) == 2 and "review" in study.assumptions.costs:
        sentences.append(say("Sending a negative to review counts as an error, since the review was not needed."))
    if study.has_negative_cost:
        sentences.append(say("Under each count is the net income from those {units}."))
    elif say.has_prices:
        sentences.append(say("Under each count is the cost of those {units}."))
    if say.has_prices and _catching_is_free(study):
        sentences.append(
            say(
                "Acting on a positive costs nothing here, because we assume that it always prevents the loss and "
                "that only a needless action has a cost. To charge for it too, set costs.true_positive."
            )
        )
    if study.assumptions.prevalence:
        sentences.append(say("Counts are as in the data. All else is weighted to the real share of positives."))
    return sentences


def _catching_is_free(study: Study) -> bool:
    """Return whether both kinds of error cost money, while acting on a positive costs nothing."""
    costs = {key: price.mean for key, price in study.assumptions.costs.items()}
    errors_cost_money = costs.get("false_positive", 0) > 0 and costs.get("false_negative", 0) > 0
    acting_is_charged = bool(costs.get("true_positive") or costs.get("action"))
    return errors_cost_money and not acting_is_charged and study.assumptions.success_rate == 1


def _class_labels(study: Study, say: Translator) -> list[str]:
    """Return the titles of the rows that stand for the classes. With two classes, they say which is the positive."""
    if len(study.classes) != 2:
        return study.classes
    negative, positive = (say.display_name(label) for label in study.classes)
    return [say("{label} (negative)", label=negative), say("{label} (positive)", label=positive)]


def _confusion_table(
    option: str, confusion: Confusion, decisions: Sequence[DecisionColumn], study: Study, say: Translator
) -> ReportTable:
    """Return an option's confusion matrix for the workbook, with a count and a cost in each cell."""
    shown_decisions = {
        action: decision
        for action, decision in enumerate(decisions)
        if not decision.omit_if_empty or any(counts[action] for counts in confusion.counts)
    }
    # The documents print costs as net income if the options earn money. The workbook titles them as costs.
    sign = -1 if study.has_negative_cost and say.is_scaled else 1
    rows = []
    for true_class, label in enumerate(_class_labels(study, say)):
        counts = confusion.counts[true_class]
        costs = confusion.costs[true_class]
        cells = [
            ConfusionCell(counts[action], sign * costs[action], decision.tone(true_class))
            for action, decision in shown_decisions.items()
        ]
        rows.append(Row([label, *cells]))
    columns = [Column(say("True {target}", target=say.quote(study.target)))]
    columns += [Column(decision.title, "cost") for decision in shown_decisions.values()]

    note = ""
    if study.options[option].expected:
        note = say("It picks some {units} at random, so its counts are rounded averages.")
    title = say("Confusion matrix of {model}", model=say.quoted_label(option))
    sheet_name = say("Matrix of {model}", model=say.label(option))
    return ReportTable(title, columns, rows, note, max_rows=_WORKBOOK_ONLY, sheet_name=sheet_name)


def _confusion_heat_map(confusion: Confusion, study: Study, say: Translator) -> Chart:
    """Return the subject's confusion matrix as a heat map, under a title that names the costliest error."""
    model = say.quoted_label(study.subject)
    if confusion.costliest:
        true_class, predicted_class = confusion.costliest[0]
        title = say(
            "Confusion matrix of {model}: its costliest error is to classify {truth} as {predicted}",
            model=model,
            truth=say.quote(study.classes[true_class]),
            predicted=say.quote(study.classes[predicted_class]),
        )
    else:
        title = say("Confusion matrix of {model}: it makes no errors in the test", model=model)
    labels = [say.display_name(label) for label in study.classes]
    shares_without_review = [shares[: len(study.classes)] for shares in confusion.shares]
    return Chart(
        title,
        Heatmap(labels, shares_without_review, say("True class"), say("Predicted class")),
        say("The darker a cell, the larger its share of the true class. Correct predictions lie on the diagonal."),
    )


def _costliest_errors_table(confusion: Confusion, study: Study, say: Translator) -> ReportTable | None:
    """Return the pairs of classes whose confusion costs most, or None if there are no errors."""
    rows = []
    for true_class, predicted_class in confusion.costliest:
        count = confusion.counts[true_class][predicted_class]
        cost = confusion.costs[true_class][predicted_class]
        rows.append(Row([study.classes[true_class], study.classes[predicted_class], count, cost]))
    if not rows:
        return None
    columns = [
        Column(say("True class")),
        Column(say("Predicted class")),
        Column(say("{Units} tested"), "count"),
        Column(say("Cost of those {units}"), "price"),
    ]
    return ReportTable(say("The costliest errors"), columns, rows, max_rows=_MAX_PRINTED_ERRORS)


def _classification_report(confusion: Confusion, review_note: str | None, study: Study, say: Translator) -> ReportTable:
    """Return each class's precision, recall, F1 and support, with their averages. Two classes get a specificity too."""

    def table_row(label: str, rates: ClassMetrics, specificity: Value = None, *, strong: bool = False) -> Row:
        return Row([label, rates.precision, rates.recall, specificity, rates.f1, rates.support], strong=strong)

    sentences = [
        say("Precision is the share of a class’s predictions that are correct."),
        say("Recall is the share of a class that is found."),
    ]
    specificities: list[Value] = [None] * len(study.classes)
    if len(study.classes) == 2:
        specificities = [rates.recall for rates in reversed(confusion.classes)]
        sentences.append(say("Specificity is the recall of the other class."))
    sentences.append(say("Support is the number of {units} tested that truly belong to a class."))
    sentences.append(say("The macro average counts every class equally, and the weighted average by its size."))

    labels = _class_labels(study, say)
    class_rows = [table_row(*cells) for cells in zip(labels, confusion.classes, specificities, strict=True)]
    average_rows = [
        table_row(say("Macro average"), confusion.macro, strong=True),
        table_row(say("Weighted average"), confusion.weighted, strong=True),
    ]
    # The averages lead a table that is too long to print whole.
    rows = class_rows + average_rows if len(class_rows) <= _MAX_PRINTED_CLASSES else average_rows + class_rows
    columns = [
        Column(say("Class")),
        *(plain_metric_column(metric, say) for metric in ("precision", "recall", "specificity", "f1")),
        Column(say("Support"), "count"),
    ]
    return ReportTable(
        say("Precision, recall and F1 of {model} for each class", model=say.quoted_label(study.subject)),
        columns,
        rows,
        join_sentences(*sentences, review_note),
        max_rows=_MAX_PRINTED_CLASSES + len(average_rows),
        sheet_name=say("Classification report"),
    )


def confusion_sum_lines(
    option: Option, decision_titles: Sequence[str], study: Study, say: Translator
) -> Iterator[tuple[int, int, CostLine]]:
    """Yield each cell of an option's confusion matrix: its true class, its action and its line in the workbook."""
    if option.confusion is None:
        return
    for true_class, (counts, costs) in enumerate(zip(option.confusion.counts, option.confusion.costs, strict=True)):
        for action, (count, cost) in enumerate(zip(counts, costs, strict=True)):
            title = f"{say.display_name(study.classes[true_class])} → {say.display_name(decision_titles[action])}"
            # A count may have been rounded to 0 and still have a cost. It is then 1, so that the sum keeps that cost.
            min_count = 1.0 if cost else 0.0
            yield true_class, action, CostLine(title, count or min_count, cost)
