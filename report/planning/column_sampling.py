"""Choosing the rows and the columns that are searched for weak spots, and reading them into a `ColumnSample`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from report.config.rows import RowStudyKeys
from report.data import Table
from report.data.expression import referenced_columns
from report.dataset.column_sample import ColumnSample, NamedSegment, SampledRows
from report.dataset.columns import headers_with_other_roles, is_free_text, is_identifier
from report.dataset.conditions import group_condition
from report.dataset.headers import header_suggests_group, named_like_identifier, names_a_protected_trait
from report.dataset.profile import FeatureValues, encode_feature
from report.dataset.split import Split
from report.errors import InputError
from report.planning.gather import TableCases
from report.predictions import Predictions, Rows, StudySpec
from report.predictions.cases import CASE_COLUMN, factorize_keys, first_row_indices
from report.stats.arrays import Array, Floats, evenly_spaced_indices, sample_indices

# These are judgements, which bound the time and the memory on a table of any size.
_MAX_TEST_ROWS = 50_000
_MAX_DEVELOPMENT_ROWS = 20_000
_MAX_CELLS = 3_000_000
_COLUMN_LIMITS = (50, 200)
_MAX_ROWS_TO_RECOGNISE_COLUMN = 5000
# The rarer of two classes gets this share of a sample, if it has the rows. It is a judgement.
_RARE_CLASS_SHARE = 0.2
# With more values than this, a column such as `customer` may name people. It is a judgement.
_MAX_NAMED_GROUPS = 20


def sample_columns(
    cases: TableCases, predictions: Predictions, splits: Sequence[Split], study_config: RowStudyKeys, seed: int
) -> ColumnSample | None:
    """Return the sample for a study, or None if it is an experiment or has neither a column to search nor a segment."""
    table = cases.table
    spec = predictions.spec
    if spec.task.is_randomised:
        return None
    reserved = headers_with_other_roles(table, study_config)
    skipped = reserved | _skipped_headers(cases, study_config)
    candidates = [name for name in table.loaded_names if name not in skipped]
    if not candidates and not spec.segments:
        return None

    test_positions, test_weights = _sample_rows(predictions.test, spec, _MAX_TEST_ROWS, seed)
    n_development = 0 if predictions.is_cross_tested else len(predictions.development) // spec.repeats
    development_rows = predictions.development.take(slice(n_development))  # The first repeat comes first.
    development_positions, development_weights = _sample_rows(development_rows, spec, _MAX_DEVELOPMENT_ROWS, seed)
    first_rows, last_rows = _locate_cases(cases.rows, splits, test_positions, development_positions)

    segments = dict(_named_segments(cases, study_config))
    segment_columns = list(dict.fromkeys(name for segment in segments.values() for name in segment.columns))
    max_columns = int(np.clip(_MAX_CELLS // len(first_rows), *_COLUMN_LIMITS))
    if len(candidates) > max_columns:
        candidates.sort(key=lambda name: (name not in segment_columns, not _holds_labels(table, name)))
    values = dict(_read_columns(table.take(first_rows), dict.fromkeys(candidates[:max_columns] + segment_columns)))
    searched = [name for name in candidates[:max_columns] if name in values and _describes_rows(name, values[name])]
    if last_rows is not None:  # A condition must take each case whole.
        in_last_rows = _read_columns(table.take(last_rows), searched)
        searched = [name for name, column in in_last_rows if column.astype(object).equals(values[name].astype(object))]
    if not searched and not segments:
        return None

    encoded = {name: encode_feature(values[name]) for name in (*searched, *segment_columns) if name in values}
    n_test = len(test_positions)
    n_not_loaded = len(set(table.names) - set(table.loaded_names) - skipped)
    return ColumnSample(
        test=SampledRows(test_positions, test_weights, _slice_columns(encoded, slice(n_test))),
        development=SampledRows(
            development_positions, development_weights, _slice_columns(encoded, slice(n_test, None))
        ),
        searched=searched,
        features=frozenset(cases.features.monitored_frame.columns),
        n_unread=n_not_loaded + len(candidates[max_columns:]),
        segments=segments,
        seed=seed,
    )


def _skipped_headers(cases: TableCases, study_config: RowStudyKeys) -> set[str]:
    """Return the columns that the config excludes, and those that were found to date, group or name the rows."""
    split_rule = cases.split_rule
    placing_columns = [*split_rule.non_features, split_rule.group or ""]
    if split_rule.time:
        placing_columns += referenced_columns(cases.table, split_rule.time)
    return cases.table.resolve_existing([*study_config.exclude, *placing_columns, *cases.features.identifiers])


def _sample_rows(rows: Rows, spec: StudySpec, max_rows: int, seed: int) -> tuple[Array, Floats | None]:
    """Return the positions of about `max_rows` rows at most, and their sampling weights if those differ.

    A rare class of two is sampled more densely, since its few rows carry most of the cost.
    """
    positions = sample_indices(len(rows), max_rows, seed)
    if len(positions) == len(rows) or not spec.task.flags_rows:
        return positions, None
    rare_class = int(2 * np.count_nonzero(rows.truth) < len(rows))
    is_rare = rows.truth[positions] == rare_class
    n_wanted = int(_RARE_CLASS_SHARE * max_rows)
    if 2 * np.count_nonzero(is_rare) >= n_wanted:
        return positions, None
    all_rare = np.flatnonzero(rows.truth == rare_class)
    rare = all_rare[sample_indices(len(all_rare), n_wanted, seed)]
    common = positions[~is_rare]
    positions = np.sort(np.concatenate([common, rare]))
    rare_weight = len(all_rare) / max(len(rare), 1)
    common_weight = (len(rows) - len(all_rare)) / len(common)
    return positions, np.where(rows.truth[positions] == rare_class, rare_weight, common_weight)


def _locate_cases(
    rows: Rows, splits: Sequence[Split], test_positions: Array, development_positions: Array
) -> tuple[Array, Array | None]:
    """Return the table's first row of each sampled test case and then development case, and likewise the last row.

    The latter is None where each row is a case.
    """
    first_split = splits[0]
    test = first_split.test if len(splits) == 1 else np.concatenate([split.test for split in splits])
    sides = [(test, test_positions)]
    if len(development_positions):
        sides.append((first_split.development[first_split.folds[0] >= 0], development_positions))
    if CASE_COLUMN not in rows.extra_columns:
        return np.concatenate([side[positions] for side, positions in sides]), None

    first_rows = []
    last_rows = []
    for side, positions in sides:
        case_codes = factorize_keys(rows[CASE_COLUMN][side])
        last_of_case = np.zeros(case_codes.max() + 1, dtype=np.intp)
        np.maximum.at(last_of_case, case_codes, side)
        first_rows.append(side[first_row_indices(case_codes)][positions])
        last_rows.append(last_of_case[positions])
    return np.concatenate(first_rows), np.concatenate(last_rows)


def _named_segments(cases: TableCases, study_config: RowStudyKeys) -> Iterator[tuple[str, NamedSegment]]:
    """Yield the config's segments, except those that no decision could go by: the outcome, and past months."""
    table = cases.table
    outputs = table.resolve_existing(name for option in study_config.options.values() for name in option.columns)
    protected = table.resolve_existing(study_config.protected)
    for name, text in study_config.all_segments.items():
        values = cases.segments[name]
        headers = table.resolve_existing(referenced_columns(table, text))
        if values.dtype.kind == "M" or table.resolve(study_config.target) in headers:
            continue
        conditions = [group_condition(table, name, text, values, group) for group in cases.spec.segments[name]]
        is_protected = any(header in protected or names_a_protected_trait(header) for header in headers)
        yield name, NamedSegment(sorted(headers - outputs), conditions, is_protected)


