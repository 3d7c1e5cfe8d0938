"""Thresholds, review bands, deciding by gain, and the baselines that need no model."""

from dataclasses import replace
from typing import cast

import numpy as np

from report.choose import gain, rules
from report.choose.limits import room, shares, thinned_to_fit
from report.core import RETUNED, Rows, Terms
from report.measure import optimum
from report.measure.arrays import Array, Floats
from report.measure.calibration import recalibration
from report.measure.decisions import ClassLedger, Decisions, Ranks, always, by_thresholds, thinned
from report.measure.optimum import Band, Change, Room, Sweep, candidates, sweep
from report.measure.prices import ACT, PASS, REVIEW, Prices, combine, two_class_shares
from report.measure.ranking import Ranking
from report.results import AtRandom, ByGain, Cut, Policy, Thresholds


def stated(rows: Rows, terms: Terms) -> Prices:
    """What each action costs on a negative and on a positive row."""
    shares = two_class_shares(success_rate=terms.success_rate, review_accuracy=terms.review_accuracy)
    return combine(shares, {name: rows.amount(price) for name, price in terms.costs.items()}, rows.weight)


def price(decided: Decisions, rows: Rows, terms: Terms) -> ClassLedger:
    hidden = terms.kind.outcomes.hidden(rows, terms)
    prices = replace(stated(rows, terms), prevented=hidden, stratified=bool(terms.prevalence))
    return decided.priced(rows.truth, prices)


def idle(rows: Rows, terms: Terms) -> ClassLedger:
    """The ledger of passing every row. It holds the prices of all actions, however the outcomes are known."""
    return cast(ClassLedger, terms.kind.outcomes.price(always(np.eye(3)[PASS], len(rows)), rows, terms))


def labels(rows: Rows, terms: Terms, name: str) -> Array:
    """The classes to set an option's scores against: those that there would have been without any action."""
    hidden = terms.kind.outcomes.hidden(rows, terms)
    return hidden.relabelled(rows.truth, rows.outputs[name]) if hidden else rows.truth


def ranked(rows: Rows, terms: Terms, name: str) -> Ranking:
    return Ranking.of(rows.outputs[name], labels(rows, terms, name), rows.weight)


def positive_rate(rows: Rows, terms: Terms) -> float:
    hidden = terms.kind.outcomes.hidden(rows, terms)
    return terms.prevalence or min(rows.mean(rows.truth + hidden.behind(rows.truth) if hidden else rows.truth), 1.0)


def _cut(value: float) -> Cut:
    return None if value == np.inf else "always" if value == -np.inf else float(value) + 0.0


def policy_at(swept: Sweep, band: Band) -> Thresholds:
    return Thresholds(low=_cut(swept.cuts[band.low]), high=_cut(swept.cuts[band.high]), origin="tuned")


def _is_effect(terms: Terms, name: str) -> bool:
    return name in terms.entries and terms.entries[name].output == "number"


def ranked_by(rows: Rows, terms: Terms, name: str) -> Array:
    """An option's scores or, where it predicts an effect, the gain of that. A built-in baseline has none."""
    scores = rows.outputs.get(name, np.broadcast_to(0.0, len(rows)))
    return terms.kind.outcomes.worth(scores, rows, terms) if _is_effect(terms, name) else scores


def decide(rows: Rows, terms: Terms, name: str, policy: Thresholds | ByGain | AtRandom) -> Decisions:
    if isinstance(policy, AtRandom):
        # A batch takes what it has room for, so a mix of one action need not hold back.
        review, act = np.sign(policy.mix) if terms.batches and not all(policy.mix) else policy.mix
        decisions = always([1 - (review + act), review, act], len(rows))
    elif isinstance(policy, ByGain):
        decisions = gain.decide(gain.gains(ranked_by(rows, terms, name), stated(rows, terms), policy), policy)
    else:
        ranks = ranked_by(rows, terms, name)
        decisions = replace(by_thresholds(ranks, *policy.bounds), ranks=Ranks(ranks, ranks, policy.on == "gain"))
    return thinned(decisions, *policy.thinning) if policy.thinning else decisions


