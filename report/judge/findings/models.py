"""Checks on the models' figures."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import stdtr

from report.judge.findings.evidence import NOT_APPLICABLE, PASSED, Evidence, check, fails, warns_if
from report.judge.kinds.classes import reliability
from report.measure.arrays import Array
from report.measure.evidence import LEVEL, above, auc_above_chance, off_expectation, surprise
from report.measure.intervals import design_effect, z_of
from report.measure.ranking import Ranking
from report.predictions.table import Rows
from report.results.findings import (
    AccuracyMisleads,
    BurdenedGroup,
    Calibration,
    InvertedScore,
    Overfit,
    ScoreInverted,
    SegmentBurden,
    TrainingGap,
    UnknownToModel,
    Unstable,
)
from report.results.option import FoldFigures
from report.results.verdict import Finding

_ACCURACY_POINTS = 0.05
_OVERFIT_METRICS = ("auc", "accuracy", "mae")
_OVERFIT_GAP = 0.1
_OVERFIT_ERROR = 0.6
_INVERTED_AUC = 0.45
# The mean gap between probability and rate that matters: five points, or a fifth of a rare class's rate.
_PLACES: dict[tuple[bool, bool], Any] = {
    (True, True): "all",
    (True, False): "lowest",
    (False, True): "highest",
    (False, False): "middle",
}
_CALIBRATION_GAP = 0.05
_CALIBRATION_PART = 0.2


@check("unknown_to_model")
def unknown_to_model(evidence: Evidence) -> Finding:
    asked = evidence.evaluation.unknown
    if raised := {name: columns for name, columns in asked.items() if columns}:
        return fails(UnknownToModel(models=raised), options=raised)
    return PASSED if asked else NOT_APPLICABLE


@check("accuracy_misleads")
def accuracy_misleads(evidence: Evidence) -> Finding:
    study = evidence.study
    if not evidence.kind.classifies or evidence.figure(study.subject, "accuracy").value is None:
        return NOT_APPLICABLE
    rate, sizes = study.positive_rate, list(evidence.class_sizes.values())
    shares = np.array(sizes) / study.rows.test if rate is None else np.array([1 - rate, rate])
    accuracy, majority = evidence.figure(study.subject, "accuracy").number, float(shares.max())
    raised = majority >= accuracy - _ACCURACY_POINTS - 1e-12
    return warns_if(
        raised, AccuracyMisleads(accuracy=accuracy, majority=majority, label=study.classes[shares.argmax()])
    )


@check("overfit")
def overfit(evidence: Evidence) -> Finding:
    gaps = list(_gaps(evidence))
    if not gaps:
        return NOT_APPLICABLE

    def matters(gap: TrainingGap) -> bool:
        if gap.metric == "mae":
            return gap.training <= _OVERFIT_ERROR * gap.held and gap.held > 1e-9
        return gap.training - gap.held >= _OVERFIT_GAP

    raised = [gap for gap, chance in gaps if matters(gap) and chance < LEVEL / len(gaps)]
    sizes = (1 - g.training / (g.held or 1) if g.metric == "mae" else g.training - g.held for g, _ in gaps)
    return warns_if(raised, Overfit(models=raised), max(sizes))


def _gaps(evidence: Evidence) -> Iterator[tuple[TrainingGap, float]]:
    """Each fitted option's figure on training and on held rows, and the p-value of the gap."""
    study, history = evidence.study, evidence.evaluation.history
    # A forecast's windows are harder than its training rows whatever the model, so held rows of the same time serve.
    for name, errors in history.shuffled.items() if history else ():
        training, held = float(errors.training.mean()), float(errors.held.mean())
        error = float(errors.held.std() * np.sqrt(1 / len(errors.held) + 1 / len(errors.training)))
        chance = above((held - training) / error) if error else 1.0
        yield TrainingGap(option=name, metric="mae", training=training, held=held), chance
    for name, option in study.options.items():
        # An option that gives labels and no scores has no AUC.
        metric = evidence.kind.fold_metric if evidence.kind.fold_metric in option.cv else "accuracy"
        folds = option.cv.get(metric)
        if metric in _OVERFIT_METRICS and folds and folds.training is not None and folds.mean is not None:
            gap = TrainingGap(option=name, metric=metric, training=folds.training, held=folds.mean)
            yield gap, _chance_of_gap(folds, abs(folds.training - folds.mean))


def _chance_of_gap(folds: FoldFigures, gap: float) -> float:
    count = sum(value is not None for value in folds.folds)
    return float(stdtr(count - 1, -gap / folds.std * (count - 1) ** 0.5)) if folds.std else 0.0


