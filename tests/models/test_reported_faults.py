"""Situations from the libraries' public bug reports, in which a model silently predicts otherwise than it should."""

import sys
from types import SimpleNamespace

import catboost
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import report
from report import InputError
from report.predictions import store
from report.tasks.registry import task_of
from tests.project import run_cli
from tests.support import evaluate_study

QUIET = {"verbose": False, "allow_writing_files": False, "thread_count": 1}
ALL_TESTED = {"validation": {"test": 1.0}}
NUMBERS = ["x", "shop"]


def sales(n_rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.normal(size=n_rows).round(3), "shop": rng.choice([7, 12, 104], n_rows)})
    return table.assign(y=rng.poisson(np.exp(1 + table["x"] / 3 + (table["shop"] == 7))))


PAST, RECENT = sales(300, 1), sales(90, 2)


def padded(table):
    return table.assign(shop=table["shop"].astype(str).str.zfill(3))


def assert_predicts(keys, table, expected, folder, suffix="csv"):
    """Check a model's predictions for a table in a file, in the build and in `apply`."""
    file = folder / f"recent.{suffix}"
    getattr(table, f"to_{suffix}")(file, index=False)
    built = report.evaluate(file, "y", models={"m": keys}, kind="regression", jobs=1, **ALL_TESTED)
    predictions = store.read(next(built.folder.rglob("*.parquet")), task_of(built.results.studies["study"]))
    assert predictions.test.outputs["m"] == pytest.approx(np.asarray(expected), abs=1e-5)
    run_cli("apply", built.folder, file, "--option", "m", "--trust", "--force", "--output", folder / "decided.csv")
    assert pd.read_csv(folder / "decided.csv")["score"].to_numpy() == pytest.approx(np.asarray(expected), abs=1e-5)


def encoding(*steps):
    """Return a transformer that puts the shop through these steps, and then encodes it."""
    encode = make_pipeline(*steps, OneHotEncoder(handle_unknown="ignore"))
    return make_column_transformer((encode, ["shop"]), remainder="passthrough")


# CatBoost


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("in_table", "in_training"),
    [
        pytest.param(lambda shop: shop == 7, lambda shop: shop == 7, id="Booleans"),
        pytest.param(lambda shop: shop == 7, lambda shop: (shop == 7).astype(str), id="Booleans as text"),
        pytest.param(lambda shop: shop, lambda shop: shop.astype(float).astype(str), id="floats as text"),
        pytest.param(lambda shop: shop.map("{:03}".format), lambda shop: shop.map("{:03}".format), id="leading zeros"),
    ],
)
def test_catboost_gets_codes_as_they_were_spelt_in_training(in_table, in_training, suffix, tmp_path):
    past, recent = (table[NUMBERS].assign(shop=in_training(table["shop"])) for table in (PAST, RECENT))
    model = catboost.CatBoostRegressor(10, cat_features=["shop"], **QUIET).fit(past, PAST["y"])
    model.save_model(str(tmp_path / "model.cbm"))
    table = RECENT.assign(shop=in_table(RECENT["shop"]))
    assert_predicts({"file": tmp_path / "model.cbm"}, table, model.predict(recent), tmp_path, suffix)


def test_a_plain_catboost_model_of_counts_predicts_counts_and_not_their_logarithm(tmp_path):
    model = catboost.CatBoost({"iterations": 5, "loss_function": "Poisson", **QUIET}).fit(PAST[NUMBERS], PAST["y"])
    assert_predicts(model, RECENT, np.exp(model.predict(RECENT[NUMBERS])), tmp_path)


def test_a_catboost_model_of_the_mean_and_the_variance_is_judged_on_the_mean(tmp_path):
    model = catboost.CatBoostRegressor(5, loss_function="RMSEWithUncertainty", **QUIET).fit(PAST[NUMBERS], PAST["y"])
    assert_predicts(model, RECENT, model.predict(RECENT[NUMBERS])[:, 0], tmp_path)


# scikit-learn, and libraries that follow it


