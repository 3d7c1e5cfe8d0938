"""Deciding new rows by the same policy and limits that the report judged.

A long table is read in *chunks* of rows. A first pass decides each chunk without regard to the limits, and spools it to
disk. The limits are then enforced over all chunks together, and a last pass yields the final decisions.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from report.apply.archived import ArchivedStudy
from report.apply.batches import BatchAssigner, plan_batches
from report.apply.limits import UnconstrainedChunk, enforce_limits
from report.apply.scoring import (
    PreparedOption,
    ScoredRows,
    columns_named_by,
    expression_columns,
    prepare_option,
    score_rows,
)
from report.config.source import Source
from report.data import Table
from report.data.cells import ColumnFilter
from report.data.expression import with_computed_dates
from report.data.pieces import TableStream
from report.data.sampling import SamplingDesign, draw_weighted_sample
from report.data.sources import make_column_filter, open_source
from report.data.spool import Spool
from report.dataset.earliest_rows import earliest_rows, row_ranks
from report.dataset.reference_profile import describe_anomalous_columns, describe_columns_moved_on
from report.errors import InputError, prefix_errors, quote_names, suggest_name
from report.evaluation.deciding import unconstrained_decisions
from report.predictions import LAST_VALUE
from report.predictions.cases import first_row_indices
from report.results import Advice, ParseSettings, Study
from report.stats.arrays import Array, Floats
from report.stats.decisions import Decisions, draw_actions, expand_actions
from report.stats.prices import PASS

MAX_UNCHUNKED_ROWS = 1_000_000
"""A file with more rows is read in chunks. This is a judgement, which trades memory against spooling to disk."""

# The size of the sample by which a chunked file is compared with the build's rows. It is a judgement: ample to show a
# wrong unit or an emptied column, and small enough to hold in memory.
_COMPARISON_SAMPLE_ROWS = 200_000


class DecidedChunk(NamedTuple):
    """The output for one chunk of the rows."""

    kept_columns: list[pa.ChunkedArray]
    """The columns that are copied from the input, as they were written there."""
    decision_columns: dict[str, Any]
    """`decision`, and `score` and `gain` where the option has them. A gain is what acting is expected to save."""


@dataclass(frozen=True)
class AppliedPolicy:
    """The decisions on new rows, which can be iterated over once."""

    first_chunk: Table
    """The first chunk of the input, which is all of it unless the input is a long file."""
    kept_headers: list[str]
    """The headers of the columns that are copied from the input."""
    chunks: Iterator[DecidedChunk]
    notes: list[str]
    """Messages for the user. The list is complete only once every chunk has been consumed."""


@dataclass(frozen=True)
class _PendingChunk:
    """A chunk after the first pass, which waits for the limits. It is unrelated to a study's pending rows."""

    kept_columns: list[pa.ChunkedArray]
    output: Array | None
    """The option's output for each case, with the sign that the user's column or model gave it."""
    case_codes: Array | None
    """The case of each row of the input, if the study has `case`."""
    unconstrained: UnconstrainedChunk


