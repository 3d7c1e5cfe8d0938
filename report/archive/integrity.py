"""Whether a build's files are the ones that its manifest lists, and whether a report's builds follow one another."""

import json
import os
import re
import tomllib
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from report.archive import layout
from report.archive.formats import FORMATS
from report.archive.history import results_content
from report.archive.manifest import Manifest, content_of, file_sha256, link_to, read_manifest, sha256, unreadable
from report.config.secrets import MASK
from report.errors import ArchiveError, TooNew
from report.results import Results


def prune_record(build: Path, when: datetime | str) -> bytes:
    """It comes after the manifest, so it carries its own hash, which binds its date to this one build."""
    stamp = when if isinstance(when, str) else f"{when:%Y-%m-%dT%H:%M:%SZ}"
    manifest = file_sha256(build / layout.MANIFEST)
    seal = sha256(f"{stamp} {manifest}".encode())
    return f'{{"pruned": "{stamp}", "manifest_sha256": "{manifest}", "sha256": "{seal}"}}\n'.encode()


def pruned_on(build: Path) -> str | None:
    """When the build's predictions were deleted, if a sound record says that they were."""
    if not (build / layout.PRUNED).is_file():
        return None
    content = content_of(build, layout.PRUNED)
    match = re.match(rb'\{"pruned": "([0-9TZ:-]+)"', content)
    return match[1].decode() if match and content == prune_record(build, match[1].decode()) else None


def files_of(build: Path) -> dict[str, Path]:
    """By their names in a manifest. A link counts as a file, and is never followed."""
    paths = (Path(folder, name) for folder, inner, names in os.walk(build) for name in (*inner, *names))
    return {path.relative_to(build).as_posix(): path for path in paths if path.is_symlink() or not path.is_dir()}


def file_faults(build: Path, manifest: Manifest, *, predictions: bool = True) -> list[str]:
    """Only files that are found in the folder are opened: a manifest could name any path."""
    present, pruned = files_of(build), pruned_on(build)
    faults = []
    for name in sorted((present.keys() | manifest.files.keys()) - {layout.MANIFEST, layout.CHECKSUM}):
        bulky = layout.is_prunable(name)
        if name == layout.PRUNED:
            fault = None if pruned else "was changed, or belongs to another build"
        elif name not in manifest.files:
            fault = None if layout.is_litter(name) else "was added"
        elif name not in present:
            fault = None if bulky and pruned else "was removed"
        else:
            fault = None if bulky and not predictions else _altered(present[name], manifest.files[name])
        faults += [f"{name} {fault}."] if fault else []
    return faults


def _altered(file: Path, expected: str) -> str | None:
    if file.is_symlink() or not file.is_file():
        return "was replaced by a link or a special file"
    try:
        return None if file_sha256(file) == expected else "was changed"
    except OSError as error:
        return f"cannot be read: {error.strerror}"


def read_results(build: Path, manifest: Manifest) -> Results:
    """As they were judged."""
    try:
        return FORMATS[manifest.format].results.model_validate_json(results_content(build, manifest))
    except ValidationError as error:
        raise unreadable(layout.RESULTS, error) from None


def config_keys(build: Path, manifest: Manifest) -> dict[str, Any] | None:
    """The archived config as plain data, with its defaults given out. None where a secret's mask spoils it."""
    name = "config.toml" if "config.toml" in manifest.files else "config.json"
    content = content_of(build, name)
    try:
        # The text is archived as it was saved, and TOML has no lines that end in a carriage return alone.
        text = re.sub(r"\r\n?", "\n", content.decode("utf-8-sig"))
        keys = (tomllib.loads if name == "config.toml" else json.loads)(text)
    except (ValueError, RecursionError):
        keys = None
    if not isinstance(keys, dict) and MASK.encode() not in content:
        raise ArchiveError(f"{name} cannot be read as a config.")
    if not isinstance(keys, dict):
        return None
    try:
        for study, taken in manifest.defaults.items():
            keys["studies"][study] = {key: keys["defaults"][key] for key in taken} | keys["studies"][study]
    except (LookupError, TypeError):
        raise ArchiveError(f"{name} lacks defaults that the manifest names.") from None
    return keys


def opened(build: Path) -> tuple[Manifest, Results]:
    """For drawing, mailing or comparing a build: its documents and results must be as they were published."""
    try:
        manifest = read_manifest(build)
        # A file that was added is never read, and is left for `verify` to name.
        faults = [
            fault for fault in file_faults(build, manifest, predictions=False) if not fault.endswith(" was added.")
        ]
        if faults:
            raise ArchiveError(*faults)
        results = FORMATS[manifest.format].presented(read_results(build, manifest))
        style = results.style
        if outside := {name for name in (style.logo, style.css, *style.templates) if name} - manifest.files.keys():
            raise ArchiveError(f"{layout.RESULTS} names {min(outside)!r}, which is no file of the build.")
    except ArchiveError as error:
        raise ArchiveError(*(f"{build}: {problem}" for problem in error.problems)) from None
    return manifest, results


def chain_faults(report: Path) -> Iterator[str]:
    builds = layout.builds(report)
    for before, build in zip([None, *builds], builds, strict=False):
        try:
            manifest = read_manifest(build)
        except TooNew:
            continue
        except ArchiveError:
            yield f"the chain cannot be followed through {build.name}."
            continue
        link = manifest.previous
        expected, number = layout.sequence(before.name) + 1 if before else 1, layout.sequence(build.name)
        if manifest.build != build.name:
            yield f"{build.name} holds the build {manifest.build}."
        if number > expected:
            last = link.build if link and layout.sequence(link.build) == number - 1 else f"{number - 1:04}"
            which = f"build {last} is" if number - 1 == expected else f"builds {expected:04} to {last} are"
            yield f"{which} missing from the chain, before {build.name}."
        elif link != (link_to(before) if before else None):
            earlier = before.name if before else "the start of the chain"
            yield f"{build.name} does not follow from {earlier}: one of them was altered or replaced."


def latest_faults(report: Path) -> Iterator[str]:
    """Some ways of copying an archive drop the link. That misleads no reader, and is no fault."""
    latest, named, builds = report / layout.LATEST, layout.latest_named(report), layout.builds(report)
    if named and not (report / named).is_dir():
        yield f"build {named} is missing from the end of the chain: `latest` leads to it."
    elif builds and (latest.is_symlink() or latest.exists()) and not _leads_to(latest, builds[-1]):
        yield (
            f"`latest` does not lead to the newest build, {builds[-1].name}. "
            "If a run was cut short while publishing, the next one mends it."
        )


def _leads_to(latest: Path, build: Path) -> bool:
    if latest.is_symlink():
        return latest.exists() and latest.samefile(build)
    if not latest.is_dir():
        return layout.latest_named(latest.parent) == build.name
    try:  # Zip files and CI artefacts turn the link into a second copy of the build.
        manifest = read_manifest(latest)
        return manifest == read_manifest(build) and not file_faults(latest, manifest)
    except TooNew:
        return content_of(latest, layout.CHECKSUM) == content_of(build, layout.CHECKSUM)
    except ArchiveError:
        return False
