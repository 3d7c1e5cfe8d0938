"""A target that is an event within some time: its weights, its refusals, and its way through every command."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import CensoredData, ecdf
from sklearn.metrics import brier_score_loss, roc_auc_score

import report
from report.archive.assumptions import assumption_faults
from report.errors import InputError
from tests.project import run_cli
from tests.support import LOGISTIC, build_and_verify, page_text, study_results
from tests.terminal import run_in_terminal
from tests.worlds.follow_up import HORIZON, TARGET, cohort

COSTS = {"false_positive": 4, "false_negative": 6}
SCORED = {"target": TARGET, "costs": COSTS, "models": {"m": {"column": "p", "threshold": 0.4}}}
FITTED = SCORED | {"models": {"m": LOGISTIC}}


def dated_cohort(rows=1500, **world):
    return cohort(np.random.default_rng(0), rows, **world).drop(columns="truth")


def undated_cohort(rows=1500, **world):
    return dated_cohort(rows, **world).drop(columns="opened")


def survival(durations, has_ended):
    """Return SciPy's Kaplan-Meier curve as a function."""
    return ecdf(CensoredData.right_censored(durations, ~has_ended)).sf.evaluate


def kaplan_meier_risk(table):
    return 1 - survival(table["months"], table["event"] == 1)(HORIZON)


def is_censored(table):
    return (table["event"] == 0) & (table["months"] < HORIZON)


def test_the_metrics_are_weighted_by_the_inverse_probability_of_being_followed():
    table = undated_cohort()
    study = study_results(table, **SCORED)
    known = table[~is_censored(table)]
    weights = 1 / survival(table["months"], table["event"] == 0)(np.minimum(known["months"], HORIZON))
    y = (known["event"] == 1) & (known["months"] <= HORIZON)
    metrics = study.models["m"].test
    assert metrics["auc"].value == pytest.approx(roc_auc_score(y, known["p"], sample_weight=weights))
    assert metrics["brier"].value == pytest.approx(brier_score_loss(y, known["p"], sample_weight=weights))
    assert metrics["cost"].value == pytest.approx(weights @ np.where(known["p"] >= 0.4, 4 * ~y, 6 * y))
    assert (study.rows.total, study.rows.censored, study.rows.dropped) == (1500, is_censored(table).sum(), 0)


def test_with_tied_durations_the_rate_is_the_kaplan_meier_risk():
    table = undated_cohort()
    table["months"] = np.ceil(table["months"] / 3) * 3
    study = study_results(table, **SCORED)
    assert study.positive_rate == pytest.approx(kaplan_meier_risk(table))
    assert study.rows.n_test_cases == pytest.approx(len(table))


@pytest.mark.parametrize("key", ["weight", "count"])
def test_weights_and_counts_give_the_risk_of_the_table_written_out(key):
    table = undated_cohort(600).assign(n=np.arange(600) % 3 + 1)
    written_out = table.loc[table.index.repeat(table["n"])]
    study = study_results(table, **SCORED, **{key: "n"})
    assert study.positive_rate == pytest.approx(kaplan_meier_risk(written_out))
    counted = written_out if key == "count" else table
    assert (study.rows.total, study.rows.censored) == (len(counted), is_censored(counted).sum())


def test_a_sample_of_a_long_table_estimates_its_risk(tmp_path):
    table = undated_cohort(20_000, level=-2.5)
    table.to_csv(tmp_path / "long.csv", index=False)
    study = study_results({"path": tmp_path / "long.csv", "max_rows": 5000}, **SCORED)
    assert study.rows.sampled < 6000
    assert study.positive_rate == pytest.approx(kaplan_meier_risk(table), abs=0.01)
    assert study.rows.censored == pytest.approx(is_censored(table).sum(), rel=0.05)


