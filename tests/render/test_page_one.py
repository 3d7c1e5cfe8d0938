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

TEST_FURTHER = "Wait – Test New further before you use it to choose which cases to act on."
AS_IT_STANDS = "Wait – Do not adopt New as it stands."
NO_LEAD = "Not proven – Do not adopt New as it stands."
REJECTED = "Do not adopt – Do not use New. Simply act on every case."
# The verdict, how the page starts, and what else it says.
CHALLENGERS = [
    (
        PROVEN,
        "Adopt – Use New to choose which cases to act on.",
        "Against BASELINE, New saves: €300 a day. Very likely between €200 and €400. That is about €110,000 a year. "
        "How sure is this? Proven.",
    ),
    (
        running("adopt", "proven", 100),
        "Adopt –",
        "New saves: €200 a day. Very likely between €100 and €300. Running costs are included.",
    ),
    (
        UNCERTAIN,
        f"{TEST_FURTHER} In the test, New did better than BASELINE, but that may be due to chance.",
        "New may save: €100 a day. It could really be anything from €200 worse to €400 better. "
        "How sure is this? Not proven. Collecting data for about 5 months longer should settle it.",
    ),
    (
        ruled("not_proven", "uncertain", figure(200, -50, 450), rows_needed=10**6),
        f"{AS_IT_STANDS} New is probably better than BASELINE",
        "It would take over ten more years of data to settle it.",
    ),
    (
        ruled("not_proven", "uncertain", DOUBTFUL_LOSS),
        f"{NO_LEAD} In the test, New did no better than BASELINE",
        "New may lose: €100 a day.",
    ),
    (
        ruled("not_proven", "no_interval", figure(300)),
        TEST_FURTHER,
        "New may save: €300 a day. How sure is this? Not proven. The test is too small",
    ),
    (
        ruled("not_proven", "margin", GAIN, obstacle="flag_all", open=figure(-200, -450, 50)),
        f"{NO_LEAD} New is probably worse",
        "New may lose: €200 a day.",
    ),
    (ruled("not_proven", "over_limit", GAIN), AS_IT_STANDS, "more work than your capacity allows"),
    (running("not_proven", "running_cost", 250), AS_IT_STANDS, "New may save: €50 a day."),
    (ruled("not_proven", "not_comparable", figure(0)), NO_LEAD, "This experiment cannot judge it"),
    (HELD, "Fix first – Do not adopt New yet: its figures cannot be trusted.", "no saving can be given"),
    (WORSE, f"{REJECTED} In the test, New did worse.", "New loses: €300 a day. Very likely between €200 and €400."),
    (ruled("keep_baseline", "same_decisions", figure(0, 0, 0)), REJECTED, "exactly the same decisions"),
    (UNPAID, f"{REJECTED} New costs more to run than it saves.", "New loses: €200 a day."),
]
# The challenger's verdict, the incumbent's, how the page starts, and how the chapter answers each of its questions.
INCUMBENTS = [
    (PROVEN, WORSE, "Adopt – Use New instead of Old", "No. In the test, Old did worse", "Yes."),
    (NO_CHALLENGER, PROVEN, "Keep – Keep using Old", "Yes. Against BASELINE", "No new model"),
    (UNCERTAIN, PROVEN, "Keep – Keep using Old", "Yes.", "Not proven."),
    (WORSE, UNCERTAIN, "Wait – For now, keep using Old", "Not proven.", "No."),
    (WORSE, WORSE, "Stop – Stop using Old. Simply act on every case. In the test, Old did worse.", "No.", "No."),
    (NO_CHALLENGER, UNPAID, "Stop – Stop using Old. Simply act on every case. Old costs more", "No.", "No new model"),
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
    return text(build_summary(results, task_of).text.split("\n", 3)[3])


def page_of(results):
    return build_summary(results, task_of).pages["s1"]


@pytest.mark.parametrize(("verdict", "start", "figures"), CHALLENGERS)
def test_a_challenger_alone(results, verdict, start, figures):
    page = said(telling(results, verdict))
    assert page.startswith(start)
    assert figures in page
    assert ("saves:" in page) == (verdict.effective_outcome == "adopt")


@pytest.mark.parametrize(("verdict", "incumbent", "start", "still_pays", "better"), INCUMBENTS)
def test_with_an_incumbent(results, verdict, incumbent, start, still_pays, better, tmp_path):
    told = telling(results, verdict, incumbent)
    assert said(told).startswith(start)
    chapter = text(document(told, tmp_path))
    assert f"Is Old, in use today, still better than the other baselines? {still_pays}" in chapter
    assert f"Is a new model better? {better}" in chapter


def test_an_open_challenger_would_change_a_keep(results):
    assert "New may do better, by about €100 a day." in said(telling(results, UNCERTAIN, PROVEN))


@pytest.mark.parametrize("incumbent", [None, PROVEN, HELD])
def test_mend_gives_each_cause_and_its_line_and_no_money(results, incumbent):
    page = said(telling(results, HELD, incumbent))
    for words in (
        "refund gives the answer",
        'exclude = ["refund"]',
        "40% of the cases",
        'validation.group = "customer"',
    ):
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
    assert (page_of(plain.replace(studies={"s": study})).caveats != page_of(plain).caveats) == told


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
    return {row.label: float(re.sub(r"[^\d.]", "", row.amount_text)) for row in page_of(results).table.rows}


def test_where_only_retuning_pays_the_advice_is_to_move_the_threshold(retunable):
    page = said(retunable)
    assert page.startswith("Adjust – Keep Old, but change its threshold")
    assert f"Score of {retunable.studies['s'].baselines['incumbent_retuned'].policy.high} or" in page
    assert said(telling(retunable, WORSE, PROVEN, UNCERTAIN)).startswith("Keep – Keep using Old")


def test_where_both_pay_the_saving_is_split(retunable, tmp_path):
    challenger = ruled("adopt", "proven", figure(50, 30, 70), against="incumbent_retuned")
    page = text(document(telling(retunable, challenger, PROVEN, PROVEN.replace(savings={"old": GAIN})), tmp_path))
    assert "Against Old, a new threshold saves about €300 a day." in page
    assert "On top of that, new saves about €50 a day." in page


def test_a_policy_on_the_gain_has_examples_and_the_chapter_has_its_bar(tmp_path):
    costs = {"action": 2, "success_rate": 1, "false_positive": 18, "false_negative": "value"}
    results = built(tmp_path, costs=costs, limits={"flagged": 0.3, "batch": {"column": "day", "every": "week"}})
    assert all("value" in box.condition for box in page_of(results).rule.boxes)
    assert len(page_of(results).rule.boxes) >= 2
    whole = text(document(results, tmp_path))
    assert "whose gain is above €0. Take the largest gains first, up to the limit in each week." in whole
    assert "at a score of" not in whole


def test_running_costs_per_row_need_no_volume_and_are_in_the_table(tmp_path):
    results = built(tmp_path, models={"new": {"column": "p", "running_cost": {"amount": 0.5, "per": "row"}}})
    assert "Running costs are included." in said(results)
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
    assert "old used to pay, but not since 1 September 2024" in page
    assert ("for every 7,200 cases" in page) == (volume is None)
    assert costs["old (today)"] - costs["Act on every case"] == pytest.approx(advice.saving.value, abs=1)


def test_the_table_keeps_its_required_rows_and_every_alert_when_it_is_shortened(tmp_path):
    models = {f"m{n}": {"column": "p", "threshold": 0.2 + n / 50} for n in range(6)}
    baselines = {"old": {"rule": "value > 150"}, "other": {"rule": "value > 20"}}
    gates = {"metrics": {"auc": {"min": 0.99}}}
    results = built(tmp_path, models=models, baselines=baselines, incumbent="old", gates=gates)
    whole = shortest = page_of(results)
    while shorter := shortest.shorter():
        shortest = shorter
    required = {results.studies["s"].advice.option, "old", "other", "flag_none"}
    assert {row.option for row in whole.table.rows} >= required | set(models)
    assert {row.option for row in shortest.table.rows} - {"flag_all"} == required
    assert shortest.table.n_omitted == len(results.studies["s"].options) - len(shortest.table.rows)
    assert shortest.alerts == whole.alerts != []
