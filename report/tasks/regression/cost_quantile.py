"""The quantile that a study's costs imply, which a model's `params` can ask for with `{ from = "costs" }`."""

import numpy as np

from report.data.expression import parse_cost_formula
from report.predictions import Rows, StudySpec
from report.stats.arrays import Floats
from report.tasks.regression.policies import unit_costs

MEDIAN = 0.5
# Estimators refuse a level of 0 or 1, and further digits would only cause refits.
_DECIMALS = 3
_LOWEST_LEVEL = 0.001


def cost_quantile(rows: Rows, spec: StudySpec) -> float:
    """Return the level of the quantile that is cheapest to predict: under / (over + under).

    This is the newsvendor's critical ratio; see Snyder and Shen (2019), Fundamentals of Supply Chain Theory. If a unit
    too high costs 1 and a unit too low costs 3, it is 0.75. Without costs it is the median.

    An estimator takes one level for all rows, so costs that vary are added up over the rows first. The level is then
    exact if their ratio is the same on every row. Otherwise, and under a formula that is not linear, it is an
    approximation, which the safety margin goes on to correct.
    """
    over, under = _formula_costs(rows, spec.formula) if spec.formula else unit_costs(rows, spec)
    is_priced = np.isfinite(over) & np.isfinite(under)
    total_over = max(over[is_priced].sum(), 0)
    total_under = max(under[is_priced].sum(), 0)
    if not total_over and not total_under:
        return MEDIAN
    level = total_under / (total_over + total_under)
    return round(float(np.clip(level, _LOWEST_LEVEL, 1 - _LOWEST_LEVEL)), _DECIMALS)


def _formula_costs(rows: Rows, formula: str) -> tuple[Floats, Floats]:
    """Return what it adds to each row's cost to predict too high, and too low, by a miss of a typical size.

    That size is the target's mean absolute deviation from its median. A cost is NaN where the formula is undefined.
    """
    known = rows.truth[np.isfinite(rows.truth)]
    miss = np.abs(known - np.median(known)).mean() if len(known) else 0
    cost_formula = parse_cost_formula(formula)
    exact, too_high, too_low = (
        cost_formula.costs(rows.truth, rows.truth + error, rows.costs) for error in (0, miss, -miss)
    )
    return too_high - exact, too_low - exact
