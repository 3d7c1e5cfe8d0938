"""The command line: arguments, progress and exit codes.

A command's docstring is its `--help` text. Each command imports what it needs when it runs, so that `--help` is quick.
"""

import atexit
import gc
import io
import shutil
import signal
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from report.console import LogProgress, divert_stdout_to_stderr, print_message, print_result, show_progress
from report.errors import BounceError, InputError, Problems, ReportError, Terminated
from report.portability import format_command
from report.runtime import importing_libraries, raise_on_sigterm

if TYPE_CHECKING:
    from report.archive.verify_build import Verification
    from report.build_result import Build
    from report.mail.recipients import SendRequest

app = typer.Typer(
    help="Is this model worth deploying, at what threshold, and how sure are we?",
    epilog="Exit codes: 0 for success, 2 for a bad config or bad data, 3 if a gate or a verification failed, "
    "4 if mail was not delivered, and 1 for any other error.",
    add_completion=False,
    no_args_is_help=True,
    # Typer's tracebacks can show local variables, and one may be a password.
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_EXIT_CHECK_FAILED = 3
"""The exit code when a gate or a verification fails."""
_DEFAULT_FORMATS = "html,pdf,xlsx"

_ConfigArgument = Annotated[Path, Argument(metavar="CONFIG", help="The report's TOML file.")]
_BuildArgument = Annotated[Path, Argument(metavar="BUILD", help="A build's folder, such as output/NAME/latest.")]
_ArchiveArgument = Annotated[
    Path, Argument(metavar="PATH", help="The folder of one build, of one report, or of several reports.")
]
_OutputOption = Annotated[Path, Option(metavar="DIR", help="The folder that holds the builds.")]
_FormatsOption = Annotated[
    str,
    Option(
        "--format",
        metavar="LIST",
        help="The documents to write: any of html,pdf,xlsx,md, or json for the results alone.",
    ),
]
_JobsOption = Annotated[
    int | None,
    Option(
        min=1, metavar="N", help="How many models to fit in parallel.  [default: one per core, where that is quicker]"
    ),
]
_NoCacheOption = Annotated[
    bool, Option("--no-cache", help="Fit every model afresh, without reading or writing the cache.")
]


def _print_version_and_exit(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"model-report {version('model-report')}")
        raise typer.Exit


@app.callback()
def _global_options(
    version: Annotated[
        bool, Option("--version", callback=_print_version_and_exit, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(
    output: _OutputOption = Path("output"),
    formats: _FormatsOption = _DEFAULT_FORMATS,
    jobs: _JobsOption = None,
    no_cache: _NoCacheOption = False,
    language: Annotated[Literal["en", "ca", "es"], Option(help="The language: en, ca or es.")] = "en",
    example: Annotated[
        str | None, Option(metavar="NAME", help="Build the example of one of the manual's guides, such as threshold.")
    ] = None,
) -> None:
    """Build an example report from bundled data.

    This needs no config and no data of your own. It leaves the example's config and data in the folder demo-files,
    inside the output folder, for you to edit and build again. A file that is there already is never overwritten.
    """
    from report.demo import write_demo_files, write_example_files

    folder = output / "demo-files"
    files = write_example_files(folder, example, language) if example else write_demo_files(folder, language)
    for file in files.edited:
        print_message(f"Using your copy of {file}, which differs from the original. Delete it to get that back.")
    build(files.config, output=output, formats=formats, jobs=jobs, no_cache=no_cache)

    # `make demo` runs the program from a virtual environment that is not on the PATH.
    program = ["model-report"] if shutil.which("model-report") else [sys.executable, "-m", "report"]
    command = format_command([*program, "build", str(files.config), "--output", str(output)])
    print_message(f"\nThe example's config and data are in {files.config.parent}. Edit them, and build again with:")
    print_message(f"  {command}")


@app.command()
def init(
    data: Annotated[Path, Argument(metavar="DATA", help="A CSV, Excel or Parquet file.")],
    target: Annotated[str, Option(metavar="COLUMN", help="The column to predict.")],
    output: Annotated[Path, Option(metavar="FILE", help="The config to write.")] = Path("report.toml"),
    kind: Annotated[
        Literal["classification", "regression", "forecast"] | None,
        Option(help="The kind of study.  [default: inferred from the target]"),
    ] = None,
    positive: Annotated[
        str | None, Option(metavar="LABEL", help="The positive class, which is the one to act on.")
    ] = None,
    acted: Annotated[
        str | None,
        Option(metavar="COLUMN", help="For an experiment: the column or condition that marks the treated rows."),
    ] = None,
    control: Annotated[
        str | None, Option(metavar="LABEL", help="For an experiment: the value of --acted that means no treatment.")
    ] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet to read from an Excel workbook.")] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The file's encoding, if it is not UTF-8, UTF-16 or Windows-1252.")
    ] = None,
    decimal: Annotated[
        str | None, Option(metavar="MARK", help="The decimal mark, a point or a comma, if the numbers are ambiguous.")
    ] = None,
    date_format: Annotated[
        str | None, Option(metavar="FORMAT", help="The format of the dates, such as %d/%m/%Y.")
    ] = None,
    timezone: Annotated[
        str | None, Option(metavar="NAME", help="The zone of times that have no offset, such as Europe/Madrid.")
    ] = None,
    no_input: Annotated[bool, Option("--no-input", help="Ask nothing, and write the guesses.")] = False,
) -> None:
    """Write a first config for a table of data.

    In a terminal, this shows what it found in the table, and asks you to confirm its guesses and to give the costs.
    An existing file is never overwritten.
    """
    with importing_libraries():
        from report.starter.init import InitOptions, write_first_config
        from report.starter.prompts import has_terminal

    reading = {
        "sheet": sheet,
        "encoding": encoding,
        "decimal": decimal,
        "date_format": date_format,
        "timezone": timezone,
    }
    options = InitOptions(target=target, kind=kind, positive=positive, acted=acted, control=control, reading=reading)
    try:
        write_first_config(data, options, destination=output, asks=has_terminal() and not no_input)
    except KeyboardInterrupt:
        print_message("\nStopped. Nothing was written.")
        raise typer.Exit(128 + signal.SIGINT) from None
    except EOFError:
        print_message("")
        raise InputError(
            "the input ended before the last answer, so nothing was written. To accept every guess, add --no-input."
        ) from None
    command = format_command(["model-report", "build", str(output)])
    print_message(f"\nRead the config, and then build the report with: {command}")


@app.command()
def check(config: _ConfigArgument) -> None:
    """Check a config and its data, without fitting any model.

    Prints how each column was read, and every problem that was found.
    """
    from report.render.pdf_process import forked_pdf_process

    problems = Problems()
    # The second process finds out whether PDFs can be printed, while this one reads the data.
    with forked_pdf_process(will_draw=False), show_progress() as progress:
        with importing_libraries():
            from report import pipeline
            from report.build_result import DEFAULT_FORMATS
            from report.load import load_config
            from report.starter.check import describe_config

        loaded_config = load_config(config)
        description = describe_config(loaded_config, problems, progress)
        with problems.collect():
            pipeline.preflight(loaded_config, DEFAULT_FORMATS, progress)
    print_result(description)
    problems.raise_if_any()
    print_message("\nThe config and its data are ready to build.")


@app.command()
def build(
    config: _ConfigArgument,
    output: _OutputOption = Path("output"),
    formats: _FormatsOption = _DEFAULT_FORMATS,
    jobs: _JobsOption = None,
    no_cache: _NoCacheOption = False,
    dask: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Fit models and read large tables on the Dask cluster at this address."),
    ] = None,
    if_changed: Annotated[
        bool,
        Option("--if-changed", help="Make no new build if the data, config and code are unchanged since the last one."),
    ] = False,
    send: Annotated[
        bool, Option("--send", help="Mail the report as [mail] in the config says, and retry any undelivered mail.")
    ] = False,
    wait: Annotated[
        float, Option(metavar="SECONDS", min=0, help="How long to wait if another run is using the report's folder.")
    ] = 7200,
) -> None:
    """Evaluate the models and write the report.

    Each run is archived in a new folder, called a build, whose path is printed. Exits with 3 if a gate of the config
    fails.
    """
    published: list[Build] = []  # This gets the build as soon as it exists, even if its mail then fails.
    try:
        with _pdf_process_for(formats), raise_on_sigterm(), divert_stdout_to_stderr(), show_progress() as progress:
            with importing_libraries():
                from report import pipeline
                from report.build_result import parse_formats
                from report.load import load_config

            options = pipeline.BuildOptions(
                output=output,
                formats=parse_formats(formats),
                jobs=jobs,
                cache=not no_cache,
                dask=dask,
                if_changed=if_changed,
                send=send,
                wait=wait,
            )
            pipeline.run(load_config(config), options, progress, on_published=published.append)
    except BounceError as error:
        if published[0].passed:
            raise
        # A wrong address must not hide a failed gate, so the gate sets the exit code.
        for problem in error.problems:
            print_message(problem)
    finally:
        if published:
            _print_build_summary(published[0])
    if not published[0].passed:
        raise typer.Exit(_EXIT_CHECK_FAILED)


@app.command()
def render(
    build: _BuildArgument,
    output: Annotated[Path, Option(metavar="DIR", help="The folder to write the documents in.")],
    language: Annotated[
        str | None, Option(metavar="CODE", help="The language: en, ca or es.  [default: the build's own]")
    ] = None,
    formats: Annotated[
        str, Option("--format", metavar="LIST", help="The documents to write: any of html,pdf,xlsx,md.")
    ] = _DEFAULT_FORMATS,
) -> None:
    """Write the documents of an existing build again.

    This uses the archived results, so it needs no data and fits no model. Use it for another language or format.
    """
    with _pdf_process_for(formats):
        with importing_libraries():
            from report.build_result import parse_formats, render_archived_build

        render_archived_build(build, output, formats=parse_formats(formats), language=language)
    print(output.absolute())


@app.command()
def overview(
    folders: Annotated[list[Path], Argument(metavar="FOLDER...", help="Folders to search for reports.")],
    output: Annotated[Path, Option(metavar="DIR", help="Where to write overview.html and overview.pdf.")],
    language: Annotated[
        str | None,
        Option(metavar="CODE", help="The language: en, ca, es or a report's.  [default: the commonest]"),
    ] = None,
) -> None:
    """List the latest advice of many reports in one document.

    The reports that most need attention come first.
    """
    from report.overview import write_overview

    write_overview(folders, output, language)
    print(output.absolute())


@app.command()
def apply(
    build: _BuildArgument,
    data: Annotated[Path, Argument(metavar="DATA", help="New rows, in a CSV, Excel or Parquet file.")],
    output: Annotated[Path, Option(metavar="FILE", help="The .csv, .parquet or .xlsx file to write.")],
    study: Annotated[str | None, Option(metavar="ID", help="The study to apply, if the build has several.")] = None,
    option: Annotated[
        str | None,
        Option(metavar="ID", help="The model or baseline to apply.  [default: the one that the report advises]"),
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Copy this column, such as an id, to the output. Repeat it for more columns."),
    ] = None,
    trust: Annotated[
        bool, Option("--trust", help="Allow loading the build's saved model, which can run code.")
    ] = False,
    sheet: Annotated[
        str | None,
        Option(
            metavar="NAME", help="The sheet to read from an Excel workbook.  [default: the one that the build read]"
        ),
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Decide the rows even if they look very different from the build's data.")
    ] = False,
) -> None:
    """Make decisions for new rows, as a build advises.

    This uses the model, thresholds and limits that the build evaluated. Prints the path of the file of decisions.
    """
    with importing_libraries():
        from report.apply import archived, decide
        from report.apply.output import check_destination, write_decisions
        from report.config.source import Source

    check_destination(output, data)
    archived_study = archived.open_study(build, study)
    data_keys = archived_study.data_config
    source = Source(path=data, sheet=sheet or data_keys.get("sheet"), encoding=data_keys.get("encoding"))
    with divert_stdout_to_stderr():
        applied = decide.apply_policy(archived_study, source, option=option, keep=keep or (), trust=trust, force=force)
    writing_notes = write_decisions(applied, output)
    for note in (*applied.notes, *writing_notes):
        print_message(note)
    print_result(output.absolute())


@app.command()
def send(
    build: _BuildArgument,
    config: Annotated[Path, Option("--config", metavar="CONFIG", help="The TOML file with the [mail] table.")],
    again: Annotated[bool, Option("--again", help="Also mail those who have already received this build.")] = False,
    unconfirmed: Annotated[
        bool, Option("--unconfirmed", help="Also mail those whose delivery the server never confirmed.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Write the message as an .eml file, and send nothing.")] = False,
    output: Annotated[Path, Option(metavar="DIR", help="The folder in which --dry-run writes the .eml file.")] = Path(),
) -> None:
    """Mail a build to the recipients who have not had it.

    The build is sent even if mail.when in the config would hold it back.
    """
    from report.archive import integrity, layout
    from report.config.report import user_code_folder
    from report.load import load_config
    from report.mail.deliver import deliver_outbox
    from report.mail.message import write_eml
    from report.mail.recipients import queue_build
    from report.mail.server import configure_server

    build_folder = layout.resolve_build(build)
    loaded_config = load_config(config)
    _, results = integrity.open_build(build_folder)
    if dry_run and loaded_config.mail:
        print(write_eml(build_folder, results, loaded_config.mail, output).absolute())
        return

    missing_secrets = Problems()
    server = configure_server(loaded_config.mail, user_code_folder(loaded_config), missing_secrets)
    missing_secrets.raise_if_any()
    request: SendRequest = "not_yet_sent"
    if again:
        request = "everyone"
    elif unconfirmed:
        request = "also_unconfirmed"
    report_folder = build_folder.parent
    with show_progress() as progress:
        queue_build(report_folder, results, server.mail, progress, when=["always"], request=request)
        deliver_outbox(report_folder, server, progress)


@app.command()
def verify(
    path: _ArchiveArgument,
    trust: Annotated[
        list[Path] | None,
        Option(
            metavar="CERTIFICATE",
            help="Require the PDFs to be signed with this certificate, or with one that it issued.",
        ),
    ] = None,
) -> None:
    """Check that archived builds have not been altered.

    This checks the hashes of the files, the signatures and each build's link to the one before, and recomputes the
    results from the archived predictions. Exits with 3 if a build fails or cannot be verified.
    """
    from report.archive.verify import verify_archive

    _print_verifications(verify_archive(path, trust=trust or ()))


@app.command()
def prune(
    path: _ArchiveArgument,
    older_than: Annotated[
        str, Option(metavar="AGE", help="Prune the builds that are older than this, such as 90d, 26w or 3y.")
    ],
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would be deleted, and delete nothing.")] = False,
) -> None:
    """Delete the row-by-row predictions of old builds.

    Their saved models are deleted too, while results and documents stay. The deletion is recorded, so the builds
    still pass verify.
    """
    from report.archive.prune import prune_archive
    from report.config.base import parse_duration

    try:
        age = parse_duration(older_than)
    except ValueError as error:
        raise InputError(f"--older-than is {older_than!r}: {error}.") from None
    n_outcomes = _print_verifications(prune_archive(path, age, LogProgress(), dry_run=dry_run))
    if not n_outcomes:
        print_message(f"Nothing to prune: no build older than {older_than} has predictions.")


@app.command()
def diff(
    old: Annotated[Path, Argument(metavar="BUILD", help="The earlier build's folder.")],
    new: Annotated[Path, Argument(metavar="BUILD", help="The later build's folder.")],
) -> None:
    """Show what changed between two builds.

    This compares their data, config, software, verdicts and metrics.
    """
    from report.archive.diff import diff_builds
    from report.archive.layout import resolve_build

    lines = diff_builds(resolve_build(old), resolve_build(new))
    print_result("\n".join(lines))


@app.command()
def translations(file: Annotated[Path, Argument(metavar="FILE", help="The file to write, such as de.po.")]) -> None:
    """Write a gettext catalogue with every sentence of the documents, for you to translate.

    Name the file under style.translations in the config, and set language.
    """
    from report.archive.publish import explain_write_errors
    from report.language.catalogues import template_file

    if file.exists():
        raise InputError(f"{file} exists already. To add the new sentences to it, write another and use msgmerge.")
    with explain_write_errors(file):
        file.write_bytes(template_file().read_bytes())
    print(file.absolute())


def _pdf_process_for(formats: str) -> AbstractContextManager[None]:
    """Return a context with a second process, if `formats` has PDFs. It must be entered before any heavy import."""
    from report.render.pdf_process import forked_pdf_process

    return forked_pdf_process(will_draw=True) if "pdf" in formats else nullcontext()


def _print_verifications(verifications: Iterable["Verification"]) -> int:
    """Print the outcome for each build or chain, and return how many there were. Exit with 3 unless all passed."""
    n_outcomes = 0
    all_passed = True
    for verification in verifications:
        n_outcomes += 1
        if verification.faults:
            all_passed = False
            print_result("\n  ".join([f"FAILED {verification.folder}", *verification.faults]))
        elif verification.unverifiable_reasons:
            all_passed = False
            details = "; ".join([*verification.unverifiable_reasons, *verification.facts])
            remedy = "Verify it with the version that made it, or a later one."
            print_result(f"NOT VERIFIED {verification.folder}: {details}\n  {remedy}")
        else:
            details = "; ".join(verification.facts)
            print_result(f"ok {verification.folder}: {details}")
    if not all_passed:
        raise typer.Exit(_EXIT_CHECK_FAILED)
    return n_outcomes


def _print_build_summary(built: "Build") -> None:
    """Print a build's advice and what there is to say of its gates, and then its folder as the command's result."""
    from report.evaluation.gates import gate_log_lines

    print_message(f"\n{built}")
    for line in gate_log_lines(built.results.gates):
        print_message(line)
    print(built.folder, flush=True)


def main() -> None:
    """Run the command line, and turn the package's errors into messages and exit codes."""
    # Collecting the libraries' objects on the way out takes a fifth of a second, and frees nothing that matters.
    atexit.register(gc.freeze)
    # Looking for garbage among them as often as Python does by default is wasted time too.
    # The higher threshold is a judgement, which trades a little memory for that time.
    gc.set_threshold(50_000)
    # A character that the log's encoding lacks must not raise an error, which would replace the exit code.
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="model-report")
    except ReportError as error:
        for problem in error.problems:
            print_message(f"Error: {problem}")
        sys.exit(error.exit_code)
    except Terminated as error:
        print_message(f"Error: {error}")
        sys.exit(128 + signal.SIGTERM)  # This is the shell's convention for a process that a signal ended.
    except MemoryError:
        print_message(
            "Error: the machine ran out of memory. Try a lower --jobs, or evaluate fewer rows with the key where."
        )
        sys.exit(1)
