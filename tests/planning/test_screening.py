"""On a large table, fits are spent only where they can change the answer."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from report.planning import screening, splitting
from tests.project import run_cli
from tests.support import COSTS, LINEAR, LOGISTIC, build_and_verify, page_text, study_results

BOOSTING = {"estimator": "sklearn.ensemble.HistGradientBoostingClassifier", "params": {"max_iter": 20}}
MODELS = {"line": LOGISTIC, "boosting": BOOSTING}
HELD_OUT = {"test": 0.25}


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    """Make a few thousand rows count as a large table."""
    monkeypatch.setattr(screening, "_MIN_SAMPLE_ROWS", 800)
    monkeypatch.setattr(screening, "_MIN_RARE_ROWS", 50)
    monkeypatch.setattr(splitting, "_MIN_ROWS_BY_FOLDS", {3: 2000, 2: 5000})


def crossed(rows=4000, shift=-1):
    """Return a table whose target follows the product of two features, which no line can learn."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    return table.assign(y=rng.binomial(1, expit(4 * table["a"] * table["b"] + shift)))


def samples(study):
    return {name: option.training_sample for name, option in study.options.items() if option.training_sample}


def test_a_hopeless_model_is_fitted_on_a_sample_and_the_winner_is_unchanged():
    keys = {"models": MODELS, "costs": COSTS}
    screened = study_results(crossed(), validation=HELD_OUT, **keys)
    whole = study_results(crossed(), validation=HELD_OUT | {"screen": False, "folds": 3}, **keys)
    assert samples(screened) == {"line": 800}
    assert samples(whole) == {}
    assert screened.advice.option == "boosting"
    assert screened.verdict.saving == whole.verdict.saving


def test_models_that_are_alike_both_get_all_the_rows():
    models = {"one": BOOSTING, "other": BOOSTING | {"params": {"max_iter": 21}}}
    assert samples(study_results(crossed(), models=models, costs=COSTS, validation=HELD_OUT)) == {}


def test_a_baseline_gets_all_the_rows():
    study = study_results(crossed(), models=MODELS, baselines={"today": LOGISTIC}, costs=COSTS, validation=HELD_OUT)
    assert samples(study) == {"line": 800}


def test_a_regression_is_screened_too():
    table = crossed().assign(y=lambda rows: rows["a"] * rows["b"] + np.sin(np.arange(len(rows))))
    boosting = {"estimator": "sklearn.ensemble.HistGradientBoostingRegressor", "params": {"max_iter": 30}}
    study = study_results(table, kind="regression", models={"line": LINEAR, "boosting": boosting}, validation=HELD_OUT)
    assert samples(study) == {"line": 800}


def test_a_model_that_is_behind_but_catching_up_is_kept():
    noise = np.random.default_rng(0).normal(size=(4, 5000))
    larger = {"best": 1 + noise[0], "learner": 1.2 + noise[1], "stuck": 1.2 + noise[2], "close": 1.001 + noise[0]}
    larger["close"] = larger["close"] + noise[3] - noise[3].mean()
    smaller = larger | {"learner": larger["learner"] + 0.2}
    assert screening._find_losers(smaller, larger, n_steps=2) == {"stuck"}
    assert screening._find_losers(smaller, larger, n_steps=0.5) == {"stuck", "learner"}


@pytest.mark.parametrize(
    ("table", "validation", "n_folds"),
    [
        (crossed(1500), {}, 5),
        (crossed(4000), {}, 3),
        (crossed(6000), {}, 2),
        (crossed(6000), {"folds": 5}, 5),
        (crossed(6000), {"screen": False}, 5),
        (crossed(6000, shift=-15), {}, 5),  # Under 100 positives.
    ],
)
def test_a_large_table_gets_fewer_folds_by_default(table, validation, n_folds):
    study = study_results(table, models={"line": LOGISTIC}, costs=COSTS, validation=HELD_OUT | validation)
    assert study.method.folds == n_folds


def test_the_report_says_which_model_got_a_sample(tmp_path):
    build = build_and_verify(tmp_path, data=crossed(), models=MODELS, costs=COSTS, validation=HELD_OUT)
    assert page_text(build.folder / "report.html").count("It was fitted on a sample of 800 rows only") == 1


def test_check_announces_the_screening(tmp_path):
    crossed().to_csv(tmp_path / "t.csv", index=False)
    config = tmp_path / "report.toml"
    config.write_text(
        '[studies.s]\nkind = "classification"\ndata = "t.csv"\ntarget = "y"\nvalidation.test = 0.25\n'
        f'models.line.estimator = "{LOGISTIC["estimator"]}"\nmodels.boosting.estimator = "{BOOSTING["estimator"]}"\n'
    )
    assert "compared on 800 rows first" in run_cli("check", config).out
