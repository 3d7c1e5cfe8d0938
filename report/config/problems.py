"""Pydantic's errors as sentences about the user's keys."""

import reprlib

from pydantic import ValidationError

from report.config.model import Model
from report.kinds import KINDS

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
        if hint := _misplaced(steps):
            message, steps = f"this is a key of the study. Move it above the heading of its {steps[2]}", steps[:hint]
        key = ".".join(step for i, step in enumerate(steps) if step not in _SHORTHANDS or i < 3)
        lines.append(f"{key}: {message}" + ("" if message.endswith((".", "?")) else "."))
    return list(dict.fromkeys(lines))


def _misplaced(steps: list[str]) -> int | None:
    """In TOML, whatever follows a model's heading belongs to it. Returns how many steps lead to the study's key."""
    if len(steps) < 4 or steps[0] != "studies" or steps[2] not in ("models", "baselines"):
        return None
    keys = {key for kind in KINDS.values() for key in kind.keys.model_fields}
    if steps[3] in keys and not Model.model_fields.keys() & steps[4:5]:
        return 4
    return 5 if len(steps) == 5 and steps[4] in keys - Model.model_fields.keys() else None
