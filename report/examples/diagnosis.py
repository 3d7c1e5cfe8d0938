"""Subscribers, among whom one group does not behave as a linear model expects."""

import numpy as np
import pandas as pd

from report.examples import as_csv

_N_SUBSCRIBERS = 12_000


def make_files() -> dict[str, bytes]:
    """Return subscribers.csv. Idle subscribers tend to leave, except on the annual plan, where the busy ones do."""
    rng = np.random.default_rng(0)
    subscribers = pd.DataFrame(
        {
            "plan": rng.choice(["basic", "premium", "annual"], _N_SUBSCRIBERS, p=[0.55, 0.33, 0.12]),
            "days_idle": rng.integers(0, 60, _N_SUBSCRIBERS),
            "complaints": rng.poisson(0.8, _N_SUBSCRIBERS),
            "monthly_fee": rng.uniform(10, 40, _N_SUBSCRIBERS).round(2),
            "sex": rng.choice(["female", "male"], _N_SUBSCRIBERS),
        }
    )
    effect_of_a_day = np.where(subscribers["plan"] == "annual", -0.07, 0.09)
    log_odds = (
        -3.2
        + effect_of_a_day * (subscribers["days_idle"] - 30)
        + 0.7 * subscribers["complaints"]
        + 0.03 * subscribers["monthly_fee"]
    )
    subscribers["left"] = (log_odds + rng.logistic(size=_N_SUBSCRIBERS) > 0).astype(int)
    return {"subscribers.csv": as_csv(subscribers)}