def apply_policy(
    archived: ArchivedStudy,
    source: Source,
    *,
    option: str | None,
    keep: Sequence[str],
    trust: bool,
    force: bool = False,
) -> AppliedPolicy:
    """Decide the rows of `source` by an archived study's policy. Every row is checked before this returns.

    `option` is the model or baseline to apply, by default the advised one. `keep` names columns to copy to the output.
    `trust` allows unpickling a saved model, and `force` accepts rows that are unlike those of the build.
    """
    prepared = prepare_option(archived, _choose_option(archived, option), keep, trust=trust)
    wanted_columns = make_column_filter(_columns_to_read(prepared))
    max_rows_at_once = MAX_UNCHUNKED_ROWS if prepared.can_be_chunked and source.path else math.inf
    data = open_source(source, wanted_columns, max_rows_at_once)
    tables = _read_chunks(data, wanted_columns, archived.parse_settings)
    first_chunk = next(tables)

    notes = [f"Applying {prepared.name} of study {archived.name}, build {archived.manifest.build}."]
    notes += _advice_warnings(archived.study.advice, prepared.name)
    rng = np.random.default_rng(archived.manifest.seed)
    spool = Spool()
    chunk_loaders: list[Callable[[], _PendingChunk]] = []
    batch_assigner = None
    n_blank_lines = 0
    for table in chain([first_chunk], tables):
        scored = score_rows(prepared, table)
        case_table = _one_row_per_case(table, scored.case_codes, archived.study)
        with prefix_errors("limits.batch"):
            if batch_assigner is None:
                # Without `case`, each row of the whole input is a case. With it, the input is never chunked.
                n_cases = len(data) if scored.case_codes is None else len(case_table)
                batch_assigner = _plan_study_batches(archived, case_table, n_cases)
            batch_codes = batch_assigner.assign(case_table)
        if table is first_chunk:
            sample = _comparison_sample(data, first_chunk, wanted_columns, archived.parse_settings)
            notes += _compare_with_build(sample, prepared, force=force)
        chunk_loaders.append(spool.put(_decide_chunk(prepared, table, scored, batch_codes, rng)))
        n_blank_lines += table.n_blank_rows

    assert batch_assigner is not None
    notes += _row_warnings(prepared, n_rows=len(data))
    if batch_assigner.note:
        notes.append(batch_assigner.note)
    if n_blank_lines:
        notes.append(f"Blank lines were skipped: {n_blank_lines:,}.")
    kept_headers = [first_chunk.resolve(column) for column in keep]
    decided_chunks = _finish_chunks(chunk_loaders, batch_assigner, prepared, notes)
    return AppliedPolicy(first_chunk, kept_headers, decided_chunks, notes)


# Before the first pass


def _choose_option(archived: ArchivedStudy, requested: str | None) -> str:
    """Return the option that was requested, or else the advised one. Raise `InputError` if it cannot be applied."""
    study = archived.study
    if not archived.spec.task.has_independent_rows:
        raise InputError(
            f"study {archived.name} is a {study.kind}, so it has no rule for deciding new rows. "
            "apply works with classification, regression and experiments."
        )
    name = study.advice.option if requested is None else requested
    if name is None:
        raise InputError(
            f'the advice of study {archived.name} is "{study.advice.action}", which names no model or baseline to '
            f"apply. To apply one anyway, give --option with one of {quote_names(study.options, max_names=30)}."
        )
    if name not in study.options:
        raise InputError(f"study {archived.name} has no option {name!r}. {suggest_name(name, study.options)}")
    if name == LAST_VALUE and study.method.entity:
        others = [option for option in study.options if option != name]
        raise InputError(
            f"{name!r} predicts the last known {study.target!r} for the same {quote_names(study.method.entity)}, "
            "and a build keeps no such values. Look them up in your own records, as page one of the report "
            f"describes, or give --option with one of {quote_names(others, max_names=30)}."
        )
    return name


def _columns_to_read(prepared: PreparedOption) -> list[str]:
    """Return the columns that are copied, scored or priced, or that place a row in its batch, case or timeline."""
    method = prepared.archived.study.method
    columns = [*prepared.keep_columns, *prepared.required_columns, *expression_columns(method.where)]
    if prepared.spec.batches:
        columns += columns_named_by(prepared.spec.batches.column)
    columns += columns_named_by(method.time)
    columns += method.case
    if method.events:
        columns += [column for column in (method.events.by, method.events.time) if column]
    return columns


def _read_chunks(
    data: Table | TableStream, wanted_columns: ColumnFilter, parse_settings: ParseSettings
) -> Iterator[Table]:
    """Yield the chunks of the input, parsed as the build parsed its own table. A `Table` is a single chunk."""
    tables = [data] if isinstance(data, Table) else data.iter_tables(wanted_columns)
    for table in tables:
        yield table.as_new_rows(parse_settings)


