"""Choosing, applying and pricing the policies that pass, review or act on each row.

There are three types of policy. `ThresholdPolicy` compares the score with two cuts: it reviews from `low` and acts from
`high`. `GainPolicy` turns the score into a probability, and compares the row's expected gain with two amounts of money.
`RandomPolicy` flags a fixed share of the rows.

A "sweep" holds the cost at every candidate threshold, and a "band" is the positions of `low` and `high` in a sweep.
Two-arm experiments use this module too. An option there may predict the effect of acting in place of a risk.
"""

from dataclasses import replace
from typing import Literal, cast

import numpy as np

from report.evaluation import deciding, gain
from report.evaluation.limits import capacity_shares, rations_predicted_effects, thin_to_limits, workload_shares
from report.predictions import RETUNED, Rows, StudySpec
from report.results import GainPolicy, Policy, RandomPolicy, ThresholdPolicy, ThresholdValue
from report.stats import threshold_search
from report.stats.arrays import Array, Floats
from report.stats.calibration import fit_calibration_curve
from report.stats.decisions import (
    ClassLedger,
    Decisions,
    Priorities,
    constant_decisions,
    decide_by_thresholds,
    thin_decisions,
)
from report.stats.prices import ACT, PASS, REVIEW, Prices, build_prices, two_class_shares
from report.stats.ranking import Ranking
from report.stats.threshold_search import (
    Band,
    CapacityLimits,
    CostChange,
    ThresholdSweep,
    candidate_thresholds,
    sweep_thresholds,
)

BinaryPolicy = ThresholdPolicy | GainPolicy | RandomPolicy

DECISION_NAMES: tuple[Literal["pass", "review", "act"], ...] = ("pass", "review", "act")
"""The names of the actions `PASS`, `REVIEW` and `ACT`, by index."""


# Labels and scores


def corrected_labels(rows: Rows, spec: StudySpec, name: str) -> Array:
    """Return the labels to judge an option's scores by: the classes that the rows would have had without any action.

    They are the recorded labels, unless the config's `acted` says that an action prevented some positives.
    """
    prevented = spec.task.prevented_outcomes(rows, spec)
    if prevented is None:
        return rows.truth
    return prevented.impute_labels(rows.truth, rows.outputs[name])


def score_ranking(rows: Rows, spec: StudySpec, name: str) -> Ranking:
    """Return an option's scores, sorted within each of the corrected classes."""
    return Ranking.from_scores(rows.outputs[name], corrected_labels(rows, spec, name), rows.weight)


def positive_rate(rows: Rows, spec: StudySpec) -> float:
    """Return the config's `prevalence`, or else the share of positives in the rows, prevented ones included."""
    if spec.prevalence:
        return spec.prevalence
    prevented = spec.task.prevented_outcomes(rows, spec)
    positives = rows.truth + prevented.prevented_per_row(rows.truth) if prevented else rows.truth
    return min(rows.mean(positives), 1.0)


def ranking_values(rows: Rows, spec: StudySpec, name: str) -> Array:
    """Return the values that an option's thresholds apply to.

    They are its scores or, where it predicts an effect, the gain of that effect. A built-in baseline gets zeros.
    """
    scores = rows.outputs.get(name, np.broadcast_to(0.0, len(rows)))
    if _predicts_effect(spec, name):
        return spec.task.expected_gain(scores, rows, spec)
    return scores


def _predicts_effect(spec: StudySpec, name: str) -> bool:
    return name in spec.options and spec.options[name].output == "number"


# Deciding and pricing


def decide(rows: Rows, spec: StudySpec, name: str, policy: BinaryPolicy) -> Decisions:
    """Return an option's decision on each row, before any batch is cut down to its limit."""
    if isinstance(policy, RandomPolicy):
        decisions = constant_decisions(_action_shares(policy, spec), len(rows))
    elif isinstance(policy, GainPolicy):
        expected_gains = gain.expected_gains(ranking_values(rows, spec, name), stated_prices(rows, spec), policy)
        decisions = gain.decide_by_gain(expected_gains, policy)
    else:
        scores = ranking_values(rows, spec, name)
        priorities = Priorities(scores, scores, are_gains=policy.on == "gain")
        decisions = replace(decide_by_thresholds(scores, *policy.bounds), priorities=priorities)
    if policy.thinning:  # A baseline that is over a limit carries out only a random share of its flags.
        return thin_decisions(decisions, *policy.thinning)
    return decisions


