"""Intervals for totals and rates. None draws random numbers, so `verify` can repeat them exactly."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from report.measure.arrays import Array, Floats, mean, weighed
from report.results import Figure, Undefined

Interval = tuple[float, float]

_ATOM_BINS = 512
_FEWEST_WINDOWS = 3
_WINDOWS_FOR_AUTOCORRELATION = 8
# In logarithms of a window's cost: the spread that is wide, and how far one good window may count below the next.
_WIDE_SWINGS, _LUCKIEST = 0.35, 1.0
# Fewer and longer runs outlast more of a shock that persists. More of them give a narrower t.
RUNS = 6
_FEWEST_RUNS = 4


@dataclass(frozen=True)
class Stratum:
    """`rows` rows whose values are drawn from `values`, each seen `counts` times, pseudo-counts included."""

    values: Floats
    counts: Floats
    rows: int


def z_of(level: float) -> float:
    return float(ndtri((1 + level) / 2))


def atoms(values: Floats) -> tuple[Floats, Floats]:
    """Many values as a few weighted ones with the same mean and variance: each narrow bin becomes its mean ± sd."""
    if len(values) <= 2 * _ATOM_BINS:
        return values, np.ones(len(values))
    least, width = values.min(), np.ptp(values) / _ATOM_BINS or 1.0
    offsets = (values - least) / width
    bins = offsets.astype(np.intp)
    offsets -= bins
    counts = np.bincount(bins)
    used = np.flatnonzero(counts)
    mean = np.bincount(bins, offsets)[used] / counts[used]
    spread = np.sqrt(np.maximum(np.bincount(bins, offsets**2)[used] / counts[used] - mean**2, 0))
    return least + width * np.concatenate([used + mean - spread, used + mean + spread]), np.tile(counts[used] / 2, 2)


def dirichlet(strata: Sequence[Stratum], level: float) -> Interval:
    """The Bayesian-bootstrap interval of the total over all rows, with each stratum's size held fixed.

    Dirichlet weights are gamma variables over their sum, so the total is close to a weighted sum of gammas. Its
    quantiles come from the saddlepoint approximation, which keeps the skew that rare, costly rows cause.
    """
    means = [float(np.average(part.values, weights=part.counts)) for part in strata]
    centre = sum(part.rows * mean for part, mean in zip(strata, means, strict=True))
    scales = np.concatenate([(p.values - m) * p.rows / p.counts.sum() for p, m in zip(strata, means, strict=True)])
    shapes = np.concatenate([part.counts for part in strata])
    z = z_of(level)
    low = max(centre - _upper_quantile(-scales, shapes, z), sum(p.rows * p.values.min() for p in strata))
    high = min(centre + _upper_quantile(scales, shapes, z), sum(p.rows * p.values.max() for p in strata))
    return float(low), float(high)


def _upper_quantile(scales: Floats, shapes: Floats, z: float) -> float:
    """Of Σ scale × Gamma(shape), whose mean is zero: bisect for the saddlepoint at which r* equals `z`."""
    largest = float(scales.max())
    if largest <= 1e-12 * float(np.abs(scales).max()):
        return 0.0
    scales = scales / largest
    below, above, quantile = 0.0, 1.0, 0.0
    for _ in range(42):
        saddle = (below + above) / 2
        tilted = scales / (1 - saddle * scales)
        quantile = float(shapes @ tilted)
        w = math.sqrt(max(2 * (saddle * quantile + float(shapes @ np.log1p(-saddle * scales))), 1e-300))
        u = saddle * math.sqrt(float(shapes @ tilted**2))
        below, above = (below, saddle) if w + math.log(u / w) / w > z else (saddle, above)
    return quantile * largest


def jackknife(values: Floats, groups: Array | None, level: float) -> Interval | None:
    """The t interval of the total, leaving out one group at a time; without groups, one row."""
    if groups is None:
        sums, sizes = values, np.ones(len(values))
    else:
        sizes = np.bincount(groups).astype(float)
        sums, sizes = np.bincount(groups, values).astype(float)[sizes > 0], sizes[sizes > 0]
    count, total, rows = len(sums), float(sums.sum()), len(values)
    if count < 2:
        return None
    without = (total - sums) / (rows - sizes) * rows
    half = float(stdtrit(count - 1, (1 + level) / 2)) * math.sqrt((count - 1) * without.var())
    return total - half, total + half


def ratio_of_totals(top: Array, bottom: Array, weights: Floats | None, groups: Array | None, level: float) -> Figure:
    """With the wider of its t intervals by rows and by groups, on the scale of logarithms."""
    top, bottom = weighed(top, weights), weighed(bottom, weights)
    if (whole := float(bottom.sum())) <= 0:
        return Figure(value=None, reason="nothing_expected")
    value = float(top.sum()) / whole
    parts = (top - value * bottom) / whole
    found = [
        bounds[1] for own in ([None] if groups is None else [None, groups]) if (bounds := jackknife(parts, own, level))
    ]
    if not found or value <= 0:
        return Figure(value=value)
    reach = math.exp(min(max(*found, 0) / value, 10))
    return Figure(value=value, low=value / reach, high=value * reach)


def runs_of(times: Array) -> Array | None:
    """Codes of a few runs of whole days with about as many rows in each. None where there are too few dates.

    Rows that span fewer days than there are runs go by their time of day.

    >>> runs_of(np.arange(12)).tolist()
    [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]
    """
    if not len(times):
        return None
    codes = None
    if times.dtype.kind == "M":
        codes = times.astype("datetime64[D]").view(np.int64)
        codes = codes - codes.min()
    if codes is None or np.count_nonzero(np.bincount(codes)) < RUNS:
        codes = np.unique(times, return_inverse=True)[1]
    sizes = np.bincount(codes)
    dates = int(np.count_nonzero(sizes))
    if dates < _FEWEST_RUNS:
        return None
    runs = (np.cumsum(sizes) - sizes / 2) * RUNS // len(times)
    if len(np.unique(runs[sizes > 0])) < RUNS:  # A few dates hold most rows.
        runs = (np.cumsum(sizes > 0) - 1) * min(RUNS, dates) // dates
    return runs.astype(np.int8)[codes]


def over_windows(totals: Floats, starts: Floats, level: float) -> Interval | None:
    """The t interval of the sum of the windows' totals. `starts` are in horizons.

    Windows count as correlated by the share of periods that they have in common or, where there are enough to
    measure it and it is greater, by the autocorrelation of their totals. With neither this is the plain t interval.
    """
    count = len(totals)
    related = np.maximum(1 - np.abs(starts[:, None] - starts), 0)
    if count < _FEWEST_WINDOWS or count**2 / related.sum() < _FEWEST_WINDOWS - 1e-9:
        return None
    centred = totals - totals.mean()
    squares = float(centred @ centred)
    if count >= _WINDOWS_FOR_AUTOCORRELATION and squares:
        measured = float(centred[1:] @ centred[:-1]) / squares
        unbiased = min(max(measured + (1 + 3 * measured) / count, 0), 0.9)
        related = np.maximum(related, unbiased ** np.abs(np.arange(count)[:, None] - np.arange(count)))
    residual = related - related.mean(axis=0)
    freedom = np.trace(residual) ** 2 / float((residual * residual.T).sum())  # Satterthwaite
    half = float(stdtrit(freedom, (1 + level) / 2)) * math.sqrt(squares / np.trace(residual) * related.sum())
    return float(totals.sum()) - half, float(totals.sum()) + half


def with_bad_windows(own: Floats, theirs: Floats, level: float) -> float | None:
    """The least saving, for a forecast whose cost swings widely from window to window. None for a steady one.

    Such a cost has a long upper tail that a few windows mostly miss. So its mean is bounded as a lognormal's is (Cox),
    once the swings that it shares with the baseline are taken out.
    """
    if min(own.min(), theirs.min()) <= 0:
        return None
    logs, shared, count = np.log(own), np.log(theirs) - np.log(theirs).mean(), len(own)
    shared = shared * np.clip(logs @ shared / (shared @ shared or 1), 0, 1)
    rest = logs - shared
    rest = np.maximum(rest, np.sort(rest)[1] - _LUCKIEST)
    if (variance := float(rest.var(ddof=1))) < _WIDE_SWINGS**2:
        return None
    error = math.sqrt(variance / count + variance**2 / 2 / (count - 1))
    most = rest.mean() + variance / 2 + stdtrit(count - 1, (1 + level) / 2) * error
    return float(theirs.sum() - np.exp(min(most, logs.max() + 10)) * np.exp(shared).sum())


def rate(hits: float, rows: float, reason: Undefined, *, inflation: float = 1) -> Figure:
    """A share with Wilson's 95% interval. `inflation` is the design effect of grouped rows."""
    if not rows:
        return Figure(value=None, reason=reason)
    share, pull = hits / rows, z_of(0.95) ** 2 * inflation / rows
    centre = (share + pull / 2) / (1 + pull)
    half = math.sqrt(max(pull * share * (1 - share), 0) + pull**2 / 4) / (1 + pull)
    return Figure(value=share, low=min(max(centre - half, 0), share), high=max(min(centre + half, 1), share))


