"""Finding the transformation that puts predictions on the target's scale, if they are on another.

A *repair* is one of a short list of such transformations. It is proposed only if all of these hold:

1. It brings the level of the predictions nearer to the target's, and near enough.
2. The repaired predictions beat the best constant, and are far better than the predictions as they are.
3. They also beat those predictions at their best multiple, so that a mere bias is not taken for another scale.
4. They cost less at the study's own prices, so that a quantile that suits asymmetric costs is left alone.

Losses are compared row by row, as in Diebold and Mariano (1995), "Comparing predictive accuracy". The loss is the
study's, or else the absolute error. The limits are judgements, whose false alarms docs/method/simulations.md measures.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from report.checks.output_mismatch import is_far_better
from report.data import parse_expression
from report.dataset.date_parts import quote_header
from report.dataset.headers import named_like_exposure
from report.errors import InputError
from report.predictions import Rows, StudySpec
from report.stats.arrays import Array, Floats
from report.stats.hypothesis_tests import normal_sf
from report.stats.losses import find_invalid_predictions
from report.stats.rounding import round_significant
from report.stats.sampling_error import variance_of_mean
from report.tasks.regression.policies import EXPOSURE, baseline_constants, price_decisions

MIN_SHARE_GAINED = 0.25
"""A repair must cut the loss by this share of itself, or of the repaired predictions' lead over a constant."""

_MAX_BIAS = 2
"""Predictions that are too high or too low by up to this factor may be merely biased."""
_GROSS_GAP = 4
"""Some factor or column corrects any level, so those are tried only on a level that is off by this factor."""
_MAX_GAP_AFTER_REPAIR = 1.5
_MAX_GAP_AFTER_EXPONENTIAL = 3
"""This is wider because the exponential of a mean logarithm falls well short of a skewed target's mean."""
_MAX_GAP_TO_POWER_OF_TEN = 1.3
"""A factor that is this near to a power of ten is taken to be a change of unit."""
_TIED_SHARE = 0.02
"""Two repairs are equally good if they differ by less than this share of the better one's lead over a constant."""

RepairKind = Literal[
    "exponential", "logarithm", "square", "standardised", "unit", "factor", "times", "divided", "complement"
]


@dataclass(frozen=True)
class Repair:
    """A transformation of an option's predictions."""

    kind: RepairKind
    template: str
    """The expression, with `{}` or `{operand}` where the predictions go. The latter is put in brackets if need be."""
    values: Floats
    """The repaired predictions."""
    column: str | None = None
    """The column or the exposure that it multiplies or divides by."""

    def applied_to(self, expression: str) -> str:
        """Return the expression for the repaired predictions, given that for the predictions as they are.

        >>> Repair("times", "{operand} * years", np.empty(0)).applied_to("a + b")
        '(a + b) * years'
        """
        return self.template.format(expression, operand=_as_operand(expression))


def _as_operand(expression: str) -> str:
    """Return an expression in brackets, unless it is a single name or call."""
    try:
        is_atom = parse_expression(expression).root.operator in ("column", "call")
    except InputError:  # A rule whose names are masked cannot be parsed.
        is_atom = False
    return expression if is_atom else f"({expression})"


def _escape(text: str) -> str:
    """Return a user's text as `Repair.template` must hold it."""
    return text.replace("{", "{{").replace("}", "}}")


