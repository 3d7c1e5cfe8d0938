"""The chapter's section on choosing the threshold: each policy, what others would cost, and what capacity is worth.

The "subject" is the option that the chapter is about.
"""

from itertools import accumulate

from report.language import N_, Translator, decimal_places, join_sentences
from report.render.charts.palette import (
    SUBJECT_PEN,
    TEXT_COLOUR,
    Pen,
    assign_pens,
    leading_options,
    line_chart_options,
    subject_first_then_by_cost,
)
from report.render.charts.plots import Plot, ReferenceLine, Series
from report.render.parts import (
    Chart,
    Column,
    Paragraph,
    ReportTable,
    Row,
    Section,
    arrange_in_pairs,
    make_paragraph,
    make_section,
    numeric_value,
)
from report.render.sections.common import (
    cost_axis,
    describe_tuning_rows,
    number_axis,
    policy_columns,
    policy_values,
    share_axis,
    subject_and_baseline,
    tuning_unit,
)
from report.render.wording.assumptions import COST_NAMES
from report.render.wording.caveats import describe_capacity_gain
from report.render.wording.metrics import metric_column
from report.results import Curve, GainPolicy, Option, Policy, Study, ThresholdPolicy, thresholds_are_money
from report.tasks.binary.instructions import policy_instruction
from report.tasks.classification.sections import ZONE_TITLES

# The sentences that say where a policy came from, by its `origin`.
_THRESHOLD_ORIGINS = {
    "tuned": N_("These thresholds were chosen by cost, before the test."),
    "fixed": N_("These thresholds were fixed in advance."),
    "implied": N_("With no development data to tune on, these thresholds follow from the costs."),
}
_GAIN_ORIGINS = {
    "tuned": N_("The risk is the score turned into a probability, as learnt on the development data."),
    "implied": N_("With no development data to learn from, the score is taken as the risk."),
}
_LIMIT_SENTENCES = {
    "flagged": N_("In the test it flags {share} of the {units}, against a limit of {limit}."),
    "reviewed": N_("In the test it sends {share} of the {units} to review, against a limit of {limit}."),
}
_THRESHOLD_METRICS = ("flagged", "tp", "fp", "fn", "tn", "precision", "recall", "cost")
# The workbook has a column for every scenario. A judgement between the width of the page and showing them all.
_MAX_PRINTED_SCENARIOS = 2
_GUIDE_STYLE = Pen(TEXT_COLOUR, "dotted")


def policy_section(study: Study, say: Translator) -> Section | None:
    """Return the section on the policies of the subject, the incumbent and the judged model."""
    names = list(dict.fromkeys([*leading_options(study), study.deciding_verdict.model or study.subject]))
    definitions = say(
        "Each {unit} with {positive} is a positive. To flag one is to act on it or send it to review.",
        positive=say.positive_class,
    )
    chart_rows = arrange_in_pairs(
        _saving_by_threshold_chart(study, say), _saving_by_share_chart(study, say), *_capacity_charts(study, say)
    )
    return make_section(
        say("Where to draw the line"),
        make_paragraph(definitions),
        *(_policy_paragraph(name, study, say) for name in names),
        *chart_rows[:1],
        *(_decisions_table(name, study, say) for name in names),
        make_paragraph(describe_capacity_gain(study, say)),
        *chart_rows[1:],
        *(_examples_table(name, study, say) for name in names),
        _leaner_policy_table(study.options[study.subject], study, say),
        *(_thresholds_table(name, study, say) for name in subject_first_then_by_cost(study, list(study.options))),
    )


# Sentences


def _policy_paragraph(name: str, study: Study, say: Translator) -> Paragraph | None:
    """Return an option's policy in words, with its origin and how it fares against the limits and against 0.5."""
    option = study.options[name]
    origins = _GAIN_ORIGINS if thresholds_are_money(option.policy) else _THRESHOLD_ORIGINS
    origin = origins.get(option.policy.origin)
    return make_paragraph(
        policy_instruction(option, say),
        say(origin) if origin else None,
        *_limit_sentences(option, study, say),
        _default_threshold_sentence(option, study, say),
        lead=say("The policy of {model}.", model=say.quoted_label(name)),
    )


