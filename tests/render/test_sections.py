"""Sections by key, house blocks and filters, kinds that plug in, and the figures that titles state."""

import re

import pytest

from report.language.formats import NBSP, Formats
from report.render.documents import render
from report.render.house_style import house_filters
from report.render.outline import build_outline
from report.results.analyses import CapacityCurves
from report.results.base import Curve, Estimate
from report.results.classification import ClassMetrics, Confusion
from report.results.option import Option
from report.results.report import Results, Style
from report.results.verdict import Finding
from report.tasks.registry import task_of
from tests.project import STUDY_TOML, Project, read_json, run_cli


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("sections")).build().folder


@pytest.fixture
def results(build):
    return Results.model_validate_json((build / "results.json").read_bytes())


def drawn(results, folder, *, sections=None, template=None, language=None):
    if template:
        (folder / "house.html").write_text(template, "utf-8")
    styled = results.model_copy(update={"style": Style(sections=sections, templates=["house.html"] * bool(template))})
    render(styled, task_of, folder, formats=["html"], build_folder=folder, results_json=b"", language=language)
    return (folder / "report.html").read_text("utf-8")


def sections_of(html):
    return dict(re.findall(r'<section data-section="(\w+)">(.*?)</section>', html, re.S))


def changed(results, **fields):
    return results.model_copy(update={"studies": {"returns": results.studies["returns"].model_copy(update=fields)}})


def test_sections_are_picked_ordered_and_archived(project):
    project.write(f'{STUDY_TOML}[style]\nsections = ["method", "forecast", "options"]')
    folder = project.build(formats="html").folder
    html = (folder / "report.html").read_text("utf-8")
    assert list(sections_of(html)) == ["method", "options"]
    assert read_json(folder)["style"]["sections"] == ["method", "forecast", "options"]
    assert set(re.findall(r'<a href="#([^"]+)"', html)) <= set(re.findall(r' id="([^"]+)"', html))
    assert "Choosing the threshold" not in html
    assert "The advice holds as long as" in html


@pytest.mark.parametrize(
    ("keys", "expected"), [('["polcy"]', "Did you mean 'policy'?"), ('["checks", "checks"]', "listed twice")]
)
def test_a_wrong_list_of_sections_is_refused(project, keys, expected):
    project.write(f"{STUDY_TOML}[style]\nsections = {keys}")
    done = run_cli(*project.arguments())
    assert done.code == 2
    assert "style.sections" in done.err
    assert expected in done.err


def test_hiding_sections_hides_no_doubt(results, tmp_path):
    verdict = results.studies["returns"].verdict
    held = verdict.model_copy(update={"outcome": "not_proven", "because": "finding_failed"})
    findings = {
        "no_costs": Finding(status="failed"),
        "rows_dropped": Finding(status="warning", measured={"rows": 1, "share": 0.1}),
    }
    advice = results.studies["returns"].advice.replace(action="mend")
    html = drawn(changed(results, verdict=held, findings=findings, advice=advice), tmp_path, sections=["errors"])
    assert "cannot be trusted" in sections_of(html)["errors"]
    assert "This report leaves out 2 findings" in html


def test_a_block_replaces_or_extends_its_section(results, tmp_path):
    template = (
        "{% block section_errors %}<p>{{ study_id }}: {{ (study.rows.test * 10) | money }}</p>{% endblock %}"
        "{% block section_method %}{{ super() }}<p>Ours</p>{% endblock %}"
    )
    keys = ["errors", "method", "checks"]
    plain = sections_of(drawn(results, tmp_path, sections=keys, language="ca"))
    html = drawn(results, tmp_path, sections=keys, template=template, language="ca")
    ours = sections_of(html)
    assert ours["errors"].partition("</h3>")[2].strip() == f"<p>returns: 4.000{NBSP}€</p>"
    assert ours["method"] == plain["method"] + "<p>Ours</p>"
    assert ours["checks"] == plain["checks"]
    assert "SHA-256" in html


@pytest.mark.parametrize(
    ("name", "arguments", "english", "spanish"),
    [
        ("money", [12050], "£12,050", "12.050 GBP"),
        ("money", [Estimate(value=3), 2], "£3.00", "3,00 GBP"),
        ("share", [0.125], "12.5%", "12,5 %"),
        ("number", [12345.67, 1], "12,345.7", "12.345,7"),
        ("number", [Estimate(value=None, reason="no_rows")], "–", "–"),
        ("date", ["2026-03-01T23:30:00-05:00"], "1 March 2026", "1 de marzo de 2026"),
    ],
)
def test_filters_follow_the_language_and_currency(name, arguments, english, spanish):
    written = [house_filters(Formats(language, "GBP"))[name](*arguments) for language in ("en", "es")]
    assert [text.replace(NBSP, " ") for text in written] == [english, spanish]


def test_figures_are_read_off_their_curves_and_counts(results):
    curve = Curve(x=[0.1, 0.2, 0.3, 0.4], y=[200, 100.5, 100, 100])
    fields = results.studies["returns"].models["vendor"].model_dump(exclude={"cheapest_share", "cheapest_threshold"})
    option = Option(**fields | {"cost_by_threshold": curve, "cost_by_share": None})
    assert (option.cheapest_threshold, option.cheapest_share) == (0.3, None)
    assert (CapacityCurves(flagged=curve).enough_flagged, CapacityCurves(flagged=curve).enough_reviewed) == (0.2, None)
    line = ClassMetrics(precision=Estimate(value=1), recall=Estimate(value=1), f1=Estimate(value=1), support=1)
    counts, costs = [[6, 2, 0], [1, 2, 1], [0, 0, 0]], [[0, 4, 0], [4, 0, 9], [0, 0, 0]]
    confusion = Confusion(counts=counts, costs=costs, classes=[line] * 3, macro=line, weighted=line)
    assert confusion.shares == [[0.75, 0.25, 0], [0.25, 0.5, 0.25], [0, 0, 0]]
    assert confusion.costliest == [(1, 2), (0, 1), (1, 0)]


def test_a_title_states_the_figure_of_the_results(results):
    vendor = results.studies["returns"].models["vendor"].model_copy(update={"cheapest_threshold": 0.77})
    (chapter, _) = build_outline(changed(results, models={"vendor": vendor}), task_of, "en").chapters
    assert "does best near 0.77" in repr(chapter.sections)
