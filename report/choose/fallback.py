"""Options that sometimes give no answer. Each is tuned on the rows that it answers, in the room that is left for it."""

from dataclasses import replace

import numpy as np

from report.choose.limits import thinned_to_fit
from report.choose.rules import ledger, wished, without_margin
from report.kinds import KINDS
from report.measure.prices import PASS, REVIEW, prevalence_weights
from report.predictions.table import RETUNED, Rows, Terms
from report.results.option import Policy


def policies(rows: Rows, terms: Terms, *, tune: bool) -> dict[str, Policy]:
    """The kind's own, each with its fallback's."""

    def among(names: list[str], part: Rows, given: Terms) -> dict[str, Policy]:
        entries = {name: terms.entries[name].model_copy(update={"fallback": None}) for name in names}
        return KINDS[terms.kind].rules.policies(part, given.model_copy(update={"entries": entries}), tune=tune)

    found = among([name for name in terms.entries if not terms.fallback(name)], rows, terms)
    for name in sorted(filter(terms.fallback, terms.entries), key=lambda name: len(terms.chain(name))):
        fallback = terms.chain(name)[1]
        # Reviewing every row may break a limit that reviewing the unanswered ones does not.
        unlimited = terms.model_copy(update={"limits": {}, "batches": None})
        theirs = found.get(fallback) or among([], rows, unlimited)[fallback]
        for key, own in among([name], *left_to(rows, terms, name, theirs)).items():
            if terms.source(key) == name:
                # A margin that a baseline learnt on the test rows must not help a model.
                backing = theirs if own.origin == "tuned" else without_margin(theirs)
                found[key] = own.model_copy(update={"fallback": backing})
        if terms.limits and name not in terms.models:
            found[name] = thinned_to_fit(found[name], ledger(rows, terms, name, found[name]), terms)
    return {name: found[name] for name in (*terms.entries, RETUNED) if name in found} | found


def left_to(rows: Rows, terms: Terms, name: str, fallback: Policy | None) -> tuple[Rows, Terms]:
    """The rows that an option answers, with the prevalence and the limits that hold among them."""
    gaps = terms.gaps(name, rows)
    if gaps is None or fallback is None:
        return rows, terms
    if gaps.all():  # Labels or numbers. With no error to learn from, it is taken at its word.
        return replace(rows, outputs={name: rows.truth}), terms
    own, by_class = rows.take(~gaps), prevalence_weights(rows.truth, terms.prevalence)
    weights = np.ones(len(rows)) if by_class is None else by_class[rows.truth]
    answered, used = weights[~gaps].sum(), {"flagged": 0.0, "reviewed": 0.0}
    if terms.limits and not terms.batches:
        theirs = wished(rows.take(gaps), terms, terms.chain(name)[1], fallback)
        by_action = weights[gaps] @ theirs.mixes[theirs.codes]
        used = {"flagged": by_action.sum() - by_action[PASS], "reviewed": by_action[REVIEW]}
    limits = {k: float(np.clip((share * len(rows) - used[k]) / answered, 0, 1)) for k, share in terms.limits.items()}
    weighted = terms.prevalence and own.truth.min() < own.truth.max()
    prevalence = float(weights[~gaps] @ own.truth / answered) if weighted else None
    return own, terms.model_copy(update={"limits": limits, "prevalence": prevalence})
