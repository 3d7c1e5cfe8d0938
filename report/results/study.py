"""The results of one study.

They are built up in layers, each a subclass of the one before: what the task adds, what else is known of the subject,
all that can be recomputed from the predictions, what the data and the checks add, and finally the advice.
"""

from typing import Literal, Self

from report.results.analyses import BreakEven, CapacityCurves, Grade, Importance, ModelComparison, Reliance, Scenario
from report.results.assumptions import Assumptions
from report.results.base import CalendarUnit, CaseCount, Estimate, Language, Record, Text, TunedTotal, VerdictOutcome
from report.results.curves import LearningPoint, PartialDependence
from report.results.experiment import ArmsDetails, ExperimentDetails
from report.results.extensions import OwnExhibit, OwnMetric
from report.results.forecast import ForecastDetails
from report.results.method import MethodNames, RowCounts, TimeSpan, ValidationMethod
from report.results.option import Option
from report.results.periods import Outlook, PendingPeriod, PeriodMetrics, RealisedOutlook, SavingChange
from report.results.policy import Choice
from report.results.profile import ColumnProfile
from report.results.regression import ErrorDistribution, RateDetails
from report.results.segments import SegmentGroup
from report.results.verdict import Advice, Finding, Verdict
from report.results.weak_spots import WeakSpot


class Noun(Record):
    """What a row, or a positive, is called in one language."""

    one: str
    """The singular."""
    other: str
    """The plural."""
    gender: Literal["m", "f"]
    """The grammatical gender, which Catalan and Spanish need."""


class StudyDetails(Record):
    """The results that only some tasks have. They are about the study's subject."""

    positive_rate: float | None = None
    """The share of positives among the test rows, or the stated prevalence. Only with two classes."""
    capacity: CapacityCurves | None = None
    grades: list[Grade] = []
    """The expected and observed positives in each band of scores."""
    errors: ErrorDistribution | None = None
    estimate: RateDetails | None = None
    """The calibration of rates that are judged by a loss."""
    forecast: ForecastDetails | None = None
    effect: Estimate | None = None
    """An experiment's mean change in the target from acting, over all rows that could get either arm."""
    success_rate: Estimate | None = None
    """The share of the costly outcomes that acting turns into the other class, in an experiment with two classes."""
    experiment: ExperimentDetails | None = None
    effects: dict[str, Estimate] = {}
    """The effect of each arm of an experiment against its control. The intervals hold simultaneously at 95%."""
    arms: ArmsDetails | None = None
    blanket: Verdict | None = None
    """An experiment's verdict with no model: giving all rows the best arm, as `model`, against the control, or the
    reverse. A baseline of the config stands here if it is proven against both."""


class SubjectMetrics(StudyDetails):
    """All the results that are about the study's subject."""

    comparisons: dict[str, ModelComparison] = {}
    """The subject compared with each other model, by id."""
    scenarios: dict[str, Scenario] = {}
    """The results under other costs or limits, by the scenario's id."""
    break_even: dict[str, BreakEven] = {}
    """The break-even range of each cost and rate. Empty unless the policy is the cheapest at the assumed values."""
    segments: dict[str, list[SegmentGroup]] = {}
    """The groups of each segment, with their metrics."""


