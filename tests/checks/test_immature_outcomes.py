"""The check for newest rows that are negatives only so far, and its difference from a real decline."""

import re
import tomllib

import numpy as np
import pytest

import report
from tests.support import LOGISTIC, study_results
from tests.worlds.follow_up import dated_outcomes

COSTS = {"false_positive": 1, "false_negative": 8}
LIVE = {"costs": COSTS, "incumbent": "live", "baselines": {"live": {"column": "p", "threshold": 0.111}}}
BY_QUARTER = {"period": {"column": "opened", "every": "quarter"}}


def loans(ages, factors, rows=20_000, **keys):
    """Return loans whose rate of default is the score times a factor, which is interpolated by age in months."""
    return dated_outcomes(np.random.default_rng(0), rows, lambda age: np.interp(age, ages, factors), **keys)


def test_a_slide_to_zero_fails_and_the_delay_that_it_suggests_mends_the_study():
    table = loans([0, 18], [0, 1])
    built = report.evaluate(table, target="y", **LIVE, **BY_QUARTER)
    assert built.advice.action == "mend"
    assert 'target = { event = "y", duration = ' in built.markdown
    remedy = tomllib.loads(re.search(r"period = \{.*?\}", built.markdown)[0])
    assert remedy["period"]["every"] == "quarter"

    mended = study_results(table, **LIVE, **remedy)
    assert (mended.advice.action, mended.findings["outcomes_immature"].status) == ("keep", "passed")
    assert mended.positive_rate == pytest.approx(table["p"].mean(), abs=0.008)


@pytest.mark.parametrize(
    "keys",
    [
        LIVE,
        {"costs": COSTS, "models": {"m": LOGISTIC}},
        {"loss": "brier", "models": {"m": {"column": "p"}}},
        {"costs": COSTS, "models": {"m": {"column": "p"}}, "prevalence": 0.03, "validation": {"time": "opened"}},
    ],
)
def test_the_slide_is_found_without_periods_in_any_study_of_two_classes(keys):
    assert study_results(loans([0, 18], [0, 1]), **keys).findings["outcomes_immature"].status == "failed"


def test_a_long_table_is_thinned_without_changing_its_rates():
    table = loans([0, 18], [0, 1], rows=150_000)
    finding = study_results(table, **LIVE).findings["outcomes_immature"]
    assert finding.status == "failed"
    assert finding.measured["older_rate"] == pytest.approx(table["p"].mean(), abs=0.005)


@pytest.mark.parametrize(("ages", "factors"), [([9, 9.01], [0.15, 1]), ([0, 24], [0.4, 1])])
def test_a_real_fall_is_reported_as_a_decline(ages, factors):
    study = study_results(loans(ages, factors), **LIVE, **BY_QUARTER)
    assert study.findings["outcomes_immature"].status == "passed"
    assert "decline" in study.advice.attention


def test_a_slide_that_the_scores_foresee_passes():
    study = study_results(loans([0, 18], [0, 1], scores_know=True), **LIVE)
    assert study.findings["outcomes_immature"].status == "passed"


def test_an_accepted_slide_is_reported_as_a_decline():
    accept = {"outcomes_immature": "We stopped lending to risky firms."}
    study = study_results(loans([0, 18], [0, 1]), **LIVE, **BY_QUARTER, accept=accept)
    assert study.advice.action != "mend"
    assert "decline" in study.advice.attention
