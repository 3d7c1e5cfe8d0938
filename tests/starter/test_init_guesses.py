"""What `init` writes and says when it asks nothing: its incumbents, its comments on the split, and its errors."""

import io
import re
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from report.starter import init, survey
from tests.project import read_json, run_cli
from tests.support import scored_table


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_init(table, *options):
    table.to_csv("t.csv", index=False)
    return run_cli("init", "t.csv", "--target", "y", *options)


def draft(table, *options):
    """Return the study's keys, and the config's text with its comments unwrapped."""
    done = run_init(table, *options)
    assert done.code == 0, done.err
    text = Path("report.toml").read_text("utf-8")
    (study,) = tomllib.loads(text)["studies"].values()
    return study, text.replace("\n# ", " ")


def build_with_one_estimator():
    config = Path("report.toml")
    config.write_text(re.split("forest =|boosting =", config.read_text("utf-8"))[0], "utf-8")
    done = run_cli("build", config, "--format", "json")
    assert done.code == 0, done.err
    return read_json(done.folder)["studies"]["y"]


def quantities(n_rows=600):
    """Return a table with nameless features, and the mean of its target `y` given those."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(n_rows, 3)).round(3), columns=["c1", "c2", "c3"])
    expected = 50 + 8 * table["c1"] + 6 * table["c2"]
    return table.assign(y=(expected + rng.normal(0, 8, n_rows)).round(2)), expected


def trial(arms):
    rng = np.random.default_rng(0)
    return pd.DataFrame({"rx": rng.choice(arms, 400), "x": rng.normal(size=400), "y": rng.integers(2, size=400)})


def test_an_estimate_on_the_targets_scale_is_the_incumbent_whatever_its_name():
    table, expected = quantities()
    study, _ = draft(table.assign(c4=expected.round(2)))
    assert study["baselines"][study["incumbent"]] == {"column": "c4"}
    assert build_with_one_estimator()["method"]["features"] == ["c1", "c2", "c3"]


def test_an_earlier_measurement_is_only_offered_and_stays_a_feature():
    table, expected = quantities()
    last_year = 50 + 0.8 * (table["y"] - 50) + np.random.default_rng(1).normal(0, 0.6 * table["y"].std(), len(expected))
    study, text = draft(table.assign(c4=last_year.round(2)))
    assert "baselines" not in study
    assert study["exclude"] == []
    assert 'baselines.today = { column = "c4" }' in text


def test_a_prediction_of_something_else_is_not_the_incumbent():
    table, _ = quantities()
    assert "baselines" not in draft(table.assign(forecast_rain=table["c3"].abs()))[0]


def test_a_nameless_probability_must_be_beaten_but_gets_no_made_up_threshold():
    table = scored_table(1500)[["y", "x", "amount", "p"]].rename(columns={"p": "c4"})
    study, _ = draft(table)
    assert study["baselines"] == {"today": {"column": "c4"}}
    assert "incumbent" not in study
    assert "c4" not in build_with_one_estimator()["method"]["features"]


def test_a_nameless_tariff_with_a_margin_is_offered():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=6000), "exposure": rng.uniform(0.1, 1, 6000)})
    rate = 0.3 * np.exp(0.6 * table["x"])
    _, text = draft(table.assign(c5=1.4 * rate, y=rng.poisson(rate * table["exposure"])))
    assert 'baselines.tariff = { column = "c5" }' in text


def test_a_possible_weight_and_exposure_are_shown_and_not_set():
    rng = np.random.default_rng(0)
    holders = rng.lognormal(3, 1.2, 200).round() + 1
    table = pd.DataFrame({"holders": holders, "weight": rng.uniform(1, 9, 200), "y": rng.poisson(0.4 * holders)})
    study, text = draft(table)
    assert {"weight", "exposure"}.isdisjoint(study)
    assert 'weight = "weight"' in text
    assert 'exposure = "holders"' in text


@pytest.mark.parametrize(("n_dates", "split", "sentence"), [(3, "shuffled", "at random"), (12, "time", "latest rows")])
def test_the_comment_on_the_split_holds_for_the_build(n_dates, split, sentence):
    table, _ = quantities()
    dates = pd.date_range("2025-01-01", periods=n_dates, freq="MS").repeat(len(table) // n_dates)
    study, text = draft(table.assign(day=dates))
    assert build_with_one_estimator()["method"]["split"] == split
    assert ("The latest rows by" in text) == (split == "time")
    assert sentence in text
    assert study["validation"].get("time") == ("day" if split == "time" else None)


def test_a_column_of_labels_is_said_to_be_tested_on_every_row():
    table = scored_table(300)
    _, text = draft(table[["y"]].assign(prediction=(table["p"] > 0.5) * 1))
    assert "Every row is a test row" in text
    assert "half" not in text
    assert build_with_one_estimator()["rows"]["test"] == 300


def test_an_experiment_that_was_assigned_by_cluster_keeps_its_groups():
    table = trial(["none", "call"]).assign(c9=[f"k{row // 8}" for row in range(400)])
    table["rx"] = table.groupby("c9")["rx"].transform("first")
    _, text = draft(table, "--acted", "rx")
    assert 'validation.group = "c9"' in text
    assert build_with_one_estimator()["method"]["group"] == "c9"


def test_no_estimator_is_written_when_no_feature_is_left():
    table = scored_table(300)[["y", "p"]].assign(sex=["F", "M"] * 150, day=pd.date_range("2025-01-01", periods=300))
    study, _ = draft(table)
    assert study["models"] == {"p": {"column": "p"}}

    done = run_init(table.drop(columns="p"), "--output", "other.toml")
    assert done.code == 2
    assert "no column to predict 'y' from, because a model may not learn from 'sex', 'day'" in done.err


@pytest.mark.parametrize(("answer", "kind"), [(None, "regression"), ("", "regression"), ("yes", "forecast")])
def test_an_uncertain_series_is_a_regression_unless_the_user_says_otherwise(answer, kind, monkeypatch):
    detect = survey.detect_time_series
    monkeypatch.setattr(survey, "detect_time_series", lambda *a, **k: replace(detect(*a, **k), is_certain=False))
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{answer}\n" + "\n" * 9))
    quantities(120)[0].assign(day=pd.date_range("2025-01-01", periods=120)).to_csv("t.csv", index=False)
    options = init.InitOptions(target="y")
    init.write_first_config(Path("t.csv"), options, destination=Path("report.toml"), asks=answer is not None)
    text = Path("report.toml").read_text("utf-8")
    assert tomllib.loads(text)["studies"]["y"]["kind"] == kind
    assert ('# kind = "forecast"' in text) == (kind == "regression")


def test_a_placebo_is_the_control_however_it_is_spelt():
    assert draft(trial(["0_placebo", "1_drug"]), "--acted", "rx")[0]["acted"] == "`rx` == '1_drug'"


@pytest.mark.parametrize(("arms", "acted"), [(["A", "B"], "`rx` == 'A'"), ([1, 2], "`rx` == 1")])
def test_an_unclear_control_is_never_guessed(arms, acted):
    done = run_init(trial(arms), "--acted", "rx")
    assert done.code == 2
    assert "--control" in done.err
    assert "==" not in done.err
    assert draft(trial(arms), "--acted", "rx", "--control", arms[1])[0]["acted"] == acted


@pytest.mark.parametrize(
    ("table", "options", "remedy"),
    [
        (trial(["none", "call", None]), ("--acted", "rx"), "leave such rows out of the file"),
        (trial(["a"]).assign(y=list("abcd") * 100), ("--positive", "a"), "--positive: it is for a target of two"),
        (trial(["a"]), ("--positive", "2"), "--positive: '2' is not a value of 'y'"),
        (trial(["a"]).assign(y=np.arange(400) / 2), ("--kind", "classification"), '--kind "regression"'),
        (pd.DataFrame({"y": [0, 1] * 20, "d": ["01/02/2024", "03/04/2024"] * 20}), (), '--date-format "%d/%m/%Y"'),
        (trial(["a"]), ("--decimal", ";"), "--decimal: "),
    ],
)
def test_an_error_offers_only_what_init_can_do(table, options, remedy):
    done = run_init(table, *options)
    assert done.code == 2
    assert remedy in done.err
    assert not any(words in done.err for words in ("key where", "in the config", "studies."))
    assert not Path("report.toml").exists()


def test_a_problem_with_a_key_that_has_no_option_shows_the_draft():
    done = run_init(pd.DataFrame({"x": [1.5, 2.7], "y": [1.2, 3.4]}))
    assert done.code == 2
    assert "[studies.y.models]" in done.err
    assert "save the draft above as report.toml" in done.err
    assert not Path("report.toml").exists()


@pytest.mark.parametrize(
    ("labels", "may_be_counts"), [([0, 1, 2, 3], True), ([0, 1, 1, 0], False), (["a", "b", "c", "d"], False)]
)
def test_numbers_that_are_read_as_classes_come_with_the_way_to_a_regression(labels, may_be_counts):
    table, _ = quantities()
    done = run_init(table.assign(y=np.array(labels)[pd.qcut(table["y"], 4, labels=False)]))
    config = Path("report.toml").read_text("utf-8").replace("\n# ", " ")
    assert 'kind = "classification"' in config
    for text in (config, " ".join(done.err.split())):
        assert ("run init again with --kind regression" in text) == may_be_counts
