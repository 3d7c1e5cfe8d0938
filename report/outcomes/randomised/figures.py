"""The figures of an experiment."""

import numpy as np

from report.choose.limits import shares
from report.core import Rows, Terms, saving
from report.deciders.threshold.policies import ranked_by
from report.judge.trial import Trial
from report.judge.verdict import rows_needed, verdict
from report.measure.arrays import Array, Floats, members, weighed
from report.measure.decisions import always, by_thresholds
from report.measure.intervals import jackknife
from report.measure.prices import PASS
from report.outcomes.randomised.prices import ArmLedger, actions_of, chances, either, outcomes, price
from report.results import Figure, Figures, OptionDetails, Price, StudyDetails, Verdict, Zone
from report.results.insight import ArmsDetails, ExperimentDetails, GainPoint, SegmentGroup

_POINTS = 20


def figures(ledger: ArmLedger, rows: Rows, terms: Terms, name: str) -> Figures:
    return {"cost": Figure(value=ledger.total), "flagged": Figure(value=shares(ledger)[0])}


def tallies(ledger: ArmLedger) -> dict[str, tuple[Floats, Array | None]]:
    return {"flagged": (ledger.chance_of(*ledger.limited[0]), None)}


def option_details(trial: Trial, name: str) -> OptionDetails:
    ledger, volume = trial.ledger(name), trial.terms.volume
    zones = {
        key: Zone(
            rows=round(count := ledger.counts[:, actions].sum()),
            share=count / trial.test.cases,
            positive_rate=Figure(value=None, reason="no_scores"),
            cost=ledger.costs[:, actions].sum(),
            at_volume=count / trial.test.cases * volume.count if volume else None,
        )
        for key, actions in (("pass", (PASS,)), ("act", ledger.limited[0]))
    }
    arms = dict(zip(trial.terms.arms, ledger.counts.sum(axis=0) / trial.test.cases, strict=False))
    found = figures(ledger, trial.test, trial.terms, name)
    return OptionDetails(test=found, expected=ledger.random, zones=zones, arms=arms)


def study_details(trial: Trial) -> StudyDetails:
    rows = trial.predictions.of().each_once
    rows = rows.take(either(rows))
    effect = _effect(trial, rows)
    open_question = effect.low is not None and effect.high is not None and effect.low <= 0 <= effect.high
    needed = rows_needed([effect], rows.cases, 0.95, sign=np.sign(effect.number)) if open_question else None
    gains, chosen = _gains(trial)
    details = ExperimentDetails(
        rows=round(rows.cases),
        acted_rows=round(rows.mean(rows["acted"]) * rows.cases),
        without=rows.mean(outcomes(rows)[0]),
        rows_needed=needed and int(float(f"{needed:.1e}")),
        gain_of_all=_gain_of_all(trial, rows, trial.terms).times(
            trial.test.mean(either(trial.test)) * trial.test.cases
        ),
        gains=gains,
        chosen=chosen,
        effects={
            name: [
                SegmentGroup(
                    **dict(group), rows=round((part := rows.take(own)).cases), figures={"effect": _effect(trial, part)}
                )
                for group, own in zip(bins, members(rows.segments[name], len(bins)), strict=True)
                if len(np.unique(rows["acted"][own])) == 2
            ]
            for name, bins in trial.terms.segments.items()
        },
    )
    success = _success_rate(trial, rows) if trial.terms.classes else None
    return StudyDetails(
        effect=effect,
        success_rate=success,
        experiment=details,
        blanket=_blanket(trial, "flag_none", ["flag_all", "blind"]),
    )


