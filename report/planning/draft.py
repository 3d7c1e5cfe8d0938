"""The draft of a study's rows: their outcomes and outputs, with the case, time and group that each belongs to."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import TYPE_CHECKING

import pandas as pd

from report.config.rows import RowStudyKeys
from report.data import Table, parse_expression
from report.data.expression import with_computed_dates
from report.dataset.cases import RANK_COLUMN, case_codes, read_timelines, resolve_events
from report.dataset.dates import fill_missing_times, with_plain_timestamps
from report.dataset.earliest_rows import earliest_rows, row_ranks
from report.dataset.groups import inferred_group_codes, to_group_codes
from report.dataset.split_inference import InferredSplit, infer_split
from report.dataset.targets import Target
from report.errors import InputError, Problems
from report.predictions import Rows
from report.predictions.cases import CASE_COLUMN, factorize_keys, first_row_indices, max_by_case
from report.results.method import EventDefinition
from report.stats.arrays import Array, take_optional

if TYPE_CHECKING:
    from report.tasks.base import Task


@dataclass(frozen=True, kw_only=True)
class SplitColumns:
    """The columns that the split and the periods go by. Each is None if the study lacks it, or it cannot be read."""

    group: Array | None
    period_date: Array | None
    """The dates in `period.column`."""
    time: Array | None
    instant: Array | None
    """The same times as `time`, but in UTC if they have a zone, so that they put the rows in their true order."""
    is_test: Array | None
    """A mask of the test rows, if an expression names them."""

    def take(self, index: Array) -> "SplitColumns":
        """Return the columns for the rows that a mask or positions select."""
        return SplitColumns(
            group=take_optional(self.group, index),
            period_date=take_optional(self.period_date, index),
            time=take_optional(self.time, index),
            instant=take_optional(self.instant, index),
            is_test=take_optional(self.is_test, index),
        )


@dataclass(frozen=True, kw_only=True)
class Draft:
    """A study's rows while they are being gathered. The first four fields line up, row for row."""

    table: Table
    rows: Rows
    split_columns: SplitColumns
    segments: dict[str, pd.Series]
    split_rule: InferredSplit
    """Which columns give the rows' time, their group and the test rows, and whether the split goes by them."""
    events: EventDefinition | None

    def filter_rows(self, mask: Array) -> "Draft":
        """Return the draft with only the rows for which `mask` is true."""
        return replace(
            self,
            table=self.table.take(mask),
            rows=self.rows.take(mask),
            split_columns=self.split_columns.take(mask),
            segments={name: values[mask] for name, values in self.segments.items()},
        )


def draft_rows(
    table: Table,
    rows: Rows,
    segments: dict[str, pd.Series],
    study_config: RowStudyKeys,
    task: "Task",
    target: Target,
    problems: Problems,
    *,
    fits_models: bool,
) -> Draft:
    """Return a draft in which `rows`, which hold the outcomes and outputs, also have their case, time and group.

    `fits_models` says whether some model is fitted here, which makes the inferred split more cautious.
    """
    case_of_row = _read_case_codes(table, study_config, task, target)
    split_rule = _infer_split_rule(table, rows, case_of_row, study_config, task, fits_models=fits_models)
    table = with_computed_dates(table, [split_rule.time] if split_rule.time else [])
    table = with_plain_timestamps(table, study_config.validation.time or split_rule.time)
    split_columns = read_split_columns(table, study_config, split_rule, problems)

    time = split_columns.time if split_columns.period_date is None else split_columns.period_date
    rows = replace(rows, time=time, group=split_columns.group, weight=table.weights)
    if case_of_row is not None:
        rows = rows.with_columns(**{CASE_COLUMN: case_of_row})
    events = None
    if study_config.events:
        events = resolve_events(table, study_config.events)
        _, moments = read_timelines(table, events)
        rows = rows.with_columns(moment=moments)
    return Draft(
        table=table, rows=rows, split_columns=split_columns, segments=segments, split_rule=split_rule, events=events
    )


def _read_case_codes(table: Table, study_config: RowStudyKeys, task: "Task", target: Target) -> Array | None:
    """Return the code of each row's case, or None if each row is a case. Refuse a task that cannot combine rows."""
    is_binary = len(target.classes) == 2
    is_regression = not target.classes
    if study_config.events:
        if task.is_randomised or not is_binary:
            raise InputError(
                "events: it only applies to a classification with two classes. "
                "Remove it, and export one row for each case."
            )
    elif study_config.case and (task.is_randomised or not (is_binary or is_regression)):
        raise InputError(
            "case: it only applies to a classification with two classes, or to a regression. "
            "Remove it, and export one row for each case."
        )
    return case_codes(table, study_config, target.truth)


