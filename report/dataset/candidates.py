"""Which columns could group the rows, and which could put them in order of time, judging by their values alone.

Nothing here reads a header or the outcome, and the work is linear in the columns. The thresholds are judgements. They
are loose, because a candidate still has to show that it matters.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from report.data import Table
from report.data.timestamps import detect_timestamp_unit
from report.errors import InputError
from report.runtime import now
from report.stats.arrays import Array, Floats, evenly_spaced_indices

TimeFormat = Literal["dates", "years", "timestamps", "periods"]
"""How a column writes times. Timestamps count from 1970, and periods are any other evenly stepped whole numbers."""

# A long table is searched in stretches of adjacent rows, which still show how the rows were sorted.
_N_STRETCHES = 50
_STRETCH_ROWS = 1000

# Where a smaller share of the rows repeats a value, too little can leak to matter.
_MIN_REPEATED_SHARE = 0.02
# Customers make many small groups, whereas categories make a few large ones.
_MIN_SMALL_GROUPS = 100
_MAX_MEAN_SMALL_GROUP_SIZE = 12
# In a table that is sorted by a column, this share of the rows that could follow one with the same value do so.
_MIN_BLOCK_SHARE = 0.8
# A value that starts more blocks than this, on average, is part of a cycle.
_MAX_BLOCKS_PER_VALUE = 3
# Rows that are drawn at random give the groups sizes whose variance is at least their mean. A design gives far less.
_MAX_DESIGNED_DISPERSION = 0.3
# This matches C00417, a hash or an email address, but not the words of a category.
_CODE_PATTERN = r"[^\s\d]*\d\S*|\S+@\S+"
_MIN_CODE_SHARE = 0.9
_MAX_TEXTS = 200
_MIN_MEAN_SIZE_TO_SHOW_CROWDING = 3

# Evenly spread values are within this Kolmogorov distance of a uniform distribution. A bell curve is just beyond it.
_MAX_DISTANCE_FROM_UNIFORM = 0.18
# Serial numbers and numbered periods may skip a few numbers.
_MIN_SHARE_OF_USUAL_STEPS = 0.8
_MIN_PERIODS = 4
# Rows are sorted by a column if its ranks correlate this much with their positions.
_MIN_SORTED_CORRELATION = 0.9
_MAX_RANKED_ROWS = 500
# In runs of four periods, three of four changes are rises. In rows of any other order, about half are.
_MIN_RISING_SHARE = 0.7
_MIN_CHANGES_IN_RUNS = 50

_FIRST_YEAR = 1600


@dataclass(frozen=True)
class RepeatingCode:
    """A column of texts or whole numbers that repeat."""

    name: str
    codes: Array
    """Each row's position among the `values`, or −1 if it is blank."""
    values: pd.Index
    """The different values, in order."""

    @property
    def is_number(self) -> bool:
        return self.values.dtype.kind == "f"

    @cached_property
    def sizes(self) -> Array:
        """The number of rows that have each value."""
        return np.bincount(self.codes[self.codes >= 0])

    @property
    def has_small_groups(self) -> bool:
        """Whether there are many values, with a few rows each."""
        return bool(len(self.sizes) >= _MIN_SMALL_GROUPS and self.sizes.mean() <= _MAX_MEAN_SMALL_GROUP_SIZE)

    @cached_property
    def is_collected_by_value(self) -> bool:
        """Whether the rows of each value are adjacent, or all values have about as many rows.

        Either shows that the table was put together one value at a time, so that more rows would bring new values.
        """
        # Each value has its first row by definition, so only the further rows are left to chance.
        has_equal_sizes = self.sizes.var() < _MAX_DESIGNED_DISPERSION * (self.sizes.mean() - 1)
        return bool(self._comes_in_blocks or has_equal_sizes)

    @property
    def is_cyclic(self) -> bool:
        """Whether the rows come in blocks whose values return again and again, as the day of the month does."""
        return self._comes_in_blocks and self._n_blocks > _MAX_BLOCKS_PER_VALUE * len(self.sizes)

    @cached_property
    def _n_blocks(self) -> int:
        """The number of runs of adjacent rows with one value."""
        return int(np.count_nonzero(np.diff(self.codes[self.codes >= 0]))) + 1

    @property
    def _comes_in_blocks(self) -> bool:
        n_rows = self.sizes.sum()
        n_adjacent = n_rows - self._n_blocks
        n_by_chance = (self.sizes**2).sum() / n_rows - 1
        n_if_sorted = n_rows - len(self.sizes)
        return bool(n_adjacent - n_by_chance >= _MIN_BLOCK_SHARE * (n_if_sorted - n_by_chance))

    @cached_property
    def is_written_as_code(self) -> bool:
        """Whether the values are texts such as `C00417`, and not words, or are numbers that could be in any order.

        The rows of a count or an amount crowd at its low end or in its middle, whereas those of a code do not.
        """
        if self.is_number:
            # Codes may have gaps of any size. But where values seldom repeat, only the gaps show the crowding.
            seldom_repeats = self.sizes.mean() < _MIN_MEAN_SIZE_TO_SHOW_CROWDING
            positions = self.values.to_numpy() if seldom_repeats else np.arange(len(self.sizes), dtype=float)
            return _is_evenly_spread(positions, self.sizes)
        texts = self.values[evenly_spaced_indices(len(self.values), _MAX_TEXTS)].astype(str)
        return bool(np.mean(texts.str.fullmatch(_CODE_PATTERN)) > _MIN_CODE_SHARE)

    @property
    def is_numbered_in_turn(self) -> bool:
        """Whether the values are numbers that could be in any order, and skip hardly any."""
        if not (self.is_number and self.is_written_as_code):
            return False
        return bool(np.mean(np.diff(self.values) == 1) >= _MIN_SHARE_OF_USUAL_STEPS)

    @cached_property
    def may_be_quantity(self) -> bool:
        """Whether the values are numbers, other than the serial numbers of many small groups."""
        if not self.is_number:
            return False
        is_serial = self.has_small_groups and self.is_collected_by_value
        return not (is_serial and _is_evenly_spread(self.values.to_numpy(), self.sizes))


