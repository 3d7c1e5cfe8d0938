"""A table over `max_rows` is reduced to a weighted sample as it is read."""

import os
import re
import shutil
import sqlite3
from contextlib import closing
from functools import partial

import deltalake
import numpy as np
import pandas as pd
import psutil
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression

from report.config.source import Source
from report.console import SilentProgress
from report.data import read_source
from report.data.sources import make_column_filter, open_source
from report.errors import InputError
from report.models.runner import Runner
from tests.project import STUDY_TOML, Project, orders_table, run_cli
from tests.support import COSTS, LOGISTIC, evaluate_study, local_cluster, scored_table, study_results
from tests.worlds.machines import machine_days

TABLE = scored_table(30_000, rate=0.03).round(6)
KEYS = {"costs": {"false_positive": 2, "false_negative": "amount"}, "models": {"m": {"column": "p", "threshold": 0.1}}}


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    for module in ("parquet", "sql"):
        monkeypatch.setattr(f"report.data.{module}.BATCH_ROWS", 2_500)
    monkeypatch.setattr("report.data.parquet._PIECE_ROWS", 7_000)
    monkeypatch.setattr("report.data.delimited.BLOCK_BYTES", 200_000)


def sampled(table=TABLE, max_rows=3_000, **keys):
    return evaluate_study({"frame": table, "max_rows": max_rows}, **KEYS | keys)


def test_the_sample_has_the_tables_counts_and_its_range_holds_the_tables_saving():
    done, whole = sampled(), study_results(TABLE, **KEYS)
    rows, study = done.predictions.test, done.study
    assert (study.rows.total, whole.rows.sampled) == (30_000, None)
    assert study.rows.sampled == len(rows) == pytest.approx(3_000, rel=0.06)
    assert np.bincount(rows.truth, rows.weight) == pytest.approx(np.bincount(TABLE["y"]))
    saving = study.models["m"].savings["flag_none"]
    assert saving.low < whole.models["m"].savings["flag_none"].value < saving.high


def test_rare_and_dear_rows_are_kept_more_often():
    rows = sampled().predictions.test
    assert rows.truth.mean() > 4 * TABLE["y"].mean()
    dear, usual = (rows.weight[(rows.truth == 0) & ((rows.costs["amount"] > 200) == side)] for side in (True, False))
    assert dear.max() < usual.mean() / 2


def as_parts(folder):
    for k, rows in enumerate(np.array_split(np.arange(len(TABLE)), [10, 10, 17_000])):
        (folder / f"part={k}").mkdir(parents=True)
        TABLE.iloc[rows].to_parquet(folder / f"part={k}" / "rows.parquet", index=False)


def as_packed_parts(pattern):
    for k, rows in enumerate(np.array_split(np.arange(len(TABLE)), 3)):
        TABLE.iloc[rows].to_csv(str(pattern).replace("*", str(k)), index=False)


FORMS = {
    "t.parquet": partial(TABLE.to_parquet, row_group_size=3_333),
    "t.csv": partial(TABLE.to_csv, index=False),
    "excel.csv": partial(TABLE.to_csv, index=False, sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n"),
    "wide.txt": partial(TABLE.to_csv, index=False, sep="\t", encoding="utf-16"),
    "t-*.csv.gz": as_packed_parts,
    "parts": as_parts,
    "delta": lambda path: deltalake.write_deltalake(path, TABLE),
}


@pytest.mark.parametrize("name", FORMS)
def test_the_sample_does_not_depend_on_the_files(name, tmp_path):
    FORMS[name](tmp_path / name)
    source = {"path": tmp_path / name, "max_rows": 3_000} | ({"pick": "all"} if "*" in name else {})
    done, expected = evaluate_study(source, **KEYS, runner=Runner(jobs=2, cache=False)), sampled()
    assert_array_equal(done.predictions.test.outputs["m"], expected.predictions.test.outputs["m"])
    assert done.study.verdict == expected.study.verdict
    assert sum(item.rows for item in done.fitted_study.inputs) == 30_000


def test_the_seed_draws_the_sample():
    assert sampled(seed=1).study.rows.sampled != sampled(seed=2).study.rows.sampled


def test_a_query_is_sampled_alike_in_any_order_although_its_rows_repeat(tmp_path, monkeypatch):
    table, found = TABLE[["y", "p"]].round(2), []
    for seed in (1, 2):
        monkeypatch.setenv("SHOP_URL", f"sqlite:///{tmp_path / f'{seed}.db'}")
        with closing(sqlite3.connect(tmp_path / f"{seed}.db")) as database:
            table.sample(frac=1, random_state=seed).to_sql("orders", database, index=False)
        source = {"url_env": "SHOP_URL", "query": "select * from orders", "max_rows": 3_000}
        found.append(evaluate_study(source, **KEYS | {"costs": COSTS}))
    assert found[0].study == found[1].study
    assert found[0].fitted_study.inputs == found[1].fitted_study.inputs
    rows = found[0].predictions.test
    assert rows.mean(rows.outputs["m"] < 0.015) == pytest.approx((table["p"] < 0.015).mean(), abs=0.03)


def test_blocks_of_a_text_file_end_between_its_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("report.data.delimited.BLOCK_BYTES", 301)
    texts = ['a ""b"" c\n1,2', "plain", "façade\n\nend", "x"]
    lines = [f'{k},"{texts[k % 4]}",5" disk,"{texts[k % 3]}"\n' + "\n" * (k % 7 == 0) for k in range(400)]
    (file := tmp_path / "t.csv").write_bytes(("Orders\n\nk,a,b,c\n" + "".join(lines)).encode("cp1252"))
    whole, stream = read_source(Source(path=file)), open_source(Source(path=file), make_column_filter(None), 100)
    joined = stream.read_all(make_column_filter(None))
    assert len(stream.pieces) > 40
    assert [joined.raw_cells(name).to_pylist() for name in "kabc"] == [whole.raw_cells(n).to_pylist() for n in "kabc"]
    assert joined.n_blank_rows == whole.n_blank_rows
    assert list(joined.origins.row_numbers()) == list(whole.origins.row_numbers())


@pytest.mark.parametrize("row", [0, 25_000])
def test_a_fault_names_its_row_whether_or_not_that_is_drawn(row, tmp_path):
    table = TABLE.astype({"amount": object})
    table.loc[row, "amount"] = "lots"
    table.to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match=rf"'amount', row {row + 2} of t\.csv: 'lots'"):
        evaluate_study({"path": tmp_path / "t.csv", "max_rows": 3_000}, **KEYS)


