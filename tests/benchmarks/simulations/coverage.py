"""`quantile_coverage`: how often it is raised on true 10% and 90% quantiles, and on a band that holds too few."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.stats import norm, poisson

from tests.benchmarks.simulations.lines import Line
from tests.support import study_results

_MODELS = {"m": {"column": "mean", "quantiles": {"0.1": "p10", "0.9": "p90"}}}
_HORIZON = 14


def _with_band(table, deviation, held):
    """Return the table with a central band that holds the share `held` of normal errors."""
    half_width = norm.ppf(0.5 + held / 2) * deviation
    return table.assign(p10=table["mean"] - half_width, p90=table["mean"] + half_width)


@dataclass(frozen=True)
class Table:
    """Rows whose errors are normal. Half of their variance may be shared by a group, or drift from day to day."""

    rows: int
    groups: int = 0
    days: int = 0
    weighted: bool = False

    def study(self, rng, held):
        errors = rng.normal(size=self.rows)
        table = pd.DataFrame({"mean": rng.normal(100, 5, self.rows)})
        keys = {}
        if self.groups:
            table["customer"] = np.arange(self.rows) % self.groups
            errors = (errors + rng.normal(size=self.groups)[table["customer"]]) / 2**0.5
            keys["validation"] = {"group": "customer"}
        if self.days:
            day = np.arange(self.rows) * self.days // self.rows
            shocks = lfilter([(1 - 0.9**2) ** 0.5], [1, -0.9], rng.normal(size=self.days + 50))[50:]
            errors = (errors + shocks[day]) / 2**0.5
            table["day"] = np.datetime64("2025-01-01") + day
            keys["validation"] = {"time": "day"}
        if self.weighted:
            table["w"] = rng.lognormal(0, 1, self.rows)
            keys["weight"] = "w"
        table = _with_band(table.assign(y=table["mean"] + errors), 1, held)
        return study_results(table, kind="regression", models=_MODELS, **keys)


@dataclass(frozen=True)
class Counts:
    """Poisson counts, many of which are 0 and tie with a quantile."""

    rate: float

    def study(self, rng, held):
        mean = rng.gamma(2, self.rate / 2, 1000)
        quantiles = {"p10": poisson.ppf(0.5 - held / 2, mean), "p90": poisson.ppf(0.5 + held / 2, mean)}
        table = pd.DataFrame({"y": rng.poisson(mean), "mean": mean, **quantiles})
        return study_results(table, kind="regression", models=_MODELS)


@dataclass(frozen=True)
class Forecast:
    """Daily series, forecast two weeks ahead."""

    series: int
    windows: int
    shared: float = 0
    """The share of the errors' variance that all the rows of a window have in common."""
    walks: bool = False
    """Each series' errors add up over a window, as those of a random walk do."""

    def study(self, rng, held):
        shape = (self.series, self.windows + 2, _HORIZON)
        errors = (1 - self.shared) ** 0.5 * rng.normal(size=shape) + self.shared**0.5 * rng.normal(size=(shape[1], 1))
        deviation = np.ones(shape)
        if self.walks:
            errors = errors.cumsum(axis=2)
            deviation = deviation.cumsum(axis=2) ** 0.5
        n_days = shape[1] * _HORIZON
        table = pd.DataFrame(
            {"shop": np.repeat(np.arange(self.series), n_days), "day": np.tile(np.arange(n_days), self.series)}
        )
        table["mean"] = rng.normal(100, 10, len(table))
        table = _with_band(table.assign(y=table["mean"] + errors.ravel()), deviation.ravel(), held)
        keys = {"time": "day", "series": ["shop"], "season": 7, "horizon": _HORIZON}
        validation = {"folds": 0, "test_windows": self.windows}
        return study_results(table, kind="forecast", models=_MODELS, validation=validation, **keys)


# Each world has the least power against a band that holds 50%, where it has enough independent rows for any.
WORLDS = {
    "50 rows": (Table(50), 0.8),
    "200 rows": (Table(200), 0.95),
    "500 rows with skewed weights": (Table(500, weighted=True), 0.95),
    "100 groups of 20": (Table(2000, groups=100), 0.95),
    "15 groups of 100": (Table(1500, groups=15), None),
    "180 days with lasting shocks": (Table(1800, days=180), None),
    "counts with a mean of 1": (Counts(1), None),
    "counts with a mean of 20": (Counts(20), 0.95),
    "1 series, 4 windows": (Forecast(1, 4), None),
    "1 series, 8 windows": (Forecast(1, 8), 0.8),
    "10 series, 4 windows": (Forecast(10, 4), 0.95),
    "10 series, 4 windows with a shared shock": (Forecast(10, 4, shared=0.2), None),
    "1 random walk, 4 windows": (Forecast(1, 4, walks=True), None),
    "10 random walks, 8 windows": (Forecast(10, 8, walks=True), 0.8),
}


def _share_raised(setting, n_studies, held):
    world, _ = WORLDS[setting]
    studies = (world.study(np.random.default_rng(seed), held) for seed in range(n_studies))
    return np.mean([study.findings["quantile_coverage"].status == "warning" for study in studies])


def false_alarms(setting, n_studies):
    line = Line("true quantiles doubted", setting, _share_raised(setting, n_studies, held=0.8), most=0.01)
    return line.allowing_for_chance(n_studies)


def found(setting, n_studies):
    _, least = WORLDS[setting]
    return Line("narrow band found", setting, _share_raised(setting, n_studies, held=0.5), least=least)
