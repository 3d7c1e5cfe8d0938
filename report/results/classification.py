"""The results that only classifiers have. They are measured on the test rows, unless they say otherwise.

With two classes a policy passes a row, sends it to review or acts on it. A row that does not pass is *flagged*.
"""

from typing import Any, Literal

from pydantic import Field

from report.results.base import CaseCount, Estimate, Record, Total, TunedTotal
from report.results.policy import Policy
from report.results.segments import SegmentBin


class ThresholdRow(Record):
    """The results of one candidate threshold, on the rows that the study's `tuned_on` names."""

    threshold: float
    """The candidate threshold."""
    tp: int
    """The number of true positives."""
    fp: int
    """The number of false positives."""
    fn: int
    """The number of false negatives."""
    tn: int
    """The number of true negatives."""
    flagged: Estimate
    """The share of the rows that are flagged."""
    precision: Estimate
    recall: Estimate
    cost: TunedTotal[Estimate]
    scenarios: TunedTotal[dict[str, Estimate]]
    """The cost under each scenario, by id."""


class ClassMetrics(Record):
    """The metrics of one class, or their average over the classes."""

    precision: Estimate
    recall: Estimate
    f1: Estimate
    support: int
    """The number of rows that truly belong to the class."""


def _row_shares(earlier_fields: dict[str, Any]) -> list[list[float]]:
    """Return the default of `Confusion.shares`: each count over the sum of its row, or 0 in an empty row."""
    shares = []
    for row in earlier_fields.get("counts", ()):
        total = sum(row) or 1
        shares.append([count / total for count in row])
    return shares


def _costliest_errors(earlier_fields: dict[str, Any]) -> list[tuple[int, int]]:
    """Return the default of `Confusion.costliest`: the errors that occur, ranked by cost and then by count."""
    counts = earlier_fields.get("counts", ())
    costs = earlier_fields.get("costs", ())
    n_classes = len(counts)
    # A cell off the diagonal is an error only where there is a column for each class. Two classes have decisions there.
    if n_classes < 3 or len(costs) != n_classes or any(len(row) < n_classes for row in (*counts, *costs)):
        return []

    def costliest_first(cell: tuple[int, int]) -> tuple[float, int]:
        true, predicted = cell
        return -costs[true][predicted], -counts[true][predicted]

    errors = [
        (true, predicted)
        for true in range(n_classes)
        for predicted in range(n_classes)
        if true != predicted and counts[true][predicted]
    ]
    return sorted(errors, key=costliest_first)


class Confusion(Record):
    """A confusion matrix, whose rows are the true classes.

    With two classes, the columns are pass, review and act. With more, they are the predicted classes and then, if it
    has a price, review.
    """

    counts: list[list[int]]
    """The number of test rows in each cell."""
    costs: Total[list[list[float]]]
    """The total cost of each cell."""
    classes: list[ClassMetrics]
    """The metrics of each class."""
    macro: ClassMetrics
    """Their unweighted mean."""
    weighted: ClassMetrics
    """Their mean, weighted by support."""
    shares: list[list[float]] = Field(default_factory=_row_shares)
    """Each count as a share of its row."""
    costliest: list[tuple[int, int]] = Field(default_factory=_costliest_errors)
    """The row and column of each error that occurs, the costliest first. Empty with two classes."""


class DecisionZone(Record):
    """The rows that get one decision: pass, review or act."""

    rows: int
    """The number of test rows that get this decision."""
    share: float
    """Their share of the test rows."""
    positive_rate: Estimate
    """The share of positives among them."""
    cost: Total[float]
    """Their total cost."""
    at_volume: float | None = None
    """The number of such rows in one `volume.per`."""


class OperatingPoint(Record):
    """A policy's operating point on the ROC and precision-recall curves. Reviewed rows count as flagged."""

    flagged: float
    """The share of the rows that are flagged."""
    false_alarm_rate: float | None
    """The share of the negatives that are flagged."""
    recall: float | None
    """The share of the positives that it flags."""
    precision: float | None
    """The share of positives among the rows that it flags."""


class ReliabilityBin(Record):
    """One bin of the calibration curve."""

    predicted: float
    """The mean predicted probability."""
    observed: Estimate
    """The observed share of positives."""
    rows: CaseCount
    """The number of cases in the bin."""


class LeanAlternative(Record):
    """The policy that flags the fewest rows, among those whose cost cannot be told from the chosen policy's."""

    policy: Policy
    flagged: float
    """The share of the rows that it flags."""
    cost: Total[Estimate]
    extra_cost: Total[Estimate]
    """How much more it costs than the chosen policy."""


class Profit(Record):
    """An option's spend and return, against doing nothing."""

    spend: Total[float]
    """What its reviews and actions cost."""
    returned: Total[float]
    """The losses that they avoid, and any income that they bring."""
    gain: Total[Estimate]
    """`returned` less `spend`."""
    gain_at_volume: float | None = None
    """The gain in one `volume.per`."""


class GainExample(Record):
    """A worked example of deciding by expected gain, for a row like those on which the policy was chosen."""

    score: float
    """The row's score."""
    probability: float
    """The probability of a positive that the score stands for."""
    costs: dict[str, float]
    """The row's values of the costs that vary by row, by their keys in the config."""
    gain: float
    """What acting is expected to save over letting the row pass."""
    review_gain: float | None
    """What a review is expected to save over letting the row pass. Null where the policy never reviews."""
    decision: Literal["pass", "review", "act"]
    """What the policy does with the row."""


class ProtectedGroup(SegmentBin):
    """How an option treats one group of a protected column."""

    rows: int
    """The number of test rows in the group."""
    favourable: Estimate
    """The share of the group that gets the favourable decision."""
    ratio: Estimate | None
    """That share over the share of the best-treated group. Pooled groups and that of missing values have none."""
    chance: float = 1
    """The p-value of the gap between the two shares."""
    actual_to_expected: Estimate | None = None
    """The group's positives over the sum of its probabilities."""
