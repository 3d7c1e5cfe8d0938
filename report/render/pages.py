"""An outline as HTML, for the screen or for WeasyPrint. Charts are drawn and tables formatted once for both."""

import math
from dataclasses import dataclass
from functools import cache

from jinja2 import ChoiceLoader, DictLoader, TemplateError
from markupsafe import Markup, escape

from report.errors import InputError
from report.render.charts.canvas import house_settings
from report.render.charts.draw import draw
from report.render.charts.plots import DASHES, SUBJECT, WASH, Drawing, Grid, Pen, Plot, readable
from report.render.environment import environment, font_faces, stylesheet
from report.render.house_style import HouseStyle, data_url, house_filters, section_blocks
from report.render.outline import Outline
from report.render.parts import Chart, ReportTable, exhibits
from report.render.tables import PrintedTable, printed
from report.words import printable

# The width of the text on A4, in points, and of each half of a pair.
_FULL, _HALF = 493, 236
# Of a chart on a phone, and of one beside the text of a summary that shares its page.
_NARROW, _BESIDE = 250, 215
STUDIES_PER_PAGE = 3


@dataclass(frozen=True)
class DrawnChart:
    svg: str
    label: str
    legend: list[tuple[str, str]]
    """The image of each key, with its words."""
    wide: bool
    drawing: Drawing

    @property
    def url(self) -> str:
        """WeasyPrint is much faster with an image than with inline SVG."""
        return data_url(self.svg.encode(), "image/svg+xml")

    @property
    def inline(self) -> Markup:
        """Browsers lend the page's font only to inline SVG. matplotlib has escaped the texts in it."""
        svgs = {"any": self.svg}
        if self.wide and not isinstance(self.drawing, Grid):
            with house_settings():
                svgs = {"broad": self.svg, "narrow": draw(self.drawing, _NARROW)}
        named = 'role="img" aria-label="' + str(escape(self.label))
        return Markup("".join(svg.replace("<svg ", f'<svg class="{key}" {named}" ', 1) for key, svg in svgs.items()))


class Pages:
    def __init__(self, outline: Outline, house: HouseStyle) -> None:
        self._outline, self._house = outline, house
        self._ready: dict[ReportTable | Chart, PrintedTable | DrawnChart] = {}
        with house_settings():
            for summary in outline.summaries:
                self._ready[summary.chart] = _drawn(summary.chart, _FULL if len(outline.summaries) == 1 else _BESIDE)
            for chapter in outline.chapters:
                for exhibit, half in exhibits(part for section in chapter.sections for part in section.parts):
                    width = _HALF if half else _FULL
                    if isinstance(exhibit, Chart):
                        self._ready[exhibit] = _drawn(exhibit, width)
                    elif exhibit.most and exhibit.rows:
                        self._ready[exhibit] = printed(exhibit, chapter.say, width=width)
        # Each of the user's templates extends the one before it, on its own first line so that line numbers hold.
        self._name, sources = "report.html", {}
        layers = {"sections": section_blocks()} | house.templates if house.templates else {}
        for name, source in layers.items():
            sources[name] = f"{{% extends {self._name!r} %}}{source}"
            self._name = name
        self._environment = environment()
        if sources and self._environment.loader:
            loader = ChoiceLoader([DictLoader(sources), self._environment.loader])
            self._environment = self._environment.overlay(loader=loader, cache_size=50)
            self._environment.filters = self._environment.filters | house_filters(outline.say)

    @property
    def summary_pages(self) -> int:
        return math.ceil(len(self._outline.summaries) / STUDIES_PER_PAGE)

    @property
    def summary_sizes(self) -> tuple[float, ...]:
        """The sizes of type to try for the summary, in points."""
        return (10.5, 9.5, 8.5, 7.5) if len(self._outline.summaries) == 1 else (9.2, 8.5, 8, 7.5, 7, 6.4)

    def for_screen(self) -> str:
        fonts = font_faces("woff2", lambda path: data_url(path.read_bytes(), "font/woff2"))
        return self._html(screen=True, css=Markup(fonts) + stylesheet("base", "screen"), summary_only=False)

    def for_print(self, *, summary_size: float, summary_only: bool) -> str:
        rules = f"@page {{ size: {self._outline.results.style.paper} }} .summary {{ font-size: {summary_size}pt }}"
        return self._html(screen=False, css=stylesheet("base", "print") + Markup(rules), summary_only=summary_only)

    def _html(self, *, screen: bool, css: Markup, summary_only: bool) -> str:
        outline = self._outline
        # WeasyPrint resolves a CSS variable afresh for every element, so the accent is written into the rules.
        accent = outline.results.style.accent or SUBJECT.colour
        accented = css.replace(f"solid {SUBJECT.colour}", f"solid {accent}").replace(SUBJECT.colour, readable(accent))
        try:
            html = self._environment.get_template(self._name).render(
                title=outline.title,
                organisation=outline.organisation,
                language=outline.say.language,
                results=outline.results,
                say=outline.say,
                outline=outline,
                ready=self._ready,
                logo=self._house.logo,
                css=accented + Markup(self._house.css),
                screen=screen,
                summary_only=summary_only,
                per_page=STUDIES_PER_PAGE,
            )
        except (TemplateError, ArithmeticError, LookupError, TypeError, ValueError) as error:
            if not self._house.templates:
                raise
            raise InputError(f"style.templates: {error}. Mend it in {', '.join(self._house.templates)}.") from error
        return printable(html)


def _drawn(chart: Chart, width: float) -> DrawnChart:
    label = f"{chart.title}. {chart.description}"
    return DrawnChart(draw(chart.drawing, width), label, _legend(chart.drawing), width == _FULL, chart.drawing)


def _legend(drawing: Drawing) -> list[tuple[str, str]]:
    """Legends are HTML, where long names wrap."""
    if not isinstance(drawing, Plot):
        return []
    keys = [(_key(series.pen, dot=series.shape not in ("line", "band")), series.label) for series in drawing.series]
    keys += [(_key(guide.pen, dot=False), guide.label) for guide in drawing.guides]
    if drawing.band:
        keys.append((_key(Pen(WASH, width=7), dot=False), drawing.band.label))
    return [(image, label) for image, label in keys if label]


@cache
def _key(pen: Pen, *, dot: bool) -> str:
    dashes = " ".join(map(str, DASHES[pen.dashes])) or "none"
    line = f'<path d="M0 4H16" stroke="{pen.colour}" stroke-width="{pen.width}" stroke-dasharray="{dashes}"/>'
    shape = f'<circle cx="8" cy="4" r="2.7" fill="{pen.colour}"/>' if dot else line
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 8" width="16pt" height="8pt">{shape}</svg>'
    return data_url(svg.encode(), "image/svg+xml")
