"""Lines and boxes drawn over the canvas, which need no layer."""

from itertools import product
from typing import Any

import numpy as np
from napari._vispy.overlays.base import ViewerOverlayMixin, VispySceneOverlay
from napari._vispy.utils.visual import overlay_to_visual
from napari.components.overlays import SceneOverlay
from napari.viewer import Viewer
from vispy.scene.visuals import Compound, Line

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.widgets.layers.layer_transform import LayerTransform

_COLOR, _WIDTH = "#ffe14d", 2


class Mark:
    """One line or box. A box shows in the slices and frames that it reaches."""

    def __init__(self, viewer: Viewer) -> None:
        self._viewer, self._key = viewer, f"fuzzyseg_mark_{id(self)}"
        self._corners: Array | None = None
        self.overlay = viewer.scene.overlays[self._key] = _Polyline()
        dims = viewer.dims.events
        self._events = dims.point, dims.order, dims.ndisplay
        for event in self._events:
            event.connect(self._draw_box)

    def show_line(self, world: Array) -> None:
        """Join rows of world coordinates."""
        self._corners = None
        self._draw(world[:, list(self._viewer.dims.displayed)])

    def show_box(self, transform: LayerTransform, low: Array, high: Array) -> None:
        """Outline the part of the labels between two points."""
        corners = np.zeros((2 ** len(low), len(transform.scale)))
        if transform.filler_axis is not None:
            corners[::2, transform.filler_axis] = -0.5
            corners[1::2, transform.filler_axis] = 0.5
        corners[:, transform.label_axes] = list(product(*zip(low, high, strict=True)))
        self._corners = transform.to_world(corners)
        self._draw_box()

    def hide(self) -> None:
        self._corners, self.overlay.visible = None, False

    def close(self) -> None:
        for event in self._events:
            event.disconnect(self._draw_box)
        del self._viewer.scene.overlays[self._key]

    def _draw_box(self) -> None:
        dims = self._viewer.dims
        if self._corners is None or self._corners.shape[1] > dims.ndim:
            return
        low, high = np.array([dims.point, dims.point], float)
        own = slice(-self._corners.shape[1], None)
        low[own], high[own] = self._corners.min(axis=0), self._corners.max(axis=0)
        is_reached = (low <= dims.point) & (dims.point <= high)
        if dims.ndisplay == 3 or not is_reached[list(dims.not_displayed)].all():
            self.overlay.visible = False
            return
        (top, left), (bottom, right) = (each[list(dims.displayed)] for each in (low, high))
        self._draw(np.array([[top, top, bottom, bottom, top], [left, right, right, left, left]]).T)

    def _draw(self, vertices: Array) -> None:
        self.overlay.vertices = tuple((x, y) for y, x in vertices.tolist())
        self.overlay.visible = len(vertices) > 1


class _Polyline(SceneOverlay):
    vertices: tuple[tuple[float, float], ...] = ()


class _PolylineVisual(ViewerOverlayMixin, VispySceneOverlay):
    """A bright line on a dark one, which stands out on any image."""

    overlay: _Polyline

    def __init__(self, **options: Any) -> None:
        styles = ("black", _WIDTH + 2), (_COLOR, _WIDTH)
        self._lines = [Line(color=color, width=width) for color, width in styles]
        super().__init__(node=Compound(self._lines), **options)
        self.overlay.events.vertices.connect(self._on_vertices)
        self._on_vertices()
        self.reset()

    def _on_vertices(self) -> None:
        for line in self._lines:
            line.set_data(np.array(self.overlay.vertices, np.float32))

    def _on_blending_change(self) -> None:
        self.node.set_gl_state("translucent", depth_test=False)


overlay_to_visual[_Polyline] = _PolylineVisual
