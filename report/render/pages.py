"""Render an outline as HTML, for the screen or for WeasyPrint. Charts are drawn and tables formatted once for both."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

from jinja2 import ChoiceLoader, DictLoader, Environment, TemplateError
from markupsafe import Markup, escape

from report.errors import InputError
from report.language import Translator, replace_control_characters
from report.render.charts.draw import Picture, draw_chart
from report.render.charts.palette import DASH_PATTERNS, SHADING_COLOUR, SUBJECT_PEN, Pen, darken_for_text
from report.render.charts.plots import Drawing, Heatmap, Plot
from report.render.environment import document_css, template_environment
from report.render.house_style import HouseStyle, data_url, house_filters, section_blocks_template
from report.render.outline import Chapter, Outline
from report.render.page_budget import fit_chapter
from report.render.parts import Chart, Exhibit, iter_exhibits
from report.render.tables import PrintedTable, format_table

# Widths in points: of the text on A4, of each half of a pair, and of a chart on a phone.
_FULL_WIDTH = 493
_HALF_WIDTH = 236
_PHONE_WIDTH = 250
# Rough heights in points: of a legend, and of an exhibit's title and note together.
_LEGEND_HEIGHT = 14
_CAPTIONS_HEIGHT = 50


@dataclass(frozen=True)
class LegendEntry:
    """A small sample of a line or a dot, with the words that explain it."""

    image_url: str
    label: str


@dataclass(frozen=True)
class DrawnChart:
    """A chart that is ready for the templates."""

    drawing: Drawing
    picture: Picture
    alt_text: str
    legend: list[LegendEntry]
    is_full_width: bool

    @property
    def height(self) -> float:
        """The height with the legend, in points."""
        return self.picture.height + (_LEGEND_HEIGHT if self.legend else 0)

    @property
    def url(self) -> str:
        """The picture as a data: URL, for print. WeasyPrint is much faster with an image than with inline SVG."""
        return data_url(self.picture.svg.encode(), "image/svg+xml")

    @property
    def inline_svg(self) -> Markup:
        """The picture for the screen, where browsers lend the page's font only to inline SVG.

        A full-width chart comes with a narrow copy, which screen.css shows in its place on a phone.
        """
        if not self.is_full_width or isinstance(self.drawing, Heatmap):
            return self._svg_element(self.picture, "any")
        narrow_picture = draw_chart(self.drawing, _PHONE_WIDTH)
        return self._svg_element(self.picture, "broad") + self._svg_element(narrow_picture, "narrow")

    def _svg_element(self, picture: Picture, css_class: str) -> Markup:
        attributes = f'class="{css_class}" role="img" aria-label="{escape(self.alt_text)}"'
        # Matplotlib has escaped the texts in the picture.
        return Markup(picture.svg.replace("<svg ", f"<svg {attributes} ", 1))


class HtmlRenderer:
    """Renders one report's outline, in its house style, as the HTML of each document."""

    def __init__(self, outline: Outline, house_style: HouseStyle) -> None:
        chapters = [_drop_workbook_only_tables(chapter) for chapter in outline.chapters]
        self.outline = replace(outline, chapters=chapters)
        self._house_style = house_style
        self._prepared_exhibits = _prepare_exhibits(chapters)
        self._environment, self._template_name = _layer_house_templates(house_style, outline.say)

    def report_for_screen(self) -> str:
        """Return report.html."""
        return self._render(self.outline, screen=True, summary_only=False)

    def summary_for_print(self) -> str:
        """Return the HTML of summary.pdf."""
        return self._render(self.outline, screen=False, summary_only=True)

    def report_for_print(self, max_heights: Mapping[str, float]) -> str:
        """Return the HTML of report.pdf. `max_heights` limits the chapters of some studies, in points by study id."""
        chapters = []
        for chapter in self.outline.chapters:
            if chapter.study_id is not None and chapter.study_id in max_heights:
                chapters.append(fit_chapter(chapter, max_heights[chapter.study_id], self._exhibit_height))
            else:
                chapters.append(chapter)
        return self._render(replace(self.outline, chapters=chapters), screen=False, summary_only=False)

    def _exhibit_height(self, exhibit: Exhibit) -> float:
        return self._prepared_exhibits[exhibit].height + _CAPTIONS_HEIGHT

    def _render(self, outline: Outline, *, screen: bool, summary_only: bool) -> str:
        style = outline.results.style
        css = _apply_accent(document_css(screen=screen, paper=style.paper), style.accent or SUBJECT_PEN.colour)
        try:
            html = self._environment.get_template(self._template_name).render(
                title=outline.title,
                organisation=outline.organisation,
                language=outline.say.language,
                results=outline.results,
                say=outline.say,
                outline=outline,
                prepared_exhibits=self._prepared_exhibits,
                logo=self._house_style.logo_url,
                css=css + Markup(self._house_style.css),
                screen=screen,
                summary_only=summary_only,
            )
        except (TemplateError, ArithmeticError, LookupError, TypeError, ValueError) as error:
            if not self._house_style.templates:
                raise
            paths = ", ".join(self._house_style.templates)
            raise InputError(f"style.templates: {error}. Mend it in {paths}.") from error
        return replace_control_characters(html)


