"""The rows that have no outcome yet."""

import numpy as np
import pytest

import report
from report.archive.integrity import open_build
from tests.archive.test_released import unpacked
from tests.project import forge_result, run_cli
from tests.support import COSTS, LOGISTIC, study_results
from tests.worlds.loans import loans_with_pending_outcomes

LIVE = {"costs": COSTS, "incumbent": "live", "baselines": {"live": {"column": "p", "threshold": 0.143}}}
FITTED = {"costs": COSTS, "features": ["debt", "age", "month"], "models": {"m": LOGISTIC}}


def build_html(table, output, keys=LIVE):
    config = report.Config(studies={"s": {"kind": "classification", "data": table, "target": "y", **keys}})
    return report.build(config, output=output, formats=["html"])


def test_page_one_leads_with_the_break_and_says_how_far_the_outcomes_reach(tmp_path):
    table, _ = loans_with_pending_outcomes(np.random.default_rng(0), broken_feed=lambda debt: 0 * debt)
    text = str(build_html(table, tmp_path))
    assert text.index("Check the data") < text.index("“debt”") < text.index("Keep using")
    assert "1 November 2025" in text
    assert "The outcomes are known up to 30 Jun 2025" in text


def test_the_outlook_counts_each_month_and_follows_the_mix():
    table, risk = loans_with_pending_outcomes(np.random.default_rng(0), 60_000, debt_shift=0.4)
    outlook, pending = study_results(table, **LIVE).outlook, table[table["y"].isna()]
    months = pending.assign(flagged=pending["p"] >= 0.143).groupby("month")["flagged"]
    assert [month.rows for month in outlook] == months.size().tolist()
    assert [month.flagged for month in outlook] == pytest.approx(months.mean().tolist())
    flagged = risk[pending.index[pending["p"] >= 0.143]]
    assert sum(month.saving for month in outlook) == pytest.approx(np.sum(35 * flagged - 5), rel=0.08)


def test_the_outlook_is_net_of_running_costs():
    table, _ = loans_with_pending_outcomes(np.random.default_rng(0))
    paid_model = LIVE["baselines"]["live"] | {"running_cost": {"amount": 0.1, "per": "row"}}
    free = study_results(table, **LIVE).outlook
    paid = study_results(table, **LIVE | {"baselines": {"live": paid_model}}).outlook
    assert len(paid) == 6
    assert [month.saving for month in paid] == pytest.approx([month.saving - 0.1 * month.rows for month in free])


def test_no_saving_is_expected_of_scores_that_left_their_range():
    table, _ = loans_with_pending_outcomes(np.random.default_rng(0), broken_feed=lambda debt: 100 * debt)
    outlook = study_results(table, **FITTED).outlook
    assert (
        [month.withheld for month in outlook] == [month.saving is None for month in outlook] == [False] * 4 + [True] * 2
    )


def loans_scored_low(first_day, last_day="2025-12-31"):
    """Return loans whose scores are stuck at a low but ordinary value between two days."""
    table, _ = loans_with_pending_outcomes(np.random.default_rng(0))
    is_broken = table["day"].between(first_day, last_day)
    return table.assign(p=table["p"].mask(is_broken, table["p"].quantile(0.05)))


AGAINST_FLAGGING_ALL = {
    "costs": {"false_positive": 3, "false_negative": 30},
    "incumbent": "live",
    "baselines": {"live": {"column": "p", "threshold": 0.08}},
}


@pytest.mark.parametrize(
    ("first_day", "last_day", "withheld_months"),
    [
        pytest.param("2025-11-01", "2025-12-31", [11, 12], id="from the start of a month"),
        pytest.param("2025-10-18", "2025-12-31", [10, 11, 12], id="from the middle of a month"),
        pytest.param("2025-08-10", "2025-08-25", [8], id="since repaired"),
    ],
)
def test_no_saving_is_expected_of_a_feed_that_flags_nothing(first_day, last_day, withheld_months, tmp_path):
    build = build_html(loans_scored_low(first_day, last_day), tmp_path, AGAINST_FLAGGING_ALL)
    study = build.results.studies["s"]
    assert study.advice.against == "flag_all"
    assert [int(month.start[5:7]) for month in study.outlook if month.saving is None] == withheld_months
    assert [month.withheld for month in study.outlook] == [month.saving is None for month in study.outlook]
    assert run_cli("verify", tmp_path).code == 0


def test_no_saving_is_expected_of_a_break_in_the_highest_scores_alone():
    table, _ = loans_with_pending_outcomes(np.random.default_rng(0))
    threshold = float(table["p"].quantile(0.95))
    capped = table["p"].mask(table["y"].isna(), table["p"].clip(upper=0.99 * threshold))
    study = study_results(
        table.assign(p=capped), **LIVE | {"baselines": {"live": {"column": "p", "threshold": threshold}}}
    )
    assert study.findings["drift"].measured["broken"]
    assert max(month.psi for month in study.outlook) < 0.25
    assert [month.saving for month in study.outlook] == [None] * 6


def test_chance_withholds_nothing_in_small_months():
    table, _ = loans_with_pending_outcomes(np.random.default_rng(0), 1700)
    outlook = study_results(table, **LIVE).outlook
    assert max(month.psi for month in outlook) > 0.25
    assert not any(month.withheld for month in outlook)


def test_an_older_build_is_read_without_a_saving_that_cannot_be_trusted(tmp_path):
    folder = unpacked("format-2.tar.xz", tmp_path).builds()[-1]
    _, results = open_build(folder)
    assert results.studies["monthly"].outlook[-1].saving > 0
    forge_result(folder, "studies.monthly.outlook.-1.psi", lambda _: 3.0)
    _, results = open_build(folder)
    assert results.studies["monthly"].outlook[-1].saving is None


def test_pending_rows_change_no_verdict():
    table, _ = loans_with_pending_outcomes(np.random.default_rng(0), broken_feed=lambda debt: 0 * debt)
    assert (
        study_results(table, **LIVE).incumbent.saving
        == study_results(table.dropna(subset="y"), **LIVE).incumbent.saving
    )


def test_what_was_expected_is_set_beside_what_came(tmp_path):
    table, risk = loans_with_pending_outcomes(np.random.default_rng(0))
    first = build_html(table, tmp_path)
    later = table.assign(
        y=table["y"].where(table["y"].notna(), 1.0 * (np.random.default_rng(1).random(len(risk)) < risk))
    )
    second = build_html(later, tmp_path)
    outlook, expected = first.results.studies["s"].outlook, second.results.studies["s"].expected
    assert [(month.start, month.expected) for month in expected] == [(month.start, month.saving) for month in outlook]
    last = later[(later["day"] >= "2025-12-01") & (later["p"] >= 0.143)]
    assert expected[-1].came.value == pytest.approx(np.sum(35 * last["y"] - 5))
    assert "Actual saving" in second.html.read_text("utf-8")
    assert run_cli("verify", tmp_path).code == 0
    forge_result(first.folder, "studies.s.outlook.0.saving", lambda saving: 2 * saving)
    assert "outlook" in run_cli("verify", first.folder).out
