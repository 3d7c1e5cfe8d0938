"""What a user's model declares is honoured, and the keys `classes`, `transform` and `reversed` say the rest."""

import pickle
import re
import tomllib
import zlib

import catboost
import joblib
import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
import xgboost
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_selector, make_column_transformer
from sklearn.ensemble import IsolationForest, RandomForestRegressor, StackingClassifier, VotingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import report
from report import InputError
from report.console import SilentProgress
from report.errors import Problems
from report.starter.check import describe_config
from tests.project import run_cli
from tests.support import COSTS, evaluate_study, scored_table

PAST, RECENT = (scored_table(600, seed).drop(columns="p") for seed in (1, 2))
NUMBERS = ["x", "amount"]
ALL_TESTED = {"validation": {"test": 1.0}}
SPLIT = {"validation": {"test": "late", "folds": 2}}
BOTH = pd.concat([PAST.assign(late=False), RECENT.assign(late=True)], ignore_index=True)


def outputs(data, model, **keys):
    return evaluate_study(data, models={"m": model}, **ALL_TESTED | keys).predictions.test.outputs["m"]


def check_output(data, model, **keys):
    study = {"kind": "classification", "data": data, "target": "y", "models": {"m": model}} | keys
    return " ".join(describe_config(report.Config(studies={"s": study}), Problems(), SilentProgress()).split())


def logistic():
    return LogisticRegression(solver="newton-cg")


# Functions and types of frame


def risk(rows, shift=0.0):
    return 1 / (1 + np.exp(shift - rows["x"]))


def test_a_function_gets_every_column_but_the_target_and_apply_needs_only_those_it_reads():
    def by_id(rows):
        assert "y" not in rows
        return rows["order id"].str[1:].astype(float) / 1000

    table = RECENT.assign(**{"order id": [f"A{number}" for number in range(600)], "ref": np.arange(600) + 5000})
    built = report.evaluate(table, "y", models={"m": {"estimator": by_id, "threshold": 0.3}}, costs=COSTS)
    assert built.metrics["study.m.auc"] == pytest.approx(roc_auc_score(table["y"], np.arange(600)))
    applied = built.apply(table.drop(columns=["y", "ref"]), option="m", force=True)
    assert list(applied["score"]) == pytest.approx(np.arange(600) / 1000)


def test_a_function_gets_its_params():
    assert outputs(RECENT, {"estimator": risk, "params": {"shift": 2}}) == pytest.approx(risk(RECENT, 2))


@pytest.mark.parametrize(
    ("function", "output"),
    [
        (risk, "probability"),
        (lambda rows: rows["x"], "score"),
        (lambda rows: rows["x"] > 0, "label"),
        (lambda rows: (rows["x"] > 0).astype(float).tolist(), "label"),
        (lambda rows: pd.DataFrame({"1": risk(rows), "0": 1 - risk(rows)}), "probability"),
    ],
)
def test_the_type_of_a_functions_output_follows_from_its_values(function, output):
    option = evaluate_study(RECENT, costs=COSTS, models={"m": function}).study.models["m"]
    assert option.output == output
    assert option.test["precision"].value > 1.2 * RECENT["y"].mean()


def test_a_model_gets_a_polars_frame_with_its_own_types_if_the_user_passed_one():
    table = pl.from_pandas(RECENT).with_columns(
        pl.col("region").cast(pl.Categorical), count=pl.when(pl.col("x") > 0).then(pl.lit(3, pl.Int16))
    )

    def score(rows):
        assert rows.schema == table.drop("y").schema
        return rows.select(pl.col("x") + pl.col("count").fill_null(0)).to_series()

    expected = RECENT["x"] + 3 * (RECENT["x"] > 0)
    assert outputs(table, {"estimator": score, "threshold": 0}) == pytest.approx(expected)


def test_a_model_of_an_array_gets_its_columns_by_position_and_that_is_said():
    model = logistic().fit(PAST[NUMBERS].to_numpy(), PAST["y"])
    table = RECENT[[*NUMBERS, "y"]]
    assert outputs(table, model) == pytest.approx(model.predict_proba(RECENT[NUMBERS].to_numpy())[:, 1])
    assert "gets 'x', 'amount' by position" in check_output(table, model)
    page = report.evaluate(table, "y", models={"m": model}, formats="html").html.read_text("utf-8")
    assert "so it got “x” and “amount”, in that order" in page
    with pytest.raises(InputError, match="trained on 2 columns without names, and would get 4"):
        outputs(RECENT, model)


