"""Results over time: the metrics of each calendar period, the outlook for new rows, and why the saving changed."""

from typing import Literal

from report.results.base import CaseCount, Estimate, Metrics, Record, Total
from report.results.method import TimeSpan
from report.results.segments import SegmentBin


class PeriodMetrics(Record):
    """Every option's metrics on the test rows of one period.

    Each option has its test metrics, `cumulative_cost`, and `saving` and `cumulative_saving` against the study's
    `periods_against`.
    """

    start: str
    """The first day of the period."""
    end: str
    """The last day of the period."""
    rows: CaseCount
    """The number of test cases in the period."""
    complete: bool = True
    """False where the test rows start late in the period or end early, or some of its rows are pending."""
    merged: bool = False
    """Whether it joins periods with too few rows to show. A row that was alone in its period may lie outside the
    dates."""
    models: dict[str, Metrics]
    """The metrics of each model, by id."""
    baselines: dict[str, Metrics]
    """The metrics of each baseline, by id."""


class PendingPeriod(Record):
    """A period with pending rows: those that are too recent for their outcome to be known."""

    start: str
    """The first day of the period."""
    end: str
    """The last day of the period."""
    rows: int
    """The number of pending rows."""


class SavingInPeriod(Record):
    """An option's saving over a baseline in one of the periods into which a study that is tested by time is cut."""

    span: TimeSpan
    rows: CaseCount
    """The number of cases in the period."""
    in_test: bool
    """Whether its rows are test rows. The others are development rows, on which the policies were chosen."""
    saving: Total[Estimate]
    """The saving after running costs, for as many rows as the test has. Its interval is a normal one at 95%."""


class SavingOverTime(Record):
    """How an option's saving over a baseline varied between the periods of the development and the test rows."""

    periods: list[SavingInPeriod]
    """Three to seven periods, oldest first."""
    next_period: Total[Estimate | None] = None
    """The saving to expect in the next period, on the same scale, with its 95% prediction interval. Null where the
    periods differ by no more than chance would explain, so that the saving's interval is that of the test rows."""
    trend: Literal["rising", "falling"] | None = None
    """The direction of the linear trend that `next_period` follows, if there is a clear one."""
    unanimous: bool = False
    """Whether the interval of `next_period` was cut short of zero, because every period is proven on the same side."""


class Outlook(Record):
    """What to expect of the rows of one period that have scores but no outcome."""

    start: str | None
    """The first day of the period. Null where the rows have no dates."""
    rows: CaseCount
    """The number of these rows."""
    pending: bool
    """Whether some are among the newest rows, whose outcome is still to come."""
    flagged: float | None
    """The share of these rows that the option flags."""
    psi: float
    """The population stability index of their scores against those of the labelled rows."""
    saving: float | None
    """The expected saving of `option` over `against` on these rows, if the scores mean what they did. It is no
    proof, so no verdict depends on it."""
    withheld: bool
    """Whether `saving` is left out because the scores have shifted too far from those of the labelled rows."""
    option: str
    """The id of the option that decides the rows."""
    against: str | None
    """The id of the baseline that the saving is measured against."""


class RealisedOutlook(Record):
    """An earlier build's outlook for one period, beside what happened once the outcomes were known."""

    start: str
    """The first day of the period."""
    rows: CaseCount
    """The number of rows in that outlook. Both savings are for so many rows."""
    expected: float
    """The saving that the outlook expected."""
    came: Estimate
    """The saving that was realised."""


ChangeCause = Literal["volume", "rate", "mix", "performance"]
"""Why a saving changed: the number of rows, the rate of positives, the mix of cases, or the model's performance."""


class GroupChange(SegmentBin):
    """The change in the saving within one group of a segment."""

    segment: str
    """The name of the segment."""
    change: float
    """The change in the saving on the group's rows. Groups of different segments overlap."""


class SavingChange(Record):
    """Why the saving of the latest complete period differs from that of the earlier ones.

    The saving is that of `option` against the study's `periods_against`. Each pair of numbers gives the earlier
    periods and then the latest.
    """

    option: str
    """The id of the incumbent, or else of the chosen model."""
    start: str
    """The first day of the latest complete period."""
    earlier_periods: int
    """The number of complete periods before the latest or, where the option has a `decline`, before that."""
    earlier_end: str
    """The last day of the earlier periods."""
    saving: tuple[float, float]
    """The saving in one period. The earlier periods are averaged."""
    rows: tuple[float, float]
    """The number of rows in one period. The earlier periods are averaged."""
    positive_rate: tuple[float, float] | None = None
    """The share of positives, with two classes."""
    parts: dict[ChangeCause, Estimate]
    """The change in `saving`, split by cause. `rate` needs classes, and `mix` needs segments or costs per row."""
    segment: str | None = None
    """The segment whose mix is counted: the one that moved the saving most clearly."""
    causes: list[ChangeCause] = []
    """The parts that are significant and large enough to name. Those in the direction of the change come first, from
    the largest down, and then any that offset it."""
    groups: list[GroupChange] = []
    """Up to three groups that account for significantly more than their share of the change."""
