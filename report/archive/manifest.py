"""manifest.json, which records what a build was made from and the hash of each of its files.

Each manifest also holds the hash of the one before, so a report's builds form a *chain* in which a removed or altered
build shows.
"""

import hashlib
from datetime import datetime
from pathlib import Path
from typing import Final, Literal

from pydantic import ValidationError

from report.archive import layout
from report.errors import ArchiveError, NewerVersionError
from report.results import InputFingerprint, ParseSettings, Record, Results, RowCounts, ValidationMethod

CURRENT_FORMAT: Final = 3
"""The archive format that this version writes."""


class Link(Record):
    """A reference to the previous build in the chain."""

    build: str
    manifest_sha256: str | None
    """The hash of that build's manifest, or None if it had lost its manifest."""


class Sources(Record):
    """The SHA-256 hashes of all that a build depends on, apart from the data and the saved models."""

    config: str
    code: dict[str, str]
    """The hashes of the user's modules that define models and extensions, by their paths from the config's folder."""
    style: dict[str, str]
    """The hashes of the house style's files, by their paths in the build."""
    signing_key: str | None
    """The hash of the signing certificate, or None if the build is not signed."""
    formats: list[str]
    """The formats of the documents that were asked for."""


class StudyFacts(Record):
    """A study's input files, row counts and split, as results.json also gives them."""

    inputs: list[InputFingerprint]
    rows: RowCounts
    split: ValidationMethod


class Git(Record):
    """The state of the git repository that holds the config."""

    commit: str
    modified: bool
    """Whether a tracked file in the config's folder differed from the commit."""


class Machine(Record):
    """The software that made a build."""

    python: str
    platform: str
    packages: dict[str, str]
    """The version of each package, by its name."""
    git: Git | None
    """The git state of the config's folder, or None if it could not be read."""


class Manifest(Record):
    """What a build was made from and with, and the hash of each of its files."""

    format: Literal[1, 2, 3] = CURRENT_FORMAT
    name: str
    build: str
    built: datetime
    version: str
    """The version of model-report."""
    previous: Link | None
    """The build before this one, or None for the first build of a report."""
    seed: int
    sources: Sources
    studies: dict[str, StudyFacts]
    readings: dict[str, ParseSettings] = {}
    """How each study's table was parsed, so that `apply` parses new rows in the same way."""
    depends: dict[str, str] = {}
    """The hashes of the modules, files and libraries behind the models that were fitted or loaded."""
    defaults: dict[str, list[str]] = {}
    """The keys that each study took from the config's `defaults`."""
    environment: Machine
    files: dict[str, str]
    """The SHA-256 of every file, except the manifest and its checksum."""


def study_facts(results: Results) -> dict[str, StudyFacts]:
    """Return the manifest's entry for each study."""
    return {
        name: StudyFacts(inputs=results.inputs.get(name, []), rows=study.rows, split=study.method)
        for name, study in results.studies.items()
    }


def sha256(content: bytes) -> str:
    """Return the SHA-256 of some bytes, in hexadecimal."""
    return hashlib.sha256(content).hexdigest()


def file_sha256(file: Path) -> str:
    """Return the SHA-256 of a file, in hexadecimal, without loading it whole."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def checksum_line(manifest_content: bytes) -> bytes:
    """Return the content of manifest.sha256, in the form that `sha256sum --check` reads."""
    return f"{sha256(manifest_content)}  {layout.MANIFEST}\n".encode()


def link_to_build(build: Path) -> Link:
    """Return the link by which the next build's manifest refers to this build."""
    file = build / layout.MANIFEST
    return Link(build=build.name, manifest_sha256=file_sha256(file) if file.is_file() else None)


def read_build_file(build: Path, name: str) -> bytes:
    """Return the content of one of a build's files. Raise `ArchiveError` if it cannot be read."""
    try:
        return (build / name).read_bytes()
    except FileNotFoundError:
        raise ArchiveError(f"{name} was removed.") from None
    except OSError as error:
        raise ArchiveError(f"{name} cannot be read: {error.strerror}.") from None


def invalid_file_error(name: str, error: ValidationError) -> ArchiveError:
    """Return an error that names a file and the first of its keys that failed validation."""
    first_error = error.errors()[0]
    location = ".".join(map(str, first_error["loc"])) or "its text"
    return ArchiveError(f"{name} is not valid: {location}: {first_error['msg']}.")


def read_manifest(build: Path) -> Manifest:
    """Return a build's manifest, after checking it against its checksum.

    Raise `ArchiveError` if it is damaged, or its subclass `NewerVersionError` if it is of a later format.
    """
    content = read_build_file(build, layout.MANIFEST)
    if read_build_file(build, layout.CHECKSUM) != checksum_line(content):
        raise ArchiveError(
            f"{layout.MANIFEST} or {layout.CHECKSUM} was changed: the manifest does not match its checksum."
        )
    try:
        return Manifest.model_validate_json(content)
    except ValidationError as error:
        rejected_formats = [detail["input"] for detail in error.errors() if detail["loc"] == ("format",)]
        for number in rejected_formats:
            if type(number) is int and number > CURRENT_FORMAT:
                raise NewerVersionError(
                    f"the build is of archive format {number}, and this version reads formats up to {CURRENT_FORMAT}"
                ) from None
        raise invalid_file_error(layout.MANIFEST, error) from None
