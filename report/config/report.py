"""The whole of report.toml."""

from pathlib import Path
from typing import Annotated, Any, Self

from babel.numbers import is_currency
from pydantic import AfterValidator, Field, PrivateAttr, StrictInt, ValidationError

from report import limits
from report.config.base import Id, Language, Section, Text
from report.config.gates import Gates
from report.config.mail import Mail, Signing
from report.config.problems import describe
from report.config.study import AnyStudy
from report.config.style import Audit, Style
from report.errors import InputError


def _currency(code: str) -> str:
    if not is_currency(code.upper()):
        raise ValueError('write an ISO 4217 code such as "EUR" or "USD"')
    return code.upper()


class Config(Section):
    """What to evaluate and how to present it. It takes the keys of report.toml, as nested dicts.

    A study's `data` may be a DataFrame, and a model may be an estimator object.
    """

    title: Text | None = None
    name: Id = "report"
    """The folder under the output folder. It defaults to the config file's stem."""
    language: Language = "en"
    currency: Annotated[str, AfterValidator(_currency)] = "EUR"
    seed: Annotated[StrictInt, Field(ge=0, lt=2**32)] = 42
    studies: Annotated[
        dict[Id, Annotated[AnyStudy, Field(discriminator="kind")]], Field(min_length=1, max_length=limits.STUDIES)
    ]
    gates: Gates | None = None
    """For every study that has none of its own."""
    style: Style = Style()
    audit: Audit = Audit()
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
