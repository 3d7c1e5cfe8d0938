"""The overview and the decision pages as plain text, as Markdown, and as HTML for a mail or a notebook."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from report.language import NBSP, TaskLookup, Translator, join_sentences, one_line, replace_control_characters
from report.render.decision_page import DecisionPage, build_decision_page
from report.render.environment import read_stylesheets, template_environment
from report.render.overview import Overview, OverviewLine, build_overview, overview_line
from report.render.presenter import Card
from report.render.titles import byline, report_title
from report.render.wording.headline_saving import saving_sentence
from report.results import Language, Results
from report.results.scale import scale_study_to_headline

# Both limits are judgements, which keep a mail short enough to read.
_MAX_PAGES_IN_MAIL = 10
_MAX_STUDIES_IN_SUBJECT = 4

_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|~&$#]|^[-+=]|(?<=\d)[.)](?=\s)")
# The starts of the mentions, references and addresses that GitHub turns into links.
_AUTOLINK_START = re.compile(r"[@#]|\bwww(?=\.)|\bGH(?=-\d)|:(?=[/\w])", re.IGNORECASE)
_ZERO_WIDTH_SPACE = "\u200b"

_CSS_CLASS_RULE = re.compile(r"^\.([\w-]+) \{ (.*) \}$", re.MULTILINE)
_CLASS_AND_STYLE_ATTRIBUTES = re.compile(r'class="([^"]*)"(?: style="([^"]*)")?')


@dataclass(frozen=True)
class Summary:
    """The content of summary.pdf: the overview, and each study's decision page."""

    title: str
    byline: str
    say: Translator
    overview: Overview
    pages: dict[str, DecisionPage]
    """The decision pages in the overview's order, by the anchors of their chapters: "s1", "s2" and so on."""

    @property
    def has_several_studies(self) -> bool:
        """Whether the overview is worth showing."""
        return len(self.pages) > 1

    @property
    def mail_subject(self) -> str:
        """The subject line of a mail: the title, and the advice on the first few studies."""
        say = self.say
        lines = self.overview.lines
        phrases = []
        if any(line.needs_attention for line in lines):
            phrases.append(say("Needs attention"))
        for line in lines[:_MAX_STUDIES_IN_SUBJECT]:
            phrases.append(f"{line.title}: {line.badge}" if self.has_several_studies else line.badge)
        if len(lines) > _MAX_STUDIES_IN_SUBJECT:
            phrases.append(say("{n} more", n=len(lines) - _MAX_STUDIES_IN_SUBJECT))
        return one_line(f"{self.title} – {'; '.join(phrases)}")

    @cached_property
    def text(self) -> str:
        """The summary as plain text, for a mail or a log."""
        blocks = [f"{self.title}\n{self.byline}"]
        if self.has_several_studies:
            study_lines = [_overview_line_as_text(line, self.say) for line in self.overview.lines]
            blocks.append("\n".join([self.overview.headline, *study_lines]))
        for page in self._pages_for_mail:
            blocks.append("\n".join(_page_as_text(page, self.say)))
        return replace_control_characters("\n\n".join(blocks)).replace(NBSP, " ") + "\n"

    @cached_property
    def markdown(self) -> str:
        """The content of summary.md."""
        blocks = [f"# {_escape_markdown(self.title)}", _escape_markdown(self.byline)]
        if self.has_several_studies:
            blocks.extend(_overview_as_markdown(self.overview, self.say))
        for page in self.pages.values():
            blocks.extend(_page_as_markdown(page, self.say))
        return "\n\n".join(blocks) + "\n"

    @cached_property
    def html(self) -> str:
        """The summary as an HTML fragment with no image, for a mail or a notebook."""
        template = template_environment().get_template("brief.html")
        fragment = template.render(summary=self, pages=self._pages_for_mail, say=self.say)
        return replace_control_characters(_inline_styles(fragment))

    @property
    def _pages_for_mail(self) -> list[DecisionPage]:
        """All the decision pages, or none if there are so many that the overview must do."""
        return list(self.pages.values()) if len(self.pages) <= _MAX_PAGES_IN_MAIL else []


def build_summary(results: Results, task_of: TaskLookup, language: Language | None = None) -> Summary:
    """Return the summary of a build, by default in the build's own language."""
    say = Translator.for_results(results, language)
    lines = []
    pages = {}
    for number, (study_id, study) in enumerate(results.studies.items(), 1):
        anchor = f"s{number}"
        study_say = say.for_study(study, task_of(study))
        lines.append(overview_line(study_id, results, study_say, f"#{anchor}"))
        pages[anchor] = build_decision_page(study_id, scale_study_to_headline(study), results, study_say)
    overview = build_overview(lines, say)
    ranked_anchors = [line.link.removeprefix("#") for line in overview.lines]
    ranked_pages = {anchor: pages[anchor] for anchor in ranked_anchors}
    return Summary(report_title(results, say), byline(results, say), say, overview, ranked_pages)


