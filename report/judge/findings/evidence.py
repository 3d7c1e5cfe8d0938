"""What the checks may look at, and the ways in which one ends."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from report.judge.trial import Trial
from report.kinds import KINDS, Kind
from report.plan.evaluation import Evaluation
from report.results.base import Figure
from report.results.codes import FindingCode
from report.results.findings import Measured
from report.results.study import Study
from report.results.verdict import Finding

NOT_APPLICABLE = Finding(status="not_applicable")
PASSED = Finding(status="passed")


@dataclass(frozen=True)
class Evidence:
    study: Study
    """Complete but for its findings."""
    evaluation: Evaluation
    trial: Trial
    past: Sequence[Study]
    """Its results in earlier builds, oldest first."""

    @property
    def kind(self) -> Kind:
        return KINDS[self.study.kind]

    def figure(self, option: str, key: str) -> Figure:
        figure = self.study.options[option].test[key]
        assert isinstance(figure, Figure)
        return figure

    @property
    def class_sizes(self) -> dict[str, int]:
        """The test rows of each class that is predicted, by its label."""
        table = self.study.options[self.study.subject].confusion
        return dict(zip(self.study.classes, (row.support for row in table.classes), strict=True)) if table else {}


Check = Callable[[Evidence], Finding]
CHECKS: dict[FindingCode, Check] = {}


def check(code: FindingCode) -> Callable[[Check], Check]:
    """Declares the function that gives the finding of this code."""
    return lambda function: CHECKS.setdefault(code, function)


def warns_if(raised: object, measured: Measured, value: float | None = None) -> Finding:
    return Finding(
        status="warning" if raised else "passed", measured=measured.model_dump(exclude_unset=True), value=value
    )


def passes(value: float) -> Finding:
    return Finding(status="passed", value=value)


def fails(measured: Measured, *, options: Iterable[str]) -> Finding:
    """Holds the verdict at `not_proven`, and the incumbent's too if it is among the `options` in doubt."""
    return Finding(status="failed", measured=measured.model_dump(exclude_unset=True), options=list(options))
