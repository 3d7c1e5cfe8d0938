"""What page one tells the reader, by outcome, reason and incumbent. The verdicts are written by hand."""

import html
import re
from typing import get_args

import numpy as np
import pandas as pd
import pytest

import report
from report.judge.advice import advised
from report.kinds import kind_of
from report.render.documents import render
from report.render.outline import outline_of
from report.render.summary import brief
from report.results.base import Because, Figure
from report.results.verdict import Decline, Finding, Payback, Verdict
from tests.support import COSTS, scored


def figure(value, low=None, high=None):
    return Figure(value=value, low=low, high=high)


GAIN, LOSS = figure(300, 200, 400), figure(-300, -400, -200)
DOUBTFUL_GAIN, DOUBTFUL_LOSS = figure(100, -200, 400), figure(-100, -400, 200)


def ruled(outcome, because, daily, **fields):
    """The test rows are ten days' worth."""
    scales = {"saving": daily.times(10), "at_volume": daily, "per_year": daily.times(365), "relative": 0.25}
    return Verdict(**{"outcome": outcome, "because": because, "model": "new", "against": "flag_all", **scales} | fields)


def running(outcome, because, cost):
    return ruled(outcome, because, GAIN, payback=Payback(running_cost=cost, net=GAIN.plus(-cost), break_even=None))


def declined(daily, *, pays):
    decline = Decline(since="2024-03-01", rows=60, saving=daily, at_volume=daily, pays=pays)
    return ruled("adopt", "proven", GAIN, decline=decline)


PROVEN, UNCERTAIN = ruled("adopt", "proven", GAIN), ruled("not_proven", "uncertain", DOUBTFUL_GAIN, rows_needed=9000)
WORSE, HELD = ruled("keep_baseline", "no_better", LOSS), ruled("not_proven", "finding_failed", GAIN)
NO_CHALLENGER = ruled("keep_baseline", "no_challenger", figure(0), model=None)
SHRUNK, CEASED = declined(figure(50, 30, 70), pays=True), declined(DOUBTFUL_LOSS, pays=False)
UNPAID = running("keep_baseline", "running_cost", 500)

