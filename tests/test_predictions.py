"""`Build.predictions` gives the test rows, and each leads back to its row in the source."""

import pickle

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import report
from tests.configs import random_table
from tests.project import run_cli
from tests.support import COSTS, LOGISTIC, scored_table

FIXED = {"m": {"column": "p", "threshold": 0.2}}


def evaluate(frame, **keys):
    return report.evaluate(frame, **{"target": "y", "models": FIXED, "costs": COSTS} | keys)


def test_the_rows_have_the_frames_index_and_their_own_costs():
    table = scored_table().sample(frac=1, random_state=0).rename(index="order {}".format)
    table["y"] = table["y"].map({0: "kept", 1: "returned"})
    built = evaluate(table, positive="returned", costs={"false_positive": 5, "false_negative": "amount"})
    is_flagged = table["p"] >= 0.2
    is_returned = table["y"] == "returned"
    rows = pickle.loads(pickle.dumps(built)).predictions()
    assert list(rows.columns) == ["truth", "score", "decision", "cost"]
    assert rows.index.equals(table.index)
    assert rows["truth"].tolist() == table["y"].tolist()
    assert rows["score"].tolist() == table["p"].tolist()
    assert rows["decision"].tolist() == np.where(is_flagged, "act", "pass").tolist()
    expected_costs = 5 * (is_flagged & ~is_returned) + table["amount"] * (~is_flagged & is_returned)
    assert rows["cost"].tolist() == pytest.approx(expected_costs.tolist())


def test_the_archive_has_positions_and_not_the_frames_labels(tmp_path):
    table = scored_table().rename(index="order {}".format)
    built = evaluate(table, where="x > 0", output=tmp_path)
    rows = report.Build.open(built.folder).predictions()
    assert rows.index.name == "position"
    assert rows.index.tolist() == np.flatnonzero(table["x"] > 0).tolist()
    assert not any(b"order 7" in file.read_bytes() for file in built.folder.rglob("*") if file.is_file())


def test_the_option_is_the_model_or_else_the_incumbent_unless_it_is_named():
    table = scored_table().assign(points=lambda table: 700 - 300 * table["p"])
    today = {"baselines": {"card": {"column": "points", "reversed": True, "threshold": 640}}, "incumbent": "card"}
    built = evaluate(table, models={"m": {"column": "noise", "threshold": 0.5}}, **today, validation={"test": 1.0})
    assert built.results.studies["study"].subject == "card"
    assert built.predictions()["score"].tolist() == table["noise"].tolist()
    assert evaluate(table, models={}, **today).predictions().pipe(lambda rows: rows["score"].between(400, 700)).all()
    assert set(built.predictions(option="flag_all")["decision"]) == {"act"}
    with pytest.raises(report.InputError, match=r"no model or baseline 'cart'\. Did you mean 'card'"):
        built.predictions(option="cart")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("max_rows", [10_000, 500])
def test_row_numbers_survive_several_files_filters_gaps_and_sampling(tmp_path, suffix, max_rows):
    table = scored_table(1500)
    table.loc[::7, "p"] = np.nan
    table.loc[3::50, "y"] = np.nan
    parts = {f"part-{number}.{suffix}": table[number::3].reset_index(drop=True) for number in range(3)}
    for name, part in parts.items():
        getattr(part, f"to_{suffix}")(tmp_path / name, index=False)
    seen = []
    built = evaluate(
        tmp_path / f"part-*.{suffix}",
        data={"pick": "all", "max_rows": max_rows},
        where="region != 'east'",
        models={"m": {"column": "p"}},
        checks=[lambda rows: seen.append(rows)],
    )
    rows = built.predictions()
    first_row = 2 if suffix == "csv" else 1  # A CSV file's header is its row 1.
    source = pd.concat({name: part.set_axis(part.index + first_row) for name, part in parts.items()})
    assert rows.index.names == ["file", "row"]
    assert ("weight" in rows) == (max_rows == 500)
    assert rows["score"].tolist() == pytest.approx(source.loc[rows.index, "p"].tolist())
    pd.testing.assert_frame_equal(seen[0][rows.columns], rows)
    assert seen[0]["amount"].tolist() == source.loc[rows.index, "amount"].tolist()
    assert seen[0]["region"].tolist() == source.loc[rows.index, "region"].tolist()

    # The training rows, and those that wait for an outcome, can be traced too.
    archived = pq.read_table(built.folder / "predictions/study.parquet").to_pandas()
    labels = list(zip(np.array(list(parts))[archived["file"]], archived["line"], strict=True))
    assert set(archived["role"]) == {"development", "test", "waiting"}
    np.testing.assert_allclose(archived["output:m"], source.loc[labels, "p"])


