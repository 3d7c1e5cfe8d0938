"""The `Check` class, the evidence that a check may read, and the function that runs a task's checks.

A check looks for one reason to distrust an evaluation. Its result is a `Finding`, which is stored in results.json.
"""

import json
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal, cast, get_args

import numpy as np
from pydantic import ConfigDict

from report.evaluation.base import Evaluation
from report.language import Notation, Translator
from report.planning.records import FittedStudy
from report.results import Finding, Study, StudyEvidence
from report.results.base import Estimate, FindingStatus, Record

if TYPE_CHECKING:
    from report.tasks.base import Task

NOT_APPLICABLE = Finding(status="not_applicable")
PASSED = Finding(status="passed")

MAX_NAMED = 3
"""The most columns, models or groups that a finding names. It is a judgement: more make a sentence hard to read."""

Severity = Literal["flatters", "qualifies", "minor"]
"""How a problem bears on the reported saving, gravest first: it overstates it, limits its scope, or leaves it alone."""


@dataclass(frozen=True)
class Evidence:
    """Everything that a check may read."""

    study: StudyEvidence
    """The study's results, complete but for the findings."""
    fitted_study: FittedStudy
    evaluation: Evaluation
    past: Sequence[Study]
    """The study's results in earlier builds, oldest first."""

    @property
    def task(self) -> "Task":
        """The study's task."""
        return self.evaluation.spec.task

    def test_metric(self, option: str, key: str) -> Estimate:
        """Return an option's metric on the test rows. `key` is the metric's name, such as "auc"."""
        return cast(Estimate, self.study.options[option].test[key])

    @property
    def class_sizes(self) -> dict[str, int]:
        """The number of test rows of each class, by label. It is empty unless the options predict classes.

        The counts are unweighted, because sampling error depends on the rows that were observed.
        """
        classes = self.study.classes
        if not self.study.options[self.study.subject].confusion or not classes:
            return {}
        sizes = np.bincount(self.evaluation.test.truth, minlength=len(classes))
        return dict(zip(classes, sizes.tolist(), strict=True))


@dataclass(frozen=True)
class FindingText:
    """The translated sentences that explain a warning or a failure."""

    cause: str
    """What was found. If the check failed, the decision page shows this, so it must then be clear to a manager."""
    consequence: str
    """Why it matters."""
    remedy: str
    """What the analyst should do. It gives the config line that fixes the problem, if there is one."""
    caveat: str = ""
    """What was found, in brief and for a manager. The decision page shows it if it could change the advice."""
    next_step: str = ""
    """What the manager should do or ask for, with no config key. In an alert, it follows the caveat."""


class Criterion(dict[str, float]):
    """A check's limits by name, with the sentence that says when the check is raised.

    The check and the message read the same numbers, so they cannot disagree. In the message, a limit of 0.05 is written
    as "0.05" by `{name}`, as "5%" by `{name:%}`, and as "5" (percentage points) by `{name:points}`.
    """

    def __init__(self, message: str, **limits: float) -> None:
        super().__init__(limits)
        self.message = message

    def to_text(self, say: Translator) -> str:
        """Return the translated message with the limits filled in."""
        limits = {name: _FormattableLimit(value, say) for name, value in self.items()}
        return say(self.message, **limits)


@dataclass(frozen=True)
class _FormattableLimit:
    """A number that understands the format specifiers of a `Criterion`, in the report's language."""

    value: float
    say: Translator

    def __format__(self, format_spec: str) -> str:
        if format_spec == "%":
            return self.say.share(self.value, 0)
        scale = 100 if format_spec == "points" else 1
        return self.say.exact(round(self.value * scale, 9))  # Rounding removes floating-point noise.


class Measurement(Record):
    """The base class of what checks measure. Its fields become keys of `Finding.measured` in results.json."""

    # A check that cannot measure something passes, and its NaN must not stop the build.
    model_config = ConfigDict(allow_inf_nan=True)


