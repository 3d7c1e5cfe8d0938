"""Evaluation of an expression's syntax tree on the rows of a table.

A node's value is an array with an entry for each row, or a scalar if it is the same for all rows. Conditions follow
SQL's three-valued logic, in which a comparison with a missing value is neither true nor false, but unknown.
"""

import operator
from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from report import limits
from report.data.dates import parse_dates
from report.data.grammar import Node, describe_node
from report.data.inference import convert_serial_dates
from report.data.label_typos import refuse_mistaken_label
from report.data.labels import category_keys
from report.data.numerals import parse_numbers
from report.data.spelling import ALWAYS_MISSING, MISSING_UNLESS_TEXT, label_key
from report.data.table import Table
from report.data.timestamps import expected_timestamp_unit
from report.data.typed_column import TypedColumn
from report.data.zones import DATETIME_DTYPE, NAT, ZonedTimes, comparable_times, convert_to_zone
from report.errors import InputError

# With the truth values in this order, `and` is the minimum, `or` is the maximum, and `not x` is `TRUE - x`.
FALSE = np.int8(0)
UNKNOWN = np.int8(1)
TRUE = np.int8(2)
_NUMBER_OF_TRUTH_VALUE = np.array([0.0, np.nan, 1.0])

_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "//": np.floor_divide,
    "%": np.mod,
    "**": np.power,
}
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_EQUALITY_SYMBOLS = ("==", "!=")
_MIRRORED_SYMBOLS = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "min": lambda *values: reduce(np.minimum, values),
    "max": lambda *values: reduce(np.maximum, values),
    "abs": np.abs,
    "log": np.log,
    "exp": np.exp,
}
# The first three letters of each month in English, Catalan and Spanish. A quarter stands for its first month.
_MONTH_PREFIXES = (
    "jan gen ene q1 t1",
    "feb",
    "mar",
    "apr abr q2 t2",
    "may mai",
    "jun",
    "jul q3 t3",
    "aug ago",
    "sep set",
    "oct q4 t4",
    "nov",
    "dec des dic",
)
_MONTH_OF_PREFIX = {prefix: month for month, prefixes in enumerate(_MONTH_PREFIXES, 1) for prefix in prefixes.split()}


def broadcast_to_rows(value: Any, table: Table) -> np.ndarray:
    """Return a node's value as an array with an entry for each row, even if it is a scalar."""
    return np.full(len(table), value) if np.ndim(value) == 0 else np.asarray(value)


def _value_kind(node: Node, table: Table) -> str:
    """Return the type of a node's value: a `ColumnType`, or `missing` for None. A condition counts as a number."""
    if node.operator == "column":
        return table.kind(node.value)
    return node.operator if node.operator in ("text", "missing", "date") else "number"


# Numbers


def overflow_to_nan(value: Any) -> Any:
    """Return the numbers with NaN for those that are infinite or too large to compute with."""
    return np.where(np.abs(value) >= limits.MAX_MAGNITUDE, np.nan, value)


def evaluate_number(node: Node, table: Table) -> Any:
    """Return a node's value as floats, with NaN where it is missing or undefined. A condition gives 1 or 0."""
    match node.operator:
        case "number":
            return np.float64(node.value)
        case "column":
            return table.numbers(node.value, allow_infinite=True)
        case "text" | "missing":
            raise InputError(
                f"{describe_node(node)} is not a number. A column's name goes in `backticks`, not in quotes."
            )
        case "date":
            raise InputError("date(...) is a date, not a number. Compare it with another date.")
        case "call":
            with np.errstate(all="ignore"):
                arguments = [evaluate_number(operand, table) for operand in node.operands]
                return overflow_to_nan(_FUNCTIONS[node.value](*arguments))
        case "arithmetic":
            return _evaluate_arithmetic(node, table)
    return _NUMBER_OF_TRUTH_VALUE[evaluate_condition(node, table)]