def weight_in_a_rate(hits: Floats, others: Floats) -> float:
    """So many cases tell as much of a rate as one row. Each side is the sum of its weights and of their squares."""
    cases, squares = hits + others
    own, theirs = (side[1] / side[0] if side[0] else squares / (cases or 1) for side in (hits, others))
    return float((own * others[0] + theirs * hits[0]) / (cases or 1))


def weighted_rate(hits: Floats, others: Floats, reason: Undefined, *, inflation: float = 1) -> Figure:
    return rate(hits[0], hits[0] + others[0], reason, inflation=inflation * weight_in_a_rate(hits, others))


def design_effect(values: Array, groups: Array | None, weights: Floats | None = None) -> float:
    """The variance of the mean of `values`, over what it would be with a separate row for each case."""
    if (groups is None and weights is None) or not len(values):
        return 1.0
    plain = values - mean(values, weights)
    centred = weighed(plain, weights)
    spread, of_weights = float(centred @ centred), 1.0
    if weights is not None:
        of_weights = spread / float(centred @ plain) if np.ptp(values.astype(float)) else typical_size(weights)
    if groups is None or not spread:
        return of_weights
    sums = np.bincount(groups, centred)
    return of_weights * max(float(sums @ sums) / spread, 1.0)


def levelled(amounts: Floats, weights: Floats | None) -> Floats:
    """Weighted amounts with the same total, less the swings that come from how many cases the rows stand for.

    A saving is wanted for a given number of cases, so a sample that happens to stand for more has not saved more.
    """
    if weights is None or not len(weights):
        return amounts
    return np.asarray(amounts - (weights - weights.mean()) * (amounts.sum() / weights.sum()))


def typical_size(values: Floats) -> float:
    """Σv²/Σ|v|, with the sign of the sum: the size of the rows that carry most of a skewed total."""
    mass = float(np.abs(values).sum())
    return float(np.copysign(values @ values / mass, values.sum())) if mass else 0.0


def either_way(saved: Floats) -> list[Stratum]:
    """The savings of single rows, with half a pseudo-row of their typical size on each side of zero."""
    (values, counts), size = atoms(saved), typical_size(saved)
    return [Stratum(np.append(values, [size, -size]), np.append(counts, [0.5, 0.5]), len(saved))]
