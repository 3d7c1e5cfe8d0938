"""Weak spots: segments in which a baseline is cheaper than the model."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from report.language import Translator
from report.planning import column_sampling
from report.render.wording.findings import finding_text
from report.tasks.registry import task_of
from tests.benchmarks.simulations import weak_spots as simulations
from tests.invariants import index_agrees_with_overview
from tests.project import run_cli
from tests.support import COSTS, LOGISTIC, build_and_verify, page_text, study_results

UNDATED = {"group": False, "time": False}
FIXED = {"costs": COSTS, "models": {"m": {"column": "p", "threshold": 0.15}}, "validation": UNDATED}
ANDROID_IN_C = "country == 'C' and device == 'android'"


def orders(rows=12_000, seed=0, *, intercept=-2):
    """Return orders whose true probability `p` depends on `x` alone."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows).round(3)
    p = expit(1.5 * x + intercept)
    return pd.DataFrame(
        {
            "x": x,
            "p": p,
            "y": rng.binomial(1, p),
            "amount": rng.lognormal(4, 0.8, rows).round(2),
            "device": rng.choice(["ios", "android", "web"], rows),
            "country": rng.choice(list("ABCD"), rows),
        }
    )


def inverted(table, is_broken, threshold=0.15):
    """Return the table with the scores of some rows mirrored, so that each of them is decided the other way."""
    if isinstance(is_broken, str):
        is_broken = table.eval(is_broken)
    return table.assign(p=np.where(is_broken, np.minimum(threshold**2 / table["p"], 1), table["p"]))


def extra_cost_over_flagging_all(rows, weights=1):
    """Return what the threshold costs beyond acting on every row, which is known from the rows that it passes."""
    if_passed = np.where(rows["y"], COSTS["false_negative"], -COSTS["false_positive"])
    return float((weights * if_passed * (rows["p"] < 0.15)).sum())


def sentences(study):
    return finding_text("weak_spot", study, Translator("en", "EUR").for_study(study, task_of(study)))


def test_a_broken_pair_is_named_and_its_interval_holds_its_cost():
    table = inverted(orders(), ANDROID_IN_C)
    study = study_results(table, **FIXED)
    (spot,) = study.weak_spots
    inside = table.query(ANDROID_IN_C)
    assert (spot.condition, spot.baseline, spot.rows) == (ANDROID_IN_C, "flag_all", len(inside))
    assert 0 < spot.extra_cost.low < extra_cost_over_flagging_all(inside) < spot.extra_cost.high
    assert spot.confirmed_on == pytest.approx(len(inside) / 2, rel=0.15)
    assert study.advice.attention == ["weak_spot"]

    assert f'add "{ANDROID_IN_C}" to segments' in sentences(study).remedy
    followed = study_results(table, **FIXED, segments={"weak_spot": ANDROID_IN_C})
    (named,) = followed.weak_spots
    assert (named.segment, named.condition, named.confirmed_on) == ("weak_spot", ANDROID_IN_C, len(inside))
    assert named.extra_cost.value == pytest.approx(extra_cost_over_flagging_all(inside))


def test_a_sound_model_and_a_useless_one_have_none():
    table = orders()
    assert study_results(table, **FIXED).findings["weak_spot"].status == "passed"
    shuffled = table.assign(p=table["p"].to_numpy()[::-1])
    assert study_results(shuffled, **FIXED, segments=["x"]).weak_spots == []


@pytest.mark.parametrize(
    ("header", "values", "condition"),
    [
        ("shop name", ["O'Hare", "b", "c"], "`shop name` == 'O''Hare'"),
        ("in", [True, False, False], "`in` == 'true'"),
        ("age", [np.nan, 20.5, 70.5], "age is None"),
        ("children", [2, 0, 5], "children == 2"),
    ],
)
@pytest.mark.parametrize("is_named", [False, True])
def test_a_condition_picks_its_rows_in_where(header, values, condition, is_named):
    table = orders(6000)
    codes = np.random.default_rng(1).choice(3, len(table), p=[0.2, 0.4, 0.4])
    table = inverted(table, codes == 0).assign(**{header: pd.Series(values)[codes].to_numpy()})
    (spot,) = study_results(table, **FIXED, segments=[header] if is_named else []).weak_spots
    assert (spot.condition, spot.segment) == (condition, header if is_named else None)
    assert study_results(table, **FIXED, where=spot.condition).rows.test == spot.rows == (codes == 0).sum()


