"""Draw the descriptions of `plots` on matplotlib axes.

Lengths are in points. Sizes and margins were chosen by eye, to keep a chart legible at half the width of a page.
"""

import gc
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_hex
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D, Bbox

from report.render.charts.figure import (
    FONT_SIZE,
    add_axes,
    add_label,
    add_title,
    chart_settings,
    new_figure,
    shorten_to_fit,
    text_style,
    text_width,
    to_svg,
)
from report.render.charts.palette import (
    DASH_PATTERNS,
    GRID_COLOUR,
    MUTED_COLOUR,
    SHADING_COLOUR,
    SUBJECT_PEN,
    TEXT_COLOUR,
    Pen,
)
from report.render.charts.plots import BarChart, Heatmap, Series
from report.render.charts.scales import Scale, ScaledDrawing, ScaledPanels, ScaledPlot, data_limits
from report.text import one_line

_PLOT_HEIGHT = 142
_TICK_LENGTH = 2.5
_LABEL_GAP = 4
_AXIS_PEN = Pen(MUTED_COLOUR, width=0.6)
_GRID_PEN = Pen(GRID_COLOUR, width=0.5)
# Areas get the z-order that lines have by default, so that whatever is drawn later lies on top.
_DATA_ZORDER = 2
_GRID_ZORDER = 0.5

_SMALL_DOT_SIZE = 3
_LARGE_DOT_SIZE = 5.5
_MAX_LARGE_DOTS = 29
_LONE_COLUMN_SPACING = 40

_MIN_PANEL_WIDTH = 95
_PANEL_HEIGHT = 70
_PANEL_GAP = 14
_PANEL_HEADING_HEIGHT = 15
_TICK_LABELS_HEIGHT = 15
_MAX_SLANTED_LABEL_WIDTH = 52
_SLANT_DEGREES = 45

# A bar chart's labels stand beside the bars if they take less than this share of the width.
_MAX_LABEL_SHARE = 0.47

_MAX_HEATMAP_SIZE = 340
_MAX_CELL_SIZE = 16
_MIN_FONT_SIZE = 5.5
_MIN_LABEL_SPACING = 7
_N_SHADES = 10
_EMPTY_CELL_COLOUR = "#f3f5f8"

_Point = tuple[float, float]


def draw_chart(drawing: ScaledDrawing, width: float) -> str:
    """Return a chart as SVG at the given width. It has no legend, which the page adds in HTML."""
    # Rendering pauses the garbage collector, and each earlier figure would leave half a megabyte of reference cycles.
    gc.collect(generation=0)
    with chart_settings():
        if isinstance(drawing, BarChart):
            figure = _draw_bar_chart(drawing, width)
        elif isinstance(drawing, Heatmap):
            figure = _draw_heatmap(drawing, width)
        elif isinstance(drawing, ScaledPanels):
            figure = _draw_panels(drawing, width)
        else:
            figure = _draw_plot(drawing, width)
        return to_svg(figure)


# Plots


def round_ticks(low: float, high: float, *, integer: bool) -> list[float]:
    """Return a few round numbers that reach from `low` to `high` or just beyond."""
    locator = MaxNLocator(5, steps=[1, 2, 5, 10], integer=integer, min_n_ticks=1 if integer else 3)
    return [float(tick) for tick in locator.tick_values(low, high)]


def _draw_plot(plot: ScaledPlot, width: float) -> Figure:
    x_scale = plot.x
    y_scale = plot.y
    left = max(map(text_width, y_scale.labels), default=0) + 6
    right = width - 6

    figure = new_figure(width, _PLOT_HEIGHT)
    axes = add_axes(figure, left=left, right=right, bottom=26 if x_scale.title else 15, top=_PLOT_HEIGHT - 19)
    axes.set(xlim=(x_scale.low, x_scale.high), ylim=(y_scale.low, y_scale.high))
    _draw_y_axis(axes, y_scale.ticks, y_scale.labels)
    _label_x_ticks(axes, x_scale.ticks, x_scale.labels, width)
    add_title(figure, shorten_to_fit(y_scale.title, width), x=0, y=_PLOT_HEIGHT - 6, align="left")
    add_title(figure, shorten_to_fit(x_scale.title, right - left), x=(left + right) / 2, y=5, align="center")

    if plot.shaded_range:
        start = max(plot.shaded_range.start, x_scale.low)
        end = min(plot.shaded_range.end, x_scale.high)
        axes.axvspan(start, end, color=SHADING_COLOUR, linewidth=0, zorder=0, clip_on=False)
    x_axis_level = min(max(0, y_scale.low), y_scale.high) if y_scale.include_zero else y_scale.low
    _draw_x_axis(axes, x_axis_level, x_scale.ticks)
    for guide in plot.guides:
        draw_line = axes.axvline if guide.axis == "x" else axes.axhline
        draw_line(guide.position, **_line_style(guide.pen))
    # The first series matters most, so it is drawn last.
    for series in reversed(plot.series):
        _draw_series(axes, series, x_axis_level)
    return figure


