"""Every family of models predicts in a build, and in `apply`, just what its own library does."""

from collections.abc import Callable
from typing import NamedTuple

import catboost
import cloudpickle
import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import report
from report.predictions import store
from report.tasks.registry import task_of
from tests.project import run_cli

COLUMNS = ["unit price", "shop", "age", "carrier"]
# Neither the order of the categories nor that of the tiers is the sorted one.
CATEGORIES = {"carrier": pd.CategoricalDtype(["post", "courier", "locker"]), "shop": pd.CategoricalDtype([41, 7, 12])}
TIERS = ["low", "medium", "high"]


def orders(n_rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 80, n_rows),
            "carrier": rng.choice(CATEGORIES["carrier"].categories, n_rows),
            "shop": rng.choice(CATEGORIES["shop"].categories, n_rows),
            "unit price": rng.gamma(3, 40, n_rows).round(2),
        }
    )
    risk = table["unit price"] / 60 + 2 * (table["carrier"] == "post") - 2 * (table["shop"] == 7)
    risk += rng.normal(size=n_rows)
    for column in ("carrier", "shop", "unit price"):
        table[column] = table[column].mask(rng.random(n_rows) < 0.1)
    return table.assign(binary=(risk > 2).astype(int), multiclass=np.digitize(risk, [1, 3]), regression=risk.round(3))


PAST, RECENT, NEW = orders(500, 1), orders(150, 2), orders(30, 3)


def with_categories(table):
    return table[COLUMNS].astype(CATEGORIES)


def with_texts(table):
    """CatBoost takes neither floats nor gaps in a category."""
    shops = table["shop"].map(lambda shop: "nan" if np.isnan(shop) else str(int(shop)))
    return table[COLUMNS].assign(shop=shops, carrier=table["carrier"].fillna("nan"))


def as_read(table):
    return table[COLUMNS]


class Trained(NamedTuple):
    model: object
    predict: Callable
    """The library's own prediction for a table."""
    save: Callable
    """A function that saves the model in a folder, and returns the keys that load it."""


def estimator_output(model, task, prepare):
    method = model.predict if task == "regression" else model.predict_proba
    return lambda table: method(prepare(table))


def save_with(method, name, **keys):
    def save(folder):
        method(str(folder / name))
        return {"file": folder / name, **keys}

    return save


def pickled(model):
    return save_with(lambda file: joblib.dump(model, file), "model.joblib", trust=True)


def pipeline(task):
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["carrier", "shop"]), (SimpleImputer(), ["unit price", "age"])
    )
    model = make_pipeline(encode, Ridge() if task == "regression" else LogisticRegression(solver="newton-cg"))
    model.fit(as_read(PAST), PAST[task])
    save = save_with(lambda file: skops.io.dump(model, file), "model.skops", trust=True)
    return Trained(model, estimator_output(model, task, as_read), save)


def histogram_boosting(task):
    estimator = HistGradientBoostingRegressor if task == "regression" else HistGradientBoostingClassifier
    model = estimator(max_iter=5).fit(with_categories(PAST), PAST[task])
    return Trained(model, estimator_output(model, task, with_categories), pickled(model))


def lightgbm_estimator(task):
    estimator = lightgbm.LGBMRegressor if task == "regression" else lightgbm.LGBMClassifier
    model = estimator(n_estimators=5, min_data_per_group=5, verbose=-1, n_jobs=1).fit(with_categories(PAST), PAST[task])
    return Trained(model, estimator_output(model, task, with_categories), pickled(model))


def lightgbm_booster(task):
    params = {"objective": task, "num_class": 3 if task == "multiclass" else 1, "min_data_per_group": 5}
    data = lightgbm.Dataset(with_categories(PAST), PAST[task])
    model = lightgbm.train(params | {"verbose": -1, "num_threads": 1}, data, 5)
    return Trained(model, lambda table: model.predict(with_categories(table)), save_with(model.save_model, "model.txt"))


def xgboost_estimator(task):
    estimator = xgboost.XGBRegressor if task == "regression" else xgboost.XGBClassifier
    model = estimator(n_estimators=5, enable_categorical=True, n_jobs=1).fit(with_categories(PAST), PAST[task])
    return Trained(model, estimator_output(model, task, with_categories), save_with(model.save_model, "model.json"))


def xgboost_booster(task):
    params = {
        "binary": {"objective": "binary:logistic"},
        "multiclass": {"objective": "multi:softprob", "num_class": 3},
        "regression": {},
    }[task]

    def matrix(table):
        return xgboost.DMatrix(with_categories(table), table[task], enable_categorical=True)

    model = xgboost.train(params | {"nthread": 1}, matrix(PAST), 5)
    return Trained(model, lambda table: model.predict(matrix(table)), save_with(model.save_model, "model.ubj"))


