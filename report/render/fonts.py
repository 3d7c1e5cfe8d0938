"""The typeface of the documents: its files, the CSS that loads them, and the widths of texts in it."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Literal

from PIL import ImageFont

from report.runtime import bundled_folder

FONT_FAMILY = "Source Sans 3"
REGULAR_WEIGHT = 400
BOLD_WEIGHT = 600
_WEIGHT_NAMES = {REGULAR_WEIGHT: "Regular", BOLD_WEIGHT: "Semibold"}
# Pillow measures in whole pixels, so characters are measured at a large size.
_MEASURING_SIZE = 1000
# Unicode's East Asian scripts start here, and most emoji come after them.
_FIRST_SQUARE_CHARACTER = "\u2e80"

FontFormat = Literal["ttf", "woff2"]
"""Browsers get the small WOFF2 files. WeasyPrint and matplotlib get the same fonts as TTF, which needs no unpacking."""


def font_file(weight: int, font_format: FontFormat) -> Path:
    """Return the path of the bundled font with this CSS weight."""
    return bundled_folder("assets") / "fonts" / f"SourceSans3-{_WEIGHT_NAMES[weight]}.{font_format}"


def font_face_css(font_format: FontFormat, url_for: Callable[[Path], str]) -> str:
    """Return the CSS rules that load the typeface. `url_for` gives the URL of a font's file."""
    rules = []
    for weight in _WEIGHT_NAMES:
        url = url_for(font_file(weight, font_format))
        rules.append(f'@font-face {{ font-family: "{FONT_FAMILY}"; font-weight: {weight}; src: url("{url}") }}')
    return "\n".join(rules)


def font_faces_for_print() -> str:
    """Return the CSS rules with which WeasyPrint loads the typeface from its files."""
    return font_face_css("ttf", Path.as_uri)


def width_in_ems(text: str, *, bold: bool = False) -> float:
    """Return the width of a text as a multiple of the font size, without kerning."""
    return sum(_character_width(character, bold) for character in text)


@cache
def _character_width(character: str, bold: bool) -> float:
    if character >= _FIRST_SQUARE_CHARACTER:
        return 1.0  # These come from another font, and are square.
    return _load_font(bold).getlength(character) / _MEASURING_SIZE


@cache
def _load_font(bold: bool) -> ImageFont.FreeTypeFont:
    path = font_file(BOLD_WEIGHT if bold else REGULAR_WEIGHT, "ttf")
    return ImageFont.truetype(path, _MEASURING_SIZE, layout_engine=ImageFont.Layout.BASIC)
