"""Finding the order in which a classifier's outputs fit the classes, if it is not the order in which they were read.

Each output gets an AUC for each class, and the best matching of outputs to classes is a linear assignment problem.
The classes count equally, as in Hand and Till (2001), "A simple generalisation of the area under the ROC curve for
multiple class classification problems". So a model that favours a costly class is not taken for a misread one.
The limits are judgements, whose false alarms docs/method/simulations.md measures.
"""

import math
from dataclasses import dataclass

import numpy as np

from report.checks.output_mismatch import is_far_better
from report.predictions import Rows
from report.stats.arrays import Array, Floats
from report.stats.hypothesis_tests import normal_sf
from report.stats.sampling_error import variance_of_mean

MIN_AUC = 0.6
"""The outputs that change places must have this mean AUC for their new classes."""

_MIN_SHARE_GAINED = 0.5
"""The new order must cut 1 − AUC by this share of itself, or of its own lead over guessing."""
_MIN_AUC_TO_MOVE = 0.01
"""An output stays with its class unless moving gains this much, so that ties leave the order alone."""
_RARE_SHARE = 0.05
"""A sound model may never predict a class that is rarer than this."""


@dataclass(frozen=True)
class BetterOrder:
    """Another matching of a classifier's outputs to the classes."""

    fitting_codes: list[int]
    """For each class code, the class that fits the output which was read as that one."""
    accuracy: float
    """The accuracy of the outputs as they were read."""
    reordered_accuracy: float


def find_better_order(
    output: Array, rows: Rows, n_classes: int, clusters: Array | None, alpha: float
) -> BetterOrder | None:
    """Return the order of the classes that fits far better than the present one, beyond chance, if there is one.

    `output` holds class codes, or a score for each class. `clusters` are the groups of rows that vary together.
    """
    codes = np.arange(n_classes)
    scores = output if output.ndim == 2 else output[:, None] == codes
    weights = np.ones(len(rows)) if rows.weight is None else rows.weight
    class_shares = np.bincount(rows.truth, weights, minlength=n_classes) / weights.sum()
    if np.count_nonzero(class_shares) < 2:
        return None
    balanced_weights = weights / weights.sum() / class_shares[rows.truth]

    placements = np.column_stack([_placements(column, balanced_weights) for column in scores.T])
    # `aucs[k, j]` is the AUC of output k for class j. A class without rows gives every output 0.5.
    aucs = 0.5 + np.array([np.bincount(rows.truth, balanced_weights * column, n_classes) for column in placements.T])
    fitting_codes = _best_matching(aucs)
    moved = codes[fitting_codes != codes]
    if not len(moved):
        return None

    new_aucs = aucs[moved, fitting_codes[moved]]
    old_auc = aucs[moved, moved].mean()
    fits_far_better = new_aucs.mean() >= MIN_AUC and is_far_better(
        as_is=1 - old_auc, repaired=1 - new_aucs.mean(), constant=0.5, share=_MIN_SHARE_GAINED
    )
    predicted = scores.argmax(axis=1)
    accuracy = rows.mean(predicted == rows.truth)
    reordered_accuracy = rows.mean(fitting_codes[predicted] == rows.truth)
    # Labels that are always one grade too high fit better when shifted, but then leave some class without a label.
    leaves_class_out = output.ndim == 1 and (class_shares[fitting_codes[moved]][new_aucs <= 0.5] >= _RARE_SHARE).any()
    if not fits_far_better or reordered_accuracy <= accuracy or leaves_class_out:
        return None

    row_positions = np.arange(len(rows))
    output_of_class = np.argsort(fitting_codes)
    gains = placements[row_positions, output_of_class[rows.truth]] - placements[row_positions, rows.truth]
    standard_error = math.sqrt(variance_of_mean(gains, balanced_weights, clusters))
    p_value = normal_sf(np.average(gains, weights=balanced_weights) / (standard_error or 1e-9))
    # This is a Bonferroni correction, over the orders that move so many outputs.
    if p_value * math.perm(n_classes, len(moved)) >= alpha:
        return None
    return BetterOrder(fitting_codes.tolist(), accuracy, reordered_accuracy)


def _placements(scores: Array, balanced_weights: Floats) -> Floats:
    """Return each row's centred rank, scaled so that a class's mean is its AUC against the other classes, less 0.5.

    The weights of each class add up to 1.
    """
    _, value_of_row = np.unique(scores, return_inverse=True)
    weight_of_value = np.bincount(value_of_row, balanced_weights)
    midranks = np.cumsum(weight_of_value) - weight_of_value / 2
    n_classes = balanced_weights.sum()
    return np.asarray((midranks[value_of_row] - n_classes / 2) / (n_classes - 1))


def _best_matching(aucs: Floats) -> Array:
    """Return the class of each output, such that the sum of their AUCs is the highest."""
    codes = np.arange(len(aucs))
    preferences = aucs + _MIN_AUC_TO_MOVE * np.eye(len(aucs))
    if (preferences.argmax(axis=1) == codes).all():  # This spares most builds a slow import.
        return codes
    from scipy.optimize import linear_sum_assignment

    return np.asarray(linear_sum_assignment(preferences, maximize=True)[1])
