"""Several arms against a control."""

import numpy as np
import pytest

import report
from tests.project import forge_result, run_cli
from tests.support import study_results
from tests.worlds.offers import OfferExperiment

# Offer "a" adds 0.2 to the probability of buying for customers of kind 0, and "b" for kind 1. The model knows it.
TABLE = OfferExperiment(targeted_lift=0.2, rows=6000).table(seed=0)
TABLE = TABLE.assign(for_a=0.2 * (TABLE["kind"] == 0), for_b=0.2 * (TABLE["kind"] == 1))
CONFIG = {"acted": "offer", "control": "none", "costs": {"action": {"a": 1, "b": 2}, "outcome": -40}}
CONFIG |= {"models": {"m": {"column": {"a": "for_a", "b": "for_b"}}}}


def offers_study(table=TABLE, **keys):
    return study_results(table, kind="experiment", **CONFIG | keys)


def test_with_no_features_effects_and_costs_follow_from_the_arms_means():
    study, means = offers_study(), TABLE.groupby("offer")["y"].mean()
    assert list(study.baselines) == ["always_none", "always_a", "always_b"]
    for arm, fee in {"a": 1, "b": 2}.items():
        assert study.effects[arm].value == pytest.approx(means[arm] - means["none"])
        assert study.baselines[f"always_{arm}"].cost_per_row == pytest.approx(fee - 40 * means[arm])
    assert (study.advice.action, study.blanket.level) == ("adopt", 0.975)


def test_one_arm_and_a_control_are_priced_as_without_that_key():
    pair = TABLE.query("offer != 'b'")
    costs = {"action": 1, "outcome": -40}
    named = offers_study(pair, costs=costs, models={"m": {"column": {"a": "for_a"}}})
    plain = study_results(
        pair, kind="experiment", acted="offer == 'a'", costs=costs, models={"m": {"rule": "kind == 0"}}
    )
    assert dict(named.effects["a"]) == pytest.approx(dict(plain.effect))
    assert dict(named.advice.saving) == pytest.approx(dict(plain.advice.saving))


def test_a_column_of_names_is_priced_as_the_effects_that_pick_them():
    table = TABLE.assign(pick=np.where(TABLE["kind"], "B", "a"))
    assert offers_study(table, models={"m": {"column": "pick"}}).advice.saving == offers_study().advice.saving


def test_predicted_outcomes_are_priced_as_their_differences_from_the_control():
    without_offer = np.random.default_rng(0).uniform(0.1, 0.5, len(TABLE))
    table = TABLE.assign(if_none=without_offer, if_a=without_offer + TABLE["for_a"], if_b=without_offer)
    outcomes = offers_study(table, models={"m": {"column": {"none": "if_none", "a": "if_a", "b": "if_b"}}})
    effects = offers_study(TABLE.assign(for_b=0.0))
    assert outcomes.models["m"].arms["none"] == pytest.approx((TABLE["kind"] != 0).mean())
    assert outcomes.models["m"].cost_per_row == pytest.approx(effects.models["m"].cost_per_row)


@pytest.mark.parametrize(("fee", "option", "told"), [(0.5, "always_b", "Go ahead"), (9, "always_none", "Do not act")])
def test_where_choosing_adds_nothing_the_page_names_the_arm_for_all(fee, option, told):
    tree = {"estimator": "sklearn.tree.DecisionTreeRegressor", "params": {"max_depth": 3, "min_samples_leaf": 100}}
    built = report.evaluate(
        OfferExperiment(common_lift=0.1).table(seed=0),
        kind="experiment",
        target="y",
        acted="offer",
        control="none",
        features=["kind", "age"],
        costs={"action": fee, "outcome": -40},
        models={"m": tree},
        validation={"folds": 2},
    )
    assert (built.advice.action, built.advice.option) == ("use_baseline", option)
    assert told in str(built)


@pytest.mark.parametrize("batch", [{}, {"batch": {"column": "week"}}])
def test_a_limit_goes_to_the_greatest_gains_and_apply_keeps_it(batch):
    table = TABLE.assign(week=np.arange(len(TABLE)) % 5)
    built = report.evaluate(table, target="y", limits={"flagged": 0.3, **batch}, **CONFIG)
    study = built.results.studies["study"]
    assert study.models["m"].arms == pytest.approx({"none": 0.7, "a": 0.3, "b": 0}, abs=0.002)
    assert study.baselines["always_b"].arms["b"] == pytest.approx(0.3)
    decided = built.apply(table, option="m")["decision"]
    assert 0.29 < (decided != "none").mean() <= 0.3
    assert set(table["kind"][decided == "a"]) == {0}


def test_probabilities_by_arm_and_row_remove_the_bias_of_an_uneven_draw():
    kept = (TABLE["offer"] != "a") | (TABLE["kind"] == 0) | (TABLE.index % 4 == 0)
    uneven = TABLE[kept].assign(of_a=lambda own: np.where(own["kind"], 1 / 9, 1 / 3))
    assert offers_study(uneven).findings["not_random"].status == "failed"
    study = offers_study(uneven, probability={"a": "of_a", "b": "(1 - of_a) / 2"})
    assert study.findings["not_random"].status == "passed"
    assert study.effects["a"].low < 0.1 < study.effects["a"].high


def test_rows_lost_from_one_arm_are_traced_to_it():
    finding = offers_study(TABLE.query("offer != 'b' or age > -0.5"), probability=0.33).findings["not_random"]
    assert (finding.status, finding.measured["arm"]) == ("failed", "b")


@pytest.mark.parametrize(
    ("keys", "told"),
    [
        ({"control": "nobody"}, "control: 'nobody' is not one of the arms"),
        ({"control": None}, "set control"),
        ({"costs": {"action": {"a": 1}, "outcome": -1}}, "no entry for 'b'"),
        ({"probability": {"a": 0.6, "b": 0.5}}, "add up to 1.1"),
        ({"models": {"m": {"column": {"a": "for_a", "c": "for_b"}}}}, "'c' is not one of the arms"),
        ({"models": {"m": {"rule": "kind == 0"}}}, "cannot choose among several arms"),
    ],
)
def test_a_mistake_is_named(keys, told):
    with pytest.raises(report.InputError, match=told):
        offers_study(**keys)


@pytest.mark.parametrize("key", ["effects.a.low", "assumptions.costs"])
def test_verify_recomputes_it(key, tmp_path):
    built = report.evaluate(TABLE, target="y", output=tmp_path, **CONFIG)
    assert run_cli("verify", tmp_path).code == 0
    cheaper = {"action.b": {"mean": 1, "expression": None}}
    forge_result(
        built.folder, f"studies.study.{key}", lambda own: own | cheaper if isinstance(own, dict) else own + 0.01
    )
    assert run_cli("verify", tmp_path).code == 3
