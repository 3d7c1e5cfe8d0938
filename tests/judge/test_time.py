"""Dated rows: runs of time, repeated looks, and periods that are cut short."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from report.cases.periods import incomplete
from report.measure.intervals import runs_of
from tests.support import COSTS, scored, study_of

MONTHLY = {"column": "day", "every": "month"}
FIXED = {"m": {"column": "p", "threshold": 0.15}}


def dated(days, each=30, seed=0):
    return scored(days * each, seed).assign(day=np.datetime64("2026-01-01") + np.arange(days * each) // each)


def test_the_interval_covers_the_t_interval_over_six_runs():
    table = dated(60)
    table.loc[table["day"].between("2026-01-11", "2026-01-30"), "y"] = 0
    keys = {"costs": COSTS, "models": FIXED}
    plain, timed = (study_of(table, validation={"test": 1.0} | v, **keys) for v in ({"time": False}, {}))
    saved = np.where(table["p"] >= 0.15, np.where(table["y"], 30, -5), 0).reshape(6, -1).sum(axis=1)
    low, high = stats.t.interval(0.95, 5, saved.mean(), stats.sem(saved))
    figure = timed.models["m"].savings["flag_none"]
    assert (figure.low, figure.high) == pytest.approx((6 * low, 6 * high))
    assert figure.low < plain.models["m"].savings["flag_none"].low
    assert (plain.runs_of_time, timed.runs_of_time) == (None, 6)


def test_runs_keep_a_day_together_and_need_four_dates():
    times = np.datetime64("2026-01-01T00") + np.arange(24 * 12)
    assert (runs_of(times).reshape(6, -1) == np.arange(6)[:, None]).all()
    assert runs_of(times[:48]).max() == 5
    assert runs_of(times[:72].astype("datetime64[D]")) is None
    assert runs_of(np.r_[np.zeros(1000), np.arange(1, 12)]).max() == 5


def test_a_change_needs_stronger_proof_where_the_report_looks_again():
    keys = {"costs": COSTS, "models": FIXED, "validation": {"test": 1.0}}
    once = study_of(dated(30), **keys)
    assert once.verdict.level == 0.95
    assert study_of(dated(30), past=[once], **keys).verdict.level == 0.95
    assert study_of(dated(60), past=[once], **keys).verdict.level == 0.99
    live = {"incumbent": "live", "baselines": {"live": {"column": "p", "threshold": 0.3}}}
    watched = study_of(dated(60), period=MONTHLY, **keys, **live)
    assert (watched.verdict.level, watched.incumbent.level) == (0.99, 0.95)


def test_an_open_question_says_how_many_more_periods():
    live = {"incumbent": "live", "baselines": {"live": {"column": "p", "threshold": 0.25}}}
    verdict = study_of(dated(90), costs=COSTS, models=FIXED, period=MONTHLY, **live).verdict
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
    assert incomplete(times.to_numpy(), "month", ()) == short


def test_a_bad_day_of_a_new_month_is_no_decline_and_pending_rows_are_counted():
    table = dated(192, each=60)
    july = table["day"] >= "2026-07-01"
    table.loc[july, "p"] = 1 - table["p"]
    study = study_of(table, costs=COSTS, models=FIXED, period=MONTHLY | {"label_delay": "5d"})
    assert [period.complete for period in study.periods] == [True] * 6 + [False]
    assert study.latest_period.start == "2026-06-01"
    assert [(period.start, period.rows) for period in study.pending] == [("2026-07-01", 300)]
    assert study.verdict.decline is None


def test_a_collapse_that_leaves_the_total_unproven_is_a_decline():
    table = dated(181, each=60)
    late = table["day"] >= "2026-05-01"
    table.loc[late, "p"] = 0.15 + (0.15 - table["p"]).clip(-0.15)
    verdict = study_of(table, costs=COSTS, models=FIXED, period=MONTHLY).verdict
    assert (verdict.because, verdict.decline.since, verdict.decline.pays) == ("uncertain", "2026-05-01", False)
