"""What a chart shows, as plain records."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

Dashes = Literal["solid", "dashed", "dotted", "dash_dot", "long"]


@dataclass(frozen=True)
class Pen:
    """Lines differ in their dashes as well as their colour, so that they can be told apart in grey."""

    colour: str
    dashes: Dashes = "solid"
    width: float = 1.1


@dataclass(frozen=True)
class Axis:
    title: str
    format: Callable[[float], str]
    limits: tuple[float, float] | None = None
    """By default, those of the data."""
    zero: bool = False
    """The limits take in zero."""
    whole: bool = False
    """Ticks fall on whole numbers."""
    ticks: Sequence[float] | None = None


@dataclass(frozen=True)
class Series:
    x: Sequence[float]
    y: Sequence[float | None]
    """None breaks a line."""
    pen: Pen
    label: str = ""
    """For the legend."""
    shape: Literal["line", "dots", "cloud", "columns", "band"] = "line"
    ranges: Sequence[tuple[float | None, float | None]] = ()
    """An interval for each point. A band is nothing else."""


@dataclass(frozen=True)
class Guide:
    """A line right across the plot, at a value of one axis."""

    axis: Literal["x", "y"]
    at: float
    pen: Pen
    label: str = ""


@dataclass(frozen=True)
class Shading:
    """A shaded stretch of the x axis."""

    start: float
    end: float
    label: str = ""


@dataclass(frozen=True)
class Plot:
    x: Axis
    y: Axis
    series: Sequence[Series]
    guides: Sequence[Guide] = ()
    band: Shading | None = None
    tall: bool = False


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    text: str
    colour: str
    strong: bool = False
    hollow: bool = False


@dataclass(frozen=True)
class Bars:
    bars: Sequence[Bar]
    roomy: bool = False


@dataclass(frozen=True)
class Grid:
    """A square table of shares, shaded. Its columns are known by the numbers of its rows."""

    labels: Sequence[str]
    shares: Sequence[Sequence[float]]
    rows_title: str
    columns_title: str


Drawing = Plot | Bars | Grid
