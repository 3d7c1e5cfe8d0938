"""Selecting the rows of a study's table whose outcome should be known.

A row is *pending* if it is too recent to have an outcome yet. The config can say so with `period.label_delay`, which is
applied here. `report.planning.incomplete_rows` finds the other pending rows, which come after the last known outcome.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from report.config.rows import RowStudyKeys
from report.data import Table
from report.data.expression import with_computed_dates
from report.dataset import periods
from report.dataset.cases import case_codes_by_columns
from report.dataset.classes import fill_blank_labels, unify_tag_order
from report.dataset.earliest_rows import earliest_rows, row_ranks
from report.dataset.reading import LoadedTable
from report.dataset.row_filter import filter_rows
from report.dataset.sample_weights import apply_weights_or_counts
from report.errors import prefix_errors
from report.stats.arrays import Array, Floats


@dataclass(frozen=True, kw_only=True)
class SourceRows:
    """A study's table at each stage of selecting its rows."""

    unfiltered: Table
    """Every row that was read. If the source is long, this is a weighted sample of it."""
    n_filtered_out: int
    """The number of rows that do not meet `where`."""
    with_raw_target: Table
    """The rows that meet `where`, with `weight` or `count` applied, and the target as it is written."""
    with_pending: Table
    """The same rows, with the target of a classification written as its classes."""
    is_within_delay: Array
    """For each of those rows, whether it is pending because of `period.label_delay`."""
    table: Table
    """The rows of `with_pending` that are past that delay."""

    def sampling_weights(self, subset: Table) -> Floats | None:
        """Return how many rows of the source each row of `subset` stands for, or None if the source was read whole."""
        if self.unfiltered.weights is None:
            return None
        return np.asarray(self.unfiltered.weights[subset.source_positions()])

    def count_source_rows(self, subset: Table) -> int:
        """Return how many rows of the source the rows of `subset` stand for together."""
        weights = self.sampling_weights(subset)
        return len(subset) if weights is None else round(weights.sum())


def select_source_rows(loaded: LoadedTable, study_config: RowStudyKeys) -> SourceRows:
    """Return the table after applying the config's `where`, `weight` or `count`, and `period.label_delay`."""
    with prefix_errors("data"):
        unfiltered = with_computed_dates(loaded.table, chain(*study_config.role_columns.values()))
        unfiltered = unfiltered.with_numbers_as_dates(study_config.date_columns)
    matching_positions = filter_rows(unfiltered, study_config.where)
    matching = unfiltered if matching_positions is None else unfiltered.take(matching_positions)
    n_filtered_out = loaded.n_filtered_out or len(unfiltered) - len(matching)
    with_raw_target = apply_weights_or_counts(matching, study_config.weight, study_config.count)
    with_pending = _with_target_as_classes(with_raw_target, study_config)
    is_within_delay = _find_rows_within_delay(unfiltered, with_pending, study_config)
    return SourceRows(
        unfiltered=unfiltered,
        n_filtered_out=n_filtered_out,
        with_raw_target=with_raw_target,
        with_pending=with_pending,
        is_within_delay=is_within_delay,
        table=with_pending.take(~is_within_delay) if is_within_delay.any() else with_pending,
    )


def class_of_blank_target(study_config: RowStudyKeys) -> str | None:
    """Return the class that a blank target stands for, if the config names one under `empty`."""
    if not study_config.has_class_target:
        return None
    label: str | None = study_config.select_keys("empty").get("empty")
    return label


def _with_target_as_classes(table: Table, study_config: RowStudyKeys) -> Table:
    """Return the table with the target of a classification written as its classes."""
    if not study_config.has_class_target:
        return table
    table = unify_tag_order(table, study_config.target)
    blank_label = class_of_blank_target(study_config)
    if blank_label is None:
        return table
    with prefix_errors("empty"):
        return fill_blank_labels(table, study_config.target, blank_label)


def _find_rows_within_delay(unfiltered: Table, table: Table, study_config: RowStudyKeys) -> Array:
    """Return a mask of the rows of `table` that lie within `period.label_delay` of the newest date in `unfiltered`."""
    period = study_config.period
    if not period:
        return np.zeros(len(table), dtype=bool)
    dated_by_case = _earliest_row_of_each_case(table, study_config.case, period.column)
    with prefix_errors("period"):
        periods.refuse_far_future_dates(table, period.column)
        return periods.pending_mask(unfiltered, dated_by_case, period)


def _earliest_row_of_each_case(table: Table, case_columns: Sequence[str], date_column: str) -> Table:
    """Return the table with each row replaced by the earliest of its case, so that a case is pending as a whole."""
    if not case_columns:
        return table
    with prefix_errors("case"):
        case_of_row = case_codes_by_columns(table, case_columns)
    earliest_of_case = earliest_rows(row_ranks(table, [date_column]), case_of_row)
    return table.take(earliest_of_case[case_of_row])
