"""A build appears whole or not at all: it is written under another name, flushed to the disk and then renamed."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from report.archive import layout
from report.console import Progress
from report.errors import InputError, ReportError

_LOCK = ".lock"
# For another run to finish, in seconds.
WAIT = 7200


@contextmanager
def locked(folder: Path, progress: Progress, wait: float = WAIT, *, name: str = _LOCK) -> Iterator[None]:
    """The operating system frees the lock of a process that dies, so none is ever stale."""
    lock, told, deadline = FileLock(folder / name), False, time.monotonic() + wait
    while True:
        try:
            lock.acquire(timeout=0)
            break
        except (Timeout, FileNotFoundError):  # A first build that failed has just removed the folder.
            if time.monotonic() >= deadline:
                raise ReportError(
                    f"{folder}: another run was still working there after {wait:,g} s. Stop it if it hangs, "
                    "or give a longer --wait."
                ) from None
            if not told:
                progress.note(f"Waiting for another run that is working in {folder}.")
            told = True
            time.sleep(0.1)
            folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        lock.release()


@contextmanager
def drafting(report: Path, progress: Progress, wait: float = WAIT) -> Iterator[Path]:
    """An empty folder to write in, under the report's lock. What is left in it is deleted, now or by the next run."""
    layout.refuse_inside_build(report)
    try:
        report.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{report} cannot be made: {error.strerror}. Name another output folder.") from None
    draft = report / layout.DRAFT
    with writing(report), locked(report, progress, wait):
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            yield draft
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            if [entry.name for entry in report.iterdir()] == [_LOCK]:
                with suppress(OSError):
                    (report / _LOCK).unlink()
                    report.rmdir()


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """A full disk or a missing permission is a message, not a traceback."""
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise ReportError(
            f"{error.filename or folder}: {reason}. Check the free space and the permissions, and run it again."
        ) from error


def next_number(report: Path) -> int:
    """`latest` counts too: were the newest build deleted, its number would stay empty for `verify` to see."""
    names = [folder.name for folder in layout.builds(report)] + [layout.latest_named(report) or ""]
    return max(map(layout.sequence, names)) + 1


def flush(path: Path) -> None:
    """Without this, a power cut could leave the new name on the disk and not the content."""
    if path.is_file():
        with path.open("rb+") as file:
            os.fsync(file.fileno())
        return
    with suppress(OSError):  # Windows and some network file systems cannot flush a folder.
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def publish(folder: Path, destination: Path) -> Path:
    """The files must be on the disk already. A rename never replaces a folder that holds anything."""
    for inner in (*filter(Path.is_dir, folder.iterdir()), folder):
        flush(inner)
    folder.rename(destination)
    flush(destination.parent)
    return destination


def replace_file(file: Path, content: bytes, *, draft: Path) -> None:
    """At once, so that no reader sees half of it."""
    (draft / file.name).write_bytes(content)
    flush(draft / file.name)
    (draft / file.name).replace(file)
    flush(file.parent)


def point_latest(build: Path, *, draft: Path) -> None:
    link = build.parent / layout.LATEST
    if not link.is_symlink() and _is_copy(link):
        link.rename(draft / "copy")
    try:
        (draft / link.name).symlink_to(build.name, target_is_directory=True)
    except OSError:  # Windows without the privilege, and many network shares.
        replace_file(link, f"{build.name}\n".encode(), draft=draft)
        return
    try:
        (draft / link.name).replace(link)
    except PermissionError:  # Windows does not replace a link to a folder.
        if not link.is_symlink():
            raise
        link.unlink()
        (draft / link.name).replace(link)


def _is_copy(folder: Path) -> bool:
    """Zip files and CI artefacts turn the link into a second copy of the build."""
    if not (folder / layout.CHECKSUM).is_file():
        return False
    originals = (build / layout.CHECKSUM for build in reversed(layout.builds(folder.parent)))
    return (folder / layout.CHECKSUM).read_bytes() in (file.read_bytes() for file in originals if file.is_file())
