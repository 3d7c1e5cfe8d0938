"""Drawing a user's matplotlib figure as a PNG picture.

A picture can hold no link and no script, keeps its size however many points it shows, and needs no fonts later.
"""

import io
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.text import Text

# A judgement: across the text of a page, this is sharp in print and takes a few hundred kilobytes at most.
_LONGER_SIDE_PIXELS = 1600
_POINTS_PER_INCH = 72
# A PNG file gives its width and height at this offset.
_PNG_SIZE_OFFSET = 16


@dataclass(frozen=True)
class DrawnFigure:
    """A figure as a picture. Its lengths are in points."""

    png: bytes
    width: float
    height: float
    labels: list[str]
    """Its titles and the names of its axes."""


@contextmanager
def plain_text_settings() -> Iterator[None]:
    """Keep matplotlib from reading labels as mathematics or TeX. Its settings are restored, whatever the block does."""
    with matplotlib.rc_context({"text.parse_math": False, "text.usetex": False}):
        yield


def draw_if_figure(result: Any) -> Any:
    """Return a `DrawnFigure` for a figure, or for axes or a display that has one. Return anything else as it is."""
    figure = _find_figure(result)
    if figure is None:
        return result
    try:
        return _draw(figure)
    finally:
        if pyplot := sys.modules.get("matplotlib.pyplot"):  # It would keep the figure, and a notebook would show it.
            pyplot.close(figure)


def _find_figure(result: Any) -> Figure | None:
    # Axes and seaborn's grids have `figure`, and scikit-learn's displays have `figure_`.
    candidates = (result, getattr(result, "figure", None), getattr(result, "figure_", None))
    return next((candidate for candidate in candidates if isinstance(candidate, Figure)), None)


def _draw(figure: Figure) -> DrawnFigure:
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            axis.get_ticklabels(which="both")  # This makes the labels of the ticks, which the loop below must see.
    for text in figure.findobj(Text):
        text.set_usetex(False)
        # Only the ticks of a logarithmic axis stay mathematics. Matplotlib writes those itself, with this command.
        text.set_parse_math(text.get_text().startswith(r"$\mathdefault{"))

    dots_per_inch = _LONGER_SIDE_PIXELS / max(figure.get_size_inches())
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=dots_per_inch, bbox_inches="tight", metadata={"Software": None})
    png = buffer.getvalue()
    width, height = struct.unpack_from(">II", png, _PNG_SIZE_OFFSET)
    points_per_dot = _POINTS_PER_INCH / dots_per_inch

    labels = [figure.get_suptitle()]
    for axes in figure.axes:
        labels += [axes.get_title(), axes.get_ylabel(), axes.get_xlabel()]
    distinct_labels = [label for label in dict.fromkeys(labels) if label]
    return DrawnFigure(png, round(width * points_per_dot, 1), round(height * points_per_dot, 1), distinct_labels)
