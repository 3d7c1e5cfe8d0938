"""Sentences on a target that is an event within some time: what counts as a positive, and what censoring does."""

from report.language import Translator
from report.results import Study


def describe_horizon(study: Study, say: Translator) -> list[str]:
    """Return, for a manager, what counts as a positive and what is assumed of the cases that were censored."""
    target = study.method.time_to_event
    if target is None:
        return []
    outcome = say(
        "The outcome counts only if it happened by the time that {duration} reached {within}.",
        duration=say.quote(target.duration),
        within=_format_horizon(target.within, say),
    )
    if not study.rows.censored:
        return [outcome]
    censoring = say(
        "For {n} of the {cases}, the follow-up ended before then with no outcome (they are censored), so the others "
        "are weighted to stand in for them. We assume that censoring is unrelated to risk.",
        n=say.count(study.rows.censored),
        cases=say.row_count(study.rows.total),
    )
    return [outcome, censoring]


def describe_censoring_method(study: Study, say: Translator) -> list[str]:
    """Return the same for an analyst, with the name of the weighting."""
    sentences = describe_horizon(study, say)
    if study.rows.censored:
        sentences.append(
            say(
                "Each weight is the inverse of the Kaplan–Meier probability of still being followed (inverse "
                "probability of censoring weighting). So the counts in this report are estimates."
            )
        )
    return sentences


def _format_horizon(within: float, say: Translator) -> str:
    return say.count(within) if within.is_integer() else say.exact(within)
