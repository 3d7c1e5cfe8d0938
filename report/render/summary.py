"""The overview and the decision pages as plain text, as Markdown, and as HTML for a mail or a notebook."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from report.language import NBSP, TaskLookup, Translator, one_line, replace_control_characters
from report.render.decision_page import DecisionPage, build_decision_page
from report.render.decision_text import page_as_markdown, page_as_text
from report.render.environment import read_stylesheets, template_environment
from report.render.markdown import bold, escape_markdown
from report.render.overview import KeyEntry, Overview, OverviewLine, build_overview, colour_key, overview_line
from report.render.titles import byline, report_title
from report.results import Language, Results

# Both limits are judgements, which keep a mail short enough to read.
_MAX_PAGES_IN_MAIL = 10
_MAX_STUDIES_IN_SUBJECT = 4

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
    def colour_key(self) -> list[KeyEntry]:
        """The key to the colours of the overview."""
        return colour_key(self.overview.lines, self.say)

    @property
    def mail_subject(self) -> str:
        """The subject line of a mail: the title, and the advice and the alerts of the first few studies."""
        say = self.say
        lines = self.overview.lines
        phrases = []
        if any(line.needs_attention for line in lines):
            phrases.append(say("Needs attention"))
        for line in lines[:_MAX_STUDIES_IN_SUBJECT]:
            advice = line.badge
            if line.alert_names:
                advice += f" ({', '.join(line.alert_names)})"
            phrases.append(f"{line.title}: {advice}" if self.has_several_studies else advice)
        if len(lines) > _MAX_STUDIES_IN_SUBJECT:
            phrases.append(say("{n} more", n=len(lines) - _MAX_STUDIES_IN_SUBJECT))
        return one_line(f"{self.title} – {'; '.join(phrases)}")

    @cached_property
    def text(self) -> str:
        """The summary as plain text, for a mail or a log."""
        blocks = [f"{self.title}\n{self.byline}"]
        if self.has_several_studies:
            blocks.extend(_overview_as_text(self.overview, self.say))
        for page in self._pages_for_mail:
            heading = [page.title] if self.has_several_studies else []
            blocks.append("\n".join([*heading, *page_as_text(page, self.say)]))
        return replace_control_characters("\n\n".join(blocks)).replace(NBSP, " ") + "\n"

    @cached_property
    def markdown(self) -> str:
        """The content of summary.md."""
        blocks = [f"# {escape_markdown(self.title)}", escape_markdown(self.byline)]
        if self.has_several_studies:
            blocks.extend(_overview_as_markdown(self.overview, self.say))
        for page in self.pages.values():
            if self.has_several_studies:
                blocks.append(f"## {escape_markdown(page.title)}")
            blocks.extend(page_as_markdown(page, self.say))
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
        line = overview_line(study_id, results, study_say, f"#{anchor}")
        lines.append(replace(line, chapter=number))
        pages[anchor] = build_decision_page(study_id, results, study_say)
    overview = build_overview(lines, say)
    ranked_anchors = [line.link.removeprefix("#") for line in overview.lines]
    ranked_pages = {anchor: pages[anchor] for anchor in ranked_anchors}
    return Summary(report_title(results, say), byline(results, say), say, overview, ranked_pages)


# Plain text


def _overview_as_text(overview: Overview, say: Translator) -> Iterator[str]:
    """Yield the paragraphs of the overview: its headline, and each group of lines."""
    yield overview.headline
    for heading, lines in overview.groups(say):
        paragraph = [f"{heading}:"] if heading else []
        for line in lines:
            paragraph.extend(_overview_line_as_text(line))
        yield "\n".join(paragraph)


def _overview_line_as_text(line: OverviewLine) -> Iterator[str]:
    yield f"- {line.badge} – {line.title}: {line.advice}"
    for alert in line.alerts:
        yield f"  ! {alert.text}"
    if line.worth:
        yield f"  {line.worth_sentences}"


# Markdown


def _overview_as_markdown(overview: Overview, say: Translator) -> Iterator[str]:
    """Yield the blocks of the overview: its headline, and a list for each group of lines."""
    yield bold(overview.headline)
    for heading, lines in overview.groups(say):
        if heading:
            yield f"## {escape_markdown(heading)}"
        yield "\n".join(text for line in lines for text in _overview_line_as_markdown(line, say))


def _overview_line_as_markdown(line: OverviewLine, say: Translator) -> Iterator[str]:
    alert_label = say("Alert:")
    yield f"- {bold(line.badge)} · {bold(line.title)}: {escape_markdown(line.advice)}"
    for alert in line.alerts:
        yield f"  - {bold(alert_label)} {escape_markdown(alert.text)}"
    if line.worth:
        yield f"  - {bold(line.worth.amount)} {escape_markdown(line.worth.detail)}"


# HTML


def _inline_styles(html: str) -> str:
    """Replace the CSS classes by `style` attributes, as mail programs and notebooks drop style sheets."""
    declarations_by_class = dict(_CSS_CLASS_RULE.findall(read_stylesheets("decision", "overview")))

    def style_attribute(attributes: re.Match[str]) -> str:
        class_names, existing_style = attributes.groups()
        declarations = [declarations_by_class.get(name) for name in class_names.split()]
        declarations.append(existing_style)
        return f'style="{"; ".join(filter(None, declarations))}"'

    return _CLASS_AND_STYLE_ATTRIBUTES.sub(style_attribute, html)
