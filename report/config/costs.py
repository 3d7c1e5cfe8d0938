"""The keys for what outcomes cost, for how much work the organisation can take on, and for scenarios."""

from typing import Annotated, Any, Literal, Self, cast

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from report import limits
from report.config.base import Keys, Share, is_number
from report.results.assumptions import Loss
from report.results.base import DAYS_PER_UNIT, CalendarUnit, TimeUnit

NON_COST_KEYS = frozenset({"limits", "extra_cost", "harm_ratio"})
"""The keys of a scenario that do not override one of the study's costs."""


def _parse_amount(value: Any) -> float | str:
    if isinstance(value, str) and value.strip():
        return value
    if is_number(value) and abs(value) < limits.MAX_MAGNITUDE:
        return float(value)
    raise ValueError('write a number, or an expression in quotes such as "<fee> + <rate> * <column>"')


def _parse_amount_by_arm(value: Any) -> float | str | dict[str, float | str]:
    if isinstance(value, dict):
        return {str(arm): _parse_amount(amount) for arm, amount in value.items()}
    return _parse_amount(value)


Amount = Annotated[float | str, PlainValidator(_parse_amount, json_schema_input_type=float | str)]
"""A number, or an expression that gives a number for each row."""
AmountByArm = Annotated[
    float | str | dict[str, float | str],
    PlainValidator(_parse_amount_by_arm, json_schema_input_type=float | str | dict[str, float | str]),
]
"""One amount for all the arms of an experiment, or a table with an amount for each arm."""


class Costs(Keys):
    """The base class of each task's table of costs."""

    @property
    def is_asymmetric(self) -> bool:
        """Whether too high and too low a prediction may cost differently, so that a safety margin could pay."""
        return False

    def under_scenario(self, scenario: Self) -> Self:
        """Return the costs with those that the scenario sets. A key that it leaves out keeps the study's value."""
        overridden_keys = scenario.model_fields_set - NON_COST_KEYS
        return self.model_copy(update={key: getattr(scenario, key) for key in overridden_keys})


class Tweedie(Keys):
    """The Tweedie deviance as a loss, as in `loss = { tweedie = 1.5 }`.

    It suits amounts that are often zero, such as claims.
    """

    tweedie: Annotated[float, Field(ge=1, le=4)]
    """The power, from 1 to 4. A power of 1 gives the Poisson deviance, and 2 gives the gamma deviance."""


def as_loss(loss: Any) -> Loss | None:
    """Return the config's `loss` as the results hold it: a name, or the power of a Tweedie deviance."""
    if isinstance(loss, Tweedie):
        return loss.tweedie
    return cast(Loss | None, loss)


class RowRate(Keys):
    """A number of rows in a unit of time, as in `{ count = 3000, per = "day" }`."""

    count: Annotated[float, Field(ge=1 / limits.MAX_VOLUME, le=limits.MAX_VOLUME, strict=True)]
    """The number of rows."""
    per: TimeUnit
    """The unit of time."""

    @property
    def rows_per_day(self) -> float:
        """The number of rows in one day."""
        return self.count / DAYS_PER_UNIT[self.per]

    def rows_per(self, period: TimeUnit) -> float:
        """Return the number of rows in one `period`."""
        return self.count * (DAYS_PER_UNIT[period] / DAYS_PER_UNIT[self.per])


class RunningCost(Keys):
    """What an option costs to keep running, as in `{ amount = 900, per = "month" }`. It needs the study's `costs`."""

    amount: Amount
    """The amount of money. With `per = "row"`, it may be an expression."""
    per: TimeUnit | Literal["row"]
    """A unit of time, which needs the study's `volume`, or "row" for a price that is paid for each row. With "row", the
    report gives the break-even price."""

    @model_validator(mode="after")
    def _check_amount(self) -> Self:
        if isinstance(self.amount, str) and self.per != "row":
            raise ValueError(
                'amount is an expression, which gives an amount for each row. Write per = "row", or give a number'
            )
        if isinstance(self.amount, float) and self.amount < 0:
            raise ValueError(f"amount is {self.amount:g}. Give 0 or more")
        return self


