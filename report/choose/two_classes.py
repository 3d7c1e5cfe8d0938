"""Thresholds, review bands and the mandatory baselines of a two-class study."""

from dataclasses import replace
from typing import cast

import numpy as np

from report.choose import gain, rules
from report.choose.limits import room, shares, thinned_to_fit
from report.measure import optimum
from report.measure.arrays import Array, Floats
from report.measure.calibration import recalibration
from report.measure.decisions import ClassLedger, Decisions, always, by_thresholds, thinned
from report.measure.optimum import Band, Room
from report.measure.prevented import Prevented
from report.measure.prices import ACT, PASS, REVIEW, Prices, combine, prevalence_weights, two_class_shares
from report.measure.ranking import Ranking
from report.measure.sweep import Change, Sweep, candidates, sweep
from report.predictions.table import RETUNED, Rows, Terms
from report.results.option import Cut, Policy


def prices(rows: Rows, terms: Terms, weights: Floats | None = None) -> Prices:
    """`weights` are those of the whole table where `rows` is a part of it."""
    sheet = terms.costs
    shares = two_class_shares(success_rate=sheet.success_rate, review_accuracy=sheet.review_accuracy)
    amounts = {name: rows.amount(amount) for name, amount in sheet.amounts.items()}
    weights = prevalence_weights(rows.truth, terms.prevalence) if weights is None else weights
    return replace(combine(shares, amounts, weights), prevented=prevented(rows, terms))


def prevented(rows: Rows, terms: Terms) -> Prevented | None:
    """By the success rate of the costs at hand, so a scenario that doubts it also corrects the record anew."""
    return None if rows.acted is None else Prevented(rows.acted, terms.costs.success_rate)


def labels(rows: Rows, terms: Terms, name: str) -> Array:
    """The classes to set an option's scores against: those that there would have been without any action."""
    hidden = prevented(rows, terms)
    return hidden.relabelled(rows.truth, rows.outputs[name]) if hidden else rows.truth


def ranked(rows: Rows, terms: Terms, name: str) -> Ranking:
    return Ranking.of(rows.outputs[name], labels(rows, terms, name))


def positive_rate(rows: Rows, terms: Terms) -> float:
    hidden = prevented(rows, terms)
    positives = np.count_nonzero(rows.truth) + (hidden.behind(rows.truth).sum() if hidden else 0)
    return terms.prevalence or min(float(positives / len(rows)), 1.0)


def bounds(policy: Policy) -> tuple[float, float]:
    low, high = (np.inf if cut is None else -np.inf if cut == "always" else cut for cut in (policy.low, policy.high))
    return low, high


def _cut(value: float) -> Cut:
    return None if value == np.inf else "always" if value == -np.inf else float(value) + 0.0


def policy_at(swept: Sweep, band: Band) -> Policy:
    return Policy(low=_cut(swept.cuts[band.low]), high=_cut(swept.cuts[band.high]), origin="tuned")


def scores_of(rows: Rows, name: str) -> Array:
    """A built-in baseline has none, and needs none."""
    return rows.outputs.get(name, np.broadcast_to(0.0, len(rows)))


def decide(rows: Rows, terms: Terms, name: str, policy: Policy) -> Decisions:
    if policy.mix:
        # A batch takes what it has room for, so a mix of one action need not hold back.
        review, act = np.sign(policy.mix) if terms.batches and not all(policy.mix) else policy.mix
        decisions = always([1 - (review + act), review, act], len(rows))
    elif policy.on == "gain":
        decisions = gain.decide(gain.gains(scores_of(rows, name), prices(rows, terms, np.ones(2)), policy), policy)
    else:
        decisions = by_thresholds(scores_of(rows, name), *bounds(policy))
    return thinned(decisions, *policy.thinning) if policy.thinning else decisions


def price(decided: Decisions, rows: Rows, terms: Terms, whole: Rows | None = None) -> ClassLedger:
    weights = None if whole is None else prevalence_weights(whole.truth, terms.prevalence)
    return decided.priced(rows.truth, prices(rows, terms, weights))


def ledger(rows: Rows, terms: Terms, name: str, policy: Policy, whole: Rows | None = None) -> ClassLedger:
    return cast(ClassLedger, rules.ledger(rows, terms, name, policy, whole))


def swept(
    rows: Rows,
    terms: Terms,
    name: str,
    *,
    repeats: int = 1,
    ranking: Ranking | None = None,
    weights: Floats | None = None,
) -> Sweep:
    scores = rows.outputs[name]
    ranking = ranking or Ranking.of(scores, rows.truth)
    return sweep(
        ranking,
        candidates(ranking),
        scores=scores,
        truth=rows.truth,
        prices=prices(rows, terms, weights),
        repeats=repeats,
    )


def _rooms(terms: Terms) -> list[Room]:
    """To tune within. Batches keep the limits themselves, so there a policy says only which rows are worth taking."""
    limits = room(terms)
    if not terms.batches:
        return [limits]
    return list(dict.fromkeys([Room(1, float(limits.reviewed > 0)), Room(1, limits.reviewed)]))


