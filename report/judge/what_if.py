"""What if the costs are other than assumed? Scenarios, and how wrong each guess may be."""

import numpy as np

from report.core import Terms, saving
from report.judge.trial import Trial
from report.judge.verdict import verdict
from report.measure.arrays import Floats
from report.results import RATES, BreakEven, Figure, Price, Scenario, as_written

_MOST_COSTS = 30
_RATES_TRIED = np.linspace(0, 1, 100_001)[:-1]


def scenarios(trial: Trial) -> dict[str, Scenario]:
    rechosen = {name: trial.in_scenario(name) for name in trial.terms.scenarios}
    return {name: _scenario(trial, own) for name, own in rechosen.items() if own}


def _scenario(trial: Trial, own: Trial) -> Scenario:
    """Numbers are compared with their margins, since a margin is all the policy that they have."""
    kept, name = trial.against_those_of(own), trial.subject_key
    against = kept.cheapest(kept.rivals(name) or [kept.subject], with_margin=True)
    ours, theirs, best = (t.ledger(key, with_margin=True) for t, key in ((kept, name), (kept, against), (own, name)))
    extra, unchanged = kept.running(name) - trial.running(name), trial.repriced(trial.ledger(name), own.terms)
    limited = own.terms.limits != trial.terms.limits
    return Scenario(
        limits=own.terms.limits if limited else None,
        extra_cost=extra,
        gain=saving(ours, unchanged, trial.chance).plus(-extra) if limited else None,
        costs=_changes(trial, own.terms),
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


def _changes(trial: Trial, other: Terms) -> dict[str, Price]:
    def flat(terms: Terms) -> dict[str, Price]:
        return terms.prices | {key: Price(mean=getattr(terms, key)) for key in RATES}

    if other.formula != trial.terms.formula:
        mean = trial.repriced(trial.ledger(trial.subject_key), other).total / trial.test.cases
        return {"formula": Price(mean=mean, expression=other.formula)}
    assumed = flat(trial.terms)
    return {
        as_written(key, other.classes): trial.measured(price)
        for key, price in flat(other).items()
        if price != assumed.get(key)
    }


def break_even(trial: Trial) -> dict[str, BreakEven]:
    """With the decisions held, an option's cost is a straight line in each cost."""
    terms, name = trial.terms, trial.subject_key
    options = [name, *trial.rivals(name)]
    running = np.array([trial.running(option) for option in options])

    def leads(other: Terms | None = None) -> Floats:
        """Over each baseline."""
        ledgers = [trial.repriced(trial.ledger(o), other) if other else trial.ledger(o) for o in options]
        totals = running + [ledger.total for ledger in ledgers]
        return np.asarray(totals[1:] - totals[0])

    now = leads()
    if not terms.priced or not len(now) or (now <= 0).any():
        return {}
    found, means = {}, {key: trial.measured(price).mean for key, price in terms.prices.items()}
    keys = [key for key, mean in means.items() if mean or (key in terms.costs and not terms.costs[key].expression)]
    for key in sorted(keys, key=lambda key: -abs(means[key]) * (len(keys) > _MOST_COSTS))[:_MOST_COSTS]:
        other = 0.0 if means[key] else 1.0
        changed = leads(terms.with_prices({key: Price(mean=other)}))
        # A cost does not turn into a gain, nor a gain into a cost.
        ends = (0 if means[key] > 0 else -np.inf), (0 if means[key] < 0 else np.inf)
        found[as_written(key, terms.classes)] = _on_a_line(means[key], now, changed - now, other, *ends)
    for key in (*trial.scoring.rates, *["review_accuracy"] * ("review" in means)):
        value, other = getattr(terms, key), 0.0 if getattr(terms, key) else 0.5
        if key == "success_rate" and terms.kind.outcomes.hidden(trial.test, terms):
            points = np.array([0, 0.5, 0.75])
            found[key] = _with_prevented(value, points, np.array([leads(terms.but(**{key: s})) for s in points]))
        else:
            found[key] = _on_a_line(value, now, leads(terms.but(**{key: other})) - now, other, 0, 1)
    return found


def _on_a_line(value: float, now: Floats, change: Floats, other: float, least: float, most: float) -> BreakEven:
    """The leads are `now` at `value`, and differ by `change` at `other`."""
    slopes = np.where(np.abs(change) > 1e-9 * now, change, 0) / (other - value)
    crossings, slack = value - now / np.where(slopes, slopes, np.nan), 1e-9 * abs(value - other)
    low, high = crossings[slopes > 0].max(initial=-np.inf), crossings[slopes < 0].min(initial=np.inf)
    return BreakEven(low=low if low > least + slack else None, high=high if high < most - slack else None)


def _with_prevented(value: float, points: Floats, leads: Floats) -> BreakEven:
    """The success rate s also says how many outcomes were prevented, so a lead is a + b·s + c / (1 − s)."""

    def terms(rates: Floats) -> Floats:
        return np.column_stack([np.ones(len(rates)), rates, 1 / (1 - rates)])

    lost = _RATES_TRIED[(terms(_RATES_TRIED) @ np.linalg.solve(terms(points), leads)).min(axis=1) < -1e-6]
    below, above = lost[lost < value], lost[lost > value]
    return BreakEven(low=below[-1] if len(below) else None, high=above[0] if len(above) else None)
