"""Studies that are tested by time, in which a model's lead over its rival may change from year to year."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtr

from tests.benchmarks.simulations.lines import Line, wrong_adoptions
from tests.support import COSTS, study_results

_ROWS_PER_YEAR = 1500
_POSITIVE_RATE = 0.15
_SEPARATION = 1.5
_THRESHOLD = 1.0
_BOOSTING = {"estimator": "sklearn.ensemble.HistGradientBoostingClassifier", "params": {"max_iter": 20}}


@dataclass(frozen=True)
class Years:
    """Two scores with one fixed threshold. On average the model separates the classes by `lead` more than its rival."""

    n_years: int = 8
    lead: float = 0.8
    swing: float = 0
    """The standard deviation of each year's shock, which favours one score as much as it harms the other."""
    has_memory: bool = False
    """The shocks add up, as in a random walk."""
    growth: float = 0
    """What the lead gains in each year."""

    def draw(self, seed):
        """Return the table, and the true saving on a row of the year after it."""
        rng = np.random.default_rng(seed)
        shocks = rng.normal(0, self.swing, self.n_years + 1)
        if self.has_memory:
            shocks = shocks.cumsum()
        model_separation = _SEPARATION + self.lead + self.growth * np.arange(self.n_years + 1) + shocks
        rival_separation = _SEPARATION - shocks

        year = np.arange(self.n_years).repeat(_ROWS_PER_YEAR)
        y = (rng.random(len(year)) < _POSITIVE_RATE).astype(int)
        table = pd.DataFrame({"year": 2010 + year, "y": y})
        table["model"] = rng.normal(model_separation[year] * y)
        table["rival"] = rng.normal(rival_separation[year] * y)
        # Both scores raise as many false alarms, so only the misses differ.
        extra_recall = ndtr(model_separation[-1] - _THRESHOLD) - ndtr(rival_separation[-1] - _THRESHOLD)
        return table, _POSITIVE_RATE * COSTS["false_negative"] * extra_recall

    def study(self, seed):
        return study_results(
            self.draw(seed)[0],
            seed=seed,
            costs=COSTS,
            validation={"time": "year", "test": 0.25},
            models={"model": {"column": "model", "threshold": _THRESHOLD}},
            baselines={"rival": {"column": "rival", "threshold": _THRESHOLD}},
        )


class SlowLearner:
    """Nothing changes over time, but the boosting of the early folds has too few rows to learn much."""

    def study(self, seed):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.normal(size=(2400, 6))).add_prefix("x")
        log_odds = -2 + table["x0"] * table["x1"] + table["x2"]
        table["y"] = (rng.logistic(size=len(table)) < log_odds).astype(int)
        table["year"] = np.arange(2010, 2018).repeat(len(table) // 8)
        return study_results(table, seed=seed, costs=COSTS, validation={"time": "year"}, models={"model": _BOOSTING})


_CHANGING = {
    "eight years, a lead that swings": Years(swing=0.2),
    "eight years, a lead that swings a little": Years(swing=0.07),
    "eight years, a lead that wanders": Years(swing=0.1, has_memory=True),
    "four years, a lead that swings": Years(4, swing=0.2),
}
_STEADY = {"eight years, a steady lead": Years(), "four years, a steady lead": Years(4)}
_GROWING = {"eight years, a lead that grows": Years(lead=0.1, growth=0.12)}
COVERED = _STEADY | _GROWING | _CHANGING
# A lead that wanders has no level to return to, so there is no world of it in which the model is no better.
NO_BETTER = {name: replace(world, lead=0) for name, world in (_STEADY | _CHANGING).items() if not world.has_memory}
_SURE = _STEADY | _GROWING | {"eight years, steady, boosting fitted here": SlowLearner()}
POWER = _SURE | {"eight years, a small steady lead": Years(lead=0.3)} | _CHANGING


def _adopted(world, studies):
    return [world.study(seed).advice.action == "adopt" for seed in range(studies)]


def wrongly_adopted(setting, studies):
    return wrong_adoptions("by time: wrong adopt", setting, _adopted(NO_BETTER[setting], studies))


def covered(setting, studies):
    """The truth is the saving of the year after the table, and not that of the test's own years."""
    world = COVERED[setting]
    hits = []
    for seed in range(studies):
        study = world.study(seed)
        saving = study.models["model"].savings["rival"]
        _, next_saving = world.draw(seed)
        hits.append(saving.low <= next_saving * study.rows.test <= saving.high)
    return Line("by time: next year held", setting, np.mean(hits), least=0.92 if setting in _STEADY else 0.88)


def power(setting, studies):
    """A lead that swings may be gone next year, so it has no bound."""
    share_adopted = np.mean(_adopted(POWER[setting], studies))
    return Line("by time: power", setting, share_adopted, least=0.8 if setting in _SURE else None)
