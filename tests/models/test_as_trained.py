"""A model gives in the report what it gives in its author's script."""

import sqlite3
from contextlib import closing

import joblib
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import SVC

from report.console import SilentProgress
from report.data.numerals import widen_floats
from report.errors import Problems
from report.load import Config
from report.starter.check import describe_config
from tests.support import evaluate_study, scored_table, study_results

AWKWARD = {
    "grade": ["a", "A", "b", "B"],
    "town": ["Vic  ", " Vic", "Olot ", "Olot"],
    "code": ["007", "08", "120", "0031"],
    "extra": ["None", "NA", "tv", "null", "-"],
    "member": ["TRUE", "False", "true"],
}


def awkward(seed, rows=120):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({name: rng.choice(values, rows) for name, values in AWKWARD.items()})
    table["x"] = rng.normal(size=rows).round(2)
    table["y"] = (table["x"] + table["grade"].str.isupper() + rng.normal(size=rows) > 0.5).astype(int)
    return table.assign(keep=rng.integers(0, 5, rows))[rng.permutation([*table, "keep"])]


def as_text(columns):
    """So that even 7 and 7.0 differ."""
    return columns.map(str)


def pipeline(*steps, columns=tuple(AWKWARD), last=None):
    encoder = make_pipeline(*steps, OneHotEncoder(handle_unknown="ignore"))
    return make_pipeline(
        make_column_transformer((encoder, list(columns)), ("passthrough", ["x"])), last or LogisticRegression()
    )


def saved(model, folder, **keys):
    joblib.dump(model, folder / "model.joblib")
    return {"models": {"m": {"file": folder / "model.joblib", "trust": True, **keys}}}


def run(data, model, folder, **keys):
    return evaluate_study(data, validation={"test": 1.0}, **saved(model, folder, threshold=0.5), **keys)


def scores(done):
    return done.predictions.test.outputs["m"]


def stored(form, table, folder, monkeypatch):
    """The config's `data`, and what a script reads from it."""
    file = folder / "table"
    if form in ("csv", "semicolons"):
        marks = {"sep": ";", "decimal": ","} if form == "semicolons" else {"sep": ","}
        lines = table.to_csv(index=False, **marks).splitlines()
        lines[40:40] = ["", marks["sep"] * (table.shape[1] - 1)] if form == "semicolons" else [""]
        file.write_text("\n".join(["Export", "", *lines, ""]), "utf-8")
        return file, pd.read_csv(file, skiprows=2, **marks).dropna(how="all")
    if form == "workbook":
        file = folder / "table.xlsx"
        table.reindex([*range(30), -1, *range(30, len(table))]).to_excel(file, index=False, startrow=2, startcol=1)
        return file, pd.read_excel(file, header=2, engine="openpyxl").dropna(how="all")
    if form == "folder":
        table.astype({"x": "float32"}).to_parquet(file, partition_cols=["keep"], index=False)
        return file, pd.read_parquet(file).astype({"keep": int})
    if form == "query":
        monkeypatch.setenv("TABLE_URL", f"sqlite:///{file}")
        with closing(sqlite3.connect(file)) as connection:
            table.to_sql("cases", connection, index=False)
            return {"url_env": "TABLE_URL", "query": "select * from cases order by rowid"}, pd.read_sql(
                "select * from cases", connection
            )
    table = table.set_axis(table.index[::-1])
    return table, table


@pytest.mark.parametrize(
    ("seed", "form"), list(enumerate(["csv", "semicolons"] * 2 + ["workbook", "folder", "query", "frame"]))
)
def test_a_saved_pipeline_gives_exactly_the_scores_of_predict_proba(seed, form, tmp_path, monkeypatch):
    table = awkward(seed)
    table.loc[[3, 50], "y"] = np.nan
    data, read = stored(form, table, tmp_path, monkeypatch)
    read = read.dropna(subset="y")
    features = [*AWKWARD, "x"]
    model = pipeline(FunctionTransformer(as_text)).fit(read[features], read["y"].astype(int))
    done = run(data, model, tmp_path, where="keep > 0")
    np.testing.assert_array_equal(scores(done), model.predict_proba(read.loc[read["keep"] > 0, features])[:, 1])
    assert done.study.findings["unknown_to_model"].status == "passed"


