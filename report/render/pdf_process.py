"""A second process that draws the charts and prints the PDFs.

It imports WeasyPrint and matplotlib, which takes over half a second, while the main process imports and evaluates.
"""

import contextlib
import gc
import io
import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from datetime import UTC, datetime
from functools import cache
from importlib import import_module
from typing import TypeVar

from report import portability
from report.errors import ReportError
from report.render.pdf import print_pdf

_Result = TypeVar("_Result")

_PANGO_REMEDIES = {
    "darwin": 'Install it with "brew install pango"',
    "win32": (
        'Install MSYS2 and run "pacman -S mingw-w64-ucrt-x86_64-pango" in its shell. '
        r"Unless MSYS2 is in C:\msys64, set WEASYPRINT_DLL_DIRECTORIES to its folder ucrt64\bin"
    ),
}
_LINUX_PANGO_REMEDY = (
    'Install it, on Debian or Ubuntu with "apt-get install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0"'
)
# The first is Homebrew's on Apple silicon. Python searches the others by default, but not once any folder is named.
_MACOS_LIBRARY_FOLDERS = ("/opt/homebrew/lib", "~/lib", "/usr/local/lib", "/lib", "/usr/lib")

_executor: Executor | None = None
"""The PDF process, while there is one."""


@contextlib.contextmanager
def forked_pdf_process(*, will_draw: bool) -> Iterator[None]:
    """Keep a forked PDF process for the length of the block, if this process has only just started.

    A process that has threads or has imported numpy cannot be forked safely, and would gain nothing by it.
    `will_draw` says that documents will follow, for which the process then gets ready.
    """
    global _executor
    if sys.platform != "linux" or "numpy" in sys.modules or threading.active_count() > 1:
        yield
        return
    context = multiprocessing.get_context("fork")
    with (
        tempfile.TemporaryDirectory(prefix="model-report-") as scratch,
        ProcessPoolExecutor(1, context, initializer=_set_up_child, initargs=(scratch,)) as executor,
    ):
        executor.submit(_import_pdf_libraries)
        if will_draw:
            executor.submit(_prepare_to_draw)
        _executor = executor
        try:
            yield
        finally:
            _executor = None


def submit(job: Callable[[], _Result]) -> Callable[[], _Result]:
    """Start `job` in the PDF process, after those before it, and return a function that waits for its result.

    If there is no PDF process, or it has died, the returned function runs the job in this process, on its first call.
    """
    run_here = cache(job)
    if _executor is None:
        return run_here
    try:
        future = _executor.submit(_run_in_child, job)
    except BrokenExecutor:
        return run_here

    def wait_for_result() -> _Result:
        with contextlib.suppress(BrokenExecutor):
            return future.result()
        return run_here()

    return wait_for_result


def require_pango() -> None:
    """Import WeasyPrint, and raise a `ReportError` that says what to install if its Pango library is missing."""
    if portability.SYSTEM == "darwin":
        # `ctypes` reads this variable at each search. Users cannot always set it: macOS drops it for make and sh.
        folders = ":".join(map(os.path.expanduser, _MACOS_LIBRARY_FOLDERS))
        os.environ.setdefault("DYLD_FALLBACK_LIBRARY_PATH", folders)
    try:
        # Without Pango, WeasyPrint prints its own advice on standard output, which belongs to the build's path.
        with contextlib.redirect_stdout(io.StringIO()):
            import_module("weasyprint")
    except OSError:
        remedy = _PANGO_REMEDIES.get(portability.SYSTEM, _LINUX_PANGO_REMEDY)
        raise ReportError(
            f"PDFs need the Pango library, which is missing. {remedy}. To do without PDFs, pass --format html,xlsx."
        ) from None


def _set_up_child(scratch: str) -> None:
    """Make the PDF process leave Ctrl-C to its parent, and end when the parent does, however that ends.

    Its temporary files go in `scratch`, since WeasyPrint deletes its copies of the fonts only in garbage collection.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()
    tempfile.tempdir = scratch
    threading.Thread(target=_exit_with_parent, args=(scratch,), daemon=True).start()


def _exit_with_parent(scratch: str) -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(1)


def _run_in_child(job: Callable[[], _Result]) -> _Result:
    gc.collect()  # This frees what the last job left. Nobody then waits for that after the very last.
    return job()


def _import_pdf_libraries() -> None:
    require_pango()
    gc.freeze()  # Later collections then skip all that has been imported.


def _prepare_to_draw() -> None:
    """Import matplotlib, and print a word, since WeasyPrint loads much of what it needs only for its first PDF."""
    from report.render.fonts import FONT_FAMILY, font_faces_for_print

    import_module("report.render.charts.draw")
    import_module("matplotlib.backends.backend_svg")
    print_pdf(f'<p style="font-family: {FONT_FAMILY!r}">Ready</p>', font_faces_for_print(), datetime.now(UTC))
    gc.collect()
    gc.freeze()
