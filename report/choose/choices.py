"""Every option's policy and then the model, chosen without the test rows' labels wherever that is possible."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from report.choose import numbers, several_classes, two_classes
from report.measure.decisions import ClassLedger
from report.measure.estimates import NumberLedger
from report.measure.ledger import Ledger
from report.predictions.table import Predictions, Rows, Terms
from report.results.option import Policy


class Rules(Protocol):
    """How one kind of study decides."""

    def policies(self, rows: Rows, terms: Terms, *, tune: bool) -> dict[str, Policy]:
        """Of the models, the config's baselines and the mandatory ones. Without `tune` the rows are test rows."""

    def ledger(self, rows: Rows, terms: Terms, name: str, policy: Policy, whole: Rows | None = None) -> Ledger:
        """The option's priced decisions. Where `rows` is a part of `whole`, it is weighted as that is."""

    def repriced(self, decided: Any, rows: Rows, terms: Terms) -> Ledger:
        """The same decisions, at the costs of `terms`."""


RULES: dict[str, Rules] = {
    "two_classes": two_classes,
    "several_classes": several_classes,
    "regression": numbers,
    "forecast": numbers,
}


@dataclass(frozen=True)
class Choice:
    policies: dict[str, Policy]
    model: str | None


@dataclass(frozen=True)
class Choices:
    final: Choice
    """What to apply."""
    outer: tuple[Choice, ...] = ()
    """With `test = "cross"`, what each outer fold chose from its own development rows."""


def choose(predictions: Predictions) -> Choices:
    terms, development = predictions.terms, predictions.development
    if not predictions.crossed:
        return Choices(_choice(predictions.tuning, terms, tune=len(development) > 0))
    outer = tuple(_choice(development.take(part), terms, tune=True) for part in _outer_parts(development))
    return Choices(_choice(predictions.test, terms.model_copy(update={"repeats": 1}), tune=True), outer)


def _choice(rows: Rows, terms: Terms, *, tune: bool) -> Choice:
    rules = RULES[terms.kind]
    policies = rules.policies(rows, terms, tune=tune)

    def rank(name: str) -> tuple[bool, float]:
        ledger = rules.ledger(rows, terms, name, policies[name])
        return over_limit(ledger, rows, terms), ledger.total / len(rows) + terms.overhead(name)

    return Choice(policies, min(terms.models, key=rank, default=None))


def over_limit(ledger: Ledger, rows: Rows, terms: Terms, *, tuned_rows: int = 0) -> bool:
    if not terms.limits:
        return False
    assert isinstance(ledger, ClassLedger)
    return two_classes.over_limit(ledger, rows, terms, tuned_rows=tuned_rows)


def _outer_parts(rows: Rows) -> list[slice]:
    assert rows.outer is not None
    ends = np.cumsum(np.bincount(rows.outer)).tolist()
    return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]


def applied(predictions: Predictions, choices: Choices, name: str | None, *, with_margin: bool = False) -> Ledger:
    """An option's decisions on the test rows. None stands for whichever model was chosen."""
    terms, test = predictions.terms, predictions.test
    make: Callable[..., Ledger] = RULES[terms.kind].ledger

    def part(rows: Rows, choice: Choice) -> Ledger:
        option = name or choice.model
        assert option is not None
        ledger, margin = make(rows, terms, option, choice.policies[option], test), choice.policies[option].margin
        if with_margin and margin:
            assert isinstance(ledger, NumberLedger)
            return replace(ledger, predicted=ledger.predicted + margin)
        return ledger

    if not choices.outer:
        return part(test, choices.final)
    first, *rest = (part(test.take(rows), own) for rows, own in zip(_outer_parts(test), choices.outer, strict=True))
    return first.followed_by(rest)
