"""Finding the column that plainly says when each row happened, where the config names none.

Dates, years and timestamps are known by their values. What the values cannot always tell is whose time they are: the
row's own, or a birth date or the year in which a house was built. They are taken for the row's own if the rows come in
their order, or if they are recent and close together. The header breaks the ties.

The thresholds are judgements: looser ones split by dates that are not the rows' time, and stricter ones leave more
dated tables to a random split.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from report.data import Table
from report.data.expression import with_computed_dates
from report.data.inference import SERIAL_DATE_RANGE
from report.data.timestamps import FIRST_CONVINCING_YEAR, detect_timestamp_unit
from report.dataset.candidates import TimeFormat, readable_columns, row_order, searched_rows, time_format
from report.dataset.date_parts import date_expressions
from report.dataset.headers import (
    header_matches,
    header_suggests_group,
    header_suggests_time,
    header_words,
    named_like_date,
    named_like_period,
)
from report.dataset.periods import far_future_mask
from report.dataset.search import Search
from report.errors import InputError
from report.results.method import SplitEvidence
from report.runtime import now
from report.stats.arrays import Array, Floats, evenly_spaced_indices, is_missing
from report.stats.ranking import Ranking
from report.stats.time_blocks import MIN_DATES

# The outcome may have written such a date, and its values cannot tell that from drift.
_LAST_CHANGE_PATTERN = r"updat|modif|\bchanged|\bedited|\blast (change|edit)|actuali[tz]"
# These dates belong to a person or a thing, and not to the row.
_ATTRIBUTE_PATTERN = (
    r"birth|\bborn|\b[dy]ob\b|nacim|naix|expir|caduc|venci|maturi|\bdue|until|renew|built|manufact"
    r"|\b(last|next|prev|ultim|darrer|proxim)"
)
# These usually are the row's own: a bare word for a date, or the date of an event such as an order.
_EVENT_PATTERN = (
    r"^(date|time|timestamp|datetime|data|fecha|year|yr|ano|any)$"
    r"|order|creat|transac|purchas|appl[iy]|visit|event|sale|sold|decisi|pedido|comanda|compra|ven[td]a"
)
# These describe the customer more than the row, or come after the decision. They serve where there is no other date.
_SECONDARY_PATTERN = r"sign|join|regist|since|\balta\b|open|hire|first|start|status|clos|\bend|export|load"
# A number that passes the length of its cycle, such as month 13, counts periods from some start.
_CYCLE_LENGTHS = {"day": 31, "dia": 31, "week": 53, "setmana": 53, "semana": 53, "month": 12, "mes": 12}
_MIN_CYCLE_LENGTH = 4

# A split by three dates would test on one, whose luck no interval can allow for. A random split tests on all three.
_MIN_DATES_TO_SPLIT_BY = 4
# Undated rows count as the oldest, so many of them would distort the split.
_MAX_MISSING_SHARE = 0.2
# This bounds the time that counting the dates takes on a long table.
_MAX_ROWS = 50_000
# Two orders whose ranks correlate more than this are taken for the same order.
_SAME_ORDER_CORRELATION = 0.9
# A date that predicts the outcome this well, or is missing this clearly according to it, was written by the outcome.
_LEAK_AUC = 0.98
_LEAK_Z_SCORE = 4
# Dates that spread over more years than this are more likely to be birth dates than the times of the rows.
_MAX_YEARS = 15
_SECONDS_PER_YEAR = 365.2425 * 86_400


class _Preference(NamedTuple):
    """The sort key of a possible time column. Lower is better, and earlier fields count first."""

    is_excluded: bool
    is_secondary: bool
    has_too_few_dates: bool
    is_coarse: bool
    lacks_event_header: bool
    is_unsorted: bool
    median_time: float

    @property
    def tier(self) -> tuple[bool, ...]:
        """Return the drawbacks that two columns must share to be serious alternatives to each other."""
        return self.is_excluded, self.is_secondary, self.has_too_few_dates, self.is_coarse


@dataclass(frozen=True)
class _TimeColumn:
    """A column that can be the time of the rows."""

    name: str
    format: TimeFormat
    preference: _Preference
    ranks: "pd.Series[float]"
    """The rank in time of each searched row."""


@dataclass(frozen=True)
class PlainTimes:
    """The columns of a table that plainly hold times. Each is a header or a `date(year, month, day)` expression."""

    evidence: tuple[SplitEvidence, ...] = ()
    """The time of the rows, if there is one, and then the other columns, the likeliest first."""
    alternatives: tuple[str, ...] = ()
    """Those others that are about as likely, and would put the rows in another order."""
    too_few_dates: bool = False
    """The rows are dated, but on only one or two dates."""


def find_plain_times(search: Search) -> PlainTimes:
    """Return the column that plainly is the rows' time, with the others. An excluded one is only a last resort."""
    truth = search.truth[search.rows]
    usable = []
    doubtful = []
    too_few_dates = False
    for name, header, written_as, times in _time_candidates(search):
        if not _is_time_of_row(header, written_as, times, truth):
            doubtful.append(SplitEvidence(key="time", column=name, reason="attribute", taken=False))
        elif _count_distinct(times) < MIN_DATES:
            too_few_dates = True
        else:
            preference = _preference(header, written_as, times, is_excluded=header in search.excluded)
            usable.append(_TimeColumn(name, written_as, preference, pd.Series(times).rank()))
    if not usable:
        return PlainTimes(tuple(doubtful), too_few_dates=too_few_dates)

    usable.sort(key=lambda column: column.preference)
    best, *others = usable
    alternatives = [
        column.name
        for column in others
        if column.preference.tier == best.preference.tier
        and _correlation(column.ranks, best.ranks) < _SAME_ORDER_CORRELATION
    ]
    evidence = [
        SplitEvidence(key="time", column=column.name, reason=column.format, taken=column is best) for column in usable
    ]
    return PlainTimes((*evidence, *doubtful), tuple(alternatives))


