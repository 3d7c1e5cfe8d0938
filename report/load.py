"""`Config`, the reading of it from a TOML file, and the wording of its validation errors."""

import operator
import re
import reprlib
import tomllib
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    PlainValidator,
    SerializeAsAny,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails, PydanticCustomError

from report import limits
from report.config.base import Id
from report.config.model import ModelKeys
from report.config.report import ReportKeys
from report.config.study import COST_ONLY_KEYS, StudyKeys
from report.errors import InputError
from report.python_wording import python_wording
from report.results.base import Language, Text
from report.tasks.registry import STUDY_KINDS
from report.text import decode_text

_NOT_A_TABLE = "it should be a table of keys, as in { key = value }"


class _Unset:
    def __repr__(self) -> str:
        return "<unset>"


UNSET: Any = _Unset()
"""The default of a parameter that stands for a config key. None will not do, since some keys take it as a value."""


def drop_unset(**keys: Any) -> dict[str, Any]:
    """Return the keyword arguments that are not `UNSET`."""
    return {key: value for key, value in keys.items() if value is not UNSET}


def _validate_study(keys: Any, info: ValidationInfo) -> StudyKeys:
    """Return a study's keys as an instance of the config class that its `kind` names."""
    if isinstance(keys, StudyKeys):
        return keys
    if not isinstance(keys, Mapping):
        raise ValueError(_NOT_A_TABLE)
    study_kind = STUDY_KINDS.get(str(keys.get("kind")))
    if study_kind:
        return study_kind.config_class.model_validate(keys, context=info.context)

    kinds = [f'"{name}"' for name in STUDY_KINDS]
    problem = PydanticCustomError("kind", "write {kinds}", {"kinds": f"{', '.join(kinds[:-1])} or {kinds[-1]}"})
    bad_kind = keys.get("kind", {})  # A message never shows a dict, so that of a missing kind shows no value.
    raise ValidationError.from_exception_data("Study", [{"type": problem, "loc": ("kind",), "input": bad_kind}])


_ANY_STUDY_CLASS = reduce(operator.or_, (study_kind.config_class for study_kind in STUDY_KINDS.values()))
_Study = SerializeAsAny[Annotated[StudyKeys, PlainValidator(_validate_study, json_schema_input_type=_ANY_STUDY_CLASS)]]


