"""What belongs to the whole process: the clock, the garbage collector, SIGTERM, a lock, and the bundled files."""

import contextlib
import gc
import os
import signal
import threading
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from report.errors import InputError, Terminated

READ_FIELD_DOCSTRINGS = "MODEL_REPORT_SCHEMAS" in os.environ
"""Whether Pydantic reads the fields' docstrings from the source. That is slow, and only the JSON Schemas need them."""


def now() -> datetime:
    """Return the current time in UTC, to the second, or the time that `SOURCE_DATE_EPOCH` fixes if it is set."""
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    if not epoch:
        return datetime.now(UTC).replace(microsecond=0)
    try:
        return datetime.fromtimestamp(int(epoch), UTC)
    except (ValueError, OverflowError, OSError):
        raise InputError(f"SOURCE_DATE_EPOCH is {epoch!r}. Set it to whole seconds since 1970, or unset it.") from None


@contextlib.contextmanager
def pause_garbage_collector() -> Iterator[None]:
    """Turn the garbage collector off in the block.

    Imports and page layout make millions of objects that stay in use. Looking for garbage among them adds a third to
    the time.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextlib.contextmanager
def importing_libraries() -> Iterator[None]:
    """Pause the garbage collector for a command's imports, and have it pass over their objects from then on."""
    with pause_garbage_collector():
        yield
        gc.freeze()


@contextlib.contextmanager
def raise_on_sigterm() -> Iterator[None]:
    """Turn SIGTERM, which schedulers send at their time-out, into a `Terminated` exception that can be reported."""

    def handle_sigterm(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # A second signal ends the process at once.
        raise Terminated("the build was stopped by SIGTERM, which a scheduler sends at a time-out or a shutdown.")

    if threading.current_thread() is not threading.main_thread():  # Only the main thread may set a handler.
        yield
        return
    previous_handler = signal.signal(signal.SIGTERM, handle_sigterm)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous_handler)


_process_lock = threading.RLock()


def _reset_process_lock() -> None:
    """Give a forked child a new lock. It would inherit the old one without the thread that is to release it."""
    global _process_lock
    _process_lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_process_lock)


@contextlib.contextmanager
def hold_process_lock() -> Iterator[None]:
    """Let one thread at a time run the block, or the function that this decorates.

    Fitting and drawing change, and then restore, state that all threads share: the random seeds, the warning filters,
    `sys.path`, matplotlib's settings and `SOURCE_DATE_EPOCH`. Two at once would read and restore each other's.
    """
    with _process_lock:
        yield


def bundled_folder(name: str) -> Path:
    """Return the folder `templates` or `assets`. It is inside an installed package, and beside it in a checkout."""
    package = Path(__file__).parent
    if (package / name).is_dir():
        return package / name
    return package.parent / name