def _drop_workbook_only_tables(chapter: Chapter) -> Chapter:
    """Return the chapter without the tables that are not printed, nor the sections that have nothing else."""
    sections = [replace(section, parts=section.printed_parts) for section in chapter.sections if section.printed_parts]
    return replace(chapter, sections=sections)


def _prepare_exhibits(chapters: list[Chapter]) -> dict[Exhibit, PrintedTable | DrawnChart]:
    """Draw every chart and format every table, at the width that it has on the page."""
    prepared: dict[Exhibit, PrintedTable | DrawnChart] = {}
    for chapter in chapters:
        for exhibit, is_paired in iter_exhibits(chapter.parts):
            width = _HALF_WIDTH if is_paired else _FULL_WIDTH
            if isinstance(exhibit, Chart):
                prepared[exhibit] = _prepare_chart(exhibit, width)
            else:
                prepared[exhibit] = format_table(exhibit, chapter.say, width=width)
    return prepared


def _layer_house_templates(house_style: HouseStyle, say: Translator) -> tuple[Environment, str]:
    """Return an environment in which each house template extends the one before it, and the name of the last."""
    base_environment = template_environment()
    template_name = "report.html"
    if not house_style.templates:
        return base_environment, template_name

    sources = {}
    layers = {"sections": section_blocks_template()} | house_style.templates
    for name, source in layers.items():
        # The tag shares the template's first line, so that the line numbers in errors hold.
        sources[name] = f"{{% extends {template_name!r} %}}{source}"
        template_name = name
    assert base_environment.loader
    loader = ChoiceLoader([DictLoader(sources), base_environment.loader])
    house_environment = base_environment.overlay(loader=loader, cache_size=50)
    # An overlay shares its filters with the cached environment, so they are copied and not updated.
    house_environment.filters = house_environment.filters | house_filters(say)
    return house_environment, template_name


def _apply_accent(css: Markup, accent: str) -> Markup:
    """Replace the default accent colour: by `accent` in borders, and by a legible shade of it elsewhere.

    A CSS variable would be slow, since WeasyPrint resolves it afresh for every element.
    """
    default_accent = SUBJECT_PEN.colour
    with_borders = css.replace(f"solid {default_accent}", f"solid {accent}")
    return with_borders.replace(default_accent, darken_for_text(accent))


def _prepare_chart(chart: Chart, width: float) -> DrawnChart:
    return DrawnChart(
        drawing=chart.drawing,
        picture=draw_chart(chart.drawing, width),
        alt_text=f"{chart.title}. {chart.description}",
        legend=_legend_entries(chart.drawing),
        is_full_width=width == _FULL_WIDTH,
    )


def _legend_entries(drawing: Drawing) -> list[LegendEntry]:
    """Return a chart's legend. It is set in HTML and not in the picture, so that long names wrap."""
    if not isinstance(drawing, Plot):
        return []
    entries = []
    for series in drawing.series:
        as_dot = series.shape not in ("line", "band")
        entries.append(LegendEntry(_sample_image_url(series.pen, as_dot=as_dot), series.label))
    for guide in drawing.guides:
        entries.append(LegendEntry(_sample_image_url(guide.pen, as_dot=False), guide.label))
    if drawing.shaded_range:
        entries.append(
            LegendEntry(_sample_image_url(Pen(SHADING_COLOUR, width=7), as_dot=False), drawing.shaded_range.label)
        )
    return [entry for entry in entries if entry.label]


@cache
def _sample_image_url(pen: Pen, *, as_dot: bool) -> str:
    """Return the data: URL of a short line, or of a dot, drawn with `pen`."""
    if as_dot:
        shape = f'<circle cx="8" cy="4" r="2.7" fill="{pen.colour}"/>'
    else:
        dashes = " ".join(map(str, DASH_PATTERNS[pen.dashes])) or "none"
        shape = f'<path d="M0 4H16" stroke="{pen.colour}" stroke-width="{pen.width}" stroke-dasharray="{dashes}"/>'
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 8" width="16pt" height="8pt">{shape}</svg>'
    return data_url(svg.encode(), "image/svg+xml")
