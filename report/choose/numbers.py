"""Predicted numbers: the decision is the prediction, with a margin where an error one way costs more."""

import numpy as np

from report.measure.arrays import Floats
from report.measure.estimates import NumberLedger
from report.predictions.table import Rows, Terms
from report.results.option import Policy


def decide(rows: Rows, terms: Terms, name: str, policy: Policy) -> Floats:
    predicted = rows.outputs[name] if policy.constant is None else policy.constant
    return np.broadcast_to(predicted + policy.margin if policy.margin else predicted, len(rows))


def price(decided: Floats, rows: Rows, terms: Terms, whole: Rows | None = None) -> NumberLedger:
    over, under = (np.broadcast_to(rows.amount(terms.costs.amounts[side]), len(rows)) for side in ("over", "under"))
    return NumberLedger(rows.truth, decided, over, under)


def policies(rows: Rows, terms: Terms, *, tune: bool) -> dict[str, Policy]:
    return with_margins(dict.fromkeys(terms.entries, Policy()), rows, terms, tune=tune)


def with_margins(plain: dict[str, Policy], rows: Rows, terms: Terms, *, tune: bool) -> dict[str, Policy]:
    if terms.costs.amounts["over"] == terms.costs.amounts["under"]:
        return plain
    chosen = {}
    for name, policy in plain.items():
        # With no development rows the baselines learn theirs on the test rows, so that a mere bias still cannot win.
        learns = tune or (name not in terms.models and name != terms.incumbent)
        margin = price(decide(rows, terms, name, policy), rows, terms).best_margin() if learns else 0.0
        chosen[name] = policy.model_copy(update={"margin": margin, "origin": "tuned" if learns else "none"})
    return chosen
