"""Where things stand in the PDFs and in the HTML."""

import re
import shutil
from dataclasses import dataclass
from unittest.mock import Mock, patch

import pytest
from playwright.sync_api import sync_playwright
from pypdf import PdfReader

import report
from report.render import documents, pdf
from report.render.page_fit import shorten_pages
from report.results.report import Style
from report.tasks.registry import task_of
from tests.render import awkward

# The words of headings, and of the tables' headers, that lie on two lines. A word too long for any line may break.
WORDS_BROKEN_IN_HEADINGS = """[...document.querySelectorAll('h1, h2, h3, th, .title, .heading')].flatMap(heading => {
    const broken = [];
    const texts = document.createTreeWalker(heading, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
        for (const word of texts.currentNode.data.matchAll(/\\p{L}{2,20}/gu)) {
            const range = new Range();
            range.setStart(texts.currentNode, word.index);
            range.setEnd(texts.currentNode, word.index + word[0].length);
            if (range.getClientRects().length > 1 && !texts.currentNode.data.includes('_')) broken.push(word[0]);
        }
    }
    return broken;
})"""


def build(studies, folder, formats="html,pdf", **keys):
    return report.build(report.Config(studies=studies, **keys), output=folder, formats=formats)


def page_texts(pdf):
    return [" ".join(page.extract_text().split()) for page in PdfReader(pdf).pages]


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    return build(awkward.many_models(), tmp_path_factory.mktemp("crowded"))


@pytest.mark.parametrize("kind", ["Table", "Chart"])
def test_the_pdf_has_every_exhibit_of_the_html_under_consecutive_numbers(crowded, kind):
    in_html = re.findall(rf"<span>{kind} (\d+)</span>", crowded.html.read_text("utf-8"))
    in_pdf = re.findall(rf"\b{kind} (\d+)", " ".join(page_texts(crowded.pdf)))
    assert len(in_html) > 3
    assert in_pdf == in_html == [str(number) for number in range(1, len(in_html) + 1)]


LOGO = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9"><circle cx="4" cy="4" r="4"/></svg>'
LINE = '<p style="margin: 0; height: {height}mm">House words</p>'


class Printed:
    """The PDFs of a build in Catalan on letter paper, with a logo and a house template, and their layouts."""

    def __init__(self, results, folder, template):
        (folder / "logo.svg").write_text(LOGO)
        (folder / "house.html").write_text(template, "utf-8")
        # One short section makes the chapters quick to lay out.
        style = Style(paper="letter", logo="logo.svg", templates=["house.html"], sections=["what_if"])
        styled = results.replace(style=style)
        with patch.object(pdf, "lay_out_pages", wraps=pdf.lay_out_pages) as lay_out:
            options = {"formats": ["html", "pdf"], "build_folder": folder, "results_json": b"{}", "language": "ca"}
            documents.render(styled, task_of, folder, **options)
        self.layouts = [call.args[0] for call in lay_out.call_args_list]
        self.summary = page_texts(folder / "summary.pdf")
        self.report = page_texts(folder / "report.pdf")
        self.html = (folder / "report.html").read_text("utf-8")

    @property
    def n_report_layouts(self):
        return sum('id="contents"' in html for html in self.layouts)


@pytest.fixture(scope="module")
def two_studies(crowded):
    """Two studies with many models and long labels."""
    study = crowded.results.studies["s"].replace(title="Devolucions de comandes de la botiga en línia " * 2)
    return crowded.results.replace(studies={"a": study, "b": study})


def block(name, height):
    return f"{{% block {name} %}}{LINE.format(height=height)}{{% endblock %}}"


def table_lengths(html):
    """Return the number of rows in the table of each decision page."""
    return [table.count("<tr") for table in re.findall(r'<table class="rivals.*?</table>', html, re.S)]


def test_a_page_that_fits_is_laid_out_once_for_each_pdf(tmp_path):
    study = awkward.losing_model()["s"]
    results = build({"a": study, "b": study}, tmp_path, formats="json").results
    printed = Printed(results, tmp_path, block("closing", 5))
    assert len(printed.layouts) == 2
    assert len(printed.summary) == 3


def test_a_lone_study_makes_room_for_the_note_in_both_pdfs(crowded, tmp_path):
    printed = Printed(crowded.results, tmp_path, block("summary_note", 20))
    assert len(printed.summary) == 1
    assert "House words" in printed.summary[0]
    assert printed.report[0] == printed.summary[0]
    assert printed.n_report_layouts == 1
    assert table_lengths(printed.layouts[-1])[0] < table_lengths(printed.html)[0]


@pytest.mark.parametrize("name", ["study_start", "study_end"])
def test_each_chapter_opens_with_one_page_whatever_shares_it(two_studies, name, tmp_path):
    printed = Printed(two_studies, tmp_path, block(name, 20))
    assert len(printed.summary) == 3
    assert printed.n_report_layouts == 1
    openings = [number for number, text in enumerate(printed.report) if re.search(r"\b[12] Devolucions", text)][-2:]
    assert len(openings) == 2
    for number in openings:
        assert ("House words" in printed.report[number]) == (name == "study_start")
        # The decision page's last line says that the findings are left out, and where they are.
        assert "results.json" in printed.report[number]


def test_a_page_that_cannot_fit_keeps_all_its_rows(crowded, tmp_path):
    printed = Printed(crowded.results, tmp_path, block("summary_note", 230))
    assert len(printed.summary) > 1
    assert table_lengths(printed.layouts[-1]) == table_lengths(printed.html)


@dataclass(frozen=True)
class PageOfRows:
    n_rows: int

    def shorter(self):
        return PageOfRows(self.n_rows - 1) if self.n_rows > 2 else None


@pytest.mark.parametrize("room", range(2, 30, 3))
def test_the_fullest_version_that_fits_is_found_in_few_layouts(room):
    fits = Mock(side_effect=lambda anchor, page: page.n_rows <= room)
    pages = shorten_pages({"s1": PageOfRows(30), "s2": PageOfRows(40)}, ["s1"], fits)
    assert pages == {"s1": PageOfRows(room), "s2": PageOfRows(40)}
    assert fits.call_count <= (1 if room == 29 else 6)  # The fullest version first, and then a bisection.


@pytest.mark.parametrize("n_studies", [1, 2])
def test_a_link_to_a_study_lands_on_its_advice_and_the_contents_on_its_chapter(two_studies, n_studies, tmp_path):
    program = shutil.which("chromium")
    if not program:
        pytest.skip("needs chromium")
    results = two_studies.replace(studies=dict(list(two_studies.studies.items())[:n_studies]))
    documents.render(results, task_of, tmp_path, formats=["html"], build_folder=tmp_path, results_json=b"")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page(viewport={"width": 390, "height": 700})
        page.goto(f"{(tmp_path / 'report.html').as_uri()}#s{n_studies}")
        assert 0 <= page.locator(".decision .badge").last.bounding_box()["y"] < 350
        page.locator("nav .part a").nth(n_studies).click()
        assert -1 <= page.locator("main h2").nth(n_studies - 1).bounding_box()["y"] < 50
        assert page.evaluate(WORDS_BROKEN_IN_HEADINGS) == []
