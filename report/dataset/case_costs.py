"""The costs of a case that has several rows.

Each cost column has one *reading* for the whole table, which says how the rows of a case combine. A column that differs
within cases, as item prices do, is added up (`sum`). One that is repeated on every row of a case, as an order's total
is, counts `once`. An expression is then worked out from those values, so `8 + 0.1 * amount` charges the 8 once. Only a
product of columns that differ, such as `price * quantity`, and a test of a label are worked out row by row before they
are added up.

Throughout, `cases` holds the code of each row's case, from 0.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from report.data import Table
from report.data.expression import Expression, evaluate_on_arrays
from report.data.grammar import Node, iter_column_names
from report.data.spelling import header_key
from report.errors import InputError, suggest_name
from report.predictions.cases import max_by_case
from report.results.assumptions import CaseAggregation
from report.stats.arrays import Array, Floats

MIN_DIFFERING_CASE_SHARE = 0.2
"""A column that differs in a smaller share of the cases with several rows may be a total with mistakes in it.

This is a judgement: a higher value asks more users to state the reading, and a lower one adds up more repeated totals.
"""
_ORDERING_OPERATORS = {"<", "<=", ">", ">="}


@dataclass(frozen=True)
class CostColumns:
    """How the rows of a case combine in each cost column."""

    readings: dict[str, CaseAggregation]
    unclear: dict[str, float]
    """The columns that differ in only a few of the cases with several rows, each with the share of those cases."""


def read_cost_columns(
    table: Table,
    cases: Array,
    expressions: Collection[Expression],
    *,
    unit_prices: Collection[str],
    stated: Mapping[str, CaseAggregation],
) -> CostColumns:
    """Decide how the rows of a case combine in each column that the cost `expressions` read.

    `unit_prices` are the columns that price one unit of error. They are averaged, since the errors are already added
    up. `stated` holds the readings that the config gives. A column whose reading is unclear counts once.
    """
    headers = list(dict.fromkeys(table.resolve(name) for expression in expressions for name in expression.columns))
    stated_readings = _resolve_stated_readings(table, stated, headers)

    readings: dict[str, CaseAggregation] = {}
    rarely_differing = {}
    for header in headers:
        share = _share_of_differing_cases(table, header, cases)
        if header in stated_readings:
            readings[header] = stated_readings[header]
        elif share == 0:
            readings[header] = "once"
        elif header in table.resolve_existing(unit_prices):
            readings[header] = "mean"
        else:
            readings[header] = "sum"
            if share < MIN_DIFFERING_CASE_SHARE:
                rarely_differing[header] = share

    unclear = _unclear_columns(table, expressions, readings, rarely_differing)
    return CostColumns(readings | dict.fromkeys(unclear, "once"), unclear)


def _resolve_stated_readings(
    table: Table, stated: Mapping[str, CaseAggregation], cost_headers: list[str]
) -> dict[str, CaseAggregation]:
    """Return the config's readings by header. Raise an `InputError` for a column that no cost reads."""
    readings = {table.resolve(name): reading for name, reading in stated.items()}
    for header in readings:
        if header not in cost_headers:
            raise InputError(f"no cost uses the column {header!r}. {suggest_name(header, cost_headers)}")
    return readings


def _share_of_differing_cases(table: Table, header: str, cases: Array) -> float:
    """Return the share of the cases with several values in a column whose values are not all the same."""
    values_per_case = np.bincount(cases, table.feature(header).notna())
    n_with_several = int(np.count_nonzero(values_per_case > 1))
    return int(differing_cases(table, header, cases).sum()) / max(n_with_several, 1)


def _unclear_columns(
    table: Table,
    expressions: Collection[Expression],
    readings: Mapping[str, CaseAggregation],
    rarely_differing: dict[str, float],
) -> dict[str, float]:
    """Return those of the rarely differing columns whose reading remains in doubt.

    A quantity that is nearly always 1 leaves no doubt where it only multiplies a price that plainly differs.
    """
    in_doubt = set()
    for expression in expressions:
        for term in _row_level_terms(expression.root, table, readings):
            summed_headers = {
                header for header in table.resolve_existing(iter_column_names(term)) if readings[header] == "sum"
            }
            if summed_headers <= rarely_differing.keys():
                in_doubt |= summed_headers
    return {header: share for header, share in rarely_differing.items() if header in in_doubt}


