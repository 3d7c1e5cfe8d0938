"""What if the costs are other than assumed?"""

import numpy as np

from report.choose import two_classes
from report.judge.trial import Trial
from report.judge.verdict import verdict
from report.measure.arrays import curve
from report.measure.ledger import Ledger, saving
from report.predictions.table import CostSheet
from report.results.base import Figure
from report.results.insight import Price, Scenario, Sensitivity

# The cost that varies, and the one that it is a multiple of.
_RATIOS = (("false_negative", "false_positive"), ("under", "over"))
_REACH = 32.0
_POINTS = 121


def price(trial: Trial, amount: float | str) -> Price:
    mean = float(np.mean(trial.test.amount(amount)))
    return Price(mean=mean, expression=amount if isinstance(amount, str) else None)


def scenario(trial: Trial, sheet: CostSheet) -> Scenario:
    """Numbers are compared with their margins, since a margin is all the policy that they have."""
    own = Trial.of(trial.predictions.under(sheet))
    kept, name = trial.against_those_of(own), trial.recommended
    against = kept.cheapest(kept.rivals(name), with_margin=True)
    ours, theirs, best = (t.ledger(key, with_margin=True) for t, key in ((kept, name), (kept, against), (own, name)))
    return Scenario(
        costs=_changes(trial, sheet),
        cost=Figure(value=ours.total),
        against=against,
        baseline_cost=Figure(value=theirs.total),
        saving=kept.saving(name, against, with_margin=True),
        outcome=verdict(kept, name, None).outcome,
        best_model=own.subject,
        best_policy=own.policies[own.subject],
        best_cost=Figure(value=best.total),
        regret=Figure(value=0) if ours.same_as(best) else saving(best, ours, trial.chance),
    )


def _changes(trial: Trial, sheet: CostSheet) -> dict[str, Price]:
    def flat(costs: CostSheet) -> dict[str, float | str]:
        return costs.amounts | {"success_rate": costs.success_rate, "review_accuracy": costs.review_accuracy}

    def named(key: str) -> str:
        cell = [trial.terms.classes[int(index)] for index in key.split(",") if index.isdigit()]
        return ".".join(["matrix", *cell]) if cell else key

    assumed = flat(trial.terms.costs)
    return {named(key): price(trial, amount) for key, amount in flat(sheet).items() if amount != assumed.get(key)}


def sensitivity(trial: Trial) -> Sensitivity | None:
    """With the decisions held, each option's cost is a straight line in the cost that varies."""
    sheet = trial.terms.costs
    keys = next((pair for pair in _RATIOS if pair[0] in sheet.amounts), None)
    if keys is None:
        return None
    varying, unit = (price(trial, sheet.amounts[key]).mean for key in keys)
    if varying <= 0 or unit <= 0:
        return None
    without = _with(sheet, keys[0], 0)

    def line(ledger: Ledger) -> tuple[float, float]:
        rest = trial.repriced(ledger, without).total
        return rest, ledger.total - rest

    rivals = [trial.ledger(rival) for rival in trial.rivals(trial.recommended)] + _blind_mixes(trial, varying)
    starts, slopes = (np.array([line(rival) for rival in rivals]) - line(trial.ledger(trial.recommended))).T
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


def _blind_mixes(trial: Trial, miss: float) -> list[Ledger]:
    """Under limits the cheapest random mix changes with the ratio, and the policy has to beat whichever it is."""
    if "blind" not in trial.policies:
        return []
    rows, terms = trial.predictions.tuning, trial.terms
    sheets = [_with(terms.costs, "false_negative", miss * factor) for factor in np.geomspace(1 / _REACH, _REACH, 6)]
    policies = {two_classes.trivial(rows, terms.under(sheet))["blind"] for sheet in sheets}
    return [two_classes.ledger(trial.test, terms, "blind", policy) for policy in policies]
