"""How often a learning curve proves that its last doubling gained, where more data helps and where it hardly can."""

import numpy as np
import pandas as pd
from scipy.special import expit

from tests.benchmarks.simulations.lines import Line
from tests.support import COSTS, LOGISTIC, study_results

# Each world has its number of features, and the most often that a gain may be proven if there is none to speak of.
WORLDS = {"2,000 rows, 1 feature": (1, 0.025), "2,000 rows, 100 features": (100, None)}


def _gain_is_proven(n_features, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(2000, n_features))).add_prefix("x")
    table["y"] = rng.binomial(1, expit(2 * table.sum(axis=1) / n_features**0.5 - 2))
    study = study_results(table, costs=COSTS, models={"m": LOGISTIC}, learning_curve=True, seed=seed)
    return study.learning_curve[-1].gain.is_proven


def more_data_helps(setting, n_studies):
    n_features, most = WORLDS[setting]
    share = np.mean([_gain_is_proven(n_features, seed) for seed in range(n_studies)])
    return Line("more data said to help", setting, share, most=most).allowing_for_chance(n_studies)
