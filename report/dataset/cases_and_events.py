"""Finding the rows that make one case together: the copies that a join makes, or the days that lead up to one failure.

Every repeating code is screened on the searched rows, and only the best few are examined in the whole table, so the
work is linear in the columns. Headers only break ties. The thresholds are judgements.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from report.data import Table
from report.dataset.candidates import RepeatingCode, as_repeating_code, readable_columns, searched_rows, time_format
from report.dataset.headers import header_suggests_group, header_suggests_time, named_like_category
from report.dataset.periods import to_days
from report.predictions.cases import first_row_indices
from report.stats.arrays import Array, Floats
from report.stats.clustering import measure_clustering

# These limits bound the time that the search takes on a large table.
_MAX_ROWS = 200_000
_MAX_CASE_CANDIDATES = 3
_MAX_TIME_CANDIDATES = 4

# The rows of a case repeat its identifier, and almost never disagree on the outcome although chance would have them.
_MIN_REPEATED_SHARE = 0.02
_MIN_CHANCE_DISAGREEMENTS = 15
_MIN_RATIO_OF_CHANCE_TO_OBSERVED = 50
_MIN_RATIO_WHEN_SCREENING = 10
_MIN_COPIED_SCORE_SHARE = 0.995
_MIN_CASE_SIZE_RATIO = 1.15
# This is far above the usual 2 because several columns are tested.
_MIN_Z_SCORE = 4
# Without a telling header, a column with fewer values is a category.
_MIN_CASES = 100
# If the outcome was made by cutting a quantity, it changes far less often from one value to the next than by chance.
_MIN_SHARE_OF_CHANCE_CHANGES = 0.25

# Events need timelines of some length, with hardly any tied times, and enough runs of positives to compare.
_MIN_ROWS_PER_TIMELINE = 8
_MIN_ADVANCING_SHARE = 0.98
_MIN_RUNS = 8
_MAX_P_VALUE = 1e-4
_MIN_FALLING_SHARE = 0.9
# Where the time alone explains more of the outcome's variance, the runs are weekends or seasons, and not events.
_MAX_SHARE_EXPLAINED_BY_TIME = 0.5


@dataclass(frozen=True)
class EventRuns:
    """Runs of positive rows that have one length."""

    by: str
    """The column that names the timelines, such as machines."""
    time: str
    duration: float
    """The length of a run: in days if the times are dates, and otherwise in their own units."""


@dataclass(frozen=True)
class TwoClassTable:
    """A table with a target of two classes. Its properties describe the searched rows."""

    table: Table
    names: Sequence[str]
    """The columns that are neither the target nor a prediction."""
    is_positive: Array

    @cached_property
    def rows(self) -> Array:
        return searched_rows(len(self.table))

    @cached_property
    def columns(self) -> dict[str, pd.Series]:
        return dict(readable_columns(self.table.take(self.rows), self.names))

    @cached_property
    def codes(self) -> dict[str, RepeatingCode]:
        searched_share = len(self.rows) / len(self.table)
        codes = (
            as_repeating_code(name, column, min_values=2, searched_share=searched_share)
            for name, column in self.columns.items()
        )
        return {code.name: code for code in codes if code is not None}


def _rows_of_first_identifiers(table: Table, name: str) -> tuple[Array, Array]:
    """Return the positions of the rows of the first identifiers in a column, and the identifier code of each row."""
    identifiers = table.feature(name)
    first_identifiers = identifiers.iloc[:_MAX_ROWS].dropna().unique()[: _MAX_ROWS // 10]
    positions = np.flatnonzero(identifiers.isin(first_identifiers))[: 5 * _MAX_ROWS]
    return positions, pd.factorize(identifiers.iloc[positions])[0]


# Cases of several rows


def find_case_column(data: TwoClassTable, scores: Sequence[Array]) -> str | None:
    """Return a case identifier: its rows share their outcome, and either their scores too or a class has more rows."""
    searched_outcomes = data.is_positive[data.rows]
    candidates = [code for code in data.codes.values() if _could_name_cases(code, searched_outcomes)]
    # A trait of the case, such as its amount, repeats with it. But some cases share a trait, so it has fewer values.
    candidates.sort(key=lambda code: (not header_suggests_group(code.name), -len(code.values), code.is_number))
    for code in candidates[:_MAX_CASE_CANDIDATES]:
        if _names_cases(data, code.name, scores):
            return code.name
    return None


def _could_name_cases(code: RepeatingCode, is_positive: Array) -> bool:
    """Return whether a column looks like an identifier, and its searched rows nearly always share their outcome."""
    is_named = header_suggests_group(code.name)
    has_many_codes = len(code.values) >= _MIN_CASES and code.is_written_as_code
    if not is_named and (not has_many_codes or named_like_category(code.name)):
        return False
    is_filled = code.codes >= 0
    n_observed, n_by_chance = _count_disagreements(is_positive[is_filled], pd.factorize(code.codes[is_filled])[0])
    if n_observed >= n_by_chance / _MIN_RATIO_WHEN_SCREENING:
        return False
    if is_named or not code.is_number:
        return True
    outcome_of_value = np.bincount(code.codes[is_filled], is_positive[is_filled]) > code.sizes / 2
    chance_of_change = 2 * outcome_of_value.var()
    return bool(np.diff(outcome_of_value).mean() >= _MIN_SHARE_OF_CHANCE_CHANGES * chance_of_change)


def _names_cases(data: TwoClassTable, name: str, scores: Sequence[Array]) -> bool:
    positions, codes = _rows_of_first_identifiers(data.table, name)
    is_positive = data.is_positive[positions]
    first_rows = first_row_indices(codes)
    if not len(codes) or len(codes) - len(first_rows) < _MIN_REPEATED_SHARE * len(codes):
        return False
    n_observed, n_by_chance = _count_disagreements(is_positive, codes)
    if n_by_chance < _MIN_CHANCE_DISAGREEMENTS or n_observed > n_by_chance / _MIN_RATIO_OF_CHANCE_TO_OBSERVED:
        return False

    first_row_of_case = first_rows[codes]
    copied_shares = [np.mean(score[positions] == score[positions][first_row_of_case]) for score in scores]
    if copied_shares and min(copied_shares) > _MIN_COPIED_SCORE_SHARE:
        return True
    # A sample keeps more rows of the rarer class, which alone would give its cases more rows.
    return data.table.weights is None and _size_depends_on_class(np.bincount(codes), is_positive[first_rows])


def _count_disagreements(is_positive: Array, codes: Array) -> tuple[int, float]:
    """Return how many rows differ in outcome from the first with their code, and how many would by chance.

    The codes are numbered in order of first appearance.
    """
    first_outcomes = is_positive[first_row_indices(codes)]
    n_later_rows = len(codes) - len(first_outcomes)
    n_observed = int(np.count_nonzero(is_positive != first_outcomes[codes]))
    return n_observed, float(n_later_rows * 2 * first_outcomes.var())


def _size_depends_on_class(case_sizes: Array, is_positive: Array) -> bool:
    """Return whether the cases of one class have clearly more rows than those of the other, by a two-sample z-test."""
    negative_sizes = case_sizes[~is_positive]
    positive_sizes = case_sizes[is_positive]
    if min(len(negative_sizes), len(positive_sizes)) <= 1:
        return False
    smaller_mean, larger_mean = sorted([negative_sizes.mean(), positive_sizes.mean()])
    standard_error = case_sizes.std() * (1 / len(negative_sizes) + 1 / len(positive_sizes)) ** 0.5
    is_large = larger_mean >= _MIN_CASE_SIZE_RATIO * smaller_mean
    return bool(is_large and larger_mean - smaller_mean > _MIN_Z_SCORE * standard_error)


# Events


def find_event_runs(data: TwoClassTable, study_time: str | None) -> EventRuns | None:
    """Return the runs that a target such as "fails within 7 days" makes, which have one length in every timeline."""
    for time_name in _time_candidates(data, study_time):
        timeline_name = _likeliest_timelines(data, time_name)
        if timeline_name is None:
            continue
        positions, codes = _rows_of_first_identifiers(data.table, timeline_name)
        if len(codes) < _MIN_ROWS_PER_TIMELINE * (codes.max(initial=0) + 1):
            continue
        times = to_days(data.table.times_as_written(time_name)[positions])
        # Along a mere number, such as a sample's, runs of two rows are more often pairs of related cases.
        is_plainly_time = data.table.kind(time_name) == "date" or header_suggests_time(time_name)
        duration = _fixed_duration(codes, times, data.is_positive[positions], min_length=2 if is_plainly_time else 3)
        if duration is not None:
            return EventRuns(timeline_name, time_name, duration)
    return None


def _time_candidates(data: TwoClassTable, study_time: str | None) -> list[str]:
    """Return a few columns that may order the rows of a timeline, the likeliest first."""
    ranks = {}
    for name, column in data.columns.items():
        if column.dtype.kind not in "fM":
            continue
        written_as = time_format(column)
        counts_steps = name in data.codes and _counts_steps(data.codes[name])
        signs = (name == study_time, written_as not in (None, "periods"), header_suggests_time(name), counts_steps)
        if (any(signs) or written_as) and (n_times := column.nunique()) >= _MIN_ROWS_PER_TIMELINE:
            ranks[name] = (*signs, n_times)
    return sorted(ranks, key=ranks.__getitem__, reverse=True)[:_MAX_TIME_CANDIDATES]


def _counts_steps(code: RepeatingCode) -> bool:
    """Return whether numbers could count each timeline's steps: then no step has more rows than the one before."""
    return bool(np.mean(np.diff(code.sizes) <= 0) >= _MIN_FALLING_SHARE)


