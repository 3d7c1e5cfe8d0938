"""Decisions among several classes: each row gets the class with the lowest expected cost."""

from dataclasses import replace

import numpy as np

from report.measure.arrays import Array, Floats
from report.measure.decisions import ClassLedger, always
from report.measure.prices import Prices
from report.predictions.table import Rows, Terms
from report.results.option import Policy


def prices(rows: Rows, terms: Terms) -> Prices:
    size = len(terms.classes)
    constant = np.zeros((size, size))
    shares: dict[str, Floats] = {}
    for cell, amount in terms.costs.amounts.items():
        true, predicted = map(int, cell.split(","))
        if isinstance(amount, str):
            shares.setdefault(amount, np.zeros((size, size)))[true, predicted] = 1
        else:
            constant[true, predicted] = amount
    return Prices(constant, tuple((share, rows.costs[expression]) for expression, share in shares.items()))


def policies(rows: Rows, terms: Terms, *, tune: bool) -> dict[str, Policy]:
    own = {
        name: Policy(origin="none" if entry.output == "label" else "implied") for name, entry in terms.entries.items()
    }
    return own | {f"always_{label}": Policy(constant=k) for k, label in enumerate(terms.classes)}


def ledger(rows: Rows, terms: Terms, name: str, policy: Policy, whole: Rows | None = None) -> ClassLedger:
    priced, actions = prices(rows, terms), np.eye(len(terms.classes))
    if policy.constant is not None:
        return always(actions[int(policy.constant)], rows.truth, priced)
    return ClassLedger(rows.truth, _decided(rows.outputs[name], priced, by_cost=terms.priced), actions, priced)


def repriced(decided: ClassLedger, rows: Rows, terms: Terms) -> ClassLedger:
    return replace(decided, prices=prices(rows, terms))


def _decided(output: Array, priced: Prices, *, by_cost: bool) -> Array:
    if output.ndim == 1:
        return output
    if not by_cost:
        return np.asarray(output.argmax(axis=1), dtype=np.int8)
    expected = output @ priced.constant
    for share, amounts in priced.varying:
        expected += output @ share * amounts[:, None]
    # Rounding must not settle a tie: the same table has to give the same decisions on another machine.
    slack = 1e-12 * np.abs(expected).max(axis=1, keepdims=True)
    return np.asarray((expected <= expected.min(axis=1, keepdims=True) + slack).argmax(axis=1), dtype=np.int8)
