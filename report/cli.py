"""The command line: arguments, progress and exit codes. Each command imports what it needs, so `--help` is quick."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from report.console import shown, tell
from report.errors import ReportError

if TYPE_CHECKING:
    from report.published import Build

app = typer.Typer(
    help="Is this model worth deploying, at what threshold, and how sure are we?",
    epilog="Exit codes: 0 done, 2 bad config or data, 3 a gate or a verification failed, 4 mail not delivered, "
    "1 anything else.",
    add_completion=False,
    no_args_is_help=True,
    # Its tracebacks can show local variables, and one may be a password.
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_GATE_FAILED = 3
_ALL_FORMATS = "html,pdf,xlsx"

_Output = Annotated[Path, Option(metavar="DIR", help="The folder that holds the builds.")]
_Formats = Annotated[str, Option("--format", metavar="LIST", help="Any of html,pdf,xlsx; json for the results alone.")]
_Jobs = Annotated[
    int | None, Option(min=1, metavar="N", help="Fits at a time.  [default: every core, where that is quicker]")
]
_NoCache = Annotated[bool, Option("--no-cache", help="Neither reuse fits nor keep them.")]


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"model-report {version('model-report')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_version, is_eager=True, help="Show the version.")] = False,
) -> None:
    pass


@app.command()
def demo(
    output: _Output = Path("output"), formats: _Formats = _ALL_FORMATS, jobs: _Jobs = None, no_cache: _NoCache = False
) -> None:
    """Build the bundled example. It needs no input."""
    from tempfile import TemporaryDirectory

    from report.demo import demo_config

    with TemporaryDirectory() as folder:
        build(demo_config(Path(folder)), output=output, formats=formats, jobs=jobs, no_cache=no_cache)


@app.command()
def build(
    config: Annotated[Path, Argument(metavar="CONFIG", help="The report's TOML file.")],
    output: _Output = Path("output"),
    formats: _Formats = _ALL_FORMATS,
    jobs: _Jobs = None,
    no_cache: _NoCache = False,
    dask: Annotated[str | None, Option(metavar="ADDRESS", help="Send the fits to this Dask scheduler.")] = None,
    if_changed: Annotated[
        bool, Option("--if-changed", help="Keep the last build if its data, config and code are the same.")
    ] = False,
) -> None:
    """Evaluate the models and publish the report. Prints the build's folder."""
    from report import pipeline
    from report.config.load import load

    settings, wanted = load(config), pipeline.formats_in(formats)
    with shown() as progress:
        built = pipeline.run(
            settings,
            progress,
            output=output,
            formats=wanted,
            jobs=jobs,
            cache=not no_cache,
            dask=dask,
            if_changed=if_changed,
        )
    _announce(built)
    if not built.passed:
        raise typer.Exit(_GATE_FAILED)


def _announce(built: "Build") -> None:
    from report.archive.gates import failure

    tell(f"\n{built}")
    for gate in built.results.gates:
        if not gate.passed:
            tell(failure(gate))
    print(built.folder, flush=True)


def main() -> None:
    try:
        app(prog_name="model-report")
    except ReportError as error:
        for problem in error.problems:
            tell(f"Error: {problem}")
        sys.exit(error.exit_code)
    except MemoryError:
        tell("Error: the machine ran out of memory. Try a lower --jobs, or fewer rows with where.")
        sys.exit(1)