class StudyMetrics(SubjectMetrics):
    """All the results that follow from the predictions and the chosen policies. `verify` recomputes them."""

    kind: str
    """The name of the task."""
    classes: list[str] = []
    """The labels of the classes. With two, the negative comes first."""
    present: Literal["cost", "profit"] = "cost"
    """Whether the documents show costs, or spend and return against doing nothing."""
    assumptions: Assumptions
    methods: MethodNames = MethodNames()
    repeated_looks: bool = False
    """Whether the study is of a sort that a schedule judges again and again, so that a change needs stronger proof."""
    margins_applied: bool = False
    """Whether every option's cost includes its safety margin. Error metrics are still those of the bare predictions."""
    runs_of_time: int | None = None
    """The number of consecutive blocks into which the test rows were cut, so that intervals allow for dependence in
    time."""

    verdict: Verdict
    """The verdict on the chosen model."""
    incumbent: Verdict | None = None
    """Whether the incumbent still pays: its verdict, as `model`, against the other baselines."""
    retuned: Verdict | None = None
    """Whether moving the incumbent's threshold pays: the verdict on `incumbent_retuned`, as `model`, against the
    incumbent and the other baselines."""
    subject: str
    """The id of the option that the details and the findings are about: the model that would be adopted, or else the
    incumbent, or else the chosen model."""
    models: dict[str, Option]
    """The candidate models, by id."""
    baselines: dict[str, Option]
    """The config's baselines and the built-in ones, by id."""

    tuned_on: Literal["development", "test"]
    """The rows behind the threshold tables and the cost and capacity curves."""
    tuned_rows: CaseCount
    """The number of those rows."""
    tuned_costs: TunedTotal[dict[str, float]] = {}
    """Each option's cost on those rows."""

    every: CalendarUnit | None = None
    """The length of a period."""
    periods: list[PeriodMetrics] = []
    """The latest 200 periods, oldest first."""
    periods_omitted: int = 0
    """The number of older periods, which the totals and the cumulative metrics still include."""
    pending: list[PendingPeriod] = []
    """The periods that have rows within `label_delay` of the newest date."""
    periods_against: str | None = None
    """The id of the baseline that the periods' savings are measured against: the cheapest on the test rows, other than
    the incumbent."""
    change: SavingChange | None = None
    """Why the saving changed, where there are two complete periods or more."""

    side_choices: dict[str, list[Choice]] = {}
    """The choices that were made for what-if analyses, by the key of the results that they gave."""

    @property
    def options(self) -> dict[str, Option]:
        """The models and then the baselines, by id."""
        return self.models | self.baselines

    @property
    def incumbent_id(self) -> str | None:
        """The id of the incumbent, if there is one."""
        return self.incumbent.model if self.incumbent else None

    @property
    def default_option(self) -> str:
        """The id of the option whose test rows a user gets unasked: the judged model, or else the subject.

        Without a judged model that has a cost, the subject is the incumbent.
        """
        model = self.verdict.model
        return model if model and model in _priced_options(self.models) else self.subject

    @property
    def has_negative_cost(self) -> bool:
        """Whether some option has a negative cost, which means that it brings in money."""
        return any((option.cost_per_row or 0) < 0 for option in self.options.values())

    @property
    def latest_period(self) -> PeriodMetrics | None:
        """The latest complete period or, if none is complete, the latest. None if there are no periods."""
        complete = [period for period in self.periods if period.complete]
        candidates = complete or self.periods
        return candidates[-1] if candidates else None

    @property
    def subject_verdict(self) -> Verdict:
        """The verdict whose `model` is the subject."""
        if self.incumbent and self.subject == self.incumbent_id:
            return self.incumbent
        return self.verdict


class StudyEvidence(StudyMetrics):
    """All that the advice rests on: the metrics, the findings, and the facts that come from the data and the config."""

    title: Text | None = None
    """The study's title, as the config gives it."""
    remarks: Text | None = None
    """The analyst's own remarks, as the config gives them."""
    data_origin: Text | None = None
    """Where the data comes from, in the user's words."""
    target: str
    """The column that is predicted."""
    unit: dict[Language, Noun] = {}
    """What a row is called, by language."""
    positive_unit: dict[Language, Noun] = {}
    """What a positive is called, by language."""
    target_unit: Text | None = None
    """What a numeric target counts, such as "kWh"."""
    actions: dict[Literal["act", "pass"], Text] = {}
    """The user's verbs for the two decisions."""
    covers: TimeSpan | None = None
    """The dates of the rows that were kept."""
    rows: RowCounts
    method: ValidationMethod
    findings: dict[str, Finding] = {}
    """The result of each check, by its code."""
    incumbent_findings: list[str] = []
    """The codes of the findings that are raised about the incumbent, whether or not it is the subject."""
    warning: dict[str, float] = {}
    """Each option's lead time, with `events`: the median time from its first alarm in an event to the last row."""
    weak_spots: list[WeakSpot] = []
    """The segments in which a baseline is proven cheaper than the judged model or the subject, the costliest first."""
    importance: Importance | None = None
    partial_dependence: dict[str, PartialDependence] = {}
    """How the subject's predictions respond to each of its most important features, the most important first."""
    learning_curve: list[LearningPoint] = []
    """A model's costs at several sizes of training data, the smallest first, if the config asks for them."""
    learning_curve_of: str | None = None
    """The id of that model: the judged one if it is fitted here, and otherwise the cheapest option that is."""
    profile: dict[str, ColumnProfile] = {}
    """The profile of each feature, whether or not a model of the study is fitted on it."""
    profile_between: Literal["period", "test"] | None = None
    """The rows between which drift is measured. `period`: the latest complete period and the earlier ones. `test`: the
    test and the development rows."""

    own_metrics: dict[str, OwnMetric] = {}
    """The metrics that the config adds, by name."""
    own_checks: list[str] = []
    """The codes of the findings that come from the config's `checks`."""
    exhibits: list[OwnExhibit] = []
    """What the config's `exhibits` returned."""

    test_rows_hash: str = ""
    """A hash that tells whether another build scored the same test rows."""
    data_hash: str | None = None
    """A hash that tells whether another build drew its test rows from the same data."""
    choices_hash: str = ""
    """A hash that tells whether another build used the same models, policies and features."""

    @property
    def headline_rows(self) -> float:
        """The number of rows that the headline saving is for: those of one `volume.per`, or else the test rows."""
        volume = self.assumptions.volume
        return volume.count if volume else self.rows.n_test_cases

    @property
    def raised_codes(self) -> list[str]:
        """The codes of the findings that warn or fail. An accepted finding is not among them."""
        return [code for code, finding in self.findings.items() if finding.status in ("warning", "failed")]

    @property
    def accepted_codes(self) -> list[str]:
        """The codes of the findings that were raised, and for which the config gives a reason."""
        return [code for code, finding in self.findings.items() if finding.status == "accepted"]

    def raised_codes_about(self, option: str) -> list[str]:
        """Return the codes of the raised findings that are about this option or about the whole study."""
        codes = []
        for code in self.raised_codes:
            concerned = self.findings[code].options
            if not concerned or option in concerned:
                codes.append(code)
        return codes

    @property
    def without_unpriced_options(self) -> Self:
        """The study without the options that have no cost, which happens where an experiment cannot price one."""
        if all(option.cost_per_row is not None for option in self.options.values()):
            return self
        return self.replace(models=_priced_options(self.models), baselines=_priced_options(self.baselines))


