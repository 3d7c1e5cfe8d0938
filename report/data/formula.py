"""A cost as an expression of `actual` and `predicted`.

Whatever else it reads is worked out once from the table, so that pricing needs only the predictions table.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import cast

import numpy as np

from report.data.expression import Expression
from report.data.grammar import Node, columns_of, tree_of
from report.data.table import Table
from report.errors import InputError

WORDS = ("actual", "predicted")


@dataclass(frozen=True)
class Formula:
    root: Node
    parts: dict[str, Expression]
    """Its largest pieces that read other columns, by the key under which their values are kept."""

    def costs(self, actual: np.ndarray, predicted: np.ndarray, parts: Mapping[str, np.ndarray]) -> np.ndarray:
        """NaN where it is not finite."""
        known = _Numbers({**parts, "actual": actual, "predicted": predicted})
        return Expression("", (), self.root).numbers(cast(Table, known))


@dataclass(frozen=True)
class _Numbers:
    """As much of a table as an expression over numbers asks for."""

    columns: Mapping[str, np.ndarray]

    def __len__(self) -> int:
        return len(self.columns["actual"])

    def kind(self, name: str) -> str:
        return "number"

    def numbers(self, name: str, *, allow_infinite: bool = False) -> np.ndarray:
        return self.columns[name]

    def whole(self) -> "_Numbers":
        return self


@cache
def formula_of(text: str) -> Formula:
    parts: dict[str, Expression] = {}

    def split(node: Node) -> Node:
        names = tuple(columns_of(node))
        if names and not any(name.lower() in WORDS for name in names):
            parts[key := f"{text} #{len(parts) + 1}"] = Expression(text, names, node)
            return Node("column", value=key)
        value = node.value.lower() if node.operator == "column" else node.value
        return replace(node, operands=tuple(map(split, node.operands)), value=value)

    root = split(tree_of(text))
    if "predicted" not in columns_of(root):
        raise InputError(f"{text!r} is the same for every option. Write it with the words actual and predicted.")
    return Formula(root, parts)
