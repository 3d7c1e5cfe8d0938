"""Predicted numbers: the decision is the prediction, with a margin where an error one way costs more."""

import numpy as np

from report.data.formula import formula_of
from report.errors import InputError
from report.measure.arrays import Floats, evenly
from report.measure.estimates import NumberLedger
from report.predictions.table import Rows, Terms
from report.results.option import Policy

_MARGINS_TRIED = 101
_ROWS_FOR_A_SEARCH = 50_000


def decide(rows: Rows, terms: Terms, name: str, policy: Policy) -> Floats:
    predicted = rows.outputs[name] if policy.constant is None else policy.constant
    return np.broadcast_to(predicted + policy.margin if policy.margin else predicted, len(rows))


def sides(rows: Rows, terms: Terms) -> list[Floats]:
    """Each row's `over` and `under`."""
    return [np.broadcast_to(rows.amount(terms.costs.amounts[side]), len(rows)) for side in ("over", "under")]


def price(decided: Floats, rows: Rows, terms: Terms, whole: Rows | None = None) -> NumberLedger:
    """With `over` 2 and `under` 5, predicting 10 costs 4 where the truth is 8, and 15 where it is 13."""
    if terms.costs.formula is None:
        errors = decided - rows.truth
        return NumberLedger(rows.truth, decided, np.where(errors > 0, *sides(rows, terms)) * np.abs(errors))
    costs = formula_of(terms.costs.formula).costs(rows.truth, decided, rows.costs)
    if (wrong := np.isnan(costs)).any():
        at = int(wrong.argmax())
        row = "" if rows.line is None else f" in row {rows.line[at]}"
        raise InputError(
            f"costs.formula: {terms.costs.formula!r} is not finite{row}, "
            f"where actual is {rows.truth[at]:g} and a model or baseline has predicted {decided[at]:g}. "
            "Guard it, as in max(actual, 1)."
        )
    return NumberLedger(rows.truth, decided, costs)


def policies(rows: Rows, terms: Terms, *, tune: bool) -> dict[str, Policy]:
    return with_margins(dict.fromkeys(terms.entries, Policy()), rows, terms, tune=tune)


def with_margins(plain: dict[str, Policy], rows: Rows, terms: Terms, *, tune: bool) -> dict[str, Policy]:
    if not terms.costs.formula and terms.costs.amounts["over"] == terms.costs.amounts["under"]:
        return plain
    chosen = {}
    for name, policy in plain.items():
        # With no development rows the baselines learn theirs on the test rows, so that a mere bias still cannot win.
        learns = tune or (name not in terms.models and name != terms.incumbent)
        margin = _best_margin(decide(rows, terms, name, policy), rows, terms) if learns else 0.0
        chosen[name] = policy.model_copy(update={"margin": margin, "origin": "tuned" if learns else "none"})
    return chosen


def _best_margin(predicted: Floats, rows: Rows, terms: Terms) -> float:
    """The amount that, added to every prediction, costs least: for linear costs, a quantile of the shortfalls."""
    shortfalls = rows.truth - predicted
    if terms.costs.formula is None:
        (over, under), order = sides(rows, terms), np.argsort(shortfalls)
        slope = np.cumsum((over + under)[order]) - under.sum()
        return float(shortfalls[order[min(int(np.searchsorted(slope, 0)), len(order) - 1)]])
    some, formula = evenly(len(rows), _ROWS_FOR_A_SEARCH), formula_of(terms.costs.formula)
    rows, predicted = rows.of().take(some), predicted[some]
    # Zero and the smallest come first, so that they win a tie.
    tried = sorted([0.0, *np.quantile(shortfalls, np.linspace(0, 1, _MARGINS_TRIED))], key=abs)
    totals = [formula.costs(rows.truth, predicted + margin, rows.costs).sum() for margin in tried]
    return float(tried[int(np.nan_to_num(totals, nan=np.inf).argmin())])
