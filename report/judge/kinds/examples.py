"""Rows that show how a policy on the gain works."""

import numpy as np

from report.choose import gain, two_classes
from report.judge.trial import Trial
from report.measure.arrays import evenly
from report.measure.prices import ACT, PASS, REVIEW
from report.results.option import Example

_ROWS = 5000
# Among the rows of each decision, by score: a lowish one that is acted on and a highish one that is not say most.
_SHOWN = ((ACT, "act", 0.25), (REVIEW, "review", 0.5), (PASS, "pass", 0.9))


def examples(trial: Trial, name: str) -> list[Example]:
    terms, policy, whole = trial.terms, trial.policies[name], trial.predictions.tuning
    whole = terms.answered(name, whole)
    rows = whole.of(name).take(evenly(len(whole), _ROWS))
    scores, decided = rows.outputs[name], two_classes.decide(rows, terms, name, policy)
    assert decided.ranks is not None
    varying = {key: rows.costs[amount] for key, amount in terms.costs.amounts.items() if isinstance(amount, str)}
    found = []
    for action, decision, place in _SHOWN:
        own = np.flatnonzero(decided.mixes[decided.codes, action] == 1)
        if len(own):
            row = own[np.argsort(scores[own], kind="stable")[int(place * len(own))]]
            found.append(
                Example(
                    score=scores[row],
                    probability=gain.probabilities(scores, policy)[row],
                    costs={key: amounts[row] for key, amounts in varying.items()},
                    gain=decided.ranks.act[row],
                    review_gain=None if policy.low is None else decided.ranks.review[row],
                    decision=decision,
                )
            )
    return found