class BatchCount(Keys):
    """A number of rows in each batch, whatever its size, as in `{ count = 5, per = "batch" }`."""

    count: Annotated[int, Field(ge=1, le=limits.MAX_VOLUME, strict=True)]
    """The most rows to take from one batch."""
    per: Literal["batch"]
    """Always "batch". The study's `limits.batch` says what a batch is."""


class LimitKeys(Keys):
    """One capacity limit: a share of the rows, a number of rows in a unit of time, or a number in each batch."""

    share: Share | None = None
    rate: RowRate | None = None
    in_batch: BatchCount | None = None


def _expand_limit(value: Any) -> Any:
    """Return the keys of `LimitKeys` for what the user writes: a share, or a table of `count` and `per`."""
    if isinstance(value, LimitKeys):
        return value
    if isinstance(value, dict):
        return {"in_batch" if value.get("per") == "batch" else "rate": value}
    return {"share": value}


_Limit = Annotated[LimitKeys, BeforeValidator(_expand_limit, json_schema_input_type=Share | RowRate | BatchCount)]


class BatchKeys(Keys):
    """A batch is a set of rows that are decided together, such as one day's orders."""

    column: str
    """The column that assigns each row to a batch."""
    every: CalendarUnit | None = None
    """The calendar period that makes a batch, if the column holds dates. Without it, each value of the column makes
    one."""


class Limits(Keys):
    """How many rows you have the capacity for. By default there is no limit.

    Each limit is a share of the rows such as 0.3, a count in a unit of time, or a count in each batch. A count in a
    unit of time needs the study's `volume`.
    """

    flagged: _Limit | None = None
    """The most rows that are acted on or reviewed, together. It does not apply with more than two classes. In an
    experiment, it counts every arm but the control."""
    reviewed: _Limit | None = None
    """The most rows that a person reviews. It needs `costs.review`."""

    batch: BatchKeys | None = None
    """The batches, if the limits must hold in each of them. By default the limits hold on average."""

    @property
    def stated_limits(self) -> dict[str, LimitKeys]:
        """The limits that the config sets, under `flagged` and `reviewed`."""
        all_limits = {"flagged": self.flagged, "reviewed": self.reviewed}
        return {key: limit for key, limit in all_limits.items() if limit}

    def under_scenario(self, scenario: Self) -> Self:
        """Return the limits with those that the scenario sets. A key that it leaves out keeps the study's value."""
        return self.model_copy(update={key: getattr(scenario, key) for key in scenario.model_fields_set})

    def as_shares(self, volume: RowRate | None) -> dict[str, float]:
        """Return each limit as a share of the rows. A count in a unit of time is left out if there is no volume.

        So is a count in each batch, whose share only the table can tell; see `with_places`.
        """
        shares = {}
        for key, limit in self.stated_limits.items():
            if limit.share is not None:
                shares[key] = limit.share
            elif limit.rate and volume:
                shares[key] = min(limit.rate.rows_per_day / volume.rows_per_day, 1.0)
        return shares


class ExtraCost(Keys):
    """What a scenario itself costs, as in `{ amount = 3000, per = "month" }`."""

    amount: Annotated[float, Field(ge=0, lt=limits.MAX_MAGNITUDE, strict=True)]
    """The amount of money."""
    per: TimeUnit | Literal["row"]
    """A unit of time, which needs the study's `volume`, or "row"."""


class ScenarioKeys(Costs):
    """A what-if scenario: other costs under which to evaluate the study."""

    extra_cost: ExtraCost | None = None
    """What the scenario itself costs, such as the wages of more reviewers. It is charged to the model, and to no
    baseline."""


class LimitedScenario(ScenarioKeys):
    """A scenario that may also change the capacity limits."""

    limits: Limits | None = None
    """Other limits on capacity. A limit that is left out keeps the study's value."""
