"""Deleting old builds' predictions and models, in such a way that the rest of each still verifies."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from report import clock
from report.archive import integrity, layout, publish, signing
from report.archive.manifest import read_manifest
from report.archive.verify import Checked, verify_build
from report.errors import ArchiveError
from report.progress import Progress


def prune(path: Path, older_than: timedelta, progress: Progress, *, dry_run: bool = False) -> Iterator[Checked]:
    """Yields each build that was due. A damaged one keeps its predictions, which are the evidence."""
    folder = layout.followed(path)
    alone = layout.is_build(folder) and not layout.is_report(folder)
    for report in [folder.parent] if alone else layout.reports_in(folder):
        with publish.drafting(report, progress) as scratch:
            for build in [folder] if alone else layout.builds(report):
                if checked := _pruned(build, older_than, scratch, dry_run=dry_run):
                    yield checked


def _pruned(build: Path, older_than: timedelta, scratch: Path, *, dry_run: bool) -> Checked | None:
    present = integrity.files_of(build)
    files = [file for name, file in present.items() if layout.is_prunable(name) and not layout.is_litter(name)]
    try:
        if not files or clock.now() - (manifest := read_manifest(build)).built <= older_than:
            return None
    except ArchiveError as error:
        return Checked(build, list(error.problems))
    checked = verify_build(build, signature=signing.installed())
    if checked.faults:
        return checked
    megabytes = sum(file.stat().st_size for file in files) / 1e6
    if not dry_run:
        # The record first: if this is cut short, the build verifies all the same and the next run finishes it.
        if not integrity.pruned_on(build):
            publish.replace_file(build / layout.PRUNED, integrity.prune_record(build, clock.now()), draft=scratch)
        for file in files:
            file.unlink()
        for folder in (*build.glob("models/*"), build / "models", build / "predictions"):
            with suppress(OSError):
                folder.rmdir()
    facts = [f"{megabytes:,.1f} MB of predictions {'would be deleted' if dry_run else 'deleted'}", *checked.beyond]
    if manifest.sources.signing_key and not signing.installed():
        facts.append("its signature was not checked, which needs pyHanko")
    return Checked(build, [], facts)