@check("unstable")
def unstable(evidence: Evidence) -> Finding:
    study = evidence.study
    costs = {name: np.array(o.cv["cost"].folds, dtype=float) for name, o in study.options.items() if "cost" in o.cv}
    if study.subject not in study.models or len(costs) < 2 or len(costs.get(study.subject, ())) < 2:
        return NOT_APPLICABLE
    own = costs.pop(study.subject)
    rival = min(costs, key=lambda name: costs[name].mean())
    leads = costs[rival] - own
    lead, spread = float(leads.mean()), float(leads.std(ddof=1))
    # A model that trails has no lead to doubt, and the verdict says so already.
    return warns_if(
        0 < lead < spread, Unstable(rival=rival, lead=lead, spread=spread, won=int((leads > 0).sum()), folds=len(own))
    )


@check("score_inverted")
def score_inverted(evidence: Evidence) -> Finding:
    if not evidence.kind.classifies:
        return NOT_APPLICABLE
    aucs = {name: evidence.figure(name, "auc") for name in evidence.trial.terms.scored}
    if all(auc.value is None for auc in aucs.values()):
        return NOT_APPLICABLE
    most, level = max(evidence.class_sizes.values()), LEVEL / len(aucs)
    raised = [
        InvertedScore(option=name, auc=auc.number)
        for name, auc in aucs.items()
        if auc.number < _INVERTED_AUC
        and auc_above_chance(1 - auc.number, evidence.study.rows.test - most, most) < level
        # Its own interval allows for groups.
        and 0.5 - auc.number > z_of(1 - 2 * level) * ((auc.high or auc.number) - auc.number) / z_of(0.95)
    ]
    return warns_if(
        raised, ScoreInverted(models=raised), min(auc.number for auc in aucs.values() if auc.value is not None)
    )


@check("calibration")
def calibration(evidence: Evidence) -> Finding:
    name, rows, terms = evidence.study.subject, evidence.trial.test, evidence.trial.terms
    # In an oversampled table the observed rates are not the real ones, nor are they where actions changed them.
    if not evidence.kind.classifies or not terms.gives_probabilities(name) or terms.prevalence or terms.acted:
        return NOT_APPLICABLE
    rows = terms.answered(name, rows)
    given, happened, bins = rows.outputs[name], rows.truth, evidence.study.options[name].reliability
    if given.ndim == 2:
        if miscounted := _miscounted(given, rows, terms.classes):
            return warns_if(raised=True, measured=miscounted)
        # The counts can be right although the likeliest class is not right as often as it claims.
        given, happened = given.max(axis=1), given.argmax(axis=1) == rows.truth
        bins = reliability(Ranking.of(given, happened), given, happened, None)
    inflation = design_effect(happened - given, evidence.trial.chance_among(rows).clusters)
    sizes, predicted, observed = np.array([(b.rows, b.predicted, b.observed.number) for b in bins]).T
    parts = [
        *zip(sizes * observed, sizes, sizes * predicted, strict=True),
        (sizes @ observed, len(rows), sizes @ predicted),
    ]
    chance = min(off_expectation(*part, inflation=inflation) for part in parts) * len(parts)
    gaps, rate = np.abs(predicted - observed), sizes @ observed / len(rows)
    gap, sums = float(sizes @ gaps / len(rows)), np.array(parts[:-1])
    # Neighbours that err the same way say more together than the worst of them does alone.
    stretches = [(start, end) for end in range(1, len(sums) + 1) for start in range(end)]
    start, end = max(stretches, key=lambda ends: surprise(*sums[slice(*ends)].sum(axis=0)))
    found, count, expected = sums[start:end].sum(axis=0).tolist()
    measured = Calibration(
        gap=gap,
        predicted=expected / count,
        observed=found / count,
        rows=round(count),
        place=_PLACES[start == 0, end == len(sums)],
    )
    raised = chance < LEVEL and gap >= min(_CALIBRATION_GAP, _CALIBRATION_PART * min(rate, 1 - rate))
    return warns_if(raised, measured)


def _miscounted(given: Array, rows: Rows, classes: list[str]) -> Calibration | None:
    """The class whose count is furthest from what the probabilities expect, if that matters and is beyond chance."""
    off = []
    for k, label in enumerate(classes):
        happened = rows.truth == k
        predicted, observed = float(given[:, k].mean()), float(happened.mean())
        inflation = 1.0 if rows.group is None else design_effect(happened - given[:, k], rows.group)
        chance = off_expectation(observed * len(rows), len(rows), predicted * len(rows), inflation=inflation)
        gap, matters = abs(predicted - observed), min(_CALIBRATION_GAP, _CALIBRATION_PART * min(observed, 1 - observed))
        if chance * len(classes) < LEVEL and gap >= matters:
            off.append(Calibration(gap=gap, predicted=predicted, observed=observed, label=label))
    return max(off, key=lambda found: found.gap, default=None)


@check("segment_burden")
def segment_burden(evidence: Evidence) -> Finding:
    segments = evidence.study.segments
    if all(len(groups) < 2 for groups in segments.values()) or evidence.kind.randomised:
        return NOT_APPLICABLE
    burdened = [
        BurdenedGroup(segment=name, group=k, figures=group.burdens)
        for name, groups in segments.items()
        for k, group in enumerate(groups)
        if group.burdens
    ]
    return warns_if(burdened, SegmentBurden(groups=burdened), len(burdened))
