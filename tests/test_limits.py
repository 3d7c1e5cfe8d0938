"""What is too large, too slow or too far gets a quick message from `check` and `build` alike."""

import gzip
import sqlite3
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from filelock import FileLock

from report.errors import InputError
from tests.archive.mishaps import apart
from tests.project import STUDY_TOML, orders_table, read_json
from tests.support import scored_table, study_results

FITTED = STUDY_TOML + 'models.own = { estimator = "sklearn.linear_model.LogisticRegression"%s }\n'
MONTHLY = 'period = { column = "day", every = "month", label_delay = "30d" }\n'


def refused(project, said):
    for arguments in (["check", project.config], project.arguments()):
        done = apart(arguments, memory=(1 << 30) * (sys.platform == "linux"))
        assert done.code == 2, done.err
        assert said in done.err


@pytest.mark.parametrize(
    ("config", "said"),
    [
        (FITTED % "" + "validation.folds = 1000000000", "from 2 to 10,000"),
        (FITTED % f", search.C = {list(range(1, 1001))}" + "validation = { folds = 100, repeats = 10 }", "1,000,000"),
        (STUDY_TOML + f"segments = {[f'by{number}' for number in range(201)]}", "200"),
    ],
    ids=["folds", "fits", "segments"],
)
def test_a_config_that_asks_too_much(project, config, said):
    project.write(config)
    refused(project, said)


def test_a_gzip_file_that_expands_beyond_memory(project):
    (project.folder / "orders.csv.gz").write_bytes(gzip.compress(b"0.5,1\n" * (1 << 22)) * 200)
    project.write(STUDY_TOML.replace("orders.csv", "orders.csv.gz"))
    refused(project, "it expands to over")


def test_a_stray_cell_far_below_a_table(project):
    orders_table(600).to_excel(file := project.folder / "orders.xlsx", index=False)
    workbook = openpyxl.load_workbook(file)
    workbook.active["CP1048576"] = "x"
    workbook.save(file)
    project.write(STUDY_TOML.replace("orders.csv", "orders.xlsx"))
    refused(project, "reaches to cell CP1048576")


def test_one_wild_date_is_named_by_its_row(project):
    table = orders_table().assign(day=pd.date_range("2025-06-01", periods=400).strftime("%Y-%m-%d"))
    table.loc[298, "day"] = "2062-03-26"
    project.export(table)
    project.write(STUDY_TOML + MONTHLY)
    refused(project, "'day' is 2062-03-26 in row 300")
    forecast = 'kind = "forecast"\ndata = "orders.csv"\ntarget = "risk"\ntime = "day"\nhorizon = 7\nmissing = "zero"'
    project.write(f'[studies.risk]\n{forecast}\nmodels.m.column = "score"')
    refused(project, "'day' is 2062-03-26 in row 300")
    project.write(STUDY_TOML + MONTHLY + "where = \"day < '2030-01-01'\"")
    assert read_json(project.build().folder)["studies"]["returns"]["rows"]["pending"] == 30


def test_periods_that_are_left_out_are_counted(project):
    project.export(orders_table(4600).assign(day=pd.date_range("2024-01-01", periods=230).repeat(20)))
    project.write(STUDY_TOML + 'period = { column = "day", every = "day" }')
    build = project.build(formats="html").folder
    assert "Only the latest 200 of the 230 periods" in (build / "report.html").read_text("utf-8")


def test_a_query_that_never_ends(project, monkeypatch):
    sqlite3.connect(project.folder / "shop.db").close()
    monkeypatch.setenv("SHOP_URL", f"sqlite:///{project.folder / 'shop.db'}")
    endless = "with recursive n(i) as (select 1 union all select i from n) select count(*) from n"
    project.write(
        STUDY_TOML.replace('"orders.csv"', f'{{ url_env = "SHOP_URL", query = "{endless}", timeout_seconds = 0.2 }}')
    )
    assert "no answer after 0.2 s" in project.build(code=2).err


def test_a_lock_that_is_never_freed(project):
    project.build()
    with FileLock(project.report / ".lock"):
        assert "another run was still using this folder after 0.1 s" in project.build("--wait", "0.1", code=1).err
    assert len(project.builds()) == 1


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"validation": {"time": "on", "gap": 1e30}}, "gap"),
        ({"validation": {"time": "on", "gap": 1e17}}, "gap"),
        ({"volume": {"count": 1e308, "per": "day"}}, "volume"),
        ({"scenarios": {f"s{k}": {} for k in range(101)}}, "scenarios: there are 101"),
        ({"models": {"m": {"column": "p", "quantiles": {f"0.{k:03}": "p" for k in range(1, 102)}}}}, "quantiles"),
        ({"kind": "experiment", "acted": "noise > 0.5", "probability": 1e-300}, "probability"),
    ],
)
def test_absurd_numbers_are_refused_by_name(keys, message):
    table = scored_table().assign(on=np.datetime64("2026-01-01") + np.arange(1200))
    with pytest.raises(InputError, match=message):
        study_results(table, **{"models": {"m": {"column": "p"}}} | keys)
