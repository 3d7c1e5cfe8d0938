"""What is said of a finding, and how its sentences are declared."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from report.render.voice import Voice
from report.results.codes import FindingCode
from report.results.findings import Measured
from report.results.study import Study
from report.results.verdict import Finding

_M = TypeVar("_M", bound=Measured)


@dataclass(frozen=True)
class FindingText:
    measured: str
    """The cause. Page one has it too where the finding fails, and the remedy after it."""
    consequence: str
    remedy: str
    """It names the key of the config that mends the fault, if one does."""
    caveat: str
    """One sentence for page one, without jargon."""


TITLES: dict[FindingCode, str] = {}
TEXTS: dict[FindingCode, Callable[[Finding, Study, Voice], FindingText]] = {}
_Sentences = Callable[[_M, Study, Voice], FindingText]


def worded(code: FindingCode, record: type[_M], title: str) -> Callable[[_Sentences[_M]], _Sentences[_M]]:
    """Declares the sentences of a finding, which are handed what it measured as a `record`."""

    def declare(sentences: _Sentences[_M]) -> _Sentences[_M]:
        TITLES[code] = title
        TEXTS[code] = lambda finding, study, say: sentences(record.model_validate(finding.measured), study, say)
        return sentences

    return declare
