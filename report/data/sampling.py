"""A long table reduced to a weighted sample: one pass counts its strata, and a second draws from them."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from report.config.source import Source
from report.data.cells import Cells, Wanted, stacked, taken
from report.data.pieces import Piece, Stream, as_table
from report.data.table import Table
from report.results import Reading

# A stake counts by its power of two, from 2**-32.
_BINS, _LEAST_POWER = 96, -32
# So many rows that are not asked for are kept too, since they tell how far the table's dates reach.
_OUTSIDERS = 100_000
# Keeps the lots apart from the split's, and from those of data that was simulated with the same seed.
_OWN_STREAM = 0x5A3D1E

_Stratum = tuple[str | None, int]


@dataclass(frozen=True)
class Strata:
    """Of some rows. Each row's entries must follow from that row alone."""

    labels: list[str | None]
    """The classes. None is for rows that the study leaves out."""
    codes: np.ndarray
    stakes: np.ndarray | None = None

    def numbered(self) -> np.ndarray:
        if self.stakes is None:
            return self.codes.astype(np.intp) * _BINS
        stakes = np.fmin(np.fmax(self.stakes, 2.0 ** (_LEAST_POWER - 1)), 2.0 ** (_LEAST_POWER + _BINS - 2))
        return np.asarray(self.codes.astype(np.intp) * _BINS + (np.frexp(stakes)[1] - _LEAST_POWER))


def alike(table: Table) -> Strata:
    return Strata([""], np.zeros(len(table), np.int8))


@dataclass(frozen=True)
class Scheme:
    strata: Callable[[Table], Strata] = alike
    reads: Wanted = lambda _: False
    """The columns that `strata` needs."""
    reading: Reading | None = None
    """How every batch is typed."""


@dataclass(frozen=True)
class Sample:
    table: Table
    """It has weights unless every row that was asked for is in it."""
    left_out: int


def sampled(stream: Stream, wanted: Wanted, size: int, seed: int, scheme: Scheme) -> Sample:
    """About `size` rows. Each is drawn by a lot that follows from the seed and its place in the table."""
    source, pieces = stream.source.model_copy(update={"frame": None}), stream.pieces
    counts: Counter[_Stratum] = Counter({("", 0): len(stream)})
    if scheme.strata is not alike:
        tasks = [partial(_counted, source, piece, scheme) for piece in pieces]
        counts = sum(stream.spread("Counting the rows", tasks), Counter())
    chances = _chances(counts, size)
    starts = np.cumsum([0, *(piece.rows for piece in pieces)]).tolist()
    draw = partial(_drawn, source, wanted, scheme, chances, seed)
    done = stream.spread(
        "Drawing a sample", [*stream.digests.values(), *map(partial, [draw] * len(pieces), pieces, starts)]
    )
    digests, read, places = done[: len(stream.digests)], [], []
    for cells, own in done[len(digests) :]:
        read.append(cells)
        places.append(own)
    del done
    table = stream.joined(read, digests)
    pa.default_memory_pool().release_unused()  # The pieces, which Arrow would keep for itself.
    left_out = sum(count for (label, _), count in counts.items() if label is None)
    if len(stream) - left_out > size:
        table = table.weighing(_weights(counts, chances, np.concatenate(places)))
    return Sample(table, left_out)


def _batches(source: Source, piece: Piece, wanted: Wanted, scheme: Scheme) -> Iterator[tuple[Cells, Strata]]:
    for cells in piece.batches(wanted):
        if not len(cells.row_numbers):
            yield cells, Strata([], np.zeros(0, np.int8))
            continue
        table = as_table(source, piece, cells)
        yield cells, scheme.strata(table.following(scheme.reading) if scheme.reading else table)


def _counted(source: Source, piece: Piece, scheme: Scheme) -> Counter[_Stratum]:
    counts: Counter[_Stratum] = Counter()
    for _, strata in _batches(source, piece, scheme.reads, scheme):
        sizes = np.bincount(strata.numbered())
        for at in np.flatnonzero(sizes).tolist():
            counts[strata.labels[at // _BINS], at % _BINS] += int(sizes[at])
    return counts


def _chances(counts: Counter[_Stratum], size: int) -> dict[_Stratum, float]:
    """A class gets rows by the root of its share. Half of a row's chance is flat, and half goes by its stake."""
    asked = sorted((label, own) for label, own in counts if label is not None)
    others = {key: count for key, count in counts.items() if key[0] is None}
    chances = dict.fromkeys(others, min(size, _OUTSIDERS) / max(sum(others.values()), 1))
    if not asked:
        return chances
    sizes, stakes = np.array([counts[key] for key in asked]), 2.0 ** np.array([own for _, own in asked])
    classes = np.unique([label for label, _ in asked], return_inverse=True)[1]
    need = (1 + stakes / np.average(stakes, weights=sizes)) / np.sqrt(np.bincount(classes, sizes))[classes]
    # The neediest are taken whole, one after the other, and the rest share the room that is left.
    order = np.argsort(-need, kind="stable")
    room = size - (np.cumsum(sizes[order]) - sizes[order])
    scale = (room / np.cumsum((sizes * need)[order][::-1])[::-1]).max() if sizes.sum() > size else np.inf
    return chances | dict(zip(asked, np.minimum(scale * need, 1).tolist(), strict=True))


def _drawn(
    source: Source,
    wanted: Wanted,
    scheme: Scheme,
    chances: dict[_Stratum, float],
    seed: int,
    piece: Piece,
    start: int,
) -> tuple[Cells, np.ndarray]:
    """The rows, and the place of each one's stratum among `chances`."""
    lots = np.random.Generator(np.random.PCG64([seed, _OWN_STREAM]).advance(start))
    places, by_place = {key: at for at, key in enumerate(chances)}, np.array([*chances.values(), 0])
    rows, found = [], []
    for cells, strata in _batches(source, piece, wanted, scheme):
        place = np.array([places.get((label, own), -1) for label in strata.labels for own in range(_BINS)], np.intp)
        numbered = strata.numbered()
        kept = np.flatnonzero(lots.random(len(numbered)) < by_place[place][numbered])
        rows.append(taken(cells, kept))
        found.append(place[numbered[kept]].astype(np.min_scalar_type(len(places))))
    return stacked(rows), np.concatenate(found)


def _weights(counts: Counter[_Stratum], chances: dict[_Stratum, float], places: np.ndarray) -> np.ndarray:
    """The inverse of each row's chance. Those that were left to chance are scaled so that each class has its count."""
    chance = np.minimum(list(chances.values()), 1)
    classes = np.unique([repr(key[0]) for key in chances], return_inverse=True)[1]
    real, drawn = np.array([counts[key] for key in chances]), np.bincount(places, minlength=len(chance))
    owed, got = (np.bincount(classes, np.where(chance < 1, own, 0)) for own in (real, drawn / chance))
    scale = np.divide(owed, got, out=np.ones(len(got)), where=got > 0)
    return np.asarray(np.where(chance < 1, scale[classes] / chance, 1)[places])