def ledger(rows: Rows, terms: Terms, name: str, policy: Policy) -> ClassLedger:
    return cast(ClassLedger, rules.ledger(rows, terms, name, policy))


def swept(rows: Rows, terms: Terms, name: str, *, repeats: int = 1, ranking: Ranking | None = None) -> Sweep:
    scores, passed = ranked_by(rows, terms, name), idle(rows, terms)
    ranking = ranking or Ranking.of(scores, passed.truth, None if passed.prices.varying else passed.weights)
    cuts = _priceable(candidates(ranking), scores, rows, terms)
    cuts = np.union1d(cuts, [0.0])[::-1] if _is_effect(terms, name) and cuts[-1] < 0 < cuts[0] else cuts
    return sweep(ranking, cuts, scores=scores, truth=passed.truth, prices=passed.prices, repeats=repeats)


def _priceable(cuts: Floats, scores: Array, rows: Rows, terms: Terms) -> Floats:
    """Where both actions were tried only on a stretch of these very scores, the thresholds within it."""
    if (barred := terms.kind.outcomes.barred(rows)) is None:
        return cuts
    never, ever = scores[barred[:, ACT]], scores[barred[:, PASS]]
    tried = scores[~barred[:, ACT] & ~barred[:, PASS]]
    if len(tried) and len(never) and never.max() < tried.min():
        cuts = np.append(cuts[cuts > tried.min()], tried.min())
    if len(tried) and len(ever) and ever.min() > tried.max() and np.mean(scores >= tried.max()) <= room(terms).flagged:
        cuts = np.append(tried.max(), cuts[cuts < tried.max()])
    return cuts


def _rooms(terms: Terms) -> list[Room]:
    """To tune within. Batches keep the limits themselves, so there a policy says only which rows are worth taking."""
    limits = room(terms)
    if not terms.batches:
        return [limits]
    return list(dict.fromkeys([Room(1, float(limits.reviewed > 0)), Room(1, limits.reviewed)]))


def tuned(rows: Rows, terms: Terms, name: str, *, repeats: int = 1) -> Thresholds:
    costs = swept(rows, terms, name, repeats=repeats)

    def best(limits: Room) -> Thresholds:
        band = optimum.steady_minimum(costs, limits)
        # A predicted gain is taken at its word, unless another threshold is clearly cheaper.
        for zero in np.flatnonzero(costs.cuts == 0).tolist() if _is_effect(terms, name) else ():
            if costs.flagged[zero] <= limits.flagged and costs.act.within_one_error(band.low, costs.rows)[zero]:
                band = Band(zero, zero)
        return policy_at(costs, band)

    first, *others = map(best, _rooms(terms))
    return min(first, *others, key=lambda policy: ledger(rows, terms, name, policy).total) if others else first


def by_gain(rows: Rows, terms: Terms, name: str, *, tune: bool) -> ByGain:
    """With the option's scores recalibrated on these rows, or as they are given."""
    if not tune:
        return within_limits(rows, terms, name, ByGain(origin="implied"))
    truth, given = labels(rows, terms, name), terms.gives_probabilities(name)
    learnt = recalibration(rows.outputs[name], truth, rows.weight, repeats=terms.repeats, are_probabilities=given)
    return within_limits(rows, terms, name, ByGain(calibration=learnt, origin="tuned"))


def within_limits(rows: Rows, terms: Terms, name: str, policy: ByGain) -> ByGain:
    """By the probabilities of `policy`, with the bars that the limits call for."""
    priced, limits = idle(rows, terms).prices, _rooms(terms)[0]
    cuts = ByGain(low=0 if limits.reviewed else None)
    if limits.flagged < 1 or 0 < limits.reviewed < 1:
        ranks = gain.gains(ranked_by(rows, terms, name), priced, policy.but(low=cuts.low))
        cuts = gain.within(limits, ranks, rows.weight)
    return policy.but(low=cuts.low, high=cuts.high, ties=cuts.ties)


