"""The top-level keys of report.toml."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from babel.numbers import is_currency
from pydantic import AfterValidator, Field, PrivateAttr, StrictInt

from report.config.base import Id, Keys, Language, ResolvedPath, Text
from report.config.gates import Gates
from report.config.mail import Mail, Signing
from report.config.study import StudyKeys
from report.errors import InputError, suggest_name

SECTION_KEYS = (
    "options",
    "history",
    "outlook",
    "over_time",
    "periods",
    "change",
    "forecast",
    "effect",
    "policy",
    "errors",
    "scores",
    "margin",
    "importance",
    "learning_curve",
    "what_if",
    "protected",
    "weak_spots",
    "segments",
    "profile",
    "exhibits",
    "checks",
    "method",
)
"""The keys of a chapter's sections, in their default order. A study has those that its task or shared code builds."""


def _check_sections(keys: tuple[str, ...]) -> tuple[str, ...]:
    for key in keys:
        if key not in SECTION_KEYS:
            raise ValueError(f"unknown section {key!r}. {suggest_name(key, SECTION_KEYS)}")
        if keys.count(key) > 1:
            raise ValueError(f"{key!r} is listed twice. Keep one")
    return keys


class StyleKeys(Keys):
    """The house style of the documents."""

    organisation: Text | None = None
    """The name of your organisation, which is printed on page one."""
    logo: ResolvedPath | None = None
    """A PNG, JPEG or SVG file with your logo."""
    accent: Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")] | None = None
    """The colour of headings and rules, such as "#7a1f5c". Charts keep their own colours."""
    paper: Literal["A4", "letter"] = "A4"
    """The paper size of the PDFs."""
    confidentiality: Text | None = None
    """A mark for every page and sheet, such as "Internal"."""
    css: ResolvedPath | None = None
    """A style sheet that is added after the product's own."""
    templates: tuple[ResolvedPath, ...] = ()
    """Jinja files that override the named blocks of the documents. A later file overrides an earlier one."""
    translations: ResolvedPath | None = None
    """A gettext catalogue (.po) with your own translations of the sentences into the report's language."""
    sections: Annotated[tuple[str, ...], AfterValidator(_check_sections)] | None = None
    """The keys of the sections to show in each chapter, in order. By default all are shown. See
    docs/reference/documents.md."""


class AuditKeys(Keys):
    """What an auditor asks first.

    The report's appendix prints these, and says "not provided" for one that is absent.
    """

    owner: Text | None = None
    """Who is responsible for the model."""
    purpose: Text | None = None
    """The decision that the model supports."""
    intended_use: Text | None = None
    """The cases for which the model is meant."""
    limits: Text | None = None
    """The known limitations of the model or of its evaluation."""
    data_origin: Text | None = None
    """Where the data comes from."""
    conditions: Text | None = None
    """The conditions of the approval, which are printed with the sign-off."""
    next_review: Text | None = None
    """When the model is to be reviewed again, such as "March 2027"."""
    sign_off: tuple[Text, ...] = ()
    """The roles that sign the report, such as `["Model owner", "Risk"]`. Each gets a line to sign on."""


def _parse_currency(code: str) -> str:
    if not is_currency(code.upper()):
        raise ValueError('write a three-letter currency code (ISO 4217), such as "EUR" or "USD"')
    return code.upper()


class ReportKeys(Keys):
    """The keys of a whole report. Its subclass `report.load.Config` validates each study by its `kind`."""

    title: Text | None = None
    """The title of the documents. By default it is `name`."""
    name: Id = "report"
    """The report's folder under the output folder. In a config file, the default is the file's name without its
    suffix."""
    language: Language = "en"
    """The language of the documents, which also sets the format of numbers and dates.

    The product has "en", "ca" and "es". Any other needs `style.translations`.
    """
    currency: Annotated[str, AfterValidator(_parse_currency)] = "EUR"
    """The ISO 4217 code of the currency that the costs are in."""
    seed: Annotated[StrictInt, Field(ge=0, lt=2**32)] = 42
    """The random seed of the splits and the estimators."""
    studies: Mapping[Id, StudyKeys]
    """The studies, by id. Each is one question on one table."""
    defaults: dict[str, Any] = {}
    """Keys for every study that can take them. If a study has the same key, its value replaces the whole of the
    default."""
    names: dict[str, Text] = {}
    """What the documents call columns, values, segments, scenarios and your own extensions, as in
    `{ past_returns = "Earlier returns" }`."""
    gates: Gates | None = None
    """The conditions that a build must meet to exit with code 0. They apply to every study that has no gates of its
    own."""
    style: StyleKeys = StyleKeys()
    """The logo, colour, paper size, sections and templates of the documents. See docs/guides/house-style.md."""
    audit: AuditKeys = AuditKeys()
    """The model's owner and purpose, and who signs the report off. See docs/guides/scheduling.md."""
    mail: Mail | None = None
    """The mail server and the recipients, for `build --send`."""
    signing: Signing | None = None
    """The key with which to sign the PDFs. By default they are not signed."""

    # `report.load` sets these. They are read through the functions below, because `Config` is public and they are not.
    _defaulted: dict[str, list[str]] = PrivateAttr(default={})
    _file: Path | None = PrivateAttr(default=None)
    _text: str | None = PrivateAttr(default=None)


class ConfigFile(NamedTuple):
    """The file from which a config was read, and its text at that time."""

    path: Path
    text: str


class StudyGates(NamedTuple):
    """The gates that apply to a study, and their key in the config."""

    key: str
    gates: Gates


def config_file_of(config: ReportKeys) -> ConfigFile | None:
    """Return the file from which the config was read, or None if it was made in Python."""
    if config._file is None or config._text is None:
        return None
    return ConfigFile(config._file, config._text)


def keys_from_defaults(config: ReportKeys) -> dict[str, list[str]]:
    """Return the keys that each study took from `defaults`, by the study's id."""
    return config._defaulted


def user_code_folder(config: ReportKeys) -> Path:
    """Return the folder in which the user's own modules are looked for: the config's, or else the working folder."""
    if config._file:
        return config._file.parent
    try:
        return Path.cwd()
    except FileNotFoundError:
        raise InputError("the working folder has been deleted. Change to one that exists.") from None


def gates_for_study(config: ReportKeys, study_id: str) -> StudyGates:
    """Return the study's own gates if it has any, and otherwise the report's."""
    study_gates = config.studies[study_id].gates
    if study_gates is None:
        return StudyGates("gates", config.gates or Gates())
    return StudyGates(f"studies.{study_id}.gates", study_gates)
