"""The checks that an evaluation runs on itself. docs/findings.md describes each."""

from collections.abc import Mapping
from typing import get_args

from report.judge.findings import data, drift, leak, models, outcomes, process  # noqa: F401 (they fill CHECKS)
from report.judge.findings.evidence import CHECKS, Evidence
from report.results.codes import FindingCode
from report.results.verdict import Finding


def findings(evidence: Evidence, accepted: Mapping[FindingCode, str]) -> dict[FindingCode, Finding]:
    found = {code: CHECKS[code](evidence) for code in get_args(FindingCode)}
    for code, reason in accepted.items():
        if found[code].status in ("warning", "failed"):
            found[code] = found[code].model_copy(update={"status": "accepted", "accepted": reason})
    return found
