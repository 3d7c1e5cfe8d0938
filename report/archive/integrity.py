"""Reading a published build, and checking that its files are the ones that its manifest lists.

A *fault* is a sentence that tells the user what is wrong with an archive.
"""

import json
import os
import re
import tomllib
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from report.archive import layout
from report.archive.formats import FORMATS
from report.archive.history import read_results_json
from report.archive.manifest import Manifest, file_sha256, invalid_file_error, read_build_file, read_manifest, sha256
from report.config.secrets import MASK
from report.errors import ArchiveError
from report.language.catalogues import read_catalogue
from report.results import Results

_WAS_ADDED = "was added"


def open_build(build: Path) -> tuple[Manifest, Results]:
    """Return a build's manifest and its results in the current format, to render, mail, compare or apply it.

    Raise `ArchiveError` unless its documents and results are as they were published. The predictions and models are
    not hashed.
    """
    try:
        manifest = read_manifest(build)
        all_faults = file_faults(build, manifest, hash_prunable=False)
        # A file that was added is never read, and is left for `verify` to name.
        faults = [fault for fault in all_faults if not fault.endswith(f" {_WAS_ADDED}.")]
        if faults:
            raise ArchiveError(*faults)
        results = FORMATS[manifest.format].upgrade_results(read_original_results(build, manifest))
        _refuse_files_outside_build(results, manifest)
    except ArchiveError as error:
        raise ArchiveError(*(f"{build}: {problem}" for problem in error.problems)) from None
    return manifest, with_catalogue(results, build)


def with_catalogue(results: Results, build: Path) -> Results:
    """Return the results with the content of the build's own translations, if it has any.

    A translation that no longer fits its message is passed over, so that the build renders under any later version.
    """
    if results.style.translations is None:
        return results
    catalogue, _ = read_catalogue((build / results.style.translations).read_bytes(), results.language)
    return results.replace(catalogue=catalogue)


def _refuse_files_outside_build(results: Results, manifest: Manifest) -> None:
    """Raise `ArchiveError` if the style or an exhibit names a file that the manifest lacks: rendering would read it."""
    style = results.style
    style_files = {name for name in (style.logo, style.css, style.translations, *style.templates) if name}
    unlisted = {*style_files, *results.picture_files} - manifest.files.keys()
    if unlisted:
        raise ArchiveError(f"{layout.RESULTS} names {min(unlisted)!r}, which is not one of the build's files.")


def read_original_results(build: Path, manifest: Manifest) -> Results:
    """Return a build's results in the format in which they were written."""
    try:
        return FORMATS[manifest.format].results_type.model_validate_json(read_results_json(build, manifest))
    except ValidationError as error:
        raise invalid_file_error(layout.RESULTS, error) from None


def read_archived_config(build: Path, manifest: Manifest) -> dict[str, Any] | None:
    """Return a build's config as plain data, with the keys under `defaults` copied to the studies that took them.

    Return None if the masking of a secret has left a text that cannot be parsed.
    """
    name = "config.toml" if "config.toml" in manifest.files else "config.json"
    content = read_build_file(build, name)
    config = _parse_config(name, content)
    if config is None:
        if MASK.encode() in content:
            return None
        raise ArchiveError(f"{name} cannot be read as a config.")
    try:
        for study_name, default_keys in manifest.defaults.items():
            defaults = {key: config["defaults"][key] for key in default_keys}
            config["studies"][study_name] = defaults | config["studies"][study_name]
    except (LookupError, TypeError):
        raise ArchiveError(f"{name} lacks keys under [defaults] that the manifest lists.") from None
    return config


def _parse_config(name: str, content: bytes) -> dict[str, Any] | None:
    """Return the keys of a TOML or JSON file, or None if it does not parse as a table of keys."""
    try:
        # The text is archived as it was saved, and TOML has no lines that end in a carriage return alone.
        text = re.sub(r"\r\n?", "\n", content.decode("utf-8-sig"))
        config = tomllib.loads(text) if name == "config.toml" else json.loads(text)
    except (ValueError, RecursionError):
        return None
    return config if isinstance(config, dict) else None


def list_files(build: Path) -> dict[str, Path]:
    """Return a build's files, by the names that a manifest gives them. A link counts as a file, and is not followed."""
    files = {}
    for folder, subfolder_names, file_names in os.walk(build):
        for name in (*subfolder_names, *file_names):
            path = Path(folder, name)
            if path.is_symlink() or not path.is_dir():
                files[path.relative_to(build).as_posix()] = path
    return files


def file_faults(build: Path, manifest: Manifest, *, hash_prunable: bool = True) -> list[str]:
    """Return a fault for each file that was added, removed or changed since the build was published.

    `hash_prunable=False` skips the hashing of the large files, which are the predictions and the models. Only files
    that are found in the folder are opened, since a manifest could name any path.

    Neither a file manager's litter, such as .DS_Store, nor a file that `prune` deleted is a fault.
    """
    files_on_disk = list_files(build)
    is_pruned = prune_time(build) is not None

    def problem_with(name: str) -> str | None:
        if name == layout.PRUNED:
            return None if is_pruned else "was changed, or belongs to another build"
        if name not in manifest.files:
            return None if layout.is_litter(name) else _WAS_ADDED
        if name not in files_on_disk:
            return None if is_pruned and layout.is_prunable(name) else "was removed"
        if layout.is_prunable(name) and not hash_prunable:
            return None
        return _content_problem(files_on_disk[name], manifest.files[name])

    names = (files_on_disk.keys() | manifest.files.keys()) - {layout.MANIFEST, layout.CHECKSUM}
    problems = {name: problem_with(name) for name in sorted(names)}
    return [f"{name} {problem}." for name, problem in problems.items() if problem]


def _content_problem(file: Path, expected_sha256: str) -> str | None:
    """Return what is wrong with a file, as words to follow its name, or None if it has the expected hash."""
    if file.is_symlink() or not file.is_file():
        return "was replaced by a link or a special file"
    try:
        return None if file_sha256(file) == expected_sha256 else "was changed"
    except OSError as error:
        return f"cannot be read: {error.strerror}"


def prune_record(build: Path, when: datetime | str) -> bytes:
    """Return the content of pruned.json, which says when a build's predictions and models were deleted.

    The manifest is older and cannot list this file. So it carries its own hash, which binds its date to this one build.
    """
    timestamp = when if isinstance(when, str) else f"{when:%Y-%m-%dT%H:%M:%SZ}"
    manifest_hash = file_sha256(build / layout.MANIFEST)
    record_hash = sha256(f"{timestamp} {manifest_hash}".encode())
    return f'{{"pruned": "{timestamp}", "manifest_sha256": "{manifest_hash}", "sha256": "{record_hash}"}}\n'.encode()


def prune_time(build: Path) -> str | None:
    """Return when a build was pruned, in ISO 8601, or None if it has no valid pruned.json."""
    if not (build / layout.PRUNED).is_file():
        return None
    content = read_build_file(build, layout.PRUNED)
    match = re.match(rb'\{"pruned": "([0-9TZ:-]+)"', content)
    if match is None:
        return None
    timestamp = match[1].decode()
    return timestamp if content == prune_record(build, timestamp) else None


def prune_date(build: Path) -> str:
    """Return the day on which a build was pruned, as YYYY-MM-DD, for a message."""
    return str(prune_time(build))[: len("YYYY-MM-DD")]
