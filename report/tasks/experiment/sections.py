"""The sections of an experiment's chapter, with their charts and tables."""

from collections.abc import Sequence

from report.language import Notation, Translator, join_sentences
from report.render.charts.palette import BAND_COLOURS, SUBJECT_PEN, TEXT_COLOUR, Pen
from report.render.charts.plots import Plot, Series
from report.render.parts import (
    Chart,
    Column,
    Paragraph,
    ReportTable,
    Row,
    Section,
    ValueWithNotation,
    make_paragraph,
    make_section,
)
from report.render.sections.common import cost_axis, share_axis, subject_and_baseline_names
from report.render.sections.segments import group_name
from report.render.wording.metrics import metric_column
from report.results import Estimate, ExperimentDetails, Study
from report.results.segments import SegmentBin, SegmentGroup
from report.tasks.experiment.checks import NotRandom
from report.tasks.experiment.rule import multi_arm_instruction, two_arm_instruction
from report.tasks.experiment.wording import action_name, covers_every_row, effect_as_printed, tests_on_a_part
from report.tasks.regression.wording import title_with_target_unit

# These keep each table to a part of a page. The workbook has all of its rows.
_MAX_BALANCE_ROWS = 8
_MAX_TWO_ARM_SEGMENT_ROWS = 12
_MAX_MULTI_ARM_SEGMENT_ROWS = 16


# The effect


def two_arm_effect_section(study: Study, say: Translator) -> Section | None:
    """Return the section on the action's effect, the subject's gain curve and the balance of the arms."""
    details = study.experiment
    if not details:
        return None
    return make_section(
        say("The effect of the action"),
        _two_arm_effect_table(details, study, say),
        _policy_paragraph(two_arm_instruction(study.subject, study, say), study, say),
        _gain_chart(details, study, say),
        _balance_table(study, say),
    )


def multi_arm_effect_section(study: Study, say: Translator) -> Section | None:
    """Return the section on each arm's size and effect, and on the balance of the arms."""
    if not study.arms:
        return None
    control = study.assumptions.arms[0]
    means = {control: study.arms.without}
    if covers_every_row(say):  # Otherwise each effect is for other rows than the control's mean is.
        means |= {arm: study.arms.without + effect.number for arm, effect in study.effects.items()}
    subject_shares = study.options[study.subject].arms
    columns = [
        Column(say("Arm")),
        Column(say("{Units}"), "count"),
        Column(_mean_outcome_title(study, say), _mean_outcome_notation(study)),
        _effect_column(study, say),
        Column(say("Share that {model} gives it to", model=say.quoted_label(study.subject)), "share"),
    ]
    rows = [
        Row([arm, n_rows, means.get(arm), _effect_cell(study.effects.get(arm), study), subject_shares.get(arm)])
        for arm, n_rows in study.arms.rows.items()
    ]
    notes = [say("Each effect is the difference from the control, {control}.", control=say.quote(control))]
    if len(study.assumptions.arms) > 2:
        notes.append(say("The intervals are widened so that all of them hold together with 95% confidence."))
    return make_section(
        say("The effect of each action"),
        ReportTable(say("The outcome in each arm"), columns, rows, join_sentences(*notes)),
        _policy_paragraph(multi_arm_instruction(study.subject, study, say), study, say),
        _balance_table(study, say),
    )