def find_last_change_columns(table: Table, names: Iterable[str]) -> list[str]:
    """Return those of the named columns that hold a date of last change, such as `updated_at`."""
    suspects = [name for name in names if header_matches(name, _LAST_CHANGE_PATTERN)]
    if not suspects:
        return []
    return [
        name
        for name, column in readable_columns(table.take(searched_rows(len(table))), suspects)
        if time_format(column) in ("dates", "timestamps") or _holds_serial_days(name, column)
    ]


def with_plain_timestamps(table: Table, time: str | None) -> Table:
    """Return the table with dates as the `times` of the rows' time column, if that plainly holds Unix timestamps.

    The column may be any number that orders the rows, such as that of an order, so its header counts too.
    """
    if not time or _names_group(time):
        return table
    with suppress(InputError):  # The code that reads the column reports what is wrong with it.
        if table.holds_dates(time):
            return table
        numbers = table.all_rows().times(time)
        unit = detect_timestamp_unit(numbers)
        if unit and (named_like_date(time) or unit.to_years(np.nanmax(numbers)) >= FIRST_CONVINCING_YEAR):
            return table.with_timestamps(time, unit)
    return table


def can_split_by(table: Table, time: str) -> bool:
    """Return whether a time column has enough different values for the newest rows to be the test."""
    times = with_computed_dates(table, [time]).times(time)[evenly_spaced_indices(len(table), _MAX_ROWS)]
    return _count_distinct(times) >= _MIN_DATES_TO_SPLIT_BY


def fill_missing_times(times: Array) -> Array:
    """Return the times with each missing or far-future one replaced by the oldest.

    Such a row is thereby kept, and is never tested as if it were the future.
    """
    is_unknown = np.isnan(times)
    if times.dtype.kind == "M":
        is_unknown |= far_future_mask(times)
    if not is_unknown.any():
        return times
    return np.where(is_unknown, times[~is_unknown].min(), times)


def _time_candidates(search: Search) -> Iterator[tuple[str, str, TimeFormat, Array]]:
    """Yield each header or `date(...)` expression that gives times, with its main header, its format and its times."""
    for name, column in search.columns.items():
        written_as = _plain_format(name, column)
        if written_as is None:
            continue
        times = column.to_numpy()
        has_parts = written_as == "years" and _is_time_of_row(name, written_as, times, search.truth[search.rows])
        if has_parts and (assembled := _assemble_date(search, name)):
            expression, dates = assembled
            yield expression, name, "dates", dates
        elif times.dtype.kind == "M" or _count_distinct(times) > 1:  # One number alone could be anything.
            yield name, name, written_as, times


def _plain_format(name: str, column: pd.Series) -> TimeFormat | None:
    """Return how a column writes times, or None. Numbered periods look like any count, so they need their header."""
    if column.dtype.kind == "f" and _names_group(name):
        return None
    written_as = time_format(column)
    if written_as not in (None, "periods"):
        return written_as
    if column.dtype.kind != "f":
        return None
    if _holds_serial_days(name, column):
        return "dates"
    if not named_like_period(name):
        return None
    words = header_words(name)
    cycle_length = max(_CYCLE_LENGTHS.get(word.removesuffix("of"), _MIN_CYCLE_LENGTH) for word in words)
    passes_cycle = column.max() > cycle_length
    if len(words) == 1 and passes_cycle:
        return "periods"
    order = row_order(column.to_numpy())
    return written_as if order == "sorted" or (order and passes_cycle) else None


def _names_group(header: str) -> bool:
    """Return whether a header names shops, customers or the like, whose numbers can pass for years or timestamps."""
    return header_suggests_group(header) and not header_suggests_time(header)


