"""A long history gets more test windows by default, and no more fits."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from tests.support import LINEAR, build_and_verify, evaluate_study, page_text, study_results

HORIZON = 4
KEYS = {"kind": "forecast", "time": "t", "horizon": HORIZON, "derive": {"lags": [1]}, "models": {"m": LINEAR}}


def history(n_periods):
    return pd.DataFrame({"t": np.arange(n_periods), "y": np.random.default_rng(0).normal(size=n_periods).cumsum()})


@pytest.mark.parametrize(("n_periods", "n_windows", "per_fit"), [(130, 8, 1), (320, 20, 3), (2000, 60, 8)])
def test_the_test_covers_a_quarter_of_the_history_up_to_sixty_windows(n_periods, n_windows, per_fit):
    study = study_results(history(n_periods), **KEYS)
    assert (study.forecast.test_windows, study.method.windows_per_fit) == (n_windows, per_fit)


@pytest.mark.parametrize("gap", [0, 2])
def test_each_window_starts_from_its_own_past_with_the_latest_fit(gap):
    table = history(330)
    y = table["y"].to_numpy()
    done = evaluate_study(table, validation={"gap": gap}, **KEYS)

    expected = []
    for number, cutoff in enumerate(range(330 - 20 * HORIZON - gap, 330 - gap, HORIZON)):
        if number % 3 == 0:
            model = LinearRegression().fit(y[: cutoff - 1, None], y[1:cutoff])
        path = [y[cutoff - 1]]
        for _ in range(gap + HORIZON):
            path.append(model.predict([[path[-1]]])[0])
        expected += path[-HORIZON:]
    assert done.predictions.test.outputs["m"] == pytest.approx(expected, abs=1e-4)


def test_windows_that_the_config_asks_for_each_get_a_fit():
    assert study_results(history(320), validation={"test_windows": 20}, **KEYS).method.windows_per_fit == 1


def test_the_test_goes_back_no_further_than_the_forecasts_in_the_table():
    table = history(320)
    table["old"] = table["y"].shift(HORIZON).where(table["t"] >= 320 - 14 * HORIZON)
    study = study_results(table, baselines={"old": {"column": "old"}}, **KEYS)
    assert (study.method.folds, study.forecast.test_windows) == (4, 10)


def test_the_report_says_how_often_the_model_was_refitted(tmp_path):
    build = build_and_verify(tmp_path, data=history(320), **KEYS)
    assert "the models were refitted once every 3 test windows" in page_text(build.html)
