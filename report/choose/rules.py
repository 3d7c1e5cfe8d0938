"""How a kind of study turns rows into decisions, and decisions into costs."""

from typing import Any, Protocol

import numpy as np

from report.choose.batches import rationed
from report.kinds import KINDS
from report.measure.arrays import interleaved
from report.measure.decisions import Decisions, among_classes, drawn, merged
from report.measure.ledger import Ledger
from report.measure.prices import ACT
from report.predictions.table import Rows, Terms
from report.results.option import Policy


class Rules(Protocol):
    def policies(self, rows: Rows, terms: Terms, *, tune: bool) -> dict[str, Policy]:
        """Of the models, the config's baselines and the built-in ones. Without `tune` the rows are test rows."""

    def decide(self, rows: Rows, terms: Terms, name: str, policy: Policy) -> Any:
        """An option's decisions. It reads no truth, so it serves new rows too."""

    def price(self, decided: Any, rows: Rows, terms: Terms, whole: Rows | None = None) -> Ledger:
        """Where `rows` is a part of `whole`, it is weighted as that is."""


def wished(rows: Rows, terms: Terms, name: str, policy: Policy) -> Any:
    """Before any batch's limit: the option's own decisions, and its fallback's where it gives no answer."""
    decide, gaps, fallback = KINDS[terms.kind].rules.decide, terms.gaps(name, rows), terms.fallback(name)
    if gaps is None or fallback is None:
        return decide(rows, terms, terms.source(name), policy)
    assert policy.fallback is not None
    theirs = wished(rows.take(gaps), terms, fallback, policy.fallback)
    if gaps.all():
        return theirs
    own = decide(rows.take(~gaps), terms, terms.source(name), policy)
    return merged(own, theirs, gaps) if isinstance(own, Decisions) else interleaved(own, theirs, gaps)


def without_margin(policy: Policy) -> Policy:
    return policy.model_copy(update={"margin": None, "fallback": policy.fallback and without_margin(policy.fallback)})


def decisions(rows: Rows, terms: Terms, name: str, policy: Policy, *, seed: int | None = None) -> Any:
    """The one way from rows to decisions. With a `seed`, whatever the policy leaves to chance is drawn."""
    decided = wished(rows, terms, name, policy)
    if not isinstance(decided, Decisions):
        return decided
    lots = None if seed is None else np.random.default_rng(seed).permutation(len(rows))
    held = rationed(decided if lots is None else drawn(decided, lots), rows, terms, lots)
    return among_classes(held, decided.unreviewed) if decided.unreviewed else held


def priceable(own: Ledger, rows: Rows) -> bool:
    """Whether an experiment could give each row the arm that the option does."""
    if rows.chance is None:
        return True
    acts = own.decided.mixes[own.decided.codes, ACT]
    return not ((acts > 0) & (rows.chance == 0) | (acts < 1) & (rows.chance == 1)).any()


def ledger(
    rows: Rows, terms: Terms, name: str, policy: Policy, whole: Rows | None = None, *, with_margin: bool = False
) -> Ledger:
    """An option's decisions, priced."""
    policy = policy if with_margin else without_margin(policy)
    return KINDS[terms.kind].rules.price(decisions(rows, terms, name, policy), rows, terms, whole)
