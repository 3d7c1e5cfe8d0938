"""The `prune` command, which deletes the predictions and models of old builds so that the rest still verifies."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from report.archive import integrity, layout, publish, signing
from report.archive.manifest import read_manifest
from report.archive.verify_build import Verification, verify_build
from report.console import Progress
from report.errors import ArchiveError, NewerVersionError
from report.runtime import now


def prune_archive(
    path: Path, older_than: timedelta, progress: Progress, *, dry_run: bool = False
) -> Iterator[Verification]:
    """Prune the builds under `path` that are older than `older_than`, and yield the outcome for each.

    `path` is a build's folder, a report's folder or an output folder. Each build is verified first. A damaged one
    keeps its predictions, which are the evidence.
    """
    folder = layout.resolve_latest(path)
    is_single_build = layout.is_single_build(folder)
    report_folders = [folder.parent] if is_single_build else layout.find_reports(folder)
    for report_folder in report_folders:
        with publish.locked_scratch_folder(report_folder, progress) as scratch:
            build_folders = [folder] if is_single_build else layout.list_builds(report_folder)
            for build in build_folders:
                outcome = _prune_build(build, older_than, scratch, dry_run=dry_run)
                if outcome is not None:
                    yield outcome


def _prune_build(build: Path, older_than: timedelta, scratch: Path, *, dry_run: bool) -> Verification | None:
    """Prune one build and return the outcome, or None if it is too recent or has nothing left to delete."""
    files = _prunable_files(build)
    if not files:
        return None
    try:
        manifest = read_manifest(build)
    except NewerVersionError as error:
        return Verification(build, [], unverifiable_reasons=[error.reason])
    except ArchiveError as error:
        return Verification(build, list(error.problems))
    if now() - manifest.built <= older_than:
        return None

    verification = verify_build(build, check_signature=signing.is_pyhanko_installed())
    if verification.faults:
        return verification
    megabytes = sum(file.stat().st_size for file in files) / 1e6
    if not dry_run:
        _record_and_delete(build, files, scratch)

    verb = "would be deleted" if dry_run else "deleted"
    facts = [f"{megabytes:,.1f} MB of predictions {verb}", *verification.unverifiable_reasons]
    if manifest.sources.signing_key and not signing.is_pyhanko_installed():
        facts.append("its signature was not checked, because pyHanko is not installed")
    return Verification(build, [], facts)


def _prunable_files(build: Path) -> list[Path]:
    files = integrity.list_files(build)
    return [file for name, file in files.items() if layout.is_prunable(name) and not layout.is_litter(name)]


def _record_and_delete(build: Path, files: Sequence[Path], scratch: Path) -> None:
    """Write pruned.json, and then delete the files and the folders that this leaves empty.

    In this order, a build still verifies if the run is cut short, and the next run finishes the job.
    """
    if not integrity.prune_time(build):
        publish.replace_file(build / layout.PRUNED, integrity.prune_record(build, now()), scratch=scratch)
    for file in files:
        file.unlink()
    for folder in (*build.glob("models/*"), build / "models", build / "predictions"):
        with suppress(OSError):  # The folder does not exist, or holds litter.
            folder.rmdir()
