"""The learning curve: its sizes, its costs against what theory gives, and what the report concludes from it."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin

import report
from tests.support import COSTS, LINEAR, LOGISTIC, build_and_verify, page_text, scored_table, study_results

NEAREST = {"estimator": "sklearn.neighbors.KNeighborsRegressor", "params": {"n_neighbors": 1}}
CURVE = {"kind": "regression", "learning_curve": True}


def linear_table(n_rows, n_features):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(n_rows, n_features))).add_prefix("x")
    return table.assign(y=table.sum(axis=1) + rng.normal(size=n_rows))


def test_least_squares_follows_its_known_curve():
    study = study_results(linear_table(2000, 20), models={"m": LINEAR}, loss="squared", **CURVE)
    assert [point.rows for point in study.learning_curve] == [100, 200, 400, 800, 1600]
    noise = study.learning_curve[-1].validation_cost / (1 + 21 / 1600)
    for point in study.learning_curve:
        # With p coefficients and n rows, the squared errors are the noise times 1 − p/n and about 1 + p/(n − p).
        assert point.training_cost == pytest.approx(noise * (1 - 21 / point.rows), rel=0.12)
        assert point.validation_cost == pytest.approx(noise * (1 + 21 / (point.rows - 21)), rel=0.07)
    assert study.learning_curve[-1].validation_cost == pytest.approx(study.models["m"].test["cost"].value)


def test_the_last_doubling_is_told_in_money_at_the_studys_volume(tmp_path):
    keys = {"costs": {"over": 2, "under": 2}, "volume": {"count": 10_000, "per": "month"}}
    built = build_and_verify(tmp_path, data=linear_table(1000, 8), models={"m": NEAREST}, **keys, **CURVE)
    *_, before, last = built.results.studies["s"].learning_curve
    assert last.training_cost == 0
    assert last.gain.value == pytest.approx(before.validation_cost - last.validation_cost)
    stated = re.search(r"from 400 to 800 \w+, saved €([\d,]+) a month", page_text(built.html))[1]
    assert float(stated.replace(",", "")) == pytest.approx(10 * last.gain.value, abs=50)


def test_a_model_that_has_learnt_all_it_can_needs_no_more_data(tmp_path):
    built = build_and_verify(tmp_path, data=linear_table(2000, 1), models={"m": LINEAR}, **CURVE)
    assert "unlikely to help much" in page_text(built.html)


class Spy(RegressorMixin, BaseEstimator):
    """Predicts the column `x0`, and writes a line to the file `log` with the values of `x1` in each fit."""

    def __init__(self, log):
        self.log = log

    def fit(self, rows, truth):
        with Path(self.log).open("a") as file:
            print(*rows["x1"], file=file)
        self.is_fitted_ = True
        return self

    def predict(self, rows):
        return rows["x0"]


def rows_seen_in_samples(table, folder, **keys):
    """Return the values of `x1` in each fit that only a study with a learning curve makes."""

    def fits(name, **curve_keys):
        models = {"m": {"estimator": Spy(str(folder / name)), "preprocess": False}}
        study_results(table, kind="regression", models=models, features=["x0", "x1"], **keys, **curve_keys)
        return (folder / name).read_text().splitlines()

    usual_fits = fits("plain")
    return [np.array(line.split(), float) for line in fits("curve", learning_curve=True) if line not in usual_fits]


def test_samples_keep_groups_whole_and_hold_no_test_row(tmp_path):
    table = linear_table(1200, 1).assign(x1=np.arange(1200) // 6, customer=np.arange(1200) // 6)
    fits = rows_seen_in_samples(table, tmp_path, validation={"group": "customer", "test": "x1 >= 150"})
    assert len(fits) == 20
    for customers in fits:
        assert customers.max() < 150
        assert set(np.unique(customers, return_counts=True)[1]) == {6}


def test_in_a_split_by_time_only_the_past_of_the_last_fold_trains(tmp_path):
    table = linear_table(1600, 1).assign(x1=np.arange(1600), week=np.arange(1600))
    fits = rows_seen_in_samples(table, tmp_path, validation={"time": "week"})
    assert [len(weeks) for weeks in fits] == [500, 250, 125, 63]
    assert max(weeks.max() for weeks in fits) < 1000


def test_the_curve_ends_where_the_estimator_needs_more_rows(tmp_path):
    model = {"estimator": "sklearn.neighbors.KNeighborsRegressor", "params": {"n_neighbors": 100}}
    assert len(study_results(linear_table(600, 2), models={"m": model}, **CURVE).learning_curve) == 3
    built = build_and_verify(tmp_path, data=linear_table(200, 2), models={"m": model}, **CURVE)
    assert "There is no learning curve" in page_text(built.html)


def test_it_changes_nothing_else_and_passes_over_a_better_column():
    keys = {"costs": COSTS, "features": ["noise"], "models": {"column": {"column": "p"}, "m": LOGISTIC}}
    with_curve = study_results(scored_table(), learning_curve=True, **keys)
    assert (with_curve.verdict.model, with_curve.learning_curve_of) == ("column", "m")
    assert with_curve.replace(learning_curve=[], learning_curve_of=None) == study_results(scored_table(), **keys)


def test_it_needs_a_model_to_fit():
    with pytest.raises(report.InputError, match=r"learning_curve: .* this study fits none"):
        study_results(scored_table(), models={"m": {"column": "p"}}, learning_curve=True)
