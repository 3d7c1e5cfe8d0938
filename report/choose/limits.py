"""How much of the rows a policy flags and reviews, and whether that is more than the limits allow."""

import numpy as np

from report.measure.decisions import ClassLedger
from report.measure.evidence import LEVEL, above
from report.measure.intervals import design_effect
from report.measure.ledger import Ledger
from report.measure.optimum import Room
from report.measure.prices import ACT, REVIEW
from report.predictions.table import Predictions, Rows, Terms
from report.results.option import Policy


def room(terms: Terms) -> Room:
    flagged = terms.limits.get("flagged", 1.0)
    return Room(flagged, min(terms.limits.get("reviewed", 1.0), flagged) if "review" in terms.costs.amounts else 0.0)


def _limited(decisions: ClassLedger) -> tuple[tuple[int, ...], tuple[int]]:
    """The actions that count as flagged, and as reviewed. Among several classes review comes last."""
    classes = len(decisions.prices.constant)
    return ((REVIEW, ACT), (REVIEW,)) if classes == 2 else ((classes,), (classes,))


def shares(decisions: ClassLedger) -> tuple[float, float]:
    """The shares flagged and reviewed, at the real prevalence."""
    by_action = decisions.weighted_counts.sum(axis=0)
    (flagged, (review,)), total = _limited(decisions), by_action.sum()
    return float(1 - np.delete(by_action, flagged).sum() / total), float(by_action[review] / total)


def rows_behind(policy: Policy, predictions: Predictions) -> int:
    """The number of rows on which a policy was fitted to the limits; 0 if it was not."""
    fitted = policy.origin == "tuned" or policy.thinning is not None
    return len(predictions.tuning) // predictions.tuning_repeats if fitted else 0


def over_limit(decisions: Ledger, rows: Rows, terms: Terms, *, tuned_rows: int = 0) -> bool:
    """Whether a limit is passed beyond chance. A policy tuned up to a limit carries the chance of its own rows too."""
    if not terms.limits or terms.batches:
        return False
    assert isinstance(decisions, ClassLedger)
    for key, share, actions in zip(("flagged", "reviewed"), shares(decisions), _limited(decisions), strict=True):
        limit = dict[str, float](terms.limits.items()).get(key, 1.0)
        if share <= limit + 1e-12:
            continue
        inflation = 1.0 if rows.group is None else design_effect(decisions.chance_of(*actions), rows.group)
        variance = limit * (1 - limit) * inflation * (1 / len(rows) + (1 / tuned_rows if tuned_rows else 0))
        if not variance or above((share - limit) / variance**0.5) < LEVEL:
            return True
    return False


def thinning(decisions: Ledger, terms: Terms) -> tuple[float, float] | None:
    """The shares of its reviews and of its actions that fit within the limits; None if all do."""
    if not terms.limits or terms.batches:
        return None
    assert isinstance(decisions, ClassLedger)
    limits, (flagged, reviewed) = room(terms), shares(decisions)
    reviews = limits.reviewed / reviewed if reviewed > limits.reviewed + 1e-12 else 1.0
    flagged -= reviewed * (1 - reviews)
    actions = limits.flagged / flagged if flagged > limits.flagged + 1e-12 else 1.0
    return None if reviews == actions == 1 else (reviews * actions, actions)


def thinned_to_fit(policy: Policy, decisions: Ledger, terms: Terms) -> Policy:
    """`decisions` are the policy's own."""
    if (more := thinning(decisions, terms)) is None:
        return policy
    return _thinned(policy, more)


def _thinned(policy: Policy, more: tuple[float, float]) -> Policy:
    reviews, actions = policy.thinning or (1, 1)
    fallback = policy.fallback and _thinned(policy.fallback, more)
    return policy.model_copy(update={"thinning": (reviews * more[0], actions * more[1]), "fallback": fallback})
