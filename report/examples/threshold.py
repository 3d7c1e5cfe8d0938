"""Orders with a model's probability that each is returned."""

import numpy as np
import pandas as pd

from report.examples import as_csv
from report.examples.scored_cases import simulate_risks

_N_ORDERS = 6000


def make_files() -> dict[str, bytes]:
    """Return orders.csv."""
    rng = np.random.default_rng(0)
    risk, returned = simulate_risks(rng, _N_ORDERS, mean_log_odds=-2.2, spread=1.5)
    amount = rng.lognormal(4.7, 0.75, _N_ORDERS).round(2)
    return {"orders.csv": as_csv(pd.DataFrame({"amount": amount, "risk": risk, "returned": returned}))}
