"""The overview's groups, key and links, and that alerts reach every place where the advice is shown."""

import html
import re
import shutil
from dataclasses import replace
from email import message_from_bytes, policy

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import report
from report.config.mail import Mail
from report.language import Translator
from report.mail.message import compose_report_message
from report.overview import write_overview
from report.render.overview import OverviewLine, Rank, build_overview, colour_key
from report.render.summary import build_summary
from report.tasks.registry import task_of
from tests import invariants
from tests.project import run_cli
from tests.support import COSTS, page_text, scored_table
from tests.worlds.loans import loans_with_pending_outcomes

MODEL = {"column": "p", "threshold": 0.15}
IN_USE = {"incumbent": "live", "baselines": {"live": MODEL}}
ENGLISH = Translator("en", "EUR")
MAIL = Mail(host="127.0.0.1", sender="reports@example.com", to=["boss@example.com"])


def unfair_study():
    table = scored_table(6000).assign(sex=["f", "m"] * 3000)
    table["p"] = (table.p + 0.12 * (table.sex == "f")).clip(0, 1)
    return {"data": table, "protected": ["sex"], "models": {"m": MODEL}, "gates": {"metrics": {"auc": {"min": 0.99}}}}


def declining_study():
    table = scored_table(14400, separation=4).assign(day=pd.date_range("2024-01-01", periods=360).repeat(40))
    table["p"] = table.p.where((table.day < "2024-09-01") | (table.noise < 0.4), 1.0)
    return {"data": table, "period": {"column": "day"}, **IN_USE}


def broken_study():
    table, _ = loans_with_pending_outcomes(np.random.default_rng(0), broken_feed=lambda debt: 0 * debt)
    return {"data": table, **IN_USE}


def build(studies, output):
    defaults = {"kind": "classification", "data": scored_table(), "target": "y", "costs": COSTS}
    return report.build(report.Config(defaults=defaults, studies=studies), output=output, formats="html")


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    studies = {
        "sound": {"models": {"m": MODEL}},
        "unfair": unfair_study(),
        "declining": declining_study(),
        "broken": broken_study(),
        "inverted": {"models": {"m": {"column": "p", "reversed": True}}},
        "useless": {"models": {"m": {"column": "noise", "threshold": 0.5}}},
    }
    return build(studies, tmp_path_factory.mktemp("troubled"))


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return build({"unfair": unfair_study()}, tmp_path_factory.mktemp("alone"))


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield chromium
        chromium.close()


def flatten(text):
    return " ".join(text.split())


def alert_texts(built):
    """Return the alerts of the decision pages, which every other place must repeat."""
    pages = build_summary(built.results, task_of).pages.values()
    return [flatten(alert.text) for page in pages for alert in page.alerts]


def test_the_two_groups_hold_the_right_studies(troubled):
    overview = build_summary(troubled.results, task_of).overview
    assert overview.headline == "Four of the six studies need attention. One other has a model worth adopting."
    assert [(heading, [line.title for line in lines]) for heading, lines in overview.groups(ENGLISH)] == [
        ("Needs attention", ["broken", "unfair", "inverted", "declining"]),
        ("Everything else", ["sound", "useless"]),
    ]


def test_every_listing_has_every_alert_between_the_two_headings(troubled, tmp_path):
    write_overview([troubled.folder], tmp_path)
    listings = [
        page_text(troubled.html),
        page_text(troubled.folder.parent / "index.html"),
        page_text(tmp_path / "overview.html"),
        troubled.markdown.replace("\\", ""),
        str(troubled),
    ]
    alerts = alert_texts(troubled)
    assert len(alerts) == 7
    for listing in listings:
        first_group = re.search("Needs attention(.*?)Everything else", flatten(listing))[1]
        assert [alert for alert in alerts if alert not in first_group] == []
    invariants.index_agrees_with_overview(troubled)


def test_a_line_says_what_the_saving_is_against_and_when_it_is_stale(troubled):
    lines = {line.title: line for line in build_summary(troubled.results, task_of).overview.lines}
    assert re.fullmatch(
        r"Saves €[\d,]+ on the 1,200 cases tested, against “.+”\. Very likely between €[\d,]+ and €[\d,]+\.",
        flatten(lines["sound"].worth_sentences),
    )
    assert "before the data changed" in lines["broken"].worth_sentences
    assert lines["inverted"].worth is None