def test_a_column_that_a_pipeline_drops_is_not_needed_even_if_it_is_the_target():
    model = make_pipeline(make_column_transformer((StandardScaler(), NUMBERS)), logistic()).fit(PAST, PAST["y"])
    assert outputs(RECENT[[*NUMBERS, "y"]], model) == pytest.approx(model.predict_proba(RECENT)[:, 1])


# Missing values and categories


@pytest.mark.parametrize("word", ["-999", "unknown"])
def test_the_configs_missing_words_reach_a_saved_model(word, tmp_path):
    past, recent = (table.assign(x=table["x"].mask(table["noise"] < 0.3)) for table in (PAST, RECENT))
    model = make_pipeline(SimpleImputer(add_indicator=True), logistic()).fit(past[NUMBERS], past["y"])
    recent.to_csv(tmp_path / "table.csv", index=False, na_rep=word)
    data = {"path": tmp_path / "table.csv", "missing": [word]}
    assert outputs(data, model) == pytest.approx(model.predict_proba(recent[NUMBERS])[:, 1])


def test_a_missing_word_that_the_model_knows_is_left_to_it(tmp_path):
    past, recent = (
        table.assign(x=table["x"].mask(table["noise"] < 0.3, -999), region=table["region"].replace("north", "NA"))
        for table in (PAST, RECENT)
    )
    steps = make_column_transformer((SimpleImputer(missing_values=-999), ["x"]), (OneHotEncoder(), ["region"]))
    model = make_pipeline(steps, logistic()).fit(past[["x", "region"]], past["y"])
    recent.to_csv(tmp_path / "table.csv", index=False)
    data = {"path": tmp_path / "table.csv", "missing": [-999]}
    assert outputs(data, model) == pytest.approx(model.predict_proba(recent)[:, 1])


def test_lightgbm_categories_are_told_from_plain_codes_and_may_be_ordered():
    def columns(table):
        return pd.DataFrame(
            {
                "code": (table["noise"] * 4).astype(int),
                "size": pd.Categorical(np.where(table["x"] > 0, 10, 35), [35, 10], ordered=True),
                "shop": pd.Categorical(np.where(table["x"].abs() > 0.5, 7, 41)),
            }
        )

    data = lightgbm.Dataset(columns(PAST), PAST["y"], categorical_feature=["code", "shop"])
    booster = lightgbm.train({"objective": "binary", "verbose": -1, "min_data_per_group": 5}, data, 5)
    table = columns(RECENT).astype(int).assign(y=RECENT["y"])
    assert outputs(table, booster) == pytest.approx(booster.predict(columns(RECENT)))


def test_a_category_that_xgboost_never_saw_is_missing():
    past = PAST[["x", "region"]].astype({"region": "category"})
    model = xgboost.XGBClassifier(n_estimators=5, enable_categorical=True).fit(past, PAST["y"])
    is_new = RECENT["noise"] < 0.1
    expected = RECENT[["x", "region"]].astype(past.dtypes).assign(region=lambda rows: rows["region"].mask(is_new))
    table = RECENT.assign(region=RECENT["region"].mask(is_new, "moon"))
    assert outputs(table, model) == pytest.approx(model.predict_proba(expected)[:, 1], abs=1e-6)


# Margins and directions


def logistic_loss(truth, margins):
    probabilities = 1 / (1 + np.exp(-margins))
    return probabilities - truth, probabilities * (1 - probabilities)


@pytest.mark.parametrize("is_trained", [True, False])
@pytest.mark.parametrize("in_pipeline", [True, False])
@pytest.mark.parametrize(
    "model",
    [
        lightgbm.LGBMClassifier(n_estimators=5, objective=logistic_loss, verbose=-1),
        xgboost.XGBClassifier(n_estimators=5, objective="binary:logitraw"),
    ],
)
def test_margins_are_not_taken_for_probabilities(model, in_pipeline, is_trained):
    model = clone(make_pipeline(StandardScaler().set_output(transform="pandas"), model) if in_pipeline else model)
    if is_trained:
        model.fit(PAST[NUMBERS], PAST["y"])
    option = evaluate_study(RECENT, features=NUMBERS, costs=COSTS, models={"m": model}).study.models["m"]
    assert (option.output, option.test["auc"].value > 0.7) == ("score", True)