def test_where_comes_before_the_sample():
    few = "region == 'north' and noise < 0.2"
    exact, whole = sampled(where=few).study, study_results(TABLE, where=few, **KEYS)
    assert (exact.rows, exact.verdict) == (whole.rows, whole.verdict)
    many = sampled(where="region == 'north'").study.rows
    assert (many.total, many.filtered) == ((TABLE["region"] == "north").sum(), (TABLE["region"] != "north").sum())
    assert many.sampled == pytest.approx(3_000, rel=0.06)


def test_periods_segments_and_the_rows_left_out_are_those_of_the_table():
    table = TABLE.assign(day=pd.Timestamp("2025-01-01") + pd.to_timedelta(TABLE.index // 100, "D"))
    table = table.assign(p=table["p"].mask(table["noise"] < 0.1))
    keys = {"period": {"column": "day", "every": "quarter", "label_delay": "30d"}, "segments": ["region"]}
    study, whole = sampled(table, 10_000, **keys).study, study_results(table, **KEYS, **keys)
    for key in ("total", "pending", "dropped"):
        assert getattr(study.rows, key) == pytest.approx(getattr(whole.rows, key), rel=0.1)
    assert [own.rows for own in study.periods] == pytest.approx([own.rows for own in whole.periods], rel=0.1)


def test_a_given_weight_is_multiplied_and_the_total_still_counts_rows():
    rows = sampled(table := TABLE.assign(w=np.where(TABLE["y"], 1, 10)), weight="w").study.rows
    assert (rows.total, rows.cases) == (30_000, pytest.approx(table["w"].sum()))


def test_a_model_that_is_fitted_on_the_sample_has_the_tables_probabilities():
    rows = sampled(models={"m": LOGISTIC}, features=["x"]).predictions.test
    assert rows.mean(rows.outputs["m"]) == pytest.approx(0.03, abs=0.006)


@pytest.mark.parametrize("name", ["t.parquet", "t.csv"])
def test_a_saved_model_gets_the_sampled_rows_as_pandas_reads_them(name, tmp_path):
    model = LogisticRegression().fit(scored_table(seed=5)[["x"]], scored_table(seed=5)["y"])
    FORMS[name](tmp_path / name)
    done = evaluate_study({"path": tmp_path / name, "max_rows": 3_000}, **KEYS | {"models": {"m": model}})
    stream = open_source(Source(path=tmp_path / name), make_column_filter(None), 100)
    assert stream.read_all(make_column_filter(None)).as_pandas("region").equals(TABLE["region"])
    assert done.study.models["m"].test["auc"].value > 0.8


def test_the_arms_of_an_experiment_keep_their_shares():
    rng = np.random.default_rng(0)
    acted = rng.random(200_000) < 0.5
    spend = np.where(rng.random(200_000) < 0.01 + 0.02 * acted, rng.lognormal(3, 0.5, 200_000), 0)
    table = pd.DataFrame({"y": spend, "mailed": acted.astype(int)})
    keys = {"acted": "mailed", "costs": {"outcome": -1}, "models": {"m": {"rule": "z > 0.5"}}}
    done = evaluate_study({"frame": table.assign(z=rng.random(200_000)), "max_rows": 10_000}, kind="experiment", **keys)
    effect = spend[acted].mean() - spend[~acted].mean()
    assert done.study.experiment.gain_of_all.value == pytest.approx(200_000 * effect, rel=0.15)


@pytest.mark.parametrize("keys", [{"case": ["region"]}, {"count": "y"}, {"events": {"time": "x", "every": 1}}])
def test_what_a_sample_would_break_is_refused(keys):
    with pytest.raises(InputError, match=f"{next(iter(keys))}: the table has 30,000 rows.*Raise max_rows"):
        sampled(**keys)


def test_thin_batches_are_refused():
    with pytest.raises(InputError, match=r"raise data\.max_rows"):
        sampled(TABLE.assign(day=TABLE.index // 100), limits={"flagged": 0.05, "batch": {"column": "day"}})


def test_rows_that_are_not_cases_are_seen_although_the_sample_hides_their_runs():
    study = sampled(machine_days(np.random.default_rng(0)), 1_000, costs=COSTS).study
    assert study.findings["rows_not_cases"].status == "failed"


def test_a_forecast_is_never_sampled():
    table = pd.DataFrame({"t": range(300), "f": 50, "y": np.random.default_rng(0).normal(50, 1, 300)})
    study = study_results(
        {"frame": table, "max_rows": 100}, kind="forecast", time="t", horizon=4, models={"m": {"column": "f"}}
    )
    assert (study.rows.total, study.rows.sampled) == (300, None)


def test_a_sampled_build_says_so_verifies_and_is_reused(tmp_path):
    project = Project(tmp_path, STUDY_TOML.replace('"orders.csv"', '{ path = "orders.csv", max_rows = 2000 }'))
    project.export(orders_table(20_000))
    page = (project.build(formats="html").folder / "report.html").read_text("utf-8")
    assert re.search(r"20,000\s\w+, so a sample was used", page)
    project.assert_verifies()
    assert "Nothing has changed" in project.build("--if-changed", formats="html").err
    assert "weighted rows of 20,000" in run_cli("check", project.config).out


def test_workers_read_the_same_sample_although_one_is_lost(tmp_path):
    as_parts(tmp_path / "parts")
    source, steps = {"path": tmp_path / "parts", "max_rows": 3_000}, []
    with local_cluster(2, tmp_path) as cluster, cluster.get_client() as client:
        pids = list(client.run(os.getpid).values())

        class Killing(SilentProgress):
            def step(self, what, done=0, total=0):
                steps.append(what)
                if (what, done) == ("Drawing a sample", 1):
                    psutil.Process(pids[0]).kill()

        remote = study_results(source, **KEYS, runner=Runner(dask=cluster.scheduler_address, progress=Killing()))
    assert remote == study_results(source, **KEYS)
    assert {"Reading parts", "Counting the rows", "Drawing a sample"} <= set(steps)


@pytest.mark.parametrize("name", ["delta", "t.csv"])
def test_workers_read_any_format_and_name_a_path_that_they_cannot_see(name, tmp_path):
    FORMS[name](path := tmp_path / name)

    class Hiding(SilentProgress):
        def step(self, what, done=0, total=0):
            if what == f"Reading {name}" and path.exists():
                shutil.move(path, tmp_path / "elsewhere")

    source = {"path": path, "max_rows": 3_000}
    with local_cluster(1, tmp_path) as cluster:
        assert (
            study_results(source, **KEYS, runner=Runner(dask=cluster.scheduler_address)).verdict
            == sampled().study.verdict
        )
        with pytest.raises(InputError, match="every worker must see the same file under the same path"):
            study_results(source, **KEYS, runner=Runner(dask=cluster.scheduler_address, progress=Hiding()))


@pytest.mark.parametrize(("purity", "status"), [(0.9, "passed"), (1, "failed")])
def test_a_value_is_a_leak_by_its_purity_in_the_table_and_not_in_the_sample(purity, status):
    table, lots = scored_table(100_000, rate=0.005), np.random.default_rng(1).random(100_000)
    table["note"] = np.where(lots < np.where(table["y"], 0.4, 0.002 * (1 / purity - 1)), "marked", "plain")
    study = sampled(table, 5_000, costs=COSTS, models={"m": LOGISTIC}, features=["x", "note"]).study
    assert study.findings["target_leak"].status == status


def customers(rows_of):
    """Each customer has one outcome, and a score in each of their rows."""
    table = scored_table(600).assign(customer_id=np.arange(600))
    table = table.loc[table.index.repeat(rows_of(table["y"]))]
    return table.assign(p=table["p"] * np.random.default_rng(0).uniform(0.8, 1, len(table)))


def test_sampling_by_class_is_not_taken_for_a_join_that_repeats_positives():
    study = sampled(customers(lambda y: 20), max_rows=6_000, costs=COSTS).study
    assert (study.findings["rows_not_cases"].status, study.advice.action) == ("passed", "adopt")


def test_the_remedy_for_a_sampled_join_reads_every_row():
    table = customers(lambda y: 10 + 20 * y)
    measured = sampled(table).study.findings["rows_not_cases"].measured
    assert (measured["key"], measured["max_rows"]) == ("case", len(table))
    assert sampled(table, max_rows=measured["max_rows"], case=measured["column"]).study.rows.test == 600
