"""Detecting a table whose rows are plainly not one case each, and the config key that would say so.

A row may stand for many cases (`weight`, `count`), or many rows may make one case (`case`, `events`). Both `init` and
`build` ask here. The rules are this project's own heuristics. Their thresholds are judgements on the strict side,
because a detection fails a check. docs/simulations.md measures the checks on planted faults and on sound tables.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from report.data import Table
from report.dataset.headers import header_matches, header_suggests_group, header_suggests_time
from report.dataset.periods import to_days
from report.errors import InputError
from report.predictions.cases import factorize_keys, first_row_indices
from report.stats.arrays import Array, Floats, evenly_spaced_indices

_WEIGHT_PATTERN = (
    r"\b(weights?|wts?|wgts?|w|[sp]w|[psf]weight|ipw|pes|pesos?|ponder\w*|factor|multiplier|expansion|elevaci\w*)\b"
)
_SAMPLING_PATTERN = r"sampl|survey|design|invers|\bipw\b|[ps]weight|ponder|expansion|elevaci|mostr|muestr"
_COUNT_PATTERN = (
    r"^((n|num|number|nr|no|total|row|nombre|numero) )?(of |de )?(n|count|counts|cnt|freq|frequency|cases|obs"
    r"|observations|rows|records|total|size|casos|recuento|recompte|frecuencia|frequencia)$|^(n|num|count) \w+s$"
)
_TIME_STEP_PATTERN = r"cycle|step|^t$|hour"

# These limits bound the time that the search takes on a large table.
_MAX_ROWS = 200_000
_MAX_IDENTIFIER_COLUMNS = 4
_MAX_TIME_COLUMNS = 3

# In a table with so few other columns, one may be a count whatever its header.
_MAX_NARROW_TABLE_COLUMNS = 3
# This is far above the usual 2 because several columns are tested.
_MIN_Z_SCORE = 4

# Sample weights differ between the classes. Those of a stratified sample take few values, and differ more.
_MIN_ROWS_PER_CLASS = 10
_MIN_WEIGHT_RATIO = 1.2
_MAX_STRATA = 10
_MIN_STRATIFIED_WEIGHT_RATIO = 2.5

# In a table of counts, enough cells must occur with several classes. Without a telling header, some count is large.
_MIN_MIXED_CELL_SHARE = 0.25
_MIN_MIXED_CELLS = 4
_MIN_LARGEST_COUNT = 10

# The rows of a case repeat its identifier, and almost never disagree on the outcome although chance would have them.
_MIN_REPEATED_SHARE = 0.02
_MIN_CHANCE_DISAGREEMENTS = 15
_MIN_RATIO_OF_CHANCE_TO_OBSERVED = 50
_MIN_COPIED_SCORE_SHARE = 0.995
_MIN_CASE_SIZE_RATIO = 1.15

# Events need timelines of some length, with hardly any tied times, and enough runs of positives to compare.
_MIN_ROWS_PER_TIMELINE = 8
_MIN_ADVANCING_SHARE = 0.98
_MIN_RUNS = 8


@dataclass(frozen=True)
class MissingRowKey:
    """A config key that the table seems to need, because its rows are not one case each."""

    key: Literal["weight", "count", "case", "events"]
    column: str
    """The column that shows it."""
    value: Any
    """The value to write for the key."""
    max_rows: int | None = None
    """The value that `data.max_rows` must be raised to, where the key cannot be used on a sample."""


@dataclass(frozen=True)
class _LabelledTable:
    """What the detectors examine."""

    table: Table
    truth: Array
    scores: list[Array]
    free_headers: list[str]
    """The columns that are neither the target nor a prediction."""
    n_classes: int
    time: str | None


_Detector = Callable[[_LabelledTable, str], MissingRowKey | None]


def header_suggests_weight_or_count(name: str) -> bool:
    """Return whether a header suggests a sample weight or a count."""
    return header_matches(name, _WEIGHT_PATTERN) or header_matches(name, _COUNT_PATTERN)


def detect_missing_row_key(
    table: Table,
    truth: Array,
    scores: Collection[Array],
    *,
    n_classes: int,
    reserved: Collection[str],
    time: str | None,
    makes_decisions: bool = True,
) -> MissingRowKey | None:
    """Return the first of `weight`, `count`, `events` and `case` that the table seems to need, or None.

    `scores` are the outputs of models from elsewhere, and `reserved` holds their headers and the target's. `n_classes`
    is 0 for a numeric target. `makes_decisions` is false for a study that is judged by a loss, which raises no alarms
    and so has no events.
    """
    free_headers = [name for name in table.loaded_names if name not in reserved]
    has_suggestive_header = any(
        header_suggests_weight_or_count(name) or header_suggests_group(name) for name in free_headers
    )
    if not has_suggestive_header and len(free_headers) > _MAX_NARROW_TABLE_COLUMNS:
        return None
    data = _LabelledTable(table, truth, list(scores), free_headers, n_classes, time)
    for detect, names in _applicable_detectors(data, allows_events=makes_decisions):
        for name in names:
            with suppress(InputError):  # A column that the study does not use may be malformed.
                missing_key = detect(data, name)
                if missing_key is not None:
                    return missing_key
    return None


def _applicable_detectors(data: _LabelledTable, *, allows_events: bool) -> Iterator[tuple[_Detector, list[str]]]:
    """Yield each detector that applies to the table, with the columns to try it on."""
    # A sample hides which rows follow or repeat one another, so counts and events cannot be seen in it.
    is_unsampled = data.table.weights is None
    if data.n_classes == 2:
        yield _detect_weight, [name for name in data.free_headers if header_matches(name, _WEIGHT_PATTERN)]
    if data.n_classes and is_unsampled and len(data.table) <= _MAX_ROWS:
        yield _detect_count, data.free_headers
    if data.n_classes in (0, 2):
        identifiers = [name for name in data.free_headers if header_suggests_group(name)]
        if is_unsampled and allows_events:
            yield _detect_events, identifiers[:_MAX_IDENTIFIER_COLUMNS]
        yield _detect_case, identifiers[:_MAX_IDENTIFIER_COLUMNS]


def _varying_amounts(table: Table, name: str) -> Floats | None:
    """Return a column's numbers if none is missing or negative and they are not all equal. Otherwise return None."""
    if table.kind(name) != "number":
        return None
    values = table.feature(name).to_numpy()
    if (values >= 0).all() and np.ptp(values):
        return values
    return None


