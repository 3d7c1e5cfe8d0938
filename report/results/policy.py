"""Policies: the rules by which an option's output becomes a decision.

`verify` and `apply` follow the archived policies, and choose nothing themselves. A row's *gain* is what acting on it,
or reviewing it, is expected to save over letting it pass.
"""

import math
from typing import Annotated, Literal

from pydantic import Field

from report.results.base import Curve, Record, absent_if_none

ThresholdValue = float | Literal["always"] | None
"""A threshold: a number, "always" if every row meets it, or None if no row does."""


class Recalibration(Record):
    """The mapping from an option's output to the probabilities of several classes.

    A class's probability is proportional to (the given one + 0.0001) ^ `power` × e ^ its shift.
    """

    power: float = 1
    """The exponent, which all classes share."""
    shifts: list[float] = []
    """The shift of each class's log probability."""
    rates: list[list[float]] = []
    """The share of each class for each predicted label or, for `by_stake`, among all rows. Where these are given,
    they take the place of `power` and `shifts`."""


class _BasePolicy(Record):
    """The fields that every policy has."""

    origin: Literal["tuned", "fixed", "implied", "none"] = "none"
    """Where the policy comes from. `tuned`: chosen by cost on development rows. `fixed`: given in the config.
    `implied`: derived from the costs. `none`: there was nothing to choose."""
    thinning: Annotated[tuple[float, float] | None, absent_if_none] = None
    """The shares of its reviews and of its actions that a baseline carries out, at random, to keep within a limit."""
    rationed: Annotated[bool | None, absent_if_none] = None
    """True where the threshold only says which rows are worth taking, and the limit is kept by taking those with the
    largest gains first. Rows that tie for the last places share them at random."""
    fallback: Annotated["Policy | None", absent_if_none] = None
    """The policy of the baseline that decides the rows on which the option gives no answer."""


class ThresholdPolicy(_BasePolicy):
    """A policy that passes a row below `low`, reviews it from `low`, and acts on it from `high`."""

    type: Literal["thresholds"] = "thresholds"
    """The kind of policy."""
    on: Literal["score", "gain"] = "score"
    """What the thresholds apply to. It is the gain where the output is an effect, which the costs turn into money."""
    low: ThresholdValue = None
    """The threshold for a review: a number, "always", or null for never."""
    high: ThresholdValue = None
    """The threshold for acting: a number, "always", or null for never."""
    reversed: Annotated[bool | None, absent_if_none] = None
    """True where a low score means a positive. The policy then reviews at `low` or under, and acts at `high` or
    under."""

    @property
    def bounds(self) -> tuple[float, float]:
        """`low` and `high` as numbers that may be infinite. If the score is reversed, they apply to its negative."""
        sign = -1 if self.reversed else 1
        return _as_bound(self.low, sign), _as_bound(self.high, sign)

    def in_score_units(self, sign: int) -> "ThresholdPolicy":
        """Return the same policy in the units of the user's score. `sign` is −1 if it was tuned on a negated score."""
        if sign > 0:
            return self
        return self.replace(low=_negate(self.low), high=_negate(self.high), reversed=True)


def _as_bound(threshold: ThresholdValue, sign: int) -> float:
    """Return the number from which a score, multiplied by `sign`, meets the threshold."""
    if threshold is None:
        return math.inf
    if threshold == "always":
        return -math.inf
    return sign * threshold


def _negate(threshold: ThresholdValue) -> ThresholdValue:
    """Return the negative of a numeric threshold. "always" and None stay as they are."""
    if isinstance(threshold, float):
        return 0 - threshold  # A unary minus would turn 0.0 into -0.0.
    return threshold


class GainPolicy(_BasePolicy):
    """A policy that reviews a row or acts on it, whichever has an expected gain further above its own threshold."""

    type: Literal["gain"] = "gain"
    """The kind of policy."""
    on: Literal["gain"] = "gain"
    """What the thresholds apply to."""
    low: float | None = None
    """The threshold on the expected gain of a review. Null for never."""
    high: float = 0.0
    """The threshold on the expected gain of acting."""
    ties: float | None = None
    """The share of the rows exactly at a threshold that are taken, at random."""
    calibration: Curve | None = None
    """Scores (x) and the probabilities that they stand for (y), joined by straight lines. Null where the scores are
    used as probabilities."""
    constant: float | None = None
    """The probability that the baseline `by_stake` gives every row, in place of any score."""


class RandomPolicy(_BasePolicy):
    """A policy that picks rows at random."""

    type: Literal["random"] = "random"
    """The kind of policy."""
    mix: tuple[float, float]
    """The shares of the rows that are reviewed and acted on."""


class ClassPolicy(_BasePolicy):
    """A policy that gives a row the class with the lowest expected cost, or a review if that gains more than `low`.

    In an experiment with several arms, a row gets the best arm if that gains more than `low` over the control.
    """

    type: Literal["class"] = "class"
    """The kind of policy."""
    on: Literal["score", "gain"] = "score"
    """What the threshold applies to. It is an amount of money where this is `gain`."""
    low: ThresholdValue = None
    """The threshold for a review, or for an arm other than the control: a number, "always", or null for never."""
    ties: float | None = None
    """The share of the rows exactly at the threshold that are taken, at random."""
    recalibration: Recalibration | None = None
    constant: int | None = None
    """The index of the one class or arm that a constant baseline gives every row."""


class NumberPolicy(_BasePolicy):
    """A policy that takes a predicted number as the decision."""

    type: Literal["number"] = "number"
    """The kind of policy."""
    margin: float | None = None
    """The safety margin, where an error in one direction costs more. The `margin` metrics add it to each prediction."""
    constant: float | None = None
    """The prediction of the `mean` and `median` baselines."""
    floor: Annotated[float | None, absent_if_none] = None
    """The least that a forecast's baseline predicts, under a loss that is undefined at 0."""


Policy = Annotated[
    ThresholdPolicy | GainPolicy | RandomPolicy | ClassPolicy | NumberPolicy, Field(discriminator="type")
]


class Choice(Record):
    """The result of one round of tuning and model selection."""

    policies: dict[str, Policy]
    """The policy of each option, by id."""
    model: str | None = None
    """The id of the model that was selected."""


def is_rationed(policy: Policy) -> bool:
    """Return whether the policy, or any fallback of it, relies on rationing to keep a limit."""
    return bool(policy.rationed) or (policy.fallback is not None and is_rationed(policy.fallback))


def thresholds_are_money(policy: Policy) -> bool:
    """Return whether the policy's thresholds are amounts of money, and not scores."""
    return not isinstance(policy, RandomPolicy | NumberPolicy) and policy.on == "gain"
