"""A chapter says what each figure is of, and explains what would look like a contradiction or an omission."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from pypdf import PdfReader

import report
from report.language import Translator
from report.render.parts import Column, ReportTable, Row
from report.render.tables import format_table
from report.results import Estimate
from tests.render.test_exhibits import Chapter
from tests.support import COSTS, LOGISTIC, page_text, scored_table

TABLE = scored_table()
SCORED = {"kind": "classification", "data": TABLE, "target": "y", "costs": COSTS, "models": {"m": {"column": "p"}}}
FITTED = SCORED | {"models": {"m": LOGISTIC}}


def build(folder, formats="html", **studies):
    return report.build(report.Config(studies=studies), output=folder, formats=formats)


@pytest.fixture(scope="module")
def two_studies(tmp_path_factory):
    """A study of a useless score, and then one with reviews that is worth adopting."""
    noise = TABLE.assign(p=np.random.default_rng(0).random(len(TABLE)))
    reviewed = FITTED | {"costs": COSTS | {"review": 2}, "volume": {"count": 9000, "per": "day"}}
    return build(tmp_path_factory.mktemp("two"), "html,pdf", useless=SCORED | {"data": noise}, reviewed=reviewed)


def test_the_overview_numbers_the_chapters_only_where_there_are_chapters(two_studies):
    text = page_text(two_studies.html)
    assert "useless · Chapter 1" in text
    assert "reviewed · Chapter 2" in text
    assert "Chapter" not in PdfReader(two_studies.folder / "summary.pdf").pages[0].extract_text()


def test_the_cost_curve_says_that_it_leaves_out_the_reviews(two_studies):
    with_reviews = Chapter(two_studies.results, "reviewed").charts[0]
    assert with_reviews.title.startswith("Cost curve without reviews")
    assert "its cost is not on this curve" in with_reviews.description
    plain = Chapter(two_studies.results, "useless").charts[0]
    assert "review" not in plain.title + plain.description


def test_every_option_is_defined_and_every_feature_described(two_studies):
    chapter = Chapter(two_studies.results, "reviewed")
    assert set(chapter.rows("Definitions")) == set(map(chapter.say.label, chapter.study.options))
    features = chapter.study.method.features
    assert list(chapter.rows("What each feature holds")) == features
    medians = chapter.column("What each feature holds", "Median value")
    assert medians[0] == pytest.approx(TABLE[features[0]].median(), rel=0.01)


def test_no_number_is_broken_and_no_card_is_headed_by_a_bare_number_on_a_phone(two_studies):
    program = shutil.which("chromium")
    if not program:
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page(viewport={"width": 390, "height": 700})
        page.goto(two_studies.html.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert page.locator('.crowded td:first-child[data-title="Threshold"]').count()
        broken = """cells => cells.filter(cell => {
            const range = new Range();
            range.selectNodeContents(cell);
            return /^[−€\\d.,%]+$/.test(cell.textContent) && range.getBoundingClientRect().height > 25;
        }).map(cell => cell.textContent)"""
        assert page.locator("td:not(:has(br))").evaluate_all(broken) == []


@pytest.mark.parametrize(("costs", "is_free"), [({}, True), ({"true_positive": 2}, False)])
def test_a_catch_that_costs_nothing_is_explained(costs, is_free, tmp_path):
    built = build(tmp_path, s=SCORED | {"costs": COSTS | costs})
    assert (built.results.studies["s"].options["m"].confusion.costs[1][-1] == 0) == is_free
    assert ("Acting on a positive costs nothing here" in page_text(built.html)) == is_free


def test_a_chapter_on_income_speaks_of_earning(tmp_path):
    text = page_text(
        build(tmp_path, s=SCORED | {"costs": {"false_positive": 5, "false_negative": 0, "true_positive": -30}}).html
    )
    assert "hardest to beat, “m” earns an extra" in text
    assert "What “m” earns over the other options" in text
    assert "saves about" not in text


def test_a_test_of_every_row_has_no_refitted_model(tmp_path):
    assert "refitted" in page_text(build(tmp_path / "held_out", s=FITTED | {"validation": {"test": 0.25}}).html)
    text = page_text(build(tmp_path, s=FITTED | {"validation": {"test": "cross"}}).html)
    assert "each fold was tested with the choices that were made on the others" in text
    assert "refitted" not in text


@pytest.mark.parametrize("n_columns", [1, 2])
def test_several_intervals_go_under_their_values_and_a_missing_one_is_explained(n_columns):
    columns = [Column("Group"), *[Column("Rate", "count", show_interval=True)] * n_columns]
    rows = [Row(["a", *[Estimate(value=20, low=10, high=30)] * n_columns]), Row(["b", *[7.0] * n_columns])]
    printed = format_table(ReportTable("Rates", columns, rows), Translator("en", "EUR"), width=400)
    _, *figures = printed.panels[0].columns
    cells = [[(cell.text, cell.second_line) for cell in column.cells] for column in figures]
    if n_columns == 1:
        assert cells == [[("20", ""), ("7", "")], [("10 to 30", ""), ("–", "")]]
    else:
        assert cells == [[("20", "10 to 30"), ("7", "–")]] * 2
    assert ("The range under a figure" in printed.note) == (n_columns == 2)
    assert "A dash means" in printed.note
