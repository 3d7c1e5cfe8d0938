"""The checks that the test rows are new to the model, and to whoever tuned it."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

from tests.support import COSTS, LOGISTIC, scored_table, study_results
from tests.worlds import ordinary

MODEL = {"m": {"column": "p"}}
TREES = {"estimator": "sklearn.ensemble.ExtraTreesClassifier", "params": {"n_estimators": 12, "min_samples_leaf": 2}}


def test_dates_that_compete_fail_only_if_the_verdict_depends_on_them():
    swinging = ordinary.weekly_swings(np.random.default_rng(1)).table
    other_date = np.datetime64("2020-01-01") + np.random.default_rng(7).integers(900, size=len(swinging))
    finding = study_results(swinging.assign(d2=other_date), costs=COSTS, models={"m": TREES}).findings["time_ignored"]
    assert finding.status == "failed"
    assert finding.measured["columns"] == ["F_PEDIDO", "d2"]

    steady = scored_table(3000).assign(d1=swinging["F_PEDIDO"], d2=other_date)
    assert study_results(steady, costs=COSTS, models={"m": LOGISTIC}).advice.action == "adopt"


def test_customers_on_both_sides_of_a_given_split_fail():
    table = ordinary.returning_patients(np.random.default_rng(0)).table
    table["k"] = np.random.default_rng(5).random(len(table))
    study = study_results(table, costs=COSTS, models={"m": TREES}, validation={"test": "k > 0.7"})
    assert study.findings["group_overlap"].status == "failed"
    assert study.advice.action == "mend"


@pytest.mark.parametrize(("seed", "status"), [(0, "failed"), (1, "passed")])
def test_a_regressor_that_saw_these_rows(seed, status):
    seen, table = (
        scored_table(600, k).assign(y=lambda t: t["x"] + 5 * t["noise"])[["x", "amount", "y"]] for k in (seed, 0)
    )
    fitted = RandomForestRegressor(10, random_state=0).fit(seen[["x", "amount"]], seen["y"])
    assert study_results(table, kind="regression", models={"m": fitted}).findings["seen_in_training"].status == status


@pytest.mark.parametrize(("test", "separation"), [(0.5, 0.9), ("cross", 0.7)])
def test_a_new_seed_cannot_turn_the_same_data_into_an_adoption(test, separation):
    table = scored_table(500, separation=separation)
    keys = {"costs": COSTS, "models": MODEL, "validation": {"test": test}}
    seeds = {study_results(table, seed=seed, **keys).advice.action: seed for seed in range(12)}
    first = study_results(table, seed=seeds["wait"], **keys)
    again = study_results(table, seed=seeds["adopt"], past=[first], **keys)
    assert (again.findings["test_reused"].status, again.advice.action) == ("failed", "mend")
    assert study_results(table, seed=seeds["wait"], past=[first], **keys).findings["test_reused"].status == "passed"


@pytest.mark.parametrize(
    "keys",
    [
        {"costs": COSTS, "models": {"m": {"column": "p", "threshold": 0.2}}},
        {"kind": "regression", "target": "amount", "models": {"m": {"column": "estimate"}}},
    ],
)
def test_a_column_that_is_adopted_only_with_new_values_has_reused_the_test(keys):
    sound = scored_table(3000).assign(estimate=lambda rows: rows["amount"] * (0.5 + rows["noise"]))
    useless = sound.assign(p=sound["noise"], estimate=40 * sound["noise"])
    first = study_results(useless, **keys)
    second = study_results(sound, past=[first], **keys)
    assert (second.verdict.outcome, second.findings["test_reused"].status) == ("adopt", "warning")
    assert study_results(sound, past=[second], **keys).findings["test_reused"].status == "passed"
    # A model that is not adopted has gained nothing from the earlier test.
    assert study_results(useless, past=[second], **keys).findings["test_reused"].status == "passed"
