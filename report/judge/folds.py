"""Each option's figures fold by fold, and on its own training rows."""

from collections.abc import Iterator

import numpy as np

from report.choose import rules
from report.judge.trial import Trial
from report.measure.arrays import Array
from report.measure.ledger import Ledger
from report.predictions.table import Rows
from report.results.base import Figure
from report.results.option import FoldFigures

_MOST_FOLDS = 100
_Metrics = dict[str, float | None]


def by_fold(trial: Trial) -> dict[str, dict[str, FoldFigures]]:
    """By option and metric. Development rows are judged under the policy to apply, outer folds under their own."""
    rows, folds, training = trial.predictions.tuning, _folds(trial), trial.setting.training
    if folds is None:
        return {}
    sizes = np.bincount(folds)
    pooled = bool(np.count_nonzero(sizes) > _MOST_FOLDS or sizes.max() == 1)
    found: dict[str, list[_Metrics]] = {name: [] for name in trial.policies}
    for index in [np.arange(len(rows))] if pooled else _parts(folds):
        part = rows.take(index)
        for name, metrics in found.items():
            ledger = trial.ledger(name).take(index) if trial.predictions.crossed else _applied(trial, part, name, rows)
            metrics.append(_metrics(trial, ledger, part, name))
    trained: dict[str, list[_Metrics]] = {}
    if training is not None and training.fold is not None:
        for part in map(training.take, _parts(training.fold)):
            for name in part.outputs:
                trained.setdefault(name, []).append(_metrics(trial, _applied(trial, part, name, rows), part, name))
    return {name: _summaries(metrics, trained.get(name, []), pooled=pooled) for name, metrics in found.items()}


def _folds(trial: Trial) -> Array | None:
    rows = trial.predictions.development
    if trial.predictions.crossed:
        return trial.test.outer
    if not len(rows):
        return None
    if rows.fold is None or rows.repeat is None or trial.terms.repeats == 1:
        return rows.window if rows.fold is None else rows.fold
    return rows.repeat.astype(np.int32) * (int(rows.fold.max()) + 1) + rows.fold


def _parts(codes: Array) -> Iterator[Array]:
    return (np.flatnonzero(codes == code) for code in np.flatnonzero(np.bincount(codes)).tolist())


def _applied(trial: Trial, part: Rows, name: str, whole: Rows) -> Ledger:
    return rules.ledger(part, trial.terms, name, trial.policies[name], whole)


def _metrics(trial: Trial, ledger: Ledger, rows: Rows, name: str) -> _Metrics:
    figures = trial.kind.scoring.figures(ledger, rows, trial.terms, name)
    values = {key: figure.value for key, figure in figures.items() if isinstance(figure, Figure)}
    return values | {"cost": ledger.total / len(rows)}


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
