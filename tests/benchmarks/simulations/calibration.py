"""The calibration slope, its intercept and the net benefit: their coverage, and the `calibration` check's errors.

Each world has a column of probabilities, every row of which is tested, and no costs.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from tests.benchmarks.simulations.lines import Line
from tests.support import study_results

_HARM_RATIO = 4
_THRESHOLD = 0.2
_FRESH_ROWS = 2_000_000


class World(NamedTuple):
    """Rows whose true log odds are normal. The model's are theirs drawn towards the mean, by the calibration slope."""

    rows: int
    mean_log_odds: float = -1.0
    slope: float = 1.0
    group_size: int = 1
    """The rows of a group share their risk, and half of them share their outcome too."""
    is_weighted: bool = False
    """Positives are sampled at three times the rate of negatives, and each row's weight varies besides."""
    least_power: float | None = None

    def draw(self, rng, rows):
        group = np.arange(rows) // self.group_size
        log_odds = rng.normal(self.mean_log_odds, 1.8, rows)[group]
        draws = np.where(rng.random(rows) < 0.5, rng.random(rows)[group], rng.random(rows))
        if self.group_size == 1:
            draws = rng.random(rows)
        predicted = self.mean_log_odds + (log_odds - self.mean_log_odds) / self.slope
        return pd.DataFrame({"y": (draws < expit(log_odds)).astype(int), "p": expit(predicted), "group": group})

    def evaluate(self, seed):
        rng = np.random.default_rng(seed)
        if self.is_weighted:
            table = self.draw(rng, 4 * self.rows)
            table["w"] = np.where(table["y"], 1, 3) * rng.uniform(1, 4, len(table))
            table = table[rng.random(len(table)) < 1 / table["w"]]
        else:
            table = self.draw(rng, self.rows)
        return study_results(
            table if self.group_size > 1 else table.drop(columns="group"),
            models={"model": {"column": "p", "threshold": _THRESHOLD}},
            weight="w" if self.is_weighted else None,
            validation={"test": 1.0, "time": False, "group": "group" if self.group_size > 1 else False},
        )


SOUND = {
    "150 rows": World(150),
    "400 rows": World(400),
    "3,000 rows, 3%": World(3000, mean_log_odds=-5),
    "2,000 rows in groups of 20": World(2000, group_size=20),
    "about 400 weighted rows": World(400, is_weighted=True),
}
OFF = {
    "a slope of 1.37, 400 rows": World(400, slope=1.37),
    "a slope of 1.37, 1,500 rows": World(1500, slope=1.37, least_power=0.9),
    "a slope of 0.7, 400 rows": World(400, slope=0.7),
    "a slope of 0.7, 1,500 rows": World(1500, slope=0.7, least_power=0.9),
}


def _warning_line(claim, setting, studies, **bounds):
    findings = [study.findings["calibration"] for study in studies]
    by_slope = np.mean([finding.measured.get("slope_is_off", False) for finding in findings])
    rate = np.mean([finding.status == "warning" for finding in findings])
    return Line(claim, setting, rate, remark=f"by the slope {by_slope:.1%}", **bounds)


def sound(setting, n_studies):
    """The false alarms of the check, and the coverage of the three intervals, where the probabilities are right."""
    world = SOUND[setting]
    studies = [world.evaluate(seed) for seed in range(n_studies)]
    risks = expit(np.random.default_rng(0).normal(world.mean_log_odds, 1.8, _FRESH_ROWS))
    net_benefit = np.mean((risks >= _THRESHOLD) * (risks - (1 - risks) / _HARM_RATIO))

    lines = [_warning_line("false calibration", setting, studies, most=0.05)]
    for key, truth in {"calibration_slope": 1, "calibration_intercept": 0, "net_benefit": net_benefit}.items():
        estimates = [study.models["model"].test[key] for study in studies]
        covered = [estimate.low is not None and estimate.low <= truth <= estimate.high for estimate in estimates]
        lines.append(Line(key, setting, np.mean(covered), least=0.92))
    return lines


def found(setting, n_studies):
    """The power of the check, where the probabilities are too moderate or too extreme."""
    world = OFF[setting]
    studies = [world.evaluate(seed) for seed in range(n_studies)]
    return _warning_line("calibration found", setting, studies, least=world.least_power)
