"""How a build tells what it is doing: a live line on a terminal, and plain lines in a log."""

import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import rich.progress

_SECONDS_BETWEEN_LINES = 10


class Progress(Protocol):
    def step(self, what: str, done: int = 0, total: int = 0) -> None:
        """Work has started or, with `total`, has come this far."""

    def note(self, message: str) -> None:
        """Something that the user should know, such as an estimator's warning."""


class Silent:
    def step(self, what: str, done: int = 0, total: int = 0) -> None:
        pass

    def note(self, message: str) -> None:
        pass


def harmless(text: str) -> str:
    """Names from the data or from an archive may hold control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "?", text)


def tell(message: str) -> None:
    print(harmless(message), file=sys.stderr, flush=True)


def answer(text: object) -> None:
    """A command's result, which is all that goes to standard output."""
    print(harmless(str(text)), flush=True)


@contextmanager
def stdout_diverted() -> Iterator[None]:
    """What an estimator prints goes to standard error: from Python, from C, and from a worker that ends after us."""
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


class Lines:
    """A line for each step, and one now and then while a step goes on."""

    def __init__(self) -> None:
        self._what, self._when = "", 0.0

    def step(self, what: str, done: int = 0, total: int = 0) -> None:
        if what != self._what or 0 < done == total or time.monotonic() - self._when > _SECONDS_BETWEEN_LINES:
            self._what, self._when = what, time.monotonic()
            tell(f"{what}: {done} of {total}" if total else what)

    def note(self, message: str) -> None:
        tell(message)


class Live:
    def __init__(self, display: "rich.progress.Progress") -> None:
        self._display, self._task = display, display.add_task("Starting", total=None, count="")
        self._what = ""

    def step(self, what: str, done: int = 0, total: int = 0) -> None:
        if what != self._what:  # A task's total cannot go back to unknown.
            self._display.remove_task(self._task)
            self._what, self._task = what, self._display.add_task(what, total=None, count="")
        if total:
            self._display.update(self._task, completed=done, total=total, count=f"{done} of {total}")

    def note(self, message: str) -> None:
        tell(message)


@contextmanager
def shown() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield Lines()
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[count]}"),
        progress.TimeElapsedColumn(),
    )
    console = Console(stderr=True, soft_wrap=True)
    with progress.Progress(*columns, console=console, transient=True) as display:
        yield Live(display)
