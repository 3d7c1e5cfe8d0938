"""The overview of one report and of many, `[defaults]`, the index and summary.md."""

import html
import re
import shutil
from datetime import UTC, datetime
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt
from pypdf import PdfReader

import report
from report.render.documents import render
from report.render.environment import template_environment
from report.render.summary import build_summary
from report.tasks.registry import task_of
from tests.project import STUDY_TOML, Project, orders_table, read_json, run_cli
from tests.support import COSTS, page_text, scored_table

GOOD, BAD = {"column": "p", "threshold": 0.15}, {"column": "noise", "threshold": 0.5}


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    studies = {
        "kept": {"incumbent": "m", "baselines": {"m": GOOD}},
        "adopted": {"models": {"m": GOOD}},
        "gated": {"models": {"m": GOOD}, "gates": {"metrics": {"auc": {"min": 0.99}}}},
        "inverted": {"models": {"m": {"column": "p", "reversed": True}}},
        "stopped": {"incumbent": "m", "baselines": {"m": BAD}},
    }
    defaults = {"kind": "classification", "data": scored_table(), "target": "y", "costs": COSTS}
    config = report.Config(defaults=defaults, studies=studies)
    return report.build(config, output=tmp_path_factory.mktemp("mixed"), formats="html")


def test_the_worst_comes_first_and_a_failed_gate_is_not_green(mixed):
    found = build_summary(mixed.results, task_of).overview
    assert found.headline == "Three of the five studies need attention. One other has a model worth adopting."
    assert [(line.title, line.badge, line.tone) for line in found.lines] == [
        ("stopped", "Stop", "bad"),
        ("gated", "On hold", "open"),
        ("inverted", "Fix first", "bad"),
        ("adopted", "Adopt", "good"),
        ("kept", "Keep", "good"),
    ]
    assert "must be at least 0.99" in found.lines[1].alerts[0].text
    assert run_cli("verify", mixed.folder).code == 0


def test_the_overview_of_fifty_studies_takes_four_pages(mixed, tmp_path):
    own = list(mixed.results.studies.values())
    studies = {f"The model of department {k}": own[k % 5] for k in range(50)}
    gates = [gate.replace(study=name) for name in list(studies)[2::5] for gate in mixed.results.gates]
    many = mixed.results.replace(studies=studies, gates=gates, style=mixed.results.style.replace(sections=[]))
    render(many, task_of, tmp_path, formats=["pdf"], build_folder=tmp_path, results_json=b"", language="es")
    assert len(PdfReader(tmp_path / "summary.pdf").pages) == 4 + 50


def test_a_study_takes_the_defaults_that_it_can_and_its_own_key_wins(project):
    project.write("""
        [defaults]
        data = "orders.csv"
        target = "returned"
        kind = "classification"
        positive = 1
        costs = { false_positive = 5, false_negative = 30 }
        models.vendor = { column = "score" }
        gates = { advice = ["adopt", "wait"] }
        [studies.plain]
        [studies.dear]
        costs = { false_positive = 5, false_negative = 50 }
        [studies.number]
        kind = "regression"
        target = "risk"
        gates = {}
    """)
    folder = project.build().folder
    given = [study["assumptions"] for study in read_json(folder)["studies"].values()]
    assert [own["costs"]["false_negative"]["mean"] for own in given[:2]] == [30, 50]
    assert not given[2]["priced"]
    assert [gate["study"] for gate in read_json(folder)["gates"]] == ["plain", "dear"]
    project.assert_verifies()
    assert (
        run_cli(
            "apply", folder, project.folder / "orders.csv", "--study", "plain", "--output", project.folder / "o.csv"
        ).code
        == 0
    )


@pytest.mark.parametrize(("key", "said"), [("segmnts = 'a'", "defaults.segmnts"), ("limits.flaged = 0.1", "'flagged'")])
def test_a_default_that_no_study_takes_is_an_error(project, key, said):
    project.write(f"[defaults]\n{key}\n{STUDY_TOML}")
    assert said in project.build(code=2).err