def test_the_event_may_be_a_word_beside_blanks_and_be_judged_by_a_loss():
    table = undated_cohort()
    worded = table.assign(event=table["event"].map({1: "relapse"}))
    keys = {"empty": "well", "positive": "relapse", "loss": "brier", "models": {"m": {"column": "p"}}}
    study = study_results(worded, target=TARGET, **keys)
    expected = study_results(table, **SCORED).models["m"].test["brier"].value
    assert study.models["m"].cost_per_row == pytest.approx(expected)


def test_the_duration_is_no_feature_and_no_function_sees_it():
    def risk(rows):
        assert list(rows.columns) == ["x", "p"]
        return rows["p"].to_numpy()

    study = study_results(undated_cohort(), **FITTED | {"models": {"m": LOGISTIC, "f": {"estimator": risk}}})
    assert study.method.features == ["x", "p"]
    assert study.models["f"].test["auc"].value > 0.65


def first_duration(value):
    return lambda table: table.assign(months=table["months"].mask(table.index == 0, value))


@pytest.mark.parametrize(
    ("change", "keys", "message"),
    [
        (first_duration(-2), {}, r"target.duration: 'months' is -2 in row 1\b"),
        (first_duration(np.nan), {}, "target.duration: 'months' is empty in row 1"),
        (None, {"target": TARGET | {"duration": "weeks"}}, "target.duration: column 'weeks' is not in"),
        (None, {"target": TARGET | {"within": 47}}, r"target.within: too few cases .* Write \d\d or less"),
        (None, {"target": TARGET | {"within": 1e-6}}, "target.within: no event happens"),
        (None, {"target": TARGET | {"within": "2y"}}, "within.*: write a number above 0"),
        (None, {"target": {"event": "event", "duration": "months"}}, "target.*within.*is required"),
        (lambda table: table.assign(event=table.index % 3), {}, "target.event: 'event' has the values"),
        (None, FITTED | {"features": ["x", "months"]}, "features: 'months' is the target's duration"),
        (None, {"models": {"m": {"rule": "months < 9"}}}, "models.m: 'months' is the target's duration"),
        (None, {"prevalence": 0.1}, "prevalence.*cannot go with a target that has a duration"),
    ],
)
def test_what_would_give_wrong_figures_is_refused(change, keys, message):
    table = undated_cohort()
    with pytest.raises(InputError, match=message):
        study_results(change(table) if change else table, **SCORED | keys)


def test_the_horizon_that_a_refusal_suggests_is_accepted():
    table = undated_cohort()
    with pytest.raises(InputError) as refusal:
        study_results(table, **SCORED | {"target": TARGET | {"within": 100}})
    within = float(str(refusal.value).partition("Write ")[2].split()[0])
    assert study_results(table, **SCORED | {"target": TARGET | {"within": within}}).rows.censored


def test_a_date_that_nothing_needs_costs_no_rows():
    table = dated_cohort()
    study = study_results(table, **SCORED)
    assert (study.method.time, study.rows.total) == (None, len(table))
    assert study.positive_rate == pytest.approx(kaplan_meier_risk(table))


def test_each_period_has_its_own_risk_and_the_newest_are_pending():
    table = dated_cohort(6000, longest=60, leaving=0.02)
    study = study_results(table, **SCORED, period={"column": "opened", "every": "year"})
    is_old = table["opened"] <= table.loc[table["months"] >= HORIZON, "opened"].max()
    years = table[is_old].groupby(table["opened"].dt.year)
    assert study.rows.pending == (~is_old).sum()
    assert study.positive_rate == pytest.approx(sum(len(y) * kaplan_meier_risk(y) for _, y in years) / is_old.sum())
    assert (study.advice.action, study.advice.attention) == ("adopt", [])


def test_a_fitted_model_is_tested_on_the_latest_rows_that_could_reach_the_horizon():
    table = dated_cohort(4000)
    study = study_results(table, **FITTED)
    assert study.method.split == "time"
    assert study.positive_rate == pytest.approx(table["p"].mean(), abs=0.06)
    assert study.advice.action == "adopt"


