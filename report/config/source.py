"""The keys under a study's `data`: where its table comes from, and how to parse it."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, BeforeValidator, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from report.config.base import Duration, Keys, ResolvedPath
from report.errors import InputError

_FILE_ONLY_KEYS = ("pick", "max_age", "sheet", "encoding")


def _check_date_format(date_format: str) -> str:
    has_year = re.search("%[YyG]", date_format)
    if not has_year or not _can_parse_own_output(date_format):
        raise ValueError(
            'write a strptime format with a year, such as "%d/%m/%Y" (day first) or "%m/%d/%Y" (month first)'
        )
    return date_format


def _can_parse_own_output(date_format: str) -> bool:
    """Return whether `strptime` can read an arbitrary date that was written in this format."""
    try:
        sample = datetime(2026, 3, 31, tzinfo=UTC).strftime(date_format)
        datetime.strptime(sample, date_format)
    except (ValueError, re.error):
        return False
    return True


def _parse_missing_words(value: Any) -> Any:
    """Return one word or a list of them as a tuple, with numbers such as -999 turned into strings."""
    words = value if isinstance(value, list | tuple) else [value]
    return tuple(str(word) if type(word) in (int, float) else word for word in words)


def _check_timezone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError('write the name of an IANA time zone, in the form "<Area/City>", or "UTC"') from None


@dataclass(frozen=True)
class FrameType:
    """The kind of table that the user passed in Python, which is also the kind that a fitted model gets."""

    library: Literal["pandas", "polars", "numpy"] = "pandas"
    polars_types: dict[str, Any] = field(default_factory=dict)
    """The type of each column of a Polars frame, by its name."""


class Source(Keys):
    """The source of a table: a file, a query or a DataFrame."""

    path: ResolvedPath | None = None
    """A CSV, TSV, JSON lines, Excel or Parquet file, or a folder of Parquet files. It may hold `*`."""
    pick: Literal["latest", "all"] | None = None
    """Which of the files that match a `*` to read: the last by name, or all of them."""
    max_age: Duration | None = None
    """A duration such as "35d". A file that was last changed longer ago than this is refused."""
    sheet: str | None = None
    """The sheet to read from a workbook. It is needed where several visible sheets hold a table."""
    encoding: str | None = None
    """The character encoding of a text file. It is needed for any but UTF-8, UTF-16 and Windows-1252."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. By default it is detected."""
    date_format: Annotated[str, AfterValidator(_check_date_format)] | None = None
    """A `strptime` format such as `%d/%m/%Y`."""
    missing: Annotated[
        tuple[str, ...], BeforeValidator(_parse_missing_words, json_schema_input_type=list[str | float])
    ] = ()
    """More words for a missing value, in any column."""
    timezone: Annotated[str, AfterValidator(_check_timezone)] | None = None
    """A zone such as `Europe/Madrid`. Times with an offset are converted to it, and others are taken to be in it."""
    url_env: str | None = None
    """The name of the environment variable that holds an SQLAlchemy URL."""
    query: str | None = None
    """The SQL query to run on that database."""
    # The next two defaults are judgements. The first lets a slow query finish but ends one that hangs, and the second
    # trades precision against memory and time.
    timeout_seconds: Annotated[float, Field(gt=0, le=1e6, strict=True)] = 3600
    """How long the query may take, from connecting to its last row."""
    max_rows: Annotated[int, Field(ge=100, strict=True)] = 10_000_000
    """A longer table is reduced to a weighted sample of about so many rows. A forecast's table is never reduced."""
    frame: SkipJsonSchema[Any] = Field(default=None, exclude=True, repr=False)
    """The table itself, in a config made in Python."""
    frame_type: SkipJsonSchema[Any] = Field(default=FrameType(), exclude=True, repr=False)
    """The `FrameType` of what the user passed, before it became the pandas frame in `frame`."""

    # This validates the table and not the key, so that the message does not show the value: a URL may hold a password.
    @model_validator(mode="before")
    @classmethod
    def _refuse_url_and_convert_frame(cls, keys: Any) -> Any:
        if not isinstance(keys, dict):
            return keys
        path = keys.get("path")
        if isinstance(path, str | Path) and re.match(r"[a-z][a-z0-9+]+:/", str(path)):
            raise ValueError(
                "path is a URL, and only local files are read. "
                "Download the file first or, for a database, use url_env and query"
            )
        if "frame" in keys:
            return frame_keys(keys["frame"]) | {key: value for key, value in keys.items() if key != "frame"}
        return keys

    @model_validator(mode="after")
    def _check_one_origin(self) -> Self:
        if sum(origin is not None for origin in (self.path, self.url_env, self.frame)) != 1:
            raise ValueError("give either path for a file, or url_env and query for a database")
        if (self.url_env is None) != (self.query is None):
            raise ValueError("a database needs both url_env and query. Add the one that is missing")
        # This is checked here, where the error does not show the value: it may be the URL itself, password and all.
        if self.url_env is not None and not self.url_env.isidentifier():
            raise ValueError(
                'url_env must be the name of an environment variable, such as "DATABASE_URL", and not the URL itself'
            )
        for key in _FILE_ONLY_KEYS:
            if self.path is None and getattr(self, key) is not None:
                raise ValueError(f"{key} only applies to a file, and there is no path. Remove it")
        return self


def _is_pandas(value: Any) -> bool:
    """Return whether the value looks like a pandas object, without importing pandas."""
    return hasattr(value, "iloc")


def _is_arrow_stream(value: Any) -> bool:
    return hasattr(value, "__arrow_c_stream__")


def _with_signed_codes(table: Any) -> Any:
    """Return an Arrow table with signed category codes. Polars' are unsigned, which older pyarrow cannot convert."""
    import pyarrow as pa

    for position, column in enumerate(table.columns):
        if pa.types.is_dictionary(column.type) and pa.types.is_unsigned_integer(column.type.index_type):
            signed_type = pa.dictionary(pa.int32(), column.type.value_type, column.type.ordered)
            table = table.set_column(position, table.column_names[position], column.cast(signed_type))
    return table


def as_frame(value: Any) -> Any:
    """Return a pandas DataFrame for anything with Arrow's stream interface, and any other value as it is.

    The conversion is made at once, because a stream can be read only once.
    """
    if _is_pandas(value) or not _is_arrow_stream(value):
        return value
    import pyarrow as pa

    try:
        return _with_signed_codes(pa.table(value)).to_pandas(date_as_object=False)
    except (pa.ArrowException, TypeError) as error:
        raise InputError(
            f"data: a {type(value).__name__} cannot be read as a table ({error}). Pass a pandas, Polars or Arrow frame."
        ) from None


def frame_keys(value: Any) -> dict[str, Any]:
    """Return the keys of a `Source` that hold a user's table: the table as a pandas frame, and what kind it was."""
    frame_type = FrameType()
    if type(value).__module__.startswith("polars.") and hasattr(value, "schema"):
        frame_type = FrameType("polars", dict(value.schema))
    return {"frame": as_frame(value), "frame_type": frame_type}


def _expand_source(value: Any) -> Any:
    """Return a bare path or frame as the table of keys that it is short for."""
    if isinstance(value, str | Path):
        return {"path": value}
    if _is_pandas(value) or _is_arrow_stream(value):
        return {"frame": value}
    return value


SourceOrShorthand = Annotated[Source, BeforeValidator(_expand_source, json_schema_input_type=str | Source)]
"""A source, which the config may also give as a bare path or frame."""
