"""Turning predicted numbers into decisions, and pricing them.

The decision is the prediction itself. Where an error one way costs more than the other way, a *safety margin* is added:
one constant for all of an option's predictions, which moves them towards the cheaper side.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from report.data.expression import parse_cost_formula
from report.errors import InputError
from report.predictions import Rows, StudySpec
from report.results import Loss, NumberPolicy, Policy
from report.stats.arrays import (
    Array,
    Floats,
    Index,
    apply_weights,
    evenly_spaced_indices,
    take_optional,
    weighted_median,
)
from report.stats.bayesian_bootstrap import Stratum, continuous_saving_strata
from report.stats.decisions import concatenate_weights
from report.stats.losses import deviance, find_invalid_predictions, tweedie_power
from report.stats.sampling_error import linearize_ratio

LACKS_HISTORY_PREFIX = "unready_"
"""With a baseline's id after it, this names the column that marks rows on which the baseline had too little history."""
EXPOSURE = "exposure"
"""The column of each row's exposure, such as the years for which a policy ran. Predictions are rates per unit of it."""
MIN_POSITIVE_PREDICTION = 1e-9
"""What a baseline predicts in place of 0, at which a Poisson, gamma or Tweedie deviance is undefined."""

# The search for a margin under a cost formula. Both are judgements that trade its precision against its time.
_N_CANDIDATE_MARGINS = 101  # Every percentile.
_MAX_SEARCH_ROWS = 50_000


@dataclass(frozen=True)
class NumberLedger:
    """The `Ledger` of a regression: each row's true value, prediction and cost."""

    truth: Floats
    predicted: Floats
    """The predictions. With an exposure, each is the predicted rate times the row's exposure."""
    costs: Floats
    """Each row's cost before its weight is applied."""
    weights: Floats | None
    with_margin: Floats | None = None
    """The numbers that were priced, where a safety margin was added to the predictions."""

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def has_continuous_costs(self) -> bool:
        return True

    @property
    def decisions(self) -> Floats:
        """The numbers that were priced: the predictions, with their safety margin if they have one."""
        return self.predicted if self.with_margin is None else self.with_margin

    @property
    def errors(self) -> Floats:
        """Predicted minus true, without any safety margin."""
        return self.predicted - self.truth

    @cached_property
    def total(self) -> float:
        """The weighted cost of all rows."""
        return float(self.row_costs().sum())

    def row_costs(self) -> Floats:
        """Return each row's cost times its weight."""
        return np.asarray(apply_weights(self.costs, self.weights))

    def with_margin_costs(self, shifted: "NumberLedger") -> "NumberLedger":
        """Return these predictions with the costs of `shifted`, which has their safety margin added."""
        return replace(self, costs=shifted.costs, with_margin=shifted.predicted)

    def take(self, index: Index) -> "NumberLedger":
        """Return the ledger of the selected rows."""
        return NumberLedger(
            truth=self.truth[index],
            predicted=self.predicted[index],
            costs=self.costs[index],
            weights=take_optional(self.weights, index),
            with_margin=take_optional(self.with_margin, index),
        )

    def concatenate(self, others: Sequence["NumberLedger"]) -> "NumberLedger":
        """Return one ledger of these rows and then those of `others`."""
        ledgers = [self, *others]
        return NumberLedger(
            truth=np.concatenate([ledger.truth for ledger in ledgers]),
            predicted=np.concatenate([ledger.predicted for ledger in ledgers]),
            costs=np.concatenate([ledger.costs for ledger in ledgers]),
            weights=concatenate_weights(ledgers),
            with_margin=None if self.with_margin is None else np.concatenate([ledger.decisions for ledger in ledgers]),
        )

    def has_same_decisions(self, other: "NumberLedger") -> bool:
        """Return whether both ledgers decide the same number on every row, up to rounding."""
        # A fitted line through a flat series differs from it by rounding alone.
        tolerance = 1e-12 * np.abs(other.decisions).max()
        return bool(np.abs(self.decisions - other.decisions).max() <= tolerance)

    def saving_strata(self, baseline: "NumberLedger") -> list[Stratum]:
        """Return each row's saving against `baseline`, in the form that the Bayesian bootstrap interval takes."""
        row_savings = baseline.row_costs() - self.row_costs()
        return continuous_saving_strata(linearize_ratio(row_savings, self.weights))


# Deciding


