"""Choose the limits, ticks and labels of a plot's axes.

A `Plot` holds the functions that format its ticks. A `ScaledPlot` is plain data, so another process can draw it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from report.render.charts.plots import Axis, BarChart, Heatmap, Panels, Plot, ReferenceLine, Series, ShadedRange
from report.text import one_line


class TickChooser(Protocol):
    """A function that returns a few round numbers that reach from `low` to `high` or just beyond."""

    def __call__(self, low: float, high: float, *, integer: bool) -> list[float]: ...


@dataclass(frozen=True, kw_only=True)
class Scale:
    """An axis with its limits, and with the ticks between them."""

    title: str
    include_zero: bool
    low: float
    high: float
    ticks: list[float]
    labels: list[str]
    """The label of each tick."""


@dataclass(frozen=True)
class ScaledPlot:
    """A `Plot` with a `Scale` for each axis."""

    x: Scale
    y: Scale
    series: Sequence[Series]
    guides: Sequence[ReferenceLine]
    shaded_range: ShadedRange | None


@dataclass(frozen=True)
class ScaledPanels:
    """`Panels` whose plots all have the same y scale."""

    plots: Sequence[ScaledPlot]


ScaledDrawing = ScaledPlot | ScaledPanels | BarChart | Heatmap


def scale_plot(plot: Plot, round_ticks: TickChooser) -> ScaledPlot:
    """Return the plot with scales that reach all that it shows, unless an axis has limits of its own."""
    x_scale = _choose_scale(plot.x, _x_values(plot), round_ticks, extend_to_ticks=False)
    y_scale = _choose_scale(plot.y, _y_values(plot), round_ticks, extend_to_ticks=True)
    return ScaledPlot(x_scale, y_scale, plot.series, plot.guides, plot.shaded_range)


def scale_panels(panels: Panels, round_ticks: TickChooser) -> ScaledPanels:
    """Return the panels with one y scale that reaches all that they show, and an x scale for each."""
    y_values = [value for plot in panels.plots for value in _y_values(plot)]
    y_scale = _choose_scale(panels.plots[0].y, y_values, round_ticks, extend_to_ticks=True)
    scaled_plots = []
    for plot in panels.plots:
        x_scale = _choose_scale(plot.x, _x_values(plot), round_ticks, extend_to_ticks=False)
        scaled_plots.append(ScaledPlot(x_scale, y_scale, plot.series, guides=(), shaded_range=None))
    return ScaledPanels(scaled_plots)


def data_limits(values: list[float], *, include_zero: bool) -> tuple[float, float]:
    """Return the lowest and the highest of the values. Both are zero if there are none."""
    if include_zero or not values:
        values = [*values, 0.0]
    return min(values), max(values)


def _x_values(plot: Plot) -> list[float]:
    """Return every value that the x axis has to reach."""
    values = [x for series in plot.series for x in series.x]
    return values + [guide.position for guide in plot.guides if guide.axis == "x"]


def _y_values(plot: Plot) -> list[float]:
    """Return every value that the y axis has to reach."""
    values: list[float | None] = []
    for series in plot.series:
        values.extend(series.y)
        for interval in series.ranges:
            values.extend(interval)
    values.extend(guide.position for guide in plot.guides if guide.axis == "y")
    return [value for value in values if value is not None]


def _choose_scale(axis: Axis, values: list[float], round_ticks: TickChooser, *, extend_to_ticks: bool) -> Scale:
    """Return an axis's limits and ticks. With `extend_to_ticks`, default limits move out to the nearest ticks."""
    low, high = axis.limits or data_limits(values, include_zero=axis.include_zero)
    if high - low <= 1e-9 * abs(high):
        # All the values are the same, so make some room around them.
        low -= abs(low) / 2
        high += abs(high) / 2 or 1
    ticks = round_ticks(low, high, integer=axis.integer_ticks) if axis.ticks is None else axis.ticks
    if extend_to_ticks and not axis.limits:
        low = min(low, ticks[0])
        high = max(high, ticks[-1])
    tolerance = (high - low) * 1e-6
    # Twelve digits turn 0.30000000000000004 into 0.3.
    visible_ticks = [float(f"{tick:.12g}") for tick in ticks if low - tolerance <= tick <= high + tolerance]
    labels = [one_line(axis.format(tick)) for tick in visible_ticks]
    return Scale(
        title=axis.title, include_zero=axis.include_zero, low=low, high=high, ticks=visible_ticks, labels=labels
    )
