"""The chapter's section on protected groups: how often each group gets the favourable decision."""

from report.checks.base import config_line
from report.language import Translator
from report.render.parts import Column, ReportTable, Row, Section, Value, make_paragraph, make_section
from report.render.sections.segments import group_name
from report.render.wording.metrics import metric_column
from report.results import Study
from report.results.classification import ProtectedGroup
from report.tasks.binary.fairness_check import UnequalTreatment, decision_name
from report.tasks.binary.protected import Decision, treatment_by_decision

# The workbook has every group. A judgement between the length of the page and showing them all.
_MAX_PRINTED_GROUPS = 12


def protected_section(study: Study, say: Translator) -> Section | None:
    """Return the section with a table for each protected column and each decision that may be the favourable one.

    It is about the option that `UnequalTreatment` checked.
    """
    finding = study.findings.get(UnequalTreatment.code)
    check = UnequalTreatment.model_validate(finding.measured) if finding and finding.measured else None
    name = check.option if check else study.subject
    treatments = treatment_by_decision(study.options[name], study.method.favourable)
    tables = []
    for column in study.options[name].treatment:
        for position, (decision, treatment) in enumerate(treatments.items()):
            # Calibration does not depend on the decision, so only a column's first table has it.
            tables.append(
                _groups_table(name, column, decision, treatment[column], study, say, with_calibration=position == 0)
            )
    if not tables:
        return None

    rule = say(
        "By the four-fifths rule, each group should get the favourable decision at least 80% as often as the group "
        "that gets it most."
    )
    outcome = None
    if check and finding and finding.status == "passed":
        outcome = make_paragraph(
            say("No group falls short of that by more than chance explains."), check.describe_gaps(study, say)
        )
    elif check:
        outcome = make_paragraph(check.describe_cause(study, say))
    return make_section(
        say("Protected groups"), make_paragraph(_describe_favourable(study, say), rule), outcome, *tables
    )


def _describe_favourable(study: Study, say: Translator) -> str:
    """Return which decision counts as favourable, and the config line that changes it."""
    favourable = study.method.favourable
    if favourable == "either":
        return say(
            "The config does not say which decision is favourable, meaning the one that people would rather get, so "
            "both are checked. Write {act_line} if it is {act}, or {pass_line} if it is {other}.",
            act=decision_name("act", study, say),
            other=decision_name("pass", study, say),
            act_line=config_line("favourable", "act"),
            pass_line=config_line("favourable", "pass"),
        )
    opposite: Decision = "pass" if favourable == "act" else "act"
    return say(
        "The decision {decision} counts as favourable. If people would rather get {opposite}, write {line}.",
        decision=decision_name(favourable, study, say),
        opposite=decision_name(opposite, study, say),
        line=config_line("favourable", opposite),
    )


def _groups_table(
    name: str,
    protected_column: str,
    decision: Decision,
    groups: list[ProtectedGroup],
    study: Study,
    say: Translator,
    *,
    with_calibration: bool,
) -> ReportTable:
    """Return the table of how often each group of one column gets a decision, from the lowest share up."""
    quoted_decision = decision_name(decision, study, say)
    columns = [
        Column(say("Group")),
        Column(say("{Units} tested"), "count"),
        Column(say("Share that gets {decision}", decision=quoted_decision), "share"),
        Column(say("Ratio to the highest share"), "ratio", show_interval=True),
    ]
    has_calibration = with_calibration and any(group.actual_to_expected for group in groups)
    note = ""
    if has_calibration:
        columns.append(metric_column("actual_to_expected", say, interval=True))
        note = say(
            "Where actual ÷ expected is under 1, the model predicts more positives in that group than there are."
        )

    rows = []
    for group in sorted(groups, key=lambda group: group.favourable.number):
        values: list[Value] = [group_name(group, say), group.rows, group.favourable, group.ratio]
        if has_calibration:
            values.append(group.actual_to_expected)
        rows.append(Row(values))
    title = say(
        "How often {model} decides {decision}, by {column}",
        model=say.quoted_label(name),
        decision=quoted_decision,
        column=say.quote(protected_column),
    )
    return ReportTable(title, columns, rows, note, max_rows=_MAX_PRINTED_GROUPS)
