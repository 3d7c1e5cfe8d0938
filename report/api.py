"""`report.build`."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from report import pipeline
from report.errors import InputError
from report.load import Config, load
from report.pipeline import Build


class _Notes:
    """Kept for the caller to read, since a library should neither print nor set up logging."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def step(self, what: str, done: int = 0, total: int = 0) -> None:
        pass

    def note(self, message: str) -> None:
        self.lines.append(message)


def build(
    config: Config | str | os.PathLike[str],
    *,
    output: str | os.PathLike[str] = "output",
    formats: str | Collection[str] = pipeline.FORMATS,
    jobs: int | None = None,
    cache: bool = True,
    dask: str | None = None,
    if_changed: bool = False,
    send: bool = False,
) -> Build:
    """Evaluate the models and publish a report under `output`, as `model-report build` does.

    `config` is a `Config` or the path of a TOML file. A gate that fails does not raise: see `Build.passed`.
    Raises `InputError` for a bad config or bad data, and `MailError` where `send` did not reach everyone.
    """
    if not isinstance(config, Config | str | os.PathLike):
        raise InputError(f"config is a {type(config).__name__}. Pass a path, or report.Config(**keys).")
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs is {jobs}. Pass 1 or more, or None to use every core where that is quicker.")
    notes = _Notes()
    settings = config if isinstance(config, Config) else load(Path(config))
    options = pipeline.Options(Path(output), pipeline.formats_in(formats), jobs, cache, dask, if_changed, send)
    return replace(pipeline.run(settings, options, notes), notes=tuple(notes.lines))