def _draw_y_axis(axes: Axes, ticks: list[float], labels: list[str]) -> None:
    """Draw a line of the grid at each tick, with its label on the left."""
    gridlines = [((0, tick), (1, tick)) for tick in ticks]
    _draw_segments(axes, gridlines, _GRID_PEN, transform=axes.get_yaxis_transform(), zorder=_GRID_ZORDER)
    for tick, label in zip(ticks, labels, strict=True):
        _, y = axes.transData.transform((0, tick))
        add_label(axes, label, x=axes.bbox.x0 - _LABEL_GAP, y=y, align="right", style=text_style(MUTED_COLOUR))


def _label_x_ticks(axes: Axes, ticks: list[float], labels: list[str], figure_width: float) -> None:
    """Label the x axis. A label is nudged inside the figure, and left out if it would touch the one before."""
    previous_right = -math.inf
    for tick, label in zip(ticks, labels, strict=True):
        tick_position, _ = axes.transData.transform((tick, 0))
        half_width = text_width(label) / 2
        centre = min(max(tick_position, half_width), figure_width - half_width - 0.5)
        if centre - half_width > previous_right + _LABEL_GAP:
            add_label(axes, label, x=centre, y=axes.bbox.y0 - 9, align="center", style=text_style(MUTED_COLOUR))
            previous_right = centre + half_width


def _draw_x_axis(axes: Axes, level: float, ticks: list[float]) -> None:
    """Draw the line of the x axis at the y value `level`, and its tick marks at the foot of the plot."""
    axes.axhline(level, **_line_style(_AXIS_PEN))
    tick_end = -_TICK_LENGTH / axes.bbox.height
    marks = [((tick, 0), (tick, tick_end)) for tick in ticks]
    _draw_segments(axes, marks, _AXIS_PEN, transform=axes.get_xaxis_transform())


def _draw_series(axes: Axes, series: Series, x_axis_level: float) -> None:
    intervals = [
        (x, low, high)
        for x, (low, high) in zip(series.x, series.ranges, strict=False)
        if low is not None and high is not None
    ]
    lows = [(x, low) for x, low, _ in intervals]
    highs = [(x, high) for x, _, high in intervals]
    if series.shape == "band":
        _fill_polygon(axes, lows + highs[::-1], series.pen.colour)
        return
    _draw_segments(axes, zip(lows, highs, strict=True), Pen(series.pen.colour, width=0.7))
    if series.shape == "line":
        _draw_line(axes, series)
    elif series.shape == "columns":
        _draw_columns(axes, series, x_axis_level)
    elif series.shape == "cloud":
        _draw_dots(axes, _known_points(series), series.pen.colour, _SMALL_DOT_SIZE, alpha=0.5)
    else:
        size = _LARGE_DOT_SIZE if len(series.x) <= _MAX_LARGE_DOTS else _SMALL_DOT_SIZE
        _draw_dots(axes, _known_points(series), series.pen.colour, size)


def _known_points(series: Series) -> list[_Point]:
    return [(x, y) for x, y in zip(series.x, series.y, strict=True) if y is not None]


def _draw_line(axes: Axes, series: Series) -> None:
    axes.plot(series.x, [math.nan if y is None else y for y in series.y], **_line_style(series.pen))
    # A point with no neighbour is on no stretch of the line, and would not be seen without a dot.
    known_y = {index: y for index, y in enumerate(series.y) if y is not None}
    isolated_points = [
        (series.x[index], y) for index, y in known_y.items() if index - 1 not in known_y and index + 1 not in known_y
    ]
    _draw_dots(axes, isolated_points, series.pen.colour, _SMALL_DOT_SIZE)


