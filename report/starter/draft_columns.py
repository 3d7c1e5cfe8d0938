"""The lines of a first config that say which columns are features, and how the rows are split."""

from collections.abc import Iterator, Sequence

from report.results import ValidationMethod
from report.starter.choices import Choices
from report.starter.toml_text import comment, toml_string
from report.starter.wording import describe_split

# This keeps the comments short.
_MAX_ALTERNATIVES_SHOWN = 3
_INDENT = "    "


def exclude_lines(choices: Choices) -> Iterator[str]:
    """Yield the `exclude` list. The columns that are only suspect are in it as comments."""
    if not (choices.fits_models or choices.design):
        return
    entries = []
    for reason, names in _names_by_reason(_exclusion_reasons(choices)).items():
        entries += comment(reason, indent=_INDENT)
        entries += [f"{_INDENT}{toml_string(name)}," for name in names]
    for reason, names in _names_by_reason(_suspicions(choices)).items():
        entries += comment(reason, indent=_INDENT)
        entries += [f"{_INDENT}# {toml_string(name)}," for name in names]

    yield from comment(
        "The models learn from every column that has no other role and is not excluded here.",
        "Exclude any column that is not yet known when the decision is made.",
    )
    if entries:
        yield from ("exclude = [", *entries, "]")
    else:
        yield "exclude = []"


def _names_by_reason(reasons: dict[str, str]) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        names.setdefault(reason, []).append(name)
    return names


def _exclusion_reasons(choices: Choices) -> dict[str, str]:
    """Return each column to exclude with a sentence on why. If it has several reasons, the last one below is given."""
    survey = choices.survey
    reasons = dict.fromkeys(survey.identifiers, "Identifiers name the rows, and say nothing about them.")
    reasons |= dict.fromkeys(survey.test_markers, "This marks the test rows.")
    reasons |= dict.fromkeys(survey.last_change_columns, "A date of last change may be later than the outcome.")
    reasons |= dict.fromkeys(survey.scores.all_outputs, "The new models should not learn from an existing one.")
    reasons |= dict.fromkeys(survey.cost_columns.values(), "Costs price the decisions, and do not predict the target.")
    reasons |= dict.fromkeys(choices.incumbent_columns, "The models are compared with this, and do not learn from it.")
    reasons |= {name: _why_late(choices, name) for name in choices.late_columns}
    return reasons | {name: f"This cannot be read: {error}" for name, error in survey.unreadable.items()}


def _why_late(choices: Choices, name: str) -> str:
    rates = choices.survey.rates
    if rates and name in rates.outcome_columns:
        return "This is zero just where the target is, so it records the outcome too."
    if choices.design and name in choices.design.unbalanced_columns:
        return "This differs between the arms, so it seems to come after the action. If it came before, put it back."
    return "What is known only after the decision would flatter the models."


def _suspicions(choices: Choices) -> dict[str, str]:
    """Return each feature that the user may want to exclude, with the sentences that say when to."""
    survey = choices.survey
    reasons = dict.fromkeys(survey.scores.possible, "This may be a model's output. If it is, remove the #.")
    for name, reason in survey.leaks.items():
        reasons[name] = f"This {reason}. If it is known only after the decision, remove the #."
    features = set(choices.features)
    return {name: reason for name, reason in reasons.items() if name in features}


def validation_lines(choices: Choices, method: ValidationMethod | None) -> Iterator[str]:
    """Yield the rows' time, their group and any test rows that the table marks, and then how the rows are split."""
    survey = choices.survey
    yield from _placing_lines(
        choices,
        "time",
        "The time is the column that says when each row happened, or false if there is none.",
        chosen=choices.time,
        guess=survey.time_column,
        others=survey.other_times,
    )
    yield ""
    yield from _placing_lines(
        choices,
        "group",
        "The group is the column that says which rows belong together, such as a customer's, or false if none do.",
        chosen=choices.group,
        guess=survey.group_column,
        others=survey.other_groups,
    )
    if test_expression := next(iter(survey.test_markers.values()), None):
        yield ""
        yield from comment("The table marks its own test rows.")
        yield f"validation.test = {toml_string(test_expression)}"
    if method:
        yield ""
        yield from comment(*describe_split(choices, method))


def _placing_lines(
    choices: Choices, key: str, definition: str, *, chosen: str | None, guess: str | None, others: Sequence[str]
) -> Iterator[str]:
    """Yield `validation.time` or `validation.group`, and then the other candidates as comments with their reasons."""
    reasons = choices.survey.reasons
    reason = reasons.get(chosen, "") if chosen else ""
    key_line = f"validation.{key} = {toml_string(chosen) if chosen else 'false'}"
    if key in choices.inferred_keys:
        yield from comment(definition, reason, "This key is best left out.", choices.inferred_keys[key])
        yield f"# {key_line}"
    else:
        yield from comment(definition, reason if chosen == guess else "This is your answer.")
        yield key_line

    alternatives = [name for name in (guess, *others) if name and name != chosen]
    for name in alternatives[:_MAX_ALTERNATIVES_SHOWN]:
        yield from comment(reasons.get(name, ""), "To use it, write this line instead:")
        yield f"# validation.{key} = {toml_string(name)}"
