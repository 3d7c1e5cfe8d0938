"""The exhibits on what other thresholds would cost: the cost curve, the table of thresholds, and more capacity.

They describe the "tuning rows", on which the policy was chosen. The "subject" is the option that the chapter is about.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from report.language import N_, Translator, decimal_places, join_sentences
from report.render.charts.palette import (
    REFERENCE_PEN,
    SUBJECT_PEN,
    TEXT_COLOUR,
    Pen,
    assign_pens,
    line_chart_options,
)
from report.render.charts.plots import Axis, Plot, ReferenceLine, Series
from report.render.parts import Chart, Column, ReportTable, Row, Value
from report.render.sections.common import (
    cost_axis,
    describe_tuning_rows,
    number_axis,
    share_axis,
    subject_and_baseline,
    tuning_unit,
)
from report.render.wording.metrics import metric_column, metric_name, plain_metric_column
from report.results import Curve, Option, Policy, Study, ThresholdPolicy, thresholds_are_money

_THRESHOLD_METRICS = ("flagged", "tp", "fp", "fn", "tn", "precision", "recall")
# The workbook has a column for every scenario. A judgement between the width of the page and showing them all.
_MAX_PRINTED_SCENARIOS = 2
_GUIDE_PEN = Pen(TEXT_COLOUR, "dashed", 0.9)
_LIMIT_TITLES = {"flagged": N_("Share that can be flagged"), "reviewed": N_("Share that can be reviewed")}


# The cost curve


def cost_curve_chart(study: Study, say: Translator) -> Chart | None:
    """Return the subject's cost against its threshold or, if it decides by gain, against the share that it flags."""
    return _cost_by_threshold_chart(study, say) or _cost_by_share_chart(study, say)


def _cost_by_threshold_chart(study: Study, say: Translator) -> Chart | None:
    subject = study.options[study.subject]
    best_threshold = subject.cheapest_threshold
    if not subject.cost_by_threshold or len(subject.cost_by_threshold.x) < 2 or best_threshold is None:
        return None
    if "review" in study.assumptions.costs:
        message = N_("Cost curve without reviews: with a single threshold, {model} would do best near {threshold}")
    else:
        message = N_("Cost curve: with a single threshold, {model} does best near {threshold}")
    title = say(
        message,
        model=say.quoted_label(study.subject),
        threshold=say.number(round(best_threshold, decimal_places(best_threshold, 2))),
    )
    series = [_cost_series(subject.cost_by_threshold, SUBJECT_PEN, say.label(study.subject), study)]
    plot = _cost_plot(number_axis(say("Threshold"), say), series, _threshold_guides(subject.policy, say), study, say)
    note = join_sentences(_single_threshold_note(subject, study, say), _review_band_sentence(subject.policy, say))
    return Chart(title, plot, note)


def _review_band_sentence(policy: Policy, say: Translator) -> str | None:
    """Return why a policy that sends some rows to review is not a point on the curve. None for any other policy."""
    if not isinstance(policy, ThresholdPolicy):
        return None
    review_from, act_from = policy.bounds
    if review_from >= act_from:
        return None
    return say(
        "The policy itself does send {units} to review. So its cost is not on this curve, and its thresholds need not "
        "be at the curve’s best point."
    )


def _threshold_guides(policy: Policy, say: Translator) -> list[ReferenceLine]:
    """Return a vertical line at each of a policy's finite thresholds. Only the first is labelled."""
    if not isinstance(policy, ThresholdPolicy):
        return []
    cuts = [cut for cut in dict.fromkeys((policy.low, policy.high)) if isinstance(cut, float)]
    label = say.plural("The policy’s threshold", "The policy’s thresholds", len(cuts))
    return [ReferenceLine("x", cut, _GUIDE_PEN, label if index == 0 else "") for index, cut in enumerate(cuts)]


def _cost_by_share_chart(study: Study, say: Translator) -> Chart | None:
    subject = study.options[study.subject]
    if not subject.cost_by_share or subject.cheapest_share is None:
        return None
    title = say(
        "Cost curve: with no limit, {model} does best when it flags about {share} of the {units}",
        model=say.quoted_label(study.subject),
        share=say.share(subject.cheapest_share, 0 if subject.cheapest_share >= 0.05 else None),
    )
    pens = assign_pens(study)
    series = []
    for name in line_chart_options(study):
        if curve := study.options[name].cost_by_share:
            series.append(_cost_series(curve, pens[name], say.label(name), study))
    guides = []
    if (limit := study.assumptions.limits.get("flagged")) is not None:
        guides.append(ReferenceLine("x", limit, _GUIDE_PEN, say("Capacity limit: {share}", share=say.share(limit))))

    if thresholds_are_money(subject.policy):
        order = say("Each point acts on that share of the {units}, starting with the largest expected gains.")
    else:
        order = say("Each point acts on that share of the {units}, starting with the riskiest scores.")
    note = join_sentences(order, _no_review_sentence(study, say), describe_tuning_rows(study, say))
    return Chart(title, _cost_plot(share_axis(say("Share flagged"), say), series, guides, study, say), note)


def _cost_series(curve: Curve, pen: Pen, label: str, study: Study) -> Series:
    return Series(curve.x, [_cost_sign(study) * cost for cost in curve.y], pen, label)


def _cost_sign(study: Study) -> int:
    """Return −1 if the options earn money, so that their costs are drawn as net income, as the tables print them."""
    return -1 if study.has_negative_cost else 1


