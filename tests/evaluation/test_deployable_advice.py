"""The advised option is proven, can be deployed, and costs what page one says."""

import numpy as np
import pandas as pd
import pytest

import report
from tests.project import run_cli
from tests.support import COSTS, scored_table, study_results

CLOSE_COSTS = {"false_positive": 10, "false_negative": 50}


def table_with(positives, negatives, *, low=0.1, high=0.2):
    """Scores that tell nothing, between `low` and `high`."""
    rng = np.random.default_rng(0)
    outcomes = rng.permutation([1] * positives + [0] * negatives)
    return pd.DataFrame({"y": outcomes, "p": rng.uniform(low, high, len(outcomes))})


@pytest.mark.parametrize(
    ("positives", "option", "because"),
    [(94, "flag_none", "same_decisions"), (200, "flag_all", "no_better")],
    ids=["acting on all leads by luck", "acting on all is proven"],
)
def test_a_model_that_never_acts_gives_way_only_to_a_proven_baseline(positives, option, because):
    models = {"m": {"column": "p", "threshold": 0.5}}
    study = study_results(table_with(positives, 446), costs=CLOSE_COSTS, models=models)
    assert study.verdict.against == "flag_all"
    assert (study.advice.action, study.advice.option, study.verdict.because) == ("use_baseline", option, because)


def test_an_incumbent_that_never_acts_is_not_replaced_by_a_lucky_baseline():
    live = {"live": {"column": "p", "threshold": 0.5}}
    study = study_results(table_with(94, 446), costs=CLOSE_COSTS, incumbent="live", baselines=live)
    assert (study.incumbent.against, study.advice.option, study.advice.saving.value) == ("flag_all", "flag_none", 0)


def test_acting_on_all_is_not_advised_just_because_the_model_does_so():
    models = {"m": {"column": "p", "threshold": 0.05}}
    built = report.evaluate(table_with(94, 446), target="y", costs=CLOSE_COSTS, models=models)
    assert (built.advice.action, built.advice.option) == ("wait", None)
    assert "which is not proven to pay either" in built.markdown


def test_a_model_that_is_worse_than_both_gives_way_to_doing_nothing_unless_acting_is_proven():
    table = table_with(94, 446)
    study = study_results(table.assign(p=1 - table["y"]), costs=CLOSE_COSTS, models={"m": {"rule": "p > 0.5"}})
    assert (study.verdict.against, study.advice.option) == ("flag_all", "flag_none")
    assert study.advice.saving.low > 0


def test_a_shuffled_control_withholds_adopt_and_is_never_advised():
    """Larger orders cost more, so any sum of predictions beats a constant. This model's rows are all wrong."""
    rng = np.random.default_rng(0)
    orders = np.repeat(np.arange(900), rng.integers(1, 9, 900))
    x = rng.normal(size=len(orders))
    table = pd.DataFrame({"order": orders, "y": 10 + x, "contrary": 10 - 2 * x})
    study = study_results(table, kind="regression", case=["order"], models={"m": {"column": "contrary"}})
    assert study.verdict.against == "shuffled_m"
    assert study.verdict.saving.high < 0
    assert (study.advice.action, study.advice.option) == ("wait", None)


def test_an_experiment_does_not_advise_a_baseline_because_a_model_lost_to_it():
    """The rule acts on those whom the action harms. Whether to act on everyone is still open."""
    # Of each 100 rows of a cell, so many leave: calling helps by 38 points below zero, and harms by 22 above it.
    leaving = {(False, -1): 50, (True, -1): 12, (False, 1): 50, (True, 1): 72}
    rows = [(*cell, row % 100 < share) for cell, share in leaving.items() for row in range(1500)]
    study = study_results(
        pd.DataFrame(rows, columns=["called", "x", "y"]).sample(frac=1, random_state=0),
        kind="experiment",
        acted="called",
        probability=0.5,
        costs={"action": 8, "outcome": 100},
        models={"m": {"rule": "x > 0"}},
    )
    assert (study.verdict.outcome, study.blanket.outcome) == ("keep_baseline", "not_proven")
    assert (study.advice.action, study.advice.option, study.advice.basis) == ("wait", None, "blanket")


def answers(rng, truth, share_wrong):
    return np.where(rng.random(len(truth)) < share_wrong, np.where(truth == "ok", "spam", "ok"), truth)


