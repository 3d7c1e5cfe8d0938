"""`model-report init`: survey a table, ask what it cannot show, and write a first config that is known to be valid."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from report.config.rows import ClassCountKeys
from report.config.source import Source
from report.console import print_message, show_progress
from report.data import Table
from report.data.sources import read_preview, reusing_tables
from report.dataset.sample_weights import apply_weights_or_counts
from report.errors import InputError, Problems, quote_names
from report.load import Config, describe_validation_error
from report.models.runner import Runner
from report.plans import plan_studies
from report.portability import relative_if_possible
from report.results import ValidationMethod
from report.starter.choices import Choices, guess_choices
from report.starter.design import ExperimentDesign, infer_design
from report.starter.draft import draft_config, study_id
from report.starter.prompts import show, show_list
from report.starter.questions import Interview
from report.starter.remedies import names_key_without_option, reword_for_init
from report.starter.survey import Survey, find_negative_count_column, survey_table
from report.starter.time_series import MIN_PERIODS_OF_PANEL, MIN_PERIODS_OF_SINGLE_SERIES
from report.starter.time_to_event import find_duration_column
from report.starter.wording import describe_choices, describe_table

# This matches a path such as `part-*.csv` or `year=*`, whose files are parts of one table and not versions of it.
_PARTITIONED_PATH = re.compile(r"(\bpart[-_.]?\d*|\bchunk[-_]?|\bshard[-_]?|=)\*", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class InitOptions:
    """What the command line has settled. Whatever is None is guessed, or asked."""

    target: str
    kind: str | None = None
    positive: str | None = None
    acted: str | None = None
    """The column or condition that makes the study an experiment."""
    control: str | None = None
    reading: Mapping[str, str | None] = field(default_factory=dict)
    """Further keys of the source, such as `sheet`."""


@reusing_tables()
def write_first_config(data: Path, options: InitOptions, *, destination: Path, asks: bool) -> None:
    """Write a config for the table at `data` to `destination`, which must not exist, and say what it holds.

    With `asks`, the user is asked to confirm or correct the guesses. Nothing is written unless the config would pass
    `check`, nor if the user leaves a question by `KeyboardInterrupt` or `EOFError`.
    """
    _require_free_destination(destination)
    source_keys = _source_keys(data, options.reading)
    with show_progress() as progress:
        progress.step(f"Reading {data.name}")
        with _errors_reworded():
            table = read_preview(Source.model_validate({"path": data} | source_keys))
            source = {"path": _path_for_config(data, destination)} | source_keys
            guess = partial(_guess, table, source, options, kind=options.kind, positive=options.positive)
            choices = guess()
        # A table that cannot be studied is refused before any question is asked.
        choices, method = _plan_guesses(choices, destination)

    show_list(f"This is what init found in {data.name}:", describe_table(choices))
    if asks:
        print_message("")
        show("Press Enter to accept the answer in brackets, or Ctrl-C to stop without writing anything.")
        check = partial(_check_answer, destination=destination)
        choices = Interview(guess, check, asks_positive=options.positive is None, asks_kind=not options.kind).run(
            choices
        )
        method = _check_answer(choices, destination=destination)

    _write_new_file(draft_config(choices, method), destination)
    show_list(f"Wrote {destination}, which says:", describe_choices(choices, method))


@contextmanager
def _errors_reworded() -> Iterator[None]:
    """Raise the block's errors again in the terms of `init`, which has options where a config has keys."""
    try:
        yield
    except ValidationError as error:
        raise InputError(*map(reword_for_init, describe_validation_error(error))) from None
    except InputError as error:
        raise InputError(*map(reword_for_init, error.problems)) from None


def _source_keys(data: Path, reading: Mapping[str, str | None]) -> dict[str, str]:
    """Return the keys of the config's `data`, apart from the path."""
    keys = {}
    if "*" in str(data):
        keys["pick"] = "all" if _PARTITIONED_PATH.search(str(data)) else "latest"
    return keys | {key: value for key, value in reading.items() if value is not None}


def _guess(
    table: Table,
    source: Mapping[str, str],
    options: InitOptions,
    *,
    kind: str | None,
    positive: str | None,
    horizon: float | Literal[False] | None = None,
) -> Choices:
    """Return the guesses for a table. The keyword arguments come from the options, or from the user's answers.

    `horizon` is the time within which the target's event counts, False if it takes no time, or None to guess.
    """
    if options.control is not None and not options.acted:
        raise InputError("--control names an arm of an experiment. Add --acted with the column of arms.")
    design = infer_design(table, options.acted, options.target, control=options.control) if options.acted else None
    survey = _survey(table, options.target, design, kind=kind, positive=positive)
    if survey.positive is not None and not design:
        survey = _with_duration(survey, table, stated_positive=positive, horizon=horizon)
    if kind == "forecast" and not survey.time_series and not design:
        raise InputError(
            "kind: a forecast needs evenly spaced times, with one row for each in each series, and no column gives "
            f"them. A single series needs {MIN_PERIODS_OF_SINGLE_SERIES} periods, and several need "
            f"{MIN_PERIODS_OF_PANEL} each. Sum the rows by day, week or month, or use --kind regression."
        )
    choices = guess_choices(table, source, survey, design)
    if not choices.has_something_to_test:
        raise InputError(*_nothing_to_test_problems(choices))
    return choices