def tuned(rows: Rows, terms: Terms, name: str, *, repeats: int = 1) -> Policy:
    costs = swept(rows, terms, name, repeats=repeats)
    first, *others = (policy_at(costs, optimum.steady_minimum(costs, own)) for own in _rooms(terms))
    return min(first, *others, key=lambda policy: ledger(rows, terms, name, policy).total) if others else first


def by_gain(rows: Rows, terms: Terms, name: str, *, tune: bool) -> Policy:
    """With the option's scores recalibrated on these rows, or as they are given."""
    if not tune:
        return within_limits(rows, terms, name, Policy(origin="implied"))
    weights, given = prices(rows, terms).class_weights / terms.repeats, terms.gives_probabilities(name)
    learnt = recalibration(rows.outputs[name], labels(rows, terms, name), weights, are_probabilities=given)
    return within_limits(rows, terms, name, Policy(calibration=learnt, origin="tuned"))


def within_limits(rows: Rows, terms: Terms, name: str, policy: Policy) -> Policy:
    """On the gain, by the probabilities of `policy`, with the thresholds that the limits call for."""
    priced, limits = prices(rows, terms), _rooms(terms)[0]
    cuts = Policy(on="gain", low=0 if limits.reviewed else None, high=0)
    if limits.flagged < 1 or 0 < limits.reviewed < 1:
        ranks = gain.gains(scores_of(rows, name), priced, policy.model_copy(update={"low": cuts.low}))
        cuts = gain.within(limits, ranks, priced.class_weights[rows.truth])
    return policy.model_copy(update={"on": "gain", "low": cuts.low, "high": cuts.high, "ties": cuts.ties})


def policies(rows: Rows, terms: Terms, *, tune: bool) -> dict[str, Policy]:
    def free(name: str) -> Policy:
        if terms.decide == "gain":
            return by_gain(rows, terms, name, tune=tune)
        return tuned(rows, terms, name, repeats=terms.repeats) if tune else _implied(rows, terms, name)

    chosen = {}
    for name, entry in terms.entries.items():
        if entry.fixed:
            policy = Policy(low=entry.fixed[0], high=entry.fixed[1], origin="fixed")
        else:
            policy = Policy(low=1, high=1) if entry.output == "label" else free(name)
        if entry.role == "baseline" and terms.limits:
            policy = thinned_to_fit(policy, ledger(rows, terms, name, policy), terms)
        chosen[name] = policy
    built_in = trivial(rows, terms)
    if tune and terms.incumbent in terms.scored:
        built_in = {RETUNED: free(terms.incumbent)} | built_in
    if terms.varying:
        rate = positive_rate(rows, terms)
        built_in["by_stake"] = within_limits(
            rows, terms, "", Policy(constant=rate, origin="tuned" if tune else "implied")
        )
    # The config's own ids win over those that were reserved after the first release.
    return chosen | {name: policy for name, policy in built_in.items() if name not in chosen}


def trivial(rows: Rows, terms: Terms) -> dict[str, Policy]:
    """Those that break a limit give way to `blind`."""
    limits, has_review = room(terms), "review" in terms.costs.amounts
    baselines = {"flag_none": Policy()}
    if limits.flagged == 1:
        baselines["flag_all"] = Policy(low="always", high="always")
    if limits.reviewed == 1:
        baselines["review_all"] = Policy(low="always")
    if limits.flagged < 1 or (has_review and limits.reviewed < 1):
        # The cost is linear in the mix, so the cheapest is a corner of what the limits allow.
        corners = [
            (0, 0),
            (0, limits.flagged),
            (limits.reviewed, 0),
            (limits.reviewed, limits.flagged - limits.reviewed),
        ]
        priced = prices(rows, terms)
        best = min(corners, key=lambda mix: always([1 - sum(mix), *mix], len(rows)).priced(rows.truth, priced).total)
        baselines["blind"] = Policy(mix=best)
    return baselines


def _implied(rows: Rows, terms: Terms, name: str) -> Policy:
    """The policy that is cheapest if the probabilities are right. It reads no labels."""
    table, limits = prices(rows, terms).mean(), _rooms(terms)[0]

    def break_even(before: int, after: int) -> float:
        loss, won = table[0, after] - table[0, before], table[1, before] - table[1, after]
        return np.inf if won <= 0 else -np.inf if loss <= 0 else float(f"{loss / (loss + won):.6g}")

    low, high = break_even(PASS, REVIEW), break_even(REVIEW, ACT)
    if not limits.reviewed or low >= high:
        low = high = break_even(PASS, ACT)
    policy = Policy(low=_cut(low), high=_cut(high), origin="implied")
    flagged, reviewed = shares(ledger(rows, terms, name, policy))
    if terms.batches or (flagged <= limits.flagged and reviewed <= limits.reviewed):
        return policy
    costs = swept(rows, terms, name)
    probability = np.clip(costs.cuts, rows.outputs[name].min(), 1)

    def expected(before: int, after: int) -> Change:
        step = np.array([1 - probability, probability]).T @ (table[:, after] - table[:, before])
        return replace(costs.act, total=np.cumsum(step * np.diff(costs.flagged, prepend=0)))

    costs = replace(costs, review=expected(PASS, REVIEW), escalate=expected(REVIEW, ACT))
    return policy_at(costs, optimum.raw_minimum(costs, limits)).model_copy(update={"origin": "implied"})
