"""The config keys of a classification study, and of its costs."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StrictFloat

from report.config.base import Id, Label, Share
from report.config.costs import NON_COST_KEYS, Amount, Costs, LimitedScenario
from report.config.study import LimitedStudyKeys

MAX_HARM_RATIO = 1e9
"""A judgement: far above any real ratio, and low enough that a false alarm is not lost in rounding."""

_HarmRatio = Annotated[float, Field(gt=0, le=MAX_HARM_RATIO, strict=True)]


class ClassCosts(Costs):
    """The cost of each outcome of a decision. Each cost is a number or an expression, and a negative one is a gain."""

    false_positive: Amount | None = None
    """The cost of a false alarm, which is acting on a negative. With `action`, it is 0 by default."""
    false_negative: Amount | None = None
    """The cost of a miss, which is letting a positive pass."""
    true_positive: Amount = 0.0
    """The cost of acting on a positive."""
    true_negative: Amount = 0.0
    """The cost of letting a negative pass."""
    action: Amount | None = None
    """The cost of acting on a row, whether it is positive or not. By default it is 0."""
    review: Amount | None = None
    """The price of one human review. It allows a band between two thresholds or, with several classes, sends the unsure
    rows to a person. Without it nothing is reviewed."""
    success_rate: Share = 1.0
    """The share of the actions on a positive that avoid its loss. It is required if both `action` and a miss have a
    price."""
    review_accuracy: Share = 1.0
    """The share of reviews that reach the right decision."""
    matrix: dict[str, dict[str, Amount]] | None = None
    """With several classes, the cost of each pair of them, written as `matrix.<true>.<predicted>`. A right decision
    costs 0 by default."""
    error: Amount | None = None
    """The cost of every error that is not priced by name."""

    def under_scenario(self, scenario: Self) -> Self:
        costs = super().under_scenario(scenario)
        if not self.matrix or not scenario.matrix:
            return costs
        # A scenario replaces single cells of the matrix, and keeps the others.
        matrix = dict(self.matrix)
        for true_label, changed_cells in scenario.matrix.items():
            matrix[true_label] = matrix.get(true_label, {}) | changed_cells
        return costs.model_copy(update={"matrix": matrix})


class ClassScenario(ClassCosts, LimitedScenario):
    """Other costs or limits under which the study is evaluated as well.

    A key that is left out keeps the study's value.
    """

    harm_ratio: _HarmRatio | None = None
    """Another harm ratio, in a study without costs."""

    @property
    def states_costs(self) -> bool:
        """Whether the scenario sets any cost or rate."""
        return bool(self.model_fields_set - NON_COST_KEYS)


def _require_ascending(cuts: tuple[float, ...]) -> tuple[float, ...]:
    if list(cuts) != sorted(set(cuts)):
        raise ValueError("list each score once, from the lowest to the highest")
    return cuts


class ClassKeys(LimitedStudyKeys):
    """The keys of a study that predicts classes."""

    costs: ClassCosts | None = None
    """What each outcome costs. Without costs, the report shows no money. Two classes are then weighed by `harm_ratio`,
    and with more classes every error counts 1."""
    harm_ratio: _HarmRatio | None = None
    """How many false alarms are as bad as one miss, for two classes without `costs`. By default it is (1 − t) / t if
    all fixed thresholds on probabilities have one value t other than 0.5. Otherwise it is the number of negatives for
    each positive. See docs/guides/no-prices.md."""
    scenarios: dict[Id, ClassScenario] = {}
    """Other costs, harm ratios or limits to try, by id."""
    decide: Literal["score", "gain"] | None = None
    """What the rows are ranked by: the model's score, or the expected gain of acting on each. The default is "gain" if
    the costs vary by row, and "score" otherwise."""
    prevalence: Annotated[float, Field(gt=0, lt=1)] | None = None
    """The real share of positives, if the table is oversampled. By default the table's own share counts."""
    loss: Literal["log", "brier"] | None = None
    """The loss that replaces `costs` if the probabilities of two classes are used as they are, as for provisions or
    prices."""
    empty: Label | None = None
    """The class that a blank target stands for. Rows after the last outcome that was filled in stay pending. By
    default, rows with a blank target are left out."""
    present: Literal["cost", "profit"] = "cost"
    """How the report shows money. "profit" shows the spend, the return and the net gain over doing nothing. It changes
    no choice."""
    grades: Annotated[tuple[StrictFloat, ...], Field(max_length=100), AfterValidator(_require_ascending)] | None = None
    """The scores at which one grade ends and the next begins in the table of grades, such as `[0.02, 0.05, 0.2]`. By
    default the rows are cut into tenths."""

    @property
    def has_class_target(self) -> bool:
        return True

    def assumption_fields(self, scenario: str | None) -> dict[str, Any]:
        return super().assumption_fields(scenario) | {"prevalence": self.prevalence, "empty": self.empty}

    def find_faults(self) -> Iterator[str]:
        yield from super().find_faults()
        yield from self._harm_ratio_problems()
        has_review_price = self.costs is not None and self.costs.review is not None
        if not has_review_price:
            yield from self._review_band_problems()
        if self.limits.batch and self.prevalence:
            yield (
                "limits.batch: it cannot go with prevalence, because an oversampled table does not hold the real "
                "batches. Remove batch or prevalence."
            )
        if self.decide == "gain" and not self.costs:
            yield 'decide: "gain" needs costs. Add them.'
        if self.limits.reviewed and not has_review_price:
            yield (
                "limits.reviewed: nothing is reviewed, because reviews have no cost in the config. "
                "Add costs.review, or use limits.flagged instead."
            )
        if self.present == "profit" and not self.costs:
            yield 'present: "profit" needs costs. Add them.'

    def _harm_ratio_problems(self) -> Iterator[str]:
        """Yield an error message for each harm ratio that stands beside costs, which weigh the errors too."""
        if self.harm_ratio is not None and self.costs is not None:
            yield (
                f"harm_ratio: it is {self.harm_ratio:g}, but costs also say how a miss compares with a false alarm. "
                "Remove one of the two."
            )
        for name, scenario in self.scenarios.items():
            if scenario.harm_ratio is not None and (self.costs is not None or scenario.states_costs):
                yield (
                    f"scenarios.{name}.harm_ratio: it is {scenario.harm_ratio:g}, but costs also say how a miss "
                    "compares with a false alarm. Give the scenario a false_negative instead, or remove the costs."
                )

    def _review_band_problems(self) -> Iterator[str]:
        """Yield an error message for each option that sends a band of scores to review, which has no price."""
        for name, model in self.options.items():
            if model.band and model.band[0] < model.band[1]:
                yield (
                    f"{self.option_key(name)}.band: a band sends rows to review, and reviews have no cost in the "
                    "config. Add costs.review, or give one threshold."
                )
