"""Checking an archive with nothing but its own files. No code that a build names is imported."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from report.archive import claims, integrity, layout, signing
from report.archive.history import Earlier, read_history
from report.archive.manifest import Manifest, link_to, read_manifest, study_facts
from report.errors import ArchiveError
from report.progress import Silent
from report.results.report import Results


@dataclass(frozen=True)
class Checked:
    """A build, or the chain of a report's builds."""

    folder: Path
    faults: list[str]
    facts: list[str] = field(default_factory=list)
    """What was established, where there is no fault."""


def verify(path: Path, *, trust: Sequence[Path] = ()) -> Iterator[Checked]:
    """`path` is a build's folder, a report's or an output folder."""
    folder, roots = layout.followed(path), signing.load_roots(trust)
    if layout.is_build(folder) and not layout.is_report(folder):
        yield verify_build(folder, roots)
        return
    for report in layout.reports_in(folder):
        builds, others = layout.builds(report), read_history(report, Silent())
        yield from (verify_build(build, roots, others) for build in builds)
        yield Checked(report, list(_chain_faults(report)), [f"a whole chain of {len(builds)}"])


def verify_build(build: Path, roots: Sequence[Any] = (), others: Sequence[Earlier] = ()) -> Checked:
    if not build.is_dir():
        return Checked(build, ["the build is missing."])
    faults: list[str] = []
    try:
        manifest = read_manifest(build)
        faults += integrity.file_faults(build, manifest)
        if faults:
            return Checked(build, faults)
        results = integrity.read_results(build, manifest)
        faults += _disagreements(manifest, results)
        pruned = integrity.pruned_on(build)
        faults += [] if pruned else _recomputed(build, manifest, results)
        faults += claims.faults(results, integrity.config_keys(build, manifest), manifest.sources.config, others)
        facts = [f"{len(manifest.files)} files"]
        facts += [f"pruned on {pruned[:10]}, so its figures were not recomputed" if pruned else "figures recomputed"]
        facts += _signature(build, manifest, roots)
    except ArchiveError as error:
        return Checked(build, [*faults, *error.problems])
    return Checked(build, faults, [*facts, f"manifest {link_to(build).manifest_sha256}"])


def _disagreements(manifest: Manifest, results: Results) -> Iterator[str]:
    for key in ("name", "build", "built", "version", "seed"):
        if getattr(manifest, key) != getattr(results, key):
            yield f"{layout.RESULTS} and {layout.MANIFEST} disagree on {key}."
    if manifest.studies != study_facts(results):
        yield f"{layout.RESULTS} and {layout.MANIFEST} disagree on the studies' inputs, rows or split."
    if manifest.sources.config not in (manifest.files.get(name) for name in ("config.toml", "config.json")):
        yield f"the archived config is not the one that {layout.MANIFEST} says the build was made from."


def _recomputed(build: Path, manifest: Manifest, results: Results) -> Iterator[str]:
    from report.judge.recompute import differences
    from report.predictions import store

    for name, study in results.studies.items():
        file = layout.predictions_file(name)
        if file not in manifest.files:
            yield f"{file} was removed, and struck from the manifest."
            continue
        try:
            predictions = store.read(build / file)
        except (OSError, ValueError, LookupError, TypeError, NotImplementedError) as error:
            yield f"{file} is not a table of predictions ({type(error).__name__})."
            continue
        yield from (f"{layout.RESULTS}, study {name}: {sentence}" for sentence in differences(predictions, study))


def _signature(build: Path, manifest: Manifest, roots: Sequence[Any]) -> list[str]:
    if manifest.sources.signing_key is None:
        if roots:
            raise ArchiveError("it is not signed, and --trust asks for a signature.")
        return []
    signer = signing.signer_of(build, manifest.sources.signing_key, roots, signed=manifest.built)
    return [f"signed by {signer} ({'trusted' if roots else 'who that is was not checked: see --trust'})"]


def _chain_faults(report: Path) -> Iterator[str]:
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
    named = layout.latest_named(report)
    if named and not (report / named).is_dir():
        yield f"build {named} is missing from the end of the chain: `latest` leads to it."
