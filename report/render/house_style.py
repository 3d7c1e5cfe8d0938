"""Read and check the house style: the user's own logo, CSS and templates."""

import base64
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from xml.etree import ElementTree

from jinja2 import Environment, TemplateSyntaxError, meta, nodes

from report.config.report import SECTION_KEYS
from report.errors import InputError, Problems, suggest_name
from report.language import Formats
from report.results.base import Estimate, TimePoint

_REPORT_VARIABLES = ("title", "organisation", "language", "results")
_STUDY_VARIABLES = (*_REPORT_VARIABLES, "study_id", "study")
_REPORT_BLOCKS = ("masthead", "summary_note", "introduction", "sign_off", "closing")
_STUDY_BLOCKS = ("study_start", "study_end", *(f"section_{key}" for key in SECTION_KEYS))
_VARIABLES_BY_BLOCK: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(_REPORT_BLOCKS, _REPORT_VARIABLES),
    **dict.fromkeys(_STUDY_BLOCKS, _STUDY_VARIABLES),
}
"""The blocks that a house template may override, and the variables that each may use."""

_CSS_COMMENT = re.compile(r"/\*.*?\*/", re.S)
# An @import, or a url() that is neither embedded nor a fragment of the document.
_EXTERNAL_REFERENCE = re.compile(r"""@import[^;]*|url\(\s*+["']?+(?!data:|#)[^)]*\)""", re.I)
_MISSING_VALUE = "–"


@dataclass(frozen=True)
class HouseStyle:
    """The content of the house style's files, ready to go into a document."""

    logo_url: str | None
    """The logo as a data: URL."""
    css: str
    templates: dict[str, str]
    """The source of each template, by its path. Later ones override earlier ones."""

    @property
    def blocks(self) -> set[str]:
        """The names of the blocks that the templates override."""
        trees = [Environment().parse(source) for source in self.templates.values()]
        return {block.name for tree in trees for block in tree.find_all(nodes.Block)}


def read_house_style(*, logo: Path | None, css: Path | None, templates: Sequence[Path]) -> HouseStyle:
    """Return the content of the files, or raise one `InputError` that lists the problems of them all."""
    problems = Problems()
    logo_url = None
    css_rules = ""
    template_sources = {}
    if logo:
        with problems.collect("style.logo: "):
            logo_url = _read_logo(logo)
    if css:
        with problems.collect("style.css: "):
            css_rules = _read_css(css)
    for path in templates:
        with problems.collect("style.templates: "):
            template_sources[str(path)] = _read_template(path)
    problems.raise_if_any()
    return HouseStyle(logo_url, css_rules, template_sources)


def section_blocks_template() -> str:
    """Return the source of a template that wraps each section in a block `section_<key>`.

    Jinja cannot name a block by a variable, so the template has a branch for every key.
    """
    branches = "".join(
        f"{{% elif section.key == {key!r} %}}{{% block section_{key} scoped %}}{{{{ content }}}}{{% endblock %}}"
        for key in SECTION_KEYS
    )
    return "{% block any_section %}{% if not section.key %}{{ content }}" + branches + "{% endif %}{% endblock %}"


def data_url(content: bytes, media_type: str) -> str:
    """Return a data: URL that embeds `content`."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def read_style_file(path: Path) -> bytes:
    """Return the content of a file of the house style, or raise `InputError`."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Paths are relative to the config file.") from None


