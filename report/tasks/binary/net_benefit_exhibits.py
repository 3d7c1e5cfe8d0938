"""The decision curve, and the table beside it that sums up discrimination, calibration and net benefit."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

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
    floor = -_ROOM_BELOW_ZERO * positive_rate
    pens = assign_pens(study)
    shown = line_chart_options(study)
    lines = []
    for name in shown:
        if curve := study.options[name].decision_curve:
            lines.append(Series(*_cut_at_floor(curve.x, curve.y, floor), pens[name], say.label(name)))
    thresholds = subject_curve.x
    flag_all = net_benefit_at(thresholds, true_positives=positive_rate, false_positives=1 - positive_rate)
    lines.append(Series(*_cut_at_floor(thresholds, flag_all.tolist(), floor), _FLAG_ALL_PEN, say.label("flag_all")))
    lines.append(Series(thresholds, [0] * len(thresholds), _DO_NOTHING_PEN, say.label("flag_none")))

    sentences = [
        say(
            "Higher is better. At each threshold probability, the {units} with at least that risk are flagged, and a "
            "false alarm is weighted by its odds."
        )
    ]
    if any(study.options[name].output != "probability" for name in shown):
        sentences.append(say("An option without probabilities keeps the same decisions throughout."))
    if study.assumptions.limits or "review" in study.assumptions.costs:
        sentences.append(say("The curves of probabilities ignore capacity limits and reviews."))
    guides = []
    if threshold := threshold_probability(study.assumptions):
        guides.append(ReferenceLine("x", threshold, REFERENCE_PEN, say("This study")))

    x_axis = replace(share_axis(say("Threshold probability"), say), limits=(0, thresholds[-1]))
    y_limits = (floor, _ROOM_ABOVE * positive_rate)
    y_axis = replace(number_axis(say("Net benefit"), say), limits=y_limits)
    title = say("Decision curve: the net benefit of {model}", model=say.quoted_label(study.subject))
    return Chart(title, Plot(x_axis, y_axis, lines, guides), join_sentences(*sentences))


def _cut_at_floor(x: list[float], y: list[float], floor: float) -> tuple[list[float], list[float | None]]:
    """Return a line that is broken wherever it runs below `floor`, since a plot does not clip its lines.

    >>> _cut_at_floor([0, 1], [1, -1], floor=0)
    ([0, 0.5, 1], [1, 0, None])
    """
    cut_x = [x[0]]
    cut_y = [y[0] if y[0] >= floor else None]
    for (last_x, last_y), (next_x, next_y) in pairwise(zip(x, y, strict=True)):
        if (last_y < floor) != (next_y < floor):
            cut_x.append(last_x + (next_x - last_x) * (floor - last_y) / (next_y - last_y))
            cut_y.append(floor)
        cut_x.append(next_x)
        cut_y.append(next_y if next_y >= floor else None)
    return cut_x, cut_y


def validation_table(study: Study, say: Translator) -> ReportTable | None:
    """Return the discrimination, calibration and net benefit of the subject and of the judged model, with intervals."""
    names = list(dict.fromkeys([study.subject, study.verdict.model or study.subject]))
    metrics_by_option = {name: study.options[name].test for name in names}
    if "net_benefit" not in metrics_by_option[study.subject]:  # The build is older than these metrics.
        return None
    rows = {}
    for key, title in _SUMMARY_ROWS.items():
        cells = [metrics[key] for metrics in metrics_by_option.values()]
        if any(numeric_value(cell) is not None for cell in cells):
            rows[key] = Row([say(title), *cells])
    if not rows:
        return None

    sentences = []
    if "calibration_slope" in rows:
        sentences.append(
            say(
                "Perfect calibration has a slope of 1 and an intercept of 0. A slope under 1 means that the "
                "probabilities are too extreme, and one over 1 that they are too moderate. An intercept above 0 means "
                "that they are too low."
            )
        )
    sentences += _explain_net_benefit(study, say)
    columns = [Column(say("Metric")), *(Column(say.label(name), "ratio", show_interval=True) for name in names)]
    return ReportTable(say("Validation summary"), columns, list(rows.values()), join_sentences(*sentences))


def _explain_net_benefit(study: Study, say: Translator) -> Iterator[str]:
    """Yield the threshold probability at which the net benefit is measured, and what the subject's amounts to."""
    threshold = threshold_probability(study.assumptions)
    if threshold is None:
        return
    yield say(
        "The net benefit is that of an option’s policy, at a threshold probability of {threshold}.",
        threshold=say.share(threshold),
    )
    net_benefit = numeric_value(study.options[study.subject].test["net_benefit"]) or 0
    if net_benefit > 0:
        yield say(
            "That of {model} is as good as catching {n} positives in every 1,000 {units} with no false alarm.",
            model=say.quoted_label(study.subject),
            n=format_per_thousand(net_benefit, say),
        )
