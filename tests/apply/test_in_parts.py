"""A long file is decided a part at a time, with the decisions that the whole would get."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from tests.apply.test_apply import COLUMN, POLICIES, built, rows_of
from tests.project import run_cli
from tests.support import COSTS, scored_table

NEW = scored_table(6_000, seed=9).round(5).assign(id=range(6_000))
NEW = NEW.assign(week=NEW["id"] % 7, gappy=NEW["p"].mask(NEW["noise"] < 0.2))


def in_parts(build, table, folder, monkeypatch, suffix=".parquet", code=0):
    monkeypatch.setattr("report.apply.decide.MAX_UNCHUNKED_ROWS", 1_000)
    monkeypatch.setattr("report.data.parquet.BATCH_ROWS", 700)
    table.to_parquet(folder / "new.parquet")
    output = folder / f"list{suffix}"
    done = run_cli(
        "apply", build.folder, folder / "new.parquet", "--option", "m", "--keep", "id", "--trust", "--output", output
    )
    assert done.code == code, done.err
    return done, code or {
        ".parquet": pd.read_parquet,
        ".csv": pd.read_csv,
        ".xlsx": partial(pd.read_excel, engine="openpyxl"),
    }[suffix](output)


@pytest.mark.parametrize("policy", sorted(set(POLICIES) - {"ties, batches", "band", "gain, review"}))
def test_the_parts_get_the_decisions_of_the_whole(policy, tmp_path, monkeypatch):
    build = built(rows_of(0), tmp_path, **{"costs": COSTS, "models": COLUMN} | POLICIES[policy])
    whole = build.apply(NEW, option="m", keep=["id"])
    done, parts = in_parts(build, NEW, tmp_path, monkeypatch)
    assert parts[["id", "decision"]].equals(whole[["id", "decision"]])
    assert done.err.splitlines() == list(whole.attrs["notes"])


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_limit_goes_to_the_best_rows_wherever_they_stand(suffix, tmp_path, monkeypatch):
    build = built(rows_of(0), tmp_path, costs=COSTS, models={"m": {"column": "x"}}, limits={"flagged": 0.1})
    _, parts = in_parts(build, NEW.sort_values("x"), tmp_path, monkeypatch, suffix)
    acted = np.flatnonzero(parts["decision"] == "act")
    assert 300 < len(acted) <= 600
    assert list(acted) == list(range(6_000 - len(acted), 6_000))


def test_rows_that_tie_fill_each_batch_and_come_from_every_part(tmp_path, monkeypatch):
    build = built(rows_of(0), tmp_path, costs=COSTS, **POLICIES["ties, batches"])
    acted = in_parts(build, NEW, tmp_path, monkeypatch)[1]["decision"] == "act"
    assert list(acted.groupby(NEW["week"]).sum()) == [85] * 7
    assert acted.groupby(NEW["id"] // 1_500).mean().between(0.08, 0.12).all()


def test_a_fault_in_a_late_part_writes_nothing(tmp_path, monkeypatch):
    build = built(rows_of(0), tmp_path, costs=COSTS, models=COLUMN)
    done, _ = in_parts(build, NEW.assign(p=NEW["p"].mask(NEW["id"] == 5_500)), tmp_path, monkeypatch, code=2)
    assert "there is no score in row 5501" in done.err
    assert not (tmp_path / "list.parquet").exists()


def test_spoiled_rows_are_judged_over_the_whole_file(tmp_path, monkeypatch):
    build = built(rows_of(0), tmp_path, costs=COSTS, models={"m": {"column": "x"}})
    done, _ = in_parts(build, NEW.assign(x=NEW["x"] + 1000 * (NEW["id"] >= 1_000)), tmp_path, monkeypatch, code=2)
    assert "differ from the data" in done.err