@dataclass(frozen=True)
class ScaleSearch:
    """The rows on which repairs are tried."""

    rows: Rows
    spec: StudySpec
    clusters: Array | None
    """The groups of rows that vary together."""
    multipliers: Mapping[str, Floats]
    """The columns for one unit of which the predictions may be rates."""
    exposure: str | None
    """The study's exposure, as an expression."""

    def find_repair(self, predicted: Floats, alpha: float) -> Repair | None:
        """Return the repair that `predicted` needs, if any. `alpha` is the significance level over all repairs."""
        if not np.ptp(predicted) or not np.ptp(self.rows.truth):
            return None
        # Most repairs overflow or are undefined on some outputs, and are then dropped.
        with np.errstate(all="ignore"):
            repairs = [repair for repair in self._list_repairs(predicted) if self._is_plausible(repair, predicted)]
            if not repairs:
                return None
            repair, losses = self._choose(repairs)
            return repair if self._is_proven(repair, losses, predicted, alpha / len(repairs)) else None

    def predicted_totals(self, predicted: Floats) -> Floats:
        """Return the predictions in the target's own terms. With an exposure, they are rates until multiplied by it."""
        return np.asarray(predicted * self.rows.extra_columns.get(EXPOSURE, 1.0))

    # The candidates

    def _list_repairs(self, predicted: Floats) -> Iterator[Repair]:
        """Yield the repairs that are worth trying, the commonest faults first."""
        if self.spec.classes:
            yield Repair("complement", "1 - {operand}", 1 - predicted)
            return
        gap = self._level_gap(predicted)
        if gap >= _MAX_BIAS:
            yield from self._inverse_transformations(predicted)
        if self.exposure:
            exposure = self.rows[EXPOSURE]
            operand = _escape(_as_operand(self.exposure))
            yield Repair("divided", "{operand} / " + operand, predicted / exposure, self.spec.exposure)
            yield Repair("times", "{operand} * " + operand, predicted * exposure, self.spec.exposure)
        if gap >= _GROSS_GAP:
            yield from self._factors(predicted)
        for header, column in self.multipliers.items():
            if gap >= _GROSS_GAP or named_like_exposure(header):
                yield Repair("times", "{operand} * " + _escape(quote_header(header)), predicted * column, header)

    def _inverse_transformations(self, predicted: Floats) -> Iterator[Repair]:
        """Yield the inverses of the usual transformations of a target, and logarithms, in case the target is one."""
        truth = self.rows.truth
        if truth.min() > 0:
            yield Repair("exponential", "exp({})", np.exp(predicted))
            yield Repair("exponential", "10 ** {operand}", 10**predicted)
        if truth.min() >= 0:
            yield Repair("exponential", "exp({}) - 1", np.expm1(predicted))
            yield Repair("square", "{operand} ** 2", predicted**2)
        # A logarithm would also tame a high quantile or an overfitted model, so the target must look like one.
        if (truth % 1).any() and self._size(predicted) >= _GROSS_GAP * self._size(truth):
            yield Repair("logarithm", "log({})", np.log(predicted))
            yield Repair("logarithm", "log({}) / log(10)", np.log10(predicted))

        # If the target could be negative too, predictions around 0 might only have missed a change in its level.
        is_centred = predicted.min() < 0 and abs(predicted.mean()) < predicted.std() / 2
        if is_centred and truth.min() >= 0 and not self.exposure:
            mean = round_significant(self.rows.mean(truth), 3)
            std = round_significant(math.sqrt(self.rows.mean((truth - mean) ** 2)), 3)
            yield Repair("standardised", f"{{operand}} * {std:.15g} + {mean:.15g}", predicted * std + mean)

    def _factors(self, predicted: Floats) -> Iterator[Repair]:
        """Yield the factor that gives the predictions the target's size, as a power of ten if it is near one."""
        ratio = self._size(self.rows.truth) / self._size(self.predicted_totals(predicted))
        if not 0 < ratio < np.inf:
            return
        symbol, factor = ("*", ratio) if ratio > 1 else ("/", 1 / ratio)
        power_of_ten = 10.0 ** round(math.log10(factor))
        is_unit = max(factor / power_of_ten, power_of_ten / factor) <= _MAX_GAP_TO_POWER_OF_TEN
        factor = power_of_ten if is_unit else round_significant(factor)
        values = predicted * factor if ratio > 1 else predicted / factor
        yield Repair("unit" if is_unit else "factor", f"{{operand}} {symbol} {factor:.15g}", values)

    def _is_plausible(self, repair: Repair, predicted: Floats) -> bool:
        """Return whether the study could use the repaired predictions, and their level is nearer to the target's."""
        is_invalid, _ = find_invalid_predictions(self.spec.loss or "squared", repair.values)
        if is_invalid.any() or not np.isfinite(repair.values).all():
            return False
        if repair.kind == "complement":  # Where the classes are even, it leaves the level as it was.
            return True
        max_gap = _MAX_GAP_AFTER_EXPONENTIAL if repair.kind == "exponential" else _MAX_GAP_AFTER_REPAIR
        return self._level_gap(repair.values) < min(self._level_gap(predicted), max_gap)

    def _level_gap(self, predicted: Floats) -> float:
        """Return the factor, from 1 up, by which the mean prediction is too high or too low.

        The means of a target with both signs may be near 0, so their difference is set against the values' sizes.
        """
        totals = self.predicted_totals(predicted)
        predicted_size = self._size(totals)
        true_size = self._size(self.rows.truth)
        relative_bias = abs(self.rows.mean(totals - self.rows.truth)) / max(predicted_size, true_size)
        if not relative_bias < 1:
            return math.inf
        return max(1 / (1 - relative_bias), predicted_size / true_size)

    def _size(self, values: Floats) -> float:
        return self.rows.mean(np.abs(values))

    # Their losses

    def _choose(self, repairs: list[Repair]) -> tuple[Repair, Floats]:
        """Return the first repair that is as good as the best, with its rows' losses at its best multiple.

        It is as good if it trails by less than one standard error, or by too little to matter.
        """
        losses = [self._at_best_multiple(self._losses, repair.values) for repair in repairs]
        lowest = min(losses, key=self.rows.mean)
        tolerance = _TIED_SHARE * abs(self.rows.mean(self._constant_losses - lowest))
        return next(
            (repair, repaired_losses)
            for repair, repaired_losses in zip(repairs, losses, strict=True)
            if self._z_score(repaired_losses - lowest) <= 1 or self.rows.mean(repaired_losses - lowest) <= tolerance
        )

    def _is_proven(self, repair: Repair, repaired_losses: Floats, predicted: Floats, alpha: float) -> bool:
        """Return whether a repair meets conditions 2 to 4 of the module's docstring."""
        mean = self.rows.mean
        if not is_far_better(
            as_is=mean(self._losses(predicted)),
            repaired=mean(repaired_losses),
            constant=mean(self._constant_losses),
            share=MIN_SHARE_GAINED,
        ):
            return False
        for rival_losses in (self._constant_losses, self._at_best_multiple(self._losses, predicted)):
            if normal_sf(self._z_score(rival_losses - repaired_losses)) >= alpha:
                return False
        try:
            return mean(self._at_best_multiple(self._costs, repair.values)) < mean(self._costs(predicted))
        except InputError:  # The study's cost formula is undefined for some repaired prediction.
            return False

    @cached_property
    def _constant_losses(self) -> Floats:
        """Each row's loss under the constant that suits these rows best."""
        constant = baseline_constants(self.rows, self.spec)["mean" if self.spec.loss else "median"]
        return self._losses(np.full(len(self.rows), constant))

    def _costs(self, predicted: Floats) -> Floats:
        return price_decisions(predicted, self.rows, self.spec).costs

    def _losses(self, predicted: Floats) -> Floats:
        # Asymmetric costs are no test of the scale: they would favour any repair that errs on their cheap side.
        return self._costs(predicted) if self.spec.loss else np.abs(predicted - self.rows.truth)

    def _at_best_multiple(self, loss: Callable[[Floats], Floats], predicted: Floats) -> Floats:
        """Return each row's loss once a bias of up to `_MAX_BIAS` is taken out of the predictions."""
        from scipy.optimize import minimize_scalar

        best = minimize_scalar(
            lambda factor: self.rows.mean(loss(factor * predicted)), bounds=(1 / _MAX_BIAS, _MAX_BIAS), method="bounded"
        )
        return loss(best.x * predicted)

    def _z_score(self, differences: Floats) -> float:
        """Return the mean of the rows' differences in units of its standard error, or 0 if they are all equal."""
        variance = variance_of_mean(differences, self.rows.weight, self.clusters)
        return self.rows.mean(differences) / math.sqrt(variance) if variance > 0 else 0.0
