"""A user's checks and exhibits get the test rows, and what they return outlives their code."""

import sys
import threading
import zipfile
from functools import partial

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pypdf import PdfReader

import report
from tests.project import STUDY_TOML, Project, forge_result, read_json, run_cli
from tests.support import COSTS, page_text, scored_table

MARKUP = "<script>{x}</script> $\\frac$"
MODULE = """
import report
from limits_of_ours import FEWEST

def share(y_true, y_score):
    return y_score.mean()

def enough_rows(rows):
    return report.Problem("Too few rows.") if len(rows) < FEWEST else None

def scores(rows):
    from matplotlib.figure import Figure
    return Figure().subplots().hist(rows["score"])[2][0].figure
"""
EXTENSIONS_TOML = """
metrics = { share = "ours.share", loss = "sklearn.metrics.log_loss", phi = "sklearn.metrics:matthews_corrcoef" }
checks = ["ours.enough_rows"]
exhibits = "ours.scores"
"""


def evaluate(data=None, **keys):
    table = scored_table(600) if data is None else data
    models = {"m": {"column": "p", "threshold": 0.2}}
    return report.evaluate(table, **{"target": "y", "models": models, "costs": COSTS} | keys)


def large_orders(rows, failed=True):
    return report.Problem(f"Too few large orders {MARKUP}", failed=failed)


def always_passes(rows):
    return None


@pytest.fixture
def extended(tmp_path):
    project = Project(tmp_path, STUDY_TOML + EXTENSIONS_TOML)
    (tmp_path / "ours.py").write_text(MODULE)
    (tmp_path / "limits_of_ours.py").write_text("FEWEST = 10\n")
    return project


def test_each_function_gets_its_own_copy_of_the_predictions_and_the_frames_columns():
    table = scored_table(600).assign(cost=1.5, region=lambda table: table["region"].astype("category"))
    table.index = np.arange(600) // 2
    seen = []

    def spoils(rows):
        seen.append(rows.copy())
        rows.loc[:, "amount"] = 0.0

    built = evaluate(table, where="x > 0", checks=[spoils, lambda rows: seen.append(rows)])
    own_columns = table[table["x"] > 0].rename(columns={"cost": "cost_data"})
    for rows in seen:
        pd.testing.assert_frame_equal(rows.iloc[:, :4], built.predictions())
        pd.testing.assert_frame_equal(rows.iloc[:, 4:], own_columns)
    assert built.results.studies["study"].own_checks == ["spoils", "check_2"]


def test_a_files_columns_are_read_as_the_study_reads_them(tmp_path):
    table = scored_table(300).assign(day="31/01/2026", code=["007", "NA", "x"] * 100, n=3, mixed=["1", "2", "b"] * 100)
    table.to_csv(file := tmp_path / "orders.csv", index=False, sep=";", decimal=",")
    seen = []
    evaluate(file, checks=[lambda rows: seen.append(rows)])
    (rows,) = seen
    assert rows["amount"].tolist() == table["amount"].tolist()
    assert (rows["day"] == pd.Timestamp("2026-01-31")).all()
    assert rows[["code", "n", "mixed"]].to_numpy().tolist() == table[["code", "n", "mixed"]].to_numpy().tolist()


def test_a_failure_withholds_the_advice_until_it_is_accepted(tmp_path):
    built = evaluate(checks=[large_orders, always_passes], output=tmp_path, formats="html,xlsx")
    assert (built.advice.action, built.advice.attention) == ("mend", ["large_orders"])
    assert f"Too few large orders {MARKUP}." in str(built)
    assert "these passed: “always_passes”" in page_text(built.html)
    for page in (built.html, built.folder.parent / "index.html"):
        assert "<script>{x}" not in page.read_text("utf-8")

    gates = {"findings": {"forbid": "large_orders"}}
    accepted = evaluate(checks=[large_orders], accept={"large_orders": "None are sold."}, gates=gates, output=tmp_path)
    assert (accepted.advice.action, accepted.passed) == ("adopt", True)
    assert "None are sold." in accepted.markdown
    assert run_cli("verify", tmp_path).code == 0


def test_a_warning_is_on_page_one_and_can_be_gated():
    check = {"function": partial(large_orders, failed=False), "name": "few_large"}
    built = evaluate(checks=[check], gates={"findings": {"forbid": "few_large"}})
    assert (built.advice.action, built.passed) == ("adopt", False)
    assert "Too few large orders" in str(built)
    assert "These checks found a problem: “few_large”" in str(built)


@pytest.mark.parametrize(("models", "still_in_use"), [({"m": {"column": "p"}}, "today"), ({}, None)])
def test_a_failure_doubts_the_incumbent_only_on_its_own_rows(models, still_in_use):
    today = {"baselines": {"today": {"column": "p", "threshold": 0.3}}, "incumbent": "today"}
    advice = evaluate(models=models, **today, checks=[large_orders]).advice
    assert (advice.action, advice.option) == ("mend", still_in_use)


