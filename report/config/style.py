"""The house style, and the words that the user lends to the documents."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from report.config.base import File, Keys, Language, Text
from report.errors import suggestion


class NounKeys(Keys):
    one: str
    other: str
    gender: Literal["m", "f"] = "m"


def _noun(value: Any) -> Any:
    if not isinstance(value, list | tuple):
        return value
    if len(value) not in (2, 3):
        raise ValueError('write the singular, the plural and perhaps the gender, as in ["comanda", "comandes", "f"]')
    return dict(zip(("one", "other", "gender"), value, strict=False))


def _unit(value: Any) -> Any:
    return value if isinstance(value, dict) and "one" not in value else {"*": value}


_Noun = Annotated[NounKeys, BeforeValidator(_noun, json_schema_input_type=list[str] | NounKeys)]
# "*" stands for the config's own language.
Unit = Annotated[
    dict[Language | Literal["*"], _Noun], BeforeValidator(_unit, json_schema_input_type=_Noun | dict[Language, _Noun])
]


def _sections(keys: tuple[str, ...]) -> tuple[str, ...]:
    from report.kinds import section_keys  # The kinds name the keys of a study, which need this module.

    known = section_keys()
    for key in keys:
        if key not in known:
            raise ValueError(f"unknown section {key!r}. {suggestion(key, known)}")
        if keys.count(key) > 1:
            raise ValueError(f"{key!r} is listed twice. Keep one")
    return keys


class StyleKeys(Keys):
    organisation: Text | None = None
    logo: File | None = None
    """A PNG, JPEG or SVG file."""
    accent: Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")] | None = None
    paper: Literal["A4", "letter"] = "A4"
    confidentiality: Text | None = None
    """A mark for every page, such as "Internal"."""
    css: File | None = None
    templates: tuple[File, ...] = ()
    """Jinja files that override the named blocks of the documents."""
    sections: Annotated[tuple[str, ...], AfterValidator(_sections)] | None = None
    """The keys of the sections to show, in order. By default, all."""


class AuditKeys(Keys):
    """What an auditor asks first. The report says "not provided" for each one that is absent."""

    owner: Text | None = None
    purpose: Text | None = None
    intended_use: Text | None = None
    limits: Text | None = None
    data_origin: Text | None = None
    conditions: Text | None = None
    """Of the approval, for the sign-off."""
    next_review: Text | None = None
    sign_off: tuple[Text, ...] = ()
    """The roles that sign the report."""
