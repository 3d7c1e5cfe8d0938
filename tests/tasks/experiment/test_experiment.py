"""Experiments, from a hand-worked table to a mailing list."""

import numpy as np
import pandas as pd
import pytest

import report
from report import InputError
from tests.project import forge_result, read_json, run_cli
from tests.support import LOGISTIC, study_results

KEYS = {
    "kind": "experiment",
    "acted": "called",
    "costs": {"action": 5, "outcome": 100},
    "models": {"m": {"rule": "x > 0"}},
}


def campaign(rows=4000, chance=lambda x: 0.5):
    """A call takes 30 points off the risk where `x` is positive, and nothing elsewhere."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows).round(3)
    called = rng.random(rows) < chance(x)
    table = {"x": x, "called": called, "y": (rng.random(rows) < 0.4 - 0.3 * called * (x > 0)).astype(int)}
    days = np.datetime64("2026-01-01") + np.arange(rows) * 120 // rows
    return pd.DataFrame(table | {"region": rng.choice(["north", "south"], rows), "day": days})


def test_a_hand_worked_table():
    """The arms' weighted means are (2·10 + 4·4) / 6 = 6 and (2·2 + 4/3·7) / (10/3) = 4.

    If acted on, the rows then count 14, 6, −2 and 6. If passed they count 4, 0, 4 and 8.
    """
    table = pd.DataFrame({"called": [1, 0, 1, 0], "y": [10, 2, 4, 7], "x": [1, 1, 0, 0]})
    study = study_results(table, probability="0.25 + 0.25 * x", features=[], **KEYS)
    assert study.effect.value == pytest.approx(6 - 4)
    costs = {name: option.test["cost"].value for name, option in study.options.items()}
    assert costs == pytest.approx({"m": 10 + 100 * (14 + 6 + 4 + 8), "flag_none": 1600, "flag_all": 20 + 2400})


def test_without_features_it_is_the_difference_of_weighted_means_and_features_narrow_it():
    table = campaign(chance=lambda x: 0.2 + 0.6 * (x > 0))
    table["y"] += 3 * table["x"]
    weights = 1 / np.where(table["called"] == (table["x"] > 0), 0.8, 0.2)
    passed, acted = (np.average(table["y"][arm], weights=weights[arm]) for arm in (~table["called"], table["called"]))
    plain, adjusted = (
        study_results(table, probability="0.2 + 0.6 * (x > 0)", features=own, **KEYS).effect for own in ([], ["x"])
    )
    assert plain.value == pytest.approx(acted - passed)
    assert adjusted.low < -0.15 < adjusted.high < adjusted.low + (plain.high - plain.low) / 2


def test_the_success_rate_is_measured():
    rate = study_results(campaign(), where="x > 0", **KEYS).success_rate
    assert 0.65 < rate.low < 0.75 < rate.high < 0.85


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"probability": "0.5 + (x > 3)"}, r"it is 1.5 in row \d+. It must lie between 0 and 1"),
        ({"probability": "0.5 * (x > 0)"}, r"it is 0 in row \d+. .* but the row was acted on"),
        ({"where": "called"}, "single arm"),
        ({"acted": "y == 1"}, "uses the target"),
    ],
)
def test_an_impossible_design_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        study_results(campaign(), **KEYS | keys)


def test_not_random_names_a_confounder_and_a_later_column():
    assert study_results(campaign(), **KEYS).findings["not_random"].status == "passed"
    later = campaign().assign(picked_up=lambda rows: rows["called"] & (rows.index % 3 == 0))
    for table, column in ((campaign(chance=lambda x: 0.35 + 0.3 * (x > 0)), "x"), (later, "picked_up")):
        study = study_results(table, **KEYS)
        assert column in [own["name"] for own in study.findings["not_random"].measured["columns"] if own["off"]]
        assert study.verdict.because == "finding_failed"


def built(table, folder, formats=("html", "xlsx"), **keys):
    config = report.Config(name="r", studies={"s": KEYS | {"data": table, "target": "y"} | keys})
    done = report.build(config, output=folder, formats=formats, cache=False)
    assert (verified := run_cli("verify", folder)).code == 0, verified.out
    return done


LIVE = {"incumbent": "live", "baselines": {"live": {"column": "x", "threshold": 0.5}}}


@pytest.mark.parametrize(
    ("keys", "because", "undefined"),
    [
        (LIVE, "not_comparable", {"m", "flag_all"}),
        ({}, "not_comparable", {"m", "flag_all"}),
        (LIVE | {"models": {"m": {"column": "x"}}}, "same_decisions", {"flag_all"}),
        ({"models": {"m": {"rule": "x > 0"}, "n": {"rule": "x > 1"}}}, "proven", {"m", "flag_all"}),
    ],
)
def test_what_a_holdout_cannot_price_stands_in_nobodys_way(keys, because, undefined, tmp_path):
    table = campaign(12_000, lambda x: 0.8 * (x >= 0.5))
    more = {"segments": ["region"], "period": {"column": "day"}, "scenarios": {"dear": {"action": 9}}}
    done = built(table, tmp_path, probability="0.8 * (x >= 0.5)", **keys | more)
    study = done.results.studies["s"]
    assert {name for name, option in study.options.items() if option.test["cost"].reason == "arm_missing"} == undefined
    assert study.verdict.because == because
    assert study.incumbent is None or study.incumbent.outcome == "adopt"
    assert "that the experiment never tried" in done.html.read_text("utf-8")


@pytest.mark.parametrize("test", [0.5, "cross"])
def test_a_fitted_policy_keeps_its_limit_and_is_applied(test, tmp_path):
    table, limits = campaign(), {"flagged": 0.3, "batch": {"column": "day", "every": "month"}}
    keys = {"models": {"m": LOGISTIC}, "limits": limits, "keep_model": True, "validation": {"test": test, "folds": 3}}
    done = built(table, tmp_path, **keys)
    acts = done.apply(table[["x", "region", "day"]])["decision"] == "act"
    assert done.results.studies["s"].verdict.outcome == "adopt"
    assert acts.groupby(table["day"].dt.month).mean().between(0.2, 0.3).all()
    assert table["x"][acts].min() > 0
    forge_result(done.folder, "studies.s.effect.value", lambda value: 2 * value)
    assert run_cli("verify", tmp_path).code == 3


def test_init_writes_a_study_that_builds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = campaign(1500)
    table["arm"] = np.where(table.pop("called"), np.where(table.index % 2, "Call", "Letter"), "No contact")
    table.assign(opened=(table["arm"] != "No contact") & (table.index % 3 == 0)).to_csv("c.csv", index=False)
    assert "'opened'" in run_cli("init", "c.csv", "--target", "y", "--acted", "arm").err
    config = tmp_path / "report.toml"
    config.write_text(config.read_text("utf-8").partition("forest =")[0], "utf-8")
    study = read_json(run_cli("build", config, "--format", "json").folder)["studies"]["y"]
    assert study["findings"]["not_random"]["status"] == "passed"
    assert [effect["value"] < 0 for effect in study["effects"].values()] == [True, True]