def test_the_overview_of_many_reports(tmp_path, monkeypatch):
    def built(name, days, config=STUDY_TOML):
        (tmp_path / name).mkdir(parents=True)
        project = Project(tmp_path / name, f'title = "{name}"\n{config}')
        for day in days:
            monkeypatch.setenv("SOURCE_DATE_EPOCH", str(int(datetime(2026, 3, day, tzinfo=UTC).timestamp())))
            project.build(formats="html")
        return project

    built("a/weekly #1", [2, 9, 16], f'currency = "USD"\n{STUDY_TOML}')
    built("b/daily", [10, 11, 12])
    (built("b/broken", [1, 19]).builds()[-1] / "results.json").write_text("{}")
    for folder in tmp_path.rglob("orders.csv"):
        folder.unlink()
    assert run_cli("overview", tmp_path / "a", tmp_path, "--output", tmp_path / "all").code == 0
    page = page_text(tmp_path / "all/overview.html")
    assert re.search(
        r"Two of the three studies need attention.*cannot be read.*b/daily .*overdue: it was last made on 12 March"
        r".*Saves €.*Everything else.*weekly #1 .*Saves \$",
        page,
    )
    links = re.findall(r'href="(\.[^"#]+)#s1"', (tmp_path / "all/overview.html").read_text("utf-8"))
    assert [(tmp_path / "all" / unquote(link)).is_file() for link in links] == [True, True]
    assert "overdue" in PdfReader(tmp_path / "all/overview.pdf").pages[0].extract_text()
    assert run_cli("overview", tmp_path / "all", "--output", tmp_path / "none").code == 2


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("threshold = 0.2", "threshold = 0.3", "Threshold: from 0.2 to 0.3"),
        ("models.", "scenarios.dear.false_positive = 9\nmodels.", "The scenarios have changed"),
        ("models.", 'baselines.rule.rule = "risk > 0"\nmodels.', "is now measured against “rule”, instead of"),
        ("orders.csv", "more.csv", "The data has changed"),
    ],
)
def test_the_index_says_what_changed(project, old, new, said):
    project.export(orders_table(500), "more.csv")
    project.build()
    project.build()
    assert "changed" not in page_text(project.report / "index.html").lower()
    project.write(STUDY_TOML.replace(old, new))
    project.build()
    assert said in page_text(project.report / "index.html")
    project.assert_verifies()


def test_users_text_stays_text_in_markdown(tmp_path):
    odd = "<img src=x> [a](b) **c** `d` | $e$ @all #12 www.f.org https://g.org ~~h~~ &amp; \\\n# i"
    study = {
        "kind": "classification",
        "data": scored_table()[["y", "p"]],
        "target": "y",
        "title": odd,
        "models": {"m": GOOD | {"label": odd}},
    }
    built = report.build(
        report.Config(title=f"1. {odd}", studies={"a": study, "b": study}), output=tmp_path, formats="md"
    )
    page = (
        MarkdownIt("commonmark")
        .enable(["table", "strikethrough"])
        .render((built.folder / "summary.md").read_text("utf-8"))
    )
    assert set(re.findall(r"<(\w+)", page)) == {
        "h1",
        "h2",
        "h3",
        "p",
        "strong",
        "ul",
        "li",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert page.count("<h1") == 1
    assert not re.search(r"@all|#12|www\.|://", page)
    assert html.unescape(page).replace("\u200b", "").count(" ".join(odd.split())) >= 7


def test_a_page_from_render_has_no_dead_link(mixed, tmp_path):
    assert run_cli("render", mixed.folder, "--output", tmp_path, "--format", "html").code == 0
    assert re.findall(r'<a href="([^#"]+)', (tmp_path / "report.html").read_text("utf-8")) == []


def test_a_minus_stays_with_its_amount():
    page = template_environment().from_string("{{ text | unbroken }}").render(text="<i> −€1,200")
    assert page == '&lt;i&gt; <span class="unbroken">−€1</span>,200'


@pytest.mark.parametrize("also_lost", [(), ("latest",), ("index.html",)])
def test_the_overview_lists_a_report_that_has_lost_its_builds(also_lost, tmp_path):
    for name in ("sound", "lost"):
        (tmp_path / name).mkdir()
        project = Project(tmp_path / name)
        project.build(formats="html")
    shutil.rmtree(project.builds()[0])
    for name in also_lost:
        (project.report / name).unlink()
    assert run_cli("overview", tmp_path, "--output", tmp_path / "all").code == 0
    assert re.search(r"One of the two studies needs.*cannot be read", page_text(tmp_path / "all/overview.html"))
