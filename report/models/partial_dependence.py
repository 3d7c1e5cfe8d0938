"""The predictions behind partial dependence: a model's mean output when one feature is set to each of a few values.

The method is from Friedman, "Greedy function approximation: a gradient boosting machine" (2001), and the figures are
those of scikit-learn's `partial_dependence` with `method="brute"`. That routine calls the model once for each value,
which takes about twenty times as long as the one call here, and before version 1.7 it cannot be given the values.
"""

import pickle
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from report.dataset.profile import may_be_personal
from report.models.fitting import FoldFit, run_reproducibly
from report.models.predicting import predict
from report.stats.arrays import Array, Floats
from report.stats.rounding import MIN_PUBLISHED_ROWS, round_number_between

# Both are judgements of what a small panel can show.
_MAX_NUMBERS = 10
_MAX_CATEGORIES = 6


def holds_numbers(column: "pd.Series[Any]") -> bool:
    """Return whether a feature holds numbers, as against dates, categories or true and false."""
    return column.dtype.kind in "fiu"


def choose_grid(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Return the values at which to evaluate a feature, in the column's own type. None gives away a single row's."""
    known = column.dropna()
    if holds_numbers(known):
        numbers = known.to_numpy(float)
        return pd.Series(_numeric_grid(numbers[np.isfinite(numbers)])).astype(column.dtype)
    if known.dtype.kind == "M" and len(known):
        return _date_grid(pd.DatetimeIndex(known.tolist())).astype(column.dtype)
    return _commonest_categories(known)


def _date_grid(moments: pd.DatetimeIndex) -> "pd.Series[Any]":
    """Return the days of `_numeric_grid`, each at midnight in the time zone of the `moments`."""
    day_numbers = moments.tz_localize(None).to_numpy().astype("datetime64[D]").astype(float)
    days = pd.DatetimeIndex(_numeric_grid(day_numbers).astype(np.int64).astype("datetime64[D]"))
    is_summer_time = np.ones(len(days), dtype=bool)  # In a few zones the clocks change at midnight.
    return pd.Series(days.tz_localize(moments.tz, ambiguous=is_summer_time, nonexistent="shift_forward"))


def _numeric_grid(values: Floats) -> Floats:
    """Return a round number from the middle of each of up to ten bins, which hold equal numbers of the values.

    A bin has at least `MIN_PUBLISHED_ROWS` values. Whole numbers get a grid of whole numbers.

    >>> _numeric_grid(np.arange(100) ** 2 / 7).tolist()
    [20.0, 100.0, 400.0, 700.0, 1100.0]
    """
    distinct, counts = np.unique(values, return_counts=True)
    # A value that most rows share, such as 0, would otherwise take up every bin.
    capped_counts = np.minimum(counts, max(len(values) // _MAX_NUMBERS, MIN_PUBLISHED_ROWS))
    is_common = counts >= MIN_PUBLISHED_ROWS
    if len(distinct) <= _MAX_NUMBERS and np.count_nonzero(is_common) > 1:
        return np.asarray(distinct[is_common])
    n_bins = min(capped_counts.sum() // MIN_PUBLISHED_ROWS, _MAX_NUMBERS)
    if not n_bins:
        return np.empty(0)

    points = []
    for bin_values in np.array_split(np.repeat(distinct, capped_counts), n_bins):
        low, high = np.quantile(bin_values, [0.25, 0.75], method="nearest")
        if low < high:
            points.append(round_number_between(low, high))
        elif low in distinct[is_common]:
            points.append(low)
    is_whole = np.array_equal(distinct, distinct.round())
    return np.unique(np.round(points) if is_whole else points)


def _commonest_categories(known: "pd.Series[Any]") -> "pd.Series[Any]":
    """Return the commonest values that may be published, in alphabetical order."""
    labels = [str(value) for value in known]
    publishable = [
        label
        for label, count in Counter(labels).most_common()
        if count >= MIN_PUBLISHED_ROWS and not may_be_personal(label)
    ]
    return known.iloc[[labels.index(label) for label in sorted(publishable[:_MAX_CATEGORIES])]]


def predict_on_grids(fit: FoldFit, rows: pd.DataFrame, grids: Mapping[str, "pd.Series[Any]"]) -> dict[str, Array]:
    """Return, by feature, the outputs for `rows` with that feature set to each value of its grid.

    The first axis of each array is the grid's, and the second the rows'. A third has the classes, if there are several.
    """
    n_rows = len(rows)
    blocks = []
    for name, grid in grids.items():
        block = rows.iloc[np.tile(np.arange(n_rows), len(grid))].reset_index(drop=True)
        block[name] = grid.repeat(n_rows).reset_index(drop=True)
        blocks.append(block)
    with run_reproducibly(fit.recipe):
        outputs = predict(fit.recipe, pickle.loads(fit.pickled), pd.concat(blocks, ignore_index=True))

    block_outputs = np.split(outputs, np.cumsum([len(block) for block in blocks])[:-1])
    return {
        name: output.reshape(-1, n_rows, *output.shape[1:]) for name, output in zip(grids, block_outputs, strict=True)
    }
