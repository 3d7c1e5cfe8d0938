"""What each feature is worth, in money."""

from dataclasses import replace

from report.choose.rules import ledger
from report.fit.shuffle import Shuffled
from report.judge.trial import Trial
from report.measure.ledger import saving
from report.results.insight import Importance

_MOST_FEATURES = 50


def importance(trial: Trial, shuffled: Shuffled) -> Importance:
    name, terms, whole = trial.subject, trial.terms, trial.predictions.tuning
    rows, policy = whole.of(name).take(shuffled.positions), trial.policies[name]
    intact = ledger(rows, terms, name, policy, whole)
    broken = {
        feature: ledger(replace(rows, outputs={name: output}), terms, name, policy, whole)
        for feature, output in shuffled.outputs.items()
    }
    largest = sorted(broken, key=lambda feature: -broken[feature].total)[:_MOST_FEATURES]
    chance = trial.chance_among(rows)
    scale = len(trial.test) / len(rows)
    return Importance(rows=len(rows), features={f: saving(intact, broken[f], chance).times(scale) for f in largest})
