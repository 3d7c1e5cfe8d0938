"""Choosing, applying and pricing the policies of a multiclass study.

Each row gets the class with the lowest expected cost, or goes to a person for review where that is cheaper still. See
Elkan (2001), The foundations of cost-sensitive learning. The actions are the classes, by index, and then review.
"""

from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from report.evaluation import deciding, gain
from report.evaluation.limits import capacity_shares
from report.predictions import RETUNED, Rows, StudySpec
from report.results.assumptions import Price
from report.results.policy import ClassPolicy, GainPolicy, Policy, Recalibration
from report.stats.arrays import Array, Floats, take_optional
from report.stats.calibration import apply_temperature_scaling, class_probabilities_by_label, fit_temperature_scaling
from report.stats.decisions import ActionMap, ClassLedger, Decisions, Priorities, constant_decisions, thin_decisions
from report.stats.prices import PASS, REVIEW, Prices

# The folds on which a recalibration is tried. Five is the convention, and scikit-learn's default.
_RECALIBRATION_FOLDS = 5
# Expected costs that differ by less than this fraction are tied. It lies well above the rounding error of a float.
_TIE_TOLERANCE = 1e-12


# Pricing


@dataclass(frozen=True)
class _MatrixKey:
    """A cost matrix as the key of a cache. It is compared by identity, since its cells are too many to compare."""

    identity: int
    cells: list[list[Price]] = field(compare=False)


@lru_cache(maxsize=4)
def _split_cost_matrix(matrix: _MatrixKey) -> dict[str | None, Floats]:
    """Return a cost matrix as square arrays by true and predicted class. It is cached, since all options share it.

    The key None has the constant costs. Each expression of a cost that varies by row has ones in the cells it prices.
    """
    n_classes = len(matrix.cells)
    tables: dict[str | None, Floats] = {None: np.zeros((n_classes, n_classes))}
    for true, row in enumerate(matrix.cells):
        for predicted, cell in enumerate(row):
            if cell.expression not in tables:
                tables[cell.expression] = np.zeros((n_classes, n_classes))
            tables[cell.expression][true, predicted] = 1.0 if cell.expression else cell.mean
    return tables


def expected_review_costs(class_costs: Floats, review_accuracy: float) -> Floats:
    """Return, for each true class, the expected cost of the class that a reviewer picks.

    A reviewer who errs is taken to pick any of the wrong classes alike.
    """
    n_classes = len(class_costs)
    each_wrong_class = (1 - review_accuracy) / (n_classes - 1)
    reviewer_confusion = np.where(np.eye(n_classes, dtype=bool), review_accuracy, each_wrong_class)
    return np.asarray((class_costs * reviewer_confusion).sum(axis=1))


def stated_prices(rows: Rows, spec: StudySpec) -> Prices:
    """Return what each action costs on a row of each class.

    A review costs its price, and the cost of the class that the reviewer picks.
    """
    n_classes = len(spec.classes)
    tables = {}
    for expression, class_costs in _split_cost_matrix(_MatrixKey(id(spec.matrix), spec.matrix or [])).items():
        review_costs = expected_review_costs(class_costs, spec.review_accuracy)
        tables[expression] = np.column_stack([class_costs, review_costs])
    if review := spec.costs.get("review"):
        review_table = tables.setdefault(review.expression, np.zeros((n_classes, n_classes + 1)))
        review_table[:, -1] += 1.0 if review.expression else review.mean
    varying = tuple((table, rows.costs[expression]) for expression, table in tables.items() if expression)
    return Prices(tables[None], varying, rows.weight)


def price(decisions: Decisions, rows: Rows, spec: StudySpec) -> ClassLedger:
    """Return what the decisions cost on each row, given its true class."""
    return decisions.to_ledger(rows.truth, stated_prices(rows, spec))


# Deciding


def decide(rows: Rows, spec: StudySpec, name: str, policy: ClassPolicy) -> Decisions:
    """Return an option's decision on each row, before any batch is cut down to its limit.

    The decisions are `PASS` or `REVIEW`, so that limits work as they do for two classes. Their field `action_map` holds
    the class that each row gets if it passes.
    """
    classes, review_gains = _classes_and_review_gains(rows, spec, name, policy)
    if review_gains is None:
        action = REVIEW if policy.low == "always" else PASS
        decisions = constant_decisions(np.eye(3)[action], len(rows))
    else:
        decisions = gain.decide_by_gain(review_gains, GainPolicy(low=policy.low, ties=policy.ties))
    if policy.thinning:  # A baseline that is over the limit carries out only a random share of its reviews.
        decisions = thin_decisions(decisions, *policy.thinning)

    n_classes = len(spec.classes)
    possible_classes = np.arange(n_classes) if name in rows.outputs else np.flatnonzero(np.bincount(classes))
    class_choices = ActionMap(
        classes, possible_classes, n_actions=n_classes + 1, common_action=n_classes, common_when=REVIEW
    )
    return replace(decisions, action_map=class_choices)


