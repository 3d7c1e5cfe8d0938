"""The chapter sections of a regression: its errors and quantiles, and its safety margins."""

from dataclasses import replace
from itertools import pairwise

from report.language import Translator, join_sentences
from report.render.charts.palette import REFERENCE_PEN, SUBJECT_PEN, TEXT_COLOUR, Pen, assign_colours
from report.render.charts.plots import Plot, ReferenceLine, Series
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
from report.render.sections.common import number_axis
from report.render.sections.options import options_in_display_order
from report.render.tables import column_decimal_places
from report.render.wording.metrics import format_whole_percent
from report.results import ErrorDistribution, Study
from report.tasks.regression.wording import (
    format_quantity,
    intended_bias,
    mean_absolute_error,
    safety_margin,
    title_with_target_unit,
    with_target_unit,
)


def errors_section(study: Study, say: Translator) -> Section | None:
    """Return the section on the errors and quantiles of the study's subject, the option that the chapter is about."""
    if not study.errors:
        return None
    charts = arrange_in_pairs(_scatter_chart(study.errors, study, say), _histogram_chart(study.errors, study, say))
    return make_section(
        say("Prediction errors"),
        make_paragraph(*_explain_intended_biases(study, say)),
        *charts,
        _largest_errors_table(study.errors, study, say),
        _quantiles_table(study, say),
        _quantile_costs_table(study, say),
    )


def _explain_intended_biases(study: Study, say: Translator) -> list[str]:
    """Return the sentences on the models that were fitted to run high or low, which their error metrics punish."""
    names = [name for name in options_in_display_order(study) if intended_bias(study.options[name])]
    if not names:
        return []
    sentences = [
        say.plural(
            "{models} is fitted to predict the {share} quantile, which the costs make the cheapest figure to use. "
            "It is biased on purpose, so judge it by its cost, and not by its MAE, RMSE, bias or R².",
            "{models} are fitted to predict the {share} quantile, which the costs make the cheapest figure to use. "
            "They are biased on purpose, so judge them by their cost, and not by their MAE, RMSE, bias or R².",
            len(names),
            models=say.quoted_labels(names),
            share=format_whole_percent(study.options[names[0]].cost_quantile, say),
        )
    ]
    if study.scenarios:
        sentences.append(
            say("A scenario keeps that quantile and changes only the safety margin, so a new fit might cost less.")
        )
    return sentences


def _scatter_chart(errors: ErrorDistribution, study: Study, say: Translator) -> Chart | None:
    """Return the chart of predicted against actual values."""
    points = errors.scatter
    mae = mean_absolute_error(study.options[study.subject])
    if not points.x or mae is None:
        return None
    diagonal = [min(*points.x, *points.y), max(*points.x, *points.y)]
    series = [
        Series(points.x, points.y, SUBJECT_PEN, say.label(study.subject), "cloud"),
        Series(diagonal, diagonal, REFERENCE_PEN, say("Perfect prediction")),
    ]
    x_axis = number_axis(title_with_target_unit(say("Actual"), study, say), say)
    y_axis = number_axis(title_with_target_unit(say("Predicted"), study, say), say)
    return Chart(
        say(
            "Predicted against actual: {model} is off by {error} on average",
            model=say.quoted_label(study.subject),
            error=format_quantity(mae, study, say),
        ),
        Plot(x_axis, y_axis, series),
        say(
            "The chart shows {shown} of the {total} tested. A dot above the line is a prediction that was too high.",
            shown=say.count(len(points.x)),
            total=say.row_count(study.rows.n_test_cases),
        ),
    )