def _limit_sentences(option: Option, study: Study, say: Translator) -> list[str]:
    """Return a sentence for each limit, which says how much of it the option used in the test."""
    review_zone = option.zones.get("review")
    used_shares = {
        "flagged": option.point.flagged if option.point else None,
        "reviewed": review_zone.share if review_zone else 0.0,
    }
    sentences = []
    for key, limit in study.assumptions.limits.items():
        share = used_shares[key]
        if share is not None:
            sentences.append(say(_LIMIT_SENTENCES[key], share=say.share(share), limit=say.share(limit)))
    return sentences


def _default_threshold_sentence(option: Option, study: Study, say: Translator) -> str | None:
    """Return how the same probabilities would do at a threshold of 0.5, if their cost differs there."""
    at_default = {key: numeric_value(metric) for key, metric in (option.at_default or {}).items()}
    extra_cost = at_default.get("gain")
    if not extra_cost:
        return None
    positive_rate = study.positive_rate or 0
    recall = at_default.get("recall") or 0
    specificity = at_default.get("specificity") or 0
    flagged = positive_rate * recall + (1 - positive_rate) * (1 - specificity)
    limit = study.assumptions.limits.get("flagged", 1)
    if flagged > limit + 1e-9 and not study.assumptions.batches:
        return say("The usual threshold of 0.5 would flag {share}, which breaks the limit.", share=say.share(flagged))
    if extra_cost > 0:
        return say("At the usual threshold of 0.5 the same model would cost {gap} more.", gap=say.total(extra_cost))
    return say("At the usual threshold of 0.5 the same model would cost {gap} less.", gap=say.total(-extra_cost))


def _single_threshold_note(option: Option, say: Translator) -> str:
    if option.reversed:
        return say("Acting at each score or less, without review.")
    return say("Acting at each score or more, without review.")


def _saving_note(study: Study, say: Translator) -> str:
    """Return which baseline a chart's savings are against, and which rows they come from."""
    _, baseline = subject_and_baseline(study)
    return join_sentences(
        say("Against {baseline}.", baseline=say.quoted_label(baseline)), describe_tuning_rows(study, say)
    )


def _format_rough_share(share: float, say: Translator) -> str:
    """Return a share in whole percent, or more finely if it is under 5%."""
    return say.share(share, 0 if share >= 0.05 else None)


# Charts


def _savings_from_costs(costs: list[float], study: Study) -> list[float | None]:
    """Return costs on the tuning rows as savings over the baseline of the verdict, on those same rows."""
    _, baseline = subject_and_baseline(study)
    baseline_cost = study.tuned_costs.get(baseline, 0)
    return [baseline_cost - cost for cost in costs]


def _saving_by_threshold_chart(study: Study, say: Translator) -> Chart | None:
    subject = study.options[study.subject]
    cost_curve = subject.cost_by_threshold
    best_threshold = subject.cheapest_threshold
    if not cost_curve or len(cost_curve.x) < 2 or best_threshold is None:
        return None
    title = say(
        "With one threshold, {model} costs least near {threshold}",
        model=say.quoted_label(study.subject),
        threshold=say.number(round(best_threshold, decimal_places(best_threshold, 2))),
    )
    plot = Plot(
        number_axis(say("Threshold"), say),
        cost_axis(say("Saving"), say, unit=tuning_unit(study, say)),
        [Series(cost_curve.x, _savings_from_costs(cost_curve.y, study), SUBJECT_PEN, say.label(study.subject))],
        _threshold_guides(subject.policy, say),
    )
    return Chart(title, plot, join_sentences(_single_threshold_note(subject, say), _saving_note(study, say)))


def _threshold_guides(policy: Policy, say: Translator) -> list[ReferenceLine]:
    """Return a vertical line at each of a policy's finite thresholds. Only the first is labelled."""
    if not isinstance(policy, ThresholdPolicy):
        return []
    cuts = [cut for cut in dict.fromkeys((policy.low, policy.high)) if isinstance(cut, float)]
    return [
        ReferenceLine("x", cut, _GUIDE_STYLE, say("Policy") if index == 0 else "") for index, cut in enumerate(cuts)
    ]


