"""Cases whose outcome takes time: a cohort with censoring, and dated rows whose rate changes with their age."""

import numpy as np
import pandas as pd
from scipy.special import expit

HORIZON = 24
TARGET = {"event": "event", "duration": "months", "within": HORIZON}
LAST_DAY = pd.Timestamp("2026-12-31")


def cohort(rng, rows, *, level=-1.0, spread=1.0, longest=48, leaving=0.01):
    """Return cases that began in the last `longest` months, and of which the share `leaving` drops out each month.

    `p` is the true probability of the event within the horizon, and `truth` the outcome that full follow-up would show.
    """
    x = rng.normal(size=rows)
    p = expit(level + spread * x)
    event_time = rng.exponential(HORIZON / -np.log1p(-p))
    age = rng.uniform(1, longest, rows)
    followed = np.minimum(age, rng.exponential(1 / leaving, rows)) if leaving else age
    return pd.DataFrame(
        {
            "x": x,
            "p": p,
            "event": (event_time <= followed).astype(int),
            "months": np.minimum(event_time, followed),
            "opened": (LAST_DAY - pd.to_timedelta(age * 30.44, "D")).normalize(),
            "truth": (event_time <= HORIZON).astype(int),
        }
    )


def dated_outcomes(rng, rows, rate_factor, *, level=-2.6, scores_know=False):
    """Return four years of rows whose probability of `y` is their score `p` times `rate_factor(age in months)`.

    With `scores_know`, the score includes that factor.
    """
    age = rng.uniform(0, 48, rows)
    score = expit(rng.normal(level, 1, rows))
    probability = np.clip(score * rate_factor(age), 0, 1)
    return pd.DataFrame(
        {
            "opened": (LAST_DAY - pd.to_timedelta(age * 30.44, "D")).normalize(),
            "p": probability if scores_know else score,
            "y": (rng.random(rows) < probability).astype(int),
        }
    )
