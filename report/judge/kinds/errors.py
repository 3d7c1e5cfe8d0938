"""Where a predicted number goes wrong."""

import numpy as np

from report.judge.trial import Trial
from report.measure.arrays import curve, evenly
from report.measure.estimates import NumberLedger
from report.predictions.moments import moment
from report.results.numbers import Errors, Miss

_LARGEST = 10
_MOST_BARS = 40


def errors(trial: Trial) -> Errors:
    ledger, rows, series_names = trial.ledger(trial.subject), trial.test, trial.setting.series_names
    assert isinstance(ledger, NumberLedger)
    sizes, costs = np.abs(ledger.errors), ledger.row_costs()
    worst = np.flatnonzero(sizes >= np.partition(sizes, -min(_LARGEST, len(sizes)))[-min(_LARGEST, len(sizes))])
    worst = worst[np.argsort(-sizes[worst], kind="stable")[:_LARGEST]]
    shown = np.argsort(ledger.predicted, kind="stable")[evenly(len(ledger))]
    # Errors that differ by rounding alone would give bars too narrow to exist.
    least, most = ledger.errors.min(), ledger.errors.max()
    pad = 0.5 * max(1, abs(most)) if most - least <= 1e-9 * max(1, abs(most)) else 0
    bars = int(np.clip(len(ledger) ** 0.5, 5, _MOST_BARS))
    counts, edges = np.histogram(ledger.errors, bars, (least - pad, most + pad))
    return Errors(
        scatter=curve(ledger.truth[shown], ledger.predicted[shown]),
        edges=edges.tolist(),
        counts=counts.tolist(),
        largest=[
            Miss(
                truth=ledger.truth[k],
                predicted=ledger.predicted[k],
                error=ledger.predicted[k] - ledger.truth[k],
                cost=costs[k],
                time=None if rows.time is None else moment(rows.time[k]),
                series=series_names[rows.series[k]] if series_names and rows.series is not None else None,
            )
            for k in worst
        ],
    )
