"""Loans, many of which have been followed for less than two years."""

import numpy as np
import pandas as pd

from report.examples import as_csv

_N_LOANS = 5000
_HORIZON_MONTHS = 24


def make_files() -> dict[str, bytes]:
    """Return loans.csv. Its score is the true risk, and the length of the follow-up is unrelated to that."""
    rng = np.random.default_rng(0)
    defaults_per_month = rng.lognormal(-5.5, 1.2, _N_LOANS)
    months_to_default = np.ceil(rng.exponential(1 / defaults_per_month))
    months_followed = rng.integers(1, 61, _N_LOANS)
    loans = pd.DataFrame(
        {
            "risk_24_months": (1 - np.exp(-_HORIZON_MONTHS * defaults_per_month)).round(4),
            "months": np.minimum(months_to_default, months_followed).astype(int),
            "defaulted": (months_to_default <= months_followed).astype(int),
        }
    )
    return {"loans.csv": as_csv(loans)}
