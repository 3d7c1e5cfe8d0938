"""The decision page of a study with two classes: its headline, its lead, and a rule that agrees with `apply`."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_score, recall_score

import report
from report.language import Translator
from report.render.decision_page import build_decision_page
from report.tasks.binary.gain_zones import example_cases
from report.tasks.registry import task_of
from tests.support import COSTS, page_text, scored_table

SHOP = {
    "unit": ["order", "orders"],
    "positive_unit": ["return", "returns"],
    "actions": {"act": "phone", "pass": "ship"},
    "volume": {"count": 3000, "per": "day"},
}
REVIEW = COSTS | {"review": 3}
HALF = {"test": 0.5}


@pytest.fixture(scope="module")
def table():
    table = scored_table(3000)
    return table.assign(points=(600 - 50 * table["x"]).round())


def evaluate(table, **keys):
    return report.evaluate(table, "y", **{"costs": COSTS} | keys)


def page_of(built, results=None):
    results = results or built.results
    study = results.studies["study"]
    return build_decision_page("study", results, Translator.for_results(results).for_study(study, task_of(study)))


def boxes_of(built):
    return [(box.condition, box.decision, box.detail) for box in page_of(built).rule.boxes]


def numbers_in(text):
    return [float(number.replace(",", "")) for number in re.findall(r"\d[\d,]*\.?\d*", text)]


def decisions(built, rows, **options):
    return list(built.apply(pd.DataFrame(rows), force=True, **options)["decision"])


def test_a_band_that_replaces_a_rule(table):
    keys = {"baselines": {"large": {"rule": "amount > 60"}}, "incumbent": "large"}
    built = evaluate(table, models={"m": {"column": "p", "band": [0.1, 0.5]}}, costs=REVIEW, **keys, **SHOP)
    page = page_of(built)
    flagged = table["p"] >= 0.1
    recall = f"{recall_score(table['y'], flagged):.0%}"
    recall_today = f"{recall_score(table['y'], table['amount'] > 60):.0%}"
    n_phoned = (table["p"] >= 0.5).sum()

    assert page.headline == "Use “m” instead of “large” to choose which orders to phone and which to review."
    assert page.lead == (
        f"“m” catches {recall} of the returns. Today’s rule catches {recall_today}. Returns that go to review count "
        f"as caught, and people must review {flagged.sum() - n_phoned:,}\xa0orders a day."
    )
    assert "In a review, a person checks the order" in page.rule.text
    assert boxes_of(built) == [
        ("Score under 0.1", "Ship", f"{(~flagged).sum():,} a day"),
        ("Score from 0.1 to under 0.5", "Review", f"{flagged.sum() - n_phoned:,} a day"),
        ("Score of 0.5 or more", "Phone", f"{n_phoned:,} a day"),
    ]
    assert dict(zip(page.table.metric_titles, page.table.rows[0].metrics, strict=True)) == {
        "Flagged (to phone or review)": f"{flagged.sum():,}",
        "Returns caught (recall)": recall,
        "Flags that are right (precision)": f"{precision_score(table['y'], flagged):.0%}",
    }


@pytest.mark.parametrize("count", [700, 1100, 1900])
def test_the_counts_of_the_zones_add_up_to_the_volume_and_to_the_table(table, count):
    models = {"m": {"column": "p", "band": [0.1, 0.5]}}
    built = evaluate(table, models=models, costs=REVIEW, volume={"count": count, "per": "day"})
    passed, reviewed, acted = (numbers_in(detail)[0] for _, _, detail in boxes_of(built))
    assert passed + reviewed + acted == count
    assert [reviewed + acted] == numbers_in(page_of(built).table.rows[0].metrics[0])


def test_without_nouns_verbs_or_volume(table):
    built = evaluate(table, models={"m": {"rule": "x > 0.5"}})
    page = page_of(built)
    share = (table["x"] > 0.5).mean()
    assert page.headline == "Use “m” to choose which cases to act on."
    assert page.rule.text == "The rule is “x > 0.5”."
    assert boxes_of(built) == [
        ("Does not meet the rule", "Take no action on", f"{1 - share:.0%} of the cases"),
        ("Meets the rule", "Act on", f"{share:.0%} of the cases"),
    ]


def test_the_zones_of_a_reversed_score_include_the_ends_that_apply_does(table):
    built = evaluate(table, models={"m": {"column": "points", "reversed": True, "band": [520, 580]}}, costs=REVIEW)
    conditions = [condition for condition, _, _ in boxes_of(built)]
    assert conditions == ["Score over 580", "Score over 520, up to 580", "Score of 520 or less"]
    assert decisions(built, {"points": [581, 580, 521, 520]}) == ["pass", "review", "review", "act"]
    assert "Low scores point to" in page_of(built).rule.text


def test_a_limit_in_each_batch_is_part_of_the_rule(table):
    dated = table.assign(day=pd.Timestamp("2026-01-01") + pd.to_timedelta(np.arange(len(table)) // 300, "D"))
    limits = {"flagged": {"count": 300, "per": "day"}, "batch": {"column": "day", "every": "day"}}
    built = evaluate(dated, models={"m": {"column": "p", "threshold": 0.15}}, limits=limits, **SHOP)
    assert "Flag at most 300\xa0orders a day. If there are more, start with the highest" in page_of(built).rule.text
    assert boxes_of(built) == [
        ("Score under 0.15, or over the limit", "Ship", "2,700 a day"),
        ("Score of 0.15 or more", "Phone", "300 a day"),
    ]


def test_retuning_gives_the_old_threshold_and_the_new(table):
    keys = {"baselines": {"old": {"column": "p", "threshold": 0.7}}, "incumbent": "old", "validation": HALF}
    built = evaluate(table, **keys, **SHOP)
    page = page_of(built)
    new_threshold = built.results.studies["study"].baselines["incumbent_retuned"].policy.high
    assert page.headline == "Keep “old”, but change its threshold so that you phone more orders."
    assert page.rule.text.startswith(f"Move the threshold from 0.7 to {new_threshold}.")
    assert page.table.rows[0].label == "old, with a new threshold"


def test_retuning_that_brings_in_reviews_says_so_and_how_many(table):
    keys = {"baselines": {"old": {"column": "p", "threshold": 0.7}}, "incumbent": "old", "validation": HALF}
    page = page_of(evaluate(table, costs=REVIEW | {"false_positive": 15}, **keys, **SHOP))
    (review_box,) = (box for box in page.rule.boxes if box.decision == "Review")
    assert "start reviewing" in page.headline
    assert numbers_in(page.lead)[-1:] == numbers_in(review_box.detail)


# Rules by gain


@pytest.mark.parametrize(
    ("model", "keys"),
    [
        ({"column": "p"}, {"validation": {"test": 1.0}}),
        ({"column": "p"}, {"limits": {"flagged": 0.1}}),
        ({"column": "p"}, {"costs": {"false_positive": 9, "false_negative": "amount", "review": 2}}),
        ({"column": "p"}, {"costs": {"action": 4, "false_negative": 0, "true_positive": "-amount"}}),
        ({"column": "x"}, {"costs": {"action": 4, "false_negative": "amount", "success_rate": 0.6}}),
        ({"column": "points", "reversed": True}, {}),
        ({"column": "p"}, {"costs": {"false_positive": "2 + amount / 20", "false_negative": "0.8 * (amount + 5)"}}),
    ],
)
def test_the_printed_examples_are_what_apply_does(table, model, keys):
    keys = {"costs": {"false_positive": 5, "false_negative": "amount"}, "validation": HALF} | keys
    built = evaluate(table, models={"m": model}, **keys)
    examples = boxes_of(built)
    assert built.advice.option == "m"
    assert len(examples) >= 3

    column = model["column"]
    # Many harmless rows come along, so that a limit on the share flagged does not bind.
    harmless = pd.DataFrame({column: [table[column].median()] * 50, "amount": 0.0})
    for condition, decision, detail in examples:
        assert condition.startswith("If “amount” is")
        (amount,) = numbers_in(condition)
        if "whatever their score" in detail:
            rows = pd.concat([pd.DataFrame({column: table[column].agg(["min", "max"]), "amount": amount}), harmless])
            assert decisions(built, rows)[:2] == ["act" if decision == "Act on" else "pass"] * 2
            continue
        cuts = [float(cut.replace("−", "-")) for cut in re.findall(r"score (\S+) or", detail)]
        expected = ["review"] if decision == "Review" else ["act", "review"][: len(cuts)]
        assert cuts
        for cut, action in zip(cuts, expected, strict=True):
            milder = {"p": 0.85 * cut, "x": cut - 0.2, "points": cut + 10}[column]
            rows = pd.concat([pd.DataFrame({column: [cut, milder], "amount": amount}), harmless])
            at_cut, just_short, *_ = decisions(built, rows)
            assert at_cut == action
            assert just_short != action


def test_the_examples_come_from_the_mean_cost_and_from_no_row(table):
    built = evaluate(table, models={"m": {"column": "p"}}, costs=COSTS | {"false_negative": "amount"})
    study = built.results.studies["study"]
    assert 30 < study.assumptions.costs["false_negative"].mean < 35
    cases = example_cases(study.models["m"].policy, study)
    assert [case.stake for case in cases] == [20, 50, 100, 200]

    # So a build that has no worked examples gets the same rule.
    older_study = study.replace(models={"m": study.models["m"].replace(examples=[])})
    assert page_of(built, built.results.replace(studies={"study": older_study})).rule == page_of(built).rule


@pytest.mark.parametrize("cost", ["min(amount, 80)", "amount * amount / 40", "amount + noise", "3000 / (amount + 60)"])
def test_a_cost_that_is_no_line_in_one_column_gets_examples_in_money(table, cost):
    built = evaluate(
        table, models={"m": {"column": "p"}}, costs=COSTS | {"false_negative": cost}, decide="gain", **SHOP
    )
    assert all(condition.startswith("Example: a missed return would cost €") for condition, _, _ in boxes_of(built))
    assert "worked out from “amount”" in page_of(built).rule.text


@pytest.mark.parametrize(
    ("costs", "end"),
    [
        ({"false_positive": 8, "false_negative": "0.9 * amount + 3"}, "largest"),
        ({"action": 6, "false_negative": 0, "true_positive": "-amount"}, "largest"),
        ({"false_positive": "amount", "false_negative": 80}, "smallest"),
        ({"false_positive": "amount / 2", "false_negative": "40 + amount / 2"}, "smallest"),
    ],
)
def test_the_baseline_by_stake_is_stated_by_the_column_and_named_for_the_end_that_it_flags(table, costs, end):
    built = evaluate(table, models={"m": {"column": "noise", "threshold": 0.8}}, costs=costs, **SHOP)
    page = page_of(built)
    assert page.headline == f"Do not use “m”. Simply phone the {end} orders."
    assert page.table.rows[0].label == f"No model: flag the {end} orders"

    passing, acting = page.rule.boxes
    assert acting.condition.startswith("“amount” over" if end == "largest" else "“amount” under")
    (cut,) = numbers_in(passing.condition)
    expected = ["pass", "act"] if end == "largest" else ["act", "pass"]
    assert decisions(built, {"amount": [cut - 0.01, cut + 0.01]}) == expected


def test_the_index_repeats_the_headline_of_an_earlier_build(table, tmp_path):
    models = {"m": {"column": "noise", "threshold": 0.8}}
    for false_negative in ("amount", 200):
        costs = {"false_positive": 8, "false_negative": false_negative}
        built = evaluate(table, models=models, costs=costs, output=tmp_path, formats="html", **SHOP)
    index = page_text(built.folder.parent / "index.html")
    assert "Simply phone the largest orders." in index
    assert "Simply phone every order." in index


# A model that is not adopted


@pytest.mark.parametrize(
    ("keys", "instruction"),
    [
        ({"costs": {"false_positive": 30, "false_negative": 5}}, "It is best to ship every order."),
        ({"costs": {"false_positive": 1, "false_negative": 30}}, "Simply phone every order."),
        ({"costs": COSTS | {"review": 1}}, "Have a person review every order."),
        ({"baselines": {"b": {"rule": "x > 0.5"}}}, "Use “b” to choose which orders to phone."),
    ],
)
def test_a_useless_model_gives_way_to_a_baseline_and_gets_no_other_threshold(table, keys, instruction):
    page = page_of(evaluate(table, models={"m": {"column": "noise", "threshold": 0.7}}, **keys, **SHOP))
    assert page.headline == f"Do not use “m”. {instruction}"
    assert re.search(r"“m” flags \d+% of the orders, and so catches \d+% of the returns\.$", page.lead)


def test_picking_at_random_is_advised_with_its_number_and_its_reason(table):
    keys = {"costs": COSTS | {"false_positive": 1}, "limits": {"flagged": 0.6}}
    page = page_of(evaluate(table, models={"m": {"column": "noise", "threshold": 0.7}}, **keys, **SHOP))
    assert page.headline == "Do not use “m”. Instead, phone 1,800\xa0orders a day, picked at random."
    assert numbers_in(page.lead) == [(table["noise"] >= 0.7).sum(), 1800]


def suggested(built):
    match = re.search(r"with threshold = (\S+?)\.?( |$)", page_of(built).lead)
    return float(match[1]) if match else None


def test_the_costs_suggest_a_threshold_for_probabilities(table):
    built = evaluate(table, models={"m": {"column": "p", "threshold": 0.8}})
    assert page_of(built).headline == "Do not use “m” at its present threshold. First have it tested at 0.14."
    assert "only if that test fails" in page_of(built).lead
    assert suggested(built) == round(5 / (5 + 30), 2)
    assert "€" not in page_of(built).lead

    followed = evaluate(table, models={"m": {"column": "p", "threshold": suggested(built)}})
    assert (followed.advice.action, suggested(followed)) == ("adopt", None)


def test_the_test_rows_never_choose_the_suggested_threshold(table):
    models = {"m": {"column": "points", "reversed": True, "threshold": 450}}
    assert suggested(evaluate(table, models=models, validation={"test": 1.0})) is None

    keys = {"models": models, "validation": {"test": "noise > 0.5"}}
    threshold = suggested(evaluate(table, **keys))
    training = table[table["noise"] <= 0.5]

    def cost_at(cut):
        return np.where(training["points"] <= cut, 5 * (1 - training["y"]), 30 * training["y"]).sum()

    assert cost_at(threshold) == pytest.approx(min(map(cost_at, training["points"].unique())), rel=0.02)
    shifted = table.assign(points=table["points"] + 15 * (table["noise"] > 0.5))
    assert suggested(evaluate(shifted, **keys)) == threshold


def test_no_threshold_is_suggested_for_a_constant_score(table):
    models = {"m": {"column": "p", "threshold": 0.5}}
    assert suggested(evaluate(table.assign(p=0.35), models=models, validation={"test": 1.0})) is None


def test_no_threshold_is_suggested_that_breaks_a_limit(table):
    keys = {"models": {"m": {"column": "p", "threshold": 0.9}}, "validation": {"test": 1.0}}
    assert suggested(evaluate(table, limits={"flagged": 0.8}, **keys)) == 0.14
    assert suggested(evaluate(table, limits={"flagged": 0.2}, **keys)) is None


# positive_unit


def test_positive_unit_is_wording_and_no_modelling_choice(table):
    models = {"m": {"column": "p", "threshold": 0.15}}
    plain = evaluate(table, models=models, unit=["order", "orders"])
    named = evaluate(table, models=models, positive_unit={"en": ["return", "returns"], "es": ["baja", "bajas", "f"]})
    assert "of the “y” orders." in page_of(plain).lead
    assert "of the returns." in page_of(named).lead
    assert named.results.studies["study"].positive_unit["es"].gender == "f"
    assert named.results.studies["study"].choices_hash == plain.results.studies["study"].choices_hash


@pytest.mark.parametrize(
    ("target", "keys", "message"),
    [
        ("region", {"models": {"m": {"column": "region_guess"}}}, "has 3 classes .* but positive_unit .* two"),
        ("amount", {"kind": "regression"}, "positive_unit: .* this study predicts a number"),
        (
            "amount",
            {"kind": "experiment", "acted": "y", "costs": {"outcome": 1}},
            "positive_unit: .* 'amount' holds numbers other than 0 and 1",
        ),
    ],
)
def test_positive_unit_is_refused_where_there_is_no_positive_class(table, target, keys, message):
    keys = {"models": {"m": {"column": "x"}}, "positive_unit": ["return", "returns"]} | keys
    with pytest.raises(report.InputError, match=message):
        report.evaluate(table.assign(region_guess="north"), target, **keys)
