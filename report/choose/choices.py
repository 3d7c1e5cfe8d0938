"""Every option's policy and then the model, chosen without the test rows' labels wherever that is possible."""

from dataclasses import dataclass, replace

import numpy as np

from report.choose.limits import over_limit, rows_behind, thinned_to_fit
from report.choose.rules import ledger, priceable, wished, without_margin
from report.core import RETUNED, Ledger, Predictions, Rows, Terms
from report.measure.prices import PASS, REVIEW
from report.results import Choice, Policy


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
    return Choices(_choice(predictions.test, terms.but(repeats=1), tune=True), outer)


def _choice(rows: Rows, terms: Terms, *, tune: bool) -> Choice:
    policies = _policies(rows, terms, tune=tune)

    def rank(name: str) -> tuple[bool, bool, float]:
        own = ledger(rows, terms, name, policies[name])
        return (
            not priceable(own, rows, terms),
            over_limit(own, rows, terms),
            own.total / rows.cases + terms.mean_running(name, rows),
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
        return ledger(rows, terms, option, choice.policies[option], with_margin=with_margin)

    if not choices.outer:
        return part(test, choices.final)
    first, *rest = (part(test.take(rows), own) for rows, own in zip(_outer_parts(test), choices.outer, strict=True))
    return first.followed_by(rest)


def _policies(rows: Rows, terms: Terms, *, tune: bool) -> dict[str, Policy]:
    """The decider's own. An option with a fallback is tuned on the rows that it answers, in the room that is left."""

    def among(names: list[str], part: Rows, given: Terms) -> dict[str, Policy]:
        entries = {name: terms.entries[name].but(fallback=None) for name in names}
        incumbent = terms.incumbent if terms.incumbent in names else None
        return terms.kind.decider.policies(part, given.but(entries=entries, incumbent=incumbent), tune)

    found = among([name for name in terms.entries if not terms.fallback(name)], rows, terms)
    for name in sorted(filter(terms.fallback, terms.entries), key=lambda name: len(terms.chain(name))):
        fallback = terms.chain(name)[1]
        # Reviewing every row may break a limit that reviewing the unanswered ones does not.
        unlimited = terms.but(limits={}, batches=None)
        theirs = found.get(fallback) or among([], rows, unlimited)[fallback]
        for key, own in among([name], *left_to(rows, terms, name, theirs)).items():
            if terms.source(key) == name:
                # A margin that a baseline learnt on the test rows must not help a model.
                backing = theirs if own.origin == "tuned" else without_margin(theirs)
                found[key] = own.but(fallback=backing)
        if terms.limits and name not in terms.models:
            found[name] = thinned_to_fit(found[name], ledger(rows, terms, name, found[name]), terms)
    return {name: found[name] for name in (*terms.entries, RETUNED) if name in found} | found


def left_to(rows: Rows, terms: Terms, name: str, fallback: Policy | None) -> tuple[Rows, Terms]:
    """The rows that an option answers, with the limits that hold among them."""
    gaps = terms.gaps(name, rows)
    if gaps is None or fallback is None:
        return rows, terms
    if gaps.all():  # Labels or numbers. With no error to learn from, it is taken at its word.
        return replace(rows, outputs={name: rows.truth}), terms
    own, used = rows.take(~gaps), {"flagged": 0.0, "reviewed": 0.0}
    if terms.limits and not terms.batches:
        theirs = wished(left := rows.take(gaps), terms, terms.chain(name)[1], fallback)
        by_action = np.bincount(theirs.codes, left.weight, len(theirs.mixes)) @ theirs.mixes
        used = {"flagged": by_action.sum() - by_action[PASS], "reviewed": by_action[REVIEW]}
    limits = {k: float(np.clip((share * rows.cases - used[k]) / own.cases, 0, 1)) for k, share in terms.limits.items()}
    return own, terms.but(limits=limits)
