"""Rewording errors for the user of `init`, who has options and no config yet in which to set a key."""

import re

_READING_KEY = r"sheet|encoding|decimal|date_format|timezone"
_KEY_WITH_OPTION = rf"{_READING_KEY}|kind|target|positive|acted|control"

# Each pattern is replaced in turn.
_REPLACEMENTS = (
    (r" next to path in the config", ""),
    (r'data = \{ path = "\.\.\.", (sheet = ".*") \}', r"\1"),
    (r' with pick = "all"', " in the path"),
    (r"out with the key where", "out of the file"),
    (r"Exclude it, or use a coarser column", "Use a coarser column"),
    (r"Remove group, time or gap, or pick other test rows", "The test cannot go by both this group and this time"),
    (r"Remove the key time", "Name another column"),
    (r"Correct that key", "Correct that option"),
    (r"^(data|path): ", ""),
)


def reword_for_init(problem: str) -> str:
    """Return an error's message with options in place of config keys, and a change to the file in place of `where`.

    >>> reword_for_init('Add date_format = "%d/%m/%Y" next to path in the config.')
    'Add --date-format "%d/%m/%Y".'
    """
    for pattern, replacement in _REPLACEMENTS:
        problem = re.sub(pattern, replacement, problem)
    problem = re.sub(rf"^({_KEY_WITH_OPTION}): ", lambda match: f"{_option(match[1])}: ", problem)
    return re.sub(rf"""\b({_KEY_WITH_OPTION}) = (?=["'])""", lambda match: f"{_option(match[1])} ", problem)


def names_key_without_option(problem: str) -> bool:
    """Return whether a problem of a study is about a key that only a config can set."""
    return not re.match(rf"(data|{_KEY_WITH_OPTION}): ", problem)


def _option(key: str) -> str:
    return "--" + key.replace("_", "-")
