"""What each check measures. `Finding.measured` holds the fields that were given, as a plain dict."""

from typing import Literal

from pydantic import ConfigDict

from report.results.base import Record


class Measured(Record):
    # A check that cannot measure something passes, and must not stop the build.
    model_config = ConfigDict(allow_inf_nan=True)


class TellingFeature(Measured):
    feature: str
    strength: float
    """The AUC that it reaches alone; for a target that is a number, the R² of ranks."""
    empty: bool
    """It tells by being empty or not."""


class PerfectFit(Measured):
    option: str
    metric: str
    value: float


class TargetLeak(Measured):
    features: list[TellingFeature]
    perfect: list[PerfectFit]
    options: list[str]


class UnknownValues(Measured):
    column: str
    share: float
    handed: str | float | None
    """A value that the encoder does not know. None is a missing one."""
    known: str | float


class UnknownToModel(Measured):
    models: dict[str, list[UnknownValues]]


class DuplicateRows(Measured):
    share: float
    by_chance: float


class GroupOverlap(Measured):
    column: str
    share: float


class TimeIgnored(Measured):
    columns: list[str]


class ShuffledTime(Measured):
    """What `time_ignored` holds for a forecast, which passes it."""

    shuffled_mae: float
    mae: float


class AccuracyMisleads(Measured):
    accuracy: float
    majority: float
    label: str


class TrainingGap(Measured):
    option: str
    metric: str
    training: float
    held: float


class Overfit(Measured):
    models: list[TrainingGap]


class Unstable(Measured):
    rival: str
    lead: float
    spread: float
    won: int
    folds: int


class FewCases(Measured):
    """A test by windows has only `windows`; any other has the rest."""

    windows: int | None = None
    rows: int = 0
    rarest: str | None = None
    rarest_rows: int | None = None
    cross_helps: bool = False


class InvertedScore(Measured):
    option: str
    auc: float


class ScoreInverted(Measured):
    models: list[InvertedScore]


class Calibration(Measured):
    gap: float
    predicted: float
    """In the stretch of scores whose gap is most significant, as is `observed`."""
    observed: float
    rows: int | None = None
    place: Literal["all", "lowest", "middle", "highest"] | None = None
    """Of that stretch among the scores."""
    label: str | None = None
    """Several classes: the class whose expected and observed shares those are, in place of a bin's."""


class ShiftedColumn(Measured):
    role: Literal["target", "score", "feature"]
    name: str
    psi: float
    before: float | None = None
    """The rate of positives, as is `after`, for a target of two classes."""
    after: float | None = None


class Drift(Measured):
    between: str
    """`test` or `period`."""
    count: int = 0
    columns: list[ShiftedColumn] = []
    psi: float | None = None
    """The largest, where nothing moved."""


class BurdenedGroup(Measured):
    segment: str
    group: int
    figures: list[str]


class SegmentBurden(Measured):
    groups: list[BurdenedGroup]


ScenarioChange = Literal["verdict", "model", "policy"]


class CostSensitive(Measured):
    scenarios: dict[str, ScenarioChange]


class MoneyLeft(Measured):
    saving: float
    """What deciding by gain would save, scaled to the number of test rows."""
    low: float
    at_volume: float | None
    fixed: bool
    """The config fixes the threshold, which would have to go."""


class Hindsight(Measured):
    models: int


class ReusedTest(Measured):
    builds: int


class RowsDropped(Measured):
    rows: int
    share: float
    harder: float | None = None


class LabelsLate(Measured):
    column: str
    newest: int
    share: float
    older_share: float


class OutcomesChanged(Measured):
    """Either the rate of positives jumps at the incumbent's `threshold`, or it is too high for `success_rate`."""

    threshold: float | None = None
    below: float = 0
    """The rate just below it, as `above` is just above. With `acted` both are corrected."""
    above: float = 0
    among_acted: float | None = None
    """The recorded rate among the rows acted on."""


class OutcomesUnseen(Measured):
    option: str
    flagged: float
    """The share of the rows that it flags which lack their outcome, as `passed` is of the others."""
    passed: float


class PeriodsMissing(Measured):
    share: float


class Balance(Measured):
    name: str
    difference: float
    """Between the arms' weighted means, in standard deviations; for text, that of the value which differs most."""
    off: bool


class NotRandom(Measured):
    expected: float
    """The share acted on by design, among the rows that could get either arm."""
    observed: float
    share_off: bool
    columns: list[Balance]
    """The 20 features, scores and rules that differ most."""
