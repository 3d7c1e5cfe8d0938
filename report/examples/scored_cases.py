"""Made-up risks and outcomes, for the examples in which a model has already scored the rows."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit


def simulate_risks(
    rng: np.random.Generator, n_cases: int, *, mean_log_odds: float, spread: float
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Return each case's true probability of being a positive, and its outcome as 1 or 0.

    The log odds are normal, with the standard deviation `spread`. A wider spread makes the classes easier to separate.
    """
    risk = expit(rng.normal(mean_log_odds, spread, n_cases)).round(3)
    return risk, (rng.random(n_cases) < risk).astype(np.int64)