def _read_text(path: Path) -> str:
    try:
        return read_style_file(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def _read_logo(path: Path) -> str:
    """Return a PNG, JPEG or SVG file as a data: URL, after checking that it can be shown."""
    from PIL import Image

    content = read_style_file(path)
    try:
        if path.suffix.lower() != ".svg":
            with Image.open(io.BytesIO(content), formats=("PNG", "JPEG")) as image:
                image.load()
                if image.mode == "CMYK":
                    raise InputError(f"{path} is in CMYK, and the PDFs are in RGB. Save it in RGB.")
                return data_url(content, "image/png" if image.format == "PNG" else "image/jpeg")
        if ElementTree.fromstring(content).tag == "{http://www.w3.org/2000/svg}svg":
            return data_url(content, "image/svg+xml")
    except (OSError, SyntaxError, Image.DecompressionBombError):
        pass  # A damaged file gets the same message as XML that is not SVG.
    raise InputError(f"{path} cannot be read as an image. Give a PNG, JPEG or SVG file.")


def _read_css(path: Path) -> str:
    """Return a style sheet without its comments, after checking that it loads no other file."""
    rules = _CSS_COMMENT.sub("", _read_text(path))
    if match := _EXTERNAL_REFERENCE.search(rules):
        raise InputError(f"{path} has {match[0][:80]}, but the documents load no other file. Embed it as a data: URL.")
    # The rules go inside a <style> element, which "</style" would end. To CSS the two spellings are the same.
    return rules.replace("</", "<\\/")


def _read_template(path: Path) -> str:
    """Return a template's source, after checking its syntax and that it uses only public blocks and variables."""
    source = _read_text(path)
    environment = Environment()
    environment.filters |= house_filters(Formats("en", "EUR"))  # Only their names matter here.
    try:
        tree = environment.parse(source)
        environment.compile(tree)
    except TemplateSyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.message}") from None
    problems = Problems()
    for node in tree.find_all((nodes.Extends, nodes.Include, nodes.Import, nodes.FromImport)):
        problems.add(f"{path}, line {node.lineno}: a template cannot load another. List each under style.templates.")
    for problem in _block_problems(path, tree, environment):
        problems.add(problem)
    problems.raise_if_any()
    return source


def _block_problems(path: Path, tree: nodes.Template, environment: Environment) -> Iterator[str]:
    """Yield a message if a template has no block, and one for each unknown block or variable."""
    blocks = list(tree.find_all(nodes.Block))
    if not blocks:
        yield f"{path} overrides no block. Put its content inside one, as in {{% block closing %}}."
    macro_names = {macro.name for macro in tree.find_all(nodes.Macro)}
    assigned_names = {variable.name for variable in tree.find_all(nodes.Name) if variable.ctx == "store"}
    for block in blocks:
        if block.name not in _VARIABLES_BY_BLOCK:
            remedy = suggest_name(block.name, _VARIABLES_BY_BLOCK)
            yield f"{path}, line {block.lineno}: unknown block {block.name!r}. {remedy}"
            continue
        public_variables = _VARIABLES_BY_BLOCK[block.name]
        block_alone = nodes.Template([block])
        block_alone.set_environment(environment)
        used_names = meta.find_undeclared_variables(block_alone)
        for name in sorted(used_names - macro_names - assigned_names - {"super", *public_variables}):
            yield f"{path}, block {block.name!r}: unknown variable {name!r}. {suggest_name(name, public_variables)}"


def house_filters(formats: Formats) -> dict[str, Callable[..., str]]:
    """Return the Jinja filters that house templates may use, by name."""

    def date_filter(value: date | TimePoint | None) -> str:
        if value is None:
            return _MISSING_VALUE
        if isinstance(value, str):
            return formats.long_date(datetime.fromisoformat(value).date())
        if isinstance(value, date):
            return formats.long_date(date(value.year, value.month, value.day))
        return formats.moment(value)

    return {
        "money": _number_filter("money", formats.money),
        "share": _number_filter("share", formats.share),
        "number": _number_filter("number", formats.number),
        "date": date_filter,
    }


def _number_filter(name: str, format_number: Callable[[float, int | None], str]) -> Callable[..., str]:
    """Return a filter that applies `format_number` to a number or an `Estimate`, and writes a dash for None."""

    def apply_filter(value: object, digits: int | None = None) -> str:
        number = value.value if isinstance(value, Estimate) else value
        if number is None:
            return _MISSING_VALUE
        if not isinstance(number, int | float):
            raise TypeError(f"the filter {name} takes a number, and was given {str(number)[:60]!r}")
        return format_number(number, digits)

    return apply_filter
