"""A chart's description to SVG."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from matplotlib.colors import LinearSegmentedColormap, to_hex
from matplotlib.ticker import MaxNLocator

from report.render.charts.canvas import TEXT_SIZE, Box, Canvas, shortened, text_width
from report.render.charts.plots import INK, MUTED, RULE, SUBJECT, WASH, Axis, Bars, Drawing, Grid, Pen, Plot, Series

_SHADES = 10


def draw(drawing: Drawing, width: float) -> str:
    """Call it inside `house_settings`. `width` is in points."""
    if isinstance(drawing, Bars):
        return _bars(drawing, width).svg()
    return (_grid(drawing, width) if isinstance(drawing, Grid) else _plot(drawing, width)).svg()


@dataclass(frozen=True)
class _Scale:
    low: float
    high: float
    ticks: list[float]

    def onto(self, start: float, end: float) -> Callable[[float | None], float]:
        factor = (end - start) / (self.high - self.low)
        return lambda value: math.nan if value is None else start + (value - self.low) * factor


def _scale(axis: Axis, values: Sequence[float | None], *, outwards: bool) -> _Scale:
    """`outwards` stretches the limits to the next ticks."""
    known = [value for value in values if value is not None] + [0.0] * axis.zero or [0.0]
    low, high = axis.limits or (min(known), max(known))
    if high - low <= 1e-9 * abs(high):
        low, high = low - (abs(low) / 2 or 0), high + (abs(high) / 2 or 1)
    locator = MaxNLocator(5, steps=[1, 2, 5, 10], integer=axis.whole, min_n_ticks=1 if axis.whole else 3)
    ticks = [float(tick) for tick in (locator.tick_values(low, high) if axis.ticks is None else axis.ticks)]
    if outwards and not axis.limits:
        low, high = min(low, ticks[0]), max(high, ticks[-1])
    slack = (high - low) * 1e-6
    return _Scale(low, high, [float(f"{tick:.12g}") for tick in ticks if low - slack <= tick <= high + slack])


def _plot(plot: Plot, width: float) -> Canvas:
    xs = [x for series in plot.series for x in series.x] + [guide.at for guide in plot.guides if guide.axis == "x"]
    ys = [y for series in plot.series for y in (*series.y, *(end for ends in series.ranges for end in ends))]
    x_scale = _scale(plot.x, xs, outwards=False)
    y_scale = _scale(plot.y, ys + [guide.at for guide in plot.guides if guide.axis == "y"], outwards=True)
    y_labels = [plot.y.format(tick) for tick in y_scale.ticks]
    left, right = max(map(text_width, y_labels), default=0) + 6, width - 6
    height = 142
    bottom, top = 26 if plot.x.title else 15, height - 19
    x_of, y_of = x_scale.onto(left, right), y_scale.onto(bottom, top)

    canvas = Canvas(width, height)
    if plot.band:
        start, end = max(left, x_of(plot.band.start)), min(right, x_of(plot.band.end))
        canvas.boxes([(start, bottom, end - start, top - bottom)], WASH)
    heights = [y_of(tick) for tick in y_scale.ticks]
    _strokes(canvas, [(left, y, right, y) for y in heights], Pen(RULE, width=0.5))
    for y, label in zip(heights, y_labels, strict=True):
        canvas.text(left - 4, y, label, align="right", colour=MUTED)
    floor = y_of(min(max(0, y_scale.low), y_scale.high)) if plot.y.zero else bottom
    marks = [(x_of(tick), bottom, x_of(tick), bottom - 2.5) for tick in x_scale.ticks]
    _strokes(canvas, [(left, floor, right, floor), *marks], Pen(MUTED, width=0.6))
    _x_labels(canvas, [(x_of(tick), plot.x.format(tick)) for tick in x_scale.ticks], bottom - 9)
    canvas.text(0, height - 6, shortened(plot.y.title, width), colour=MUTED)
    canvas.text((left + right) / 2, 5, shortened(plot.x.title, right - left), align="center", colour=MUTED)
    for guide in plot.guides:
        if guide.axis == "x":
            canvas.line([x_of(guide.at)] * 2, [bottom, top], guide.pen)
        else:
            canvas.line([left, right], [y_of(guide.at)] * 2, guide.pen)
    # The first series matters most, so it is drawn last.
    for series in reversed(plot.series):
        _series(canvas, series, x_of, y_of, floor)
    return canvas


def _strokes(canvas: Canvas, strokes: Sequence[tuple[float, float, float, float]], pen: Pen) -> None:
    x = [value for x0, _, x1, _ in strokes for value in (x0, x1, math.nan)]
    y = [value for _, y0, _, y1 in strokes for value in (y0, y1, math.nan)]
    if strokes:
        canvas.line(x, y, pen)


def _x_labels(canvas: Canvas, labels: list[tuple[float, str]], y: float) -> None:
    """Each is nudged inside the canvas, and left out if it would touch the one before."""
    taken = -math.inf
    for x, label in labels:
        half = text_width(label) / 2
        middle = min(max(x, half), canvas.width - half - 0.5)
        if middle - half > taken + 4:
            canvas.text(middle, y, label, align="center", colour=MUTED)
            taken = middle + half


def _series(
    canvas: Canvas,
    series: Series,
    x_of: Callable[[float | None], float],
    y_of: Callable[[float | None], float],
    floor: float,
) -> None:
    x, y = [x_of(value) for value in series.x], [y_of(value) for value in series.y]
    ranges = [(at, y_of(low), at, y_of(high)) for at, (low, high) in zip(x, series.ranges, strict=False)]
    if series.shape == "band":
        known = [(at, low, high) for at, low, _, high in ranges if not math.isnan(low + high)]
        canvas.area(
            [(at, low) for at, low, _ in known] + [(at, high) for at, _, high in known[::-1]], series.pen.colour
        )
        return
    _strokes(canvas, ranges, Pen(series.pen.colour, width=0.7))
    shown = [i for i, value in enumerate(series.y) if value is not None]
    if series.shape == "columns":
        step = min((b - a for a, b in pairwise(x)), default=40)
        columns = [(x[i] - 0.45 * step, floor, 0.9 * step, y[i] - floor) for i in shown]
        canvas.boxes(columns, series.pen.colour)
        return
    if series.shape == "line":
        canvas.line(x, y, series.pen)
        # A point with no neighbour would otherwise not be seen.
        shown = sorted(set(shown) - {i + step for i in shown for step in (-1, 1)})
    size, alpha = {"line": (3, 1), "dots": (5.5 if len(x) < 30 else 3, 1), "cloud": (3, 0.5)}[series.shape]
    canvas.dots([x[i] for i in shown], [y[i] for i in shown], series.pen.colour, size, alpha=alpha)


def _bars(chart: Bars, width: float) -> Canvas:
    """Names stand beside the bars where they leave room for them, and else above."""
    size = TEXT_SIZE
    names = max(text_width(bar.label, size, strong=bar.strong) for bar in chart.bars) + 7
    beside = names < 0.47 * width
    pitch, thickness = 1.8 * size, 1.1 * size
    if not beside:
        pitch, thickness = 2.4 * size, 0.8 * size
    canvas = Canvas(width, pitch * len(chart.bars) + 2)
    values = [bar.value for bar in chart.bars]
    left = names if beside else 0.5
    right = width - max(text_width(bar.text, size, strong=bar.strong) for bar in chart.bars) - 6
    low, high = min(0, *values), max(0, *values)
    x_of = _Scale(low, high if high > low else low + 1, []).onto(left, right)
    for row, bar in enumerate(chart.bars):
        y = canvas.height - pitch * (row + 1) + (pitch / 2 if beside else thickness / 2 + 1)
        box = (x_of(0), y - thickness / 2, x_of(bar.value) - x_of(0), thickness)
        canvas.boxes([box], bar.colour, hollow=bar.hollow)
        canvas.text(x_of(max(0, bar.value)) + 4, y, bar.text, size=size, strong=bar.strong)
        name = shortened(bar.label, width - 2, size, strong=bar.strong)
        canvas.text(0, y if beside else y + thickness / 2 + 0.68 * size, name, size=size, strong=bar.strong)
        if low < 0:
            canvas.line([x_of(0)] * 2, [y - thickness / 2 - 1, y + thickness / 2 + 1], Pen(INK, width=0.6))
    return canvas


def _grid(grid: Grid, width: float) -> Canvas:
    n = len(grid.labels)
    cell = min(16, 340 / n)
    size = min(TEXT_SIZE, max(5.5, 0.6 * cell))
    names = [shortened(f"{label}  ({i})", width - 350, size) for i, label in enumerate(grid.labels, 1)]
    left = max(*(text_width(name, size) for name in names), text_width(grid.rows_title)) + 8
    top = n * cell + 2
    canvas = Canvas(width, top + 24)
    canvas.boxes([(left, 2, n * cell, n * cell)], "#f3f5f8")
    shades: dict[int, list[Box]] = {}
    for i, row in enumerate(grid.shares):
        for j, share in enumerate(row):
            # The root keeps rare confusions visible beside a strong diagonal.
            box = (left + j * cell + 0.3, top - (i + 1) * cell + 0.3, cell - 0.6, cell - 0.6)
            shades.setdefault(math.ceil(math.sqrt(share) * _SHADES), []).append(box)
    colours = LinearSegmentedColormap.from_list("shades", ["#e3ebf5", SUBJECT.colour])
    for shade in sorted(shades.keys() - {0}):
        canvas.boxes(shades[shade], to_hex(colours(shade / _SHADES)))
    for i in range(0, n, math.ceil(7 / cell)):
        canvas.text(left - 4, top - (i + 0.5) * cell, names[i], align="right", size=size)
        canvas.text(left + (i + 0.5) * cell, top + 5, str(i + 1), align="center", size=size)
    canvas.text(left - 4, top + 17, grid.rows_title, align="right", colour=MUTED)
    canvas.text(left + n * cell / 2, top + 17, grid.columns_title, align="center", colour=MUTED)
    return canvas
