"""The section on whether more data would help: the learning curve, and what its last doubling gained."""

import math

from report.language import N_, Translator, join_sentences, round_estimate
from report.render.charts.palette import MUTED_COLOUR, SUBJECT_PEN, Pen
from report.render.charts.plots import Axis, Plot, Series
from report.render.parts import Chart, Column, ReportTable, Row, Section, make_paragraph, make_section
from report.render.sections.common import cost_axis
from report.results import Study
from report.results.curves import LearningPoint

# A gain under this share of the cost is too small to collect data for. It is a judgement.
_NEGLIGIBLE_SHARE = 0.02
_TRAINING_PEN = Pen(MUTED_COLOUR, "dashed")


def learning_curve_section(study: Study, say: Translator) -> Section | None:
    """Return the section with the learning curve, if the config asks for one."""
    if study.learning_curve_of is None:
        return None
    title = say("Would more data help?")
    model = say.quoted_label(study.learning_curve_of)
    points = study.learning_curve
    if len(points) < 2:
        sentence = say(
            "There is no learning curve, because half of the data is too little to fit {model}.", model=model
        )
        return make_section(title, make_paragraph(sentence))
    return make_section(
        title,
        make_paragraph(*_describe_last_doubling(points, model, say), _conclusion(points[-1], say)),
        _chart(points, model, study, say),
        _table(points, say),
    )


def _describe_last_doubling(points: list[LearningPoint], model: str, say: Translator) -> list[str]:
    """Return the sentences that say what the last doubling of the training data gained, and how sure that is."""
    before, last = points[-2:]
    assert last.gain is not None
    gain = round_estimate(last.gain)
    if gain.number >= 0:
        message = N_("Doubling the training data of {model}, from {before} to {cases}, saved {amount}.")
    else:
        message = N_("Doubling the training data of {model}, from {before} to {cases}, raised the cost by {amount}.")
        gain = gain.negate()
    amount = say.with_equivalent_unit(say.amount(gain.number))
    sentences = [
        say(message, model=model, before=say.count(before.rows), cases=say.row_count(last.rows), amount=amount)
    ]
    if gain.low is not None and gain.high is not None:
        sentences.append(say("The likely range is {low} to {high}.", low=say.cost(gain.low), high=say.cost(gain.high)))
    return sentences


def _conclusion(last: LearningPoint, say: Translator) -> str:
    """Return what the last doubling suggests about the next."""
    gain = last.gain
    assert gain is not None
    if gain.high is not None and gain.high <= _NEGLIGIBLE_SHARE * abs(last.validation_cost):
        return say("So more data of the same kind is unlikely to help much. Better features or another model may.")
    if gain.is_proven:
        return say("So more data is likely to help, although each doubling usually gains less than the one before.")
    return say("That could be due to chance, so it is not yet clear whether more data would help.")


def _chart(points: list[LearningPoint], model: str, study: Study, say: Translator) -> Chart:
    """Return the two curves, on an axis that gives each doubling the same width."""
    positions = [math.log2(point.rows) for point in points]
    x_axis = Axis(say("Size of the training data ({units})"), lambda tick: say.count(2**tick), ticks=positions)
    series = [
        Series(positions, [point.validation_cost for point in points], SUBJECT_PEN, say("On held-out data")),
        Series(positions, [point.training_cost for point in points], _TRAINING_PEN, say("On its own training data")),
    ]
    y_axis = cost_axis(say("Loss") if study.assumptions.loss else say("Cost"), say, unit=say.development_money_unit)
    description = join_sentences(
        say("The model is fitted again on random samples of the training data, each half the size of the next."),
        say("A wide gap between the lines means overfitting, which more data tends to reduce."),
        say("Each point has its own best decision rule, so the costs differ a little from those of the test."),
    )
    return Chart(say("Learning curve of {model}", model=model), Plot(x_axis, y_axis, series), description)


def _table(points: list[LearningPoint], say: Translator) -> ReportTable:
    """Return the workbook's table of the curve."""
    columns = [
        Column(say("Size of the training data ({units})"), "count"),
        Column(say("On its own training data"), "cost"),
        Column(say("On held-out data"), "cost"),
        Column(say("Saving from the doubling"), "cost", show_interval=True),
    ]
    rows = [Row([point.rows, point.training_cost, point.validation_cost, point.gain]) for point in points]
    return ReportTable(say("Learning curve"), columns, rows, max_rows=0, unit=say.development_money_unit)
