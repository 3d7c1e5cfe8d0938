"""What the documents say of a regression: its errors, and a rule that gives the reported cost when applied by hand."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error

import report
from tests.support import page_text


def repairs():
    rng = np.random.default_rng(0)
    usual = rng.gamma(6, 15, 800)
    table = pd.DataFrame({"y": usual + rng.normal(0, 12, 800), "m": usual, "noise": rng.normal(90, 30, 800)})
    return table.assign(today=usual + rng.normal(0, 30, 800), late=np.arange(800) >= 400)


def evaluate(column="m", formats="md", **keys):
    keys = {"models": {"m": {"column": column}}, "validation": {"test": "late"}, "target_unit": "minutes"} | keys
    return report.evaluate(repairs(), "y", kind="regression", formats=formats, **keys)


def cost_by_hand(decided, over, under):
    errors = decided - repairs().query("late")["y"]
    return (over * errors.clip(lower=0) - under * errors.clip(upper=0)).sum()


def test_the_lead_compares_the_model_with_the_option_in_use():
    built = evaluate(baselines={"today": {"column": "today"}}, incumbent="today")
    tested = repairs().query("late")
    model_error, today_error = (mean_absolute_error(tested["y"], tested[name]) for name in ("m", "today"))
    assert f"“m” misses by {model_error:.1f} minutes" in built.markdown
    assert f"“today” (in use today) by {today_error:.1f} minutes" in built.markdown
    assert "margin" not in built.markdown


@pytest.mark.parametrize(("over", "under", "verb", "sign"), [(1, 4, "add", 1), (4, 1, "subtract", -1)])
def test_the_printed_margin_gives_the_reported_cost(over, under, verb, sign):
    built = evaluate(costs={"over": over, "under": under})
    margin = sign * float(re.search(rf"and {verb} a safety margin of ([\d.]+) minutes", built.markdown)[1])
    reported = built.results.studies["study"].models["m"].test["cost"].value
    assert cost_by_hand(repairs().query("late")["m"] + margin, over, under) == pytest.approx(reported, rel=1e-3)
    assert f"| {verb} {abs(margin):.1f} |" in built.markdown
    assert "include no safety margin" not in built.markdown


def test_with_margins_the_page_gives_the_errors_that_go_with_its_costs():
    built = evaluate(baselines={"today": {"column": "today"}}, incumbent="today", costs={"over": 1, "under": 4})
    tested = repairs().query("late")
    options = built.results.studies["study"].options
    decided = {name: tested[name] + options[name].policy.margin for name in ("m", "today")}
    for values in decided.values():
        error = mean_absolute_error(tested["y"], values)
        assert f"by {error:.1f} minutes" in built.markdown
        assert f"| {error:.1f} |" in built.markdown
    extra_cost = re.search(r"without a margin today, its cost is higher, by about €([\d,]+)", built.markdown)[1]
    by_hand = cost_by_hand(tested["today"], 1, 4) - cost_by_hand(decided["today"], 1, 4)
    assert float(extra_cost.replace(",", "")) == pytest.approx(by_hand, rel=0.05)


@pytest.mark.parametrize("column", ["m", "noise"])
def test_a_page_without_units_or_costs_says_what_is_predicted_and_counted(column):
    text = evaluate(column, target_unit=None).markdown
    assert text.count("predict “y”") == 1
    assert "are these misses, added up" in text


def test_an_advised_baseline_is_stated_as_one_figure_with_its_margin():
    built = evaluate("noise", costs={"over": 1, "under": 4})
    figure = float(re.search(r"the same figure for every case: ([\d.]+) minutes", built.markdown)[1])
    reported = built.results.studies["study"].baselines[built.advice.option].test["cost"].value
    assert cost_by_hand(figure, 1, 4) == pytest.approx(reported, rel=1e-3)


def test_the_chapter_has_the_standard_exhibits_and_the_bias_keeps_its_sign():
    text = page_text(evaluate("m - 20", formats="html", costs={"over": 1, "under": 4}).html)
    tested = repairs().query("late")
    bias = (tested["m"] - 20 - tested["y"]).mean()
    assert "Predicted against actual" in text
    assert float(re.search(r"Residuals: “m” has a bias of −([\d.]+) minutes", text)[1]) == pytest.approx(
        -bias, abs=0.05
    )
    assert "the costs and savings in this report include the margins" in text


def test_the_chapter_says_when_margins_were_chosen_on_the_test_data():
    text = page_text(evaluate(formats="html", costs={"over": 1, "under": 4}, validation={"test": 1.0}).html)
    assert "the baselines chose theirs on the test data" in text
