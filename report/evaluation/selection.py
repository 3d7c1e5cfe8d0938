"""The choice of every option's policy and then of the model, made without the test rows' labels wherever possible."""

from dataclasses import dataclass, replace

import numpy as np

from report.evaluation import deciding
from report.evaluation.limits import exceeds_limits, n_tuning_cases, thin_to_limits
from report.predictions import RETUNED, Ledger, Predictions, Rows, StudySpec
from report.results import Choice, Policy
from report.results.policy import is_rationed
from report.stats.prices import PASS, REVIEW


@dataclass(frozen=True)
class Choices:
    """All that was chosen for a study. Each `Choice` holds a policy for every option, and the id of the best model."""

    final: Choice
    """The choice to deploy."""
    outer: tuple[Choice, ...] = ()
    """With `test = "cross"`, what each outer fold chose from its own development rows."""


def choose_policies_and_model(predictions: Predictions) -> Choices:
    """Choose each option's policy and the model, on the development rows if there are any."""
    spec = predictions.spec
    development = predictions.development
    if not predictions.is_cross_tested:
        choice = _choose_on_rows(predictions.tuning_rows, spec, tune=len(development) > 0)
        return Choices(_hold_baselines_to_limits(choice, predictions))

    outer = tuple(_choose_on_rows(development.take(fold), spec, tune=True) for fold in _outer_fold_slices(development))
    # The outer folds measure the whole procedure, so the choice to deploy may learn from every row.
    final = _choose_on_rows(predictions.test, spec.replace(repeats=1), tune=True)
    return Choices(final, outer)


def apply_choices(predictions: Predictions, choices: Choices, name: str | None, *, with_margin: bool = False) -> Ledger:
    """Return an option's priced decisions on the test rows. A `name` of None means whichever model was chosen.

    With `test = "cross"`, each outer fold is decided by its own choice.
    """
    test = predictions.test

    def price_choice(rows: Rows, choice: Choice) -> Ledger:
        option = name or choice.model
        assert option is not None
        return deciding.price_option(rows, predictions.spec, option, choice.policies[option], with_margin=with_margin)

    if not choices.outer:
        return price_choice(test, choices.final)
    fold_ledgers = [
        price_choice(test.take(fold), choice)
        for fold, choice in zip(_outer_fold_slices(test), choices.outer, strict=True)
    ]
    return fold_ledgers[0].concatenate(fold_ledgers[1:])


def _outer_fold_slices(rows: Rows) -> list[slice]:
    """Return the slice that each outer fold occupies. The rows are sorted by outer fold."""
    assert rows.outer is not None
    ends = np.cumsum(np.bincount(rows.outer)).tolist()
    return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]


def _choose_on_rows(rows: Rows, spec: StudySpec, *, tune: bool) -> Choice:
    """Choose the policies on these rows, and then the best model.

    A model with a known cost comes first, then one that keeps to the limits, then the cheapest with its running cost.
    """
    policies = _choose_policies(rows, spec, tune=tune)

    def sort_key(name: str) -> tuple[bool, bool, float]:
        ledger = deciding.price_option(rows, spec, name, policies[name])
        return (
            not deciding.has_known_cost(ledger, rows, spec),
            exceeds_limits(ledger, rows, spec),
            ledger.total / rows.n_cases + spec.mean_running_cost(name, rows),
        )

    return Choice(policies=policies, model=min(spec.models, key=sort_key, default=None))


def _hold_baselines_to_limits(choice: Choice, predictions: Predictions) -> Choice:
    """Thin each baseline that exceeds a limit on the test rows, so that it cannot win by doing more than fits."""
    spec = predictions.spec
    policies = dict(choice.policies)
    for name, policy in choice.policies.items():
        if spec.limits and name not in spec.models:
            ledger = deciding.price_option(predictions.test, spec, name, policy)
            if exceeds_limits(ledger, predictions.test, spec, n_tuning=n_tuning_cases(policy, predictions)):
                policies[name] = thin_to_limits(policy, ledger, spec)
    return Choice(policies=policies, model=choice.model)


