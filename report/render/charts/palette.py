"""The colours and line styles of charts, and which option gets which.

An option keeps one colour throughout a study. The study's *subject* is the option that its chapter is about, and the
*incumbent* is the one in use today.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:  # The PDF process imports this module, and has no use for the results.
    from report.results import Study

Dashes = Literal["solid", "dashed", "dotted", "dash_dot", "long"]

DASH_PATTERNS: dict[Dashes, tuple[float, ...]] = {
    "solid": (),
    "dashed": (4, 2),
    "dotted": (1, 1.8),
    "dash_dot": (5, 1.6, 1, 1.6),
    "long": (8, 2.2),
}
"""The lengths of dashes and gaps in turn, in points."""


@dataclass(frozen=True)
class Pen:
    """The style of a line. Lines differ in their dashes as well as their colour, so that they work in greyscale."""

    colour: str
    dashes: Dashes = "solid"
    width: float = 1.1
    """In points."""


TEXT_COLOUR = "#1c2430"
MUTED_COLOUR = "#566070"
GRID_COLOUR = "#dde1e6"
SHADING_COLOUR = "#e9eff6"
BASELINE_COLOUR = "#a3abb5"
BAND_COLOURS = ("#d3e0f0", "#b4cae5", "#93b2d9")
"""The colours of nested intervals, the outermost first."""

REFERENCE_PEN = Pen(MUTED_COLOUR, "dotted", 0.8)
"""The pen of a line that data is compared with, such as the diagonal of a ROC curve."""
SUBJECT_PEN = Pen("#14477d", "solid", 1.7)
_INCUMBENT_PEN = Pen("#3d4653", "dashed", 1.4)
# People with colour blindness can tell the models' colours apart: Okabe and Ito (2008), "Color Universal Design".
_MODEL_PENS = (
    Pen("#d55e00", "dashed"),
    Pen("#009e73", "dash_dot"),
    Pen("#e69f00", "long"),
    Pen("#cc79a7", "dotted", 1.4),
)
CLASS_PENS = (SUBJECT_PEN, *_MODEL_PENS)
"""The pens of a chart that shows one model, with a line for each class."""
_REMAINING_MODELS_PEN = Pen("#56b4e9")
_BASELINE_PENS = (Pen("#6d7683", "dashed"), Pen("#6d7683", "dash_dot", 0.9), Pen("#6d7683", "long", 0.7))

# The least contrast of ordinary text at level AA of WCAG 2.1.
_MIN_CONTRAST = 4.5
# The relative luminance of the pale grey box behind the key figures.
_BACKGROUND_LUMINANCE = 0.91


def leading_options(study: "Study") -> list[str]:
    """Return the subject, followed by the incumbent if that is another option."""
    if study.incumbent_id and study.incumbent_id != study.subject:
        return [study.subject, study.incumbent_id]
    return [study.subject]


def subject_first_then_by_cost(study: "Study", options: list[str]) -> list[str]:
    """Return the options with the subject first, and the rest from the cheapest to the costliest."""
    option_results = study.options
    return sorted(options, key=lambda name: (name != study.subject, option_results[name].cost_per_row or 0))


def assign_pens(study: "Study") -> dict[str, Pen]:
    """Return each option's pen. Models have colours, and baselines are grey.

    Models past the fifth, which no line chart shows, share one colour.
    """
    models = subject_first_then_by_cost(study, [name for name in study.models if name != study.subject])
    baselines = subject_first_then_by_cost(
        study, [name for name in study.baselines if name not in leading_options(study)]
    )
    # Each line overrides those before it.
    pen_by_option = dict.fromkeys(models, _REMAINING_MODELS_PEN)
    pen_by_option.update(dict.fromkeys(baselines, Pen(BASELINE_COLOUR)))
    pen_by_option.update(zip(models, _MODEL_PENS, strict=False))
    pen_by_option.update(zip(baselines, _BASELINE_PENS, strict=False))
    pen_by_option.update(dict.fromkeys(leading_options(study), _INCUMBENT_PEN))
    pen_by_option[study.subject] = SUBJECT_PEN
    return pen_by_option


def assign_colours(study: "Study") -> dict[str, str]:
    """Return each option's colour for bars, and for the mark beside its name in tables."""
    coloured_options = {*study.models, *leading_options(study)}
    return {
        name: pen.colour if name in coloured_options else BASELINE_COLOUR for name, pen in assign_pens(study).items()
    }


def line_chart_options(study: "Study") -> list[str]:
    """Return the options that a line chart has room for: the subject, the incumbent and the cheapest other models."""
    candidates = dict.fromkeys([*leading_options(study), *subject_first_then_by_cost(study, list(study.models))])
    max_lines = 1 + len(_MODEL_PENS)
    return list(candidates)[:max_lines]


def darken_for_text(colour: str) -> str:
    """Return a `#rrggbb` colour, darkened just enough for text in it to be legible on the page's pale grey.

    Legibility is the contrast ratio of the W3C's Web Content Accessibility Guidelines (WCAG) 2.1.
    """
    channels = [float(channel) for channel in bytes.fromhex(colour[1:])]
    while (_BACKGROUND_LUMINANCE + 0.05) / (_relative_luminance(channels) + 0.05) < _MIN_CONTRAST:
        channels = [0.97 * channel for channel in channels]
    return "#" + bytes(int(channel) for channel in channels).hex()


def _relative_luminance(channels: Sequence[float]) -> float:
    """Return WCAG's relative luminance, from 0 for black to 1 for white, of sRGB channels from 0 to 255."""
    red, green, blue = (_linear_intensity(int(channel)) for channel in channels)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def _linear_intensity(channel: int) -> float:
    """Undo the gamma encoding of an sRGB channel."""
    if channel <= 10:
        return channel / 255 / 12.92
    return float(((channel / 255 + 0.055) / 1.055) ** 2.4)
