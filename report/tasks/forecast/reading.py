"""Reading a forecast's table, and sorting its rows into a panel on a regular calendar."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from report import limits
from report.data import Table, read_source
from report.data.expression import with_computed_dates
from report.dataset import columns
from report.dataset.periods import refuse_far_future_dates
from report.dataset.row_filter import RowFilter, filter_rows
from report.errors import InputError, Problems, prefix_errors
from report.predictions import Rows, to_moment
from report.results import RowCounts
from report.stats.arrays import Array, Floats
from report.tasks.forecast.calendar import Calendar, infer_calendar
from report.tasks.forecast.config import ForecastKeys
from report.tasks.forecast.panel import Panel, share_of_absent_periods
from report.tasks.forecast.time_axis import TimeAxis, has_steps_under_a_day, read_time_axis
from report.tasks.forecast.time_notation import WHOLE_YEARS, TimeNotation, infer_notation, read_times
from report.tasks.forecast.zero_fill import ZeroFill, fill_with_zeros

# The rule for an unfinished last period is this project's own, and its constants are judgements. They trade scoring an
# unfinished period against dropping a real fall. The last period is compared with this many before it:
_MIN_PERIODS_COMPARED = 12
_MAX_PERIODS_COMPARED = 400
# Its total must be under this share of what the steepest earlier fall would have left.
_UNFINISHED_SHARE = 0.6


@dataclass(frozen=True, kw_only=True)
class RawInputs:
    """A forecast's tables as they were read, with the target, time and series columns of the selected rows."""

    whole_table: Table
    selected_rows: Array | None
    """The positions of the rows that meet `where`, or None if there is no `where`."""
    selected_table: Table
    truth: Floats
    times: Array
    notation: TimeNotation | None
    """How the time column writes dates as numbers, if it does."""
    series_columns: list[pd.Categorical]
    backtest: Table | None


@dataclass(frozen=True, kw_only=True)
class PanelTable:
    """The history: the rows that have a time and a true value. `table` and `times` are in the order of `panel`."""

    table: Table
    times: Array
    panel: Panel
    calendar: Calendar
    axis: TimeAxis
    """The times of the table's own rows, without any added zeros."""
    series_labels: list[tuple[str, ...]]
    """Each series' values in the `series` columns. The list is empty if the config names no such column."""
    counts: RowCounts
    excluded: Panel | None
    """The series' rows that `where` left out, or that lack their value. Their periods are neither absent nor zero."""
    absent_share: float
    """The share of the periods inside the series that had no row in the table."""
    is_added: Array | None = None
    """Which rows were added as zeros, if the config asks for that."""


class _SeriesCodes(NamedTuple):
    """The series code of each row, and the labels of each series."""

    codes: Array
    labels: list[tuple[str, ...]]


def read_inputs(study_config: ForecastKeys) -> RawInputs:
    """Read the history and any backtest. An error's message starts with its config key."""
    # A saved model or an extension may ask for any column, so then all are read.
    has_saved_model = any(option.may_be_trained for option in study_config.options.values())
    needs_all_columns = has_saved_model or study_config.extensions_read_rows
    with prefix_errors("data"):
        columns_to_read = None if needs_all_columns else [name for name, _ in columns.column_roles(study_config)]
        whole_table = with_computed_dates(read_source(study_config.data, columns_to_read), [study_config.time])
    selected_rows = filter_rows(whole_table, study_config.where)
    table = whole_table if selected_rows is None else whole_table.take(selected_rows)

    problems = Problems()
    with problems.collect("target: "):
        truth = table.numbers(study_config.target)
    with problems.collect("time: "):
        notation = _infer_time_notation(table, study_config)
        times = read_times(table, study_config.time, notation).local
        refuse_far_future_dates(table, study_config.time)
    with problems.collect("series: "):
        series_columns = [table.labels(name) for name in study_config.series]
    with problems.collect("forecasts: "):
        backtest = _read_backtest(study_config)
    problems.raise_if_any()
    return RawInputs(
        whole_table=whole_table,
        selected_rows=selected_rows,
        selected_table=table,
        truth=truth,
        times=times,
        notation=notation,
        series_columns=series_columns,
        backtest=backtest,
    )


def _infer_time_notation(table: Table, study_config: ForecastKeys) -> TimeNotation | None:
    """Return how the time column writes dates as numbers. Periods that have a season are no years, such as day 1900."""
    notation = infer_notation(table.times(study_config.time))
    has_season = (study_config.season or 1) > 1
    return None if notation == WHOLE_YEARS and has_season else notation