def _action_shares(policy: RandomPolicy, spec: StudySpec) -> list[float]:
    """Return the probabilities with which a random policy passes, reviews and acts."""
    review, act = policy.mix
    if spec.batches and not all(policy.mix):
        # A batch takes only what it has room for, so a policy with a single action can ask for it on every row.
        review, act = np.sign(policy.mix)
    return [1 - (review + act), review, act]


def stated_prices(rows: Rows, spec: StudySpec) -> Prices:
    """Return what each action costs on a negative and on a positive row, by the config's costs alone."""
    cost_shares = two_class_shares(success_rate=spec.success_rate, review_accuracy=spec.review_accuracy)
    amounts = {key: rows.resolve_cost(cost) for key, cost in spec.costs.items()}
    return build_prices(cost_shares, amounts, rows.weight)


def price(decisions: Decisions, rows: Rows, spec: StudySpec) -> ClassLedger:
    """Return what the decisions cost on each row, given its class and any outcomes that were prevented."""
    prevented = spec.task.prevented_outcomes(rows, spec)
    prices = replace(stated_prices(rows, spec), prevented=prevented, stratified=bool(spec.prevalence))
    return decisions.to_ledger(rows.truth, prices)


def policy_ledger(rows: Rows, spec: StudySpec, name: str, policy: Policy) -> ClassLedger:
    """Return the priced decisions of an option under a policy, after its fallback and the limits of any batches."""
    return cast(ClassLedger, deciding.price_option(rows, spec, name, policy))


def pass_all_ledger(rows: Rows, spec: StudySpec) -> ClassLedger:
    """Return the ledger of passing every row.

    Its `prices` cover all three actions as the task prices them, which in an experiment is by estimated outcomes.
    """
    pass_all = constant_decisions(np.eye(3)[PASS], len(rows))
    return cast(ClassLedger, spec.task.price(pass_all, rows, spec))


# Choosing every option's policy


def choose_policies(rows: Rows, spec: StudySpec, tune: bool) -> dict[str, Policy]:
    """Return the policy of each option and of each built-in baseline.

    With `tune`, `rows` are development rows. Otherwise they are the test rows, and no model learns from their labels.
    """
    chosen = {name: _option_policy(rows, spec, name, tune=tune) for name in spec.options}
    if tune and spec.incumbent in spec.scoring_options:
        chosen[RETUNED] = _cheapest_policy(rows, spec, spec.incumbent, tune=tune)
    chosen |= trivial_baselines(rows, spec)
    if spec.expressions and spec.task.predicts_classes:
        # This baseline gives every row the same risk, so only the costs that vary by row tell the rows apart.
        same_risk = GainPolicy(constant=positive_rate(rows, spec), origin="tuned" if tune else "implied")
        chosen["by_stake"] = fit_gain_thresholds(rows, spec, "", same_risk)
    # A score on which low means positive was negated when it was read. Give its thresholds on the original scale.
    return {
        name: policy.in_score_units(spec.sign(name)) if isinstance(policy, ThresholdPolicy) else policy
        for name, policy in chosen.items()
    }


def _option_policy(rows: Rows, spec: StudySpec, name: str, *, tune: bool) -> Policy:
    """Return the policy of a model or a baseline that the config defines."""
    option = spec.options[name]
    policy: Policy
    if option.fixed:
        low, high = option.fixed
        policy = ThresholdPolicy(low=low, high=high, origin="fixed")
    elif option.output == "label":
        policy = ThresholdPolicy(low=1, high=1)
    elif _predicts_effect(spec, name) and rations_predicted_effects(spec):
        policy = _cheapest_policy(rows, spec.replace(limits={}), name, tune=tune).replace(rationed=True)
    else:
        policy = _cheapest_policy(rows, spec, name, tune=tune)
    if _predicts_effect(spec, name):
        policy = policy.replace(on="gain")
    if option.role == "baseline" and spec.limits:
        policy = thin_to_limits(policy, policy_ledger(rows, spec, name, policy), spec)
    return policy


