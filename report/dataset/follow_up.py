"""Reading how long each row was followed, and judging whether enough rows were followed up to a horizon.

The *horizon* is `target.within`. A row *reaches* it if its duration is at least that long.
"""

from decimal import ROUND_FLOOR, Context

import numpy as np

from report.data import Table
from report.errors import InputError
from report.stats.arrays import Array, Floats
from report.stats.censoring import FollowUp

# These are judgements of when too much rests on too few rows. The share keeps every weight at 20 or less.
MIN_ROWS_AT_HORIZON = 20
MIN_SHARE_FOLLOWED = 0.05

# The newest rows may all fall short of the horizon by chance. They count as too recent only below this probability.
_MAX_CHANCE_OF_SHORT_RUN = 0.001


def read_durations(table: Table, column: str, has_outcome: Array) -> Floats:
    """Return a column of durations. Raise an `InputError` if one is negative or missing in a row that `has_outcome`."""
    durations = table.numbers(column)
    is_invalid = has_outcome & ~(durations >= 0)
    if is_invalid.any():
        position = int(is_invalid.argmax())
        value = "empty" if np.isnan(durations[position]) else f"{durations[position]:g}"
        raise InputError(
            f"{column!r} is {value} in row {table.row_number(position)}. It must be 0 or more: the time until the "
            "event or, without one, the time for which the case was followed. "
            "Correct it, or leave such rows out with the key where."
        )
    return durations


def is_horizon_reached(follow_up: FollowUp, horizon: float) -> bool:
    """Return whether enough rows reach the horizon to stand for those that were censored before it."""
    if not follow_up.is_censored(horizon).any():
        return True
    n_reaching = np.count_nonzero(follow_up.durations >= horizon)
    return bool(n_reaching >= MIN_ROWS_AT_HORIZON and follow_up.share_followed(horizon) >= MIN_SHARE_FOLLOWED)


def longest_horizon(follow_up: FollowUp, min_share_followed: float = MIN_SHARE_FOLLOWED) -> float:
    """Return the longest horizon that enough rows reach, rounded down to two digits. It is 0 if there is none."""
    candidates = np.sort(follow_up.durations)[: 1 - MIN_ROWS_AT_HORIZON]
    longest = candidates[follow_up.share_followed(candidates) >= min_share_followed].max(initial=0)
    return float(Context(prec=2, rounding=ROUND_FLOOR).create_decimal(repr(float(longest))))


def refuse_unreached_horizon(follow_up: FollowUp, horizon: float, column: str) -> None:
    """Raise an `InputError` unless enough rows reach the horizon. `column` holds the durations."""
    if is_horizon_reached(follow_up, horizon):
        return
    n_reaching = np.count_nonzero(follow_up.durations >= horizon)
    if n_reaching < MIN_ROWS_AT_HORIZON:
        shortfall = (
            f"{column!r} is {horizon:.10g} or more in {n_reaching:,} of the {len(follow_up.durations):,} rows, "
            f"and at least {MIN_ROWS_AT_HORIZON} are needed"
        )
    else:
        shortfall = (
            f"the probability of being followed until {column!r} is {horizon:.10g} is "
            f"{follow_up.share_followed(horizon):.1%}, and it must be at least {MIN_SHARE_FOLLOWED:.0%}"
        )
    longest = longest_horizon(follow_up)
    remedy = f"Write {longest:.10g} or less, in the units of {column!r}." if longest else "Export more rows."
    raise InputError(f"too few cases were followed for that long: {shortfall}. {remedy}")


def too_recent_mask(follow_up: FollowUp, times: Array, horizon: float) -> Array:
    """Return a mask of the newest rows, if they started too late for any of them to reach the horizon.

    Among such rows only the events are known, so no weights can give their rate.
    """
    reaches_horizon = follow_up.durations >= horizon
    if not reaches_horizon.any():
        return np.zeros(len(times), dtype=bool)
    is_later: Array = times > np.fmax.reduce(times[reaches_horizon])
    chance_of_run = (1 - reaches_horizon[~is_later].mean()) ** np.count_nonzero(is_later)
    is_cut_short = chance_of_run < _MAX_CHANCE_OF_SHORT_RUN and follow_up.is_censored(horizon)[is_later].any()
    return is_later & is_cut_short