class Config(ReportKeys):
    """What to evaluate and how to present it: the keys of report.toml, with a dict for each table.

    In Python, a study's `data` and a forecast's `forecasts` may also be a pandas, Polars or Arrow frame, and a model
    may be an estimator object. A lazy Polars frame is collected at once. A config is frozen, and has each parameter as
    an attribute. For every key, see docs/reference/config.md.

    Parameters
    ----------
    studies : dict of str to dict
        The studies by id, of which there must be at least one. A study asks one question of one table. It needs
        `kind`, `data` and `target`, and usually has `models` and `costs`.
    title : str or dict, optional
        The title of the documents, or one for each language. By default it is `name`.
    name : str, default="report"
        The name of the report's folder under the output folder.
    language : str, default="en"
        The language of the documents: "en", "ca", "es", or any other for which `style` has `translations`.
    currency : str, default="EUR"
        The ISO 4217 code of the currency that the costs are in.
    seed : int, default=42
        The seed for splits and estimators.
    defaults : dict, optional
        Keys for every study that can take them and does not set them itself.
    names : dict, optional
        What the documents call columns, values, segments and scenarios.
    gates : dict, optional
        The conditions for `Build.passed`, for every study that sets none itself. See docs/reference/gates-and-mail.md.
    style : dict, optional
        The logo, colour, paper size, sections and templates. See docs/guides/house-style.md.
    audit : dict, optional
        The model's owner and purpose, and who signs the report off. See docs/guides/scheduling.md.
    mail : dict, optional
        The mail server and the recipients. See docs/reference/gates-and-mail.md.
    signing : dict, optional
        The key to sign the PDFs with. See docs/guides/scheduling.md.
    **unknown_keys
        Any other key is an error, which suggests the nearest known one.

    Raises
    ------
    InputError
        If a key is missing, unknown or has a bad value. The data is not read until the build.

    See Also
    --------
    build : Evaluate a config and publish its report.

    Examples
    --------
    >>> import report
    >>> returns = {
    ...     "kind": "classification",
    ...     "data": "orders.csv",
    ...     "target": "returned",
    ...     "models": {"logistic": {"estimator": "sklearn.linear_model.LogisticRegression"}},
    ...     "costs": {"false_positive": 5, "false_negative": 30},
    ... }
    >>> config = report.Config(studies={"returns": returns}, currency="USD")
    >>> config.studies["returns"].target
    'returned'
    >>> report.Config(studies={"returns": returns}, curency="USD")
    Traceback (most recent call last):
    report.errors.InputError: curency: unknown key. Did you mean 'currency'?
    """

    # The JSON Schema describes the TOML file, which the docstring above does not.
    model_config = ConfigDict(json_schema_extra={"description": "What to evaluate and how to present it."})

    studies: Annotated[dict[Id, _Study], Field(min_length=1, max_length=limits.MAX_STUDIES)]
    """The studies, by id. Each is one question about one table."""

    @python_wording()
    def __init__(
        self,
        *,
        studies: Mapping[str, Any] = UNSET,
        title: Text | None = UNSET,
        name: str = UNSET,
        language: Language = UNSET,
        currency: str = UNSET,
        seed: int = UNSET,
        defaults: Mapping[str, Any] = UNSET,
        names: Mapping[str, Text] = UNSET,
        gates: Mapping[str, Any] | None = UNSET,
        style: Mapping[str, Any] = UNSET,
        audit: Mapping[str, Any] = UNSET,
        mail: Mapping[str, Any] | None = UNSET,
        signing: Mapping[str, Any] | None = UNSET,
        **unknown_keys: Any,
    ) -> None:
        keys = drop_unset(
            studies=studies,
            title=title,
            name=name,
            language=language,
            currency=currency,
            seed=seed,
            defaults=defaults,
            names=names,
            gates=gates,
            style=style,
            audit=audit,
            mail=mail,
            signing=signing,
        )
        try:
            super().__init__(**keys, **unknown_keys)
        except ValidationError as error:
            raise InputError(*describe_validation_error(error, is_toml=False)) from None

    # Pydantic would otherwise route `model_validate` through `__init__`, and lose the folder in its context.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @model_validator(mode="wrap")
    @classmethod
    def _apply_defaults(cls, keys: Any, handler: ModelWrapValidatorHandler[Self], info: ValidationInfo) -> Self:
        """Copy the keys under `defaults` into each study that can take them, and then validate the config."""
        if not isinstance(keys, dict):
            return handler(keys)
        defaults = keys.get("defaults")
        studies = keys.get("studies")
        if not defaults or not isinstance(defaults, Mapping) or not isinstance(studies, Mapping):
            return handler(keys)

        matches = {name: _match_defaults(defaults, study_keys, info) for name, study_keys in studies.items()}
        _refuse_unused_defaults(list(matches.values()))
        inherited_keys = {name: match.inherited for name, match in matches.items() if match.inherited}
        completed_studies = dict(studies)
        for name, inherited in inherited_keys.items():
            completed_studies[name] = {key: defaults[key] for key in inherited} | studies[name]

        config = handler(keys | {"studies": completed_studies})
        config._defaulted = inherited_keys
        return config

    @classmethod
    def _from_file(cls, keys: dict[str, Any], file: Path, text: str) -> Self:
        """Return the config whose `keys` were parsed from `text`, the content of `file`."""
        try:
            config = cls.model_validate(keys, context={"folder": file.parent})
        except ValidationError as error:
            raise InputError(*describe_validation_error(error)) from None
        config._file = file
        config._text = text
        return config


# The keys under `defaults`


@dataclass(frozen=True)
class _DefaultsMatch:
    """What becomes of the defaults that one study does not set itself."""

    inherited: list[str]
    """The keys that the study takes."""
    refused: dict[str, str]
    """The reason why it cannot take each of the others, by key."""


def _match_defaults(defaults: Mapping[str, Any], study_keys: Any, info: ValidationInfo) -> _DefaultsMatch:
    """Return which of the defaults a study inherits, and why it cannot take the others."""
    if not isinstance(study_keys, Mapping):
        return _DefaultsMatch(inherited=[], refused={})
    offered = [key for key in defaults if key not in study_keys]
    reasons = {}
    if "loss" in study_keys:
        # The reason is shown only if no study takes the key, which is why it speaks of every study.
        reasons = {
            key: f"{key}: no study can use it, because every study has a loss. Remove it"
            for key in offered
            if key in COST_ONLY_KEYS
        }
    reasons |= _unknown_key_problems({**defaults, **study_keys}, info)
    return _DefaultsMatch(
        inherited=[key for key in offered if key not in reasons],
        refused={key: reasons[key] for key in offered if key in reasons},
    )


def _unknown_key_problems(study_keys: Mapping[str, Any], info: ValidationInfo) -> dict[str, str]:
    """Return the problem of each key of a study that its kind does not know, or that holds such a key."""
    problems = {}
    try:
        _validate_study(study_keys, info)
    except ValidationError as error:
        for details in error.errors():
            if details["type"] == "unknown_key":
                path = [str(step) for step in details["loc"]]
                problems[path[0]] = f"{'.'.join(path)}: {details['msg']}"
    return problems


def _refuse_unused_defaults(matches: list[_DefaultsMatch]) -> None:
    """Raise an `InputError` for the defaults that some study cannot take and that no study inherits."""
    inherited = {key for match in matches for key in match.inherited}
    refused = {key: reason for match in matches for key, reason in match.refused.items()}
    problems = []
    for key, reason in refused.items():
        if key not in inherited:
            full_stop = "" if reason.endswith("?") else "."
            problems.append(f"defaults.{reason.rstrip('.')}{full_stop}")
    if problems:
        raise InputError(*problems)


