"""What old and new versions of pandas and scikit-learn do differently, without an error. CI runs these on both."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import report
from report.config.source import Source
from report.data import read_source
from report.dataset.quick_model import encode_outcome
from report.models.preprocess import SeededTargetEncoder, as_texts
from tests.project import run_cli
from tests.support import COSTS, LOGISTIC, scored_table


def shrunk_mean(code, codes, target):
    """Return the mean target of a category, shrunk towards the overall mean as in Micci-Barreca (2001)."""
    own = target[codes == code]
    if len(own) == 0:
        return target.mean()
    weight = len(own) * target.var() / (len(own) * target.var() + own.var())
    return weight * own.mean() + (1 - weight) * target.mean()


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_target_encoding_takes_each_row_from_the_other_seeded_folds(n_classes):
    rng = np.random.default_rng(0)
    codes = rng.integers(40, size=(200, 2)).astype(float)
    truth = rng.integers(n_classes or 50, size=200)
    targets = [truth == code for code in range(3)] if n_classes == 3 else [truth]
    expected = np.empty((200, 2 * len(targets)))
    for train, held_out in KFold(5, shuffle=True, random_state=7).split(codes):
        for row in held_out:
            expected[row] = [
                shrunk_mean(column[row], column[train], target[train]) for column in codes.T for target in targets
            ]
    encoder = SeededTargetEncoder("auto" if n_classes else "continuous", seed=7)
    np.testing.assert_allclose(encoder.fit_transform(codes, truth), expected)


def test_a_class_with_one_row_keeps_its_column_in_every_fold():
    codes = (np.arange(100.0) % 2)[:, None]
    truth = np.array([1, *(2 * codes[1:, 0])], dtype=int)
    encoded = SeededTargetEncoder("auto", seed=0).fit_transform(codes, truth)
    assert encoded.shape == (100, 3)
    np.testing.assert_array_equal(encoded.argmax(axis=1), 2 * codes[:, 0])


def test_a_kept_model_encodes_many_categories_of_new_rows():
    shops = np.arange(1200) % 40
    table = pd.DataFrame({"shop": [f"shop {shop}" for shop in shops], "y": shops % 2})
    keys = {"features": ["shop"], "validation": {"group": False}, "costs": COSTS, "keep_model": True}
    built = report.evaluate(table, target="y", models={"m": LOGISTIC}, **keys)
    decisions = built.apply(pd.DataFrame({"shop": ["shop 1", "shop 2"]}), option="m", force=True)
    assert decisions["decision"].tolist() == ["act", "pass"]
    assert decisions["decision"].dtype == pd.Series(["act"]).dtype


def test_a_missing_text_has_no_words():
    frame = pd.DataFrame({"body": pd.Categorical(["late parcel", None])})
    assert as_texts(frame, 0).tolist() == ["late parcel", ""]


def test_classes_of_equal_size_stay_in_the_order_of_their_first_rows():
    truth = np.array([*range(26), *range(26), 10])
    indicators = encode_outcome(truth)[:, 1:] > 0
    classes = truth[indicators.argmax(axis=0)].tolist()
    assert len(classes) > 3
    assert classes == [code for code, _ in Counter(truth.tolist()).most_common(len(classes))]


@pytest.mark.parametrize(("date_format", "offset"), [("%Y%m%d", ""), ("%Y%m%d %z", " +0100")])
def test_a_date_format_reads_years_that_nanoseconds_cannot_hold(date_format, offset, tmp_path):
    days = ["2026-04-03", "9999-12-31", "1600-02-29"]
    (tmp_path / "days.csv").write_text("key,day\n" + "".join(f"k,{day.replace('-', '')}{offset}\n" for day in days))
    table = read_source(Source(path=tmp_path / "days.csv", date_format=date_format), None)
    times = np.array(days, "datetime64[us]")
    np.testing.assert_array_equal(table.times("day"), times)
    np.testing.assert_array_equal(table.instants("day"), times - np.timedelta64(1 if offset else 0, "h"))


class KnowsMissingRegions(ClassifierMixin, BaseEstimator):
    """A classifier that is sure of a positive where the region is missing, and of a negative elsewhere."""

    def fit(self, frame, truth):
        self.classes_ = np.unique(truth)
        return self

    def predict_proba(self, frame):
        is_missing = frame["region"].isna().to_numpy(float)
        return np.column_stack([1 - is_missing, is_missing])

    def predict(self, frame):
        return self.predict_proba(frame).argmax(axis=1)


def test_a_pipeline_that_is_fitted_here_gets_a_missing_category_as_missing():
    table = scored_table(300)
    table["region"] = table["region"].mask(table["y"] == 1)
    models = {"m": {"estimator": make_pipeline(KnowsMissingRegions()), "preprocess": False}}
    built = report.evaluate(table, target="y", features=["region"], models=models)
    assert built.metrics["study.m.auc"] == 1


def test_a_saved_model_gets_new_rows_as_text_even_if_they_all_look_like_numbers(project):
    table = scored_table(400)
    table["code"] = np.where(table["x"] > 0.5, "007", "A1")
    encoder = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore"))
    model = make_pipeline(make_column_transformer((encoder, ["code"])), LogisticRegression())
    model.fit(table[["code"]], table["y"])
    project.export(table[["code", "y"]])
    study = {"kind": "classification", "data": project.folder / "orders.csv", "target": "y", "costs": COSTS}
    config = report.Config(studies={"s": study | {"models": {"m": model}, "keep_model": True}})
    built = report.build(config, output=project.output, formats="json", cache=False)

    new_rows = pd.DataFrame({"key": ["a", "b"], "code": "007"})
    project.export(new_rows, "new.csv")
    decided = project.folder / "decided.csv"
    done = run_cli("apply", built.folder, project.folder / "new.csv", "--option", "m", "--trust", "--output", decided)
    assert done.code == 0, done.err
    np.testing.assert_allclose(pd.read_csv(decided)["score"], model.predict_proba(new_rows)[:, 1], rtol=1e-5)
