"""The keys under a study's `data`: where its table comes from, and how to parse it."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, BeforeValidator, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from report.config.base import Duration, Keys, ResolvedPath
from report.config.frames import FrameLibrary, collect_if_lazy, to_pandas_frame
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

    library: FrameLibrary = "pandas"
    polars_types: dict[str, Any] = field(default_factory=dict)
    """The type of each column of a Polars frame, by its name."""
    n_columns: int | None = field(default=None, compare=False)
    """The number of columns of an array. They have no names to tell them by, so new rows must have as many."""


class Source(Keys):
    """Where a table comes from, and how to read it. Give `path`, or else `url_env` and `query`.

    A path alone is short for this table. See docs/reference/data.md for the formats.
    """

    path: ResolvedPath | None = None
    """A CSV, TSV or JSON lines file, which may be gzipped; an Excel or OpenDocument workbook; a Parquet file or folder;
    or a Delta table. It may hold `*`."""
    pick: Literal["latest", "all"] | None = None
    """Which of the files that match a `*` to read: the last by name, or all of them. `export_9` comes before
    `export_10`."""
    max_age: Duration | None = None
    """A duration such as "35d". A file that was last changed longer ago than this is refused."""
    sheet: str | None = None
    """The sheet to read from a workbook. It is needed where several visible sheets hold a table."""
    encoding: str | None = None
    """The character encoding of a text file. It is needed for any but UTF-8, UTF-16 and Windows-1252."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. By default it is detected."""
    date_format: Annotated[str, AfterValidator(_check_date_format)] | None = None
    """The format of the dates, as for `strptime`, such as `%d/%m/%Y`. By default it is detected."""
    missing: Annotated[
        tuple[str, ...], BeforeValidator(_parse_missing_words, json_schema_input_type=list[str | float])
    ] = ()
    """More words for a missing value, in any column, such as `["-999", "unknown"]`."""
    timezone: Annotated[str, AfterValidator(_check_timezone)] | None = None
    """A zone such as `Europe/Madrid`. Times with an offset are converted to it, and others are taken to be in it."""
    url_env: str | None = None
    """The name of the environment variable that holds a database's SQLAlchemy URL. It needs the extra `sql`."""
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
        if keys.get("frame") is None:
            return keys
        try:
            return frame_keys(keys["frame"]) | {key: value for key, value in keys.items() if key != "frame"}
        except InputError as error:  # Pydantic adds the key's path only to a ValueError.
            raise ValueError(str(error)) from None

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


def frame_keys(value: Any) -> dict[str, Any]:
    """Return the keys of a `Source` that hold a user's table: the table as a pandas frame, and what kind it was."""
    value = collect_if_lazy(value)
    frame, library = to_pandas_frame(value)
    frame_type = FrameType(
        library,
        polars_types=dict(value.schema) if library == "polars" else {},
        n_columns=frame.shape[1] if library == "numpy" else None,
    )
    return {"frame": frame, "frame_type": frame_type}


def expand_source(value: Any) -> Any:
    """Return a bare path or frame as the table of keys that it is short for."""
    if isinstance(value, str | os.PathLike):
        return {"path": value}
    if isinstance(value, dict | Source):
        return value
    # A list is no table here, since a config file may have one by mistake.
    if value is None or isinstance(value, list | int | float):
        raise ValueError("give the path of a file or, in Python, a frame or a 2-D array")
    return dict(value) if isinstance(value, Mapping) else {"frame": value}


SourceOrShorthand = Annotated[Source, BeforeValidator(expand_source, json_schema_input_type=str | Source)]
"""A source, which the config may also give as a bare path or frame."""
