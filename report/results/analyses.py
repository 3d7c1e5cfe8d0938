"""The analyses that go with the verdict: segments, scenarios, break-even values, capacity and feature importance.

All of them are about the study's `subject`, and savings are against the baseline of its verdict.
"""

from collections.abc import Sequence
from typing import NamedTuple

from report.results.assumptions import LimitName, Price
from report.results.base import Curve, Estimate, Record, Total, TunedTotal, VerdictOutcome, curve_minimum_field
from report.results.policy import Policy

_CAPACITY_TOLERANCE = 0.01
"""The share of the attainable saving that a sufficient limit may give up. This is a judgement: the cost curve is nearly
flat at its end, so its exact minimum would ask for much more capacity for almost no gain."""


class Scenario(Record):
    """The results under other costs or limits. Costs and savings are totals over the test rows."""

    costs: dict[str, Price]
    """The costs that differ from the study's."""
    cost: Total[Estimate]
    """The cost of the recommended model and policy."""
    against: str
    """The id of the baseline that the saving is measured against."""
    baseline_cost: Total[Estimate]
    """The cost of that baseline."""
    saving: Total[Estimate]
    """What the recommended model and policy save over that baseline."""
    outcome: VerdictOutcome
    """The verdict on the recommended model and policy in this scenario."""
    best_model: str
    """The id of the model that is chosen afresh under the scenario's costs."""
    best_policy: Policy
    """That model's policy, also chosen afresh."""
    best_cost: Total[Estimate]
    """The cost of `best_model` with `best_policy`."""
    regret: Total[Estimate]
    """How much more the recommended policy costs than `best_policy`."""
    limits: dict[LimitName, float] | None = None
    """The limits as shares, where they differ from the study's. The recommended model's policy is chosen for them."""
    places: dict[LimitName, int] = {}
    """Those of its changed limits that are a number of rows in each batch."""
    extra_cost: Total[float] = 0
    """What the scenario itself costs. `outcome` allows for it, and `saving` does not."""
    gain: Total[Estimate | None] = None
    """What the scenario's `limits` save over the study's own, less `extra_cost`."""


class BreakEven(Record):
    """The range of one cost or rate over which the recommended policy is cheaper than every baseline.

    The decisions are held fixed, and sampling error is ignored. A cost that varies by row is given as its `mean`.
    """

    low: float | None
    """The lower end. Null where there is no lower limit."""
    high: float | None
    """The upper end. Null where there is no upper limit."""


class Grade(Record):
    """A band of scores, like a rating grade, with its expected and observed positives."""

    low: float | None
    """The lower edge of the band. Null where there is none."""
    high: float | None
    """The upper edge of the band. Null where there is none."""
    rows: int
    """The number of rows in the band."""
    expected: float | None
    """The expected number of positives: the sum of the probabilities. Null for raw scores, and with `prevalence`."""
    observed: int
    """The observed number of positives."""
    p_value: float | None
    """The p-value of the one-sided Jeffreys test. It is small where there are more positives than the scores allow."""


class GainsPoint(NamedTuple):
    """A point of the cumulative gains curve: one grade together with all riskier ones."""

    rows: int
    """The number of rows in those grades."""
    positives: int
    """The number of positives among them."""
    share: float
    """Their share of the rows."""
    recall: float
    """Their share of the positives."""

    @property
    def lift(self) -> float:
        """How many times more positives they hold than a random sample of their size would."""
        return self.recall / self.share


def cumulative_gains(grades: Sequence[Grade], prevalence: float | None) -> list[GainsPoint]:
    """Return a point for each grade that has rows, the riskiest first. There are none unless both classes occur.

    They follow from the grades, so builds of every format have them. A `prevalence` weights the share of the rows,
    and leaves the counts as they are in the data.
    """
    total_positives = sum(grade.observed for grade in grades)
    total_negatives = sum(grade.rows for grade in grades) - total_positives
    if not total_positives or not total_negatives:
        return []
    positive_rate = prevalence or total_positives / (total_positives + total_negatives)

    points = []
    n_rows = 0
    n_positive = 0
    for grade in reversed(grades):
        if not grade.rows:
            continue
        n_rows += grade.rows
        n_positive += grade.observed
        recall = n_positive / total_positives
        false_positive_rate = (n_rows - n_positive) / total_negatives
        share = positive_rate * recall + (1 - positive_rate) * false_positive_rate
        points.append(GainsPoint(n_rows, n_positive, share, recall))
    return points


class CapacityCurves(Record):
    """The lowest cost that each capacity limit would allow, on the rows that the study's `tuned_on` names."""

    flagged: TunedTotal[Curve]
    """The lowest cost (y) against the limit on the share of rows flagged (x)."""
    reviewed: TunedTotal[Curve | None] = None
    """The lowest cost (y) against the limit on the share of rows reviewed (x)."""
    enough_flagged: float | None = curve_minimum_field("flagged", _CAPACITY_TOLERANCE)
    """The smallest limit on flagged rows that gives 99% of what more capacity can save."""
    enough_reviewed: float | None = curve_minimum_field("reviewed", _CAPACITY_TOLERANCE)
    """The smallest limit on reviewed rows that gives 99% of what more capacity can save."""


class DuplicateFeatures(Record):
    """Features that nearly duplicate each other, so that shuffling one alone may understate them."""

    features: list[str]
    """The names of those features."""
    rise: Total[Estimate]
    """The rise in cost when they are shuffled together, scaled to the number of test rows."""


class Importance(Record):
    """Permutation importance: how much the cost rises when one feature is shuffled among held-out rows."""

    rows: int
    """The number of rows that were used. They are among those that the study's `tuned_on` names."""
    features: Total[dict[str, Estimate]]
    """The rise for each feature, scaled to the number of test rows. The largest comes first, and at most 50 appear."""
    duplicates: list[DuplicateFeatures] = []
    """Each set of near duplicates that one of those features is in."""


class SavingWithout(Record):
    """What the adopted model saves when it is fitted again without its main column."""

    columns: list[str]
    """The main column, and then any that nearly duplicate it."""
    saving: Estimate
    """The saving against the same baseline as `advice.saving`, on the same rows and scale and at the same level."""
    proven: bool
    """Whether the model would still be adopted, which takes a proven saving against every baseline."""


class Reliance(Record):
    """What an adopted model needs to know when the decision is made."""

    columns: list[str]
    """The columns of the table that matter most, the most important first. There are at most three."""
    without: SavingWithout | None = None
    """The saving without the first column, where that dominates a model that was fitted here."""


class ModelComparison(Record):
    """The subject compared with one model."""

    saving: Total[Estimate]
    """What the subject saves over the model on the test rows."""
    tied: bool
    """Whether the test rows cannot tell the two apart."""
