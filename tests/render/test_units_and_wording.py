"""The units, names and scenarios that the documents show, and the workbook's formulas."""

import re

import openpyxl
import pandas as pd
import pytest

import report
from tests.project import run_cli
from tests.support import COSTS, page_text, scored_table, study_results

FIXED = {"m": {"column": "p", "threshold": 0.25}}
CALLS = {"action": 4, "false_positive": 1, "false_negative": 40, "success_rate": 0.8}
VOLUME = {"count": 6000, "per": "month"}


def build_calls_report(folder, formats=("html",), top=None, **keys):
    study = {
        "kind": "classification",
        "data": scored_table(2000),
        "target": "y",
        "costs": CALLS,
        "models": FIXED,
    } | keys
    done = report.build(report.Config(name="r", studies={"s": study}, **top or {}), output=folder, formats=formats)
    assert run_cli("verify", folder).code == 0
    return done


def test_a_scenario_with_more_capacity_pays_its_wages(tmp_path):
    wages = {"limits": {"flagged": 0.2}, "extra_cost": {"amount": 600, "per": "month"}}
    keys = {"models": {"m": {"column": "p"}}, "volume": VOLUME}
    scenarios = {
        "team": wages,
        "dear": wages | {"extra_cost": {"amount": 90_000, "per": "month"}},
        "weak": {"success_rate": 0.3},
    }
    done = build_calls_report(tmp_path, limits={"flagged": 0.05}, scenarios=scenarios, segments=["region"], **keys)
    study, roomy = (
        done.results.studies["s"],
        study_results(scored_table(2000), costs=CALLS, limits=wages["limits"], **keys),
    )
    extra = 600 * study.rows.test / 6000
    assert study.scenarios["team"].saving == roomy.verdict.saving
    assert study.scenarios["team"].gain.value == pytest.approx(
        study.models["m"].test["cost"].value - roomy.models["m"].test["cost"].value - extra
    )
    assert [own.outcome for own in study.scenarios.values()][:2] == ["adopt", "keep_baseline"]
    page = str(done)
    assert re.search(r"- In the scenario “weak”, \d\d% of the saving is lost", page)
    assert "In the scenario “team”, the saving would grow by about" in page
    assert "Extra saving if doubled" in page_text(done.html)
    assert "and break the limit" in page_text(done.html)


def test_every_total_is_in_the_headlines_unit_and_the_workbook_stays_on_the_test_rows(tmp_path):
    done = build_calls_report(tmp_path, ("html", "xlsx"), volume=VOLUME, segments=["region"])
    saving = done.results.studies["s"].verdict.saving.value
    text = page_text(done.html)
    assert (text.count(f"€{saving:,.0f} "), text.count(f"€{3 * saving:,.0f} ")) == (1, 3)
    book = openpyxl.load_workbook(done.xlsx)
    assert pytest.approx(saving) in [cell.value for row in book.worksheets[3].iter_rows() for cell in row]
    numbers = [float(name.split()[0].partition(".")[2]) for name in book.sheetnames if name.startswith("1.")]
    assert numbers == sorted(numbers)


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {
            "costs": CALLS | {"review": 2, "review_accuracy": 0.9},
            "models": {"m": {"column": "p", "band": [0.15, 0.5]}},
            "prevalence": 0.1,
        },
    ],
)
def test_the_workbooks_formulas_give_the_saving_and_follow_an_edit(keys, tmp_path):
    done = build_calls_report(tmp_path, ("xlsx",), volume=VOLUME, **keys)
    sheet = openpyxl.load_workbook(done.xlsx).worksheets[0]
    lines = {row[0].value: row[3] for row in sheet.iter_rows()}

    def value(cell):
        if not isinstance(cell.value, str):
            return cell.value
        formula = re.sub(
            r"SUM\((.*)\)", lambda found: "+".join(c.coordinate for (c,) in sheet[found[1]]), cell.value[1:]
        )
        return pd.eval(re.sub(r"[BCD]\d+", lambda found: f"({value(sheet[found[0]])!r})", formula))

    verdict = done.results.studies["s"].verdict
    assert value(lines["Saving a month"]) == pytest.approx(verdict.at_volume.value)
    lines["Missed “y” case"].value = 45
    dearer = study_results(
        scored_table(2000), **{"models": FIXED} | keys | {"costs": keys.get("costs", CALLS) | {"false_negative": 45}}
    )
    assert value(lines["Saving a month"]) == pytest.approx(3 * dearer.models["m"].savings[verdict.against].value)


def test_the_users_verbs_and_names_and_a_gate_on_a_bound(tmp_path):
    top = {"names": {"region": "Territory", "north": {"en": "Up north"}}, "style": {"accent": "#ffe680"}}
    top["gates"] = {"metrics": {"auc": {"min": 0.85, "interval": True}}}
    done = build_calls_report(tmp_path, top=top, actions={"act": "reject", "pass": "approve"}, segments=["region"])
    text = page_text(done.html)
    for said in (
        "Reject every case",
        "approve every case",
        "Reject the cases that score 0.25 or more",
        "Errors by “Territory”",
        "Up north",
    ):
        assert said in text
    assert re.search(r"The low end of the likely range of “ROC AUC” is 0\.8\d+, but must be at least 0\.85\.", text)
    assert not re.search("Act on|tables.xlsx|color: #ffe680", done.html.read_text("utf-8"))


def test_each_build_keeps_its_own_unit(tmp_path):
    build_calls_report(tmp_path, costs=None)
    build_calls_report(tmp_path, costs=COSTS, top={"currency": "JPY"})
    build_calls_report(tmp_path, costs=COSTS)
    done = build_calls_report(tmp_path, costs=COSTS | {"false_negative": 45})
    for text in (page_text(done.html), page_text(done.folder.parent / "index.html")):
        assert "Missed “y” case: from €30 to €45" in text
        assert re.search(r"\d weighted errors[^.€¥]* on the 2,000", text)
        assert re.search(r"¥[\d,]+[^.€]* on the 2,000", text)
