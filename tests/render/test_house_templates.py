"""Every block, variable and filter that docs/reference/documents.md promises to a house template."""

import re
from pathlib import Path

import pytest
from pypdf import PdfReader

import report
from report.config.report import SECTION_KEYS
from report.errors import InputError
from report.render.documents import render
from report.render.house_style import read_house_style
from report.results.report import Style
from report.tasks.registry import task_of
from tests.support import COSTS, page_text, scored_table

MANUAL = (Path(__file__).parents[2] / "docs/reference/documents.md").read_text("utf-8")
REPORT_BLOCKS = ["masthead", "summary_note", "introduction", "sign_off", "closing"]
STUDY_BLOCKS = ["study_start", "section_options", "section_method", "study_end"]
REPORT_VARIABLES = "{{ title }}/{{ organisation }}/{{ language }}/{{ results.currency }}"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    study = {"kind": "classification", "target": "y", "costs": COSTS, "models": {"m": {"column": "p"}}}
    studies = {"a": study | {"data": scored_table(300)}, "b": study | {"data": scored_table(400)}}
    config = report.Config(title="Shop", studies=studies)
    return report.build(config, output=tmp_path_factory.mktemp("house"), formats="json").results


def draw(results, folder, *templates, formats=("html",)):
    """Write the documents with these house templates, and return the text of report.html."""
    names = [f"house{number}.html" for number in range(len(templates))]
    for name, template in zip(names, templates, strict=True):
        (folder / name).write_text(template, "utf-8")
    styled = results.replace(style=Style(organisation="A<B", templates=names, sections=["options", "method"]))
    render(styled, task_of, folder, formats=formats, build_folder=folder, results_json=b"{}")
    return page_text(folder / "report.html")


def block(name, content):
    return f"{{% block {name} %}}{content}{{% endblock %}}"


def marks(text):
    return re.findall(r"\[\[(.*?)\]\]", text)


def pdf_text(path):
    return "".join("".join(page.extract_text().split()) for page in PdfReader(path).pages)


@pytest.mark.parametrize("n_studies", [1, 2])
def test_every_block_has_its_place_and_its_variables_in_every_document(results, n_studies, tmp_path):
    studies = dict(list(results.studies.items())[:n_studies])
    template = "".join(block(name, f"<p>[[{name}/{REPORT_VARIABLES}]]</p>") for name in REPORT_BLOCKS)
    for name in STUDY_BLOCKS:
        template += block(name, f"<p>[[{name}/{REPORT_VARIABLES}/{{{{ study_id }}}}/{{{{ study.rows.total }}}}]]</p>")
    text = draw(results.replace(studies=studies), tmp_path, template, formats=["html", "pdf"])

    of_report = [f"{name}/Shop/A<B/en/EUR" for name in REPORT_BLOCKS]
    of_studies = [
        f"{name}/Shop/A<B/en/EUR/{study_id}/{n_rows}"
        for study_id, n_rows in [("a", 300), ("b", 400)][:n_studies]
        for name in STUDY_BLOCKS
    ]
    assert marks(text) == marks(pdf_text(tmp_path / "report.pdf")) == [*of_report[:3], *of_studies, *of_report[3:]]
    assert marks(pdf_text(tmp_path / "summary.pdf")) == of_report[:2]


def test_super_keeps_what_was_there_and_a_later_file_overrides_an_earlier_one(results, tmp_path):
    names = [*REPORT_BLOCKS, *STUDY_BLOCKS]
    first = "".join(block(name, "{{ super() }}[[first]]") for name in names)
    second = "".join(block(name, "{{ super() }}[[second]]") for name in names)
    text = draw(results, tmp_path, first, second)
    assert marks(text) == ["first", "second"] * (len(REPORT_BLOCKS) + 2 * len(STUDY_BLOCKS))
    assert re.sub(r"\[\[\w+\]\]", "", text).split() == draw(results, tmp_path).split()
    assert marks(draw(results, tmp_path, block("closing", "[[first]]"), block("closing", "[[second]]"))) == ["second"]


def test_the_manual_lists_every_section_and_each_has_a_block(tmp_path):
    table = MANUAL.partition("| key | section | appears |")[2].partition("\n\n")[0]
    assert tuple(re.findall(r"^\| `(\w+)`", table, re.M)) == SECTION_KEYS
    (tmp_path / "all.html").write_text("".join(block(f"section_{key}", "{{ study_id }}") for key in SECTION_KEYS))
    house_style = read_house_style(logo=None, css=None, templates=[tmp_path / "all.html"])
    assert house_style.blocks == {f"section_{key}" for key in SECTION_KEYS}


def test_the_manuals_example_works(results, tmp_path):
    (example,) = re.findall(r"```jinja\n(.*?)```", MANUAL, re.S)
    cost = results.studies["a"].models["m"].test["cost"].value
    date = f"{results.built.day} {results.built:%B %Y}"
    assert f"On {date} the model cost €{cost:,.0f}." in draw(results, tmp_path, example)


def test_the_filters_take_numbers_figures_and_missing_values(results, tmp_path):
    recall = results.studies["a"].models["m"].test["recall"].value
    expressions = ["1234.5 | money(2)", "results.studies.a.models.m.test.recall | share(1)", "1234 | number"]
    expressions += ["'2026-03-01' | date", *(f"none | {name}" for name in ("money", "share", "number", "date"))]
    template = block("closing", "".join(f"[[{{{{ {expression} }}}}]]" for expression in expressions))
    assert marks(draw(results, tmp_path, template)) == ["€1,234.50", f"{recall:.1%}", "1,234", "1 March 2026", *"––––"]


@pytest.mark.parametrize(
    ("expression", "problem"), [("results.nothing", "no attribute 'nothing'"), ("title | money", "takes a number")]
)
def test_a_mistake_names_the_file(results, expression, problem, tmp_path):
    with pytest.raises(InputError, match=rf"style.templates: .*{problem}.*house0.html"):
        draw(results, tmp_path, block("closing", f"{{{{ {expression} }}}}"))


def test_a_house_template_cannot_reach_into_python(results, tmp_path):
    with pytest.raises(InputError, match="unsafe"):
        draw(results, tmp_path, block("closing", "{{ title.__class__.__name__ }}"))
