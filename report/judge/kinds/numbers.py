"""The figures of a regression or a forecast."""

from typing import Any

import numpy as np

from report.choose import numbers as rules
from report.judge.trial import Trial
from report.measure.arrays import Array, Floats, curve, members
from report.measure.estimates import NumberLedger, error_figures, mase
from report.measure.ledger import saving
from report.predictions.table import Rows, Terms
from report.results.base import Figures


def figures(ledger: NumberLedger, rows: Rows, terms: Terms, name: str) -> Figures:
    if rows.scale is None or rows.series is None:
        return error_figures(ledger)
    return error_figures(ledger) | {"mase": mase(ledger.errors, rows.scale, rows.series)}


def details(trial: Trial, name: str) -> dict[str, Any]:
    ledger, rows, terms = trial.ledger(name), trial.test, trial.terms
    assert isinstance(ledger, NumberLedger)
    fields: dict[str, Any] = {"test": figures(ledger, rows, terms, name)}
    if trial.has_margins:
        shifted = trial.ledger(name, with_margin=True)
        assert isinstance(shifted, NumberLedger)
        fields["margin"] = figures(shifted, rows, terms, name) | {"gain": saving(shifted, ledger, trial.chance)}
    if rows.step is not None:
        counts = np.bincount(rows.step)
        steps = np.flatnonzero(counts)
        fields["steps"] = curve(steps, np.bincount(rows.step, np.abs(ledger.errors))[steps] / counts[steps])
        fields["windows"] = [
            figures(rules.ledger(window, terms, name, trial.policies[name]), window, terms, name)
            for part in (trial.predictions.development, rows)
            for window in _windows(part.of(name))
        ]
    return fields


def _windows(rows: Rows) -> list[Rows]:
    if rows.window is None or not len(rows):
        return []
    return [rows.take(own) for own in members(rows.window, int(rows.window.max()) + 1) if len(own)]


def tallies(ledger: NumberLedger) -> dict[str, tuple[Floats, Array | None]]:
    return {"mae": (np.abs(ledger.errors), None), "bias": (ledger.errors, None)}
