"""What a validator asks of two classes: ranges on the metrics, and the grades."""

from itertools import pairwise

import numpy as np
from scipy.special import betainc

from report.choose import two_classes as rules
from report.judge.trial import Trial
from report.measure import ranges
from report.measure.arrays import Array, evenly, lacking
from report.measure.decisions import ClassLedger
from report.measure.intervals import design_effect, rate
from report.measure.prices import ACT, REVIEW
from report.measure.ranking import Ranking
from report.measure.sweep import candidates
from report.results.base import Figure, Figures
from report.results.insight import Grade


def of_decisions(trial: Trial, ledger: ClassLedger, figures: Figures) -> Figures:
    """Precision and recall with Wilson's interval, where plain counts do not give one."""
    found: Figures = {}
    prevented, weights, clusters = ledger.prices.prevented, ledger.prices.class_weights, trial.chance.clusters
    if ledger.random and not trial.terms.batches:
        return found
    for key in ("precision", "recall"):
        own = figures[key]
        if not isinstance(own, Figure) or own.value is None or (own.low is not None and clusters is None):
            continue
        flagged, positive = ledger.chance_of(REVIEW, ACT), ledger.truth == 1
        values, among = (positive, flagged > 0.5) if key == "precision" else (flagged, positive)
        inflation = design_effect(values[among].astype(float), None if clusters is None else clusters[among])
        inflation *= prevented.inflation(ledger.truth) if prevented else 1
        # The counts are the table's, and a precision is at the real prevalence.
        odds = weights[1] / weights[0] if key == "precision" else 1.0
        rows = float(np.count_nonzero(among))
        plain = rate(rows * own.value / (own.value + odds * (1 - own.value)), rows, "no_rows", inflation=inflation)
        if plain.low is not None and plain.high is not None:
            low, high = (odds * end / (odds * end + 1 - end) for end in (plain.low, plain.high))
            found[key] = Figure(value=own.value, low=min(low, own.value), high=max(high, own.value))
    return found


def of_scores(
    ranking: Ranking, scores: Array, labels: Array, clusters: Array | None, inflation: float, figures: Figures
) -> Figures:
    """`inflation` is that of the AUC."""
    found: Figures = {}
    values = {key: own.value for key, own in figures.items() if isinstance(own, Figure) and own.value is not None}
    if ranking.has_both:
        found["ks"] = ranges.ks(ranking, inflation)
        found["average_precision"] = ranges.average_precision(
            values["average_precision"], len(ranking.positives), inflation
        )
    if "brier" in values:
        some = evenly(len(scores), ranges.MOST_ROWS)
        gaps, groups = np.abs(scores[some] - labels[some].astype(float)), None if clusters is None else clusters[some]
        losses = {"brier": gaps**2, "log_loss": -np.log(np.maximum(1 - gaps, np.finfo(float).eps))}
        found |= {key: ranges.mean_loss(values[key], own, groups, len(scores)) for key, own in losses.items()}
    return found


def over_incumbent(trial: Trial, name: str) -> Figures:
    rows, terms, other = trial.test, trial.terms, trial.terms.incumbent
    if other is None or other not in terms.scored or name not in terms.models:
        return {}
    both = rows.of(name, other).take(~lacking(rows.outputs[name]) & ~lacking(rows.outputs[other]))
    positive = rules.labels(both, terms, other).astype(bool)
    if positive.all() or not positive.any():
        return {}
    clusters = trial.chance_among(both).clusters
    return {"auc_difference": ranges.auc_difference(both.outputs[name], both.outputs[other], positive, clusters)}


def grades(trial: Trial, ranking: Ranking) -> list[Grade]:
    terms = trial.terms
    cuts = ranking.tenths(candidates(ranking), np.ones(2))[::-1].tolist() if terms.grades is None else terms.grades
    edges = [-np.inf, *cuts, np.inf]
    parts = [np.split(scores, np.searchsorted(scores, cuts)) for scores in (ranking.negatives, ranking.positives)]
    found = []
    for (low, high), no, yes in zip(pairwise(edges), *parts, strict=True):
        size, known = len(no) + len(yes), terms.gives_probabilities(trial.subject) and not terms.prevalence
        expected = float(no.sum() + yes.sum())
        found.append(
            Grade(
                low=None if low == -np.inf else low,
                high=None if high == np.inf else high,
                rows=size,
                expected=expected if known else None,
                observed=len(yes),
                p_value=betainc(len(yes) + 0.5, len(no) + 0.5, min(expected / size, 1)) if known and size else None,
            )
        )
    return found
