import numpy as np
import pandas as pd
import pytest

from report import InputError
from tests.support import LINEAR, evaluated, study_of

KEYS = {"kind": "forecast", "time": "t", "series": ["store"], "season": 4, "horizon": 5, "models": {"m": LINEAR}}
WINDOWS = {"validation": {"folds": 0, "test_windows": 3}}


def stores(periods=48, count=3):
    table = pd.MultiIndex.from_product([range(count), range(periods)], names=["store", "t"]).to_frame(index=False)
    noise = np.random.default_rng(0).normal(size=len(table))
    return table.assign(y=20 + 10 * table["store"] + table["t"] + 5 * (table["t"] % 4) + noise)


def same_forecasts(one, other, rows=slice(None)):
    assert len(one.outputs) == 8
    return all(np.allclose(output[rows], other.outputs[name][rows]) for name, output in one.outputs.items())


@pytest.mark.parametrize("window", range(3))
def test_no_value_from_a_windows_start_on_changes_its_forecasts(window):
    table, keys = stores(), KEYS | WINDOWS | {"derive": {"trend": True, "fourier": 1, "lags": [1, 2, 4, 8]}}
    before = evaluated(table, **keys).predictions.test
    future = table["t"] >= 33 + 5 * window
    table.loc[future, "y"] = np.random.default_rng(1).normal(900, 300, future.sum())
    after = evaluated(table, **keys).predictions.test
    assert same_forecasts(before, after, before["window"] == window)
    assert window == 2 or not same_forecasts(before, after, before["window"] == window + 1)


def test_the_baselines_by_hand():
    table = pd.DataFrame({"store": 1, "t": range(9), "y": [1.0, 5, 3, 9, 7, 11, 0, 0, 0]})
    keys = KEYS | {"season": 2, "horizon": 3, "validation": {"folds": 0, "test_windows": 1}}
    outputs = evaluated(table, **keys | {"derive": {"trend": True}}).predictions.test.outputs
    expected = {"last": [11] * 3, "mean": [6] * 3, "recent_mean": [7.5] * 3, "drift": [13, 15, 17]}
    expected |= {"seasonal": [7, 11, 7], "seasonal_trend": [10, 14, 13]}
    assert {name: outputs[name].tolist() for name in expected} == expected


@pytest.mark.parametrize("frequency", ["h", "D", "B", "W-MON", "MS", "ME", "QS", "YS"])
def test_any_regular_calendar_in_any_order_is_like_whole_numbers(frequency):
    table, keys = stores(), KEYS | WINDOWS | {"derive": {"trend": True, "lags": [1]}}
    dated = table.assign(t=pd.date_range("1990-01-01", periods=48, freq=frequency)[table["t"]])
    shuffled = dated.sample(frac=1, random_state=0)
    assert same_forecasts(evaluated(table, **keys).predictions.test, evaluated(shuffled, **keys).predictions.test)


def test_gaps_are_counted_and_repeats_refused():
    table, keys = stores(), KEYS | {"derive": {"trend": True}}
    assert study_of(table.drop([5, 6, 60]), **keys).forecast.flaws["missing_periods"].count == 3
    with pytest.raises(InputError, match="repeat"):
        study_of(pd.concat([table, table[:2]]), **keys)


def backtest(table, cutoffs):
    """As statsforecast writes it."""
    parts = [table[table["t"].between(cutoff + 1, cutoff + 5)].assign(cutoff=cutoff) for cutoff in cutoffs]
    made = pd.concat(parts).rename(columns={"store": "unique_id", "t": "ds"})
    return made.assign(guess=made["y"] + 0.5 + np.arange(len(made)) % 3)


def test_a_backtests_baselines_see_the_history_up_to_each_cutoff(tmp_path):
    table = stores()
    backtest(table, [32, 37, 42]).to_csv(tmp_path / "backtest.csv", index=False)
    keys = KEYS | {"forecasts": {"path": tmp_path / "backtest.csv"}, "models": {"m": {"column": "guess"}}}
    theirs, ours = study_of(table, **keys), study_of(table, **KEYS | WINDOWS | {"derive": {"trend": True}})
    assert theirs.models["m"].test["mae"].value == pytest.approx(1.5)
    assert {name: o.test for name, o in theirs.baselines.items()} == {
        name: o.test for name, o in ours.baselines.items()
    }

    backtest(table, [40, 41, 42]).to_csv(tmp_path / "backtest.csv", index=False)
    assert study_of(table, **keys).verdict.because == "no_interval"
