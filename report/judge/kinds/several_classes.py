"""The figures of a study of several classes."""

import numpy as np

from report.judge.kinds.classes import confusion_of, undefined
from report.judge.trial import Trial
from report.measure import confusion
from report.measure.arrays import Array, Floats
from report.measure.decisions import ClassLedger
from report.measure.intervals import rate
from report.measure.ranking import Ranking, log_loss
from report.predictions.table import Rows, Terms
from report.results.base import Figure, Figures
from report.results.option import OptionDetails
from report.results.study import StudyDetails


def figures(ledger: ClassLedger, rows: Rows, terms: Terms, name: str) -> Figures:
    found = {"cost": Figure(value=ledger.total), **confusion.summary(ledger.counts)}
    if rows.group is None:
        found["accuracy"] = rate(np.trace(ledger.counts), len(rows), "no_rows")
    if name not in terms.scored:
        return found | undefined(("auc", "log_loss"), "no_scores")
    scores, present = rows.outputs[name], np.flatnonzero(ledger.counts.sum(axis=1))
    if len(present) > 1:
        found["auc"] = Figure(value=np.mean([Ranking.of(scores[:, k], rows.truth == k).auc for k in present]))
    else:
        found |= undefined(["auc"], "one_class")
    if not terms.gives_probabilities(name):
        return found | undefined(["log_loss"], "not_probabilities")
    return found | {"log_loss": Figure(value=log_loss(scores[np.arange(len(rows)), rows.truth]))}


def option_details(trial: Trial, name: str) -> OptionDetails:
    ledger = trial.ledger(name)
    assert isinstance(ledger, ClassLedger)
    # One `always_<class>` for each class, each with a square table, would make the results grow as the cube.
    shown = name in trial.terms.entries or name == trial.against
    return OptionDetails(
        test=figures(ledger, trial.test, trial.terms, name),
        confusion=confusion_of(ledger, ledger.counts) if shown else None,
    )


def study_details(trial: Trial) -> StudyDetails:
    return StudyDetails()


def tallies(ledger: ClassLedger) -> dict[str, tuple[Floats, Array | None]]:
    return {"error_rate": (1 - ledger.mixes[ledger.codes, ledger.truth], None)}