def _infer_split_rule(
    table: Table, rows: Rows, case_of_row: Array | None, study_config: RowStudyKeys, task: "Task", *, fits_models: bool
) -> InferredSplit:
    """Return what the split goes by: the config's word where it has one, and otherwise what the table shows.

    The copies that `count` makes and the rows of one case repeat by design, so only one of each is looked at.
    """
    treatments = task.treatments(rows)
    is_treated = None if treatments is None else treatments > 0
    outputs = list(rows.outputs.values())
    if study_config.count:
        positions = first_row_indices(factorize_keys(table.source_positions()))
    elif study_config.case and case_of_row is not None:
        positions = earliest_rows(row_ranks(table, table.loaded_names), case_of_row)
    else:
        return infer_split(table, study_config, rows.truth, outputs, is_treated, fits_models=fits_models)
    return infer_split(
        table.take(positions),
        study_config,
        rows.truth[positions],
        [output[positions] for output in outputs],
        take_optional(is_treated, positions),
        fits_models=fits_models,
    )


def read_split_columns(
    table: Table, study_config: RowStudyKeys, split_rule: InferredSplit, problems: Problems
) -> SplitColumns:
    """Return the columns that the config or `split_rule` names. The faults of unreadable ones go to `problems`."""
    validation = study_config.validation
    group = None
    period_date = None
    time = None
    instant = None
    is_test = None
    with problems.collect("validation.group: "):
        if validation.group:
            group = to_group_codes(table.labels(validation.group).codes)
        elif split_rule.group:
            group = inferred_group_codes(table.feature(split_rule.group))
    if study_config.period:
        with problems.collect("period.column: "):
            period_date = table.dates(study_config.period.column)
    if validation.time:
        with problems.collect("validation.time: "):
            time, instant = _read_times(table, validation.time, fill_gaps=False)
            if validation.gap and not isinstance(validation.gap, timedelta) and table.kind(validation.time) != "date":
                instant = table.times_as_written(validation.time)  # Such a gap is in the column's own unit.
    elif split_rule.time:
        with suppress(InputError):  # If the config names the column under another key, that key reports the fault.
            time, instant = _read_times(table, split_rule.time, fill_gaps=True)
    test_expression = study_config.role_expressions.get("test", split_rule.test_expression)
    if test_expression:
        with problems.collect("validation.test: "):
            is_test = parse_expression(test_expression).mask(table)
    return SplitColumns(group=group, period_date=period_date, time=time, instant=instant, is_test=is_test)


def _read_times(table: Table, column: str, *, fill_gaps: bool) -> tuple[Array, Array]:
    """Return a column's times on the data's own clock, and the same times in UTC if they have a zone."""
    if fill_gaps:
        return fill_missing_times(table.times(column)), fill_missing_times(table.instants(column))
    return table.times(column), table.instants(column)


def align_rows_within_cases(draft: Draft, study_config: RowStudyKeys) -> Draft:
    """Return a draft in which every row has the date, group, weight, costs and segments of its case's earliest row.

    Each row keeps its own outcome and outputs. If each row is a case, the draft is returned as it is.
    """
    if CASE_COLUMN not in draft.rows.extra_columns:
        return draft
    rows = draft.rows.with_columns(**{RANK_COLUMN: _rank_rows(draft, study_config)})
    case_of_row = rows[CASE_COLUMN]
    earliest = earliest_rows(rows[RANK_COLUMN], case_of_row)[case_of_row]
    extra_columns = dict(rows.extra_columns)
    if "acted" in extra_columns:  # A case was acted on before its outcome was recorded if any of its rows was.
        extra_columns["acted"] = max_by_case(extra_columns["acted"], case_of_row)[case_of_row]
    # `select_options()` without names drops the outputs, which saves copying what is put back anyway.
    return replace(
        draft,
        rows=replace(
            rows.select_options().take(earliest), truth=rows.truth, outputs=rows.outputs, extra_columns=extra_columns
        ),
        split_columns=draft.split_columns.take(earliest),
        segments={name: values.iloc[earliest].reset_index(drop=True) for name, values in draft.segments.items()},
    )


def _rank_rows(draft: Draft, study_config: RowStudyKeys) -> Array:
    """Return each row's rank by case, then by time, and then by everything else that the study reads of it.

    Ties are thus broken by the rows' content, so that the order of the table changes nothing.
    """
    sort_columns: list[str | None]
    if study_config.events:
        sort_columns = [study_config.events.by, study_config.events.time]
    else:
        sort_columns = [*study_config.case, draft.split_rule.time]
    if study_config.batch_keys:
        sort_columns.append(study_config.batch_keys.column)
    sort_columns += [*study_config.role_columns.get("period", ()), draft.split_rule.group]
    rows = draft.rows
    tie_breakers = [
        draft.split_columns.is_test,
        *draft.segments.values(),
        rows.weight,
        rows.truth,
        *rows.outputs.values(),
        *rows.costs.values(),
    ]
    return row_ranks(draft.table, sort_columns, [values for values in tie_breakers if values is not None])
