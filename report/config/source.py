"""Where a study's table comes from."""

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, BeforeValidator, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from report.config.base import Duration, File, Keys
from report.errors import InputError


def _date_format(text: str) -> str:
    try:
        if re.search("%[YyG]", text):
            datetime.strptime(datetime(2026, 3, 31, tzinfo=UTC).strftime(text), text)
            return text
    except (ValueError, re.error):
        pass
    raise ValueError('write a strptime format with a year, such as "%d/%m/%Y"')


def _words(value: Any) -> Any:
    words = value if isinstance(value, list | tuple) else [value]
    return tuple(str(word) if type(word) in (int, float) else word for word in words)


def _timezone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError('name a zone of the tz database, such as "Europe/Madrid" or "UTC"') from None


class Source(Keys):
    """A file, a query or a DataFrame."""

    path: File | None = None
    """A CSV, TSV, JSON lines, Excel or Parquet file, or a folder of Parquet files. It may hold `*`."""
    pick: Literal["latest", "all"] | None = None
    """Which of the files that match a `*` to read: the last by name, or all of them."""
    max_age: Duration | None = None
    """Refuse a file that was last changed longer ago than this."""
    sheet: str | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    date_format: Annotated[str, AfterValidator(_date_format)] | None = None
    """A `strptime` format such as `%d/%m/%Y`."""
    missing: Annotated[tuple[str, ...], BeforeValidator(_words, json_schema_input_type=list[str | float])] = ()
    """More words for a missing value, in any column."""
    timezone: Annotated[str, AfterValidator(_timezone)] | None = None
    """A zone such as `Europe/Madrid`. Times with an offset are converted to it, and others are taken to be in it."""
    url_env: str | None = None
    """The environment variable that holds an SQLAlchemy URL."""
    query: str | None = None
    timeout_seconds: Annotated[float, Field(gt=0, le=1e6, strict=True)] = 3600
    """For the query, from connecting to its last row."""
    max_rows: Annotated[int, Field(ge=100, strict=True)] = 10_000_000
    """A longer table is reduced to a weighted sample of about so many rows. A forecast's never is."""
    frame: SkipJsonSchema[Any] = Field(default=None, exclude=True, repr=False)

    # On the table and not on the key, so that the message does not show the value: a URL may hold a password.
    @model_validator(mode="before")
    @classmethod
    def _local_path(cls, keys: Any) -> Any:
        path = keys.get("path") if isinstance(keys, dict) else None
        if isinstance(path, str | Path) and re.match(r"[a-z][a-z0-9+]+:/", str(path)):
            raise ValueError("path is a URL. Download the file first, or give a database as url_env and query")
        return keys | {"frame": as_frame(keys["frame"])} if isinstance(keys, dict) and "frame" in keys else keys

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if sum(origin is not None for origin in (self.path, self.url_env, self.frame)) != 1:
            raise ValueError("give either path, or url_env with query")
        if (self.url_env is None) != (self.query is None):
            raise ValueError("url_env and query go together")
        # Checked here, where the error does not show the value: it may be the URL itself, password and all.
        if self.url_env is not None and not self.url_env.isidentifier():
            raise ValueError('url_env is the name of an environment variable, such as "DATABASE_URL", not the URL')
        for key in ("pick", "max_age", "sheet", "encoding"):
            if self.path is None and getattr(self, key) is not None:
                raise ValueError(f"{key} is for files, and has no meaning without path. Remove it")
        return self


def as_frame(value: Any) -> Any:
    """A pandas frame of any that has Arrow's stream interface. A stream can be read only once."""
    if hasattr(value, "iloc") or not hasattr(value, "__arrow_c_stream__"):
        return value
    import pyarrow as pa

    try:
        return pa.table(value).to_pandas(date_as_object=False)
    except (pa.ArrowException, TypeError) as error:
        raise InputError(f"data: a {type(value).__name__} is no table ({error}). Pass a frame.") from None


def _shorthand(value: Any) -> Any:
    if isinstance(value, str | Path):
        return {"path": value}
    return {"frame": value} if hasattr(value, "iloc") or hasattr(value, "__arrow_c_stream__") else value


Data = Annotated[Source, BeforeValidator(_shorthand, json_schema_input_type=str | Source)]