def _cheapest_policy(rows: Rows, spec: StudySpec, name: str, *, tune: bool) -> ThresholdPolicy | GainPolicy:
    """Return the policy for scores whose thresholds the config leaves open."""
    if spec.decide == "gain":
        return choose_gain_policy(rows, spec, name, tune=tune)
    if tune:
        return tune_thresholds(rows, spec, name, repeats=spec.repeats)
    return _implied_thresholds(rows, spec, name)


def trivial_baselines(rows: Rows, spec: StudySpec) -> dict[str, Policy]:
    """Return the baselines that treat all rows alike. The random baseline `blind` replaces any that break a limit."""
    limits = capacity_shares(spec)
    baselines: dict[str, Policy] = {"flag_none": ThresholdPolicy()}
    if limits.flagged == 1:
        baselines["flag_all"] = ThresholdPolicy(low="always", high="always")
    if limits.reviewed == 1:
        baselines["review_all"] = ThresholdPolicy(low="always")
    if limits.flagged < 1 or ("review" in spec.costs and limits.reviewed < 1):
        baselines["blind"] = _cheapest_random_policy(rows, spec, limits)
    return baselines


def _cheapest_random_policy(rows: Rows, spec: StudySpec, limits: CapacityLimits) -> RandomPolicy:
    """Return the cheapest shares of the rows to review and to act on at random, within the limits."""
    act_only = RandomPolicy(mix=(0, limits.flagged))
    if spec.task.is_randomised:
        # An experiment is run to learn whether acting pays, so its random baseline acts.
        return act_only
    # The cost is linear in the two shares, so the cheapest is a corner of what the limits allow.
    corners = [
        RandomPolicy(mix=(0, 0)),
        act_only,
        RandomPolicy(mix=(limits.reviewed, 0)),
        RandomPolicy(mix=(limits.reviewed, limits.flagged - limits.reviewed)),
    ]
    unbatched_spec = spec.replace(batches=None)
    return min(corners, key=lambda corner: policy_ledger(rows, unbatched_spec, "blind", corner).total)


def _tuning_limits(spec: StudySpec) -> list[CapacityLimits]:
    """Return the sets of limits to tune a policy within, the loosest first.

    Batches keep the limits themselves, so with batches a policy says only which rows are worth taking. It is then
    tuned with no limit at all, and again with only the limit on reviews.
    """
    limits = capacity_shares(spec)
    if not spec.batches:
        return [limits]
    unlimited = CapacityLimits(flagged=1, reviewed=1.0 if limits.reviewed > 0 else 0.0)
    limited_reviews = CapacityLimits(flagged=1, reviewed=limits.reviewed)
    if limited_reviews == unlimited:
        return [unlimited]
    return [unlimited, limited_reviews]


# Thresholds on the score


def sweep_option(
    rows: Rows, spec: StudySpec, name: str, *, repeats: int = 1, ranking: Ranking | None = None
) -> ThresholdSweep:
    """Return an option's cost at every candidate threshold.

    `repeats` is how often each row appears, which is once for each repeat of the cross-validation. Pass the `ranking`
    if the scores are already sorted.
    """
    scores = ranking_values(rows, spec, name)
    pass_all = pass_all_ledger(rows, spec)
    if ranking is None:
        # Costs that vary by row are summed row by row, so the ranking needs no weights for them.
        weights = None if pass_all.prices.varying else pass_all.weights
        ranking = Ranking.from_scores(scores, pass_all.truth, weights)
    cuts = _cuts_with_known_cost(candidate_thresholds(ranking), scores, rows, spec)
    if _predicts_effect(spec, name) and cuts[-1] < 0 < cuts[0]:
        cuts = np.union1d(cuts, [0.0])[::-1]  # A gain of 0 is the natural threshold, so it is always a candidate.
    return sweep_thresholds(ranking, cuts, scores=scores, truth=pass_all.truth, prices=pass_all.prices, repeats=repeats)


