"""Expressions over a table's columns, such as a config's conditions and costs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa

from report.data.evaluator import (
    TRUE,
    UNKNOWN,
    broadcast_to_rows,
    evaluate_condition,
    evaluate_date,
    evaluate_number,
    overflow_to_nan,
)
from report.data.grammar import Node, iter_column_names, parse_tree
from report.data.table import Table
from report.errors import InputError

_CONDITION_OPERATORS = ("and", "or", "not", "compare", "in", "boolean")
_FORMULA_VARIABLES = ("actual", "predicted")


@dataclass(frozen=True)
class Expression:
    """A parsed expression, which can be evaluated on any table that has its columns."""

    text: str
    columns: tuple[str, ...]
    """The names of the columns that it reads, as the text spells them."""
    root: Node

    def mask(self, table: Table) -> np.ndarray:
        """Return where the condition holds. As in SQL, it does not hold where a missing value leaves it unknown."""
        return broadcast_to_rows(evaluate_condition(self.root, table) == TRUE, table)

    def numbers(self, table: Table) -> np.ndarray:
        """Return a float for each row, which is NaN where an input is missing or the result is undefined."""
        if self.root.operator == "column":
            return table.numbers(self.root.value)
        return broadcast_to_rows(overflow_to_nan(evaluate_number(self.root, table)), table)

    def values(self, table: Table) -> "pd.Series[Any]":
        """Return the values in their own type, as `Table.column` would. A condition gives nullable booleans."""
        root = self.root
        if root.operator == "column" and table.kind(root.value) != "boolean":
            return table.column(root.value)
        if root.operator == "date":
            return pd.Series(evaluate_date(root, table).local)
        if root.operator == "text":
            return pd.Series(root.value, index=pd.RangeIndex(len(table)), dtype="category")
        if root.operator == "column" or root.operator in _CONDITION_OPERATORS:
            truth = broadcast_to_rows(evaluate_condition(root, table), table)
            return pd.Series(pd.arrays.BooleanArray(truth == TRUE, mask=truth == UNKNOWN))
        return pd.Series(self.numbers(table))


def parse_expression(text: str) -> Expression:
    """Return the expression that a text spells, or raise an `InputError` that explains its syntax error."""
    root = parse_tree(text)
    distinct_columns = tuple(dict.fromkeys(iter_column_names(root)))
    return Expression(text, distinct_columns, root)


# Config values that may be either a column's name or an expression


def referenced_columns(table: Table, text: str) -> Sequence[str]:
    """Return the columns that a text reads: itself if it is a header or no valid expression, or else its columns."""
    if table.resolve_existing([text]):
        return [text]
    try:
        return parse_expression(text).columns
    except InputError:
        return [text]


def _is_column_name(table: Table, text: str) -> bool:
    """Return whether a text is to be looked up as a column, which may not exist, and not to be computed."""
    return list(referenced_columns(table, text)) == [text]


def evaluate_column_or_expression(table: Table, text: str) -> np.ndarray:
    """Return the numbers of the column that a text names, or of the expression that it spells."""
    if _is_column_name(table, text):
        return table.numbers(text)
    return parse_expression(text).numbers(table)


def with_computed_columns(table: Table, texts: Iterable[str]) -> Table:
    """Return the table with a column of numbers for each text that is an expression. The text is its header."""
    for text in texts:
        if not _is_column_name(table, text):
            values = parse_expression(text).numbers(table.all_rows())
            table = table.with_column(text, pa.array(values, from_pandas=True))
    return table


def with_computed_dates(table: Table, names: Iterable[str]) -> Table:
    """Return the table with a column of dates for each name that is a call `date(year, month, day)`."""
    for name in names:
        if re.match(r"\s*date\(", name, re.IGNORECASE) and name not in table.names:
            dates = parse_expression(name).values(table.all_rows())
            table = table.with_column(name, pa.array(dates))
    return table


# Expressions over arrays


def evaluate_on_arrays(root: Node, columns: Mapping[str, np.ndarray]) -> np.ndarray:
    """Evaluate a syntax tree on named arrays of numbers in place of a table. There must be at least one array."""
    return Expression("", (), root).numbers(cast(Table, _NumberColumns(columns)))


@dataclass(frozen=True)
class _NumberColumns:
    """A stand-in for a `Table` of numbers, with only the methods that an expression calls on one."""

    columns: Mapping[str, np.ndarray]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def kind(self, name: str) -> str:
        return "number"

    def numbers(self, name: str, *, allow_infinite: bool = False) -> np.ndarray:
        return self.columns[name]

    def all_rows(self) -> "_NumberColumns":
        return self

    def with_numbers_as_dates(self, names: Iterable[str]) -> "_NumberColumns":
        return self

    def holds_dates(self, name: str) -> bool:
        return False


@dataclass(frozen=True)
class CostFormula:
    """A row's cost as an expression in `actual` and `predicted`, such as `price * abs(actual - predicted)`.

    Whatever reads other columns is evaluated once beforehand, so that predictions can be priced without the table.
    """

    root: Node
    """The syntax tree, in which each subexpression is replaced by a column that is named by its key."""
    subexpressions: dict[str, Expression]
    """The largest subexpressions that read only other columns, by the key under which their values are stored."""

    def costs(
        self, actual: np.ndarray, predicted: np.ndarray, subexpression_values: Mapping[str, np.ndarray]
    ) -> np.ndarray:
        """Return each row's cost, or NaN where it is not finite."""
        return evaluate_on_arrays(self.root, {"actual": actual, "predicted": predicted, **subexpression_values})


@cache
def parse_cost_formula(text: str) -> CostFormula:
    """Parse a cost formula, and refuse one that does not depend on `predicted`."""
    extracted: dict[str, Expression] = {}

    def extract_subexpressions(node: Node) -> Node:
        names = tuple(iter_column_names(node))
        if names and not any(name.lower() in _FORMULA_VARIABLES for name in names):
            key = f"{text} #{len(extracted) + 1}"
            extracted[key] = Expression(text, names, node)
            return Node("column", value=key)
        if node.operator == "column":  # It is `actual` or `predicted`, in any case.
            return replace(node, value=node.value.lower())
        return replace(node, operands=tuple(map(extract_subexpressions, node.operands)))

    root = extract_subexpressions(parse_tree(text))
    if "predicted" not in iter_column_names(root):
        raise InputError(
            f"{text!r} does not use the prediction, so every model would cost the same. "
            "Write it with the words actual and predicted."
        )
    return CostFormula(root, extracted)
