"""Capacity limits that hold in every batch, such as a day's orders.

The policy says which rows are worth reviewing or acting on. Each batch then takes the highest ranked of those, until
its places are used up.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from report.predictions import Rows, StudySpec
from report.predictions.places import places_by_batch
from report.results import LimitName
from report.stats.arrays import Array, Floats, apply_weights
from report.stats.decisions import Decisions, Priorities
from report.stats.prices import ACT, PASS, REVIEW

Allocator = Callable[[LimitName, Floats, Array], Floats]
"""A function of a limit's key, each row's demand for a place and each row's rank.

It returns the fraction of each row's demand that is granted.
"""


def ration_batches(decisions: Decisions, rows: Rows, spec: StudySpec) -> Decisions:
    """Return the decisions with each batch held to the limits.

    The rows are only a sample of their batches, so a batch's places are the limit's share of its rows here, rounded
    down, unless the config gives their number. Rows that tie for the last places share them.
    """
    if spec.batches is None or rows.batch is None:
        return decisions
    batch_codes = rows.batch
    if rows.repeat is not None:
        # Each repeat of the cross-validation has its own copy of every batch.
        batch_codes = rows.batch.astype(np.int64) * spec.repeats + rows.repeat
    batch_sizes = np.bincount(batch_codes, rows.weight)
    batches = spec.batches

    def count_places(key: LimitName) -> Floats:
        if key in batches.places:
            return places_by_batch(batches.places[key], rows, batch_codes)
        sizes = batch_sizes
        if key in batches.counts:
            # A count in a unit of time gives every batch the same number of places, whatever its size.
            sizes = np.full(len(batch_sizes), batch_sizes[batch_sizes > 0].mean())
        return np.floor(spec.limits[key] * sizes + 1e-9)

    def allocate(key: LimitName, demand: Floats, rank: Array) -> Floats:
        return allocate_places(apply_weights(demand, rows.weight), rank, batch_codes, count_places(key))

    return apply_batch_limits(decisions, spec, allocate)


def ration_as_one_batch(decisions: Decisions, rows: Rows, spec: StudySpec) -> Decisions:
    """Return the decisions held to the limits over all these rows, which is how `apply` treats a file of new rows."""
    batch_codes = np.zeros(len(rows), dtype=np.int8)

    def allocate(key: LimitName, demand: Floats, rank: Array) -> Floats:
        places = spec.limits[key] * rows.n_cases
        if rows.weight is None and places >= 1:
            # A place is then a whole row, so only a real tie is left to chance.
            places = np.floor(places + 1e-9)
        granted = allocate_places(apply_weights(demand, rows.weight), rank, batch_codes, np.array([places]))
        # A tie's share was rounded to nine digits. If that was upwards, a gate set at the limit would fail.
        return np.where(granted < 1, np.maximum(granted - 1e-9, 0), granted)

    return apply_batch_limits(decisions, spec, allocate)


def apply_batch_limits(decisions: Decisions, spec: StudySpec, allocate: Allocator) -> Decisions:
    """Return the decisions that remain once `allocate` has rationed first the reviews, and then all that is flagged.

    A *mix* is a row's probabilities of being passed, reviewed and acted on. Rationing creates many new ones.
    """
    zeros = np.broadcast_to(0.0, len(decisions.codes))
    priorities = decisions.priorities or Priorities(zeros, zeros)
    p_review = decisions.mixes[decisions.codes, REVIEW]
    p_act = decisions.mixes[decisions.codes, ACT]

    if "reviewed" in spec.limits:
        # When deciding by gain, a row that finds no reviewer is acted on if that pays.
        gain_without_review = np.maximum(priorities.act, 0) if priorities.are_gains else zeros
        p_granted = p_review * allocate("reviewed", p_review, priorities.review - gain_without_review)
        p_act = p_act + (p_review - p_granted) * (gain_without_review > 0)
        p_review = p_granted
    if "flagged" in spec.limits:
        granted = allocate("flagged", p_review + p_act, np.where(p_review > 0, priorities.review, priorities.act))
        p_review = p_review * granted
        p_act = p_act * granted

    # Each pair of probabilities is packed into a complex number, so that one pass finds the distinct pairs.
    codes, pairs = pd.factorize(p_review + 1j * p_act, sort=True)
    mixes = np.column_stack([1 - pairs.real - pairs.imag, pairs.real, pairs.imag])
    is_possible_action = decisions.mixes.any(axis=0) | (np.arange(3) == PASS)
    return Decisions(codes, mixes, decisions.priorities, basic_mixes=np.eye(3)[is_possible_action])


def allocate_places(
    demand: Floats, rank: Array, batch_codes: Array, places: Floats, tie_breakers: Array | None = None
) -> Floats:
    """Return the fraction of each row's demand that is granted, when each batch serves its highest priorities first.

    `places` has one entry for each batch, and the other arrays have one for each row. Rows of equal rank share the
    places that are left, unless `tie_breakers` orders them, lowest first.

    >>> allocate_places(np.ones(4), np.array([9, 5, 5, 1]), np.zeros(4, dtype=int), places=np.array([2.0])).tolist()
    [1.0, 0.5, 0.5, 0.0]
    """
    candidates = np.flatnonzero(demand)
    # `lexsort` sorts by the last key first.
    sort_keys = [-rank[candidates].astype(float), batch_codes[candidates]]
    if tie_breakers is not None:
        sort_keys.insert(0, tie_breakers[candidates])
    order = np.lexsort(sort_keys)
    queue = candidates[order]

    # A tier is a run of rows in the queue that are equal in every key.
    starts_tier = np.zeros(len(queue), dtype=bool)
    starts_tier[:1] = True
    for key in sort_keys:
        sorted_key = key[order]
        starts_tier[1:] |= sorted_key[1:] != sorted_key[:-1]
    tier_of_row = np.cumsum(starts_tier) - 1
    batch_of_tier = batch_codes[queue][starts_tier]
    tier_demand = np.bincount(tier_of_row, demand[queue])

    # The demand that is served before each tier, counted from the start of its own batch.
    demand_ahead = np.cumsum(tier_demand) - tier_demand
    first_tier_of_batch = np.searchsorted(batch_of_tier, batch_of_tier)
    demand_ahead -= demand_ahead[first_tier_of_batch]

    tier_fraction = np.clip((places[batch_of_tier] - demand_ahead) / tier_demand, 0, 1).round(9)
    granted = np.zeros(len(demand))
    granted[queue] = tier_fraction[tier_of_row]
    return granted