def test_exhibits_of_each_form_reach_the_documents_as_text(tmp_path):
    def chart(rows):
        """Costs <b>by band</b>.

        This is no part of the title.
        """
        matplotlib.rcParams["lines.linewidth"] = 9
        figure = Figure()
        axes = figure.subplots()
        axes.bar([MARKUP, "$5 to $10"], [1, 1000], log=True, url="javascript:alert(1)")
        axes.set_xlabel(MARKUP)
        figure.tight_layout()
        return axes

    def by_region(rows):
        table = rows.groupby("region").agg(orders=("cost", "size"), cost=("cost", "mean"))
        return table.assign(**{MARKUP: "=1+1", "gaps": [np.nan, 1.5, np.inf], "empty": None})

    settings = dict(matplotlib.rcParams)
    exhibits = [chart, by_region, lambda rows: f"A remark {MARKUP}", lambda rows: rows[:0]]
    built = evaluate(exhibits=exhibits, output=tmp_path, formats="html,pdf,xlsx")
    assert dict(matplotlib.rcParams) == settings

    picture, table, *_ = built.results.studies["study"].exhibits
    assert picture.title == "Costs <b>by band</b>"
    assert table.table[1].values == scored_table(600).groupby("region").size().tolist()
    html = built.html.read_text("utf-8")
    assert not [markup for markup in ("<script>{x}", "<b>by band", "javascript:") if markup in html]
    assert html.count("data:image/png") == 1
    for text in ("By region", f"A remark {MARKUP}", "There is nothing to show."):
        assert text in page_text(built.html)
    (page,) = [page for page in PdfReader(built.pdf).pages if "Costs <b>by band</b>" in page.extract_text()]
    assert len(page.images) == 1
    with zipfile.ZipFile(built.xlsx) as workbook:
        assert b"=1+1" in workbook.read("xl/sharedStrings.xml")
        assert not any(b"<f>1+1" in workbook.read(name) for name in workbook.namelist())


def test_a_build_verifies_and_renders_without_the_code(extended):
    described = run_cli("check", extended.config).out
    assert all(line in described for line in ("share gets scores", "loss gets scores", "phi gets decisions"))
    build = extended.build(formats="html").folder
    assert "ours" not in sys.modules
    (extended.folder / "ours.py").unlink()

    only_hashed = extended.assert_verifies().out.partition("checked by hash only: ")[2]
    assert all(key in only_hashed for key in ("checks.enough_rows", "exhibits", "metrics.share"))
    again = extended.folder / "again"
    assert run_cli("render", build, "--output", again, "--format", "html", "--language", "ca").code == 0
    assert "data:image/png" in (again / "report.html").read_text("utf-8")

    forge_result(build, "studies.returns.exhibits.0.picture.file", lambda _: "../../../orders.csv")
    assert "not one of the build's files" in run_cli("render", build, "--output", again, "--format", "html").err


def test_if_changed_notices_a_module_that_the_code_imports(extended):
    first = extended.build().folder
    assert extended.build("--if-changed").folder == first
    (extended.folder / "limits_of_ours.py").write_text("FEWEST = 1000\n")
    second = extended.build("--if-changed").folder
    assert read_json(second)["studies"]["returns"]["findings"]["enough_rows"]["status"] == "warning"


def test_if_changed_notices_a_function_that_is_passed_in_python(tmp_path):
    def is_reused(value):
        return evaluate(exhibits=[lambda rows: str(value)[:1]], output=tmp_path, if_changed=True).reused

    lock = threading.Lock()  # It cannot be pickled, so nothing shows that the function is unchanged.
    assert [is_reused(value) for value in ("a", "a", "b", lock, lock)] == [False, True, False, False, False]


def broken_ticks(rows):
    figure = Figure()
    figure.subplots().xaxis.set_major_formatter(lambda value, position: 1 / 0)
    return figure


def drift(rows):
    return None


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"checks": [always_passes, lambda rows: rows["nope"]]}, r"checks\[1\]: 'lambda' raised an error: KeyError"),
        ({"checks": [lambda rows: rows["nope"]]}, r"'nope' \(test_own_checks_and_exhibits\.py, line \d+\)\. "),
        ({"checks": [lambda rows: sys.exit(0)]}, "raised an error: SystemExit"),
        ({"checks": [lambda rows: False]}, "returned False. Return None if all is well"),
        ({"checks": [lambda rows: report.Problem(" ")]}, "without a message"),
        ({"checks": [lambda rows: report.Problem("Bad.", "no")]}, "neither True nor False"),
        ({"checks": [lambda: None]}, r"cannot be called as f\(rows\)"),
        ({"checks": [drift]}, "the code 'drift' is already in use"),
        ({"checks": [always_passes, always_passes]}, "the code 'always_passes' is already in use"),
        ({"checks": [large_orders], "accept": {"large_order": "Fine."}}, "Did you mean 'large_orders'"),
        ({"exhibits": [always_passes]}, r"exhibits\[0\]: 'always_passes' returned None. Return a matplotlib figure"),
        ({"exhibits": [lambda rows: pd.concat([rows] * 4)]}, "returned 1,200 rows"),
        ({"exhibits": [broken_ticks]}, "'broken_ticks' raised an error: ZeroDivisionError"),
        ({"exhibits": ["math.pi"]}, "'pi' is a float"),
    ],
)
def test_a_bad_extension_is_named_and_nothing_is_published(tmp_path, keys, message):
    with pytest.raises(report.InputError, match=message):
        evaluate(scored_table(300), **keys, output=tmp_path)
    assert not list(tmp_path.glob("*/0*"))


def test_the_guides_example(tmp_path):
    study = read_json(run_cli("demo", "--example", "extensions", "--output", tmp_path, "--format", "json").folder)
    study = study["studies"]["returns"]
    assert study["findings"]["enough_large_orders"]["status"] == "warning"
    assert [exhibit["title"] for exhibit in study["exhibits"]] == ["Scores against the order's amount"]
    assert list(study["own_metrics"]) == ["f2", "kappa"]
