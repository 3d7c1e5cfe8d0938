"""How much of the rows a policy flags and reviews, and whether that is more than the limits allow."""

from report.measure.decisions import ClassLedger
from report.measure.evidence import LEVEL, above
from report.measure.intervals import design_effect
from report.measure.ledger import Ledger
from report.measure.prices import ACT, PASS, REVIEW
from report.predictions.table import Rows, Terms


def shares(decisions: ClassLedger) -> tuple[float, float]:
    """The shares flagged and reviewed, at the real prevalence."""
    by_action = decisions.weighted_counts.sum(axis=0)
    return float(1 - by_action[PASS] / by_action.sum()), float(by_action[REVIEW] / by_action.sum())


def over_limit(decisions: Ledger, rows: Rows, terms: Terms, *, tuned_rows: int = 0) -> bool:
    """Whether a limit is passed beyond chance. A policy tuned up to a limit carries the chance of its own rows too."""
    if not terms.limits:
        return False
    assert isinstance(decisions, ClassLedger)
    for key, share, actions in zip(("flagged", "reviewed"), shares(decisions), [(REVIEW, ACT), (REVIEW,)], strict=True):
        limit = dict[str, float](terms.limits.items()).get(key, 1.0)
        if share <= limit + 1e-12:
            continue
        inflation = 1.0 if rows.group is None else design_effect(decisions.chance_of(*actions), rows.group)
        variance = limit * (1 - limit) * inflation * (1 / len(rows) + (1 / tuned_rows if tuned_rows else 0))
        if not variance or above((share - limit) / variance**0.5) < LEVEL:
            return True
    return False