def _evaluate_arithmetic(node: Node, table: Table) -> Any:
    """Return the value of a chain such as `a + b - c`, working from left to right."""
    left = evaluate_number(node.operands[0], table)
    for symbol, operand in zip(node.value, node.operands[1:], strict=True):
        right = evaluate_number(operand, table)
        with np.errstate(all="ignore"):
            result = overflow_to_nan(_ARITHMETIC[symbol](left, right))
        if symbol == "**":  # To NumPy, NaN ** 0 and 1 ** NaN are 1.
            result = np.where(np.isnan(left) | np.isnan(right), np.nan, result)
        left = result
    return left


# Dates


def evaluate_date(node: Node, table: Table) -> ZonedTimes:
    """Return the times of a date column, or of a call `date(year, month, day)`."""
    if node.operator == "column":
        return table.zoned_times(node.value)
    year_node, month_node, day_node = node.operands
    month = _evaluate_month(month_node, table)
    year = evaluate_number(year_node, table)
    day = evaluate_number(day_node, table)
    components = np.array([broadcast_to_rows(component, table) for component in (year, month, day)])
    return ZonedTimes(_assemble_dates(components, table))


def _evaluate_month(node: Node, table: Table) -> Any:
    """Return the numbers of months, which a text column may give by name. An unknown name gives 0."""
    if node.operator == "column" and table.kind(node.value) == "text":
        names = table.labels(node.value)
        months = [_MONTH_OF_PREFIX.get(name[:3].lower(), 0) for name in names.categories]
        return np.array([*months, np.nan])[names.codes]
    return evaluate_number(node, table)


def _assemble_dates(components: np.ndarray, table: Table) -> np.ndarray:
    """Return the dates for a (3, rows) array of years, months and days, with NaT where any of the three is missing."""
    is_missing = np.isnan(components).any(axis=0)
    # Clipping keeps the cast to integers safe, and leaves an invalid component invalid.
    years, months, days = np.where(is_missing, 1, components.clip(0, 10_000)).astype(np.int64)
    year_months = (12 * (years - 1970) + months - 1).astype("datetime64[M]")
    dates = year_months.astype("datetime64[D]") + (days - 1)

    is_outside_month = dates.astype("datetime64[M]") != year_months
    is_out_of_range = (months < 1) | (months > 12) | (years < 1000) | (years > 9999)
    is_fractional = (components % 1 != 0).any(axis=0)
    is_invalid = (is_outside_month | is_out_of_range | is_fractional) & ~is_missing
    if is_invalid.any():
        position = int(is_invalid.argmax())
        arguments = ", ".join(f"{component:g}" for component in components[:, position])
        raise InputError(
            f"date({arguments}) in row {table.row_number(position)} is not a valid date. "
            "Give a year of four digits, the month's number or name, and a day of that month."
        )
    return np.where(is_missing, NAT, dates.astype(DATETIME_DTYPE))


# Conditions


def evaluate_condition(node: Node, table: Table) -> Any:
    """Return a node's truth value: `TRUE`, `FALSE` or `UNKNOWN`."""
    match node.operator:
        case "boolean":
            return TRUE if node.value == "true" else FALSE
        case "not":
            return TRUE - evaluate_condition(node.operands[0], table)
        case "and" | "or":
            combine = np.minimum if node.operator == "and" else np.maximum
            return reduce(combine, (evaluate_condition(operand, table) for operand in node.operands))
        case "compare":  # As in Python, a < b < c means a < b and b < c.
            links = zip(node.value, pairwise(node.operands), strict=True)
            return reduce(np.minimum, (_compare(left, symbol, right, table) for symbol, (left, right) in links))
        case "in":
            subject, *choices = node.operands
            return reduce(np.maximum, (_compare(subject, "==", choice, table) for choice in choices))
        case "column" if _holds_flags(node.value, table):
            flags = table.numbers(node.value)
            return _truth_value(flags == 1, is_unknown=np.isnan(flags))
    raise InputError(
        f"{describe_node(node)} is not a condition. Compare it with something, as in amount > 300 or paid == 'yes'."
    )


