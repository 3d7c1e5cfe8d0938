"""Checking an archive with nothing but its own files. No code that a build names is imported."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from report.archive import chain, claims, integrity, layout, signing
from report.archive.history import Earlier, read_history
from report.archive.manifest import Manifest, link_to, read_manifest, study_facts
from report.errors import ArchiveError
from report.progress import Silent
from report.results.report import Results

if TYPE_CHECKING:
    from report.predictions.table import Predictions


@dataclass(frozen=True)
class Checked:
    """A build, or the chain of a report's builds."""

    folder: Path
    faults: list[str]
    facts: list[str] = field(default_factory=list)
    """What was established, where there is no fault."""
    beyond: list[str] = field(default_factory=list)
    """Why this version cannot verify the build. It is no sign of damage."""


def verify(path: Path, *, trust: Sequence[Path] = ()) -> Iterator[Checked]:
    """`path` is a build's folder, a report's or an output folder."""
    folder, roots = layout.followed(path), signing.load_roots(trust)
    if layout.is_build(folder) and not layout.is_report(folder):
        yield verify_build(folder, roots)
        if path.name == layout.LATEST and (faults := list(chain.latest_faults(path.parent))):
            yield Checked(path, faults)
        return
    for report in layout.reports_in(folder):
        builds, others = layout.builds(report), read_history(report, Silent())
        yield from (verify_build(build, roots, others) for build in builds)
        latest = "`latest` leads to the newest" if (report / layout.LATEST).exists() else "there is no `latest`"
        faults = [*chain.faults(report), *chain.latest_faults(report)]
        yield Checked(report, faults, [f"a whole chain of {len(builds)}", latest])


def verify_build(
    build: Path, roots: Sequence[Any] = (), others: Sequence[Earlier] = (), *, signature: bool = True
) -> Checked:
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
        config = integrity.config_keys(build, manifest)
        studies = _studies(build, manifest, results, config)
        faults += studies.faults
        faults += claims.faults(results, config, manifest.sources.config, others)
        facts = [f"{len(manifest.files)} files hashed", *studies.facts]
        facts += _signature(build, manifest, roots) if signature else []
    except ArchiveError as error:
        return Checked(build, [*faults, *error.problems])
    return Checked(build, faults, [*facts, f"manifest {link_to(build).manifest_sha256}"], studies.beyond)


def _disagreements(manifest: Manifest, results: Results) -> Iterator[str]:
    for key in ("name", "build", "built", "version", "seed"):
        if getattr(manifest, key) != getattr(results, key):
            yield f"{layout.RESULTS} and {layout.MANIFEST} disagree on {key}."
    if not claims.agrees(manifest.studies, study_facts(results)):
        yield f"{layout.RESULTS} and {layout.MANIFEST} disagree on the studies' inputs, rows or split."
    if manifest.sources.config not in (manifest.files.get(name) for name in ("config.toml", "config.json")):
        yield f"the archived config is not the one that {layout.MANIFEST} says the build was made from."


def _studies(build: Path, manifest: Manifest, results: Results, config: Mapping[str, Any] | None) -> Checked:
    """Each study whose predictions are there is recomputed. pruned.json only excuses those that are gone."""
    from report.archive import assumptions
    from report.judge.recompute import recompute

    faults, beyond, recomputed, gone, hashed = [], [], [], [], set[str]()
    for name, study in results.studies.items():
        predictions = _predictions(build, manifest, name)
        if config is not None:
            faults += assumptions.faults(config, results, name, predictions.terms if predictions else None)
        if predictions is None:
            gone.append(name)
            continue
        again = recompute(predictions, study)
        faults += [f"{layout.RESULTS}, study {name}: {sentence}" for sentence in again.differences]
        if again.unknown_method:
            beyond.append(f"study {name} was not recomputed, since this version lacks {again.unknown_method!r}")
        else:
            recomputed.append(name)
            hashed.update(again.only_hashed)
    if config is not None and isinstance(asked := config.get("studies"), dict):
        faults += [
            f"{layout.RESULTS} lacks the config's study {name}." for name in asked if name not in results.studies
        ]

    facts = []
    if recomputed:
        facts += ["figures recomputed" + (f" for {', '.join(recomputed)}" if gone or beyond else "")]
    if gone:
        which = "its figures" if len(gone) == len(results.studies) else f"the figures of {', '.join(gone)}"
        facts += [f"pruned on {str(integrity.pruned_on(build))[:10]}, so {which} were not recomputed"]
    facts += ["costs and gates agree with the config"] if config is not None else []
    only = [*sorted(hashed), *["the config, which a masked secret has spoilt"] * (config is None)]
    only += ["the documents"] * any(name.endswith((".pdf", ".xlsx", "report.html")) for name in manifest.files)
    return Checked(build, faults, facts + [f"only hashed: {', '.join(only)}"] * bool(only), beyond)


def _predictions(build: Path, manifest: Manifest, study: str) -> "Predictions | None":
    from report.predictions import store

    file = layout.predictions_file(study)
    if file not in manifest.files:
        raise ArchiveError(f"{file} was removed, and struck from the manifest.")
    if file not in integrity.files_of(build):
        return None
    try:
        return store.read(build / file)
    except (OSError, ValueError, LookupError, TypeError, NotImplementedError) as error:
        raise ArchiveError(f"{file} is not a table of predictions ({type(error).__name__}).") from None


def _signature(build: Path, manifest: Manifest, roots: Sequence[Any]) -> list[str]:
    if manifest.sources.signing_key is None:
        if roots:
            raise ArchiveError("it is not signed, and --trust asks for a signature.")
        return []
    signer = signing.signer_of(build, manifest.sources.signing_key, roots, signed=manifest.built)
    return [f"signed by {signer} ({'trusted' if roots else 'who that is was not checked: see --trust'})"]
