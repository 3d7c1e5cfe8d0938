"""Tests that span only a few windows or dates, in which a model meets a rival."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtr

from tests.benchmarks.simulations.lines import Line, wrong_adoptions
from tests.support import COSTS, LOGISTIC, study_results

_HORIZON = 13
_ROWS_PER_DATE = 1500
_POSITIVE_RATE = 0.15
_SEPARATION = 1.8
_THRESHOLD = 1.0
_SWING = 0.2


@dataclass(frozen=True)
class Windows:
    """Two forecasts with independent normal errors. The rival's have a spread of 5, and the model's `lead` less."""

    n_windows: int
    lead: float = 3

    def study(self, seed):
        rng = np.random.default_rng(seed)
        y = rng.normal(500, 60, 52 + self.n_windows * _HORIZON)
        table = pd.DataFrame({"week": range(len(y)), "y": y})
        table["model"] = rng.normal(y, 5 - self.lead)
        table["rival"] = rng.normal(y, 5)
        return study_results(
            table,
            kind="forecast",
            time="week",
            horizon=_HORIZON,
            validation={"folds": 0, "test_windows": self.n_windows},
            models={"model": {"column": "model"}},
            baselines={"rival": {"column": "rival"}},
        )

    @property
    def saving_per_row(self):
        return self.lead * (2 / np.pi) ** 0.5


@dataclass(frozen=True)
class Dates:
    """Each date favours one of two scores. The model separates the classes by `lead` more. No key names the dates."""

    n_dates: int
    lead: float = 1.5
    with_hours: bool = False
    fitted: bool = False
    """The model is fitted here on its score, and both thresholds are tuned."""

    def study(self, seed):
        rng = np.random.default_rng(seed)
        day = np.arange(self.n_dates).repeat(_ROWS_PER_DATE)
        y = (rng.random(len(day)) < _POSITIVE_RATE).astype(int)
        favour = rng.normal(0, _SWING, self.n_dates)[day]
        table = pd.DataFrame({"date": pd.Timestamp("2025-01-06") + pd.to_timedelta(28 * day, "D"), "y": y})
        table["model"] = rng.normal((_SEPARATION + self.lead + favour) * y)
        table["rival"] = rng.normal((_SEPARATION - favour) * y)
        if self.with_hours:
            table["date"] += pd.to_timedelta(rng.integers(24, size=len(day)), "h")
        if self.fitted:
            options = {"models": {"model": LOGISTIC}, "baselines": {"rival": {"column": "rival"}}}
            return study_results(table, seed=seed, costs=COSTS, features=["model"], **options)
        return study_results(
            table,
            seed=seed,
            costs=COSTS,
            models={"model": {"column": "model", "threshold": _THRESHOLD}},
            baselines={"rival": {"column": "rival", "threshold": _THRESHOLD}},
        )

    @property
    def saving_per_row(self):
        """Over all dates to come. Both scores raise as many false alarms, so only the misses differ."""
        rival_recall, model_recall = ndtr((_SEPARATION + np.array([0, self.lead]) - _THRESHOLD) / np.hypot(1, _SWING))
        return _POSITIVE_RATE * COSTS["false_negative"] * (model_recall - rival_recall)


WORLDS = {
    "three windows": Windows(3),
    "six windows": Windows(6),
    "three dates": Dates(3),
    "three dates, with the time of day": Dates(3, with_hours=True),
}
# A split by time leaves one of four dates to the test, so only the earlier dates show how the lead changes.
FITTED = {
    "three dates, fitted here": Dates(3, fitted=True),
    "four dates, fitted here, so one in the test": Dates(4, fitted=True),
}


def wrongly_adopted(setting, studies):
    world = replace((WORLDS | FITTED)[setting], lead=0)
    adopted = [world.study(seed).advice.action == "adopt" for seed in range(studies)]
    return wrong_adoptions("short: wrong adopt", setting, adopted)


def covered(setting, studies):
    world, hits = WORLDS[setting], []
    for study in map(world.study, range(studies)):
        saving = study.models["model"].savings["rival"]
        hits.append(saving.low <= world.saving_per_row * study.rows.test <= saving.high)
    return Line("short: coverage", setting, np.mean(hits), least=0.92)


def power(setting, studies):
    adopted = [(WORLDS | FITTED)[setting].study(seed).advice.action == "adopt" for seed in range(studies)]
    return Line("short: power", setting, np.mean(adopted), least=0.5)