def _histogram_chart(errors: ErrorDistribution, study: Study, say: Translator) -> Chart | None:
    """Return the histogram of the residuals, with the bias in its title."""
    bias = numeric_value(study.options[study.subject].test.get("bias"))
    if not errors.counts or bias is None:
        return None
    digits = column_decimal_places("number", [option.test.get("bias") for option in study.options.values()])
    title = say(
        "Residuals: {model} has a bias of {bias}",
        model=say.quoted_label(study.subject),
        bias=with_target_unit(say.number(bias, digits), study, say),
    )

    limits_with_zero = (min(0, errors.edges[0]), max(0, errors.edges[-1]))
    x_title = title_with_target_unit(say("Predicted minus actual"), study, say)
    x_axis = replace(number_axis(x_title, say), limits=limits_with_zero)
    y_axis = replace(number_axis(say("{Units}"), say, zero=True), integer_ticks=True)
    bin_centres = [(low + high) / 2 for low, high in pairwise(errors.edges)]
    bars = Series(bin_centres, errors.counts, SUBJECT_PEN, shape="columns")
    zero_line = ReferenceLine("x", 0, Pen(TEXT_COLOUR, "dotted"))
    description = say(
        "A histogram of the residuals in the test. The bias is their mean, and is positive if predictions run high."
    )
    return Chart(title, Plot(x_axis, y_axis, [bars], [zero_line]), description)


def _largest_errors_table(errors: ErrorDistribution, study: Study, say: Translator) -> ReportTable | None:
    if not errors.largest:
        return None
    columns = [
        Column(say("Rank"), "count"),
        Column(say("Period"), "moment"),
        Column(say("Series")),
        Column(say("Actual"), "number"),
        Column(say("Predicted"), "number"),
        Column(title_with_target_unit(say("Predicted minus actual"), study, say), "number"),
        Column(say("Cost of this error"), "price", is_printed=say.has_prices),
    ]
    rows = [
        Row([rank, miss.time, miss.series, miss.truth, miss.predicted, miss.error, miss.cost])
        for rank, miss in enumerate(errors.largest, 1)
    ]
    notes = []
    if errors.largest[0].truth is None:
        notes.append(say("The figures are rounded, and the {units} are not identified, to protect privacy."))
    if study.margins_applied:
        notes.append(say("The errors are before the safety margin is added, and the costs are after."))
    title = say("The largest errors of {model}", model=say.quoted_label(study.subject))
    return ReportTable(title, columns, rows, join_sentences(*notes), sheet_name=say("The largest errors"))


def _quantiles_table(study: Study, say: Translator) -> ReportTable | None:
    """Return the coverage and the pinball loss of every predicted quantile, if there are any."""
    rows = [
        Row([say.label(name), quantile.level, quantile.below, quantile.pinball])
        for name in options_in_display_order(study)
        for quantile in study.options[name].quantiles
    ]
    if not rows:
        return None
    columns = [
        Column(say("Option")),
        Column(say("Quantile"), "share"),
        Column(say("Coverage"), "share", show_interval=True),
        Column(say("Pinball loss"), "number"),
    ]
    note = say(
        "Coverage is the share of the actual values at or below the predicted quantile, so a 90% quantile should "
        "have a coverage of 90%. The pinball loss measures a quantile’s error, and lower is better."
    )
    return ReportTable(say("Coverage of the predicted quantiles"), columns, rows, note)


def _quantile_costs_table(study: Study, say: Translator) -> ReportTable | None:
    """Return what each option would cost if the quantile that the costs call for replaced its prediction."""
    rows = []
    lacks_level = False
    for name in options_in_display_order(study):
        if ordering := study.options[name].ordering:
            prediction_cost = ordering.cost.number + ordering.gain.number
            rows.append(Row([say.label(name), ordering.level, prediction_cost, ordering.cost, ordering.gain]))
            lacks_level = lacks_level or not ordering.within
    if not rows:
        return None
    columns = [
        Column(say("Option")),
        Column(say("Best quantile"), "share"),
        Column(say("Cost with the prediction"), "cost"),
        Column(say("Cost with the quantile"), "cost"),
        Column(say("Saving from the quantile"), "cost", show_interval=True),
    ]
    notes = [
        say(
            "The best quantile is the cost of a unit too low, divided by the sum of that and the cost of a unit "
            "too high. Neither cost in this table includes a safety margin."
        )
    ]
    if study.assumptions.expressions:
        notes.append(say("The costs vary, so each {unit} has its own best quantile. The table shows their average."))
    if lacks_level:
        notes.append(say("Where the best quantile lies beyond those that an option predicts, the nearest is used."))
    return ReportTable(say("Using a quantile in place of the prediction"), columns, rows, join_sentences(*notes))


