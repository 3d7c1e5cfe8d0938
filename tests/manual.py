"""The manual's examples, as a reader would copy them."""

import re
from dataclasses import dataclass

from scripts.manual import ROOT, list_pages

PAGES = [page.relative_to(ROOT).as_posix() for page in list_pages()]


@dataclass(frozen=True)
class Example:
    language: str
    file: str
    """From a fence such as ```toml title="report.toml"; empty for a fragment or a command."""
    text: str


def examples(page):
    text = (ROOT / page).read_text("utf-8")
    return [Example(*fence) for fence in re.findall(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```$', text, re.M | re.S)]


def file_in(page, name):
    return next(example.text for example in examples(page) if example.file == name)
