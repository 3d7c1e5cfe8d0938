"""The templates, style sheets and fonts."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Literal

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup, escape
from PIL import ImageFont

from report.render.house_style import data_url
from report.runtime import bundled

FAMILY = "Source Sans 3"
_WEIGHTS = {400: "Regular", 600: "Semibold"}

# Browsers get the small WOFF2 files. WeasyPrint and matplotlib get the same fonts as TTF, which needs no unpacking.
Suffix = Literal["ttf", "woff2"]


@cache
def environment() -> Environment:
    """Sandboxed, because an archived build brings its own templates to whoever draws it again."""
    made = ImmutableSandboxedEnvironment(
        loader=FileSystemLoader(bundled("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters["unbroken"] = _unbroken
    return made


def _unbroken(text: str) -> Markup:
    """A line may break between a minus and a currency's sign, which would turn a loss into a gain."""
    return Markup(re.sub(r"−[^\s\d&]+\s?\d", r'<span class="unbroken">\g<0></span>', str(escape(text))))


def stylesheet(*names: str) -> Markup:
    return Markup("".join((bundled("assets") / "css" / f"{name}.css").read_text(encoding="utf-8") for name in names))


def styles(*, screen: bool, paper: str = "A4") -> Markup:
    """Of a whole document."""
    if not screen:
        return stylesheet("base", "decision", "print") + Markup("@page {{ size: {} }}").format(paper)
    fonts = font_faces("woff2", lambda path: data_url(path.read_bytes(), "font/woff2"))
    return Markup(fonts) + stylesheet("base", "decision", "screen")


def font_file(weight: int, suffix: Suffix) -> Path:
    return bundled("assets") / "fonts" / f"SourceSans3-{_WEIGHTS[weight]}.{suffix}"


@cache
def _measurer(strong: bool) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font_file(600 if strong else 400, "ttf"), 1000, layout_engine=ImageFont.Layout.BASIC)


@cache
def _letter_ems(letter: str, strong: bool) -> float:
    # East Asian scripts and emoji come from another font, and are square.
    return 1.0 if letter >= "\u2e80" else _measurer(strong).getlength(letter) / 1000


def ems(text: str, *, strong: bool = False) -> float:
    """The width of a text, in multiples of the size of its type."""
    return sum(_letter_ems(letter, strong) for letter in text)


def font_faces(suffix: Suffix, address: Callable[[Path], str]) -> str:
    """The CSS that loads the typeface."""
    sources = {weight: address(font_file(weight, suffix)) for weight in _WEIGHTS}
    return "\n".join(
        f'@font-face {{ font-family: "{FAMILY}"; font-weight: {weight}; src: url("{source}") }}'
        for weight, source in sources.items()
    )