def _read_backtest(study_config: ForecastKeys) -> Table | None:
    """Return the table of forecasts made elsewhere, if any. It has the history's time zone unless it names its own."""
    source = study_config.forecasts
    if source is None:
        return None
    return read_source(source.model_copy(update={"timezone": source.timezone or study_config.data.timezone}))


def sort_into_panel(inputs: RawInputs, study_config: ForecastKeys, problems: Problems) -> PanelTable:
    """Drop the incomplete rows, sort the rest by series and time, and infer their calendar.

    Any problem with the times is raised together with those that `problems` already holds.
    """
    sieve = RowFilter(np.ones(len(inputs.selected_table), dtype=bool))
    sieve.drop_incomplete(Rows(inputs.truth), study_config, inputs.times)
    is_unfinished = _find_unfinished_last_period(inputs, sieve.is_kept)
    is_usable = sieve.is_kept & ~is_unfinished

    series = _encode_series(inputs.series_columns, is_usable)
    with prefix_errors("time"):
        unsorted_axis = read_time_axis(
            inputs.selected_table.take(is_usable), study_config.time, inputs.notation, series.codes
        )
    order = np.lexsort((unsorted_axis.values, series.codes))
    sorted_rows = np.flatnonzero(is_usable)[order]
    series_codes = series.codes[order]
    axis = unsorted_axis.take(order)
    table = inputs.selected_table.take(sorted_rows)

    with problems.collect("time: "):
        _check_no_repeated_times(table, study_config, axis, series_codes)
        calendar = infer_calendar(axis.values, series_codes, sparse=study_config.missing is not None)
    problems.raise_if_any()

    panel = Panel(series_codes, calendar.period_numbers(axis.values), inputs.truth[sorted_rows])
    rows_in_whole_table = sorted_rows if inputs.selected_rows is None else inputs.selected_rows[sorted_rows]
    excluded = _locate_excluded_rows(
        inputs.whole_table, rows_in_whole_table, study_config, series.labels, axis, calendar
    )
    counts = RowCounts(
        total=len(sorted_rows),
        development=0,
        test=0,
        dropped=sum(sieve.dropped.values()),
        dropped_for=sieve.dropped,
        pending=int(is_unfinished.sum()),
        filtered=len(inputs.whole_table) - len(inputs.selected_table),
        blank=inputs.whole_table.n_blank_rows,
    )
    return PanelTable(
        table=table,
        times=inputs.times[sorted_rows],
        panel=panel,
        calendar=calendar,
        axis=axis,
        series_labels=series.labels,
        counts=counts,
        excluded=excluded,
        absent_share=share_of_absent_periods(panel, excluded),
    )


def plan_zero_fill(history: PanelTable, study_config: ForecastKeys) -> ZeroFill | None:
    """Return the panel with a 0 for each absent period, or None unless `missing` asks for that."""
    if study_config.missing not in ("zero", "zero_between"):
        return None
    with prefix_errors("missing"):
        return fill_with_zeros(history.panel, history.excluded, to_the_end=study_config.missing == "zero")


def add_zero_rows(history: PanelTable, zero_fill: ZeroFill) -> PanelTable:
    """Return the history with a table row and a time for each added zero."""
    all_periods = np.arange(history.panel.period.max() + 1)
    time_by_period = history.calendar.timestamps(all_periods, history.panel.period, history.times)
    table = history.table.take(zero_fill.source_rows)
    return replace(
        history,
        table=table,
        times=time_by_period[zero_fill.panel.period],
        panel=zero_fill.panel,
        counts=history.counts.replace(total=len(table), zeros=int(zero_fill.is_added.sum())),
        is_added=zero_fill.is_added,
    )


def _find_unfinished_last_period(inputs: RawInputs, is_complete: Array) -> Array:
    """Return which rows lie in a last period that had not ended when the table was exported. Usually none do.

    Such a period has the lowest total so far, and falls far more steeply than any before it. Only the rows marked
    `is_complete` count, and only the series that reach the last period.
    """
    series = _encode_series(inputs.series_columns, is_complete).codes
    times = inputs.times[is_complete]
    truth = inputs.truth[is_complete]
    last_time = times.max()
    reaches_last_period = np.isin(series, series[times == last_time])
    totals_by_time = pd.Series(truth[reaches_last_period]).groupby(times[reaches_last_period]).sum().to_numpy()
    if not _ends_in_collapse(totals_by_time[-_MAX_PERIODS_COMPARED - 1 :]):
        return np.zeros(len(inputs.times), dtype=bool)
    return np.asarray(is_complete & (inputs.times == last_time))


