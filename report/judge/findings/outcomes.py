"""Did the decisions in use change the outcomes, or hide them? Then the record cannot judge any option."""

from collections.abc import Iterator

import numpy as np

from report.choose import two_classes
from report.judge.findings.evidence import NOT_APPLICABLE, PASSED, Evidence, check, fails, passes, warns_if
from report.judge.trial import Trial
from report.measure.arrays import Array, evenly, lacking
from report.measure.evidence import LEVEL, above, bins_of, higher_rate, off_expectation
from report.measure.intervals import design_effect
from report.measure.jump import REACHES, jumps
from report.measure.prices import PASS
from report.predictions.table import Rows, concatenate
from report.results.findings import OutcomesChanged, OutcomesUnseen
from report.results.verdict import Finding

_MOST_ROWS = 500_000
# A failure withholds the verdict, and the two checks share the one chance in a hundred of doing so wrongly.
_LEVEL = LEVEL / 2
_ODDS_RATIO = 0.8
_UNSEEN_GAP = 0.15
_TIMES_THE_OTHER_SIDE = 3
_SPANS_OF_TIME = 20


def _judged(trial: Trial, *names: str) -> Rows:
    """Each row once. Nothing is chosen here, so the development rows are evidence too."""
    test, development = trial.test.of(*names), trial.predictions.development.of(*names)
    parts = [test]
    if len(development) and not trial.predictions.crossed:
        parts.append(development if development.repeat is None else development.take(development.repeat == 0))
    rows = concatenate([Rows(part.truth, part.outputs, group=part.group, acted=part.acted) for part in parts])
    return rows.take(evenly(len(rows), _MOST_ROWS))


@check("outcomes_changed")
def outcomes_changed(evidence: Evidence) -> Finding:
    trial, terms = evidence.trial, evidence.trial.terms
    if not (evidence.kind.acts and evidence.kind.classifies):
        return NOT_APPLICABLE
    name = terms.incumbent if terms.incumbent in terms.scored else None
    rows = _judged(trial, name or "")
    prevented = two_classes.prevented(rows, terms)
    if prevented and (rate := _too_high(rows, prevented.success_rate)):
        return fails(OutcomesChanged(among_acted=rate), options=terms.entries)
    if name is None:
        return PASSED if prevented else NOT_APPLICABLE
    rows = rows.take(~lacking(rows.outputs[name]))
    prevented = two_classes.prevented(rows, terms)
    positives = rows.truth + (prevented.behind(rows.truth) if prevented else 0.0)
    cuts = sorted(set(two_classes.bounds(trial.policies[name])))
    found = [(cut, jump) for cut in cuts for jump in jumps(rows.outputs[name], positives, cut, rows.group)]
    if not found:
        return PASSED if prevented else NOT_APPLICABLE
    # A corrected rate should run on smoothly. One that jumps either way speaks against the assumed success rate.
    sides = (-1, 1) if prevented else (-1,)
    level = _LEVEL / (len(cuts) * len(REACHES) * len(sides))
    for cut, jump in sorted(found, key=lambda pair: -abs(pair[1].z)):
        if any(above(side * jump.z) < level and jump.odds_ratio**-side <= _ODDS_RATIO for side in sides):
            measured = OutcomesChanged(threshold=cut, below=jump.below, above=jump.above)
            return warns_if(True, measured) if prevented else fails(measured, options=terms.entries)
    return passes(max(found, key=lambda pair: abs(pair[1].z))[1].odds_ratio)


def _too_high(rows: Rows, success_rate: float) -> float | None:
    """The rate among the rows acted on, if it is more than the action would leave had they all been positives."""
    assert rows.acted is not None
    own = rows.take(rows.acted)
    hits, most = int(np.count_nonzero(own.truth)), (1 - success_rate) * len(own)
    inflation = design_effect(own.truth, own.group)
    return (
        hits / len(own) if hits > most and off_expectation(hits, len(own), most, inflation=inflation) < _LEVEL else None
    )


@check("outcomes_unseen")
def outcomes_unseen(evidence: Evidence) -> Finding:
    trial, rows = evidence.trial, evidence.evaluation.with_unseen
    if not (evidence.kind.acts and evidence.kind.classifies):
        return NOT_APPLICABLE
    if rows is None:
        return passes(0)
    rows = rows.take(evenly(len(rows), _MOST_ROWS))
    names = sorted(rows.outputs, key=lambda name: name != trial.terms.incumbent)
    found = [own for name in names for own in _one_sided(trial, rows, name, _LEVEL / (2 * len(names)))]
    if found := found or list(_never_seen_to_act(trial, rows)):
        return fails(found[0], options=trial.terms.entries)
    return passes(float(lacking(rows.truth).mean())) if names else NOT_APPLICABLE


def _one_sided(trial: Trial, rows: Rows, name: str, level: float) -> Iterator[OutcomesUnseen]:
    policy = trial.policies[name].model_copy(update={"thinning": None})
    needed = [rows.outputs[name], *(rows.costs.values() if policy.on == "gain" else ())]
    rows = rows.of(name).take(~np.any([lacking(column) for column in needed], axis=0))
    decided = two_classes.decide(rows, trial.terms, name, policy)
    flagged, missing = decided.mixes[decided.codes, PASS] < 1, lacking(rows.truth)
    if flagged.all() or not flagged.any():
        return
    inflation, spans = design_effect(missing.astype(float), rows.group), _spans(rows)
    for side in (flagged, ~flagged):
        (own, own_missing), (other, other_missing) = (
            [np.bincount(spans[among], weights, _SPANS_OF_TIME + 2) for weights in (None, missing[among])]
            for among in (side, ~side)
        )
        # Against the other side's rows of the same time, since late outcomes are missing on both sides alike.
        rates = np.where(other > 0, other_missing / np.maximum(other, 1), own_missing / np.maximum(own, 1))
        share, expected = own_missing.sum() / own.sum(), own @ rates / own.sum()
        mostly = share >= _TIMES_THE_OTHER_SIDE * expected or 1 - share <= (1 - expected) / 2
        chance = higher_rate(own_missing.sum(), own.sum(), expected * other.sum(), other.sum(), inflation=inflation)
        if mostly and share - expected >= _UNSEEN_GAP and chance < level:
            yield OutcomesUnseen(option=name, flagged=missing[flagged].mean(), passed=missing[~flagged].mean())


def _spans(rows: Rows) -> Array:
    if rows.time is None:
        return np.zeros(len(rows), dtype=np.intp)
    return bins_of(np.where(np.isnan(rows.time), np.nan, rows.time.astype(float)), _SPANS_OF_TIME // 2)


def _never_seen_to_act(trial: Trial, rows: Rows) -> Iterator[OutcomesUnseen]:
    """A saved incumbent is not run on rows without an outcome. If it decides all others alike, they are its rest."""
    name = trial.terms.incumbent
    if name is not None and name not in rows.outputs and lacking(rows.truth).mean() >= 0.01:
        for trivial, flagged in (("flag_none", 1), ("flag_all", 0)):
            if trivial in trial.policies and trial.ledger(name).same_as(trial.ledger(trivial)):
                yield OutcomesUnseen(option=name, flagged=flagged, passed=1 - flagged)
