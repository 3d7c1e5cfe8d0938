"""Where the options earn money, sentences and tables give the same amounts with the same sign."""

import re

import numpy as np
import pandas as pd
import pytest

import report
from tests.support import page_text, scored_table


def euros(text):
    return float(text.replace("−", "-").replace("€", "").replace(",", ""))


def build(table, **keys):
    built = report.evaluate(table, target="y", formats="html", **keys)
    # A span keeps a minus with its first digit, and `page_text` puts a space for the closing tag.
    text = re.sub(r"(−€\d) ", r"\1", page_text(built.html))
    return built.results.studies["study"], text


@pytest.mark.parametrize("miss_cost", [0, 10])
def test_two_classes_state_incomes_and_a_gain_without_a_minus(miss_cost):
    costs = {"true_positive": -45, "false_positive": 12, "false_negative": miss_cost}
    study, text = build(scored_table(3000), costs=costs, models={"m": {"column": "p", "threshold": 0.2}})
    remark = re.search(r"Doing nothing has .*? net income of (\S+) .*? net income of (\S+) ", text)
    incomes = [-study.options[name].test["cost"].value for name in ("flag_none", "m")]
    assert [euros(amount) for amount in remark.groups()] == pytest.approx(incomes, rel=0.01)
    assert "costs −€" not in text
    assert re.search(r"Break-even values: .*? \(gain\) €45", text)
    assert "−€45" not in text


def test_several_classes_state_the_effect_of_recalibration_as_an_income():
    rng = np.random.default_rng(0)
    labels = ["a", "b", "c"]
    truth = rng.integers(3, size=3000)
    odds = np.exp(rng.normal(size=(3000, 3)) + 1.5 * np.eye(3)[truth] + [2, 0, 0])  # They favour "a" far too much.
    table = pd.DataFrame(odds / odds.sum(axis=1, keepdims=True), columns=labels).assign(y=np.take(labels, truth))
    matrix = {true: {predicted: -10 if predicted == true else 2 for predicted in labels} for true in labels}
    models = {"m": {"column": {label: label for label in labels}}}
    study, text = build(table, costs={"matrix": matrix}, models=models, validation={"test": 0.5})
    remark = re.search(r"its net income is (\S+) .*? probabilities, and (\S+) ", text)
    incomes = [-metrics["cost"].value for metrics in (study.models["m"].test, study.models["m"].at_default)]
    assert [euros(amount) for amount in remark.groups()] == pytest.approx(incomes, rel=0.01)
