"""Where a study's table comes from."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from report.config.base import Duration, File, Section


class Source(Section):
    """A file, a query or a DataFrame."""

    path: File | None = None
    """A CSV, TSV, Excel or Parquet file, or a folder of Parquet files. It may hold `*`."""
    pick: Literal["latest", "all"] | None = None
    """Which of the files that match a `*` to read: the last by name, or all of them."""
    max_age: Duration | None = None
    """Refuse data older than this."""
    sheet: str | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    date_format: str | None = None
    """A `strptime` format such as `%d/%m/%Y`."""
    url_env: str | None = None
    """The environment variable that holds an SQLAlchemy URL."""
    query: str | None = None
    frame: SkipJsonSchema[Any] = Field(default=None, exclude=True, repr=False)

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if sum(origin is not None for origin in (self.path, self.url_env, self.frame)) != 1:
            raise ValueError("give either path, or url_env with query")
        if (self.url_env is None) != (self.query is None):
            raise ValueError("url_env and query go together")
        return self


def _shorthand(value: Any) -> Any:
    if isinstance(value, str | Path):
        return {"path": value}
    return {"frame": value} if hasattr(value, "iloc") else value


Data = Annotated[Source, BeforeValidator(_shorthand, json_schema_input_type=str | Source)]
