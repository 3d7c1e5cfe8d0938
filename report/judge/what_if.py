"""What if the costs are other than assumed?"""

import numpy as np

from report.choose.rules import ledger
from report.judge.trial import Trial
from report.judge.verdict import verdict
from report.measure.arrays import curve
from report.measure.ledger import Ledger, saving
from report.predictions.table import CostSheet
from report.results.base import Figure
from report.results.insight import Price, Scenario, Sensitivity
from report.results.option import Policy

_REACH = 32.0
_POINTS = 121


def price(trial: Trial, amount: float | str) -> Price:
    mean = float(np.mean(trial.test.amount(amount)))
    return Price(mean=mean, expression=amount if isinstance(amount, str) else None)


def scenarios(trial: Trial) -> dict[str, Scenario]:
    rechosen = {name: trial.in_scenario(name) for name in trial.terms.scenarios}
    return {name: _scenario(trial, own) for name, own in rechosen.items() if own}


def _scenario(trial: Trial, own: Trial) -> Scenario:
    """Numbers are compared with their margins, since a margin is all the policy that they have."""
    kept, name = trial.against_those_of(own), trial.recommended
    against = kept.cheapest(kept.rivals(name) or [kept.subject], with_margin=True)
    ours, theirs, best = (t.ledger(key, with_margin=True) for t, key in ((kept, name), (kept, against), (own, name)))
    extra, unchanged = kept.running(name) - trial.running(name), trial.repriced(trial.ledger(name), own.terms.costs)
    limited = own.terms.limits != trial.terms.limits
    return Scenario(
        limits=own.terms.limits if limited else None,
        extra_cost=extra,
        gain=saving(ours, unchanged, trial.chance).plus(-extra) if limited else None,
        costs=_changes(trial, own.terms.costs),
        cost=Figure(value=ours.total),
        against=against,
        baseline_cost=Figure(value=theirs.total),
        saving=kept.saving(name, against, with_margin=True),
        outcome=verdict(kept, name).outcome,
        best_model=own.subject,
        best_policy=own.policies[own.subject],
        best_cost=Figure(value=best.total),
        regret=Figure(value=0) if ours.same_as(best) else saving(best, ours, trial.chance),
    )


def named(trial: Trial, key: str) -> str:
    """A cost's key as the config has it."""
    cell = [trial.terms.classes[int(index)] for index in key.split(",") if index.isdigit()]
    return ".".join(["matrix", *cell]) if cell else key


def _changes(trial: Trial, sheet: CostSheet) -> dict[str, Price]:
    def flat(costs: CostSheet) -> dict[str, float | str]:
        return costs.amounts | {"success_rate": costs.success_rate, "review_accuracy": costs.review_accuracy}

    assumed = flat(trial.terms.costs)
    if sheet.formula != trial.terms.costs.formula:
        mean = trial.repriced(trial.ledger(trial.recommended), sheet).total / len(trial.test)
        return {"formula": Price(mean=mean, expression=sheet.formula)}
    return {
        named(trial, key): price(trial, amount) for key, amount in flat(sheet).items() if amount != assumed.get(key)
    }


def sensitivity(trial: Trial) -> Sensitivity | None:
    """With the decisions held, each option's cost is a straight line in the cost that varies."""
    sheet, keys = trial.terms.costs, trial.kind.cost_ratio
    if keys is None or sheet.formula:
        return None
    varying, unit = (price(trial, sheet.amounts[key]).mean for key in keys)
    if varying <= 0 or unit <= 0:
        return None
    without = _with(sheet, keys[0], 0)

    def line(name: str | None, option: Ledger) -> tuple[float, float]:
        rest = trial.repriced(option, without).total
        return rest + (trial.running(name) if trial.rule.net else 0), option.total - rest

    rivals = [line(rival, trial.ledger(rival)) for rival in trial.rivals(trial.recommended)]
    rivals += [line("blind", mix) for mix in _blind_mixes(trial, keys[0], varying)]
    starts, slopes = (np.array(rivals) - line(trial.recommended, trial.ledger(trial.recommended))).T
    wins = bool((starts + slopes > 0).all())
    with np.errstate(divide="ignore", invalid="ignore"):
        crossings = -starts / slopes
    low, high = crossings[slopes > 0].max(initial=0), crossings[slopes < 0].min(initial=np.inf)
    shown = [bound if wins and 1 / _REACH < bound < _REACH else None for bound in (low, high)]
    factors = np.union1d(np.geomspace(1 / _REACH, _REACH, _POINTS), [bound for bound in shown if bound])
    ratio = varying / unit
    low, high = (bound and bound * ratio for bound in shown)
    savings = (starts + factors[:, None] * slopes).min(axis=1)
    return Sensitivity(ratio=ratio, saving=curve(factors * ratio, savings), wins=wins, low=low, high=high)


def _with(sheet: CostSheet, key: str, amount: float) -> CostSheet:
    return sheet.model_copy(update={"amounts": sheet.amounts | {key: amount}})


def _blind_mixes(trial: Trial, key: str, amount: float) -> list[Ledger]:
    """Under limits the cheapest random mix changes with the ratio, and the policy has to beat whichever it is."""
    if "blind" not in trial.policies:
        return []
    rows, terms = trial.predictions.tuning, trial.terms.model_copy(update={"entries": {}, "incumbent": None})

    def mixes() -> dict[str, Policy]:
        sheets = {f"{f:.3g}": _with(terms.costs, key, amount * f) for f in np.geomspace(1 / _REACH, _REACH, 6)}
        built_in = trial.kind.rules.policies
        return {factor: built_in(rows, terms.under(sheet), tune=False)["blind"] for factor, sheet in sheets.items()}

    policies = dict.fromkeys(trial.aside.policies("sensitivity", mixes).values())
    return [ledger(trial.test, terms, "blind", policy) for policy in policies]