def test_blank_lines_and_a_title_count_as_a_spreadsheet_counts_them(tmp_path):
    header, *lines = scored_table(300).to_csv(index=False).splitlines()
    lines = ["Orders of May", "", header, *lines[:100], "", *lines[100:]]
    (file := tmp_path / "orders.csv").write_text("\n".join(lines))
    rows = evaluate(file).predictions()
    assert rows["score"].tolist() == pytest.approx([float(lines[row - 1].split(",")[2]) for row in rows.index])


def test_a_case_has_the_number_of_its_first_row():
    table = scored_table().assign(order=np.random.default_rng(0).integers(500, size=1200))
    rows = evaluate(table, case=["order"]).predictions()
    orders = table.loc[rows.index, "order"]
    assert rows.index.equals(table.drop_duplicates("order").index)
    assert rows["score"].tolist() == table.groupby("order")["p"].max()[orders].tolist()


def test_each_counted_case_has_the_number_of_its_row():
    table = scored_table(200).assign(good=np.arange(200) % 4, bad=np.arange(200) % 3)
    seen = []
    counts = {"positive": "bad", "negative": "good"}
    rows = evaluate(table, target=counts, checks=[lambda rows: seen.append(rows)]).predictions()
    tested = table.query("good + bad > 0")
    assert rows.groupby(level=0)["truth"].sum().to_dict() == tested["bad"].to_dict()
    assert rows.groupby(level=0).size().to_dict() == (tested["good"] + tested["bad"]).to_dict()
    assert seen[0]["bad"].tolist() == table.loc[rows.index, "bad"].tolist()


def test_rows_that_are_all_tested_in_folds_come_in_the_order_of_the_table():
    table = scored_table(300)
    built = evaluate(table, models={"m": LOGISTIC}, features=["x"], validation={"test": "cross", "folds": 3})
    rows = built.predictions()
    assert rows.index.equals(table.index)
    assert rows["truth"].tolist() == table["y"].tolist()
    assert rows["cost"].sum() == built.metrics["study.m.cost"]


def test_several_classes_have_decisions_that_compare_with_the_truth():
    table = random_table(np.random.default_rng(0))
    table["y"] = table["desk"].map({"a": 1, "b": 2, "c": 10})
    model = {"column": {"1": "p_a", "2": "p_b", "10": "p_c"}}
    rows = evaluate(table, models={"m": model}, costs={"error": 5, "review": 1}).predictions()
    assert set(rows["decision"]) == {1, 2, 10, "review"}
    assert rows["score_10"].tolist() == pytest.approx(table.loc[rows.index, "p_c"].tolist())
    expected_costs = np.where(rows["decision"] == "review", 1, 5 * (rows["decision"] != rows["truth"]))
    assert rows["cost"].tolist() == expected_costs.tolist()


def test_a_zero_that_a_forecast_added_is_marked_and_has_only_its_series():
    rng = np.random.default_rng(0)
    days = pd.date_range("2026-01-01", periods=90)
    table = pd.DataFrame({"shop": np.repeat(["a", "b"], 90), "day": np.tile(days, 2), "y": rng.poisson(1.5, 180)})
    sales = table[table["y"] > 0].sample(frac=1, random_state=0)
    seen = []
    keys = {"time": "day", "series": ["shop"], "horizon": 7, "missing": "zero", "costs": {"over": 1, "under": 1}}
    evaluate(sales, kind="forecast", models={"m": {"rule": "1.5"}}, **keys, checks=[lambda rows: seen.append(rows)])
    (rows,) = seen
    truth = table.set_index(["shop", "day"])["y"]
    assert rows["truth"].tolist() == truth[list(zip(rows["shop"], rows["time"], strict=True))].tolist()
    assert rows["added"].any()
    assert rows["added"].tolist() == (rows["truth"] == 0).tolist() == rows["y"].isna().tolist()


def test_changed_or_pruned_predictions_are_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1600000000")
    old = evaluate(scored_table(300), output=tmp_path)
    monkeypatch.delenv("SOURCE_DATE_EPOCH")
    new = evaluate(scored_table(300, seed=1), output=tmp_path)
    file = "predictions/study.parquet"
    old_content = (old.folder / file).read_bytes()
    assert run_cli("prune", tmp_path, "--older-than", "30d").code == 0
    with pytest.raises(report.InputError, match="were pruned on"):
        old.predictions()
    (new.folder / file).write_bytes(old_content)
    with pytest.raises(report.ReportError, match="was changed after the build was published"):
        new.predictions()
