"""The calendar of a study's rows: their periods, and those whose outcome is still pending."""

from datetime import timedelta

import numpy as np

from report.cases.columns import named_like_date
from report.cases.profile import Lateness, date_columns, lateness
from report.config.study import Period, TableStudy
from report.data import Table, read
from report.errors import InputError
from report.measure.arrays import Array

_FEWEST_MISSING = 5


def dates_of(table: Table, period: Period) -> Array:
    dates = table.times(period.column)
    if dates.dtype.kind != "M":
        raise InputError(f"{period.column!r} holds numbers, such as {dates[0]:g}. Name a column of dates.")
    return dates


def pending(whole: Table, table: Table, period: Period | None) -> Array:
    """Rows within `label_delay` of the newest date in the whole table, whatever `where` kept of it."""
    if period is None or period.label_delay is None:
        return np.zeros(len(table), dtype=bool)
    dates, every = dates_of(table, period), dates_of(whole, period)
    if period.label_delay % timedelta(days=1):  # Whole days are those of the wall clock, however many hours they have.
        dates, every = table.instants(period.column), whole.instants(period.column)
    waiting: Array = dates > np.fmax.reduce(every) - np.timedelta64(period.label_delay)
    if waiting.all():
        raise InputError("every row is within label_delay of the newest date. Shorten it, or export older rows too.")
    return waiting


def first_days(dates: Array, every: str) -> Array:
    """The first day of each date's period. Weeks start on Monday."""
    days = dates.astype("datetime64[D]")
    if every == "week":
        return np.asarray(days - (days.view(np.int64) + 3) % 7)
    months = {"month": 1, "quarter": 3, "year": 12}.get(every)
    if months is None:
        return days
    count = dates.astype("datetime64[M]")
    return np.asarray((count - count.view(np.int64) % months).astype("datetime64[D]"))


def last_day(first: np.datetime64, every: str) -> np.datetime64:
    longest = {"day": 1, "week": 7, "month": 31, "quarter": 92, "year": 366}[every]
    return np.datetime64(
        first_days(np.array([first + np.timedelta64(longest, "D")]), every)[0] - np.timedelta64(1, "D")
    )


def late_labels(table: Table, study: TableStudy, missing: Array, kept: Array | None) -> Lateness | None:
    """By the study's own time column, or else by any column of dates. `kept` is what `table` holds of the source."""
    named = study.period.column if study.period else study.validation.time
    columns = [named] if named else date_columns(table)
    if not columns and np.count_nonzero(missing) >= _FEWEST_MISSING:
        table = read(study.data, (study.target,), also=named_like_date)
        table = table if kept is None else table.take(kept)
        columns = date_columns(table) if len(table) == len(missing) else []
    found = [late for column in columns if (late := lateness(column, table.times(column), missing))]
    return max(found, key=lambda late: late.newest_missing / late.newest, default=None)
