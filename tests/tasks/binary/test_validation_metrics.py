"""Net benefit, the decision curve, the calibration slope and intercept, and the AUC of a segment."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from tests.support import COSTS, build_and_verify, page_text, scored_table, study_results

MODELS = {"m": {"column": "p", "threshold": 0.2}}


def on_all_rows(table, *, validation=(), **keys):
    return study_results(table, **{"models": MODELS, **keys}, validation={"test": 1.0, **dict(validation)})


def weighted_table(rows):
    return scored_table(rows).assign(w=lambda table: 0.5 + 4 * table["noise"])


def net_benefit(table, flagged, threshold):
    return np.average(flagged * np.where(table["y"], 1, -threshold / (1 - threshold)), weights=table["w"])


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"harm_ratio": 4},
        {"costs": {"false_positive": 5, "false_negative": 20}},
        {"costs": {"action": 10, "false_negative": 100, "success_rate": 0.5}},
    ],
)
def test_net_benefit_is_at_the_ratio_that_is_stated_or_implied(keys):
    table = weighted_table(800)
    study = on_all_rows(table, weight="w", **keys)
    for name, flagged in {"m": table["p"] >= 0.2, "flag_all": 1, "flag_none": 0}.items():
        estimate = study.options[name].test["net_benefit"]
        assert estimate.value == pytest.approx(net_benefit(table, flagged, 0.2))
        assert estimate.low <= estimate.value <= estimate.high


def test_costs_that_vary_by_row_give_a_decision_curve_but_no_net_benefit():
    model = on_all_rows(scored_table(), costs={"false_positive": 5, "false_negative": "amount"}).models["m"]
    assert model.test["net_benefit"].reason == "no_harm_ratio"
    assert model.decision_curve


def test_the_decision_curve_follows_probabilities_and_keeps_the_decisions_of_rules_and_fallbacks():
    table = weighted_table(800)
    table["gappy"] = table["p"].mask(table["amount"] > 40)
    models = MODELS | {"gappy": {"column": "gappy", "fallback": "rule"}}
    study = on_all_rows(table, weight="w", models=models, baselines={"rule": {"rule": "x > 1"}})
    by_rule = table["x"] > 1
    flags_at = {
        "m": lambda threshold: table["p"] >= threshold,
        "rule": lambda threshold: by_rule,
        "gappy": lambda threshold: np.where(table["gappy"].isna(), by_rule, table["p"] >= threshold),
    }
    for name, flags in flags_at.items():
        curve = study.options[name].decision_curve
        assert curve.x[0] == 0
        assert curve.x[-1] > 0.4
        assert curve.y == pytest.approx([net_benefit(table, flags(x), x) for x in curve.x], abs=1e-6)


@pytest.mark.parametrize("rows", [500, 30_000])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_slope_and_the_intercept_are_those_of_logistic_regressions(rows, is_weighted):
    table = weighted_table(rows)
    log_odds = 0.7 * logit(table["p"]) - 0.6
    weights = table["w"] if is_weighted else np.ones(rows)
    metrics = on_all_rows(table.assign(p=expit(log_odds)), weight="w" if is_weighted else None).models["m"].test

    fit = LogisticRegression(C=1e12, tol=1e-10).fit(log_odds.to_frame(), table["y"], sample_weight=weights)
    intercept = brentq(lambda shift: weights @ (table["y"] - expit(log_odds + shift)), -5, 5)
    assert metrics["calibration_slope"].value == pytest.approx(fit.coef_[0, 0], abs=1e-4)
    assert metrics["calibration_intercept"].value == pytest.approx(intercept, abs=1e-4)

    fitted = expit(log_odds + intercept)
    information = weights @ (fitted * (1 - fitted))
    squared_residuals = (table["y"] - fitted) ** 2
    variance = (weights**2 @ squared_residuals) / (weights @ squared_residuals) / information
    assert metrics["calibration_intercept"].high - intercept == pytest.approx(1.96 * variance**0.5, rel=0.005)


def test_copies_within_a_group_do_not_narrow_the_intervals():
    table = scored_table(400).assign(patient=range(400))
    single = on_all_rows(table, validation={"group": False}).models["m"].test
    copied = on_all_rows(pd.concat([table] * 9), validation={"group": "patient"}).models["m"].test
    for key in ("calibration_slope", "calibration_intercept", "net_benefit"):
        assert copied[key].high - copied[key].low == pytest.approx(single[key].high - single[key].low, rel=0.2)


@pytest.mark.parametrize("column", ["0.2 + 0 * p", "0.1 + 0.6 * copy"])
def test_constant_or_separating_probabilities_have_an_intercept_but_no_slope(column):
    table = scored_table(300).assign(copy=lambda rows: rows["y"])
    metrics = on_all_rows(table, models={"m": {"column": column}}).models["m"].test
    assert metrics["calibration_slope"].reason == "no_overlap"
    assert metrics["calibration_intercept"].low < metrics["calibration_intercept"].high


def test_a_probability_that_was_rounded_to_zero_does_not_wreck_the_slope():
    table = scored_table(3000, rate=0.1, separation=2)
    table["p"] = table["p"].round(2)
    table.loc[table.index[table["p"] == 0][0], "y"] = 1
    assert on_all_rows(table).models["m"].test["calibration_slope"].value == pytest.approx(1, abs=0.12)


def test_the_calibration_check_finds_a_slope_that_the_bins_miss(tmp_path):
    table = scored_table(600, rate=0.4, separation=1.9)
    table["p"] = expit(logit(table["p"]) / 1.37)
    build = build_and_verify(tmp_path, data=table, models=MODELS, validation={"test": 1.0})
    finding = build.results.studies["s"].findings["calibration"]
    assert finding.status == "warning"
    assert finding.measured["slope_is_off"]
    text = page_text(build.html)
    assert "so the risks differ more than it predicts" in text
    for name in ("Discrimination", "Calibration slope", "Calibration intercept", "Net benefit", "Decision curve"):
        assert name in text


def test_a_model_that_is_not_adopted_still_has_its_calibration_printed(tmp_path):
    keys = {"models": {"m": {"column": "noise"}}, "baselines": {"today": {"rule": "x > 1"}}, "incumbent": "today"}
    build = build_and_verify(tmp_path, data=scored_table(), **keys)
    study = build.results.studies["s"]
    assert study.subject == "today"
    assert f"{abs(study.models['m'].test['calibration_intercept'].value):.3f}" in page_text(build.html)


def test_each_segment_has_its_weighted_auc():
    table = weighted_table(900)
    for group in on_all_rows(table, weight="w", segments=["region"]).segments["region"]:
        rows = table[table["region"] == group.label]
        auc = group.figures["auc"]
        assert auc.value == pytest.approx(roc_auc_score(rows["y"], rows["p"], sample_weight=rows["w"]))
        assert auc.low < auc.value < auc.high


def test_each_period_has_a_slope_and_a_net_benefit_for_the_gates():
    table = scored_table().assign(day=np.datetime64("2026-01-01") + np.arange(1200) * 90 // 1200)
    study = study_results(table, models=MODELS, costs=COSTS, period={"column": "day"})
    for key in ("calibration_slope", "calibration_intercept", "net_benefit"):
        assert study.periods[-1].models["m"][key].value is not None


@pytest.mark.parametrize(
    ("keys", "label"), [({}, "Gini (2 × AUC − 1)"), ({"loss": "log"}, "Gini index (Lorenz curve)")]
)
def test_each_gini_has_its_own_label(tmp_path, keys, label):
    build = build_and_verify(tmp_path, data=scored_table(), models={"m": {"column": "p"}}, **keys)
    assert label in page_text(build.html)
