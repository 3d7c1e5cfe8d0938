"""Two classes without costs: the stated harm ratio, the ratio that is assumed, and what the documents say of it."""

import numpy as np
import pytest

import report
from tests.invariants import refusals
from tests.project import Project, forge_result, run_cli
from tests.support import COSTS, build_and_verify, page_text, scored_table, study_results

TUNED = {"m": {"column": "p"}}
ALL_ROWS = {"test": 1.0}


def fixed_at(*thresholds):
    return {f"m{k}": {"column": "p", "threshold": threshold} for k, threshold in enumerate(thresholds)}


def test_a_good_score_for_a_rare_class_is_adopted_and_a_ratio_of_one_counts_errors():
    table = scored_table(6000, rate=0.02, separation=1.2)
    balanced = study_results(table, models=TUNED)
    assert balanced.advice.action == "adopt"
    assert balanced.models["m"].test["recall"].value > 0.5
    costs = [balanced.baselines[name].test["cost"].value for name in ("flag_none", "flag_all")]
    assert costs[0] == pytest.approx(costs[1], rel=0.02)

    counted = study_results(table, models=TUNED, harm_ratio=1)
    metrics = counted.models["m"].test
    assert counted.advice.action != "adopt"
    assert metrics["cost"].value == metrics["fp"] + metrics["fn"]


def test_a_stated_ratio_decides_as_the_same_costs_do():
    table = scored_table()
    stated = study_results(table, models=TUNED, harm_ratio=9)
    priced = study_results(table, models=TUNED, costs={"false_positive": 1, "false_negative": 9})
    assert stated.models["m"].policy == priced.models["m"].policy
    assert stated.advice.saving == priced.advice.saving
    assert stated.break_even == {"harm_ratio": priced.break_even["false_negative"]}
    assert stated.findings["no_costs"].status == "passed"


@pytest.mark.parametrize(
    ("models", "basis"),
    [
        (fixed_at(0.1), "threshold"),
        (fixed_at(0.1, 0.1) | TUNED | {"raw": {"column": "x", "threshold": 0.7}}, "threshold"),
        (fixed_at(0.5), "balanced"),
        (fixed_at(0.1, 0.2), "balanced"),
        (fixed_at(0.1, 0.5), "balanced"),
        (fixed_at(0.0), "balanced"),
        (fixed_at(1.0), "balanced"),
        ({"raw": {"column": "x", "threshold": 0.1}}, "balanced"),
    ],
)
def test_only_one_shared_threshold_on_probabilities_implies_the_ratio(models, basis):
    table = scored_table(400)
    assumptions = study_results(table, models=models, validation=ALL_ROWS).assumptions
    expected = 9 if basis == "threshold" else (table["y"] == 0).sum() / table["y"].sum()
    assert assumptions.harm_basis == basis
    assert assumptions.harm_ratio == pytest.approx(expected, rel=0.005)


def test_the_classes_are_balanced_by_their_weights_and_without_the_test_rows():
    table = scored_table().assign(w=lambda rows: 1 + 3 * (rows["y"] == 0))
    is_test = table["noise"] > 0.5
    table.loc[is_test & (table["amount"] > 20), "y"] = 1
    study = study_results(table, models=TUNED, weight="w", validation={"test": "noise > 0.5"})
    negatives, positives = table[~is_test].groupby("y")["w"].sum()
    assert study.assumptions.harm_ratio == pytest.approx(negatives / positives, rel=0.005)


def test_a_stated_prevalence_sets_the_balance():
    assert study_results(scored_table(), models=TUNED, prevalence=0.01).assumptions.harm_ratio == 99


def test_a_scenario_inherits_the_ratio_or_states_its_own(tmp_path):
    scenarios = {"grave": {"harm_ratio": 20}, "few": {"limits": {"flagged": 0.1}}}
    build = build_and_verify(tmp_path, data=scored_table(), models=fixed_at(0.2), scenarios=scenarios)
    study = build.results.studies["s"]
    metrics = study.models["m0"].test
    assert study.scenarios["grave"].cost.value == metrics["fp"] + 20 * metrics["fn"]
    assert not study.scenarios["few"].costs


@pytest.mark.parametrize(
    ("keys", "sentence", "is_assumed"),
    [
        ({"models": fixed_at(0.2), "harm_ratio": 9}, "One missed return counts as much as 9 false alarms.", False),
        ({"models": fixed_at(0.2)}, "the threshold of 0.2 implies. One missed return counts as much as 4 false", True),
        ({"models": TUNED}, "missing all the returns is as bad as flagging all the others.", True),
    ],
)
def test_page_one_gives_the_ratio_and_the_counts_in_a_thousand(tmp_path, keys, sentence, is_assumed):
    table = scored_table(1000)
    build = build_and_verify(tmp_path, data=table, positive_unit=["return", "returns"], validation=ALL_ROWS, **keys)
    metrics = next(iter(build.results.studies["s"].models.values())).test
    counts = f"catches {metrics['tp']} of the {table['y'].sum()} returns and raises {metrics['fp']} false alarms"
    assert counts in build.markdown
    assert sentence in build.markdown
    assert ("To state your own figure" in build.markdown) == is_assumed
    assert "weighted errors" in build.markdown
    assert "€" not in page_text(build.html)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"harm_ratio": 0}, "harm_ratio"),
        ({"harm_ratio": 4, "costs": COSTS}, "harm_ratio: it is 4, but costs also"),
        ({"harm_ratio": 4, "loss": "log"}, "harm_ratio: it cannot go with loss"),
        ({"harm_ratio": 4, "target": "region"}, "harm_ratio only applies to two"),
        ({"costs": COSTS, "scenarios": {"a": {"harm_ratio": 2}}}, "scenarios.a.harm_ratio: it is 2"),
    ],
)
def test_a_ratio_that_cannot_be_used_is_refused(keys, message):
    study = {"kind": "classification", "data": scored_table(200), "target": "y", "models": TUNED}
    assert message in " ".join(refusals(study | keys))


def without_costs(project, line=""):
    project.write(project.config.read_text().replace("costs = { false_positive = 5, false_negative = 30 }", line))
    return project


def test_check_says_which_ratio_is_assumed(tmp_path):
    project = without_costs(Project(tmp_path))
    assert "harm_ratio = 4 is assumed, as the threshold of 0.2 implies it" in run_cli("check", project.config).out


def test_verify_compares_the_ratio_with_the_config(tmp_path):
    project = without_costs(Project(tmp_path), "harm_ratio = 6")
    forge_result(project.build().folder, "studies.returns.assumptions.harm_ratio", lambda _: 7.0)
    result = run_cli("verify", project.output)
    assert "harm_ratio is 6 in the archived config, and 7 in results.json" in result.out + result.err


def test_the_history_names_a_change_of_the_ratio(tmp_path):
    for ratio in (4, 6):
        build = build_and_verify(tmp_path, data=scored_table(), models=TUNED, harm_ratio=ratio)
    assert "(false alarms for one miss): from 4 to 6" in page_text(build.html)


def test_the_python_call_takes_the_ratio():
    table = scored_table()
    built = report.evaluate(table, target="y", models=TUNED, harm_ratio=3, validation=ALL_ROWS)
    assert np.array_equal(built.apply(table)["decision"] == "act", table["p"] >= 0.25)
