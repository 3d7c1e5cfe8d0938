"""Matplotlib figures in the report's style: their settings, their text and their SVG. All lengths are in points.

Margins are worked out from the widths of the texts, since matplotlib's constrained layout doubles a chart's time.
"""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import matplotlib
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.transforms import IdentityTransform

from report.render.charts.palette import MUTED_COLOUR, TEXT_COLOUR
from report.render.fonts import BOLD_WEIGHT, FONT_FAMILY, REGULAR_WEIGHT, font_file, width_in_ems
from report.text import one_line

FONT_SIZE = 7.6
_POINTS_PER_INCH = 72
# No chart is wide enough for more characters than this, so shortening a text can start here.
_MAX_LABEL_LENGTH = 200

_Alignment = Literal["left", "center", "right"]

_SETTINGS: dict[str, Any] = {
    # Text stays text, so the browser or Pango finds a glyph that our font lacks in another one.
    "svg.fonttype": "none",
    # Any id in the SVG would otherwise be random.
    "svg.hashsalt": "model-report",
    # A label with two dollar signs is not mathematics.
    "text.parse_math": False,
    # Simplifying would drop the very short strokes that dots are made of.
    "path.simplify": False,
    "lines.scale_dashes": False,
    "lines.solid_capstyle": "butt",
    "figure.frameon": False,
    # A fixed place spares matplotlib from measuring the axes for a title that they do not have.
    "axes.titley": 1,
}

_HEADER = re.compile(r"<\?xml.*?<svg[^>]*>|<metadata>.*?</metadata>", re.S)
# Once a chart is inline in a page, its style sheet would apply to the whole page, and its groups' ids would repeat.
_STYLE_SHEET = re.compile(r"<defs>\s*<style.*?</defs>", re.S)
_GROUP_TAG = re.compile(r"</?g\b[^>]*>")
# These only add bytes.
_ZERO_ROTATION = re.compile(r' transform="rotate\(-?0 [^"]*"(?=>)')
_PATH_DATA = re.compile(r'<path d="[^"]*"')
_DIGITS_PAST_HUNDREDTHS = re.compile(r"(?<=\.\d\d)\d+")


@contextmanager
def chart_settings() -> Iterator[None]:
    """Apply matplotlib's defaults and our settings, whatever the caller's are, and restore those afterwards."""
    with matplotlib.style.context(_SETTINGS, after_reset=True), warnings.catch_warnings():
        # Matplotlib only measures the text. Whatever shows the SVG looks for missing glyphs in other fonts.
        warnings.filterwarnings("ignore", message=r"Glyph \d+ .*missing from")
        yield


def new_figure(width: float, height: float) -> Figure:
    """Return an empty figure, on which one pixel is one point."""
    return Figure(figsize=(width / _POINTS_PER_INCH, height / _POINTS_PER_INCH), dpi=_POINTS_PER_INCH)


def add_axes(figure: Figure, *, left: float, right: float, bottom: float, top: float) -> Axes:
    """Add bare axes whose edges lie at these distances from the figure's bottom left corner.

    They have no ticks, labels or grid, because matplotlib's own take longer than all the rest of a chart.
    """
    width, height = figure.bbox.size
    axes_width = max(right - left, 1)  # Very long labels may leave no room, and matplotlib refuses a negative width.
    axes = figure.add_axes((left / width, bottom / height, axes_width / width, (top - bottom) / height))
    axes.set_axis_off()
    return axes


def add_label(axes: Axes, text: str, *, x: float, y: float, align: _Alignment, style: dict[str, Any]) -> None:
    """Write the label of a tick, at a distance of `x` and `y` from the figure's bottom left corner."""
    label = Text(x, y, text, horizontalalignment=align, transform=IdentityTransform(), clip_on=False, zorder=0, **style)
    axes.add_artist(label)


def add_title(figure: Figure, title: str, *, x: float, y: float, align: _Alignment) -> None:
    """Write the title of an axis, at a distance of `x` and `y` from the figure's bottom left corner."""
    width, height = figure.bbox.size
    figure.text(x / width, y / height, one_line(title), horizontalalignment=align, **text_style(MUTED_COLOUR))


def text_style(colour: str = TEXT_COLOUR, size: float = FONT_SIZE, *, bold: bool = False) -> dict[str, Any]:
    """Return the keyword arguments for a matplotlib text in the report's font, centred vertically on its position."""
    weight = BOLD_WEIGHT if bold else REGULAR_WEIGHT
    weight_name = "semibold" if bold else "normal"  # Matplotlib 3.10 cannot write a weight that is given as a number.
    # Naming the file leaves matplotlib's global list of fonts alone. The family and weight are what the SVG states.
    font = FontProperties(family=[FONT_FAMILY], weight=weight_name, size=size, fname=font_file(weight, "ttf"))
    return {"fontproperties": font, "color": colour, "verticalalignment": "center"}


def text_width(text: str, size: float = FONT_SIZE, *, bold: bool = False) -> float:
    """Return the width of a text on one line."""
    return size * width_in_ems(one_line(text), bold=bold)


def shorten_to_fit(text: str, width: float, size: float = FONT_SIZE, *, bold: bool = False) -> str:
    """Return the text on one line, without its middle if it is too wide: long names tend to differ at their ends."""
    full_text = one_line(text)
    short_text = full_text
    end_length = min(len(full_text), _MAX_LABEL_LENGTH) // 2
    while end_length > 1 and text_width(short_text, size, bold=bold) > width:
        end_length -= 1
        short_text = f"{full_text[:end_length]}…{full_text[-end_length:]}"
    return short_text


def to_svg(figure: Figure) -> str:
    """Return a figure as one compact `<svg>` element, which serves both as a file and inline in a page.

    Groups are removed, so the figure must have no clipped artist and no marker: matplotlib writes both as groups that
    refer to ids, which would clash between the charts of a page.
    """
    buffer = io.StringIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    body = buffer.getvalue()
    for pattern in (_HEADER, _STYLE_SHEET, _GROUP_TAG, _ZERO_ROTATION):
        body = pattern.sub("", body)
    body = _PATH_DATA.sub(lambda path: _DIGITS_PAST_HUNDREDTHS.sub("", path[0]), body)
    width, height = figure.bbox.size
    size = f'viewBox="0 0 {width:g} {height:g}" width="{width:g}pt" height="{height:g}pt"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} stroke-linejoin="round">{" ".join(body.split())}'
