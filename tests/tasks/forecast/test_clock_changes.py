import numpy as np
import pandas as pd
import pytest

from report import InputError
from tests.support import evaluate_study

ZONE = "America/Chicago"
SPRING, AUTUMN = "2026-03-06", "2026-10-30"
KEYS = {"kind": "forecast", "time": "t", "season": 4, "horizon": 8, "models": {"m": {"column": "guess"}}}
WINDOWS = {"validation": {"folds": 0, "test_windows": 3}}
SCORED = {"kind": "regression", "models": {"m": {"column": "guess"}}}


def history(start, step="h", zone=ZONE):
    """The value is the row's number, so last season's is wrong by 4 where no period is lost or doubled."""
    return pd.DataFrame({"t": pd.date_range(start, periods=64, freq=step, tz=zone), "y": np.arange(64.0), "guess": 1.0})


def naive(table):
    return table.assign(**{name: table[name].dt.tz_localize(None) for name in ("t", "cutoff") if name in table})


def run(table, timezone=None, **keys):
    return evaluate_study({"frame": table, "timezone": timezone}, **keys)


def assert_even(fitted_study, frequency):
    test = fitted_study.predictions.test
    assert (fitted_study.study.forecast.frequency, fitted_study.study.forecast.flaws) == (frequency, {})
    assert test.truth.tolist() == list(range(40, 64))
    assert (test.truth - test.outputs["seasonal"]).tolist() == ([4] * 4 + [8] * 4) * 3


@pytest.mark.parametrize("start", [SPRING, AUTUMN])
def test_hours_are_real_hours(start):
    table = history(start)
    assert_even(run(table, **KEYS | WINDOWS), "hour")
    assert_even(run(naive(table), ZONE, **KEYS | WINDOWS), "hour")
    assert_even(run(naive(table)[::-1], ZONE, **KEYS | WINDOWS), "hour")


def test_hours_that_do_not_fit_the_zone_are_refused():
    with pytest.raises(InputError, match=r"2026-11-01T01:00.*data\.timezone"):
        run(naive(history(AUTUMN)), **KEYS)
    with pytest.raises(InputError, match=r"2026-03-08T02:00.*does not exist"):
        run(history(SPRING, zone=None), ZONE, **KEYS)


@pytest.mark.parametrize("zone", [ZONE, "Europe/Madrid", "Europe/Lisbon", "Australia/Sydney"])
@pytest.mark.parametrize(("step", "frequency"), [("D", "day"), ("W-MON", "week"), ("MS", "month")])
def test_days_and_longer_are_those_of_the_wall(zone, step, frequency):
    table = history("2026-09-10", step, zone)
    fitted_study = run(table, **KEYS | WINDOWS)
    assert_even(fitted_study, frequency)
    assert fitted_study.study.covers.last == f"{table['t'].max():%Y-%m-%d}"
    in_utc = table.assign(t=table["t"].dt.tz_convert("UTC"))
    assert run(in_utc, zone, **KEYS | WINDOWS).study.covers == fitted_study.study.covers


def test_shifts_keep_their_local_hours():
    table = history("2026-02-20 06:00", "8h", None)
    assert_even(run(table.assign(t=table["t"].dt.tz_localize(ZONE)), **KEYS | WINDOWS), "hour")


def backtest(table):
    parts = [table[at + 1 : at + 9].assign(cutoff=table["t"][at]) for at in (39, 47, 55)]
    return pd.concat(parts).assign(guess=lambda rows: rows["y"] + 0.5).drop(columns="y")


@pytest.mark.parametrize(("start", "step", "zone"), [(AUTUMN, "h", ZONE), ("2026-09-10", "D", "Europe/Madrid")])
def test_a_backtest_meets_its_history_in_any_zone(start, step, zone):
    table = history(start, step, zone)
    theirs = backtest(table)
    in_utc = theirs.assign(t=theirs["t"].dt.tz_convert("UTC"), cutoff=theirs["cutoff"].dt.tz_convert("UTC"))
    for forecasts, timezone in ((theirs, None), (in_utc, None), (naive(theirs), zone)):
        test = run(table, timezone, **KEYS, forecasts={"frame": forecasts}).predictions.test
        assert (test.outputs["m"] - test.truth).tolist() == [0.5] * 24
        assert test["step"].tolist() == list(range(1, 9)) * 3


def test_hours_with_offsets_on_one_side_only_need_the_zone():
    table = history(AUTUMN)
    with pytest.raises(InputError, match=r"timezone.*under forecasts"):
        run(table, **KEYS, forecasts={"frame": naive(backtest(table))})


def test_periods_and_pending_days_are_local():
    table = history("2026-02-01", "D", "Europe/Madrid")
    period = {"column": "t", "every": "month", "label_delay": "10d"}
    fitted_study = run(table, **SCORED, period=period, validation={"test": 1.0})
    assert fitted_study.study.rows.pending == 10
    assert np.unique(fitted_study.predictions.test.period, return_counts=True)[1].tolist() == [28, 26]


def test_a_split_goes_by_the_instant():
    table = history("2026-10-31 10:00", "15min")
    # The last eight rows start with the second 01:00.
    table["t"] += pd.Timestamp("2026-11-01 07:00Z") - table["t"][56]
    test = run(table, **SCORED, validation={"time": "t", "test": 0.125}).predictions.test
    assert test.truth.tolist() == list(range(56, 64))