def test_a_mail_without_decision_pages_still_has_the_alerts(troubled):
    sound = troubled.results.studies["sound"]
    studies = {f"copy {number}": sound for number in range(10)} | dict(troubled.results.studies)
    composed, _ = compose_report_message(troubled.folder, troubled.results.replace(studies=studies), MAIL)
    message = message_from_bytes(bytes(composed), policy=policy.default)
    assert (
        "Needs attention; broken: Check the data (The newest data looks broken); unfair: On hold" in message["Subject"]
    )
    for kind in ("plain", "html"):
        body = flatten(html.unescape(re.sub("<[^>]+>", "", message.get_body([kind]).get_content())))
        assert "How it was tested" not in body
        assert [alert for alert in alert_texts(troubled) if alert not in body] == []


def test_the_subject_of_a_single_study_names_its_alerts(alone):
    subject = build_summary(alone.results, task_of).mail_subject
    assert re.search(r"– Needs attention; On hold \(A condition is not met, .*groups, Weak spots\)$", subject)


def test_the_sign_off_lists_the_advice_and_each_alert_once(troubled):
    sign_off = page_text(troubled.html).rpartition("Sign-off")[2]
    for page in build_summary(troubled.results, task_of).pages.values():
        assert f"{page.title} {flatten(page.headline)}" in sign_off
    assert [sign_off.count(alert) for alert in alert_texts(troubled)] == [1] * 7


@pytest.mark.parametrize(
    ("ranks", "headline"),
    [
        ("ADOPT ADOPT WAIT", "Two of the three models are worth adopting. There are no alerts."),
        ("ADOPT ADOPT", "Both models are worth adopting. There are no alerts."),
        ("KEEP KEEP", "Everything in use still pays. There are no alerts."),
        ("KEEP WAIT", "No new model is proven to be worth adopting. There are no alerts."),
        ("RETUNE KEEP", "One decision rule in use is worth adjusting. There are no alerts."),
        ("MEND WARNING MEND", "All three studies need attention."),
        ("WARNING" + " ADOPT" * 11, "One of the 12 studies needs attention. 11 others have a model worth adopting."),
    ],
)
def test_the_opening_sentences(ranks, headline):
    lines = [OverviewLine("title", "good", "badge", "advice", Rank[name]) for name in ranks.split()]
    assert build_overview(lines, ENGLISH).headline == headline


def test_the_key_has_only_the_colours_that_appear(alone):
    green = OverviewLine("title", "good", "badge", "advice", Rank.ADOPT)
    key = colour_key([green, replace(green, tone="bad"), green], ENGLISH)
    assert [entry.name for entry in key] == ["Red", "Green"]
    assert re.findall("Red|Amber|Green|Grey", page_text(alone.folder.parent / "index.html")) == ["Amber"]


def test_links_land_on_the_advice(browser, troubled, alone):
    page = browser.new_page(viewport={"width": 390, "height": 700})
    starts = [(troubled, troubled.html), *((built, built.folder.parent / "index.html") for built in (troubled, alone))]
    for built, start in starts:
        for line in build_summary(built.results, task_of).overview.lines:
            page.goto(start.as_uri())
            page.locator(".lines").get_by_role("link", name=line.title, exact=True).click()
            page.wait_for_url(f"**/report.html{line.link}")
            study_index = list(built.results.studies).index(line.title)
            headline = page.locator(".decision .advice").nth(study_index)
            assert line.badge in headline.inner_text()
            assert 0 <= headline.bounding_box()["y"] < 350, (start.name, line.title)


# A word that is broken across lines has more than one rectangle.
BROKEN_WORDS = """[...document.querySelectorAll('h1, .advice, .group, .badge, .column')].flatMap(element => {
    const broken = [];
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
        for (const word of walker.currentNode.data.matchAll(/\\p{L}+/gu)) {
            const range = new Range();
            range.setStart(walker.currentNode, word.index);
            range.setEnd(walker.currentNode, word.index + word[0].length);
            if (range.getClientRects().length > 1) broken.push(word[0]);
        }
    }
    return broken;
})"""


@pytest.mark.parametrize("language", ["en", "ca", "es"])
def test_a_phone_breaks_no_word_and_needs_no_sideways_scrolling(browser, troubled, language, tmp_path):
    write_overview([troubled.folder], tmp_path, language)
    arguments = ("--output", tmp_path, "--format", "html", "--language", language)
    assert run_cli("render", troubled.folder, *arguments).code == 0
    page = browser.new_page(viewport={"width": 390, "height": 700})
    for name in ("overview.html", "report.html"):
        page.goto((tmp_path / name).as_uri())
        assert page.evaluate(BROKEN_WORDS) == []
        assert page.evaluate("document.documentElement.scrollWidth") == 390
