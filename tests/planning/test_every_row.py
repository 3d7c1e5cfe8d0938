"""The default for an undated table that is not long: every row is tested, with choices made on the other folds."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from report.planning import splitting
from tests.support import COSTS, build_and_verify, evaluate_study, page_text, scored_table, study_results

SCORED = {"costs": COSTS, "models": {"m": {"column": "p"}}}


def test_a_column_of_scores_is_tested_on_every_row():
    table = scored_table()
    study = study_results(table, **SCORED)
    assert (study.method.split, study.rows.test, study.rows.development) == ("cross", len(table), 0)
    assert study.models["m"].test["auc"].value == pytest.approx(roc_auc_score(table["y"], table["p"]))


def test_each_fold_is_decided_by_the_threshold_that_the_other_folds_give():
    done = evaluate_study(scored_table(), **SCORED)
    test = done.predictions.test
    table = pd.DataFrame({"y": test.truth, "p": test.outputs["m"], "part": test.outer})
    by_fold = [study_results(table, validation={"test": f"part == {fold}"}, **SCORED).models["m"] for fold in range(5)]
    model = done.study.models["m"]
    assert model.outer_policies == [fold.policy for fold in by_fold]
    assert model.test["cost"].value == sum(fold.test["cost"].value for fold in by_fold)


@pytest.mark.parametrize(
    "keys",
    [
        {"validation": {"time": "day"}},
        {"validation": {"repeats": 2}},
        {"validation": {"test": 0.5}},
        {"limits": {"flagged": 0.2, "batch": {"column": "region"}}},
    ],
)
def test_dates_repeats_batches_and_a_stated_share_keep_a_hold_out(keys):
    table = scored_table()
    if "time" in keys.get("validation", {}):
        table["day"] = pd.date_range("2025-01-01", periods=len(table))
    assert study_results(table, **SCORED, **keys).rows.development == pytest.approx(600, abs=1)


@pytest.mark.parametrize(("n_rows", "split"), [(500, "cross"), (501, "stratified")])
def test_the_size_of_the_table_decides(monkeypatch, n_rows, split):
    monkeypatch.setattr(splitting, "_MAX_ROWS_TO_CROSS_TEST", 500)
    assert study_results(scored_table(n_rows), **SCORED).method.split == split


def test_too_few_positives_to_reweight_each_fold_are_held_out_instead():
    table = scored_table(300).assign(y=(np.arange(300) < 4).astype(int))
    assert study_results(table, prevalence=0.05, **SCORED).method.split == "stratified"


def test_an_incumbent_is_retuned_and_the_build_verifies(tmp_path):
    old = {"column": "p", "threshold": 0.7}
    keys = {"models": {"m": {"column": "noise"}}, "baselines": {"old": old}, "incumbent": "old"}
    build = build_and_verify(tmp_path, data=scored_table(), costs=COSTS, **keys)
    study = build.results.studies["s"]
    assert (study.method.split, study.advice.option) == ("cross", "incumbent_retuned")


def test_a_leaner_policy_is_tested_in_folds_too(tmp_path):
    build = build_and_verify(tmp_path, data=scored_table(600, seed=6), **SCORED)
    model = build.results.studies["s"].models["m"]
    assert model.lean.flagged < model.point.flagged
    assert model.lean.extra_cost.value == pytest.approx(model.lean.cost.value - model.test["cost"].value)


def test_page_one_says_why_a_model_costs_more_than_its_own_decisions(tmp_path):
    table = scored_table(1500, seed=3)
    rng = np.random.default_rng(0)
    log_odds = np.log(table["p"] / (1 - table["p"]))
    for name, noise in {"a": 0.35, "b": 0.3}.items():
        table[name] = 1 / (1 + np.exp(-log_odds - rng.normal(0, noise, len(table))))
    build = build_and_verify(tmp_path, data=table, costs=COSTS, models={name: {"column": name} for name in "ab"})
    assert set(build.results.studies["s"].verdict.outer_models) == {"a", "b"}
    text = page_text(build.html)
    assert "The figure for “b” allows for the risk of picking the wrong model." in text
    assert "Each case was decided by a rule that was chosen on other cases." in text


def test_picking_among_columns_raises_the_confidence_level():
    models = {name: {"column": name} for name in ("p", "noise")}
    assert study_results(scored_table(), costs=COSTS, models=models).verdict.level == pytest.approx(0.975)
    assert study_results(scored_table(), **SCORED).verdict.level == pytest.approx(0.95)
