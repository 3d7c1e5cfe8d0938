"""In a test by time, a later row is a copy only if its amount repeats along with its features."""

import numpy as np
import pandas as pd
import pytest

from tests.support import study_results


@pytest.mark.parametrize(("is_copied", "status"), [(False, "passed"), (True, "warning")])
def test_a_later_row_with_the_same_features_is_a_copy_only_with_the_same_amount(is_copied, status):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(40, size=(800, 3)), columns=["a", "b", "c"])
    table["y"] = table["a"] + rng.normal(0, 5, len(table))
    repeated = ["a", "b", "c", "y"] if is_copied else ["a", "b", "c"]
    table.loc[740:, repeated] = table.loc[:59, repeated].to_numpy()
    table["day"] = pd.date_range("2022-01-01", periods=len(table))
    study = study_results(
        table,
        kind="regression",
        costs={"over": 1, "under": 1},
        models={"m": {"estimator": "sklearn.linear_model.Ridge"}},
        validation={"time": "day"},
    )
    assert study.findings["duplicate_rows"].status == status
