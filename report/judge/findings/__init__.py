"""The checks that an evaluation runs on itself. docs/findings.md describes each."""

from collections.abc import Callable, Mapping

from report.judge.findings import data, drift, leak, models, process
from report.judge.findings.evidence import Evidence
from report.results.codes import FindingCode
from report.results.verdict import Finding

_CHECKS: dict[FindingCode, Callable[[Evidence], Finding]] = {
    "target_leak": leak.target_leak,
    "duplicate_rows": data.duplicate_rows,
    "group_overlap": data.group_overlap,
    "time_ignored": data.time_ignored,
    "accuracy_misleads": models.accuracy_misleads,
    "overfit": models.overfit,
    "unstable": models.unstable,
    "few_cases": data.few_cases,
    "score_inverted": models.score_inverted,
    "calibration": models.calibration,
    "drift": drift.drift,
    "segment_burden": models.segment_burden,
    "cost_sensitive": process.cost_sensitive,
    "hindsight": process.hindsight,
    "test_reused": process.reused_test_rows,
    "rows_dropped": data.rows_dropped,
    "labels_late": data.labels_late,
    "no_costs": process.no_costs,
}


def findings(evidence: Evidence, accepted: Mapping[FindingCode, str]) -> dict[FindingCode, Finding]:
    found = {code: check(evidence) for code, check in _CHECKS.items()}
    for code, reason in accepted.items():
        if found[code].status in ("warning", "failed"):
            found[code] = found[code].model_copy(update={"status": "accepted", "accepted": reason})
    return found
