"""The chapter's section on the scores: how well they rank the rows, their calibration, and their net benefit."""

from report.language import Translator, join_sentences, supported_decimal_places
from report.render.charts.palette import REFERENCE_PEN, SUBJECT_PEN, assign_pens, line_chart_options
from report.render.charts.plots import Plot, ReferenceLine, Series
from report.render.parts import (
    Chart,
    Column,
    ReportTable,
    Row,
    Section,
    Value,
    arrange_in_pairs,
    make_paragraph,
    make_section,
    numeric_value,
)
from report.render.sections.common import share_axis
from report.results import Estimate, Study, thresholds_are_money
from report.results.analyses import GainsPoint, cumulative_gains
from report.tasks.binary.net_benefit_exhibits import decision_curve_chart, validation_table

# A grade's row is bold under this p-value. It is the conventional level, and the table's note states it.
_GRADE_LEVEL = 0.05
# The title of the gains chart quotes the point nearest to this share of the rows, as "the top fifth" commonly is.
_SHARE_NAMED_IN_TITLE = 0.2


def scores_section(study: Study, say: Translator) -> Section | None:
    """Return the section with the ROC, precision-recall, gains, calibration and decision curves, and their tables."""
    gains = cumulative_gains(study.grades, study.assumptions.prevalence)
    decision_curve = decision_curve_chart(study, say)
    exhibits = arrange_in_pairs(
        validation_table(study, say),
        decision_curve,
        _roc_chart(study, say),
        _precision_recall_chart(study, say),
        _gains_chart(gains, study, say),
        _calibration_chart(study, say),
    )
    return make_section(
        say("Discrimination, calibration and net benefit") if decision_curve else say("Ranking and calibration"),
        *exhibits,
        make_paragraph(_auc_difference_sentence(study, say)),
        _lift_table(gains, study, say),
        _grades_table(study, say),
    )


def _roc_chart(study: Study, say: Translator) -> Chart | None:
    """Return the options' ROC curves, with a dot where each one's policy lies."""
    styles = assign_pens(study)
    lines = []
    dots = []
    for name in line_chart_options(study):
        option = study.options[name]
        if not option.roc:
            continue
        lines.append(Series(option.roc.x, option.roc.y, styles[name], say.label(name)))
        point = option.point
        if point and point.false_alarm_rate is not None:
            dots.append(Series([point.false_alarm_rate], [point.recall], styles[name], shape="dots"))
    auc = numeric_value(study.options[study.subject].test.get("auc"))
    if auc is None or not lines:
        return None

    title = say(
        "ROC curve: {model} has an area under the curve (AUC) of {auc}",
        model=say.quoted_label(study.subject),
        auc=say.number(auc, 3),
    )
    diagonal = Series([0, 1], [0, 1], REFERENCE_PEN, say("Chance"))
    x_axis = share_axis(say("False positive rate"), say)
    y_axis = share_axis(say("True positive rate (recall)"), say)
    caption = join_sentences(say("Nearer the top left is better."), _describe_curves(study, say))
    return Chart(title, Plot(x_axis, y_axis, [*dots, *lines, diagonal]), caption)


def _describe_curves(study: Study, say: Translator) -> str:
    """Return how to read the lines and the dots of the ROC and precision-recall charts."""
    sentences = [say("Each curve runs through every threshold, on the test data. A dot marks the option’s policy.")]
    if any(thresholds_are_money(study.options[name].policy) for name in line_chart_options(study)):
        sentences.append(say("A policy that also weighs the amount at stake can lie off its curve."))
    return join_sentences(*sentences)


def _precision_recall_chart(study: Study, say: Translator) -> Chart | None:
    """Return the options' precision-recall curves, with a dot where each one's policy lies."""
    styles = assign_pens(study)
    lines = []
    dots = []
    for name in line_chart_options(study):
        option = study.options[name]
        if not option.precision_recall:
            continue
        lines.append(Series(option.precision_recall.x, option.precision_recall.y, styles[name], say.label(name)))
        point = option.point
        if point and point.recall is not None:
            dots.append(Series([point.recall], [point.precision], styles[name], shape="dots"))
    subject_point = study.options[study.subject].point
    if not lines or not subject_point:
        return None

    model = say.quoted_label(study.subject)
    if subject_point.recall is None or subject_point.precision is None:
        title = say("Precision-recall curve: {model} flags nothing", model=model)
    else:
        title = say(
            "Precision-recall curve: {model} has a precision of {precision} at a recall of {recall}",
            model=model,
            recall=say.share(subject_point.recall),
            precision=say.share(subject_point.precision),
        )
    guides = []
    if study.positive_rate is not None:
        guides.append(ReferenceLine("y", study.positive_rate, REFERENCE_PEN, say("Chance")))
    plot = Plot(share_axis(say("Recall"), say), share_axis(say("Precision"), say), [*dots, *lines], guides)
    caption = join_sentences(say("Nearer the top right is better."), _describe_curves(study, say))
    return Chart(title, plot, caption)


def _gains_chart(gains: list[GainsPoint], study: Study, say: Translator) -> Chart | None:
    """Return the subject's cumulative gains curve: the share of the positives among its riskiest scores."""
    if len(gains) < 2:
        return None
    named_point = min(gains[:-1], key=lambda point: abs(point.share - _SHARE_NAMED_IN_TITLE))
    title = say(
        "Cumulative gains: the riskiest {share} of the {units} include {recall} of the positives",
        share=say.share(named_point.share),
        recall=say.share(named_point.recall),
    )
    shares = [0, *(point.share for point in gains)]
    recalls = [0, *(point.recall for point in gains)]
    series = [
        Series(shares, recalls, SUBJECT_PEN, say.label(study.subject)),
        Series([0, 1], [0, 1], REFERENCE_PEN, say("Chance")),
    ]
    plot = Plot(share_axis(say("Share of the {units}"), say), share_axis(say("Cumulative recall"), say), series)
    return Chart(title, plot, say("The {units} tested, from the riskiest score to the safest. Higher is better."))