def _cuts_with_known_cost(cuts: Floats, scores: Array, rows: Rows, spec: StudySpec) -> Floats:
    """Return the descending `cuts` without those whose cost an experiment cannot show.

    An experiment may have tried both passing and acting only within a range of these very scores. It then says
    nothing about acting below that range, or about passing above it.
    """
    untried = spec.task.untried_actions(rows)
    if untried is None:
        return cuts
    randomised = scores[~untried[:, ACT] & ~untried[:, PASS]]
    if not len(randomised):
        return cuts
    lowest = randomised.min()
    highest = randomised.max()

    never_acted_on = scores[untried[:, ACT]]
    if len(never_acted_on) and never_acted_on.max() < lowest:
        cuts = np.append(cuts[cuts > lowest], lowest)
    never_passed = scores[untried[:, PASS]]
    # The higher cuts stay if the limit on flags can be kept only with one of them.
    if (
        len(never_passed)
        and never_passed.min() > highest
        and np.mean(scores >= highest) <= capacity_shares(spec).flagged
    ):
        cuts = np.append(highest, cuts[cuts < highest])
    return cuts


def thresholds_at_band(cost_sweep: ThresholdSweep, band: Band) -> ThresholdPolicy:
    """Return the tuned policy whose thresholds lie at the band's two positions in the sweep."""
    low = _to_cut(cost_sweep.thresholds[band.low])
    high = _to_cut(cost_sweep.thresholds[band.high])
    return ThresholdPolicy(low=low, high=high, origin="tuned")


def _to_cut(threshold: float) -> ThresholdValue:
    """Return a threshold as a policy stores it, which is without infinities."""
    if threshold == np.inf:
        return None
    if threshold == -np.inf:
        return "always"
    return float(threshold) + 0.0  # Adding 0 turns −0.0 into 0.0.


def tune_thresholds(rows: Rows, spec: StudySpec, name: str, *, repeats: int = 1) -> ThresholdPolicy:
    """Return the thresholds that minimise an option's smoothed cost on the rows, within the limits."""
    cost_sweep = sweep_option(rows, spec, name, repeats=repeats)
    prefer_zero = _predicts_effect(spec, name)
    finalists = [_best_thresholds(cost_sweep, limits, prefer_zero=prefer_zero) for limits in _tuning_limits(spec)]
    if len(finalists) == 1:
        return finalists[0]
    return min(finalists, key=lambda policy: policy_ledger(rows, spec, name, policy).total)


def _best_thresholds(cost_sweep: ThresholdSweep, limits: CapacityLimits, *, prefer_zero: bool) -> ThresholdPolicy:
    """Return the thresholds at the smoothed minimum of a sweep.

    With `prefer_zero` a predicted gain is taken at its word: the threshold is 0, unless that breaks the limit or costs
    over one standard error more.
    """
    band = threshold_search.smoothed_minimum(cost_sweep, limits)
    if prefer_zero:
        for zero_index in np.flatnonzero(cost_sweep.thresholds == 0).tolist():
            keeps_limit = cost_sweep.flagged_shares[zero_index] <= limits.flagged
            if (
                keeps_limit
                and cost_sweep.pass_to_act.within_one_standard_error(band.low, cost_sweep.n_rows)[zero_index]
            ):
                band = Band(zero_index, zero_index)
    return thresholds_at_band(cost_sweep, band)


