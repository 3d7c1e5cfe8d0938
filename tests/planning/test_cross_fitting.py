"""Models that are fitted on a small undated table: one fit for each fold, and a wider interval."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from report.planning import splitting
from tests.planning.test_split import fits
from tests.support import (
    COSTS,
    LINEAR,
    LOGISTIC,
    build_and_verify,
    evaluate_study,
    page_text,
    scored_table,
    study_results,
)

FITTED = {"costs": COSTS, "features": ["x", "noise"], "models": {"m": LOGISTIC}}
NUMBERS = {"kind": "regression", "costs": {"over": 1, "under": 1}}


def numbers(n_rows=300):
    rng = np.random.default_rng(0)
    x = rng.normal(size=n_rows)
    return pd.DataFrame({"x": x, "y": x + rng.normal(size=n_rows)})


def test_each_fold_takes_one_fit_on_all_the_other_rows():
    _, seen = fits(400)
    assert [(len(trained), len(held)) for trained, held in seen] == [(320, 80)] * 5
    assert len({row for _, held in seen for row in held["row"]}) == 400


def test_predictions_are_those_of_scikit_learn_and_choices_never_see_their_own_fold():
    table = numbers()
    predictions = evaluate_study(table, models={"m": LINEAR}, **NUMBERS).predictions
    test, development = predictions.test, predictions.development
    features = table.set_index("y").loc[test.truth]
    expected = cross_val_predict(LinearRegression(), features, test.truth, cv=PredefinedSplit(test.outer))
    assert test.outputs["m"] == pytest.approx(expected, abs=1e-5)
    for fold in range(5):
        assert set(development.truth[development.outer == fold]) == set(test.truth[test.outer != fold])


def test_the_interval_is_half_as_wide_again_as_that_of_the_same_predictions_in_a_column():
    done = evaluate_study(numbers(), models={"m": LINEAR}, baselines={"zero": {"rule": "0 * x"}}, **NUMBERS)
    test = done.predictions.test
    table = pd.DataFrame({"y": test.truth, "m": test.outputs["m"], "zero": 0.0})
    options = {"models": {"m": {"column": "m"}}, "baselines": {"zero": {"column": "zero"}}}
    given = study_results(table, validation={"test": 1.0}, **options, **NUMBERS).models["m"].savings["zero"]
    fitted = done.study.models["m"].savings["zero"]
    assert fitted.value == pytest.approx(given.value)
    assert fitted.high - fitted.low == pytest.approx(1.5 * (given.high - given.low), rel=0.02)


def test_a_fitted_model_does_not_widen_the_interval_between_other_options():
    keys = {"baselines": {"old": {"column": "p", "threshold": 0.2}}, "incumbent": "old"}
    alone = study_results(scored_table(), costs=COSTS, **keys)
    beside_a_model = study_results(scored_table(), **FITTED, **keys)
    assert beside_a_model.baselines["old"].savings["flag_all"] == alone.baselines["old"].savings["flag_all"]


@pytest.mark.parametrize(("n_rows", "split"), [(500, "cross"), (501, "stratified")])
def test_the_size_of_the_table_decides(monkeypatch, n_rows, split):
    monkeypatch.setattr(splitting, "_MAX_ROWS_TO_CROSS_FIT", 500)
    assert study_results(scored_table(n_rows), **FITTED).method.split == split


def test_groups_stay_whole_and_the_report_says_so(tmp_path):
    _, seen = fits(400, group="customer")
    assert all(set(trained["customer"]).isdisjoint(held["customer"]) for trained, held in seen)

    table = scored_table(600).assign(customer=np.arange(600) // 6)
    text = page_text(build_and_verify(tmp_path, data=table, validation={"group": "customer"}, **FITTED).html)
    assert "No “customer” was used to test a model that was trained on it." in text
    assert "is made 1.5 times as wide" in text
