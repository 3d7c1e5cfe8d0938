"""Unix timestamps give what the same dates give, wherever a date is asked for, and other numbers are left alone."""

import numpy as np
import pandas as pd
import pytest

import report
from tests.project import run_cli
from tests.support import COSTS, scored_table, study_results

UNITS = ["s", "ms", "us", "ns"]
TIMES = pd.Series(pd.date_range("2025-01-01", periods=1200, freq="3h"))
TABLE = scored_table(1200).drop(columns=["region", "amount"]).assign(created_at=TIMES, machine=np.arange(1200) % 4)
SCORED = {"costs": COSTS, "models": {"m": {"column": "p"}}}
BY_MONTH = {"period": {"column": "created_at", "every": "month"}}


def as_timestamps(times, unit):
    return (times - pd.Timestamp("1970-01-01")) // pd.Timedelta(1, unit)


def stamped(unit, table=TABLE):
    return table.assign(created_at=as_timestamps(table["created_at"], unit))


def figures(study):
    """Return all that depends on the dates."""
    spans = (study.covers, study.method.test_span, study.method.development_span)
    return spans, study.rows, study.periods, study.models["m"].test, study.advice


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"period": {"column": "created_at", "every": "week", "label_delay": "36h"}},
        {"validation": {"time": "created_at", "gap": "10d"}},
        {"validation": {"test": "created_at >= 2025-04-01"}, "where": "2025-01-10 < created_at"},
        {"limits": {"flagged": 0.2, "batch": {"column": "created_at", "every": "week"}}},
        {"events": {"by": "machine", "time": "created_at", "every": "2d"}},
    ],
    ids=["inferred", "period", "gap", "expressions", "batch", "events"],
)
def test_timestamps_give_what_dates_give(keys, unit):
    assert figures(study_results(stamped(unit), **SCORED, **keys)) == figures(study_results(TABLE, **SCORED, **keys))


@pytest.mark.parametrize("unit", ["ms", "ns"])
@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_they_are_read_from_files_under_any_header_and_in_the_time_zone(tmp_path, suffix, unit):
    table = stamped(unit)[100:].rename(columns={"created_at": "v7"})
    file = tmp_path / f"orders.{suffix}"
    if suffix == "jsonl":
        table.to_json(file, orient="records", lines=True)
    else:
        getattr(table, f"to_{suffix}")(file, index=False)
    source = {"path": file, "timezone": "America/New_York"}
    study = study_results(source, **SCORED, period={"column": "v7", "every": "month"}, validation={"test": 1.0})
    local_months = TIMES[100:].dt.tz_localize("UTC").dt.tz_convert("America/New_York").dt.strftime("%Y-%m")
    assert [period.rows for period in study.periods] == local_months.value_counts().sort_index().tolist()


def test_a_plain_number_stays_in_the_unit_of_the_column():
    def study(table, day):
        return study_results(
            table,
            **SCORED,
            **BY_MONTH,
            validation={"time": "created_at", "gap": 10 * day},
            events={"by": "machine", "time": "created_at", "every": 2 * day},
        )

    assert study(stamped("s"), 86_400).rows == study(TABLE, 1).rows


def test_the_column_stays_a_number_in_expressions():
    seconds = stamped("s")
    start = int(seconds["created_at"][200])
    by_arithmetic = study_results(seconds, **SCORED, **BY_MONTH, where=f"created_at - {start} >= 0")
    by_literal = study_results(TABLE, **SCORED, **BY_MONTH, where=f"created_at >= {start}")
    assert by_arithmetic.rows.filtered == by_literal.rows.filtered == 200


@pytest.mark.parametrize(
    ("built_on", "applied_to"), [("ms", "ms"), ("ns", "ns"), ("s", "ns"), (None, "s"), (None, "ns")]
)
def test_apply_batches_new_rows_by_their_timestamps(built_on, applied_to):
    keys = SCORED | {"limits": {"flagged": 0.125, "batch": {"column": "created_at", "every": "day"}}}
    built = report.evaluate(stamped(built_on) if built_on else TABLE, "y", **keys)
    with_dates = report.evaluate(TABLE, "y", **keys)
    for rows in (TABLE[:400], TABLE[:1]):
        decisions = built.apply(stamped(applied_to, rows), option="m")
        assert decisions.equals(with_dates.apply(rows, option="m"))
        assert (decisions["decision"] == "act").groupby(rows["created_at"].dt.date).sum().max() <= 1


@pytest.mark.parametrize(
    "numbers",
    [
        TIMES.dt.strftime("%Y%m%d").astype(int),
        TIMES.dt.strftime("%Y%m%d%H%M").astype(int),
        TIMES.dt.strftime("%Y%m%d%H%M%S").astype(int),
        TIMES.dt.year,
        np.arange(1200),
        10**9 + np.arange(1200),
    ],
    ids=["days", "minutes", "seconds", "years", "rows", "counter"],
)
def test_other_numbers_are_not_taken_for_timestamps(numbers):
    with pytest.raises(report.InputError, match=f"holds numbers, such as {min(numbers)}"):
        study_results(TABLE.assign(created_at=numbers), **SCORED, **BY_MONTH)


def test_the_numbers_of_orders_give_the_order_of_the_rows_but_no_dates():
    table = TABLE.drop(columns="created_at").assign(order_id=1_500_000_000 + 1000 * np.arange(1200))
    assert study_results(table, **SCORED, validation={"time": "order_id"}).covers.first == 1_500_000_000


@pytest.mark.parametrize("stray", [0, 1_735_689_600_000])
def test_a_cell_that_is_no_timestamp_like_the_others_is_named(stray):
    table = stamped("s")
    table.loc[4, "created_at"] = stray
    with pytest.raises(report.InputError, match=f"row 5 .*'{stray}' is not a date, .* timestamps in seconds"):
        study_results(table, **SCORED, **BY_MONTH)


@pytest.mark.parametrize(("history_unit", "backtest_unit"), [("ns", "ns"), ("s", "ms"), (None, "us"), ("ms", None)])
def test_a_history_and_its_backtest_may_each_have_their_own_unit(history_unit, backtest_unit):
    rng = np.random.default_rng(0)
    history = pd.DataFrame({"t": pd.date_range("2025-01-01", periods=200, freq="h"), "y": rng.normal(50, 5, 200)})
    backtest = history[-12:].assign(cutoff=history["t"].iloc[-13], m=rng.normal(50, 5, 12)).drop(columns="y")

    def written_in(unit, table):
        times = table.select_dtypes("datetime")
        return table.assign(**{name: as_timestamps(times[name], unit) for name in times}) if unit else table

    study = study_results(
        written_in(history_unit, history),
        kind="forecast",
        time="t",
        horizon=12,
        forecasts={"frame": written_in(backtest_unit, backtest)},
        models={"m": {"column": "m"}},
    )
    assert study.models["m"].test["mae"].value == pytest.approx((history["y"][-12:] - backtest["m"]).abs().mean())


def test_check_says_how_they_were_read(tmp_path):
    stamped("ms").to_csv(tmp_path / "orders.csv", index=False)
    (tmp_path / "report.toml").write_text(
        '[studies.s]\nkind = "classification"\ndata = "orders.csv"\ntarget = "y"\nmodels.m.column = "p"\n'
    )
    output = " ".join(run_cli("check", tmp_path / "report.toml").out.split())
    assert "column 'created_at': its numbers are read as Unix timestamps in milliseconds" in output
    assert "created_at number time 0 2025-01-01 to 2025-05-30" in output
    assert "rows from 2025-01-01" in output