def _advice_warnings(advice: Advice, option_name: str) -> list[str]:
    """Return a warning if applying this option goes against the report's advice."""
    if advice.option and option_name != advice.option:
        return [f"Warning: the report advises using {advice.option}, not {option_name}."]
    if advice.action in ("mend", "wait"):
        return [
            f'Warning: the report\'s advice is "{advice.action}". Read its decision page before acting on these rows.'
        ]
    return []


# The first pass


def _one_row_per_case(table: Table, case_codes: Array | None, study: Study) -> Table:
    """Return the row that places each case in its batch, picked as the build picked it."""
    if case_codes is None:
        return table
    assumptions = study.assumptions
    if assumptions.case_costs is None:
        return table.take(first_row_indices(case_codes))
    batch_column = assumptions.batches.column if assumptions.batches else None
    ordering_columns = [study.method.time, batch_column]
    with suppress(InputError):  # The new rows need no date.
        table = with_computed_dates(table, filter(None, ordering_columns))
    return table.take(earliest_rows(row_ranks(table, ordering_columns), case_codes))


def _plan_study_batches(archived: ArchivedStudy, first_chunk: Table, n_cases: int) -> BatchAssigner:
    limits_config = archived.study_config.get("limits") or {}
    spec = archived.spec
    if archived.study.method.events:  # A limit is a share of the cases, but the decisions are then on single rows.
        spec = spec.replace(limits={limit: share / spec.rows_per_case for limit, share in spec.limits.items()})
    return plan_batches(first_chunk, n_cases, spec, limits_config, archived.study.method.time)


def _comparison_sample(
    data: Table | TableStream, first_chunk: Table, wanted_columns: ColumnFilter, parse_settings: ParseSettings
) -> Table:
    """Return the rows to compare with the build's: all of them, or a sample from the whole of a chunked file."""
    if isinstance(data, Table):
        return first_chunk
    seed = 0
    sample = draw_weighted_sample(data, wanted_columns, _COMPARISON_SAMPLE_ROWS, seed, SamplingDesign())
    return sample.table.as_new_rows(parse_settings)


def _compare_with_build(table: Table, prepared: PreparedOption, *, force: bool) -> list[str]:
    """Raise `InputError` if a column looks unlike it did in the build. With `force`, return warnings instead."""
    reference_profiles = prepared.archived.parse_settings.usual
    faults = list(describe_anomalous_columns(table, prepared.required_columns, reference_profiles))
    if faults and not force:
        raise InputError(
            *faults,
            "These rows differ from the data that the build was tested on. "
            "Check their units and the export, or add --force to decide them anyway.",
        )
    moved_on = describe_columns_moved_on(table, prepared.required_columns, reference_profiles)
    return [*(f"Warning: {fault}" for fault in faults), *moved_on]


def _decide_chunk(
    prepared: PreparedOption, table: Table, scored: ScoredRows, batch_codes: Array, rng: np.random.Generator
) -> _PendingChunk:
    """Return a chunk with the decisions that the policy makes when no limit holds it back."""
    spec = prepared.spec
    study = prepared.archived.study
    decisions = unconstrained_decisions(scored.rows, spec, prepared.name, study.options[prepared.name].policy)
    tie_breakers = rng.permutation(len(scored.rows))
    # A task that predicts a number gives a plain array. Any other may give a row a mix of actions, of which one must be
    # drawn. The draw drops the `action_map`, which `_finish_chunks` needs to restore the study's classes or arms.
    if isinstance(decisions, Decisions):
        decisions = replace(draw_actions(decisions, tie_breakers), action_map=decisions.action_map)
    if scored.event_timelines and study.method.events:
        groups, times = scored.event_timelines
        decisions = _suppress_repeated_alarms(decisions, groups, times, pause=study.method.events.every)

    output = scored.rows.outputs.get(spec.output_source(prepared.name))
    if output is not None:
        output = spec.sign(prepared.name) * output
    kept_columns = [table.raw_cells(column) for column in prepared.keep_columns]
    return _PendingChunk(
        kept_columns, output, scored.case_codes, UnconstrainedChunk(decisions, batch_codes, tie_breakers)
    )


