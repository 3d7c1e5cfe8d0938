"""Limits that hold in every batch: the best rows are taken until the room is used."""

from typing import Literal

import numpy as np

from report.measure.arrays import Array, Floats
from report.measure.decisions import Decisions, Ranks
from report.measure.prices import ACT, PASS, REVIEW
from report.predictions.table import Rows, Terms

_Limit = Literal["flagged", "reviewed"]


def rationed(decided: Decisions, rows: Rows, terms: Terms, lots: Array | None = None) -> Decisions:
    """Rows that tie for the last places share them, unless `lots`, one for each row, break the tie.

    With `lots` the rows are real batches, so a count holds as it is written. Otherwise they are a sample of them.
    """
    if terms.batches is None or rows.batch is None:
        return decided
    batch = rows.batch if rows.repeat is None else rows.batch.astype(np.int64) * terms.repeats + rows.repeat
    sizes, counts = np.bincount(batch), terms.batches.counts
    alike = np.broadcast_to(0.0, len(rows))
    ranks = decided.ranks or Ranks(alike, alike)

    def places(key: _Limit) -> Floats:
        if key in counts and lots is not None:
            return np.full(len(sizes), np.floor(counts[key]))
        among = np.full(len(sizes), sizes[sizes > 0].mean()) if key in counts else sizes
        return np.floor(terms.limits[key] * among + 1e-9)

    review, act = (decided.mixes[decided.codes, action] for action in (REVIEW, ACT))
    if "reviewed" in terms.limits:
        # On the gain, a row that finds no reviewer is acted on if that pays.
        instead = np.maximum(ranks.act, 0) if ranks.are_gains else np.zeros(len(rows))
        taken = review * _taken(review, ranks.review - instead, batch, places("reviewed"), lots)
        review, act = taken, act + (review - taken) * (instead > 0)
    if "flagged" in terms.limits:
        kept = _taken(review + act, np.where(review > 0, ranks.review, ranks.act), batch, places("flagged"), lots)
        review, act = review * kept, act * kept
    pairs, codes = np.unique(review + 1j * act, return_inverse=True)
    mixes = np.column_stack([1 - pairs.real - pairs.imag, pairs.real, pairs.imag])
    can_happen = decided.mixes.any(axis=0) | (np.arange(3) == PASS)
    return Decisions(codes, mixes, decided.ranks, possible=np.eye(3)[can_happen])


def _taken(wanted: Floats, rank: Array, batch: Array, places: Floats, lots: Array | None) -> Floats:
    """The part of its wish that each row gets, highest ranks first within its batch."""
    asking = np.flatnonzero(wanted)
    keys = [-rank[asking].astype(float), batch[asking]]
    keys = keys if lots is None else [lots[asking], *keys]
    order = np.lexsort(keys)
    asking, opens = asking[order], np.zeros(len(asking), dtype=bool)
    opens[:1] = True
    for key in keys:
        opens[1:] |= key[order][1:] != key[order][:-1]
    tie, own = np.cumsum(opens) - 1, batch[asking][opens]
    asked = np.bincount(tie, wanted[asking])
    before = np.cumsum(asked) - asked
    before -= before[np.searchsorted(own, own)]
    part = np.zeros(len(wanted))
    part[asking] = np.clip((places[own] - before) / asked, 0, 1).round(9)[tie]
    return part