def _priced_options(options: dict[str, Option]) -> dict[str, Option]:
    return {name: option for name, option in options.items() if option.cost_per_row is not None}


class Study(StudyEvidence):
    """The complete results of one study: one question on one table."""

    advice: Advice
    reliance: Reliance | None = None
    """The columns that the model relies on, if a fitted or saved model is adopted."""
    outlook: list[Outlook] = []
    """What to expect of the rows that have no outcome yet, by period and oldest first."""
    expected: list[RealisedOutlook] = []
    """The outlooks of earlier builds, beside what came of them."""

    @property
    def deciding_verdict(self) -> Verdict:
        """The verdict from which the advice follows."""
        verdict: Verdict = getattr(self, self.advice.basis)
        return verdict

    @property
    def headline_baseline(self) -> str:
        """The id of the baseline with which the headline compares the judged option."""
        advice = self.advice
        if advice.action in ("adopt", "retune") and advice.against:
            return advice.against
        # Under a `blanket` verdict, the advised baseline is itself the judged option.
        if advice.action == "use_baseline" and advice.basis != "blanket" and advice.option:
            return advice.option
        return self.deciding_verdict.against

    @property
    def doubted_option(self) -> str:
        """The id of the option that a failed check puts in doubt: the judged one, unless only others are named."""
        judged = self.deciding_verdict.model or self.subject
        failures = [finding for finding in self.findings.values() if finding.status == "failed"]
        # A finding that names no option is about the whole study, and so about the judged option too.
        concerns_judged = any(not finding.options or judged in finding.options for finding in failures)
        if concerns_judged or not failures:
            return judged
        return failures[0].options[0]

    def changes_since(self, before: "Study") -> list[str]:
        """Return which of `advice`, `verdict`, `incumbent`, `model` and `policy` differ from an earlier build's."""
        differs = {
            "advice": (before.advice.action, before.advice.option) != (self.advice.action, self.advice.option),
            "verdict": before.verdict.effective_outcome != self.verdict.effective_outcome,
            "incumbent": before._incumbent_outcome() != self._incumbent_outcome(),
            "model": before._chosen_option() != self._chosen_option(),
            "policy": self._policy_differs_from(before),
        }
        return [aspect for aspect, changed in differs.items() if changed]

    def _chosen_option(self) -> str:
        """Return the id of the chosen model or, where the study has no challenger, of the subject."""
        return self.verdict.model or self.subject

    def _incumbent_outcome(self) -> VerdictOutcome | None:
        return self.incumbent.effective_outcome if self.incumbent else None

    def _policy_differs_from(self, before: "Study") -> bool:
        """Return whether the incumbent, or a model that both builds chose, has a different policy."""
        names = []
        if self._chosen_option() == before._chosen_option():
            names.append(self._chosen_option())
        if self.incumbent_id:
            names.append(self.incumbent_id)
        return any(before.options[name].policy != self.options[name].policy for name in names if name in before.options)