def apply_policy(rows: Rows, spec: StudySpec, name: str, policy: NumberPolicy) -> Floats:
    """Return the number that an option decides for each row: its prediction or constant, floored, plus its margin."""
    decisions = rows.outputs[name] if policy.constant is None else policy.constant
    if policy.floor is not None:
        decisions = np.maximum(decisions, policy.floor)
    elif spec.loss and policy.constant is None:
        _check_outputs_suit_loss(spec.loss, name, rows.outputs[name])
    if policy.margin:
        decisions = decisions + policy.margin
    return np.broadcast_to(decisions, len(rows))


def _check_outputs_suit_loss(loss: Loss, name: str, predicted: Array) -> None:
    is_invalid, requirement = find_invalid_predictions(loss, predicted)
    if is_invalid.any():
        raise InputError(
            f"loss: {name!r} predicts {predicted[is_invalid][0]:g}, and under this loss a prediction must be "
            f"{requirement}. Name an estimator with a log link, such as sklearn.linear_model.PoissonRegressor, "
            'or choose another loss. If the model predicts a logarithm, add transform = "exp(prediction)" to its keys.'
        )


def decision_columns(decisions: Floats, output: Array | None) -> dict[str, Any]:
    """Return the columns that `apply` writes. A constant baseline has no `output`, so its score is empty."""
    scores = np.full(len(decisions), np.nan) if output is None else output
    return {"score": scores, "decision": np.array(decisions)}


# Pricing


def unit_costs(rows: Rows, spec: StudySpec) -> tuple[Floats, Floats]:
    """Return each row's cost of one unit too high (`over`), and of one unit too low (`under`)."""
    over = np.broadcast_to(rows.resolve_cost(spec.costs["over"]), len(rows))
    under = np.broadcast_to(rows.resolve_cost(spec.costs["under"]), len(rows))
    return over, under


def has_asymmetric_costs(spec: StudySpec) -> bool:
    """Return whether an error one way may cost more than the same error the other way."""
    return bool(spec.formula) or spec.costs["over"].amount != spec.costs["under"].amount


def price_decisions(decisions: Floats, rows: Rows, spec: StudySpec) -> NumberLedger:
    """Return what the decided numbers cost under the study's loss, its cost formula, or else its unit costs.

    If `over` is 2 and `under` is 5, predicting 10 costs 4 where the truth is 8, and 15 where it is 13.
    """
    if spec.loss:
        return _price_by_loss(decisions, rows, spec.loss)
    if spec.formula is not None:
        return _price_by_formula(decisions, rows, spec.formula)
    over, under = unit_costs(rows, spec)
    errors = decisions - rows.truth
    costs = np.where(errors > 0, over, under) * np.abs(errors)
    return NumberLedger(rows.truth, decisions, costs, rows.weight)


def _price_by_loss(predicted_rates: Floats, rows: Rows, loss: Loss) -> NumberLedger:
    """Price each row at its exposure times the deviance of its predicted rate. The default exposure is 1."""
    exposure = rows.extra_columns.get(EXPOSURE, np.broadcast_to(1.0, len(rows)))
    # A row without exposure costs nothing whatever its rate, and every loss is defined at a rate of 1.
    true_rates = np.divide(rows.truth, exposure, out=np.ones(len(rows)), where=exposure > 0)
    costs = exposure * deviance(loss, true_rates, predicted_rates)
    return NumberLedger(rows.truth, exposure * predicted_rates, costs, rows.weight)


def _price_by_formula(decisions: Floats, rows: Rows, formula: str) -> NumberLedger:
    costs = parse_cost_formula(formula).costs(rows.truth, decisions, rows.costs)
    is_undefined = np.isnan(costs)
    if is_undefined.any():
        first = int(is_undefined.argmax())
        location = "" if rows.line is None else f" in row {rows.line[first]}"
        raise InputError(
            f"costs.formula: {formula!r} is not finite{location}, where actual is {rows.truth[first]:g} and a model "
            f"or baseline has predicted {decisions[first]:g}. "
            "Rewrite it so that it is always defined, such as by dividing by max(actual, 1)."
        )
    return NumberLedger(rows.truth, decisions, costs, rows.weight)


# Choosing policies


