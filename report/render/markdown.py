"""Markdown in which the user's text stays text."""

import re

from report.language import one_line

# An underscore inside a word starts no emphasis, so a config key can be copied as it is written.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=\d)[.)](?=\s)")
# The starts of the mentions, references and addresses that GitHub turns into links.
_AUTOLINK_START = re.compile(r"[@#]|\bwww(?=\.)|\bGH(?=-\d)|:(?=[/\w])", re.IGNORECASE)
_ZERO_WIDTH_SPACE = "\u200b"


def markdown_table(header: list[str], rows: list[list[str]], *, n_text_columns: int) -> str:
    """Return a table whose first `n_text_columns` are aligned left, and whose other columns are aligned right."""
    alignments = [":--" if index < n_text_columns else "--:" for index in range(len(header))]
    lines = [[escape_markdown(cell) for cell in row] for row in (header, *rows)]
    lines.insert(1, alignments)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def bold(text: str) -> str:
    return f"**{escape_markdown(text)}**"


def escape_markdown(text: str) -> str:
    """Return the text so that CommonMark shows it literally, on one line.

    GitHub makes links even of escaped mentions, references and addresses, so a zero-width space breaks those.
    """
    without_links = _AUTOLINK_START.sub(r"\g<0>" + _ZERO_WIDTH_SPACE, one_line(text))
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", without_links)