def differing_cases(table: Table, name: str, cases: Array) -> Array:
    """Return, for each case, whether its rows hold different values in a column. Blank cells are skipped."""
    if table.kind(name) == "number":
        values = table.numbers(name, allow_infinite=True)
    else:
        codes = pd.factorize(table.column(name))[0]
        values = np.where(codes < 0, np.nan, codes)
    maxima = max_by_case(values, cases)
    minima = -max_by_case(-values, cases)
    return ~np.isclose(maxima, minima, rtol=1e-9, atol=0, equal_nan=True)


def evaluate_case_cost(
    expression: Expression, table: Table, cases: Array, readings: Mapping[str, CaseAggregation]
) -> Floats:
    """Return, for each row, the cost of its whole case. Blank cells are skipped, unless a case has nothing else."""
    # Each row-level term is combined by case, and then stands in the expression as a column with a made-up name.
    terms = _row_level_terms(expression.root, table, readings)
    placeholders = {term: f"part {number}" for number, term in enumerate(terms)}
    if not placeholders:
        return expression.numbers(table)
    case_values = {}
    for term, placeholder in placeholders.items():
        if term.operator == "column":
            row_values = table.numbers(term.value, allow_infinite=True)
        else:
            row_values = replace(expression, root=term).numbers(table)
        case_values[placeholder] = _combine_by_case(
            row_values, cases, _joint_reading(iter_column_names(term), readings)
        )
    cost_of_case = evaluate_on_arrays(_substitute(expression.root, placeholders), case_values)
    return np.asarray(cost_of_case[cases])


def _substitute(node: Node, placeholders: dict[Node, str]) -> Node:
    """Return a syntax tree with each node in `placeholders` replaced by a column of that name."""
    if node in placeholders:
        return Node("column", value=placeholders[node])
    return replace(node, operands=tuple(_substitute(operand, placeholders) for operand in node.operands))


def _joint_reading(names: Iterable[str], readings: Mapping[str, CaseAggregation]) -> CaseAggregation:
    """Return the reading of a value that is worked out row by row from these columns."""
    # New rows may spell a header otherwise than the build did.
    keys = set(map(header_key, names))
    column_readings = {reading for header, reading in readings.items() if header_key(header) in keys}
    if "sum" in column_readings:
        return "sum"
    return "mean" if "mean" in column_readings else "once"


def _row_level_terms(node: Node, table: Table, readings: Mapping[str, CaseAggregation]) -> Iterator[Node]:
    """Yield the pieces of an expression that are worked out row by row, before the rows of a case are combined."""
    if not list(iter_column_names(node)):
        return
    if not _operates_on_amounts(node, table):
        yield node
        return
    terms_by_operand = [list(_row_level_terms(operand, table, readings)) for operand in node.operands]
    is_multiplicative = node.operator == "arithmetic" and node.value[0] not in ("+", "-")
    if is_multiplicative and _has_several_varying_factors(terms_by_operand, readings):
        yield node
        return
    for terms in terms_by_operand:
        yield from terms


def _operates_on_amounts(node: Node, table: Table) -> bool:
    """Return whether a node is arithmetic, a call or an ordering of numbers, and so can apply to a case's totals."""
    if node.operator == "compare":
        is_ordering = set(node.value) <= _ORDERING_OPERATORS
        return is_ordering and all(table.kind(name) == "number" for name in iter_column_names(node))
    return node.operator in ("arithmetic", "call")


def _has_several_varying_factors(terms_by_factor: list[list[Node]], readings: Mapping[str, CaseAggregation]) -> bool:
    """Return whether two or more factors vary within cases, other than through one and the same term."""
    n_varying_factors = 0
    varying_terms = set()
    for terms in terms_by_factor:
        varying = {term for term in terms if _joint_reading(iter_column_names(term), readings) != "once"}
        if varying:
            n_varying_factors += 1
            varying_terms |= varying
    return n_varying_factors > 1 and len(varying_terms) > 1


def _combine_by_case(values: Floats, cases: Array, reading: CaseAggregation) -> Floats:
    """Return one value for each case: the highest, the sum or the mean of its rows' values, skipping NaN."""
    if reading == "once":
        return max_by_case(values, cases)
    # Adding in order of size makes even the last digit independent of the order of the rows. NaN sorts last.
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    n_cases = int(cases.max()) + 1
    n_values = np.bincount(cases[order], minlength=n_cases)
    totals = np.where(n_values > 0, np.bincount(cases[order], values[order], n_cases), np.nan)
    if reading == "sum":
        return totals
    return np.asarray(totals / np.maximum(n_values, 1))