def _holds_serial_days(name: str, column: pd.Series) -> bool:
    """Return whether a column holds a spreadsheet's serial days. They look like salaries, so the header must agree."""
    if column.dtype.kind != "f" or not named_like_date(name):
        return False
    return bool(SERIAL_DATE_RANGE[0] <= column.min() <= column.max() <= SERIAL_DATE_RANGE[1])


def _assemble_date(search: Search, year: str) -> tuple[str, Array] | None:
    """Return the expression that makes dates of a year and the columns that go with it, and those dates, or None."""
    for expression in date_expressions(search.columns, year):
        with suppress(InputError):
            return expression, with_computed_dates(search.table, [expression]).times(expression)[search.rows]
    return None


def _is_time_of_row(header: str, written_as: TimeFormat, times: Array, truth: Array) -> bool:
    """Return whether some times say when the rows happened, and are not a feature of them."""
    is_missing_time = np.isnan(times)
    if header_matches(header, _ATTRIBUTE_PATTERN) or is_missing_time.mean() > _MAX_MISSING_SHARE:
        return False
    # A date that the outcome wrote stays a feature, where the check for target leakage finds it.
    if _reveals_outcome(pd.Series(times).rank(), is_missing_time, truth):
        return False
    if written_as == "periods" or row_order(times) or header_matches(header, _EVENT_PATTERN):
        return True

    years = np.sort(_as_years(times[~is_missing_time], written_as))
    middle_years = years[len(years) // 20 : len(years) - len(years) // 20]
    median_year = years[len(years) // 2]
    if written_as == "timestamps":
        return bool(median_year >= FIRST_CONVINCING_YEAR or named_like_date(header))
    # The waves of a survey may lie far apart, but fall in few years. A panel has as many rows in each year.
    rows_per_year = np.unique(middle_years.astype(int), return_counts=True)[1]
    is_panel = written_as == "years" and len(rows_per_year) > 2 and not np.ptp(rows_per_year[1:-1])
    (today,) = _as_years(np.array([now().date()], "datetime64[D]"), "dates")
    return bool((len(rows_per_year) <= _MAX_YEARS + 1 or is_panel) and median_year <= today)


def _as_years(times: Array, written_as: TimeFormat) -> Floats:
    """Return times in any format but numbered periods as years with a fraction."""
    if times.dtype.kind == "M":
        return np.asarray(1970 + times.astype("datetime64[s]").astype(float) / _SECONDS_PER_YEAR)
    largest = np.nanmax(times)
    if unit := detect_timestamp_unit(times):
        return unit.to_years(times)
    if written_as == "dates" and largest <= SERIAL_DATE_RANGE[1]:
        return np.asarray(1900 + times / 365.25)
    return np.asarray(times / 10 ** (len(str(int(largest))) - 4))  # A year, or a number such as 202403.


def _preference(header: str, written_as: TimeFormat, times: Array, *, is_excluded: bool) -> _Preference:
    return _Preference(
        is_excluded=is_excluded,
        is_secondary=header_matches(header, _SECONDARY_PATTERN),
        has_too_few_dates=_count_distinct(times) < _MIN_DATES_TO_SPLIT_BY,
        is_coarse=written_as in ("years", "periods"),
        lacks_event_header=not header_matches(header, _EVENT_PATTERN),
        is_unsorted=row_order(times) != "sorted",
        median_time=np.inf if written_as == "periods" else np.median(_as_years(times[~np.isnan(times)], written_as)),
    )


def _reveals_outcome(ranks: "pd.Series[float]", is_missing_time: Array, truth: Array) -> bool:
    """Return whether a time is missing according to the outcome, or separates two classes almost perfectly."""
    is_labelled = ~is_missing(truth)
    correlation = _correlation(pd.Series(is_missing_time[is_labelled]), pd.Series(truth[is_labelled]).rank())
    # A correlation between independent columns has a standard error of about 1 / √n.
    if abs(correlation) * is_labelled.sum() ** 0.5 > _LEAK_Z_SCORE:
        return True
    is_complete = is_labelled & ~is_missing_time
    labels = truth[is_complete]
    if truth.dtype.kind == "f" or len(np.unique(labels)) != 2:
        return False
    auc = Ranking.from_scores(ranks.to_numpy()[is_complete], labels == labels.max()).auc
    return bool(max(auc, 1 - auc) >= _LEAK_AUC)


def _count_distinct(times: Array) -> int:
    return len(np.unique(times[~np.isnan(times)]))


def _correlation(first: "pd.Series[float]", second: "pd.Series[float]") -> float:
    """Return Pearson's correlation, or 0 where it is undefined."""
    with np.errstate(all="ignore"):
        return float(np.nan_to_num(first.corr(second, min_periods=3)))