def test_a_feature_that_tells_who_is_censored_fails_a_check_until_it_is_excluded():
    keys = FITTED | {"validation": {"time": False}}
    finding = study_results(dated_cohort(), **keys).findings["censoring_uneven"]
    assert (finding.status, finding.measured["features"]) == ("failed", ["opened"])
    assert study_results(dated_cohort(), **keys, exclude=["opened"]).findings["censoring_uneven"].status == "passed"


def test_the_report_counts_the_censored_and_verify_holds_the_config_to_its_horizon(tmp_path):
    table = undated_cohort()
    build = build_and_verify(tmp_path, data=table, **SCORED)
    text = page_text(build.html)
    assert f"For {is_censored(table).sum()} of the 1,500 cases, the follow-up ended" in text
    assert "We assume that censoring is unrelated to risk." in text

    config = json.loads((build.folder / "config.json").read_text())
    config["studies"]["s"]["time_to_event"]["within"] = 12
    (fault,) = assumption_faults(config, build.results, "s", None)
    assert "target.within is 12 in the archived config, and 24" in fault


def test_new_rows_need_neither_the_event_nor_the_duration():
    built = report.evaluate(undated_cohort(), **FITTED, features=["x"])
    decided = built.apply(pd.DataFrame({"x": [-3.0, 3.0]}))
    assert list(decided["decision"]) == ["pass", "act"]


def run_init(folder, table, target):
    table.to_csv(folder / "cases.csv", index=False)
    done = run_cli("init", folder / "cases.csv", "--target", target, "--output", folder / "r.toml", "--no-input")
    assert done.code == 0, done.err
    return (folder / "r.toml").read_text()


def test_init_uses_an_evident_duration_and_the_commands_take_its_config(tmp_path):
    table = undated_cohort(500, level=1).rename(columns={"months": "os_months"}).drop(columns="x")
    table["status"] = table.pop("event") + 1  # The event, coded 2, is the commoner class.
    config = run_init(tmp_path, table, "status")
    assert '\ntarget = { event = "status", duration = "os_months", within = 24 }' in config
    assert '\npositive = "2"' in config

    n_censored = ((table["status"] == 1) & (table["os_months"] < 24)).sum()
    assert f"censored  {n_censored} of 500 rows" in run_cli("check", tmp_path / "r.toml").out
    assert run_cli("build", tmp_path / "r.toml", "--output", tmp_path / "out", "--format", "json").code == 0
    assert run_cli("verify", tmp_path / "out").code == 0


def test_init_only_offers_a_duration_that_could_be_a_feature(tmp_path):
    config = run_init(tmp_path, undated_cohort().rename(columns={"months": "tenure", "event": "churn"}), "churn")
    assert '\ntarget = "churn"' in config
    assert '\n# target = { event = "churn", duration = "tenure", within = ' in config


def test_init_asks_for_the_horizon_until_it_gets_one_that_is_reached(tmp_path):
    undated_cohort().rename(columns={"months": "tenure", "event": "churn"}).to_csv(tmp_path / "t.csv", index=False)
    answers = [("Within", "a year"), ("Within", "60"), ("Within", "12")]
    code, shown = run_in_terminal("init", "t.csv", "--target", "churn", answers=answers, cwd=tmp_path)
    assert code == 0
    assert "too few cases were followed" in shown
    assert '\ntarget = { event = "churn", duration = "tenure", within = 12 }' in (tmp_path / "report.toml").read_text()


def test_init_does_not_take_the_term_of_a_loan_for_a_duration(tmp_path):
    table = undated_cohort().drop(columns="months")
    is_bad = table.pop("event") == 1
    terms = 6 * np.random.default_rng(1).integers(1, 11, len(table))
    table = table.assign(status=np.where(is_bad, "bad", "good"), time=np.where(is_bad, terms.clip(24), terms))
    assert "within" not in run_init(tmp_path, table, "status")
