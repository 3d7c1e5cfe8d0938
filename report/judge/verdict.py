"""Adopt, not proven or keep the baseline."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from report.choose.limits import over_limit, rows_behind
from report.config.base import DAYS
from report.judge.decline import decline
from report.judge.trial import Trial
from report.measure.intervals import z_of
from report.results.base import Figure
from report.results.codes import Because, Outcome
from report.results.verdict import Payback, Verdict

_Ruling = tuple[Outcome, Because, str | None]

_FEWEST_GROUPS = 30
_FEWEST_GROUPS_WITH_SKEW = 100
# Enough rows to prove a saving of the size seen four times in five, not just every other time.
_Z_OF_POWER = 0.84
# Twelve looks at a growing export then adopt an equal model less often than one look at 5% may.
_RISK_AT_EACH_LOOK = 0.01


def verdict(trial: Trial, name: str | None) -> Verdict:
    """On the chosen model (None) or the incumbent, against every other baseline. Findings have no say yet."""
    rivals, rows, volume = trial.rivals(name), len(trial.test), trial.setting.volume
    chosen = name or trial.choices.final.model
    against, model = trial.cheapest(rivals or [trial.subject]), name or trial.model
    if chosen is None:
        return Verdict(
            outcome="keep_baseline", because="no_challenger", model=None, against=against, saving=Figure(value=0)
        )
    if model not in trial.policies or not rivals:
        unknown = Figure(value=None, reason="arm_missing")
        return Verdict(outcome="not_proven", because="not_comparable", model=chosen, against=against, saving=unknown)
    assert model is not None
    level = _level(trial, name)
    rivals.sort(key=lambda rival: rival != against)
    rivals = _contenders(trial, name, rivals)
    savings = {rival: trial.saving(name, rival, level=level) for rival in rivals}
    nets = {rival: trial.net(name, rival, level=level) for rival in rivals}
    outcome, because, obstacle = next(_objections(trial, name, savings, nets, level), ("adopt", "proven", None))
    saving, baseline_cost = savings[against], trial.ledger(against).total
    at_volume = saving.times(volume.count / rows) if volume else None
    open_ones = list((nets if trial.rule.net else savings).values()) if because == "uncertain" else []
    behind = [saving for saving in open_ones if saving.number < 0]
    # An experiment is run to find out, so its size is worth knowing for a no as well.
    needed = rows_needed(open_ones, rows, level, sign=1) or (
        rows_needed([min(behind, key=lambda saving: saving.number)], rows, level, sign=-1)
        if behind and trial.kind.randomised
        else None
    )
    fallen = outcome == "adopt" or (trial.rule.timely and because == "uncertain")
    return Verdict(
        outcome=outcome,
        because=because,
        model=model,
        against=against,
        saving=saving,
        obstacle=obstacle,
        level=level,
        approximate=_approximate(trial),
        relative=saving.number / baseline_cost if baseline_cost > 0 else None,
        per_row=saving.times(1 / rows),
        at_volume=at_volume,
        per_year=at_volume.times(DAYS["year"] / DAYS[volume.per]) if at_volume and volume else None,
        payback=_payback(trial, model, against, nets[against]),
        rows_needed=needed and int(float(f"{needed:.0e}")),
        periods_needed=needed and _periods_needed(trial, needed),
        outer_models=[str(choice.model) for choice in trial.choices.outer if name is None],
        decline=decline(trial, name, against, volume, proven=outcome == "adopt") if fallen else None,
    )


def _contenders(trial: Trial, name: str | None, rivals: list[str], *, with_margin: bool = False) -> list[str]:
    """The baselines that have to be beaten beyond chance."""
    if trial.rule.far is None or trial.test.window is None:
        return rivals
    cheapest, about = trial.cheapest(rivals, with_margin=with_margin), trial.setting.about
    bar = trial.rule.far * (trial.ledger(name, with_margin=with_margin).total + trial.running(name))
    return [
        rival
        for rival in rivals
        if rival == cheapest
        or (rival in about and about[rival].source != "builtin")
        or not 0 <= bar < trial.ledger(rival, with_margin=with_margin).total
    ]


def _level(trial: Trial, name: str | None) -> float:
    """Each further chance for luck to pass as a saving asks for stronger proof. The incumbent is no change."""
    risk = _RISK_AT_EACH_LOOK if trial.setting.repeated_looks and name in (None, trial.retuned) else 0.05
    return 1 - risk / (len(trial.terms.models) if name is None and trial.hindsight else 1)


def held(verdict: Verdict) -> Verdict:
    """The verdict once a finding has failed."""
    changes = {
        "outcome": "not_proven",
        "because": "finding_failed",
        "obstacle": None,
        "rows_needed": None,
        "periods_needed": None,
        "decline": None,
    }
    return verdict if verdict.model is None else verdict.model_copy(update=changes)


def _objections(
    trial: Trial, name: str | None, savings: Mapping[str, Figure], nets: Mapping[str, Figure], level: float
) -> Iterator[_Ruling]:
    """Whatever stands in the way of `adopt`, gravest first."""
    ledger, net, fits = trial.ledger(name), trial.rule.net, within_limits(trial, name)
    # Errors alone decide against a rival, unless the rule credits the model with being cheaper to run.
    credited = {rival for rival in savings if net and nets[rival].number > savings[rival].number}
    judged = {rival: (nets if rival in credited else savings)[rival] for rival in savings}
    for rival in savings:
        if rival not in credited and ledger.same_as(trial.ledger(rival)):
            yield "keep_baseline", "same_decisions", rival
    yield from (("keep_baseline", "no_better", rival) for rival, saving in judged.items() if _refuted(saving))
    yield from (("keep_baseline", "running_cost", rival) for rival, saving in nets.items() if _refuted(saving))
    if net and not fits:  # First, since a lead that was won by doing too much is not worth weighing.
        yield "not_proven", "over_limit", None
    for rival, saving in judged.items():
        if not proven(saving):
            yield "not_proven", "no_interval" if saving.low is None else "uncertain", rival
    in_order = list(dict.fromkeys([*savings, *trial.rivals(name)])) if trial.has_margins else []
    for rival in in_order and _contenders(trial, name, in_order, with_margin=True):
        if not proven((trial.net if net else trial.saving)(name, rival, level=level, with_margin=True)):
            yield "not_proven", "margin", rival
    if not fits:
        yield "not_proven", "over_limit", None
    yield from (("not_proven", "running_cost", rival) for rival, saving in nets.items() if not proven(saving))


def proven(saving: Figure) -> bool:
    return saving.low is not None and saving.low > 0


def _refuted(saving: Figure) -> bool:
    return saving.high is not None and saving.high <= 0


def within_limits(trial: Trial, name: str | None) -> bool:
    tuned_rows = rows_behind(trial.policies[name or trial.subject], trial.predictions)
    return not over_limit(trial.ledger(name), trial.test, trial.terms, tuned_rows=tuned_rows)


def _approximate(trial: Trial) -> bool:
    if trial.chance.few_dates:
        return True
    if trial.test.group is None:
        return False
    skewed = trial.terms.varying or trial.ledger(trial.recommended).continuous
    groups = int(np.count_nonzero(np.bincount(trial.test.group)))
    return groups < (_FEWEST_GROUPS_WITH_SKEW if skewed else _FEWEST_GROUPS)


def _payback(trial: Trial, model: str, against: str, net: Figure) -> Payback | None:
    own, theirs, rows, volume = trial.running(model), trial.running(against), len(trial.test), trial.setting.volume
    if not own and not theirs:
        return None
    count = volume.count if volume else rows
    fixed = trial.terms.running(model, trial.test)[0] - trial.terms.running(against, trial.test)[0]
    earned = net.number / rows + fixed
    return Payback(
        running_cost=(own - theirs) / rows * count,
        net=net.times(count / rows),
        break_even=max(fixed * count, 0) / earned if earned > 0 and volume else None,
    )


def rows_needed(savings: Sequence[Figure], rows: int, level: float, *, sign: float) -> int | None:
    """To prove that all of them have this sign. An interval narrows with the root of the rows."""
    if not savings or any(sign * saving.number <= 0 or saving.low is None for saving in savings):
        return None
    widest = max(1 - ((saving.low if sign > 0 else saving.high) or 0) / saving.number for saving in savings)
    needed = rows * (widest * (1 + _Z_OF_POWER / z_of(level))) ** 2
    return math.ceil(needed) if needed < 1e12 else None


def _periods_needed(trial: Trial, needed: int) -> int | None:
    if trial.test.period is None:
        return None
    firsts, sizes = np.unique(trial.test.period, return_counts=True)
    whole = sizes[[str(first) not in trial.terms.incomplete for first in firsts]]
    more = max(math.ceil((needed - len(trial.test)) / (whole if len(whole) else sizes).mean()), 1)
    return int(float(f"{more:.2g}"))
