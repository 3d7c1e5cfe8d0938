"""`seen_in_training` on a model of rates, whose rows have unequal exposures."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.ensemble import RandomForestRegressor

from tests.support import study_results

FEATURES = ["amount", "age", "power", "density"]


def policies(seed, rows=3000):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"amount": rng.gamma(3, 40, rows).round(2), "age": rng.integers(18, 80, rows)})
    table["power"] = rng.integers(50, 200, rows)
    table["density"] = rng.integers(1, 5000, rows)
    table["years"] = rng.uniform(0.05, 1, rows).round(3)
    return table.assign(y=rng.poisson(table["years"] * np.exp(-1 + (table["amount"] - 120) / 150)))


def status(model, rows):
    keys = {"kind": "regression", "loss": "poisson", "exposure": "years"}
    return study_results(rows, models={"m": model}, **keys).findings["seen_in_training"].status


def test_a_model_with_an_offset_passes_on_fresh_policies():
    table = policies(3)
    past = table[:2000]
    model = LGBMRegressor(objective="poisson", n_estimators=60, max_depth=2, verbose=-1, n_jobs=1)
    model.fit(past[FEATURES], past["y"], init_score=np.log(past["years"]))
    assert status(model, table[2000:]) == "passed"


@pytest.mark.parametrize(("first_row", "expected"), [(0, "failed"), (1000, "passed")])
def test_a_forest_fails_only_on_its_own_policies(first_row, expected):
    table = policies(0, 2000)
    past = table[:1000]
    model = RandomForestRegressor(10, min_samples_leaf=5, random_state=0)
    model.fit(past[FEATURES], past["y"] / past["years"] + 0.001, sample_weight=past["years"])
    assert status(model, table[first_row : first_row + 1000]) == expected
