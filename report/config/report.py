"""The whole of report.toml."""

import operator
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, Self

from babel.numbers import is_currency
from pydantic import (
    AfterValidator,
    Field,
    PlainValidator,
    PrivateAttr,
    SerializeAsAny,
    StrictInt,
    ValidationError,
    ValidationInfo,
)
from pydantic_core import PydanticCustomError

from report import limits
from report.config.base import Id, Keys, Language, Text
from report.config.gates import Gates
from report.config.mail import Mail, Signing
from report.config.problems import describe
from report.config.study import StudyKeys
from report.config.style import AuditKeys, StyleKeys
from report.errors import InputError
from report.kinds import KINDS, kinds_for


def _currency(code: str) -> str:
    if not is_currency(code.upper()):
        raise ValueError('write an ISO 4217 code such as "EUR" or "USD"')
    return code.upper()


def _study(keys: Any, info: ValidationInfo) -> StudyKeys:
    """Read as the kind that it names."""
    if isinstance(keys, StudyKeys):
        return keys
    if not isinstance(keys, Mapping):
        raise ValueError("it should be a table of keys, as in { key = value }")
    if kinds := kinds_for(str(keys.get("kind"))):
        return kinds[0].keys.model_validate(keys, context=info.context)
    *others, last = dict.fromkeys(f'"{kind.asked_as}"' for kind in KINDS.values())
    problem = PydanticCustomError("kind", "write {kinds}", {"kinds": f"{', '.join(others)} or {last}"})
    found = keys.get("kind", {})  # A table is never shown.
    raise ValidationError.from_exception_data("Study", [{"type": problem, "loc": ("kind",), "input": found}])


_EVERY_KIND = reduce(operator.or_, (kind.keys for kind in KINDS.values()))
_Study = SerializeAsAny[Annotated[StudyKeys, PlainValidator(_study, json_schema_input_type=_EVERY_KIND)]]


class Config(Keys):
    """What to evaluate and how to present it. It takes the keys of report.toml, as nested dicts.

    A study's `data` may be a DataFrame, and a model may be an estimator object.
    """

    title: Text | None = None
    name: Id = "report"
    """The folder under the output folder. It defaults to the config file's stem."""
    language: Language = "en"
    currency: Annotated[str, AfterValidator(_currency)] = "EUR"
    seed: Annotated[StrictInt, Field(ge=0, lt=2**32)] = 42
    studies: Annotated[dict[Id, _Study], Field(min_length=1, max_length=limits.STUDIES)]
    names: dict[str, Text] = {}
    """What the documents call columns, values, segments and scenarios."""
    gates: Gates | None = None
    """For every study that has none of its own."""
    style: StyleKeys = StyleKeys()
    audit: AuditKeys = AuditKeys()
    mail: Mail | None = None
    signing: Signing | None = None

    _file: Path | None = PrivateAttr(default=None)
    _text: str | None = PrivateAttr(default=None)

    def __init__(self, **keys: Any) -> None:
        try:
            super().__init__(**keys)
        except ValidationError as error:
            raise InputError(*describe(error)) from None

    # Pydantic would otherwise route `model_validate` through `__init__`, and lose the folder in its context.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @classmethod
    def _from_file(cls, keys: dict[str, Any], file: Path, text: str) -> Self:
        try:
            config = cls.model_validate(keys, context={"folder": file.parent})
        except ValidationError as error:
            raise InputError(*describe(error)) from None
        config._file, config._text = file, text
        return config


def origin(config: Config) -> tuple[Path, str] | None:
    """The file that a config was read from, and its text then; None for one made in Python."""
    return None if config._file is None or config._text is None else (config._file, config._text)


def home(config: Config) -> Path:
    """The folder in which the models' own modules are looked for."""
    return config._file.parent if config._file else Path.cwd()


def gates_of(config: Config, study: str) -> tuple[str, Gates]:
    """The gates that apply to a study, and their key in the config."""
    own = config.studies[study].gates
    return ("gates", config.gates or Gates()) if own is None else (f"studies.{study}.gates", own)
