"""Sentences on the columns that an adopted model relies on, for the reader who knows when they become known."""

from typing import NamedTuple

from report.language import N_, Translator, join_sentences
from report.render.wording.headline_saving import describe_saving
from report.results import Study
from report.results.analyses import SavingWithout

# The results have every column of a larger set of duplicates.
_MAX_COLUMNS_LISTED = 4


class RelianceNote(NamedTuple):
    """The note under the decision page's figures."""

    columns: str
    """The sentence that names the columns."""
    consequence: str
    """That they must be known in time, and what is saved without the main one."""


def describe_reliance(study: Study, say: Translator) -> RelianceNote | None:
    """Return the note on what the adopted model relies on, or None if the study names no column."""
    reliance = study.reliance
    if reliance is None:
        return None
    n_columns = len(reliance.columns)
    columns = say.plural(
        "The column that matters most to the model is {columns}.",
        "The columns that matter most to the model are {columns}.",
        n_columns,
        columns=say.join_list(map(say.quote, reliance.columns)),
    )
    condition = say.plural(
        "It must be known when the decision is made, or this result may not hold.",
        "They must be known when the decision is made, or this result may not hold.",
        n_columns,
    )
    without = _describe_saving_without(reliance.without, study, say) if reliance.without else None
    return RelianceNote(columns, join_sentences(condition, without))


def _describe_saving_without(without: SavingWithout, study: Study, say: Translator) -> str:
    if without.proven:
        message = N_("Without {columns}, the model would beat {baseline} by about {amount}, which is still proven.")
    elif without.saving.number > 0:
        message = N_("Without {columns}, the model might beat {baseline} by about {amount}, but is not proven to pay.")
    else:
        message = N_("Without {columns}, the model did no better than {baseline}.")
    baseline = study.headline_baseline
    return say(
        message,
        columns=say.short_list(map(say.quote, without.columns), max_items=_MAX_COLUMNS_LISTED),
        baseline=say.quoted_label(baseline),
        amount=describe_saving(without.saving, baseline, study, say).amount,
    )
