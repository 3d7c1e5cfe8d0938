"""Scored insurance claims that arrive day by day, and scored sales leads that come in lists."""

import numpy as np
import pandas as pd

from report.examples import as_csv
from report.examples.scored_cases import simulate_risks

_N_DAYS = 60
_CLAIMS_PER_DAY = 200
_N_LISTS = 200
_LEADS_PER_LIST = 30


def make_files() -> dict[str, bytes]:
    """Return claims.csv and leads.csv."""
    rng = np.random.default_rng(0)
    days = pd.date_range("2026-03-01", periods=_N_DAYS).repeat(_CLAIMS_PER_DAY)
    risk, fraud = simulate_risks(rng, len(days), mean_log_odds=-2.8, spread=1.6)
    lists = np.repeat([f"L{number:03}" for number in range(_N_LISTS)], _LEADS_PER_LIST)
    score, bought = simulate_risks(rng, len(lists), mean_log_odds=-2.0, spread=1.3)
    return {
        "claims.csv": as_csv(pd.DataFrame({"received": days, "risk": risk, "fraud": fraud})),
        "leads.csv": as_csv(pd.DataFrame({"list": lists, "score": score, "bought": bought})),
    }
