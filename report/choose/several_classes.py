"""Decisions among several classes: each row gets the class with the lowest expected cost."""

import numpy as np

from report.measure.arrays import Array, Floats
from report.measure.decisions import ClassLedger, Decisions, always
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


def decide(rows: Rows, terms: Terms, name: str, policy: Policy) -> Decisions:
    actions = np.eye(len(terms.classes))
    if policy.constant is not None:
        return always(actions[int(policy.constant)], len(rows))
    return Decisions(_decided(rows.outputs[name], prices(rows, terms), by_cost=terms.priced), actions)


def price(decided: Decisions, rows: Rows, terms: Terms, whole: Rows | None = None) -> ClassLedger:
    return decided.priced(rows.truth, prices(rows, terms))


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
