"""The figures of a study of several classes."""

import numpy as np

from report.choose import rules
from report.core import Rows, Terms, saving
from report.deciders.classes.policies import as_given
from report.deciders.labels.figures import confusion_of, undefined
from report.judge.trial import Trial
from report.measure import confusion
from report.measure.arrays import Array, Floats
from report.measure.decisions import ClassLedger
from report.measure.intervals import weighted_rate
from report.measure.ranking import Ranking, log_losses
from report.results import ByClass, Figure, Figures, OptionDetails


def figures(ledger: ClassLedger, rows: Rows, terms: Terms, name: str) -> Figures:
    """Accuracy and its like are of the rows that the option decides itself."""
    table = ledger.counts[:, :-1]
    found: Figures = {"cost": Figure(value=ledger.total), **confusion.summary(table)}
    if rows.group is None and not ledger.random:
        right, every = np.trace(ledger.sums[:, :-1]), ledger.sums[:, :-1].sum(axis=(0, 1))
        found["accuracy"] = weighted_rate(right, every - right, "no_rows")
    if "review" in terms.costs:
        found["reviewed"] = round(ledger.counts[:, -1].sum())
    if name not in terms.scored:
        return found | undefined(("auc", "log_loss"), "no_scores")
    if not len(rows := terms.answered(name, rows)):
        return found | undefined(("auc", "log_loss"), "no_rows")
    scores, present = rows.outputs[name], np.flatnonzero(np.bincount(rows.truth))
    if len(present) > 1:
        found["auc"] = Figure(
            value=np.mean([Ranking.of(scores[:, k], rows.truth == k, rows.weight).auc for k in present])
        )
    else:
        found |= undefined(["auc"], "one_class")
    if not terms.gives_probabilities(name):
        return found | undefined(["log_loss"], "not_probabilities")
    return found | {"log_loss": Figure(value=rows.mean(log_losses(scores[np.arange(len(rows)), rows.truth])))}


def option_details(trial: Trial, name: str) -> OptionDetails:
    ledger = trial.ledger(name)
    # One `always_<class>` for each class, each with a square table, would make the results grow as the cube.
    shown = name in trial.terms.entries or name == trial.against
    columns = len(trial.terms.classes) + ("review" in trial.terms.costs)
    return OptionDetails(
        test=figures(ledger, trial.test, trial.terms, name),
        expected=ledger.random,
        confusion=confusion_of(ledger, ledger.counts[:, :-1], columns) if shown else None,
        at_default=_raw(trial, name, ledger),
    )


def _raw(trial: Trial, name: str, ledger: ClassLedger) -> Figures | None:
    """The figures without recalibration, where there was any."""
    predictions, terms, choices = trial.predictions, trial.terms, (trial.choices.final, *trial.choices.outer)
    if not terms.gives_probabilities(name) or not any(
        isinstance(own := c.policies[name], ByClass) and own.recalibration for c in choices
    ):
        return None
    policies = trial.aside.policies(f"raw.{name}", lambda: {name: as_given(predictions.tuning, terms, name, tune=True)})
    if name not in policies:
        return None
    raw = rules.ledger(trial.test, terms, name, policies[name])
    assert isinstance(raw, ClassLedger)
    return figures(raw, trial.test, terms, name) | {"gain": saving(ledger, raw, trial.chance)}


def tallies(ledger: ClassLedger) -> dict[str, tuple[Floats, Array | None]]:
    """A reviewed row is no error of the option's."""
    return {"error_rate": (1 - ledger.mixes[ledger.codes, ledger.truth] - ledger.mixes[ledger.codes, -1], None)}
