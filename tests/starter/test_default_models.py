"""The estimators that `init` writes, and how they compare with one boosting model that is fitted for the costs."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import mean_pinball_loss

from tests.project import read_json, run_cli


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def skewed_table(n_rows):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(n_rows, 2)).round(3), columns=["a", "b"])
    return table.assign(y=(50 * np.exp(table["a"]) * rng.lognormal(0, 0.5, n_rows)).round(2))


def written_models(table, *options):
    table.to_csv("t.csv", index=False)
    done = run_cli("init", "t.csv", "--target", "y", *options)
    assert done.code == 0, done.err
    return tomllib.loads(Path("report.toml").read_text("utf-8"))["studies"]["y"]["models"]


def test_costs_that_are_filled_in_later_reach_the_quantile_model():
    table = skewed_table(2000)
    written_models(table)
    config = Path("report.toml")
    text = config.read_text("utf-8").replace("# costs.over = ...", "costs.over = 1")
    settings = 'costs.under = 4\nvalidation.test = "b > 0.5"\nvalidation.folds = 2'
    config.write_text(text.replace("# costs.under = ...", settings), "utf-8")
    assert "quantile_boosting gets quantile = 0.8" in run_cli("check", config).out

    study = read_json(run_cli("build", config, "--format", "json").folder)["studies"]["y"]
    training = table.query("b <= 0.5")
    test = table.query("b > 0.5")
    oracle = HistGradientBoostingRegressor(loss="quantile", quantile=0.8).fit(training[["a", "b"]], training["y"])
    oracle_cost = 5 * len(test) * mean_pinball_loss(test["y"], oracle.predict(test[["a", "b"]]), alpha=0.8)
    assert study["verdict"]["model"] == "quantile_boosting"
    assert study["models"]["quantile_boosting"]["test"]["cost"]["value"] <= 1.03 * oracle_cost


@pytest.mark.parametrize(("n_rows", "has_forest"), [(200, True), (1000, False)])
def test_only_a_small_table_gets_a_forest(n_rows, has_forest):
    assert ("forest" in written_models(skewed_table(n_rows))) == has_forest


def test_a_forecast_gets_no_quantile_model():
    table = skewed_table(100)[["y"]].assign(week=pd.date_range("2025-01-06", periods=100, freq="7D"))
    assert list(written_models(table, "--kind", "forecast")) == ["linear", "forest", "boosting"]


@pytest.mark.parametrize(("n_positives", "early_stopping"), [(10, False), (300, None), (1200, True)])
def test_boosting_stops_early_only_with_enough_rows_of_each_class(n_positives, early_stopping):
    table = skewed_table(3000)
    table["y"] = (table["y"].rank(method="first") <= n_positives).astype(int)
    assert written_models(table)["boosting"]["params"].get("early_stopping") == early_stopping
