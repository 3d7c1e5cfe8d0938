"""What the checks say: to the manager on the decision page, and to the analyst in the chapter."""

import re
import tomllib

import numpy as np
import pandas as pd
import pytest

from report.language import Translator
from report.render.wording.findings import finding_text
from tests.support import COSTS, LOGISTIC, build_and_verify, evaluate_study, page_text, scored_table, study_results
from tests.worlds.loans import loans_with_pending_outcomes

FITTED = {"costs": COSTS, "features": ["x"], "models": {"m": LOGISTIC}}
SCORED = {"costs": COSTS, "models": {"m": {"column": "p"}}}


def describe(code, table, **keys):
    """Return the sentences of a finding, which must have been raised."""
    evaluated = evaluate_study(table, **keys)
    study = evaluated.study
    assert study.findings[code].status in ("warning", "failed")
    return finding_text(code, study, Translator("en", "EUR").for_study(study, evaluated.predictions.spec.task))


def dated_table():
    table = scored_table(1000)
    return table.assign(day=pd.Timestamp("2025-01-01") + pd.to_timedelta(table.index // 4, "D"))


def test_the_checks_that_passed_are_listed_as_problems_that_were_not_found(tmp_path):
    build = build_and_verify(tmp_path, data=scored_table(), **SCORED | {"costs": None})
    not_found = re.search(r"No sign of (.*?)\.", page_text(build.html))[1]
    assert "inverted scores" in not_found
    assert " or " in not_found
    assert "missing costs" not in not_found
    assert "Warning · Missing costs" in page_text(build.html)


@pytest.mark.parametrize(("test", "is_random"), [("noise > 0.7", False), ("cross", True)])
def test_a_split_that_ignores_time_is_described_as_it_is_and_its_remedy_works(test, is_random):
    text = describe("time_ignored", dated_table(), validation={"test": test}, **FITTED)
    assert ("at random" in text.cause) == is_random
    assert ("noise > 0.7" in text.cause) != is_random
    remedy = tomllib.loads(re.search(r'validation\.time = "\w+"', text.remedy)[0])
    assert study_results(dated_table(), **remedy, **FITTED).findings["time_ignored"].status == "passed"


def test_a_broken_feed_is_told_with_its_column_its_date_and_the_share_flagged():
    table, _ = loans_with_pending_outcomes(np.random.default_rng(0), broken_feed=lambda debt: 0 * debt)
    live = {"live": {"column": "p", "threshold": 0.143}}
    text = describe("drift", table, costs=COSTS, incumbent="live", baselines=live)
    assert "a sharp change in “debt” since 1 November 2025" in text.caveat
    flagged = table["p"] >= 0.143
    expected = [flagged[table["y"].notna()].mean(), flagged[table["month"].eq(12) & table["y"].isna()].mean()]
    shares = [float(share) / 100 for share in re.findall(r"([\d.]+)%", text.caveat)]
    assert shares == pytest.approx(expected, abs=0.0005)
    assert "Have the data checked" in text.next_step
    known = table["y"].dropna()
    acting_is_cheaper = COSTS["false_positive"] * (1 - known).sum() < COSTS["false_negative"] * known.sum()
    assert ("“Act on every case”" if acting_is_cheaper else "“Do nothing”") in text.next_step


FAULTS = {
    "target_leak": (lambda table: table.assign(x=table["y"] + table["noise"] / 10), FITTED),
    "score_inverted": (lambda table: table.assign(p=1 - table["p"]), SCORED),
    "outcomes_blank": (
        lambda table: table.assign(y=table["y"].mask(table["y"].eq(0) & (table["noise"] < 0.6))),
        SCORED,
    ),
    "hindsight": (
        lambda table: table,
        SCORED | {"models": {"a": {"column": "p"}, "b": {"column": "noise"}}, "validation": {"test": 1.0}},
    ),
}


@pytest.mark.parametrize("code", FAULTS)
def test_only_the_analyst_is_given_config_keys(code):
    plant_fault, keys = FAULTS[code]
    text = describe(code, plant_fault(scored_table()), **keys)
    assert " = " in text.remedy
    for sentence in (text.cause, text.caveat, text.next_step):
        assert sentence
        assert not re.search(r" = |\w[._]\w*[a-z]", sentence)