# The verdict, the badge, the headline and what the reasons must say.
CHALLENGERS = [
    (
        PROVEN,
        "Adopt",
        "Adopt New: it saves about €300 a day.",
        "The saving is against BASELINE, the cheapest alternative. It is very probably between €200 and €400.",
    ),
    (
        running("adopt", "proven", 100),
        "Adopt",
        "Adopt New: it saves about €200 a day after its running costs.",
        "costs of €100 a day, about €200 a day is left, and very probably between €100 and €300.",
    ),
    (
        ruled("adopt", "proven", LOSS, payback=Payback(running_cost=-1000, net=LOSS.plus(1000), break_even=0)),
        "Adopt",
        "Adopt New: it saves about €700 a day after its running costs.",
        "New costs €1,000 a day less to run than BASELINE, and its errors cost about €300 more. "
        "In all, the saving is very probably between €600 and €800.",
    ),
    (
        SHRUNK,
        "Adopt",
        "Adopt New: it saves about €50 a day, much less than it did before 1 March 2024.",
        "its lead has shrunk to about €50 a day.",
    ),
    (
        CEASED,
        "Not proven",
        "Do not adopt New yet: it has shown no clear gain since 1 March 2024.",
        "it has done worse, by about €100 a day.",
    ),
    (
        UNCERTAIN,
        "Not proven",
        "Do not adopt New yet: it is not proven better than BASELINE.",
        "New did better than BASELINE, by about €100 a day, but that may be luck. In practice it could be anything"
        " from €200 worse to €400 better. A test on the order of 9,000 cases would settle it.",
    ),
    (
        ruled("not_proven", "uncertain", DOUBTFUL_LOSS),
        "Not proven",
        "Do not adopt New yet: it is not proven better than BASELINE.",
        "New did worse than BASELINE, by about €100 a day. In practice it could be anything from €400 worse to "
        "€200 better.",
    ),
    (
        ruled("not_proven", "no_interval", figure(300)),
        "Not proven",
        "Do not adopt New yet: the test is too short to tell.",
        "but that may be luck. There is too little data",
    ),
    (
        ruled("not_proven", "margin", GAIN),
        "Not proven",
        "Do not adopt New yet: it is not proven better than BASELINE.",
        "Once each has its own, New is not proven cheaper than BASELINE.",
    ),
    (
        ruled("not_proven", "over_limit", GAIN),
        "Not proven",
        "Do not adopt New yet: it needs more capacity than there is.",
        "New went over a capacity limit",
    ),
    (
        running("not_proven", "running_cost", 250),
        "Not proven",
        "Do not adopt New yet: it may not cover its running costs.",
        "costs of €250 a day, it is not proven that anything is left.",
    ),
    (
        ruled("not_proven", "not_comparable", figure(0)),
        "Not proven",
        "Do not adopt New yet: this experiment cannot judge it.",
        "cannot set New against a baseline",
    ),
    (HELD, "Mend first", "Do not adopt New yet: its figures cannot be trusted.", "No saving is claimed"),
    (
        WORSE,
        "Use the baseline",
        "Do not adopt New: it does no better than BASELINE.",
        "New did worse than BASELINE, by about €300 a day. That is more than chance would explain.",
    ),
    (
        ruled("keep_baseline", "same_decisions", figure(0, 0, 0)),
        "Use the baseline",
        "Do not adopt New: it does no better than BASELINE.",
        "New made exactly the same decisions as BASELINE.",
    ),
    (
        UNPAID,
        "Use the baseline",
        "Do not adopt New: it does not cover its running costs.",
        "costs of €500 a day, it loses about €200 a day.",
    ),
]
# The challenger's verdict, the incumbent's, the badge, the headline and how each of the two answers starts.
INCUMBENTS = [
    (PROVEN, PROVEN, "Adopt", "Adopt New: it saves about €300 a day.", "Yes.", "Yes."),
    (PROVEN, WORSE, "Adopt", "Adopt New: it saves about €300 a day.", "No. In the test, Old did worse", "Yes."),
    (
        NO_CHALLENGER,
        PROVEN,
        "Still pays",
        "Keep Old: it still pays.",
        "Yes. Against BASELINE, the cheapest fallback, Old saves about €300 a day",
        "No other model",
    ),
    (
        UNCERTAIN,
        PROVEN,
        "Still pays",
        "Keep Old: it still pays, and no challenger is proven better.",
        "Yes.",
        "Not proven.",
    ),
    (
        CEASED,
        PROVEN,
        "Still pays",
        "Keep Old: it still pays, and no challenger is proven better.",
        "Yes.",
        "Not proven.",
    ),
    (HELD, PROVEN, "Mend first", "Keep Old for now: the figures of New cannot be trusted.", "Yes.", "Not proven."),
    (WORSE, SHRUNK, "Still pays", "Keep Old: it still pays, but much less than it did.", "Yes.", "No."),
    (
        WORSE,
        CEASED,
        "Not proven",
        "Look again at Old: it used to pay, but has shown no clear gain since 1 March 2024.",
        "Not proven.",
        "No.",
    ),
    (
        WORSE,
        UNCERTAIN,
        "Not proven",
        "Look again at Old: it is not proven that it still pays.",
        "Not proven. In the test, Old did better",
        "No.",
    ),
    (
        HELD,
        HELD,
        "Mend first",
        "Look again at Old: its figures cannot be trusted.",
        "Not proven. The check",
        "Not proven. The check",
    ),
    (WORSE, WORSE, "Use the baseline", "Replace Old with BASELINE: that saves about €300 a day.", "No.", "No."),
    (
        NO_CHALLENGER,
        UNPAID,
        "Use the baseline",
        "Replace Old with BASELINE: that saves about €200 a day.",
        "No.",
        "No other model",
    ),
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
        "data": scored(),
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
    return results.but(studies={"s": advised(results.studies["s"].but(**changes), randomised=False)})


def text(markup):
    """Without quotation marks."""
    words = " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())
    return re.sub("[“”]", "", words).replace("Act on every case", "BASELINE")


def document(results, folder):
    render(results, kind_of, folder, formats=["html"], folder=folder, attached=b"")
    return (folder / "report.html").read_text(encoding="utf-8")


def assert_opens_with(page, badge, headline):
    assert text(re.search(r"<b\b.*?</b>", page)[0]) == badge
    assert text(re.search(r"<h2.*?</h2>", page)[0]) == headline


def test_the_tables_hold_every_reason():
    assert {row[0].because for row in CHALLENGERS + INCUMBENTS} == set(get_args(Because))


@pytest.mark.parametrize(("verdict", "badge", "headline", "reasons"), CHALLENGERS)
def test_a_challenger_alone(results, verdict, badge, headline, reasons):
    page = brief(telling(results, verdict), kind_of).html
    assert_opens_with(page, badge, headline)
    assert reasons in text(page)
    assert verdict.standing == "adopt" or "saves" not in text(page)


@pytest.mark.parametrize(("verdict", "incumbent", "badge", "headline", "still_pays", "better"), INCUMBENTS)
def test_with_an_incumbent(results, verdict, incumbent, badge, headline, still_pays, better):
    page = brief(telling(results, verdict, incumbent), kind_of).html
    assert_opens_with(page, badge, headline)
    assert f"Does Old, in use today, still pay? {still_pays}" in text(page)
    assert f"Is a challenger better? {better}" in text(page)


@pytest.mark.parametrize("incumbent", [None, HELD])
def test_each_failed_finding_has_its_cause_and_remedy_once(results, incumbent):
    page = text(brief(telling(results, HELD, incumbent), kind_of).html)
    for words in (
        "refund alone gives",
        "accept.target_leak",
        "In 40% of the test rows",
        "validation.group to customer",
    ):
        assert page.count(words) == 1


@pytest.mark.parametrize(
    ("verdict", "large"),
    [
        (PROVEN, ["€110,000 a year", "25%"]),
        (running("adopt", "proven", 100), ["€73,000 a year"]),
        (UNCERTAIN, []),
        (SHRUNK, []),
        (WORSE, []),
    ],
)
def test_only_a_proven_and_lasting_saving_is_in_large_type(results, tmp_path, verdict, large):
    figures = "".join(
        re.findall(r'<div class="figures">.*?</div>', document(telling(results, verdict), tmp_path), re.DOTALL)
    )
    assert [text(value) for value in re.findall(r"<b>.*?</b>", figures)] == large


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


def bars(results):
    return {bar.label: bar.value for bar in outline_of(results, kind_of, "en").summaries[0].chart.drawing.bars}


@pytest.fixture(scope="module")
def retunable(tmp_path_factory):
    keys = {"incumbent": "old", "baselines": {"old": {"column": "p", "threshold": 0.7, "label": "Old"}}}
    keys |= {"validation": {"test": 0.5}, "volume": {"count": 100, "per": "day"}}
    return built(tmp_path_factory.mktemp("retunable"), **keys)


def test_where_only_retuning_pays_the_advice_is_to_move_the_threshold(retunable):
    page = brief(telling(retunable, WORSE, PROVEN, PROVEN), kind_of).html
    assert_opens_with(page, "Keep and retune", "Keep Old and move its threshold: that saves about €300 a day.")
    assert f"Act at a score of {retunable.studies['s'].baselines['incumbent_retuned'].policy.high} or" in text(page)
    assert "Keep “Old” and move its threshold" in brief(retunable, kind_of).text


@pytest.mark.parametrize("retuned", [UNCERTAIN, HELD, CEASED])
def test_retuning_that_is_not_proven_is_not_advised(retunable, retuned):
    page = brief(telling(retunable, WORSE, PROVEN, retuned), kind_of).html
    assert_opens_with(page, "Still pays", "Keep Old: it still pays, and no challenger is proven better.")


def test_where_both_pay_the_saving_is_split(retunable):
    challenger = ruled("adopt", "proven", figure(50, 30, 70), against="incumbent_retuned")
    page = text(brief(telling(retunable, challenger, PROVEN, PROVEN), kind_of).html)
    assert "alone saves about €300 a day against Old. The €50 a day that new saves comes on top." in page


def test_a_policy_on_the_gain_is_told_in_money_with_rows_that_add_up(tmp_path):
    costs = {"action": 2, "success_rate": 1, "false_positive": 18, "false_negative": "value"}
    limits = {"flagged": 0.3, "batch": {"column": "day", "every": "week"}}
    results = built(tmp_path, decide="gain", costs=costs, limits=limits)
    page = brief(results, kind_of).text
    assert "Act where it is above €0. Take the largest gains first, up to the limit in each week." in page
    assert "Every action costs €2" in page
    assert "That holds in each week" in page
    rows = re.findall(r"Risk ([\d.]+)%, miss €(\d+): [a-z ]+(−?)€([\d.]+), so (act|let pass)", page)
    assert [row[-1] for row in rows] == ["act", "let pass"]
    for percent, miss, minus, gain, _ in rows:
        risk = float(percent) / 100
        assert float(gain) * (-1 if minus else 1) == pytest.approx(risk * int(miss) - (1 - risk) * 18 - 2, abs=0.15)
    whole = text(document(results, tmp_path))
    assert "gain above €0" in whole
    assert "at a score of" not in whole


def test_running_costs_per_row_need_no_volume_and_are_in_the_bars(tmp_path):
    results = built(tmp_path, models={"new": {"column": "p", "running_cost": {"amount": 0.5, "per": "row"}}})
    assert "After extra running costs of €500 on the 1,000 cases tested, about" in brief(results, kind_of).text
    assert bars(results)["new"] == pytest.approx(results.studies["s"].verdict.saving.value - 500)


def test_a_model_over_a_limit_is_not_drawn_or_called_cheaper_for_it(tmp_path):
    results = built(tmp_path, models={"new": {"column": "p", "threshold": 0.25}}, limits={"flagged": 0.05})
    model = results.studies["s"].models["new"]
    blind = results.studies["s"].baselines["blind"].test["cost"].value
    assert bars(results)["new"] == pytest.approx(blind - model.cost_within_limits)
    assert model.cost_within_limits > model.test["cost"].value
    assert "Clearly cheaper" not in document(results, tmp_path)
