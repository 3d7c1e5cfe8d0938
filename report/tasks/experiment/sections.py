"""The sections of an experiment's chapter, with their charts and tables."""

from collections.abc import Sequence

from report.language import N_, Translator, join_sentences, round_estimate, supported_decimal_places
from report.render.charts.palette import BAND_COLOURS, SUBJECT_PEN, TEXT_COLOUR, Pen
from report.render.charts.plots import Plot, Series
from report.render.parts import Chart, Column, ReportTable, Row, Section, make_paragraph, make_section
from report.render.sections.common import cost_axis, share_axis
from report.render.sections.segments import group_name
from report.render.wording.metrics import metric_column, metric_name
from report.results import Estimate, ExperimentDetails, Study
from report.results.segments import SegmentGroup
from report.tasks.binary.instructions import policy_instruction
from report.tasks.experiment.checks import NotRandom

# These keep each table to a part of a page. The workbook has all of its rows.
_MAX_BALANCE_ROWS = 8
_MAX_TWO_ARM_SEGMENT_ROWS = 12
_MAX_MULTI_ARM_SEGMENT_ROWS = 16


def two_arm_effect_section(study: Study, say: Translator) -> Section | None:
    """Return the section on the action's effect, the subject's gain curve and the balance of the arms."""
    details = study.experiment
    if not details:
        return None
    arm_sizes = say(
        "{cases} could get either arm, and {acted} of them got the action.",
        cases=say.row_count(details.rows),
        acted=say.count(details.acted_rows),
    )
    policy_lead = say("The policy of {model}.", model=say.quoted_label(study.subject))
    return make_section(
        say("What the action does"),
        make_paragraph(arm_sizes, describe_effect(study, say, with_range=True)),
        make_paragraph(policy_instruction(study.options[study.subject], say), lead=policy_lead),
        _gain_chart(details, study, say),
        _balance_table(study, say),
    )


def multi_arm_effect_section(study: Study, say: Translator) -> Section | None:
    """Return the section on each arm's size and effect, and on the balance of the arms."""
    if not study.arms:
        return None
    subject_shares = study.options[study.subject].arms
    columns = [
        Column(say("Arm")),
        Column(say("{Units}"), "count"),
        _effect_column(study, say),
        Column(say("Given by {model}", model=say.quoted_label(study.subject)), "share"),
    ]
    rows = [
        Row([say.display_name(arm), n_rows, study.effects.get(arm), subject_shares.get(arm)])
        for arm, n_rows in study.arms.rows.items()
    ]
    note = say("Effects are against the first arm. The ranges here, and between arms, allow for their number.")
    table = ReportTable(say("Arm by arm"), columns, rows, note)
    return make_section(say("What the action does"), table, _balance_table(study, say))


def two_arm_segment_section(study: Study, say: Translator) -> Section | None:
    """Return the section that shows, for each group of each segment, the effect and what the subject does there."""
    if not study.experiment:
        return None
    columns = [
        Column(say("Group")),
        Column(say("{Units}"), "count"),
        _effect_column(study, say),
        metric_column("flagged", say),
        metric_column("saving", say),
    ]
    rows_by_segment = {
        segment: _two_arm_segment_rows(groups, study.segments.get(segment, ()), say)
        for segment, groups in study.experiment.effects.items()
    }
    return _segment_section(columns, rows_by_segment, say, max_rows=_MAX_TWO_ARM_SEGMENT_ROWS)


def multi_arm_segment_section(study: Study, say: Translator) -> Section | None:
    """Return the section that shows each treatment's effect in each group of each segment."""
    if not study.arms:
        return None
    treatments = study.assumptions.arms[1:]
    columns = [Column(say("Group")), Column(say("Arm")), _effect_column(study, say)]
    rows_by_segment = {}
    for segment, groups in study.arms.effects.items():
        rows_by_segment[segment] = [
            Row([group_name(group, say), say.display_name(arm), group.figures.get(arm)])
            for group in groups
            for arm in treatments
        ]
    return _segment_section(columns, rows_by_segment, say, max_rows=_MAX_MULTI_ARM_SEGMENT_ROWS)


