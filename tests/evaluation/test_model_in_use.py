"""A model in use: outcomes that it changed, the option that the body explains, and why its saving moved."""

import numpy as np
import pandas as pd
import pytest

import report
from tests.project import forge_result, run_cli
from tests.support import COSTS, scored_table, study_results
from tests.worlds.monthly_orders import six_months_of_orders

LIVE = {"incumbent": "live", "baselines": {"live": {"column": "p", "threshold": 0.2}}}


def test_a_positive_that_was_acted_on_stands_for_those_prevented():
    table = pd.DataFrame({"p": [0.9] * 8 + [0.1] * 4, "y": [1] + [0] * 7 + [1, 0, 0, 0]})
    study = study_results(
        table, acted="p >= 0.2", costs={"action": 5, "false_negative": 30, "success_rate": 0.75}, **LIVE
    )
    assert study.baselines["flag_none"].test["cost"].value == (4 + 1) * 30
    assert study.baselines["live"].test["cost"].value == 8 * 5 + (1 + 1) * 30


def test_the_body_explains_a_kept_incumbent(tmp_path):
    table = scored_table(3000).assign(p=lambda rows: rows["p"] ** 0.5)
    keys = {"kind": "classification", "data": table, "target": "y", "costs": COSTS, "segments": ["region"]}
    keys |= {"incumbent": "live", "baselines": {"live": {"column": "p", "threshold": 0.38}}}
    config = report.Config(name="r", studies={"s": keys | {"models": {"new": {"column": "noise", "threshold": 0.5}}}})
    built = report.build(config, output=tmp_path, formats=["html"])
    study, html = built.results.studies["s"], built.html.read_text("utf-8")
    assert (study.subject, study.verdict.model) == ("live", "new")
    assert sum(g.figures["cost"].value for g in study.segments["region"]) == study.options["live"].test["cost"].value
    assert study.comparisons["new"].saving.low > 0
    assert "The probabilities of “live” are" in html
    assert "The probabilities of “new”" not in html
    assert run_cli("verify", tmp_path).code == 0
    forge_result(built.folder, "studies.s.comparisons.new.saving.value", lambda value: value + 1)
    assert run_cli("verify", tmp_path).code == 3


@pytest.mark.parametrize(
    ("june", "first_cause"),
    [
        pytest.param({"rows": 1200}, ["volume"], id="volume"),
        pytest.param({"return_rates": (0.04, 0.16)}, ["rate"], id="rate"),
        pytest.param({"web_share": 0.1}, ["mix"], id="mix"),
        pytest.param({"separation": 0.5}, ["performance"], id="performance"),
        pytest.param({}, [], id="nothing"),
    ],
)
def test_the_parts_add_up_and_the_planted_cause_comes_first(june, first_cause):
    change = study_results(
        six_months_of_orders(np.random.default_rng(0), **june),
        costs={"false_positive": 5, "true_positive": 5, "false_negative": 20},
        period={"column": "day"},
        segments=["channel", "region"],
        incumbent="live",
        baselines={"live": {"column": "p", "threshold": 0.15}},
    ).change
    assert sum(part.value for part in change.parts.values()) == pytest.approx(change.saving[1] - change.saving[0])
    assert change.causes[:1] == first_cause
