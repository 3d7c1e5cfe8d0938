"""Did the decisions in use change the outcomes or hide them, and does a threshold leave money unused?"""

import json
from collections.abc import Iterator

import numpy as np

from report.checks.base import NOT_APPLICABLE, Check, Checks, Criterion, Evidence, FindingText, passes
from report.choose.choices import left_to
from report.choose.rules import ledger
from report.core import Rows, saving
from report.deciders.threshold import policies
from report.judge.trial import Trial
from report.measure.arrays import Array, evenly, lacking
from report.measure.evidence import LEVEL, REACHES, above, bins_of, higher_rate, jumps
from report.measure.intervals import design_effect
from report.measure.prices import PASS
from report.results import Finding, Study, Thresholds, on_gain
from report.words import Voice, joined, later, places

_MOST_ROWS = 500_000
# A failure withholds the verdict, and the two checks share the one chance in a hundred of doing so wrongly.
FAILING_LEVEL = LEVEL / 2
_TIMES_THE_OTHER_SIDE = 3
_SPANS_OF_TIME = 20


TO_EXPERIMENT = later(
    'To measure what the action achieves, withhold it at random and study those rows with kind = "experiment".'
)


class OutcomesChanged(Check):
    """The rate of positives jumps at the incumbent's `threshold`."""

    code = "outcomes_changed"
    title = later("Outcomes changed by the action")
    limit = Criterion(later("Odds ratio where acting starts: {odds}"), odds=0.8)
    needs = later("No score is in use with rows on both sides of its threshold.")
    style = "ratio"

    threshold: float | None = None
    below: float = 0
    """The rate just below it, as `above` is just above. With `acted` both are corrected."""
    above: float = 0

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        return cls.at_the_cuts(evidence.trial, sides=(-1,)) or NOT_APPLICABLE

    @staticmethod
    def on_record(trial: Trial, *names: str) -> Rows:
        """Nothing is chosen here, so the development rows are evidence too."""
        rows = trial.predictions.of(*names).each_once
        return rows.take(evenly(len(rows), _MOST_ROWS))

    @classmethod
    def at_the_cuts(cls, trial: Trial, sides: tuple[int, ...]) -> Finding | None:
        """It fails where the rate of positives falls (−1) or rises (1) just where the incumbent starts to act."""
        terms, name = trial.terms, trial.terms.incumbent
        if name is None or name not in terms.scored or not isinstance(policy := trial.policies[name], Thresholds):
            return None
        rows = terms.answered(name, cls.on_record(trial, name))
        hidden, cuts = terms.kind.outcomes.hidden(rows, terms), sorted(set(policy.bounds))
        positives = rows.truth + (hidden.behind(rows.truth) if hidden else 0.0)
        found = [(cut, jump) for cut in cuts for jump in jumps(rows.outputs[name], positives, cut, rows.group)]
        found.sort(key=lambda pair: -abs(pair[1].z))
        level = FAILING_LEVEL / (len(cuts) * len(REACHES) * len(sides))
        for cut, jump in found:
            if any(above(side * jump.z) < level and jump.odds_ratio**-side <= cls.limit["odds"] for side in sides):
                return cls(threshold=cut, below=jump.below, above=jump.above).fails(terms.entries)
        return passes(found[0][1].odds_ratio) if found else None

    def tell(self, study: Study, say: Voice) -> FindingText:
        assert study.in_use
        assert self.threshold is not None
        return FindingText(
            measured=say(
                "The rate of positives drops from {below} to {above} just where {model} starts to act.",
                below=say.share(self.below),
                above=say.share(self.above),
                model=say.name(study.in_use),
            ),
            consequence=say(
                "The action seems to prevent outcomes, which are then recorded as negatives. Its successes count as "
                "false alarms, so the better it works, the worse it looks."
            ),
            remedy=joined(
                say(
                    "Name the rows that were acted on, as in {line}, and give costs.success_rate a value under 1.",
                    line=_acted_line(study, study.in_use, self.threshold),
                ),
                say(TO_EXPERIMENT),
            ),
            caveat=say("Acting seems to have changed the outcomes on record, so these figures cannot be trusted."),
        )


def _acted_line(study: Study, incumbent: str, threshold: float) -> str:
    option = study.options[incumbent]
    if option.source != "column" or not option.definition or "," in option.definition:
        return 'acted = "<column>"'
    column = option.definition if option.definition.isidentifier() else f"`{option.definition}`"
    return "acted = " + json.dumps(f"{column} >= {threshold:.15g}", ensure_ascii=False)


