"""A limit with `per = "batch"` gives every list the same number of places, however long it is."""

import numpy as np
import pandas as pd
import pytest

import report
from tests.project import run_cli
from tests.support import LOGISTIC, build_and_verify, evaluate_study, page_text, scored_table, study_results

TOP_THREE = {"flagged": {"count": 3, "per": "batch"}, "batch": {"column": "seller"}}
KEYS = {"models": {"m": {"column": "p"}}, "costs": {"false_positive": 0, "false_negative": 100}, "limits": TOP_THREE}
EVERY_ROW = {"validation": {"test": 1.0}}


def leads(n_sellers=250):
    sizes = np.random.default_rng(1).integers(1, 13, n_sellers)
    return scored_table(sizes.sum()).assign(seller=np.repeat(np.arange(n_sellers), sizes))


def top(table, k):
    return table.groupby("seller")["p"].rank(ascending=False) <= k


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    scenarios = {"more": {"limits": {"flagged": {"count": 6, "per": "batch"}}}}
    return build_and_verify(tmp_path_factory.mktemp("top"), data=leads(), scenarios=scenarios, **KEYS, **EVERY_ROW)


def test_the_report_and_apply_take_the_best_of_each_list(built):
    table = leads()
    best = top(table, 3)
    study = built.results.studies["s"]
    assert study.models["m"].test["precision"].value == pytest.approx(table["y"][best].mean())
    assert study.models["m"].test["recall"].value == pytest.approx(best[table["y"] == 1].mean())
    assert study.assumptions.limits["flagged"] == pytest.approx(best.mean())
    assert study.scenarios["more"].cost.value == pytest.approx(100 * table["y"][~top(table, 6)].sum())

    shuffled = table.sample(frac=1, random_state=0)
    assert ((built.apply(shuffled)["decision"] == "act") == best[shuffled.index]).all()


def test_the_random_baseline_fills_the_same_places(built):
    table = leads()
    chance_of_call = np.minimum(3 / table.groupby("seller")["y"].transform("size"), 1)
    blind = built.results.studies["s"].baselines["blind"]
    assert blind.test["cost"].value == pytest.approx(100 * (table["y"] * (1 - chance_of_call)).sum())


def test_the_capacity_curve_goes_by_whole_places(built):
    table = leads()
    curve = built.results.studies["s"].capacity.flagged
    costs_by_count = [100 * table["y"][~top(table, k)].sum() for k in range(13)]
    assert len(set(curve.y)) > 3
    assert all(np.isclose(cost, costs_by_count).any() for cost in curve.y)


def test_the_pages_say_at_three(built):
    text = page_text(built.folder / "report.html")
    for words in ("Flag at most 3 cases for each value of “seller”", "precision at 3", "Recall at 3", "each batch: 6"):
        assert words in text


def test_a_fitted_model_is_tested_on_whole_lists():
    evaluated = evaluate_study(leads(), **KEYS | {"models": {"m": LOGISTIC}}, features=["x"])
    test = evaluated.predictions.test
    rows = pd.DataFrame({"seller": test.batch, "p": test.outputs["m"], "y": test.truth})
    assert np.array_equal(rows.groupby("seller")["y"].transform("size"), test["batch_size"])
    assert evaluated.study.models["m"].point.flagged <= top(rows, 3).mean() + 1e-9


def test_a_list_that_the_split_cuts_gets_its_share_of_the_places():
    table = scored_table(2000).assign(seller=np.arange(2000) // 40, later=np.arange(2000) % 4 == 0)
    fixed = {"m": {"column": "p", "threshold": 0}}
    study = study_results(table, **KEYS | {"models": fixed}, validation={"test": "later"})
    assert study.models["m"].point.flagged == pytest.approx(3 / 40)


def test_the_places_go_to_cases_and_not_to_their_rows():
    table = leads(100).reset_index(names="lead")
    study = study_results(pd.concat([table, table]), case="lead", **KEYS, **EVERY_ROW)
    assert study.models["m"].test["precision"].value == pytest.approx(table["y"][top(table, 3)].mean())


def test_the_history_does_not_take_new_data_for_a_new_limit(tmp_path):
    for n_sellers in (100, 120):
        built = build_and_verify(tmp_path, data=leads(n_sellers), **KEYS, **EVERY_ROW)
    assert "Limit on flagging" not in page_text(built.folder.parent / "index.html")
    five = TOP_THREE | {"flagged": {"count": 5, "per": "batch"}}
    built = build_and_verify(tmp_path, data=leads(120), **KEYS | {"limits": five}, **EVERY_ROW)
    assert "Flags in each batch" in page_text(built.folder.parent / "index.html")
    assert run_cli("verify", tmp_path).code == 0


@pytest.mark.parametrize(
    ("limits", "said"),
    [
        ({"flagged": {"count": 3, "per": "batch"}}, "which list a row is on"),
        (TOP_THREE | {"flagged": {"count": 2.5, "per": "batch"}}, r"limits\.flagged\.count"),
        (TOP_THREE | {"flagged": {"count": 0, "per": "batch"}}, r"limits\.flagged\.count"),
    ],
)
def test_a_faulty_count_is_refused(limits, said):
    with pytest.raises(report.InputError, match=said):
        study_results(leads(), **KEYS | {"limits": limits})
