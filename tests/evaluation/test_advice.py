"""The table of the advice, row by row, and that the page, the gates and `apply` all follow it."""

import pickletools
import re

import numpy as np
import pandas as pd
import pytest

import report
from report.evaluation.advice import add_advice
from report.results import Estimate
from report.results.verdict import Decline
from tests.project import forge_result, run_cli
from tests.support import COSTS, LOGISTIC, scored_table, study_results

VOLUME = {"count": 1000, "per": "day"}
GOOD, NOISE = {"column": "p", "threshold": 0.143}, {"column": "noise", "threshold": 0.5}
ROWS = scored_table(4000).assign(day=np.datetime64("2026-01-01") + np.arange(4000) * 180 // 4000)
FADED = ROWS["day"] >= "2026-05-01"


def live(option, **keys):
    return {"incumbent": "live", "baselines": {"live": option}} | keys


def campaign(effect):
    rng = np.random.default_rng(0)
    called = rng.random(4000) < 0.5
    data = pd.DataFrame({"called": called, "x": rng.normal(size=4000), "y": rng.random(4000) < 0.4 - effect * called})
    keys = {"kind": "experiment", "acted": "called", "probability": 0.5, "costs": {"action": 8, "outcome": 100}}
    return keys | {"data": data, "models": {"m": {"rule": "x > 0"}}}


def built(folder, data=ROWS, formats="json", **keys):
    study = {"kind": "classification", "data": data, "target": "y", "costs": COSTS} | keys
    return report.build(report.Config(studies={"s": study}), output=folder, formats=formats, cache=False)


LEAKY = {"data": ROWS.assign(refund=ROWS["y"]), "features": ["x", "refund"], "models": {"m": LOGISTIC}}
# The keys, then the action, the option and what it is against.
TABLE = {
    "a leak": (LEAKY, "mend", None, None),
    "a leak in the challenger": (LEAKY | live(GOOD), "mend", "live", None),
    "a proven model": ({"models": {"m": GOOD}}, "adopt", "m", "flag_all"),
    "a model that beats the incumbent": (live({"rule": "x > 2"}, models={"m": GOOD}), "adopt", "m", "live"),
    "a poor threshold": (
        live({"column": "p", "threshold": 0.5}, validation={"test": 0.5}),
        "retune",
        "incumbent_retuned",
        "live",
    ),
    "one that is dearer than a baseline": (
        live({"column": "p", "threshold": 0.9}, validation={"test": 0.5}),
        "retune",
        "incumbent_retuned",
        "live",
    ),
    "a useless incumbent": (live(NOISE), "use_baseline", "flag_all", "live"),
    "one that has turned harmful": (
        live(GOOD, data=ROWS.assign(p=ROWS["p"].mask(FADED, ROWS["p"].rsub(0.286))), period={"column": "day"}),
        *("use_baseline", "flag_all", "live"),
    ),
    "a good incumbent": (live(GOOD, models={"m": NOISE}), "keep", "live", "flag_all"),
    "a campaign that pays": (campaign(0.3), "use_baseline", "flag_all", "flag_none"),
    "a campaign that loses": (campaign(0), "use_baseline", "flag_none", "flag_all"),
    "a campaign that breaks even": (campaign(0.08), "wait", None, "flag_none"),
    "a useless model": ({"models": {"m": NOISE}}, "use_baseline", "flag_all", "m"),
    "too few rows": ({"data": ROWS.head(25), "models": {"m": GOOD}}, "wait", None, "flag_all"),
    "too few rows of an incumbent": (live(GOOD, data=ROWS.head(25)), "wait", "live", "flag_all"),
}


@pytest.mark.parametrize("case", TABLE)
def test_each_row_of_the_table_and_apply_follows_it(case, tmp_path):
    keys, *expected = TABLE[case]
    build = built(tmp_path, **keys)
    study, new = build.results.studies["s"], keys.get("data", ROWS).head(200)
    advice = study.advice
    assert [advice.action, advice.option, advice.against] == expected
    if advice.action not in ("mend", "wait"):
        assert advice.saving.low > 0
    if advice.against and advice.option and not advice.since:
        theirs, ours = (study.options[name].test["cost"].value for name in (advice.against, advice.option))
        assert advice.saving.value == pytest.approx(theirs - ours)
    if advice.option:
        assert build.apply(new).attrs["notes"][0].startswith(f"Applying {advice.option} ")
    else:
        with pytest.raises(report.InputError, match="argument option with one of 'm', 'flag_none'"):
            build.apply(new)
    assert run_cli("verify", tmp_path).code == 0


def test_apply_acts_at_the_retuned_threshold(tmp_path):
    build = built(tmp_path, **TABLE["a poor threshold"][0])
    cut = build.results.studies["s"].baselines["incumbent_retuned"].policy.high
    assert cut < 0.3
    assert ((build.apply(ROWS)["decision"] == "act") == (ROWS["p"] >= cut)).all()


def test_a_model_that_the_test_proves_cheaper_is_judged_in_the_chosen_ones_place(tmp_path):
    test = ROWS.index >= 2000
    data = ROWS.assign(
        test=test,
        fading=ROWS["p"].mask(test & (ROWS["noise"] < 0.4), 0.5),
        steady=ROWS["p"].mask(~test & (ROWS["noise"] < 0.1), 0.5),
    )
    build = built(
        tmp_path,
        data,
        "html",
        validation={"test": "test"},
        models={name: {"column": name} for name in ("fading", "steady")},
    )
    study = build.results.studies["s"]
    assert (study.verdict.replaces, study.verdict.model, study.subject, study.advice.option) == (
        "fading",
        *["steady"] * 3,
    )
    assert (study.advice.level, study.findings["hindsight"].status) == (0.975, "warning")
    assert "the test proves that “steady” does better" in build.html.read_text("utf-8")
    assert run_cli("verify", tmp_path).code == 0


def test_the_cheapest_baseline_counts_its_running_cost():
    def against(amount):
        rule = {"rule": "x > 0.7", "running_cost": {"amount": amount, "per": "row"}}
        return study_results(ROWS, costs=COSTS, models={"m": GOOD}, baselines={"rule": rule}).advice.against

    assert [against(0.1), against(5)] == ["rule", "flag_all"]


@pytest.mark.parametrize(("times", "action"), [(1.3, "wait"), (1.7, "adopt")])
def test_a_forecast_need_not_beat_by_proof_a_baseline_that_costs_over_one_and_a_half_times_as_much(times, action):
    """`last` errs only at one step in the level. The config's baseline is the cheapest, and is always beaten."""
    sales = 100 + np.where(np.arange(40) >= 36, 8 * times, 0.0)
    data = pd.DataFrame({"t": np.arange(40), "y": sales, "m": sales + 1, "old": sales + 1.2})
    options = {"models": {"m": {"column": "m"}}, "baselines": {"old": {"column": "old"}}}
    study = study_results(data, kind="forecast", time="t", horizon=1, validation={"test_windows": 8}, **options)
    assert study.baselines["last"].test["cost"].value == pytest.approx(times * study.models["m"].test["cost"].value)
    assert (study.advice.action, study.verdict.against) == (action, "old")


def test_the_saving_gate_reads_the_headline(tmp_path):
    model = GOOD | {"running_cost": {"amount": 1000, "per": "day"}}
    build = built(tmp_path, volume=VOLUME, models={"m": model}, gates={"saving": {"min": 1000}})
    study, (gate,) = build.results.studies["s"], build.results.gates
    assert study.verdict.saving.value > 1000
    assert (gate.found, gate.passed) == (pytest.approx(study.verdict.saving.value / 4 - 1000), False)
    assert (study.advice.action, study.advice.attention) == ("adopt", ["gate"])
    assert "#17663f" not in build._repr_html_()


@pytest.mark.parametrize(("case", "action"), [("a leak", "mend"), ("a useless model", "use_baseline")])
def test_the_saving_gate_fails_under_mend_and_use_baseline_unless_they_are_allowed(case, action, tmp_path):
    keys, saving = TABLE[case][0], {"saving": {"min": 1}}
    failing = built(tmp_path, gates=saving, **keys)
    assert not failing.passed
    assert "does not count, since the advice is" in str(failing)
    assert built(tmp_path, gates=saving | {"advice": ["adopt", action]}, **keys).passed
    assert not built(tmp_path, gates={"advice": "adopt"}, **keys).passed
    assert built(tmp_path, models={"m": GOOD}, gates={"saving": {"max_drop": 0}}).passed


@pytest.mark.parametrize(
    ("old", "new", "passed"),
    [("p", "noise", [True, True]), ("off", "noise", [False, False]), ("weak", "p", [True, False])],
)
def test_gates_on_findings_read_the_subjects_and_the_incumbents(old, new, passed, tmp_path):
    data, forbid = ROWS.assign(off=ROWS["p"] * 0.5, weak=ROWS["noise"]), {"findings": {"forbid": "calibration"}}
    keys = live({"column": old, "threshold": 0.1}, models={"m": {"column": new, "threshold": 0.143}})
    gates = built(tmp_path, data, gates=forbid | {"incumbent": forbid}, **keys).results.gates
    assert [gate.passed for gate in gates] == passed


def test_a_saving_has_one_range_and_the_glossary_gives_its_level(tmp_path):
    build = built(tmp_path, formats="html", models={"m": GOOD}, period={"column": "day"}, present="profit")
    study = build.results.studies["s"]
    against, last = study.advice.against, study.periods[-1].models["m"]["cumulative_saving"]
    assert study.advice.level == 0.99
    assert study.advice.saving == study.verdict.saving == study.models["m"].savings[against]
    assert (last.low, last.high) == pytest.approx((study.advice.saving.low, study.advice.saving.high))
    assert "needs stronger proof in s (99%)" in build.html.read_text("utf-8")


def test_after_a_decline_that_still_pays_the_headline_is_what_is_left():
    study = study_results(ROWS, costs=COSTS, volume=VOLUME, **live(GOOD))
    fall = Decline(
        since="2026-05-01", rows=500, saving=Estimate(value=100, low=50, high=150), at_volume=None, pays=True
    )
    advice = add_advice(study.replace(incumbent=study.incumbent.replace(decline=fall)), randomised=False).advice
    assert (advice.action, advice.saving.value, advice.attention) == ("keep", 200, ["decline"])


@pytest.mark.parametrize(
    ("key", "value"), [("action", "adopt"), ("option", "m"), ("saving.value", 1e6), ("attention", ["gate"])]
)
def test_a_forged_advice_is_found(key, value, tmp_path):
    forge_result(built(tmp_path, models={"m": NOISE}).folder, f"studies.s.advice.{key}", lambda _: value)
    assert "its advice does not follow" in run_cli("verify", tmp_path).out


@pytest.mark.parametrize(
    "keys", [{"models": {"m": LOGISTIC | {"search": {"C": [1, 2]}}}}, campaign(0.3) | {"models": {"m": LOGISTIC}}]
)
def test_a_kept_model_names_one_module_of_ours(keys, tmp_path):
    (file,) = built(tmp_path, **keys, features=["x"], keep_model=True).folder.glob("models/s/*")
    texts = (text for _, text, _ in pickletools.genops(file.read_bytes()) if isinstance(text, str))
    assert {text for text in texts if re.fullmatch(r"report(\.\w+)*", text)} == {"report.kept"}
