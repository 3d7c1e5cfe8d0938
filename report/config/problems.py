"""Pydantic's errors as sentences about the user's keys."""

import reprlib

from pydantic import ValidationError

# Steps in an error's location that stand for no key of the user's.
_SHORTHANDS = {"[key]", "*", "share", "rate"}
_SILENT_ABOUT_VALUE = {"missing", "unknown_key"}


def describe(error: ValidationError) -> list[str]:
    """One line for each error: the key, what is wrong and the value found."""
    lines = []
    for item in error.errors():
        steps = [str(step) for step in item["loc"]]
        message = item["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        found = item["input"]
        if item["type"] == "missing":
            message = "this key is required. Add it"
        elif item["type"] in ("model_type", "dict_type", "model_attributes_type"):
            message = "it should be a table of keys, as in { key = value }"
        # The value of an unknown key is never shown: it may be a password.
        if item["type"] not in _SILENT_ABOUT_VALUE and not isinstance(found, dict):
            message += f" (found {reprlib.repr(found)})"
        key = ".".join(step for i, step in enumerate(steps) if step not in _SHORTHANDS or i < 3)
        lines.append(f"{key}: {message}" + ("" if message.endswith((".", "?")) else "."))
    return lines
