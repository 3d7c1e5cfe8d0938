"""Finding and masking secrets among a model's parameters, since the config is archived and parameters are printed.

The safe way to give a secret is a *reference*, `{ env = "NAME" }`, which names an environment variable.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from report.errors import InputError

MASK = "***"

_SECRET_NAME = re.compile(
    r"(pass(word|wd|phrase)?|pwd|secrets?|credentials?|authorization|auth|bearer|cookie|jwt"
    # A tokenizer's special tokens are no secrets.
    r"|(?<!pad_)(?<!eos_)(?<!bos_)(?<!unk_)(?<!sep_)(?<!cls_)(?<!mask_)token"
    r"|(secret|api|access|auth|private|account|subscription|license)[-_]?key)$",
    re.IGNORECASE,
)
"""The ending of a parameter's name that marks its value as a secret."""
_SECRET_VALUE = re.compile(
    r"://[^/\s@:]*:[^\s@]+@"  # a URL with a password
    r"|^(Bearer|Basic) \S+$"  # an HTTP Authorization header
    r"|[?&; ](password|pwd|\w*token|\w*key|secret|sig)=[^&;\s]"  # a query or a connection string
    r"|PRIVATE KEY-",  # a PEM key
    re.IGNORECASE,
)
"""A text that holds a secret, whatever the parameter is called."""


def literal_secret_keys(params: Mapping[str, Any]) -> Iterator[str]:
    """Return the dotted keys of the secrets that are written out among the parameters."""
    return (key for key, value in _list_leaves(params) if _is_secret(key, value))


def mask_secret_params(params: Mapping[str, Any]) -> dict[str, Any]:
    """Return the parameters with `MASK` in place of each secret that is written out."""

    def mask(key: str, value: Any) -> Any:
        return MASK if _is_secret(key, value) else value

    return dict(_map_leaves(dict(params), mask))


def referenced_variables(params: Mapping[str, Any]) -> list[str]:
    """Return the names of the environment variables that the parameters refer to."""
    names = [_variable_name(value) for _, value in _list_leaves(params)]
    return [name for name in names if name]


def resolve_references(params: Mapping[str, Any]) -> dict[str, Any]:
    """Return the parameters with each reference replaced by the value of its environment variable."""

    def resolve(key: str, value: Any) -> Any:
        name = _variable_name(value)
        if not name:
            return value
        if name not in os.environ:
            raise InputError(
                f"params.{key}: the environment variable that it names is not set. Set it before running the command."
            )
        return os.environ[name]

    return dict(_map_leaves(dict(params), resolve))


def _variable_name(value: Any) -> str | None:
    """Return the name in a reference, or None if the value is not one."""
    if isinstance(value, Mapping) and list(value) == ["env"]:
        return str(value["env"])
    return None


def _is_secret(key: str, value: Any) -> bool:
    """Return whether the value is a non-empty string that is a secret by any part of its dotted key, or by its look.

    A key that ends in "bypass" is judged by the look of its value alone.
    """
    if not isinstance(value, str) or not value:
        return False
    has_secret_name = any(_SECRET_NAME.search(name) for name in key.split("."))
    if has_secret_name and not key.lower().endswith("bypass"):  # It ends in "pass", but is no password.
        return True
    return bool(_SECRET_VALUE.search(value))


def _map_leaves(value: Any, function: Callable[[str, Any], Any], key: str = "") -> Any:
    """Return nested dicts, lists and tuples with `function(dotted key, leaf)` in place of each leaf.

    A leaf is a string or a reference. The elements of a list share its key, and all other values stay as they are.
    """
    if isinstance(value, str) or _variable_name(value):
        return function(key, value)
    if type(value) is dict:
        return {name: _map_leaves(element, function, f"{key}.{name}".lstrip(".")) for name, element in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_map_leaves(element, function, key) for element in value)
    return value


def _list_leaves(params: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """Return the dotted key and the value of each string and each reference among the parameters."""
    leaves: list[tuple[str, Any]] = []
    _map_leaves(dict(params), lambda key, value: leaves.append((key, value)))
    return leaves
