"""Rows that stand for many cases: a sampled row with its `weight`, or a `count` of identical cases."""

import numpy as np
import pyarrow as pa

from report import limits
from report.config.rows import ClassCountKeys
from report.data import Table
from report.data.expression import evaluate_column_or_expression
from report.errors import InputError, prefix_errors
from report.stats.arrays import Array, Floats, apply_weights


def apply_weights_or_counts(table: Table, weight: str | None, count: str | ClassCountKeys | None) -> Table:
    """Return the table with its sample weights set, or with each row repeated as often as its count says.

    Rows whose weight or count is 0 are dropped. An error's message starts with the config key at fault.
    """
    if weight:
        with prefix_errors("weight"):
            weights = _read_amounts(table, weight, require_whole=False)
            _refuse_all_zero(weights)
            return table.with_weights(apply_weights(weights, table.weights)).take(weights > 0)
    if count is None:
        return table
    if isinstance(count, ClassCountKeys):
        with prefix_errors("target"):
            return _expand_class_counts(table, count)
    with prefix_errors("count"):
        return _repeat_rows(table, _read_amounts(table, count, require_whole=True))


def _expand_class_counts(table: Table, count_columns: ClassCountKeys) -> Table:
    """Return a table that counts negatives and positives in two columns, written out with a row for each case.

    The column that counted the positives becomes the target, and holds 0 or 1.
    """
    n_negative = _read_amounts(table, count_columns.negative, require_whole=True)
    n_positive = _read_amounts(table, count_columns.positive, require_whole=True)
    # Each row becomes two, the first for its negatives and the second for its positives.
    class_column = pa.array(np.tile(np.array([0, 1], dtype=np.int8), len(table.all_rows())))
    table_by_class = table.with_rows_doubled().with_column(table.resolve(count_columns.positive), class_column)
    return _repeat_rows(table_by_class, np.column_stack([n_negative, n_positive]).ravel())


def _repeat_rows(table: Table, counts: Floats) -> Table:
    """Return the table with each row repeated by its count. If that is too many rows, fewer copies weigh more."""
    _refuse_all_zero(counts)
    n_copies = _capped_counts(counts)
    if (n_copies != counts).any():
        table = table.with_weights(counts / np.maximum(n_copies, 1))
    return table.take(np.arange(len(counts)).repeat(n_copies))


def _capped_counts(counts: Floats) -> Array:
    """Return the counts, capped at the highest level that keeps their sum within the limit. The cap is at least 1."""
    sorted_counts = np.sort(counts)
    # Each position gives a possible cap: write out the smaller counts in full, and share what is left among the rest.
    rows_left = limits.MAX_EXPANDED_ROWS - np.cumsum(sorted_counts) + sorted_counts
    n_sharing = np.arange(len(sorted_counts), 0, -1)
    possible_caps = rows_left / n_sharing
    exceeds_cap = sorted_counts > possible_caps
    if not exceeds_cap.any():
        return counts.astype(np.int64)
    cap = max(possible_caps[exceeds_cap.argmax()], 1)
    return np.asarray(np.minimum(counts, cap).astype(np.int64))


def _read_amounts(table: Table, text: str, *, require_whole: bool) -> Floats:
    """Return the weights or counts that a column or an expression gives. Raise an `InputError` for an invalid one."""
    amounts = evaluate_column_or_expression(table, text)
    is_invalid = np.isnan(amounts) | (amounts < 0) | (amounts >= limits.MAX_VOLUME)
    if require_whole:
        is_invalid |= amounts != np.round(amounts)
    if not is_invalid.any():
        return amounts

    position = int(is_invalid.argmax())
    amount = amounts[position]
    shown_amount = "empty or infinite" if np.isnan(amount) else f"{amount:g}"
    expected = "a whole number" if require_whole else "a number"
    remedy = (
        "For sampling weights, which can be fractions, use the key weight instead."
        if require_whole and amount % 1 > 0
        else "Correct it, or leave such rows out with the key where."
    )
    raise InputError(
        f"{text!r} is {shown_amount} in row {table.row_number(position)}. "
        f"It must be {expected} from 0 to {limits.MAX_VOLUME:g}. {remedy}"
    )


def _refuse_all_zero(amounts: Floats) -> None:
    if not amounts.any():
        raise InputError("it is 0 in every row, so there is nothing to evaluate. Name another column.")
