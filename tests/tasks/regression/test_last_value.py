"""In a regression on a panel, each entity's last known value is a baseline."""

import numpy as np
import pandas as pd
import pytest

import report
from tests.support import LINEAR, build_and_verify, evaluate_study, page_text, study_results

STUDY = {"kind": "regression", "features": ["shop"], "models": {"level": LINEAR}, "costs": {"over": 1, "under": 1}}


def wandering_panel(n_shops=25, n_months=36):
    """Return shops whose sales each wander about a level of their own."""
    rng = np.random.default_rng(0)
    sales = rng.normal(500, 150, (n_shops, 1)) + rng.normal(0, 10, (n_shops, n_months)).cumsum(axis=1)
    shops = [f"S{number:03}" for number in range(n_shops)]
    months = pd.date_range("2020-01-01", periods=n_months, freq="MS")
    return (
        pd.MultiIndex.from_product([shops, months], names=["shop", "month"])
        .to_frame(index=False)
        .assign(y=sales.ravel())
    )


def brute_force(table, rows, is_known):
    """Return the mean of the latest known values of each row's shop. A row is recognised by its target."""
    expected = []
    for truth in rows.truth:
        (row,) = table[table["y"] == truth].itertuples()
        known = table[(table["shop"] == row.shop) & is_known(row.month - table["month"])]
        expected.append(known.loc[known["month"] == known["month"].max(), "y"].mean())
    return expected


@pytest.mark.parametrize("n_shops", [6, 25])  # Six are too few to be inferred as groups.
def test_a_model_that_only_learns_each_level_is_not_adopted(n_shops):
    study = study_results(wandering_panel(n_shops), **STUDY)
    assert study.models["level"].savings["median"].is_proven
    assert (study.verdict.against, study.method.entity) == ("last_known", ["shop"])
    assert study.advice.action != "adopt"
    assert study.verdict.saving.value < 0


@pytest.mark.parametrize(
    ("keys", "is_known"),
    [
        ({}, lambda age: age > pd.Timedelta(0)),
        ({"validation": {"time": "month", "gap": 31}}, lambda age: age > pd.Timedelta(days=31)),
        (
            {"period": {"column": "month", "every": "month", "label_delay": "31d"}},
            lambda age: age >= pd.Timedelta(days=31),
        ),
    ],
)
def test_it_uses_only_what_was_known(keys, is_known):
    table = wandering_panel().sample(frac=0.7, random_state=0)
    table = table[(table["shop"] != "S000") | (table["month"] >= "2022-07-01")]
    table = pd.concat([table, table.head(40).assign(y=lambda rows: rows["y"] + 1)])
    evaluated = evaluate_study(table, **STUDY, **keys)
    test = evaluated.predictions.test
    np.testing.assert_allclose(test.outputs["last_known"], brute_force(table, test, is_known))

    median = evaluated.study.baselines["median"].policy.constant
    assert np.isnan(test.outputs["last_known"]).any()
    errors = np.nan_to_num(test.outputs["last_known"], nan=median) - test.truth
    assert evaluated.study.baselines["last_known"].test["cost"].value == pytest.approx(np.abs(errors).sum())


def test_the_rows_of_a_case_get_the_total_of_the_case_before():
    totals = wandering_panel()
    halves = pd.concat([totals, totals]).assign(y=lambda rows: rows["y"] / 2)
    by_case = study_results(halves, case=["shop", "month"], **STUDY).baselines["last_known"]
    whole = study_results(totals, **STUDY).baselines["last_known"]
    assert by_case.test["cost"].value == pytest.approx(whole.test["cost"].value)


@pytest.mark.parametrize("validation", [{"time": False}, {"group": "shop"}])
def test_there_is_none_without_a_time_or_for_unseen_groups(validation):
    table = wandering_panel().assign(x=np.arange(900) % 7)
    study = study_results(table, **STUDY | {"features": ["x"]}, validation=validation)
    assert set(study.baselines) == {"mean", "median"}


def test_pending_rows_raise_no_alarm_about_it():
    table = wandering_panel()
    table["y"] = table["y"].where(table["month"] < "2022-11-01")
    study = study_results(table, **STUDY, period={"column": "month", "every": "month", "label_delay": "45d"})
    assert study.advice.option == "last_known"
    assert "last_known" not in study.findings["drift"].model_dump_json()


def test_page_one_gives_the_rule_and_apply_refuses_it(tmp_path):
    table = wandering_panel()
    build = build_and_verify(tmp_path, data=table, **STUDY | {"costs": {"over": 1, "under": 4}})
    assert build.results.studies["s"].baselines["last_known"].policy.margin > 0
    page = page_text(next(tmp_path.rglob("report.html")))
    assert "use the last known value of “y” for the same “shop”. Then add a safety margin" in page
    with pytest.raises(report.InputError, match=r"keeps no such values.*argument option"):
        build.apply(table)
    assert build.apply(table, option="median")["decision"].nunique() == 1
