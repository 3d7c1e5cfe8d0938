"""Whether a report's builds follow from one another, and `latest` leads to the newest."""

from collections.abc import Iterator
from pathlib import Path

from report.archive import integrity, layout
from report.archive.manifest import link_to, read_manifest
from report.errors import ArchiveError


def faults(report: Path) -> Iterator[str]:
    builds = layout.builds(report)
    for before, build in zip([None, *builds], builds, strict=False):
        try:
            manifest = read_manifest(build)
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
        return manifest == read_manifest(build) and not integrity.file_faults(latest, manifest)
    except ArchiveError:
        return False