def _classes_and_review_gains(
    rows: Rows, spec: StudySpec, name: str, policy: ClassPolicy
) -> tuple[Array, Priorities | None]:
    """Return each row's class and, if the policy reviews by gain, what a review is expected to save over that class."""
    if policy.constant is not None:
        return np.broadcast_to(np.int8(policy.constant), len(rows)), None
    output = rows.outputs.get(name)
    predicted_labels = output if output is not None and output.ndim == 1 else None
    if predicted_labels is not None and policy.recalibration is None:
        return predicted_labels, None
    probabilities = _class_probabilities(output, policy.recalibration, len(rows))
    if not spec.priced:
        return probabilities.argmax(axis=1).astype(np.int8), None

    expected_costs = _expected_costs(probabilities, stated_prices(rows, spec))
    class_costs = expected_costs[:, :-1]
    # An option that gives labels keeps them. Its probabilities only say which rows to review.
    classes = _cheapest_classes(class_costs) if predicted_labels is None else predicted_labels
    if policy.on != "gain":
        return classes, None
    review_gain = class_costs[np.arange(len(rows)), classes] - expected_costs[:, -1]
    no_gain_from_acting = np.broadcast_to(0.0, len(rows))
    return classes, Priorities(no_gain_from_acting, review_gain, are_gains=True)


def _class_probabilities(output: Array | None, calibration: Recalibration | None, n_rows: int) -> Array:
    """Return the probability of each class for each row, from an option's labels or scores.

    The baseline `by_stake` has no output, and gives every row the overall rates of the classes.
    """
    if output is None:
        assert calibration is not None
        return np.tile(calibration.rates[0], (n_rows, 1))
    if calibration is None:
        return output
    if calibration.rates:
        rates_by_label = np.array(calibration.rates)
        return np.asarray(rates_by_label[output])
    return apply_temperature_scaling(output, calibration.power, calibration.shifts)


def _expected_costs(probabilities: Array, prices: Prices) -> Floats:
    """Return the expected cost of each action on each row, with the shape (rows, classes + 1)."""
    expected_costs: Floats = probabilities @ prices.constant
    for table, amounts in prices.varying:
        expected_costs += probabilities @ table * amounts[:, None]
    return expected_costs


def _cheapest_classes(class_costs: Floats) -> Array:
    """Return the index of each row's cheapest class, and the first of any that tie.

    Rounding must not settle a tie, since the same table has to give the same decisions on another machine.
    """
    tolerance = _TIE_TOLERANCE * np.abs(class_costs).max(axis=1, keepdims=True)
    is_cheapest = class_costs <= class_costs.min(axis=1, keepdims=True) + tolerance
    classes: Array = is_cheapest.argmax(axis=1).astype(np.int8)
    return classes


# Choosing


def choose_policies(rows: Rows, spec: StudySpec, *, tune: bool) -> dict[str, Policy]:
    """Return the policy of each option and of each built-in baseline.

    With `tune`, `rows` are development rows. Otherwise they are the test rows, and no model learns from their labels.
    """
    chosen: dict[str, Policy] = {}
    for name in spec.options:
        # The incumbent is judged as it runs today. What it could learn goes to the baseline `incumbent_retuned`.
        learnt_policy = None if name == spec.incumbent else _learn_policy(rows, spec, name, tune=tune)
        chosen[name] = learnt_policy or min_cost_policy(rows, spec, name, tune=tune)
    if tune and spec.incumbent:
        retuned_policy = _learn_policy(rows, spec, spec.incumbent, tune=tune)
        if retuned_policy is not None:
            chosen[RETUNED] = retuned_policy
    return chosen | _built_in_baselines(rows, spec, tune=tune)


def _learn_policy(rows: Rows, spec: StudySpec, name: str, *, tune: bool) -> ClassPolicy | None:
    """Return an option's policy after learning from the rows' labels. None if it may not, or has nothing to learn.

    Probabilities are recalibrated where that pays. Labels learn how often each is right, to pick the rows to review.
    """
    option = spec.options[name]
    if option.output == "probability" and tune:
        return min_cost_policy(rows, spec, name, tune=True, calibration=_recalibrate_if_cheaper(rows, spec, name))
    # A baseline may learn from the test rows, since that can only count against the model.
    may_learn = tune or option.role == "baseline"
    if option.output == "label" and capacity_shares(spec).reviewed > 0 and may_learn:
        rates_by_label = class_probabilities_by_label(rows.outputs[name], rows.truth, len(spec.classes), rows.weight)
        return min_cost_policy(rows, spec, name, tune=tune, calibration=Recalibration(rates=rates_by_label.tolist()))
    return None