def describe_effect(study: Study, say: Translator, *, arm: str | None = None, with_range: bool) -> str:
    """Return the sentence on how much a treatment changes the target. `arm` names it in a multi-arm study."""
    effect, control_mean = _effect_and_control_mean(study, arm)
    if study.classes:
        effect = effect.times(100)  # The change in a rate is given in percentage points.
        template = N_("{action} changes the rate of {target} by {value} points, from {base}.")
        target = say.positive_class
        base = say.share(control_mean)
    else:
        template = N_("{action} changes {target} by {value} per {unit}, from {base}.")
        target = say.quote(study.target)
        base = say.number(control_mean)
    action = say.quote(arm) if arm else say("Acting")
    shown = round_estimate(effect)
    decimals = max(supported_decimal_places(effect), 0)

    def signed(value: float | None) -> str:
        number = value or 0
        plus = "+" if number > 0 else ""
        return plus + say.number(number, decimals)

    sentence = say(template, action=action, target=target, value=signed(shown.value), base=base)
    if not with_range or effect.low is None:
        return sentence
    likely_range = say("Likely range: {low} to {high}", low=signed(shown.low), high=signed(shown.high))
    return join_sentences(sentence, likely_range + ".")


def _effect_and_control_mean(study: Study, arm: str | None) -> tuple[Estimate, float]:
    """Return a treatment's effect, and the mean of the target under the control."""
    if arm is None:
        assert study.effect
        assert study.experiment
        return study.effect, study.experiment.without
    assert study.arms
    return study.effects[arm], study.arms.without


def _effect_column(study: Study, say: Translator) -> Column:
    return Column(metric_name("effect", say), "share" if study.classes else "number", show_interval=True)


def _gain_chart(details: ExperimentDetails, study: Study, say: Translator) -> Chart:
    """Return the chart of the net gain against the share acted on, with a dot at the subject's policy."""
    shares = [point.share for point in details.gains]
    gains = [point.gain.value for point in details.gains]
    intervals = [(point.gain.low, point.gain.high) for point in details.gains]
    chosen = details.chosen
    series = [
        Series([chosen.share], [chosen.gain.number], Pen(TEXT_COLOUR), say("Policy"), "dots"),
        Series(shares, gains, SUBJECT_PEN, say.label(study.subject)),
        Series(shares, [], Pen(BAND_COLOURS[0], width=5), say("Likely range"), "band", intervals),
    ]
    title = say(
        "{model} acts on {share} of those open to the draw",
        model=say.quoted_label(study.subject),
        share=say.share(chosen.share),
    )
    return Chart(
        title,
        Plot(share_axis(say("Share acted on"), say), cost_axis(say("Net gain"), say), series),
        say("The net gain over doing nothing, in the test, from acting on those that it ranks first."),
    )


def _balance_table(study: Study, say: Translator) -> ReportTable | None:
    """Return the columns that differ most between the arms. If their check passed, only the workbook shows them."""
    finding = study.findings.get(NotRandom.code)
    if not finding or not finding.measured:
        return None
    check = NotRandom.model_validate(finding.measured)
    if not check.columns:
        return None
    columns = [Column(say("Column")), Column(say("Difference between the arms"), "ratio"), Column(say("Outcome"))]
    rows = []
    for balance in check.columns:
        outcome = say("Beyond chance") if balance.off else say("Within chance")
        rows.append(Row([balance.name, balance.difference, outcome], strong=balance.off))
    note = join_sentences(
        check.arm_sentence(say),
        check.share_sentence(say),
        say("Differences are in standard deviations, the largest first."),
    )
    n_printed = 0 if finding.status == "passed" else _MAX_BALANCE_ROWS
    return ReportTable(say("The balance of the arms"), columns, rows, note, max_rows=n_printed)


def _two_arm_segment_rows(
    effect_groups: Sequence[SegmentGroup], test_groups: Sequence[SegmentGroup], say: Translator
) -> list[Row]:
    """Return a line for each group: its effect on all rows, and the subject's metrics on its test rows, if any."""
    test_metrics = {(group.kind, group.label, group.low): group.figures for group in test_groups}
    rows = []
    for group in effect_groups:
        metrics = test_metrics.get((group.kind, group.label, group.low), {})
        effect = group.figures["effect"]
        rows.append(Row([group_name(group, say), group.rows, effect, metrics.get("flagged"), metrics.get("saving")]))
    return rows


def _segment_section(
    columns: list[Column], rows_by_segment: dict[str, list[Row]], say: Translator, *, max_rows: int
) -> Section | None:
    """Return a section with a table for each segment, or None if there are no segments."""
    if not rows_by_segment:
        return None
    warning = say("Among many groups, one will stand out by luck. Test a rule that is drawn from them on fresh data.")
    tables = [
        ReportTable(say("The effect by {segment}", segment=say.quote(segment)), columns, rows, max_rows=max_rows)
        for segment, rows in rows_by_segment.items()
    ]
    return make_section(say("The effect by segment"), make_paragraph(warning), *tables)
