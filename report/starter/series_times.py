"""The ways in which a table may number the periods of a series: dates, years with their months, or plain numbers."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from report.data import Table, parse_expression
from report.dataset.candidates import time_format
from report.dataset.date_parts import date_expressions, quarter_expressions, quote_header
from report.dataset.headers import header_suggests_group, header_suggests_time
from report.errors import InputError
from report.runtime import now
from report.stats.arrays import Array
from report.tasks.forecast.time_notation import SERIAL_DATES, WHOLE_YEARS, infer_notation, read_times

# The limits are judgements. Periods are seldom numbered from so high, whereas the years of the last century are.
_MIN_TWO_DIGIT_YEAR = 45
# Only so many columns of each sort are tried, which keeps the search linear in the columns.
_MAX_COLUMNS_PER_SORT = 6


@dataclass(frozen=True)
class PossibleTime:
    """One way to give each row its period."""

    text: str
    """A header or a `date(...)` expression, as the config's `time`."""
    columns: tuple[str, ...]
    """The columns that it reads. A year comes first."""
    times: Array
    is_plain: bool
    """The values can hardly be anything but times. Otherwise they could also number or measure something else."""
    note: str = ""
    """A sentence on how numbers were read as dates."""


def possible_times(table: Table, columns: Mapping[str, pd.Series]) -> Iterator[PossibleTime]:
    """Yield the ways in which `columns` could give the time. Dates come before years, and numbered periods last."""
    dated = []
    years = {}
    numbered = []
    for name, column in columns.items():
        if column.dtype.kind == "M":
            dated.append(PossibleTime(name, (name,), table.times(name), is_plain=True))
        elif table.kind(name) == "number" and (header_suggests_time(name) or not header_suggests_group(name)):
            with suppress(InputError):
                time = _read_numbers(table, name)
                if infer_notation(column.to_numpy()) == WHOLE_YEARS:
                    years[name] = time
                elif time.times.dtype.kind == "M":
                    dated.append(time)
                elif _may_number_periods(name, column):
                    numbered.append(time)
    numbered.sort(key=lambda time: not header_suggests_time(time.text))
    numbered = numbered[:_MAX_COLUMNS_PER_SORT]

    yield from dated[:_MAX_COLUMNS_PER_SORT]
    for name, time in islice(years.items(), _MAX_COLUMNS_PER_SORT):
        yield from _with_parts_of_year(table, columns, name, quote_header(name), note="")
        yield time
    for name in islice(filter(lambda name: _may_be_short_year(columns[name]), columns), _MAX_COLUMNS_PER_SORT):
        yield from _from_short_year(table, columns, name)
    yield from numbered


def _read_numbers(table: Table, name: str) -> PossibleTime:
    """Return a column of numbers as a forecast would read it."""
    numbers = table.times(name)
    notation = infer_notation(numbers)
    if notation is None:
        return PossibleTime(name, (name,), numbers, is_plain=False)
    # Serial dates that skip no day look like any serial number.
    is_plain = notation != SERIAL_DATES or bool((np.diff(np.unique(numbers)) > 1).any()) or header_suggests_time(name)
    note = f"Its numbers are read as {notation.description}."
    return PossibleTime(name, (name,), read_times(table, name, notation).local, is_plain, note)


def _may_number_periods(name: str, column: pd.Series) -> bool:
    is_whole = not (column % 1 > 0).any()
    return is_whole and (header_suggests_time(name) or time_format(column) == "periods")


def _may_be_short_year(column: pd.Series) -> bool:
    """Return whether a column holds two-digit numbers that follow one another, perhaps from 99 round to 0."""
    if column.dtype.kind != "f" or not 0 <= column.min() < column.max() <= 99 or (column % 1 > 0).any():
        return False
    years = np.unique(_full_years(column.dropna().to_numpy()))
    return bool(np.ptp(np.diff(years)) == 0)


def _full_years(short_years: Array) -> Array:
    """Return two-digit years as the latest years that have begun."""
    last_year = now().year
    return np.asarray(last_year - (last_year - short_years) % 100)


def _from_short_year(table: Table, columns: Mapping[str, pd.Series], name: str) -> Iterator[PossibleTime]:
    """Yield the dates that a two-digit year gives. A low number counts as a year only beside a month or a quarter."""
    short_years = columns[name].dropna().to_numpy()
    years = _full_years(short_years)
    first_year = int(years.min())
    header = quote_header(name)
    if np.ptp(years - short_years):
        expression = f"{first_year} + ({header} + {100 - first_year % 100}) % 100"
    else:
        expression = f"{first_year // 100 * 100} + {header}"
    note = f"Its two-digit numbers are taken for the years {first_year} to {years.max():.0f}, which is a guess."

    yield from _with_parts_of_year(table, columns, name, expression, note=note)
    if first_year % 100 >= _MIN_TWO_DIGIT_YEAR and len(np.unique(years)) < 100 - _MIN_TWO_DIGIT_YEAR:
        text = f"date({expression}, 1, 1)"
        with suppress(InputError):
            yield PossibleTime(text, (name,), _evaluate(table, text), is_plain=False, note=note)


def _with_parts_of_year(
    table: Table, columns: Mapping[str, pd.Series], year: str, year_expression: str, *, note: str
) -> Iterator[PossibleTime]:
    """Yield the dates that the column `year` gives together with a month, a month and a day, or a quarter.

    `note` is empty unless the century is a guess.
    """
    expressions = [
        *date_expressions(columns, year, year_expression),
        *quarter_expressions(columns, year, year_expression),
    ]
    for text in expressions:
        with suppress(InputError):
            names = parse_expression(text).columns
            if not _names_entities(columns[names[1]], columns[year]):
                yield PossibleTime(text, names, _evaluate(table, text), is_plain=not note, note=note)


def _names_entities(part: pd.Series, year: pd.Series) -> bool:
    """Return whether a supposed month is more likely the number of one of 12 firms, each with its block of rows."""
    if header_suggests_time(str(part.name)) or part.dtype.kind == "O":
        return False
    n_part_changes, n_year_changes = (np.count_nonzero(np.diff(column.to_numpy())) for column in (part, year))
    return header_suggests_group(str(part.name)) or bool(2 * n_part_changes < n_year_changes)


def _evaluate(table: Table, expression: str) -> Array:
    return parse_expression(expression).values(table).to_numpy()
