"""Every option's policy and then the model, chosen without the test rows' labels wherever that is possible."""

from dataclasses import dataclass

import numpy as np

from report.choose import fallback
from report.choose.limits import over_limit, rows_behind, thinned_to_fit
from report.choose.rules import ledger, priceable
from report.measure.ledger import Ledger
from report.predictions.table import Predictions, Rows, Terms
from report.results.choices import Choice


@dataclass(frozen=True)
class Choices:
    final: Choice
    """What to apply."""
    outer: tuple[Choice, ...] = ()
    """With `test = "cross"`, what each outer fold chose from its own development rows."""


def choose(predictions: Predictions) -> Choices:
    terms, development = predictions.terms, predictions.development
    if not predictions.crossed:
        return Choices(_held_to_limits(_choice(predictions.tuning, terms, tune=len(development) > 0), predictions))
    outer = tuple(_choice(development.take(part), terms, tune=True) for part in _outer_parts(development))
    return Choices(_choice(predictions.test, terms.model_copy(update={"repeats": 1}), tune=True), outer)


def _choice(rows: Rows, terms: Terms, *, tune: bool) -> Choice:
    policies = fallback.policies(rows, terms, tune=tune)

    def rank(name: str) -> tuple[bool, bool, float]:
        own = ledger(rows, terms, name, policies[name])
        return (
            not priceable(own, rows),
            over_limit(own, rows, terms),
            own.total / len(rows) + terms.mean_running(name, rows),
        )

    return Choice(policies=policies, model=min(terms.models, key=rank, default=None))


def _held_to_limits(choice: Choice, predictions: Predictions) -> Choice:
    """A baseline that passes a limit on the test rows does only what fits, so that it cannot win by doing more."""
    terms, test, policies = predictions.terms, predictions.test, dict(choice.policies)
    for name, policy in choice.policies.items():
        if terms.limits and name not in terms.models:
            own = ledger(test, terms, name, policy)
            if over_limit(own, test, terms, tuned_rows=rows_behind(policy, predictions)):
                policies[name] = thinned_to_fit(policy, own, terms)
    return Choice(policies=policies, model=choice.model)


def _outer_parts(rows: Rows) -> list[slice]:
    assert rows.outer is not None
    ends = np.cumsum(np.bincount(rows.outer)).tolist()
    return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]


def applied(predictions: Predictions, choices: Choices, name: str | None, *, with_margin: bool = False) -> Ledger:
    """An option's decisions on the test rows. None stands for whichever model was chosen."""
    terms, test = predictions.terms, predictions.test

    def part(rows: Rows, choice: Choice) -> Ledger:
        option = name or choice.model
        assert option is not None
        return ledger(rows, terms, option, choice.policies[option], test, with_margin=with_margin)

    if not choices.outer:
        return part(test, choices.final)
    first, *rest = (part(test.take(rows), own) for rows, own in zip(_outer_parts(test), choices.outer, strict=True))
    return first.followed_by(rest)