def _holds_flags(name: str, table: Table) -> bool:
    """Return whether a column holds only 0, 1 and missing values, in all of the source's rows."""
    if table.kind(name) not in ("boolean", "number", "empty"):
        return False
    values = table.all_rows().numbers(name)
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def _truth_value(holds: Any, *, is_unknown: Any) -> Any:
    """Return `UNKNOWN` where `is_unknown`, and elsewhere `TRUE` or `FALSE` according to `holds`."""
    return np.where(is_unknown, UNKNOWN, holds * TRUE)


def _compare(left: Node, symbol: str, right: Node, table: Table) -> Any:
    """Return the truth value of one comparison, made between dates, labels or numbers as its sides require."""
    if _type_priority(right, table) > _type_priority(left, table):
        return _compare(right, _MIRRORED_SYMBOLS[symbol], left, table)
    # From here on, the left side decides how to compare, and the right side is converted to suit it.
    left_kind = _value_kind(left, table)
    right_kind = _value_kind(right, table)
    if _tests_for_missing(left_kind, symbol, right):
        return _compare_with_missing(left, symbol, table)
    if "empty" in (left_kind, right_kind):
        return UNKNOWN
    if left_kind == "date":
        return _compare_dates(left, symbol, right, _with_dates_in(right, table))
    if left_kind == "number" and _parse_date_literal(right):
        table = _with_dates_in(left, table)
        if left.operator == "column" and table.holds_dates(left.value):
            return _compare_dates(left, symbol, right, table)
    if left.operator == "text":
        raise InputError(
            f"{describe_node(left)} is text, not a column. A column's name goes in `backticks`, not in quotes."
        )
    is_equality_with_leaf = symbol in _EQUALITY_SYMBOLS and not right.operands
    if left_kind == "text" and (right_kind == "text" or is_equality_with_leaf):
        if right.operator == "column":
            return _compare_label_columns(left, symbol, right, table)
        return _compare_labels_with_literal(left, symbol, right, table)
    return _compare_numbers(left, symbol, right, table)


def _type_priority(node: Node, table: Table) -> int:
    """Return a node's claim to decide the type of a comparison. Dates rank highest, and literals lowest."""
    kind = _value_kind(node, table)
    if kind == "date":
        return 5
    if node.operator == "column":
        return 4 if kind == "text" else 3
    if node.operands:  # A computed number ranks with a column of numbers.
        return 3
    return {"text": 2, "number": 1, "missing": 0}[kind]


def _tests_for_missing(left_kind: str, symbol: str, right: Node) -> bool:
    """Return whether the right side is None, or a text that would have been read as missing on the left side.

    Thus `agent == 'NULL'` finds the cells that say NULL.
    """
    if right.operator == "missing":
        return True
    if right.operator != "text" or symbol not in _EQUALITY_SYMBOLS:
        return False
    text = right.value.strip()
    return text in ALWAYS_MISSING or (left_kind != "text" and text.lower() in MISSING_UNLESS_TEXT)


def _compare_with_missing(node: Node, symbol: str, table: Table) -> Any:
    if symbol not in _EQUALITY_SYMBOLS:
        raise InputError(
            f"a value cannot be compared with None by {symbol}. "
            "Test for a missing value with `is None` or `is not None`."
        )
    holds = _COMPARISONS[symbol](_is_missing(node, table), True)
    return _truth_value(holds, is_unknown=False)


def _is_missing(node: Node, table: Table) -> Any:
    if node.operator in ("text", "missing"):
        return node.operator == "missing"
    if node.operator == "date":
        return np.isnat(evaluate_date(node, table).local)
    if _value_kind(node, table) in ("text", "date"):
        return table.column(node.value).isna().to_numpy()
    return np.isnan(evaluate_number(node, table))


def _with_dates_in(node: Node, table: Table) -> Table:
    """Return the table with a column of numbers read as dates, if the node is one that can be. Otherwise as it is."""
    if node.operator != "column" or table.kind(node.value) != "number":
        return table
    return table.with_numbers_as_dates([node.value])


