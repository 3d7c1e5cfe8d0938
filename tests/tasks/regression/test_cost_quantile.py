"""Models that take their quantile from the study's costs, by `{ from = "costs" }` in their parameters."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import QuantileRegressor

import report
from report.errors import InputError
from report.models.runner import Runner
from tests.support import build_and_verify, evaluate_study, page_text, study_results

FROM_COSTS = {"from": "costs"}
CONSTANT = {"estimator": "sklearn.dummy.DummyRegressor", "params": {"strategy": "quantile", "quantile": FROM_COSTS}}
LINE = {"estimator": "sklearn.linear_model.QuantileRegressor", "params": {"alpha": 0, "quantile": FROM_COSTS}}


def demand(n_rows=600, spread=0.5):
    """Return a skewed target whose spread grows with `size`, so that no constant margin suits every row."""
    rng = np.random.default_rng(0)
    size = rng.uniform(1, 20, n_rows)
    table = pd.DataFrame({"size": size, "price": rng.uniform(1, 3, n_rows), "late": np.arange(n_rows) % 2 == 1})
    return table.assign(y=size * rng.lognormal(0, spread, n_rows))


def study_keys(model=LINE, **keys):
    defaults = {"features": ["size"], "validation": {"test": "late", "folds": 2}, "models": {"m": model}}
    return {"kind": "regression", **defaults, **keys}


def test_the_model_predicts_what_scikit_learn_does_at_that_quantile():
    table = demand()
    evaluated = evaluate_study(table, **study_keys(costs={"over": 1, "under": 4}))
    training = table.query("not late")
    oracle = QuantileRegressor(quantile=0.8, alpha=0).fit(training[["size"]], training["y"])
    expected = oracle.predict(table.query("late")[["size"]])
    assert evaluated.predictions.test.outputs["m"] == pytest.approx(expected, rel=1e-5)
    assert evaluated.study.models["m"].params["quantile"] == FROM_COSTS


@pytest.mark.parametrize(
    ("keys", "level"),
    [
        ({}, 0.5),
        ({"loss": "squared"}, 0.5),
        ({"costs": {"over": 2, "under": 1}}, 0.333),
        ({"costs": {"over": 0, "under": 1}}, 0.999),
        ({"costs": {"over": "price", "under": "3 * price"}}, 0.75),
        ({"costs": {"over": 1, "under": "price"}}, 1 - 1 / (1 + demand()["price"].mean())),
        ({"costs": {"over": 1, "under": 3}, "scenarios": {"other": {"under": 9}}}, 0.75),
        ({"costs": {"formula": "price * (2 * predicted + 10 * max(actual - predicted, 0))"}}, 0.8),
        ({"costs": {"formula": "(actual - predicted) * (actual - predicted)"}}, 0.5),
    ],
)
def test_the_level_follows_the_costs(keys, level):
    assert study_results(demand(), **study_keys(CONSTANT, **keys)).models["m"].cost_quantile == round(level, 3)


def test_an_estimator_object_takes_it_and_is_left_as_it_was():
    estimator = DummyRegressor(strategy="quantile", quantile=0.1)
    models = {"asks": {"estimator": estimator, "params": {"quantile": FROM_COSTS}}, "own": {"estimator": estimator}}
    evaluated = evaluate_study(demand(), **study_keys(models=models, costs={"over": 1, "under": 3}))
    training = demand().query("not late")["y"]
    assert evaluated.predictions.test.outputs["asks"][0] == pytest.approx(training.quantile(0.75))
    assert evaluated.predictions.test.outputs["own"][0] == pytest.approx(training.quantile(0.1))
    assert evaluated.study.models["own"].cost_quantile is None
    assert estimator.quantile == 0.1


def test_new_costs_are_not_served_the_old_fit_from_the_cache():
    training = demand().query("not late")["y"]
    for under in (3, 9):
        keys = study_keys(CONSTANT, costs={"over": 1, "under": under})
        evaluated = evaluate_study(demand(), runner=Runner(jobs=1, cache=True), **keys)
        assert evaluated.predictions.test.outputs["m"][0] == pytest.approx(training.quantile(under / (1 + under)))


def test_a_search_scores_by_the_quantile_and_not_by_the_absolute_error():
    model = CONSTANT | {"search": {"strategy": ["median", "quantile"]}}
    study = study_results(demand(), **study_keys(model, costs={"over": 1, "under": 9}))
    assert study.models["m"].params["strategy"] == "quantile"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (study_keys(CONSTANT | {"params": {"quantile": {"from": "cost"}}}), "params.quantile: from is 'cost'"),
        (study_keys(LINE | {"search": {"alpha": [FROM_COSTS]}}), "cannot be searched over"),
        (study_keys(costs={"over": "prize", "under": 1}), "costs.over"),
        (study_keys(costs={"formula": "prize * predicted"}), "costs.formula"),
        (study_keys(kind="classification", target="late", validation={}), "only the costs of a regression"),
    ],
)
def test_a_fault_is_named(keys, message):
    with pytest.raises(InputError, match=message):
        study_results(demand(), **keys)


@pytest.mark.parametrize(("over", "under", "direction", "share"), [(1, 4, "high", "80%"), (4, 1, "low", "20%")])
def test_the_documents_say_that_the_bias_is_intended(tmp_path, over, under, direction, share):
    built = build_and_verify(tmp_path, data=demand(), **study_keys(costs={"over": over, "under": under}))
    text = page_text(built.html)
    assert f"The model aims {direction} on purpose" in text
    assert f"“m” is fitted to predict the {share} quantile" in text
    assert f"quantile={under / 5}" in text


def test_a_median_that_misses_the_total_is_an_alert_if_the_config_asks_for_it():
    table = demand(2000, spread=1.0)
    built = report.evaluate(table, "y", formats="md", **study_keys())
    study = built.results.studies["study"]
    assert (study.advice.action, study.advice.attention) == ("adopt", ["total_off"])
    assert "below the actual total" in built.markdown
    assert "on purpose" not in built.markdown

    fixed_median = LINE | {"params": {"alpha": 0, "quantile": 0.5}}
    assert study_results(table, **study_keys(fixed_median)).findings["total_off"].status == "failed"


def test_a_forecast_can_take_it_too():
    table = demand(60).assign(week=pd.date_range("2025-01-06", periods=60, freq="7D"))
    keys = {"time": "week", "horizon": 4, "derive": {"trend": True}, "costs": {"over": 1, "under": 3}}
    assert study_results(table, kind="forecast", models={"m": CONSTANT}, **keys).models["m"].cost_quantile == 0.75
