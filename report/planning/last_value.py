"""The built-in baseline of a regression on a panel: each entity's last known value.

Without it, a model that has only learnt each entity's level would be adopted for beating a constant. An *entity* is
the study's group or, failing that, a series of a table that has one row for each series and time.
"""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd

from report.config.rows import RowStudyKeys
from report.dataset.candidates import readable_columns
from report.dataset.columns import mentioned_columns
from report.dataset.series_keys import find_series_key, possible_key_codes
from report.errors import InputError
from report.planning.gather import TableCases, target_and_prediction_headers
from report.planning.splitting import SplitCases, gap_in_microseconds
from report.predictions import LAST_VALUE, OptionSpec
from report.predictions.cases import CASE_COLUMN
from report.stats.arrays import Array, Floats

# Both are judgements. Where fewer test rows have an earlier value, the baseline is the median under another name.
_MIN_SHARE_WITH_HISTORY = 0.05
# Columns that happen to tell apart the rows of each date leave most combinations of a series and a date empty.
_MIN_FILLED_SHARE_OF_PANEL = 0.5


def add_last_value_baseline(split_cases: SplitCases, study_config: RowStudyKeys) -> SplitCases:
    """Return the cases with the baseline `LAST_VALUE`, if their task has it and their entities have a known past.

    A split that holds out whole groups tests on entities of which nothing is known, and so gets no such baseline.
    """
    cases = split_cases.cases
    holds_out_groups = cases.split_rule.by_group and split_cases.method.split != "all"
    if not cases.spec.task.has_last_value_baseline or holds_out_groups:
        return split_cases
    timing = _times_and_delay(cases, study_config)
    if timing is None:
        return split_cases
    times, delay = timing
    case_codes = cases.rows.extra_columns.get(CASE_COLUMN, np.arange(len(times)))
    _, first_rows, case_of_row, sizes = np.unique(
        case_codes, return_index=True, return_inverse=True, return_counts=True
    )
    entities = _find_entities(cases, study_config, first_rows)
    if entities is None:
        return split_cases

    # Where several rows make a case, their outputs are added up later, so each gets a share of the last case's total.
    entity_columns, entity_of_case = entities
    totals = last_known_values(np.bincount(case_of_row, cases.rows.truth), entity_of_case, times[first_rows], delay)
    values = (totals / sizes)[case_of_row]
    if np.isfinite(values[split_cases.test_positions()]).mean() < _MIN_SHARE_WITH_HISTORY:
        return split_cases
    if LAST_VALUE in study_config.options:
        raise InputError(f"{study_config.option_key(LAST_VALUE)}: this id belongs to a built-in baseline. Rename it.")

    option = OptionSpec(role="baseline", output="number", fallback="median")
    cases = replace(
        cases,
        rows=replace(cases.rows, outputs=cases.rows.outputs | {LAST_VALUE: values}),
        spec=cases.spec.replace(options=cases.spec.options | {LAST_VALUE: option}),
    )
    return replace(split_cases, cases=cases, method=split_cases.method.replace(entity=entity_columns))


def last_known_values(truth: Array, entities: Array, times: Array, delay: float) -> Floats:
    """Return each row's latest value of its entity from more than `delay` before its time, or NaN if there is none.

    Where an entity has several rows at that time, the value is their mean.

    >>> last_known_values(np.array([5.0, 7.0, 9.0]), np.array([0, 0, 0]), np.array([1, 2, 3]), delay=1).tolist()
    [nan, nan, 5.0]
    """
    distinct_times, time_ranks = np.unique(times, return_inverse=True)
    # A cell is one time of one entity. These numbers sort the cells by entity, and then by time.
    first_cell_of_entity = entities.astype(np.int64) * len(distinct_times)
    cells, cell_of_row = np.unique(first_cell_of_entity + time_ranks, return_inverse=True)
    cell_means = np.bincount(cell_of_row, truth) / np.bincount(cell_of_row)

    n_known_times = np.searchsorted(distinct_times, distinct_times - delay)[time_ranks]
    latest_known = np.searchsorted(cells, first_cell_of_entity + n_known_times) - 1
    has_history = (latest_known >= 0) & (cells[latest_known] >= first_cell_of_entity)
    return np.where(has_history, cell_means[latest_known], np.nan)


def _times_and_delay(cases: TableCases, study_config: RowStudyKeys) -> tuple[Array, float] | None:
    """Return the rows' times as numbers, and how long before a row a value must lie to be known. None if unknowable."""
    times = cases.split_times
    gap = study_config.validation.gap or 0
    label_delay = study_config.period.label_delay if study_config.period else None
    if times is None:
        return None
    if times.dtype.kind != "M":
        # A duration cannot be counted in numbered periods.
        return None if label_delay or isinstance(gap, timedelta) else (times, gap)
    delay = gap_in_microseconds(gap)
    if label_delay:  # An outcome is known on the very moment at which its delay ends.
        delay = max(delay, gap_in_microseconds(label_delay) - 1)
    return times.astype("datetime64[us]").view(np.int64), delay


def _find_entities(cases: TableCases, study_config: RowStudyKeys, rows: Array) -> tuple[list[str], Array] | None:
    """Return the columns that name an entity, with its code on each of `rows`, or None if there are none.

    A panel's series count where they divide the groups further, and where they are too few to be inferred as groups.
    """
    group = cases.split_rule.group
    series = _find_series(cases, study_config, rows)
    if group is None or cases.rows.group is None:
        return series
    divides_groups = series is not None and cases.table.resolve(group) in series[0]
    return series if divides_groups else ([group], cases.rows.group[rows])


def _find_series(cases: TableCases, study_config: RowStudyKeys, rows: Array) -> tuple[list[str], Array] | None:
    """Return the key and the series of each of `rows`, if they are a well-filled panel of several series."""
    assert cases.split_times is not None
    times = cases.split_times[rows]
    rows_per_time = len(times) / len(pd.unique(times))
    if rows_per_time == 1:
        return None
    table = cases.table.take(rows)
    reserved = target_and_prediction_headers(table, study_config)
    reserved |= table.resolve_existing(name for name, _ in mentioned_columns("time", cases.split_rule.time))
    columns = dict(readable_columns(table, [name for name in table.loaded_names if name not in reserved]))
    return find_series_key(times, possible_key_codes(columns), max_series=rows_per_time / _MIN_FILLED_SHARE_OF_PANEL)
