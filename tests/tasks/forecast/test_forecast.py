import numpy as np
import pandas as pd
import pytest
from scipy import stats

import report
from report import InputError
from tests.support import LINEAR, evaluate_study, study_results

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
    before = evaluate_study(table, **keys).predictions.test
    future = table["t"] >= 33 + 5 * window
    table.loc[future, "y"] = np.random.default_rng(1).normal(900, 300, future.sum())
    after = evaluate_study(table, **keys).predictions.test
    assert same_forecasts(before, after, before["window"] == window)
    assert window == 2 or not same_forecasts(before, after, before["window"] == window + 1)


def test_the_baselines_by_hand():
    table = pd.DataFrame({"store": 1, "t": range(9), "y": [1.0, 5, 3, 9, 7, 11, 0, 0, 0]})
    keys = KEYS | {"season": 2, "horizon": 3, "validation": {"folds": 0, "test_windows": 1}}
    outputs = evaluate_study(table, **keys | {"derive": {"trend": True}}).predictions.test.outputs
    expected = {"last": [11] * 3, "mean": [6] * 3, "recent_mean": [7.5] * 3, "drift": [13, 15, 17]}
    expected |= {"seasonal": [7, 11, 7], "seasonal_trend": [10, 14, 13]}
    assert {name: outputs[name].tolist() for name in expected} == expected


@pytest.mark.parametrize("frequency", ["h", "D", "B", "W-MON", "MS", "ME", "QS", "YS"])
def test_any_regular_calendar_in_any_order_is_like_whole_numbers(frequency):
    table, keys = stores(), KEYS | WINDOWS | {"derive": {"trend": True, "lags": [1]}}
    dated = table.assign(t=pd.date_range("1990-01-01", periods=48, freq=frequency)[table["t"]])
    shuffled = dated.sample(frac=1, random_state=0)
    assert same_forecasts(
        evaluate_study(table, **keys).predictions.test, evaluate_study(shuffled, **keys).predictions.test
    )


def test_gaps_are_counted_and_repeats_refused():
    table, keys = stores(), KEYS | {"derive": {"trend": True}}
    assert study_results(table.drop([5, 6, 60]), **keys).forecast.flaws["missing_periods"].count == 3
    with pytest.raises(InputError, match="repeat"):
        study_results(pd.concat([table, table[:2]]), **keys)


def backtest(table, cutoffs):
    """As statsforecast writes it."""
    parts = [table[table["t"].between(cutoff + 1, cutoff + 5)].assign(cutoff=cutoff) for cutoff in cutoffs]
    made = pd.concat(parts).rename(columns={"store": "unique_id", "t": "ds"})
    return made.assign(guess=made["y"] + 0.5 + np.arange(len(made)) % 3)


def test_a_backtests_baselines_see_the_history_up_to_each_cutoff(tmp_path):
    table = stores()
    backtest(table, [32, 37, 42]).to_csv(tmp_path / "backtest.csv", index=False)
    keys = KEYS | {"forecasts": {"path": tmp_path / "backtest.csv"}, "models": {"m": {"column": "guess"}}}
    theirs, ours = study_results(table, **keys), study_results(table, **KEYS | WINDOWS | {"derive": {"trend": True}})
    assert theirs.models["m"].test["mae"].value == pytest.approx(1.5)
    assert {name: o.test for name, o in theirs.baselines.items()} == {
        name: o.test for name, o in ours.baselines.items()
    }

    backtest(table, [40, 41, 42]).to_csv(tmp_path / "backtest.csv", index=False)
    assert study_results(table, **keys).verdict.because == "no_interval"


def backtest_keys(folder, steps_by_cutoff, **keys):
    """Return the keys for a backtest of `stores` whose error equals the number of periods that it looks ahead."""
    table, parts = stores(), []
    for cutoff, steps in steps_by_cutoff.items():
        part = table[(table["t"] - cutoff).isin(steps)]
        parts.append(part.assign(cutoff=cutoff, guess=part["y"] + part["t"] - cutoff))
    pd.concat(parts).drop(columns="y").to_csv(folder / "backtest.csv", index=False)
    return KEYS | {"forecasts": {"path": folder / "backtest.csv"}, "models": {"m": {"column": "guess"}}} | keys


def page_one(table, keys):
    return " ".join(str(report.evaluate(table, target="y", **keys)).split())


