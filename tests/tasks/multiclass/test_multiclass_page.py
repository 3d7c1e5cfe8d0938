"""The decision page of a study with several classes, whose rule must agree with `apply`."""

import re

import numpy as np
import pandas as pd
import pytest

import report
from report.language import Translator
from report.render.decision_page import build_decision_page
from report.tasks.registry import task_of

CLASSES = ["a", "b", "c", "d", "e"]
MODELS = {"m": {"column": {label: f"p_{label}" for label in CLASSES}}}
TICKETS = {"unit": ["ticket", "tickets"], "volume": {"count": 3000, "per": "day"}}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    prior = np.array([0.4, 0.25, 0.15, 0.12, 0.08])
    truth = rng.choice(5, 3000, p=prior)
    odds = np.exp(2 * (rng.normal(size=(3000, 5)) + 2 * np.eye(5)[truth])) * prior
    labels = np.array(CLASSES)
    table = pd.DataFrame(odds / odds.sum(axis=1, keepdims=True), columns=[f"p_{label}" for label in CLASSES])
    # `careless` is right, except that it calls a third of all rows "e".
    careless = np.where(rng.random(3000) < 1 / 3, "e", labels[truth])
    return table.assign(y=labels[truth], likeliest=labels[odds.argmax(axis=1)], careless=careless)


def page_of(built):
    study = built.results.studies["study"]
    say = Translator.for_results(built.results).for_study(study, task_of(study))
    return build_decision_page("study", built.results, say)


def test_the_most_likely_class_with_the_share_of_each(table):
    page = page_of(report.evaluate(table, "y", models=MODELS, **TICKETS))
    counts = table["likeliest"].value_counts()
    assert page.headline == "Use “m” to classify the tickets."
    assert page.lead == f"“m” gets {(table['likeliest'] == table['y']).mean():.0%} of the tickets right."
    assert page.rule.text == "Give each ticket the class that “m” finds most likely."
    assert [(box.decision, box.detail) for box in page.rule.boxes] == [
        *((f"“{label}”", f"{counts[label]:,} a day") for label in "abc"),
        ("one of 2 other classes", f"{counts['d'] + counts['e']:,} a day"),
    ]


def test_unequal_costs_are_not_described_as_the_most_likely_class(table):
    built = report.evaluate(table, "y", models=MODELS, costs={"error": 5, "matrix": {"e": {"a": 80}}})
    assert (built.apply(table)["decision"] != table["likeliest"]).any()
    assert "not always the most likely one" in page_of(built).rule.text
    assert "ask your analyst to set that up" in page_of(built).rule.text


@pytest.mark.parametrize("keys", [{}, {"limits": {"reviewed": 0.1}}])
def test_the_printed_probability_divides_the_reviewed_rows_from_the_others(table, keys):
    costs = {"error": 12, "review": 2, "review_accuracy": 0.9}
    built = report.evaluate(table, "y", models=MODELS, costs=costs, **keys, **TICKETS)
    rule = page_of(built).rule
    cut = float(re.search(r"is under ([\d.]+)%", rule.text)[1]) / 100
    is_reviewed = built.apply(table)["decision"] == "review"
    confidence = table.filter(like="p_").max(axis=1)
    assert confidence[is_reviewed].max() - 0.001 < cut < confidence[~is_reviewed].min() + 0.001
    assert rule.boxes[-1].detail == f"{is_reviewed.sum():,} a day"


def test_retuning_an_option_that_gives_labels_names_those_to_review(table):
    keys = {"baselines": {"old": {"column": "careless"}}, "incumbent": "old", "validation": {"test": 0.5}}
    built = report.evaluate(table, "y", costs={"error": 12, "review": 3}, **keys, **TICKETS)
    page = page_of(built)
    assert page.headline == "Keep “old”, but have a person review its least reliable answers."
    assert "Have a person review the tickets that it classes as “e”." in page.rule.text
    assert page.table.rows[0].label == "old, with reviews"
    assert set(table["careless"][built.apply(table)["decision"] == "review"]) == {"e"}


def test_a_useless_model_gives_way_to_the_commonest_class(table):
    guesses = table.assign(guess=np.random.default_rng(1).choice(CLASSES, len(table)))
    page = page_of(report.evaluate(guesses, "y", models={"m": {"column": "guess"}}, **TICKETS))
    assert page.headline == "Do not use “m”. Simply class every ticket as “a”."
    assert page.rule is None
