"""What a chart shows, before it is drawn, and one pen for each option throughout a study."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from report.results import Study

Dashes = Literal["solid", "dashed", "dotted", "dash_dot", "long"]


@dataclass(frozen=True)
class Pen:
    """Lines differ in their dashes as well as their colour, so that they can be told apart in grey."""

    colour: str
    dashes: Dashes = "solid"
    width: float = 1.1


# The relative luminance of the box behind the key figures.
_PALEST = 0.91
INK = "#1c2430"
MUTED = "#566070"
RULE = "#dde1e6"
WASH = "#e9eff6"
# Outermost first.
BANDS = ("#d3e0f0", "#b4cae5", "#93b2d9")
BASELINE = "#a3abb5"
REFERENCE = Pen(MUTED, "dotted", 0.8)

DASHES: dict[Dashes, tuple[float, ...]] = {
    "solid": (),
    "dashed": (4, 2),
    "dotted": (1, 1.8),
    "dash_dot": (5, 1.6, 1, 1.6),
    "long": (8, 2.2),
}
# After the subject's dark blue, the colours are Okabe and Ito's, which people with colour blindness can tell apart.
SUBJECT = Pen("#14477d", "solid", 1.7)
_MODELS = (Pen("#d55e00", "dashed"), Pen("#009e73", "dash_dot"), Pen("#e69f00", "long"), Pen("#cc79a7", "dotted", 1.4))
_INCUMBENT = Pen("#3d4653", "dashed", 1.4)
_OTHER_MODELS = Pen("#56b4e9")
_BASELINES = (Pen("#6d7683", "dashed"), Pen("#6d7683", "dash_dot", 0.9), Pen("#6d7683", "long", 0.7))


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


@dataclass(frozen=True)
class Grid:
    """A square table of shares, shaded. Its columns are known by the numbers of its rows."""

    labels: Sequence[str]
    shares: Sequence[Sequence[float]]
    rows_title: str
    columns_title: str


Drawing = Plot | Bars | Grid


def leading(study: Study) -> list[str]:
    """The subject and the incumbent."""
    return list(dict.fromkeys([study.subject, study.in_use or study.subject]))


def by_cost(study: Study, options: list[str]) -> list[str]:
    """The subject first, then the cheapest."""
    known = study.options
    return sorted(options, key=lambda option: (option != study.subject, known[option].cost_per_row or 0))


def pens(study: Study) -> dict[str, Pen]:
    """Models have colours and baselines are grey. Past the fifth, which no line chart shows, models share a colour."""
    models = by_cost(study, [model for model in study.models if model != study.subject])
    baselines = by_cost(study, [baseline for baseline in study.baselines if baseline not in leading(study)])
    return (
        dict.fromkeys(models, _OTHER_MODELS)
        | dict.fromkeys(baselines, Pen(BASELINE))
        | dict(zip(models, _MODELS, strict=False))
        | dict(zip(baselines, _BASELINES, strict=False))
        | dict.fromkeys(leading(study), _INCUMBENT)
        | {study.subject: SUBJECT}
    )


def fills(study: Study) -> dict[str, str]:
    """The colours of bars, and of the marks beside names in tables."""
    coloured = {*study.models, *leading(study)}
    return {option: pen.colour if option in coloured else BASELINE for option, pen in pens(study).items()}


def on_curves(study: Study) -> list[str]:
    """The options that a chart of lines has room for: the leading ones and the cheapest other models."""
    return list(dict.fromkeys([*leading(study), *by_cost(study, list(study.models))]))[: 1 + len(_MODELS)]


def readable(colour: str) -> str:
    """The colour, darkened until text in it has WCAG's contrast of 4.5 on the page's palest grey."""
    channels = [float(channel) for channel in bytes.fromhex(colour[1:])]

    def luminance() -> float:
        linear = (c / 3294.6 if c <= 10 else ((c / 255 + 0.055) / 1.055) ** 2.4 for c in map(int, channels))
        return float(sum(weight * c for weight, c in zip((0.2126, 0.7152, 0.0722), linear, strict=True)))

    while (_PALEST + 0.05) / (luminance() + 0.05) < 4.5:
        channels = [0.97 * channel for channel in channels]
    return "#" + bytes(map(int, channels)).hex()
