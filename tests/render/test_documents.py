import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import openpyxl
import pytest
from playwright.sync_api import sync_playwright
from pypdf import PdfReader
from weasyprint.formatting_structure.boxes import TextBox

import report
from report.demo import write_demo_files
from report.load import load_config
from report.render import documents, pdf
from report.tasks.registry import task_of
from tests.project import STUDY_TOML, run_cli
from tests.render import awkward
from tests.render.awkward import HOSTILE


def built(studies, folder, formats="json"):
    return report.build(report.Config(studies=studies), output=folder, formats=formats)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    return report.build(load_config(write_demo_files(folder).config), output=folder)


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    return built(awkward.hostile_names(), tmp_path_factory.mktemp("hostile"), "html,pdf,xlsx")


def text_of(pdf):
    return " ".join(" ".join(page.extract_text() for page in PdfReader(pdf).pages).split())


def spills(results, language):
    """The texts that leave the page or their cell, or lie on another. No decision page is long."""
    laid_out, lay_out = [], pdf.lay_out_pages
    with (
        TemporaryDirectory() as name,
        patch.object(pdf, "lay_out_pages", lambda *given: laid_out.append(lay_out(*given)) or laid_out[-1]),
    ):
        folder = Path(name)
        documents.render(
            results, task_of, folder, formats=["pdf"], build_folder=folder, results_json=b"{}", language=language
        )
    *_, summary, whole = laid_out
    studies = len(results.studies)
    assert len(summary.pages) == studies + (studies > 1)

    def walk(box, left, right, bottom):
        if isinstance(box, TextBox):
            end = box.position_x + box.width - (box.style["font_size"] if box.text.endswith(" ") else 0)
            if box.position_x < left - 1 or end > right + 1 or box.position_y + box.height > bottom + 2:
                yield box.text
            middle = box.position_y + box.height / 2
            for start, stop, height in placed:
                if (
                    abs(height - middle) < 0.7 * box.style["font_size"]
                    and max(start, box.position_x) < min(stop, end) - 1
                ):
                    yield box.text
            placed.append((box.position_x, end, middle))
        elif box.element_tag in ("td", "th", "figure") and type(box).__name__ in ("TableCellBox", "BlockBox"):
            left, right = max(left, box.border_box_x()), min(right, box.border_box_x() + box.border_width())
        for child in getattr(box, "children", ()):
            yield from walk(child, left, right, bottom)

    found = []
    for page in (page._page_box for page in whole.pages):
        left, top, placed = page.content_box_x(), page.content_box_y(), []
        found += walk(page.children[0], left, left + page.width, top + page.height)
    return found


def test_the_demo(demo):
    assert [study.verdict.outcome for study in demo.results.studies.values()] == ["adopt", "not_proven", "adopt"]
    assert max(demo.pdf.stat().st_size, demo.html.stat().st_size) < 1_000_000
    reader = PdfReader(demo.pdf)
    assert json.loads(reader.attachments["results.json"][0]) == json.loads((demo.folder / "results.json").read_bytes())
    assert len(reader.outline) > 1
    assert "Two of the three models are worth adopting" in reader.pages[0].extract_text()
    assert not re.search(r"AUC|interval|statistic|quantile|= 1", text_of(demo.summary_pdf))
    assert run_cli("verify", demo.folder).code == 0


@pytest.mark.parametrize("language", ["en", "ca", "es"])
def test_nothing_in_the_demo_leaves_its_page(demo, language):
    assert spills(demo.results, language) == []


@pytest.mark.parametrize("studies", [awkward.many_models, awkward.thirty_classes])
def test_nor_in_a_crowded_report(studies, tmp_path):
    assert spills(built(studies(), tmp_path).results, "ca") == []


def test_a_loss_is_never_worded_as_a_saving(tmp_path):
    text = str(built(awkward.losing_model(), tmp_path))
    assert "Do not use “vendor”. Use “rule”" in text
    assert "sav" not in text.lower()


def test_users_words_stay_text_and_identifiers_stay_out(hostile):
    html, pdf = hostile.html.read_text("utf-8"), text_of(hostile.pdf)
    cells = [cell for sheet in openpyxl.load_workbook(hostile.xlsx) for row in sheet.iter_rows() for cell in row]
    assert "<script" not in html + hostile._repr_html_() + (hostile.folder.parent / "index.html").read_text("utf-8")
    assert all(words in pdf for words in HOSTILE)
    assert all(re.fullmatch(r"=(SUM)?[BCD\d*/+:()-]+", cell.value) for cell in cells if cell.data_type == "f")
    assert set(HOSTILE) <= {cell.value for cell in cells}
    assert "Client-" not in html + pdf + str([cell.value for cell in cells])
    assert b"Client-" not in (hostile.folder / "predictions/s.parquet").read_bytes()


