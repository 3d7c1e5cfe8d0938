"""An experiment's direction, its limit under a fitted tree, and its range on few folds."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import report
from report.archive.format2.intervals import with_format2_intervals
from report.evaluation.base import Evaluation, EvaluationContext
from report.evaluation.selection import choose_policies_and_model
from report.evaluation.verdict_rule import apply_verdict_rule
from report.predictions import DependenceStructure, estimate_saving
from report.tasks.experiment.config import ExperimentKeys
from tests.project import run_cli
from tests.support import evaluate_study, study_results
from tests.worlds.offers import OfferExperiment

TREE = {"estimator": "sklearn.tree.DecisionTreeRegressor", "params": {"max_depth": 2, "min_samples_leaf": 200}}
VOUCHERS = {
    "kind": "experiment",
    "acted": "sent",
    "costs": {"action": 3, "outcome": -45},
    "features": ["kind"],
    "models": {"m": TREE},
}


def vouchers(rows=6000, seed=0):
    """A voucher adds 0.3 to the probability of buying for the third of the customers who are of kind 1."""
    rng = np.random.default_rng(seed)
    kind = rng.integers(3, size=rows)
    sent = rng.random(rows) < 0.5
    bought = rng.random(rows) < 0.1 + 0.3 * sent * (kind == 1)
    return pd.DataFrame({"kind": kind, "sent": sent, "y": bought.astype(int)})


@pytest.mark.parametrize("keys", [{"costs": None}, {"costs": {"action": 3}}, {"costs": None, "positive": 1}])
def test_an_experiment_must_say_whether_more_is_better(keys):
    message = r"more of 'y'.*: -1} if it is better.*: 1} if it is worse"
    with pytest.raises(report.InputError, match=message):
        report.evaluate(vouchers(), target="y", **VOUCHERS | keys)


@pytest.mark.parametrize(("outcome_cost", "advised"), [(-1, "flag_all"), (1, "flag_none")])
def test_either_line_of_that_message_is_enough(outcome_cost, advised):
    keys = {"costs": {"outcome": outcome_cost}, "models": {"m": {"rule": "kind == 2"}}}
    assert study_results(vouchers(), **VOUCHERS | keys).advice.option == advised


def test_an_old_build_without_costs_still_renders_and_states_its_direction(tmp_path, monkeypatch):
    keys = {"costs": None, "models": {"m": {"rule": "kind == 2"}}}
    with monkeypatch.context() as older_version:
        older_version.setattr(ExperimentKeys, "find_faults", lambda self: [])
        built = report.evaluate(vouchers(), target="y", output=tmp_path / "old", formats="json", **VOUCHERS | keys)
    assert run_cli("verify", built.folder).code == 0
    assert run_cli("render", built.folder, "--output", tmp_path / "new", "--format", "md,html").code == 0
    text = (tmp_path / "new" / "summary.md").read_text("utf-8")
    assert "costs 1" in text
    assert "€" not in text


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("test", [0.5, "cross"])
def test_a_tree_fills_its_limit_from_a_leaf_that_is_larger(test, seed):
    keys = {"limits": {"flagged": 0.2}, "validation": {"test": test, "folds": 2}}
    evaluated = evaluate_study(vouchers(seed=seed), **VOUCHERS | keys)
    study = evaluated.study
    assert 0.199 < study.models["m"].test["flagged"].value <= 0.2
    assert (study.advice.action, study.advice.option) == ("adopt", "m")
    rows = evaluated.predictions.test
    leaf = rows.take(rows.outputs["m"] > 0.15)
    lift = leaf.truth[leaf["acted"]].mean() - leaf.truth[~leaf["acted"]].mean()
    assert study.models["m"].savings["flag_none"].value == pytest.approx(0.2 * len(rows) * (45 * lift - 3), rel=0.05)


def test_a_limit_that_does_not_bind_adds_no_rows():
    keys = {"limits": {"flagged": 0.9}, "validation": {"test": 0.5, "folds": 2}}
    study = study_results(vouchers(), **VOUCHERS | keys)
    assert study.models["m"].test["flagged"].value == pytest.approx(1 / 3, abs=0.03)


def test_the_page_states_the_rationing_and_apply_follows_it(tmp_path):
    table = vouchers()
    keys = {"limits": {"flagged": 0.2}, "validation": {"folds": 2}, "keep_model": True}
    built = report.evaluate(table, target="y", output=tmp_path, formats="md", **VOUCHERS | keys)
    assert "take the largest gains first. Where gains are equal" in built.markdown
    is_treated = built.apply(table[["kind"]])["decision"] == "act"
    assert is_treated.mean() == 0.2
    assert set(table["kind"][is_treated]) == {1}
    assert run_cli("verify", tmp_path).code == 0


@pytest.mark.parametrize("seed", range(3))
def test_a_tree_that_chooses_among_arms_keeps_its_limit(seed):
    keys = {"acted": "offer", "control": "none", "limits": {"flagged": 0.25}, "validation": {"test": 0.5, "folds": 2}}
    study = study_results(OfferExperiment(targeted_lift=0.4).table(seed), **VOUCHERS | keys)
    assert study.models["m"].test["flagged"].value == pytest.approx(0.25, abs=0.001)
    assert study.advice.action == "adopt"


def test_a_rule_that_falls_back_on_a_tree_keeps_the_limit():
    table = vouchers().assign(pick=lambda rows: np.where(rows.index % 10 == 0, rows["kind"] == 1, np.nan))
    options = {"models": {"m": {"column": "pick", "fallback": "tree"}}, "baselines": {"tree": TREE}}
    study = study_results(table, **VOUCHERS | options, limits={"flagged": 0.2}, validation={"folds": 2})
    for name in ("m", "tree"):
        assert study.options[name].test["flagged"].value == pytest.approx(0.2, abs=0.001)


def test_two_folds_at_most_double_the_upper_margin_and_format_2_keeps_its_own():
    predictions = evaluate_study(vouchers(seed=1), **VOUCHERS, validation={"test": "cross", "folds": 2}).predictions
    choices = choose_policies_and_model(predictions)
    evaluation = Evaluation(predictions, choices, EvaluationContext(rule=apply_verdict_rule))
    ledgers = (evaluation.ledger("m"), evaluation.ledger("flag_none"))
    fold_savings = np.bincount(predictions.test.outer, ledgers[1].row_costs() - ledgers[0].row_costs())
    high_by_folds = 2 * stats.ttest_1samp(fold_savings, 0).confidence_interval().high
    by_rows = estimate_saving(*ledgers, DependenceStructure())
    doubled = by_rows.value + 2 * (by_rows.high - by_rows.value)
    assert high_by_folds > doubled

    saving = evaluation.saving("m", "flag_none")
    assert (saving.low, saving.high) == pytest.approx((by_rows.low, doubled))
    in_format_2 = estimate_saving(*ledgers, with_format2_intervals(evaluation.dependence))
    assert in_format_2.high == pytest.approx(high_by_folds, rel=1e-3)
