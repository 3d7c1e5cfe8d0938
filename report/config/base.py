"""What every part of the config shares: the `Keys` base class, and the types of simple values."""

import re
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Self

from babel.localedata import normalize_locale
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from report.errors import suggest_name
from report.runtime import READ_FIELD_DOCSTRINGS

_HOURS_PER_UNIT = {"h": 1, "d": 24, "w": 24 * 7, "y": 24 * 365}


class Keys(BaseModel):
    """A frozen table of the config, in which an unknown key is an error that suggests the nearest one."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=READ_FIELD_DOCSTRINGS,
        defer_build=True,
    )

    @model_validator(mode="wrap")
    @classmethod
    def _validate_with_suggestions(cls, value: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        """Validate a table that may hold NumPy values, and add a suggestion to the error of each unknown key."""
        try:
            return handler(_convert_numpy(value))
        except ValidationError as error:
            details = [cls._with_suggestion(detail) for detail in error.errors()]
            raise ValidationError.from_exception_data(cls.__name__, details) from None

    @classmethod
    def _with_suggestion(cls, detail: ErrorDetails) -> InitErrorDetails:
        """Return one error in a form that can be raised again, reworded if it is about an unknown key."""
        if detail["type"] == "extra_forbidden":
            unknown_key = str(detail["loc"][-1])
            error_type = "unknown_key"
            message = f"unknown key. {suggest_name(unknown_key, cls.model_fields)}"
        else:
            error_type = detail["type"]
            message = detail["msg"]
        error = PydanticCustomError(error_type, "{message}", {"message": message})
        return {"type": error, "loc": detail["loc"], "input": detail["input"]}


def _convert_numpy(value: Any) -> Any:
    """Return a table of keys with Python's numbers and lists in place of NumPy's, which strict keys would refuse."""
    if type(value) is dict:
        # An estimator gets its parameters as they were given.
        return {
            _convert_numpy(key): element if key in ("params", "search") else _convert_numpy(element)
            for key, element in value.items()
        }
    if type(value) in (list, tuple):
        return type(value)(map(_convert_numpy, value))
    if not _is_plain_numpy(value) or value.ndim > 1:  # The latter is a table.
        return value
    if value.ndim:
        return list(map(_convert_numpy, value))
    if value.dtype.kind == "f":
        return float(str(value))  # Going through the digits keeps a 32-bit 0.1 from becoming 0.10000000149.
    return value.item()


def _is_plain_numpy(value: Any) -> bool:
    """Return whether the value is a NumPy scalar or array of booleans, numbers or strings, without importing NumPy."""
    return type(value).__module__ == "numpy" and hasattr(value, "dtype") and value.dtype.kind in "biufU"


def _resolve_path(path: Path, info: ValidationInfo) -> Path:
    """Return the path with `~` expanded, and joined to the config's folder if it is relative."""
    folder: Path = (info.context or {}).get("folder", Path())
    try:
        return folder / path.expanduser()
    except RuntimeError:
        raise ValueError(
            f"the home folder that {path.parts[0]} stands for is not known. Write the path in full, or set HOME"
        ) from None


def _check_id(name: str) -> str:
    if not re.fullmatch(r"\w[\w .+()-]{0,99}", name) or name.endswith((" ", ".")):
        raise ValueError(
            "an id must start with a letter or digit, must not end in a space or a point, "
            "and can have up to 100 letters, digits, spaces and the signs _ . + - ( )"
        )
    return name


def parse_language(tag: str) -> str:
    """Return a language tag in its standard spelling, or raise `ValueError` if Babel does not know the locale.

    >>> parse_language("pt_br")
    'pt-BR'
    """
    known = normalize_locale(tag.replace("-", "_"))
    if not known:
        raise ValueError(f'{tag!r} is not a known language. Write its code, such as "en", "de" or "pt-BR"')
    return known.replace("_", "-")


def _check_text(value: Any) -> str | dict[str, str]:
    """Return the value if it is a string, or a non-empty table of strings by language."""
    if isinstance(value, str):
        return value
    is_table = isinstance(value, dict) and len(value) > 0
    if is_table and all(isinstance(text, str) for text in value.values()):
        with suppress(ValueError):
            return {parse_language(str(language)): text for language, text in value.items()}
    raise ValueError('write a text in quotes, or one for each language, as in { en = "...", ca = "...", es = "..." }')


def _label_as_string(value: Any) -> Any:
    """Return a boolean or a number as a string, spelled as in TOML. Any other value is left for pydantic to check."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return str(value)
    return value


def parse_duration(value: Any) -> timedelta:
    """Return the duration that a text such as `36h`, `35d`, `6w` or `3y` stands for.

    Months are left out, because their length varies and `m` is ambiguous.
    """
    if isinstance(value, timedelta):
        return value
    match = re.fullmatch(r"\s*(\d{1,5})\s*([hdwy])\s*", value.lower()) if isinstance(value, str) else None
    if not match:
        raise ValueError('write a whole number of hours, days, weeks or years, such as "36h", "35d", "6w" or "3y"')
    count, unit = match.groups()
    return timedelta(hours=int(count) * _HOURS_PER_UNIT[unit])


def wrap_in_list(value: Any) -> Any:
    """Return a lone string as a list of one, and any other value as it is."""
    return [value] if isinstance(value, str) else value


def is_number(value: Any) -> bool:
    """Return whether the value is an int or a float. A boolean is not, although Python counts it as an int."""
    return isinstance(value, int | float) and not isinstance(value, bool)


ResolvedPath = Annotated[Path, AfterValidator(_resolve_path)]
"""A path, which the config gives relative to its own folder."""
Id = Annotated[str, AfterValidator(_check_id)]
"""The id of a report, study, option or scenario."""
Language = Annotated[str, AfterValidator(parse_language)]
"""A language tag, such as "en" or "pt-BR"."""
Text = Annotated[str | dict[Language, str], PlainValidator(_check_text, json_schema_input_type=str | dict[str, str])]
"""The user's own words: one text for all languages, or one for each."""
Label = Annotated[str, BeforeValidator(_label_as_string, json_schema_input_type=str | float | bool)]
"""The label of a class, which the config may also give as a number or a boolean."""
Duration = Annotated[timedelta, PlainValidator(parse_duration, json_schema_input_type=str)]
Names = Annotated[tuple[str, ...], BeforeValidator(wrap_in_list, json_schema_input_type=str | list[str])]
"""A list of names, which the config may also give as a single name."""
Share = Annotated[float, Field(ge=0, le=1, strict=True)]
PositiveNumber = Annotated[float, Field(gt=0, strict=True)]


def with_one_error(message: str) -> WrapValidator:
    """Return a validator for a union that gives `message` in place of pydantic's error for each member."""

    def validate(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(message) from None

    return WrapValidator(validate)