def _two_arm_effect_table(details: ExperimentDetails, study: Study, say: Translator) -> ReportTable:
    """Return the size and the mean outcome of each arm, and the figures that follow from their difference."""
    assert study.effect
    outcome = _mean_outcome_title(study, say)
    notation = _mean_outcome_notation(study)
    cells = {
        say("{Units} in the control"): ValueWithNotation(details.rows - details.acted_rows, "count"),
        say("{Units} treated"): ValueWithNotation(details.acted_rows, "count"),
        say("{outcome}, without the action", outcome=outcome): ValueWithNotation(details.without, notation),
        say("{outcome}, with the action", outcome=outcome): ValueWithNotation(
            details.without + study.effect.number, notation
        ),
        _effect_column(study, say).title: ValueWithNotation(effect_as_printed(study.effect, study), "number"),
    }
    if study.success_rate:
        cells[say("Success rate")] = ValueWithNotation(study.success_rate, "share")
    gain_title = say("Net gain from treating them all ({scale})", scale=say.development_money_unit)
    cells[gain_title] = ValueWithNotation(details.gain_of_all, "cost")

    notes = [say("These estimates use all the {units} that could have got either arm.")]
    if tests_on_a_part(study):
        notes.append(say("The table of options uses the test data alone, so its figures differ from these."))
    if study.success_rate:
        notes.append(_explain_success_rate(details, study, say))
    columns = [Column(say("Measure")), Column(say("Value"), "number", show_interval=True)]
    rows = [Row([title, cell]) for title, cell in cells.items()]
    title = say("The outcome with and without {action}", action=say.quote(action_name(study)))
    return ReportTable(title, columns, rows, join_sentences(*notes), sheet_name=say("Effect"))


def _explain_success_rate(details: ExperimentDetails, study: Study, say: Translator) -> str:
    """Return how the success rate follows from the effect, so that it is not read as a second estimate of that."""
    if study.assumptions.costs["outcome"].mean < 0:
        return say(
            "The success rate is the same effect on another scale. Without the action, {share} of the {units} have no "
            "{positive}, and the success rate is the share of those that the action wins over.",
            share=say.share(1 - details.without, 1),
        )
    return say(
        "The success rate is the share of the {positives} that the action prevents: "
        "it is the fall in their rate, divided by the {share} without the action.",
        share=say.share(details.without, 1),
    )


def _mean_outcome_title(study: Study, say: Translator) -> str:
    if study.classes:
        return say("Rate of {positives}")
    return title_with_target_unit(say("Mean of {target}", target=say.quote(study.target)), study, say)


def _mean_outcome_notation(study: Study) -> Notation:
    return "share" if study.classes else "number"


def _effect_column(study: Study, say: Translator) -> Column:
    if study.classes:
        title = say("Effect (percentage points)")
    else:
        title = title_with_target_unit(say("Effect per {unit}"), study, say)
    return Column(title, "number", show_interval=True)


def _effect_cell(effect: Estimate | None, study: Study) -> Estimate | None:
    return effect_as_printed(effect, study) if effect else None


def _policy_paragraph(instruction: str, study: Study, say: Translator) -> Paragraph | None:
    return make_paragraph(instruction, lead=say("How {model} decides.", model=say.quoted_label(study.subject)))


def _gain_chart(details: ExperimentDetails, study: Study, say: Translator) -> Chart:
    """Return the chart of the net gain against the share treated, with a dot at the subject's policy."""
    shares = [point.share for point in details.gains]
    gains = [point.gain.value for point in details.gains]
    intervals = [(point.gain.low, point.gain.high) for point in details.gains]
    chosen = details.chosen
    series = [
        Series([chosen.share], [chosen.gain.number], Pen(TEXT_COLOUR), say("At its threshold"), "dots"),
        Series(shares, gains, SUBJECT_PEN, say.label(study.subject)),
        Series(shares, [], Pen(BAND_COLOURS[0], width=5), say("Confidence interval"), "band", intervals),
    ]
    description = say(
        "The test {units} are treated in the order in which {model} ranks them, and the curve shows the net gain over "
        "taking no action. It rises for as long as the action is worth more than it costs.",
        model=say.quoted_label(study.subject),
    )
    scope = None if covers_every_row(say) else say("Only the {units} that could have got either arm are counted.")
    return Chart(
        say("Net gain by the share of {units} treated (uplift curve)"),
        Plot(share_axis(say("Share treated"), say), cost_axis(say("Net gain"), say), series),
        join_sentences(description, scope),
    )


