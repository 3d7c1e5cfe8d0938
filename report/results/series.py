"""A forecast's table of every series, as CSV."""

import csv
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

# A spreadsheet would run such a name, so it gets an apostrophe. So does one that has its own, to tell them apart.
_RISKY = re.compile(r"\s*[=+\-@]|'")
_TEXTS = ("name", "cheapest")


def write(columns: Mapping[str, Sequence[Any]], file: Path) -> None:
    names = ["'" * bool(_RISKY.match(name)) + name for name in columns["name"]]
    with file.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([columns, *zip(*{**columns, "name": names}.values(), strict=True)])


def read(file: Path) -> list[dict[str, Any]]:
    with file.open(encoding="utf-8", newline="") as stream:
        return [
            {
                key: text.removeprefix("'") if key in _TEXTS else float(text) if text else None
                for key, text in row.items()
            }
            for row in csv.DictReader(stream)
        ]
