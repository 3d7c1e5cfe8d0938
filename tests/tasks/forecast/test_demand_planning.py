"""Forecasts for a planner: absent periods, opening hours, lead times, quantiles, formulas and the list of series."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.metrics import mean_pinball_loss

import report
from report import InputError, limits
from tests.project import file_contents, run_cli
from tests.support import LINEAR, evaluate_study, study_results

DAYS = pd.date_range("2026-01-01", periods=140)
KEYS = {"kind": "forecast", "time": "day", "series": ["sku"], "horizon": 7, "models": {"one": {"rule": "1"}}}


def sales(names=("=A1", "Zanzibar", "c"), rate=0.7):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"sku": np.repeat(names, len(DAYS)), "day": np.tile(DAYS, len(names))})
    table["y"] = rng.poisson(rate, len(table)).astype(float)
    table.loc[table["day"].isin(DAYS[[0, -1]]), "y"] = 1
    return table.assign(holiday=(table["day"].dt.day == 15).astype(int), shelf=table["sku"].str.len())


def test_absent_periods_fail_until_declared_and_zeros_restore_the_whole_table():
    whole = sales([f"p{k}" for k in range(25)])
    export = whole[whole["y"] > 0]
    assert study_results(export, **KEYS).findings["periods_missing"].status == "failed"
    assert study_results(export, missing="skip", **KEYS).findings["periods_missing"].status == "passed"
    keys = KEYS | {"models": {"m": LINEAR}, "features": ["holiday", "shelf"], "derive": {"lags": [7]}}
    filled, full = study_results(export, missing="zero", **keys), study_results(whole, **keys)
    assert "zero" in filled.baselines
    assert (filled.options, filled.forecast.timeline) == (full.options, full.forecast.timeline)


def test_where_the_zeros_stop_and_what_stays_unknown(monkeypatch):
    table = sales(rate=9)
    table = table[(table["sku"] != "c") | table["day"].isin(DAYS[20:100])].drop(index=5)
    table.loc[6, "y"] = np.nan
    assert study_results(table, missing="zero", **KEYS).rows.zeros == 41
    assert study_results(table, missing="zero_between", where="day != 2026-02-01", **KEYS).rows.zeros == 1
    with pytest.raises(InputError, match="none for the periods without a row"):
        study_results(table, missing="zero", **KEYS | {"models": {"m": {"column": "holiday"}}})
    monkeypatch.setattr(limits, "MAX_FILLED_ROWS", 300)
    with pytest.raises(InputError, match="the zeros would make 400 rows"):
        study_results(table, missing="zero", **KEYS)


@pytest.mark.parametrize("zone", [None, "Europe/Madrid"])
def test_closed_hours_are_no_periods(zone):
    hours = pd.date_range("2026-03-02", "2026-05-10", freq="h", tz=zone)
    hours = hours[(hours.hour >= 9) & (hours.hour < np.where(hours.day_of_week == 5, 13, 17)) & (hours.day_of_week < 6)]
    table = pd.DataFrame({"day": hours, "y": hours.hour + 100.0 * hours.day_of_week}).drop(index=50)
    study = study_results(table, **KEYS | {"series": [], "horizon": 44})
    assert (study.forecast.season, study.forecast.flaws["missing_periods"].count) == (44, 1)
    assert study.assumptions.volume.count == pytest.approx(44 * 365 / 7)
    assert study.baselines["seasonal"].test["cost"].value == 0


def test_with_a_gap_nothing_after_the_cutoff_reaches_any_option():
    keys = KEYS | {"models": {"m": LINEAR}, "derive": {"lags": [1, 7], "trend": True}, "costs": {"over": 1, "under": 3}}
    keys["validation"] = {"gap": 3, "folds": 2, "test_windows": 1}

    def forecasts(changed_from):
        table = sales()
        table.loc[table["day"] >= changed_from, "y"] *= 50
        done = evaluate_study(table, **keys)
        assert done.predictions.test["step"].min() == 4
        margins = {name: option.policy.margin for name, option in done.study.options.items()}
        return {name: (margins[name], *output) for name, output in done.predictions.test.outputs.items()}

    untouched = forecasts("2030")
    assert forecasts(DAYS[-10]) == untouched
    assert forecasts(DAYS[-11])["last"] != untouched["last"]


def test_discontinued_series_count_back_from_their_own_end_and_save_nothing_next_year():
    table = sales(rate=9)
    table = table[(table["sku"] != "c") | (table["day"] < DAYS[80])]
    theirs = table.groupby("sku").tail(28).assign(m=9)
    theirs["cutoff"] = theirs["day"] - pd.to_timedelta(theirs.groupby("sku").cumcount() % 7 + 1, "D")
    study = study_results(table, **KEYS | {"forecasts": {"frame": theirs}, "models": {"m": {"column": "m"}}})
    assert [window.rows for window in study.forecast.windows] == [21] * 4
    assert study.assumptions.volume.count == 2 * 365


def test_quantiles_and_ordering_at_the_right_one():
    table = sales(rate=9).assign(p50=9, p25=7, p75=11)
    models = {"m": {"column": "p50", "quantiles": {"0.75": "p75", "0.25": "p25"}}}
    done = evaluate_study(table, costs={"over": 1, "under": 3}, **KEYS | {"models": models})
    truth, option = done.predictions.test.truth, done.study.models["m"]
    for quantile, (level, value) in zip(option.quantiles, [(0.25, 7), (0.75, 11)], strict=True):
        assert quantile.pinball.value == pytest.approx(mean_pinball_loss(truth, [value] * len(truth), alpha=level))
        assert quantile.below.value == np.mean(truth <= value)
    assert option.ordering.cost.value == pytest.approx(4 * len(truth) * option.quantiles[1].pinball.value)


def test_a_formula_reads_other_columns_and_names_the_row_where_it_fails():
    table = pd.DataFrame({"y": [10.0, 20, 0], "m": [12.0, 5, 1], "tier": ["a", "b", "b"]})
    keys = {"kind": "regression", "models": {"m": {"column": "m"}}, "validation": {"test": 1.0}}
    formula = "5 * (actual - predicted > 10 and tier == 'b') + min(abs(predicted - actual), 3)"
    assert study_results(table, costs={"formula": formula}, **keys).models["m"].test["cost"].value == 2 + 8 + 1
    with pytest.raises(InputError, match="not finite in row 3, where actual is 0"):
        study_results(table, costs={"formula": "abs(log(predicted) - log(actual))"}, **keys)


def test_a_date_in_parts_serves_as_a_column():
    table = sales()
    parts = table.assign(year=2026, month=table["day"].dt.month_name(), day=table["day"].dt.day)
    joined = study_results(
        parts, where="date(year, month, day) >= 2026-01-05", **KEYS | {"time": "date(year, month, day)"}
    )
    assert joined.options == study_results(table[table["day"] >= "2026-01-05"], **KEYS).options
    with pytest.raises(InputError, match=r"date\(2026, 2, 30\) in row 32"):
        study_results(parts, **KEYS | {"time": "date(year, month, 30)"})


@pytest.mark.parametrize("anonymous", [False, True])
def test_every_series_is_listed_by_name_or_by_code(anonymous, tmp_path):
    table = sales().assign(p50=0.7, p90=2)
    study = KEYS | {"data": table, "target": "y", "anonymous": anonymous, "segments": ["sku"]}
    study |= {"models": {"m": {"column": "p50", "quantiles": {"0.9": "p90"}}}}
    study |= {"costs": {"formula": "shelf * abs(actual - predicted)"}, "scenarios": {"x": {"formula": "predicted"}}}
    built = report.build(report.Config(name="r", studies={"s": study}), output=tmp_path, formats=["html", "xlsx"])
    listed = pd.read_csv(built.folder / "tables/s-series.csv")
    assert listed["saving"].sum() == pytest.approx(built.results.studies["s"].verdict.saving.value)
    assert set(listed["name"]) == ({"#1", "#2", "#3"} if anonymous else {"'=A1", "Zanzibar", "c"})
    cells = {cell.value for sheet in openpyxl.load_workbook(built.xlsx) for row in sheet.iter_rows() for cell in row}
    assert (
        ("=A1" in cells) == any(b"Zanzibar" in content for content in file_contents(built.folder).values()) != anonymous
    )
    assert run_cli("verify", tmp_path).code == 0