def test_an_outlier_detector_is_reversed_unless_the_config_says_otherwise(tmp_path):
    table = RECENT.assign(y=(RECENT["x"].abs() > 2).astype(int))
    detector = IsolationForest(n_estimators=10, random_state=0).fit(PAST[["x"]])
    built = report.evaluate(table, "y", models={"m": {"estimator": detector, "threshold": -0.1}}, output=tmp_path)
    assert built.metrics["study.m.tp"] == (table["y"].eq(1) & (detector.decision_function(table[["x"]]) <= -0.1)).sum()
    assert built.metrics["study.m.auc"] > 0.9
    assert run_cli("verify", tmp_path).code == 0
    keys = {"estimator": detector, "threshold": 0, "reversed": False}
    assert outputs(table, keys) == pytest.approx(detector.decision_function(table[["x"]]))


def test_reversed_works_beside_a_function_in_the_build_and_in_apply():
    model = {"estimator": lambda rows: 600 - 50 * rows["x"], "reversed": True, "threshold": 580}
    built = report.evaluate(RECENT, "y", models={"m": model}, costs=COSTS)
    applied = built.apply(RECENT, option="m", force=True)
    assert list(applied["decision"] == "act") == list(RECENT["x"] >= 0.4)
    assert list(applied["score"]) == pytest.approx(600 - 50 * RECENT["x"])
    assert built.metrics["study.m.auc"] == pytest.approx(roc_auc_score(RECENT["y"], RECENT["x"]))


# Thresholds


def catboost_with_threshold(frame, truth):
    model = catboost.CatBoostClassifier(5, verbose=False, allow_writing_files=False).fit(frame, truth)
    model.set_probability_threshold(0.4)
    return model


@pytest.mark.parametrize("positive", ["gone", "kept"])
@pytest.mark.parametrize(
    "fit",
    [
        TunedThresholdClassifierCV(logistic(), cv=2).fit,
        FixedThresholdClassifier(logistic(), threshold=0.2, pos_label="gone").fit,
        FixedThresholdClassifier(logistic(), threshold=1.5, response_method="decision_function").fit,
        make_pipeline(StandardScaler(), FixedThresholdClassifier(logistic(), threshold=0.7)).fit,
        catboost_with_threshold,
    ],
)
def test_a_model_with_its_own_threshold_acts_where_its_predict_does(fit, positive, tmp_path):
    past, recent = (table.assign(y=np.where(table["y"], "gone", "kept")) for table in (PAST, RECENT))
    model = fit(past[NUMBERS], past["y"])
    keys = {"positive": positive, "costs": COSTS, "output": tmp_path, "keep_model": True}
    built = report.evaluate(recent, "y", models={"m": model}, **keys)
    acts = model.predict(recent[NUMBERS]) == positive
    assert built.metrics["study.m.tp"] + built.metrics["study.m.fp"] == acts.sum()
    assert list(built.apply(recent, option="m", force=True)["decision"] == "act") == list(acts)
    assert run_cli("verify", tmp_path).code == 0


def test_a_threshold_in_the_config_replaces_the_models_own():
    model = FixedThresholdClassifier(logistic(), threshold=0.9).fit(PAST[NUMBERS], PAST["y"])
    done = evaluate_study(RECENT, models={"m": {"estimator": model, "threshold": 0.1}})
    assert done.predictions.spec.options["m"].fixed == (0.1, 0.1)


# Classes


def tiers(table):
    return np.digitize(table["x"] + table["noise"], [0, 1])