def _choose_policies(rows: Rows, spec: StudySpec, *, tune: bool) -> dict[str, Policy]:
    """Return the policy of every option: the config's options in their order, and then the built-in baselines."""
    without_fallback = [name for name in spec.options if not spec.fallback(name)]
    policies = _task_policies(without_fallback, rows, spec, tune=tune)

    # A fallback may have a fallback too. Taking the shortest chains first gives each its policy before it is needed.
    with_fallback = [name for name in spec.options if spec.fallback(name)]
    for name in sorted(with_fallback, key=lambda name: len(spec.fallback_chain(name))):
        fallback = spec.fallback_chain(name)[1]
        fallback_policy = policies.get(fallback)
        if fallback_policy is None:
            # Reviewing every row may break a limit that reviewing the unanswered ones does not.
            unlimited_spec = spec.replace(limits={}, batches=None)
            fallback_policy = _task_policies([], rows, unlimited_spec, tune=tune)[fallback]
        policies |= _policies_with_fallback(name, fallback_policy, rows, spec, tune=tune)

    in_config_order = {name: policies[name] for name in (*spec.options, RETUNED) if name in policies}
    return in_config_order | policies


def _task_policies(names: list[str], rows: Rows, spec: StudySpec, *, tune: bool) -> dict[str, Policy]:
    """Return the policies that the task chooses for the named options and the built-in baselines, without fallbacks."""
    options = {name: spec.options[name].replace(fallback=None) for name in names}
    incumbent = spec.incumbent if spec.incumbent in names else None
    return spec.task.choose_policies(rows, spec.replace(options=options, incumbent=incumbent), tune=tune)


def _policies_with_fallback(
    name: str, fallback_policy: Policy, rows: Rows, spec: StudySpec, *, tune: bool
) -> dict[str, Policy]:
    """Return the policy of an option that has a fallback and, if it is the incumbent, its retuned policy too.

    The option is tuned on the rows that it answers, within the capacity that its fallback leaves.
    """
    answered_rows, answered_spec = answered_rows_and_spec(rows, spec, name, fallback_policy)
    policies = {}
    for option, policy in _task_policies([name], answered_rows, answered_spec, tune=tune).items():
        if spec.output_source(option) != name:
            continue
        if policy.origin == "tuned":
            policies[option] = policy.replace(fallback=fallback_policy)
        else:
            # With no development rows, the fallback learnt its margin on the test rows. That must not help a model.
            policies[option] = policy.replace(fallback=deciding.without_margin(fallback_policy))
    if spec.limits and name not in spec.models:
        ledger = deciding.price_option(rows, spec, name, policies[name])
        policies[name] = thin_to_limits(policies[name], ledger, spec)
    return policies


def answered_rows_and_spec(
    rows: Rows, spec: StudySpec, name: str, fallback_policy: Policy | None
) -> tuple[Rows, StudySpec]:
    """Return the rows that an option answers, and a spec whose limits are what its fallback leaves for those rows."""
    unanswered = spec.fallback_mask(name, rows)
    if unanswered is None or fallback_policy is None:
        return rows, spec
    if unanswered.all():
        # This happens with labels or numbers. With no error to learn from, the option is treated as always right.
        return replace(rows, outputs={name: rows.truth}), spec

    cases_used = {"flagged": 0.0, "reviewed": 0.0}
    if spec.limits and not spec.batches and not is_rationed(fallback_policy):
        fallback_rows = rows.take(unanswered)
        decided = deciding.unconstrained_decisions(fallback_rows, spec, spec.fallback_chain(name)[1], fallback_policy)
        cases_by_action = np.bincount(decided.codes, fallback_rows.weight, len(decided.mixes)) @ decided.mixes
        cases_used = {"flagged": cases_by_action.sum() - cases_by_action[PASS], "reviewed": cases_by_action[REVIEW]}

    answered_rows = rows.take(~unanswered)
    limits = {}
    for key, share in spec.limits.items():
        cases_left = share * rows.n_cases - cases_used[key]
        limits[key] = float(np.clip(cases_left / answered_rows.n_cases, 0, 1))
    return answered_rows, spec.replace(limits=limits)