def test_the_workbook_holds_numbers_under_frozen_headers(demo):
    sheets = openpyxl.load_workbook(demo.xlsx).worksheets[2:]
    cost = demo.results.studies["returns"].models["logistic"].test["cost"].value
    formats = {cell.number_format for row in sheets[0].iter_rows() for cell in row if cell.value == pytest.approx(cost)}
    assert all(sheet.freeze_panes for sheet in sheets)
    assert ["€" in number_format for number_format in formats] == [True]


# The texts of the decision pages, and all table cells, that are cut off or lie outside the window.
HIDDEN = """[...document.querySelectorAll('.decision p, .decision li, td:not(:empty, .bars)')].filter(element => {
    const box = element.getBoundingClientRect();
    const frame = (element.closest('.scroll') || document.body).getBoundingClientRect();
    return !box.width || box.left < frame.left - 2 || box.right > Math.min(frame.right, innerWidth) + 2;
}).map(element => element.textContent)"""


@pytest.mark.parametrize("width", [390, 1280])
@pytest.mark.parametrize("name", ["chromium", "firefox"])
def test_the_page_hides_no_value_and_asks_for_nothing(demo, hostile, name, width):
    with sync_playwright() as playwright:
        # Playwright drives only its own build of Firefox.
        program = shutil.which(name) if name == "chromium" else shutil.which(playwright.firefox.executable_path)
        if not program:
            pytest.skip(f"needs {name}")
        browser = getattr(playwright, name).launch(executable_path=program)
        for build in (hostile, demo):
            page, asked = browser.new_page(viewport={"width": width, "height": 700}), []
            page.on("request", lambda request, asked=asked: asked.append(request.url))
            page.goto(build.html.as_uri())
            assert [url for url in asked if not url.startswith("data:")] == [build.html.as_uri()]
            assert page.evaluate("[document.scripts.length, document.documentElement.scrollWidth]") == [0, width]
            assert page.evaluate(HIDDEN) == []
            for link in page.evaluate("[...document.links].map(a => a.getAttribute('href'))"):
                assert page.query_selector(link) if link.startswith("#") else (build.folder / link).is_file()
        assert page.locator(".lines .badge").first.bounding_box()["y"] < 700
        browser.close()


def test_two_processes_write_the_same_bytes(project, monkeypatch):
    """The second has loaded numpy before it starts, and so lays out its PDFs with no helper."""
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1800000000")
    manifests = []
    late = "import numpy, runpy; runpy.run_module('report', run_name='__main__')"
    for seed, start in (("1", ["-m", "report"]), ("2", ["-c", late])):
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        project.output = project.folder / seed
        command = [sys.executable, *start, *project.arguments(formats="html,pdf,xlsx")]
        subprocess.run(command, check=True, capture_output=True)
        manifests.append(json.loads((project.output / "shop/latest/manifest.json").read_bytes()))
    assert "report.pdf" in manifests[0]["files"]
    assert manifests[0] == manifests[1]


def test_the_house_style_is_applied_and_archived(project, tmp_path):
    files = {
        "logo.svg": '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9"><circle cx="4" cy="4" r="4"/></svg>',
        "house.css": "h1 { letter-spacing: 0.123px }",
        "house.html": "{% block study_end %}<p>{{ organisation }} tested {{ study.rows.test }}</p>{% endblock %}",
    }
    for name, text in files.items():
        (project.folder / name).write_text(text)
    style = 'logo = "logo.svg"\ncss = "house.css"\ntemplates = ["house.html"]\naccent = "#7a1f5c"\npaper = "letter"'
    project.write(f'currency = "JPY"{STUDY_TOML}[style]\norganisation = "A & B"\nconfidentiality = "Internal"\n{style}')
    build = project.build().folder
    for name in files:
        (project.folder / name).unlink()
    assert run_cli("render", build, "--output", tmp_path / "drawn", "--format", "html,pdf").code == 0
    html, pages = (tmp_path / "drawn/report.html").read_text("utf-8"), PdfReader(tmp_path / "drawn/report.pdf").pages
    assert all(part in html for part in ("0.123px", "#7a1f5c", "A &amp; B tested 400", "data:image/svg", "¥"))
    assert all("internal" in page.extract_text().lower().replace(" ", "") for page in pages)
    assert (pages[0].mediabox.width, pages[0].mediabox.height) == (612, 792)
