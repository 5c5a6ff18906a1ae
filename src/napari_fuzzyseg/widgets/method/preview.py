"""Live preview: when to rerun, and on which part of a large image."""

import math
import time
from collections.abc import Collection
from typing import Any

from magicgui.widgets import CheckBox
from napari.layers import Labels, Layer
from napari.viewer import Viewer
from psygnal import Signal
from qtpy.QtCore import QTimer

_WITHIN_BURST_MS = 15
_AFTER_MOVE_MS = 80


class LivePreview(CheckBox):
    """While ticked, `due` fires soon after a change, and after a burst of them.

    Ticked or not, `edited` fires when a watched layer is changed, or others are watched.
    """

    due = Signal()
    edited = Signal()

    def __init__(self, viewer: Viewer) -> None:
        super().__init__(
            text="Live preview",
            tooltip="Rerun after every change and every stroke. "
            "On a large image, only the slice or the region in view is done.",
        )
        self.follows_view = False
        self.is_undecided = True
        """Whether it is off only because no one has ticked it."""
        self._viewer, self._requested = viewer, -math.inf
        self._watched: dict[Layer, object] = {}
        self._timer = QTimer(self.native)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._fire)
        self.changed.connect(self._on_toggled)
        camera, dims = viewer.scene.camera.events, viewer.dims.events
        for event in (camera.center, camera.zoom, dims.point, dims.order, dims.ndisplay):
            event.connect(self._on_view_moved)

    @property
    def busy(self) -> bool:
        """Whether a preview is about to start."""
        return self._timer.isActive()

    def request(self) -> None:
        """Note a change. It is due at once, unless it comes hard on another, as in a drag."""
        before, self._requested = self._requested, time.monotonic()
        if self.value:
            is_burst = 1000 * (self._requested - before) < _WITHIN_BURST_MS
            self._timer.start(_WITHIN_BURST_MS * is_burst)

    def drop_request(self) -> None:
        """Forget the changes so far, because a run has taken them in."""
        self._timer.stop()

    def watch(self, layers: Collection[Layer]) -> None:
        """Follow edits to these layers, and to no others."""
        for layer in self._watched:
            layer.events.disconnect(self)
        self._watched = dict.fromkeys(layers, self._slice_shown())
        for layer in layers:
            layer.events.data.connect(self._on_edited)
            if isinstance(layer, Labels):
                layer.events.paint.connect(self._on_edited)
                layer.events.set_data.connect(self._on_redrawn)
        self._on_edited()

    def _fire(self) -> None:
        if self.value:
            self.due.emit()

    def _on_toggled(self) -> None:
        self.is_undecided = False
        self.request()

    def _on_edited(self) -> None:
        self.edited.emit()
        if self.value:
            self._timer.start(0)  # a stroke is reported only once it is finished

    def _on_redrawn(self, event: Any) -> None:
        """Undo and redo only redraw the layer, as moving to another slice does too."""
        before, self._watched[event.source] = self._watched[event.source], self._slice_shown()
        if before == self._slice_shown() and not event.source.multiscale:
            self._on_edited()

    def _on_view_moved(self) -> None:
        if self.value and self.follows_view:
            self._timer.start(_AFTER_MOVE_MS)

    def _slice_shown(self) -> object:
        dims = self._viewer.dims
        return dims.point, dims.order, dims.ndisplay
