"""What other thresholds would do, on the rows that the policy was chosen on."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, cast

import numpy as np

from report.choose import gain
from report.choose.limits import room, shares
from report.choose.rules import wished
from report.core import Terms, saving
from report.deciders.threshold import policies as rules
from report.judge.trial import Trial
from report.measure import optimum
from report.measure.arrays import CURVE_POINTS, Floats, curve, evenly, ratio
from report.measure.decisions import ClassLedger
from report.measure.optimum import Band, Room, Sweep, sweep
from report.measure.ranking import Ranking
from report.results import ByGain, Curve, Figure, Policy, Thresholds
from report.results.insight import Capacity
from report.results.option import Lean, ThresholdRow

_GRID = np.arange(9, 0, -1) / 10
_FEWEST_DISTINCT_ROWS = 3
# A leaner policy is worth showing when it flags at most this part of what the chosen one does.
_LEANER = 0.9
_LIMITS_TRIED = 101
_ROWS_FOR_BARS = 50_000
_FEW_LIMITS = np.array([0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1])


@dataclass(frozen=True)
class Tried:
    by_share: Curve | None = None
    by_threshold: Curve | None = None
    table: list[ThresholdRow] = field(default_factory=list)
    lean: Lean | None = None


@dataclass(frozen=True)
class _Rest:
    """The rows that no threshold moves, since a fallback decides them. Shares are of all rows."""

    cost: float = 0
    share: float = 0
    flagged: float = 0


def _unanswered(trial: Trial, name: str, terms: Terms) -> _Rest:
    rows = trial.predictions.tuning
    if (gaps := terms.gaps(name, rows)) is None:
        return _Rest()
    own = cast(
        ClassLedger, terms.kind.outcomes.price(wished(rows, terms, name, trial.policies[name]), rows, terms)
    ).take(gaps)
    share = own.weighted_counts.sum() / rows.cases
    return _Rest(own.total / trial.predictions.tuning_repeats, share, share * shares(own)[0])


def along(trial: Trial, name: str) -> Tried:
    whole, policy, repeats = trial.predictions.tuning, trial.policies[name], trial.predictions.tuning_repeats
    rows = trial.terms.answered(name, whole)
    assert isinstance(policy, Thresholds | ByGain)
    if isinstance(policy, ByGain):
        ranks = gain.gains(rows.outputs[name], rules.stated(rows, trial.terms), policy)
        rows = replace(rows, outputs={name: ranks.act})
    ranking = rules.ranked(rows, trial.terms, name)
    swept = rules.swept(rows, trial.terms, name, repeats=repeats, ranking=ranking)
    rest = _unanswered(trial, name, trial.terms)
    costs, band = swept.passing + swept.act.total + rest.cost, _band_of(policy, swept)
    flagged = rest.flagged + (1 - rest.share) * swept.flagged
    # Evenly spaced in the share flagged and in the sweep, which is denser among the highest scores.
    half = CURVE_POINTS // 2 - 2
    spread = np.searchsorted(swept.flagged, np.linspace(0, 1, half)), np.linspace(0, len(costs) - 1, half).astype(int)
    shown = np.unique(np.concatenate([*spread, band, [costs.argmin()]]).clip(0, len(costs) - 1))
    if policy.on == "gain":  # No threshold on the score stands for it.
        return Tried(by_share=curve(flagged[shown], costs[shown]))
    sign = trial.terms.sign(name)
    finite = shown[np.isfinite(swept.cuts[shown])][::-sign]
    return Tried(
        by_share=curve(flagged[shown], costs[shown]),
        by_threshold=curve(sign * swept.cuts[finite], costs[finite]),
        table=_table(trial, name, ranking, swept.cuts),
        lean=None if trial.terms.batches else _lean(trial, name, swept, band),
    )


def _band_of(policy: Any, swept: Sweep) -> Band:
    cuts = (policy if isinstance(policy, Thresholds) else Thresholds(low=policy.low, high=policy.high)).bounds
    return Band(*(int(np.searchsorted(-swept.cuts, -cut)) for cut in cuts))


def _table(trial: Trial, name: str, ranking: Ranking, every_cut: Floats) -> list[ThresholdRow]:
    whole, terms, repeats = trial.predictions.tuning, trial.terms, trial.predictions.tuning_repeats
    rows, cuts = terms.answered(name, whole), ranking.tenths(every_cut)
    distinct_on_grid = len(np.unique(np.sum(ranking.flagged(_GRID), axis=0)))
    if terms.gives_probabilities(name) and distinct_on_grid >= min(_FEWEST_DISTINCT_ROWS, len(cuts)):
        cuts = _GRID

    def costs(under: Terms) -> list[Figure]:
        prices, rest = rules.idle(rows, under).prices, _unanswered(trial, name, under)
        swept = sweep(ranking, cuts, scores=rows.outputs[name], truth=rows.truth, prices=prices, repeats=repeats)
        return [Figure(value=cost + rest.cost) for cost in swept.passing + swept.act.total]

    own = costs(terms)
    scenarios = {key: costs(terms.under(sheet)) for key, sheet in terms.scenarios.items()}
    sizes, printed = ranking.sizes, replace(ranking, weights=None) if terms.prevalence else ranking
    counts, (negatives, positives) = (
        np.transpose(printed.flagged(cuts)),
        np.round(printed.sizes / repeats, 6).astype(int),
    )
    table = []
    for k, flagged in enumerate(np.transpose(ranking.flagged(cuts))):
        fp, tp = (counts[k] / repeats).round().astype(int).tolist()
        table.append(
            ThresholdRow(
                threshold=terms.sign(name) * cuts[k],
                tp=tp,
                fp=fp,
                fn=max(positives - tp, 0),
                tn=max(negatives - fp, 0),
                flagged=Figure(value=flagged.sum() / sizes.sum()),
                precision=ratio(flagged[1], flagged.sum(), "nothing_flagged"),
                recall=ratio(flagged[1], sizes[1], "no_positives"),
                cost=own[k],
                scenarios={key: figures[k] for key, figures in scenarios.items()},
            )
        )
    return table[::-1]


def _lean(trial: Trial, name: str, swept: Sweep, band: Band) -> Lean | None:
    # With "cross" the policy to apply was chosen on the test rows, so there are none left to try a leaner one on.
    if trial.policies[name].origin != "tuned" or name not in trial.terms.models or trial.predictions.crossed:
        return None

    def leaner() -> dict[str, Policy]:
        lean = optimum.leaner(swept, band)
        worth_showing = 0 < swept.flagged[lean.low] <= _LEANER * swept.flagged[band.low]
        return {name: rules.policy_at(swept, lean).in_points(trial.terms.sign(name))} if worth_showing else {}

    policy = trial.aside.policies(f"models.{name}.lean", leaner).get(name)
    if policy is None:
        return None
    policy = policy.but(fallback=trial.policies[name].fallback)
    ledger = rules.ledger(trial.test, trial.terms, name, policy)
    return Lean(
        policy=policy,
        flagged=shares(ledger)[0],
        cost=Figure(value=ledger.total),
        extra_cost=saving(trial.ledger(name), ledger, trial.chance),
    )


def capacity(trial: Trial) -> Capacity:
    terms, limit, policy = trial.terms, room(trial.terms), trial.policies[trial.subject]
    # One sweep prices every band on the score. Any other policy has to be applied at each limit in turn.
    by_sweep = isinstance(policy, Thresholds) and not terms.batches
    tried = np.linspace(0, 1, _LIMITS_TRIED) if by_sweep else _FEW_LIMITS
    limits = np.union1d(tried.round(6), list(terms.limits.values())).tolist()
    reviews = terms.limits.get("reviewed", 1.0) if "review" in terms.costs else None
    lowest = _lowest_by_sweep(trial) if by_sweep else partial(_lowest_by_applying, trial)
    return Capacity(
        flagged=lowest("flagged", {share: Room(share, reviews or 0) for share in limits}),
        reviewed=None
        if reviews is None
        else lowest("reviewed", {share: Room(limit.flagged, share) for share in limits}),
    )


def _lowest_by_sweep(trial: Trial) -> Callable[[str, dict[float, Room]], Curve]:
    swept = rules.swept(trial.predictions.tuning, trial.terms, trial.subject, repeats=trial.predictions.tuning_repeats)

    def lowest(key: str, rooms: dict[float, Room]) -> Curve:
        def cheapest() -> dict[str, Policy]:
            return {repr(k): rules.policy_at(swept, optimum.raw_minimum(swept, own)) for k, own in rooms.items()}

        policies = trial.aside.policies(f"capacity.{key}", cheapest)
        costs = [optimum.cost(swept, _band_of(policy, swept)) for policy in policies.values()]
        return curve(np.array(list(policies), dtype=float), np.array(costs))

    return lowest


def _lowest_by_applying(trial: Trial, key: str, rooms: dict[float, Room]) -> Curve:
    name, rows, policy = trial.subject, trial.predictions.tuning, trial.policies[trial.subject]

    def under(share: float) -> Terms:
        return trial.terms.but(limits=dict[str, float](trial.terms.limits.items()) | {key: share})

    def cuts() -> dict[str, Policy]:
        if not isinstance(policy, ByGain):
            return dict.fromkeys(map(repr, rooms), policy)
        some = rows.take(evenly(len(rows), _ROWS_FOR_BARS))
        return {repr(k): rules.within_limits(some, under(k), name, policy).but(calibration=None) for k in rooms}

    policies = trial.aside.policies(f"capacity.{key}", cuts)
    learnt = {"calibration": policy.calibration} if isinstance(policy, ByGain) else {}
    costs = [rules.ledger(rows, under(float(k)), name, own.but(**learnt)).total for k, own in policies.items()]
    return curve(np.array(list(policies), dtype=float), np.array(costs) / trial.predictions.tuning_repeats)
