"""`apply` refuses rows that are unlike the build's, and keeps its limits whatever the file is."""

import numpy as np
import pandas as pd
import pytest

import report
from tests.project import Project, orders_table, run_cli
from tests.support import COSTS, LOGISTIC, scored_table

NEW = scored_table(600, 1).drop(columns="y")


def built(folder, table, **keys):
    study = {"kind": "classification", "data": table, "target": "y", "costs": COSTS, **keys}
    return report.build(report.Config(studies={"s": study}), output=folder, formats=[], cache=False)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    keys = {"models": {"m": LOGISTIC}, "features": ["x", "amount", "region"], "keep_model": True}
    return built(tmp_path_factory.mktemp("fitted"), scored_table(2000), **keys)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"amount": 100 * NEW["amount"]}, "'amount' is outside the build's"),
        ({"amount": np.nan}, "'amount' is empty in"),
        ({"region": "N"}, "'region' is a value that the build never saw"),
    ],
)
@pytest.mark.parametrize("rows", [600, 12])
def test_spoiled_rows_are_refused_unless_forced(fitted, change, message, rows):
    spoiled = NEW.assign(**change).head(rows)
    with pytest.raises(report.InputError, match=message):
        fitted.apply(spoiled)
    assert any(message in note for note in fitted.apply(spoiled, force=True).attrs["notes"])


def test_small_sound_files_pass(fitted):
    odd = NEW.assign(amount=NEW["amount"].mask(NEW.index % 50 == 0), x=NEW["x"].mask(NEW.index % 50 == 1, 7))
    for size in (1, 2, 5):
        assert sum(len(fitted.apply(odd[start : start + size])) for start in range(0, 60, size)) == 60


@pytest.mark.parametrize(
    ("batch", "dated", "told", "most"),
    [
        (None, False, "treated as one day", 10),
        (None, True, "to each day of the column 'on'", 140),
        ({"column": "on", "every": "week"}, True, "", 140),
        ({"column": "region"}, False, "treated as one day", 10),
    ],
)
def test_a_count_holds_in_any_file(tmp_path, batch, dated, told, most):
    table = scored_table(2800).assign(on=np.datetime64("2026-01-05") + np.arange(2800) // 40)
    limits = {"flagged": {"count": 10, "per": "day"}, "batch": batch}
    build = built(tmp_path, table, models={"m": {"column": "p"}}, limits=limits, volume={"count": 40, "per": "day"})
    new = scored_table(6000, 1).assign(on=np.datetime64("2026-06-01") + np.arange(6000) % 14)
    decided = build.apply(new if dated else new.drop(columns="on"), option="m")
    assert most - 2 <= (decided["decision"] == "act").sum() <= most
    assert told in " ".join(decided.attrs["notes"])


def test_the_list_of_a_run_that_was_killed_goes_with_the_next(tmp_path):
    project, left = Project(tmp_path), tmp_path / "lists" / ".model-report-abc"
    left.mkdir(parents=True)
    for name in (".lock", "monday.csv"):
        (left / name).touch()
    assert (
        run_cli(
            "apply", project.build().folder, tmp_path / "orders.csv", "--output", left.with_name("tuesday.csv")
        ).code
        == 0
    )
    assert [file.name for file in left.parent.iterdir()] == ["tuesday.csv"]
    assert len(pd.read_csv(left.with_name("tuesday.csv"))) == len(orders_table())