def _rows_of_first_identifiers(table: Table, name: str) -> tuple[Array, Array]:
    """Return the positions of the rows of the first identifiers in a column, and the identifier code of each row."""
    identifiers = table.feature(name)
    first_identifiers = identifiers.iloc[:_MAX_ROWS].dropna().unique()[: _MAX_ROWS // 10]
    positions = np.flatnonzero(identifiers.isin(first_identifiers))[: 5 * _MAX_ROWS]
    return positions, pd.factorize(identifiers.iloc[positions])[0]


# Sample weights


def _detect_weight(data: _LabelledTable, name: str) -> MissingRowKey | None:
    """Detect sample weights: they differ between the two classes, and look like the result of a sampling design.

    A parcel's weight may differ between the classes too, but it takes many values in each.
    """
    weights = _varying_amounts(data.table, name)
    if weights is None:
        return None
    sampled_rows = evenly_spaced_indices(len(weights), _MAX_ROWS)
    sampled_weights = weights[sampled_rows]
    negatives = sampled_weights[data.truth[sampled_rows] == 0]
    positives = sampled_weights[data.truth[sampled_rows] == 1]
    if min(len(negatives), len(positives)) < _MIN_ROWS_PER_CLASS or min(negatives.min(), positives.min()) <= 0:
        return None

    ratio = max(negatives.mean() / positives.mean(), positives.mean() / negatives.mean())
    if not (ratio >= _MIN_WEIGHT_RATIO and _means_differ(negatives, positives)):
        return None
    keeps_one_class = _is_fully_sampled(negatives, positives) or _is_fully_sampled(positives, negatives)
    has_few_values = len(np.unique(sampled_weights)) <= _MAX_STRATA
    is_stratified = has_few_values and weights.min() == 1 and ratio >= _MIN_STRATIFIED_WEIGHT_RATIO
    if keeps_one_class or is_stratified or header_matches(name, _SAMPLING_PATTERN):
        return MissingRowKey("weight", name, name)
    return None


def _means_differ(first: Floats, second: Floats) -> bool:
    """Return whether two means clearly differ, by a two-sample z-test with unequal variances."""
    standard_error = np.sqrt(first.var() / len(first) + second.var() / len(second))
    return bool(abs(first.mean() - second.mean()) > _MIN_Z_SCORE * standard_error)


def _is_fully_sampled(class_weights: Floats, other_weights: Floats) -> bool:
    """Return whether nearly every row of a class has the lowest weight of all, as when that class was kept whole."""
    lowest = class_weights.min()
    return bool(np.mean(class_weights == lowest) >= 0.98 and lowest <= other_weights.min())


# Counts


def _detect_count(data: _LabelledTable, name: str) -> MissingRowKey | None:
    """Detect the counts of a GROUP BY: whole numbers, beside columns whose values come once with each class."""
    is_named_like_count = header_matches(name, _COUNT_PATTERN)
    if not is_named_like_count and len(data.free_headers) > _MAX_NARROW_TABLE_COLUMNS:
        return None
    counts = _varying_amounts(data.table, name)
    if counts is None or (counts % 1).any():
        return None
    keys = _grouping_keys(data, name)
    if not keys or not (is_named_like_count or counts.max() >= _MIN_LARGEST_COUNT):
        return None
    return MissingRowKey("count", name, name) if _has_one_row_per_cell_and_class(keys, data.truth) else None


def _grouping_keys(data: _LabelledTable, count_header: str) -> list[Array]:
    """Return the columns that a GROUP BY would have grouped on: the scores, and the others except for totals."""
    keys = [score if score.ndim == 1 else score[:, 0] for score in data.scores]
    for name in data.free_headers:
        # A total for each group would tell the rows apart just as the count does.
        if name != count_header and not _looks_like_total(data.table.feature(name)):
            keys.append(data.table.labels(name).codes)
    return keys


def _looks_like_total(column: "pd.Series[Any]") -> bool:
    """Return whether a column holds numbers that are mostly different."""
    return column.dtype.kind == "f" and column.nunique() > 0.8 * len(column)


def _has_one_row_per_cell_and_class(keys: list[Array], truth: Array) -> bool:
    """Return whether many cells (combinations of the keys) come with several classes, and none twice with one class."""
    cells = factorize_keys(*keys)
    n_cell_class_pairs = factorize_keys(cells, truth).max() + 1
    if n_cell_class_pairs != len(cells):
        return False
    is_mixed = np.bincount(cells) > 1
    return bool(is_mixed.mean() >= _MIN_MIXED_CELL_SHARE and is_mixed.sum() >= _MIN_MIXED_CELLS)


# Cases of several rows


def _detect_case(data: _LabelledTable, name: str) -> MissingRowKey | None:
    """Detect a case identifier: its rows share their outcome, and either their scores too or a class has more rows."""
    positions, codes = _rows_of_first_identifiers(data.table, name)
    truth = data.truth[positions]
    first_rows = first_row_indices(codes)
    if not _rows_share_outcome(truth, codes, first_rows) or not data.n_classes:
        return None

    first_row_of_case = first_rows[codes]
    copied_shares = [np.mean(score[positions] == score[positions][first_row_of_case]) for score in data.scores]
    has_copied_scores = bool(copied_shares) and min(copied_shares) > _MIN_COPIED_SCORE_SHARE
    # A sample keeps more rows of the rarer class, which alone would give its cases more rows.
    is_unsampled = data.table.weights is None
    if has_copied_scores or (is_unsampled and _size_depends_on_class(np.bincount(codes), truth[first_rows])):
        return MissingRowKey("case", name, [name])
    return None


def _rows_share_outcome(truth: Array, codes: Array, first_rows: Array) -> bool:
    """Return whether the later rows of an identifier have the outcome of its first far more often than by chance."""
    if not len(codes):
        return False
    n_later_rows = len(codes) - len(first_rows)
    first_outcomes = truth[first_rows]
    unrelated_outcomes = np.roll(first_outcomes, len(first_rows) // 2)
    n_chance_disagreements = n_later_rows * np.mean(first_outcomes != unrelated_outcomes)
    if n_later_rows < _MIN_REPEATED_SHARE * len(codes) or n_chance_disagreements < _MIN_CHANCE_DISAGREEMENTS:
        return False
    n_disagreements = np.count_nonzero(truth != first_outcomes[codes])
    return bool(n_disagreements <= n_chance_disagreements / _MIN_RATIO_OF_CHANCE_TO_OBSERVED)


def _size_depends_on_class(case_sizes: Array, case_classes: Array) -> bool:
    """Return whether the cases of one class have clearly more rows than those of the other, by a two-sample z-test."""
    negative_sizes = case_sizes[case_classes == 0]
    positive_sizes = case_sizes[case_classes == 1]
    if min(len(negative_sizes), len(positive_sizes)) <= 1:
        return False
    smaller_mean, larger_mean = sorted([negative_sizes.mean(), positive_sizes.mean()])
    standard_error = case_sizes.std() * (1 / len(negative_sizes) + 1 / len(positive_sizes)) ** 0.5
    is_large = larger_mean >= _MIN_CASE_SIZE_RATIO * smaller_mean
    return bool(is_large and larger_mean - smaller_mean > _MIN_Z_SCORE * standard_error)


# Events


def _detect_events(data: _LabelledTable, name: str) -> MissingRowKey | None:
    """Detect a target such as "fails within 7 days", which makes runs of positives of one length in each timeline."""
    positions, codes = _rows_of_first_identifiers(data.table, name)
    n_timelines = codes.max(initial=0) + 1
    if not data.n_classes or len(codes) < _MIN_ROWS_PER_TIMELINE * n_timelines:
        return None
    for time_column in _possible_time_columns(data):
        kind = data.table.kind(time_column)
        if kind not in ("date", "number"):
            continue
        times = to_days(data.table.times(time_column)[positions])
        horizon = _fixed_horizon(codes, times, data.truth[positions] == 1)
        if horizon is not None:
            every = _as_config_duration(horizon) if kind == "date" else horizon
            return MissingRowKey("events", name, {"by": name, "time": time_column, "every": every})
    return None


def _possible_time_columns(data: _LabelledTable) -> list[str]:
    """Return a few headers that may order the rows of a timeline, with the study's time first."""
    names = [
        name
        for name in data.free_headers
        if name == data.time or header_suggests_time(name) or header_matches(name, _TIME_STEP_PATTERN)
    ]
    return sorted(names, key=lambda name: name != data.time)[:_MAX_TIME_COLUMNS]


def _fixed_horizon(timeline_codes: Array, times: Floats, is_positive: Array) -> float | None:
    """Return how long the runs of positive rows last, if most have the same length. Otherwise return None.

    An outcome that merely persists makes runs of varying length, or fills whole timelines.
    """
    order = np.lexsort((times, timeline_codes))
    timeline_codes = timeline_codes[order]
    is_positive = is_positive[order]
    same_timeline = np.diff(timeline_codes) == 0
    time_steps = np.diff(times[order])[same_timeline]
    changes_class = np.diff(is_positive, prepend=False)
    starts_run = np.append(True, ~same_timeline) | changes_class
    _, run_lengths = np.unique(np.cumsum(starts_run)[is_positive], return_counts=True)
    if np.mean(time_steps > 0) < _MIN_ADVANCING_SHARE or len(run_lengths) < _MIN_RUNS:
        return None

    modal_length = int(np.bincount(run_lengths).argmax())
    # Runs of two rows arise easily by chance, so more of the runs must agree.
    min_modal_share = 0.5 if modal_length > 2 else 0.8
    has_fixed_length = modal_length > 1 and np.mean(run_lengths == modal_length) >= min_modal_share
    n_wholly_positive = (np.bincount(timeline_codes, ~is_positive) == 0).sum()
    if has_fixed_length and n_wholly_positive < len(run_lengths) / 2:
        return modal_length * float(np.median(time_steps))
    return None


def _as_config_duration(days: float) -> str | float:
    """Return a duration as the config writes it, such as `7d` or `36h`. One that rounds to 0 hours stays in days."""
    hours = round(24 * days)
    if not hours:
        return days
    if hours % 24:
        return f"{hours}h"
    return f"{hours // 24}d"
