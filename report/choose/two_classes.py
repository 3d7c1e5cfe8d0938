"""Thresholds, review bands and the mandatory baselines of a two-class study."""

from dataclasses import replace

import numpy as np

from report.choose.limits import shares
from report.measure import optimum
from report.measure.arrays import Floats
from report.measure.decisions import ClassLedger, Decisions, always, by_thresholds, thinned
from report.measure.optimum import Band, Room
from report.measure.prices import ACT, PASS, REVIEW, Prices, combine, prevalence_weights, two_class_shares
from report.measure.ranking import Ranking
from report.measure.sweep import Change, Sweep, candidates, sweep
from report.predictions.table import Rows, Terms
from report.results.option import Cut, Policy


def prices(rows: Rows, terms: Terms, weights: Floats | None = None) -> Prices:
    """`weights` are those of the whole table where `rows` is a part of it."""
    sheet = terms.costs
    shares = two_class_shares(success_rate=sheet.success_rate, review_accuracy=sheet.review_accuracy)
    amounts = {name: rows.amount(amount) for name, amount in sheet.amounts.items()}
    return combine(shares, amounts, prevalence_weights(rows.truth, terms.prevalence) if weights is None else weights)


def room(terms: Terms) -> Room:
    flagged = terms.limits.get("flagged", 1.0)
    return Room(flagged, min(terms.limits.get("reviewed", 1.0), flagged) if "review" in terms.costs.amounts else 0.0)


def bounds(policy: Policy) -> tuple[float, float]:
    low, high = (np.inf if cut is None else -np.inf if cut == "always" else cut for cut in (policy.low, policy.high))
    return low, high


def _cut(value: float) -> Cut:
    return None if value == np.inf else "always" if value == -np.inf else float(value) + 0.0


def policy_at(swept: Sweep, band: Band) -> Policy:
    return Policy(low=_cut(swept.cuts[band.low]), high=_cut(swept.cuts[band.high]), origin="tuned")


def decide(rows: Rows, terms: Terms, name: str, policy: Policy) -> Decisions:
    if policy.mix:
        return always([1 - sum(policy.mix), *policy.mix], len(rows))
    # The trivial baselines have no scores, and their cuts of always and never need none.
    decisions = by_thresholds(rows.outputs.get(name, np.broadcast_to(0, len(rows))), *bounds(policy))
    return thinned(decisions, *policy.thinning) if policy.thinning else decisions


def price(decided: Decisions, rows: Rows, terms: Terms, whole: Rows | None = None) -> ClassLedger:
    weights = None if whole is None else prevalence_weights(whole.truth, terms.prevalence)
    return decided.priced(rows.truth, prices(rows, terms, weights))


def ledger(rows: Rows, terms: Terms, name: str, policy: Policy, whole: Rows | None = None) -> ClassLedger:
    return price(decide(rows, terms, name, policy), rows, terms, whole)


def swept(rows: Rows, terms: Terms, name: str, *, repeats: int = 1, ranking: Ranking | None = None) -> Sweep:
    scores = rows.outputs[name]
    ranking = ranking or Ranking.of(scores, rows.truth)
    return sweep(
        ranking, candidates(ranking), scores=scores, truth=rows.truth, prices=prices(rows, terms), repeats=repeats
    )


def tuned(rows: Rows, terms: Terms, name: str, *, repeats: int = 1) -> Policy:
    costs = swept(rows, terms, name, repeats=repeats)
    return policy_at(costs, optimum.steady_minimum(costs, room(terms)))


def policies(rows: Rows, terms: Terms, *, tune: bool) -> dict[str, Policy]:
    chosen = {}
    for name, entry in terms.entries.items():
        if entry.fixed:
            policy = Policy(low=entry.fixed[0], high=entry.fixed[1], origin="fixed")
        elif entry.output == "label":
            policy = Policy(low=1, high=1)
        elif tune:
            policy = tuned(rows, terms, name, repeats=terms.repeats)
        else:
            policy = _implied(rows, terms, name)
        chosen[name] = _thinned_to_fit(rows, terms, name, policy) if entry.role == "baseline" else policy
    return chosen | trivial(rows, terms)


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


def _thinned_to_fit(rows: Rows, terms: Terms, name: str, policy: Policy) -> Policy:
    if not terms.limits:
        return policy
    limits, (flagged, reviewed) = room(terms), shares(ledger(rows, terms, name, policy))
    reviews = limits.reviewed / reviewed if reviewed > limits.reviewed + 1e-12 else 1.0
    flagged -= reviewed * (1 - reviews)
    actions = limits.flagged / flagged if flagged > limits.flagged + 1e-12 else 1.0
    return policy if reviews == actions == 1 else policy.model_copy(update={"thinning": (reviews * actions, actions)})


def _implied(rows: Rows, terms: Terms, name: str) -> Policy:
    """The policy that is cheapest if the probabilities are right. It reads no labels."""
    table, limits = prices(rows, terms).mean(), room(terms)

    def break_even(before: int, after: int) -> float:
        loss, gain = table[0, after] - table[0, before], table[1, before] - table[1, after]
        return np.inf if gain <= 0 else -np.inf if loss <= 0 else float(f"{loss / (loss + gain):.6g}")

    low, high = break_even(PASS, REVIEW), break_even(REVIEW, ACT)
    if not limits.reviewed or low >= high:
        low = high = break_even(PASS, ACT)
    policy = Policy(low=_cut(low), high=_cut(high), origin="implied")
    flagged, reviewed = shares(ledger(rows, terms, name, policy))
    if flagged <= limits.flagged and reviewed <= limits.reviewed:
        return policy
    costs = swept(rows, terms, name)
    probability = np.clip(costs.cuts, rows.outputs[name].min(), 1)

    def expected(before: int, after: int) -> Change:
        step = np.array([1 - probability, probability]).T @ (table[:, after] - table[:, before])
        return replace(costs.act, total=np.cumsum(step * np.diff(costs.flagged, prepend=0)))

    costs = replace(costs, review=expected(PASS, REVIEW), escalate=expected(REVIEW, ACT))
    return policy_at(costs, optimum.raw_minimum(costs, limits)).model_copy(update={"origin": "implied"})