def _compare_dates(left: Node, symbol: str, right: Node, table: Table) -> Any:
    left_times = evaluate_date(left, table)
    if right.operator == "date" or (right.operator == "column" and table.holds_dates(right.value)):
        right_times = evaluate_date(right, table)
    else:
        right_times = convert_to_zone(_literal_as_date(right, compared_with=left), left_times.zone)
    left_values, right_values = comparable_times(left_times, right_times)
    holds = _COMPARISONS[symbol](left_values, right_values)
    return _truth_value(holds, is_unknown=np.isnat(left_values) | np.isnat(right_values))


def _parse_date_literal(node: Node) -> ZonedTimes | None:
    """Return the one time that a node clearly stands for, if it is a text such as '2026-03-31'."""
    if node.operator != "text":
        return None
    parsed = parse_dates(pa.array([node.value]))
    if parsed.is_ambiguous[0] or np.isnat(parsed.in_either_order[0]):
        return None
    return ZonedTimes(parsed.in_either_order, parsed.offsets)


def _literal_as_date(node: Node, *, compared_with: Node) -> ZonedTimes:
    """Return the one time that a text, a serial date or a Unix timestamp clearly stands for, or raise."""
    if time := _parse_date_literal(node):
        return time
    if node.operator == "number":
        number = np.array([float(node.value)])
        column = convert_serial_dates(TypedColumn("number", number))
        if column.kind == "date":
            return ZonedTimes(column.values)
        if unit := expected_timestamp_unit(number):
            return unit.to_times(number)
    raise InputError(
        f"{describe_node(compared_with)} holds dates, and {describe_node(node)} is not clearly a date. "
        "Write it as '2026-03-31'."
    )


def _compare_numbers(left: Node, symbol: str, right: Node, table: Table) -> Any:
    left_values = evaluate_number(left, table)
    if right.operator == "text":
        right_values = _text_as_number(right, compared_with=left)
    else:
        right_values = evaluate_number(right, table)
    holds = _COMPARISONS[symbol](left_values, right_values)
    return _truth_value(holds, is_unknown=np.isnan(left_values) | np.isnan(right_values))


def _text_as_number(node: Node, *, compared_with: Node) -> float:
    """Return the number that a quoted text such as '300' or 'true' stands for. A comma is refused as ambiguous."""
    key = label_key(node.value)
    numeral = {"true": "1", "false": "0"}.get(key, key)
    value = float(parse_numbers(pa.array([numeral])).with_point[0])
    if np.isnan(value) or "," in key:
        raise InputError(
            f"{describe_node(compared_with)} holds numbers or booleans, and {describe_node(node)} is text. "
            "Compare it with a number, or with true or false."
        )
    return value


def _compare_label_columns(left: Node, symbol: str, right: Node, table: Table) -> Any:
    """Compare two columns as labels. Their categories are ranked together, so that the rows compare integers."""
    left_labels = table.labels(left.value)
    right_labels = table.labels(right.value)
    all_keys = pa.concat_arrays([category_keys(left_labels), category_keys(right_labels)])
    # The appended rank is for the code -1 of missing values.
    ranks = np.append(np.asarray(pc.rank(all_keys, tiebreaker="dense")), np.uint64(0))
    left_ranks = ranks[left_labels.codes]
    right_ranks = ranks[len(left_labels.categories) :][right_labels.codes]
    holds = _COMPARISONS[symbol](left_ranks, right_ranks)
    return _truth_value(holds, is_unknown=(left_labels.codes < 0) | (right_labels.codes < 0))


def _compare_labels_with_literal(column: Node, symbol: str, literal: Node, table: Table) -> Any:
    """Compare each of a column's few categories with a literal, and give each row the outcome of its category."""
    labels = table.labels(column.value)
    keys = category_keys(labels)
    literal_key = label_key(literal.value)
    holds = _COMPARISONS[symbol](np.asarray(keys), literal_key)
    if symbol in _EQUALITY_SYMBOLS and pc.index(keys, literal_key).as_py() < 0:
        refuse_mistaken_label(literal, column, table.all_rows().labels(column.value))
    truth_of_category = _truth_value(holds, is_unknown=False)
    return np.append(truth_of_category, UNKNOWN)[labels.codes]
