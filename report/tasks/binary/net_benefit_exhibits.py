"""The decision curve, and the table beside it that sums up discrimination, calibration and net benefit."""

from dataclasses import replace

from report.language import N_, Translator, join_sentences
from report.render.charts.palette import (
    BASELINE_COLOUR,
    MUTED_COLOUR,
    REFERENCE_PEN,
    Pen,
    assign_pens,
    line_chart_options,
)
from report.render.charts.plots import Plot, ReferenceLine, Series
from report.render.parts import Chart, Column, ReportTable, Row, numeric_value
from report.render.sections.common import number_axis, share_axis
from report.results import Study
from report.tasks.binary.net_benefit import net_benefit_at, threshold_probability
from report.tasks.binary.per_thousand import format_per_thousand

# The y axis reaches this share of the highest net benefit below zero, and this multiple of it above.
_ROOM_BELOW_ZERO = 0.25
_ROOM_ABOVE = 1.05
_FLAG_ALL_PEN = Pen(BASELINE_COLOUR)
_DO_NOTHING_PEN = Pen(MUTED_COLOUR, "long", 0.7)

_SUMMARY_ROWS = {
    "auc": N_("Discrimination: ROC AUC (C-statistic)"),
    "calibration_slope": N_("Calibration slope"),
    "calibration_intercept": N_("Calibration intercept"),
    "net_benefit": N_("Net benefit"),
}


def decision_curve_chart(study: Study, say: Translator) -> Chart | None:
    """Return the options' net benefit against the threshold probability, beside that of flagging all or none."""
    subject_curve = study.options[study.subject].decision_curve
    positive_rate = study.positive_rate
    if not subject_curve or not positive_rate:
        return None
    pens = assign_pens(study)
    shown = line_chart_options(study)
    lines = []
    for name in shown:
        if curve := study.options[name].decision_curve:
            lines.append(Series(curve.x, curve.y, pens[name], say.label(name)))
    thresholds = subject_curve.x
    flag_all = net_benefit_at(thresholds, true_positives=positive_rate, false_positives=1 - positive_rate)
    lines.append(Series(thresholds, flag_all.tolist(), _FLAG_ALL_PEN, say.label("flag_all")))
    lines.append(Series(thresholds, [0] * len(thresholds), _DO_NOTHING_PEN, say.label("flag_none")))

    sentences = [
        say(
            "Higher is better. The threshold probability is the risk at which acting breaks even, and a probability is "
            "acted on from there up."
        )
    ]
    if any(study.options[name].output != "probability" for name in shown):
        sentences.append(say("An option without probabilities keeps the same decisions throughout."))
    if study.assumptions.limits or "review" in study.assumptions.costs:
        sentences.append(say("The curves ignore capacity limits and reviews."))
    guides = []
    if threshold := threshold_probability(study.assumptions):
        guides.append(ReferenceLine("x", threshold, REFERENCE_PEN, say("This study")))

    x_axis = replace(share_axis(say("Threshold probability"), say), limits=(0, thresholds[-1]))
    y_limits = (-_ROOM_BELOW_ZERO * positive_rate, _ROOM_ABOVE * positive_rate)
    y_axis = replace(number_axis(say("Net benefit"), say), limits=y_limits)
    title = say("Decision curve: the net benefit of {model}", model=say.quoted_label(study.subject))
    return Chart(title, Plot(x_axis, y_axis, lines, guides), join_sentences(*sentences))


def validation_table(study: Study, say: Translator) -> ReportTable | None:
    """Return those of the subject's discrimination, calibration and net benefit that it has, with their intervals."""
    metrics = study.options[study.subject].test
    if "net_benefit" not in metrics:  # The build is older than these metrics.
        return None
    keys = [key for key in _SUMMARY_ROWS if numeric_value(metrics.get(key)) is not None]
    if not keys:
        return None
    sentences = []
    if "calibration_slope" in keys:
        sentences.append(
            say(
                "Perfect calibration has a slope of 1 and an intercept of 0. A slope under 1 means that the "
                "probabilities are too extreme, and an intercept above 0 that they are too low."
            )
        )
    threshold = threshold_probability(study.assumptions)
    if "net_benefit" in keys and threshold is not None:
        sentences.append(
            say(
                "The net benefit is that of its policy, at a threshold probability of {threshold}. It is as good as "
                "catching {n} positives in every 1,000 {units} with no false alarm.",
                threshold=say.share(threshold),
                n=format_per_thousand(numeric_value(metrics["net_benefit"]) or 0, say),
            )
        )
    columns = [Column(say("Metric")), Column(say("Value"), "ratio", show_interval=True)]
    rows = [Row([say(_SUMMARY_ROWS[key]), metrics[key]]) for key in keys]
    title = say("Validation summary of {model}", model=say.quoted_label(study.subject))
    return ReportTable(title, columns, rows, join_sentences(*sentences), sheet_name=say("Validation summary"))