def _cost_plot(
    x_axis: Axis, series: Sequence[Series], guides: Sequence[ReferenceLine], study: Study, say: Translator
) -> Plot:
    """Return a plot of costs, with a level line at the cost of the baseline that the verdict is against."""
    _, baseline = subject_and_baseline(study)
    all_guides = list(guides)
    if baseline in study.tuned_costs:
        level = _cost_sign(study) * study.tuned_costs[baseline]
        all_guides.append(ReferenceLine("y", level, REFERENCE_PEN, say.label(baseline)))
    y_title = say("Net income") if study.has_negative_cost else metric_name("cost", say)
    return Plot(x_axis, cost_axis(y_title, say, unit=tuning_unit(study, say)), series, all_guides)


def _single_threshold_note(option: Option, study: Study, say: Translator) -> str:
    if option.reversed:
        rule = say("Each threshold acts on the {units} with that score or less.")
    else:
        rule = say("Each threshold acts on the {units} with that score or more.")
    return join_sentences(rule, _no_review_sentence(study, say), describe_tuning_rows(study, say))


def _no_review_sentence(study: Study, say: Translator) -> str | None:
    return say("Nothing is sent to review.") if "review" in study.assumptions.costs else None


# The table of thresholds


def thresholds_table(name: str, study: Study, say: Translator, *, printed: bool) -> ReportTable | None:
    """Return an option's counts, metrics and cost at several thresholds. Without `printed`, it is for the workbook."""
    option = study.options[name]
    if not option.thresholds:
        return None
    scenarios = list(option.thresholds[0].scenarios)
    # The counts are of the tuning rows. Where the costs are scaled to other rows, a further column matches the counts.
    is_rescaled = say.is_scaled and round(study.tuned_rows - study.headline_rows, 6) != 0
    rows = []
    for entry in option.thresholds:
        cells: list[Value] = [entry.threshold, entry.tp + entry.fp]
        cells += [getattr(entry, key) for key in _THRESHOLD_METRICS]
        cells.append(entry.cost.times(study.tuned_rows / study.headline_rows) if is_rescaled else None)
        cells.append(entry.cost)
        cells += [entry.scenarios.get(scenario) for scenario in scenarios]
        rows.append(Row(cells))

    sentences = [_single_threshold_note(option, study, say)]
    if study.assumptions.prevalence:
        sentences.append(say("Counts are as in the data. All else is weighted to the real share of positives."))
    return ReportTable(
        say("Table of thresholds for {model}", model=say.quoted_label(name)),
        _threshold_columns(scenarios, study, say, is_rescaled=is_rescaled),
        rows,
        join_sentences(*sentences),
        max_rows=len(rows) if printed else 0,
        sheet_name=say("Thresholds of {model}", model=say.label(name)),
        unit=tuning_unit(study, say),
    )


def _threshold_columns(scenarios: list[str], study: Study, say: Translator, *, is_rescaled: bool) -> list[Column]:
    columns = [Column(say("Threshold"), "exact"), Column(say("{Units} flagged"), "count")]
    columns += [plain_metric_column(key, say, printed=key != "tn") for key in _THRESHOLD_METRICS]
    cases = say.row_count(study.tuned_rows)
    measured_title = say("Cost of these {cases}", cases=cases)
    columns.append(Column(measured_title, "price", income_title=say("Net income of these {cases}", cases=cases)))

    cost_columns = [metric_column("cost", say)]
    for index, scenario in enumerate(scenarios):
        quoted = say.quote(scenario)
        title = say("Cost in {scenario}", scenario=quoted)
        income_title = say("Net income in {scenario}", scenario=quoted)
        is_printed = index < _MAX_PRINTED_SCENARIOS
        cost_columns.append(Column(title, "cost", is_printed=is_printed, income_title=income_title))
    if is_rescaled:
        cost_columns = [_with_scale_in_title(column, say) for column in cost_columns]
    return columns + cost_columns


def _with_scale_in_title(column: Column, say: Translator) -> Column:
    """Return a column of totals that names its own scale, for a table whose amounts are on two scales."""
    return replace(
        column,
        title=say.with_equivalent_unit(column.title),
        notation="price",
        income_title=say.with_equivalent_unit(column.income_title),
    )


# Capacity


def capacity_table(study: Study, say: Translator) -> ReportTable | None:
    """Return what the subject would save if each of the study's limits were doubled, or raised as far as it helps."""
    capacity = study.capacity
    if not capacity:
        return None
    curves = {
        "flagged": (capacity.flagged, capacity.enough_flagged),
        "reviewed": (capacity.reviewed, capacity.enough_reviewed),
    }
    rows = []
    for key, limit in study.assumptions.limits.items():
        curve, sufficient_limit = curves[key]
        if not curve or not curve.x or not 0 < limit < 1:
            continue
        # A limit need not be used up, so it allows whatever a lower one does.
        lowest_costs = np.minimum.accumulate(curve.y)
        cost_now, cost_if_doubled = np.interp([limit, min(2 * limit, 1)], curve.x, lowest_costs).tolist()
        savings = [cost_now - cost_if_doubled, cost_now - float(lowest_costs[-1])]
        rows.append(Row([say(_LIMIT_TITLES[key]), limit, *savings, sufficient_limit]))
    if not rows:
        return None
    columns = [
        Column(say("Capacity limit")),
        Column(say("Now"), "share"),
        Column(say("Extra saving if doubled"), "cost"),
        Column(say("Extra saving with no limit"), "cost"),
        Column(say("More adds little beyond"), "share"),
    ]
    note = join_sentences(
        say("One limit changes at a time. The price of the extra capacity is not counted."),
        describe_tuning_rows(study, say),
    )
    title = say("What more capacity would be worth to {model}", model=say.quoted_label(study.subject))
    return ReportTable(title, columns, rows, note, sheet_name=say("Capacity"), unit=tuning_unit(study, say))
