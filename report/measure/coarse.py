"""Numbers that are near enough for a reader, and are no row's own."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal

import numpy as np

from report.measure.arrays import Array

# So many rows share a value before it says nothing of one of them.
FEWEST_ROWS = 20


def rounded(value: float, digits: int = 2) -> float:
    return float(Context(prec=digits, rounding=ROUND_HALF_EVEN).create_decimal(repr(float(value))))


def end_of(values: Array, side: int) -> float:
    """The least (−1) or greatest (1) of them if it is common, and else a round number beyond it."""
    end = float(np.nanmax(values) if side > 0 else np.nanmin(values))
    if not end or np.count_nonzero(values == end) >= FEWEST_ROWS:
        return end
    context = Context(prec=2, rounding=ROUND_CEILING if side > 0 else ROUND_FLOOR)
    step = context.next_plus if side > 0 else context.next_minus
    beyond = context.create_decimal(repr(end))
    return float(step(beyond) if beyond == Decimal(repr(end)) else beyond)


def between(low: float, high: float) -> float:
    """The roundest number that lies strictly between them."""
    middle = (low + high) / 2
    return next((own for digits in range(1, 17) if low < (own := rounded(middle, digits)) < high), middle)


def on_a_grid(values: Array, steps: int) -> Array:
    """At the middle of its cell, among about so many round steps."""
    step = 10.0 ** math.floor(math.log10(max(float(np.ptp(values)), 1e-9) / steps * 3))
    return np.asarray((np.floor(values / step) + 0.5) * step)
