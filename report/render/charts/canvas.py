"""A matplotlib figure measured in points, and its way out as lean SVG.

Artists go straight onto the figure: an Axes, with its ticks and spines, would triple the time that a chart takes.
"""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, Literal

import matplotlib
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.text import Text

from report.render.charts.palette import DASHES, INK
from report.render.charts.plots import Pen
from report.render.fonts import FAMILY, ems, font_file
from report.render.formats import one_line

TEXT_SIZE = 7.6
Box = tuple[float, float, float, float]
"""Left, bottom, width and height."""

# Ids repeat from chart to chart and the style sheet would reach the whole page, once the charts are inline.
_CLUTTER = re.compile(r'<\?xml.*?<svg[^>]*>|<metadata>.*?</metadata>|<style.*?</style>|<g id="\w+">|<g>|</g>', re.S)
_PATH = re.compile(r'<path d="[^"]*"')
_FINE_DIGITS = re.compile(r"(?<=\.\d\d)\d+")


@contextmanager
def house_settings() -> Iterator[None]:
    """Draw with matplotlib's defaults and ours, whatever the caller's are, and give those back afterwards."""
    ours = {"svg.fonttype": "none", "text.parse_math": False, "lines.scale_dashes": False}
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(ours)  # type: ignore[arg-type]
        # Text stays text, so the browser or Pango finds a glyph that our font lacks in another one.
        warnings.filterwarnings("ignore", message=r"Glyph \d+ .* missing from|Matplotlib currently does not support")
        yield


@cache
def _font(size: float, strong: bool) -> FontProperties:
    weight = 600 if strong else 400
    return FontProperties(family=[FAMILY, "sans-serif"], weight=weight, size=size, fname=font_file(weight, "ttf"))


def text_width(text: str, size: float = TEXT_SIZE, *, strong: bool = False) -> float:
    return size * ems(one_line(text), strong=strong)


def shortened(text: str, width: float, size: float = TEXT_SIZE, *, strong: bool = False) -> str:
    """The text, without its middle if it is too wide: long names tend to differ at their ends."""
    text = one_line(text)
    shown, kept = text, min(len(text), 200) // 2
    while kept > 1 and text_width(shown, size, strong=strong) > width:
        kept -= 1
        shown = f"{text[:kept]}…{text[-kept:]}"
    return shown


class Canvas:
    """The origin is at the bottom left. What is drawn later lies on top."""

    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = width, height
        self._figure = Figure(figsize=(width / 72, height / 72), dpi=72, frameon=False)

    def _add(self, artist: Line2D | PathPatch | Text) -> None:
        artist.set_figure(self._figure)
        artist.set_zorder(0)
        self._figure.artists.append(artist)

    def line(self, x: Sequence[float], y: Sequence[float], pen: Pen) -> None:
        """NaN breaks the line."""
        dashes: Any = (0, DASHES[pen.dashes]) if DASHES[pen.dashes] else "solid"
        self._add(Line2D(x, y, color=pen.colour, linewidth=pen.width, linestyle=dashes, solid_capstyle="butt"))

    def dots(self, x: Sequence[float], y: Sequence[float], colour: str, size: float, *, alpha: float = 1) -> None:
        """One path of strokes too short to see, with round caps: far cheaper to typeset than a marker for each."""
        points = [point for a, b in zip(x, y, strict=True) for point in ((a - 0.02, b), (a + 0.02, b))]
        if points:
            path = Path(points, [Path.MOVETO, Path.LINETO] * len(x))
            path.should_simplify = False
            self._add(PathPatch(path, fill=False, edgecolor=(colour, alpha), linewidth=size, capstyle="round"))

    def boxes(self, boxes: Sequence[Box], colour: str, *, hollow: bool = False) -> None:
        corners = [[(x, y), (x + w, y), (x + w, y + h), (x, y + h), (x, y)] for x, y, w, h in boxes]
        if corners:
            path = Path.make_compound_path(*(Path(box, closed=True) for box in corners))
            self._add(PathPatch(path, color=colour, fill=not hollow, linewidth=0.7 * hollow))

    def text(
        self,
        x: float,
        y: float,
        text: str,
        *,
        align: Literal["left", "center", "right"] = "left",
        colour: str = INK,
        size: float = TEXT_SIZE,
        strong: bool = False,
    ) -> None:
        """`y` is the height of the middle of a digit."""
        if text := one_line(text):
            self._add(Text(x, y - 0.32 * size, text, color=colour, ha=align, fontproperties=_font(size, strong)))

    def svg(self) -> str:
        out = io.StringIO()
        renderer = RendererSVG(self.width, self.height, out, metadata={"Date": None})  # type: ignore[no-untyped-call]
        self._figure.draw(renderer)
        renderer.finalize()  # type: ignore[no-untyped-call]
        body = _PATH.sub(lambda path: _FINE_DIGITS.sub("", path[0]), _CLUTTER.sub("", out.getvalue()))
        size = f'viewBox="0 0 {self.width:g} {self.height:g}" width="{self.width:g}pt" height="{self.height:g}pt"'
        return f'<svg xmlns="http://www.w3.org/2000/svg" {size} stroke-linejoin="round">{" ".join(body.split())}'
