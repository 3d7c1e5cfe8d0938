"""Enforcing the limits on flagged and reviewed rows, over more rows than fit in memory.

A limit gives each batch a number of *places*. The *candidates* are the rows that the policy would flag or review, and
a row's *demand* is the probability that it does so. A *rank* is a priority such as the score or the gain, not a
position, and the highest ranks get the places.

A batch may be spread over several chunks of the table. So its *cutoff*, the rank that gets the last place, is found
first, over all chunks. Each chunk can then be decided on its own.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from report.data.spool import Spool
from report.evaluation.batch_limits import allocate_places, apply_batch_limits
from report.predictions import StudySpec
from report.results import LimitName
from report.stats.arrays import Array, Floats
from report.stats.decisions import Decisions

_KEY_BITS = 64
# A judgement: longer digits need fewer passes over the chunks, but each batch needs a counter for every digit value.
_DIGIT_BITS = 4
_N_DIGIT_VALUES = 1 << _DIGIT_BITS


@dataclass(frozen=True)
class UnconstrainedChunk:
    """The decisions on one chunk of the rows, before the limits are enforced."""

    decisions: Decisions
    batch_codes: Array
    tie_breakers: Array
    """A random permutation of the rows' positions. Among rows of equal rank, the lowest numbers get the places."""


class _Candidates(NamedTuple):
    """The rows of one chunk that ask for a place under a limit."""

    sort_keys: Array
    """Unsigned integers, which are lowest for the rows that come first."""
    batch_codes: Array


@dataclass(frozen=True)
class _Cutoffs:
    """Where the places under one limit run out. Each array is indexed by the code of the batch."""

    sort_keys: Array
    """The sort key that gets the last place. Every candidate with a lower key gets a place."""
    n_tied: Array
    """The number of candidates that have exactly that key."""
    places_for_tied: Array
    """The number of places that are left for them."""


def enforce_limits(
    chunk_loaders: Sequence[Callable[[], UnconstrainedChunk]], spec: StudySpec, batch_sizes: Array
) -> Iterator[Decisions]:
    """Return an iterator over each chunk's decisions, cut back so that no batch exceeds a limit.

    Each loader returns one chunk, and is called several times. `batch_sizes` counts the rows of each batch.
    """
    cutoffs: dict[LimitName, _Cutoffs] = {}
    # The reviews come first, since a row that finds no reviewer may no longer need a place among the flagged.
    for limit in sorted(spec.limits, key=lambda limit: limit != "reviewed"):
        candidate_loaders = _collect_candidates(chunk_loaders, spec, limit, cutoffs)
        cutoffs[limit] = _find_cutoffs(candidate_loaders, _count_places(spec, limit, batch_sizes))
    return _apply_cutoffs(chunk_loaders, spec, cutoffs)


def _count_places(spec: StudySpec, limit: LimitName, batch_sizes: Array) -> Array:
    """Return the places in each batch. These are real batches and not samples, so a count holds as it is written."""
    assert spec.batches is not None
    count = spec.batches.places.get(limit) or spec.batches.counts.get(limit)
    if count is not None:
        return np.full(len(batch_sizes), np.floor(count)).astype(np.int64)
    places = spec.limits[limit] * batch_sizes + 1e-9  # A whole number must not be rounded down by a float's error.
    return np.asarray(np.floor(places).astype(np.int64))


class _PlaceAllocator:
    """Grants places by the cutoffs, during one pass over the chunks in their order."""

    def __init__(self, cutoffs: dict[LimitName, _Cutoffs]) -> None:
        self._cutoffs = cutoffs
        self._n_tied_so_far = {limit: np.zeros_like(cutoff.n_tied) for limit, cutoff in cutoffs.items()}

    def grant(self, chunk: UnconstrainedChunk, limit: LimitName, demand: Floats, rank: Array) -> Floats:
        """Return the share of its `demand` for a place that each row gets. A limit without cutoffs grants all."""
        cutoff = self._cutoffs.get(limit)
        if cutoff is None:
            return np.ones(len(demand))
        sort_keys, batch_codes = _select_candidates(chunk, demand, rank)
        n_batches = len(cutoff.sort_keys)
        n_ahead = np.bincount(batch_codes[sort_keys < cutoff.sort_keys[batch_codes]], minlength=n_batches)
        n_tied = np.bincount(batch_codes[sort_keys == cutoff.sort_keys[batch_codes]], minlength=n_batches)

        # The chunks share the last places in proportion to their tied rows. Rounding the running total, and not each
        # chunk's share, makes the shares add up exactly.
        n_tied_in_all_chunks = np.maximum(cutoff.n_tied, 1)
        granted_before = self._n_tied_so_far[limit] * cutoff.places_for_tied // n_tied_in_all_chunks
        self._n_tied_so_far[limit] += n_tied
        granted_after = self._n_tied_so_far[limit] * cutoff.places_for_tied // n_tied_in_all_chunks
        places_in_chunk = n_ahead + granted_after - granted_before
        return allocate_places(demand, rank, chunk.batch_codes, places_in_chunk, chunk.tie_breakers)