@pytest.mark.parametrize("rival", ["model", "cascade"])
def test_the_break_even_price_is_where_the_next_option_becomes_cheaper(rival):
    """The cascade hands half of its rows to the priced option, and so pays half of any rise in its price."""
    rng = np.random.default_rng(0)
    truth = rng.choice(["ok", "spam", "abuse"], 4000, p=[0.8, 0.1, 0.1])
    table = pd.DataFrame({"y": truth, "good": answers(rng, truth, 0.01), "cheap": answers(rng, truth, 0.05)})
    table["partial"] = table["cheap"].where(table.index % 2 == 0)

    def study_at(price):
        good = {"good": {"column": "good", "running_cost": {"amount": price, "per": "row"}}}
        if rival == "model":
            options = {"models": good | {"other": {"column": "cheap"}}}
        else:
            cascade = {"other": {"column": "partial", "fallback": "good"}}
            options = {"models": cascade, "baselines": good, "incumbent": "good"}
        return study_results(table, costs={"error": 1}, validation={"test": 1.0}, **options)

    first = study_at(0.003)
    payback = (first.incumbent or first.verdict).payback
    assert payback.break_even_rival == "other"
    options = study_at(payback.break_even_price).options
    assert options["good"].full_cost == pytest.approx(options["other"].full_cost)


def test_page_one_counts_the_running_cost_of_a_fallback():
    rng = np.random.default_rng(0)
    truth = rng.choice(["ok", "spam", "abuse"], 2000)
    answer = np.where(np.arange(2000) % 10 == 1, np.where(truth == "ok", "spam", "ok"), truth)
    table = pd.DataFrame({"y": truth, "large": answer, "small": np.where(np.arange(2000) % 4, answer, None)})
    built = report.evaluate(
        table,
        target="y",
        costs={"error": 1},
        volume={"count": 10_000, "per": "day"},
        models={"cascade": {"column": "small", "fallback": "large"}},
        baselines={"large": {"column": "large", "running_cost": {"amount": 0.1, "per": "row"}}},
        validation={"test": 1.0},
    )
    (line,) = (line for line in built.markdown.splitlines() if line.startswith("|") and "cascade" in line)
    assert "€1,250" in line  # 1,000 errors, and 2,500 calls.


def test_a_regression_is_priced_with_the_margin_that_apply_adds(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    table = pd.DataFrame(
        {"y": 20 + 3 * x + rng.normal(size=2000), "guess": 20 + 3 * x, "late": np.arange(2000) >= 1000}
    )
    built = report.evaluate(
        table,
        target="y",
        costs={"over": 1, "under": 9},
        models={"m": {"column": "guess"}},
        validation={"test": "late"},
        output=tmp_path,
    )
    study, test = built.results.studies["study"], table[table["late"]]

    def cost_of(option):
        errors = built.apply(test, option=option)["decision"] - test["y"]
        return np.where(errors > 0, errors, -9 * errors).sum()

    assert study.models["m"].test["cost"].value == pytest.approx(cost_of("m"))
    assert study.advice.saving.value == pytest.approx(cost_of(study.advice.against) - cost_of("m"))
    assert study.models["m"].test["mae"].value == pytest.approx((test["guess"] - test["y"]).abs().mean())
    assert "and add a safety margin of" in built.markdown
    assert run_cli("verify", tmp_path).code == 0


def test_a_live_model_that_declines_and_could_be_retuned_is_reported():
    table = scored_table(12_000).assign(day=np.datetime64("2026-01-01") + np.arange(12_000) * 365 // 12_000)
    table["p"] = table["p"].mask(table["day"] >= "2026-11-01", table["noise"] * 0.4)
    built = report.evaluate(
        table,
        target="y",
        costs=COSTS,
        incumbent="live",
        baselines={"live": {"column": "p", "threshold": 0.15}},
        period={"column": "day"},
        validation={"time": "day", "test": 0.5},
        formats="html",
    )
    study = built.results.studies["study"]
    assert "incumbent_retuned" in study.baselines
    assert (study.advice.since, study.advice.attention[0]) == ("2026-11-01", "decline")
    assert "side by side, since 1 November 2026" in built.html.read_text("utf-8").replace("\u00a0", " ")


def test_a_baseline_that_misses_the_total_is_named_in_place_of_the_model():
    """Most claims are small, so the median has the least absolute error and is far under the total."""
    rng = np.random.default_rng(0)
    claims = rng.lognormal(3, 1.3, 4000)
    table = pd.DataFrame({"y": claims, "price": claims.mean() * rng.uniform(0.9, 1.1, 4000)})
    built = report.evaluate(table, target="y", costs={"over": 1, "under": 1}, models={"glm": {"column": "price"}})
    assert built.results.studies["study"].findings["total_off"].options == ["median"]
    assert "Do not choose “Always the median” yet" in built.markdown
    assert "“glm” yet" not in built.markdown
    assert 'remove costs, and write loss = "squared"' in built.markdown


def test_amounts_from_development_rows_are_not_called_tested():
    keys = {"costs": COSTS, "models": {"m": {"column": "p"}}, "validation": {"test": 0.5}}
    built = report.evaluate(scored_table(2000), target="y", formats="html", **keys)
    html = built.html.read_text("utf-8").replace("\u00a0", " ")
    note = html.partition("Table of thresholds for “m”")[2].partition("not on the test data")[0]
    assert "Amounts are in € for every 1,000 cases." in note
    assert "cases tested" not in note
