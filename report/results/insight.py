"""What the report adds to the verdict: who bears the errors, what if, and why.

All of it is about the study's `subject`, and savings are against the baseline of its verdict.
"""

from typing import Literal

from report.results.base import Curve, Figure, Figures, Record, lowest_of
from report.results.codes import Outcome
from report.results.option import Policy


class SegmentGroup(Record):
    kind: Literal["value", "range", "missing", "pooled"]
    label: str | None = None
    low: float | None = None
    """The least value in a range."""
    high: float | None = None
    """The greatest value in a range."""
    rows: int
    figures: dict[str, Figure]
    """`cost`, `cost_per_row` and `saving`; `flagged`, `false_alarm_rate` and `miss_rate` for two classes,
    `error_rate` for several, `mae` and `bias` for numbers."""
    burdens: list[str] = []
    """The figures in which the group carries more than its share."""


class Price(Record):
    """One cost of the config."""

    mean: float
    """The cost itself, or its mean over the test rows."""
    expression: str | None = None


class Scenario(Record):
    costs: dict[str, Price]
    """Those that differ from the study's."""
    cost: Figure
    """Of the recommended model and policy."""
    against: str
    baseline_cost: Figure
    saving: Figure
    outcome: Outcome
    best_model: str
    """Chosen afresh under the scenario's costs, as is its policy."""
    best_policy: Policy
    best_cost: Figure
    regret: Figure
    """What the recommended policy costs over the scenario's own."""
    limits: dict[Literal["flagged", "reviewed"], float] | None = None
    """As shares, where they differ from the study's. The recommended model's policy is then chosen for them."""
    extra_cost: float = 0
    """On the test rows. `outcome` counts it, and `saving` does not."""
    gain: Figure | None = None
    """With `limits`: what they save over the study's own, less `extra_cost`."""


class BreakEven(Record):
    """The values of one cost between which the recommended policy beats every baseline; None where there is no end.

    For a cost that varies by row they are its mean. The decisions are held, and chance is left aside.
    """

    low: float | None
    high: float | None


class Grade(Record):
    """A band of scores, with its lower edge."""

    low: float | None
    high: float | None
    rows: int
    expected: float | None
    """Positives, by the sum of the probabilities. None for raw scores, and with `prevalence`."""
    observed: int
    p_value: float | None
    """Jeffreys's, one-sided: it is small where there are more positives than the scores allow."""


class Sensitivity(Record):
    """The saving of the recommended policy as the cost of a miss (or of a unit under) changes and the rest stay."""

    ratio: float
    """As assumed: a miss over a false alarm, or a unit under over a unit over."""
    saving: Curve
    """The ratio, and the saving against the baseline that is cheapest at that ratio."""
    wins: bool
    """Whether the saving is positive at the assumed ratio. If not, the bounds are None."""
    low: float | None
    """The ratios between which it stays positive; None where it does so to the end of the curve."""
    high: float | None


class LiftRow(Record):
    """A tenth of the test rows, highest scores first. Tied scores stay together, so there may be fewer than ten."""

    share: float
    """Cumulative, like `recall`."""
    rows: int
    positives: int
    positive_rate: float
    lift: float
    recall: float


class Capacity(Record):
    """The lowest cost that each limit would allow, on the rows that `Study.tuned_on` names."""

    flagged: Curve
    reviewed: Curve | None = None
    enough_flagged: float | None = lowest_of("flagged", within=0.01)
    """The least limit that gives 99% of what capacity can save."""
    enough_reviewed: float | None = lowest_of("reviewed", within=0.01)


class Importance(Record):
    """How much the cost rises when a feature is shuffled among development rows, scaled to the number of test rows."""

    rows: int
    """How many development rows were used."""
    features: dict[str, Figure]
    """The largest first; at most 50."""


class Comparison(Record):
    """What the chosen model saves over another."""

    saving: Figure
    tied: bool


class PeriodFigures(Record):
    """Each option has its test figures, `saving` and `cumulative_saving` against `Study.periods_against`, and
    `cumulative_cost`."""

    start: str
    end: str
    rows: int
    complete: bool = True
    """False where the test rows start late in it or end early, or some of its rows are pending."""
    models: dict[str, Figures]
    baselines: dict[str, Figures]


class PendingPeriod(Record):
    start: str
    end: str
    rows: int
    """Those whose outcome is not yet known."""


class Retuning(Record):
    """The incumbent's policy chosen afresh on the earlier periods, and tried on the latest."""

    policy: Policy
    saving: Figure
    pays: bool
    """The saving's lower bound is above zero."""
