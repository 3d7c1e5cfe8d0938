"""What is known of one model or baseline. Figures come from the test rows unless they say otherwise."""

from typing import Any, Literal

from pydantic import Field

from report.results.base import Curve, Figure, Figures, Per, Record, Text, lowest_of

# A threshold: a number, None for never, or "always".
Cut = float | Literal["always"] | None


class Recalibration(Record):
    """Several classes: the probabilities that an option's output stands for."""

    power: float = 1
    shifts: list[float] = []
    """A class's probability is in proportion to (the given one + 0.0001) ^ `power` × e ^ its shift."""
    rates: list[list[float]] = []
    """In place of those: the share of each class for each predicted label or, for `by_stake`, among all rows."""


class Policy(Record):
    """How an option's output becomes a decision."""

    on: Literal["score", "gain"] = "score"
    """What `low` and `high` are thresholds on. With several classes only `low` counts, and is on the gain."""
    low: Cut = None
    """On the score: pass below it, review from it. On the gain: the expected gain that a review must exceed."""
    high: Cut = None
    """On the score: act from it. On the gain: the expected gain that acting must exceed. A row gets whichever of the
    two exceeds its threshold by more."""
    calibration: Curve | None = None
    """On the gain: scores and the probabilities that they stand for, joined by straight lines. None: as given."""
    recalibration: Recalibration | None = None
    ties: float | None = None
    """On the gain: the share of the rows just at a threshold that are taken, at random."""
    mix: tuple[float, float] | None = None
    """The `blind` baseline: the shares reviewed and acted on, at random."""
    thinning: tuple[float, float] | None = None
    """A baseline over a limit: the shares of its reviews and of its actions that are carried out, at random."""
    constant: float | None = None
    """The prediction of the `mean` and `median` baselines of a regression; the class index of a baseline with one
    class; the probability that `by_stake` gives every row."""
    margin: float | None = None
    """Numbers, where `over` and `under` differ: added to every prediction for the `margin` figures."""
    origin: Literal["tuned", "fixed", "implied", "none"] = "none"
    """Chosen by cost on development rows, given in the config, implied by the costs, or with nothing to choose."""
    fallback: "Policy | None" = None
    """That of the baseline which decides the rows on which the option gives no answer."""

    @property
    def reviews(self) -> bool:
        """Whether its thresholds leave room for a review."""
        return self.low is not None and (self.on == "gain" or self.low != self.high)


class Unanswered(Record):
    """The test rows on which an option gives no answer. Its costs include them; the figures of its scores do not."""

    baseline: str
    """The fallback, which decides them."""
    rows: int
    share: float
    cost: float


class FoldFigures(Record):
    """One metric on development rows, fold by fold. `cost` is per row."""

    folds: list[float | None]
    """Empty where there are more than 100 folds, or they are single rows: `mean` is then that of all rows pooled."""
    mean: float | None
    std: float | None
    training: float | None = None
    """The mean on the rows that each fold's fit was trained on."""


class ThresholdRow(Record):
    threshold: float
    tp: int
    fp: int
    fn: int
    tn: int
    flagged: Figure
    """As a share."""
    precision: Figure
    recall: Figure
    cost: Figure
    scenarios: dict[str, Figure]


class ClassRow(Record):
    """A line of the per-class table."""

    precision: Figure
    recall: Figure
    f1: Figure
    support: int


def _shares(confusion: dict[str, Any]) -> list[list[float]]:
    return [[count / (sum(row) or 1) for count in row] for row in confusion.get("counts", ())]


def _costliest(confusion: dict[str, Any]) -> list[tuple[int, int]]:
    counts, costs = confusion.get("counts", ()), confusion.get("costs", ())
    # Only where there is a column for each class is a cell off the diagonal an error.
    size = len(counts)
    if size < 3 or len(costs) != size or any(len(row) < size for row in (*counts, *costs)):
        return []
    cells = [(i, j) for i, row in enumerate(counts) for j, count in enumerate(row[:size]) if i != j and count]
    return sorted(cells, key=lambda cell: (-costs[cell[0]][cell[1]], -counts[cell[0]][cell[1]]))


class Confusion(Record):
    """Rows are true classes. Columns are pass, review and act for two classes, else the predicted classes and,
    where it has a price, review."""

    counts: list[list[int]]
    costs: list[list[float]]
    classes: list[ClassRow]
    macro: ClassRow
    weighted: ClassRow
    shares: list[list[float]] = Field(default_factory=_shares)
    """Each count as a share of its row."""
    costliest: list[tuple[int, int]] = Field(default_factory=_costliest)
    """Several classes: the row and column of each error that occurs, the costliest first."""


class Zone(Record):
    """The rows that a two-class policy passes, sends to review or acts on."""

    rows: int
    share: float
    positive_rate: Figure
    cost: float
    at_volume: float | None = None
    """Rows in one `volume.per`."""


class Point(Record):
    """Where a policy stands on the curves; reviewed rows count as flagged."""

    flagged: float
    false_alarm_rate: float | None
    recall: float | None
    precision: float | None


class ReliabilityBin(Record):
    predicted: float
    observed: Figure
    rows: int


