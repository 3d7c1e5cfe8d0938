"""What the documents say of a forecast: its rule, its test, its error in each window, and its worst series."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error

import report
from report.language import Translator
from report.tasks.registry import task_of
from tests.support import LINEAR, build_and_verify, page_text, study_results

DAYS = pd.date_range("2026-01-05", periods=140)
KEYS = {"kind": "forecast", "time": "day", "horizon": 7, "models": {"m": {"column": "m"}}}
SHOPS = ["Ash", "Birch", "Cedar", "Elm", "Fir", "Oak", "Pine", "Yew"]


def shop(seed=0, bias=0):
    rng = np.random.default_rng(seed)
    usual = 200 + 15 * DAYS.day_of_week.to_numpy() + rng.normal(0, 25, len(DAYS))
    table = pd.DataFrame({"day": DAYS, "y": usual + rng.normal(0, 12, len(DAYS)), "m": usual + bias})
    return table.assign(poor=rng.normal(245, 60, len(DAYS)))


def chain():
    """Return eight shops, in the last two of which the model runs far too high."""
    biases = {"Pine": 35, "Yew": 45}
    return pd.concat([shop(seed, biases.get(name, 0)).assign(shop=name) for seed, name in enumerate(SHOPS)])


def page(table, **keys):
    return report.evaluate(table, "y", formats="md", **KEYS | keys).markdown


def test_the_page_says_how_many_windows_how_far_ahead_and_what_is_assumed():
    text = page(shop(), validation={"test_windows": 6, "gap": 2})
    assert "We replayed 6 past rounds" in text
    assert "between 3 days and 9 days ahead" in text
    assert "for “m” we can only assume that" in text

    fitted = page(shop(), models={"fitted": LINEAR}, features=["m"], derive={"lags": [7]})
    assert "up to 7 days ahead" in fitted
    assert "We assume that “m” is known in advance" in fitted
    assert "we can only assume" not in fitted


def test_a_forecast_that_leaks_is_not_said_to_use_only_the_past():
    text = page(shop().assign(till=shop()["y"] * 1.2), models={"fitted": LINEAR}, features=["till"])
    assert "We replayed" in text
    assert "known at the time" not in text


def test_the_costs_leave_out_the_margin_and_the_page_says_what_it_would_save():
    table = shop()
    table["m"] = table["y"] + np.random.default_rng(1).normal(-3, 4, len(table))
    text = page(table, costs={"over": 1, "under": 4}, validation={"folds": 4, "test_windows": 12})
    assert "The costs on this page include no safety margin" in text
    assert "each unit too low costs €4, and one too high only €1" in text
    margin, saving = re.search(r"Adding a safety margin of ([\d.]+) to each figure .* about €([\d,]+)", text).groups()
    errors = (table["m"] - table["y"]).tail(84)
    yearly_costs = [365 * np.maximum(error, -4 * error).mean() for error in (errors, errors + float(margin))]
    assert float(saving.replace(",", "")) == pytest.approx(yearly_costs[0] - yearly_costs[1], rel=0.05)


def test_an_advised_baseline_can_be_worked_out_by_hand():
    table = shop()
    built = report.evaluate(table, "y", formats="md", **KEYS | {"models": {"m": {"column": "poor"}}})
    assert built.advice.option == "seasonal_mean"
    assert "the average for the same day of the week over the last 8 weeks" in built.markdown
    by_hand = pd.concat([table["y"].shift(7 * weeks) for weeks in range(1, 9)], axis=1).mean(axis=1)
    study = built.results.studies["study"]
    errors = (by_hand - table["y"]).tail(study.rows.test)
    assert study.baselines["seasonal_mean"].test["mae"].value == pytest.approx(errors.abs().mean())


@pytest.mark.parametrize(
    ("frequency", "season", "seasonal", "recent"),
    [
        ("h", None, "Same time the day before", "4 hours"),
        ("15min", 24, "Same as last season", "4 periods"),
        ("D", None, "Same day last week", "4 days"),
        ("B", None, "Same day last week", "4 days"),
        ("D", 10, "Same as last season", "4 days"),
        ("W", None, "Same time last year", "4 weeks"),
        ("QS", None, "Same time last year", "4 quarters"),
    ],
)
def test_the_baselines_are_named_by_the_calendar(frequency, season, seasonal, recent):
    table = shop().assign(day=pd.date_range("1990-01-01", periods=len(DAYS), freq=frequency))
    study = study_results(table, season=season, **KEYS)
    say = Translator("en", "EUR").for_study(study, task_of(study))
    assert say.label("seasonal") == seasonal
    assert say.label("recent_mean") == f"Average of the last {recent}"


def test_the_error_in_each_window_is_printed(tmp_path):
    table = shop()
    text = page_text(build_and_verify(tmp_path, data=table, validation={"test_windows": 5}, **KEYS).html)
    printed = re.search(r"Table \d+ Error in each window(.*?)Amounts are in", text)[1]
    for start in range(105, 140, 7):
        window = table[start : start + 7]
        mae = float(re.search(rf"Test {DAYS[start].day} {DAYS[start]:%b} 2026 \d+ \w+ 2026 ([\d.]+)", printed)[1])
        assert mae == pytest.approx(mean_absolute_error(window["y"], window["m"]), abs=0.05)
    assert "The data has 1 series." in text


def test_a_baseline_that_had_no_trend_yet_is_explained(tmp_path):
    rng = np.random.default_rng(0)
    steps = np.arange(104)
    usual = 300 + 3 * steps + 90 * np.sin(2 * np.pi * steps / 52)
    weeks = pd.date_range("2024-01-01", periods=104, freq="W-MON")
    table = pd.DataFrame({"day": weeks, "y": usual + rng.normal(0, 8, 104), "m": usual})
    keys = KEYS | {"horizon": 13, "validation": {"folds": 1, "test_windows": 3}}
    built = build_and_verify(tmp_path, data=table, **keys)
    # The first window starts after exactly 52 weeks, so no week before it has one a year earlier.
    assert [window.lacks_trend for window in built.results.studies["s"].forecast.windows] == [True, False, False, False]
    text = page_text(built.html)
    assert "In window 1 it did not have that yet" in text
    assert "Residuals of “m” over time" in text
    assert "Cross-validation" not in text


def test_the_page_says_why_a_closer_forecast_can_cost_more():
    table = shop()
    noise = np.random.default_rng(1).normal(0, 5, (2, len(table)))
    table = table.assign(m=table["y"] + 12 + noise[0], today=table["y"] - 8 + noise[1])
    keys = {"baselines": {"today": {"column": "today"}}, "incumbent": "today", "costs": {"over": 1, "under": 4}}
    text = page(table, validation={"folds": 0}, **keys)
    assert "the closer one costs more, because it errs more on the low side" in text


@pytest.mark.parametrize("anonymous", [False, True])
def test_a_panel_charts_its_worst_series_and_gives_the_share_that_it_wins(tmp_path, anonymous):
    table = chain()
    built = build_and_verify(tmp_path, data=table, series=["shop"], anonymous=anonymous, **KEYS)
    charts = built.results.studies["s"].forecast.worst_series_charts
    worst_two = ["#8", "#7"] if anonymous else ["Yew", "Pine"]
    assert [chart.series for chart in charts[:2]] == worst_two
    assert [len(chart.time) for chart in charts] == [60] * 4
    latest = table[table["shop"] == "Yew"].tail(60)
    assert charts[0].truth == pytest.approx(latest["y"].tolist())
    assert charts[0].forecasts["m"] == pytest.approx(latest["m"].tolist())

    text = page_text(built.html)
    assert all(f"Series “{name}”: “m” costs more than the baseline" in text for name in worst_two)
    assert text.count("still costs less than the baseline") >= 2
    assert "in 75% of the series tested" in text
    assert ("75% of the series (one for each “shop”)" in text) != anonymous
    assert ("Yew" in text + (built.folder / "results.json").read_text("utf-8")) != anonymous
