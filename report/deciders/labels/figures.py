"""The confusion matrix and the reliability of probabilities."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from report.measure import confusion
from report.measure.arrays import Array, Floats
from report.measure.decisions import ClassLedger
from report.measure.intervals import design_effect, rate
from report.measure.optimum import candidates
from report.measure.ranking import Ranking
from report.results import Figure, Figures, Undefined
from report.results.option import Confusion, ReliabilityBin


def undefined(keys: Iterable[str], reason: Undefined) -> Figures:
    return dict.fromkeys(keys, Figure(value=None, reason=reason))


def confusion_of(ledger: ClassLedger, table: Floats, columns: int = 3) -> Confusion:
    """`table` is square, and at the real prevalence. `columns` is the number of actions to show."""
    macro, weighted = confusion.averages(table, len(ledger))
    return Confusion(
        counts=ledger.counts[:, :columns].round().astype(np.int64).tolist(),
        costs=ledger.costs[:, :columns].tolist(),
        classes=confusion.class_rows(table, ledger.counts.sum(axis=1)),
        macro=macro,
        weighted=weighted,
    )


def reliability(
    ranking: Ranking, probabilities: Array, happened: Array, groups: Array | None, inflation: float = 1
) -> list[ReliabilityBin]:
    """The mean probability and the observed rate in each tenth of the rows, lowest first."""
    edges = np.concatenate([[-np.inf], ranking.tenths(candidates(ranking), np.ones(2))[::-1], [np.inf]])
    negatives, positives = (
        [scores[start:end] for start, end in pairwise(np.searchsorted(scores, edges))]
        for scores in (ranking.negatives, ranking.positives)
    )
    inflation *= 1.0 if groups is None else design_effect(happened - probabilities, groups)
    return [
        ReliabilityBin(
            predicted=(no.sum() + yes.sum()) / rows,
            observed=rate(len(yes), rows, "no_rows", inflation=inflation),
            rows=rows,
        )
        for no, yes in zip(negatives, positives, strict=True)
        if (rows := len(no) + len(yes))
    ]
