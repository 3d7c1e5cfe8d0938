"""The build script: the stages, in order."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from report.apply import archived, decide
from report.archive import history, integrity, layout, provenance, publish, signing
from report.archive.draft import Draft, gather, open_draft, reusable, seal
from report.config.report import home
from report.config.source import Source
from report.console import Progress
from report.core import store
from report.errors import InputError, Problems, suggestion
from report.evaluate import evaluate
from report.fit.runner import Runner
from report.kinds import kind_of
from report.load import Config
from report.mail.deliver import deliver, owe, telling_of_failure
from report.mail.server import server_of
from report.plans import unknown_names
from report.render import documents
from report.render.brief import summary_of
from report.results import Language, Study
from report.results.report import Gate, Input, Results, series_file, to_json, write_series

FORMATS = ("html", "pdf", "xlsx")


@dataclass(frozen=True, repr=False)
class Build:
    """A published build. A notebook shows it as its summary."""

    folder: Path
    results: Results
    """With the keys of results.json as attributes."""
    reused: bool
    """`if_changed` found nothing new, and this is the last build."""
    notes: tuple[str, ...] = ()
    """What the command line would have printed on the way, such as an estimator's warnings."""

    @property
    def passed(self) -> bool:
        """Whether every gate holds."""
        return all(gate.passed for gate in self.results.gates)

    @property
    def html(self) -> Path | None:
        return self._file("report.html")

    @property
    def pdf(self) -> Path | None:
        return self._file("report.pdf")

    @property
    def summary_pdf(self) -> Path | None:
        return self._file("summary.pdf")

    @property
    def xlsx(self) -> Path | None:
        return self._file("tables.xlsx")

    def apply(
        self,
        frame: pd.DataFrame,
        *,
        study: str | None = None,
        option: str | None = None,
        keep: Sequence[str] = (),
        force: bool = False,
    ) -> pd.DataFrame:
        """Decide new rows as `model-report apply --trust` does. What that would print is in `attrs["notes"]`.

        The result has the index of `frame`, the columns in `keep`, `score`, `gain` where there is one, and `decision`.
        """

        if not isinstance(frame, pd.DataFrame):
            raise InputError(f"frame is a {type(frame).__name__}. Pass a pandas DataFrame.")
        opened, keep = archived.open_study(self.folder, study), [keep] if isinstance(keep, str) else keep
        applied = decide.apply(opened, Source(frame=frame), option=option, keep=keep, trust=True, force=force)
        kept = {name: applied.table.as_pandas(header) for name, header in applied.kept.items()}
        decided = pd.DataFrame(kept | applied.columns).set_axis(frame.index)
        decided.attrs["notes"] = tuple(applied.notes)
        return decided

    def _file(self, name: str) -> Path | None:
        return self.folder / name if (self.folder / name).is_file() else None

    def __repr__(self) -> str:
        return f"Build({str(self.folder)!r}, passed={self.passed})"

    def __str__(self) -> str:

        return summary_of(self.results, kind_of).text

    def _repr_html_(self) -> str:

        return summary_of(self.results, kind_of).html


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

    server, report = server_of(config.mail, home(config), unset := Problems()), options.output.absolute() / config.name
    with telling_of_failure(config, report, server, progress):
        unset.raise_any()
        built = _build(
            config, options, progress, partial(owe, report, mail=server.mail, progress=progress, when=server.mail.when)
        )
    published(built)
    deliver(report, server, progress, mended=True)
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
            documents.render(
                results, kind_of, draft.folder, formats=options.formats, folder=draft.folder, attached=to_json(results)
            )
        if key:
            signing.sign(draft.folder, key)
        progress.step("Publishing")
        owe(results)
        return Build(seal(draft, results), results, reused=False)


def redraw(build: Path, output: Path, *, formats: Collection[str], language: Language | None) -> None:
    """An archived build's documents, into a folder outside the archive."""
    if not formats:
        raise InputError("json is not a document. Choose from 'html', 'pdf', 'xlsx' and 'md'.")
    folder = layout.one_build(build)
    _, results = integrity.opened(folder)
    layout.refuse_inside_build(output)
    with publish.writing(output):
        attached = (folder / layout.RESULTS).read_bytes()
        documents.render(results, kind_of, output, formats=formats, folder=folder, attached=attached, language=language)


def formats_in(names: str | Collection[str]) -> tuple[str, ...]:
    """The documents that `html,pdf` asks for. `json` adds none: results.json is always written."""
    asked = [name.strip().lower() for name in (names.split(",") if isinstance(names, str) else names)]
    for name in asked:
        if name not in (known := (*FORMATS, "md", "json")):
            raise InputError(f"{name!r} is not a format. {suggestion(name, known)}")
    return tuple(name for name in (*FORMATS, "md") if name in asked)


def preflight(config: Config, formats: Collection[str], progress: Progress) -> signing.Key | None:
    """Raise now what would stop the build after all the fitting. Returns the key to sign with."""
    problems, style, key = Problems(), config.style, None
    problems.found += [*unknown_names(config), *provenance.faults(config)]
    with problems.noted():
        documents.preflight(formats=formats, logo=style.logo, css=style.css, templates=style.templates)
    with problems.noted():
        key = signing.load_key(config.signing) if config.signing and "pdf" in formats else None
    problems.raise_any()
    if key and key.doubt:
        progress.note(key.doubt)
    return key


def _evaluate(draft: Draft, options: Options) -> tuple[dict[str, Study], dict[str, list[Input]], list[Gate]]:
    """Each study's predictions are archived and let go of before the next is fitted, and before any drawing."""

    runner = Runner(jobs=options.jobs, cache=options.cache, dask=options.dask, progress=draft.progress)
    studies, inputs, gates = {}, {}, []
    for done in evaluate(draft.config, runner, history.past_studies(draft.earlier), draft.progress):
        name = layout.predictions_file(done.name)
        store.write(done.predictions, draft.file(name))
        draft.finished(name)
        for option in done.models:
            draft.file(layout.model_file(done.name, option)).write_bytes(done.models[option])
        if done.series:
            write_series(done.series, draft.file(series_file(done.name)))
        for recipe in done.evaluation.recipes.values():
            draft.depends.update(recipe.depends)
        if done.evaluation.reading:
            draft.readings[done.name] = done.evaluation.reading
        studies[done.name], inputs[done.name] = done.study, done.evaluation.inputs
        gates += done.gates
        del done
    return studies, inputs, gates
