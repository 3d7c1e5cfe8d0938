"""Writing the expression that picks the rows of a segment, so that it can be pasted into `where` or `segments`."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from report.data import Table
from report.dataset.date_parts import quote_header
from report.results import SegmentBin
from report.results.weak_spots import Comparison


class Condition(NamedTuple):
    """The rows of a segment, as an expression and as the comparisons that the documents put into words."""

    text: str
    comparisons: list[Comparison]


def write_condition(comparisons: Iterable[Comparison], operand: str | None = None) -> Condition:
    """Return the condition that all the comparisons hold. `operand` is an expression that replaces their columns.

    >>> shop = Comparison(column="shop name", operator="==", value="O'Hare")
    >>> write_condition([shop, Comparison(column="age", operator=">", value=30)]).text
    "`shop name` == 'O''Hare' and age > 30"
    """
    parts = list(comparisons)
    texts = [_write_comparison(operand or quote_header(part.column), part) for part in parts]
    return Condition(" and ".join(texts), parts)


def _write_comparison(operand: str, comparison: Comparison) -> str:
    if comparison.value is None:
        return f"{operand} is None"
    if isinstance(comparison.value, str):
        literal = "'" + comparison.value.replace("'", "''") + "'"
    else:
        literal = repr(comparison.value).removesuffix(".0")
    return f"{operand} {comparison.operator} {literal}"


def group_condition(table: Table, name: str, text: str, values: pd.Series, group: SegmentBin) -> Condition | None:
    """Return the condition of one group of a config's segment, or None if it is the pool of small groups.

    The segment has this `name`, its column or expression is `text`, and that gives the `values`, which are not dates.
    """
    if group.kind == "pooled":
        return None
    headers = table.resolve_existing([text])
    operand = quote_header(*headers) if headers else f"({text})"
    if group.kind == "missing":
        return write_condition([Comparison(column=name, operator="missing")], operand)
    if group.kind == "range":
        low = Comparison(column=name, operator=">=", value=group.low)
        high = Comparison(column=name, operator="<=", value=group.high)
        return write_condition([low, high], operand)

    assert group.label is not None
    value = float(group.label) if values.dtype.kind == "f" else group.label
    condition = write_condition([Comparison(column=name, operator="==", value=value)], operand)
    if values.dtype.kind == "b" and not headers:
        return condition._replace(text=text if group.label == "true" else f"not {operand}")
    return condition
