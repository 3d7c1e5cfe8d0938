"""The arrays that a user's metric gets, in the forms that scikit-learn's metrics expect.

With two classes, the truth and the decisions are 1 for a positive and 0 for a negative. With several they are the
labels, and the scores have a column for each label in sorted order.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from report.dataset.classes import classes_as_values
from report.predictions import Rows, StudySpec
from report.stats.arrays import Array, apply_weights
from report.stats.decisions import Decisions, draw_actions

# Whether each of pass, review and act flags a row. A review counts as a flag, as it does in the built-in metrics.
_IS_FLAGGED = np.array([0, 1, 1])


@dataclass(frozen=True)
class MetricInput:
    """The arguments of one call of a metric."""

    y_true: Array
    y_pred: Array
    sample_weight: Array | None
    optional: dict[str, Array] = field(default_factory=dict)
    """Further arguments, by name, which only a function that has such a parameter gets."""


def scores_input(ledger: Any, rows: Rows, spec: StudySpec, name: str) -> MetricInput | None:
    """Return an option's scores on the rows that it answers, or None if it gives only decisions.

    A high score always means a positive. The score of a number is the prediction without its safety margin.
    """
    if not spec.task.has_discrete_decisions:
        return _with_truth(ledger.predicted, rows, spec)
    source = spec.output_source(name)
    if source not in spec.options or spec.options[source].output == "label":
        return None
    answered_rows = spec.answered_rows(name, rows)
    scores = answered_rows.outputs[source]
    if not _has_several_classes(spec):
        return _with_truth(scores, answered_rows, spec)

    sorted_codes = _sorted_class_codes(spec)
    metric_input = _with_truth(scores[:, sorted_codes], answered_rows, spec)
    if len(np.unique(answered_rows.truth)) == len(spec.classes):
        return metric_input
    # The truth alone no longer tells which class each column belongs to.
    return replace(metric_input, optional={"labels": classes_as_values(spec.classes)[sorted_codes]})


def decisions_input(ledger: Any, rows: Rows, spec: StudySpec, *, can_weight: bool, seed: int) -> MetricInput:
    """Return an option's decisions. Among several classes, the rows that go to review are left out.

    A row that is decided at random appears once for each action, weighted by its probability, which is how the built-in
    metrics count it. If the metric takes no weights (`can_weight`), one action is drawn for it.
    """
    decisions = ledger.decisions
    if not spec.task.has_discrete_decisions:
        return _with_truth(decisions, rows, spec)

    rows = rows.select_options()
    if not _is_random(decisions):
        actions = decisions.likeliest_actions
    elif can_weight:
        positions, actions = np.nonzero((decisions.mixes > 0)[decisions.codes])
        rows = rows.take(positions)
        rows = replace(rows, weight=apply_weights(decisions.mixes[decisions.codes[positions], actions], rows.weight))
    else:
        lots = np.random.default_rng(seed).random(len(rows))
        actions = draw_actions(decisions, lots).likeliest_actions

    if spec.task.flags_rows:
        return _with_truth(_IS_FLAGGED[actions], rows, spec)
    if spec.arms:
        return _with_truth(np.array(spec.arms, dtype=object)[actions], rows, spec)
    is_classified = actions < len(spec.classes)  # There is an action for each class, and review comes last.
    return _with_truth(classes_as_values(spec.classes)[actions[is_classified]], rows.take(is_classified), spec)


def _is_random(decisions: Decisions) -> bool:
    return bool((decisions.mixes.max(axis=1) < 1)[decisions.codes].any())


def _has_several_classes(spec: StudySpec) -> bool:
    return len(spec.classes) > 2


def _sorted_class_codes(spec: StudySpec) -> Array:
    return np.argsort(classes_as_values(spec.classes))


def _with_truth(y_pred: Array, rows: Rows, spec: StudySpec) -> MetricInput:
    """Return the predictions with the rows' truth and weights and, in an experiment, the arm that each row got."""
    y_true = rows.truth
    if _has_several_classes(spec):
        y_true = classes_as_values(spec.classes)[y_true]
    elif spec.classes:
        y_true = y_true.astype(np.int64)  # One byte would overflow in a user's arithmetic.

    treatments = spec.task.treatments(rows)
    if treatments is None:
        return MetricInput(y_true, y_pred, rows.weight)
    arms = np.array(spec.arms, dtype=object) if spec.arms else np.array([0, 1])
    return MetricInput(y_true, y_pred, rows.weight, {"treatment": arms[treatments.astype(np.intp)]})
