"""A second process for the PDFs, which loads WeasyPrint while this one loads pandas and evaluates."""

import contextlib
import gc
import io
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from importlib import import_module
from typing import TypeVar

from report.errors import ReportError

_Result = TypeVar("_Result")
_running: list[Executor] = []


@contextlib.contextmanager
def helped() -> Iterator[None]:
    """Only a process that has just started can be forked safely, and only such a one gains by it."""
    if sys.platform != "linux" or "numpy" in sys.modules or threading.active_count() > 1:
        yield
        return
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork"), initializer=_tied) as pool:
        pool.submit(_warmed)
        _running.append(pool)
        try:
            yield
        finally:
            _running.clear()


def beside(work: Callable[[], _Result]) -> Callable[[], _Result]:
    """Starts it in the helper, and returns what waits for its result. With no helper it is done then, here."""
    try:
        futures = [pool.submit(work) for pool in _running]
        for pool in _running:  # It ends without collecting, which would leave WeasyPrint's copies of the fonts.
            pool.submit(gc.collect)
    except BrokenExecutor:
        return work

    def result() -> _Result:
        with contextlib.suppress(BrokenExecutor):
            for future in futures:
                return future.result()
        return work()

    return result


def require_pango() -> None:
    try:
        # Without Pango, WeasyPrint prints its own advice on standard output, which belongs to the build's path.
        with contextlib.redirect_stdout(io.StringIO()):
            import_module("weasyprint")
    except OSError:
        raise ReportError(
            "PDFs need the Pango library, which is missing. Install it (Debian: apt-get install libpango-1.0-0 "
            "libpangoft2-1.0-0 libharfbuzz-subset0; macOS: brew install pango), or pass --format html,xlsx."
        ) from None


def _tied() -> None:
    """It ends with the build, however that ends."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()
    threading.Thread(target=watch, daemon=True).start()


def _warmed() -> None:
    require_pango()
    import_module("report.render.pdf")
    gc.freeze()