def _holds_labels(table: Table, name: str) -> bool:
    with suppress(InputError):
        return table.kind(name) in ("text", "boolean")
    return False


def _read_columns(table: Table, names: Iterable[str]) -> Iterator[tuple[str, pd.Series]]:
    """Yield each name with its column, in which booleans are labels. A malformed or infinite one is skipped."""
    for name in names:
        with suppress(InputError):
            yield name, pd.Series(table.labels(name)) if _holds_labels(table, name) else table.column(name)


def _describes_rows(name: str, column: pd.Series) -> bool:
    """Return whether a column's values may be published, and could mark out new rows too. A date's could not."""
    if column.dtype.kind == "M" or named_like_identifier(name) or "`" in name:
        return False
    if column.dtype.kind == "f" and (column.to_numpy()[:_MAX_ROWS_TO_RECOGNISE_COLUMN] % 1 > 0).any():
        return True  # A measurement names nobody, and most columns of a wide table are spared the rest.
    inspected = column.iloc[evenly_spaced_indices(len(column), _MAX_ROWS_TO_RECOGNISE_COLUMN)]
    if header_suggests_group(name) and inspected.nunique() > _MAX_NAMED_GROUPS:
        return False
    return not is_identifier(name, inspected) and not is_free_text(inspected)


def _slice_columns(features: dict[str, FeatureValues], rows: slice) -> dict[str, FeatureValues]:
    return {name: FeatureValues(column.values[rows], column.kind, column.labels) for name, column in features.items()}
