import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.benchmarks.simulations.arms import Offers
from tests.benchmarks.simulations.estimates import Motor
from tests.project import read, run
from tests.support import scored


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def drafted(table, target, *options, **saving):
    table.to_csv("my data.csv", index=False, **saving)
    done = run("init", "my data.csv", "--target", target, *options)
    assert done.code == 0, done.err
    text = Path("report.toml").read_text("utf-8")
    (study,) = tomllib.loads(text)["studies"].values()
    return study, text


def built():
    done = run("build", "report.toml", "--format", "json")
    assert done.code == 0, done.err
    (study,) = read(done.folder)["studies"].values()
    return study


def test_an_untidy_export_builds_with_no_edit():
    table = scored(300)[["y", "x", "region", "p"]].rename(columns={"y": 'Came "back"', "p": "risk_score"})
    table['Came "back"'] = table['Came "back"'].map({0: "No", 1: "Yes"})
    table["order_id"], table["customer_id"] = range(300), [f"C{row % 90}" for row in range(300)]
    table["ordered"] = pd.date_range("2026-01-01", periods=300)
    study, text = drafted(table, 'Came "back"', sep=";", decimal=",", encoding="cp1252")
    assert (study["kind"], study["positive"], len(study["models"])) == ("classification", "Yes", 3)
    assert "order_id" in study["exclude"]
    assert "costs" not in study
    assert all(f'"{column}"' in text for column in ("customer_id", "ordered", "risk_score"))
    assert built()["findings"]["no_costs"]["status"] == "warning"


@pytest.mark.parametrize(
    ("target", "options", "kind"),
    [("amount", (), "regression"), ("region", (), "classification"), ("amount", (), "forecast")],
)
def test_each_kind_builds(target, options, kind):
    table = scored(120)[["x", "amount", "region"]].assign(day=pd.date_range("2026-01-01", periods=120))
    if kind != "forecast":
        table["day"] = table["day"].dt.to_period("M").dt.start_time
    assert drafted(table, target, *options)[0]["kind"] == kind
    assert built()["rows"]["test"] > 0


def test_it_overwrites_nothing(tmp_path):
    _, text = drafted(pd.DataFrame({"y": [0, 1] * 50, "x": np.arange(100) % 7}), "y")
    again = run("init", "my data.csv", "--target", "x")
    assert again.code == 2
    assert "report.toml" in again.err
    assert (tmp_path / "report.toml").read_text("utf-8") == text


def test_confidence_in_the_predicted_label_is_not_taken_for_a_probability():
    table = scored(300)
    table = table[["y"]].assign(prediction=(table["p"] > 0.5) * 1, score=np.maximum(table["p"], 1 - table["p"]))
    study, text = drafted(table, "y")
    assert study["models"] == {"prediction": {"column": "prediction"}}
    assert '"score" is left out: it is never under 0.5' in text


def test_a_high_probability_is_kept_and_that_of_the_other_class_is_not():
    table = scored(300)
    table = table[["y"]].assign(prediction=(table["p"] > 0.5) * 1, score=0.5 + table["p"] / 2, p_0=1 - table["p"])
    study, text = drafted(table, "y")
    assert list(study["models"]) == ["prediction", "score"]
    assert '"p_0" is left out: it is lower for the positive class' in text


def test_listed_probabilities_are_a_model_and_nines_are_pointed_out():
    table = scored(300)
    table = table[["y", "amount"]].assign(output=[[1 - p, p] for p in table["p"]])
    table.loc[:5, "amount"] = -999
    study, text = drafted(table, "y")
    assert study["models"] == {"output": {"column": "output"}}
    assert 'missing = ["-999"]' in text
    assert built()["models"]["output"]["test"]["auc"]["value"] > 0.75


def test_parts_are_all_read():
    for part in range(2):
        scored(100, part)[["y", "p"]].to_csv(f"part-{part}.csv", index=False)
    assert run("init", "part-*.csv", "--target", "y").code == 0
    assert built()["rows"]["total"] == 200


def test_a_column_of_the_targets_own_labels_is_pointed_out():
    table = scored(300)[["region", "x"]].assign(sent_to=scored(300, 1)["region"])
    assert '# "sent_to",  # may be a model\'s output' in drafted(table, "region")[1]


@pytest.mark.parametrize(("target", "loss"), [("claims", "poisson"), ("y", {"tweedie": 1.5})])
def test_a_motor_table_gets_its_loss_and_exposure_and_protects_sex(target, loss):
    table = Motor().draw(np.random.default_rng(0), 1500).rename(columns={"years": "Exposure"})
    study, _ = drafted(table.assign(Gender=["F", "M"] * 750), target)
    assert (study["kind"], study["loss"], study["exposure"]) == ("regression", loss, "Exposure")
    assert study["protected"] == ["Gender"]
    assert {"claims", "y"} - {target} <= set(study["exclude"])
    assert built()["kind"] == "estimate"


def test_several_offers_get_their_control_and_a_price_each():
    study, _ = drafted(Offers(rows=900).draw(0), "y", "--acted", "offer")
    assert (study["acted"], study["control"], study["costs"]["action"]) == ("offer", "none", {"a": 0, "b": 0})
    assert list(built()["effects"]) == ["a", "b"]
