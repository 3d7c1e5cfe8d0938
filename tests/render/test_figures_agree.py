"""The same amount reads the same on every page and in the workbook."""

import re

import numpy as np
import openpyxl
import pandas as pd
import pytest

import report
from report.language import Translator
from report.render.outline import build_outline
from report.render.parts import Column, ReportTable, Row, iter_exhibits
from report.render.tables import format_table
from report.results.scale import cost_to_saving_steps
from report.tasks.registry import task_of
from tests.support import COSTS, page_text, scored_table

TABLE = scored_table(2000)
VOLUME = {"count": 6000, "per": "month"}
MODEL = {"column": "p", "threshold": 0.15, "running_cost": {"amount": 300, "per": "month"}}
# Today's rule is far from the cheapest baseline, and has its own running cost.
TODAY = {"rule": "noise > 0.9", "running_cost": {"amount": 0.02, "per": "row"}}


def build(folder, formats="json", **keys):
    study = {"kind": "classification", "data": TABLE, "target": "y", "costs": COSTS, "models": {"m": MODEL}} | keys
    return report.build(report.Config(studies={"s": study}), output=folder, formats=formats)


def printed_table(built, title):
    """Return the cells of the chapter's table whose title starts so, by the row's label and the column's title."""
    chapter = build_outline(built.results, task_of, "en").chapters[0]
    (table,) = [table for table, _ in iter_exhibits(chapter.parts) if table.title.startswith(title)]
    (panel,) = format_table(table, chapter.say, width=2000).panels
    labels = [cell.text for cell in panel.columns[0].cells]
    return {
        label: {column.title: column.cells[row].text for column in panel.columns} for row, label in enumerate(labels)
    }


def first_sheet(built):
    """Return the amounts of the workbook's first sheet in order, each with its label, by evaluating its formulas."""
    sheet = openpyxl.load_workbook(built.xlsx).worksheets[0]

    def value(cell):
        if not isinstance(cell.value, str):
            return cell.value
        sums = re.sub(r"SUM\((.*)\)", lambda cells: "+".join(c.coordinate for (c,) in sheet[cells[1]]), cell.value[1:])
        return pd.eval(re.sub(r"[BCD]\d+", lambda address: f"({value(sheet[address[0]])})", sums))

    return [(row[0].value, value(row[3])) for row in sheet.iter_rows() if row[3].data_type != "s" and row[3].value]


@pytest.fixture(scope="module")
def replacing(tmp_path_factory):
    """The second of two builds in which a model replaces today's rule."""
    folder = tmp_path_factory.mktemp("replacing")
    keys = {"baselines": {"today": TODAY}, "incumbent": "today", "volume": VOLUME}
    build(folder, costs=COSTS | {"false_negative": 25}, **keys)
    return build(folder, "html,xlsx", **keys)


@pytest.mark.parametrize(
    ("baseline", "flags", "monthly_running_cost"),
    [("today", TABLE["noise"] > 0.9, 120), ("flag_all", TABLE["noise"] >= 0, 0), ("flag_none", TABLE["noise"] < 0, 0)],
    ids=["today", "all", "none"],
)
def test_the_steps_to_the_saving_hold_against_any_baseline(replacing, baseline, flags, monthly_running_cost):
    def monthly_cost(flagged):
        return 6000 * np.mean(5 * (flagged & (TABLE["y"] == 0)) + 30 * (~flagged & (TABLE["y"] == 1)))

    study = replacing.results.studies["s"]
    costs = [monthly_cost(flags), monthly_cost(TABLE["p"] >= 0.15)]
    saving = costs[0] - costs[1]
    extra = 300 - monthly_running_cost
    steps = cost_to_saving_steps(study, study.verdict, baseline)
    assert steps["month"] == pytest.approx([*costs, saving, extra, saving - extra])
    assert steps["test"] == pytest.approx(np.array(steps["month"]) / 3)


def test_the_derivation_and_the_workbook_end_in_the_headline(replacing):
    advice = replacing.results.studies["s"].advice
    assert (advice.action, advice.against) == ("adopt", "today")
    assert first_sheet(replacing)[-1] == ("Saving after running costs", pytest.approx(advice.saving.value))
    *_, last_row = printed_table(replacing, "From the test to the headline").values()
    assert f"€{advice.saving.value:,.0f}" in last_row.values()


def test_the_history_says_what_each_of_its_savings_is(replacing):
    study = replacing.results.studies["s"]
    (row,) = printed_table(replacing, "The reports so far").values()  # Both have one date, so the last is kept.
    assert row["Compared with"] == "today"
    assert row["Saving on the decision page"].replace("\u00a0", " ") in str(replacing)
    assert row["Saving in the chart"] == f"−€{float(f'{-study.incumbent.at_volume.value:.3g}'):,.0f} a month"
    assert "That is not the saving on this report’s decision page." in page_text(replacing.html)


def test_the_workbook_ends_in_the_saving_of_a_baseline_that_is_advised(tmp_path):
    models = {"m": MODEL | {"column": "noise", "threshold": 0.8}}
    built = build(tmp_path, "xlsx", models=models, baselines={"rule": {"rule": "x > 0.5"}}, volume=VOLUME)
    advice = built.results.studies["s"].advice
    assert first_sheet(built)[-1] == ("Saving from using “rule” instead", pytest.approx(advice.saving.value))


def test_a_gain_is_a_positive_amount_that_is_labelled_as_one(tmp_path):
    built = build(
        tmp_path,
        "xlsx",
        costs={"false_positive": 12, "false_negative": 0, "true_positive": -45},
        cost_sources={"true_positive": "Finance"},
        scenarios={"thin": {"true_positive": -30}},
        models={"m": {"column": "p", "threshold": 0.2}},
    )
    study = built.results.studies["s"]

    def gain_row(title):
        (row,) = [row for label, row in printed_table(built, title).items() if label.endswith("(gain)")]
        return list(row.values())[1:]

    assert gain_row("Assumed costs") == ["€45", "Finance"]
    flagged = TABLE["y"][TABLE["p"] >= 0.2]
    least_gain = 12 * (flagged == 0).sum() / flagged.sum()  # Below it, doing nothing is better.
    assert gain_row("Break-even values")[:2] == ["€45", f"€{least_gain:.2f}"]
    assert printed_table(built, "“m” in each scenario")["thin"]["What changes"].endswith("(gain): €30")

    amounts = first_sheet(built)
    assert [amount for label, amount in amounts if label.endswith("(gain)")] == [45]
    assert amounts[-1][1] == pytest.approx(study.advice.saving.value)
    options_sheet = openpyxl.load_workbook(built.xlsx).worksheets[2]
    income = -study.models["m"].test["cost"].value
    assert pytest.approx(income) in [cell.value for row in options_sheet.iter_rows() for cell in row]


@pytest.mark.parametrize(("currency", "expected"), [("KWD", ["KWD 12.500", "KWD 3.125"]), ("EUR", ["€12.50", "€3.12"])])
def test_a_currency_keeps_its_decimal_places(currency, expected):
    say = Translator("en", currency)
    table = ReportTable("Prices", [Column("Price", "price")], [Row([12.5]), Row([3.125])])
    cells = format_table(table, say, width=400).panels[0].columns[0].cells
    assert [cell.text.replace("\u00a0", " ") for cell in cells] == expected
    assert [say.money(value).replace("\u00a0", " ") for value in (12.5, 3.125)] == expected
