"""Dated rows: runs of time, repeated looks, and periods that are cut short."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import report
from report.dataset.periods import find_incomplete_periods
from report.stats.time_blocks import assign_time_blocks
from tests.support import COSTS, LOGISTIC, scored_table, study_results

MONTHLY = {"column": "day", "every": "month"}
FIXED = {"m": {"column": "p", "threshold": 0.15}}


def dated(days, each=30, seed=0):
    return scored_table(days * each, seed).assign(day=np.datetime64("2026-01-01") + np.arange(days * each) // each)


def test_the_interval_covers_the_t_interval_over_six_runs():
    table = dated(60)
    table.loc[table["day"].between("2026-01-11", "2026-01-30"), "y"] = 0
    keys = {"costs": COSTS, "models": FIXED}
    plain, timed = (study_results(table, validation={"test": 1.0} | v, **keys) for v in ({"time": False}, {}))
    saved = np.where(table["p"] >= 0.15, np.where(table["y"], 30, -5), 0).reshape(6, -1).sum(axis=1)
    low, high = stats.t.interval(0.95, 5, saved.mean(), stats.sem(saved))
    figure = timed.models["m"].savings["flag_none"]
    assert (figure.low, figure.high) == pytest.approx((6 * low, 6 * high))
    assert figure.low < plain.models["m"].savings["flag_none"].low
    assert (plain.runs_of_time, timed.runs_of_time) == (None, 6)


def test_runs_keep_a_day_together_and_need_three_dates():
    times = np.datetime64("2026-01-01T00") + np.arange(24 * 12)
    assert (assign_time_blocks(times).reshape(6, -1) == np.arange(6)[:, None]).all()
    assert assign_time_blocks(times[:48]).max() == 5
    assert assign_time_blocks(times[:72]).tolist() == [0] * 24 + [1] * 24 + [2] * 24
    assert assign_time_blocks(times[:48].astype("datetime64[D]")) is None
    assert assign_time_blocks(np.r_[np.zeros(1000), np.arange(1, 12)]).max() == 5


@pytest.mark.parametrize("with_hours", [False, True])
def test_three_dates_are_found_and_give_the_t_interval_over_the_dates(with_hours):
    table = dated(3, each=600)
    table.loc[:599, "p"] = 1 - table["p"]
    if with_hours:
        table["day"] += pd.to_timedelta(table.index % 24, "h")
    study = study_results(table, costs=COSTS, models=FIXED)
    saved = np.where(table["p"] >= 0.15, np.where(table["y"], 30, -5), 0).reshape(3, -1).sum(axis=1)
    expected = 3 * np.array(stats.ttest_1samp(saved, 0).confidence_interval())
    figure = study.models["m"].savings["flag_none"]
    assert (study.method.time, study.runs_of_time) == ("day", 3)
    assert (figure.low, figure.high) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("n_dates", "keys", "is_said"),
    [
        (1, {}, True),
        (2, {}, True),
        (2, {"validation": {"time": "day", "test": 1.0}}, True),
        (3, {}, False),
        (3, {"models": {"m": LOGISTIC}, "features": ["x"]}, False),
        (3, {"models": {"m": LOGISTIC}, "features": ["x"], "validation": {"time": "day"}}, True),
        (4, {"models": {"m": LOGISTIC}, "features": ["x"]}, False),
        (20, {"models": {"m": LOGISTIC}, "features": ["x"]}, False),
    ],
)
def test_page_one_says_when_the_test_has_only_one_or_two_dates(n_dates, keys, is_said):
    table = dated(n_dates, each=1200 // n_dates)
    built = report.evaluate(table, target="y", **{"costs": COSTS, "models": FIXED} | keys)
    assert ("does not cover changes from one period to the next" in " ".join(str(built).split())) == is_said


def test_a_fitted_model_is_tested_on_all_of_three_dates():
    study = study_results(dated(3, each=400), costs=COSTS, models={"m": LOGISTIC}, features=["x"])
    assert (study.method.time, study.method.split, study.runs_of_time) == ("day", "stratified", 3)


def test_a_column_of_three_dates_gives_way_to_one_of_many():
    table = dated(60).assign(snapshot_date=lambda rows: np.datetime64("2020-01-01") + rows.index.to_numpy() % 3)
    study = study_results(table, costs=COSTS, models={"m": LOGISTIC}, features=["x"])
    assert (study.method.time, study.method.split) == ("day", "time")


def test_the_hours_of_two_days_are_still_two_dates():
    table = dated(2, each=600)
    table["day"] += pd.to_timedelta(table.index % 24, "h")
    assert study_results(table, costs=COSTS, models=FIXED).method.too_few_dates


def test_a_table_without_dates_is_not_said_to_have_few():
    assert not study_results(scored_table(), costs=COSTS, models=FIXED).method.too_few_dates


def test_a_change_needs_stronger_proof_where_the_report_looks_again():
    keys = {"costs": COSTS, "models": FIXED, "validation": {"test": 1.0}}
    once = study_results(dated(30), **keys)
    assert once.verdict.level == 0.95
    assert study_results(dated(30), past=[once], **keys).verdict.level == 0.95
    assert study_results(dated(60), past=[once], **keys).verdict.level == 0.99
    live = {"incumbent": "live", "baselines": {"live": {"column": "p", "threshold": 0.3}}}
    watched = study_results(dated(60), period=MONTHLY, **keys, **live)
    assert (watched.verdict.level, watched.incumbent.level) == (0.99, 0.95)


def test_an_open_question_says_how_many_more_periods():
    live = {"incumbent": "live", "baselines": {"live": {"column": "p", "threshold": 0.25}}}
    verdict = study_results(dated(90), costs=COSTS, models=FIXED, period=MONTHLY, **live).verdict
    assert verdict.because == "uncertain"
    assert 2700 + 900 * verdict.periods_needed == pytest.approx(verdict.rows_needed, rel=0.4)


@pytest.mark.parametrize(
    ("times", "short"),
    [
        (pd.date_range("2026-01-01", "2026-03-31"), []),
        (pd.date_range("2026-01-02", "2026-03-30"), ["2026-01-01", "2026-03-01"]),
        (pd.bdate_range("2026-02-02", "2026-05-29"), []),
        (pd.bdate_range("2026-02-02", "2026-05-28"), ["2026-05-01"]),
        (pd.date_range("2026-01-05", "2026-03-30", freq="W-MON"), []),
        (pd.date_range("2026-01-05", "2026-03-23", freq="W-MON"), ["2026-03-01"]),
        (pd.date_range("2026-01-01", "2026-03-01", freq="MS"), []),
        (pd.date_range("2026-01-01", "2026-03-31 23:00", freq="h"), []),
        (pd.date_range("2026-01-01", "2026-03-31 06:00", freq="h"), ["2026-03-01"]),
    ],
)
def test_periods_that_the_dates_cut_short(times, short):
    assert find_incomplete_periods(times.to_numpy(), "month", ()) == short


def test_a_bad_day_of_a_new_month_is_no_decline_and_pending_rows_are_counted():
    table = dated(192, each=60)
    july = table["day"] >= "2026-07-01"
    table.loc[july, "p"] = 1 - table["p"]
    study = study_results(table, costs=COSTS, models=FIXED, period=MONTHLY | {"label_delay": "5d"})
    assert [period.complete for period in study.periods] == [True] * 6 + [False]
    assert study.latest_period.start == "2026-06-01"
    assert [(period.start, period.rows) for period in study.pending] == [("2026-07-01", 300)]
    assert study.verdict.decline is None


def test_a_collapse_that_leaves_the_total_unproven_is_a_decline():
    table = dated(181, each=60)
    late = table["day"] >= "2026-05-01"
    table.loc[late, "p"] = 0.15 + (0.15 - table["p"]).clip(-0.15)
    verdict = study_results(table, costs=COSTS, models=FIXED, period=MONTHLY).verdict
    assert (verdict.because, verdict.decline.since, verdict.decline.pays) == ("uncertain", "2026-05-01", False)
