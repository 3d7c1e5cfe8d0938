"""What page one tells the reader, by outcome, reason and incumbent. The verdicts are written by hand."""

import html
import re
from typing import get_args

import numpy as np
import pandas as pd
import pytest

import report
from report.evaluation.advice import add_advice
from report.render.documents import render
from report.render.summary import build_summary
from report.results.base import Estimate, VerdictReason
from report.results.verdict import Finding, Payback, Verdict
from report.tasks.registry import task_of
from tests.support import COSTS, scored_table


def figure(value, low=None, high=None):
    return Estimate(value=value, low=low, high=high)


GAIN, LOSS = figure(300, 200, 400), figure(-300, -400, -200)
DOUBTFUL_GAIN, DOUBTFUL_LOSS = figure(100, -200, 400), figure(-100, -400, 200)


def ruled(outcome, because, daily, **fields):
    """The test rows are ten days' worth."""
    scales = {"saving": daily.times(10), "at_volume": daily, "per_year": daily.times(365), "relative": 0.25}
    return Verdict(**{"outcome": outcome, "because": because, "model": "new", "against": "flag_all", **scales} | fields)


def running(outcome, because, cost):
    return ruled(outcome, because, GAIN, payback=Payback(running_cost=cost, net=GAIN.plus(-cost), break_even=None))


PROVEN, UNCERTAIN = ruled("adopt", "proven", GAIN), ruled("not_proven", "uncertain", DOUBTFUL_GAIN, rows_needed=9000)
WORSE, HELD = ruled("keep_baseline", "no_better", LOSS), ruled("not_proven", "finding_failed", GAIN)
NO_CHALLENGER = ruled("keep_baseline", "no_challenger", figure(0), model=None)
UNPAID = running("keep_baseline", "running_cost", 500)

# The verdict, and how the page starts.
CHALLENGERS = [
    (
        PROVEN,
        "Adopt – Act on the cases that New picks. Saves: €300 a day (€110,000 a year, against BASELINE) "
        "Likely range: €200 to €400 (Proven beyond chance) The work: Act on",
    ),
    (
        running("adopt", "proven", 100),
        "Adopt – Act on the cases that New picks. Saves: €200 a day (€73,000 a year, against BASELINE, "
        "after running costs) Likely range: €100 to €300",
    ),
    (
        UNCERTAIN,
        "Wait – Do not adopt New yet. Ahead, but that may be luck. About 5 months more of data would tell. "
        "May save: €100 a day (against BASELINE) Likely range: €200 worse to €400 better (Not proven) "
        "The work, if adopted",
    ),
    (
        ruled("not_proven", "uncertain", figure(200, -50, 450), rows_needed=10**6),
        "Wait – Do not adopt New yet. Probably better, but not proven. More data is unlikely",
    ),
    (
        ruled("not_proven", "uncertain", DOUBTFUL_LOSS),
        "Wait – Do not adopt New yet. Not ahead, though that may be bad luck. More data is unlikely to prove it "
        "better. May lose: €100 a day",
    ),
    (
        ruled("not_proven", "no_interval", figure(300)),
        "Wait – Do not adopt New yet. Ahead so far. The test is too small to rule out chance. May save: €300 a "
        "day (against BASELINE) Likely range: Not known (Not proven)",
    ),
    (
        ruled("not_proven", "margin", GAIN, obstacle="flag_all", open=figure(-200, -450, 50)),
        "Wait – Do not adopt New yet. Probably worse.",
    ),
    (
        ruled("not_proven", "over_limit", GAIN),
        "Wait – Do not adopt New yet. It needs more capacity than there is. Saving: Not known",
    ),
    (running("not_proven", "running_cost", 250), "Wait – Do not adopt New yet. Probably better, but not proven."),
    (ruled("not_proven", "not_comparable", figure(0)), "Wait – Do not adopt New yet. This experiment cannot judge it."),
    (HELD, "Mend – Do not adopt New yet: its figures cannot be trusted. In 40% of the test rows"),
    (
        WORSE,
        "Do not adopt – Leave New aside, and choose BASELINE. The model does worse. The model loses: €300 a day "
        "(€110,000 a year, against BASELINE) Likely range: €200 to €400",
    ),
    (
        ruled("keep_baseline", "same_decisions", figure(0, 0, 0)),
        "Do not adopt – Leave New aside, and choose BASELINE. The model makes the very same decisions. Saving: Nothing",
    ),
    (
        UNPAID,
        "Do not adopt – Leave New aside, and choose BASELINE. The model does not cover its running costs. "
        "The model loses: €200",
    ),
]
# The challenger's verdict, the incumbent's, how the page starts, and how the chapter answers each of its questions.
INCUMBENTS = [
    (PROVEN, WORSE, "Adopt – Replace Old with New. Saves: €300 a day", "No. In the test, Old did worse", "Yes."),
    (NO_CHALLENGER, PROVEN, "Keep – Keep Old: it still pays. Saves: €300", "Yes. Against BASELINE", "No other model"),
    (UNCERTAIN, PROVEN, "Keep – Keep Old: it still pays. No challenger is proven better.", "Yes.", "Not proven."),
    (WORSE, UNCERTAIN, "Wait – Keep Old for now, but it is not proven better than BASELINE.", "Not proven.", "No."),
    (WORSE, WORSE, "Stop – Replace Old with BASELINE. The model does worse. The model loses: €300", "No.", "No."),
    (NO_CHALLENGER, UNPAID, "Stop – Replace Old with BASELINE. The model does not cover", "No.", "No other model"),
]

