"""How a kind of study turns rows into decisions, and decisions into costs."""

from typing import Any, Protocol

import numpy as np

from report.choose.batches import rationed
from report.kinds import KINDS
from report.measure.decisions import Decisions, among_classes, drawn
from report.measure.ledger import Ledger
from report.predictions.table import Rows, Terms
from report.results.option import Policy


class Rules(Protocol):
    def policies(self, rows: Rows, terms: Terms, *, tune: bool) -> dict[str, Policy]:
        """Of the models, the config's baselines and the built-in ones. Without `tune` the rows are test rows."""

    def decide(self, rows: Rows, terms: Terms, name: str, policy: Policy) -> Any:
        """An option's decisions. It reads no truth, so it serves new rows too."""

    def price(self, decided: Any, rows: Rows, terms: Terms, whole: Rows | None = None) -> Ledger:
        """Where `rows` is a part of `whole`, it is weighted as that is."""


def decisions(rows: Rows, terms: Terms, name: str, policy: Policy, *, seed: int | None = None) -> Any:
    """The one way from rows to decisions. With a `seed`, whatever the policy leaves to chance is drawn."""
    decided = KINDS[terms.kind].rules.decide(rows, terms, terms.source(name), policy)
    if not isinstance(decided, Decisions):
        return decided
    lots = None if seed is None else np.random.default_rng(seed).permutation(len(rows))
    held = rationed(decided if lots is None else drawn(decided, lots), rows, terms, lots)
    return among_classes(held, decided.unreviewed) if decided.unreviewed else held


def ledger(
    rows: Rows, terms: Terms, name: str, policy: Policy, whole: Rows | None = None, *, with_margin: bool = False
) -> Ledger:
    """An option's decisions, priced."""
    if policy.margin and not with_margin:
        policy = policy.model_copy(update={"margin": None})
    return KINDS[terms.kind].rules.price(decisions(rows, terms, name, policy), rows, terms, whole)