def _saving_by_share_chart(study: Study, say: Translator) -> Chart | None:
    """Return the chart of each option's saving against the share of the rows that it flags."""
    cost_curves = {}
    for name in line_chart_options(study):
        if cost_curve := study.options[name].cost_by_share:
            cost_curves[name] = cost_curve
    best_share = study.options[study.subject].cheapest_share
    if study.subject not in cost_curves or best_share is None:
        return None

    title = say(
        "{model} costs least when it flags about {share}",
        model=say.quoted_label(study.subject),
        share=_format_rough_share(best_share, say),
    )
    styles = assign_pens(study)
    series = [
        Series(cost_curve.x, _savings_from_costs(cost_curve.y, study), styles[name], say.label(name))
        for name, cost_curve in cost_curves.items()
    ]
    x_axis = share_axis(say("Share flagged"), say)
    y_axis = cost_axis(say("Saving"), say, unit=tuning_unit(study, say))
    if any(thresholds_are_money(study.options[name].policy) for name in cost_curves):
        order_note = say("Acting on those that each option ranks first, without review or limits.")
    else:
        order_note = say("Acting on the riskiest scores first, without review or limits.")
    return Chart(title, Plot(x_axis, y_axis, series), join_sentences(order_note, _saving_note(study, say)))


def _capacity_charts(study: Study, say: Translator) -> list[Chart]:
    """Return the charts of the saving against the limit on flags, and against the limit on reviews."""
    curves = study.capacity
    if not curves:
        return []
    charts = []
    if curves.flagged and curves.enough_flagged is not None:
        charts.append(_capacity_chart(curves.flagged, curves.enough_flagged, study, say, of_reviews=False))
    if curves.reviewed and curves.enough_reviewed is not None:
        charts.append(_capacity_chart(curves.reviewed, curves.enough_reviewed, study, say, of_reviews=True))
    return charts


def _capacity_chart(
    cost_curve: Curve, sufficient_limit: float, study: Study, say: Translator, *, of_reviews: bool
) -> Chart:
    """Return the chart of the saving against one limit. Capacity beyond `sufficient_limit` adds little."""
    sufficient_share = _format_rough_share(sufficient_limit, say)
    if of_reviews:
        limit = study.assumptions.limits.get("reviewed")
        x_title = say("Share that can be reviewed")
        title_if_flat = say("Capacity to review does not lower the cost")
        title_if_rising = say("Capacity to review more than about {share} adds little", share=sufficient_share)
    else:
        limit = study.assumptions.limits.get("flagged")
        x_title = say("Share that can be flagged")
        title_if_flat = say("Capacity to flag does not lower the cost")
        title_if_rising = say("Capacity to flag more than about {share} adds little", share=sufficient_share)

    # A limit need not be used up, so it allows whatever a lower one does.
    lowest_costs = list(accumulate(cost_curve.y, min))
    guides = []
    if limit is not None:
        guides.append(ReferenceLine("x", limit, _GUIDE_STYLE, say("Limit: {share}", share=say.share(limit))))
    plot = Plot(
        share_axis(x_title, say, whole_range=False),
        cost_axis(say("Saving"), say, unit=tuning_unit(study, say)),
        [Series(cost_curve.x, _savings_from_costs(lowest_costs, study), SUBJECT_PEN, say.label(study.subject))],
        guides,
    )
    title = title_if_flat if len(set(lowest_costs)) == 1 else title_if_rising
    return Chart(
        title, plot, join_sentences(say("The greatest saving that each limit would allow."), _saving_note(study, say))
    )


# Tables


def _decisions_table(name: str, study: Study, say: Translator) -> ReportTable | None:
    """Return how many rows an option passes, reviews and acts on, with their share of positives and their cost."""
    option = study.options[name]
    volume = study.assumptions.volume
    columns = [
        Column(say("Decision")),
        Column(say("{Units} tested"), "count", is_printed=volume is None),
        Column(say("Share"), "share"),
        Column(say.per_period(say("{Units}"), volume.per) if volume else "", "count"),
        Column(say("Positives among them"), "share", show_interval=True),
        metric_column("cost", say),
    ]
    rows = [
        Row([say(ZONE_TITLES[decision]), zone.rows, zone.share, zone.at_volume, zone.positive_rate, zone.cost])
        for decision, zone in option.zones.items()
        if decision != "review" or zone.rows or _can_review(option.policy)
    ]
    if not rows:
        return None
    return ReportTable(say("What {model} does", model=say.quoted_label(name)), columns, rows)


