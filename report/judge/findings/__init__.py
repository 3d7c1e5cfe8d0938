"""The checks that an evaluation runs on itself. docs/findings.md describes each."""

from collections.abc import Iterable, Mapping
from typing import get_args

from report.judge.findings import arms, data, drift, leak, models, outcomes, process  # noqa: F401 (they fill CHECKS)
from report.judge.findings.evidence import CHECKS, Evidence
from report.results.codes import FindingCode
from report.results.verdict import Finding

OF_THE_SUBJECT: tuple[FindingCode, ...] = (
    "accuracy_misleads",
    "unstable",
    "calibration",
    "segment_burden",
    "cost_sensitive",
    "money_left",
    "time_ignored",
)


def findings(
    evidence: Evidence, accepted: Mapping[FindingCode, str], codes: Iterable[FindingCode] = get_args(FindingCode)
) -> dict[FindingCode, Finding]:
    found = {code: CHECKS[code](evidence) for code in codes}
    for code, reason in accepted.items():
        if code in found and found[code].status in ("warning", "failed"):
            found[code] = found[code].model_copy(update={"status": "accepted", "accepted": reason})
    return found
