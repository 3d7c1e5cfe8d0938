"""The constant baselines of a regression, and the margins of predicted numbers."""

from dataclasses import replace

import numpy as np

from report.measure.estimates import NumberLedger
from report.predictions.table import Rows, Terms
from report.results.option import Policy


def ledger(rows: Rows, terms: Terms, name: str, policy: Policy, whole: Rows | None = None) -> NumberLedger:
    """Without the margin."""
    predicted = rows.outputs[name] if policy.constant is None else policy.constant
    over, under = (rows.amount(terms.costs.amounts[side]) for side in ("over", "under"))
    return NumberLedger(rows.truth, *(np.broadcast_to(column, len(rows)) for column in (predicted, over, under)))


def repriced(decided: NumberLedger, rows: Rows, terms: Terms) -> NumberLedger:
    return replace(ledger(rows, terms, "", Policy(constant=0)), predicted=decided.predicted)


def policies(rows: Rows, terms: Terms, *, tune: bool) -> dict[str, Policy]:
    chosen = dict.fromkeys(terms.entries, Policy())
    if terms.kind == "regression":
        centres = terms.centres or {"mean": rows.truth.mean(), "median": np.median(rows.truth)}
        chosen |= {name: Policy(constant=centre) for name, centre in centres.items()}
    if terms.costs.amounts["over"] == terms.costs.amounts["under"]:
        return chosen
    for name, policy in chosen.items():
        # With no development rows the baselines learn theirs on the test rows, so that a mere bias still cannot win.
        learns = tune or (name not in terms.models and name != terms.incumbent)
        margin = ledger(rows, terms, name, policy).best_margin() if learns else 0.0
        chosen[name] = policy.model_copy(update={"margin": margin, "origin": "tuned" if learns else "none"})
    return chosen
