"""Why a column was taken for the rows' time or group, or was passed over. `init` and `check` say so too."""

from report.language import N_, Translator
from report.results.method import SplitEvidence, ValidationMethod

_TAKEN_SENTENCES = {
    "dates": N_("{column} holds dates, so it was taken for the time of the rows."),
    "years": N_("{column} holds years, so it was taken for the time of the rows."),
    "timestamps": N_("{column} holds Unix timestamps, so it was taken for the time of the rows."),
    "periods": N_("{column} numbers the periods, so it was taken for the time of the rows."),
    "randomised": N_("All the rows with the same {column} are in the same arm, so it was taken for a group."),
    "identifier": N_("{column} repeats and looks like an identifier, so it was taken for a group."),
}
_PASSED_OVER_SENTENCES = {
    "attribute": N_("{column} may hold times, but they do not seem to say when each row happened."),
    "last_change": N_(
        "{column} is named like a date of last change, which the outcome may have altered. It was used neither as the "
        "time nor as a feature."
    ),
}
_OTHER_TIME_SENTENCE = N_("{column} holds times too, but another column is more likely to be the time of the rows.")
# These are by the reason, the key, and whether the column was taken.
_MEASURED_SENTENCES = {
    ("drop", "time", True): N_(
        "The rows come in the order of {column}, and a quick model does clearly worse on its latest values, so it was "
        "taken for the time. The model’s R² falls from {at_random} under a random split to {by_column}."
    ),
    ("drop", "time", False): N_(
        "{column} could number the periods, but was not taken for the time. A quick model has an R² of {at_random} "
        "under a random split, and of {by_column} on the latest values."
    ),
    ("drop", "group", True): N_(
        "A quick model does clearly worse on values of {column} that it has not seen, so that column was taken for a "
        "group. The model’s R² falls from {at_random} under a random split to {by_column}."
    ),
    ("drop", "group", False): N_(
        "{column} repeats, but was not taken for the group. A quick model has an R² of {at_random} under a random "
        "split, and of {by_column} on values that it has not seen."
    ),
    ("alike", "time", True): N_(
        "The rows come in the order of {column}, and their outcomes or errors drift with it, so it was taken for the "
        "time. That multiplies the variance of their mean by about {factor}."
    ),
    ("alike", "time", False): N_("{column} could number the periods, but was not taken for the time."),
    ("alike", "group", True): N_(
        "Rows with the same {column} have similar outcomes or errors, so it was taken for a group. That multiplies "
        "the variance of their mean by about {factor}."
    ),
    ("alike", "group", False): N_("{column} repeats, but was not taken for the group."),
}


def describe_evidence(evidence: SplitEvidence, say: Translator, column: str | None = None) -> str:
    """Return why a column was taken or passed over, with any measured figures. `column` is its name in quotes."""
    message = _MEASURED_SENTENCES.get((evidence.reason, evidence.key, evidence.taken))
    if message is None and evidence.taken:
        message = _TAKEN_SENTENCES[evidence.reason]
    elif message is None:
        message = _PASSED_OVER_SENTENCES.get(evidence.reason, _OTHER_TIME_SENTENCE)
    return say(
        message,
        column=column or say.quote(evidence.column),
        at_random=say.number(evidence.r2_at_random or 0, 2),
        by_column=say.number(evidence.r2_by_column or 0, 2),
        factor=say.number(evidence.design_effect or 1, 1),
    )


def describe_in_terminal(evidence: SplitEvidence) -> str:
    """Return the same in English, with the plain punctuation of the commands' other output."""
    text = describe_evidence(evidence, Translator("en", "EUR"), repr(evidence.column))
    return text.replace("’", "'").replace("−", "-")


def evidence_that_changed_study(method: ValidationMethod) -> list[SplitEvidence]:
    """Return the evidence on the columns that were taken, or were left out of the features."""
    return [evidence for evidence in method.evidence if evidence.taken or evidence.reason == "last_change"]


def describe_inferred_split(method: ValidationMethod, say: Translator) -> str | None:
    """Return, for the decision page, why the test goes by a column that the config does not name, or None."""
    for evidence in method.evidence:
        if not evidence.taken or not method.splits_by(evidence.key):
            continue
        column = say.quote(evidence.column)
        if evidence.reason == "drop" and evidence.key == "group":
            return say("We tested by {column}, because a model does worse on ones that it has not seen.", column=column)
        if evidence.reason == "drop":
            return say("We took {column} for the time, because a model does worse on its latest values.", column=column)
        # A span of real dates is on the page already.
        if evidence.key == "time" and not (method.test_span and isinstance(method.test_span.first, str)):
            return say("We took {column} for the time.", column=column)
    return None
