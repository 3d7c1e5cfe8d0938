"""The results of one option: a model or a baseline. They are measured on the test rows, unless they say otherwise."""

from typing import Any, Literal

from report.results.base import Curve, Estimate, Metrics, Record, Text, TimeUnit, Total, TunedTotal, curve_minimum_field
from report.results.classification import (
    Confusion,
    DecisionZone,
    GainExample,
    LeanAlternative,
    OperatingPoint,
    Profit,
    ProtectedGroup,
    ReliabilityBin,
    ThresholdRow,
)
from report.results.policy import Policy
from report.results.regression import QuantileMetrics, QuantileOrdering


class UnansweredRows(Record):
    """The test rows on which an option gives no answer. Its costs include them, but the metrics of its scores don't."""

    baseline: str
    """The id of the fallback baseline, which decides these rows."""
    rows: int
    """The number of those rows."""
    share: float
    """Their share of the test rows."""
    cost: Total[float]
    """The cost of the fallback's decisions on them."""
    running_cost: Total[float] = 0
    """What it costs to keep the fallback running, and to call it for these rows."""


class FoldMetrics(Record):
    """One metric on the development rows, for each cross-validation fold. The metric `cost` is per row."""

    folds: list[float | None]
    """The value in each fold. Empty where there are more than 100 folds, or each is a single row."""
    mean: float | None
    """The mean over the folds or, where `folds` is empty, the value on all rows pooled."""
    std: float | None
    """The standard deviation over the folds."""
    training: float | None = None
    """The mean value on the rows that each fold's model was trained on."""


class OptionRunningCost(Record):
    """The cost of keeping an option in use."""

    amount: float
    """The cost for each `per`. For an expression, this is its mean over the test rows."""
    per: TimeUnit | Literal["row"]
    """The period that `amount` pays for, or `row` for a price for each row."""
    expression: str | None = None
    """The expression that gives the cost of each row, where that varies."""
    on_test_rows: Total[float]
    """The running cost of as many rows as were tested, at the stated volume."""


class OptionDescription(Record):
    """The facts about an option that cannot be recomputed from its predictions."""

    label: Text | None = None
    """Its name in the documents."""
    source: Literal["estimator", "column", "file", "rule", "builtin"]
    """Where its predictions come from. A built-in baseline is identified by its id."""
    definition: str | None = None
    """The import path, column, file name or expression."""
    params: dict[str, Any] = {}
    """The config's parameters, with those that a search picked for the final fit. `***` stands for a value that may
    be private."""
    searched: list[str] = []
    """The names of the parameters that a search picked."""
    cost_quantile: float | None = None
    """The level that its parameters got for `{ from = "costs" }`: the quantile that the study's costs imply."""
    reads: list[str] = []
    """The columns that it reads and that are segments, or look like a protected trait."""
    saved_under: str | None = None
    """The version of scikit-learn that saved the model, where another version ran it."""
    training_sample: int | None = None
    """The number of rows that it was fitted on, where a sample showed that it could not be the best model."""
    transform: str | None = None
    """The expression that was applied to its output."""
    own_threshold: bool = False
    """Whether its fixed threshold is the model's own, and not the config's."""
    assumed_classes: list[str] = []
    """The classes that its outputs were taken to stand for, in order, where neither it nor the config says."""
    columns_by_position: list[str] = []
    """The columns that it got, in order, where it does not know their names."""
    reversed: bool = False
    """Whether a low score means a positive. Thresholds and grades are then in the units of that score."""
    running: OptionRunningCost | None = None
    """What it costs to keep in use."""
    fallback_rows: int = 0
    """The test rows on which a seasonal baseline lacked last season's value, and used the latest value."""


