"""What the columns held in a build, and whether new rows are so unlike that as to suggest a broken export.

The rules are this project's own. Their thresholds are judgements on the lenient side, because `apply` refuses a file
that fails them: they are meant to catch a changed unit or an emptied column, and not ordinary drift.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

import pandas as pd
from scipy.special import bdtrc

from report.data import Table, label_key
from report.data.spelling import header_key
from report.dataset.headers import header_suggests_time
from report.errors import InputError
from report.results import ColumnReference
from report.stats.arrays import evenly_spaced_indices
from report.stats.rounding import MIN_PUBLISHED_ROWS, publishable_extreme

# This bounds the time that profiling takes on a long table.
_MAX_ROWS = 200_000
# Labels are recorded only for a column with few of them, whose common ones cover nearly all the rows.
_MAX_LABELS = 30
_MIN_LABEL_COVERAGE = 0.9

# A sound row is taken to be blank or out of range at most this often.
_MAX_SOUND_ANOMALY_RATE = 0.02
# It has an unrecorded label at most this often, which is what `_MIN_LABEL_COVERAGE` leaves.
_MAX_SOUND_UNKNOWN_LABEL_RATE = 0.1
# Each test then refuses a sound file at most this often.
_SIGNIFICANCE_LEVEL = 1e-4
# The share of blanks must also have risen by this much.
_MIN_RISE_IN_MISSING_SHARE = 0.5
# Numbers that are this many times the largest in the build need no test, so that even a single row can be refused.
_FAR_OFF_FACTOR = 10
# A column that goes with the time may shrink by this factor. It is larger, since month 12 is followed by month 1.
_MAX_SHRINK_OVER_TIME = 50


def build_reference_profile(
    table: Table, names: Collection[str], *, time_bound: Collection[str] = ()
) -> dict[str, ColumnReference]:
    """Return, by header, what each named column holds: its missing share, and its range or its common labels.

    `time_bound` names the columns that go with the rows' time. Later rows may have other labels or numbers in those.
    """
    sampled_table = table.take(evenly_spaced_indices(len(table), _MAX_ROWS))
    references = {}
    for name in names:
        with suppress(InputError):  # The name may be an expression's text, or that of a column of lists.
            reference = _column_reference(sampled_table, name)
            if name in time_bound:
                reference = reference.replace(labels=[], time_bound=reference.low is not None)
            references[sampled_table.resolve(name)] = reference
    return references


def _column_reference(table: Table, name: str) -> ColumnReference:
    column = table.feature(name)
    reference = ColumnReference(missing=column.isna().mean())
    # A number that stands for a date is bound to leave its range.
    if table.kind(name) == "number" and column.count() and not header_suggests_time(name):
        values = column.to_numpy()
        return reference.replace(low=publishable_extreme(values, -1), high=publishable_extreme(values, 1))
    if table.kind(name) == "text" and column.nunique() <= _MAX_LABELS:
        # pandas 2 would put labels of equal counts in any order.
        counts = column.value_counts(sort=False).sort_values(ascending=False, kind="stable")
        common_counts = counts[counts >= MIN_PUBLISHED_ROWS]
        if common_counts.sum() >= _MIN_LABEL_COVERAGE * counts.sum():
            return reference.replace(labels=list(map(label_key, common_counts.index)))
    return reference


def describe_anomalous_columns(
    table: Table, names: Collection[str], references: Mapping[str, ColumnReference]
) -> Iterator[str]:
    """Yield a sentence for each named column that is unlike the build's. A few rows show that only by being far off."""
    for name in dict.fromkeys(names):
        reference = _find_reference(name, references)
        if reference is None:
            continue
        with suppress(InputError):  # The fault is reported when the column is used.
            column = table.feature(name)
            fault = _describe_excess_blanks(column, reference) or _describe_unusual_values(column.dropna(), reference)
            if fault:
                yield f"{name!r} {fault}"


def describe_columns_moved_on(
    table: Table, names: Collection[str], references: Mapping[str, ColumnReference]
) -> Iterator[str]:
    """Yield a sentence for each named column that goes with the time and has left the build's range, as it may."""
    for name in dict.fromkeys(names):
        reference = _find_reference(name, references)
        if reference is None or not reference.time_bound:
            continue
        with suppress(InputError):  # The fault is reported when the column is used.
            values = table.feature(name).dropna()
            as_fault = _describe_unusual_values(values, reference.replace(time_bound=False))
            if as_fault and not _describe_unusual_values(values, reference):
                yield f"{name!r} {as_fault} It changed over time in the build too, so the rows were decided."


def _find_reference(name: str, references: Mapping[str, ColumnReference]) -> ColumnReference | None:
    """Return the reference of a column, however its header is spelt."""
    for header, reference in references.items():
        if header_key(header) == header_key(name):
            return reference
    return None


def _describe_excess_blanks(column: pd.Series, reference: ColumnReference) -> str | None:
    """Return the end of a sentence that says that a column is far emptier than in the build, or None if it is not."""
    n_blank = int(column.isna().sum())
    n_rows = len(column)
    has_risen = n_blank / n_rows >= reference.missing + _MIN_RISE_IN_MISSING_SHARE
    if has_risen and _exceeds_rate(n_blank, n_rows, max(reference.missing, _MAX_SOUND_ANOMALY_RATE)):
        return f"is empty in {n_blank:,} of {n_rows:,} rows, against {reference.missing:.0%} of the rows in the build."
    return None


def _describe_unusual_values(values: pd.Series, reference: ColumnReference) -> str | None:
    """Return the end of a sentence that says that most values are unlike the build's, or None if they are not."""
    if reference.low is not None and reference.high is not None and values.dtype.kind == "f":
        bounds = (reference.low, reference.high)
        if reference.time_bound:
            bounds = _bounds_over_time(*bounds)
        is_unusual = ~values.between(*bounds)
        description = f"outside the build's range of {reference.low:g} to {reference.high:g}"
        is_far_off = values.abs().median() > _FAR_OFF_FACTOR * max(abs(reference.low), abs(reference.high), 1)
    elif reference.labels:
        known_keys = set(reference.labels)
        texts = values.astype(str)
        is_unusual = ~texts.isin([text for text in texts.unique() if label_key(text) in known_keys])
        description = "a value that the build never saw"
        is_far_off = False
    else:
        return None
    n_unusual = int(is_unusual.sum())
    sound_rate = _MAX_SOUND_UNKNOWN_LABEL_RATE if reference.labels else _MAX_SOUND_ANOMALY_RATE
    if 2 * n_unusual > len(values) and (is_far_off or _exceeds_rate(n_unusual, len(values), sound_rate)):
        example = values[is_unusual].tolist()[0]
        return f"is {description} in {n_unusual:,} of {len(values):,} rows, such as {example!r}."
    return None


def _bounds_over_time(low: float, high: float) -> tuple[float, float]:
    """Return how far a column that goes with the time may move from its range, before that suggests another unit."""
    limit = _FAR_OFF_FACTOR * max(abs(low), abs(high), 1)
    stays_clear_of_zero = low > high - low
    return low / _MAX_SHRINK_OVER_TIME if stays_clear_of_zero else -limit, limit


def _exceeds_rate(count: int, n_rows: int, probability: float) -> bool:
    """Return whether `count` of `n_rows` is too many for this probability, by the exact one-sided binomial test."""
    p_value = bdtrc(count - 1, n_rows, probability)  # SciPy's `bdtrc(k, n, p)` is the probability of more than k.
    return bool(p_value < _SIGNIFICANCE_LEVEL)
