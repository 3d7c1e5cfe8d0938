"""The findings, raised or not, and the gates."""

from report.render.parts import Column, Facts, ReportTable, Row, Section, paragraph, section
from report.render.voice import Voice, later
from report.render.wording.assumptions import raised
from report.render.wording.findings import finding_text, finding_title, shuffling_note
from report.render.wording.gates import shown, subject
from report.render.wording.limits import against_its_limit
from report.results.codes import FindingCode, Status
from report.results.report import Gate
from report.results.study import Study

_STATUSES: dict[Status, str] = {
    "failed": later("Failed"),
    "accepted": later("Accepted by the author"),
    "warning": later("Warning"),
    "passed": later("Passed"),
    "not_applicable": later("Not applicable"),
}


def checks(study: Study, gates: list[Gate], say: Voice) -> Section | None:
    return section(
        say("Checks on this evaluation"),
        *(_finding(code, study, say) for code in raised(study)),
        paragraph(shuffling_note(study, say)),
        _every_check(study, say),
        _gates(gates, say),
    )


def _finding(code: FindingCode, study: Study, say: Voice) -> Facts:
    finding = study.findings[code]
    text = finding_text(code, finding, study, say)
    items = [(say("Found"), text.measured), (say("Why it matters"), text.consequence), (say("What to do"), text.remedy)]
    if finding.accepted:
        items.append((say("Reason given"), finding.accepted))
    title = f"{say(_STATUSES[finding.status])} · {finding_title(code, say)}"
    return Facts(items, title, "failed" if finding.status == "failed" else "warning")


def _every_check(study: Study, say: Voice) -> ReportTable | None:
    codes, rows = raised(study), []
    rest = sorted(
        study.findings.keys() - {*codes},
        key=lambda code: (study.findings[code].status != "passed", [*study.findings].index(code)),
    )
    for code in [*codes, *rest]:
        finding = study.findings[code]
        value, limit = against_its_limit(code, finding, study, say)
        found = finding_text(code, finding, study, say).measured if code in codes else None
        values = [finding_title(code, say), say(_STATUSES[finding.status]), value, limit, code, found, finding.accepted]
        rows.append(Row(values, strong=code in codes))
    columns = [
        Column(title) for title in (say("Check"), say("Outcome"), say("Value"), say("Limit, or why it does not apply"))
    ]
    columns += [Column(title, printed=False) for title in (say("Code"), say("Found"), say("Reason given"))]
    note = say("A limit counts only where it is passed beyond chance.")
    return ReportTable(say("Checks"), columns, rows, note, most=len(rows)) if rows else None


def _gates(gates: list[Gate], say: Voice) -> ReportTable | None:
    rows = [
        Row(
            [
                subject(g, say),
                g.key,
                shown(g.required, g, say),
                shown(g.found, g, say),
                say("Met") if g.passed else say("Not met"),
            ],
            strong=not g.passed,
        )
        for g in gates
    ]
    columns = [
        Column(title) for title in (say("Figure"), say("Condition"), say("Required"), say("Found"), say("Outcome"))
    ]
    return ReportTable(say("Conditions set for this report"), columns, rows, most=len(rows)) if rows else None
