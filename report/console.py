"""Printing and progress. A command's result goes to standard output, and everything else to standard error."""

import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import rich.progress

# A judgement: often enough to show that a long step is alive, and seldom enough to keep a log short.
_SECONDS_BETWEEN_LOG_LINES = 10
# The time that is left is only a rough estimate, so it is rounded to this, or past the second limit to minutes.
_SECONDS_ROUNDING = 5
_MAX_SECONDS_SHOWN = 90
_STDOUT_DESCRIPTOR = 1
_STDERR_DESCRIPTOR = 2


def print_message(message: str) -> None:
    """Print a message for the user on standard error."""
    print(_replace_control_characters(message), file=sys.stderr, flush=True)


def print_result(result: object) -> None:
    """Print a command's result, which is all that goes to standard output."""
    print(_replace_control_characters(str(result)), flush=True)


def _replace_control_characters(text: str) -> str:
    """Return the text with "?" for lone surrogates, and for control characters other than tabs and line feeds.

    Names from the data or from an archive may hold control characters, which a terminal would obey.
    """
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "?", text)


@contextmanager
def divert_stdout_to_stderr() -> Iterator[None]:
    """Send what the block prints to standard error, so that an estimator's chatter stays out of the result.

    The file descriptor is redirected too. That covers C code, and a worker process that outlives this one.
    """
    original_stdout = os.dup(_STDOUT_DESCRIPTOR)
    os.dup2(_STDERR_DESCRIPTOR, _STDOUT_DESCRIPTOR)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(original_stdout, _STDOUT_DESCRIPTOR)
        os.close(original_stdout)


class Progress(Protocol):
    """The interface through which a build says what it is doing."""

    def step(self, description: str, done: int = 0, total: int = 0, *, seconds_left: float | None = None) -> None:
        """Report that a step has started or, with `total`, that `done` of its units of work are finished.

        `seconds_left` is an estimate of how long the rest will take.
        """

    def note(self, message: str) -> None:
        """Report something that the user should know, such as an estimator's warning."""


def _describe_count(done: int, total: int, seconds_left: float | None) -> str:
    """Return how far a step is and, unless it is about to end, roughly how long is left.

    >>> [_describe_count(3, 18, seconds) for seconds in (None, 2, 37, 400)]
    ['3 of 18', '3 of 18', '3 of 18, about 35 s left', '3 of 18, about 7 min left']
    """
    count = f"{done} of {total}"
    if seconds_left is None or seconds_left < _SECONDS_ROUNDING:
        return count
    if seconds_left < _MAX_SECONDS_SHOWN:
        return f"{count}, about {round(seconds_left / _SECONDS_ROUNDING) * _SECONDS_ROUNDING} s left"
    return f"{count}, about {round(seconds_left / 60)} min left"


class SilentProgress:
    """A `Progress` that shows nothing."""

    def step(self, description: str, done: int = 0, total: int = 0, *, seconds_left: float | None = None) -> None:
        pass

    def note(self, message: str) -> None:
        pass


class LogProgress:
    """A `Progress` for a log: a line when a step starts, when its count is complete, and now and then in between."""

    def __init__(self) -> None:
        self._last_description = ""
        self._last_line_time = 0.0

    def step(self, description: str, done: int = 0, total: int = 0, *, seconds_left: float | None = None) -> None:
        is_new_step = description != self._last_description
        is_complete = total > 0 and done == total
        is_line_due = time.monotonic() - self._last_line_time > _SECONDS_BETWEEN_LOG_LINES
        if is_new_step or is_complete or is_line_due:
            self._last_description = description
            self._last_line_time = time.monotonic()
            print_message(f"{description}: {_describe_count(done, total, seconds_left)}" if total else description)

    def note(self, message: str) -> None:
        print_message(message)


class TerminalProgress:
    """A `Progress` for a terminal: one live line with a spinner and a bar."""

    def __init__(self, display: "rich.progress.Progress") -> None:
        self._display = display
        self._bar_id = display.add_task("Starting", total=None, count="")
        self._last_description = ""

    def step(self, description: str, done: int = 0, total: int = 0, *, seconds_left: float | None = None) -> None:
        if description != self._last_description:
            # Each step gets a new bar, since Rich cannot set a bar's total back to unknown.
            self._display.remove_task(self._bar_id)
            self._bar_id = self._display.add_task(description, total=None, count="")
            self._last_description = description
        if total:
            self._display.update(
                self._bar_id, completed=done, total=total, count=_describe_count(done, total, seconds_left)
            )

    def note(self, message: str) -> None:
        print_message(message)


@contextmanager
def show_progress() -> Iterator[Progress]:
    """Yield the `Progress` that suits standard error: a live line on a terminal, and plain lines otherwise."""
    if not sys.stderr.isatty():
        yield LogProgress()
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
        yield TerminalProgress(display)