def min_cost_policy(
    rows: Rows, spec: StudySpec, name: str, *, tune: bool, calibration: Recalibration | None = None
) -> ClassPolicy:
    """Return the policy that is cheapest within the limit on reviews, if the option's probabilities are right.

    It reads no true labels. `tune` only says whether a policy that was fitted to the rows is recorded as tuned.
    """
    if calibration is None and spec.options[name].output == "label":
        return ClassPolicy()
    limits = capacity_shares(spec)
    # Batches keep the limit themselves. Without them it takes a threshold on the gain of a review.
    needs_threshold = 0 < limits.reviewed < 1 and not spec.batches
    is_fitted = calibration is not None or needs_threshold
    policy = ClassPolicy(recalibration=calibration, origin="tuned" if tune and is_fitted else "implied")
    if not limits.reviewed:
        return policy
    policy = policy.replace(on="gain", low=0.0)
    if not needs_threshold:
        return policy
    _, review_gains = _classes_and_review_gains(rows, spec, name, policy)
    if review_gains is None:
        return policy
    thresholds = gain.fit_gain_thresholds(limits, review_gains, rows.weight)
    return policy.replace(low=thresholds.low, ties=thresholds.ties)


def _built_in_baselines(rows: Rows, spec: StudySpec, *, tune: bool) -> dict[str, ClassPolicy]:
    """Return the policies of the baselines that need no model."""
    baselines = {f"always_{label}": ClassPolicy(constant=code) for code, label in enumerate(spec.classes)}
    if capacity_shares(spec).reviewed > 0:
        baselines |= _review_baseline(rows, spec)
    if spec.expressions:
        # This baseline gives every row the same probabilities, so only the costs that vary tell the rows apart.
        class_rates = np.bincount(rows.truth, rows.weight, len(spec.classes)) / rows.n_cases
        same_rates = Recalibration(rates=[class_rates.tolist()])
        baselines["by_stake"] = min_cost_policy(rows, spec, "by_stake", tune=tune, calibration=same_rates)
    return baselines


def _review_baseline(rows: Rows, spec: StudySpec) -> dict[str, ClassPolicy]:
    """Return the one baseline that has reviewers and no model, by its id.

    Without a limit it is `review_all`. Under a limit it is `blind`: the reviewers take rows at random, if reviewing
    pays at all, and the other rows get the cheapest single class.
    """
    prices = stated_prices(rows, spec)
    limit = capacity_shares(spec).reviewed
    *class_totals, review_total = [
        prices.row_costs(rows.truth, action).sum() for action in range(len(spec.classes) + 1)
    ]
    cheapest_class = int(np.argmin(class_totals))
    if limit == 1:
        return {"review_all": ClassPolicy(constant=cheapest_class, low="always")}
    if class_totals[cheapest_class] <= review_total:
        return {"blind": ClassPolicy(constant=cheapest_class)}
    # These are the shares of the reviews and of the actions that are carried out. Batches keep the limit themselves.
    random_shares = None if spec.batches else (limit, 1)
    return {"blind": ClassPolicy(constant=cheapest_class, low="always", thinning=random_shares)}


def _recalibrate_if_cheaper(rows: Rows, spec: StudySpec, name: str) -> Recalibration | None:
    """Return a recalibration of an option's probabilities, or None unless it clearly lowers the cost.

    It must save more than one standard error in a cross-validation that keeps groups together. That rule is this
    project's own.
    """
    rows = rows.select_options(name).first_repeat
    groups = np.arange(len(rows)) if rows.group is None else np.unique(rows.group, return_inverse=True)[1]
    n_groups = int(groups.max()) + 1
    if n_groups <= _RECALIBRATION_FOLDS:
        return None
    folds = np.random.default_rng(0).permutation(n_groups)[groups] % _RECALIBRATION_FOLDS
    recalibrated_rows = replace(rows, outputs={name: _recalibrate_out_of_fold(rows, name, folds)})

    row_savings = _row_costs(rows, spec, name) - _row_costs(recalibrated_rows, spec, name)
    group_savings = np.bincount(groups, row_savings)
    standard_error = group_savings.std(ddof=1) / len(group_savings) ** 0.5
    if group_savings.mean() <= standard_error:
        return None
    power, shifts = fit_temperature_scaling(rows.outputs[name], rows.truth, rows.weight)
    return Recalibration(power=power, shifts=shifts)


def _recalibrate_out_of_fold(rows: Rows, name: str, folds: Array) -> Floats:
    """Return an option's probabilities, with those of each fold recalibrated on the other folds."""
    probabilities = rows.outputs[name]
    recalibrated = np.empty(probabilities.shape)
    for fold in range(_RECALIBRATION_FOLDS):
        training = folds != fold
        power, shifts = fit_temperature_scaling(
            probabilities[training], rows.truth[training], take_optional(rows.weight, training)
        )
        recalibrated[~training] = apply_temperature_scaling(probabilities[~training], power, shifts)
    return recalibrated


def _row_costs(rows: Rows, spec: StudySpec, name: str) -> Floats:
    """Return the cost of each row when an option's probabilities are taken as they are."""
    policy = min_cost_policy(rows, spec, name, tune=True)
    return deciding.price_option(rows, spec, name, policy).row_costs()
