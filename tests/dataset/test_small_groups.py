"""A person who is alone in a group or a period cannot be read from the results, nor worked out by subtraction."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import report
from report.dataset.small_periods import merged_period_starts, published_span
from tests.project import run_cli
from tests.support import scored_table, study_results

AMOUNT, MOMENT = 7319.37, pd.Timestamp("2025-11-03 14:37:21")
SCORED = {
    "costs": {"false_positive": 5, "false_negative": "amount"},
    "models": {"m": {"column": "p", "threshold": 0.2}},
}
MONTHLY = {"column": "day", "every": "month"}
STUDIES = {
    "two classes": {"target": "y", "protected": ["sex"], **SCORED},
    "fallback": {"target": "y", **SCORED, "models": {"m": {"column": "q", "threshold": 0.2, "fallback": "flag_none"}}},
    "more than two classes": {"target": "region", "models": {"m": {"column": "guess"}}},
    "regression": {"target": "pay", "costs": {"over": 1, "under": 1}, "models": {"m": {"column": "pay_guess"}}},
    "experiment": {
        "target": "pay",
        "acted": "acted",
        "costs": {"action": 1, "outcome": -1},
        "models": {"m": {"rule": "x > 0"}},
    },
}


def people(rows=1500, moment=MOMENT):
    table, rng = scored_table(rows), np.random.default_rng(1)
    table = table.assign(
        sex=rng.choice(["f", "m"], rows),
        day=pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(304 * 86400, size=rows), "s"),
        acted=rng.integers(2, size=rows),
        pay=100 + 10 * table["x"] + rng.normal(size=rows),
        pay_guess=100 + 10 * table["x"],
        guess=table["region"].where(rng.random(rows) < 0.7, "north"),
        q=table["p"],
    )
    planted = {"sex": "x", "day": moment, "amount": AMOUNT, "y": 1, "p": 0.01, "q": np.nan}
    planted |= {"pay": AMOUNT, "pay_guess": 0}
    table.loc[0, list(planted)] = list(planted.values())
    return table


@pytest.mark.parametrize("kind", STUDIES)
def test_every_group_and_period_has_twenty_rows_and_they_add_up(kind):
    keys = STUDIES[kind] | {"segments": ["sex", "day"], "period": MONTHLY, "validation": {"test": 1.0}}
    built = report.evaluate(people(), formats="html", **keys)
    study = built.results.studies["study"]
    for parts in (study.periods, *study.segments.values()):
        assert min(part.rows for part in parts) >= 20
        assert sum(part.rows for part in parts) == study.rows.test
    html = built.html.read_text("utf-8")
    assert not re.search(r"7319\.37|2025-11-03|14:37", (built.folder / "results.json").read_text("utf-8") + html)
    assert "(with small groups)" in html
    assert "Oct 2025‡" in html
    assert run_cli("verify", built.folder).code == 0


@pytest.mark.parametrize("every", ["day", "week", "month"])
@pytest.mark.parametrize("moment", [pd.Timestamp("2024-11-20"), pd.Timestamp("2025-11-17")])
def test_a_lone_date_at_either_end_is_not_named(every, moment):
    study = study_results(people(moment=moment), period={"column": "day", "every": every}, **SCORED)
    assert min(period.rows for period in study.periods) >= 20
    assert sum(period.rows for period in study.periods) == study.rows.test
    assert str(moment.date()) not in study.model_dump_json()


def test_a_few_rows_of_a_new_month_leave_the_month_before_complete():
    table = people()
    table.loc[:4, "day"] = pd.Timestamp("2025-11-01")
    latest = study_results(table, period=MONTHLY, **SCORED).latest_period
    assert (latest.start, latest.end, latest.complete, latest.merged) == ("2025-10-01", "2025-11-30", True, True)


def test_one_person_does_not_hide_unequal_treatment():
    table = people()
    table.loc[table["sex"] == "f", "p"] += 0.3
    table["p"] = table["p"].clip(upper=1)
    study = study_results(table, protected=["sex"], **SCORED)
    assert [group.label for group in study.models["m"].treatment["sex"]] == ["f", "m"]
    assert study.findings["unequal_treatment"].measured["group"] == "f"
    assert "unequal_treatment" in study.raised_codes


def test_groups_and_periods_that_are_large_enough_are_left_alone():
    table = people()[1:].copy()
    table.loc[:25, "sex"] = list("abcde") * 5
    study = study_results(table, segments=["sex"], period=MONTHLY, **SCORED)
    assert [(group.kind, group.with_small_groups) for group in study.segments["sex"]] == [
        ("value", False),
        ("value", False),
        ("pooled", False),
    ]
    assert [period.rows for period in study.periods] == table.groupby(table["day"].dt.month).size().tolist()
    assert not any(period.merged for period in study.periods)


def test_a_lone_pending_row_has_no_period_and_no_outlook():
    period = {"column": "day", "every": "month", "label_delay": "40d"}
    study = study_results(people(), period=period, **SCORED)
    assert [part.start for part in study.pending] == [part.start for part in study.outlook]
    assert study.pending[-1].start == "2025-10-01"


@pytest.mark.parametrize(
    ("sizes", "merged"),
    [([1, 30, 30], [31, 30]), ([30, 5, 30, 1], [35, 31]), ([8] * 7, [24, 32]), ([3, 4], [7]), ([20, 20], [20, 20])],
)
def test_small_periods_join_their_neighbours(sizes, merged):
    days = (np.datetime64("2025-01-01") + np.arange(len(sizes))).repeat(sizes)
    assert np.unique(merged_period_starts(days), return_counts=True)[1].tolist() == merged


@pytest.mark.parametrize("frequency", ["D", "B", "MS"])
def test_one_row_for_each_date_of_a_calendar_keeps_its_span(frequency):
    dates = pd.date_range("2021-03-01", periods=50, freq=frequency)
    span = published_span(dates.to_numpy())
    assert (span.first, span.last) == (str(dates[0].date()), str(dates[-1].date()))


def test_keys_of_json_lines_that_are_data_do_not_become_columns(tmp_path):
    lines = []
    for number, row in enumerate(scored_table(400)[["y", "x"]].to_dict("records")):
        row["contacts"] = {f"person{number % 3}@example.org": number % 7}
        row["visits"] = {f"Surname{number}": {"count": 1}}
        row["user"] = {"age": 20 + number % 50, "@type": "ab"[number % 2]} | ({"rare": 1} if number < 5 else {})
        lines.append(json.dumps(row))
    (tmp_path / "rows.jsonl").write_text("\n".join(lines), "utf-8")
    study = study_results(tmp_path / "rows.jsonl", models={"m": {"estimator": "sklearn.tree.DecisionTreeClassifier"}})
    assert set(study.method.features) == {"x", "user.age", "user.@type", "user.rare"}
    assert not re.search("example.org|Surname", study.model_dump_json())