def _likeliest_timelines(data: TwoClassTable, time_name: str) -> str | None:
    """Return the code that has one row for each time, and along which a positive most often follows a positive."""
    time_codes, distinct_times = pd.factorize(data.columns[time_name], sort=True)
    by_time = np.argsort(time_codes, kind="stable")
    by_time = by_time[time_codes[by_time] >= 0]
    is_positive = data.is_positive[data.rows]
    ranks = {}
    for name, code in data.codes.items():
        has_room = len(code.values) * len(distinct_times) >= _MIN_ADVANCING_SHARE * code.sizes.sum()
        if name == time_name or not has_room or len(data.table) < _MIN_ROWS_PER_TIMELINE * len(code.values):
            continue
        order = by_time[code.codes[by_time] >= 0]
        # NumPy sorts 16-bit numbers in linear time.
        order = order[np.argsort(code.codes[order].astype(np.min_scalar_type(len(code.values))), kind="stable")]
        same_timeline = np.diff(code.codes[order]) == 0
        if same_timeline.any() and np.mean(np.diff(time_codes[order])[same_timeline] > 0) >= _MIN_ADVANCING_SHARE:
            n_continued = np.count_nonzero(same_timeline & is_positive[order][1:] & is_positive[order][:-1])
            ranks[name] = (n_continued, header_suggests_group(name), not code.is_number, code.is_numbered_in_turn)
    return max(ranks, key=ranks.__getitem__, default=None)


