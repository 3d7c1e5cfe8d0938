"""The `verify` command, which checks an archive's builds and the chain that links them.

Nothing but the archive's own files is needed, and no code that a build names is imported.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from report.archive import integrity, layout, signing
from report.archive.history import read_earlier_builds
from report.archive.manifest import Link, link_to_build, read_build_file, read_manifest
from report.archive.verify_build import Verification, verify_build
from report.console import SilentProgress
from report.errors import ArchiveError, NewerVersionError


def verify_archive(path: Path, *, trust: Sequence[Path] = ()) -> Iterator[Verification]:
    """Yield the outcome of verifying each build under `path`, and each report's chain after its builds.

    `path` is a build's folder, a report's folder or an output folder. `trust` names files of certificates. If it names
    any, every build must have a signature for which one of them vouches.
    """
    folder = layout.resolve_latest(path)
    trust_roots = signing.load_trust_roots(trust)
    if layout.is_single_build(folder):
        yield verify_build(folder, trust_roots)
        if path.name == layout.LATEST:
            faults = _latest_faults(path.parent)
            if faults:
                yield Verification(path, faults)
    else:
        for report_folder in layout.find_reports(folder):
            yield from _verify_report(report_folder, trust_roots)


def _verify_report(report_folder: Path, trust_roots: Sequence[Any]) -> Iterator[Verification]:
    """Yield the outcome for each of a report's builds, and then for their chain."""
    build_folders = layout.list_builds(report_folder)
    readable_builds = read_earlier_builds(build_folders, SilentProgress())
    for build in build_folders:
        yield verify_build(build, trust_roots, readable_builds)

    some_are_unreadable = len(readable_builds) < len(build_folders)
    has_later_format = some_are_unreadable and any(_is_of_later_format(build) for build in build_folders)
    faults = [*_chain_faults(report_folder), *_latest_faults(report_folder)]
    if has_later_format and not faults:
        yield Verification(report_folder, [], unverifiable_reasons=["some of its builds are in a later archive format"])
        return
    has_latest = (report_folder / layout.LATEST).exists()
    latest_fact = "`latest` leads to the newest build" if has_latest else "there is no link `latest`"
    yield Verification(
        report_folder, faults, facts=[f"the chain of builds is complete ({len(build_folders)} in all)", latest_fact]
    )


def _is_of_later_format(build: Path) -> bool:
    try:
        read_manifest(build)
    except ArchiveError as error:
        return isinstance(error, NewerVersionError)
    return False


def _chain_faults(report_folder: Path) -> Iterator[str]:
    """Yield a fault wherever a build was renamed, is missing, or does not link to the one before it."""
    build_folders = layout.list_builds(report_folder)
    for previous_build, build in zip([None, *build_folders], build_folders, strict=False):
        try:
            manifest = read_manifest(build)
        except NewerVersionError:
            continue
        except ArchiveError:
            yield f"the chain of builds cannot be followed through {build.name}, whose manifest cannot be read."
            continue
        if manifest.build != build.name:
            yield f"the folder {build.name} holds the build {manifest.build}, so it was renamed or replaced."
        fault = _link_fault(previous_build, build, manifest.previous)
        if fault:
            yield fault


def _link_fault(previous_build: Path | None, build: Path, link: Link | None) -> str | None:
    """Return a fault unless `link`, from the manifest of `build`, refers to the folder that comes before it."""
    expected_number = layout.sequence_number(previous_build.name) + 1 if previous_build else 1
    if layout.sequence_number(build.name) > expected_number:
        return _gap_fault(expected_number, build, link)
    expected_link = link_to_build(previous_build) if previous_build else None
    if link == expected_link:
        return None
    predecessor = previous_build.name if previous_build else "the start of the chain"
    return f"{build.name} does not follow from {predecessor}: one of them was altered or replaced."


def _gap_fault(first_missing: int, build: Path, link: Link | None) -> str:
    """Return the fault that names the missing builds, from the sequence number `first_missing` up to `build`."""
    last_missing = layout.sequence_number(build.name) - 1
    # The link still knows the full id of the build just before.
    last_id = link.build if link and layout.sequence_number(link.build) == last_missing else f"{last_missing:04}"
    if first_missing == last_missing:
        return f"build {last_id} is missing from the chain, before {build.name}."
    return f"builds {first_missing:04} to {last_id} are missing from the chain, before {build.name}."


def _latest_faults(report_folder: Path) -> list[str]:
    """Return a fault if `latest` leads anywhere but to the newest build.

    Some ways of copying an archive drop the link. That misleads no reader, and is no fault.
    """
    latest = report_folder / layout.LATEST
    latest_id = layout.latest_build_id(report_folder)
    if latest_id and not (report_folder / latest_id).is_dir():
        return [f"build {latest_id} is missing from the end of the chain, although `latest` leads to it."]
    build_folders = layout.list_builds(report_folder)
    has_latest = latest.is_symlink() or latest.exists()
    if build_folders and has_latest and not _leads_to(latest, build_folders[-1]):
        return [
            f"`latest` does not lead to the newest build, {build_folders[-1].name}. "
            "If a run was interrupted while publishing, the next run repairs the link."
        ]
    return []


def _leads_to(latest: Path, build: Path) -> bool:
    """Return whether `latest` is a link to the build, a text file with its id, or an intact copy of it."""
    if latest.is_symlink():
        return latest.exists() and latest.samefile(build)
    if not latest.is_dir():
        return layout.latest_build_id(latest.parent) == build.name
    try:  # Zip files and CI artefacts turn the link into a second copy of the build.
        manifest = read_manifest(latest)
        return manifest == read_manifest(build) and not integrity.file_faults(latest, manifest)
    except NewerVersionError:
        return read_build_file(latest, layout.CHECKSUM) == read_build_file(build, layout.CHECKSUM)
    except ArchiveError:
        return False