def _ends_in_collapse(totals: Array) -> bool:
    """Return whether the last total is the lowest, after a fall far steeper than any earlier one."""
    earlier_totals = totals[:-1]
    if len(earlier_totals) < _MIN_PERIODS_COMPARED or earlier_totals.min() <= 0 or totals[-1] < 0:
        return False
    growth_factors = totals[1:] / earlier_totals
    is_lowest = totals[-1] < earlier_totals.min()
    return bool(is_lowest and growth_factors[-1] < _UNFINISHED_SHARE * growth_factors[:-1].min())


def _encode_series(series_columns: list[pd.Categorical], is_selected: Array) -> _SeriesCodes:
    """Number the combinations of labels among the selected rows, in sorted order. An empty cell is a label too."""
    n_rows = np.count_nonzero(is_selected)
    if not series_columns:
        return _SeriesCodes(np.zeros(n_rows, dtype=np.int32), [])
    codes = np.zeros(n_rows, dtype=np.int64)
    for column in series_columns:
        # An empty cell has the code −1, hence the ones. Renumbering after each column keeps the codes from overflowing.
        combined_codes = codes * (len(column.categories) + 1) + column.codes[is_selected] + 1
        _, first_rows, codes = np.unique(combined_codes, return_index=True, return_inverse=True)
    if len(first_rows) > limits.MAX_SERIES:
        raise InputError(
            f"series: the data has {len(first_rows):,} series, and at most {limits.MAX_SERIES:,} are allowed. "
            "Split the table into several studies."
        )
    labels_by_column = [_label_texts(column, column.codes[is_selected][first_rows]) for column in series_columns]
    return _SeriesCodes(codes.astype(np.int32), list(zip(*labels_by_column, strict=True)))


def _label_texts(column: pd.Categorical, codes: Array) -> Array:
    """Return the labels that a column's codes stand for, with "" for an empty cell."""
    return np.asarray(np.array([*column.categories, ""], dtype=object)[codes])


def _check_no_repeated_times(table: Table, study_config: ForecastKeys, axis: TimeAxis, series: Array) -> None:
    """Raise an InputError if a series has two rows with the same time. The rows are sorted by series and time."""
    times = axis.values
    repeats = np.flatnonzero((times[1:] == times[:-1]) & (series[1:] == series[:-1]))
    if not len(repeats):
        return
    first = int(repeats[0])
    scope = " within their series" if study_config.series else ""
    message = (
        f"{len(repeats):,} rows repeat a time{scope}, such as "
        f"{to_moment(axis.times.local[first])} in rows {table.row_number(first)} and {table.row_number(first + 1)}. "
        "Sum them, or list under series the columns that tell them apart."
    )
    if not axis.is_utc and has_steps_under_a_day(times):
        message += (
            ' If they repeat because the clocks went back, name their time zone, as in data.timezone = "<Area/City>".'
        )
    raise InputError(message)


def _locate_excluded_rows(
    whole_table: Table,
    used_rows: Array,
    study_config: ForecastKeys,
    series_labels: list[tuple[str, ...]],
    axis: TimeAxis,
    calendar: Calendar,
) -> Panel | None:
    """Return the series and periods of the unused rows that have a time and a known series. None if all are used.

    The result is not sorted and has no values, so it serves for no look-ups.
    """
    if len(used_rows) == len(whole_table):
        return None
    unused = whole_table.take(np.bincount(used_rows, minlength=len(whole_table)) == 0)
    dated = unused.take(~np.isnan(unused.times(study_config.time)))
    if series_labels:
        series_columns = [dated.labels(name) for name in study_config.series]
        row_labels = pd.MultiIndex.from_arrays([_label_texts(column, column.codes) for column in series_columns])
        series = pd.MultiIndex.from_tuples(series_labels).get_indexer(row_labels)
    else:
        series = np.zeros(len(dated), dtype=np.intp)
    zoned_times = read_times(dated, study_config.time, axis.notation)
    times = zoned_times.instants() if axis.is_utc else zoned_times.local
    has_known_series = series >= 0
    return Panel(series[has_known_series], calendar.period_numbers(times[has_known_series]), truth=np.empty(0))
