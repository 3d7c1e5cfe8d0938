"""The decision page as plain text and as Markdown."""

from collections.abc import Iterator

from report.language import Translator, join_sentences
from report.render.comparison_table import ComparisonTable
from report.render.decision_page import DecisionPage
from report.render.markdown import bold, escape_markdown, markdown_table
from report.render.presenter import Card, RuleBox


def page_as_text(page: DecisionPage, say: Translator) -> Iterator[str]:
    """Yield the lines of a decision page, without its title and its table."""
    yield join_sentences(f"{page.badge} –", page.headline)
    for alert in page.alerts:
        yield join_sentences("!", alert.text, alert.next_step)
    if page.lead:
        yield page.lead
    for card in page.cards:
        yield join_sentences(_card_opening(card), f"{card.value}.", card.caption)
    if page.reliance:
        yield join_sentences(*page.reliance)
    if rule := page.rule:
        yield join_sentences(f"{rule.title}:", rule.text)
        for box in rule.boxes:
            yield f"- {_box_as_text(box)}"
    for heading, items in page.lists(say):
        yield f"{heading}:"
        for item in items:
            yield f"- {item}"
    yield join_sentences(say("How it was tested") + ":", *page.testing, *page.notes)


def page_as_markdown(page: DecisionPage, say: Translator) -> Iterator[str]:
    """Yield the blocks of a decision page, without its title."""
    yield f"{bold(page.badge)} · {bold(page.headline)}"
    for alert in page.alerts:
        yield join_sentences(">", bold(alert.text), escape_markdown(alert.next_step))
    if page.lead:
        yield escape_markdown(page.lead)
    if page.cards:
        yield "\n".join(f"- {_card_as_markdown(card)}" for card in page.cards)
    if page.reliance:
        yield join_sentences(bold(page.reliance.columns), escape_markdown(page.reliance.consequence))
    if rule := page.rule:
        yield _heading(rule.title)
        if rule.text:
            yield escape_markdown(rule.text)
        if rule.boxes:
            yield _bullets([_box_as_text(box) for box in rule.boxes])
    if page.table:
        yield from _table_as_markdown(page.table, say)
    for heading, items in page.lists(say):
        yield _heading(heading)
        yield _bullets(items)
    yield _heading(say("How it was tested"))
    yield escape_markdown(join_sentences(*page.testing, *page.notes))


def _card_opening(card: Card) -> str:
    return card.title if card.title.endswith("?") else f"{card.title}:"


def _card_as_markdown(card: Card) -> str:
    return join_sentences(escape_markdown(_card_opening(card)), f"{bold(card.value)}.", escape_markdown(card.caption))


def _box_as_text(box: RuleBox) -> str:
    return join_sentences(f"{box.condition}:", box.decision, box.detail)


def _heading(text: str) -> str:
    return f"### {escape_markdown(text)}"


def _bullets(items: list[str]) -> str:
    return "\n".join(f"- {escape_markdown(item)}" for item in items)


def _table_as_markdown(table: ComparisonTable, say: Translator) -> Iterator[str]:
    header = [table.scale, *table.metric_titles, table.amount_title]
    if table.saving_title:
        header.append(table.saving_title)
    rows = []
    for row in table.rows:
        label = f"{row.label} ({row.explanation})" if row.explanation else row.label
        cells = [label, *row.metrics, row.amount_text, row.saving_text]
        rows.append(cells[: len(header)])
    yield _heading(table.title)
    yield markdown_table(header, rows, n_text_columns=1)
    if note := table.full_note(say):
        yield escape_markdown(note)
