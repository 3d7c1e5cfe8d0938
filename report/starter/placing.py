"""The time and the group that `init` finds in a table, and whether it can write them into the config.

A key of `validation` is an order, whereas an inferred column is used with more care: it gives way to a split that
cannot be learnt from, for example. So a key is written only where that leaves the study as it would be without it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from report.data.expression import with_computed_dates
from report.dataset.dates import can_split_by, fill_missing_times
from report.dataset.groups import group_duplicates, inferred_group_codes, to_group_codes
from report.dataset.search import Search
from report.dataset.split_inference import Structure, find_structure, last_change_evidence
from report.render.wording.split_evidence import describe_in_terminal
from report.results.method import SplitKey
from report.stats.arrays import Array, is_missing

# With the default test and folds, the first fold learns from this share of the rows, and the test has the last quarter.
_OLDEST_SHARE = 0.125
_DEVELOPMENT_SHARE = 0.75


@dataclass(frozen=True)
class Placing:
    """What places a table's rows in time and in groups. The fields mean the same as those of `Survey`."""

    time_column: str | None
    other_times: list[str]
    group_column: str | None
    other_groups: list[str]
    reasons: dict[str, str]
    keys_left_out: dict[str, str]


def place_rows(search: Search, last_change_columns: list[str], features: pd.DataFrame, *, marks_test: bool) -> Placing:
    """Return the time and the group of a table. `marks_test` says that one of its columns picks the test rows."""
    structure = find_structure(search)
    evidence = [*structure.evidence, *map(last_change_evidence, last_change_columns)]
    evidence.sort(key=lambda item: item.taken)  # A column that is both passed over and taken keeps the latter reason.

    def others(key: SplitKey) -> list[str]:
        return [item.column for item in structure.evidence if item.key == key and not item.taken]

    splits_by_time = bool(structure.time and search.fits_models and can_split_by(search.table, structure.time))
    splits_by_time &= not marks_test
    time_obstacle = _obstacle_to_time_key(search, structure, splits_by_time=splits_by_time)
    if structure.group is not None:
        group_obstacle = _obstacle_to_group_key(search, structure, has_other_split=splits_by_time or marks_test)
    elif splits_by_time and not time_obstacle:
        group_obstacle = None
    else:
        group_obstacle = _obstacle_to_no_group(search, features)
    obstacles = {"time": time_obstacle, "group": group_obstacle}
    return Placing(
        time_column=structure.time,
        other_times=others("time"),
        group_column=structure.group.column if structure.group else None,
        other_groups=others("group"),
        reasons={item.column: describe_in_terminal(item) for item in evidence},
        keys_left_out={key: obstacle for key, obstacle in obstacles.items() if obstacle},
    )


def _obstacle_to_time_key(search: Search, structure: Structure, *, splits_by_time: bool) -> str | None:
    """Return why writing `validation.time` would change the study, or None if it would not."""
    if structure.time is None:
        return "Without the key, the report says that the rows have too few dates." if structure.too_few_dates else None
    if not splits_by_time:
        return "Without the key, the time only widens the ranges. With it, the latest rows would be the test."
    if structure.alternative_times:
        return "Without the key, the build checks whether another of the dates would change the verdict."
    times = with_computed_dates(search.table, [structure.time]).times(structure.time)
    if (fill_missing_times(times) != times).any():
        return "Without the key, the rows that have no usable date are kept, as the oldest."
    if not _has_classes_at_both_ends(times, search.truth):
        return "Without the key, the split is random if the oldest or the latest rows have only one class."
    return None


def _has_classes_at_both_ends(times: Array, truth: Array) -> bool:
    """Return whether the outcome varies among the oldest rows, and among the latest."""
    is_labelled = ~is_missing(truth)
    outcomes = truth[is_labelled][np.argsort(times[is_labelled], kind="stable")]
    oldest = outcomes[: int(_OLDEST_SHARE * len(outcomes))]
    latest = outcomes[int(_DEVELOPMENT_SHARE * len(outcomes)) :]
    return len(np.unique(oldest)) > 1 and len(np.unique(latest)) > 1


def _obstacle_to_group_key(search: Search, structure: Structure, *, has_other_split: bool) -> str | None:
    """Return why naming the group in `validation.group` would change the study, or None if it would not."""
    group = structure.group
    assert group is not None
    if has_other_split or not (search.fits_models and group.must_stay_together):
        return "Without the key, the groups only widen the ranges. With it, the test would have only unseen groups."
    if group.is_quantity:
        return "Without the key, the column is also a feature."
    named_codes = to_group_codes(search.table.labels(group.column).codes)
    if inferred_group_codes(search.table.feature(group.column)).max() != named_codes.max():
        return "Without the key, its commonest value counts as a placeholder, and not as one group."
    return None


def _obstacle_to_no_group(search: Search, features: pd.DataFrame) -> str | None:
    """Return why `validation.group = false` would change the study, or None if it would not."""
    is_labelled = ~is_missing(search.truth)
    if not search.fits_models or features.empty or not is_labelled.any():
        return None
    labelled_features = features if is_labelled.all() else features[is_labelled]  # This spares most tables a copy.
    if group_duplicates(labelled_features, search.truth[is_labelled], None, seed=0) is None:
        return None
    return "Without the key, the copies of a row stay on one side of the split."