@pytest.mark.parametrize("steps", [(), (SimpleImputer(strategy="constant", missing_values=None),)])
def test_a_model_that_knows_gaps_as_none_gets_none(steps, tmp_path):
    def with_gaps(table):
        return table.assign(shop=pd.Series([{12: "north", 104: "south"}.get(s) for s in table["shop"]], dtype=object))

    model = make_pipeline(encoding(*steps), Ridge()).fit(with_gaps(PAST)[NUMBERS], PAST["y"])
    assert_predicts(model, with_gaps(RECENT), model.predict(with_gaps(RECENT)[NUMBERS]), tmp_path)


def unchanged(rows):
    return rows


@pytest.mark.parametrize(
    "steps",
    [
        pytest.param([encoding(SimpleImputer(strategy="most_frequent", add_indicator=True))], id="indicator"),
        pytest.param([FunctionTransformer(unchanged), encoding()], id="own code"),
    ],
)
@pytest.mark.parametrize("spell", [padded, lambda table: table.astype({"shop": str})])
def test_codes_reach_an_encoder_as_text_through_earlier_steps(steps, spell, tmp_path):
    model = make_pipeline(*steps, Ridge()).fit(spell(PAST)[NUMBERS], PAST["y"])
    assert_predicts(model, spell(RECENT), model.predict(spell(RECENT)[NUMBERS]), tmp_path)


class Sampler(TransformerMixin, BaseEstimator):
    """A stand-in for a sampler of imbalanced-learn."""

    def fit(self, rows, target):
        return self

    def fit_resample(self, rows, target):
        return rows, target

    def transform(self, rows):
        return rows


def test_a_pipeline_picks_its_own_columns_after_a_sampler():
    model = Pipeline([("sample", Sampler()), ("encode", encoding()), ("fit", Ridge())])
    built = report.evaluate(padded(PAST), "y", models={"m": model}, kind="regression", features=NUMBERS, jobs=1)
    assert built.metrics["study.m.r2"] > 0.5


class MeanEncoder(TransformerMixin, BaseEstimator):
    """A stand-in for an encoder of category_encoders, which gives the overall mean for a value that it never saw."""

    __module__ = "category_encoders.target_encoder"

    def __init__(self, cols):
        self.cols = cols

    def fit(self, rows, target):
        self.feature_names_in_ = list(rows.columns)
        self.means_ = target.groupby(rows["shop"]).mean()
        return self

    def transform(self, rows):
        return rows.assign(shop=rows["shop"].map(self.means_).fillna(self.means_.mean()))


def test_an_encoder_of_category_encoders_gets_its_leading_zeros(tmp_path):
    model = make_pipeline(MeanEncoder(["shop"]), Ridge()).fit(padded(PAST)[NUMBERS], PAST["y"])
    assert_predicts(model, padded(RECENT), model.predict(padded(RECENT)[NUMBERS]), tmp_path)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: FixedThresholdClassifier(model, threshold=0.3),
        lambda model: FixedThresholdClassifier(FrozenEstimator(model), threshold=0.3),
        lambda model: make_pipeline(FrozenEstimator(model)),
    ],
)
def test_a_trained_model_in_a_wrapper_that_needs_no_fitting_is_judged_as_it_is(wrap):
    model = LogisticRegression().fit(PAST[["x"]], PAST["y"] > 3)
    table = RECENT.assign(y=RECENT["y"] > 3)
    outputs = evaluate_study(table, models={"m": wrap(model)}, **ALL_TESTED).predictions.test.outputs
    assert outputs["m"] == pytest.approx(model.predict_proba(RECENT[["x"]])[:, 1])


# Functions and statsmodels


def test_predictions_that_come_back_sorted_are_put_back_in_the_order_of_the_rows(tmp_path):
    assert_predicts(lambda rows: np.exp(rows.sort_values("shop")["x"]), RECENT, np.exp(RECENT["x"]), tmp_path)


class LinearResults:
    """A stand-in for the results of `statsmodels.api.OLS`, which multiply whatever they get by their parameters."""

    __module__ = "statsmodels.regression.linear_model"

    def __init__(self, design, params):
        self.model = SimpleNamespace(data=SimpleNamespace(orig_exog=design))
        self.params = params

    def predict(self, rows):
        return np.asarray(rows) @ self.params


