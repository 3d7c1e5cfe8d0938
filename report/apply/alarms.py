"""Deciding the rows of a study of events: after an alarm, that owner raises no other for a while."""

from dataclasses import replace

import numpy as np

from report.choose.limits import rationed
from report.choose.rules import wished
from report.core import Rows, Terms
from report.measure.arrays import Array, Floats
from report.measure.decisions import Decisions, drawn
from report.measure.prices import PASS
from report.results import Policy


def alarms(
    rows: Rows, terms: Terms, name: str, policy: Policy, owners: Array, times: Floats, every: float, *, seed: int
) -> Decisions:
    lots = np.random.default_rng(seed).permutation(len(rows))
    decided = drawn(wished(rows, terms, name, policy), lots)
    actions, raised = decided.codes.copy(), np.flatnonzero(decided.codes != PASS)
    last: dict[int, float] = {}
    for row in raised[np.argsort(times[raised], kind="stable")].tolist():
        if times[row] < last.get(owners[row], -np.inf) + every - 1e-9:
            actions[row] = PASS
        else:
            last[owners[row]] = times[row]
    # A limit is a share of the cases, and these are rows.
    limits = {key: share / terms.rows_per_case for key, share in terms.limits.items()}
    return rationed(replace(decided, codes=actions), rows, terms.but(limits=limits), lots)
