"""Joining a backtest, which is a table of forecasts made elsewhere, to the history. Its cutoffs are the windows.

The functions here pass on a data frame called `forecasts`, which is indexed by the backtest's rows and has the columns:

    series   the code of the history's series, or −1 if the history lacks it
    start    the first period that the forecast's cutoff has not seen
    step     how many periods after `start` the forecast is for, from 0 (the `step` of `Rows` counts from 1)
    row      the panel's row that holds the true value, or −1 if there is none
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from report.data import Table, label_key
from report.errors import InputError, quote_names
from report.predictions import to_moment
from report.stats.arrays import Array
from report.tasks.forecast.config import Backtest, ForecastKeys
from report.tasks.forecast.reading import PanelTable
from report.tasks.forecast.time_axis import read_backtest_times
from report.tasks.forecast.windows import PanelWindow, WindowCounts, split_windows


@dataclass(frozen=True)
class JoinedBacktest:
    """The windows that a backtest's cutoffs make, and counts of its forecasts that are not scored."""

    windows: list[PanelWindow]
    backtest_rows: list[Array]
    """The backtest's row for each row of each window."""
    n_unmatched: int
    """The number of forecasts for which the history has no true value."""
    n_outside_horizon: int
    """The number of forecasts further ahead than the horizon, or inside the gap."""
    n_before_first_window: int
    """The number of forecasts from cutoffs that are older than the first window."""
    gap: int
    """The lead time: the config's, or else the backtest's own."""
    is_ragged: bool
    """Whether no series has all the cutoffs, so that each counts back from its own last one."""


def join_backtest(backtest: Table, study_config: ForecastKeys, history: PanelTable) -> JoinedBacktest:
    """Match each forecast with its true value by series and time, and group the forecasts into windows by cutoff."""
    source = study_config.forecasts
    assert source is not None
    time_column = source.time or _find_column(backtest, study_config.time, "ds")
    series = _match_series(backtest, source, study_config, history.series_labels)
    forecasts = _locate_forecasts(backtest, series, source.cutoff, time_column, history)

    gap = _lead_time(forecasts, study_config)
    is_matched = forecasts["row"] >= 0
    is_in_horizon = (forecasts["step"] >= gap) & (forecasts["step"] < gap + study_config.horizon)
    scored = forecasts[is_matched & is_in_horizon]
    if scored.empty:
        raise InputError(
            "none of its forecasts can be scored: each lies inside validation.gap, "
            f"or more than {study_config.horizon} periods after it. Check horizon and validation.gap."
        )
    _check_no_repeats(scored, backtest, time_column)

    starts_by_series = scored.groupby("series")["start"]
    no_series_has_all_cutoffs = bool(starts_by_series.nunique().max() < scored["start"].nunique())
    is_ragged = no_series_has_all_cutoffs and "align" not in study_config.validation.model_fields_set
    starts = starts_by_series if is_ragged or study_config.validation.align == "series" else scored["start"]
    # The latest cutoff has an age of 1, the one before it 2, and so on.
    cutoff_ages = starts.rank(method="dense", ascending=False).astype(int)
    counts = _count_windows(int(cutoff_ages.max()), study_config)
    n_windows = counts.development + counts.test

    forecasts_by_age = scored.groupby(cutoff_ages)
    windows = []
    backtest_rows = []
    for age in range(n_windows, 0, -1):
        window_forecasts = forecasts_by_age.get_group(age).sort_values("row")
        windows.append(_make_window(window_forecasts, history.panel.n_series, is_test=age <= counts.test))
        backtest_rows.append(window_forecasts.index.to_numpy())
    return JoinedBacktest(
        windows,
        backtest_rows,
        n_unmatched=int((~is_matched).sum()),
        n_outside_horizon=int((is_matched & ~is_in_horizon).sum()),
        n_before_first_window=int((cutoff_ages > n_windows).sum()),
        gap=gap,
        is_ragged=is_ragged,
    )


def _find_column(backtest: Table, history_name: str, conventional_name: str) -> str:
    """Return the history's name for a column, unless the backtest has only the name from statsforecast and Prophet."""
    headers = {label_key(header) for header in backtest.names}
    if label_key(history_name) not in headers and label_key(conventional_name) in headers:
        return conventional_name
    return history_name


def _match_series(
    backtest: Table, source: Backtest, study_config: ForecastKeys, series_labels: list[tuple[str, ...]]
) -> Array:
    """Return the history's series code for each row of the backtest, or −1. Labels are compared in canonical form."""
    history_columns = study_config.series
    if not history_columns:
        return np.zeros(len(backtest), dtype=np.int64)
    if source.series:
        columns = source.series
    elif len(history_columns) == 1:
        columns = (_find_column(backtest, history_columns[0], "unique_id"),)
    else:
        columns = history_columns
    if len(columns) != len(history_columns):
        raise InputError(
            f"series names {len(columns)} columns here, and {len(history_columns)} in the study. "
            "Name the same number of columns in both."
        )

    backtest_keys = []
    for column in columns:
        labels = backtest.labels(column)
        # An empty cell has the code −1, which picks the final "".
        backtest_keys.append(np.array([*map(label_key, labels.categories), ""], dtype=object)[labels.codes])
    history_keys = pd.MultiIndex.from_tuples([tuple(map(label_key, labels)) for labels in series_labels])
    return np.asarray(history_keys.get_indexer(pd.MultiIndex.from_arrays(backtest_keys)))


