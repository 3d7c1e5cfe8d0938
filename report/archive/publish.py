"""Writing to an archive so that a build appears whole or not at all.

Under the report's lock, everything is written to a scratch folder, flushed to the disk and then renamed into place.
"""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from report import portability
from report.archive import layout
from report.console import Progress
from report.errors import InputError, ReportError

DEFAULT_WAIT_SECONDS = 7200
"""The seconds to wait for another run. Two hours is a judgement: a slow build can end, and a hung one is reported."""

_LOCK_FILE = ".lock"
_POLL_SECONDS = 0.1


@contextmanager
def hold_lock(
    folder: Path, progress: Progress, wait: float = DEFAULT_WAIT_SECONDS, *, name: str = _LOCK_FILE
) -> Iterator[None]:
    """Hold the lock file `name` in a folder, waiting up to `wait` seconds for another run to release it.

    The operating system frees the lock of a process that dies, so no lock is ever stale.
    """
    lock = FileLock(folder / name)
    deadline = time.monotonic() + wait
    has_announced_wait = False
    while True:
        try:
            lock.acquire(timeout=0)
            break
        except (Timeout, FileNotFoundError):  # The folder is gone if a report's first build has just failed.
            if time.monotonic() >= deadline:
                raise ReportError(
                    f"{folder}: another run was still using this folder after {wait:,g} s. "
                    "Stop that run if it is stuck, or give a longer --wait."
                ) from None
            if not has_announced_wait:
                progress.note(f"Waiting for another run to finish using {folder}.")
                has_announced_wait = True
            time.sleep(_POLL_SECONDS)
            folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        lock.release()


@contextmanager
def locked_scratch_folder(
    report_folder: Path, progress: Progress, wait: float = DEFAULT_WAIT_SECONDS
) -> Iterator[Path]:
    """Lock a report's folder, creating it if need be, and yield an empty scratch folder inside it.

    Whatever is left in the scratch folder is deleted on leaving or, if this run is killed, by the next one.
    """
    layout.refuse_inside_build(report_folder)
    try:
        report_folder.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(
            f"the folder {report_folder} cannot be created: {error.strerror}. Name another output folder."
        ) from None
    scratch = report_folder / layout.DRAFT
    with explain_write_errors(report_folder), _lock_and_remove_if_unused(report_folder, progress, wait):
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def _lock_and_remove_if_unused(report_folder: Path, progress: Progress, wait: float) -> Iterator[None]:
    """Hold a report's lock, and then remove its folder if that holds nothing else, as when the first build fails."""
    is_unused = False
    try:
        with hold_lock(report_folder, progress, wait):
            try:
                yield
            finally:
                is_unused = [entry.name for entry in report_folder.iterdir()] == [_LOCK_FILE]
                if is_unused:
                    with suppress(OSError):  # Windows deletes no open file, but there the lock's release deletes it.
                        (report_folder / _LOCK_FILE).unlink()
    finally:
        if is_unused:
            with suppress(OSError):  # Another run has started to use it.
                report_folder.rmdir()


@contextmanager
def explain_write_errors(destination: Path) -> Iterator[None]:
    """Turn an `OSError`, such as a full disk or a missing permission, into a message for the user."""
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        remedy = "Check the free space and the permissions"
        if portability.SYSTEM == "win32" and isinstance(error, PermissionError):
            remedy = "Close the file if another program has it open, or check the permissions"
        path = error.filename2 or error.filename or destination  # The first is the new name in a failed rename.
        raise ReportError(f"{path}: {reason}. {remedy}, and run the command again.") from error


def next_sequence_number(report_folder: Path) -> int:
    """Return the sequence number of a report's next build.

    The build that `latest` names counts even if it has been deleted, so that the gap stays for `verify` to see.
    """
    build_ids = [folder.name for folder in layout.list_builds(report_folder)]
    build_ids.append(layout.latest_build_id(report_folder) or "")
    return max(map(layout.sequence_number, build_ids)) + 1


def flush_to_disk(path: Path) -> None:
    """Force a file's content, or a folder's list of entries, on to the disk.

    Without this, a power cut after a rename could leave the new name on the disk and not the content.
    """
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


def move_into_place(folder: Path, destination: Path) -> None:
    """Rename a finished build's folder to its final name. Its files must have been flushed already.

    No existing build can be lost, since a rename never replaces a folder that holds anything.
    """
    subfolders = [entry for entry in folder.iterdir() if entry.is_dir()]
    for subfolder in subfolders:
        flush_to_disk(subfolder)
    flush_to_disk(folder)
    portability.replace_path(folder, destination)
    flush_to_disk(destination.parent)


def replace_file(file: Path, content: bytes, *, scratch: Path) -> None:
    """Write a file atomically, by way of the folder `scratch`, so that no reader sees half of it."""
    temporary = scratch / file.name
    temporary.write_bytes(content)
    flush_to_disk(temporary)
    portability.replace_path(temporary, file)
    flush_to_disk(file.parent)


def point_latest_to(build: Path, *, scratch: Path) -> None:
    """Make `latest` a link to a build, or a text file with its id where links cannot be made."""
    latest = build.parent / layout.LATEST
    if not latest.is_symlink() and _is_copy_of_a_build(latest):
        latest.rename(scratch / "copy")  # It is deleted with the scratch folder.

    new_latest = scratch / latest.name
    try:
        new_latest.symlink_to(build.name, target_is_directory=True)
    except OSError:  # Windows without the privilege makes no links, nor do many network shares.
        new_latest.write_bytes(f"{build.name}\n".encode())
        flush_to_disk(new_latest)
    try:
        new_latest.replace(latest)
    except PermissionError:  # Windows replaces neither a link to a folder nor a file that is open.
        if latest.is_symlink():
            latest.unlink()
        portability.replace_path(new_latest, latest)
    flush_to_disk(latest.parent)


def _is_copy_of_a_build(folder: Path) -> bool:
    """Return whether a folder has the checksum of a build beside it.

    Zip files and CI artefacts turn the link `latest` into such a copy.
    """
    if not (folder / layout.CHECKSUM).is_file():
        return False
    checksum_files = [build / layout.CHECKSUM for build in reversed(layout.list_builds(folder.parent))]
    checksum = (folder / layout.CHECKSUM).read_bytes()
    return any(file.is_file() and file.read_bytes() == checksum for file in checksum_files)
