"""Render an outline as HTML, for the screen or for WeasyPrint. Charts are drawn and tables formatted once for both."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property

from jinja2 import Environment, TemplateError
from markupsafe import Markup, escape

from report.errors import InputError
from report.language import Translator, replace_control_characters
from report.render.charts.jobs import scale_drawing, start_drawing
from report.render.charts.palette import DASH_PATTERNS, SHADING_COLOUR, SUBJECT_PEN, Pen, darken_for_text
from report.render.charts.plots import Drawing, Heatmap, Panels, Picture, Plot
from report.render.decision_page import DecisionPage
from report.render.environment import document_css, sandboxed_environment, template_environment
from report.render.house_style import HouseStyle, data_url, house_filters, section_blocks_template
from report.render.outline import Chapter, Outline
from report.render.page_fit import Pages
from report.render.parts import Chart, Exhibit, iter_exhibits
from report.render.tables import PrintedTable, format_table

# Widths in points: of the text on A4, of each half of a pair, and of a chart on a phone.
_FULL_WIDTH = 493
_HALF_WIDTH = 236
_PHONE_WIDTH = 250
# The height that leaves a picture room on one page, with its title and a heading above it.
_MAX_PICTURE_HEIGHT = 560
# At this scale, matplotlib's usual 10 points are as large as the text of the report's tables.
_PICTURE_SCALE = 0.8


@dataclass(frozen=True)
class LegendEntry:
    """A small sample of a line or a dot, with the words that explain it."""

    image_url: str
    label: str


@dataclass(frozen=True)
class DrawnChart:
    """A chart for the templates. Its picture may still be being drawn."""

    wait_for_svg: Callable[[], str]
    wait_for_narrow_svg: Callable[[], str] | None
    """A full-width chart has a narrow copy, which screen.css shows in its place on a phone."""
    alt_text: str
    legend: list[LegendEntry]

    @property
    def url(self) -> str:
        """The picture as a data: URL, for print. WeasyPrint is much faster with an image than with inline SVG."""
        return data_url(self.wait_for_svg().encode(), "image/svg+xml")

    @property
    def inline_svg(self) -> Markup:
        """The picture for the screen, where browsers lend the page's font only to inline SVG."""
        svg = self.wait_for_svg()
        if not self.wait_for_narrow_svg:
            return self._svg_element(svg, "any")
        return self._svg_element(svg, "broad") + self._svg_element(self.wait_for_narrow_svg(), "narrow")

    def _svg_element(self, svg: str, css_class: str) -> Markup:
        attributes = f'class="{css_class}" role="img" aria-label="{escape(self.alt_text)}"'
        # Matplotlib has escaped the texts in the picture.
        return Markup(svg.replace("<svg ", f"<svg {attributes} ", 1))


@dataclass(frozen=True)
class EmbeddedPicture:
    """A chart that the user's code drew, for the templates."""

    url: str
    alt_text: str
    width_percent: float
    """Its share of the width of the text."""


class HtmlRenderer:
    """Renders one report's outline, in its house style, as the HTML of each document.

    It starts to draw the charts at once. `for_screen` says that report.html will be asked for, which has more of them.
    `pictures` holds the content of the charts that are already drawn, by file.
    """

    def __init__(
        self, outline: Outline, house_style: HouseStyle, *, for_screen: bool, pictures: Mapping[str, bytes] = {}
    ) -> None:
        chapters = [_drop_workbook_only_tables(chapter) for chapter in outline.chapters]
        self.outline = replace(outline, chapters=chapters)
        self._house_style = house_style
        self._environment, self._template_name = _layer_house_templates(house_style, outline.say)
        self._charts = _start_charts(chapters, for_screen=for_screen)
        self._pictures = _embed_pictures(chapters, pictures)

    @property
    def chapters_leave_less_room(self) -> bool:
        """Whether a decision page may have less room in report.pdf than in summary.pdf.

        With several studies it shares its page with the block `study_start`, which summary.pdf does not have.
        """
        return self.outline.summary.has_several_studies and "study_start" in self._house_style.blocks

    def report_for_screen(self) -> str:
        """Return report.html, which has the decision pages whole."""
        return self._render({}, screen=True)

    def summary_for_print(self, pages: Pages) -> str:
        """Return the HTML of summary.pdf with these decision pages."""
        return self._render(pages, summary_only=True)

    def report_for_print(self, pages: Pages) -> str:
        """Return the HTML of report.pdf with these decision pages."""
        return self._render(pages)

    def page_for_measuring(self, anchor: str, page: DecisionPage, *, in_chapter: bool) -> str:
        """Return the HTML of summary.pdf or, with `in_chapter`, of report.pdf, cut down to one decision page."""
        return self._render({anchor: page}, summary_only=not in_chapter, only_page=anchor)

    @cached_property
    def _prepared_exhibits(self) -> dict[Exhibit, PrintedTable | DrawnChart | EmbeddedPicture]:
        return {**self._charts, **self._pictures, **_format_tables(self.outline.chapters)}

    def _render(
        self, pages: Pages, *, screen: bool = False, summary_only: bool = False, only_page: str | None = None
    ) -> str:
        """Fill templates/report.html, which explains the options. `pages` stand in for the outline's own."""
        summary = self.outline.summary
        outline = replace(self.outline, summary=replace(summary, pages={**summary.pages, **pages}))
        # The summary has no exhibits, so its printing can start before any table is formatted.
        prepared_exhibits = {} if summary_only else self._prepared_exhibits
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
                prepared_exhibits=prepared_exhibits,
                logo=self._house_style.logo_url,
                css=css + Markup(self._house_style.css),
                screen=screen,
                summary_only=summary_only,
                only_page=only_page,
            )
        except (TemplateError, ArithmeticError, LookupError, TypeError, ValueError) as error:
            if not self._house_style.templates:
                raise
            paths = ", ".join(self._house_style.templates)
            raise InputError(f"style.templates: {error}. Fix it in {paths}.") from error
        return replace_control_characters(html)


