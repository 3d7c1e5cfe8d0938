"""Secrets among a model's parameters. The config is archived and the parameters are printed."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from report.errors import InputError

MASK = "***"
_NAME = re.compile(
    r"(pass(word|wd|phrase)?|pwd|secrets?|credentials?|authorization|auth|bearer|cookie|jwt"
    r"|(?<!pad_)(?<!eos_)(?<!bos_)(?<!unk_)(?<!sep_)(?<!cls_)(?<!mask_)token"
    r"|(secret|api|access|auth|private|account|subscription|license)[-_]?key)$",
    re.IGNORECASE,
)
_VALUE = re.compile(
    r"://[^/\s@:]*:[^\s@]+@|^(Bearer|Basic) \S+$|[?&; ](password|pwd|\w*token|\w*key|secret|sig)=[^&;\s]|PRIVATE KEY-",
    re.IGNORECASE,
)


def _variable(value: Any) -> str | None:
    """The name in `{ env = "NAME" }`."""
    return str(value["env"]) if isinstance(value, Mapping) and list(value) == ["env"] else None


def _walked(value: Any, key: str, leaf: Any) -> Any:
    """With `leaf(key, value)` in place of each text and each variable."""
    if isinstance(value, str) or _variable(value):
        return leaf(key, value)
    if type(value) is dict:
        return {name: _walked(own, f"{key}.{name}".lstrip("."), leaf) for name, own in value.items()}
    return type(value)(_walked(own, key, leaf) for own in value) if type(value) in (list, tuple) else value


def _leaves(params: Mapping[str, Any]) -> list[tuple[str, Any]]:
    found: list[tuple[str, Any]] = []
    _walked(dict(params), "", lambda *leaf: found.append(leaf))
    return found


def _is_secret(key: str, value: Any) -> bool:
    named = any(_NAME.search(step) for step in key.split(".")) and not key.lower().endswith("bypass")
    return isinstance(value, str) and bool(value) and (named or bool(_VALUE.search(value)))


def literal_secrets(params: Mapping[str, Any]) -> Iterator[str]:
    """Their keys."""
    return (key for key, value in _leaves(params) if _is_secret(key, value))


def masked(params: Mapping[str, Any]) -> dict[str, Any]:
    return dict(_walked(dict(params), "", lambda key, value: MASK if _is_secret(key, value) else value))


def variables(params: Mapping[str, Any]) -> list[str]:
    return [name for _, value in _leaves(params) if (name := _variable(value))]


def resolved(params: Mapping[str, Any]) -> dict[str, Any]:
    def read(key: str, value: Any) -> Any:
        if (name := _variable(value)) and name not in os.environ:
            raise InputError(f"params.{key}: the environment variable that it names is not set. Set it.")
        return os.environ[name] if name else value

    return dict(_walked(dict(params), "", read))
