"""The manual's examples, as a reader would copy them."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]


@dataclass(frozen=True)
class Example:
    language: str
    file: str
    """From a fence such as ```toml file=report.toml; empty for a fragment or a command."""
    text: str


def examples(page):
    fences = re.findall(r"^```(\w*)(?: file=(\S+))?\n(.*?)^```$", (ROOT / page).read_text("utf-8"), re.M | re.S)
    return [Example(*fence) for fence in fences]


def file_in(page, name):
    return next(example.text for example in examples(page) if example.file == name)
