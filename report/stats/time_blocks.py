"""Cutting dated rows into a few consecutive blocks of time.

Rows that are close in time share shocks, so they are not independent. The totals of a few long blocks nearly are, and
a t interval over those totals allows for the dependence without modelling it.

References
----------
Ibragimov, R. and Müller, U. K. (2010). t-statistic based correlation and heterogeneity robust inference. Journal of
Business & Economic Statistics 28(4).
"""

from itertools import pairwise

import numpy as np

from report.stats.arrays import Array
from report.stats.rounding import MIN_PUBLISHED_ROWS

N_TIME_BLOCKS = 6
"""The number of blocks. A judgement: fewer, longer blocks outlast more of a lasting shock, but give a wider t."""

MIN_DATES = 3
"""The fewest dates to make blocks of. The t interval is valid from two blocks up, but on two it proves very little."""


def covers_few_dates(times: Array) -> bool:
    """Return whether `times` fall on too few dates to show how a saving changes from one date to the next."""
    return _count_distinct(_date_codes(times)) < MIN_DATES


def assign_time_blocks(times: Array) -> Array | None:
    """Return each row's block of time, numbered from 0, or None if there are too few distinct times.

    The blocks have about as many rows each. From three days up no day is cut, since its rows share its shocks. Rows on
    one or two days are cut by their time of day.

    >>> assign_time_blocks(np.arange(12)).tolist()
    [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]
    """
    if not len(times):
        return None
    date_codes = _date_codes(times)
    if _count_distinct(date_codes) < MIN_DATES:  # Each time of day then counts as a date.
        date_codes = np.unique(times, return_inverse=True)[1]
    rows_per_date = np.bincount(date_codes)
    has_rows = rows_per_date > 0
    n_dates = int(np.count_nonzero(has_rows))
    if n_dates < MIN_DATES:
        return None

    middle_rows = np.cumsum(rows_per_date) - rows_per_date / 2
    block_of_date = middle_rows * N_TIME_BLOCKS // len(times)
    if len(np.unique(block_of_date[has_rows])) < N_TIME_BLOCKS:
        # A few dates hold most rows and leave some blocks empty, so the blocks get equal numbers of dates instead.
        date_ranks = np.cumsum(has_rows) - 1
        block_of_date = date_ranks * min(N_TIME_BLOCKS, n_dates) // n_dates
    return block_of_date.astype(np.int8)[date_codes]


def cut_into_periods(times: Array, max_periods: int) -> list[Array]:
    """Return the positions of the rows of up to `max_periods` consecutive periods with about as many rows each.

    No day is cut, and a period with too few rows to publish joins a neighbour. With too few rows in all there is none.

    >>> [len(positions) for positions in cut_into_periods(np.repeat([2001, 2002, 2003], [5, 100, 100]), 5)]
    [105, 100]
    """
    n_rows = len(times)
    if n_rows < MIN_PUBLISHED_ROWS:
        return []
    date_codes = _date_codes(times)
    rows_per_date = np.bincount(date_codes)
    rows_before_date = np.cumsum(rows_per_date) - rows_per_date
    period_of_date = (rows_before_date + rows_per_date / 2) * max_periods // n_rows

    first_dates = [0]
    for date in (np.flatnonzero(np.diff(period_of_date)) + 1).tolist():
        n_since_cut = rows_before_date[date] - rows_before_date[first_dates[-1]]
        if min(n_since_cut, n_rows - rows_before_date[date]) >= MIN_PUBLISHED_ROWS:
            first_dates.append(date)
    bounds = pairwise([*first_dates, len(rows_per_date)])
    return [np.flatnonzero((date_codes >= first) & (date_codes < end)) for first, end in bounds]


def _date_codes(times: Array) -> Array:
    """Return a code for each row's calendar day or numbered period. Later ones have higher codes."""
    if times.dtype.kind != "M":
        return np.unique(times, return_inverse=True)[1]
    days = times.astype("datetime64[D]").view(np.int64)
    return np.asarray(days - days.min())


def _count_distinct(codes: Array) -> int:
    return int(np.count_nonzero(np.bincount(codes)))
