"""Reading a classification from its table: the classes, the costs between them and the columns that predict them.

A class's code is its position in `classes`. With two classes, code 1 is the positive one.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from report import limits
from report.config.costs import Amount
from report.config.model import ModelKeys
from report.data.expression import parse_expression
from report.data.spelling import label_key
from report.data.table import Table
from report.dataset.classes import (
    UNKNOWN_LABEL,
    class_index,
    classes_in_sklearn_order,
    codes_in_sklearn_order,
    encode_predicted_labels,
    key_by_class_code,
)
from report.errors import InputError, list_choices, prefix_errors, quote_names
from report.predictions import Output
from report.results import Price
from report.stats.arrays import Array
from report.tasks.classification.config import ClassCosts, ClassKeys

_PROBABILITY_TOLERANCE = 1e-4
"""Scores that pass 0 or 1 by no more than this are clipped. It is a judgement of what rounding in an export does."""

_MAX_QUOTED_LABEL_LENGTH = 80
"""A label is cut to this length in an error message, since the column may hold free text."""


def read_class_labels(table: Table, study_config: ClassKeys) -> tuple[str, ...]:
    """Return the labels of the study's classes: the target's, followed by any others that the config refers to.

    Raise an `InputError` that starts with the key `target` if the target has too few or too many values.
    """
    target = study_config.target
    with prefix_errors("target"):
        classes = tuple(map(str, table.labels(target).categories))
    if len(classes) < 2:
        contents = f"only the class {classes[0]!r}" if classes else "no values"
        raise InputError(f"target: {target!r} has {contents}. A classification needs rows of two classes or more.")
    if len(classes) > limits.MAX_CLASSES:
        raise InputError(
            f"target: {target!r} has {len(classes):,} different values, and at most {limits.MAX_CLASSES} classes are "
            'allowed. To predict a number, write kind = "regression".'
        )
    return _add_absent_classes(table, study_config, classes)


def _add_absent_classes(table: Table, study_config: ClassKeys, classes: tuple[str, ...]) -> tuple[str, ...]:
    """Return the target's classes, then those that no row has but that the config names or that `where` left out."""
    referenced_labels = _referenced_labels(table, study_config, is_multiclass=len(classes) > 2)
    # A binary target stays binary unless the config itself names more than two classes.
    if len(classes) == 2 and len({label_key(label) for label in referenced_labels}) <= 2:
        return classes
    for label in referenced_labels:
        if class_index(label, classes) is None and len(classes) < limits.MAX_CLASSES:
            classes += (label,)
    return classes


def _referenced_labels(table: Table, study_config: ClassKeys, *, is_multiclass: bool) -> list[str]:
    """Return the labels that the cost matrix and the options' columns refer to, with repeats."""
    labels: list[str] = []
    if study_config.costs and study_config.costs.matrix:
        labels.extend(study_config.costs.matrix.keys())
    for model in study_config.options.values():
        labels.extend(model.classes or ())
        if isinstance(model.column, dict):
            labels.extend(model.column.keys())
        elif model.column is not None and is_multiclass:
            with suppress(InputError):  # The error is reported when the option itself is read.
                labels.extend(_predicted_classes(table, model.column, study_config.target))
    return labels


def _predicted_classes(table: Table, column: str, target: str) -> list[str]:
    """Return the labels in a column of predictions that the target also has, in the table before `where`."""
    if table.number_lists(column) is not None:  # The column holds lists of scores, and no labels.
        return []
    target_keys = {label_key(label) for label in table.all_rows().labels(target).categories}
    return [label for label in table.labels(column).categories if label_key(label) in target_keys]


def cost_matrix_prices(costs: ClassCosts, classes: Sequence[str]) -> dict[tuple[int, int], Price]:
    """Return the price of every cell of the cost matrix, by the codes of its true and its predicted class.

    Right decisions cost nothing unless `costs.matrix` says so. Each error needs its own cell there, or `costs.error`.
    """
    codes = range(len(classes))
    error_cells = [(true, predicted) for true in codes for predicted in codes if true != predicted]

    amounts: dict[tuple[int, int], Amount] = {(code, code): 0.0 for code in codes}
    if costs.error is not None:
        amounts |= dict.fromkeys(error_cells, costs.error)
    amounts |= _configured_cells(costs, classes)
    unpriced = [
        f"{classes[true]}.{classes[predicted]}" for true, predicted in error_cells if (true, predicted) not in amounts
    ]
    if unpriced:
        raise InputError(
            f"matrix lacks {quote_names(unpriced)}. Give every error a cost, with 0 where it costs nothing, "
            "or set costs.error as the cost of those that matrix leaves out."
        )
    return {cell: Price.from_amount(amount) for cell, amount in amounts.items()}


def _configured_cells(costs: ClassCosts, classes: Sequence[str]) -> dict[tuple[int, int], Amount]:
    """Return the amounts in `costs.matrix`, by the codes of their true and their predicted class."""
    return {
        (true, predicted): amount
        for true, row in key_by_class_code(costs.matrix or {}, classes).items()
        for predicted, amount in key_by_class_code(row, classes).items()
    }


