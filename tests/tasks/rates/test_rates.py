"""Estimates that are judged by a loss, and totals that are off."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import PoissonRegressor

import report
from tests.project import forge_result, run_cli
from tests.support import scored_table, study_results
from tests.worlds.insurance import motor_policies

POLICIES = motor_policies(np.random.default_rng(0), 6000)
RATES = {"kind": "regression", "exposure": "years", "models": {"new": {"column": "new"}}}


@pytest.mark.parametrize(("loss", "power"), [("squared", 0), ("poisson", 1), ({"tweedie": 1.3}, 1.3), ("gamma", 2)])
def test_each_loss_of_a_rate_is_scikit_learns(loss, power):
    table = POLICIES[POLICIES["y"] > 0] if loss == "gamma" else POLICIES
    study, years = study_results(table, loss=loss, **RATES), table["years"]
    overall = np.full(len(table), table["y"].sum() / years.sum())
    for name, estimate in {"new": table["new"], "mean": overall}.items():
        mean = metrics.mean_tweedie_deviance(table["y"] / years, estimate, power=power, sample_weight=years)
        assert study.options[name].test["cost"].value == pytest.approx(mean * years.sum())
    ratio = study.models["new"].test["actual_to_expected"]
    assert ratio.low < ratio.value == pytest.approx(table["y"].sum() / (years @ table["new"]))


@pytest.mark.parametrize(("loss", "oracle"), [("log", metrics.log_loss), ("brier", metrics.brier_score_loss)])
def test_each_loss_of_a_probability_is_scikit_learns(loss, oracle):
    table = scored_table()
    study = study_results(table, loss=loss, models={"m": {"column": "p"}})
    assert study.models["m"].test["cost"].value == pytest.approx(len(table) * oracle(table["y"], table["p"]))
    assert study.advice.action == "adopt"


def test_the_gini_is_of_the_ordered_lorenz_curve():
    table = pd.DataFrame({"y": [0, 0, 1, 3] * 10, "years": [1, 1, 1, 1] * 10, "new": [1, 2, 3, 4] * 10})
    gini = study_results(table, loss="poisson", validation={"group": False}, **RATES).models["new"].test["gini"]
    assert gini.value == pytest.approx(1 - 2 * (0.25 * 0.125 + 0.25 * 0.625))


def test_an_estimator_is_fitted_on_the_rate_and_weighted_by_exposure(tmp_path):
    table = POLICIES.assign(x=np.log(POLICIES["new"]), late=np.arange(len(POLICIES)) >= 4000)
    keys = RATES | {"data": table, "target": "claims", "loss": "poisson", "features": ["x"], "keep_model": True}
    keys |= {"models": {"m": {"estimator": PoissonRegressor(alpha=0), "preprocess": False}}}
    config = report.Config(studies={"s": keys | {"validation": {"test": "late"}}})
    decided = report.build(config, output=tmp_path, formats=[]).apply(table[["x"]], option="m")["decision"]
    early = table[~table["late"]]
    own = PoissonRegressor(alpha=0).fit(early[["x"]], early["claims"] / early["years"], sample_weight=early["years"])
    assert decided.to_numpy() == pytest.approx(own.predict(table[["x"]]), rel=1e-3)


def test_a_loss_is_never_printed_as_money_and_is_verified(tmp_path):
    keys = RATES | {"data": POLICIES.assign(earned=POLICIES["tariff"] * POLICIES["years"]), "target": "y"}
    keys |= {"loss": {"tweedie": 1.5}, "incumbent": "old", "baselines": {"old": {"column": "earned / years"}}}
    built = report.build(report.Config(studies={"s": keys}), output=tmp_path, formats=["html"])
    page = built.html.read_text("utf-8")
    assert "Double lift" in page
    assert "€" not in page + str(built)
    assert built.apply(keys["data"], option="old")["decision"].to_numpy() == pytest.approx(POLICIES["tariff"])
    assert run_cli("verify", tmp_path).code == 0
    forge_result(built.folder, "studies.s.models.new.test.actual_to_expected.value", lambda _: 1.0)
    assert run_cli("verify", tmp_path).code == 3


@pytest.mark.parametrize(
    ("change", "keys", "told"),
    [
        ({"new": 0}, {}, "above 0"),
        ({"years": -1}, {}, "exposure: 'years' is -1 in row"),
        ({"years": 0, "y": 5}, {}, "exposure: 'years' is 0 in row"),
        ({"y": -5}, {}, "target"),
        ({}, {"costs": {"over": 1, "under": 1}}, "loss"),
        ({}, {"loss": None}, "rates needs the key loss"),
        ({}, {"loss": {"tweedie": 0.5}}, "tweedie"),
    ],
)
def test_what_a_loss_cannot_judge_is_refused(change, keys, told):
    table = POLICIES.copy()
    for name, value in change.items():
        table.loc[7, name] = value
    with pytest.raises(report.InputError, match=told):
        study_results(table, **RATES | {"loss": "poisson"} | keys)


def test_a_header_that_looks_like_an_expression_is_that_column():
    table = POLICIES.assign(**{"new / 2": POLICIES["new"]})
    models = {"header": {"column": "new / 2"}, "plain": {"column": "new"}, "half": {"column": "new / 2.0"}}
    found = study_results(table, **RATES | {"loss": "squared", "models": models}).models
    ratios = {name: own.test["actual_to_expected"].value for name, own in found.items()}
    assert ratios["header"] == ratios["plain"] == pytest.approx(ratios["half"] / 2)


@pytest.mark.parametrize(
    ("keys", "status"),
    [
        ({}, "failed"),
        ({"costs": {"over": 2, "under": 2}}, "failed"),
        ({"costs": {"over": 5, "under": 1}}, "not_applicable"),
        ({"loss": "squared"}, "passed"),
    ],
)
def test_a_median_that_falls_short_of_the_claims_is_not_advised(keys, status):
    rng = np.random.default_rng(0)
    mean = rng.lognormal(6, 0.5, 4000)
    table = pd.DataFrame({"y": mean * rng.lognormal(-0.6, 1.1, 4000), "tariff": mean, "new": mean * 0.55})
    options = {"models": {"m": {"column": "new"}}, "baselines": {"tariff": {"column": "tariff"}}}
    study = study_results(table, kind="regression", **options, **keys)
    assert study.findings["total_off"].status == status
    assert (study.advice.action == "mend") == (status == "failed")
