"""With `case` and `events`, the order of the rows decides nothing."""

import re
import tomllib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import report
from report.apply.archived import open_study
from report.apply.scoring import prepare_option, score_rows
from report.config.source import Source
from report.data import read_source
from tests.dataset.test_cases import EVERY_ROW
from tests.dataset.test_sample_weights import assert_alike
from tests.project import run_cli
from tests.support import build_and_verify, scored_table, study_results
from tests.worlds.machines import WEEKLY_EVENTS, machine_days

FIXED = {"m": {"column": "p", "threshold": 0.3}}


def items(n_rows=1500):
    """Orders of a few items. `shipping` is the order's, and the other columns are the item's."""
    rng = np.random.default_rng(0)
    table = scored_table(n_rows, rate=0.1).assign(order=rng.integers(n_rows // 3, size=n_rows))
    return table.assign(
        shipping=3.0 + table["order"] % 5,
        quantity=np.where(rng.random(n_rows) < 0.03, 2, 1),
        day=np.datetime64("2025-01-01") + table["order"].to_numpy() // 5 + rng.integers(3, size=n_rows) * 20,
        w=rng.integers(1, 4, n_rows),
    )


def priced(table, miss="amount", **keys):
    costs = {"false_positive": 25, "false_negative": miss}
    return study_results(table, **{"case": "order", "models": FIXED, "costs": costs} | EVERY_ROW | keys)


@pytest.mark.parametrize(
    ("miss", "expected"),
    [
        ("amount", lambda order: order["amount"].sum()),
        ("shipping", lambda order: order["shipping"].iloc[0]),
        ("8 + 0.1 * amount", lambda order: 8 + 0.1 * order["amount"].sum()),
        ("0.5 * (shipping + amount)", lambda order: 0.5 * (order["shipping"].iloc[0] + order["amount"].sum())),
        ("min(amount, 60)", lambda order: min(order["amount"].sum(), 60)),
        ("5 + 20 * (amount > 60)", lambda order: 5 + 20 * (order["amount"].sum() > 60)),
        ("8 + amount * quantity", lambda order: 8 + order["amount"] @ order["quantity"]),
        ("amount * (region == 'north')", lambda order: order["amount"] @ (order["region"] == "north")),
    ],
)
def test_parts_are_added_up_and_a_repeated_total_counts_once(miss, expected):
    table = items()
    study = priced(table, miss)
    missed = sum(expected(order) for _, order in table.groupby("order") if order["y"].any())
    assert study.baselines["flag_none"].test["cost"].value == pytest.approx(missed)
    assert study.findings["case_costs_unclear"].status == "passed"


def test_what_only_one_row_of_a_case_holds_is_the_whole_cases():
    table = items()
    table["y"] = table.groupby("order")["y"].transform("max")
    sparse = table.copy()
    sparse[["y", "shipping"]] = table[["y", "shipping"]].mask(table["order"].duplicated())
    assert priced(sparse, "shipping + amount").models["m"].test == priced(table, "shipping + amount").models["m"].test


def test_running_costs_and_scenarios_are_read_alike():
    table = items()
    models = {"m": FIXED["m"] | {"running_cost": {"amount": "0.01 * w", "per": "row"}}}
    study = priced(table, "shipping", models=models, scenarios={"dear": {"false_negative": "amount"}})
    assert study.assumptions.case_costs == {"shipping": "once", "amount": "sum", "w": "sum"}
    assert study.models["m"].running.amount == pytest.approx(0.01 * table["w"].sum() / table["order"].nunique())
    assert study.scenarios["dear"].costs["false_negative"].mean == pytest.approx(
        table.groupby("order")["amount"].sum().mean()
    )


def test_the_price_of_a_unit_of_error_is_averaged():
    table = items().assign(y=lambda t: t["x"] + 1)
    keys = {"kind": "regression", "models": {"m": {"column": "x"}}, "costs": {"over": 1, "under": "amount"}}
    orders = table.groupby("order")["amount"]
    assert priced(table, **keys).models["m"].test["cost"].value == pytest.approx(orders.size() @ orders.mean())


@pytest.mark.parametrize(
    "keys",
    [
        {"segments": ["region", "amount"], "period": {"column": "day", "label_delay": "30d"}},
        {"weight": "w", "segments": ["region"], "validation": {"test": 1.0, "time": False, "group": "w"}},
        {"limits": {"flagged": 0.2, "batch": {"column": "region"}}},
        {"acted": "noise > 0.9", "costs": {"action": 1, "false_negative": "amount", "success_rate": 0.2}},
        {
            "kind": "regression",
            "target": "amount",
            "models": {"m": {"column": "w"}},
            "costs": {"over": 1, "under": "p"},
        },
    ],
    ids=str,
)
def test_the_order_of_the_rows_changes_no_figure(keys):
    table = items()
    study = priced(table, **keys)
    assert "shuffled_m" in study.baselines
    shuffled = priced(table.sample(frac=1, random_state=0), **keys)
    if study.errors:  # The points that are drawn are a sample of the cases.
        shuffled = shuffled.replace(errors=shuffled.errors.replace(scatter=study.errors.scatter))
    assert_alike(study, shuffled)


def test_a_case_has_the_date_and_the_segments_of_its_earliest_row():
    table = items().assign(day=lambda t: t["day"] + pd.to_timedelta(t["noise"], unit="h").dt.round("s"))
    study = priced(table, segments=["region"], period={"column": "day"})
    earliest = table.sort_values("day").drop_duplicates("order")
    assert [group.rows for group in study.segments["region"]] == earliest.groupby("region").size().tolist()
    *early, april, may = earliest.groupby(earliest["day"].dt.month).size().tolist()
    assert [period.rows for period in study.periods] == [*early, april + may]  # May is too small to stand alone.


def test_an_event_is_priced_once_by_its_earliest_row():
    rng = np.random.default_rng(0)
    table = machine_days(rng, 20, 200).assign(value=rng.uniform(4000, 9000, 4000))
    keys = {"events": WEEKLY_EVENTS, "models": FIXED, "costs": {"false_positive": 400, "false_negative": "value"}}
    study = study_results(table.sample(frac=1, random_state=0), **keys)
    starts = table["y"] > table.groupby("machine")["y"].shift(fill_value=0)
    assert study.baselines["flag_none"].test["cost"].value == pytest.approx(table["value"][starts].sum())
    assert_alike(study, study_results(table, **keys))


def test_a_total_that_differs_in_a_few_cases_fails_until_the_config_says_how_to_read_it(tmp_path):
    table = items().rename(columns={"shipping": "order total"})
    table.loc[:9, "order total"] += 1
    keys = {"case": "order", "models": FIXED, "costs": {"false_positive": 1, "false_negative": "order total"}}
    done = build_and_verify(tmp_path, data=table, **keys)
    assert done.advice.action == "mend"
    once, summed = map(tomllib.loads, re.findall(r"case_costs = \{.*?\}", str(done).replace("\\", "")))
    for line, how in ((once, "max"), (summed, "sum")):
        study = study_results(table, **keys, **line)
        orders = table.groupby("order").agg({"y": "max", "order total": how})
        assert study.findings["case_costs_unclear"].status == "passed"
        assert study.baselines["flag_none"].test["cost"].value == pytest.approx(orders["y"] @ orders["order total"])


@pytest.fixture(scope="module")
def by_gain(tmp_path_factory):
    costs = {"false_positive": 25, "false_negative": "shipping + amount"}
    keys = {"case": "order", "models": {"m": {"column": "p"}}, "costs": costs}
    return build_and_verify(tmp_path_factory.mktemp("build"), data=items(), **keys, **EVERY_ROW)


def test_apply_gives_the_reported_cost_in_any_order(by_gain):
    table = items().sample(frac=1, random_state=0)
    table["acted"] = by_gain.apply(table, option="m")["decision"].to_numpy() == "act"
    orders = table.groupby("order").agg({"y": "max", "acted": "max", "shipping": "max", "amount": "sum"})
    misses = orders["y"] * (orders["shipping"] + orders["amount"])
    cost = np.where(orders["acted"], 25 * (1 - orders["y"]), misses).sum()
    assert by_gain.results.studies["s"].models["m"].test["cost"].value == pytest.approx(cost)


def test_apply_reads_new_rows_as_the_build_did(by_gain):
    rows = read_source(Source(frame=pd.DataFrame({"order": 1, "p": 0.2, "amount": [10, 10], "shipping": [3, 4]})))
    archived = open_study(by_gain.folder, None)
    deciding = prepare_option(archived, "m", [], trust=False)
    assert score_rows(deciding, rows)[0].costs["shipping + amount"] == [24]
    assert list(deciding.warnings.values()) == [2]

    unrecorded = archived.study.replace(assumptions=archived.study.assumptions.replace(case_costs=None))
    deciding = prepare_option(replace(archived, study=unrecorded), "m", [], trust=False)
    assert score_rows(deciding, rows)[0].costs["shipping + amount"] == [13]


def test_check_and_the_report_say_how_each_column_was_read(by_gain, tmp_path):
    assert "“amount” is added up over the rows of each case." in by_gain.html.read_text("utf-8")
    items().to_csv(tmp_path / "items.csv", index=False)
    (tmp_path / "c.toml").write_text(
        '[studies.s]\nkind = "classification"\ndata = "items.csv"\ntarget = "y"\ncase = "order"\n'
        'models.m.column = "p"\ncosts = { false_positive = "shipping", false_negative = "amount * 2" }\n'
    )
    printed = run_cli("check", tmp_path / "c.toml").out
    assert "'shipping' counts once for a case" in printed
    assert "'amount' is added up over the rows of a case" in printed


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"case_costs": {"x": "sum"}}, "no cost uses the column 'x'"),
        ({"case": [], "case_costs": {"x": "sum"}}, "Add case"),
    ],
)
def test_what_is_refused(keys, said):
    with pytest.raises(report.InputError, match=said):
        priced(items(), **keys)
