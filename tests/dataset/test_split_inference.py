"""What a build makes of a table without being told: when a row happened, whose it is, and whether it repeats."""

import numpy as np
import pandas as pd
import pytest

from report.errors import InputError
from tests.support import COSTS, LOGISTIC, evaluate_study, scored_table, study_results

FITTED = {"costs": COSTS, "models": {"m": LOGISTIC}}
SCORED = {"costs": COSTS, "models": {"m": {"column": "p"}}}
RNG = np.random.default_rng(5)
DAYS = pd.DatetimeIndex(np.datetime64("2025-01-01") + RNG.integers(300, size=600))
OTHER_DAYS = pd.DatetimeIndex(np.datetime64("2024-01-01") + RNG.integers(300, size=600))
CUSTOMERS = RNG.integers(150, size=600)
MONTHS = np.array(
    [
        "gener",
        "febrer",
        "març",
        "abril",
        "maig",
        "juny",
        "juliol",
        "agost",
        "setembre",
        "octubre",
        "novembre",
        "desembre",
    ]
)


def table_with(**columns):
    return scored_table(600).assign(**columns)


def method_for(table, keys=FITTED, **more):
    return study_results(table, **keys | more).method


@pytest.mark.parametrize(
    ("columns", "time"),
    [
        ({"z9": DAYS}, "z9"),
        ({"Año": DAYS.year, "MES": DAYS.month, "Día": DAYS.day}, "date(Año, MES, Día)"),
        ({"any venda": DAYS.year, "mes venda": MONTHS[DAYS.month - 1]}, "date(`any venda`, `mes venda`, 1)"),
        ({"createdAt": (DAYS - pd.Timestamp(0)).total_seconds()}, "createdAt"),
        ({"ordered": 45_000 + DAYS.day_of_year}, "ordered"),
        ({"week": DAYS.day_of_year}, "week"),
        ({"signup_date": OTHER_DAYS, "shipped": DAYS + pd.Timedelta("3D"), "when": DAYS}, "when"),
        ({"when": DAYS.where(np.arange(600) % 30 > 0)}, "when"),
        ({"FechaNacimiento": DAYS}, None),
        ({"data_caducitat": DAYS}, None),
        ({"last_login": DAYS}, None),
        ({"month": DAYS.month, "day": DAYS.day}, None),
        ({"when": DAYS.where(scored_table(600)["y"] == 0)}, None),
    ],
)
def test_the_time_column_is_inferred(columns, time):
    study = study_results(table_with(**columns), **FITTED)
    assert (study.method.time, study.method.split) == (time, "time" if time else "cross")
    assert study.rows.total == 600
    assert not any(name == time or name.startswith("date(") for name in study.method.features)


def test_an_excluded_date_counts_only_where_there_is_no_other():
    assert method_for(table_with(a=OTHER_DAYS, b=DAYS), exclude=["a"]).time == "b"
    assert method_for(table_with(a=OTHER_DAYS), exclude=["a"]).time == "a"


@pytest.mark.parametrize(
    ("columns", "group"),
    [
        ({"CUSTID": CUSTOMERS}, "CUSTID"),
        ({"Núm. client": CUSTOMERS}, "Núm. client"),
        ({"q": [f"Z{k:04}" for k in CUSTOMERS]}, "q"),
        ({"q": np.arange(600) // 4}, "q"),
        ({"customer_age": CUSTOMERS}, None),
        ({"product_id": CUSTOMERS}, None),
        ({"order_id": np.arange(600)}, None),
    ],
)
def test_the_group_column_is_inferred(columns, group):
    found = method_for(table_with(**columns))
    assert (found.group, found.splits_by("group")) == (group, group is not None)


@pytest.mark.parametrize(
    ("keys", "split", "time", "group"),
    [
        (FITTED, "time", "on", "user"),
        (FITTED | {"exclude": ["user"]}, "time", "on", "user"),
        (SCORED, "stratified", "on", "user"),
        (FITTED | {"validation": {"time": False}}, "cross", None, "user"),
        (FITTED | {"validation": {"time": False, "group": False}}, "cross", None, None),
        (FITTED | {"validation": {"group": "user"}}, "group", "on", "user"),
        (FITTED | {"validation": {"test": "cross"}}, "cross", "on", "user"),
        (FITTED | {"validation": {"test": "noise > 0.7"}}, "expression", "on", "user"),
        (FITTED | {"period": {"column": "on"}}, "time", "on", "user"),
    ],
)
def test_the_configs_own_split_stays_and_the_ranges_allow_for_both(keys, split, time, group):
    study = study_results(table_with(on=DAYS, user=CUSTOMERS), **keys)
    assert (study.method.split, study.method.time, study.method.group) == (split, time, group)
    assert (study.rows.set_aside, study.runs_of_time) == (0, time and 6)


def test_a_split_by_time_that_leaves_one_class_to_learn_from_gives_way():
    table = table_with(on=DAYS)
    table.loc[table["on"] < "2025-03-01", "y"] = 0
    study = study_results(table, **FITTED)
    assert (study.method.split, study.findings["time_ignored"].status) == ("stratified", "warning")
    assert "on" not in study.method.features


@pytest.mark.parametrize("validation", [{}, {"test": "noise > 0.7"}, {"test": "cross"}])
def test_no_copy_of_a_test_row_is_learnt_from(validation):
    table = table_with(part=0)
    table = pd.concat([table, table.head(300).assign(noise=RNG.random(300))], ignore_index=True)
    done = evaluate_study(table, **FITTED, features=["x", "amount"], validation=validation)
    assert done.study.method.copies
    assert done.study.findings["duplicate_rows"].measured["share"] == 0


@pytest.mark.parametrize("keys", [SCORED, FITTED])
def test_batches_stay_whole(keys):
    limits = {"flagged": 0.2, "batch": {"column": "on", "every": "week"}}
    predictions = evaluate_study(table_with(on=DAYS), **keys, limits=limits).predictions
    assert not set(predictions.test.batch) & set(predictions.development.batch)


def test_a_model_from_elsewhere_is_tested_on_the_rows_that_the_table_marks():
    study = study_results(table_with(split=np.where(np.arange(600) < 420, "Train", "Test")), **SCORED)
    assert (study.method.split, study.rows.test, study.method.found) == ("expression", 180, ["test"])


def test_rows_after_the_last_label_are_pending():
    table = table_with(on=DAYS)
    late = table["on"] > "2025-09-01"
    study = study_results(table.assign(y=table["y"].mask(late)), **SCORED)
    assert (study.rows.pending, study.rows.dropped, study.advice.action) == (late.sum(), 0, "adopt")


def test_true_names_no_column():
    with pytest.raises((InputError, ValueError), match="or False for none"):
        method_for(table_with(), validation={"time": True})
