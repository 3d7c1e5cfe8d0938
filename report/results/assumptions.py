"""What a study takes as given: its costs, rates, limits and volume.

The predictions, the results and each scenario all hold the one `Assumptions` record.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self

from report.results.base import CalendarUnit, Record, Text, TimeUnit, absent_if_none

LimitName = Literal["flagged", "reviewed"]
"""What a capacity limit counts. Flagged rows are those acted on and those reviewed, together."""
CaseAggregation = Literal["sum", "mean", "once"]
"""How the rows of one case combine in a cost column: added up, averaged, or counted once."""
HarmBasis = Literal["stated", "threshold", "balanced"]
"""Where a harm ratio comes from: the config, the fixed threshold on probabilities, or the sizes of the two classes."""
Loss = Literal["squared", "poisson", "gamma", "log", "brier"] | float
"""A loss function by name. A number is the power of a Tweedie deviance."""

ASSUMED_RATE_KEYS = ("success_rate", "review_accuracy")
"""The keys under `costs` that are shares and not money."""

_MATRIX_CELL_KEY = re.compile(r"\d+,\d+")
_CLASS_BY_COST_KEY = {"false_positive": 0, "true_negative": 0, "false_negative": 1, "true_positive": 1}


class Price(Record):
    """One cost of the config: a constant, or an expression that varies by row."""

    mean: float = 0
    """The constant or, for an expression, its mean over the test rows once those are known."""
    expression: str | None = None
    """The expression that gives each row's cost. Null for a constant."""
    mean_in_class: Annotated[float | None, absent_if_none] = None
    """An expression's mean over the test rows of the one class that can incur it, such as the positives for a miss.
    Absent where any row can incur it."""

    @classmethod
    def from_amount(cls, amount: float | str) -> "Price":
        """Return the price for a number or an expression of the config."""
        if isinstance(amount, str):
            return cls(expression=amount)
        return cls(mean=amount)

    @property
    def amount(self) -> float | str:
        """The cost as the config gives it: the expression, or else the constant."""
        return self.expression or self.mean

    @property
    def average(self) -> float:
        """The cost as the documents state it: its mean over the rows that can incur it."""
        return self.mean if self.mean_in_class is None else self.mean_in_class

    def without_sign(self) -> "Price":
        """Return the price with a gain as a positive amount."""
        return self.replace(mean=abs(self.mean), mean_in_class=abs(self.average))


class Volume(Record):
    """The number of cases in real use, to which savings are scaled."""

    count: float
    """The number of cases in one `per`."""
    per: TimeUnit
    """The period in which there are `count` cases."""
    stated: bool = True
    """Whether the config gives it. False where it follows from a forecast's dates."""


class Batches(Record):
    """The sets of rows that are decided together. The capacity limits hold in each of them."""

    column: str
    """The column that assigns each row to a batch."""
    every: CalendarUnit | None = None
    """The calendar period that makes a batch. Null where each value of the column makes one."""
    counts: dict[LimitName, float] = {}
    """The limits that the config gives as rows in a unit of time, as the rows in one batch's period."""
    places: dict[LimitName, int] = {}
    """The limits that it gives as rows in each batch. Their `limits` are the shares that they amount to."""


