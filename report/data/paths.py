"""Resolution of a config's `path` to files: one file, those that match a `*`, or the parts of a table in a folder."""

import glob
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from report.config.source import Source
from report.errors import InputError, suggest_name
from report.runtime import now

PARQUET_MAGIC = b"PAR1"
"""The first bytes of every Parquet file."""

_DELTA_LOG = "_delta_log"
# These are no data: what a job leaves beside the parts of a table that it wrote, and Excel's lock files.
_MARKER_FILE = re.compile(
    r"_(SUCCESS|DONE|temporary|(common_)?metadata|(committed|started)_\w+)|.*\.(crc|done)|.*_\$folder\$|~\$.*",
    re.IGNORECASE,
)
_SCRATCH_SUFFIXES = (".tmp", ".bak", ".inprogress", "~")


class LocatedFile(NamedTuple):
    """A file that a config's `path` stands for."""

    name: str
    """The file's name, with the folders that tell it from the other files."""
    path: Path
    """The path of the file or, for a Delta table, of the folder that holds its log."""
    partitions: dict[str, str]
    """The columns that the names of its folders hold, such as `year=2026`, with their values."""


@contextmanager
def errors_prefixed(name: str) -> Iterator[None]:
    """Put a file's name before each input error that is raised inside, and turn failed reads into input errors."""
    try:
        yield
    except InputError as error:
        raise InputError(*(f"{name}: {problem}" for problem in error.problems)) from None
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(
            f"{name}: it cannot be read ({reason}). "
            "Check that the file is complete, and that you have permission to read it."
        ) from None


def locate_files(path: Path, source: Source) -> list[LocatedFile]:
    """Return the files to read, in order. Raise if their table is unfinished, or older than the source's `max_age`."""
    with errors_prefixed(path.name):
        matching_paths = _match_wildcard(path, source.pick) if "*" in str(path) else [path]
        file_paths = [file for match in matching_paths for file in _files_at(match)]
        root = _fixed_folder(path)
        for folder in dict.fromkeys(file.parent for file in file_paths if file.name != _DELTA_LOG):
            _refuse_unreliable_folder(folder, root)
        files = [_describe_file(file, root) for file in file_paths]
        newest = max(file_paths, key=lambda file: file.stat().st_mtime)
        last_changed = datetime.fromtimestamp(newest.stat().st_mtime, UTC)
    if source.max_age is not None:
        _refuse_stale_file(newest, last_changed, source.max_age)
    return files


def _fixed_folder(path: Path) -> Path:
    """Return the innermost folder above a path that has no `*` in it."""
    return next(folder for folder in (*path.parents, path) if "*" not in str(folder))


def _describe_file(file: Path, root: Path) -> LocatedFile:
    relative_path = file.relative_to(root)
    partitions = {}
    for folder_name in relative_path.parts[:-1]:
        if "=" in folder_name:
            column, value = folder_name.split("=", 1)
            partitions[unquote(column)] = unquote(value)
    return LocatedFile(relative_path.as_posix(), file, partitions)


def _refuse_stale_file(file: Path, last_changed: datetime, max_age: timedelta) -> None:
    age = now() - last_changed
    if age <= max_age:
        return
    unit = "days" if max_age.days > 2 else "hours"
    unit_seconds = timedelta(**{unit: 1}).total_seconds()
    raise InputError(
        f"{file.name}: it was last changed on {last_changed:%Y-%m-%d}, "
        f"{age.total_seconds() / unit_seconds:,.1f} {unit} ago, "
        f"and max_age allows {max_age.total_seconds() / unit_seconds:g}. Export it again, or raise max_age."
    )