FAILED = {
    "target_leak": Finding(
        status="failed",
        measured={"features": [{"feature": "refund", "strength": 0.99, "empty": False}], "perfect": []},
    ),
    "group_overlap": Finding(status="failed", measured={"column": "customer", "share": 0.4}),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    study = {
        "kind": "classification",
        "data": scored_table(),
        "target": "y",
        "costs": COSTS,
        "volume": {"count": 60, "per": "day"},
        "models": {"new": {"column": "p", "label": "New"}},
        "baselines": {"old": {"column": "noise", "threshold": 0.5, "label": "Old"}},
        "scenarios": {"dearer_misses": {"false_negative": 31}, "free_misses": {"false_negative": 0}},
    }
    config = report.Config(studies={"s": study})
    return report.build(config, output=tmp_path_factory.mktemp("page_one"), formats="json").results


def telling(results, verdict, incumbent=None, retuned=None):
    changes = {
        "verdict": verdict,
        "incumbent": incumbent and incumbent.model_copy(update={"model": "old"}),
        "retuned": retuned and retuned.model_copy(update={"model": "incumbent_retuned", "against": "old"}),
        "subject": verdict.model or "old",
        "findings": FAILED if verdict is HELD else {},
    }
    return results.replace(studies={"s": add_advice(results.studies["s"].replace(**changes), randomised=False)})


def text(markup):
    """Without quotation marks."""
    words = " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())
    return re.sub("[“”]", "", words).replace("Act on every case", "BASELINE")


def document(results, folder):
    render(results, task_of, folder, formats=["html"], build_folder=folder, results_json=b"")
    return (folder / "report.html").read_text(encoding="utf-8")


def test_the_tables_hold_every_reason():
    assert {row[0].because for row in CHALLENGERS + INCUMBENTS} == set(get_args(VerdictReason))


def said(results):
    """The decision page, from its badge on."""
    return text(build_summary(results, task_of).text.split("\n", 4)[4])


def page_of(results):
    return build_summary(results, task_of).pages["s1"]


@pytest.mark.parametrize(("verdict", "start"), CHALLENGERS)
def test_a_challenger_alone(results, verdict, start):
    page = said(telling(results, verdict))
    assert page.startswith(start)
    assert ("Saves" in page) == (verdict.effective_outcome == "adopt")


@pytest.mark.parametrize(("verdict", "incumbent", "start", "still_pays", "better"), INCUMBENTS)
def test_with_an_incumbent(results, verdict, incumbent, start, still_pays, better, tmp_path):
    told = telling(results, verdict, incumbent)
    assert said(told).startswith(start)
    chapter = text(document(told, tmp_path))
    assert f"Does Old, in use today, still pay? {still_pays}" in chapter
    assert f"Is a challenger better? {better}" in chapter


def test_an_open_challenger_would_change_a_keep(results):
    assert "New may do better by €100 a day. About 5 months" in said(telling(results, UNCERTAIN, PROVEN))


@pytest.mark.parametrize("incumbent", [None, PROVEN, HELD])
def test_mend_gives_each_cause_and_its_line_and_no_money(results, incumbent):
    page = said(telling(results, HELD, incumbent))
    for words in ("refund alone gives", 'exclude = ["refund"]', "In 40% of the test", 'validation.group = "customer"'):
        assert page.count(words) == 1
    assert "€" not in page
    assert page_of(telling(results, HELD, incumbent)).table is None


@pytest.mark.parametrize(
    ("code", "finding", "verdict", "told"),
    [
        ("hindsight", Finding(status="warning", measured={"models": 3}, options=["new"]), PROVEN, True),
        ("hindsight", Finding(status="warning", measured={"models": 3}, options=["new"]), WORSE, False),
        ("hindsight", Finding(status="warning", measured={"models": 3}, options=["old"]), PROVEN, False),
        (
            "accuracy_misleads",
            Finding(status="warning", measured={"accuracy": 0.8, "majority": 0.8, "label": "0"}),
            PROVEN,
            False,
        ),
        ("rows_dropped", Finding(status="warning", measured={"rows": 1, "share": 0.001}), PROVEN, False),
        ("rows_dropped", Finding(status="warning", measured={"rows": 300, "share": 0.2}), WORSE, True),
        ("target_leak", FAILED["target_leak"].replace(status="accepted", accepted="Known"), PROVEN, True),
    ],
)
def test_a_caveat_is_about_the_advice(results, code, finding, verdict, told):
    plain = telling(results, verdict)
    study = plain.studies["s"].replace(findings={code: finding})
    assert (page_of(plain.replace(studies={"s": study})).changes != page_of(plain).changes) == told


def test_a_scenario_is_judged_at_its_own_costs(results, tmp_path):
    rows = [text(row) for row in re.findall(r"<tr.*?</tr>", document(results, tmp_path), re.DOTALL)]
    dearer, free = (next(row for row in rows if row.startswith(name)) for name in ("dearer_misses", "free_misses"))
    assert dearer.endswith(" Adopt")
    assert free.endswith(" Do not adopt")


def built(folder, **keys):
    rng = np.random.default_rng(0)
    risk, days = rng.beta(1, 3, 2000), pd.date_range("2024-01-01", periods=100).repeat(20)
    data = pd.DataFrame({"p": risk, "y": rng.binomial(1, risk), "value": rng.integers(5, 200, 2000), "day": days})
    study = {"kind": "classification", "data": data, "target": "y", "models": {"new": {"column": "p"}}}
    study |= {"costs": {"false_positive": 20, "false_negative": 60}} | keys
    return report.build(report.Config(studies={"s": study}), output=folder, formats="json").results


@pytest.fixture(scope="module")
def retunable(tmp_path_factory):
    keys = {"incumbent": "old", "baselines": {"old": {"column": "p", "threshold": 0.7, "label": "Old"}}}
    keys |= {"validation": {"test": 0.5}, "volume": {"count": 100, "per": "day"}}
    return built(tmp_path_factory.mktemp("retunable"), **keys)


def money(results):
    return {row.label: float(re.sub(r"[^\d.]", "", row.cells[-1])) for row in page_of(results).table.rows}


def test_where_only_retuning_pays_the_advice_is_to_move_the_threshold(retunable):
    page = said(retunable)
    assert page.startswith("Retune – Keep Old, and move its threshold. Saves")
    assert f"Act at a score of {retunable.studies['s'].baselines['incumbent_retuned'].policy.high} or" in page
    assert said(telling(retunable, WORSE, PROVEN, UNCERTAIN)).startswith("Keep – Keep Old")


def test_where_both_pay_the_saving_is_split(retunable, tmp_path):
    challenger = ruled("adopt", "proven", figure(50, 30, 70), against="incumbent_retuned")
    page = text(document(telling(retunable, challenger, PROVEN, PROVEN), tmp_path))
    assert "alone saves about €300 a day against Old. The €50 a day that new saves comes on top." in page


def test_a_policy_on_the_gain_is_one_sentence_and_the_chapter_has_its_bar(tmp_path):
    costs = {"action": 2, "success_rate": 1, "false_positive": 18, "false_negative": "value"}
    results = built(tmp_path, costs=costs, limits={"flagged": 0.3, "batch": {"column": "day", "every": "week"}})
    assert re.fullmatch(r"[^.€]*model-report apply[^.€]*\.", page_of(results).rule)
    whole = text(document(results, tmp_path))
    assert "Act where it is above €0. Take the largest gains first, up to the limit in each week." in whole
    assert "at a score of" not in whole


def test_running_costs_per_row_need_no_volume_and_are_in_the_table(tmp_path):
    results = built(tmp_path, models={"new": {"column": "p", "running_cost": {"amount": 0.5, "per": "row"}}})
    assert "after running costs" in said(results)
    assert money(results)["new"] == results.studies["s"].models["new"].test["cost"].value + 500


def test_a_model_over_a_limit_is_not_drawn_or_called_cheaper_for_it(tmp_path):
    results = built(tmp_path, models={"new": {"column": "p", "threshold": 0.25}}, limits={"flagged": 0.05})
    model = results.studies["s"].models["new"]
    assert money(results)["new"] == round(model.cost_within_limits) > model.test["cost"].value
    assert "Proven saving" not in document(results, tmp_path)


@pytest.mark.parametrize("volume", [None, {"count": 3000, "per": "month"}])
def test_after_a_decline_the_table_is_of_the_periods_since(tmp_path, volume):
    table = scored_table(7200).assign(day=pd.date_range("2024-01-01", periods=360).repeat(20))
    table["p"] = table["p"].where(table["day"] < "2024-09-01", table["p"].to_numpy()[::-1])
    keys = {"models": {}, "incumbent": "old", "baselines": {"old": {"column": "p", "threshold": 0.15}}}
    results = built(
        tmp_path, data=table, costs=COSTS, period={"column": "day"}, volume=volume, validation={"test": 1}, **keys
    )
    advice, page, costs = results.studies["s"].advice, said(results), money(results)
    assert "old used to pay, but has shown no clear gain since 1 September 2024" in page
    assert ("for every 7,200 cases" in page) == (volume is None)
    assert costs["old (in use)"] - costs["Act on every case"] == pytest.approx(advice.saving.value, abs=1)
