"""Has a proven saving shrunk lately? Good periods can hide bad ones in a total for a long time."""

import numpy as np

from report.judge.periods import settled
from report.judge.trial import Trial
from report.measure.arrays import Array, Floats
from report.measure.evidence import LEVEL, above
from report.measure.intervals import design_effect
from report.measure.ledger import saving
from report.results.study import Volume
from report.results.verdict import Decline

# Of the earlier saving per row.
_LEFT = 0.5
_FEWEST_SWINGS = 3


def decline(trial: Trial, name: str | None, against: str, volume: Volume | None, *, proven: bool) -> Decline | None:
    """The run of latest periods whose saving is most clearly below the earlier ones', if it has halved.

    Unless the total is `proven`, the saving of the earlier ones must be.
    """
    periods, own, theirs, chance = trial.test.period, trial.ledger(name), trial.ledger(against), trial.chance
    if periods is None:
        return None
    if (kept := settled(trial)) is not None:
        periods, own, theirs, chance = periods[kept], own.take(kept), theirs.take(kept), chance.take(kept)
    firsts, codes, sizes = np.unique(periods, return_inverse=True, return_counts=True)
    if len(firsts) < 2:
        return None
    extra = (trial.running(name) - trial.running(against)) / len(trial.test)
    credit = max(-extra, 0) if trial.rule.net else 0
    saved = theirs.row_costs() - own.row_costs() + credit
    # For each cut between two periods, over the rows after it.
    rows, sums, squares = (
        np.cumsum(column[::-1])[-2::-1] for column in (sizes, np.bincount(codes, saved), np.bincount(codes, saved**2))
    )
    late, early = sums / rows, (saved.sum() - sums) / (len(saved) - rows)
    # The greater of the two variances: a few costly rows then widen the test instead of passing it.
    variance = np.maximum(squares / rows - late**2, saved.var()) / rows + saved.var() / (len(saved) - rows)
    error = np.sqrt(variance)
    scores = np.divide(early - late, error, out=np.zeros(len(rows)), where=(error > 0) & (late <= _LEFT * early))
    cut = int(scores.argmax())
    inflation = design_effect(saved, chance.groups)
    if trial.rule.timely and chance.times is not None:
        inflation = max(inflation, _swings(saved, codes, chance.times, cut))
    if above(scores[cut] / inflation**0.5) >= LEVEL / len(scores):
        return None
    recent, count = codes > cut, int(rows[cut])
    left = saving(own.take(recent), theirs.take(recent), chance.take(recent))
    if not proven:
        before = saving(own.take(~recent), theirs.take(~recent), chance.take(~recent))
        if before.low is None or before.low <= extra * (len(saved) - count):
            return None
    return Decline(
        since=str(firsts[cut + 1].astype("datetime64[D]")),
        rows=count,
        saving=left,
        at_volume=left.times(volume.count / count) if volume else None,
        pays=left.low is not None and left.low > (max(extra, 0) - credit) * count,
    )


def _swings(saved: Floats, periods: Array, times: Array, cut: int) -> float:
    """By how much shocks in time inflate the variance of a mean.

    A fall must not pass for a shock, so weeks are set against their own period, and only the periods before the cut
    against each other.
    """
    sizes, sums = np.bincount(periods), np.bincount(periods, saved)
    means, spread = sums / sizes, float(saved.var()) or 1.0
    weeks = (times.astype("datetime64[D]").view(np.int64) + 3) // 7
    cells = weeks - weeks.min() + periods  # Both rise with time, so their sum tells each week of each period apart.
    used = np.bincount(cells)
    freedom = np.count_nonzero(used) - len(sizes)
    off = np.bincount(cells, saved - means[periods])[used > 0]
    within = float(off @ (off / used[used > 0])) / freedom / spread if freedom >= _FEWEST_SWINGS else 1.0
    early = slice(cut + 1)
    apart = float(sizes[early] @ (means[early] - np.average(means[early], weights=sizes[early])) ** 2)
    return max(within, apart / cut / spread if cut >= _FEWEST_SWINGS else 1.0)