def _drop_workbook_only_tables(chapter: Chapter) -> Chapter:
    """Return the chapter without the tables that are not printed, nor the sections that have nothing else."""
    sections = [replace(section, parts=section.printed_parts) for section in chapter.sections if section.printed_parts]
    return replace(chapter, sections=sections)


def _exhibits_with_widths(chapter: Chapter) -> Iterator[tuple[Exhibit, float]]:
    """Yield each chart and table with the width that it has on the page."""
    for exhibit, is_paired in iter_exhibits(chapter.parts):
        yield exhibit, _HALF_WIDTH if is_paired else _FULL_WIDTH


def _format_tables(chapters: list[Chapter]) -> dict[Exhibit, PrintedTable]:
    return {
        exhibit: format_table(exhibit, chapter.say, width=width)
        for chapter in chapters
        for exhibit, width in _exhibits_with_widths(chapter)
        if not isinstance(exhibit, Chart)
    }


def _start_charts(chapters: list[Chapter], *, for_screen: bool) -> dict[Exhibit, DrawnChart]:
    """Start to draw every chart and, with `for_screen`, the narrow copies for phones."""
    widths = {
        exhibit: width
        for chapter in chapters
        for exhibit, width in _exhibits_with_widths(chapter)
        if isinstance(exhibit, Chart)
    }
    # All are scaled first, since scaling a chart would wait for the drawing of the one before.
    drawings = {chart: scale_drawing(chart.drawing) for chart in widths if not isinstance(chart.drawing, Picture)}
    charts: dict[Exhibit, DrawnChart] = {}
    for chart, drawing in drawings.items():
        needs_narrow_copy = for_screen and widths[chart] == _FULL_WIDTH and not isinstance(drawing, Heatmap)
        charts[chart] = DrawnChart(
            wait_for_svg=start_drawing(drawing, widths[chart]),
            wait_for_narrow_svg=start_drawing(drawing, _PHONE_WIDTH) if needs_narrow_copy else None,
            alt_text=f"{chart.title}. {chart.description}",
            legend=_legend_entries(chart.drawing),
        )
    return charts


def _embed_pictures(chapters: list[Chapter], pictures: Mapping[str, bytes]) -> dict[Exhibit, EmbeddedPicture]:
    """Return each chart that is already drawn, at the report's scale or as much smaller as the page requires."""
    embedded: dict[Exhibit, EmbeddedPicture] = {}
    for chapter in chapters:
        for chart, width in _exhibits_with_widths(chapter):
            if isinstance(chart, Chart) and isinstance(chart.drawing, Picture):
                picture = chart.drawing
                scale = min(_PICTURE_SCALE, width / picture.width, _MAX_PICTURE_HEIGHT / picture.height)
                embedded[chart] = EmbeddedPicture(
                    url=data_url(pictures[picture.file], "image/png"),
                    alt_text=f"{chart.title}. {chart.description}",
                    width_percent=round(100 * scale * picture.width / width, 1),
                )
    return embedded


def _layer_house_templates(house_style: HouseStyle, say: Translator) -> tuple[Environment, str]:
    """Return an environment in which each house template extends the one before it, and the name of the last."""
    template_name = "report.html"
    if not house_style.templates:
        return template_environment(), template_name

    sources = {}
    layers = {"sections": section_blocks_template()} | house_style.templates
    for name, source in layers.items():
        # The tag shares the template's first line, so that the line numbers in errors hold.
        sources[name] = f"{{% extends {template_name!r} %}}{source}"
        template_name = name
    house_environment = sandboxed_environment(sources)
    house_environment.filters.update(house_filters(say))
    return house_environment, template_name


def _apply_accent(css: Markup, accent: str) -> Markup:
    """Replace the default accent colour: by `accent` in borders, and by a legible shade of it elsewhere.

    A CSS variable would be slow, since WeasyPrint resolves it afresh for every element.
    """
    default_accent = SUBJECT_PEN.colour
    with_borders = css.replace(f"solid {default_accent}", f"solid {accent}")
    return with_borders.replace(default_accent, darken_for_text(accent))


def _legend_entries(drawing: Drawing | Picture) -> list[LegendEntry]:
    """Return a chart's legend. It is set in HTML and not in the picture, so that long names wrap."""
    if isinstance(drawing, Panels):  # They all have the same series.
        return _legend_entries(drawing.plots[0])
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
