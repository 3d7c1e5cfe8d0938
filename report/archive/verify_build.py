"""Verifying one build: its hashes, its figures, the conclusions drawn from them, and its signature."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from report.archive import integrity, layout, signing
from report.archive.assumptions import assumption_faults
from report.archive.conclusions import conclusion_faults, matches_archived
from report.archive.formats import FORMATS, ArchiveFormat
from report.archive.history import EarlierBuild
from report.archive.manifest import Manifest, link_to_build, read_manifest, study_facts
from report.archive.predictions import read_predictions
from report.errors import ArchiveError, NewerVersionError
from report.evaluation.recompute import Recomputed
from report.predictions import Predictions
from report.results import Results, Study
from report.tasks.registry import all_tasks

# A judgement: one changed row alters a great many figures, and a screenful of them is enough to find the cause.
_MAX_DIFFERENCES_LISTED = 20
# A study has these only sometimes, and the predictions are not enough to recompute them.
_OPTIONAL_HASHED_KEYS = (
    "importance",
    "partial_dependence",
    "learning_curve",
    "reliance",
    "profile",
    "warning",
    "expected",
    "weak_spots",
    "exhibits",
)


@dataclass(frozen=True)
class Verification:
    """The outcome of verifying or pruning a build, or of verifying the chain of a report's builds."""

    folder: Path
    faults: list[str]
    """A sentence for each thing that is wrong."""
    facts: list[str] = field(default_factory=list)
    """What was established, to be shown where there is no fault."""
    unverifiable_reasons: list[str] = field(default_factory=list)
    """The reasons why this version cannot verify the build, such as a later format. They are no sign of damage."""


@dataclass
class _StudyChecks:
    """What was found by checking a build's studies against their predictions and the config."""

    faults: list[str] = field(default_factory=list)
    unverifiable_reasons: list[str] = field(default_factory=list)
    recomputed_studies: list[str] = field(default_factory=list)
    pruned_studies: list[str] = field(default_factory=list)
    only_hashed_keys: set[str] = field(default_factory=set)
    """The keys of the results that could not be recomputed, so that only the hash of results.json vouches for them."""


def verify_build(
    build: Path,
    trust_roots: Sequence[Any] = (),
    other_builds: Sequence[EarlierBuild] = (),
    *,
    check_signature: bool = True,
) -> Verification:
    """Return the outcome of verifying a build. If its files fail their hashes, nothing further is checked.

    With `trust_roots`, which are certificates, the build must have a signature for which one of them vouches. What the
    build says about earlier builds is checked only if they are among `other_builds`.
    """
    if not build.is_dir():
        return Verification(build, ["the build is missing."])
    faults: list[str] = []
    try:
        manifest = read_manifest(build)
        faults += integrity.file_faults(build, manifest)
        if faults:
            return Verification(build, faults)

        results = integrity.read_original_results(build, manifest)
        faults += _manifest_faults(manifest, results)
        config = integrity.read_archived_config(build, manifest)
        study_checks = _check_studies(build, manifest, results, config)
        faults += study_checks.faults
        faults += conclusion_faults(results, config, manifest, other_builds)

        facts = [f"{len(manifest.files)} files checked against their hashes"]
        facts += _recomputation_facts(build, study_checks, n_studies=len(results.studies))
        facts += _coverage_facts(manifest, study_checks, has_config=config is not None)
        if check_signature:
            facts += _check_signature(build, manifest, trust_roots)
    except NewerVersionError as error:
        return Verification(build, faults, unverifiable_reasons=[error.reason])
    except ArchiveError as error:
        return Verification(build, [*faults, *error.problems])
    facts.append(f"manifest {link_to_build(build).manifest_sha256}")
    return Verification(build, faults, facts, study_checks.unverifiable_reasons)


def _manifest_faults(manifest: Manifest, results: Results) -> Iterator[str]:
    """Yield a fault wherever the manifest contradicts the results or the archived config."""
    for key in ("name", "build", "built", "version", "seed"):
        if getattr(manifest, key) != getattr(results, key):
            yield f"{layout.RESULTS} and {layout.MANIFEST} disagree on {key}."
    if not matches_archived(manifest.studies, study_facts(results)):
        yield f"{layout.RESULTS} and {layout.MANIFEST} disagree on the studies' inputs, rows or split."
    config_hashes = (manifest.files.get("config.toml"), manifest.files.get("config.json"))
    if manifest.sources.config not in config_hashes:
        yield f"the archived config is not the one that {layout.MANIFEST} says the build was made from."


