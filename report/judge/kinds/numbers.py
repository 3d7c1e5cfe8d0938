"""The figures of predicted numbers."""

import numpy as np

from report.judge.kinds.errors import errors
from report.judge.kinds.quantiles import by_level, ordering
from report.judge.trial import Trial
from report.measure.arrays import Array, Floats
from report.measure.estimates import NumberLedger, error_figures, mase
from report.measure.ledger import saving
from report.predictions.table import Rows, Terms
from report.results.base import Figures
from report.results.option import OptionDetails
from report.results.study import StudyDetails


def figures(ledger: NumberLedger, rows: Rows, terms: Terms, name: str) -> Figures:
    if rows.scale is None or rows.series is None:
        return error_figures(ledger)
    return error_figures(ledger) | {"mase": mase(ledger.errors, rows.scale, rows.series)}


def tallies(ledger: NumberLedger) -> dict[str, tuple[Floats, Array | None]]:
    return {"mae": (np.abs(ledger.errors), None), "bias": (ledger.errors, None)}


def option_details(trial: Trial, name: str) -> OptionDetails:
    ledger, rows, terms, margin = trial.ledger(name), trial.test, trial.terms, None
    assert isinstance(ledger, NumberLedger)
    if trial.has_margins:
        shifted = trial.ledger(name, with_margin=True)
        assert isinstance(shifted, NumberLedger)
        margin = figures(shifted, rows, terms, name) | {"gain": saving(shifted, ledger, trial.chance)}
    return OptionDetails(
        test=figures(ledger, rows, terms, name),
        margin=margin,
        quantiles=by_level(trial, name),
        ordering=ordering(trial, name),
    )


def study_details(trial: Trial) -> StudyDetails:
    return StudyDetails(errors=errors(trial))
