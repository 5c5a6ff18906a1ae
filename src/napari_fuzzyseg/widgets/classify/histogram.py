"""The histogram of one measurement, with cuts that can be dragged."""

from functools import partial
from typing import Any

import numpy as np
from napari.viewer import Viewer
from psygnal import Signal

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.measurement.classes.scale import Scale
from napari_fuzzyseg.widgets.classify.colors import class_colors
from napari_fuzzyseg.widgets.parts.plot import ThemedFigure, style_axes

_BINS = 40
_TICKS = 5


class Histogram(ThemedFigure):
    """A press takes the nearest cut along. `dragged` gives all the cuts, as values."""

    dragged = Signal(tuple)

    def __init__(self, viewer: Viewer) -> None:
        super().__init__(viewer, "Drag the line to move the cut between two classes.", height=170)
        self.axes: Any = None
        self._scale: Scale | None = None
        self._cuts, self._held = np.empty(0), -1

    def draw(self, scale: Scale | None, cuts: tuple[float, ...] = (), title: str = "") -> None:
        self._cuts = np.empty(0) if scale is None else scale.position(np.array(cuts))
        if self._held >= 0 and scale is self._scale:  # the axes must hold still under the mouse
            self._place_cuts()
        else:
            self._scale = scale
            self.paint(None if scale is None else partial(self._paint, scale, title))

    def _add_canvas(self) -> None:
        super()._add_canvas()
        self.canvas.mpl_connect("button_press_event", self._on_press)
        self.canvas.mpl_connect("motion_notify_event", self._on_move)
        self.canvas.mpl_connect("button_release_event", self._on_release)

    def _paint(self, scale: Scale, title: str, figure: Any, ink: str) -> None:
        self.axes = axes = figure.add_subplot()
        edges = np.histogram_bin_edges(np.append(scale.positions, self._cuts), _BINS)
        counts = np.histogram(scale.positions, edges)[0]
        self._middles: Array = (edges[1:] + edges[:-1]) / 2
        self._bars = axes.bar(self._middles, counts, np.diff(edges))
        self._lines = [
            axes.axvline(cut, color=ink, marker="v", markevery=[1]) for cut in self._cuts
        ]
        axes.set_yscale("function", functions=(np.sqrt, np.square))  # shows a rare class too
        axes.set_ylim(0, 1.15 * max(counts.max(), 1))
        axes.locator_params(axis="y", integer=True, nbins=4)
        ticks = scale.value(np.linspace(edges[0], edges[-1], _TICKS))
        ticks = ticks.round(1 - int(np.floor(np.log10(np.diff(ticks).min()))))
        axes.set_xticks(scale.position(ticks), [f"{value:zg}" for value in ticks])
        style_axes(axes, ink, title, "objects")
        self._place_cuts()

    def _place_cuts(self) -> None:
        colors = class_colors(len(self._cuts) + 1)[np.searchsorted(self._cuts, self._middles)]
        for bar, color in zip(self._bars, colors, strict=True):
            bar.set_facecolor(color)
        for line, cut in zip(self._lines, self._cuts, strict=True):
            line.set_xdata([cut, cut])
        self.canvas.draw_idle()

    def _on_press(self, event: Any) -> None:
        if event.inaxes is not None and event.button == 1:
            self._held = int(np.abs(self._cuts - event.xdata).argmin())
            self._on_move(event)

    def _on_move(self, event: Any) -> None:
        if self._held < 0 or self._scale is None:
            return
        left, right = self.axes.get_xlim()
        bounds = [left, *self._cuts, right]
        at = self.axes.transData.inverted().transform((event.x, event.y))[0]
        self._cuts[self._held] = np.clip(at, bounds[self._held], bounds[self._held + 2])
        self.dragged.emit(tuple(self._scale.value(self._cuts).tolist()))

    def _on_release(self, _: Any) -> None:
        self._held = -1