def _draw_columns(axes: Axes, series: Series, bottom: float) -> None:
    gaps = [right - left for left, right in pairwise(series.x)]
    spacing = min(gaps, default=_LONE_COLUMN_SPACING * _x_units_per_point(axes))
    points = _known_points(series)
    axes.bar(
        [x for x, _ in points],
        [y - bottom for _, y in points],
        width=0.9 * spacing,
        bottom=bottom,
        **_area_style(series.pen.colour),
    )


def _draw_dots(axes: Axes, points: Sequence[_Point], colour: str, size: float, *, alpha: float = 1) -> None:
    """Draw dots as strokes too short to see, with round caps: one path is far cheaper to typeset than many markers."""
    half_length = 0.02 * _x_units_per_point(axes)
    strokes = [((x - half_length, y), (x + half_length, y)) for x, y in points]
    _draw_segments(axes, strokes, Pen(colour, width=size), solid_capstyle="round", alpha=alpha)


def _x_units_per_point(axes: Axes) -> float:
    low, high = axes.get_xlim()
    return (high - low) / axes.bbox.width


# Panels


def _draw_panels(panels: ScaledPanels, width: float) -> Figure:
    """Draw small plots in as few lines as the width allows, with the labels of their y axis on the left of each line.

    One pair of axes, whose units are points, serves them all. Making a pair for each would double the time.
    """
    plots = panels.plots
    y_scale = plots[0].y
    left = max(map(text_width, y_scale.labels), default=0) + 6
    max_columns = max(int((width - left + _PANEL_GAP) // (_MIN_PANEL_WIDTH + _PANEL_GAP)), 1)
    n_columns = min(len(plots), max_columns)
    panel_width = (width - 6 - left + _PANEL_GAP) / n_columns - _PANEL_GAP
    labels_height = max(_x_labels_height(plot, panel_width) for plot in plots)
    line_height = _PANEL_HEADING_HEIGHT + _PANEL_HEIGHT + labels_height
    height = math.ceil(len(plots) / n_columns) * line_height + 14

    figure = new_figure(width, height)
    axes = add_axes(figure, left=0, right=width, bottom=0, top=height)
    axes.set(xlim=(0, width), ylim=(0, height))
    add_title(figure, shorten_to_fit(y_scale.title, width), x=0, y=height - 6, align="left")
    gridlines: list[tuple[_Point, _Point]] = []
    axis_lines: list[tuple[_Point, _Point]] = []
    for index, plot in enumerate(plots):
        line, column = divmod(index, n_columns)
        x0 = left + column * (panel_width + _PANEL_GAP)
        y0 = height - 14 - (line + 1) * line_height + labels_height
        box = Bbox.from_bounds(x0, y0, panel_width, _PANEL_HEIGHT)
        x_ticks = [_position(tick, plot.x, box.x0, box.x1) for tick in plot.x.ticks]
        y_ticks = [_position(tick, y_scale, box.y0, box.y1) for tick in y_scale.ticks]
        gridlines += [((box.x0, y), (box.x1, y)) for y in y_ticks]
        axis_lines += [((box.x0, y0), (box.x1, y0)), *(((x, y0), (x, y0 - _TICK_LENGTH)) for x in x_ticks)]
        if column == 0:
            for y, label in zip(y_ticks, y_scale.labels, strict=True):
                add_label(axes, label, x=left - _LABEL_GAP, y=y, align="right", style=text_style(MUTED_COLOUR))
        _label_panel(axes, plot, box, x_ticks)
        _draw_panel_series(axes, plot, box)
    _draw_segments(axes, gridlines, _GRID_PEN, zorder=_GRID_ZORDER)
    _draw_segments(axes, axis_lines, _AXIS_PEN)
    return figure


def _position(value: float, scale: Scale, start: float, end: float) -> float:
    """Return where a value lies on a scale that is drawn from `start` to `end`."""
    return start + (value - scale.low) / (scale.high - scale.low) * (end - start)


def _has_slanted_labels(plot: ScaledPlot, panel_width: float) -> bool:
    """Return whether a panel has categories, none of which may be left out, that do not fit side by side."""
    labels = plot.x.labels
    return plot.series[0].shape == "dots" and len(labels) * (max(map(text_width, labels)) + _LABEL_GAP) > panel_width


def _x_labels_height(plot: ScaledPlot, panel_width: float) -> float:
    if not _has_slanted_labels(plot, panel_width):
        return _TICK_LABELS_HEIGHT
    longest = min(max(map(text_width, plot.x.labels)), _MAX_SLANTED_LABEL_WIDTH)
    return _TICK_LABELS_HEIGHT + longest * math.sin(math.radians(_SLANT_DEGREES))


def _label_panel(axes: Axes, plot: ScaledPlot, box: Bbox, x_ticks: list[float]) -> None:
    """Write a panel's heading and the labels of its x axis. A number that would touch the one before is left out."""
    heading = shorten_to_fit(plot.x.title, box.width, bold=True)
    add_label(axes, heading, x=box.x0, y=box.y1 + 8, align="left", style=text_style(bold=True))
    style = text_style(MUTED_COLOUR)
    if _has_slanted_labels(plot, box.width):
        style |= {"rotation": _SLANT_DEGREES, "rotation_mode": "anchor"}
        for x, label in zip(x_ticks, plot.x.labels, strict=True):
            room = min(_MAX_SLANTED_LABEL_WIDTH, (x - 2) / math.cos(math.radians(_SLANT_DEGREES)))
            add_label(axes, shorten_to_fit(label, room), x=x, y=box.y0 - 6, align="right", style=style)
        return
    previous_right = -math.inf
    for x, label in zip(x_ticks, plot.x.labels, strict=True):
        half_width = text_width(label) / 2
        centre = min(max(x, box.x0 + half_width - _LABEL_GAP), box.x1 - half_width + _LABEL_GAP)
        if centre - half_width >= previous_right + _LABEL_GAP:
            add_label(axes, label, x=centre, y=box.y0 - 9, align="center", style=style)
            previous_right = centre + half_width


def _draw_panel_series(axes: Axes, plot: ScaledPlot, box: Bbox) -> None:
    for series in reversed(plot.series):
        x = [_position(value, plot.x, box.x0, box.x1) for value in series.x]
        y = [None if value is None else _position(value, plot.y, box.y0, box.y1) for value in series.y]
        _draw_series(axes, replace(series, x=x, y=y), box.y0)


# Bar charts


def _draw_bar_chart(chart: BarChart, width: float) -> Figure:
    """Draw horizontal bars. Their labels stand to the left if that leaves room for the bars, and otherwise above."""
    label_width = max(text_width(bar.label, bold=bar.strong) for bar in chart.bars) + 7
    value_width = max(text_width(bar.text, bold=bar.strong) for bar in chart.bars) + 6
    if label_width < _MAX_LABEL_SHARE * width:
        left = label_width
        row_height = 1.8 * FONT_SIZE
        thickness = 1.1 * FONT_SIZE
        bar_offset = row_height / 2  # From the top of its row to the middle of a bar.
        label_rise = 0.0
    else:
        left = 0.5
        row_height = 2.4 * FONT_SIZE
        thickness = 0.8 * FONT_SIZE
        bar_offset = row_height - thickness / 2 - 1
        label_rise = thickness / 2 + 0.68 * FONT_SIZE

    rows_height = row_height * len(chart.bars)
    figure = new_figure(width, rows_height + 2)
    axes = add_axes(figure, left=left, right=width - value_width, bottom=2, top=rows_height + 2)
    low, high = data_limits([bar.value for bar in chart.bars], include_zero=True)
    # The y axis counts points from the top down.
    axes.set(xlim=(low, high if high > low else low + 1), ylim=(rows_height, 0))
    for row, bar in enumerate(chart.bars):
        y = row * row_height + bar_offset
        axes.barh(y, bar.value, height=thickness, **_area_style(bar.colour, hollow=bar.hollow))
        _annotate(axes, one_line(bar.text), (max(0, bar.value), y), offset=(_LABEL_GAP, 0), bold=bar.strong)
        label = shorten_to_fit(bar.label, width - 2, bold=bar.strong)
        _annotate(axes, label, (low, y), offset=(-left, label_rise), bold=bar.strong)
        if low < 0:
            zero_mark = ((0, y - thickness / 2 - 1), (0, y + thickness / 2 + 1))
            _draw_segments(axes, [zero_mark], Pen(TEXT_COLOUR, width=0.6))
    return figure


def _annotate(axes: Axes, text: str, point: _Point, *, offset: _Point, bold: bool) -> None:
    """Write a text that starts `offset` points from a point of the data."""
    axes.annotate(text, point, offset, textcoords="offset points", annotation_clip=False, **text_style(bold=bold))


# Heatmaps


def _draw_heatmap(heatmap: Heatmap, width: float) -> Figure:
    n_rows = len(heatmap.labels)
    cell_size = min(_MAX_CELL_SIZE, _MAX_HEATMAP_SIZE / n_rows)
    font_size = min(FONT_SIZE, max(_MIN_FONT_SIZE, 0.6 * cell_size))
    max_label_width = width - _MAX_HEATMAP_SIZE - 10
    labels = [
        shorten_to_fit(f"{label} ({number})", max_label_width, font_size)
        for number, label in enumerate(heatmap.labels, 1)
    ]
    label_width = max(text_width(label, font_size) for label in labels)
    left = max(label_width, text_width(heatmap.rows_title)) + 8
    side = n_rows * cell_size
    top = side + 2

    figure = new_figure(width, top + 24)
    axes = add_axes(figure, left=left, right=left + side, bottom=2, top=top)
    axes.set(xlim=(0, n_rows), ylim=(n_rows, 0))
    _fill_polygon(axes, [(0, 0), (n_rows, 0), (n_rows, n_rows), (0, n_rows)], _EMPTY_CELL_COLOUR)
    _draw_cells(axes, heatmap.shares, inset=0.3 / cell_size)

    style = text_style(size=font_size)
    for row in range(0, n_rows, math.ceil(_MIN_LABEL_SPACING / cell_size)):
        distance = (row + 0.5) * cell_size
        add_label(axes, str(row + 1), x=left + distance, y=top + 5, align="center", style=style)
        add_label(axes, labels[row], x=left - _LABEL_GAP, y=top - distance, align="right", style=style)
    add_title(figure, heatmap.rows_title, x=left - _LABEL_GAP, y=top + 17, align="right")
    add_title(figure, heatmap.columns_title, x=left + side / 2, y=top + 17, align="center")
    return figure


def _draw_cells(axes: Axes, shares: Sequence[Sequence[float]], *, inset: float) -> None:
    """Shade the cells that are not zero, leaving a border of `inset` cells around each.

    All the cells of one shade are a single path, where `pcolormesh` would write a path for every cell.
    """
    squares_by_shade: dict[int, list[Path]] = defaultdict(list)
    for row, row_shares in enumerate(shares):
        for column, share in enumerate(row_shares):
            # The square root keeps rare confusions visible beside a strong diagonal.
            shade = math.ceil(math.sqrt(share) * _N_SHADES)
            if shade:
                onto_cell = Affine2D().scale(1 - 2 * inset).translate(column + inset, row + inset)
                squares_by_shade[shade].append(Path.unit_rectangle().transformed(onto_cell))
    colour_map = LinearSegmentedColormap.from_list("shades", ["#e3ebf5", SUBJECT_PEN.colour])
    for shade, squares in sorted(squares_by_shade.items()):
        path = Path.make_compound_path(*squares)
        axes.add_artist(PathPatch(path, **_area_style(to_hex(colour_map(shade / _N_SHADES)))))


# Lines and areas


def _line_style(pen: Pen) -> dict[str, Any]:
    """Return matplotlib's keyword arguments for a line drawn with `pen`."""
    pattern = DASH_PATTERNS[pen.dashes]
    linestyle = (0, pattern) if pattern else "solid"
    return {"color": pen.colour, "linewidth": pen.width, "linestyle": linestyle, "clip_on": False}


def _area_style(colour: str, *, hollow: bool = False) -> dict[str, Any]:
    """Return matplotlib's keyword arguments for a filled shape, or for its outline alone."""
    style = {"zorder": _DATA_ZORDER, "clip_on": False}
    if hollow:
        return style | {"fill": False, "edgecolor": colour, "linewidth": 0.7}
    return style | {"facecolor": colour, "linewidth": 0}


def _draw_segments(axes: Axes, segments: Iterable[tuple[_Point, _Point]], pen: Pen, **style: Any) -> None:
    """Draw straight segments, each given by its two ends, as one line that NaN breaks between them."""
    x: list[float] = []
    y: list[float] = []
    for (start_x, start_y), (end_x, end_y) in segments:
        x += [start_x, end_x, math.nan]
        y += [start_y, end_y, math.nan]
    if x:
        axes.plot(x, y, **_line_style(pen), **style)


def _fill_polygon(axes: Axes, corners: Sequence[_Point], colour: str) -> None:
    if corners:
        axes.fill([x for x, _ in corners], [y for _, y in corners], **_area_style(colour))