def arms_details(trial: Trial) -> StudyDetails:
    rows, (control, *others) = trial.predictions.of().each_once, trial.terms.arms

    def effects(among: Rows) -> dict[str, Figure]:
        parts = {k: among.take(either(among, k)) for k in range(1, len(others) + 1)}
        tried = {k: part for k, part in parts.items() if np.isin((0, k), part["acted"]).all()}
        return {others[k - 1]: _effect(trial, part, k) for k, part in tried.items()}

    sizes = np.bincount(rows["acted"], rows.weight, len(others) + 1).round()
    details = ArmsDetails(
        rows=dict(zip(trial.terms.arms, sizes.astype(int).tolist(), strict=True)),
        without=(tried := rows.take(chances(rows)[:, 0] > 0)).mean(outcomes(tried)[0]),
        effects={
            name: [
                SegmentGroup(**dict(group), rows=round((part := rows.take(own)).cases), figures=effects(part))
                for group, own in zip(bins, members(rows.segments[name], len(bins)), strict=True)
                if len(own)
            ]
            for name, bins in trial.terms.segments.items()
        },
    )
    blanket = _blanket(trial, f"always_{control}", [f"always_{arm}" for arm in others])
    return StudyDetails(effects=effects(rows), arms=details, blanket=blanket)


def _blanket(trial: Trial, control: str, arms: list[str]) -> Verdict | None:
    """What to do with no model, where nothing is in use: the cheapest arm that is proven against the control."""
    arms = sorted((name for name in arms if name in trial.policies), key=lambda name: trial.ledger(name).total)
    if not arms or control not in trial.policies or trial.terms.incumbent:
        return None
    best = trial.cheapest(trial.baselines)
    if best in trial.terms.entries and (own := verdict(trial, best)).standing == "adopt":
        return own
    if trial.cheapest([control, *arms]) == control:
        return verdict(trial, control, arms)
    verdicts = [verdict(trial, arm, [control]) for arm in arms]
    own = next((own for own in verdicts if own.standing == "adopt"), verdicts[0])
    return own.but(tied=[arm for arm in arms if arm != own.model and not trial.net(own.model, arm).proven])


def _effect(trial: Trial, rows: Rows, arm: int = 1) -> Figure:
    """What that arm saves on all rows, where a unit of the target earns 1 and the action is free."""
    return _gain_of_all(trial, rows, trial.terms.but(costs={"outcome": Price(mean=-1)}), arm)


def _gain_of_all(trial: Trial, rows: Rows, terms: Terms, arm: int = 1) -> Figure:
    """For each row."""
    actions, size = actions_of(rows)
    acting, passing = (price(always(np.eye(size)[actions[k]], len(rows)), rows, terms) for k in (arm, 0))
    return saving(acting, passing, trial.chance_among(rows), level=trial.level()).times(1 / rows.cases)


def _success_rate(trial: Trial, rows: Rows) -> Figure:
    """One less the ratio of the arms' rates, with the interval of its linear approximation."""
    passed, acted = outcomes(rows)
    if rows.mean(rows.amount(trial.terms.costs["outcome"])) < 0:
        passed, acted = 1 - passed, 1 - acted
    if (without := rows.mean(passed)) <= 0:
        return Figure(value=None, reason="no_positives")
    left = rows.mean(acted) / without
    parts = weighed(acted - left * passed, rows.weight) / (without * rows.cases)
    bounds = jackknife(parts, trial.chance_among(rows).clusters, 0.95)
    if bounds is None:
        return Figure(value=1 - left)
    return Figure(value=1 - left, low=1 - left - bounds[1], high=1 - left - bounds[0])


def _gains(trial: Trial) -> tuple[list[GainPoint], GainPoint]:
    terms, name, tried = trial.terms, trial.subject, either(trial.test)
    rows = trial.test.take(tried)
    chance, idle = trial.chance_among(rows), price(always(np.eye(3)[PASS], len(rows)), rows, terms)
    ranks = np.nan_to_num(ranked_by(rows, terms, terms.source(name)), nan=-np.inf)
    cuts = np.unique(np.quantile(ranks, np.arange(_POINTS) / _POINTS, method="lower"))[::-1]

    def point(ledger: ArmLedger) -> GainPoint:
        return GainPoint(share=shares(ledger)[0], gain=saving(ledger, idle, chance, level=trial.level(name)))

    chosen = trial.ledger(name).take(tried)
    return [point(idle), *(point(price(by_thresholds(ranks, cut, cut), rows, terms)) for cut in cuts)], point(chosen)
