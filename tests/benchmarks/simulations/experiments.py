"""Campaigns with unequal probabilities, in which 97 customers in 100 spend nothing and the rest a skewed amount."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tests.benchmarks.simulations.lines import Line
from tests.support import study_results

_SPEND, _SKEW, _RATE, _ACTION = 100, 1.0, 0.03, 0.5


@dataclass(frozen=True)
class Campaign:
    """The action adds `lift` to the chance of buying for the keen half, and nothing for the rest."""

    lift: float = 0.02
    rows: int = 20_000
    tuned: bool = False
    action: float = _ACTION

    def draw(self, rng):
        keenness, loyal = rng.random(self.rows), rng.random(self.rows) < 0.4
        acted = rng.random(self.rows) < np.where(loyal, 0.8, 0.3)
        buys = rng.random(self.rows) < _RATE * np.where(loyal, 1.3, 0.8) + self.lift * acted * (keenness >= 0.5)
        spend = buys * _SPEND * rng.lognormal(-(_SKEW**2) / 2, _SKEW, self.rows)
        return pd.DataFrame(
            {"y": spend, "acted": acted, "keenness": keenness, "loyal": loyal, "age": rng.random(self.rows)}
        )

    def study(self, seed):
        return study_results(
            self.draw(np.random.default_rng(seed)),
            kind="experiment",
            acted="acted",
            probability="0.3 + 0.5 * loyal",
            features=["keenness", "loyal", "age"],
            costs={"action": self.action, "outcome": -1},
            models={"model": {"column": "keenness"} | ({} if self.tuned else {"threshold": 0.5})},
        )

    def true_cost(self, study, name):
        cut = {None: 1, "always": 0}.get(cut := study.options[name].policy.high, cut)
        return self.action * (1 - cut) - self.lift * _SPEND * (1 - max(cut, 0.5))


GOOD = {
    "experiment, 20,000 rows": Campaign(),
    "experiment, 3,000 rows": Campaign(rows=3000),
    "experiment, a tuned threshold": Campaign(tuned=True),
}
NO_BETTER = {f"just breaks even: {name}": replace(world, lift=_ACTION / _SPEND) for name, world in GOOD.items()}
NO_BETTER["as good as acting on all: experiment"] = Campaign(action=0)
# The saving against each baseline is then about five standard errors.
FIVE_ERRORS = {"experiment, five standard errors": Campaign(lift=0.085, action=3.8)}


def five_errors(setting, studies):
    found = [FIVE_ERRORS[setting].study(seed) for seed in range(studies)]
    savings = np.array([[saving.value for saving in study.models["model"].savings.values()] for study in found])
    remark = "savings of " + " and ".join(f"{z:.1f}" for z in savings.mean(0) / savings.std(0)) + " errors"
    return Line("adopt, rightly", setting, np.mean([s.verdict.outcome == "adopt" for s in found]), 0.9, remark=remark)


def _fails(study):
    return study.findings["not_random"].status == "failed"


def not_random(setting, studies):
    if setting in GOOD:
        share = np.mean([_fails(GOOD[setting].study(seed)) for seed in range(studies)])
        return Line("not_random, wrongly", setting, share, most=0.02)

    def uneven(rng):
        table = Campaign(rows=10_000).draw(rng).assign(acted=rng.random(10_000) < 0.55)
        keys = {"acted": "acted", "probability": 0.5, "costs": {"outcome": -1}, "models": {"m": {"rule": "loyal"}}}
        return study_results(table, kind="experiment", **keys)

    return Line(
        "not_random found", setting, np.mean([_fails(uneven(np.random.default_rng(k))) for k in range(studies)]), 0.9
    )


DEALT = [*GOOD, "experiment, 55 to 45 declared even"]
