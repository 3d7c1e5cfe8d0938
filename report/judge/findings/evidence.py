"""What the checks may look at, and the two ways in which one ends."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from report.judge.trial import Trial
from report.plan.evaluation import Evaluation
from report.results.base import Figure
from report.results.study import Study
from report.results.verdict import Finding

NOT_APPLICABLE = Finding(status="not_applicable")


@dataclass(frozen=True)
class Evidence:
    study: Study
    """Complete but for its findings."""
    evaluation: Evaluation
    trial: Trial
    past: Sequence[Study]
    """Its results in earlier builds, oldest first."""

    def figure(self, option: str, key: str) -> Figure:
        figure = self.study.options[option].test[key]
        assert isinstance(figure, Figure)
        return figure

    @property
    def class_sizes(self) -> list[int]:
        """The test rows of each class; empty for numbers."""
        table = self.study.options[self.study.subject].confusion
        return [row.support for row in table.classes] if table else []


def warns_if(raised: object, **measured: Any) -> Finding:
    return Finding(status="warning" if raised else "passed", measured=measured)
