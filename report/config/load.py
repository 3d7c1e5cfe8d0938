"""Reading report.toml."""

import re
import tomllib
import unicodedata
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
    if (text := decoded(content)) is None or "\0" in text:
        raise InputError(f"{file} is not text in UTF-8, UTF-16 or Windows-1252. Give the config, saved as UTF-8.")
    lines = re.split(r"\r\n?|\n", text)
    try:
        keys = tomllib.loads("\n".join(lines))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid TOML: {error}. {_remedy(lines, str(error))}") from None
    name = re.sub(r"[^\w-]+", "-", file.stem).strip("-")[:100] or "report"
    return Config._from_file({"name": name} | keys, file.absolute(), text)


def _remedy(lines: list[str], error: str) -> str:
    """Names a character that a word processor put in. The line itself is not shown: it may hold a password."""
    at = re.search(r"line (\d+), column (\d+)", error)
    found = lines[int(at[1]) - 1][int(at[2]) - 1 :][:1] if at else ""
    if found.isascii():
        return "Texts need straight quotes, decimals a point, and Windows paths 'single quotes'."
    name = unicodedata.name(found, "odd character").lower()
    return f"It has {found!r} ({name}) there. Type plain spaces and straight quotes, and quote a key with accents."
