"""Figures and charts in the colours of the viewer's theme."""

from collections.abc import Callable
from functools import partial
from itertools import cycle
from typing import Any

from napari.utils.theme import get_theme
from napari.viewer import Viewer

from napari_fuzzyseg.methods.chart import Chart, Curve
from napari_fuzzyseg.widgets.parts.controls import Column, Text

Painter = Callable[[Any, str], object]

# From the Okabe-Ito palette: those that stand out on both light and dark.
_CURVE_COLORS = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#0072b2")
_MARKER_COLOR = "#d55e00"
_FONT_SIZE = 8
_NARROWEST = 220  # pixels; any less and the labels leave no room for the axes


class ThemedFigure(Column):
    """A matplotlib figure that is repainted when the theme changes, and hidden while empty."""

    def __init__(self, viewer: Viewer, tooltip: str, *, height: int = 160) -> None:
        super().__init__(tooltip=tooltip, visible=False)
        self.canvas: Any = None
        self._viewer, self._height = viewer, height
        self._painter: Painter | None = None
        viewer.events.theme.connect(self._repaint)

    def paint(self, painter: Painter | None) -> None:
        """Call `painter` with the cleared figure and the colour for lines and text."""
        self._painter = painter
        self.visible = painter is not None
        self._repaint()

    def _repaint(self) -> None:
        if self._painter is None:
            return
        if self.canvas is None:
            self._add_canvas()
        theme = get_theme(self._viewer.theme)
        self.canvas.figure.clear()
        self.canvas.figure.set_facecolor(theme.background.as_hex())
        self._painter(self.canvas.figure, theme.text.as_hex())
        self.canvas.draw_idle()

    def _add_canvas(self) -> None:
        # matplotlib takes most of a second to import, and many runs draw no chart.
        from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
        from matplotlib.figure import Figure

        self.canvas = FigureCanvasQTAgg(Figure(figsize=(3, 2), layout="constrained"))
        self.canvas.setFixedHeight(self._height)
        self.canvas.setMinimumWidth(_NARROWEST)
        self.canvas.wheelEvent = lambda event: event.ignore()  # let the dock scroll
        self.native.layout().addWidget(self.canvas)


class Plot(ThemedFigure):
    """A chart under its caption."""

    def __init__(self, viewer: Viewer, tooltip: str) -> None:
        super().__init__(viewer, tooltip)
        self.chart: Chart | None = None
        self.caption = Text()
        self.append(self.caption)

    def draw(self, chart: Chart | None) -> None:
        self.chart = chart
        self.caption.say(chart.caption if chart else "")
        self.paint(None if chart is None else partial(_draw_chart, chart))


def style_axes(axes: Any, ink: str, x_label: str = "", y_label: str = "") -> None:
    text = {"color": ink, "fontsize": _FONT_SIZE, "parse_math": False}
    axes.set_xlabel(x_label, **text)
    axes.set_ylabel(y_label, **text)
    axes.set_facecolor("none")
    axes.tick_params(colors=ink, labelsize=_FONT_SIZE, length=2)
    axes.spines[:].set_color(ink)
    axes.spines[["top", "right"]].set_visible(False)


def _draw_chart(chart: Chart, figure: Any, ink: str) -> None:
    axes = figure.add_subplot()
    second = axes.twinx() if any(curve.secondary for curve in chart.curves) else None
    handles = {}
    for curve, color in zip(chart.curves, cycle(_CURVE_COLORS)):
        handles[curve.label] = _draw_curve(second if curve.secondary else axes, curve, color)
    for lines in chart.lines:
        color, style = (ink, "--") if lines.reference else (_MARKER_COLOR, "-")
        for x in lines.x:
            handles[lines.label] = axes.axvline(x, color=color, linestyle=style, linewidth=1)
    style_axes(axes, ink, chart.x_label, chart.y_label)
    if all(curve.style == "points" for curve in chart.curves):
        axes.locator_params(axis="x", integer=True)
    if second is not None:
        style_axes(second, ink)
        second.set_yticks([])
    if len(handles) > 1:
        figure.legend(
            handles.values(),
            handles.keys(),
            loc="outside upper center",
            ncols=3,
            frameon=False,
            fontsize=_FONT_SIZE,
            labelcolor=ink,
            handlelength=1.4,
            columnspacing=1,
            borderpad=0,
        )


def _draw_curve(axes: Any, curve: Curve, color: str) -> Any:
    if curve.style == "area":
        return axes.fill_between(curve.x, curve.y, color=color, alpha=0.5, linewidth=0)
    marker = "o" if curve.style == "points" else ""
    return axes.plot(curve.x, curve.y, color=color, linewidth=1.2, marker=marker, markersize=3)[0]
