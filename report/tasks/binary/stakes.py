"""The *stake* of a row: the one number from which its varying costs follow, and by which a rule can be stated.

Where it can be, it is a column, since a reader knows an order's amount and not "0.4 * amount". It is worked out from
the costs' expressions and means, so it reads no row.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from report.data import parse_expression
from report.data.expression import evaluate_on_arrays
from report.data.grammar import Node, iter_column_names
from report.results import Assumptions, Study
from report.stats.arrays import Floats
from report.stats.rounding import round_significant

# The examples run from one step under the mean stake to this many over it. A judgement: under a tight limit, only
# stakes far above the mean are ever flagged.
_MAX_STEPS_OVER_MEAN = 5
_MIN_EXAMPLE_VALUES = 3


class Line(NamedTuple):
    """A cost as a linear function of the stake."""

    intercept: float
    slope: float


@dataclass(frozen=True)
class Stake:
    """A number that differs from row to row, and with which the varying costs grow."""

    mean: float
    lines: dict[str, Line]
    """Each cost that varies by row, by its config key."""
    column: str | None = None
    """The column that holds it. If None, it is the size of the largest varying cost."""
    is_complete: bool = True
    """Whether it settles all the costs. If not, the others are held at about their means."""

    def costs_at(self, values: float | Floats) -> dict[str, Floats]:
        """Return the varying costs of rows with these stakes."""
        return {key: line.intercept + line.slope * np.asarray(values) for key, line in self.lines.items()}


def find_stake(assumptions: Assumptions) -> Stake:
    """Return the column with which all the varying costs grow in a straight line, or else the largest such cost."""
    if stake := _column_stake(assumptions):
        return stake
    varying = {key: price for key, price in assumptions.costs.items() if price.expression}
    largest = max(varying.values(), key=lambda price: abs(price.mean), default=None)
    # A cost is taken to have the sign of its mean: it is a cost on every row, or a gain on every row.
    lines = {
        key: Line(0, math.copysign(1, price.mean)) if price == largest else Line(round_significant(price.mean), 0)
        for key, price in varying.items()
    }
    return Stake(abs(largest.mean) if largest else 0, lines, is_complete=len(assumptions.expressions) == 1)


def cost_columns(assumptions: Assumptions) -> list[str]:
    """Return the columns that the costs read."""
    columns = (column for text in assumptions.expressions for column in parse_expression(text).columns)
    return list(dict.fromkeys(columns))


def _column_stake(assumptions: Assumptions) -> Stake | None:
    columns = cost_columns(assumptions)
    if len(columns) != 1:
        return None
    lines = {}
    mean = 0.0
    for key, price in assumptions.costs.items():
        if price.expression:
            line = _as_line(price.expression)
            if line is None or line.slope * price.mean <= 0:  # The cost, or the gain, must grow with the column.
                return None
            lines[key] = line
            mean = (price.mean - line.intercept) / line.slope
    # A smaller mean suggests a yes-or-no column or a share, of which no multiples can serve as examples.
    return Stake(mean, lines, columns[0]) if mean > 1 else None


@cache
def _as_line(text: str) -> Line | None:
    """Return an expression in one column as a line, or None if it is not plainly linear.

    >>> _as_line("(amount + 10) / 2"), _as_line("amount * amount"), _as_line("min(amount, 500)")
    (Line(intercept=5.0, slope=0.5), None, None)
    """
    expression = parse_expression(text)
    if not expression.columns or not _is_linear(expression.root):
        return None
    at_0, at_1 = evaluate_on_arrays(expression.root, {expression.columns[0]: np.array([0.0, 1.0])}).tolist()
    return Line(at_0, at_1 - at_0)


def _is_linear(node: Node) -> bool:
    """Return whether a syntax tree only adds its column, and multiplies or divides it by constants."""
    if node.operator in ("column", "number"):
        return True
    if node.operator != "arithmetic" or not all(map(_is_linear, node.operands)):
        return False
    if set(node.value) <= {"+", "-"}:
        return True
    symbols = ("*", *node.value)
    before_columns = [
        symbol for symbol, operand in zip(symbols, node.operands, strict=True) if any(iter_column_names(operand))
    ]
    return set(symbols) <= {"*", "/"} and before_columns in ([], ["*"])


def example_stakes(stake: Stake, study: Study) -> list[float]:
    """Return round values of the stake in rising order, such as 50, 100, 200 and 500, from just under its mean.

    They keep within the column's range, where the study's profile gives that.
    """
    if not stake.mean:
        return [0]
    step = round(3 * math.log10(stake.mean))
    steps = range(step - 1, step + _MAX_STEPS_OVER_MEAN + 1)
    values = [(1, 2, 5)[step % 3] * 10.0 ** (step // 3) for step in steps]
    profile = study.profile.get(stake.column or "")
    if not profile or not isinstance(profile.low, float) or not isinstance(profile.high, float):
        return values
    within_range = [value for value in values if profile.low <= value <= profile.high]
    if len(within_range) >= _MIN_EXAMPLE_VALUES:
        return within_range
    return [round_significant(value) for value in np.linspace(profile.low, profile.high, _MIN_EXAMPLE_VALUES).tolist()]
