"""The ledger of predicted numbers, and their errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from report.measure.arrays import Array, Floats, Index, ratio
from report.measure.intervals import Stratum
from report.measure.ledger import either_way
from report.results.base import Figure, Figures


@dataclass(frozen=True)
class NumberLedger:
    """Predicted numbers, and what each cost."""

    truth: Floats
    predicted: Floats
    costs: Floats

    @property
    def continuous(self) -> bool:
        return True

    @property
    def decided(self) -> Floats:
        return self.predicted

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def errors(self) -> Floats:
        return self.predicted - self.truth

    @cached_property
    def total(self) -> float:
        return float(self.row_costs().sum())

    def row_costs(self) -> Floats:
        return self.costs

    def take(self, index: Index) -> "NumberLedger":
        return NumberLedger(self.truth[index], self.predicted[index], self.costs[index])

    def followed_by(self, others: Sequence["NumberLedger"]) -> "NumberLedger":
        columns = zip(*((part.truth, part.predicted, part.costs) for part in (self, *others)), strict=True)
        return NumberLedger(*(np.concatenate(column) for column in columns))

    def same_as(self, other: "NumberLedger") -> bool:
        # A fitted line through a flat series differs from it by rounding alone.
        return bool(np.abs(self.predicted - other.predicted).max() <= 1e-12 * np.abs(other.predicted).max())

    def saved_over(self, baseline: "NumberLedger") -> list[Stratum]:
        return either_way(baseline.row_costs() - self.row_costs())


def error_figures(estimates: NumberLedger) -> Figures:
    """With e = predicted − truth, and for a truth of 10 and 20 predicted as 12 and 16:

    mae = mean |e| = 3;  rmse = √mean e² = 3.16;  bias = mean e = −1;  max_error = max |e| = 4;
    r2 = 1 − mean e² / var(truth) = 0.6;  wape = Σ|e| / Σ|truth| = 0.2;  mape = mean |e / truth| = 0.2.
    """
    truth, errors = estimates.truth, estimates.errors
    sizes, squared = np.abs(errors), float(np.mean(errors**2))
    r2 = Figure(value=1 - squared / truth.var()) if np.ptp(truth) else Figure(value=None, reason="constant_target")
    mape = Figure(value=np.mean(sizes / np.abs(truth))) if truth.all() else Figure(value=None, reason="zero_in_target")
    return {
        "cost": Figure(value=estimates.total),
        "mae": Figure(value=sizes.mean()),
        "rmse": Figure(value=squared**0.5),
        "r2": r2,
        "bias": Figure(value=errors.mean()),
        "max_error": Figure(value=sizes.max()),
        "wape": ratio(sizes.sum(), np.abs(truth).sum(), "zero_in_target"),
        "mape": mape,
    }


def mase(errors: Floats, scales: Floats, series: Array) -> Figure:
    """The mean over the series of each one's mean scaled error. Rows whose scale is zero or unknown have none.

    The scale is the series' mean absolute change over a season, before the window: errors of 2 and 4 in a series that
    changes by 6 give 0.5.
    """
    defined = scales > 0
    rows = np.bincount(series[defined])
    sums = np.bincount(series[defined], np.abs(errors[defined]) / scales[defined])
    return ratio(float((sums[rows > 0] / rows[rows > 0]).sum()), int(np.count_nonzero(rows)), "flat_history")