class Lean(Record):
    """On a flat optimum, the policy that flags fewest among those that cannot be told from the chosen one."""

    policy: Policy
    flagged: float
    cost: Figure
    extra_cost: Figure
    """Over the chosen policy."""


class Profit(Record):
    """Against doing nothing: `gain` is `returned` less `spend`."""

    spend: float
    returned: float
    gain: Figure
    gain_at_volume: float | None = None


class Example(Record):
    """The arithmetic of a policy on the gain, for one of the rows that it was chosen on."""

    score: float
    probability: float
    costs: dict[str, float]
    """Those that vary by row, by the config's keys."""
    gain: float
    """Expected, of acting over letting pass."""
    review_gain: float | None
    decision: Literal["pass", "review", "act"]


class Quantile(Record):
    level: float
    pinball: Figure
    """The mean of level × the shortfall and (1 − level) × the excess."""
    below: Figure
    """The share of outcomes at or under it."""


class Ordering(Record):
    """Deciding on the quantile that the costs call for, in place of the predicted number."""

    level: float
    """under / (over + under); its mean where that varies by row."""
    within: bool
    """It lies between the levels that are given. If not, the nearest stands in."""
    cost: Figure
    gain: Figure
    """Over the predicted number."""
    against: str
    """The baseline that is cheapest with its margin."""
    saving: Figure


class Running(Record):
    """The cost of keeping the option in use."""

    amount: float
    """For an expression, its mean over the test rows."""
    per: Per | Literal["row"]
    expression: str | None = None
    on_test_rows: float
    """The part of it that falls on as many rows as were tested, at the stated volume."""


class About(Record):
    """What the predictions cannot tell of an option."""

    label: Text | None = None
    source: Literal["estimator", "column", "file", "rule", "builtin"]
    """A built-in baseline is known by its id."""
    definition: str | None = None
    """The import path, column, file name or expression."""
    params: dict[str, Any] = {}
    """Those of the config, with the ones that a search picked for the final fit."""
    searched: list[str] = []
    running: Running | None = None
    fallback_rows: int = 0
    """Seasonal baselines: test rows that lacked last season's value and used the last one."""


class OptionDetails(Record):
    """The figures that depend on the kind of study."""

    test: Figures
    expected: bool = False
    """It decides at random: costs are expected values and counts are rounded ones."""
    margin: Figures | None = None
    """Numbers: the figures with `policy.margin` added, and `gain`, which is what the margin saves."""
    confusion: Confusion | None = None

    at_default: Figures | None = None
    """Probabilities: the figures at 0.5 or, where several classes were recalibrated, without that; and `gain`, which
    is what the policy saves over it."""
    zones: dict[Literal["pass", "review", "act"], Zone] = {}
    point: Point | None = None
    roc: Curve | None = None
    """False-alarm rate and recall."""
    precision_recall: Curve | None = None
    """Recall and precision."""
    cost_by_share: Curve | None = None
    """The share flagged and the cost of one threshold, without review, on the rows that `Study.tuned_on` names."""
    cheapest_share: float | None = lowest_of("cost_by_share")
    cost_by_threshold: Curve | None = None
    cheapest_threshold: float | None = lowest_of("cost_by_threshold")
    """The lowest point of that curve. The policy is not chosen by it."""
    thresholds: list[ThresholdRow] = []
    """On the rows that `Study.tuned_on` names."""
    reliability: list[ReliabilityBin] = []
    lean: Lean | None = None
    examples: list[Example] = []
    profit: Profit | None = None
    quantiles: list[Quantile] = []
    ordering: Ordering | None = None

    windows: list[Figures] = []
    """Forecast: one for each of `Study.forecast.windows`."""
    steps: Curve | None = None
    """Forecast: the step ahead and the MAE."""


class Option(OptionDetails, About):
    output: Literal["probability", "score", "label", "number", "none"]
    policy: Policy
    outer_policies: list[Policy] = []
    """With `test = "cross"`: the policy of each outer fold. They gave the figures; `policy` is chosen on all rows."""
    fallback: Unanswered | None = None
    within_limits: bool = True
    cost_within_limits: float | None = None
    """Where it passes a limit on the test rows: its cost there if only as much as fits were carried out, at random."""
    cost_per_row: float | None
    """None where an experiment cannot price it."""
    cost_at_volume: float | None = None
    """In one `volume.per`."""
    development_cost: float | None = None
    """Per row: what the model was chosen by."""
    savings: dict[str, Figure] = {}
    """Against each baseline. Models and the incumbent have them."""
    margin_savings: dict[str, Figure] = {}
    cv: dict[str, FoldFigures] = {}

    @property
    def running_cost(self) -> float:
        """On the test rows."""
        return self.running.on_test_rows if self.running else 0

    def surcharge(self, test_rows: int) -> float:
        """What the cost of its decisions on the test rows leaves out: running it, and keeping to the limits."""
        limited = (
            0 if self.cost_within_limits is None else self.cost_within_limits - (self.cost_per_row or 0) * test_rows
        )
        return self.running_cost + max(limited, 0)
