"""What the development rows show: each option's figures fold by fold, and what each feature is worth in money."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from report.choose import rules
from report.choose.rules import ledger
from report.core import Ledger, Rows, saving
from report.core.combining import merged
from report.fit.shuffle import Shuffled
from report.judge.trial import Trial
from report.measure.arrays import Array
from report.results import Figure, FoldFigures
from report.results.insight import Importance

_MOST_FOLDS = 100
_Metrics = dict[str, float | None]


_MOST_FEATURES = 50


def by_fold(trial: Trial) -> dict[str, dict[str, FoldFigures]]:
    """By option and metric. Development rows are judged under the policy to apply, outer folds under their own."""
    rows, training = trial.predictions.tuning, trial.setting.training
    folds = rows.outer if trial.predictions.crossed else trial.terms.kind.design.folds(rows, trial.terms)
    if folds is None or not len(trial.predictions.development):
        return {}
    sizes = np.bincount(folds)
    pooled = bool(np.count_nonzero(sizes) > _MOST_FOLDS or sizes.max() == 1)
    found: dict[str, list[_Metrics]] = {name: [] for name in trial.policies}
    for index in [np.arange(len(rows))] if pooled else _parts(folds):
        part = rows.take(index)
        for name, metrics in found.items():
            ledger = trial.ledger(name).take(index) if trial.predictions.crossed else _applied(trial, part, name)
            metrics.append(_metrics(trial, ledger, part, name))
    trained: dict[str, list[_Metrics]] = {}
    if training is not None and training.fold is not None:
        for part in map(training.take, _parts(training.fold)):
            for name in found.keys() & part.outputs.keys():
                trained.setdefault(name, []).append(_metrics(trial, _applied(trial, part, name), part, name))
    return {name: _summaries(metrics, trained.get(name, []), pooled=pooled) for name, metrics in found.items()}


def _parts(codes: Array) -> Iterator[Array]:
    return (np.flatnonzero(codes == code) for code in np.flatnonzero(np.bincount(codes)).tolist())


def _applied(trial: Trial, part: Rows, name: str) -> Ledger:
    return rules.ledger(part, trial.terms, name, trial.policies[name])


def _metrics(trial: Trial, ledger: Ledger, rows: Rows, name: str) -> _Metrics:
    figures = trial.scoring.figures(ledger, rows, trial.terms, name)
    values = {key: figure.value for key, figure in figures.items() if isinstance(figure, Figure)}
    return values | {"cost": ledger.total / rows.cases}


def _summaries(folds: list[_Metrics], trained: list[_Metrics], *, pooled: bool) -> dict[str, FoldFigures]:
    summaries = {}
    for key in folds[0]:
        known, on_training = ([value for own in side if (value := own[key]) is not None] for side in (folds, trained))
        if known:
            summaries[key] = FoldFigures(
                folds=[] if pooled else [fold[key] for fold in folds],
                mean=float(np.mean(known)),
                std=float(np.std(known)) if len(known) > 1 else None,
                training=float(np.mean(on_training)) if on_training else None,
            )
    return summaries


def importance(trial: Trial, shuffled: Shuffled) -> Importance:
    name, terms, whole = trial.subject, trial.terms, trial.predictions.tuning
    positions, cases = np.unique(shuffled.positions, return_inverse=True)
    rows, policy = whole.of(name).take(positions), trial.policies[name]
    intact = ledger(rows, terms, name, policy)
    broken = {
        feature: ledger(replace(rows, outputs={name: merged(output, cases, terms)}), terms, name, policy)
        for feature, output in shuffled.outputs.items()
    }
    largest = sorted(broken, key=lambda feature: -broken[feature].total)[:_MOST_FEATURES]
    chance = trial.chance_among(rows)
    scale = trial.test.cases / rows.cases
    return Importance(rows=len(rows), features={f: saving(intact, broken[f], chance).times(scale) for f in largest})
