"""Protected groups."""

import re

import numpy as np
import pytest

import report
from tests.support import COSTS, LOGISTIC, build_and_verify, page_text, scored_table, study_results

FIXED = {"costs": COSTS, "models": {"m": {"column": "p", "threshold": 0.2}}}


def applicants(penalty, rows=6000):
    table = scored_table(rows).assign(sex=np.random.default_rng(1).choice(["F", "M"], rows))
    odds = table["p"] / (1 - table["p"]) * np.where(table["sex"] == "F", penalty, 1)
    return table.assign(p=odds / (1 + odds))


def page(table, tmp_path, **keys):
    study = {"kind": "classification", "data": table, "target": "y", **keys}
    return report.build(report.Config(studies={"s": study}), output=tmp_path, formats=["html"]).html.read_text("utf-8")


@pytest.mark.parametrize(("favourable", "group"), [("pass", "F"), ("act", "M")])
def test_the_group_that_is_favoured_least_is_named(favourable, group):
    table = applicants(5)
    study = study_results(table, protected=["sex"], favourable=favourable, **FIXED)
    shares = ((table["p"] >= 0.2) == (favourable == "act")).groupby(table["sex"]).mean()
    finding, groups = (
        study.findings["unequal_treatment"],
        {own.label: own for own in study.models["m"].treatment["sex"]},
    )
    assert (finding.status, finding.measured["group"]) == ("warning", group)
    assert finding.measured["ratio"] == pytest.approx(shares.min() / shares.max())
    assert groups[group].ratio.low < finding.measured["ratio"] < groups[group].ratio.high < 0.8
    assert groups["F"].actual_to_expected.high < 0.7 < groups["M"].actual_to_expected.low


@pytest.mark.parametrize(("penalty", "rows"), [(1, 6000), (1.3, 60_000), (3, 60)])
def test_equal_treatment_a_small_gap_and_chance_raise_nothing(penalty, rows):
    study = study_results(applicants(penalty, rows), protected=["sex"], **FIXED)
    assert study.findings["unequal_treatment"].status == "passed"


def selective_admissions():
    """Return applicants of whom few are admitted, so that only the rates of admission are far apart."""
    table = applicants(0.4)
    keys = {
        "costs": {"false_positive": 20, "false_negative": 30},
        "protected": ["sex"],
        "unit": ["applicant", "applicants"],
        "actions": {"act": "admit", "pass": "reject"},
        "models": {"m": {"column": "p", "threshold": 0.4}},
    }
    return table, keys, (table["p"] >= 0.4).groupby(table["sex"]).mean()


def test_both_decisions_are_checked_unless_the_config_names_the_favourable_one(tmp_path):
    table, keys, admitted = selective_admissions()
    build = build_and_verify(tmp_path, data=table, **keys)
    finding = build.results.studies["s"].findings["unequal_treatment"]
    assert (finding.status, finding.measured["decision"], finding.measured["group"]) == ("warning", "act", "F")
    assert finding.measured["ratio"] == pytest.approx(admitted["F"] / admitted["M"])
    assert "both were checked, and the gap is in “admit”" in page_text(build.html)
    assert "favourable =" not in build.markdown
    rates = re.search(
        r"“admit” for ([\d.]+)% of the applicants in the group “F”, but for ([\d.]+)%", page_text(build.html)
    )
    assert [float(rate) / 100 for rate in rates.groups()] == pytest.approx(admitted.tolist(), abs=0.0005)


def test_naming_the_favourable_decision_checks_that_one_alone(tmp_path):
    table, keys, admitted = selective_admissions()
    build = build_and_verify(tmp_path, data=table, favourable="pass", **keys)
    finding = build.results.studies["s"].findings["unequal_treatment"]
    assert finding.status == "passed"
    assert finding.measured["ratio"] == pytest.approx((1 - admitted["M"]) / (1 - admitted["F"]))
    expected = (
        'The decision “reject” counts as favourable. If people would rather get “admit”, write favourable = "act"'
    )
    assert expected in page_text(build.html)


def test_a_gap_that_breaks_the_rule_both_ways_is_stated_without_a_condition(tmp_path):
    text = page(applicants(5), tmp_path, protected=["sex"], **FIXED)
    assert "whichever decision counts as favourable" in text
    assert "applied to that one alone" not in text


def test_a_protected_column_is_no_feature():
    keys = {"protected": ["sex"], "costs": COSTS, "models": {"m": LOGISTIC}}
    assert "sex" not in study_results(applicants(1, 400), **keys).method.features
    with pytest.raises(report.InputError, match="'sex' is protected"):
        study_results(applicants(1, 400), features=["x", "sex"], **keys)


def test_each_kind_of_error_is_told_with_who_bears_it(tmp_path):
    text = page(applicants(5), tmp_path, segments=["sex"], **FIXED)
    burdens = [part for part in text.split(". ") if "at least a quarter higher" in part]
    assert any("False-alarm rate" in part and "“sex: F”" in part for part in burdens)
    assert any("Miss rate" in part and "“sex: M”" in part for part in burdens)


def test_a_model_that_reads_a_segment_is_said_to(tmp_path):
    text = page(applicants(1, 600), tmp_path, segments=["sex"], features=["x", "sex"], models={"m": LOGISTIC})
    assert "“m” uses “sex” to decide" in text
