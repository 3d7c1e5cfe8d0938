"""A new build, from the opening of its scratch folder to its publication."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from report.archive import history, integrity, layout, publish
from report.archive.history import EarlierBuild
from report.archive.manifest import Manifest, checksum_line, file_sha256, link_to_build, study_facts
from report.archive.provenance import Provenance, config_models, describe_machine, inputs_are_unchanged
from report.config.report import ReportKeys, keys_from_defaults, user_code_folder
from report.console import Progress, SilentProgress
from report.errors import ArchiveError, NewerVersionError
from report.language import Translator
from report.models.dependencies import hash_dependencies
from report.render.index import ListedBuild, render_index_page
from report.results import Audit, GateResult, InputFingerprint, ParseSettings, Results, Study, to_json
from report.runtime import now
from report.tasks.registry import task_of


@dataclass(frozen=True)
class Draft:
    """A build that is being written and is not yet published."""

    config: ReportKeys
    provenance: Provenance
    report_folder: Path
    folder: Path
    """The scratch folder in which the new build's files are written."""
    progress: Progress
    hashing_thread: ThreadPoolExecutor
    file_hashes: dict[str, Future[str]] = field(default_factory=dict)
    """The SHA-256 of each finished file, by its path in the build."""
    readings: dict[str, ParseSettings] = field(default_factory=dict)
    """How each study's table was parsed, which the caller fills in for the manifest."""
    dependency_hashes: dict[str, str] = field(default_factory=dict)
    """The hashes of the code and files behind the models, which the caller fills in for the manifest."""

    @cached_property
    def earlier_builds(self) -> list[EarlierBuild]:
        """The report's undamaged builds, oldest first. They are read on demand, so reusing a build stays quick."""
        return history.read_earlier_builds(layout.list_builds(self.report_folder), self.progress)

    def path_for(self, name: str) -> Path:
        """Return the path at which to write one of the build's files, and create its folder."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def hash_in_background(self, name: str) -> None:
        """Start to hash and flush a file that will not change again."""
        self.file_hashes[name] = self.hashing_thread.submit(_hash_and_flush, self.folder / name)

    def write_in_background(self, name: str, write: Callable[[Path], None]) -> None:
        """Start to write, hash and flush a file. An error in that is raised when the draft is published.

        A large file takes a second or two, in which the documents can be drawn.
        """
        file = self.path_for(name)

        def write_and_hash() -> str:
            write(file)
            return _hash_and_flush(file)

        self.file_hashes[name] = self.hashing_thread.submit(write_and_hash)


def _hash_and_flush(file: Path) -> str:
    digest = file_sha256(file)
    publish.flush_to_disk(file)
    return digest


@contextmanager
def open_draft(
    config: ReportKeys,
    provenance: Provenance,
    output: Path,
    progress: Progress,
    wait: float = publish.DEFAULT_WAIT_SECONDS,
) -> Iterator[Draft]:
    """Yield a draft that holds the config and the house style's files.

    The report's lock is held throughout, so no other run can publish between the reading of the history and the
    publication of this build. `wait` is the most seconds to wait for the lock.
    """
    report_folder = output / config.name
    with (
        publish.locked_scratch_folder(report_folder, progress, wait) as scratch,
        ThreadPoolExecutor(1) as hashing_thread,
    ):
        folder = scratch / "build"
        folder.mkdir()
        draft = Draft(config, provenance, report_folder, folder, progress, hashing_thread)
        for name, content in provenance.files.items():
            draft.path_for(name).write_bytes(content)
        yield draft


def find_reusable_build(draft: Draft) -> tuple[Path, Results] | None:
    """Return the folder and results of the newest build, if it is undamaged and nothing has changed since.

    This also repairs `latest` and index.html, in case the run that published the build was killed before updating them.
    """
    newest = _newest_build(draft.report_folder)
    if newest is None or not _is_up_to_date(newest.manifest, draft):
        return None
    try:
        _, results = integrity.open_build(newest.folder)
    except ArchiveError as error:
        draft.progress.note(f"The last build is damaged, so a new one is being made: {error}")
        return None

    index = draft.report_folder / layout.INDEX
    is_in_index = index.is_file() and newest.folder.name.encode() in index.read_bytes()
    if not is_in_index or layout.latest_build_id(draft.report_folder) != newest.folder.name:
        _update_latest_and_index(draft, draft.earlier_builds, Translator.for_results(results))
    return newest.folder, results


def _newest_build(report_folder: Path) -> EarlierBuild | None:
    """Return the build that was published last, or None if there is none, or it is unreadable or was deleted."""
    readable = history.read_earlier_builds(layout.list_builds(report_folder)[-1:], SilentProgress())
    if not readable:
        return None
    newest = readable[0]
    was_published_last = layout.sequence_number(newest.folder.name) + 1 == publish.next_sequence_number(report_folder)
    return newest if was_published_last else None


def _is_up_to_date(manifest: Manifest, draft: Draft) -> bool:
    """Return whether a build was made from the same config, code, data and version as the draft would be."""
    config = draft.config
    if manifest.sources != draft.provenance.sources or manifest.version != version("model-report"):
        return False
    runs_model_code = any(not (model.column or model.rule) for model in config_models(config))
    if runs_model_code or any(study_config.extensions for study_config in config.studies.values()):
        if not manifest.depends:  # Without recorded hashes, nothing shows that the models are the same.
            return False
        if manifest.depends != hash_dependencies(manifest.depends, user_code_folder(config)):
            return False
    return all(
        inputs_are_unchanged(study_config, manifest.studies[name].inputs)
        for name, study_config in config.studies.items()
    )


def assemble_results(
    draft: Draft, studies: dict[str, Study], inputs: dict[str, list[InputFingerprint]], gates: list[GateResult]
) -> Results:
    """Return the new build's results: the evaluated studies, with a build id and each study's history."""
    config = draft.config
    built = now()
    results = Results(
        name=config.name,
        build=layout.build_id(publish.next_sequence_number(draft.report_folder), built),
        built=built,
        version=version("model-report"),
        title=config.title,
        language=config.language,
        currency=config.currency,
        names=config.names,
        seed=config.seed,
        style=draft.provenance.style,
        audit=Audit(**dict(config.audit)),
        inputs=inputs,
        studies=studies,
        gates=gates,
    )
    histories = history.study_histories(results, draft.earlier_builds, config_sha256=draft.provenance.sources.config)
    return integrity.with_catalogue(results.replace(history=histories), draft.folder)


def publish_draft(draft: Draft, results: Results) -> Path:
    """Write the results and the manifest, publish the build, and return its folder."""
    draft.path_for(layout.RESULTS).write_bytes(to_json(results))
    for name in integrity.list_files(draft.folder).keys() - draft.file_hashes.keys():
        draft.hash_in_background(name)
    earlier_builds = draft.earlier_builds  # Read them before the new build is among them.

    manifest = _make_manifest(draft, results)
    manifest_content = manifest.model_dump_json(indent=1).encode() + b"\n"
    for name, content in ((layout.MANIFEST, manifest_content), (layout.CHECKSUM, checksum_line(manifest_content))):
        draft.path_for(name).write_bytes(content)
        publish.flush_to_disk(draft.folder / name)

    build = draft.report_folder / results.build
    publish.move_into_place(draft.folder, build)
    new_build = EarlierBuild(build, manifest, results=results, original_results=results)
    _update_latest_and_index(draft, [*earlier_builds, new_build], Translator.for_results(results))
    return build


def _make_manifest(draft: Draft, results: Results) -> Manifest:
    """Return the draft's manifest, once the hashes of all its files are ready."""
    build_folders = layout.list_builds(draft.report_folder)
    return Manifest(
        name=results.name,
        build=results.build,
        built=results.built,
        version=results.version,
        previous=link_to_build(build_folders[-1]) if build_folders else None,
        seed=results.seed,
        sources=draft.provenance.sources,
        studies=study_facts(results),
        readings=draft.readings,
        depends=draft.dependency_hashes,
        defaults=keys_from_defaults(draft.config),
        environment=describe_machine(user_code_folder(draft.config)),
        files={name: draft.file_hashes[name].result() for name in sorted(draft.file_hashes)},
    )


def _update_latest_and_index(draft: Draft, published_builds: list[EarlierBuild], say: Translator) -> None:
    """Point `latest` to the last of the builds, and list them all in index.html.

    The build is already published, so a failure here is only noted: it must not read as a failure of the build.
    """
    scratch = draft.folder.parent
    try:
        publish.point_latest_to(published_builds[-1].folder, scratch=scratch)
        page = render_index_page([_index_entry(build) for build in published_builds], say, task_of)
        publish.replace_file(draft.report_folder / layout.INDEX, page.encode(), scratch=scratch)
    except (OSError, NewerVersionError) as error:
        draft.progress.note(
            f"The build is published, but the link `latest` or index.html could not be updated: {error}"
        )


def _index_entry(build: EarlierBuild) -> ListedBuild:
    summaries = {name: history.summarise_study(build.results, name) for name in build.results.studies}
    return ListedBuild(build.results, build.manifest.files, summaries)
