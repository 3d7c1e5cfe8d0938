"""The documents' typeface."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from report.files import bundled

FAMILY = "Source Sans 3"
_WEIGHTS = {400: "Regular", 600: "Semibold"}

# Browsers get the small WOFF2 files. WeasyPrint and matplotlib get the same fonts as TTF, which needs no unpacking.
Suffix = Literal["ttf", "woff2"]


def font_file(weight: int, suffix: Suffix) -> Path:
    return bundled("assets") / "fonts" / f"SourceSans3-{_WEIGHTS[weight]}.{suffix}"


def font_faces(suffix: Suffix, address: Callable[[Path], str]) -> str:
    """The CSS that loads the typeface."""
    sources = {weight: address(font_file(weight, suffix)) for weight in _WEIGHTS}
    return "\n".join(
        f'@font-face {{ font-family: "{FAMILY}"; font-weight: {weight}; src: url("{source}") }}'
        for weight, source in sources.items()
    )
