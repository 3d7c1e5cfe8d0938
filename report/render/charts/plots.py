"""Descriptions of what a chart shows. Sections build these, and need no matplotlib to do so."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from report.render.charts import palette


@dataclass(frozen=True)
class Axis:
    """The x or y axis of a plot."""

    title: str
    format: Callable[[float], str]
    """The function that turns a tick's value into its label."""
    limits: tuple[float, float] | None = None
    """The lowest and highest values shown. By default they are those of the data."""
    include_zero: bool = False
    """Whether the default limits are widened to include zero."""
    integer_ticks: bool = False
    """Whether ticks fall on whole numbers only."""
    ticks: Sequence[float] | None = None
    """The values of the ticks. By default a few round numbers are chosen."""


@dataclass(frozen=True)
class Series:
    """A sequence of points in a plot."""

    x: Sequence[float]
    y: Sequence[float | None]
    """None leaves a point out, and breaks a line."""
    pen: palette.Pen
    label: str = ""
    """The text in the legend. A series without one is not listed there."""
    shape: Literal["line", "dots", "cloud", "columns", "band"] = "line"
    """A `cloud` has small translucent dots. A `band` fills the area between the ends of `ranges`, and draws no `y`."""
    ranges: Sequence[tuple[float | None, float | None]] = ()
    """The low and high end of an interval for each point. They are drawn as error bars, except in a band."""


@dataclass(frozen=True)
class ReferenceLine:
    """A line right across a plot, at one value of the x or the y axis."""

    axis: Literal["x", "y"]
    position: float
    pen: palette.Pen
    label: str = ""


@dataclass(frozen=True)
class ShadedRange:
    """A shaded range of the x axis."""

    start: float
    end: float
    label: str = ""


@dataclass(frozen=True)
class Plot:
    """A chart of series on an x and a y axis."""

    x: Axis
    y: Axis
    series: Sequence[Series]
    """The most important comes first, and is drawn on top."""
    guides: Sequence[ReferenceLine] = ()
    shaded_range: ShadedRange | None = None


@dataclass(frozen=True)
class Panels:
    """Small plots side by side, which share the y axis of the first. The title of each x axis heads its plot."""

    plots: Sequence[Plot]
    """Their series are lines or dots. Where the first is of dots, the x axis has categories."""


@dataclass(frozen=True)
class Bar:
    """One bar of a bar chart."""

    label: str
    value: float
    text: str
    """The value as it is printed at the end of the bar."""
    colour: str
    strong: bool = False
    """Whether its texts are bold."""
    hollow: bool = False
    """Whether only its outline is drawn."""


@dataclass(frozen=True)
class BarChart:
    """A chart of horizontal bars, listed from the top down."""

    bars: Sequence[Bar]


@dataclass(frozen=True)
class Heatmap:
    """A heatmap of a square matrix, such as a confusion matrix.

    The rows are labelled and numbered. The columns have the same labels, so they show only the numbers.
    """

    labels: Sequence[str]
    shares: Sequence[Sequence[float]]
    """The cells, row by row, each from 0 to 1."""
    rows_title: str
    columns_title: str


Drawing = Plot | Panels | BarChart | Heatmap


@dataclass(frozen=True)
class Picture:
    """A chart that is already drawn, as a PNG file of the build. Its lengths are in points."""

    file: str
    width: float
    height: float