@pytest.mark.parametrize("gives_labels", [True, False])
def test_classes_names_the_outputs_in_order(gives_labels):
    names = ["low", "medium", "high"]
    model = logistic().fit(PAST[["x"]], tiers(PAST))
    keys = {"estimator": (lambda rows: model.predict(rows[["x"]])) if gives_labels else model}
    table = RECENT.assign(y=np.array(names)[tiers(RECENT)])
    option = evaluate_study(table, models={"m": keys | {"classes": names}}, **ALL_TESTED).study.models["m"]
    assert option.test["accuracy"].value == pytest.approx(model.score(RECENT[["x"]], tiers(RECENT)))
    assert "0 is 'high', 1 is 'low', 2 is 'medium'. If it does not, set classes" in check_output(table, keys)


def test_the_codes_of_two_classes_follow_categories_that_somebody_put_in_order():
    model = logistic().fit(PAST[["x"]], PAST["y"])
    ordered = RECENT.assign(y=pd.Categorical.from_codes(RECENT["y"], ["stay", "go"]))
    plain = RECENT.assign(y=pd.Categorical(np.where(RECENT["y"], "go", "stay")))
    expected = model.predict_proba(RECENT[["x"]])
    assert outputs(ordered, model, positive="stay") == pytest.approx(expected[:, 0])
    assert outputs(plain, model, positive="go") == pytest.approx(expected[:, 1])


def test_classes_that_do_not_match_are_refused_with_a_line_that_works():
    labels = np.array(list("abcd"))
    model = logistic().fit(PAST[["x"]], labels[tiers(PAST) + (PAST["x"] > 2)])
    table = RECENT.assign(y=labels[tiers(RECENT)])
    with pytest.raises(InputError, match=r'classes = \["a", "b", "c", "d"\]'):
        outputs(table, model)
    expected = model.predict_proba(table[["x"]])
    assert outputs(table, {"estimator": model, "classes": list("abcd")}) == pytest.approx(expected)


# Transforms


def test_a_transform_reads_the_output_and_the_tables_columns():
    table = RECENT.assign(y=np.exp(RECENT["x"] + RECENT["noise"]) * RECENT["amount"])
    model = LinearRegression().fit(PAST[["x"]], PAST["x"] + PAST["noise"])
    keys = {"estimator": model, "transform": "exp(prediction) * Amount"}
    built = report.evaluate(table, "y", models={"m": keys}, kind="regression", **ALL_TESTED)
    expected = np.exp(model.predict(RECENT[["x"]])) * RECENT["amount"]
    assert built.metrics["study.m.mae"] == pytest.approx((expected - table["y"]).abs().mean())
    assert list(built.apply(table, option="m", force=True)["score"]) == pytest.approx(expected)


def test_a_transform_turns_margins_into_probabilities():
    keys = {"estimator": lambda rows: rows["x"], "transform": "1 / (1 + exp(-prediction))"}
    done = evaluate_study(RECENT, models={"m": keys}, costs=COSTS, **ALL_TESTED)
    assert done.study.models["m"].output == "probability"
    assert done.predictions.test.outputs["m"] == pytest.approx(risk(RECENT))


def test_a_model_that_is_fitted_here_does_not_learn_from_its_transforms_column():
    keys = {"estimator": Ridge(), "features": ["noise"], "transform": "prediction + x", "search": {"alpha": [1e12]}}
    output = outputs(BOTH.assign(y=BOTH["x"]), keys, kind="regression", **SPLIT)
    assert output == pytest.approx(PAST["x"].mean() + RECENT["x"], abs=1e-6)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"transform": "exp(x)"}, "does not use the model's output"),
        ({"transform": "prediction * y"}, "is the target"),
        ({"transform": "prediction * region"}, "'region' does not hold numbers"),
        ({"transform": "log(prediction)"}, "has no finite value in some rows"),
        ({"transform": "exp(prediction"}, "transform"),
        ({"classes": [0, 0]}, "name a class twice"),
        ({"estimator": logistic(), "classes": [0, 1]}, "this one is fitted here"),
        ({"estimator": lambda rows: rows["x"][:5]}, "5 predictions for"),
    ],
)
def test_a_faulty_key_is_named(keys, message):
    with pytest.raises(InputError, match=message):
        evaluate_study(RECENT, models={"m": {"estimator": lambda rows: rows["x"]} | keys})


# Models that are fitted here


def by_name():
    return make_column_transformer((OneHotEncoder(), ["region"]), (StandardScaler(), NUMBERS))