def _check_studies(build: Path, manifest: Manifest, results: Results, config: Mapping[str, Any] | None) -> _StudyChecks:
    """Compare each study with the archived config, and recompute it if its predictions are there.

    pruned.json excuses only the predictions that are really gone.
    """
    archive_format = FORMATS[manifest.format]
    known_names = {*(task.name for task in all_tasks()), *archive_format.method_names}
    checks = _StudyChecks()
    for name, study in results.studies.items():
        unknown_names = {study.kind, study.methods.intervals, study.methods.verdict} - known_names
        if unknown_names:
            reason = (
                f"study {name} was not recomputed, because this version does not know the method {min(unknown_names)!r}"
            )
            checks.unverifiable_reasons.append(reason)
            continue

        predictions = read_predictions(build, manifest, name, study)
        if config is not None:
            checks.faults += assumption_faults(config, results, name, predictions.spec if predictions else None)
        if predictions is None:
            checks.pruned_studies.append(name)
            continue

        recomputed = _recompute_study(archive_format, predictions, study)
        checks.faults += [f"{layout.RESULTS}, study {name}: {sentence}" for sentence in recomputed.differences]
        checks.recomputed_studies.append(name)
        checks.only_hashed_keys.update(recomputed.only_hashed, _unrecomputable_keys(study))
    checks.faults += _missing_study_faults(config, results)
    return checks


def _unrecomputable_keys(study: Study) -> list[str]:
    """Return those of a study's keys that need more than the predictions to compute."""
    keys = ["findings", *(key for key in _OPTIONAL_HASHED_KEYS if getattr(study, key))]
    keys += [f"metrics.{name}" for name in study.own_metrics]
    keys += [f"checks.{code}" for code in study.own_checks]
    if study.assumptions.harm_basis not in (None, "stated"):  # The rows that only train count in it too.
        keys.append("the assumed harm_ratio")
    return keys


def _missing_study_faults(config: Mapping[str, Any] | None, results: Results) -> list[str]:
    study_configs = None if config is None else config.get("studies")
    if not isinstance(study_configs, dict):
        return []
    missing_names = [name for name in study_configs if name not in results.studies]
    return [f"{layout.RESULTS} lacks the study {name}, which the config has." for name in missing_names]


def _recompute_study(archive_format: ArchiveFormat, predictions: Predictions, study: Study) -> Recomputed:
    """Recompute a study by the rules of its format, and shorten the list of differences for printing."""
    try:
        recomputed = archive_format.recompute_study(predictions, study)
    except (LookupError, ValueError, TypeError, AttributeError, AssertionError) as error:
        return Recomputed([f"its options and policies do not fit the predictions ({type(error).__name__}: {error})."])
    sentences = recomputed.differences[:_MAX_DIFFERENCES_LISTED]
    n_unlisted = len(recomputed.differences) - len(sentences)
    if n_unlisted:
        sentences.append(f"{n_unlisted:,} more figures differ.")
    return replace(recomputed, differences=sentences)


def _recomputation_facts(build: Path, checks: _StudyChecks, *, n_studies: int) -> list[str]:
    """Return phrases that say which studies were recomputed, and which were not because they are pruned."""
    facts = []
    if checks.recomputed_studies and len(checks.recomputed_studies) == n_studies:
        facts.append("figures recomputed")
    elif checks.recomputed_studies:
        facts.append(f"figures recomputed for {', '.join(checks.recomputed_studies)}")
    if checks.pruned_studies:
        all_are_pruned = len(checks.pruned_studies) == n_studies
        which_figures = "its figures" if all_are_pruned else f"the figures of {', '.join(checks.pruned_studies)}"
        facts.append(f"pruned on {integrity.prune_date(build)}, so {which_figures} were not recomputed")
    return facts


def _coverage_facts(manifest: Manifest, checks: _StudyChecks, *, has_config: bool) -> list[str]:
    """Return phrases that say whether the config was compared, and what nothing but a hash vouches for."""
    facts = []
    only_hashed = sorted(checks.only_hashed_keys)
    if has_config:
        facts.append("costs and gates agree with the config")
    else:
        only_hashed.append("the config (masking a secret has made it unreadable)")
    if any(name.endswith((".pdf", ".xlsx", "report.html")) for name in manifest.files):
        only_hashed.append("the documents")
    if only_hashed:
        facts.append(f"checked by hash only: {', '.join(only_hashed)}")
    return facts


def _check_signature(build: Path, manifest: Manifest, trust_roots: Sequence[Any]) -> list[str]:
    """Return a phrase that names the signer, if there is one. Raise `ArchiveError` for a bad or missing signature."""
    certificate_sha256 = manifest.sources.signing_key
    if certificate_sha256 is None:
        if trust_roots:
            raise ArchiveError("the build is not signed, and --trust requires a signature.")
        return []
    signer_name = signing.verify_signatures(build, certificate_sha256, trust_roots, signed_at=manifest.built)
    trust_note = "trusted" if trust_roots else "the signer's identity was not checked: see --trust"
    return [f"signed by {signer_name} ({trust_note})"]