def _apply_cutoffs(
    chunk_loaders: Sequence[Callable[[], UnconstrainedChunk]], spec: StudySpec, cutoffs: dict[LimitName, _Cutoffs]
) -> Iterator[Decisions]:
    allocator = _PlaceAllocator(cutoffs)
    for load_chunk in chunk_loaders:
        chunk = load_chunk()
        yield apply_batch_limits(chunk.decisions, spec, partial(allocator.grant, chunk))


def _collect_candidates(
    chunk_loaders: Sequence[Callable[[], UnconstrainedChunk]],
    spec: StudySpec,
    next_limit: LimitName,
    known_cutoffs: dict[LimitName, _Cutoffs],
) -> list[Callable[[], _Candidates]]:
    """Return a loader for each chunk's candidates under `next_limit`. They are spooled to disk.

    Who is a candidate depends on the limits that come before. So this is a trial run with `known_cutoffs`, which
    records the demand for `next_limit` and discards the decisions.
    """
    allocator = _PlaceAllocator(known_cutoffs)
    spool = Spool()
    candidate_loaders = []

    def record_and_grant(chunk: UnconstrainedChunk, limit: LimitName, demand: Floats, rank: Array) -> Floats:
        if limit == next_limit:
            candidate_loaders.append(spool.put(_select_candidates(chunk, demand, rank)))
        return allocator.grant(chunk, limit, demand, rank)

    for load_chunk in chunk_loaders:
        chunk = load_chunk()
        apply_batch_limits(chunk.decisions, spec, partial(record_and_grant, chunk))
    return candidate_loaders


def _select_candidates(chunk: UnconstrainedChunk, demand: Floats, rank: Array) -> _Candidates:
    is_candidate = demand > 0
    return _Candidates(_descending_sort_keys(rank[is_candidate]), chunk.batch_codes[is_candidate])


def _descending_sort_keys(rank: Array) -> Array:
    """Return unsigned 64-bit integers that rise as the rank falls. A rank of NaN comes last.

    The bits of floats sort as integers once negative numbers have all their bits flipped, and the others their sign
    bit. See Herf (2001), "Radix Tricks".
    """
    # Subtracting from zero never gives -0.0, whose bits differ from those of 0.0. `fmin` turns NaN into infinity.
    bits = np.fmin(0.0 - rank.astype(float), np.inf).view(np.uint64)
    sign_bit = np.uint64(1 << (_KEY_BITS - 1))
    is_negative = bits >= sign_bit
    return np.asarray(np.where(is_negative, ~bits, bits | sign_bit))


def _find_cutoffs(candidate_loaders: Sequence[Callable[[], _Candidates]], places: Array) -> _Cutoffs:
    """Return the cutoff of each batch, given its number of `places`.

    This is radix selection of the k-th smallest key, for all batches at once. The cutoff is settled one digit at a
    time, from the top, by counting the candidates that agree with it so far. Only one chunk is in memory at a time.
    """
    all_batches = np.arange(len(places))
    cutoff_keys = np.zeros(len(places), np.uint64)
    places_left = places
    for digit_shift in range(_KEY_BITS - _DIGIT_BITS, -1, -_DIGIT_BITS):
        counts = _count_next_digits(candidate_loaders, cutoff_keys, digit_shift)
        cumulative_counts = counts.cumsum(axis=1)
        # The cutoff's digit is the first at which the candidates fill the places, or the last if they never do.
        digits = (cumulative_counts[:, :-1] < places_left[:, None]).sum(axis=1)
        n_tied = counts[all_batches, digits]
        n_ahead = cumulative_counts[all_batches, digits] - n_tied
        cutoff_keys = cutoff_keys | (digits.astype(np.uint64) << np.uint64(digit_shift))
        places_left = places_left - n_ahead
    return _Cutoffs(cutoff_keys, n_tied, places_for_tied=np.minimum(places_left, n_tied))


def _count_next_digits(
    candidate_loaders: Sequence[Callable[[], _Candidates]], cutoff_keys: Array, digit_shift: int
) -> Array:
    """Count the candidates whose higher digits equal their batch's cutoff, by their digit at bit `digit_shift`.

    The result has the shape (batches, digit values).
    """
    higher_digits_mask = np.uint64((1 << _KEY_BITS) - (1 << (digit_shift + _DIGIT_BITS)))
    counts = np.zeros((len(cutoff_keys), _N_DIGIT_VALUES), np.int64)
    for load_candidates in candidate_loaders:
        sort_keys, batch_codes = load_candidates()
        agrees = (sort_keys & higher_digits_mask) == cutoff_keys[batch_codes]
        digits = (sort_keys[agrees] >> np.uint64(digit_shift)) % np.uint64(_N_DIGIT_VALUES)
        np.add.at(counts, (batch_codes[agrees], digits), 1)
    return counts