def _locate_forecasts(
    backtest: Table, series: Array, cutoff_column: str, time_column: str, history: PanelTable
) -> pd.DataFrame:
    """Return the `forecasts` frame, with a row for each row of the backtest."""
    cutoffs = read_backtest_times(backtest, cutoff_column, history.axis, None)
    _, cutoff_codes = np.unique(cutoffs, return_inverse=True)
    forecast_ids = series * len(backtest) + cutoff_codes
    times = read_backtest_times(backtest, time_column, history.axis, forecast_ids)
    is_hindsight = ~(times > cutoffs)
    if is_hindsight.any():
        row_number = backtest.row_number(int(is_hindsight.argmax()))
        raise InputError(
            f"in {is_hindsight.sum():,} rows, starting with row {row_number}, the time is not after the cutoff, "
            "so they are not forecasts. Remove those rows."
        )

    periods = history.calendar.period_numbers(times)
    panel_rows = np.where(series >= 0, history.panel.row_at(np.maximum(series, 0), periods), -1)
    if not (panel_rows >= 0).any():
        raise InputError(
            "none of its rows matches a series and a time in the study's data. Check the keys series and time in both."
        )
    starts = _first_unseen_periods(cutoffs, history)
    return pd.DataFrame({"series": series, "start": starts, "step": periods - starts, "row": panel_rows})


def _first_unseen_periods(cutoffs: Array, history: PanelTable) -> Array:
    """Return the first period that each cutoff has not seen.

    That is the period after the cutoff's own, unless the history's next time after the cutoff is still in the cutoff's
    period. A cutoff on 15 March has not seen March if the history dates its months by their last day.
    """
    history_times = np.unique(history.axis.values)
    next_index = np.minimum(np.searchsorted(history_times, cutoffs, "right"), len(history_times) - 1)
    cutoff_periods = history.calendar.period_numbers(cutoffs)
    is_own_period_unseen = history.calendar.period_numbers(history_times[next_index]) == cutoff_periods
    return np.where(is_own_period_unseen, cutoff_periods, cutoff_periods + 1)


def _lead_time(forecasts: pd.DataFrame, study_config: ForecastKeys) -> int:
    """Return the number of periods between a cutoff and the first period that is scored.

    Raise an InputError if the config gives no lead time and the choice of one would decide which rows are scored.
    """
    if "gap" in study_config.validation.model_fields_set:
        return study_config.validation.gap
    horizon = study_config.horizon
    matched_steps = forecasts.loc[forecasts["row"] >= 0, "step"]
    first_step = max(int(matched_steps.min()), 0)
    last_step = int(matched_steps.max())
    if last_step < horizon:
        return 0
    if last_step - first_step < horizon:
        return first_step
    # Forecasts that all start right after their cutoff have no lead time, however far they reach.
    by_cutoff = forecasts.groupby(["series", "start"]).agg(first_step=("step", "min"), last_row=("row", "max"))
    has_any_match = by_cutoff["last_row"] >= 0
    if (by_cutoff.loc[has_any_match, "first_step"] <= 0).all():
        return 0
    raise InputError(
        f"its forecasts look from {first_step + 1} to {last_step + 1} periods ahead, which does not fit a horizon of "
        f"{horizon}. Write horizon = {last_step - first_step + 1} to score them all, or set validation.gap to the "
        "number of periods between a cutoff and the first period to score."
    )


def _check_no_repeats(forecasts: pd.DataFrame, backtest: Table, time_column: str) -> None:
    is_repeat = forecasts.duplicated(["series", "start", "row"])
    if is_repeat.any():
        repeated_times = backtest.times(time_column)[forecasts.index[is_repeat]]
        examples = quote_names(dict.fromkeys(to_moment(time) for time in repeated_times[:3]))
        raise InputError(
            f"{is_repeat.sum():,} rows repeat the series, cutoff and time of another row, "
            f"at times such as {examples}. Keep one of each."
        )


def _count_windows(n_cutoffs: int, study_config: ForecastKeys) -> WindowCounts:
    """Divide the cutoffs between development and test. If there is nothing to choose, all are tested by default."""
    n_development = study_config.validation.folds
    n_test = study_config.validation.test_windows
    if n_development is None:
        needs_margins = study_config.costs is not None and study_config.costs.is_asymmetric
        if n_test:
            n_development = n_cutoffs - n_test
        elif len(study_config.models) > 1 or needs_margins:
            n_development = split_windows(n_cutoffs, study_config).development
        else:
            n_development = 0
    if not n_test:
        n_test = n_cutoffs - n_development
    if n_development < 0 or n_test < 1 or n_development + n_test > n_cutoffs:
        raise InputError(
            f"it has {n_cutoffs} cutoffs, which is fewer than the windows that validation asks for. "
            "Lower folds or test_windows."
        )
    return WindowCounts(n_development, n_test)


def _make_window(forecasts: pd.DataFrame, n_series: int, *, is_test: bool) -> PanelWindow:
    """Return the window of some forecasts, which have one cutoff for each series and are sorted by `row`."""
    # A series with no forecast in this window lends its past up to the earliest cutoff.
    starts = np.full(n_series, forecasts["start"].min())
    starts[forecasts["series"]] = forecasts["start"]
    return PanelWindow(starts, forecasts["row"].to_numpy(), is_test)