@pytest.mark.parametrize("segments", [[], ["amount"], {"small": "amount <= 90"}, {"doubled": "2 * amount"}])
def test_a_range_is_cut_at_a_number_that_is_no_rows_own(segments):
    table = orders(8000)
    table = inverted(table.assign(amount=table["amount"] + np.arange(8000) * 1e-7), "amount > 105")
    spots = study_results(table, **FIXED, segments=segments).weak_spots
    assert any(spot.segment for spot in spots) == bool(segments)
    for spot in spots:
        assert not table["amount"].isin([part.value for part in spot.comparisons]).any()
        assert study_results(table, **FIXED, where=spot.condition).rows.test == spot.rows
        assert len(table.query(f"({spot.condition}) and amount > 105")) > 0.7 * spot.rows


@pytest.mark.parametrize(
    ("column", "label", "keys"),
    [
        ("shop", "north", {"exclude": ["shop"]}),
        ("shop_id", "north", {}),
        ("contact", "someone@example.com", {}),
        ("shop", "north", {"validation": {"group": "shop", "time": False}}),
    ],
)
def test_excluded_and_personal_values_are_not_published(column, label, keys):
    table = orders(6000)[["p", "y"]]
    shop = np.random.default_rng(1).choice([label, "b", "c", "d", "e"], len(table))
    table = inverted(table, shop == label).assign(**{column: shop})
    assert study_results(table, **FIXED | keys).weak_spots == []


@pytest.mark.parametrize("separation", [10, 2])
def test_a_column_that_is_filled_in_afterwards_is_skipped(separation):
    """The first fails the check for leaks. The second does not, but it predicts far better than the model."""
    table = orders()
    table["days_open"] = separation * table["y"] + np.random.default_rng(1).normal(size=len(table))
    table["p"] = expit(0.5 * table.pop("x") + np.random.default_rng(2).normal(0, 0.5, len(table)) - 1.7)
    assert extra_cost_over_flagging_all(table.query("days_open > 1.5")) > 5000
    assert study_results(table, **FIXED).weak_spots == []
    assert study_results(table, **FIXED, segments=["y"]).weak_spots == []


def test_a_protected_group_is_reported_without_advising_another_rule_for_it():
    table = inverted(orders(6000), "country == 'C'")
    study = study_results(table, **FIXED, protected=["country"])
    assert [spot.protected for spot in study.weak_spots if spot.segment == "country"] == [True]
    assert "unlawful" in sentences(study).next_step


