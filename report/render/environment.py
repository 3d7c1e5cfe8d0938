"""The Jinja environment that loads the templates, and the style sheets that go into them."""

import re
from collections.abc import Mapping
from functools import cache

from jinja2 import ChoiceLoader, DictLoader, Environment, FileSystemLoader, StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup, escape

from report.render.fonts import font_face_css
from report.render.house_style import data_url
from report.runtime import bundled_folder

# A minus sign, a currency's symbol and the first digit, as in "−€1".
_START_OF_NEGATIVE_AMOUNT = re.compile(r"−[^\s\d&]+\s?\d")


@cache
def template_environment() -> Environment:
    """Return the Jinja environment of the bundled templates. It has no sandbox, which would double their time."""
    return _make_environment(Environment, {})


def sandboxed_environment(sources: Mapping[str, str]) -> Environment:
    """Return a new Jinja environment with the bundled templates and a user's `sources`, which are by name.

    It is sandboxed, because an archived build brings its own templates to whoever renders it again.
    """
    return _make_environment(ImmutableSandboxedEnvironment, sources)


def _make_environment(environment_class: type[Environment], sources: Mapping[str, str]) -> Environment:
    environment = environment_class(
        loader=ChoiceLoader([DictLoader(sources), FileSystemLoader(bundled_folder("templates"))]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["unbroken"] = _keep_minus_with_amount
    return environment


def _keep_minus_with_amount(text: str) -> Markup:
    """Escape a text, and forbid a line break between a minus and a currency's symbol: a loss would read as a gain."""
    return Markup(_START_OF_NEGATIVE_AMOUNT.sub(r'<span class="unbroken">\g<0></span>', str(escape(text))))


def read_stylesheets(*names: str) -> Markup:
    """Return the named files of assets/css, one after another."""
    folder = bundled_folder("assets") / "css"
    return Markup("".join((folder / f"{name}.css").read_text(encoding="utf-8") for name in names))


def document_css(*, screen: bool, paper: str = "A4") -> Markup:
    """Return all the CSS of a document, for the screen with the fonts embedded, or else for print on `paper`."""
    if not screen:
        return read_stylesheets("base", "decision", "overview", "print") + Markup("@page {{ size: {} }}").format(paper)
    font_faces = font_face_css("woff2", lambda path: data_url(path.read_bytes(), "font/woff2"))
    return Markup(font_faces) + read_stylesheets("base", "decision", "overview", "screen")
