"""`init` recognises series and panels by their values, and a forecast reads the times that it finds."""

import tomllib

import numpy as np
import pandas as pd
import pytest

import report
from tests.project import run_cli
from tests.support import LINEAR, study_results

MONTHS = pd.date_range("1975-01-01", periods=96, freq="MS")
MONTH_ENDS = MONTHS + pd.offsets.MonthEnd()
QUARTERS = pd.date_range("1975-01-01", periods=48, freq="QS")
YEARS = pd.date_range("1975-01-01", periods=30, freq="YS")


def seconds(dates):
    return (dates - pd.Timestamp("1970-01-01")) // pd.Timedelta(seconds=1)


def panel(time_columns, n_series=1, *, season=1):
    """Return series that wander, with numeric codes, a measurement `x` and the target `y`, listed series by series."""
    rng = np.random.default_rng(0)
    times = pd.DataFrame({f"t{index}": np.asarray(values) for index, values in enumerate(time_columns)})
    wave = 20 * np.sin(2 * np.pi * np.arange(len(times)) / season)
    parts = []
    for code in range(n_series):
        y = 200 + 30 * code + wave + rng.normal(0, 3, len(times)).cumsum()
        parts.append(times.assign(x=y + rng.normal(0, 5, len(times)), k=3 * code + 1, y=y))
    table = pd.concat(parts, ignore_index=True)
    return table if n_series > 1 else table.drop(columns="k")


@pytest.fixture
def draft(tmp_path):
    """Return a function that runs `init` on a table, and returns the study's keys and the config's text."""

    def run(table, *options):
        table.to_csv(tmp_path / "table.csv", index=False)
        config = tmp_path / "report.toml"
        done = run_cli("init", tmp_path / "table.csv", "--target", "y", "--output", config, *options)
        assert done.code == 0, done
        text = config.read_text("utf-8")
        return tomllib.loads(text)["studies"]["y"] | {"data": tmp_path / "table.csv"}, text

    return run


def evaluate(keys):
    return study_results(**keys | {"models": {"linear": LINEAR}})


@pytest.mark.parametrize(
    ("time_columns", "dates", "season"),
    [
        ([YEARS.year], YEARS, 1),
        ([YEARS.year % 100], YEARS, 1),
        ([np.round(MONTHS.year + (MONTHS.month - 1) / 12, 2)], MONTHS, 12),
        ([MONTHS.year + (MONTHS.month - 0.5) / 12], MONTHS, 12),
        ([QUARTERS.year + (QUARTERS.quarter - 1) / 4], QUARTERS, 4),
        ([QUARTERS.year + QUARTERS.quarter / 10], QUARTERS, 4),
        ([100 * MONTHS.year + MONTHS.month], MONTHS, 12),
        ([MONTH_ENDS.strftime("%Y%m%d").astype(int)], MONTH_ENDS, 12),
        ([MONTHS.year, MONTHS.month], MONTHS, 12),
        ([MONTHS.strftime("%b"), MONTHS.year % 100], MONTHS, 12),
        ([QUARTERS.year, QUARTERS.quarter], QUARTERS, 4),
        ([QUARTERS.year, "Q" + QUARTERS.quarter.astype(str)], QUARTERS, 4),
        ([seconds(MONTHS)], MONTHS, 12),
        ([1000 * seconds(MONTH_ENDS)], MONTH_ENDS, 12),
        ([(MONTH_ENDS - pd.Timestamp("1899-12-30")).days], MONTH_ENDS, 12),
        ([MONTH_ENDS], MONTH_ENDS, 12),
    ],
)
def test_each_way_to_write_the_time_gives_the_same_dates(draft, time_columns, dates, season):
    keys, _ = draft(panel(time_columns, n_series=3, season=season))
    assert (keys["kind"], keys["series"], keys["season"]) == ("forecast", ["k"], season)
    method = evaluate(keys).method
    assert (method.development_span.first, method.test_span.last) == (f"{dates[0]:%F}", f"{dates[-1]:%F}")
    assert "x" not in method.features


@pytest.mark.parametrize(("season", "n_series"), [(12, 1), (7, 1), (4, 3), (1, 3)])
def test_numbered_periods_get_their_season_from_the_target(draft, season, n_series):
    keys, _ = draft(panel([np.arange(1, 121)], n_series, season=season))
    assert (keys["kind"], keys["time"], keys["season"]) == ("forecast", "t0", season)


