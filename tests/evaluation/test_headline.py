"""The headline of `adopt` is against the option in use, while the proof and the gates use the cheapest baseline."""

import pandas as pd
import pytest

import report
from report.render.summary import build_summary
from report.tasks.registry import task_of
from tests.support import COSTS, scored_table

TODAY = {"incumbent": "manual", "baselines": {"manual": {"rule": "amount > 100"}}}
MODEL = {"m": {"column": "p", "threshold": 0.15}}


def cost_of(flagged, table):
    return 5 * (flagged & (table.y == 0)).sum() + 30 * (~flagged & (table.y == 1)).sum()


def test_the_headline_is_against_the_incumbent_and_the_other_savings_share_its_scale():
    table = scored_table(3000)
    models = {"m": MODEL["m"] | {"running_cost": {"amount": 100, "per": "day"}}}
    built = report.evaluate(table, target="y", models=models, costs=COSTS, volume={"count": 600, "per": "day"}, **TODAY)

    def daily_saving(flagged):
        return (cost_of(flagged, table) - cost_of(table.p >= 0.15, table)) / 5 - 100

    advice = built.advice
    assert (advice.action, advice.against) == ("adopt", "manual")
    assert advice.saving.value == pytest.approx(daily_saving(table.amount > 100))
    assert advice.savings["flag_none"].value == pytest.approx(daily_saving(table.p > 1))
    assert advice.savings["flag_all"].value == pytest.approx(daily_saving(table.p >= 0))
    assert built.metrics["study.saving"] == pytest.approx(advice.savings["flag_all"].value)
    assert "could be had just by switching to “Act on every case”" in built.markdown


def test_a_gate_on_the_saving_is_not_loosened():
    table = scored_table(3000)
    advice = report.evaluate(table, target="y", models=MODEL, costs=COSTS, **TODAY).advice
    between = (advice.saving.value + advice.savings["flag_all"].value) / 2
    built = report.evaluate(table, target="y", models=MODEL, costs=COSTS, gates={"saving": {"min": between}}, **TODAY)
    assert built.advice.saving.value > between
    assert built.advice.attention == ["gate"]


def test_after_a_decline_every_saving_is_measured_since():
    table = scored_table(14400, separation=4).assign(day=pd.date_range("2024-01-01", periods=360).repeat(40))
    is_recent = table.day >= "2024-09-01"
    table["p"] = table.p.where(~is_recent | (table.noise < 0.4), 1.0)
    built = report.evaluate(table, target="y", models=MODEL, costs=COSTS, period={"column": "day"}, **TODAY)
    recent = table[is_recent]
    expected = cost_of(recent.amount > 100, recent) - cost_of(recent.p >= 0.15, recent)
    advice = built.advice
    assert (advice.action, advice.against, advice.since) == ("adopt", "manual", "2024-09-01")
    assert advice.saving.value == pytest.approx(expected * len(table) / len(recent), rel=0.03)
    assert advice.attention[0] == "decline"


def test_an_unfair_model_is_an_alert_only_where_it_is_advised():
    table = scored_table(6000).assign(sex=["f", "m"] * 3000)
    table["p"] = (table.p + 0.12 * (table.sex == "f")).clip(0, 1)
    keys = {"target": "y", "protected": ["sex"], "models": MODEL}
    adopted = report.evaluate(table, costs=COSTS, **keys)
    assert (adopted.advice.action, adopted.advice.attention) == ("adopt", ["unequal_treatment", "weak_spot"])
    rejected = report.evaluate(table, costs={"false_positive": 30, "false_negative": 5}, **keys)
    assert (rejected.advice.action, rejected.advice.attention) == ("use_baseline", [])


def test_nobody_is_told_to_switch_to_a_shuffled_control():
    results = report.evaluate(scored_table(3000), target="y", models=MODEL, costs=COSTS, **TODAY).results
    study = results.studies["study"]
    baselines = study.baselines | {"flag_all": study.baselines["flag_all"].replace(control=True)}
    with_control = results.replace(studies={"study": study.replace(baselines=baselines)})
    _, second_card = build_summary(with_control, task_of).pages["s1"].cards
    assert second_card.title.startswith("Against “Act on every case”")
    assert "switching" not in second_card.caption
