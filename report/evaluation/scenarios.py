"""Scenarios, which show what the recommended policy would cost if the costs or the limits were other than assumed."""

from report.evaluation.base import Evaluation
from report.evaluation.verdict import judge_option
from report.predictions import StudySpec, estimate_saving
from report.results import ASSUMED_RATE_KEYS, Estimate, Price, Scenario, price_key_in_config


def evaluate_scenarios(evaluation: Evaluation) -> dict[str, Scenario]:
    """Return the results of each scenario in the config, but for any whose choices an archive lacks."""
    results = {}
    for name in evaluation.spec.scenarios:
        rechosen = evaluation.rechoose_for_scenario(name)
        if rechosen is not None:
            results[name] = _scenario_results(evaluation, rechosen)
    return results


def _scenario_results(evaluation: Evaluation, rechosen: Evaluation) -> Scenario:
    """Return how the subject fares in one scenario, against the baselines and against the best choice for it.

    `rechosen` is the evaluation with every choice made for the scenario. Predicted numbers are compared with their
    safety margins, since a margin is all the policy that they have.
    """
    subject_key = evaluation.subject_key
    carried = evaluation.carry_into_scenario(rechosen)
    baseline = carried.cheapest(carried.rivals(subject_key) or [carried.subject], with_margin=True)
    subject_ledger = carried.ledger(subject_key, with_margin=True)
    baseline_ledger = carried.ledger(baseline, with_margin=True)
    best_ledger = rechosen.ledger(subject_key, with_margin=True)
    extra_cost = carried.running_cost(subject_key) - evaluation.running_cost(subject_key)

    new_limits = None
    gain_from_limits = None
    if rechosen.spec.limits != evaluation.spec.limits:
        new_limits = rechosen.spec.limits
        under_old_limits = evaluation.reprice(evaluation.ledger(subject_key), rechosen.spec)
        gain_from_limits = estimate_saving(subject_ledger, under_old_limits, evaluation.dependence).plus(-extra_cost)

    regret = Estimate(value=0)
    if not subject_ledger.has_same_decisions(best_ledger):
        regret = estimate_saving(best_ledger, subject_ledger, evaluation.dependence)

    return Scenario(
        limits=new_limits,
        places=rechosen.spec.batches.places if new_limits and rechosen.spec.batches else {},
        extra_cost=extra_cost,
        gain=gain_from_limits,
        costs=_changed_prices(evaluation, rechosen.spec),
        cost=Estimate(value=subject_ledger.total),
        against=baseline,
        baseline_cost=Estimate(value=baseline_ledger.total),
        saving=carried.saving(subject_key, baseline, with_margin=True),
        outcome=judge_option(carried, subject_key).outcome,
        best_model=rechosen.subject,
        best_policy=rechosen.policies[rechosen.subject],
        best_cost=Estimate(value=best_ledger.total),
        regret=regret,
    )


def _changed_prices(evaluation: Evaluation, scenario_spec: StudySpec) -> dict[str, Price]:
    """Return the costs and rates in which a scenario differs from the study, by their keys in the config."""
    if scenario_spec.formula != evaluation.spec.formula:
        ledger = evaluation.reprice(evaluation.ledger(evaluation.subject_key), scenario_spec)
        return {"formula": Price(mean=ledger.total / evaluation.test.n_cases, expression=scenario_spec.formula)}
    assumed = _prices_and_rates(evaluation.spec)
    return {
        price_key_in_config(key, scenario_spec.classes): evaluation.with_test_mean(key, price)
        for key, price in _prices_and_rates(scenario_spec).items()
        if price != assumed.get(key)
    }


def _prices_and_rates(spec: StudySpec) -> dict[str, Price]:
    return spec.prices | {key: Price(mean=getattr(spec, key)) for key in ASSUMED_RATE_KEYS}
