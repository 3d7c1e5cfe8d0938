"""Whom to act on, priced by an experiment: each row gets a doubly robust estimate of its cost in each arm."""

from dataclasses import dataclass, replace

import numpy as np

from report.choose import rules
from report.choose.limits import room, thinned_to_fit
from report.choose.two_classes import bounds, policy_at, scores_of
from report.measure import optimum
from report.measure.arrays import Array, Floats
from report.measure.decisions import ClassLedger, Decisions, Ranks, always, by_thresholds, thinned
from report.measure.intervals import Stratum
from report.measure.ledger import either_way
from report.measure.prices import ACT, PASS, Prices
from report.measure.ranking import Ranking
from report.measure.sweep import candidates, sweep
from report.predictions.table import RETUNED, Rows, Terms
from report.results.option import Policy


@dataclass(frozen=True)
class ArmLedger(ClassLedger):
    """Its prices are the rows' own estimates, and so all rows are of one class."""

    @property
    def continuous(self) -> bool:
        return True

    def saved_over(self, baseline: ClassLedger) -> list[Stratum]:
        return either_way(baseline.row_costs() - self.row_costs())


def either(rows: Rows) -> Array:
    """The rows that could get either arm."""
    assert rows.chance is not None
    return (rows.chance > 0) & (rows.chance < 1)


def outcomes(rows: Rows) -> tuple[Floats, Floats]:
    """If passed and if acted on: what is expected, plus the row's own surprise over its chance of that arm.

    A row that was acted on with chance 0.8, where 3 was expected and 7 seen, counts 3 + 4 / 0.8 = 8 if acted on.
    A row with one possible arm has its own outcome in both. `rules.priceable` tells whether an option rests on that.
    """
    assert rows.acted is not None
    assert rows.chance is not None
    assert rows.if_passed is not None
    assert rows.if_acted is not None
    weights, open_to_both = 1 / np.where(rows.acted, rows.chance, 1 - rows.chance), either(rows)
    passed = rows.if_passed + ~rows.acted * weights * (rows.truth - rows.if_passed)
    acted = rows.if_acted + rows.acted * weights * (rows.truth - rows.if_acted)
    return np.where(open_to_both, passed, rows.truth), np.where(open_to_both, acted, rows.truth)


def prices(rows: Rows, terms: Terms) -> Prices:
    action, outcome = (rows.amount(terms.costs.amounts[key]) for key in ("action", "outcome"))
    (passed, acted), arms = outcomes(rows), np.eye(3)[:, None].repeat(2, axis=1)
    return Prices(np.zeros((2, 3)), ((arms[PASS], outcome * passed), (arms[ACT], action + outcome * acted)))


def price(decided: Decisions, rows: Rows, terms: Terms, whole: Rows | None = None) -> ArmLedger:
    return ArmLedger(np.zeros(len(rows), np.int8), decided.codes, decided.mixes, prices(rows, terms), decided.possible)


def ranked_by(rows: Rows, terms: Terms, name: str) -> Array:
    """An option's scores or, where it predicts the effect, the gain that this gives at the row's own costs."""
    if name not in terms.entries or terms.entries[name].output != "number":
        return scores_of(rows, name)
    action, outcome = (rows.amount(terms.costs.amounts[key]) for key in ("action", "outcome"))
    return np.asarray(-action - outcome * rows.outputs[name])


def decide(rows: Rows, terms: Terms, name: str, policy: Policy) -> Decisions:
    if policy.mix:
        act = float(np.sign(policy.mix[1])) if terms.batches else policy.mix[1]
        decisions = always([1 - act, 0, act], len(rows))
    else:
        ranks = ranked_by(rows, terms, name)
        decisions = replace(by_thresholds(ranks, *bounds(policy)), ranks=Ranks(ranks, ranks, policy.on == "gain"))
    return thinned(decisions, *policy.thinning) if policy.thinning else decisions


def policies(rows: Rows, terms: Terms, *, tune: bool) -> dict[str, Policy]:
    chosen = {}
    for name, entry in terms.entries.items():
        if entry.fixed:
            policy = Policy(low=entry.fixed[0], high=entry.fixed[1], origin="fixed")
        else:
            policy = Policy(low=1, high=1) if entry.output == "label" else _tuned(rows, terms, name)
        policy = policy.model_copy(update={"on": "gain" if entry.output == "number" else "score"})
        if entry.role == "baseline" and terms.limits:
            policy = thinned_to_fit(policy, rules.ledger(rows, terms, name, policy), terms)
        chosen[name] = policy
    built_in = {RETUNED: _tuned(rows, terms, terms.incumbent)} if tune and terms.incumbent in terms.scored else {}
    limit = room(terms).flagged
    built_in["flag_none"] = Policy()
    built_in |= {"flag_all": Policy(low="always", high="always")} if limit == 1 else {"blind": Policy(mix=(0, limit))}
    return chosen | {name: policy for name, policy in built_in.items() if name not in chosen}


def _tuned(rows: Rows, terms: Terms, name: str) -> Policy:
    """Where the experiment ran on a stretch of these very scores, among the thresholds that it can price."""
    assert rows.chance is not None
    scores, one_class = ranked_by(rows, terms, name), np.zeros(len(rows), np.int8)
    ranking, tried = Ranking.of(scores, one_class), scores[either(rows)]
    cuts, never, ever = candidates(ranking), scores[rows.chance == 0], scores[rows.chance == 1]
    if len(tried) and len(never) and never.max() < tried.min():
        cuts = np.append(cuts[cuts > tried.min()], tried.min())
    if len(tried) and len(ever) and ever.min() > tried.max() and np.mean(scores >= tried.max()) <= room(terms).flagged:
        cuts = np.append(tried.max(), cuts[cuts < tried.max()])
    on_gain = terms.entries[name].output == "number"
    cuts = np.union1d(cuts, [0.0])[::-1] if on_gain and cuts[-1] < 0 < cuts[0] else cuts
    swept = sweep(ranking, cuts, scores=scores, truth=one_class, prices=prices(rows, terms), repeats=terms.repeats)
    limits = optimum.Room(1 if terms.batches else room(terms).flagged)
    band = optimum.steady_minimum(swept, limits)
    # A gain is taken at its word, unless another threshold is clearly cheaper.
    for zero in np.flatnonzero(cuts == 0).tolist() if on_gain else ():
        if swept.flagged[zero] <= limits.flagged and swept.act.within_one_error(band.low, swept.rows)[zero]:
            band = optimum.Band(zero, zero)
    return policy_at(swept, band)
