"""The gate `challenger.cost_ratio`, which compares the chosen model's cost with the incumbent's."""

import numpy as np
import pytest

import report
from report.evaluation.gates import gate_log_lines
from tests.support import COSTS, LINEAR, LOGISTIC, build_and_verify, evaluate_study, page_text, scored_table

TABLE = scored_table(2000).assign(worse=lambda rows: (rows["p"] + rows["noise"] / 2 - 0.25).clip(0, 1))
MAIN = {"column": "p", "threshold": 0.15}
WORSE = {"column": "worse", "threshold": 0.15}


def pull_request(branch, main=MAIN, bounds=None, **keys):
    gates = {"challenger": {"cost_ratio": bounds or {"max": 1.02}}}
    options = {"models": {"branch": branch}, "baselines": {"main": main}, "incumbent": "main"}
    return {"data": TABLE, "costs": COSTS, "gates": gates, **options} | keys


def gate_of(*arguments, **keys):
    (gate,) = evaluate_study(**pull_request(*arguments, **keys)).gates
    return gate


def cost(column, if_caught=0):
    flagged, positive = TABLE[column] >= 0.15, TABLE["y"] == 1
    return np.select([flagged & positive, flagged, positive], [if_caught, 5, 30 * (not if_caught)]).sum()


def test_a_costlier_model_fails_and_page_one_says_by_how_much(tmp_path):
    built = build_and_verify(tmp_path, **pull_request(WORSE))
    ratio = cost("worse") / cost("p")
    assert built.results.gates[0].found == pytest.approx(ratio)
    assert not built.passed
    assert f"The model is {ratio - 1:.1%} costlier than the option in use, and the limit is 2%." in built.markdown
    assert "challenger.cost_ratio.max" in page_text(built.html)


@pytest.mark.parametrize(
    ("gates", "next_step"),
    [
        ({"challenger": {"cost_ratio": {"max": 1.02}}}, "This concerns “branch”, so the advice above stands."),
        ({"metrics": {"auc": {"min": 0.99}}}, "This concerns “branch”, so the advice above stands."),
        ({"metrics": {"auc": {"min": 0.99}}, "incumbent": {"metrics": {"auc": {"min": 0.99}}}}, "is on hold"),
        ({"saving": {"min": 1e9}}, "is on hold"),
    ],
)
def test_the_advice_to_keep_stands_if_only_the_challenger_fails_a_gate(tmp_path, gates, next_step):
    built = build_and_verify(tmp_path, **pull_request(WORSE, gates=gates))
    (study,) = built.results.studies.values()
    assert study.advice.action == "keep"
    assert next_step in built.markdown


def test_the_users_own_check_is_told_of_the_challenger(tmp_path):
    def few_caught(rows):
        return report.Problem(f"Only {(rows['decision'] == 'act').sum()} are flagged.")

    gates = {"findings": {"forbid": ["few_caught"]}}
    markdown = build_and_verify(tmp_path, **pull_request(WORSE, checks=[few_caught], gates=gates)).markdown
    assert "This concerns “branch”, so the advice above stands." in markdown
    assert f"A check of “branch” found this: Only {(TABLE['worse'] >= 0.15).sum()} are flagged." in markdown


@pytest.mark.parametrize(
    ("branch", "reason"),
    [
        ({"column": "noise", "threshold": 0.5}, "Do not switch to “branch”, which did clearly worse in the test."),
        (MAIN | {"threshold": 0.151}, "There is no reason to switch to “branch”, which is not proven better."),
    ],
)
def test_page_one_tells_a_worse_challenger_from_an_equal_one(tmp_path, branch, reason):
    assert reason in build_and_verify(tmp_path, **pull_request(branch)).markdown


def test_the_log_says_that_the_gates_passed_or_why_one_did_not():
    assert list(gate_log_lines([])) == []
    assert list(gate_log_lines([gate_of(MAIN)])) == ["Every gate passed."]
    leaky = gate_of(LOGISTIC, data=TABLE.assign(refund=TABLE["y"] * 9), features=["refund"])
    (line,) = gate_log_lines([gate_of(MAIN), leaky])
    assert line.endswith('= 1.02, but no model is credited with a saving while the advice is "mend".')


@pytest.mark.parametrize(
    ("option", "keys"),
    [
        (MAIN, {}),
        (LOGISTIC | {"threshold": 0.15}, {"features": ["x"]}),
        (MAIN, {"limits": {"flagged": 0.1}}),
        (MAIN | {"running_cost": {"amount": 0.1, "per": "row"}}, {}),
        (LINEAR, {"kind": "regression", "target": "x", "features": ["y"], "costs": {"over": 1, "under": 4}}),
    ],
)
def test_an_identical_model_passes_even_with_no_allowance(option, keys):
    gate = gate_of(option, option, {"max": 1.0}, **keys)
    assert (gate.found, gate.passed) == (1, True)


def test_running_costs_count():
    gate = gate_of(MAIN | {"running_cost": {"amount": 0.1, "per": "row"}})
    assert gate.found == pytest.approx(1 + 200 / cost("p"))


def test_a_model_that_earns_less_fails_too():
    gate = gate_of(WORSE, costs={"false_positive": 5, "false_negative": 0, "true_positive": -30})
    assert cost("p", -30) < cost("worse", -30) < 0
    assert gate.found == pytest.approx(2 - cost("worse", -30) / cost("p", -30))
    assert not gate.passed


def test_the_interval_binds_the_worst_case():
    assert gate_of(WORSE, bounds={"max": 1.02, "interval": True}).found > gate_of(WORSE).found
    assert gate_of(MAIN, bounds={"max": 1.02, "interval": True}).passed


def test_a_model_that_is_cheap_through_a_leak_fails():
    gate = gate_of(LOGISTIC, data=TABLE.assign(refund=TABLE["y"] * 9), features=["refund"])
    assert (gate.found, gate.passed) == ("mend", False)


def test_a_rise_is_measured_from_the_last_build():
    earlier = evaluate_study(**pull_request(MAIN)).study
    gate = gate_of(WORSE, bounds={"max_rise": 0.01}, past=[earlier])
    assert gate.found == pytest.approx(cost("worse") / cost("p") - 1)


def test_it_needs_an_incumbent(tmp_path):
    with pytest.raises(report.InputError, match=r"gates\.challenger: .* has no incumbent"):
        build_and_verify(tmp_path, **pull_request(MAIN, incumbent=None))
