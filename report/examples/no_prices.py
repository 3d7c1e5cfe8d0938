"""Patients with a model's probability that each relapses."""

import numpy as np
import pandas as pd

from report.examples import as_csv
from report.examples.scored_cases import simulate_risks


def make_files() -> dict[str, bytes]:
    """Return patients.csv."""
    risk, relapsed = simulate_risks(np.random.default_rng(0), 4000, mean_log_odds=-2.8, spread=1.5)
    return {"patients.csv": as_csv(pd.DataFrame({"risk": risk, "relapsed": relapsed}))}