def baseline_constants(rows: Rows, spec: StudySpec) -> dict[str, float]:
    """Return the number that each built-in baseline always predicts. Under a loss, the only one is the overall rate."""
    if not spec.loss:
        return {"mean": rows.mean(rows.truth), "median": weighted_median(rows.truth, rows.weight)}
    overall_rate = rows.mean(rows.truth) / rows.mean(rows.extra_columns.get(EXPOSURE, 1.0))
    if tweedie_power(spec.loss):
        return {"mean": max(overall_rate, MIN_POSITIVE_PREDICTION)}
    return {"mean": overall_rate}


def policies_without_margins(rows: Rows, spec: StudySpec) -> dict[str, NumberPolicy]:
    """Return a policy without a margin for each option, and for the baselines that always predict one number."""
    policies = dict.fromkeys(spec.options, NumberPolicy())
    constants = spec.centres or baseline_constants(rows, spec)
    for name, constant in constants.items():
        policies[name] = NumberPolicy(constant=constant)
    return policies


def add_safety_margins(
    policies: dict[str, NumberPolicy], rows: Rows, spec: StudySpec, *, tune: bool
) -> dict[str, Policy]:
    """Return the policies, each with its own safety margin if the costs are asymmetric.

    With `tune`, `rows` are development rows. Otherwise they are the test rows.
    """
    if not has_asymmetric_costs(spec):
        return dict(policies)
    with_margins: dict[str, Policy] = {}
    for name, policy in policies.items():
        # With no development rows the baselines learn theirs on the test rows, so that a mere bias still cannot win.
        may_learn_on_test = name not in spec.models and name != spec.incumbent
        if tune or may_learn_on_test:
            predicted = _remove_warm_up_bias(apply_policy(rows, spec, name, policy), rows, name)
            with_margins[name] = policy.replace(margin=_best_margin(predicted, rows, spec), origin="tuned")
        else:
            with_margins[name] = policy.replace(margin=0.0, origin="none")
    return with_margins


def _remove_warm_up_bias(predicted: Floats, rows: Rows, name: str) -> Floats:
    """Return the predictions, shifted to a mean error of 0 on the rows where the baseline had too little history.

    The baseline will have that history later, so its margin should allow for the spread of those errors only.
    """
    lacks_history = rows.extra_columns.get(LACKS_HISTORY_PREFIX + name)
    if lacks_history is None or not lacks_history.any():
        return predicted
    mean_shortfall = (rows.truth - predicted)[lacks_history].mean()
    return np.asarray(predicted + lacks_history * mean_shortfall)


def _best_margin(predicted: Floats, rows: Rows, spec: StudySpec) -> float:
    """Return the amount that, added to every prediction, gives the lowest total cost."""
    if spec.formula is None:
        return _newsvendor_margin(predicted, rows, spec)
    return _search_margin(predicted, rows, spec.formula)


def _newsvendor_margin(predicted: Floats, rows: Rows, spec: StudySpec) -> float:
    """Return the best margin under unit costs, which is a weighted quantile of the shortfalls (true minus predicted).

    This is the newsvendor solution. With the same costs on every row, the quantile's level is under / (over + under).
    See Snyder and Shen (2019), Fundamentals of Supply Chain Theory.
    """
    shortfalls = rows.truth - predicted
    over, under = unit_costs(rows, spec)
    order = np.argsort(shortfalls)
    # The total cost is convex in the margin. Its slope starts at −Σ under, and rises by a row's over + under as the
    # margin passes that row's shortfall. The minimum is where the slope reaches 0.
    slopes = np.cumsum(apply_weights(over + under, rows.weight)[order]) - apply_weights(under, rows.weight).sum()
    best_rank = min(int(np.searchsorted(slopes, 0)), len(order) - 1)
    return float(shortfalls[order[best_rank]])


def _search_margin(predicted: Floats, rows: Rows, formula: str) -> float:
    """Return the best margin under a cost formula, by a grid search over 0 and the percentiles of the shortfalls."""
    percentiles = np.quantile(rows.truth - predicted, np.linspace(0, 1, _N_CANDIDATE_MARGINS))
    # Zero and the smallest come first, so that they win a tie.
    candidates = sorted([0.0, *percentiles], key=abs)
    positions = evenly_spaced_indices(len(rows), _MAX_SEARCH_ROWS)
    sample = rows.select_options().take(positions)
    sample_predicted = predicted[positions]
    cost_formula = parse_cost_formula(formula)
    mean_costs = [
        sample.mean(cost_formula.costs(sample.truth, sample_predicted + margin, sample.costs)) for margin in candidates
    ]
    return float(candidates[int(np.nan_to_num(mean_costs, nan=np.inf).argmin())])
