"""Adopt, not proven or keep the baseline."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from report.choose.limits import over_limit
from report.config.base import DAYS
from report.judge.decline import decline
from report.judge.trial import Trial
from report.measure.intervals import z_of
from report.results.base import Figure
from report.results.codes import Because, Outcome
from report.results.study import Volume
from report.results.verdict import Payback, Verdict

_Ruling = tuple[Outcome, Because, str | None]

_FEWEST_GROUPS = 30
_FEWEST_GROUPS_WITH_SKEW = 100
# Enough rows to prove a saving of the size seen four times in five, not just every other time.
_Z_OF_POWER = 0.84


def verdict(trial: Trial, name: str | None) -> Verdict:
    """On the chosen model (None) or the incumbent, against every other baseline. Findings have no say yet."""
    rivals, rows, volume = trial.rivals(name), len(trial.test), trial.setting.volume
    against, model = trial.cheapest(rivals), name or trial.choices.final.model
    if model is None:
        return Verdict(
            outcome="keep_baseline", because="no_challenger", model=None, against=against, saving=Figure(value=0)
        )
    level = 1 - 0.05 / len(trial.terms.models) if name is None and trial.hindsight else 0.95
    rivals.sort(key=lambda rival: rival != against)
    savings = {rival: trial.saving(name, rival, level=level) for rival in rivals}
    outcome, because, obstacle = next(
        RULES[trial.setting.methods.verdict](trial, name, model, savings, level), ("adopt", "proven", None)
    )
    saving, baseline_cost = savings[against], trial.ledger(against).total
    at_volume = saving.times(volume.count / rows) if volume else None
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
        payback=_payback(trial, model, against, saving, volume) if volume else None,
        rows_needed=_rows_needed(savings, rows, level) if because == "uncertain" else None,
        outer_models=[str(choice.model) for choice in trial.choices.outer if name is None],
        decline=decline(trial, name, against, volume) if outcome == "adopt" else None,
    )


def held(verdict: Verdict) -> Verdict:
    """The verdict once a finding has failed."""
    changes = {
        "outcome": "not_proven",
        "because": "finding_failed",
        "obstacle": None,
        "rows_needed": None,
        "decline": None,
    }
    return verdict if verdict.model is None else verdict.model_copy(update=changes)


def _every_baseline(
    trial: Trial, name: str | None, model: str, savings: Mapping[str, Figure], level: float
) -> Iterator[_Ruling]:
    """Whatever stands in the way of `adopt`, gravest first."""
    ledger, terms = trial.ledger(name), trial.terms
    yield from (("keep_baseline", "same_decisions", rival) for rival in savings if ledger.same_as(trial.ledger(rival)))
    yield from (("keep_baseline", "no_better", rival) for rival, saving in savings.items() if _refuted(saving))
    net = {
        rival: saving.plus((terms.overhead(rival) - terms.overhead(model)) * len(ledger))
        for rival, saving in savings.items()
    }
    yield from (("keep_baseline", "running_cost", rival) for rival, saving in net.items() if _refuted(saving))
    for rival, saving in savings.items():
        if not proven(saving):
            yield "not_proven", "no_interval" if saving.low is None else "uncertain", rival
    for rival in savings if trial.has_margins else ():
        if not proven(trial.saving(name, rival, level=level, with_margin=True)):
            yield "not_proven", "margin", rival
    if not within_limits(trial, name):
        yield "not_proven", "over_limit", None
    yield from (("not_proven", "running_cost", rival) for rival, saving in net.items() if not proven(saving))


# Archived builds name these. A name keeps its arithmetic for good, and a better rule gets a new one.
RULES: dict[str, Callable[[Trial, str | None, str, Mapping[str, Figure], float], Iterator[_Ruling]]] = {
    "every_baseline": _every_baseline
}


def proven(saving: Figure) -> bool:
    return saving.low is not None and saving.low > 0


def _refuted(saving: Figure) -> bool:
    return saving.high is not None and saving.high <= 0


def within_limits(trial: Trial, name: str | None) -> bool:
    policy, predictions = trial.policies[name or trial.subject], trial.predictions
    fitted_to_limits = policy.origin == "tuned" or policy.thinning is not None
    tuned_rows = len(predictions.tuning) // predictions.tuning_repeats if fitted_to_limits else 0
    return not over_limit(trial.ledger(name), trial.test, trial.terms, tuned_rows=tuned_rows)


def _approximate(trial: Trial) -> bool:
    if trial.test.group is None:
        return False
    varying = any(isinstance(amount, str) for amount in trial.terms.costs.amounts.values())
    skewed = varying or trial.ledger(trial.recommended).continuous
    groups = int(np.count_nonzero(np.bincount(trial.test.group)))
    return groups < (_FEWEST_GROUPS_WITH_SKEW if skewed else _FEWEST_GROUPS)


def _payback(trial: Trial, model: str, against: str, saving: Figure, volume: Volume) -> Payback | None:
    own, theirs = trial.terms.overhead(model), trial.terms.overhead(against)
    if not own and not theirs:
        return None
    running_cost, per_row = (own - theirs) * volume.count, saving.times(1 / len(trial.test))
    return Payback(
        running_cost=running_cost,
        net=per_row.times(volume.count).plus(-running_cost),
        break_even=max(running_cost, 0) / per_row.number if per_row.number > 0 else None,
    )


def _rows_needed(savings: Mapping[str, Figure], rows: int, level: float) -> int | None:
    """To one digit, for the baseline that is hardest to beat. An interval narrows with the root of the rows."""
    if any(saving.number <= 0 or saving.low is None for saving in savings.values()):
        return None
    widest = max(1 - (saving.low or 0) / saving.number for saving in savings.values())
    needed = rows * (widest * (1 + _Z_OF_POWER / z_of(level))) ** 2
    return int(float(f"{needed:.0e}")) if needed < 1e12 else None
