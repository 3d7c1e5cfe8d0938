"""Native categories, shared preprocessing, threads, and the estimate of the time that is left."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from report.models import preprocess, runner
from report.models.adapters import scikit_learn
from report.models.runner import Runner
from tests.support import LINEAR, evaluate_study

BOOSTING = {
    "estimator": "sklearn.ensemble.HistGradientBoostingRegressor",
    "params": {"max_iter": 15, "random_state": 0},
}


def shops(rows=900):
    rng = np.random.default_rng(0)
    shop = rng.integers(12, size=rows)
    size = rng.normal(size=rows)
    table = pd.DataFrame({"size": size, "shop": [f"shop {letter}" for letter in np.array(list("abcdefghijkl"))[shop]]})
    table["y"] = size + 3 * (shop % 2) + rng.normal(size=rows)
    table.loc[::9, "size"] = np.nan
    return table.assign(held_out=np.arange(rows) >= rows * 2 // 3)


def outputs_on_test_rows(table, models, runner=None):
    validation = {"test": "held_out", "folds": 2, "group": False}
    evaluation = evaluate_study(table, kind="regression", models=models, validation=validation, runner=runner)
    return evaluation.predictions.test.outputs


def test_boosting_predicts_as_scikit_learn_does_with_its_own_categories():
    table = shops()
    features = table[["size", "shop"]].astype({"shop": "category"})
    train = ~table["held_out"]
    own = HistGradientBoostingRegressor(**BOOSTING["params"]).fit(features[train], table["y"][train])
    assert outputs_on_test_rows(table, {"m": BOOSTING})["m"] == pytest.approx(own.predict(features[~train]))


@pytest.mark.parametrize("extra", ["empty", "many", "text", "date"])
def test_boosting_keeps_its_categories_beside_columns_that_need_encoding(extra):
    table = shops()
    rng = np.random.default_rng(1)
    words = ["late", "parcel", "never", "came", "broken", "happy", "refund", "please", "wrong", "size", "thanks"]
    column = {
        "empty": np.where(table["held_out"], rng.normal(size=len(table)), np.nan),
        "many": [f"street {number}" for number in rng.integers(60, size=len(table))],
        "text": [" ".join(rng.choice(words, 8)) for _ in range(len(table))],
        "date": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=len(table)), "D"),
    }[extra]
    table.insert(0, "extra", column)
    model = BOOSTING | {"features": ["extra", "size", "shop"], "params": {"max_iter": 30}}
    errors = outputs_on_test_rows(table, {"m": model})["m"] - table["y"][table["held_out"]]
    assert errors.std() < 1.3  # Without the shop it would be 1.8.


def test_models_share_a_folds_preprocessing_and_predict_as_they_would_alone(monkeypatch):
    made = []
    make_preprocessor = preprocess.make_preprocessor

    def counting(training, *args, **options):
        made.append(len(training))
        return make_preprocessor(training, *args, **options)

    monkeypatch.setattr(preprocess, "make_preprocessor", counting)
    overwriting = LINEAR | {"params": {"copy_X": False}}
    ridge = {"estimator": "sklearn.linear_model.Ridge"}
    alone = outputs_on_test_rows(shops(), {"ridge": ridge})
    n_alone = made.count(600)
    made.clear()
    together = outputs_on_test_rows(shops(), {"first": overwriting, "ridge": ridge})
    assert made.count(600) == n_alone
    assert np.array_equal(together["ridge"], alone["ridge"])


@pytest.mark.parametrize(
    "model",
    [
        BOOSTING | {"params": {"max_iter": 3}},
        {"estimator": "sklearn.ensemble.RandomForestRegressor", "params": {"n_estimators": 8, "max_depth": 5}},
    ],
)
def test_threads_do_not_change_the_predictions(monkeypatch, model):
    monkeypatch.setattr(scikit_learn, "_MIN_ROWS_FOR_THREADED_BOOSTING", 100)
    table = shops(12_000)
    models = {"m": model}
    with threadpool_limits(2, user_api="openmp"):
        threaded = outputs_on_test_rows(table, models, Runner(cache=False))
    assert np.array_equal(threaded["m"], outputs_on_test_rows(table, models)["m"])


def test_the_time_left_goes_by_each_models_own_pace(monkeypatch):
    ticks = iter([0, 1, 11, 12])
    monkeypatch.setattr(runner.time, "monotonic", lambda: next(ticks, 12))
    clock = runner._Clock(Counter(quick=3, slow=3))
    clock.finish("quick")
    assert clock.seconds_left is None
    clock.finish("slow")
    assert clock.seconds_left == 2 * 1 + 2 * 10
    clock.finish("quick")
    assert clock.seconds_left == 1 + 2 * 10