def by_type():
    return make_column_transformer(
        (OneHotEncoder(), make_column_selector(dtype_exclude="number")),
        (StandardScaler(), make_column_selector(dtype_include="number")),
    )


def quiet_catboost(**params):
    return catboost.CatBoostClassifier(5, random_seed=1, verbose=False, allow_writing_files=False, **params)


@pytest.mark.parametrize(
    "make",
    [
        lambda: make_pipeline(by_name(), logistic()),
        lambda: make_pipeline(by_type(), logistic()),
        lambda: GridSearchCV(make_pipeline(by_name(), logistic()), {"logisticregression__C": [0.1]}, cv=2),
        lambda: StackingClassifier([("a", make_pipeline(by_name(), logistic()))], cv=2),
        lambda: CalibratedClassifierCV(make_pipeline(by_name(), logistic()), cv=2),
        lambda: quiet_catboost(cat_features=["region"]),
    ],
)
def test_an_untrained_model_with_its_own_preprocessing_gets_the_raw_columns(make):
    columns = ["region", *NUMBERS]
    expected = make().fit(PAST[columns], PAST["y"]).predict_proba(RECENT[columns])[:, 1]
    assert outputs(BOTH, make(), features=columns, **SPLIT) == pytest.approx(expected, abs=1e-6)


def test_catboost_with_categories_can_be_searched_and_have_gaps():
    table = BOTH.assign(region=BOTH["region"].mask(BOTH["noise"] < 0.2), shop=BOTH["y"] + (BOTH["noise"] > 0.7))
    model = {"estimator": quiet_catboost(cat_features=["region", "shop"]), "search": {"depth": [1, 2]}}
    assert roc_auc_score(RECENT["y"], outputs(table, model, features=["region", "shop"], **SPLIT)) > 0.8


def test_an_untrained_text_pipeline_gets_its_column():
    table = BOTH.assign(text=np.where(BOTH["x"] > 0, "too small for me", "just right"))
    model = make_pipeline(TfidfVectorizer(), logistic())
    expected = clone(model).fit(table["text"][:600], PAST["y"]).predict_proba(table["text"][600:])[:, 1]
    assert outputs(table, model, features=["text"], **SPLIT) == pytest.approx(expected, abs=1e-6)


def scaled(model):
    return make_pipeline(StandardScaler(), model)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(logistic(), {"C": [1]}, cv=2),
        GridSearchCV(scaled(logistic()), {"logisticregression__C": [1]}, cv=2, scoring="neg_log_loss"),
        VotingClassifier([("a", logistic()), ("b", GaussianNB())], voting="soft"),
        VotingClassifier([("a", scaled(logistic())), ("b", GaussianNB())], voting="soft"),
        StackingClassifier([("a", scaled(logistic()))], cv=2),
        CalibratedClassifierCV(scaled(logistic()), cv=2),
        TunedThresholdClassifierCV(scaled(logistic()), cv=2),
        TransformedTargetRegressor(scaled(Ridge())),
    ],
    ids=lambda model: type(model).__name__,
)
def test_weights_reach_the_models_inside_a_meta_estimator(model, routing):
    table = BOTH.assign(w=np.where(BOTH["y"] == 1, 1.0, 9.0))
    is_regressor = isinstance(model, TransformedTargetRegressor)
    if is_regressor:
        table = table.assign(y=table["y"] + table["noise"] / 100)
    with sklearn.config_context(enable_metadata_routing=routing):
        kind = "regression" if is_regressor else "classification"
        output = outputs(table, model, kind=kind, weight="w", features=["noise"], **SPLIT)
    weighted_rate = np.average(table["y"][:600], weights=table["w"][:600])
    assert output.mean() == pytest.approx(weighted_rate, abs=0.015)
    assert table["y"].mean() > 4 * weighted_rate


# Other versions


