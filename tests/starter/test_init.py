import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.project import read_json, run_cli
from tests.support import scored_table
from tests.worlds.insurance import motor_policies
from tests.worlds.offers import OfferExperiment


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def draft_config(table, target, *options, **saving):
    table.to_csv("my data.csv", index=False, **saving)
    done = run_cli("init", "my data.csv", "--target", target, *options)
    assert done.code == 0, done.err
    text = Path("report.toml").read_text("utf-8")
    (study,) = tomllib.loads(text)["studies"].values()
    return study, text


def build_draft():
    done = run_cli("build", "report.toml", "--format", "json")
    assert done.code == 0, done.err
    (study,) = read_json(done.folder)["studies"].values()
    return study


def test_an_untidy_export_builds_with_no_edit():
    table = scored_table(300)[["y", "x", "region", "p"]].rename(columns={"y": 'Came "back"', "p": "risk_score"})
    table['Came "back"'] = table['Came "back"'].map({0: "No", 1: "Yes"})
    table["order_id"], table["customer_id"] = range(300), [f"C{row % 90}" for row in range(300)]
    table["ordered"] = pd.date_range("2026-01-01", periods=300)
    study, text = draft_config(table, 'Came "back"', sep=";", decimal=",", encoding="cp1252")
    assert (study["kind"], study["positive"], len(study["models"])) == ("classification", "Yes", 3)
    assert "order_id" in study["exclude"]
    assert "costs" not in study
    assert all(f'"{column}"' in text for column in ("customer_id", "ordered", "risk_score"))
    assert build_draft()["findings"]["no_costs"]["status"] == "warning"


@pytest.mark.parametrize(
    ("target", "options", "kind"),
    [("amount", (), "regression"), ("region", (), "classification"), ("amount", (), "forecast")],
)
def test_each_kind_builds(target, options, kind):
    table = scored_table(120)[["x", "amount", "region"]].assign(day=pd.date_range("2026-01-01", periods=120))
    if kind != "forecast":
        table["day"] = table["day"].dt.to_period("M").dt.start_time
    assert draft_config(table, target, *options)[0]["kind"] == kind
    assert build_draft()["rows"]["test"] > 0


def test_it_overwrites_nothing(tmp_path):
    _, text = draft_config(pd.DataFrame({"y": [0, 1] * 50, "x": np.arange(100) % 7}), "y")
    again = run_cli("init", "my data.csv", "--target", "x")
    assert again.code == 2
    assert "report.toml" in again.err
    assert (tmp_path / "report.toml").read_text("utf-8") == text


def test_confidence_in_the_predicted_label_is_not_taken_for_a_probability():
    table = scored_table(300)
    table = table[["y"]].assign(prediction=(table["p"] > 0.5) * 1, score=np.maximum(table["p"], 1 - table["p"]))
    study, text = draft_config(table, "y")
    assert study["models"] == {"prediction": {"column": "prediction"}}
    assert '"score" is left out: it is never under 0.5' in text


def test_a_high_probability_is_kept_and_that_of_the_other_class_is_not():
    table = scored_table(300)
    table = table[["y"]].assign(prediction=(table["p"] > 0.5) * 1, score=0.5 + table["p"] / 2, p_0=1 - table["p"])
    study, text = draft_config(table, "y")
    assert list(study["models"]) == ["prediction", "score"]
    assert '"p_0" is left out: it is lower for the positive class' in text


def test_listed_probabilities_are_a_model_and_nines_are_pointed_out():
    table = scored_table(300)
    table = table[["y", "amount"]].assign(output=[[1 - p, p] for p in table["p"]])
    table.loc[:5, "amount"] = -999
    study, text = draft_config(table, "y")
    assert study["models"] == {"output": {"column": "output"}}
    assert 'missing = ["-999"]' in text
    assert build_draft()["models"]["output"]["test"]["auc"]["value"] > 0.75


def test_parts_are_all_read():
    for part in range(2):
        scored_table(100, part)[["y", "p"]].to_csv(f"part-{part}.csv", index=False)
    assert run_cli("init", "part-*.csv", "--target", "y").code == 0
    assert build_draft()["rows"]["total"] == 200


def test_a_column_of_the_targets_own_labels_is_pointed_out():
    table = scored_table(300)[["region", "x"]].assign(sent_to=scored_table(300, 1)["region"])
    assert 'may be a model\'s output. If it is, remove the #.\n    # "sent_to",' in draft_config(table, "region")[1]


@pytest.mark.parametrize(("target", "loss"), [("claims", "poisson"), ("y", {"tweedie": 1.5})])
def test_a_motor_table_gets_its_loss_and_exposure_and_protects_sex(target, loss):
    table = motor_policies(np.random.default_rng(0), 1500).rename(columns={"years": "Exposure"})
    study, _ = draft_config(table.assign(Gender=["F", "M"] * 750), target)
    assert (study["kind"], study["loss"], study["exposure"]) == ("regression", loss, "Exposure")
    assert study["protected"] == ["Gender"]
    assert {"claims", "y"} - {target} <= set(study["exclude"])
    assert build_draft()["kind"] == "estimate"


def test_several_offers_get_their_control_and_a_price_each():
    study, _ = draft_config(OfferExperiment(rows=900).table(seed=0), "y", "--acted", "offer")
    assert (study["acted"], study["control"], study["costs"]["action"]) == ("offer", "none", {"a": 0, "b": 0})
    assert list(build_draft()["effects"]) == ["a", "b"]


@pytest.mark.parametrize(("target", "outcome_cost", "direction"), [("spend", -1, "better"), ("y", 1, "worse")])
def test_an_experiment_is_told_which_direction_was_assumed(target, outcome_cost, direction):
    OfferExperiment(rows=900).table(seed=0).rename(columns={"y": target}).to_csv("t.csv", index=False)
    done = run_cli("init", "t.csv", "--target", target, "--acted", "offer")
    text = Path("report.toml").read_text("utf-8")
    assert tomllib.loads(text)["studies"][target]["costs"]["outcome"] == outcome_cost
    for place in (text, " ".join(done.err.split())):
        assert f"More of the target is assumed to be {direction}." in place


def test_init_reads_a_target_of_two_counts(tmp_path):
    (tmp_path / "t.csv").write_text("pd,goods,bads\n0.02,900,20\n0.1,400,45\n0.3,100,40\n0.5,30,30\n")
    assert run_cli("init", tmp_path / "t.csv", "--target", "bads", "--output", tmp_path / "t.toml").code == 0
    study = read_json(run_cli("build", tmp_path / "t.toml", "--output", tmp_path, "--format", "json").folder)[
        "studies"
    ]["bads"]
    assert study["rows"]["total"] == 1565


def test_init_recognises_a_scorecard(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scored_table().assign(Puntos=lambda t: (700 - 300 * t["p"]).round())[["Puntos", "y"]].to_csv(
        "loans.csv", index=False
    )
    assert run_cli("init", "loans.csv", "--target", "y").code == 0
    assert 'column = "Puntos", reversed = true' in next(tmp_path.glob("*.toml")).read_text("utf-8")
