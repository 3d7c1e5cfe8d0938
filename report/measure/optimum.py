"""The cheapest threshold or band of a sweep, within the limits."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from report.measure.arrays import Array, Floats
from report.measure.sweep import Change, Sweep

_GRID = 1024
# Of all that is at stake. A weak model gets nearly half of it wrong, and so wide a kernel would flatten its curve.
_WIDEST = 0.12
_SLACK = 1e-12


@dataclass(frozen=True)
class Room:
    """The shares of the rows that may be flagged and reviewed. Review with no price has no room."""

    flagged: float = 1.0
    reviewed: float = 0.0


class Band(NamedTuple):
    """Positions in a sweep: flag from cut `low`, and act from cut `high`, which comes no later."""

    low: int
    high: int


def cost(sweep: Sweep, band: Band) -> float:
    return float(sweep.passing + sweep.review.total[band.low] + sweep.escalate.total[band.high])


def raw_minimum(sweep: Sweep, room: Room) -> Band:
    return _cheapest(sweep.flagged, sweep.review.total, sweep.escalate.total, room)


def steady_minimum(sweep: Sweep, room: Room) -> Band:
    """The minimum of the smoothed cost, among the cuts within one paired standard error of the raw minimum.

    The raw minimum follows the noise. The limit keeps smoothing from blurring a sharp optimum.
    """
    raw = raw_minimum(sweep, room)

    def steady(change: Change, best: int) -> Floats:
        return np.where(change.within_one_error(best, sweep.rows), _smoothed(change), np.inf)

    if raw.low == raw.high:
        return _cheapest(sweep.flagged, steady(sweep.act, raw.low), np.zeros(len(sweep.cuts)), Room(room.flagged))
    return _cheapest(sweep.flagged, steady(sweep.review, raw.low), steady(sweep.escalate, raw.high), room)


def leaner(sweep: Sweep, band: Band) -> Band:
    """Flag fewer for as long as the cost stays within one paired standard error of the band's."""
    change, floor = (sweep.act, 0) if band.low == band.high else (sweep.review, band.high)
    dearer = np.flatnonzero(~change.within_one_error(band.low, sweep.rows)[: band.low])
    low = max(int(dearer[-1]) + 1 if len(dearer) else 0, floor)
    return Band(low, min(low, band.high))


def _smoothed(change: Change) -> Floats:
    """Smooth the rows' cost differences with a Gaussian, along the money at stake in order of score.

    Along the rows themselves, a few dear misses would be smeared over many cheap alarms, and a strong model would flag
    too much. The width is the stake that the best cut still gets wrong, and narrows as its number of rows to the −0.2.
    """
    total, stake = change.total, change.stakes[-1]
    wrong = (stake - total[-1]) / 2 + total.min()
    if wrong <= _SLACK * stake:
        return total
    width = min(wrong / stake * max(wrong * stake / change.squares[-1], 1) ** -0.2, _WIDEST) * _GRID
    reach = int(4 * width)
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
    grid = np.linspace(0, stake, _GRID + 1)
    steps = np.pad(np.diff(np.interp(grid, change.stakes, total)), reach, mode="symmetric")
    smooth = np.concatenate([[0], np.cumsum(np.convolve(steps, kernel / kernel.sum(), mode="valid"))])
    return np.asarray(np.interp(change.stakes, grid, smooth))


def _cheapest(flagged: Floats, review: Floats, escalate: Floats, room: Room) -> Band:
    """Minimise `review[low] + escalate[high]`. Of equal costs take the one that flags fewest, then reviews fewest."""
    if room.reviewed:
        first = np.searchsorted(flagged, flagged - room.reviewed - _SLACK)
        totals = review + _least_since(escalate, first)
    else:
        first, totals = np.arange(len(flagged)), review + escalate
    totals[flagged > room.flagged + _SLACK] = np.inf
    tolerance = 1e-10 * float(np.abs(totals[np.isfinite(totals)]).max())
    low = int(np.argmax(totals <= totals.min() + tolerance))
    reachable = escalate[first[low] : low + 1]
    return Band(low, low - int(np.argmax(reachable[::-1] <= reachable.min() + tolerance)))


def _least_since(values: Floats, first: Array) -> Floats:
    """`min(values[first[j] : j + 1])` for every `j`, by doubling windows: m log m."""
    ends = np.arange(len(values))
    least, window, width = values.copy(), values, 1
    while (wide := ends - first + 1 >= width).any():
        least[wide] = np.minimum(window[first[wide]], window[ends[wide] - width + 1])
        window, width = np.minimum(window[:-width], window[width:]), 2 * width
    return least