class OutcomesUnseen(Check):
    code = "outcomes_unseen"
    title = later("Outcomes hidden by the decision")
    limit = Criterion(later("Outcomes missing: {gap:points} points more on one side"), gap=0.15)
    needs = later("No option reads the table.")
    style = "share"
    consequence = later(
        "The decision seems to settle whose outcome is ever seen. The rows that are left cannot show what the others "
        "would have cost, under any option."
    )
    remedy = later(
        'Decide a small share of the rows at random, and study those with kind = "experiment". If some rows were let '
        "through regardless, keep only those with where."
    )
    caveat = later("The outcome is mostly unknown on one side of the decision, so these figures cannot be trusted.")

    option: str
    flagged: float
    """The share of the rows that it flags which lack their outcome, as `passed` is of the others."""
    passed: float

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        trial, rows = evidence.trial, evidence.evaluation.with_unseen
        if rows is None:
            return passes(0)
        rows = rows.take(evenly(len(rows), _MOST_ROWS))
        names = sorted(rows.outputs, key=lambda name: name != trial.terms.incumbent)
        found = [own for name in names for own in _one_sided(trial, rows, name, FAILING_LEVEL / (2 * len(names)))]
        if found := found or list(_never_seen_to_act(trial, rows)):
            return found[0].fails(trial.terms.entries)
        return passes(float(lacking(rows.truth).mean())) if names else NOT_APPLICABLE

    def cause(self, study: Study, say: Voice) -> str:
        return say(
            "The outcome is missing in {flagged} of the rows that {model} flags, and in {passed} of the others.",
            flagged=say.share(self.flagged),
            passed=say.share(self.passed),
            model=say.name(self.option),
        )

    @property
    def shown(self) -> float | None:
        return max(self.flagged, self.passed)


def _one_sided(trial: Trial, rows: Rows, name: str, level: float) -> Iterator[OutcomesUnseen]:
    policy = trial.policies[name].but(thinning=None)
    needed = [rows.outputs[name], *(rows.costs.values() if on_gain(policy) else ())]
    rows = rows.of(name).take(~np.any([lacking(column) for column in needed], axis=0))
    decided = trial.terms.kind.decider.decide(rows, trial.terms, name, policy)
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
        if mostly and share - expected >= OutcomesUnseen.limit["gap"] and chance < level:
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


class MoneyLeft(Check):
    code = "money_left"
    title = later("Savings left unused")
    limit = Criterion(later("Saving from deciding by gain: none"))
    needs = later("No threshold on a score meets costs that vary by row.")
    style = "cost"
    weight = "qualifies"
    of_subject = True

    saving: float
    """What deciding by gain would save, scaled to the number of test rows."""
    low: float
    at_volume: float | None
    fixed: bool
    """The config fixes the threshold, which would have to go."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        trial, name = evidence.trial, evidence.study.subject
        terms, policy, rows, volume = trial.terms, trial.policies[name], trial.predictions.tuning, trial.terms.volume
        if (
            name not in terms.scored
            or on_gain(policy)
            or not terms.expressions
            or not len(trial.predictions.development)
        ):
            return NOT_APPLICABLE
        rows = rows.of(*terms.chain(name)).once
        terms = terms.but(repeats=1)
        learnt = policies.by_gain(*left_to(rows, terms, name, policy.fallback), name, tune=True)
        by_gain = ledger(rows, terms, name, learnt.but(fallback=policy.fallback))
        per_row = saving(by_gain, ledger(rows, terms, name, policy), trial.chance_among(rows)).times(1 / len(rows))
        measured = cls(
            saving=per_row.number * len(trial.test),
            low=(per_row.low or 0) * len(trial.test),
            at_volume=per_row.number * volume.count if volume else None,
            fixed=policy.origin == "fixed",
        )
        return measured.warns_if(per_row.proven)

    def tell(self, study: Study, say: Voice) -> FindingText:
        amount = say.at_scale(say.amount(round(lost := self.shown or 0, places(lost, 2))))
        left = say("Weighing each score by the amount at stake would cut the cost by about {amount}.", amount=amount)
        return FindingText(
            measured=left,
            consequence=say("One threshold on the score treats cheap and dear {units} alike."),
            remedy=say('Write decide = "gain", and remove the fixed threshold.')
            if self.fixed
            else say('Write decide = "gain".'),
            caveat=left,
        )

    @property
    def shown(self) -> float | None:
        return self.saving if self.at_volume is None else self.at_volume


CHECKS = Checks((MoneyLeft, OutcomesChanged, OutcomesUnseen))