class Check(Measurement):
    """One test of whether an evaluation can be trusted, together with the sentences that explain its result.

    A check is used twice. During the evaluation, `run` measures something and stores it in an instance, whose fields
    are saved in `Finding.measured`. When a document is rendered, perhaps years later, the instance is rebuilt from that
    dict and `describe` puts it into words. So whatever a sentence needs must be in a field or in the study's results.

    To write a check:

    1. Subclass `Check`, and set `code`, `title`, `limit`, `consequence` and `remedy`. Mark the texts with `N_`.
    2. Declare a field for each thing that it measures.
    3. Implement `run`. Return `NOT_APPLICABLE` or `PASSED`, or make an instance and return its `warn_if` or `fail`.
       A statistical check should require both a significant p-value and an effect that is large enough to matter.
    4. Implement `describe_cause`. Override `describe_remedy` or `describe_caveat` if those vary too, or `describe` if
       all the sentences do.
    5. Add the class to `Task.checks` of the tasks that need it, and describe it in docs/findings.md.
       Then run scripts/messages.py, and translate the new messages.

    For example::

        class ManyModels(Check):
            code = "many_models"
            title = N_("too many models")
            limit = Criterion(N_("The study has more than {models} models."), models=20)
            severity = "minor"
            value_field = "models"
            consequence = N_("The best of many models owes something to chance.")
            remedy = N_("Compare fewer models.")

            models: int

            @classmethod
            def run(cls, evidence: Evidence) -> Finding:
                n_models = len(evidence.study.models)
                return cls(models=n_models).warn_if(n_models > cls.limit["models"])

            def describe_cause(self, study: Study, say: Translator) -> str:
                return say("The study compares {n} models.", n=say.count(self.models))
    """

    code: ClassVar[str]
    """The key of the finding in results.json, and under `accept` in a config."""
    title: ClassVar[str]
    """The problem that the check looks for, in a few words that can follow "No sign of". It starts in lower case."""
    limit: ClassVar[Criterion]
    """The limits beyond which the check warns or fails."""
    value_field: ClassVar[str] = ""
    """The name of the field that the table of checks shows beside the limit."""
    value_notation: ClassVar[Notation] = "count"
    """How that table writes the value."""
    severity: ClassVar[Severity] = "flatters"
    """The severity orders the findings. The decision page gives no caveat for a minor one."""
    depends_on_subject: ClassVar[bool] = False
    """Whether the finding depends on the subject, which is the option that the study's details are about.

    Such a check is run a second time, with the incumbent as the subject."""
    explains: ClassVar[tuple[str, ...]] = ()
    """The codes of the checks that fail as a mere symptom of this problem. Their remedies would then mislead."""
    consequence: ClassVar[str]
    """Why the problem matters. Like the three below, it fills the field of that name in `FindingText`."""
    remedy: ClassVar[str]
    caveat: ClassVar[str] = ""
    next_step: ClassVar[str] = ""
    """A check that has a next step and no caveat shows its cause to the manager."""

    @classmethod
    @abstractmethod
    def run(cls, evidence: Evidence) -> Finding:
        """Examine the evidence and return the finding."""

    def describe_cause(self, study: Study, say: Translator) -> str:
        """Return the sentences that say what was found."""
        return ""

    def describe_remedy(self, study: Study, say: Translator) -> str:
        """Return the sentences that tell the analyst what to do."""
        return say(self.remedy)

    def describe_caveat(self, study: Study, say: Translator) -> str:
        """Return what the decision page says of a warning or an accepted failure. It is empty if that says nothing."""
        if self.caveat:
            return say(self.caveat)
        return self.describe_cause(study, say) if self.next_step else ""

    def describe(self, study: Study, say: Translator) -> FindingText:
        """Return all the sentences for a warning or a failure."""
        return FindingText(
            cause=self.describe_cause(study, say),
            consequence=say(self.consequence),
            remedy=self.describe_remedy(study, say),
            caveat=self.describe_caveat(study, say),
            next_step=say(self.next_step) if self.next_step else "",
        )

    def passing_note(self, study: Study, say: Translator) -> str | None:
        """Return a remark that is worth printing even though the check passed, if there is one."""
        return None

    @property
    def displayed_value(self) -> float | None:
        """The value that the table of checks shows beside the limit, unless the finding has a `value`."""
        return getattr(self, self.value_field, None)

    def warn_if(self, condition: object, value: float | None = None, *, options: Iterable[str] = ()) -> Finding:
        """Return a finding with these measurements: a warning if `condition` is true, and otherwise a pass.

        `value` is shown beside the limit. `options` are those that the finding is about, if not the whole study.
        Fields that were left at their defaults are not stored.
        """
        status: FindingStatus = "warning" if condition else "passed"
        return Finding(status=status, measured=self.model_dump(exclude_unset=True), value=value, options=list(options))

    def fail(self, options: Iterable[str]) -> Finding:
        """Return a failed finding with these measurements, which makes the advice "mend": fix the problem first.

        `options` are those whose results are in doubt. The incumbent stays in use unless it is among them.
        """
        return self.warn_if(True, options=options).replace(status="failed")


