"""What outcomes cost, and how much work the organisation can take."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from report.config.base import DAYS, Keys, Per, Positive, Share
from report.results.base import Every


def _amount(value: Any) -> float | str:
    if isinstance(value, str) and value.strip():
        return value
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e100:
        return float(value)
    raise ValueError('write a number, or an expression in quotes such as "8 + 0.1 * amount"')


Amount = Annotated[float | str, PlainValidator(_amount, json_schema_input_type=float | str)]


# The keys of a scenario that are no costs.
NO_COSTS = frozenset({"limits", "extra_cost"})


class Costs(Keys):
    """Keys that a scenario leaves out keep the study's values."""

    def under_scenario(self, scenario: Self) -> Self:
        return self.model_copy(update={key: getattr(scenario, key) for key in scenario.model_fields_set - NO_COSTS})


class ClassCosts(Costs):
    """The cost of each outcome of a decision. A negative cost is a gain."""

    false_positive: Amount | None = None
    false_negative: Amount | None = None
    true_positive: Amount = 0.0
    true_negative: Amount = 0.0
    action: Amount | None = None
    """Paid for every row that is acted on, positive or not."""
    review: Amount | None = None
    """The price of one human review. Without it nothing is reviewed."""
    success_rate: Share = 1.0
    """The share of actions on a true case that avoid its loss."""
    review_accuracy: Share = 1.0
    """The share of reviews that reach the right decision."""
    matrix: dict[str, dict[str, Amount]] | None = None
    """`matrix.<true>.<predicted>`, for several classes."""
    error: Amount | None = None
    """The cost of every error that is not priced by name."""

    def under_scenario(self, scenario: Self) -> Self:
        merged = super().under_scenario(scenario)
        if not (self.matrix and scenario.matrix):
            return merged
        changed = {true: self.matrix.get(true, {}) | row for true, row in scenario.matrix.items()}
        return merged.model_copy(update={"matrix": self.matrix | changed})


class ErrorCosts(Costs):
    """The cost of each unit by which a prediction is too high or too low."""

    over: Amount | None = None
    under: Amount | None = None
    formula: str | None = None
    """In their place: a row's cost, as an expression of `actual`, `predicted` and any column."""

    @property
    def lopsided(self) -> bool:
        return self.formula is not None or self.over != self.under


class ActionCosts(Costs):
    """The costs of an experiment. A negative cost is a gain."""

    action: Amount = 0.0
    """For each row that is acted on."""
    outcome: Amount | None = None
    """For each unit of the target."""


class Rate(Keys):
    """So many rows in a period of time."""

    count: Positive
    per: Per

    @property
    def daily(self) -> float:
        return self.count / DAYS[self.per]


class RunningCost(Keys):
    """What a model costs to keep running: so much in a period, whatever the volume, or so much for each row."""

    amount: Amount
    per: Per | Literal["row"]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if isinstance(self.amount, str) and self.per != "row":
            raise ValueError('an expression gives an amount for each row. Write per = "row", or give a number')
        if isinstance(self.amount, float) and self.amount < 0:
            raise ValueError(f"amount is {self.amount:g}. Give 0 or more")
        return self


class Limit(Keys):
    """A share of the rows, or a count in a period."""

    share: Share | None = None
    rate: Rate | None = None


def _limit(value: Any) -> Any:
    if isinstance(value, Limit):
        return value
    return {"rate": value} if isinstance(value, dict) else {"share": value}


class Batch(Keys):
    """The rows that are decided together: a calendar period of the column or, without `every`, one of its values."""

    column: str
    every: Every | None = None


class Limits(Keys):
    flagged: Annotated[Limit, BeforeValidator(_limit, json_schema_input_type=Share | Rate)] | None = None
    """Rows acted on and rows reviewed, together."""
    reviewed: Annotated[Limit, BeforeValidator(_limit, json_schema_input_type=Share | Rate)] | None = None

    batch: Batch | None = None
    """With it the limits hold in every batch, and not only on average."""

    @property
    def given(self) -> dict[str, Limit]:
        return {key: limit for key, limit in {"flagged": self.flagged, "reviewed": self.reviewed}.items() if limit}

    def under_scenario(self, scenario: Self) -> Self:
        return self.model_copy(update={key: getattr(scenario, key) for key in scenario.model_fields_set})

    def shares(self, volume: Rate | None) -> dict[str, float]:
        shares = {}
        for key, limit in self.given.items():
            if limit.share is not None:
                shares[key] = limit.share
            elif limit.rate and volume:
                shares[key] = min(limit.rate.daily / volume.daily, 1.0)
        return shares


class ExtraCost(Keys):
    amount: Annotated[float, Field(ge=0, lt=1e100, strict=True)]
    per: Per | Literal["row"]


class Scenario(Costs):
    extra_cost: ExtraCost | None = None
    """What the scenario itself costs, such as the wages of more reviewers. The model bears it."""


class LimitedScenario(Scenario):
    limits: Limits | None = None
    """In place of the study's, key by key."""


class ClassScenario(ClassCosts, LimitedScenario):
    pass


class ErrorScenario(ErrorCosts, Scenario):
    pass


class ActionScenario(ActionCosts, LimitedScenario):
    pass
