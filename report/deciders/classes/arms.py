"""Where the classes to choose among are an experiment's arms. What is rationed is then any arm but the control."""

from dataclasses import replace

import numpy as np

from report.choose import gain
from report.choose.limits import room, thinned_to_fit
from report.choose.rules import ledger
from report.core import Rows, Terms
from report.measure.arrays import Array
from report.measure.decisions import Decisions, Ranks, Several, always, by_thresholds, thinned
from report.measure.prices import ACT, PASS
from report.results.policy import ByClass, ByGain, Policy


def _best(rows: Rows, terms: Terms, name: str) -> tuple[Array, Ranks]:
    """Each row's best arm beside the control, and what that is expected to gain over it."""
    gains = terms.kind.outcomes.worth(rows.outputs[name], rows, terms)
    # Rounding must not settle a tie.
    best = (gains >= gains.max(axis=1, keepdims=True) - 1e-12 * np.abs(gains).max(axis=1, keepdims=True)).argmax(axis=1)
    return best + 1, Ranks(gains.max(axis=1), np.broadcast_to(-np.inf, len(rows)), are_gains=True)


def decide(rows: Rows, terms: Terms, name: str, policy: ByClass) -> Decisions:
    possible = np.arange(1, len(terms.arms))
    if policy.constant is not None:
        possible = np.array([max(policy.constant, 1)])
        own = np.broadcast_to(possible[0], len(rows))
        decided = always(np.eye(3)[ACT if policy.constant else PASS], len(rows))
    elif isinstance(policy.low, float):
        own, gains = _best(rows, terms, name)
        decided = gain.decide(gains, ByGain(high=policy.low, ties=policy.ties))
    else:
        own, decided = np.maximum(rows.outputs[name], 1), by_thresholds(np.minimum(rows.outputs[name], 1), 1, 1)
    decided = thinned(decided, *policy.thinning) if policy.thinning else decided
    return replace(decided, several=Several(own, possible, len(terms.arms), 0, PASS))


def policies(rows: Rows, terms: Terms, *, tune: bool) -> dict[str, Policy]:
    """A predicted effect is taken at its word, so none of them reads an outcome."""
    found: dict[str, Policy] = {}
    for name, entry in terms.entries.items():
        found[name] = ByClass() if entry.output == "label" else ByClass(on="gain", low=0.0, origin="implied")
        if entry.output != "label" and room(terms).flagged < 1 and not terms.batches:
            bar = gain.within(room(terms), _best(rows, terms, name)[1], rows.weight)
            found[name] = ByClass(on="gain", low=bar.high, ties=bar.ties, origin="tuned" if tune else "implied")
    found |= {f"always_{arm}": ByClass(constant=k) for k, arm in enumerate(terms.arms)}
    for name in found.keys() - terms.models if terms.limits else ():
        found[name] = thinned_to_fit(found[name], ledger(rows, terms, name, found[name]), terms)
    return found