def _balance_table(study: Study, say: Translator) -> ReportTable | None:
    """Return the columns that differ most between the arms. If their check passed, only the workbook shows them."""
    finding = study.findings.get(NotRandom.code)
    if not finding or not finding.measured:
        return None
    check = NotRandom.model_validate(finding.measured)
    if not check.columns:
        return None
    columns = [
        Column(say("Column")),
        Column(say("Difference between the arms"), "ratio"),
        Column(say("Could it be chance?")),
    ]
    rows = [
        Row([balance.name, balance.difference, say("No") if balance.off else say("Yes")], strong=balance.off)
        for balance in check.columns
    ]
    note = join_sentences(
        say("Arms that are assigned at random should be alike in everything that was known beforehand."),
        say("The differences are in standard deviations."),
        check.arm_sentence(say),
        check.share_sentence(say),
    )
    n_printed = 0 if finding.status == "passed" else _MAX_BALANCE_ROWS
    return ReportTable(say("Balance between the arms"), columns, rows, note, max_rows=n_printed)


# The effect by segment


def two_arm_segment_section(study: Study, say: Translator) -> Section | None:
    """Return the section that shows, for each group of each segment, the effect and what the subject does there."""
    if not study.experiment:
        return None
    names = subject_and_baseline_names(study, say)
    columns = [
        Column(say("Group")),
        Column(say("{Units}"), "count"),
        _effect_column(study, say),
        Column(say("Share that {model} treats", **names), "share"),
        metric_column("saving", say),
    ]
    rows_by_segment = {
        segment: _two_arm_segment_rows(groups, study.segments.get(segment, ()), study, say)
        for segment, groups in study.experiment.effects.items()
    }
    note = say("The last column is what {model} gains over {baseline} in that group, on the test data.", **names)
    return _segment_section(columns, rows_by_segment, say, note=note, max_rows=_MAX_TWO_ARM_SEGMENT_ROWS)


def multi_arm_segment_section(study: Study, say: Translator) -> Section | None:
    """Return the section that shows each treatment's effect in each group of each segment."""
    if not study.arms:
        return None
    control, *treatments = study.assumptions.arms
    columns = [
        Column(say("Group")),
        Column(say("Arm")),
        _effect_column(study, say),
        Column(say("Share that {model} gives it to", model=say.quoted_label(study.subject)), "share"),
    ]
    rows_by_segment = {}
    for segment, groups in study.arms.effects.items():
        shares_by_group = {_group_key(group): group.shares for group in study.arms.choices.get(segment, ())}
        rows = []
        for group in groups:
            shares = shares_by_group.get(_group_key(group), {})
            rows += [
                Row([group_name(group, say), arm, _effect_cell(group.figures.get(arm), study), shares.get(arm)])
                for arm in treatments
            ]
        rows_by_segment[segment] = rows
    note = say("Each effect is the difference from the control, {control}.", control=say.quote(control))
    return _segment_section(columns, rows_by_segment, say, note=note, max_rows=_MAX_MULTI_ARM_SEGMENT_ROWS)


def _group_key(group: SegmentBin) -> tuple[object, ...]:
    """Return what identifies a group in the results for all rows, and in those for the test rows."""
    return group.kind, group.label, group.low


def _two_arm_segment_rows(
    effect_groups: Sequence[SegmentGroup], test_groups: Sequence[SegmentGroup], study: Study, say: Translator
) -> list[Row]:
    """Return a line for each group: its effect on all rows, and the subject's metrics on its test rows, if any."""
    test_metrics = {_group_key(group): group.figures for group in test_groups}
    rows = []
    for group in effect_groups:
        metrics = test_metrics.get(_group_key(group), {})
        effect = effect_as_printed(group.figures["effect"], study)
        rows.append(Row([group_name(group, say), group.rows, effect, metrics.get("flagged"), metrics.get("saving")]))
    return rows


def _segment_section(
    columns: list[Column], rows_by_segment: dict[str, list[Row]], say: Translator, *, note: str, max_rows: int
) -> Section | None:
    """Return a section with a table for each segment, or None if there are no segments."""
    if not rows_by_segment:
        return None
    warning = say(
        "Among many groups, one will often stand out by chance. "
        "If these tables suggest a rule, test it on new data before you rely on it."
    )
    tables = [
        ReportTable(say("The effect by {segment}", segment=say.quote(segment)), columns, rows, note, max_rows=max_rows)
        for segment, rows in rows_by_segment.items()
    ]
    return make_section(say("The effect by segment"), make_paragraph(warning), *tables)