def test_columns_go_by_name_and_a_renamed_one_takes_the_place_that_is_left(tmp_path):
    table = scored_table(200)
    model = LogisticRegression().fit(table[["x", "noise", "amount"]], table["y"])
    keys = saved(model, tmp_path, features=["Amount", "din", "X"], threshold=0.5)
    done = evaluate_study(
        table.rename(columns={"x": "X", "noise": "din", "amount": "Amount"}), validation={"test": 1.0}, **keys
    )
    assert scores(done) == pytest.approx(model.predict_proba(table[["x", "noise", "amount"]])[:, 1])


def test_row_numbers_that_a_pipeline_saw_and_dropped_are_not_asked_for(tmp_path):
    awkward(0).to_csv(file := tmp_path / "table.csv")
    read = pd.read_csv(file)
    model = pipeline().fit(read.drop(columns="y"), read["y"])
    np.testing.assert_array_equal(scores(run(file, model, tmp_path)), model.predict_proba(read)[:, 1])


def weekday(columns):
    return columns.apply(lambda days: days.dt.day_of_week)


@pytest.mark.parametrize(
    ("column", "options", "model"),
    [
        ("code", {"dtype": {"code": str}}, pipeline(columns=["code"])),
        ("day", {"parse_dates": ["day"]}, pipeline(FunctionTransformer(weekday), columns=["day"])),
        ("size", {"na_values": "?"}, make_pipeline(SimpleImputer(), LogisticRegression())),
        ("town", {"dtype": {"town": "category"}}, LGBMClassifier(n_estimators=5, verbose=-1, min_data_per_group=5)),
    ],
)
def test_a_model_that_refuses_the_plain_reading_gets_what_its_script_made(column, options, model, tmp_path):
    table = awkward(0).assign(day=pd.date_range("2026-01-01", periods=120), size=[*np.arange(119) / 2, "?"])
    table.to_csv(file := tmp_path / "table.csv", index=False)
    read = pd.read_csv(file, **options)[[column, "x"]]
    model.fit(read, table["y"])
    assert scores(run(file, model, tmp_path)) == pytest.approx(model.predict_proba(read)[:, 1])


def test_a_saved_forecaster_gets_its_columns_as_written(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"day": pd.date_range("2026-01-01", periods=90), "offer": rng.choice(["a", "A"], 90)})
    table = table.assign(x=rng.random(90), y=10.0 + 5 * (table["offer"] == "A")).sample(frac=1, random_state=0)
    model = pipeline(columns=["offer"], last=LinearRegression()).fit(table[["offer", "x"]], table["y"])
    done = evaluate_study(table, kind="forecast", time="day", horizon=7, **saved(model, tmp_path))
    assert scores(done) == pytest.approx(done.predictions.test.truth)


def test_values_cleaned_before_training_fail_the_check_and_a_few_new_ones_do_not(tmp_path):
    table = scored_table(300)
    model = pipeline(SimpleImputer(strategy="most_frequent"), columns=["region"]).fit(
        table[["region", "x"]], table["y"]
    )
    newer = table.assign(region=table["region"].mask(table["noise"] < 0.25, "west"))
    assert run(newer, model, tmp_path).study.findings["unknown_to_model"].status == "passed"

    shouted = table.assign(region=table["region"].str.upper())
    study = run(shouted, model, tmp_path).study
    (found,) = study.findings["unknown_to_model"].measured["models"]["m"]
    assert (found["column"], found["share"], found["handed"]) == ("region", 1, found["known"].upper())
    assert (study.verdict.outcome, study.verdict.because) == ("not_proven", "finding_failed")
    config = Config(studies={"s": {"kind": "classification", "data": shouted, "target": "y", **saved(model, tmp_path)}})
    assert "m was not trained on 100% of the values of 'region'" in describe_config(
        config, Problems(), SilentProgress()
    )