def margins_section(study: Study, say: Translator) -> Section | None:
    """Return the section that prices each option with and without its safety margin, or None if none has one."""
    rows = _margin_rows(study, say)
    if not rows:
        return None
    model = say.quoted_label(study.subject)
    columns = [
        Column(say("Option")),
        Column(title_with_target_unit(say("Safety margin"), study, say), "number"),
        Column(say("MAE with the margin"), "number"),
        Column(say("Cost without the margin"), "cost"),
        Column(say("Cost with the margin"), "cost"),
        Column(say("Saving from the margin"), "cost"),
        Column(say("Saving by the model"), "cost", show_interval=True),
    ]
    note = say(
        "“Saving by the model” is what {model} saves against the option in that row, when both have their margins.",
        model=model,
    )
    return make_section(
        say("Safety margins"),
        make_paragraph(*_explain_margins(study, say)),
        ReportTable(say("Costs with and without a safety margin"), columns, rows, note, max_rows=len(rows)),
    )


def _explain_margins(study: Study, say: Translator) -> list[str]:
    """Return the sentences on what the margins are, where they were chosen, and which costs include them."""
    sentences = [
        say(
            "When an error in one direction costs more than in the other, it can pay to shift every prediction by a "
            "fixed amount: a safety margin, which may be negative. Every option gets its own, so that none wins "
            "merely because it happens to run high or low."
        )
    ]
    if study.tuned_on == "development":
        sentences.append(
            say("Each margin is the one that cost least on the data before the test, so it may not pay in the test.")
        )
        gain = numeric_value((study.options[study.subject].margin or {}).get("gain"))
        if gain and gain < 0:
            sentences.append(
                say(
                    "Indeed, the margin of {model} raised the cost by {amount}.",
                    model=say.quoted_label(study.subject),
                    amount=say.total(-gain),
                )
            )
    elif study.method.split == "cross":
        sentences.append(
            say("Each margin was chosen on all the data. In the test, each fold used one chosen on the other folds.")
        )
    else:
        sentences.append(
            say(
                "No data was set aside for choosing margins. So the baselines chose theirs on the test data, which "
                "favours them, and the models and any option in use today have none."
            )
        )
    if study.margins_applied:
        sentences.append(
            say(
                "Unless a table says otherwise, the costs and savings in this report include the margins. "
                "The chapter’s error metrics, such as MAE, do not, but the decision page’s average miss does."
            )
        )
    else:
        sentences.append(
            say(
                "The costs that compare the options at the start of this chapter do not include the margins. "
                "To be adopted, a model must win both with and without them."
            )
        )
    return sentences


def _margin_rows(study: Study, say: Translator) -> list[Row]:
    """Return a table row for each option that has a safety margin."""
    colours = assign_colours(study)
    rows = []
    for name in options_in_display_order(study):
        option = study.options[name]
        if not option.margin:
            continue
        gain = option.margin.get("gain")
        cost_with_margin = numeric_value(option.margin.get("cost")) or 0
        cost_without_margin = cost_with_margin + (numeric_value(gain) or 0)
        is_subject = name == study.subject
        saving = None if is_subject else study.options[study.subject].margin_savings.get(name)
        mae = option.margin.get("mae")
        cells = [say.label(name), safety_margin(option), mae, cost_without_margin, cost_with_margin, gain, saving]
        rows.append(Row(cells, colours[name], is_subject))
    return rows