# Plain text


def _overview_line_as_text(line: OverviewLine, say: Translator) -> str:
    return join_sentences(f"{line.badge} – {line.title}:", line.reason, saving_sentence(line.saving, say))


def _page_as_text(page: DecisionPage, say: Translator) -> Iterator[str]:
    """Yield the lines of a decision page, without its table."""
    yield page.title
    yield join_sentences(f"{page.badge} –", page.headline, page.reason)
    yield from page.alerts
    for cause, remedy in page.repairs:
        yield join_sentences(cause, remedy)
    for card in page.cards:
        yield join_sentences(f"{card.title}:", card.value, f"({card.caption})" if card.caption else None)
    if page.rule:
        yield page.rule.text
        for box in page.rule.boxes:
            yield f"- {box.condition}: {box.decision} {box.detail}"
    if page.changes:
        yield say("What would change this") + ":"
        for change in page.changes:
            yield f"- {change}"
    yield join_sentences(*page.notes)


# Markdown


def _overview_as_markdown(overview: Overview, say: Translator) -> Iterator[str]:
    """Yield the blocks of the overview: its headline and its table."""
    header = [say("Advice"), say("Study"), say("Why"), say("Worth"), say("Likely range")]
    rows = []
    for line in overview.lines:
        if saving := line.saving:
            saving_cells = [join_sentences(saving.title, saving.amount, saving.scale), saving.range or "–"]
        else:
            saving_cells = ["–", "–"]
        rows.append([line.badge, line.title, line.reason, *saving_cells])
    yield _bold(overview.headline)
    yield _markdown_table(header, rows, n_text_columns=len(header))


def _page_as_markdown(page: DecisionPage, say: Translator) -> Iterator[str]:
    """Yield the blocks of a decision page."""
    yield f"## {_escape_markdown(page.title)}"
    yield join_sentences(f"{_bold(page.badge)} ·", _bold(page.headline), _escape_markdown(page.reason))
    for alert in page.alerts:
        yield f"> {_escape_markdown(alert)}"
    for cause, remedy in page.repairs:
        yield join_sentences(_bold(cause), _escape_markdown(remedy))
    if page.cards:
        yield "\n".join(f"- {_card_as_markdown(card)}" for card in page.cards)
    if page.rule:
        yield _escape_markdown(page.rule.text)
        for box in page.rule.boxes:
            yield "- " + _escape_markdown(f"{box.condition}: {box.decision} {box.detail}")
    table = page.table
    if table:
        yield f"### {_escape_markdown(table.title)}"
        rows = [[row.label, *row.cells] for row in table.rows]
        yield _markdown_table([table.scale, *table.columns], rows, n_text_columns=1)
    if page.changes:
        yield f"### {_escape_markdown(say('What would change this'))}"
        yield "\n".join(f"- {_escape_markdown(change)}" for change in page.changes)
    yield _escape_markdown(join_sentences(table.note if table else None, *page.notes))


def _card_as_markdown(card: Card) -> str:
    caption = f"({_escape_markdown(card.caption)})" if card.caption else None
    return join_sentences(f"{_escape_markdown(card.title)}:", _bold(card.value), caption)


def _markdown_table(header: list[str], rows: list[list[str]], *, n_text_columns: int) -> str:
    """Return a table whose first `n_text_columns` are aligned left, and whose other columns are aligned right."""
    alignments = [":--" if index < n_text_columns else "--:" for index in range(len(header))]
    lines = [[_escape_markdown(cell) for cell in row] for row in (header, *rows)]
    lines.insert(1, alignments)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _bold(text: str) -> str:
    return f"**{_escape_markdown(text)}**"


def _escape_markdown(text: str) -> str:
    """Return the text so that CommonMark shows it literally, on one line.

    GitHub makes links even of escaped mentions, references and addresses, so a zero-width space breaks those.
    """
    without_links = _AUTOLINK_START.sub(r"\g<0>" + _ZERO_WIDTH_SPACE, one_line(text))
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", without_links)


# HTML


def _inline_styles(html: str) -> str:
    """Replace the classes of decision.css by `style` attributes, as mail programs and notebooks drop style sheets."""
    declarations_by_class = dict(_CSS_CLASS_RULE.findall(read_stylesheets("decision", "overview")))

    def style_attribute(attributes: re.Match[str]) -> str:
        class_names, existing_style = attributes.groups()
        declarations = [declarations_by_class.get(name) for name in class_names.split()]
        declarations.append(existing_style)
        return f'style="{"; ".join(filter(None, declarations))}"'

    return _CLASS_AND_STYLE_ATTRIBUTES.sub(style_attribute, html)