def catboost_estimator(task):
    estimator = catboost.CatBoostRegressor if task == "regression" else catboost.CatBoostClassifier
    model = estimator(5, cat_features=["shop", "carrier"], verbose=False, allow_writing_files=False, thread_count=1)
    model.fit(with_texts(PAST), PAST[task])
    return Trained(model, estimator_output(model, task, with_texts), save_with(model.save_model, "model.cbm"))


class Service:
    """A model that has `predict` and nothing else."""

    def __init__(self, predict):
        self.predict = predict


def plain_object(task):
    predict = pipeline(task).predict
    model = Service(predict)
    return Trained(model, predict, cloudpickled(model))


def function(task):
    predict = pipeline(task).predict
    return Trained(predict, predict, cloudpickled(predict))


def cloudpickled(model):
    def save(folder):
        (folder / "model.pkl").write_bytes(cloudpickle.dumps(model))
        return {"file": folder / "model.pkl", "trust": True}

    return save


def mlflow_flavor(task):
    import mlflow.lightgbm

    trained = lightgbm_booster(task)
    save = save_with(lambda folder: mlflow.lightgbm.save_model(trained.model, folder, pip_requirements=[]), "model")
    return trained._replace(model=None, save=save)


def mlflow_generic(task):
    import mlflow.pyfunc

    predict = pipeline(task).predict

    class Wrapper(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            return predict(model_input)

    signature = mlflow.models.infer_signature(as_read(PAST).dropna().astype({"age": float}))

    def save(folder):
        mlflow.pyfunc.save_model(folder / "model", python_model=Wrapper(), signature=signature, pip_requirements=[])
        return {"file": (folder / "model").as_uri(), "trust": True}

    return Trained(None, predict, save)


IN_PYTHON = [
    *(pipeline, histogram_boosting, lightgbm_estimator, lightgbm_booster, xgboost_estimator, xgboost_booster),
    *(catboost_estimator, plain_object, function),
]
FORMS = [(family, "object") for family in IN_PYTHON]
FORMS += [(family, "file") for family in (*IN_PYTHON, mlflow_flavor, mlflow_generic)]


@pytest.mark.filterwarnings("ignore:::mlflow")
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize(("family", "form"), FORMS)
def test_a_model_predicts_as_its_library_does(family, form, task, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    trained = family(task)
    table = RECENT[[*sorted(COLUMNS), task]]
    new_rows = NEW[sorted(COLUMNS)]
    keys = {"estimator": trained.model} if form == "object" else trained.save(tmp_path)
    if task == "multiclass":
        table = table.assign(multiclass=pd.Categorical.from_codes(table[task], TIERS))
    if form == "file":  # A CSV file records neither a column's type nor the order of its categories.
        table.to_csv(table := tmp_path / "recent.csv", index=False)
        new_rows.to_csv(tmp_path / "new.csv", index=False)
        keys |= {"classes": TIERS} if task == "multiclass" else {}
    if task == "binary":
        keys["threshold"] = 0.5

    kind = "regression" if task == "regression" else "classification"
    built = report.evaluate(table, task, models={"m": keys}, kind=kind, validation={"test": 1.0}, jobs=1)
    predictions = store.read(next(built.folder.rglob("*.parquet")), task_of(built.results.studies["study"]))
    in_build = predictions.test.outputs["m"]
    if form == "file":
        decided = tmp_path / "decided.csv"
        run_cli("apply", built.folder, tmp_path / "new.csv", "--option", "m", "--trust", "--force", "--output", decided)
        applied = pd.read_csv(decided)
    else:
        applied = built.apply(new_rows, option="m", force=True)

    expected, expected_new = (np.asarray(trained.predict(rows)) for rows in (RECENT, NEW))
    if task == "regression":
        assert in_build == pytest.approx(expected, abs=1e-5)
        assert applied["score"].to_numpy() == pytest.approx(expected_new, abs=1e-5)
    elif task == "binary":
        assert in_build == pytest.approx(expected.reshape(len(RECENT), -1)[:, -1], abs=1e-6)
        assert applied["score"].to_numpy() == pytest.approx(expected_new.reshape(len(NEW), -1)[:, -1], abs=1e-6)
    else:
        by_tier = pd.DataFrame(in_build, columns=predictions.spec.classes)[TIERS]
        assert by_tier.to_numpy() == pytest.approx(expected, abs=1e-6)
        assert list(applied["decision"]) == [TIERS[code] for code in expected_new.argmax(axis=1)]
        assert applied["score"].to_numpy() == pytest.approx(expected_new.max(axis=1), abs=1e-6)