def _survey(
    table: Table, target: str, design: ExperimentDesign | None, *, kind: str | None, positive: str | None
) -> Survey:
    """Survey the table, allowing for an experiment and for a target that is one of two columns of counts."""
    if design:
        survey = survey_table(table, target, kind=design.target_kind, positive=positive)
        return replace(survey, rates=None, row_meaning=None, possible_exposures=[])

    negative_counts = find_negative_count_column(table, target) if kind in (None, "classification") else None
    if not negative_counts:
        return survey_table(table, target, kind=kind, positive=positive)

    cases = apply_weights_or_counts(table, None, ClassCountKeys(positive=target, negative=negative_counts))
    other_names = tuple(name for name in cases.names if name != negative_counts)
    survey = survey_table(replace(cases, names=other_names), target, kind=kind, positive=positive)
    # The counts already say which class is positive and what a row stands for.
    return replace(
        survey,
        negative_count_column=negative_counts,
        positive=None,
        row_meaning=None,
        possible_weights=[],
        group_column=None,
        other_groups=[],
    )


def _with_duration(
    survey: Survey, table: Table, *, stated_positive: str | None, horizon: float | Literal[False] | None
) -> Survey:
    """Return the survey of two classes with any duration. If the target is to use that, survey the rest again."""
    assert survey.positive is not None
    if survey.row_meaning and survey.row_meaning.key in ("case", "events"):
        return survey
    duration = find_duration_column(table, survey.target, survey.positive, is_stated=stated_positive is not None)
    if duration and duration.is_evident and horizon is None:
        horizon = duration.horizon
    if not duration or not horizon:
        return replace(survey, duration=duration)

    other_columns = replace(table, names=tuple(name for name in table.names if name != duration.name))
    survey = survey_table(other_columns, survey.target, kind="classification", positive=duration.event_label)
    keys_left_out = survey.keys_left_out
    if survey.time_column:
        why = "With the key, the rows that are too recent to have been followed for the whole time are always left out."
        keys_left_out = keys_left_out | {"time": why}
    return replace(survey, duration=duration, horizon=horizon, keys_left_out=keys_left_out)


def _nothing_to_test_problems(choices: Choices) -> Iterator[str]:
    """Yield why a table has neither features nor a model's output."""
    survey = choices.survey
    yield from survey.unreadable.values()
    for name, doubt in survey.scores.doubtful.items():
        yield f"{name!r} {doubt}. Export the probability of each class."
    set_aside = [name for name in choices.table.names if name != survey.target]
    reason = f", because a model may not learn from {quote_names(set_aside)}" if set_aside else ""
    yield (
        f"{Path(choices.source['path']).name} has no column to predict {survey.target!r} from{reason}. "
        "Export it with columns that are known before the decision, or with a model's scores."
    )
    if choices.kind == "regression" and (choices.time or survey.possible_forecast):
        yield f"To predict {survey.target!r} from its own past, add --kind forecast."


def _path_for_config(data: Path, config_path: Path) -> str:
    """Return the data's path relative to the config. An absolute path outside the config's folder stays absolute."""
    config_folder = config_path.parent.resolve()
    expanded = data.expanduser()
    data_file = expanded.parent.resolve() / data.name
    if expanded.is_absolute() and not data_file.is_relative_to(config_folder):
        return data_file.as_posix()
    return relative_if_possible(data_file, config_folder).as_posix()


def _plan(choices: Choices, destination: Path) -> ValidationMethod:
    """Plan the draft as if it were at `destination`, and return how it splits the rows.

    Raise any problem that a build would meet there. Each starts with its key within the study.
    """
    problems = Problems()
    try:
        config = Config.model_validate(tomllib.loads(draft_config(choices)), context={"folder": destination.parent})
    except ValidationError as error:
        problems.messages += describe_validation_error(error)
    else:
        plans = plan_studies(config, problems, Runner())
    if problems.messages:
        prefix = f"studies.{study_id(choices)}."
        raise InputError(*(problem.removeprefix(prefix) for problem in dict.fromkeys(problems.messages)))
    return plans[study_id(choices)].method


def _plan_guesses(choices: Choices, destination: Path) -> tuple[Choices, ValidationMethod]:
    """Return the guesses, less an incumbent that the study cannot use, and how they split the rows.

    If only a key that has no option can mend a problem, print the draft for the user to correct.
    """
    try:
        method = _plan(choices, destination)
    except InputError as error:
        if choices.incumbent:
            return _plan_guesses(replace(choices, incumbent=None), destination)
        problems = list(map(reword_for_init, error.problems))
        if any(map(names_key_without_option, error.problems)):
            print_message(f"\n{draft_config(choices)}")
            problems.append(
                "init has no option for that, and wrote nothing. "
                f"Change the table, or save the draft above as {destination} and correct it there."
            )
        raise InputError(*problems) from None
    # Where a key is left out, the build's own inference counts, and it may know more than the survey did.
    return replace(choices, time=method.time, group=method.group), method


def _check_answer(choices: Choices, *, destination: Path) -> ValidationMethod:
    """Plan the choices after an answer. A problem is raised without its key, which the user has not seen."""
    if not choices.has_something_to_test:
        raise InputError("That would leave nothing to test: no column to learn from, and no other model's output.")
    try:
        with show_progress() as progress:
            progress.step("Checking the answer")
            return _plan(choices, destination)
    except InputError as error:
        problems = [re.sub(r"^[\w.]+: ", "", problem) for problem in error.problems]
        raise InputError(*map(reword_for_init, problems)) from None


def _require_free_destination(destination: Path) -> None:
    if os.path.lexists(destination):
        raise _destination_exists_error(destination)
    if not destination.parent.is_dir():
        raise InputError(f"{destination.parent} is not a folder. Create it, or name another file with --output.")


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
