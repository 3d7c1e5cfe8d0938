"""The records of results.json: everything that a document shows, as frozen pydantic models.

They hold codes and numbers, never sentences. The docstrings of the classes and their fields are the descriptions in
schemas/results.schema.json. A few terms recur:

- An *option* is a model or a baseline. The *incumbent* is the baseline that is in use today.
- A *policy* turns an option's output into decisions, for example by a threshold.
- The *subject* is the option that a study's details and findings are about.
- *Development rows* are the training and validation rows, as against the test rows.
- A *saving* is a baseline's cost minus an option's.

The records that many packages use can be imported from here.
"""

from report.results.analyses import BreakEven, Grade, Scenario
from report.results.assumptions import (
    ASSUMED_RATE_KEYS,
    Assumptions,
    Batches,
    LimitName,
    Loss,
    Price,
    Volume,
    price_key_in_config,
)
from report.results.base import (
    DAYS_PER_UNIT,
    AdviceAction,
    Curve,
    Estimate,
    Language,
    Metrics,
    Record,
    UndefinedReason,
    VerdictOutcome,
    VerdictReason,
)
from report.results.classification import ClassMetrics, Confusion, DecisionZone, GainExample, LeanAlternative
from report.results.experiment import ExperimentDetails
from report.results.forecast import (
    FanChartData,
    ForecastDetails,
    ForecastSetup,
    HistoryDefect,
    SeriesChartData,
    SeriesRow,
    Timeline,
    Window,
)
from report.results.method import EventDefinition, MethodNames, RowCounts, TimeSpan, ValidationMethod
from report.results.option import FoldMetrics, Option, OptionDescription, OptionDetails
from report.results.periods import ChangeCause, SavingChange
from report.results.policy import (
    Choice,
    ClassPolicy,
    GainPolicy,
    NumberPolicy,
    Policy,
    RandomPolicy,
    ThresholdPolicy,
    ThresholdValue,
    thresholds_are_money,
)
from report.results.profile import (
    ColumnContents,
    ColumnProfile,
    ColumnReference,
    ColumnType,
    ParseSettings,
    UnknownValues,
)
from report.results.regression import ErrorDistribution, LargeError
from report.results.report import (
    Audit,
    GateResult,
    History,
    InputFingerprint,
    PastBuild,
    PastVerdict,
    Results,
    series_file,
    to_json,
)
from report.results.segments import SegmentBin, SegmentGroup
from report.results.study import Noun, Study, StudyDetails, StudyEvidence, SubjectMetrics
from report.results.verdict import Advice, Decline, Finding, Payback, Verdict
