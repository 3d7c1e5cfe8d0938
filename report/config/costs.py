"""What outcomes cost, and how much work the organisation can take."""

from typing import Annotated, Any, Literal, Self, cast

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from report import limits
from report.config.base import Keys, Share
from report.results.assumptions import Loss
from report.results.base import DAYS, Every, Per


def _amount(value: Any) -> float | str:
    if isinstance(value, str) and value.strip():
        return value
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e100:
        return float(value)
    raise ValueError('write a number, or an expression in quotes such as "8 + 0.1 * amount"')


Amount = Annotated[float | str, PlainValidator(_amount, json_schema_input_type=float | str)]


def _by_arms(value: Any) -> float | str | dict[str, float | str]:
    return {str(arm): _amount(own) for arm, own in value.items()} if isinstance(value, dict) else _amount(value)


ByArms = Annotated[
    float | str | dict[str, float | str],
    PlainValidator(_by_arms, json_schema_input_type=float | str | dict[str, float | str]),
]


# The keys of a scenario that are no costs.
NO_COSTS = frozenset({"limits", "extra_cost"})


class Costs(Keys):
    """Keys that a scenario leaves out keep the study's values."""

    @property
    def lopsided(self) -> bool:
        """Whether a predicted number would gain from a margin."""
        return False

    def under_scenario(self, scenario: Self) -> Self:
        return self.model_copy(update={key: getattr(scenario, key) for key in scenario.model_fields_set - NO_COSTS})


class Tweedie(Keys):
    tweedie: Annotated[float, Field(ge=1, le=4)]


def as_loss(loss: Any) -> Loss | None:
    return loss.tweedie if isinstance(loss, Tweedie) else cast(Loss | None, loss)


class Rate(Keys):
    """So many rows in a period of time."""

    count: Annotated[float, Field(ge=1 / limits.VOLUME, le=limits.VOLUME, strict=True)]
    per: Per

    @property
    def daily(self) -> float:
        return self.count / DAYS[self.per]

    def within(self, period: Per) -> float:
        return self.count * (DAYS[period] / DAYS[self.per])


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


class LimitKeys(Keys):
    """A share of the rows, or a count in a period."""

    share: Share | None = None
    rate: Rate | None = None


def _limit(value: Any) -> Any:
    if isinstance(value, LimitKeys):
        return value
    return {"rate": value} if isinstance(value, dict) else {"share": value}


class Batch(Keys):
    """The rows that are decided together: a calendar period of the column or, without `every`, one of its values."""

    column: str
    every: Every | None = None


class Limits(Keys):
    flagged: Annotated[LimitKeys, BeforeValidator(_limit, json_schema_input_type=Share | Rate)] | None = None
    """Rows acted on and rows reviewed, together."""
    reviewed: Annotated[LimitKeys, BeforeValidator(_limit, json_schema_input_type=Share | Rate)] | None = None

    batch: Batch | None = None
    """With it the limits hold in every batch, and not only on average."""

    @property
    def given(self) -> dict[str, LimitKeys]:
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


class ScenarioKeys(Costs):
    extra_cost: ExtraCost | None = None
    """What the scenario itself costs, such as the wages of more reviewers. The model bears it."""


class LimitedScenario(ScenarioKeys):
    limits: Limits | None = None
    """In place of the study's, key by key."""
