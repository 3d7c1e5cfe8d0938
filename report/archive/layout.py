"""Where things are: `<output>/<name>/<build id>/`."""

import re
from datetime import datetime
from pathlib import Path

from report.errors import InputError

RESULTS = "results.json"
MANIFEST = "manifest.json"
CHECKSUM = "manifest.sha256"
PRUNED = "pruned.json"
LATEST = "latest"
INDEX = "index.html"
DRAFT = ".draft"
# Stands for a secret in the archived config.

_BUILD_ID = re.compile(r"([0-9]{4,})-[0-9]{8}T[0-9]{6}Z")
# What file managers, and spreadsheets with a workbook open, leave in a folder.
_LITTER = re.compile(
    r"\.DS_Store|\.localized|Icon\r|\._.+|__MACOSX|(eh)?thumbs\.db|desktop\.ini|.+:Zone\.Identifier|\.directory|@eaDir"
    r"|~\$.+\.xlsx|\.~lock\..+#",
    re.IGNORECASE,
)


def is_litter(name: str) -> bool:
    """`name` may be a path, with `/` between its parts."""
    return any(map(_LITTER.fullmatch, name.split("/")))


def build_id(number: int, built: datetime) -> str:
    return f"{number:04}-{built:%Y%m%dT%H%M%SZ}"


def sequence(build: str) -> int:
    """A build's place in its report's history, from 1; 0 for a name that is no build id."""
    match = _BUILD_ID.fullmatch(build)
    return int(match[1]) if match else 0


def predictions_file(study: str) -> str:
    return f"predictions/{study}.parquet"


def model_file(study: str, option: str) -> str:
    return f"models/{study}/{option}.joblib"


def is_prunable(name: str) -> bool:
    return name.startswith(("predictions/", "models/"))


def builds(report: Path) -> list[Path]:
    """Oldest first."""
    found = [folder for folder in report.glob("*") if sequence(folder.name) and folder.is_dir()]
    return sorted(found, key=lambda folder: (sequence(folder.name), folder.name))


def latest_named(report: Path) -> str | None:
    """The build id that `latest` holds, whether or not that build is still there."""
    link = report / LATEST
    if link.is_symlink():
        name = link.readlink().name
    else:
        name = link.read_text("ascii", "replace").strip() if link.is_file() else ""
    return name if sequence(name) else None


def is_build(folder: Path) -> bool:
    return folder.is_dir() and (
        bool(sequence(folder.name)) or any((folder / name).exists() for name in (RESULTS, MANIFEST, CHECKSUM))
    )


def is_report(folder: Path) -> bool:
    return bool(builds(folder) or latest_named(folder))


def followed(path: Path) -> Path:
    """Through `latest`, which is a text file where links cannot be made."""
    named = latest_named(path.parent) if path.name == LATEST else None
    return (path.parent / named if named else path).resolve()


def one_build(path: Path) -> Path:
    """The folder of the build that the user means."""
    folder = followed(path)
    if not is_build(folder):
        remedy = f"Did you mean {path / LATEST}?" if is_report(folder) else "Give a folder such as output/NAME/latest."
        raise InputError(f"{path} is not the folder of a build. {remedy}")
    return folder


def reports_in(path: Path) -> list[Path]:
    """The reports' folders in an output folder, or the one that `path` is."""
    folders = (folder for folder in path.glob("*") if folder.is_dir() and not is_litter(folder.name))
    found = [path] if is_report(path) else sorted(filter(is_report, folders))
    if not found:
        raise InputError(f"{path} holds no build. Give a build's folder, a report's folder or an output folder.")
    return found


def refuse_inside_build(path: Path) -> None:
    for folder in (path.resolve(), *path.resolve().parents):
        if (folder / MANIFEST).exists() and (folder / CHECKSUM).exists():
            raise InputError(f"{path} is inside the build {folder.name}, which must not change. Name another folder.")