@pytest.mark.parametrize("compress", [lambda content: content, zlib.compress])
def test_a_pickle_that_does_not_load_names_both_versions(compress, tmp_path):
    old = "0" + sklearn.__version__[1:]
    content = pickle.dumps(logistic().fit(PAST[["x"]], PAST["y"]))
    content = content.replace(sklearn.__version__.encode(), old.encode()).replace(b"_logistic", b"_logistix")
    (tmp_path / "m.pkl").write_bytes(compress(content))
    with pytest.raises(InputError, match=f"saved under scikit-learn {old}, and {sklearn.__version__} is installed"):
        outputs(RECENT, {"file": tmp_path / "m.pkl", "trust": True})


def test_a_pickle_that_does_not_predict_names_both_versions(tmp_path):
    old = "0" + sklearn.__version__[1:]
    model = logistic().fit(PAST[["x"]], PAST["y"])
    del model.intercept_
    (tmp_path / "m.pkl").write_bytes(pickle.dumps(model).replace(sklearn.__version__.encode(), old.encode()))
    with pytest.raises(InputError, match=f"failed to predict.*scikit-learn {old}, and {sklearn.__version__} is"):
        outputs(RECENT, {"file": tmp_path / "m.pkl", "trust": True})


# MLflow


@pytest.mark.filterwarnings("ignore:::mlflow")
def test_an_mlflow_pickle_needs_trust_and_a_new_model_in_its_place_is_a_change(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    import mlflow.sklearn

    model = logistic().fit(PAST[NUMBERS], PAST["y"])
    mlflow.sklearn.save_model(model, tmp_path / "model", serialization_format="pickle", pip_requirements=[])
    with pytest.raises(InputError, match="trust = true"):
        outputs(RECENT, {"file": tmp_path / "model"})
    keys = {"file": (tmp_path / "model").as_uri(), "trust": True}
    assert outputs(RECENT, keys) == pytest.approx(model.predict_proba(RECENT[NUMBERS])[:, 1])

    def build():
        return report.evaluate(RECENT, "y", models={"m": keys}, output=tmp_path / "out", if_changed=True).folder

    first = build()
    assert build() == first
    joblib.dump(logistic().fit(RECENT[NUMBERS], RECENT["y"]), tmp_path / "model" / "model.pkl")
    assert build() != first


def test_a_uri_with_a_password_is_refused_without_showing_it():
    with pytest.raises(InputError, match="has a password") as caught:
        outputs(RECENT, {"file": "https://ann:hunter22@example.com/model"})
    assert "hunter22" not in str(caught.value)


# Remedies


def printed_line(built, key):
    """Return the key and the value of the config line that the page prints as a remedy."""
    line = re.search(rf'{key} = (".*?"|\[.*?\])', built.markdown.replace("\\", ""))
    return tomllib.loads(line[0])


def test_the_printed_transform_repairs_a_model_of_the_logarithm():
    model = LinearRegression().fit(PAST[["x"]], 5 + PAST["x"] / 2 + PAST["noise"] / 3)
    table = RECENT.assign(y=np.exp(5 + RECENT["x"] / 2 + RECENT["noise"] / 3))[["x", "y"]]
    broken = report.evaluate(table, "y", models={"m": model})
    repaired = report.evaluate(table, "y", models={"m": {"estimator": model} | printed_line(broken, "transform")})
    assert (broken.advice.action, repaired.advice.action) == ("mend", "adopt")


def test_the_printed_classes_repair_a_model_with_codes_in_its_own_order():
    model = logistic().fit(PAST[["x"]], tiers(PAST))
    table = RECENT.assign(y=np.array(["low", "medium", "high"])[tiers(RECENT)])[["x", "y"]]
    broken = report.evaluate(table, "y", models={"m": model})
    assert (broken.advice.action, printed_line(broken, "classes")) == ("mend", {"classes": ["low", "medium", "high"]})


@pytest.mark.parametrize(("rows", "status"), [(PAST, "failed"), (RECENT, "passed")])
def test_training_rows_are_noticed_through_a_transform(rows, status):
    def log_target(table):
        return 5 + table["x"] / 2 + table["noise"]

    forest = RandomForestRegressor(20, random_state=0).fit(PAST[NUMBERS], log_target(PAST))
    model = {"estimator": forest, "transform": "exp(prediction)"}
    study = evaluate_study(rows.assign(y=np.exp(log_target(rows))), kind="regression", models={"m": model}).study
    assert study.findings["seen_in_training"].status == status
