"""What Windows and macOS do differently from Linux: quoting, finding programs, renaming, drives and file names.

The functions read `SYSTEM` when they are called, so that tests can take each branch on any machine.
"""

import re
import shlex
import shutil
import sys
import time
from collections.abc import Iterable, Sequence
from os.path import relpath
from pathlib import Path

SYSTEM: str = sys.platform
"""The operating system, such as "linux", "win32" for Windows or "darwin" for macOS."""

# Neither cmd.exe nor PowerShell gives these characters a meaning.
_PLAIN_WINDOWS_ARGUMENT = re.compile(r"[\w.:/\\~+-]+")
_WINDOWS_DEVICE = re.compile(r"(CON|PRN|AUX|NUL|(COM|LPT)[1-9¹²³]) *(\..*)?", re.IGNORECASE)
# These add up to about five seconds, which is a judgement of how long a virus scanner keeps a new file open.
_RENAME_WAITS_SECONDS = (0.01, 0.05, 0.2, 0.5, 1, 1, 2)


def format_command(arguments: Iterable[str]) -> str:
    """Return a command line that the user can paste into this system's shell."""
    if SYSTEM != "win32":
        return shlex.join(arguments)
    # cmd.exe knows no single quotes. No path on Windows holds a double one, so there is nothing to escape.
    return " ".join(word if _PLAIN_WINDOWS_ARGUMENT.fullmatch(word) else f'"{word}"' for word in arguments)


def resolve_program(command: Sequence[str], folder: Path) -> list[str]:
    """Return a command in the form that `subprocess` needs to run it in `folder`.

    Left to itself, Windows tries only the suffix .exe, so it misses `az.cmd`. It also reads a program's relative path
    from this process's working folder and not from the command's.
    """
    program, *arguments = command
    if SYSTEM == "win32":
        if Path(program).name != program:
            program = str(folder / program)
        found = shutil.which(program)
        if found:
            program = str(Path(found).absolute())
    return [program, *arguments]


def replace_path(source: Path, destination: Path) -> None:
    """Rename a file or a folder, and replace any file that has the new name.

    Windows refuses while another program has either open, or any file in the folder. Virus scanners and indexers
    open every new file for a moment, so a refusal there is tried again for a few seconds.
    """
    waits = _RENAME_WAITS_SECONDS if SYSTEM == "win32" else ()
    for seconds in waits:
        try:
            source.replace(destination)
        except PermissionError:
            time.sleep(seconds)
        else:
            return
    source.replace(destination)


def relative_if_possible(path: Path, folder: Path) -> Path:
    """Return the way from `folder` to `path`, or the absolute path if they are on different drives of Windows."""
    try:
        return Path(relpath(path, folder))
    except ValueError:
        return path.absolute()


def is_device_name(name: str) -> bool:
    """Return whether this system keeps a name, with any suffix, for a device. Windows does so with `aux` and others."""
    return SYSTEM == "win32" and bool(_WINDOWS_DEVICE.fullmatch(name))


def file_name_key(name: str) -> str:
    """Return a key that is equal for names of the same file. Windows and macOS usually ignore letter case."""
    return name.casefold() if SYSTEM in ("win32", "darwin") else name
