"""Periods for which a series has no row."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from report import limits
from report.cases.forecast.panel import Panel
from report.errors import InputError
from report.measure.arrays import Array


def share_absent(panel: Panel, unusable: Panel | None) -> float:
    """Of the periods between each series' first row and its last. Those with an `unusable` row are not absent."""
    first, last = panel.position[panel.firsts], panel.position[panel.lasts]
    present = len(panel.truth)
    if unusable:
        inside = (unusable.position > first[unusable.series]) & (unusable.position < last[unusable.series])
        present += int(np.count_nonzero(inside & (panel.at(unusable.series, unusable.position) < 0)))
    return max(1 - present / float((last - first + 1).sum()), 0.0)


@dataclass(frozen=True)
class Filled:
    panel: Panel
    source: Array
    """For each row, the latest row of the table in its series: itself, unless it is `added`."""
    added: Array

    def repeated(self, values: Array | pd.Series) -> bool:
        """Whether a column of the table's own rows is the same throughout each series, so that added rows have it."""
        codes, series = pd.factorize(values)[0], self.panel.series[~self.added]
        return not np.diff(codes)[np.diff(series) == 0].any()

    def by_period(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`frame` has repeated rows. A column that goes by the date, such as a holiday, comes from another series."""
        position, own = self.panel.position, np.flatnonzero(~self.added)
        donors = np.full(position.max() + 1, -1)
        donors[position[own]] = own
        taken = np.where(self.added & (donors[position] >= 0), donors[position], np.arange(len(position)))

        def mended(column: pd.Series) -> pd.Series:
            codes = pd.factorize(column)[0]
            dated = (codes[own] == codes[donors[position[own]]]).all()
            return column.iloc[taken].reset_index(drop=True) if dated else column

        return pd.DataFrame({name: mended(frame[name]) for name in frame}, index=frame.index)


def with_zeros(panel: Panel, unusable: Panel | None, *, to_the_end: bool) -> Filled:
    """From each series' first row. A period whose row is `unusable` stays unknown."""
    first, last = panel.position[panel.firsts], panel.position[panel.lasts]
    lengths = (last.max() if to_the_end else last) - first + 1
    if (size := int(lengths.sum())) > limits.FILLED_ROWS:
        raise InputError(
            f"the zeros would make {size:,} rows, and the limit is {limits.FILLED_ROWS:,}. Sum the rows into longer "
            "periods, keep fewer with where, or look for a stray date."
        )
    series = np.repeat(np.arange(panel.count, dtype=np.int32), lengths)
    shifts = np.cumsum(lengths) - lengths - first
    position, added = np.arange(size) - shifts[series], np.ones(size, dtype=bool)
    added[shifts[panel.series] + panel.position] = False
    source, kept = np.cumsum(~added) - 1, np.ones(size, dtype=bool)
    if unusable:
        steps = unusable.position - first[unusable.series]
        kept[(shifts[unusable.series] + unusable.position)[(steps >= 0) & (steps < lengths[unusable.series])]] = False
        series, position, source, added = (column[kept | ~added] for column in (series, position, source, added))
    return Filled(Panel(series, position, np.where(added, 0.0, panel.truth[source])), source, added)
