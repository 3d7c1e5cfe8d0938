"""Where the test is by time, the range of a saving allows for how it varied between periods."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from report.stats.random_effects import predict_next_period
from tests.support import COSTS, build_and_verify, page_text, study_results

ROWS_PER_YEAR = 1500
FIXED = {
    "costs": COSTS,
    "models": {"model": {"column": "model", "threshold": 0.5}},
    "baselines": {"rival": {"column": "rival", "threshold": 0.5}},
}
BY_TIME = FIXED | {"validation": {"time": "year", "test": 2 / 7}}
STEADY = [0.8] * 7
ERRATIC = [0.9, 0.45, 0.85, 0.5, 0.55, 0.8, 0.8]


def yearly_table(recalls, rival_recalls=0.6):
    """Return a table with these recalls of `model` and `rival` in each year. Neither raises a false alarm."""
    year = np.arange(len(recalls)).repeat(ROWS_PER_YEAR)
    y = (np.arange(len(year)) % 5 == 0).astype(int)
    rng = np.random.default_rng(3)
    table = pd.DataFrame({"year": 2010 + year, "y": y})
    for name, by_year in {"model": recalls, "rival": np.broadcast_to(rival_recalls, len(recalls))}.items():
        is_caught = rng.random(len(year)) < np.asarray(by_year)[year]
        table[name] = 0.1 + 0.8 * y * is_caught
    return table


def yearly_savings(table):
    row_savings = COSTS["false_negative"] * ((table["model"] > 0.5).astype(int) - (table["rival"] > 0.5))
    return row_savings.groupby(table["year"]).mean().to_numpy()


def test_an_erratic_lead_is_not_adopted_and_its_range_is_the_textbook_prediction_interval():
    table = yearly_table(ERRATIC)
    study = study_results(table, **BY_TIME)
    savings = yearly_savings(table) * study.rows.test
    half_width = stats.t.ppf(0.975, 6) * savings.std(ddof=1) * np.sqrt(1 + 1 / 7)

    over_time = study.verdict.over_time["rival"]
    assert [period.saving.value for period in over_time.periods] == pytest.approx(savings)
    assert [(period.span.first, period.in_test) for period in over_time.periods[4:6]] == [(2014, False), (2015, True)]
    assert study.advice.saving.value == pytest.approx(savings[-2:].mean())
    # The textbook's interval is for an observed value, and so a little wider than that of a true one.
    assert study.advice.saving.low == pytest.approx(savings.mean() - half_width, abs=0.03 * half_width)
    assert (study.advice.action, study.verdict.unsteady, study.verdict.rows_needed) == ("wait", True, None)
    assert study_results(table[table["year"] >= 2015], **FIXED).advice.action == "adopt"


def test_a_steady_lead_keeps_the_range_of_its_test_rows():
    table = yearly_table(STEADY)
    study = study_results(table, **BY_TIME)
    test_alone = study_results(table[table["year"] >= 2015], **FIXED, validation={"time": "year", "test": 1.0})
    assert study.advice.action == "adopt"
    assert study.verdict.over_time["rival"].next_period is None
    assert study.advice.saving == test_alone.advice.saving
    assert not test_alone.verdict.over_time


def test_a_growing_lead_is_adopted_and_a_shrinking_one_is_not():
    recalls = np.linspace(0.65, 0.98, 7)
    growing = study_results(yearly_table(recalls), **BY_TIME)
    shrinking = study_results(yearly_table(recalls[::-1]), **BY_TIME)
    assert (growing.advice.action, growing.verdict.over_time["rival"].trend) == ("adopt", "rising")
    assert (shrinking.advice.action, shrinking.verdict.over_time["rival"].trend) == ("wait", "falling")


def test_a_lead_that_is_proven_in_every_period_is_adopted_however_much_it_swings():
    study = study_results(yearly_table([1, 0.72, 1, 0.72, 1, 0.72, 0.72]), **BY_TIME)
    over_time = study.verdict.over_time["rival"]
    assert (study.advice.action, over_time.unanimous) == ("adopt", True)
    assert study.verdict.savings["rival"].low <= min(period.saving.low for period in over_time.periods)


def test_good_earlier_periods_prove_nothing():
    study = study_results(yearly_table([0.95] * 5 + [0.6] * 2), **BY_TIME)
    assert study.advice.action == "wait"
    assert not study.verdict.unsteady


def test_a_good_past_does_not_hide_that_the_incumbent_now_loses():
    options = {"baselines": FIXED["baselines"] | FIXED["models"], "models": {}, "incumbent": "model"}
    study = study_results(yearly_table([0.95, 0.7, 0.95, 0.7, 0.95, 0.4, 0.4]), **BY_TIME | options)
    assert study.incumbent.over_time["rival"].next_period.high > 0
    assert (study.advice.action, study.advice.option) == ("use_baseline", "rival")


def test_the_headline_after_a_decline_agrees_with_the_advice():
    table = yearly_table([0.95, 0.3, 0.95, 0.3, 0.95, 0.99, 0.72])
    table["date"] = pd.to_datetime(table.pop("year").astype(str) + "-01-01")
    keys = FIXED | {"validation": {"time": "date", "test": 2 / 7}, "period": {"column": "date", "every": "year"}}
    study = study_results(table, **keys)
    assert study.advice.since == "2016-01-01"
    assert study.advice.action == "wait"
    assert study.advice.saving.low < 0 < study.advice.saving.value


def test_a_random_split_has_no_periods():
    study = study_results(yearly_table(ERRATIC), **FIXED, validation={"time": False, "test": 0.25})
    assert not study.verdict.over_time


def test_weights_and_running_costs_are_in_each_period():
    table = yearly_table(ERRATIC).assign(cases=lambda rows: 1.5 + rows.index % 2)
    model = FIXED["models"]["model"] | {"running_cost": {"amount": 0.1, "per": "row"}}
    study = study_results(table, **BY_TIME | {"models": {"model": model}}, weight="cases")
    caught = (table["model"] > 0.5).astype(int) - (table["rival"] > 0.5)
    in_2010 = table["year"] == 2010
    expected = COSTS["false_negative"] * np.average(caught[in_2010], weights=table["cases"][in_2010]) - 0.1
    first = study.verdict.over_time["rival"].periods[0]
    assert first.saving.value == pytest.approx(expected * study.rows.n_test_cases)
    assert first.rows == 2 * ROWS_PER_YEAR


def test_a_trend_has_the_prediction_interval_of_a_regression():
    means = np.array([1.0, 2.4, 2.9, 4.3, 4.8, 6.2])
    prediction = predict_next_period(means, np.zeros(6), np.ones(6), 0.95)
    line = stats.linregress(np.arange(6), means)
    residuals = means - line.intercept - line.slope * np.arange(6)
    leverage = 1 / 6 + 3.5**2 / 17.5
    half_width = stats.t.ppf(0.975, 4) * np.sqrt(residuals @ residuals / 4 * (1 + leverage))
    centre = line.intercept + 6 * line.slope
    assert prediction.interval == pytest.approx((centre - half_width, centre + half_width))


@pytest.mark.parametrize(
    ("recalls", "expected"),
    [
        (ERRATIC, ["in 4 of them", "The range allows for such changes.", "the next period could bring a loss"]),
        (STEADY, ["in every one. It gained between €", "The periods differ no more than chance would explain."]),
    ],
)
def test_the_documents_show_the_periods_and_the_build_verifies(tmp_path, recalls, expected):
    scenarios = {"dearer": {"false_negative": 60}}
    build = build_and_verify(tmp_path, data=yearly_table(recalls), **BY_TIME, scenarios=scenarios)
    assert [sentence for sentence in expected if sentence not in build.markdown] == []
    assert "does not cover changes" not in build.markdown
    assert "How steady is the saving?" in page_text(build.html)
    study = build.results.studies["s"]
    assert study.scenarios["dearer"].outcome == study.verdict.outcome
