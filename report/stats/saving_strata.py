"""Turning the savings of one classifier over another into strata for the Bayesian bootstrap.

A cell is one kind of row: a true class, a decision of the model and a decision of the baseline. Every possible cell
gets a pseudo-row, which is a fraction of a row with the typical saving of that cell. A costly mistake thus widens the
interval even if the test rows hold no example of it. The scheme is this project's own; see docs/method/intervals.md.
"""

from dataclasses import dataclass

import numpy as np

from report.stats.arrays import Array, Floats, Index, take_optional
from report.stats.bayesian_bootstrap import PSEUDO_COUNT, Stratum, compress_values
from report.stats.prices import PreventedOutcomes, Prices
from report.stats.sampling_error import linearize_ratio, typical_size

# Two classes and two policies of three actions make 18 cells, at half a row each. Past that total, the pseudo-rows of
# many classes would outweigh the real rows.
_MAX_TOTAL_PSEUDO_COUNT = 9.0


@dataclass(frozen=True)
class PseudoRows:
    """A pseudo-row for each cell. `savings` and `counts` have shape (outcomes, model's mixes, baseline's mixes).

    The outcomes are the true classes. Where positives were prevented there is one more: a positive that was acted on.
    """

    savings: Floats
    counts: Floats
    classes: Array
    """The true class of each outcome."""

    def take(self, outcomes: Index) -> "PseudoRows":
        """Return the pseudo-rows of the selected outcomes."""
        return PseudoRows(self.savings[outcomes], self.counts[outcomes], self.classes[outcomes])


def make_pseudo_rows(cell_savings: Floats, prevented: PreventedOutcomes | None) -> PseudoRows:
    """Return the pseudo-rows for `cell_savings`, which has shape (classes, model's mixes, baseline's mixes)."""
    savings = cell_savings
    classes = np.arange(len(cell_savings))
    if prevented and prevented.acted.any():
        # A positive that was acted on also stands for prevented positives, which are on record as negatives.
        if_negative, if_positive = cell_savings[:1], cell_savings[1:]
        if_acted_positive = if_positive + prevented.odds * (if_positive - if_negative)
        savings = np.concatenate([cell_savings, if_acted_positive])
        classes = np.append(classes, 1)

    counts = np.full(savings.shape, min(PSEUDO_COUNT, _MAX_TOTAL_PSEUDO_COUNT / savings.size))
    # The worst and the best cell matter most to the ends of the interval, so they always count in full.
    counts.flat[[savings.argmin(), savings.argmax()]] = PSEUDO_COUNT
    return PseudoRows(savings, counts, classes)


def strata_from_rows(row_savings: Floats, truth: Array, prices: Prices, pseudo_rows: PseudoRows) -> list[Stratum]:
    """Return the rows' savings, which include their weights, together with the pseudo-rows.

    All the rows are one stratum, unless the classes' shares are known. Each class is then a stratum.
    """
    selections: list[tuple[Index, PseudoRows]]
    if prices.stratified:
        n_classes = len(prices.constant)
        selections = [(truth == label, pseudo_rows.take(slice(label, label + 1))) for label in range(n_classes)]
    else:
        selections = [(slice(None), pseudo_rows)]

    strata = []
    for index, stratum_pseudo_rows in selections:
        savings = row_savings[index]
        if len(savings):
            strata.append(
                _make_stratum(savings, take_optional(prices.weights, index), truth[index], stratum_pseudo_rows)
            )
    return strata


def _make_stratum(savings: Floats, weights: Floats | None, truth: Array, pseudo_rows: PseudoRows) -> Stratum:
    """Return one stratum: its real rows, compressed, followed by its pseudo-rows."""
    values, counts = compress_values(linearize_ratio(savings, weights))
    pseudo_values = pseudo_rows.savings
    if weights is not None:
        pseudo_values = _weighted_pseudo_savings(pseudo_rows, savings, weights, truth)
    return Stratum(np.append(values, pseudo_values), np.append(counts, pseudo_rows.counts), n_rows=len(savings))


def _weighted_pseudo_savings(pseudo_rows: PseudoRows, savings: Floats, weights: Floats, truth: Array) -> Floats:
    """Return the pseudo-rows' savings, weighted and then linearised as `linearize_ratio` does the real rows'.

    A pseudo-row weighs as much as a typical row of its class or, if the class has no rows, of the whole stratum.
    """
    class_weights = [typical_size(weights[truth == label]) or typical_size(weights) for label in pseudo_rows.classes]
    pseudo_weights = np.array(class_weights)[:, None, None]
    saving_due_to_weight = (pseudo_weights - weights.mean()) * savings.sum() / weights.sum()
    return np.asarray(pseudo_weights * pseudo_rows.savings - saving_due_to_weight)
