"""The section on the automatic checks of the evaluation, and on the gates: the conditions that the config sets."""

from report.language import N_, Translator, decimal_places, join_sentences
from report.render.parts import Column, Facts, Paragraph, ReportTable, Row, Section, make_paragraph, make_section
from report.render.tables import column_decimal_places, format_value
from report.render.wording.findings import (
    finding_codes,
    finding_text,
    finding_title,
    reported_finding_codes,
    restore_check,
    study_checks,
)
from report.render.wording.gates import describe_gate_quantity, format_gate_value
from report.results import GateResult, Study
from report.results.base import FindingStatus

_STATUS_NAMES: dict[FindingStatus, str] = {
    "failed": N_("Failed"),
    "accepted": N_("Accepted by the author"),
    "warning": N_("Warning"),
    "passed": N_("Passed"),
}


def checks_section(study: Study, gates: list[GateResult], say: Translator) -> Section | None:
    """Return the section that explains each finding, lists the checks that passed, and tabulates the gates."""
    explanations = [_explain_finding(code, study, say) for code in reported_finding_codes(study, say)]
    return make_section(
        say("Checks on this evaluation"),
        *explanations,
        _passed_checks_paragraph(study, say),
        _all_checks_table(study, say),
        _gates_table(gates, say),
    )


def _explain_finding(code: str, study: Study, say: Translator) -> Facts | Paragraph:
    """Return a finding's cause, consequence and remedy: in a coloured box or, for a minor check, as a paragraph."""
    finding = study.findings[code]
    text = finding_text(code, study, say)
    entries = [
        (say("What was found"), text.cause),
        (say("Why it matters"), text.consequence),
        (say("What to do"), text.remedy),
    ]
    if finding.accepted:
        entries.append((say("The author’s reason"), finding.accepted))
    title = f"{say(_STATUS_NAMES[finding.status])} · {finding_title(code, say)}"
    if study_checks(say)[code].severity == "minor":
        sentences = [text.cause, text.consequence, text.remedy]
        if finding.accepted:
            sentences.append(say("The author’s reason is {reason}.", reason=say.quote(finding.accepted)))
        return Paragraph(join_sentences(*sentences), f"{title}.")
    return Facts(entries, title, "failed" if finding.status == "failed" else "warning")


def _passed_checks_paragraph(study: Study, say: Translator) -> Paragraph | None:
    """Return the problems that were looked for and not found, and any notes that checks make on their measurements."""
    checks = study_checks(say)
    sentences: list[str | None] = []
    passed_codes = finding_codes("passed", study, say)
    problems = [say(checks[code].title) for code in passed_codes if code not in study.own_checks]
    if problems:
        sentences.append(say("No sign of {problems}.", problems=say.join_alternatives(problems)))
        sentences.append(say("Most checks report only what is beyond chance, so a small test can miss a problem."))
    if own_names := [say.quote(code) for code in passed_codes if code in study.own_checks]:
        sentences.append(say("Of the author’s own checks, these passed: {checks}.", checks=say.join_list(own_names)))
    for code in checks:
        if code in study.findings and study.findings[code].measured:
            sentences.append(restore_check(code, study, say).passing_note(study, say))
    return make_paragraph(*sentences, lead=say("Checks that passed.") if problems else "")


def _all_checks_table(study: Study, say: Translator) -> ReportTable | None:
    """Return the workbook's table of every check that applied, with the value that it measured and its limit."""
    codes = [*reported_finding_codes(study, say), *finding_codes("passed", study, say)]
    if not codes:
        return None
    titles = [
        say("Check"),
        say("Result"),
        say("Value"),
        say("Raised when"),
        say("Code"),
        say("What was found"),
        say("The author’s reason"),
    ]
    columns = [Column(title) for title in titles]
    rows = [_check_row(code, study, say) for code in codes]
    note = say(
        "A statistical check is raised only if its value is beyond the limit and is also statistically significant."
    )
    return ReportTable(say("Checks"), columns, rows, note, max_rows=0)


def _check_row(code: str, study: Study, say: Translator) -> Row:
    finding = study.findings[code]
    was_raised = finding.status != "passed"
    cause = finding_text(code, study, say).cause if was_raised else None
    cells = [
        finding_title(code, say),
        say(_STATUS_NAMES[finding.status]),
        _format_measured_value(code, study, say),
        study_checks(say)[code].limit.to_text(say),
        code,
        cause,
        finding.accepted,
    ]
    return Row(cells, strong=was_raised)


def _format_measured_value(code: str, study: Study, say: Translator) -> str | None:
    """Return the value that a check compared with its limit, or None if it has no single value."""
    finding = study.findings[code]
    value = finding.value
    if value is None and finding.measured:
        value = restore_check(code, study, say).displayed_value
    if value is None:
        return None
    style = study_checks(say)[code].value_notation
    if style == "cost":
        rounded_value = round(value, decimal_places(value, 2))
        return say.with_equivalent_unit(say.amount(rounded_value))
    return format_value(value, style, column_decimal_places(style, [value]), say)


def _gates_table(gates: list[GateResult], say: Translator) -> ReportTable | None:
    """Return the table of the gates, which is always printed in full."""
    if not gates:
        return None
    rows = []
    for gate in gates:
        cells = [
            describe_gate_quantity(gate, say),
            gate.key,
            format_gate_value(gate.required, gate, say),
            format_gate_value(gate.found, gate, say),
            _gate_outcome(gate, say),
        ]
        rows.append(Row(cells, strong=not gate.passed))
    titles = [say("What is checked"), say("Config key"), say("Required"), say("Actual"), say("Result")]
    columns = [Column(title) for title in titles]
    return ReportTable(say("Conditions set for this report"), columns, rows, max_rows=len(rows))


def _gate_outcome(gate: GateResult, say: Translator) -> str:
    if gate.compared_nothing:
        return say("Nothing to compare with")
    return say("Met") if gate.passed else say("Not met")
