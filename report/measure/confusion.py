"""Figures from a square table of true against predicted classes."""

import numpy as np

from report.measure.arrays import Floats, ratio
from report.results.base import Figure, Figures
from report.results.option import ClassRow


def class_rows(table: Floats, support: Floats) -> list[ClassRow]:
    right, true, predicted = table.diagonal(), table.sum(axis=1), table.sum(axis=0)
    return [
        ClassRow(
            precision=ratio(right[k], predicted[k], "nothing_flagged"),
            recall=ratio(right[k], true[k], "no_positives"),
            f1=ratio(2 * right[k], true[k] + predicted[k], "no_positives"),
            support=round(support[k]),
        )
        for k in range(len(table))
    ]


def averages(table: Floats, rows: int) -> tuple[ClassRow, ClassRow]:
    """The macro and the weighted means over the classes that occur or are predicted.

    As in scikit-learn, a class whose precision or recall is undefined counts as zero: skipping it would flatter.
    """
    right, true, predicted = table.diagonal(), table.sum(axis=1), table.sum(axis=0)
    bottoms = np.array([predicted, true, (true + predicted) / 2])
    metrics = np.divide(right, bottoms, out=np.zeros_like(bottoms), where=bottoms > 0)

    def mean(weights: Floats) -> ClassRow:
        precision, recall, f1 = (Figure(value=value) for value in metrics @ weights / weights.sum())
        return ClassRow(precision=precision, recall=recall, f1=f1, support=rows)

    return mean((true + predicted > 0).astype(float)), mean(true)


def summary(table: Floats) -> Figures:
    total, true, predicted = table.sum(), table.sum(axis=1), table.sum(axis=0)
    macro, weighted = averages(table, round(total))
    varied = np.count_nonzero(true) > 1 and np.count_nonzero(predicted) > 1
    spread = np.sqrt((total**2 - true @ true) * (total**2 - predicted @ predicted)) if varied else 0
    return {
        "accuracy": Figure(value=np.trace(table) / total),
        "macro_f1": macro.f1,
        "weighted_f1": weighted.f1,
        "mcc": ratio(np.trace(table) * total - true @ predicted, spread, "one_class"),
    }