def _suppress_repeated_alarms(decisions: Decisions, groups: Array, times: Floats, *, pause: float) -> Decisions:
    """Return the decisions with every alarm dropped that comes within `pause` of its group's last remaining alarm.

    An *alarm* is any decision but to pass, in a study of `events`. A group is what is watched, such as one machine.
    """
    actions = decisions.codes.copy()
    alarm_rows = np.flatnonzero(decisions.codes != PASS)
    alarm_rows_by_time = alarm_rows[np.argsort(times[alarm_rows], kind="stable")]
    last_alarm_time: dict[int, float] = {}
    for row in alarm_rows_by_time.tolist():
        pause_end = last_alarm_time.get(groups[row], -np.inf) + pause
        if times[row] < pause_end - 1e-9:
            actions[row] = PASS
        else:
            last_alarm_time[groups[row]] = times[row]
    return replace(decisions, codes=actions)


def _row_warnings(prepared: PreparedOption, *, n_rows: int) -> list[str]:
    """Return the warnings that scoring collected, each with the number of rows that it is about."""
    return [
        f"Warning: {warning.before_count}{count:,} of {n_rows:,} rows{warning.after_count}"
        for warning, count in prepared.warnings.items()
        if count
    ]


# The last pass


def _finish_chunks(
    chunk_loaders: Sequence[Callable[[], _PendingChunk]],
    batch_assigner: BatchAssigner,
    prepared: PreparedOption,
    notes: list[str],
) -> Iterator[DecidedChunk]:
    """Yield the output for each chunk, with the limits enforced. A summary of the decisions is added to `notes`."""
    task = prepared.spec.task
    decision_counts: Counter[str] = Counter()
    limited_decisions = _decisions_within_limits(chunk_loaders, batch_assigner)
    for load_chunk, decisions in zip(chunk_loaders, limited_decisions, strict=True):
        chunk = load_chunk()
        decisions_before_limits = chunk.unconstrained.decisions
        if isinstance(decisions_before_limits, Decisions) and decisions_before_limits.action_map:
            # The limits know only pass, review and act. Turn those back into the study's classes or arms.
            decisions = expand_actions(decisions, decisions_before_limits.action_map)
        columns = task.decision_columns(decisions, chunk.output, prepared.spec)
        if task.has_discrete_decisions:
            decision_counts.update(columns["decision"].value_counts().to_dict())
        if chunk.case_codes is not None:
            columns = {name: values[chunk.case_codes] for name, values in columns.items()}
            n_rows = len(chunk.case_codes)
            n_cases = len(chunk.unconstrained.tie_breakers)
            notes.append(
                f"The {n_rows:,} rows make up {n_cases:,} cases. Each row gets the decision that was made for its case."
            )
        yield DecidedChunk(chunk.kept_columns, columns)
    if decision_counts:
        summary = ", ".join(f"{label} {count:,}" for label, count in sorted(decision_counts.items()))
        notes.append(f"Decisions: {summary}.")


def _decisions_within_limits(
    chunk_loaders: Sequence[Callable[[], _PendingChunk]], batch_assigner: BatchAssigner
) -> Iterator[Decisions]:
    """Return an iterator over each chunk's decisions, cut back to the study's limits if it has any."""
    spec = batch_assigner.spec  # Unlike the archived spec, this has the limits restated for the new rows' batches.
    if not spec.limits:
        return (load_chunk().unconstrained.decisions for load_chunk in chunk_loaders)
    unconstrained_loaders = [partial(_load_unconstrained, load_chunk) for load_chunk in chunk_loaders]
    return enforce_limits(unconstrained_loaders, spec, batch_assigner.sizes)


def _load_unconstrained(load_chunk: Callable[[], _PendingChunk]) -> UnconstrainedChunk:
    return load_chunk().unconstrained
