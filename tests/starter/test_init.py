import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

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