def config_line(key: str, value: object) -> str:
    """Return a line of TOML that sets a config key, for a remedy to quote.

    >>> config_line("period", {"column": "day", "label_delay": "30d"})
    'period = { column = "day", label_delay = "30d" }'
    >>> config_line("column", {"very low": "p0"})
    'column = { "very low" = "p0" }'
    """
    if isinstance(value, dict):
        entries = ", ".join(config_line(_toml_key(inner_key), inner_value) for inner_key, inner_value in value.items())
        return f"{key} = {{ {entries} }}"
    # JSON's strings, numbers and lists are valid TOML.
    return f"{key} = {json.dumps(value, ensure_ascii=False)}"


def _toml_key(key: str) -> str:
    """Return a table's key as TOML must spell it, which is in quotes unless it is a plain word."""
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else json.dumps(key, ensure_ascii=False)


def passed_with_value(value: float) -> Finding:
    """Return a passed finding that stores nothing but the value to show beside the limit."""
    return Finding(status="passed", value=value)


def checks_by_code(task: "Task") -> dict[str, type[Check]]:
    """Return a task's checks by code, gravest first. Within a severity, the later ones in `Task.checks` come first."""
    by_code = {check.code: check for check in task.checks}
    severities = get_args(Severity)
    last_first = reversed(by_code.values())
    ordered = sorted(last_first, key=lambda check: severities.index(check.severity))
    return {check.code: check for check in ordered}


def run_checks(evidence: Evidence, accepted: Mapping[str, str], *, subject_only: bool = False) -> dict[str, Finding]:
    """Run the task's checks, and return their findings by code.

    `accepted` is the config's `accept` table: for some codes, the author's reason to accept a warning or a failure.
    With `subject_only`, only the checks that depend on the subject are run.
    """
    findings_by_code = {}
    for code, check in checks_by_code(evidence.task).items():
        if subject_only and not check.depends_on_subject:
            continue
        findings_by_code[code] = with_acceptance(check.run(evidence), accepted.get(code))
    return findings_by_code | dict.fromkeys(_symptom_codes(findings_by_code, evidence), NOT_APPLICABLE)


def with_acceptance(finding: Finding, reason: str | None) -> Finding:
    """Return a warning or a failure as accepted, if the config gives a reason for that."""
    if reason is not None and finding.status in ("warning", "failed"):
        return finding.replace(status="accepted", accepted=reason)
    return finding


def _symptom_codes(findings_by_code: Mapping[str, Finding], evidence: Evidence) -> Iterator[str]:
    """Yield the codes of the failures that another failure explains. One that alone doubts the incumbent stands."""
    checks = checks_by_code(evidence.task)
    failures = {code: finding for code, finding in findings_by_code.items() if finding.status == "failed"}
    for code, cause in failures.items():
        for symptom_code in failures.keys() & checks[code].explains:
            unexplained_options = set(failures[symptom_code].options) - set(cause.options)
            if evidence.evaluation.incumbent not in unexplained_options:
                yield symptom_code
