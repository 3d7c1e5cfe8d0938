"""Pydantic's errors as sentences about the user's keys."""

import reprlib

from pydantic import ValidationError

# Steps in an error's location that stand for no key of the user's.
_KINDS = {"classification", "regression", "forecast"}
_SHORTHANDS = {"[key]", "*", "share", "rate"}
_SILENT_ABOUT_VALUE = {"missing", "unknown_key", "union_tag_not_found"}


def describe(error: ValidationError) -> list[str]:
    """One line for each error: the key, what is wrong and the value found."""
    lines = []
    for item in error.errors():
        steps = [str(step) for step in item["loc"]]
        if steps[:1] == ["studies"] and len(steps) > 2 and steps[2] in _KINDS:
            del steps[2]
        message = item["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        found = item["input"]
        if item["type"] == "missing":
            message = "this key is required. Add it"
        elif item["type"].startswith("union_tag"):
            steps.append("kind")
            message, found = 'write "classification", "regression" or "forecast"', found.get("kind")
        elif item["type"] in ("model_type", "dict_type", "model_attributes_type"):
            message = "it should be a table of keys, as in { key = value }"
        # The value of an unknown key is never shown: it may be a password.
        if item["type"] not in _SILENT_ABOUT_VALUE and not isinstance(found, dict):
            message += f" (found {reprlib.repr(found)})"
        key = ".".join(step for i, step in enumerate(steps) if step not in _SHORTHANDS or i < 3)
        lines.append(f"{key}: {message}" + ("" if message.endswith((".", "?")) else "."))
    return lines