def _calibration_chart(study: Study, say: Translator) -> Chart | None:
    """Return the subject's reliability diagram: the observed share of positives against the predicted probability."""
    bins = study.options[study.subject].reliability
    if not bins:
        return None
    predicted = [score_bin.predicted for score_bin in bins]
    observed = [score_bin.observed for score_bin in bins]
    observed_rates = [estimate.value for estimate in observed]
    intervals = [(estimate.low, estimate.high) for estimate in observed]
    upper_ends = [estimate.high or estimate.value or 0 for estimate in observed]
    diagonal_end = min(1.0, 1.05 * max(*predicted, *upper_ends))
    series = [
        Series(predicted, observed_rates, SUBJECT_PEN, say.label(study.subject), "dots", intervals),
        Series([0, diagonal_end], [0, diagonal_end], REFERENCE_PEN, say("Perfect calibration")),
    ]
    x_axis = share_axis(say("Predicted probability"), say, whole_range=False)
    y_axis = share_axis(say("Observed share of positives"), say, whole_range=False)
    caption = say(
        "Each dot is a group of test {units} with similar scores. Above the diagonal, the scores understate the risk. "
        "Vertical lines are 95% confidence intervals."
    )
    return Chart(_calibration_title(study, say), Plot(x_axis, y_axis, series), caption)


def _calibration_title(study: Study, say: Translator) -> str:
    """Return the title of the reliability diagram, which states what the calibration check found."""
    finding = study.findings.get("calibration")
    model = say.quoted_label(study.subject)
    if finding is None or finding.status == "not_applicable":
        return say("Calibration curve of {model}", model=model)
    if finding.status == "passed":
        return say("Calibration curve: {model} shows no clear sign of miscalibration", model=model)
    return say("Calibration curve: the probabilities of {model} do not match the outcomes", model=model)


def _auc_difference_sentence(study: Study, say: Translator) -> str | None:
    """Return how the judged model's AUC differs from the incumbent's, if that difference has an interval."""
    model = study.verdict.model
    if not model or model not in study.options:
        return None
    difference = study.options[model].test.get("auc_difference")
    if not isinstance(difference, Estimate) or difference.low is None or difference.high is None:
        return None
    n_decimals = max(3, supported_decimal_places(difference))

    def with_sign(value: float) -> str:
        text = say.number(value, n_decimals)
        return f"+{text}" if value > 0 else text

    return say(
        "The ROC AUC of {model} minus that of {baseline} is {value}, "
        "with a 95% confidence interval of {low} to {high}.",
        model=say.quoted_label(model),
        baseline=say.quoted_label(study.incumbent_id or ""),
        value=with_sign(difference.number),
        low=with_sign(difference.low),
        high=with_sign(difference.high),
    )


def _lift_table(gains: list[GainsPoint], study: Study, say: Translator) -> ReportTable | None:
    """Return the subject's cumulative recall and lift, from its riskiest scores down."""
    if len(gains) < 2:
        return None
    columns = [
        Column(say("Riskiest share of the {units}"), "share"),
        Column(say("{Units} tested"), "count"),
        Column(say("Positives among them"), "count"),
        Column(say("Cumulative recall"), "share"),
        Column(say("Cumulative lift"), "number"),
    ]
    rows = [Row([point.share, point.rows, point.positives, point.recall, point.lift]) for point in gains]
    sentences = [
        say("Each line includes the lines above it."),
        say("A lift of 2 means twice as many positives as in the same number of {units} picked at random."),
    ]
    if study.assumptions.prevalence:
        sentences.append(say("Counts are as in the data. All else is weighted to the real share of positives."))
    title = say("Cumulative lift and recall of {model}", model=say.quoted_label(study.subject))
    return ReportTable(title, columns, rows, join_sentences(*sentences), max_rows=len(rows))


def _grades_table(study: Study, say: Translator) -> ReportTable | None:
    """Return the expected and observed positives in each band of the subject's scores."""
    if not study.grades:
        return None
    low_means_positive = study.options[study.subject].reversed
    columns = [
        Column(say("Grade"), "count"),
        Column(say("Highest score") if low_means_positive else say("Lowest score"), "exact"),
        Column(say("{Units} tested"), "count"),
        Column(say("Expected positives"), "number"),
        Column(say("Observed positives"), "count"),
        Column(say("p-value"), "ratio"),
    ]
    rows = []
    for number, grade in enumerate(study.grades, 1):
        safer_edge = grade.high if low_means_positive else grade.low
        understates_risk = grade.p_value is not None and grade.p_value < _GRADE_LEVEL
        cells: list[Value] = [number, safer_edge, grade.rows, grade.expected, grade.observed, grade.p_value]
        rows.append(Row(cells, strong=understates_risk))
    sentences = [say("A grade is a band of scores, and grade 1 is the safest.")]
    if any(grade.p_value is not None for grade in study.grades):
        sentences.append(
            say(
                "The expected positives are the sum of the predicted probabilities. The p-value comes from a one-sided "
                "Jeffreys test, which asks whether a grade has more positives than expected. One under 0.05, in bold, "
                "suggests that the scores understate that grade’s risk."
            )
        )
    title = say("Positives in each grade of {model}", model=say.quoted_label(study.subject))
    sheet_name = say("Grades of {model}", model=say.label(study.subject))
    return ReportTable(title, columns, rows, join_sentences(*sentences), max_rows=len(rows), sheet_name=sheet_name)