class OptionDetails(Record):
    """An option's metrics, curves and tables. Each task fills in those that apply to it."""

    test: Total[Metrics] = {}
    """The cost and the metrics on the test rows."""
    expected: bool = False
    """Whether it decides at random, so that its costs are expected values and its counts are rounded ones."""
    margin: Total[Metrics | None] = None
    """The metrics with `policy.margin` added to each predicted number, and `gain`, which is what the margin saves."""
    confusion: Confusion | None = None

    at_default: Total[Metrics | None] = None
    """The metrics of probabilities at the threshold 0.5 or, with several classes, without recalibration. `gain` is what
    the policy saves over that."""
    zones: dict[Literal["pass", "review", "act"], DecisionZone] = {}
    """The rows that get each decision."""
    arms: dict[str, float] = {}
    """The share of the rows that it gives each arm of an experiment."""
    point: OperatingPoint | None = None
    """The policy's operating point."""
    roc: Curve | None = None
    """The ROC curve: recall (y) against the false-alarm rate (x)."""
    precision_recall: Curve | None = None
    """Precision (y) against recall (x)."""
    cost_by_share: TunedTotal[Curve | None] = None
    """The cost (y) against the share flagged (x), for one threshold and no review, on the rows that the study's
    `tuned_on` names."""
    cheapest_share: float | None = curve_minimum_field("cost_by_share")
    """The share at the lowest point of `cost_by_share`."""
    cost_by_threshold: TunedTotal[Curve | None] = None
    """The cost (y) against the threshold (x), on the same rows."""
    cheapest_threshold: float | None = curve_minimum_field("cost_by_threshold")
    """The threshold at the lowest point of `cost_by_threshold`. The policy is not chosen by it."""
    thresholds: list[ThresholdRow] = []
    """A table of candidate thresholds, on the rows that the study's `tuned_on` names."""
    reliability: list[ReliabilityBin] = []
    """The calibration curve."""
    decision_curve: Curve | None = None
    """The net benefit (y) against the threshold probability (x). Without probabilities, the decisions stay fixed."""
    lean: LeanAlternative | None = None
    """A policy that flags fewer rows for about the same cost, where the cost curve is flat at its minimum."""
    examples: list[GainExample] = []
    """Worked examples of a policy that decides by expected gain."""
    profit: Profit | None = None
    treatment: dict[str, list[ProtectedGroup]] = {}
    """How it treats the groups of each protected column. Passing counts as favourable unless the config says "act"."""
    treatment_if_act: dict[str, list[ProtectedGroup]] = {}
    """The same with acting as the favourable decision. It is filled only where `method.favourable` is "either"."""
    lorenz: Curve | None = None
    """The ordered Lorenz curve of a rate: the cumulative shares of the exposure (x) and of the outcome (y), from the
    lowest prediction up."""
    quantiles: list[QuantileMetrics] = []
    """The metrics of each quantile that it predicts."""
    ordering: QuantileOrdering | None = None
    """The result of ordering a quantile in place of the predicted number."""

    windows: list[Metrics] = []
    """A forecast's metrics in each of the study's `forecast.windows`."""
    steps: Curve | None = None
    """A forecast's MAE (y) against the number of periods ahead (x)."""


class Option(OptionDetails, OptionDescription):
    """A model or a baseline, with its policy, costs and savings."""

    output: Literal["probability", "score", "label", "number", "none"]
    """The type of its predictions."""
    policy: Policy
    """The rule that turns its predictions into decisions."""
    outer_policies: list[Policy] = []
    """The policy of each outer fold, with `test = "cross"`. These gave the metrics; `policy` is chosen on all rows."""
    fallback: UnansweredRows | None = None
    """The rows that its fallback baseline decides."""
    control: bool = False
    """Whether it is a control, which shows what chance alone would save and is never advised."""
    within_limits: bool = True
    """Whether it keeps to the capacity limits on the test rows, allowing for sampling error."""
    cost_within_limits: Total[float | None] = None
    """Where it exceeds a limit on the test rows, its cost if only a random part that fits the limit were done."""
    cost_per_row: float | None
    """The mean cost of a test row. Null where an experiment cannot price the option."""
    cost_at_volume: float | None = None
    """The cost in one `volume.per`."""
    development_cost: float | None = None
    """The mean cost of a development row, by which the model was chosen."""
    savings: Total[dict[str, Estimate]] = {}
    """The saving against each baseline, at the verdict's confidence level. Only models and the incumbent have them."""
    margin_savings: Total[dict[str, Estimate]] = {}
    """The saving against each baseline when every option has its safety margin."""
    cv: dict[str, FoldMetrics] = {}
    """The cross-validation results, by metric."""

    @property
    def running_cost(self) -> float:
        """The cost of running the option and its fallback on the test rows."""
        fallback_cost = self.fallback.running_cost if self.fallback else 0
        option_cost = self.running.on_test_rows if self.running else 0
        return fallback_cost + option_cost

    @property
    def full_cost(self) -> float:
        """The cost on the test rows, with running costs, and with no credit for work beyond a capacity limit."""
        metric = self.test["cost"]
        cost = (metric.value or 0) if isinstance(metric, Estimate) else metric
        if self.cost_within_limits is not None:
            cost = max(cost, self.cost_within_limits)
        return cost + self.running_cost