def test_one_customers_bad_luck_is_no_weak_spot():
    table = orders(6000).assign(customer=np.arange(6000) // 150)
    table["country"] = np.where(table["customer"] < 3, "Z", table["country"])
    table.loc[table["customer"] == 0, ["p", "y"]] = 0.01, 1
    by_customer = FIXED | {"validation": {"group": "customer", "time": False}}
    assert study_results(table, **by_customer, segments=["country"]).weak_spots == []
    assert study_results(table.drop(columns="customer"), **FIXED, segments=["country"]).weak_spots


def test_a_fault_that_began_in_the_test_period_is_found():
    table = orders(16_000).assign(day=np.datetime64("2025-01-01") + np.arange(16_000) // 40)
    table = inverted(table, (table["country"] == "C") & (table.index >= 8000))
    study = study_results(table, **FIXED | {"validation": {"time": "day", "group": False, "test": 0.5}})
    assert [spot.condition for spot in study.weak_spots] == ["country == 'C'"]


def test_weights_count_in_the_rows_and_the_cost():
    table = inverted(orders(6000), "country == 'C'").assign(w=np.resize([1.0, 4.0], 6000))
    (spot,) = study_results(table, **FIXED, weight="w", segments=["country"]).weak_spots
    inside = table.query("country == 'C'")
    assert spot.rows == inside["w"].sum()
    assert spot.extra_cost.value == pytest.approx(extra_cost_over_flagging_all(inside, inside["w"]))


def test_a_sample_of_a_long_test_keeps_its_rare_positives(monkeypatch):
    monkeypatch.setattr(column_sampling, "_MAX_TEST_ROWS", 8000)
    table = orders(200_000, intercept=-6)
    table = inverted(table, "country == 'C'", threshold=0.01)
    costs = {"false_positive": 1, "false_negative": 99}
    study = study_results(table, **FIXED | {"costs": costs, "models": {"m": {"column": "p", "threshold": 0.01}}})
    (spot,) = study.weak_spots
    inside = table.query("country == 'C'")
    flagged = inside[inside["p"] >= 0.01]
    assert (spot.condition, spot.baseline) == ("country == 'C'", "flag_none")
    assert spot.rows == pytest.approx(len(inside), rel=0.08)
    assert spot.extra_cost.value == pytest.approx(np.where(flagged["y"], -99, 1).sum(), rel=0.15)


def test_a_case_is_never_cut_by_a_condition():
    table = inverted(orders(6000), "country == 'C'").assign(order=np.arange(6000))
    items = pd.concat([table.assign(line="first"), table.assign(line="second", device="web")]).sample(
        frac=1, random_state=0
    )
    (spot,) = study_results(items, **FIXED, case=["order"]).weak_spots
    assert (spot.condition, spot.rows) == ("country == 'C'", (table["country"] == "C").sum())


def test_a_fitted_model_is_searched_out_of_fold():
    table = orders(8000).drop(columns="p")
    is_risky = (table["country"] == "C") & (np.random.default_rng(1).random(8000) < 0.5)
    table["y"] = table["y"].mask(is_risky, 1)
    keys = {"costs": {"false_positive": 5, "false_negative": 8}, "models": {"m": LOGISTIC}, "features": ["x"]}
    for validation in ({"test": 0.4, "repeats": 2}, {"test": "cross"}):
        worst = study_results(table, **keys, validation=UNDATED | validation).weak_spots[0]
        assert "country == 'C'" in worst.condition
        assert worst.baseline == "flag_all"


def test_a_challengers_weak_spot_is_listed_but_is_no_alert_while_the_incumbent_stays():
    table = orders(8000)
    table = inverted(table.assign(live=table["p"]), "country == 'C'")
    keys = FIXED | {"baselines": {"live": {"column": "live", "threshold": 0.15}}, "incumbent": "live"}
    study = study_results(table, **keys)
    assert [(spot.model, spot.baseline, spot.condition) for spot in study.weak_spots] == [
        ("m", "live", "country == 'C'")
    ]
    assert (study.advice.action, study.advice.attention) == ("keep", [])
    assert "weak_spot" not in study.incumbent_findings

    replaced = study_results(table.rename(columns={"p": "live", "live": "p"}), **keys)
    assert (replaced.advice.action, replaced.weak_spots) == ("adopt", [])
    assert "weak_spot" in replaced.incumbent_findings


def test_a_baseline_that_costs_more_to_run_than_it_would_save_is_no_substitute():
    table = orders(8000)
    table = inverted(table.assign(vendor=table["p"]), "country == 'C'")
    vendor = {"column": "vendor", "threshold": 0.15, "running_cost": {"amount": 20, "per": "row"}}
    (spot,) = study_results(table, **FIXED, baselines={"vendor": vendor}).weak_spots
    assert spot.baseline == "flag_all"


@pytest.mark.parametrize("setting", ["10,000 rows, regression", "10,000 rows, rates", "10,000 rows, three classes"])
def test_every_task_with_a_cost_for_each_row_is_searched(setting):
    assert simulations.found(setting, 1).remark == "named exactly in 100%"


@pytest.mark.parametrize("setting", simulations.SOUND | simulations.EQUAL)
def test_sound_models_are_left_alone(setting):
    assert simulations.false_alarms(setting, 1).value == 0


def test_page_one_says_where_what_it_costs_and_what_to_do(tmp_path):
    table = inverted(orders(), ANDROID_IN_C).replace({"android": "<b>android"})
    volume = {"count": 1200, "per": "day"}
    built = build_and_verify(tmp_path, data=table, **FIXED, volume=volume, unit=["order", "orders"])
    (spot,) = built.results.studies["s"].weak_spots
    per_day = float(f"{spot.extra_cost.value / 10:.2g}")
    text = page_text(built.html)
    assert f"where “country” is “C” and “device” is “<b>android”, which is {spot.share:.1%} of the orders" in text
    assert f"That costs about €{per_day:,.0f} a day." in text
    assert "switch to “Act on every order” for these orders" in text
    assert spot.condition in text
    assert "<b>android" not in built.html.read_text("utf-8")
    assert "weak_spots" in run_cli("verify", tmp_path).out
    index_agrees_with_overview(built)