def _can_review(policy: Policy) -> bool:
    """Return whether a policy's thresholds leave room for a review."""
    if not isinstance(policy, ThresholdPolicy | GainPolicy) or policy.low is None:
        return False
    return thresholds_are_money(policy) or policy.low != policy.high


def _examples_table(name: str, study: Study, say: Translator) -> ReportTable | None:
    """Return the worked examples of an option that decides by expected gain."""
    examples = study.options[name].examples
    if not examples:
        return None
    columns = [
        Column(say("Decision")),
        Column(say("Score"), "number"),
        Column(say("Risk"), "share"),
        *(Column(say(COST_NAMES[key]), "price") for key in examples[0].costs),
        Column(say("Gain of acting"), "price"),
        Column(say("Gain of a review"), "price"),
    ]
    rows = []
    for example in examples:
        decision = say(ZONE_TITLES[example.decision])
        costs = example.costs.values()
        rows.append(Row([decision, example.score, example.probability, *costs, example.gain, example.review_gain]))
    note = say(
        "The expected gain is the risk times what the step saves on a positive, "
        "less the remaining chance times what it wastes on a negative."
    )
    return ReportTable(say("How {model} decides: examples", model=say.quoted_label(name)), columns, rows, note)


def _leaner_policy_table(option: Option, study: Study, say: Translator) -> ReportTable | None:
    """Return the chosen policy beside one that flags fewer rows at about the same cost, if there is one."""
    leaner = option.lean
    if not leaner or not option.point:
        return None
    columns = [
        Column(say("Policy")),
        *policy_columns(study, say),
        metric_column("flagged", say),
        metric_column("cost", say),
        Column(say("Extra cost"), "cost", show_interval=True),
    ]
    chosen_thresholds = policy_values(option.policy, study, say)
    leaner_thresholds = policy_values(leaner.policy, study, say)
    rows = [
        Row([say("Chosen"), *chosen_thresholds, option.point.flagged, option.test["cost"], None], strong=True),
        Row([say("Leaner"), *leaner_thresholds, leaner.flagged, leaner.cost, leaner.extra_cost]),
    ]
    note = say("Before the test, the two could not be told apart by cost. The figures are from the test.")
    return ReportTable(say("A policy that flags fewer"), columns, rows, note)


def _thresholds_table(name: str, study: Study, say: Translator) -> ReportTable | None:
    """Return an option's metrics at several thresholds. The subject's is printed, and the rest go to the workbook."""
    option = study.options[name]
    if not option.thresholds:
        return None
    scenarios = list(option.thresholds[0].scenarios)
    rows = []
    for entry in option.thresholds:
        metrics = [getattr(entry, key) for key in _THRESHOLD_METRICS]
        scenario_costs = [entry.scenarios.get(scenario) for scenario in scenarios]
        rows.append(Row([entry.threshold, *metrics, *scenario_costs]))
    return ReportTable(
        say("Thresholds of {model}", model=say.quoted_label(name)),
        _threshold_columns(scenarios, study, say),
        rows,
        join_sentences(_single_threshold_note(option, say), describe_tuning_rows(study, say)),
        max_rows=len(rows) if name == study.subject else 0,
        unit=tuning_unit(study, say),
    )


def _threshold_columns(scenarios: list[str], study: Study, say: Translator) -> list[Column]:
    # The counts are of the tuning rows. Where the costs are scaled to another number of rows, they would not match.
    costs_are_rescaled = study.assumptions.volume or study.tuned_rows != study.rows.n_test_cases
    workbook_only = ("tp", "fp", "fn", "tn") if costs_are_rescaled else ("tn",)
    columns = [Column(say("Threshold"), "exact")]
    columns += [metric_column(key, say, printed=key not in workbook_only) for key in _THRESHOLD_METRICS]
    for index, scenario in enumerate(scenarios):
        title = say("Cost in {scenario}", scenario=say.quote(scenario))
        columns.append(Column(title, "cost", is_printed=index < _MAX_PRINTED_SCENARIOS))
    return columns
