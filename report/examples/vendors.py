"""Payments with the fraud scores of two vendors, of which the cheaper one does not always answer."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from report.examples import as_csv
from report.examples.scored_cases import simulate_risks

_N_PAYMENTS = 20_000
_SHARE_ANSWERED = 0.7


def make_files() -> dict[str, bytes]:
    """Return payments.csv. Where it answers, the basic vendor is nearly as good as the premium one."""
    rng = np.random.default_rng(0)
    risk, fraud = simulate_risks(rng, _N_PAYMENTS, mean_log_odds=-4.0, spread=2.2)
    basic_score = expit(logit(risk) + rng.normal(0, 0.3, _N_PAYMENTS)).round(3)
    basic_score[rng.random(_N_PAYMENTS) > _SHARE_ANSWERED] = np.nan
    payments = pd.DataFrame({"basic_score": basic_score, "premium_score": risk, "fraud": fraud})
    return {"payments.csv": as_csv(payments)}