@pytest.mark.parametrize("n_firms", [4, 12])
def test_a_firms_number_beside_the_year_is_no_quarter_or_month(draft, n_firms):
    table = panel([YEARS.year], n_firms)
    keys, _ = draft(table.assign(k=table["k"] // 3 + 1)[["k", "t0", "y"]])
    assert (keys["time"], keys["series"]) == ("t0", ["k"])


def test_a_short_panel_has_enough_test_windows_for_an_interval(draft):
    keys, _ = draft(panel([YEARS.year[:7]], n_series=30))
    study = evaluate(keys)
    assert study.forecast.test_windows == 3
    assert study.verdict.saving.low is not None


def test_gaps_in_a_level_are_unknown_and_blank_targets_are_no_gaps(draft, tmp_path):
    table = panel([YEARS.year], n_series=8)
    table.loc[::11, "y"] = np.nan
    assert "missing" not in draft(table)[0]
    (tmp_path / "report.toml").unlink()
    keys, _ = draft(table.dropna())
    assert keys["missing"] == "skip"
    assert not evaluate(keys).rows.zeros


def test_slow_sales_are_series_whose_gaps_are_zeros(draft):
    rng = np.random.default_rng(0)
    table = panel([MONTHS], n_series=10).drop(columns="x").assign(y=rng.poisson(0.6, 960) * rng.uniform(5, 20, 960))
    keys, _ = draft(table[table["y"] > 0])
    assert (keys["series"], keys["missing"]) == (["k"], "zero")


@pytest.mark.parametrize("times", [YEARS.year[:5], np.arange(1, 6)])
@pytest.mark.parametrize("options", [(), ("--kind", "forecast")])
def test_repeated_measurements_are_a_forecast_only_on_request(draft, times, options):
    keys, text = draft(panel([times], n_series=120), *options)
    assert keys["kind"] == ("forecast" if options else "regression")
    assert ('# kind = "forecast"' in text) == (not options)


@pytest.mark.parametrize("header", ["c1", "age"])
def test_sorted_cases_with_a_running_number_are_no_forecast(draft, header):
    rng = np.random.default_rng(0)
    y = np.sort(rng.normal(size=200))
    keys, _ = draft(pd.DataFrame({header: np.arange(200), "x": y + rng.normal(size=200), "y": y}))
    assert keys["kind"] == "regression"


def test_a_backtest_is_read_like_the_history_and_the_column_stays_a_number():
    history = panel([MONTHS.year + (MONTHS.month - 1) / 12], season=12)
    backtest = history.tail(48).assign(cutoff=lambda rows: np.floor(rows["t0"]) - 1 / 12, f=lambda rows: rows["y"] + 2)
    study = study_results(
        history,
        kind="forecast",
        time="t0",
        horizon=12,
        where="t0 >= 1976",
        forecasts={"frame": backtest.drop(columns=["x", "y"]).round({"cutoff": 3})},
        models={"given": {"column": "f"}},
    )
    assert study.models["given"].test["mae"].value == pytest.approx(2)
    assert (study.forecast.frequency, study.method.development_span.first) == ("month", "1976-01-01")


def test_timestamps_are_converted_to_the_time_zone():
    local_midnights = pd.date_range("2015-01-01", periods=60, freq="MS", tz="Europe/Madrid")
    table = panel([seconds(local_midnights.tz_convert(None))])
    keys = {"kind": "forecast", "time": "t0", "horizon": 3, "models": {"given": {"column": "x"}}}
    study = study_results({"frame": table, "timezone": "Europe/Madrid"}, **keys)
    assert study.method.test_span.last == "2019-12-01"


def test_days_that_are_numbered_like_years_stay_numbers_and_weeks_are_not_months():
    keys = {"kind": "forecast", "time": "t0", "horizon": 7, "models": {"given": {"column": "x"}}}
    assert study_results(panel([np.arange(1800, 1940)]), season=7, **keys).forecast.frequency == "number"
    weeks = [100 * year + week for year in (2023, 2024) for week in range(1, 53)]
    with pytest.raises(report.InputError, match="2024-W09"):
        study_results(panel([weeks]), **keys)


def test_business_days_before_1970_are_evenly_spaced(draft):
    keys, _ = draft(panel([pd.bdate_range("1969-09-01", "1970-03-31")]))
    assert (keys["kind"], keys["season"], "missing" in keys) == ("forecast", 5, False)
