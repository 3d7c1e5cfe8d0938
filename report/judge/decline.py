"""Has a proven saving shrunk lately? Good periods can hide bad ones in a total for a long time."""

import numpy as np

from report.judge.trial import Trial
from report.measure.evidence import LEVEL, above
from report.measure.intervals import design_effect
from report.measure.ledger import saving
from report.results.study import Volume
from report.results.verdict import Decline

# Of the earlier saving per row.
_LEFT = 0.5


def decline(trial: Trial, name: str | None, against: str, volume: Volume | None) -> Decline | None:
    """The run of latest periods whose saving is most clearly below the earlier ones', if it has halved."""
    periods = trial.test.period
    if periods is None:
        return None
    firsts, codes, sizes = np.unique(periods, return_inverse=True, return_counts=True)
    if len(firsts) < 2:
        return None
    own, theirs = trial.ledger(name), trial.ledger(against)
    extra = (trial.running(name) - trial.running(against)) / len(own)
    credit = max(-extra, 0) if trial.rule.net else 0
    saved = theirs.row_costs() - own.row_costs() + credit
    # For each cut between two periods, over the rows after it.
    rows, sums, squares = (
        np.cumsum(column[::-1])[-2::-1] for column in (sizes, np.bincount(codes, saved), np.bincount(codes, saved**2))
    )
    late, early = sums / rows, (saved.sum() - sums) / (len(saved) - rows)
    # The greater of the two variances: a few costly rows then widen the test instead of passing it.
    variance = np.maximum(squares / rows - late**2, saved.var()) / rows + saved.var() / (len(saved) - rows)
    error = np.sqrt(variance * design_effect(saved, trial.test.group))
    scores = np.divide(early - late, error, out=np.zeros(len(rows)), where=(error > 0) & (late <= _LEFT * early))
    cut = int(scores.argmax())
    if above(scores[cut]) >= LEVEL / len(scores):
        return None
    recent, count = codes > cut, int(rows[cut])
    left = saving(own.take(recent), theirs.take(recent), trial.chance.take(recent))
    return Decline(
        since=str(firsts[cut + 1].astype("datetime64[D]")),
        rows=count,
        saving=left,
        at_volume=left.times(volume.count / count) if volume else None,
        pays=left.low is not None and left.low > (max(extra, 0) - credit) * count,
    )