def output_column_names(model: ModelKeys, classes: Sequence[str]) -> list[str]:
    """Return the names of the columns that hold an option's output.

    If the config names columns by class, that is the positive's column for two classes, and otherwise one per class.
    """
    if not isinstance(model.column, dict):
        return [str(model.column)]
    column_by_code = key_by_class_code(model.column, classes)
    if len(classes) == 2:
        if 1 not in column_by_code:
            raise InputError(f"column has no entry for the positive class {classes[1]!r}. Add it.")
        return [column_by_code[1]]
    missing_labels = [label for code, label in enumerate(classes) if code not in column_by_code]
    if missing_labels:
        raise InputError(f"column has no entry for {quote_names(missing_labels)}. Give one column for each class.")
    return [column_by_code[code] for code in range(len(classes))]


def read_class_output(
    table: Table, model: ModelKeys, classes: Sequence[str], *, holds_labels: bool, target: str | None = None
) -> Array:
    """Return the output of an option that is a rule or a column.

    A rule, or a column that `holds_labels`, gives each row's class code. Scores have the shape (n_rows,) for two
    classes, where they are the positive's, and otherwise (n_rows, n_classes).

    A cell that lists scores has them in the order of the `target` column's classes, which `where` may since have
    thinned. Without a `target`, the order is that of the sorted `classes`.
    """
    if model.rule is not None:
        return parse_expression(model.rule).mask(table).astype(np.int8)
    columns = output_column_names(model, classes)
    if holds_labels:
        return _read_class_codes(table, columns[0], classes)
    return _clip_rounding_errors(_read_scores(table, columns, classes, target))


def _read_class_codes(table: Table, column: str, classes: Sequence[str]) -> Array:
    """Return the class codes of a column of labels, with -1 for an empty cell and a special code for an unknown label.

    Raise an `InputError` if most of the labels are unknown, which suggests another spelling or the wrong column.
    """
    labels = table.labels(column)
    codes = encode_predicted_labels(labels, classes)
    is_unknown = codes == UNKNOWN_LABEL
    n_filled = np.count_nonzero(codes != -1)
    is_mostly_unknown = 2 * np.count_nonzero(is_unknown) > n_filled
    # A few new rows, to which a policy is applied, may well be mostly unknown.
    if is_mostly_unknown and not table.holds_new_rows:
        commonest = str(labels[is_unknown].value_counts().idxmax())[:_MAX_QUOTED_LABEL_LENGTH]
        raise InputError(
            f"most of its labels, such as {commonest!r}, are not one of the target's classes. " + list_choices(classes)
        )
    return codes


def _clip_rounding_errors(scores: Array) -> Array:
    """Clip the scores to [0, 1] if they pass it only slightly. Other scores are not probabilities, and are kept."""
    lowest = np.fmin.reduce(scores, axis=None)  # Unlike `nanmin`, this gives no warning if all are NaN.
    highest = np.fmax.reduce(scores, axis=None)
    overshoot = max(-lowest, highest - 1)
    return scores.clip(0, 1) if 0 < overshoot <= _PROBABILITY_TOLERANCE else scores


def _read_scores(table: Table, columns: list[str], classes: Sequence[str], target: str | None) -> Array:
    """Return the scores from one column per class, from one column of numbers, or from one column of lists."""
    if len(columns) > 1:
        return np.column_stack([table.numbers(column) for column in columns])
    column = columns[0]
    scores = table.number_lists(column)
    if scores is None:
        scores = table.numbers(column)[:, None]
    if len(classes) == 2 and scores.shape[1] == 1:
        return scores[:, 0]
    if np.isnan(scores).all():
        shape = (len(table), len(classes)) if len(classes) > 2 else (len(table),)
        return np.full(shape, np.nan)
    listed_labels = (
        classes_in_sklearn_order(table, target)
        if target
        else [classes[code] for code in codes_in_sklearn_order(classes)]
    )
    return _select_listed_scores(scores, listed_labels, classes, column)


def _select_listed_scores(scores: Array, listed_labels: list[str], classes: Sequence[str], column: str) -> Array:
    """Rearrange scores from the order of `listed_labels` into that of `classes`. Two classes keep only the positive."""
    matches = [class_index(label, listed_labels) for label in classes]
    positions = [position for position in matches if position is not None]
    if scores.shape[1] != len(listed_labels) or len(positions) < len(classes):
        raise InputError(
            f"column {column!r} lists {scores.shape[1]} numbers in each cell, and the classes are "
            f"{quote_names(listed_labels)}, so it is unclear which number belongs to which class. "
            'Export a column for each class, and name them as in column = { <class> = "<column>" }.'
        )
    if len(classes) > 2:
        return scores[:, positions]
    return scores[:, positions[1]].copy()


def read_new_class_output(table: Table, model: ModelKeys, output_type: Output, classes: Sequence[str]) -> Array:
    """Return the output of a rule or a column on new rows, read as the type that it had in the build.

    Raise an `InputError` if the policy was chosen on probabilities and a new score lies outside [0, 1].
    """
    values = read_class_output(table, model, classes, holds_labels=output_type == "label")
    if output_type != "probability":
        return values
    is_out_of_range = (values < 0) | (values > 1)
    if not is_out_of_range.any():
        return values
    first_index = np.argwhere(is_out_of_range)[0]  # It is [row], or [row, class] for several classes.
    columns = output_column_names(model, classes)
    column = columns[first_index[-1]] if len(columns) > 1 else columns[0]
    raise InputError(
        f"column {column!r} is {values[tuple(first_index)]:g} in row {table.row_number(first_index[0])}, but the "
        "build's policy was chosen on probabilities. Give scores from 0 to 1."
    )
