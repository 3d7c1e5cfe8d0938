"""Have charts drawn in the PDF process, if there is one. Only the process that draws imports matplotlib."""

from collections.abc import Callable
from functools import partial

from report.render.charts.plots import Drawing, Panels, Plot
from report.render.charts.scales import ScaledDrawing, scale_panels, scale_plot
from report.render.pdf_process import submit


def scale_drawing(drawing: Drawing) -> ScaledDrawing:
    """Return a drawing in the form that `start_drawing` takes. This waits for any job that has been started."""
    if isinstance(drawing, Panels):
        return scale_panels(drawing, _wait_for_round_ticks)
    return scale_plot(drawing, _wait_for_round_ticks) if isinstance(drawing, Plot) else drawing


def start_drawing(drawing: ScaledDrawing, width: float) -> Callable[[], str]:
    """Start to draw a chart at this width, and return a function that waits for its SVG."""
    return submit(partial(_draw_chart, drawing, width))


def _wait_for_round_ticks(low: float, high: float, *, integer: bool) -> list[float]:
    wait_for_ticks = submit(partial(_round_ticks, low, high, integer=integer))
    return wait_for_ticks()


def _round_ticks(low: float, high: float, *, integer: bool) -> list[float]:
    from report.render.charts.draw import round_ticks

    return round_ticks(low, high, integer=integer)


def _draw_chart(drawing: ScaledDrawing, width: float) -> str:
    from report.render.charts.draw import draw_chart

    return draw_chart(drawing, width)
