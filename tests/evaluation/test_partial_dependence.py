"""Partial dependence: its figures against scikit-learn's, its grid, and its chart."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from report.models.partial_dependence import choose_grid
from tests.project import run_cli
from tests.support import COSTS, LINEAR, LOGISTIC, build_and_verify, page_text, scored_table, study_results


def saved(model, folder):
    (folder / "model.pkl").write_bytes(pickle.dumps(model))
    return {"m": {"file": str(folder / "model.pkl"), "trust": True}}


def test_a_saved_models_curves_are_those_of_scikit_learn(tmp_path):
    def rows(n_rows, seed):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame({"a": rng.integers(4, size=n_rows) * 1.0, "b": rng.integers(3, size=n_rows) * 1.0})
        return table.assign(y=(table["a"] * table["b"] + rng.normal(size=n_rows) > 2).astype(int))

    training, table = rows(500, 0), rows(100, 1)  # So few rows are all averaged over.
    model = GradientBoostingClassifier(n_estimators=20).fit(training[["a", "b"]], training["y"])
    curves = study_results(table, models=saved(model, tmp_path)).partial_dependence
    assert curves.keys() == {"a", "b"}
    for name, curve in curves.items():
        expected = partial_dependence(model, table[["a", "b"]], [name], method="brute")
        by_value = dict(zip(expected["grid_values"][0], expected["average"][0], strict=True))
        assert curve.y == pytest.approx([by_value[value] for value in curve.x], rel=1e-6)


def test_a_sample_of_rows_gives_nearly_the_weighted_mean_over_them_all(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=1500), "b": rng.normal(size=1500)})
    table = table.assign(y=table["a"] + 10 * table["b"] + rng.normal(size=1500), w=np.where(table["b"] > 0, 9, 1))
    model = LinearRegression().fit(table[["a", "b"]], table["y"])
    curve = study_results(table, kind="regression", weight="w", models=saved(model, tmp_path)).partial_dependence["a"]
    expected = [np.average(model.predict(table[["a", "b"]].assign(a=a)), weights=table["w"]) for a in curve.x]
    assert curve.y == pytest.approx(expected, abs=0.3)  # Without the weights they would be 6 lower.


def test_numbers_categories_and_dates_are_drawn_side_by_side_and_verified(tmp_path):
    table, rng = scored_table(900), np.random.default_rng(1)
    table["joined"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1500, size=900), "D")
    table.loc[:9, "region"] = "Andorra"
    north = table["region"] == "north"
    table["y"] = 3 * table["x"] + 5 * north + table["joined"].dt.year + rng.normal(size=900)
    keys = {"features": ["x", "region", "joined"], "validation": {"time": False}}
    built = build_and_verify(tmp_path, kind="regression", data=table, models={"m": LINEAR}, **keys)
    curves = built.results.studies["s"].partial_dependence

    assert np.polyfit(curves["x"].x, curves["x"].y, 1)[0] == pytest.approx(3, abs=0.15)
    assert curves["region"].x == ["east", "north", "south"]
    assert curves["region"].y[1] - curves["region"].y[0] == pytest.approx(5, abs=0.4)
    assert curves["joined"].type == "date"
    assert 2 < curves["joined"].y[-1] - curves["joined"].y[0] < 5
    assert "How the main features act on the predictions of “m”" in page_text(built.html)
    assert "partial_dependence" in run_cli("verify", tmp_path).out


def test_each_class_gets_a_line():
    table = scored_table(900)
    table["y"] = np.array(["low", "middle", "top"])[np.digitize(table["x"] + table["noise"], [0, 1.5])]
    curve = study_results(table, features=["x"], models={"m": LOGISTIC}).partial_dependence["x"]
    assert curve.by_class["low"] == sorted(curve.by_class["low"], reverse=True)
    assert curve.by_class["top"] == sorted(curve.by_class["top"])
    assert np.sum(list(curve.by_class.values()), axis=0) == pytest.approx(1, abs=1e-5)
    assert curve.y in curve.by_class.values()


def test_a_saved_pipeline_gets_each_column_in_its_own_type(tmp_path):
    table = scored_table(1600).assign(age=lambda rows: (40 + 9 * rows["x"]).astype(int), vip=lambda rows: rows["x"] > 1)
    table = table[["age", "vip", "region", "y"]]
    encoder = make_column_transformer((OneHotEncoder(), ["region", "vip"]), remainder="passthrough")
    model = make_pipeline(encoder, LogisticRegression(max_iter=500)).fit(table.iloc[:800, :3], table["y"][:800])
    curves = study_results(table[800:], costs=COSTS, models=saved(model, tmp_path)).partial_dependence
    assert all(age.is_integer() for age in curves["age"].x)
    assert curves["vip"].x == ["False", "True"]
    assert curves["region"].x == ["east", "north", "south"]


def refuse_round_numbers(rows):
    if len(rows) > 50 and (rows["x"] == rows["x"].round(2)).all():
        raise ValueError("made up")
    return rows


def test_a_model_that_refuses_the_grid_only_loses_its_curves():
    model = make_pipeline(FunctionTransformer(refuse_round_numbers), LogisticRegression())
    models = {"m": {"estimator": model, "preprocess": False}}
    study = study_results(scored_table(600), costs=COSTS, features=["x"], models=models)
    assert study.importance
    assert study.partial_dependence == {}


def test_the_series_of_a_forecast_are_not_named():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"client": np.repeat(["Anna", "Joan"], 120), "week": np.tile(np.arange(120), 2)})
    table["price"] = rng.random(240)
    table["y"] = 50 * (table["client"] == "Anna") - 20 * table["price"] + rng.normal(99, 1, 240)
    keys = {"time": "week", "series": ["client"], "horizon": 12, "features": ["price", "client"], "anonymous": True}
    study = study_results(table, kind="forecast", models={"m": LINEAR}, **keys)
    assert "client" in study.importance.features
    assert "price" in study.partial_dependence
    assert "Anna" not in study.model_dump_json()


@pytest.mark.parametrize("n_rows", [30, 45, 200, 2000])
def test_the_grid_holds_no_rows_value(n_rows):
    amounts = pd.Series(np.random.default_rng(0).lognormal(9, 1, n_rows).round(2))
    grid = choose_grid(amounts)
    assert len(grid) == min(n_rows // 20, 10)
    assert not grid.isin(amounts).any()


def test_the_grid_reaches_past_a_value_that_most_rows_share_and_skips_rare_ones():
    gains = pd.Series(np.append(np.zeros(1900), np.random.default_rng(0).lognormal(8, 1, 100)))
    assert choose_grid(gains)[0] == 0
    assert len(choose_grid(gains)) >= 4
    assert choose_grid(pd.Series([1.5] * 50 + [2.5] * 50 + [77.7] * 19)).tolist() == [1.5, 2.5]
    assert choose_grid(pd.Series(["a"] * 20 + ["b"] * 19 + ["c@d.org"] * 30 + [None] * 30)).tolist() == ["a"]
    assert choose_grid(pd.Series([np.nan] * 50)).empty


DAYS = pd.Series(pd.date_range("2020-01-01 09:30", periods=300, freq="D"))
NUMBERS = pd.Series(range(300))


@pytest.mark.parametrize(
    "column",
    [
        *(NUMBERS.astype(dtype) for dtype in ("uint16", "Int64", "float32", "Float64", "int64[pyarrow]")),
        *((NUMBERS % 2).astype(dtype) for dtype in ("boolean", "category", "string")),
        DAYS,
        DAYS.dt.tz_localize("America/Santiago"),
        DAYS.dt.date.astype("date32[pyarrow]"),
        pd.Series([[1], [2]] * 150),
    ],
    ids=lambda column: str(column.dtype),
)
def test_the_grid_has_the_columns_own_type(column):
    grid = choose_grid(column)
    assert len(grid) > 1
    assert grid.dtype == column.dtype
    assert choose_grid(column[:0]).empty


def test_an_experiments_curves_are_the_effects_of_its_arms():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=1500), "arm": rng.choice(["none", "call", "mail"], 1500)})
    table["y"] = table["x"] * table["arm"].map({"none": 0, "call": 3, "mail": -2}) + rng.normal(size=1500)
    keys = {"acted": "arm", "control": "none", "features": ["x"], "costs": {"outcome": -1, "action": 0.1}}
    curve = study_results(table, kind="experiment", models={"m": LINEAR}, **keys).partial_dependence["x"]
    slopes = {arm: np.polyfit(curve.x, effects, 1)[0] for arm, effects in curve.by_class.items()}
    assert slopes == pytest.approx({"call": 3, "mail": -2}, abs=0.3)