def _match_wildcard(pattern: Path, pick: str | None) -> list[Path]:
    """Return the paths that match a pattern with `*`, in order: all of them, or the last if `pick` is "latest"."""
    if pick is None:
        raise InputError(
            "a path with * needs the key pick. "
            'Add pick = "latest" to read the last matching file, or pick = "all" to read them all.'
        )
    # Only * is special, since brackets are common in the names of folders.
    escaped_pattern = "*".join(map(glob.escape, str(pattern).split("*")))
    candidates = map(Path, glob.glob(escaped_pattern))  # noqa: PTH207
    paths = sorted((path for path in candidates if not _MARKER_FILE.fullmatch(path.name)), key=_natural_sort_key)
    if not paths:
        raise InputError(f"no file matches it in {pattern.parent}. Correct the path.")
    return paths[-1:] if pick == "latest" else paths


def _natural_sort_key(path: Path) -> tuple[list[str | int], str]:
    """Return a key that compares runs of digits by value, so that export_9 comes before export_10."""
    # The split puts the runs of digits at the odd positions.
    runs = re.split(r"([0-9]+)", path.with_suffix("").as_posix().casefold())
    return [int(run) if position % 2 else run for position, run in enumerate(runs)], path.as_posix()


def _files_at(path: Path) -> list[Path]:
    """Return a file itself, the log of a Delta table, or the Parquet files anywhere in a folder."""
    if path.is_file():
        return [path]
    if (path / _DELTA_LOG).is_dir():
        return [path / _DELTA_LOG]
    if not path.is_dir():
        sibling_names = sorted(sibling.name for sibling in path.parent.glob("*"))
        remedy = suggest_name(path.name, sibling_names) if sibling_names else "Paths are relative to the config file."
        raise InputError(f"there is no such file in {path.parent.absolute()}. {remedy}")
    visible = (file for file in path.rglob("*") if not _is_hidden(file.relative_to(path)))
    files = sorted(filter(_is_parquet_file, visible), key=_natural_sort_key)
    if not files:
        _refuse_unreliable_folder(path, path)
        raise InputError('this folder holds no Parquet file. Name a file, or use * with pick = "all".')
    return files


def _is_hidden(relative_path: Path) -> bool:
    return any(name.startswith((".", "_")) for name in relative_path.parts)


def _is_parquet_file(path: Path) -> bool:
    """Return whether a path is a Parquet file, by its suffix or its first bytes. Hive and Athena write no suffix."""
    if not path.is_file():
        return False
    if path.suffix.lower() in (".parquet", ".pq"):
        return True
    with path.open("rb") as file:
        return file.read(4) == PARQUET_MAGIC and not path.name.lower().endswith(_SCRATCH_SUFFIXES)


def _refuse_unreliable_folder(folder: Path, root: Path) -> None:
    """Raise if a folder's files may have been dropped from their table, or may not all be there yet.

    The signs lie in the table's top folder, so the folders above this one are searched too.
    """
    for ancestor in (folder, *folder.absolute().parents):
        _refuse_versioned_table(ancestor)
        _refuse_unfinished_job(ancestor)
        # Above the config's path, only a partition's folder or a `data` folder can lie inside a table.
        is_below_root = root.absolute() in ancestor.absolute().parents
        if not (is_below_root or "=" in ancestor.name or ancestor.name == "data"):
            return


def _refuse_versioned_table(folder: Path) -> None:
    if (folder / _DELTA_LOG).is_dir():
        raise InputError(
            "it is part of a Delta table, whose folder also holds files of deleted rows. "
            f"Give the path of the table itself, {folder}."
        )
    is_iceberg = any((folder / "metadata").glob("*.metadata.json"))
    is_hudi = (folder / ".hoodie").is_dir()
    if is_iceberg or is_hudi:
        table_format = "Hudi" if is_hudi else "Iceberg"
        raise InputError(
            f"{folder} is a table in {table_format} format, whose folder also holds files of deleted rows. "
            "Export it as Parquet."
        )


def _refuse_unfinished_job(folder: Path) -> None:
    work_folder = folder / "_temporary"
    if not work_folder.is_dir():
        return
    if not (folder / "_SUCCESS").exists() or any(path.is_file() for path in work_folder.rglob("*")):
        raise InputError(
            f"{work_folder} shows that the job that writes this data has not finished. "
            "Wait for it, or run the job again."
        )
