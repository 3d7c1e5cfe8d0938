"""Running the user's own checks."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from report.checks.base import PASSED, with_acceptance
from report.checks.own import OwnCheck
from report.extensions.functions import OwnFunction
from report.extensions.problem import Problem
from report.extensions.rows import RowsCaller
from report.results import Finding
from report.text import one_line, shorten

# A judgement: the decision page must have room for the message beside the advice.
_MAX_MESSAGE_LENGTH = 500


def run_own_checks(
    checks: Mapping[str, OwnFunction], rows_caller: RowsCaller, accepted: Mapping[str, str]
) -> dict[str, Finding]:
    """Return the finding of each check, by its code. `accepted` is the config's `accept` table.

    A finding is about the whole study. A failure puts the incumbent in doubt only if the rows were the incumbent's.
    """
    incumbent = rows_caller.evaluation.incumbent
    options = [rows_caller.option] if rows_caller.option == incumbent else []
    findings = {}
    for code, function in checks.items():
        finding = _to_finding(rows_caller.call(function), function, code, options)
        findings[code] = with_acceptance(finding, accepted.get(code))
    return findings


def _to_finding(result: Any, function: OwnFunction, code: str, options: list[str]) -> Finding:
    if result is None:
        return PASSED
    if not isinstance(result, Problem):
        raise function.wrong_result(result, "Return None if all is well, and otherwise report.Problem(message).")
    if not isinstance(result.message, str) or not one_line(result.message):
        raise function.error("returned a Problem without a message. Say in a sentence what was found.")
    if not isinstance(result.failed, bool | np.bool_):
        raise function.error("returned a Problem whose failed is neither True nor False. Give one of the two.")

    check = OwnCheck(name=code, message=shorten(one_line(result.message), _MAX_MESSAGE_LENGTH))
    return check.fail(options) if result.failed else check.warn_if(True)
