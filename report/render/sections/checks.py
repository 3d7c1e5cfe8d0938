"""The findings, raised or not, and the gates."""

from report.render.parts import Column, Facts, ReportTable, Row, Section, paragraph, section
from report.render.voice import Voice, later
from report.render.wording.assumptions import raised
from report.render.wording.findings import finding_text, finding_title, shuffling_note
from report.render.wording.verdict import outcome_name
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
    def titles(status: Status) -> str:
        found = [finding_title(code, say) for code, finding in study.findings.items() if finding.status == status]
        return " · ".join(found)

    return section(
        say("Checks on this evaluation"),
        *(_finding(code, study, say) for code in raised(study)),
        paragraph(shuffling_note(study, say)),
        paragraph(titles("passed"), lead=say("Checks passed:")),
        paragraph(titles("not_applicable"), lead=say("Checks that do not apply:")),
        _gates(gates, say),
        _every_check(study, say),
    )


def _finding(code: FindingCode, study: Study, say: Voice) -> Facts:
    finding = study.findings[code]
    text = finding_text(code, finding, study, say)
    items = [(say("Found"), text.measured), (say("Why it matters"), text.consequence), (say("What to do"), text.remedy)]
    if finding.accepted:
        items.append((say("Reason given"), finding.accepted))
    title = f"{say(_STATUSES[finding.status])} · {finding_title(code, say)} ({code})"
    return Facts(items, title, "failed" if finding.status == "failed" else "warning")


def _every_check(study: Study, say: Voice) -> ReportTable | None:
    found = {code: finding_text(code, study.findings[code], study, say).measured for code in raised(study)}
    rows = [
        Row([finding_title(code, say), code, say(_STATUSES[finding.status]), found.get(code), finding.accepted])
        for code, finding in study.findings.items()
    ]
    titles = (say("Check"), say("Code"), say("Outcome"), say("Found"), say("Reason given"))
    return ReportTable(say("Checks"), [Column(title) for title in titles], rows, most=0) if rows else None


def _gates(gates: list[Gate], say: Voice) -> ReportTable | None:
    def shown(value: float | str | list[str] | None, gate: Gate) -> str:
        if isinstance(value, list):
            return ", ".join(shown(item, gate) for item in value) or say("none")
        if value in ("adopt", "not_proven", "keep_baseline"):
            return outcome_name(value, say, incumbent=gate.key.startswith("incumbent"))  # type: ignore[arg-type]
        if isinstance(value, str) or value is None:
            return value or say("no value")
        # Enough digits that a near miss does not look like a match.
        return say.exact(float(f"{value:.6g}"))

    rows = [
        Row(
            [g.key, shown(g.required, g), shown(g.found, g), say("Met") if g.passed else say("Not met")],
            strong=not g.passed,
        )
        for g in gates
    ]
    columns = [Column(title) for title in (say("Condition"), say("Required"), say("Found"), say("Outcome"))]
    return ReportTable(say("Conditions set for this report"), columns, rows, most=len(rows)) if rows else None