def searched_rows(n_rows: int) -> Array:
    """Return the positions of the rows to search: all of a short table, or evenly spaced stretches of a long one."""
    if n_rows <= _N_STRETCHES * _STRETCH_ROWS:
        return np.arange(n_rows)
    starts = evenly_spaced_indices(n_rows - _STRETCH_ROWS + 1, _N_STRETCHES)
    return np.asarray(starts[:, None] + np.arange(_STRETCH_ROWS)).ravel()


def readable_columns(table: Table, names: Iterable[str]) -> Iterator[tuple[str, pd.Series]]:
    """Yield each name with its column. A column that the study does not use may be malformed, and is then skipped."""
    for name in names:
        with suppress(InputError):
            yield name, table.feature(name)


def ordering_columns(table: Table, names: Iterable[str]) -> list[str]:
    """Return those of the named columns that could order the rows in time: dates, years, timestamps or periods."""
    sample = table.take(searched_rows(len(table)))
    return [name for name, column in readable_columns(sample, names) if time_format(column)]


def as_repeating_code(name: str, column: pd.Series, *, min_values: int, searched_share: float) -> RepeatingCode | None:
    """Return the column as a repeating code, or None if it is none or is mostly blank.

    The column holds the share `searched_share` of the table's rows, and so shows about that share of the repeats.
    """
    is_text = column.dtype.kind == "O"
    if not (is_text or (column.dtype.kind == "f" and _are_whole(column.to_numpy()))):
        return None
    codes, values = pd.factorize(column, sort=True)
    n_filled = np.count_nonzero(codes >= 0)
    n_repeats = n_filled - len(values)
    if len(values) < min_values or 2 * n_filled < len(codes):
        return None
    if n_repeats < _MIN_REPEATED_SHARE * searched_share * n_filled:
        return None
    return RepeatingCode(name, codes, values)


def time_format(column: pd.Series) -> TimeFormat | None:
    """Return the way in which a column's values could be times, or None if they could not.

    >>> time_format(pd.Series([1998.0, 1998.25, 2003.5]))
    'years'
    >>> time_format(pd.Series([1.7e9, 1.71e9]))
    'timestamps'
    """
    if column.dtype.kind == "M":
        return "dates"
    if column.dtype.kind != "f":
        return None
    numbers = column.to_numpy()
    numbers = numbers[~np.isnan(numbers)]
    if not len(numbers):
        return None
    low = numbers.min()
    high = numbers.max()
    year_after_next = now().year + 2
    if low >= _FIRST_YEAR and high < year_after_next:
        return "years"
    if detect_timestamp_unit(numbers):
        return "timestamps"
    if not _are_whole(numbers):
        return None
    if _are_packed_dates(numbers, year_after_next):
        return "dates"
    return "periods" if _are_numbered_periods(numbers) else None


def row_order(times: Array) -> Literal["sorted", "in_runs"] | None:
    """Return whether the rows are sorted by some numbers or dates, in either direction, or rise in long runs, or None.

    Each entity of a panel makes one run.

    >>> row_order(np.tile([1.0, 2.0, 3.0, 4.0, 5.0], 20))
    'in_runs'
    """
    times = times[~np.isnan(times)].astype(float)
    steps = np.diff(times)
    n_changes = np.count_nonzero(steps)
    if not n_changes:
        return None
    ranks = pd.Series(times[evenly_spaced_indices(len(times), _MAX_RANKED_ROWS)]).rank().to_numpy()
    if np.ptp(ranks) and abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) > _MIN_SORTED_CORRELATION:
        return "sorted"
    rising_share = np.count_nonzero(steps > 0) / n_changes
    if n_changes >= _MIN_CHANGES_IN_RUNS and max(rising_share, 1 - rising_share) >= _MIN_RISING_SHARE:
        return "in_runs"
    return None


def _are_whole(numbers: Floats) -> bool:
    return not (numbers > np.floor(numbers)).any()


def _are_packed_dates(numbers: Floats, year_after_next: int) -> bool:
    """Return whether all the numbers are months such as 202403, or all are days such as 20240331."""
    if numbers.min() < 1900_01:
        return False
    if numbers.min() > 1900_01_00:
        numbers, days = np.divmod(numbers, 100)
        if days.min() < 1 or days.max() > 31:
            return False
    years, months = np.divmod(numbers, 100)
    return bool(years.max() < year_after_next and months.min() >= 1 and months.max() <= 12)


def _are_numbered_periods(numbers: Floats) -> bool:
    """Return whether whole numbers go up in equal steps, and have rows all along their range."""
    values, sizes = np.unique(numbers, return_counts=True)
    if len(values) < _MIN_PERIODS:
        return False
    steps = np.diff(values)
    return bool(np.mean(steps == steps.min()) >= _MIN_SHARE_OF_USUAL_STEPS and _is_evenly_spread(values, sizes))


def _is_evenly_spread(values: Floats, sizes: Array) -> bool:
    """Return whether the rows cover the range of the sorted `values` evenly. A quantity thins out towards its ends."""
    share_of_rows = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    step = np.ptp(values) / (len(values) - 1)
    share_of_range = (values - values[0] + step / 2) / (np.ptp(values) + step)
    return bool(np.abs(share_of_rows - share_of_range).max() <= _MAX_DISTANCE_FROM_UNIFORM)
