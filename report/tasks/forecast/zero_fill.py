"""Adding a row of 0 for each period that has no row, as an export of sales needs when it lists only what was sold."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from report import limits
from report.errors import InputError
from report.stats.arrays import Array
from report.tasks.forecast.panel import Panel


@dataclass(frozen=True)
class ZeroFill:
    """A panel with added rows of 0, and where each of its rows came from."""

    panel: Panel
    source_rows: Array
    """The original row that each row copies its other columns from. An added row copies the latest of its series."""
    is_added: Array

    def is_constant_within_series(self, original_values: Array | pd.Series) -> bool:
        """Return whether a column of the original rows never changes within a series, so that added rows share it."""
        codes, _ = pd.factorize(original_values)
        continues_series = np.diff(self.panel.series[~self.is_added]) == 0
        return not np.diff(codes)[continues_series].any()

    def correct_date_columns(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return `frame` with the added rows corrected in the columns that depend on the date alone, such as holidays.

        In `frame`, each added row is a copy of its source row. In those columns it takes the value that another series
        has in the same period, if any series has a row there.
        """
        periods = self.panel.period
        original_rows = np.flatnonzero(~self.is_added)
        donor_by_period = np.full(periods.max() + 1, -1)
        donor_by_period[periods[original_rows]] = original_rows
        donors = donor_by_period[periods]
        rows_to_read = np.where(self.is_added & (donors >= 0), donors, np.arange(len(periods)))

        def correct(column: pd.Series) -> pd.Series:
            codes, _ = pd.factorize(column)
            depends_on_date_alone = (codes[original_rows] == codes[donors[original_rows]]).all()
            return column.iloc[rows_to_read].reset_index(drop=True) if depends_on_date_alone else column

        return pd.DataFrame({name: correct(frame[name]) for name in frame}, index=frame.index)


def fill_with_zeros(panel: Panel, excluded: Panel | None, *, to_the_end: bool) -> ZeroFill:
    """Add a 0 for each absent period, from each series' first row to its last, or with `to_the_end` to the table's end.

    `excluded` has the table's rows that the panel leaves out. Their periods stay unknown, and get no 0.
    """
    first_periods = panel.first_periods
    last_periods = panel.last_periods.max() if to_the_end else panel.last_periods
    lengths = last_periods - first_periods + 1
    n_rows = int(lengths.sum())
    if n_rows > limits.MAX_FILLED_ROWS:
        raise InputError(
            f"filling in the zeros would make {n_rows:,} rows, and the limit is {limits.MAX_FILLED_ROWS:,}. "
            "Sum the rows into longer periods, keep fewer rows with the key where, or look for a mistyped date."
        )

    # Lay out a row for every period of every series. Period p of series s is then in row `row_offsets[s] + p`.
    row_offsets = np.cumsum(lengths) - lengths - first_periods
    series = np.repeat(np.arange(panel.n_series, dtype=np.int32), lengths)
    periods = np.arange(n_rows) - row_offsets[series]
    is_added = np.ones(n_rows, dtype=bool)
    is_added[row_offsets[panel.series] + panel.period] = False
    source_rows = np.cumsum(~is_added) - 1

    if excluded is not None:
        periods_since_first = excluded.period - first_periods[excluded.series]
        is_inside_series = (periods_since_first >= 0) & (periods_since_first < lengths[excluded.series])
        has_excluded_row = np.zeros(n_rows, dtype=bool)
        has_excluded_row[(row_offsets[excluded.series] + excluded.period)[is_inside_series]] = True
        keep = ~(is_added & has_excluded_row)
        series = series[keep]
        periods = periods[keep]
        source_rows = source_rows[keep]
        is_added = is_added[keep]

    truth = np.where(is_added, 0.0, panel.truth[source_rows])
    return ZeroFill(Panel(series, periods, truth), source_rows, is_added)
