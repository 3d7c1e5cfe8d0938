"""The build script: every stage from a config to a published and mailed report, in order.

A report is what one config describes, and a build is one run of it. A build is written into a draft folder, which is
published by a single rename, so it appears whole or not at all. `studies.py` has the stages of each study.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from report.archive import history, layout, provenance, publish, signing
from report.archive.draft import Draft, assemble_results, find_reusable_build, open_draft, publish_draft
from report.build_result import DEFAULT_FORMATS, Build
from report.config.report import user_code_folder
from report.console import Progress
from report.errors import Problems
from report.load import Config
from report.models.runner import Runner
from report.plans import gate_and_finding_problems
from report.predictions import store
from report.render import documents
from report.render.translations import describe_gaps, load_translations
from report.results import Study
from report.results.report import GateResult, InputFingerprint, Results, series_file, to_json, write_series
from report.studies import EvaluatedStudy, evaluate_studies
from report.tasks.registry import task_of


@dataclass(frozen=True, kw_only=True)
class BuildOptions:
    """How to run a build, as against what the config asks for. `report.build` describes the fields."""

    output: Path
    formats: Collection[str] = DEFAULT_FORMATS
    jobs: int | None = None
    cache: bool = True
    dask: str | None = None
    if_changed: bool = False
    send: bool = False
    wait: float = publish.DEFAULT_WAIT_SECONDS
    """The seconds to wait for another run that is working on the same report."""


def run(
    config: Config, options: BuildOptions, progress: Progress, *, on_published: Callable[[Build], None] = lambda _: None
) -> Build:
    """Build and publish the report, and then mail it if `options.send` says so.

    `on_published` gets the build before any mail is sent, so the caller has it even if the mail raises an error.
    A gate that fails raises nothing: it is recorded in the results.
    """
    if not options.send:
        build = _build(config, options, progress)
        on_published(build)
        return build

    from report.mail.deliver import deliver_outbox
    from report.mail.failure import mail_on_failure
    from report.mail.recipients import queue_build
    from report.mail.server import configure_server

    missing_secrets = Problems()
    server = configure_server(config.mail, user_code_folder(config), missing_secrets)
    report_folder = options.output.absolute() / config.name
    queue_mail = partial(queue_build, report_folder, mail=server.mail, progress=progress, when=server.mail.when)
    with mail_on_failure(config, report_folder, server, progress):
        missing_secrets.raise_if_any()  # It is raised here, since the server may still accept a notice about it.
        build = _build(config, options, progress, queue_mail)
    on_published(build)
    deliver_outbox(report_folder, server, progress, just_built=True)
    return build


def _build(
    config: Config, options: BuildOptions, progress: Progress, queue_mail: Callable[[Results], None] = lambda _: None
) -> Build:
    """Evaluate the studies, render and sign the documents, and publish them all as a new build."""
    signing_key = preflight(config, options.formats, progress)
    key_sha256 = signing_key.sha256 if signing_key else None
    build_provenance = provenance.collect_provenance(config, formats=options.formats, signing_key=key_sha256)

    with open_draft(config, build_provenance, options.output.absolute(), progress, options.wait) as draft:
        last_build = find_reusable_build(draft) if options.if_changed else None
        if last_build:
            folder, results = last_build
            progress.note("Nothing has changed since the last build, so no new one is made.")
            queue_mail(results)
            return Build(folder, results, reused=True)

        results = _compute_results(draft, options)

        if options.formats:
            progress.step("Writing the documents")
            documents.render(
                results,
                task_of,
                draft.folder,
                formats=options.formats,
                build_folder=draft.folder,
                results_json=to_json(results),
            )
        if signing_key:
            signing.sign_pdfs(draft.folder, signing_key)

        progress.step("Publishing")
        queue_mail(results)  # This comes first, so that no crash can leave a build published and its mail forgotten.
        folder = publish_draft(draft, results)
        return Build(folder, results, reused=False)


def preflight(config: Config, formats: Collection[str], progress: Progress) -> signing.SigningKey | None:
    """Raise the errors that would otherwise stop the build after all the fitting.

    Return the key to sign the PDFs with, or None if nothing is to be signed.
    """
    problems = Problems()
    problems.messages += gate_and_finding_problems(config)
    problems.messages += provenance.archiving_problems(config)
    with problems.collect():
        style = config.style
        documents.preflight(formats=formats, logo=style.logo, css=style.css, templates=style.templates)
    catalogue = None
    with problems.collect():
        catalogue = load_translations(config.style.translations, config.language)
    signing_key = None
    if config.signing and "pdf" in formats:
        with problems.collect():
            signing_key = signing.load_key(config.signing)
    problems.raise_if_any()

    if catalogue and (gaps := describe_gaps(catalogue)):
        progress.note(gaps)
    if signing_key and signing_key.usage_warning:
        progress.note(signing_key.usage_warning)
    return signing_key


def _compute_results(draft: Draft, options: BuildOptions) -> Results:
    """Evaluate the studies one at a time, write their files into the draft, and return the build's results."""
    runner = Runner(jobs=options.jobs, cache=options.cache, dask=options.dask, progress=draft.progress)
    past_results = history.past_studies(draft.earlier_builds)
    studies: dict[str, Study] = {}
    inputs: dict[str, list[InputFingerprint]] = {}
    gates: list[GateResult] = []
    for evaluated in evaluate_studies(draft.config, runner, past_results, draft.progress):
        _archive_study(evaluated, draft)
        studies[evaluated.name] = evaluated.study
        inputs[evaluated.name] = evaluated.fitted_study.inputs
        gates += evaluated.gates
        del evaluated  # Free its predictions before the next study is fitted.
    return assemble_results(draft, studies, inputs, gates)


def _archive_study(evaluated: EvaluatedStudy, draft: Draft) -> None:
    """Write a study's predictions, models and series into the draft, and record what the manifest needs of it."""
    draft.write_in_background(layout.predictions_file(evaluated.name), partial(store.write, evaluated.predictions))

    for option, pickled_model in evaluated.models.items():
        draft.path_for(layout.model_file(evaluated.name, option)).write_bytes(pickled_model)
    if evaluated.series:
        write_series(evaluated.series, draft.path_for(series_file(evaluated.name)))
    for file, picture in evaluated.pictures.items():
        draft.path_for(file).write_bytes(picture)

    draft.dependency_hashes.update(evaluated.extension_hashes)
    fitted_study = evaluated.fitted_study
    for recipe in fitted_study.recipes.values():
        draft.dependency_hashes.update(recipe.depends)
    if fitted_study.reading:
        draft.readings[evaluated.name] = fitted_study.reading
