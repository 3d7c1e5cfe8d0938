"""Which files a path stands for: those that match it, or the parts of a table that another program wrote."""

import glob
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import unquote

from report.config.source import Source
from report.errors import InputError, suggestion
from report.runtime import now

DELTA_LOG = "_delta_log"
# What is left beside the parts of a table by the job that wrote them, and Excel's lock files.
_MARKER = re.compile(
    r"_(SUCCESS|DONE|temporary|(common_)?metadata|(committed|started)_\w+)|.*\.(crc|done)|.*_\$folder\$|~\$.*",
    re.IGNORECASE,
)


def files_of(path: Path, source: Source) -> list[tuple[Path, dict[str, str]]]:
    """The files to read, each with the columns that its folders' names hold (`year=2026`).

    A Delta table stands as the folder of its log.
    """
    with about(path.name):
        found = _matches(path, source.pick) if "*" in str(path) else [path]
        paths = [file for match in found for file in _expand(match)]
        for folder in dict.fromkeys(file.parent for file in paths if file.name != DELTA_LOG):
            _refuse_unsettled(folder, _root(path))
        files = [(file, _partitions(file.relative_to(_root(path)).parts[:-1])) for file in paths]
        newest = max((file for file, _ in files), key=lambda file: file.stat().st_mtime)
        changed = datetime.fromtimestamp(newest.stat().st_mtime, UTC)
    if source.max_age is not None and (age := now() - changed) > source.max_age:
        unit, seconds = ("days", 86_400) if source.max_age.days > 2 else ("hours", 3_600)
        raise InputError(
            f"{newest.name}: it was last changed on {changed:%Y-%m-%d}, {age.total_seconds() / seconds:,.1f} {unit} "
            f"ago, and max_age allows {source.max_age.total_seconds() / seconds:g}. Export it again, or raise max_age."
        )
    return files


def _matches(pattern: Path, pick: str | None) -> list[Path]:
    if pick is None:
        raise InputError('a path with * needs pick = "latest" or pick = "all" beside it.')
    # Only * is special: brackets are common in the names of folders.
    names = glob.glob("*".join(map(glob.escape, str(pattern).split("*"))))  # noqa: PTH207
    found = sorted((path for path in map(Path, names) if not _MARKER.fullmatch(path.name)), key=_natural)
    if not found:
        raise InputError(f"no file matches it in {pattern.parent}. Correct the path.")
    return found[-1:] if pick == "latest" else found


def _natural(path: Path) -> tuple[list[str | int], str]:
    """Orders export_9 before export_10."""
    pieces = re.split(r"([0-9]+)", str(path.with_suffix("")).casefold())
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], str(path)


def _partitions(steps: tuple[str, ...]) -> dict[str, str]:
    return {unquote(name): unquote(value) for name, value in (step.split("=", 1) for step in steps if "=" in step)}


def _refuse_unsettled(folder: Path, root: Path) -> None:
    """Files that may have been dropped from their table, or that are not all there yet."""
    for own in (folder, *folder.absolute().parents):
        if (own / DELTA_LOG).is_dir():
            raise InputError(f"it is part of a Delta table, which keeps the files that it dropped. Name {own} itself.")
        if any((own / "metadata").glob("*.metadata.json")) or (own / ".hoodie").is_dir():
            name = "Hudi" if (own / ".hoodie").is_dir() else "Iceberg"
            raise InputError(
                f"{own} is a table of {name}, which keeps the files that it dropped. Export it as Parquet."
            )
        working = own / "_temporary"
        if working.is_dir() and (not (own / "_SUCCESS").exists() or any(map(Path.is_file, working.rglob("*")))):
            raise InputError(f"{working} shows that its job has not finished. Wait for it, or run the job again.")
        # Above the path that was given, only the folders of a partition belong to the table.
        if not (root.absolute() in own.absolute().parents or "=" in own.name or own.name == "data"):
            return


def _is_part(file: Path) -> bool:
    """Hive and Athena give theirs no suffix."""
    if file.suffix.lower() in (".parquet", ".pq"):
        return True
    with file.open("rb") as content:
        return content.read(4) == b"PAR1" and not file.name.lower().endswith((".tmp", ".bak", ".inprogress", "~"))


def _expand(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if (path / DELTA_LOG).is_dir():
        return [path / DELTA_LOG]
    if not path.is_dir():
        beside = sorted(other.name for other in path.parent.glob("*"))
        remedy = suggestion(path.name, beside) if beside else "Paths are relative to the config file."
        raise InputError(f"there is no such file in {path.parent.absolute()}. {remedy}")
    visible = (file for file in path.rglob("*") if not any(step[0] in "._" for step in file.relative_to(path).parts))
    files = sorted((file for file in visible if file.is_file() and _is_part(file)), key=_natural)
    if not files:
        _refuse_unsettled(path, path)
        raise InputError('this folder holds no Parquet file. Name a file, or use * with pick = "all".')
    return files


@contextmanager
def about(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(*(f"{name}: {problem}" for problem in error.problems)) from None
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{name}: it cannot be read ({reason}). Check that it is whole and readable.") from None


def name_of(file: Path, given: Path) -> str:
    """The file's name, with the folders that tell it from the others that were read."""
    return file.relative_to(_root(given)).as_posix()


def _root(given: Path) -> Path:
    return next(folder for folder in (*given.parents, given) if "*" not in str(folder))
