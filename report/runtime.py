"""What the process is given: the one clock, the garbage collector, and the product's own files."""

import contextlib
import gc
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from report.errors import InputError

DESCRIBING = "MODEL_REPORT_SCHEMAS" in os.environ
"""Whether the fields' docstrings are read from the source. That is slow, and only the schemas need them."""


def now() -> datetime:
    """The present in UTC, to the second, or the moment that `SOURCE_DATE_EPOCH` names."""
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    if not epoch:
        return datetime.now(UTC).replace(microsecond=0)
    try:
        return datetime.fromtimestamp(int(epoch), UTC)
    except (ValueError, OverflowError, OSError):
        raise InputError(f"SOURCE_DATE_EPOCH is {epoch!r}. Set it to whole seconds since 1970, or unset it.") from None


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """Imports and layout make millions of objects that stay in use: looking for garbage among them adds a third."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def bundled(folder: str) -> Path:
    """`templates` or `assets`: inside the package when it is installed, beside it in a checkout."""
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parent / folder
