"""Turning a target `{ event, duration, within }` into two classes with weights, which every later stage can handle.

It takes two steps. `cut_at_horizon` settles each row's class before incomplete rows are dropped. `weight_for_censoring`
then drops the censored rows, and weights the others to stand for them. `report.stats.censoring` has the method.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from report.config.rows import RowStudyKeys
from report.dataset.follow_up import is_horizon_reached, read_durations, refuse_unreached_horizon, too_recent_mask
from report.dataset.periods import to_period_starts
from report.dataset.profile import CensoringImbalance
from report.errors import InputError, prefix_errors
from report.planning.draft import Draft
from report.planning.incomplete_rows import MissingOutcomes
from report.planning.source_rows import SourceRows
from report.stats.arrays import Array, Floats, apply_weights, indices_by_code, is_missing, sample_indices, take_optional
from report.stats.censoring import FollowUp, weighting_imbalance
from report.stats.time_blocks import assign_time_blocks

# These bound the time that it takes to compare the weighted rows with all rows.
_MAX_COMPARED_ROWS = 50_000
_MAX_COMPARED_LABELS = 10


@dataclass(frozen=True)
class Censoring:
    """The rows of a study as they were before the censored ones were dropped, with the weights that replace those."""

    draft: Draft
    factors: Floats
    """The factor on each row's weight, which is 0 for a censored row."""
    n_censored: int

    def weighted_draft(self) -> Draft:
        """Return the rows whose outcome is known, weighted to stand for all."""
        rows = replace(self.draft.rows, weight=apply_weights(self.factors, self.draft.rows.weight))
        return replace(self.draft, rows=rows).filter_rows(self.factors > 0)

    def measure_imbalances(self, feature_names: list[str], seed: int) -> list[CensoringImbalance]:
        """Return how far the weighted rows differ from all rows, in each feature and each output that is a column."""
        positions = sample_indices(len(self.factors), _MAX_COMPARED_ROWS, seed)
        rows = self.draft.rows.take(positions)
        table = self.draft.table.take(positions)
        columns = [("score", name, pd.Series(output)) for name, output in rows.outputs.items()]
        columns += [("feature", name, table.feature(name)) for name in feature_names]
        return [
            CensoringImbalance(role, name, *weighting_imbalance(values, self.factors[positions], rows.weight))
            for role, name, column in columns
            for values in _comparable_values(column)
        ]


def _comparable_values(column: pd.Series) -> Iterator[Floats]:
    """Yield a column as numbers whose means can be compared: its ranks, or an indicator of each common label."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        for label in column.value_counts().index[:_MAX_COMPARED_LABELS]:
            yield (column == label).to_numpy(float)
    else:
        yield np.asarray(column.rank(na_option="top"), dtype=np.float64)


def cut_at_horizon(draft: Draft, study_config: RowStudyKeys, *, fits_models: bool) -> Draft:
    """Return the draft with only the events within the horizon as positives. Censored rows are negatives for now.

    The newest rows may have started too late to reach the horizon. They would spoil any comparison over time, so they
    lose their outcome, which makes them pending. Where the dates were only inferred and no model is fitted, the study
    gives up the dates instead, and keeps the rows.
    """
    keys = study_config.time_to_event_keys
    if keys is None:
        return draft
    has_outcome = ~is_missing(draft.rows.truth)
    with prefix_errors("target.duration"):
        durations = read_durations(draft.table, keys.duration, has_outcome)
    truth = draft.rows.truth.copy()
    truth[has_outcome & (durations > keys.within)] = 0
    if not (truth == 1).any():
        raise InputError(
            f"target.within: no event happens by the time that {keys.duration!r} is {keys.within:.10g}. "
            "Give a longer time, in the units of that column."
        )

    if draft.rows.time is not None:
        follow_up = FollowUp(durations, truth == 1).take(has_outcome)
        is_too_recent = too_recent_mask(follow_up, draft.rows.time[has_outcome], keys.within)
        if fits_models or _names_time(study_config):
            truth[np.flatnonzero(has_outcome)[is_too_recent]] = -1
        elif is_too_recent.any():
            draft = _without_time(draft)
    return replace(draft, rows=replace(draft.rows, truth=truth))


def _names_time(study_config: RowStudyKeys) -> bool:
    return bool(study_config.period or study_config.validation.time)


def _without_time(draft: Draft) -> Draft:
    """Return the draft as it would be if no time had been inferred."""
    split_rule = replace(
        draft.split_rule,
        time=None,
        inferred_keys=tuple(key for key in draft.split_rule.inferred_keys if key != "time"),
        evidence=tuple(evidence for evidence in draft.split_rule.evidence if evidence.key != "time"),
    )
    return replace(
        draft,
        rows=replace(draft.rows, time=None),
        split_columns=replace(draft.split_columns, time=None, instant=None),
        split_rule=split_rule,
    )


def weight_for_censoring(
    source: SourceRows, draft: Draft, missing_outcomes: MissingOutcomes, study_config: RowStudyKeys
) -> Censoring | None:
    """Return the censoring weights of a draft of complete rows, or None if no row is censored.

    Raise an `InputError` if too few rows reach the horizon.
    """
    keys = study_config.time_to_event_keys
    if keys is None:
        return None
    rows = draft.rows
    follow_up = FollowUp(draft.table.numbers(keys.duration), rows.truth == 1, rows.weight)
    is_censored = follow_up.is_censored(keys.within)
    if not is_censored.any():
        return None
    with prefix_errors("target.within"):
        refuse_unreached_horizon(follow_up, keys.within, keys.duration)

    # An inferred date may be the day on which a case ended. Pending rows show that it is the day on which it started.
    stretches = [np.arange(len(rows))]
    if rows.time is not None and (len(missing_outcomes.pending_table) or _names_time(study_config)):
        stretches = _stretches_of_time(follow_up, keys.within, _time_codes(rows.time, study_config))
    factors = np.empty(len(rows))
    for positions in stretches:
        factors[positions] = follow_up.take(positions).censoring_weights(keys.within)

    counts = take_optional(rows.weight, is_censored) if study_config.count else None
    n_censored = source.count_source_rows(draft.table.take(is_censored)) if counts is None else round(counts.sum())
    return Censoring(draft, factors, n_censored)


def _time_codes(times: Array, study_config: RowStudyKeys) -> Array:
    """Return the number of each row's period or, without periods, of its block of time. Later ones are higher."""
    if study_config.period:
        return np.unique(to_period_starts(times, study_config.period.every), return_inverse=True)[1]
    blocks = assign_time_blocks(times)
    return np.zeros(len(times), np.int8) if blocks is None else blocks


def _stretches_of_time(follow_up: FollowUp, horizon: float, time_codes: Array) -> list[Array]:
    """Return the positions of the rows of each period, joined with earlier ones until enough reach the horizon.

    Each stretch gets its own weights, so that a change in censoring does not pass for a change in the rate of events.
    """
    stretches: list[Array] = []
    gathered = np.empty(0, np.intp)
    for positions in reversed(indices_by_code(time_codes, int(time_codes.max()) + 1)):
        gathered = np.concatenate([positions, gathered])
        if len(gathered) and is_horizon_reached(follow_up.take(gathered), horizon):
            stretches.append(gathered)
            gathered = gathered[:0]
    # The oldest rows may be left over. All rows together reach the horizon, so this ends.
    while not is_horizon_reached(follow_up.take(gathered), horizon):
        gathered = np.concatenate([gathered, stretches.pop()])
    return [*stretches, gathered] if len(gathered) else stretches
