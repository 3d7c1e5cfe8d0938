"""Reading report.toml."""

import re
import tomllib
from pathlib import Path

from report import limits
from report.config.report import Config
from report.errors import InputError
from report.text import decoded


def load(file: Path) -> Config:
    """The config in `file`, with its paths resolved against the file's folder."""
    try:
        with file.open("rb") as stream:
            content = stream.read(limits.CONFIG_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"{file}: {error.strerror}. Give the path of a config; `model-report init` writes one."
        ) from None
    if len(content) > limits.CONFIG_BYTES:
        raise InputError(f"{file} is larger than {limits.CONFIG_BYTES:,} bytes. Give the config, not the data.")
    text = decoded(content) or ""
    try:
        keys = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{file} is not valid TOML: {error}. "
            "Texts need straight quotes, decimals a point, and Windows paths 'single quotes'."
        ) from None
    name = re.sub(r"[^\w-]+", "-", file.stem).strip("-")[:100] or "report"
    return Config._from_file({"name": name} | keys, file.absolute(), text)
