"""`model-report init`: survey a table, draft a first config for it, and write that once it is known to be valid."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from report.config.rows import ClassCountKeys
from report.config.source import Source
from report.console import Progress
from report.data import Table
from report.data.sources import read_preview
from report.dataset.sample_weights import apply_weights_or_counts
from report.errors import InputError, Problems, quote_names
from report.load import Config, describe_validation_error
from report.models.runner import Runner
from report.plans import plan_studies
from report.starter.design import ExperimentDesign, infer_design
from report.starter.draft import draft_config, holds_back_half
from report.starter.survey import Survey, find_negative_count_column, survey_table

# This matches a key of the source where an error's remedy suggests one.
_READING_KEY = re.compile(r"\b(sheet|encoding|decimal|date_format) = ")
# This matches a path such as `part-*.csv` or `year=*`, whose files are parts of one table and not versions of it.
_PARTITIONED_PATH = re.compile(r"(\bpart[-_.]?\d*|\bchunk[-_]?|\bshard[-_]?|=)\*", re.IGNORECASE)


def write_first_config(
    data: Path,
    target: str,
    *,
    destination: Path,
    progress: Progress,
    kind: str | None = None,
    positive: str | None = None,
    acted: str | None = None,
    reading: Mapping[str, str | None] | None = None,
) -> Path:
    """Write a config for the table at `data` to `destination`, which must not exist, and return that path.

    `kind` and `positive` are guessed unless they are given. `acted` makes the study an experiment. `reading` holds
    further keys of the source, such as `sheet`. Nothing is written unless the config would pass `check`.
    """
    if os.path.lexists(destination):
        raise _destination_exists_error(destination)
    source_keys = _source_keys(data, reading or {})
    progress.step(f"Reading {data.name}")
    try:
        table = read_preview(Source.model_validate({"path": data} | source_keys))
        design = infer_design(table, acted, target) if acted else None
        survey = _survey(table, target, design, kind=kind, positive=positive)
    except ValidationError as error:
        raise InputError(*describe_validation_error(error)) from None
    except InputError as error:
        raise InputError(*map(_add_option_hint, error.problems)) from None
    _require_usable_table(survey, design, kind=kind, file_name=data.name)

    text = draft_config(survey, {"path": _path_for_config(data, destination)} | source_keys, design)
    _validate_draft(text, destination)
    _write_new_file(text, destination)
    for note in _notes(survey, design):
        progress.note(note)
    return destination


def _source_keys(data: Path, reading: Mapping[str, str | None]) -> dict[str, str]:
    """Return the keys of the config's `data`, apart from the path."""
    keys = {}
    if "*" in str(data):
        keys["pick"] = "all" if _PARTITIONED_PATH.search(str(data)) else "latest"
    return keys | {key: value for key, value in reading.items() if value is not None}


def _survey(
    table: Table, target: str, design: ExperimentDesign | None, *, kind: str | None, positive: str | None
) -> Survey:
    """Survey the table, allowing for an experiment and for a target that is one of two columns of counts."""
    if design:
        survey = survey_table(table, target, kind=design.target_kind, positive=positive)
        return replace(survey, rates=None)

    negative_counts = find_negative_count_column(table, target) if kind in (None, "classification") else None
    if not negative_counts:
        return survey_table(table, target, kind=kind, positive=positive)

    cases = apply_weights_or_counts(table, None, ClassCountKeys(positive=target, negative=negative_counts))
    other_names = tuple(name for name in cases.names if name != negative_counts)
    survey = survey_table(replace(cases, names=other_names), target, kind=kind, positive=positive)
    # The counts already say which class is positive and what a row stands for.
    return replace(survey, negative_count_column=negative_counts, positive=None, row_meaning=None, group_column=None)


def _require_usable_table(survey: Survey, design: ExperimentDesign | None, *, kind: str | None, file_name: str) -> None:
    """Raise an error if the table does not suit the kind that was asked for, or has nothing to predict from."""
    if kind == "forecast" and not survey.time_series:
        raise InputError(
            "kind: no column holds evenly spaced times with one row for each, in each series, over 24 periods or "
            "more. Sum the rows by day, week or month, or use --kind regression."
        )
    if design or survey.features or survey.scores.usable or survey.time_series:
        return
    problems = [_add_option_hint(reason) for reason in survey.unreadable.values()]
    for name, doubt in survey.scores.doubtful.items():
        problems.append(f"{name!r} {doubt}. Export the probability of each class.")
    problems.append(
        f"{file_name} has no column to predict {survey.target!r} from. Export features or a model's scores with it."
    )
    raise InputError(*problems)


def _add_option_hint(problem: str) -> str:
    """Name the command-line option for a config key that the message asks for, since there is no config yet."""
    match = _READING_KEY.search(problem)
    if not match:
        return problem
    option = match[1].replace("_", "-")
    return f"{problem} With init, that is --{option}."


def _path_for_config(data: Path, config_path: Path) -> str:
    """Return the data's path relative to the config. An absolute path outside the config's folder stays absolute."""
    config_folder = config_path.parent.resolve()
    expanded = data.expanduser()
    data_file = expanded.parent.resolve() / data.name
    if expanded.is_absolute() and not data_file.is_relative_to(config_folder):
        return data_file.as_posix()
    return Path(os.path.relpath(data_file, config_folder)).as_posix()


def _validate_draft(text: str, destination: Path) -> None:
    """Load and plan the draft as if it were at `destination`, and raise any problem that a build would meet there."""
    if not destination.parent.is_dir():
        raise InputError(f"{destination.parent} is not a folder. Create it, or name another file with --output.")
    config = Config.model_validate(tomllib.loads(text), context={"folder": destination.parent})
    problems = Problems()
    plan_studies(config, problems, Runner())
    problems.raise_if_any()


def _write_new_file(text: str, destination: Path) -> None:
    try:
        with destination.open("x", encoding="utf-8", errors="surrogateescape") as file:
            file.write(text)
    except FileExistsError:
        raise _destination_exists_error(destination) from None
    except OSError as error:
        raise InputError(f"{destination}: {error.strerror}. Name another file with --output.") from None


def _destination_exists_error(destination: Path) -> InputError:
    return InputError(f"{destination} exists, and init overwrites nothing. Name another file with --output.")


def _notes(survey: Survey, design: ExperimentDesign | None) -> Iterator[str]:
    """Yield the guesses that matter enough to be printed in the terminal as well as in the config."""
    for name, reason in survey.unreadable.items():
        yield f"{name!r} is left out: {_add_option_hint(reason)}"
    for name, doubt in survey.scores.doubtful.items():
        yield f"{name!r} is left out: it {doubt}."
    if holds_back_half(survey, design):
        yield "Half of the rows are held back to choose on. The config says how to test on all of them."
    if design:
        yield design.direction_note
    unbalanced_columns = design.unbalanced_columns if design else []
    if unbalanced_columns:
        yield (
            f"The arms differ in {quote_names(unbalanced_columns)}, which are excluded as measured after the action. "
            "If any was known before it, the arms were not dealt at random: put it back."
        )
    leaks = [name for name in survey.leaks if name not in unbalanced_columns]
    if leaks and survey.fits_models and not survey.time_series:
        yield f"The config points out likely leaks of the target: {quote_names(leaks)}. Read it first."