@pytest.mark.parametrize("gap", [1, 3, 7])
@pytest.mark.parametrize("totals", [{}, {"totals": {"periods": 5}}])
def test_a_backtests_lead_time_is_taken_from_it(tmp_path, gap, totals):
    keys = backtest_keys(tmp_path, dict.fromkeys([25, 30, 35], range(gap + 1, gap + 6)), **totals)
    study = study_results(stores(), **keys)
    assert (study.forecast.gap, study.rows.outside_horizon) == (gap, 0)
    assert study.models["m"].test["cost"].value == pytest.approx(45 * (gap + 3))
    assert study.options == study_results(stores(), **keys, validation={"gap": gap}).options


@pytest.mark.parametrize(
    "steps_by_cutoff",
    [dict.fromkeys([25, 30, 35], range(3, 10)), {25: range(1, 6), 30: range(3, 8), 35: range(1, 6)}],
)
def test_a_backtest_whose_lead_time_is_unclear_is_refused_with_remedies_that_work(tmp_path, steps_by_cutoff):
    keys = backtest_keys(tmp_path, steps_by_cutoff)
    n_forecasts = 3 * sum(map(len, steps_by_cutoff.values()))
    with pytest.raises(InputError, match=r"horizon = 7 .* validation\.gap"):
        study_results(stores(), **keys)
    assert study_results(stores(), **keys | {"horizon": 7}).rows.test == n_forecasts
    rows = study_results(stores(), **keys, validation={"gap": 0}).rows
    assert rows.test + rows.outside_horizon == n_forecasts


def test_every_row_of_a_backtest_is_scored_or_counted(tmp_path):
    keys = backtest_keys(tmp_path, dict.fromkeys([20, 25, 30, 35, 40], range(1, 8)))
    keys["validation"] = {"folds": 0, "test_windows": 3}
    history = stores().query("t != 32")
    rows = study_results(history, **keys).rows
    assert (rows.test, rows.outside_horizon, rows.unused_cutoffs, rows.dropped) == (42, 27, 30, 6)
    assert rows.filtered == 0
    assert "27 forecasts were left out" in page_one(history, keys)


def test_mase_covers_a_window_whose_past_is_only_one_season():
    table = stores(periods=19, count=1)
    table["guess"] = table["y"] + np.where(table["t"] < 9, 30, 1)
    study = study_results(table, **KEYS | WINDOWS | {"models": {"m": {"column": "guess"}}})
    changes = table["y"].diff(4).abs()
    second, third = changes[:9].mean(), changes[:14].mean()
    assert study.models["m"].test["mase"].value == pytest.approx(np.mean([30 / second, 1 / second, 1 / third]))
    assert all(window["mase"].value for option in study.options.values() for window in option.windows)


def test_a_series_that_mase_leaves_out_is_counted(tmp_path):
    table = stores()
    table.loc[table["store"] == 1, "y"] = 7
    keys = KEYS | WINDOWS | {"derive": {"trend": True}}
    built = report.evaluate(table, target="y", output=tmp_path, formats=["html"], **keys)
    assert built.results.studies["study"].forecast.flaws["no_mase"].series == ["1"]
    assert "(MASE) leaves out 1 series" in built.html.read_text("utf-8")
    assert "no_mase" not in study_results(stores(), **keys).forecast.flaws


def leads_of(leads):
    """Return a table and keys in which a forecast leads its rival by these amounts, one for each window."""
    y = np.random.default_rng(0).normal(0, 5000, 20 + len(leads))
    table = pd.DataFrame({"t": range(len(y)), "y": y, "new": y + 10, "old": y + 10 + np.r_[np.zeros(20), leads]})
    keys = {"kind": "forecast", "time": "t", "horizon": 1, "validation": {"folds": 0, "test_windows": len(leads)}}
    return table, keys | {"models": {"m": {"column": "new"}}, "baselines": {"old": {"column": "old"}}}


def test_three_windows_get_students_interval_even_where_a_cap_would_prove_the_saving():
    table, keys = leads_of([1.0, 1.1, 6])
    verdict = study_results(table, **keys).verdict
    expected = 3 * np.array(stats.ttest_1samp([1.0, 1.1, 6], 0).confidence_interval())
    assert (verdict.saving.low, verdict.saving.high) == pytest.approx(expected)
    assert verdict.outcome == "not_proven"


def test_a_baseline_that_counts_as_beaten_is_not_called_tied(tmp_path):
    table, keys = leads_of([3.0, 3.1, 3.2])
    built = report.evaluate(table, target="y", output=tmp_path, formats=["html"], **keys)
    study = built.results.studies["study"]
    unproven = [name for name, saving in study.models["m"].savings.items() if not saving.is_proven]
    html = built.html.read_text("utf-8")
    assert study.verdict.outcome == "adopt"
    assert unproven
    assert html.count("Not proven, but counted as beaten") == len(unproven)
    assert ">Too little data to tell<" not in html
