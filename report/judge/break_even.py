"""How wrong may each guess be? With the decisions held, an option's cost is a straight line in each cost."""

import numpy as np

from report.judge.trial import Trial
from report.judge.what_if import named, price
from report.measure.arrays import Floats
from report.predictions.table import CostSheet
from report.results.insight import BreakEven

_MOST_COSTS = 30
_RATES_TRIED = np.linspace(0, 1, 100_001)[:-1]


def break_even(trial: Trial) -> dict[str, BreakEven]:
    sheet, name = trial.terms.costs, trial.recommended
    options = [name, *trial.rivals(name)]
    running = np.array([trial.running(option) for option in options])

    def leads(costs: CostSheet | None = None) -> Floats:
        """Over each baseline."""
        ledgers = [trial.repriced(trial.ledger(o), costs) if costs else trial.ledger(o) for o in options]
        totals = running + [ledger.total for ledger in ledgers]
        return np.asarray(totals[1:] - totals[0])

    now = leads()
    if not trial.terms.priced or not len(now) or (now <= 0).any():
        return {}
    found, means = {}, {key: price(trial, amount).mean for key, amount in sheet.amounts.items()}
    keys = [key for key, mean in means.items() if mean or ("," not in key and sheet.amounts[key] == 0)]
    for key in sorted(keys, key=lambda key: -abs(means[key]) * (len(keys) > _MOST_COSTS))[:_MOST_COSTS]:
        other = 0.0 if means[key] else 1.0
        changed = leads(sheet.model_copy(update={"amounts": sheet.amounts | {key: other}}))
        # A cost does not turn into a gain, nor a gain into a cost.
        ends = (0 if means[key] > 0 else -np.inf), (0 if means[key] < 0 else np.inf)
        found[named(trial, key)] = _on_a_line(means[key], now, changed - now, other, *ends)
    rates = ["success_rate"] * (trial.kind.acts and trial.kind.classifies) + ["review_accuracy"] * ("review" in means)
    for key in rates:
        value, other = getattr(sheet, key), 0.0 if getattr(sheet, key) else 0.5
        if key == "success_rate" and trial.terms.acted:
            points = np.array([0, 0.5, 0.75])
            found[key] = _with_prevented(
                value, points, np.array([leads(sheet.model_copy(update={key: s})) for s in points])
            )
        else:
            found[key] = _on_a_line(value, now, leads(sheet.model_copy(update={key: other})) - now, other, 0, 1)
    return found


def _on_a_line(value: float, now: Floats, change: Floats, other: float, least: float, most: float) -> BreakEven:
    """The leads are `now` at `value`, and differ by `change` at `other`."""
    slopes = np.where(np.abs(change) > 1e-9 * now, change, 0) / (other - value)
    crossings, slack = value - now / np.where(slopes, slopes, np.nan), 1e-9 * abs(value - other)
    low, high = crossings[slopes > 0].max(initial=-np.inf), crossings[slopes < 0].min(initial=np.inf)
    return BreakEven(low=low if low > least + slack else None, high=high if high < most - slack else None)


def _with_prevented(value: float, points: Floats, leads: Floats) -> BreakEven:
    """The success rate s also says how many outcomes were prevented, so a lead is a + b·s + c / (1 − s)."""

    def terms(rates: Floats) -> Floats:
        return np.column_stack([np.ones(len(rates)), rates, 1 / (1 - rates)])

    lost = _RATES_TRIED[(terms(_RATES_TRIED) @ np.linalg.solve(terms(points), leads)).min(axis=1) < -1e-6]
    below, above = lost[lost < value], lost[lost > value]
    return BreakEven(low=below[-1] if len(below) else None, high=above[0] if len(above) else None)
