"""The templates and style sheets."""

from functools import cache

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup

from report.files import bundled


@cache
def environment() -> Environment:
    """Sandboxed, because an archived build brings its own templates to whoever draws it again."""
    return ImmutableSandboxedEnvironment(
        loader=FileSystemLoader(bundled("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def stylesheet(*names: str) -> Markup:
    return Markup("".join((bundled("assets") / "css" / f"{name}.css").read_text(encoding="utf-8") for name in names))
