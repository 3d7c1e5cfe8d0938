"""Talking to the user of `init`: paragraphs, menus, and questions that are repeated until the answer will do."""

import re
import sys
import textwrap
from collections.abc import Callable, Iterable
from typing import TypeVar

from rich.console import Console
from rich.prompt import Prompt
from rich.text import Text

from report.console import print_message
from report.errors import InputError

_T = TypeVar("_T")

# Longer lines are hard to read, however wide the terminal is.
_MAX_WIDTH = 100


def has_terminal() -> bool:
    """Return whether a user can both see a question and type its answer."""
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def show(text: str, *, bullet: str = "") -> None:
    """Print a paragraph on standard error. It is wrapped in a terminal, and stays one line in a log."""
    if sys.stderr.isatty():
        text = textwrap.fill(
            text,
            min(Console(stderr=True).width, _MAX_WIDTH),
            initial_indent=bullet,
            subsequent_indent=" " * len(bullet),
            break_long_words=False,
            break_on_hyphens=False,
        )
        print_message(text)
    else:
        print_message(bullet + text)


def show_list(heading: str, items: Iterable[str]) -> None:
    """Print a heading after a blank line, and then the items with bullets."""
    print_message("")
    show(heading)
    for item in items:
        show(item, bullet="  - ")


def show_question(question: str, explanation: str) -> None:
    """Print a question after a blank line, and under it what the user needs to know to answer it."""
    print_message("")
    Console(stderr=True).print(_as_text(question), style="bold")
    show(explanation)


def ask(label: str, read_answer: Callable[[str], _T], *, default: str) -> _T:
    """Prompt until `read_answer` accepts the answer, and return its result. It refuses one with an `InputError`.

    `default` only tells the user what Enter means: `read_answer` then gets an empty string. Ctrl-C raises
    `KeyboardInterrupt`, and the end of the input raises `EOFError`.
    """
    while True:
        answer = Prompt.ask(_as_text(f"{label} [{default}]"), console=Console(stderr=True))
        try:
            return read_answer(answer)
        except InputError as error:
            for problem in error.problems:
                show(problem, bullet="  ! ")


def _as_text(text: str) -> Text:
    """Return text that Rich prints as it is. Names from the data may hold its markup, or control characters."""
    return Text(re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", "?", text))
