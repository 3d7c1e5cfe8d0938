"""What each check found, why it matters and what to do."""

from collections.abc import Callable
from dataclasses import dataclass

from report.render.voice import Voice
from report.results.codes import FindingCode
from report.results.study import Study
from report.results.verdict import Finding


@dataclass(frozen=True)
class FindingText:
    measured: str
    consequence: str
    remedy: str
    caveat: str
    """One sentence for page one, without jargon."""


def finding_title(code: FindingCode, say: Voice) -> str:
    """A few words that name the check, whether it passed or not."""
    return {"no_costs": say("Costs of errors")}.get(code, code)


def finding_text(code: FindingCode, finding: Finding, study: Study, say: Voice) -> FindingText:
    """The sentences of a finding whose status is `warning`, `failed` or `accepted`."""
    return _WORDINGS[code](finding, study, say)


def _no_costs(finding: Finding, study: Study, say: Voice) -> FindingText:
    return FindingText(
        measured=say("The study gives no costs."),
        consequence=say("All errors weigh the same, so the best option here may not be the cheapest in practice."),
        remedy=say("Add costs to the study. Rough ones are better than none."),
        caveat=say("No costs were given, so this compares errors and not money."),
    )


_WORDINGS: dict[FindingCode, Callable[[Finding, Study, Voice], FindingText]] = {"no_costs": _no_costs}