def _implied_thresholds(rows: Rows, spec: StudySpec, name: str) -> ThresholdPolicy:
    """Return the thresholds that are cheapest if the option's probabilities are right. No label affects them."""
    mean_costs = stated_prices(rows, spec).mean_matrix()
    limits = _tuning_limits(spec)[0]
    low = _break_even_probability(mean_costs, PASS, REVIEW)
    high = _break_even_probability(mean_costs, REVIEW, ACT)
    if not limits.reviewed or low >= high:  # A review is never the cheapest decision.
        low = high = _break_even_probability(mean_costs, PASS, ACT)
    policy = ThresholdPolicy(low=_to_cut(low), high=_to_cut(high), origin="implied")

    flagged, reviewed = workload_shares(policy_ledger(rows, spec, name, policy))
    if spec.batches or (flagged <= limits.flagged and reviewed <= limits.reviewed):
        return policy
    cost_sweep = _expected_cost_sweep(rows, spec, name, mean_costs)
    band = threshold_search.raw_minimum(cost_sweep, limits)
    return thresholds_at_band(cost_sweep, band).replace(origin="implied")


def _break_even_probability(mean_costs: Floats, before: int, after: int) -> float:
    """Return the probability of a positive from which the action `after` is cheaper than `before`, to six digits.

    `mean_costs` is indexed by class and action. The result is +inf for never, and −inf for always. This is the
    cost-sensitive threshold of Elkan (2001), The foundations of cost-sensitive learning.

    >>> _break_even_probability(np.array([[0, 0, 1], [4, 0, 0]]), PASS, ACT)
    0.2
    """
    loss_on_negative = mean_costs[0, after] - mean_costs[0, before]
    gain_on_positive = mean_costs[1, before] - mean_costs[1, after]
    if gain_on_positive <= 0:
        return np.inf
    if loss_on_negative <= 0:
        return -np.inf
    probability = loss_on_negative / (loss_on_negative + gain_on_positive)
    return float(f"{probability:.6g}")


def _expected_cost_sweep(rows: Rows, spec: StudySpec, name: str, mean_costs: Floats) -> ThresholdSweep:
    """Return a sweep whose `pass_to_review` and `review_to_act` totals are expected from the probabilities.

    Its other costs still come from the labels, so it suits `raw_minimum`, which reads none of them.
    """
    cost_sweep = sweep_option(rows, spec, name)
    # The rows that a cut adds to those already flagged are taken to have that cut as their probability.
    added_share = np.diff(cost_sweep.flagged_shares, prepend=0)
    probability = np.clip(cost_sweep.thresholds, rows.outputs[name].min(), 1)
    class_probabilities = np.array([1 - probability, probability]).T

    def expected_change(before: int, after: int) -> CostChange:
        change_per_row = class_probabilities @ (mean_costs[:, after] - mean_costs[:, before])
        return replace(cost_sweep.pass_to_act, total=np.cumsum(change_per_row * added_share))

    return replace(cost_sweep, pass_to_review=expected_change(PASS, REVIEW), review_to_act=expected_change(REVIEW, ACT))


# Thresholds on the expected gain


def choose_gain_policy(rows: Rows, spec: StudySpec, name: str, *, tune: bool) -> GainPolicy:
    """Return a policy on the expected gain. With `tune` it recalibrates the scores on these rows first."""
    if not tune:
        return fit_gain_thresholds(rows, spec, name, GainPolicy(origin="implied"))
    calibration = fit_calibration_curve(
        rows.outputs[name],
        corrected_labels(rows, spec, name),
        rows.weight,
        repeats=spec.repeats,
        are_probabilities=spec.gives_probabilities(name),
    )
    return fit_gain_thresholds(rows, spec, name, GainPolicy(calibration=calibration, origin="tuned"))


def fit_gain_thresholds(rows: Rows, spec: StudySpec, name: str, policy: GainPolicy) -> GainPolicy:
    """Return `policy` with the lowest thresholds on the gain that keep to the limits. Without limits they are 0."""
    prices = pass_all_ledger(rows, spec).prices
    limits = _tuning_limits(spec)[0]
    thresholds = GainPolicy(low=0 if limits.reviewed else None)
    if limits.flagged < 1 or 0 < limits.reviewed < 1:
        expected_gains = gain.expected_gains(
            ranking_values(rows, spec, name), prices, policy.replace(low=thresholds.low)
        )
        thresholds = gain.fit_gain_thresholds(limits, expected_gains, rows.weight)
    return policy.replace(low=thresholds.low, high=thresholds.high, ties=thresholds.ties)