class Assumptions(Record):
    """The costs, rates, limits and volume under which the options are evaluated."""

    priced: bool = True
    """Whether the config has costs. If not, errors count by `harm_ratio`, 1 each or by their size, with no currency."""
    harm_ratio: Annotated[float | None, absent_if_none] = None
    """The number of false alarms that are as bad as one miss, in a study with two classes and no costs. A false alarm
    then costs 1, and a miss this much. Where this key is absent from such a study, both cost 1."""
    harm_basis: Annotated[HarmBasis | None, absent_if_none] = None
    """Where `harm_ratio` comes from."""
    costs: dict[str, Price] = {}
    """The costs, by their keys in the config. The cells of a cost matrix are in `matrix`."""
    matrix: list[list[Price]] | None = None
    """The cost matrix of several classes, indexed by the true class and then by the predicted one."""
    formula: str | None = None
    """The expression that gives the cost of a predicted number, in place of `over` and `under`."""
    loss: Loss | None = None
    """The loss that stands in place of costs, with no policy and no currency. A number is a Tweedie power."""
    exposure: str | None = None
    """The column or expression of exposure. The target is then a row's total, and a prediction is a rate per unit."""
    success_rate: float = 1
    """The share of actions on a positive case that avoid its loss."""
    review_accuracy: float = 1
    """The share of reviews that reach the right decision."""
    limits: dict[LimitName, float] = {}
    """The capacity limits, as shares of the rows."""
    batches: Batches | None = None
    """The batches in each of which the limits hold. Null where the limits hold on average."""
    prevalence: float | None = None
    """The real share of positives, where the table is oversampled."""
    empty: Annotated[str | None, absent_if_none] = None
    """The class that a blank target was read as."""
    acted: str | None = None
    """The column or condition that marks the rows that were acted on. Outside an experiment, the metrics include the
    positives that the action prevented there, as estimated from `success_rate`."""
    probability: float | str | dict[str, float | str] | None = None
    """An experiment's probability of acting, or of each arm, where the config gives it."""
    arms: list[str] = []
    """An experiment's arms, control first, where the config names a control. Each one's cost is `action.<arm>`."""
    volume: Volume | None = None
    share_answered: float = 1
    """The share of the rows that every option answers. `volume` counts only those."""
    rows_per_case: float = 1
    """The rows in one case, with `events` or `totals`. The config's volume counts rows, and `volume` counts cases."""
    case_costs: Annotated[dict[str, CaseAggregation] | None, absent_if_none] = None
    """How the rows of a `case` combine, for each cost column. Where this key is absent, the first row counts."""
    cost_sources: dict[str, Text] = {}
    """Where each cost comes from, in the user's words."""
    extra_cost: float = 0
    """What a scenario itself costs for each row, at the stated volume."""

    @property
    def weighs_errors(self) -> bool:
        """Whether costs are counted in weighted errors, because a miss counts more or less than a false alarm."""
        return self.harm_ratio not in (None, 1)

    @property
    def prices(self) -> dict[str, Price]:
        """The matrix's cells, keyed `<true>,<predicted>` by class index, and then the other costs."""
        cells = {
            f"{true},{predicted}": price
            for true, row in enumerate(self.matrix or ())
            for predicted, price in enumerate(row)
        }
        return cells | self.costs

    @property
    def expressions(self) -> list[str]:
        """The distinct expressions of the costs that vary by row."""
        cells = [price for row in self.matrix or () for price in row]
        prices = [*cells, *self.costs.values()]
        return list(dict.fromkeys(price.expression for price in prices if price.expression))

    def with_prices(self, prices: Mapping[str, Price]) -> Self:
        """Return a copy with some prices replaced or added. The keys are those of the property `prices`."""
        costs = dict(self.costs)
        matrix = None if self.matrix is None else [list(row) for row in self.matrix]
        for key, price in prices.items():
            if matrix and _MATRIX_CELL_KEY.fullmatch(key):
                true, predicted = map(int, key.split(","))
                matrix[true][predicted] = price
            else:
                costs[key] = price
        return self.replace(costs=costs, matrix=matrix)


def class_that_incurs(key: str) -> int | None:
    """Return the index of the one true class that can incur a key of `Assumptions.prices`, or None if any row can.

    >>> class_that_incurs("false_negative"), class_that_incurs("2,0"), class_that_incurs("review")
    (1, 2, None)
    """
    if _MATRIX_CELL_KEY.fullmatch(key):
        return int(key.partition(",")[0])
    return _CLASS_BY_COST_KEY.get(key)


def price_key_in_config(key: str, classes: Sequence[str]) -> str:
    """Return the config's spelling of a key of `Assumptions.prices`.

    >>> price_key_in_config("0,2", ["low", "medium", "high"])
    'matrix.low.high'
    """
    if not _MATRIX_CELL_KEY.fullmatch(key):
        return key
    true, predicted = map(int, key.split(","))
    return f"matrix.{classes[true]}.{classes[predicted]}"
