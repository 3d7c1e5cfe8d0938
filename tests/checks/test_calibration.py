"""The `calibration` check."""

import re

import numpy as np

from report.tasks.binary.details import _jeffreys_p_value
from tests.support import COSTS, build_and_verify, page_text, scored_table, study_results


def test_safe_grades_that_are_three_times_too_low_warn():
    table = scored_table(20_000, rate=0.1)
    table["p"] = table["p"].where(table["p"] > 0.04, table["p"] / 3)
    finding = study_results(table, costs=COSTS, models={"m": {"column": "p"}}).findings["calibration"]
    assert finding.status == "warning"
    assert finding.measured["observed"] > 2 * finding.measured["predicted"]


def test_the_calibration_warning_cites_the_most_significant_gap(tmp_path):
    table = scored_table(3000)
    table["p"] = table["p"].where(table["p"] > 0.25, table["p"] / 8)
    costs = {"action": 4, "false_positive": 1, "false_negative": 40, "success_rate": 0.8}
    build = build_and_verify(tmp_path, data=table, costs=costs, models={"m": {"column": "p", "threshold": 0.25}})
    cited = re.search(
        r"The expected number of positives among them is (\d+), and the actual number is (\d+)\. "
        r"So its probabilities there are too low",
        page_text(build.html),
    )
    assert int(cited[2]) > 4 * int(cited[1])


def test_a_grade_with_a_negative_expected_count_has_a_p_value():
    # Each array holds the sum of the rows' weights, and the sum of their squares.
    assert _jeffreys_p_value(np.array([3.0, 3.0]), np.array([20.0, 20.0]), n_expected=-40.0) == 0
