"""The build script: the stages, in order."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from report.archive import gates, history, integrity, layout, provenance, publish, signing
from report.archive.draft import Draft, gather, open_draft, reusable, seal
from report.collector import collector_paused
from report.config.report import Config, home
from report.errors import InputError, Problems, suggestion
from report.progress import Progress
from report.published import Build
from report.render import documents
from report.results import series
from report.results.base import Language
from report.results.report import Input, Results
from report.results.study import Study

FORMATS = ("html", "pdf", "xlsx")


@dataclass(frozen=True)
class Options:
    output: Path
    formats: Collection[str] = FORMATS
    jobs: int | None = None
    cache: bool = True
    dask: str | None = None
    if_changed: bool = False
    send: bool = False
    wait: float = publish.WAIT


def run(
    config: Config, options: Options, progress: Progress, *, published: Callable[[Build], None] = lambda _: None
) -> Build:
    """Build, then mail. `published` hears of the build before any mail can fail. A failed gate is in the results."""
    if not options.send:
        published(built := _build(config, options, progress))
        return built
    from report.mail.deliver import deliver, owe, telling_of_failure
    from report.mail.server import server_of

    server, report = server_of(config.mail, home(config), unset := Problems()), options.output.absolute() / config.name
    with telling_of_failure(config, report, server, progress):
        unset.raise_any()
        built = _build(
            config, options, progress, partial(owe, report, mail=server.mail, progress=progress, when=server.mail.when)
        )
    published(built)
    deliver(report, server, progress)
    return built


def _build(
    config: Config, options: Options, progress: Progress, owe: Callable[[Results], None] = lambda _: None
) -> Build:
    key = preflight(config, options.formats, progress)
    made_from = provenance.provenance(config, formats=options.formats, signing_key=key.sha256 if key else None)
    with open_draft(config, made_from, options.output.absolute(), progress, options.wait) as draft:
        if options.if_changed and (last := reusable(draft)):
            progress.note("Nothing has changed since the last build, so no new one is made.")
            owe(last[1])
            return Build(*last, reused=True)
        results = gather(draft, *_evaluate(draft, options))
        if options.formats:
            progress.step("Drawing the documents")
            documents.render(results, draft.folder, formats=options.formats, folder=draft.folder)
        if key:
            signing.sign(draft.folder, key)
        progress.step("Publishing")
        owe(results)
        return Build(seal(draft, results), results, reused=False)


def redraw(build: Path, output: Path, *, formats: Collection[str], language: Language | None) -> None:
    """An archived build's documents, into a folder outside the archive."""
    if not formats:
        raise InputError("json is not a document. Choose from 'html', 'pdf' and 'xlsx'.")
    folder = layout.one_build(build)
    _, results = integrity.opened(folder)
    layout.refuse_inside_build(output)
    with publish.writing(output):
        documents.render(results, output, formats=formats, folder=folder, language=language)


def formats_in(names: str | Collection[str]) -> tuple[str, ...]:
    """The documents that `html,pdf` asks for. `json` adds none: results.json is always written."""
    asked = [name.strip().lower() for name in (names.split(",") if isinstance(names, str) else names)]
    for name in asked:
        if name not in (*FORMATS, "json"):
            raise InputError(f"{name!r} is not a format. {suggestion(name, (*FORMATS, 'json'))}")
    return tuple(name for name in FORMATS if name in asked)


def preflight(config: Config, formats: Collection[str], progress: Progress) -> signing.Key | None:
    """Raise now what would stop the build after all the fitting. Returns the key to sign with."""
    problems, style, key = Problems(), config.style, None
    problems.found += [*gates.faults(config), *provenance.faults(config)]
    with problems.noted():
        documents.preflight(formats=formats, logo=style.logo, css=style.css, templates=style.templates)
    with problems.noted():
        key = signing.load_key(config.signing) if config.signing and "pdf" in formats else None
    problems.raise_any()
    if key and key.doubt:
        progress.note(key.doubt)
    return key


def _evaluate(draft: Draft, options: Options) -> tuple[dict[str, Study], dict[str, list[Input]]]:
    """Each study's predictions are archived and let go of before the next is fitted, and before any drawing."""
    # A run that finds nothing changed is spared these imports.
    with collector_paused():
        from report.evaluate import evaluate
        from report.fit.runner import Runner
        from report.predictions import store

    runner = Runner(jobs=options.jobs, cache=options.cache, dask=options.dask, progress=draft.progress)
    studies, inputs = {}, {}
    for done in evaluate(draft.config, runner, history.past_studies(draft.earlier), draft.progress):
        name = layout.predictions_file(done.name)
        store.write(done.predictions, draft.file(name))
        draft.finished(name)
        for option in done.models:
            draft.file(layout.model_file(done.name, option)).write_bytes(done.models[option])
        if done.series:
            series.write(done.series, draft.file(layout.series_file(done.name)))
        draft.depends.update(done.depends)
        if done.reading:
            draft.readings[done.name] = done.reading
        studies[done.name], inputs[done.name] = done.study, done.inputs
        del done
    return studies, inputs