def test_a_statsmodels_result_gets_its_constant_and_its_columns_in_the_order_of_training(tmp_path):
    results = LinearResults(PAST.assign(const=1.0)[["const", "shop", "x"]], [6, -0.03, 2])
    assert_predicts(results, RECENT, 6 - 0.03 * RECENT["shop"] + 2 * RECENT["x"], tmp_path)


# MLflow


@pytest.fixture
def mlflow(monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    import mlflow.pyfunc
    import mlflow.sklearn

    return mlflow


@pytest.mark.filterwarnings("ignore:::mlflow")
def test_two_mlflow_models_each_run_their_own_version_of_a_module(mlflow, tmp_path):
    class Scorer(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            import shop_settings

            return expit(shop_settings.SLOPE * model_input["x"])

    slopes = {"old": 1, "new": 2}
    for name, slope in slopes.items():
        (tmp_path / "shop_settings.py").write_text(f"SLOPE = {slope}")
        code_paths = [str(tmp_path / "shop_settings.py")]
        mlflow.pyfunc.save_model(tmp_path / name, python_model=Scorer(), code_paths=code_paths, pip_requirements=[])
    search_path = list(sys.path)

    models = {name: {"file": tmp_path / name, "trust": True} for name in slopes}
    outputs = evaluate_study(RECENT.assign(y=RECENT["y"] > 3), models=models).predictions.test.outputs
    old_logits, new_logits = (np.log(outputs[name] / (1 - outputs[name])) for name in slopes)
    assert new_logits == pytest.approx(2 * old_logits)
    assert "shop_settings" not in sys.modules
    assert sys.path == search_path


@pytest.mark.filterwarnings("ignore:::mlflow")
def test_a_signature_names_the_columns_of_a_model_that_was_trained_on_an_array(mlflow, tmp_path):
    model = Ridge().fit(PAST[NUMBERS].to_numpy(), PAST["y"])
    signature = mlflow.models.infer_signature(PAST[NUMBERS])
    mlflow.sklearn.save_model(model, tmp_path / "model", signature=signature, pip_requirements=[])
    expected = model.predict(RECENT[NUMBERS].to_numpy())
    assert_predicts({"file": tmp_path / "model", "trust": True}, RECENT[["shop", "x", "y"]], expected, tmp_path)


@pytest.mark.filterwarnings("ignore:::mlflow")
def test_a_signature_keeps_codes_as_text_and_explains_a_gap_among_whole_numbers(mlflow, tmp_path):
    class Scorer(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            return model_input["floor"] + 5.0 * (model_input["shop"] == "007")

    table = padded(RECENT).assign(floor=np.arange(len(RECENT)) % 3)
    signature = mlflow.models.infer_signature(table[["shop", "floor"]])
    mlflow.pyfunc.save_model(tmp_path / "model", python_model=Scorer(), signature=signature, pip_requirements=[])
    keys = {"file": tmp_path / "model", "trust": True}
    assert_predicts(keys, table, table["floor"] + 5 * (RECENT["shop"] == 7), tmp_path)
    with pytest.raises(InputError, match="only whole numbers in 'floor', which has missing values"):
        assert_predicts(keys, table.assign(floor=table["floor"].mask(table["x"] > 1)), [], tmp_path)


@pytest.mark.filterwarnings("ignore:::mlflow")
def test_a_classifier_that_mlflow_has_loaded_gives_probabilities_and_not_labels(mlflow, tmp_path):
    model = LogisticRegression().fit(PAST[["x"]], PAST["y"] > 3)
    mlflow.sklearn.save_model(model, tmp_path / "model", pip_requirements=[])
    models = {"m": mlflow.pyfunc.load_model(tmp_path / "model")}
    outputs = evaluate_study(RECENT.assign(y=RECENT["y"] > 3), models=models, **ALL_TESTED).predictions.test.outputs
    assert outputs["m"] == pytest.approx(model.predict_proba(RECENT[["x"]])[:, 1])