# The TOML file


def load_config(file: Path) -> Config:
    """Return the config in a TOML file, with its paths resolved against the file's folder."""
    text = _read_config_text(file)
    lines = re.split(r"\r\n?|\n", text)
    try:
        keys = tomllib.loads("\n".join(lines))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid TOML: {error}. {_toml_remedy(lines, str(error))}") from None
    # The name must be a valid id, which has at most 100 characters.
    default_name = re.sub(r"[^\w-]+", "-", file.stem).strip("-")[:100] or "report"
    return Config._from_file({"name": default_name} | keys, file.absolute(), text)


def _read_config_text(file: Path) -> str:
    max_bytes = limits.MAX_CONFIG_BYTES
    try:
        with file.open("rb") as stream:
            content = stream.read(max_bytes + 1)
    except OSError as error:
        raise InputError(
            f"{file}: {error.strerror}. Give the path of a TOML config, or write one with `model-report init`."
        ) from None
    if len(content) > max_bytes:
        raise InputError(
            f"{file} is larger than {max_bytes:,} bytes, which is too large for a config. "
            "Give the TOML config, not the data."
        )
    text = decode_text(content)
    if text is None or "\0" in text:
        raise InputError(f"{file} is not text in UTF-8, UTF-16 or Windows-1252. Give the config, saved as UTF-8.")
    return text


def _toml_remedy(lines: list[str], error_message: str) -> str:
    """Return the remedy for a TOML syntax error, naming the character if a word processor may have put it in.

    The line itself is never shown, since it may hold a password.
    """
    character = ""
    position = re.search(r"line (\d+), column (\d+)", error_message)
    if position:
        line = lines[int(position[1]) - 1]
        column = int(position[2]) - 1
        character = line[column : column + 1]  # This is empty at the end of the line.
    if character.isascii():
        return "In TOML, text needs straight quotes, decimals need a point, and Windows paths need 'single quotes'."
    name = unicodedata.name(character, "odd character").lower()
    return (
        f"The character there is {character!r} ({name}). "
        "Type plain spaces and straight quotes, and put a key with accents in quotes."
    )


# Validation errors

# Pydantic and the config's short forms put these into an error's path, though the user wrote no such key.
_INTERNAL_STEPS = {"[key]", "*", "share", "rate", "in_batch"}
# A missing key has no value, and that of an unknown key may be a password.
_ERROR_TYPES_WITHOUT_VALUE = {"missing", "unknown_key"}


def describe_validation_error(error: ValidationError, *, is_toml: bool = True) -> list[str]:
    """Return one sentence for each of Pydantic's errors, with the key, what is wrong and the value found."""
    sentences = []
    for details in error.errors():
        path = [str(step) for step in details["loc"]]
        misplaced_path = _misplaced_study_key(path) if is_toml else None
        if misplaced_path:
            key = _dotted_key(misplaced_path)
            message = (
                f"this key belongs to the study, but comes after the heading of its {path[2]}. "
                "Move it above that heading"
            )
        else:
            key = _dotted_key(path)
            message = _reword_error(details)
        if not message.endswith((".", "?")):
            message += "."
        sentences.append(f"{key}: {message}")
    return list(dict.fromkeys(sentences))


def _reword_error(details: ErrorDetails) -> str:
    """Return Pydantic's message in the config's terms, with the offending value where that is safe to show."""
    if details["type"] == "missing":
        message = "this key is required. Add it"
    elif details["type"] in ("model_type", "dict_type", "model_attributes_type"):
        message = _NOT_A_TABLE
    else:
        message = details["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    value = details["input"]
    if details["type"] not in _ERROR_TYPES_WITHOUT_VALUE and not isinstance(value, dict):
        message += f" (found {reprlib.repr(value)})"
    return message


def _dotted_key(path: list[str]) -> str:
    """Return an error's path as the user would write it. The first three steps, `studies.<id>.<key>`, always stay."""
    inner_steps = [step for step in path[3:] if step not in _INTERNAL_STEPS]
    return ".".join(path[:3] + inner_steps)


def _misplaced_study_key(path: list[str]) -> list[str] | None:
    """Return the path of a study's key that was written under the heading of its models, or None if it is not one.

    In TOML, whatever follows a heading belongs to it, so this is an easy mistake to make.

    >>> _misplaced_study_key(["studies", "returns", "models", "costs", "false_positive"])
    ['studies', 'returns', 'models', 'costs']
    """
    if len(path) < 4 or path[0] != "studies" or path[2] not in ("models", "baselines"):
        return None
    study_fields = {key for study_kind in STUDY_KINDS.values() for key in study_kind.config_class.model_fields}
    model_fields = ModelKeys.model_fields.keys()
    model_id = path[3]
    model_key = path[4] if len(path) > 4 else None
    if model_key in model_fields:
        return None
    if model_id in study_fields:  # It follows [studies.<id>.models], and was taken for a model.
        return path[:4]
    if len(path) == 5 and model_key in study_fields:  # It follows [studies.<id>.models.<id>].
        return path
    return None
