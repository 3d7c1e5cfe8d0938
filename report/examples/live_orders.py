"""Half a year of made-up orders with two models' scores, for the examples about running reports regularly."""

import numpy as np
import pandas as pd
from scipy.special import expit

_FIRST_DAY = pd.Timestamp("2026-01-01")
_N_DAYS = 181


def make_live_orders(n_orders: int) -> pd.DataFrame:
    """Return orders from January to June 2026, oldest first. The two models' scores are about equally good."""
    rng = np.random.default_rng(0)
    days = np.sort(rng.integers(_N_DAYS, size=n_orders))
    amount = rng.lognormal(4.8, 0.7, n_orders)
    log_odds = -2.4 + 0.4 * (np.log(amount) - 4.8) + rng.normal(0, 1.6, n_orders)
    live_log_odds = log_odds + rng.normal(0, 0.2, n_orders)
    challenger_log_odds = live_log_odds + rng.normal(0, 0.05, n_orders)
    return pd.DataFrame(
        {
            "ordered": _FIRST_DAY + pd.to_timedelta(days, unit="D"),
            "amount": amount.round(2),
            "live_score": expit(live_log_odds).round(3),
            "challenger_score": expit(challenger_log_odds).round(3),
            "returned": rng.binomial(1, expit(log_odds)),
        }
    )


def make_scored_orders(n_orders: int) -> pd.DataFrame:
    """Return undated orders with a single column of scores."""
    orders = make_live_orders(n_orders).rename(columns={"live_score": "score"})
    return orders[["amount", "score", "returned"]]