def labelled(labels, rows=240):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, len(labels), rows)
    table = pd.DataFrame(rng.normal(size=(rows, 2)) + 0.5 * codes[:, None], columns=["a", "b"])
    return table.assign(y=np.array(labels)[codes], late=np.arange(rows) >= rows // 2)


def both(table, model, reference, **keys):
    """The report's outcome, the reference fitted on the same rows, and the test rows."""
    model = model | {"preprocess": False}
    done = evaluate_study(
        table, features=["a", "b"], validation={"test": "late", "folds": 2}, models={"m": model}, **keys
    )
    early = table[~table["late"]]
    return done, reference.fit(early[["a", "b"]], early["y"]), table.loc[table["late"], ["a", "b"]]


@pytest.mark.parametrize(
    ("model", "reference"),
    [
        ({"estimator": GaussianNB(priors=[0.1, 0.9])}, GaussianNB(priors=[0.1, 0.9])),
        ({"estimator": GaussianNB(), "search": {"priors": [[0.1, 0.9]]}}, GaussianNB(priors=[0.1, 0.9])),
        (
            {"estimator": LogisticRegression(), "search": {"class_weight": [{"gone": 4}]}},
            LogisticRegression(class_weight={"gone": 4}),
        ),
    ],
)
def test_parameters_follow_the_labels_whichever_is_positive(model, reference):
    done, reference, test = both(labelled(["gone", "kept"]), model, reference, positive="gone")
    assert scores(done) == pytest.approx(reference.predict_proba(test)[:, 0], abs=1e-3)


class Unbroken(GaussianNB):
    def fit(self, X, y):
        assert set(y) == set(range(max(y) + 1))
        return super().fit(X, y)


def test_a_class_that_training_lacks_leaves_no_gap_in_the_labels_or_the_priors():
    table = labelled(["ash", "Oak", "yew"])
    table.loc[200, "y"] = "elm"
    model = {"estimator": Unbroken(priors=[0.4, 0.1, 0.2, 0.3]), "search": {"var_smoothing": [1e-9]}}
    done, reference, test = both(table, model, GaussianNB(priors=[0.5, 0.125, 0.375]))
    found = pd.DataFrame(scores(done), columns=done.study.classes)
    assert found[reference.classes_].to_numpy() == pytest.approx(reference.predict_proba(test))


@pytest.mark.parametrize("shape", ["ovr", "ovo"])
def test_margins_give_the_class_that_the_estimator_predicts(shape):
    model = {"estimator": SVC(gamma=3, decision_function_shape=shape)}
    done, reference, test = both(labelled(list("pqrst"), 600), model, SVC(gamma=3))
    assert (reference.classes_[reference.decision_function(test).argmax(axis=1)] != reference.predict(test)).any()
    assert list(reference.classes_[scores(done).argmax(axis=1)]) == list(reference.predict(test))


@pytest.mark.parametrize("form", ["frame", "parquet"])
def test_a_single_precision_score_meets_the_threshold_that_it_is_printed_as(form, tmp_path):
    data = pd.DataFrame({"p": np.float32([0.9, 0.9, 0.3, 0.1] * 10), "y": [1, 1, 1, 0] * 10})
    if form == "parquet":
        data.to_parquet(data := tmp_path / "table.parquet")
    study = study_results(data, models={"m": {"column": "p", "threshold": 0.9}}, baselines={"r": {"rule": "p > 0.3"}})
    assert [study.options[name].confusion.counts[1][-1] for name in ("m", "r")] == [20, 20]


def test_widening_gives_the_printed_decimal():
    rng = np.random.default_rng(0)
    values = np.float32(
        [
            *(rng.normal(size=20_000) * 10.0 ** rng.integers(-8, 6, 20_000)),
            *2.0 ** np.arange(-30, 20),
            0,
            np.inf,
            np.nan,
        ]
    )
    np.testing.assert_array_equal(widen_floats(values), values.astype(str).astype(float))