def policies(rows: Rows, terms: Terms, tune: bool) -> dict[str, Policy]:
    def free(name: str) -> Thresholds | ByGain:
        if terms.decide == "gain":
            return by_gain(rows, terms, name, tune=tune)
        return tuned(rows, terms, name, repeats=terms.repeats) if tune else _implied(rows, terms, name)

    chosen: dict[str, Policy] = {}
    for name, entry in terms.entries.items():
        policy: Policy
        if entry.fixed:
            policy = Thresholds(low=entry.fixed[0], high=entry.fixed[1], origin="fixed")
        else:
            policy = Thresholds(low=1, high=1) if entry.output == "label" else free(name)
        policy = policy.but(on="gain") if _is_effect(terms, name) else policy
        if entry.role == "baseline" and terms.limits:
            policy = thinned_to_fit(policy, ledger(rows, terms, name, policy), terms)
        chosen[name] = policy
    if tune and terms.incumbent in terms.scored:
        chosen[RETUNED] = free(terms.incumbent)
    chosen |= trivial(rows, terms)
    if terms.expressions and terms.kind.classifies:
        rate = ByGain(constant=positive_rate(rows, terms), origin="tuned" if tune else "implied")
        chosen["by_stake"] = within_limits(rows, terms, "", rate)
    return {
        name: own.in_points(terms.sign(name)) if isinstance(own, Thresholds) else own for name, own in chosen.items()
    }


def trivial(rows: Rows, terms: Terms) -> dict[str, Policy]:
    """Those that break a limit give way to `blind`."""
    limits = room(terms)
    baselines: dict[str, Policy] = {"flag_none": Thresholds()}
    if limits.flagged == 1:
        baselines["flag_all"] = Thresholds(low="always", high="always")
    if limits.reviewed == 1:
        baselines["review_all"] = Thresholds(low="always")
    if limits.flagged < 1 or ("review" in terms.costs and limits.reviewed < 1):
        # The cost is linear in the mix, so the cheapest is a corner of what the limits allow. An experiment is run to
        # learn whether acting pays, so there the mix acts.
        rest = limits.flagged - limits.reviewed
        corners = [(0.0, 0.0), (0, limits.flagged), (limits.reviewed, 0), (limits.reviewed, rest)]
        mixes = [AtRandom(mix=mix) for mix in (corners if terms.kind.outcomes.observed else corners[1:2])]
        unbatched = terms.but(batches=None)
        baselines["blind"] = min(mixes, key=lambda mix: ledger(rows, unbatched, "blind", mix).total)
    return baselines


def _implied(rows: Rows, terms: Terms, name: str) -> Thresholds:
    """The policy that is cheapest if the probabilities are right. It reads no labels."""
    table, limits = stated(rows, terms).mean(), _rooms(terms)[0]

    def break_even(before: int, after: int) -> float:
        loss, won = table[0, after] - table[0, before], table[1, before] - table[1, after]
        return np.inf if won <= 0 else -np.inf if loss <= 0 else float(f"{loss / (loss + won):.6g}")

    low, high = break_even(PASS, REVIEW), break_even(REVIEW, ACT)
    if not limits.reviewed or low >= high:
        low = high = break_even(PASS, ACT)
    policy = Thresholds(low=_cut(low), high=_cut(high), origin="implied")
    flagged, reviewed = shares(ledger(rows, terms, name, policy))
    if terms.batches or (flagged <= limits.flagged and reviewed <= limits.reviewed):
        return policy
    costs = swept(rows, terms, name)
    probability = np.clip(costs.cuts, rows.outputs[name].min(), 1)

    def expected(before: int, after: int) -> Change:
        step = np.array([1 - probability, probability]).T @ (table[:, after] - table[:, before])
        return replace(costs.act, total=np.cumsum(step * np.diff(costs.flagged, prepend=0)))

    costs = replace(costs, review=expected(PASS, REVIEW), escalate=expected(REVIEW, ACT))
    return policy_at(costs, optimum.raw_minimum(costs, limits)).but(origin="implied")