def _fixed_duration(timeline_codes: Array, times: Floats, is_positive: Array, *, min_length: int) -> float | None:
    """Return how long the runs of positive rows last, if most have the same length. Otherwise return None.

    An outcome that merely persists makes runs of varying length, or fills whole timelines.
    """
    order = np.lexsort((times, timeline_codes))
    timeline_codes = timeline_codes[order]
    times = times[order]
    is_positive = is_positive[order]
    same_timeline = np.diff(timeline_codes) == 0
    time_steps = np.diff(times)[same_timeline]
    changes_class = np.diff(is_positive, prepend=False)
    starts_run = np.append(True, ~same_timeline) | changes_class
    _, first_positives, run_lengths = np.unique(
        np.cumsum(starts_run)[is_positive], return_index=True, return_counts=True
    )
    if np.mean(time_steps > 0) < _MIN_ADVANCING_SHARE or len(run_lengths) < _MIN_RUNS:
        return None

    modal_length = int(np.bincount(run_lengths).argmax())
    is_modal = run_lengths == modal_length
    if modal_length < min_length or not _are_too_alike_for_chance(is_modal, modal_length):
        return None
    n_wholly_positive = (np.bincount(timeline_codes, ~is_positive) == 0).sum()
    start_times = times[is_positive][first_positives[is_modal]]
    if n_wholly_positive >= len(run_lengths) / 2 or _follow_calendar(start_times, times, is_positive):
        return None
    return modal_length * float(np.median(time_steps))


def _are_too_alike_for_chance(is_modal: Array, modal_length: int) -> bool:
    """Return whether most runs have the modal length, and far more than if each row ended its run by chance."""
    # Such runs have geometric lengths, and this is the most probability that those can give to one length.
    share_by_chance = (1 - 1 / modal_length) ** (modal_length - 1) / modal_length
    p_value = bdtrc(is_modal.sum() - 1, len(is_modal), share_by_chance)
    # Runs of two rows have many other causes, so more of the runs must agree.
    min_modal_share = 0.5 if modal_length > 2 else 0.8
    return bool(is_modal.mean() >= min_modal_share and p_value < _MAX_P_VALUE)


def _follow_calendar(start_times: Floats, times: Floats, is_positive: Array) -> bool:
    """Return whether most runs start together, as with a new law, or the timelines are positive at the same times."""
    if np.unique(start_times, return_counts=True)[1].max() > len(start_times) / 2:
        return True
    time_codes = pd.factorize(times, use_na_sentinel=False)[0]
    return measure_clustering(is_positive.astype(float), time_codes).correlation > _MAX_SHARE_EXPLAINED_BY_TIME
